//! The remote: which one it is, and reaching it.

use jkz_git::{Call, Git, Reader};
use jkz_proto::{CommitId, Result};
use std::io::IsTerminal;
use std::time::Duration;

pub const PATIENCE: Duration = Duration::from_secs(10 * 60);

/// What a branch follows.
#[derive(Clone, PartialEq)]
pub struct Upstream {
    /// `.` for a local branch.
    pub remote: String,
    /// Its name there.
    pub branch: String,
    /// The ref that stands for it here.
    pub tracking: String,
}

impl Upstream {
    pub fn of(git: &Git, local: &str) -> Option<Self> {
        let format =
            "--format=%(refname)%00%(upstream:remotename)%00%(upstream:remoteref)%00%(upstream)";
        let name = format!("refs/heads/{local}");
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
        if tracking.is_empty() {
            // A clone of a single branch has no rule for the others.
            let setting = |key: &str| git.config(&[&format!("branch.{local}.{key}")]);
            return Some(Self::on(
                &setting("remote")?,
                setting("merge")?.strip_prefix("refs/heads/")?,
            ));
        }
        Some(Self {
            remote: remote.into(),
            branch,
            tracking: tracking.into(),
        })
    }

    pub fn on(remote: &str, branch: &str) -> Self {
        Self {
            remote: remote.into(),
            branch: branch.into(),
            tracking: format!("refs/remotes/{remote}/{branch}"),
        }
    }

    /// In the clone of a fork, the same branch of the repository that was forked, which is where pull requests go.
    pub fn in_parent(self, git: &Git) -> Self {
        let same = parent_remote(git).map(|parent| Self::on(&parent, &self.branch));
        same.filter(|same| git.merge_base(&same.tracking, &self.tracking).is_some())
            .unwrap_or(self)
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

/// As for gh, that is `upstream` beside `origin`, unless `gh repo set-default` has named origin.
pub fn parent_remote(git: &Git) -> Option<String> {
    let has = |remote: &str, key: &str| git.config(&[&format!("remote.{remote}.{key}")]);
    let is_fork = has("upstream", "url").is_some() && has("origin", "url").is_some();
    (is_fork && has("origin", "gh-resolved").as_deref() != Some("base")).then(|| "upstream".into())
}

/// The name that a remote has for a branch, such as `main` for `origin/main`. None for any other commit.
pub fn branch_there(git: &Git, name: &str) -> Option<String> {
    let exists = |reference: String| git.commit_of(&reference).is_some();
    match name.split_once('/') {
        Some((_, rest)) if exists(format!("refs/remotes/{name}")) => Some(rest.to_owned()),
        _ => (name != "HEAD"
            && (exists(format!("refs/heads/{name}")) || git.remote_branch(name).is_some()))
        .then(|| name.to_owned()),
    }
}

/// The remote that `git push` would choose, if there is any. In the clone of a fork, that is the fork.
pub fn usual_remote(reader: &Reader) -> Result<Option<String>> {
    let branch = reader.head().branch.unwrap_or_default();
    let named = [
        reader.setting(&format!("branch.{branch}.pushRemote"))?,
        reader.setting("remote.pushDefault")?,
        reader
            .setting(&format!("branch.{branch}.remote"))?
            .filter(|remote| remote != "upstream"),
    ];
    for name in named.into_iter().flatten().chain(["origin".into()]) {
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

/// The commits of `tip` that a remote has had, and that someone has taken off it since.
pub fn withdrawn(git: &Git, tip: &str) -> Result<Vec<CommitId>> {
    let unpushed = |earlier: &[CommitId]| {
        let input: String = earlier
            .iter()
            .map(|commit| format!("^{commit}\n"))
            .collect();
        git.call(&["rev-list", "--stdin", tip, "--not", "--remotes", "--"])
            .input(input)
            .commits()
    };
    let mut all = unpushed(&[])?;
    if !all.is_empty() {
        let earlier = git
            .call(&["rev-list", "--walk-reflogs", "--remotes", "--"])
            .commits()
            .unwrap_or_default();
        let never_pushed = unpushed(&earlier)?;
        all.retain(|commit| !never_pushed.contains(commit));
    }
    Ok(all)
}
