//! The remote: which one it is, and reaching it.

use jkz_git::{Call, Git, Reader};
use jkz_proto::Result;
use std::io::IsTerminal;
use std::time::Duration;

const PATIENCE: Duration = Duration::from_secs(10 * 60);

/// What a branch follows.
pub struct Upstream {
    /// `.` for a local branch.
    pub remote: String,
    /// Its name there.
    pub branch: String,
    /// The ref that stands for it here.
    pub tracking: String,
}

impl Upstream {
    pub fn of(git: &Git, branch: &str) -> Option<Self> {
        let format =
            "--format=%(refname)%00%(upstream:remotename)%00%(upstream:remoteref)%00%(upstream)";
        let name = format!("refs/heads/{branch}");
        let rows = git.call(&["for-each-ref", format, &name]).lines().ok()?;
        let row = rows
            .iter()
            .find_map(|row| row.strip_prefix(&format!("{name}\0")))?;
        let [remote, there, tracking] = row.split('\0').collect::<Vec<_>>()[..] else {
            return None;
        };
        let branch = there
            .strip_prefix("refs/heads/")
            .unwrap_or(there)
            .to_owned();
        (!tracking.is_empty()).then(|| Self {
            remote: remote.into(),
            branch,
            tracking: tracking.into(),
        })
    }

    /// The remote's default branch, as last fetched.
    pub fn of_default_branch(git: &Git) -> Option<Self> {
        let name = git.default_branch()?;
        let (remote, branch) = name.split_once('/')?;
        let tracking = format!("refs/remotes/{name}");
        git.commit_of(&tracking).map(|_| Self {
            remote: remote.into(),
            branch: branch.into(),
            tracking,
        })
    }

    /// As people write it, such as `origin/main`.
    pub fn name(&self) -> &str {
        self.tracking
            .trim_start_matches("refs/remotes/")
            .trim_start_matches("refs/heads/")
    }
}

/// The remote that `git push` would choose, if there is any.
pub fn usual_remote(reader: &Reader) -> Result<Option<String>> {
    let branch = reader.head().branch.unwrap_or_default();
    let mut named = Vec::new();
    for key in [
        &format!("branch.{branch}.pushRemote"),
        "remote.pushDefault",
        &format!("branch.{branch}.remote"),
    ] {
        named.extend(reader.setting(key)?);
    }
    for name in named.into_iter().chain(["origin".into()]) {
        if reader.setting(&format!("remote.{name}.url"))?.is_some() {
            return Ok(Some(name));
        }
    }
    Ok(reader.git().call(&["remote"]).lines()?.into_iter().next())
}

/// Gives a call that reaches the remote its deadline. Git may ask for a password only where a person can answer.
pub fn networked(call: Call) -> Call {
    let call = call.deadline(PATIENCE);
    if std::io::stdin().is_terminal() {
        call.attended()
    } else {
        call.unattended()
    }
}
