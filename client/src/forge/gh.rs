//! Pull requests, by way of GitHub's `gh`. Whatever goes wrong, a report is over within five seconds.

use super::remote::Upstream;
use crate::text::Text;
use crate::words::phrases::{quote, section};
use jkz_git::Git;
use jkz_proto::text::line;
use jkz_system::child::{self, Group};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use std::io::ErrorKind;
use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

const PATIENCE: Duration = Duration::from_secs(4);
const PATIENCE_TO_OPEN: Duration = Duration::from_secs(90);

const FIELDS: &str = "number,title,state,url,headRefName,isDraft,mergeStateStatus";

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct PullRequest {
    pub number: u64,
    pub title: String,
    pub state: String,
    pub url: String,
    #[serde(alias = "headRefName")]
    pub branch: String,
    #[serde(alias = "isDraft")]
    pub draft: bool,
    #[serde(alias = "mergeStateStatus")]
    pub merge_state: String,
    /// Whether it is that of the current branch.
    pub own: bool,
    #[serde(skip_serializing)]
    body: String,
    #[serde(alias = "isCrossRepository", skip_serializing)]
    is_from_fork: bool,
    #[serde(alias = "headRepositoryOwner", skip_serializing)]
    owner: Value,
}

/// A branch, and the account whose repository it is pushed to.
pub struct Branch {
    name: String,
    owner: Option<String>,
}

impl Branch {
    pub fn pushed_to(git: &Git, remote: &str, name: &str) -> Self {
        let url = git
            .config(&[&format!("remote.{remote}.pushurl")])
            .or_else(|| git.config(&[&format!("remote.{remote}.url")]));
        let url = url.filter(|url| url.contains(':') && !url.starts_with("file:"));
        Self {
            name: name.into(),
            owner: url.and_then(|url| {
                Some(
                    url.trim_end_matches('/')
                        .rsplit(['/', ':'])
                        .nth(1)?
                        .to_owned(),
                )
            }),
        }
    }

    pub fn is_merged(&self, dir: &Path) -> bool {
        let newest = self.pull_request(dir, "all", Instant::now() + PATIENCE);
        newest.is_ok_and(|found| found.is_some_and(|found| found.state == "MERGED"))
    }

    /// Its newest pull request in this state. Gh goes by the name alone, and so lists those of others' forks too.
    fn pull_request(
        &self,
        dir: &Path,
        state: &str,
        deadline: Instant,
    ) -> std::result::Result<Option<PullRequest>, String> {
        let fields = format!("{FIELDS},body,isCrossRepository,headRepositoryOwner");
        let listed = run(
            dir,
            &[
                "pr", "list", "--head", &self.name, "--state", state, "--limit", "200", "--json",
                &fields,
            ],
            deadline,
        )?;
        let is_ours = |found: &PullRequest| match (found.owner["login"].as_str(), &self.owner) {
            (Some(theirs), Some(ours)) => theirs.eq_ignore_ascii_case(ours),
            _ => !found.is_from_fork,
        };
        let listed: Vec<PullRequest> = serde_json::from_value(listed).unwrap_or_default();
        Ok(listed
            .into_iter()
            .find(|found| found.branch == self.name && is_ours(found)))
    }
}

/// The pull request to open, if the branch has none.
pub struct Wanted<'a> {
    pub title: &'a str,
    pub base: Option<&'a str>,
    /// An open one is to get that base too.
    pub moves_base: bool,
    pub draft: bool,
    /// The branch is in another repository than its base.
    pub is_fork: bool,
}

/// Returns the pull request's URL and whether it is new, or else why there is none.
/// `body` is given the description that it has, and gives the one that it is to have.
pub fn open_or_update(
    git: &Git,
    branch: &Branch,
    wanted: &Wanted,
    body: impl Fn(Option<&str>) -> Option<String>,
) -> std::result::Result<(String, bool), String> {
    let deadline = Instant::now() + PATIENCE_TO_OPEN;
    if let Some(open) = branch.pull_request(&git.top, "open", deadline)? {
        if let Some(base) = wanted.base.filter(|_| wanted.moves_base) {
            said(
                &git.top,
                &["pr", "edit", &open.number.to_string(), "--base", base],
                deadline,
            )?;
        }
        if let Some(body) = body(Some(&open.body)).filter(|body| *body != open.body) {
            // The commits are what matters, and they are there.
            let _ = said(
                &git.top,
                &["pr", "edit", &open.number.to_string(), "--body", &body],
                deadline,
            );
        }
        return Ok((open.url, false));
    }
    let head = match &branch.owner {
        Some(owner) if wanted.is_fork => format!("{owner}:{}", branch.name),
        _ => branch.name.clone(),
    };
    let body = body(None).unwrap_or_default();
    let mut args = vec![
        "pr",
        "create",
        "--head",
        &head,
        "--title",
        wanted.title,
        "--body",
        &body,
    ];
    args.extend(wanted.base.into_iter().flat_map(|base| ["--base", base]));
    args.extend(wanted.draft.then_some("--draft"));
    let printed = said(&git.top, &args, deadline)?;
    let url = printed
        .lines()
        .rfind(|row| row.starts_with("http"))
        .ok_or("gh printed no URL")?;
    Ok((line(url, 500), true))
}

