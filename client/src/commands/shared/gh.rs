//! Pull requests, by way of GitHub's `gh`. Whatever goes wrong, this is over within five seconds.

use crate::text::Text;
use crate::words::phrases::{quote, section};
use jkz_git::Git;
use jkz_proto::text::line;
use rustix::process::{Pid, Signal, kill_process_group};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use std::io::{self, Read, Seek};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

const PATIENCE: Duration = Duration::from_secs(4);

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
        let listed = list(&["--head", branch, "--state", "all", "--json", &format!("{FIELDS},body")]).ok()?;
        listed.into_iter().find(|found| found.branch == branch)
    };
    let (open, own) = std::thread::scope(|scope| {
        let finding = scope.spawn(find_own);
        let open = list(&["--state", "open", "--json", FIELDS]);
        (open, finding.join().unwrap_or_default())
    });
    let mut report = match open {
        Ok(pull_requests) => Report { pull_requests, ..Report::default() },
        Err(why) => return Report { unavailable: Some(why), ..Report::default() },
    };
    let Some(own) = own else { return report };
    if own.state == "MERGED" {
        for issue in closed_issues(&own.body) {
            let found = run(&git.top, &["issue", "view", &issue.to_string(), "--json", "state"], deadline);
            if found.is_ok_and(|found| found["state"] == "OPEN") {
                let number = own.number;
                report.warnings.push(format!(
                    "pull request #{number} is merged, but issue #{issue}, which it closes, is still open"
                ));
            }
        }
    }
    report.pull_requests.retain(|other| other.number != own.number);
    report.pull_requests.insert(0, PullRequest { own: true, ..own });
    report
}

/// The issues behind GitHub's closing keywords.
fn closed_issues(body: &str) -> std::collections::BTreeSet<u64> {
    let lower = body.to_lowercase();
    let words: Vec<&str> =
        lower.split(|c: char| !c.is_alphanumeric() && c != '#').filter(|word| !word.is_empty()).collect();
    let closes = |word: &str| {
        ["close", "closes", "closed", "fix", "fixes", "fixed", "resolve", "resolves", "resolved"].contains(&word)
    };
    words.windows(2).filter(|pair| closes(pair[0])).filter_map(|pair| pair[1].strip_prefix('#')?.parse().ok()).collect()
}

/// The JSON that gh prints, or why there is none.
fn run(dir: &Path, args: &[&str], deadline: Instant) -> std::result::Result<Value, String> {
    let (succeeded, text) = output(dir, args, deadline).map_err(|cause| match cause.kind() {
        io::ErrorKind::NotFound => "gh is not installed".into(),
        io::ErrorKind::TimedOut => "gh did not answer in time".into(),
        _ => format!("cannot run gh: {cause}"),
    })?;
    if succeeded && let Ok(value) = serde_json::from_str(&text) {
        return Ok(value);
    }
    let first_words = text.lines().find(|row| !row.trim().is_empty()).unwrap_or("nothing");
    Err(format!("gh says: {}", line(first_words, 120)))
}

/// Whether gh succeeded, and then its standard output, or else its standard error.
fn output(dir: &Path, args: &[&str], deadline: Instant) -> io::Result<(bool, String)> {
    // Files and not pipes, which a stray child of gh could hold open.
    let stdout = tempfile::tempfile()?;
    let stderr = tempfile::tempfile()?;
    let mut child = Command::new("gh")
        .args(args)
        .current_dir(dir)
        .envs([("GH_PROMPT_DISABLED", "1"), ("GH_NO_UPDATE_NOTIFIER", "1"), ("NO_COLOR", "1")])
        .process_group(0)
        .stdin(Stdio::null())
        .stdout(stdout.try_clone()?)
        .stderr(stderr.try_clone()?)
        .spawn()?;
    while child.try_wait()?.is_none() && Instant::now() < deadline {
        std::thread::sleep(Duration::from_millis(5));
    }
    let Some(status) = child.try_wait()? else {
        kill_process_group(Pid::from_child(&child), Signal::KILL)?;
        child.wait()?;
        return Err(io::ErrorKind::TimedOut.into());
    };
    let mut file = if status.success() { stdout } else { stderr };
    let mut text = String::new();
    file.rewind()?;
    file.take(16 << 20).read_to_string(&mut text)?;
    Ok((status.success(), text))
}

pub fn pull_request(request: &PullRequest) -> String {
    let state = match request.state.as_str() {
        "OPEN" => format!("{}, merge state {}", if request.draft { "draft" } else { "open" }, request.merge_state),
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
    let warnings = report.warnings.iter().map(|warning| format!("Warning: {warning}."));
    section("Pull requests", report.pull_requests.iter().take(15).map(pull_request).chain(warnings))
}
