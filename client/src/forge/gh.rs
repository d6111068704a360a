//! Pull requests, by way of GitHub's `gh`. Whatever goes wrong, a report is over within five seconds.

use crate::remote::Upstream;
use crate::text::Text;
use crate::words::phrases::{quote, section};
use jkz_git::Git;
use jkz_proto::text::line;
use jkz_system::child::{self, Group};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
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
    pub body: String,
    #[serde(alias = "baseRefName", skip_serializing)]
    pub base: String,
    #[serde(alias = "headRefOid", skip_serializing)]
    pub tip: String,
    #[serde(alias = "isCrossRepository", skip_serializing)]
    is_from_fork: bool,
    #[serde(alias = "headRepositoryOwner", skip_serializing)]
    owner: Value,
}

/// What gh has done, or else why it has not.
pub type Said<T> = std::result::Result<T, String>;

/// A branch on GitHub.
pub struct Branch {
    dir: PathBuf,
    name: String,
    /// The account that has it, if its pull request goes to another repository.
    fork_owner: Option<String>,
    /// That repository, where gh might take another remote's.
    repository: Option<String>,
}

/// The host, the owner and the name in a remote's address.
fn address(git: &Git, remote: &str, key: &str) -> Option<[String; 3]> {
    let url = git
        .config(&[&format!("remote.{remote}.{key}")])
        .filter(|url| url.contains(':') && !url.starts_with("file:"))?;
    let place = url
        .split_once("://")
        .map_or(url.as_str(), |(_, place)| place);
    let (host, path) = place.rsplit('@').next()?.split_once(['/', ':'])?;
    let mut names = path
        .trim_end_matches('/')
        .trim_end_matches(".git")
        .rsplit('/');
    let name = names.next()?;
    Some([host, names.next()?, name].map(str::to_owned))
}

impl Branch {
    /// The branch `name` of `remote`, whose pull request goes to `base_remote`.
    pub fn new(git: &Git, remote: &str, base_remote: &str, name: &str) -> Self {
        let (own, base) = (
            address(git, remote, "pushurl").or_else(|| address(git, remote, "url")),
            address(git, base_remote, "url"),
        );
        let is_fork = own
            .as_ref()
            .zip(base.as_ref())
            .is_some_and(|(own, base)| own[1] != base[1]);
        let has_several = git
            .call(&["remote"])
            .lines()
            .is_ok_and(|remotes| remotes.len() > 1);
        // Any other host may be an alias of ssh's for GitHub itself.
        let named = |[host, owner, name]: [String; 3]| match host.contains('.')
            && !host.contains("github.com")
        {
            true => format!("{host}/{owner}/{name}"),
            false => format!("{owner}/{name}"),
        };
        Self {
            dir: git.top.clone(),
            name: name.into(),
            fork_owner: own.filter(|_| is_fork).map(|[_, owner, _]| owner),
            repository: base.filter(|_| has_several).map(named),
        }
    }

    fn ask(&self, args: &[&str], deadline: Instant) -> Said<String> {
        let repository = self.repository.iter().flat_map(|name| ["--repo", name]);
        said(
            &self.dir,
            &Vec::from_iter(args.iter().copied().chain(repository)),
            deadline,
        )
    }

    /// Its open pull request, or else its newest.
    pub fn pull_request(&self) -> Said<Option<PullRequest>> {
        self.pull_request_by(Instant::now() + PATIENCE_TO_OPEN)
    }

    fn pull_request_by(&self, deadline: Instant) -> Said<Option<PullRequest>> {
        let fields =
            format!("{FIELDS},body,baseRefName,headRefOid,isCrossRepository,headRepositoryOwner");
        let listed = self.ask(
            &[
                "pr", "list", "--head", &self.name, "--state", "all", "--limit", "200", "--json",
                &fields,
            ],
            deadline,
        )?;
        let mut listed: Value = serde_json::from_str(&listed).map_err(|_| "gh printed no JSON")?;
        for found in listed
            .as_array_mut()
            .into_iter()
            .flatten()
            .filter_map(Value::as_object_mut)
        {
            found.retain(|_, field| !field.is_null());
        }
        // Gh goes by the name alone, and so lists those of others' forks too.
        let is_ours = |found: &PullRequest| match &self.fork_owner {
            Some(ours) => found.owner["login"]
                .as_str()
                .is_some_and(|theirs| theirs.eq_ignore_ascii_case(ours)),
            None => !found.is_from_fork,
        };
        let listed: Vec<PullRequest> = serde_json::from_value(listed).unwrap_or_default();
        Ok(listed
            .into_iter()
            .filter(|found| found.branch == self.name && is_ours(found))
            .min_by_key(|found| found.state != "OPEN"))
    }