#[derive(Default)]
pub struct Report {
    pub pull_requests: Vec<PullRequest>,
    pub warnings: Vec<String>,
    /// Why there was no answer.
    pub unavailable: Option<String>,
}

/// The open pull requests, and that of the current branch in any state.
pub fn report(git: &Git) -> Report {
    let branch = git.head().branch;
    let deadline = Instant::now() + PATIENCE;
    let list = |args: &[&str]| -> std::result::Result<Vec<PullRequest>, String> {
        let listed = run(&git.top, &[&["pr", "list"], args].concat(), deadline)?;
        Ok(serde_json::from_value(listed).unwrap_or_default())
    };
    let find_own = || {
        let branch = branch.as_deref()?;
        let remote = Upstream::of(git, branch).map_or("origin".into(), |upstream| upstream.remote);
        Branch::pushed_to(git, &remote, branch)
            .pull_request(&git.top, "all", deadline)
            .ok()?
    };
    let (open, own) = std::thread::scope(|scope| {
        let finding = scope.spawn(find_own);
        let open = list(&["--state", "open", "--json", FIELDS]);
        (open, finding.join().unwrap_or_default())
    });
    let mut report = match open {
        Ok(pull_requests) => Report {
            pull_requests,
            ..Report::default()
        },
        Err(why) => {
            return Report {
                unavailable: Some(why),
                ..Report::default()
            };
        }
    };
    let Some(own) = own else { return report };
    if own.state == "MERGED" {
        report.warnings = issues_left_open(&git.top, &own, deadline);
    }
    report
        .pull_requests
        .retain(|other| other.number != own.number);
    report
        .pull_requests
        .insert(0, PullRequest { own: true, ..own });
    report
}

/// A warning for each issue that is still open though `merged` closes it.
fn issues_left_open(dir: &Path, merged: &PullRequest, deadline: Instant) -> Vec<String> {
    let mut warnings = Vec::new();
    for issue in closed_issues(&merged.body) {
        let args = ["issue", "view", &issue.to_string(), "--json", "state"];
        if run(dir, &args, deadline).is_ok_and(|found| found["state"] == "OPEN") {
            let number = merged.number;
            warnings.push(format!(
                "pull request #{number} is merged, but issue #{issue}, which it closes, is still open"
            ));
        }
    }
    warnings
}

/// The issues behind GitHub's closing keywords.
fn closed_issues(body: &str) -> std::collections::BTreeSet<u64> {
    let lower = body.to_lowercase();
    let words: Vec<&str> = lower
        .split(|c: char| !c.is_alphanumeric() && c != '#')
        .filter(|word| !word.is_empty())
        .collect();
    let closes = |word: &str| {
        [
            "close", "closes", "closed", "fix", "fixes", "fixed", "resolve", "resolves", "resolved",
        ]
        .contains(&word)
    };
    words
        .windows(2)
        .filter(|pair| closes(pair[0]))
        .filter_map(|pair| pair[1].strip_prefix('#')?.parse().ok())
        .collect()
}

/// The JSON that gh prints, or why there is none.
fn run(dir: &Path, args: &[&str], deadline: Instant) -> std::result::Result<Value, String> {
    serde_json::from_str(&said(dir, args, deadline)?).map_err(|_| "gh printed no JSON".into())
}

/// What gh prints, or why it failed.
fn said(dir: &Path, args: &[&str], deadline: Instant) -> std::result::Result<String, String> {
    let mut command = Command::new("gh");
    command.args(args).current_dir(dir).envs([
        ("GH_PROMPT_DISABLED", "1"),
        ("GH_NO_UPDATE_NOTIFIER", "1"),
        ("NO_COLOR", "1"),
    ]);
    let output = match child::run_to_exit(&mut command, Group::Own, deadline) {
        Ok(Some(output)) => output,
        Ok(None) => return Err("gh did not answer in time".into()),
        Err(cause) if cause.kind() == ErrorKind::NotFound => {
            return Err("gh is not installed".into());
        }
        Err(cause) => return Err(format!("cannot run gh: {cause}")),
    };
    if output.status.success() {
        return Ok(String::from_utf8_lossy(&output.stdout).into_owned());
    }
    let complaint = String::from_utf8_lossy(&output.stderr);
    match complaint.lines().find(|row| !row.trim().is_empty()) {
        Some(first_words) => Err(format!("gh says: {}", line(first_words, 120))),
        None => Err("gh failed, and did not say why".into()),
    }
}

pub fn pull_request(request: &PullRequest) -> String {
    let state = match request.state.as_str() {
        "OPEN" => format!(
            "{}, merge state {}",
            if request.draft { "draft" } else { "open" },
            request.merge_state
        ),
        other => other.to_owned(),
    };
    format!(
        "#{} {} ({}){}",
        request.number,
        quote(&request.title, 80),
        state.to_lowercase(),
        if request.own { ", this branch's" } else { "" }
    )
}

pub fn pull_requests(report: &Report) -> Text {
    if let Some(why) = &report.unavailable {
        return format!("Pull requests were not checked: {why}.").into();
    }
    let warnings = report
        .warnings
        .iter()
        .map(|warning| format!("Warning: {warning}."));
    section(
        "Pull requests",
        report
            .pull_requests
            .iter()
            .take(15)
            .map(pull_request)
            .chain(warnings),
    )
}
