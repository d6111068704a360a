//! Pull requests, by way of GitHub's `gh`. Whatever goes wrong, this is over within five seconds.

use jkz_proto::text::line;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use std::io::{Read, Seek};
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
    /// Whether it is that of the branch in hand.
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

/// The open pull requests, and that of `branch` in any state.
pub fn report(dir: &Path, branch: Option<&str>) -> Report {
    let deadline = Instant::now() + PATIENCE;
    let list = |args: &[&str]| {
        run(dir, &[&["pr", "list"], args].concat(), deadline)
            .map(|all| serde_json::from_value::<Vec<PullRequest>>(all).unwrap_or_default())
    };
    let (open, own) = std::thread::scope(|scope| {
        let own = branch.map(|branch| {
            scope.spawn(move || list(&["--head", branch, "--state", "all", "--json", &format!("{FIELDS},body")]))
        });
        (list(&["--state", "open", "--json", FIELDS]), own.and_then(|asking| asking.join().ok()?.ok()))
    });
    let mut report = match open {
        Ok(pull_requests) => Report { pull_requests, ..Report::default() },
        Err(why) => return Report { unavailable: Some(why), ..Report::default() },
    };
    if let Some(own) = own.into_iter().flatten().find(|found| Some(found.branch.as_str()) == branch) {
        for issue in closed_issues(&own.body).into_iter().filter(|_| own.state == "MERGED") {
            if run(dir, &["issue", "view", &issue.to_string(), "--json", "state"], deadline)
                .is_ok_and(|found| found["state"] == "OPEN")
            {
                report.warnings.push(format!(
                    "pull request #{} is merged, but issue #{issue}, which it closes, is still open",
                    own.number
                ));
            }
        }
        report.pull_requests.retain(|other| other.number != own.number);
        report.pull_requests.insert(0, PullRequest { own: true, ..own });
    }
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

fn run(dir: &Path, args: &[&str], deadline: Instant) -> Result<Value, String> {
    let attempt = || -> std::io::Result<Result<Value, String>> {
        // Files and not pipes, which a stray child of gh could hold open.
        let mut outputs = [tempfile::tempfile()?, tempfile::tempfile()?];
        let mut command = Command::new("gh");
        command
            .args(args)
            .current_dir(dir)
            .env("GH_PROMPT_DISABLED", "1")
            .env("GH_NO_UPDATE_NOTIFIER", "1")
            .env("NO_COLOR", "1");
        let mut child = command
            .process_group(0)
            .stdin(Stdio::null())
            .stdout(outputs[0].try_clone()?)
            .stderr(outputs[1].try_clone()?)
            .spawn()?;
        while child.try_wait()?.is_none() && Instant::now() < deadline {
            std::thread::sleep(Duration::from_millis(5));
        }
        let Some(status) = child.try_wait()? else {
            rustix::process::kill_process_group(
                rustix::process::Pid::from_child(&child),
                rustix::process::Signal::KILL,
            )?;
            child.wait()?;
            return Ok(Err("gh did not answer in time".into()));
        };
        let (output, mut text) = (&mut outputs[usize::from(!status.success())], String::new());
        output.rewind()?;
        output.take(16 << 20).read_to_string(&mut text)?;
        let refusal =
            || format!("gh says: {}", line(text.lines().find(|row| !row.trim().is_empty()).unwrap_or("nothing"), 120));
        Ok(serde_json::from_str(&text).ok().filter(|_| status.success()).ok_or_else(refusal))
    };
    attempt().unwrap_or_else(|cause| {
        Err(if cause.kind() == std::io::ErrorKind::NotFound {
            "gh is not installed".into()
        } else {
            format!("cannot run gh: {cause}")
        })
    })
}