    /// Returns its address.
    pub fn open(&self, title: &str, body: &str, base: Option<&str>, draft: bool) -> Said<String> {
        let head = self
            .fork_owner
            .as_ref()
            .map_or(self.name.clone(), |owner| format!("{owner}:{}", self.name));
        let mut args = vec![
            "pr", "create", "--head", &head, "--title", title, "--body", body,
        ];
        args.extend(base.into_iter().flat_map(|base| ["--base", base]));
        args.extend(draft.then_some("--draft"));
        let printed = self.ask(&args, Instant::now() + PATIENCE_TO_OPEN)?;
        let url = printed
            .lines()
            .rfind(|row| row.starts_with("http"))
            .ok_or("gh printed no URL")?;
        Ok(line(url, 500))
    }

    /// `changes` are gh's options, each with its value.
    pub fn edit(&self, number: u64, changes: &[[&str; 2]]) -> Said<()> {
        let number = number.to_string();
        self.ask(
            &[&["pr", "edit", &number], changes.as_flattened()].concat(),
            Instant::now() + PATIENCE_TO_OPEN,
        )
        .map(drop)
    }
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
    let list = |args: &[&str]| -> Said<Vec<PullRequest>> {
        let listed = run(&git.top, &[&["pr", "list"], args].concat(), deadline)?;
        Ok(serde_json::from_value(listed).unwrap_or_default())
    };
    let find_own = || of_branch(git, branch.as_deref()?, deadline).ok()?;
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

/// The pull requests of these branches and of the current one, in any state.
pub fn own_report(git: &Git, mut branches: Vec<String>) -> Report {
    const MOST: usize = 6;
    let (current, deadline) = (git.head().branch, Instant::now() + PATIENCE);
    branches.splice(..0, current.clone());
    let mut seen = std::collections::BTreeSet::new();
    branches.retain(|branch| seen.insert(branch.clone()) && seen.len() <= MOST);
    let answers = std::thread::scope(|scope| {
        let asking = Vec::from_iter(
            branches
                .iter()
                .map(|branch| scope.spawn(move || of_branch(git, branch, deadline))),
        );
        asking
            .into_iter()
            .filter_map(|one| one.join().ok())
            .collect::<Said<Vec<_>>>()
    });
    let mut report = Report {
        unavailable: answers.as_ref().err().cloned(),
        ..Report::default()
    };
    for found in answers.into_iter().flatten().flatten() {
        if found.state == "MERGED" {
            report
                .warnings
                .extend(issues_left_open(&git.top, &found, deadline));
        }
        report.pull_requests.push(PullRequest {
            own: current.as_ref() == Some(&found.branch),
            ..found
        });
    }
    report
}

fn of_branch(git: &Git, branch: &str, deadline: Instant) -> Said<Option<PullRequest>> {
    let remote = Upstream::of(git, branch).map_or("origin".into(), |upstream| upstream.remote);
    let base_remote = Upstream::of_default_branch(git)
        .map_or(remote.clone(), |default| default.in_parent(git).remote);
    Branch::new(git, &remote, &base_remote, branch).pull_request_by(deadline)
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
pub fn closed_issues(body: &str) -> std::collections::BTreeSet<u64> {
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
fn run(dir: &Path, args: &[&str], deadline: Instant) -> Said<Value> {
    serde_json::from_str(&said(dir, args, deadline)?).map_err(|_| "gh printed no JSON".into())
}

/// What gh prints, or why it failed.
fn said(dir: &Path, args: &[&str], deadline: Instant) -> Said<String> {
    let mut command = Command::new("gh");
    command
        .args(args)
        .current_dir(dir)
        .envs([
            ("GH_PROMPT_DISABLED", "1"),
            ("GH_NO_UPDATE_NOTIFIER", "1"),
            ("NO_COLOR", "1"),
        ])
        .env_remove("CLICOLOR_FORCE")
        .env_remove("GH_FORCE_TTY");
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
    // An older gh first warns of uncommitted changes, and says what it is about to do.
    let is_cause = |row: &&str| !row.starts_with("Warning:") && !row.starts_with("Creating ");
    let mut cause = line(
        &Vec::from_iter(
            complaint
                .lines()
                .filter(is_cause)
                .take_while(|row| !row.starts_with("Usage:")),
        )
        .join(" "),
        300,
    );
    jkz_system::redact::text(&mut cause);
    Err(if cause.is_empty() {
        "gh failed, and did not say why".into()
    } else {
        format!("gh says: {cause}")
    })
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
