//! Moving a ref in two steps, and clearing up after a git that was killed between them.

use crate::{Git, Head};
use jkz_proto::names::{text_path, text_to_name};
use jkz_proto::text::clip;
use jkz_proto::{CommitId, Context, Failure, Result};
use std::fs::{self, File};
use std::io::{BufRead, BufReader, Read, Seek, Write};
use std::path::PathBuf;
use std::process::{Child, ChildStdout, Command, Stdio};
use std::time::{Duration, Instant};

/// A git that lives lets go of its locks within this time, once it has been told to stop or to commit.
const GRACE: Duration = Duration::from_secs(1);

/// A move for which git holds the locks, and which its hook has accepted.
///
/// Git gives it up when its input ends. So the ref never moves once this is dropped, or this process has died.
pub struct PreparedMove {
    git: Child,
    answers: BufReader<ChildStdout>,
    complaints: File,
}

/// The line of `git update-ref --stdin` that moves `name`, if it is at `from`. None stands for no ref.
fn order(name: &str, from: Option<&CommitId>, to: Option<&CommitId>) -> String {
    match (from, to) {
        (Some(from), Some(to)) => format!("update {name} {to} {from}\n"),
        (None, Some(to)) => format!("create {name} {to}\n"),
        (Some(from), None) => format!("delete {name} {from}\n"),
        (None, None) => format!("verify {name}\n"),
    }
}

impl Git {
    /// Git runs as it would for the user, with the `reference-transaction` hook.
    pub fn prepare_move(
        &self,
        name: &str,
        from: Option<&CommitId>,
        to: Option<&CommitId>,
        reason: &str,
    ) -> Result<PreparedMove> {
        const FAILED: &str = "cannot run git";
        let complaints = tempfile::tempfile().context(FAILED)?;
        let mut command = Command::new("git");
        Self::undirect(&mut command);
        command
            .current_dir(&self.top)
            .args(["update-ref", "-m", reason, "--stdin"]);
        command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(complaints.try_clone().context(FAILED)?);
        let mut git = command.spawn().context(FAILED)?;
        let answers = BufReader::new(git.stdout.take().expect("it is piped"));
        let mut prepared = PreparedMove {
            git,
            answers,
            complaints,
        };
        prepared.tell(
            &format!("start\n{}prepare\n", order(name, from, to)),
            "prepare: ok",
        )?;
        Ok(prepared)
    }

    /// Moves the ref at once, with no hook.
    pub fn move_ref(
        &self,
        name: &str,
        from: Option<&CommitId>,
        to: Option<&CommitId>,
        reason: &str,
    ) -> Result<()> {
        self.call(&["update-ref", "-m", reason, "--stdin"])
            .input(text_to_name(&order(name, from, to)))
            .run()
    }

    /// Points HEAD at another branch, or detaches it. The index and the files stay.
    pub fn switch_head(&self, to: &Head, reason: &str) -> Result<()> {
        match (&to.branch, &to.commit) {
            (None, Some(commit)) => self
                .call(&["update-ref", "--no-deref", "-m", reason, "HEAD", commit])
                .run(),
            _ => self
                .call(&["symbolic-ref", "-m", reason, "HEAD", &to.ref_name()])
                .run(),
        }
    }

    /// The locks that git may hold to change the index or move `name`, as far as they exist.
    pub fn locks(&self, name: &str) -> Vec<PathBuf> {
        let mut locks = vec![self.dirs.own.join("index.lock")];
        locks.extend(self.ref_locks(name));
        locks.retain(|lock| lock.exists());
        locks
    }

    /// The ref's own lock comes first.
    fn ref_locks(&self, name: &str) -> Vec<PathBuf> {
        let (own, common) = (&self.dirs.own, &self.dirs.common);
        let mut locks = vec![
            own.join("HEAD.lock"),
            common.join("packed-refs.lock"),
            common.join("reftable/tables.list.lock"),
        ];
        if name != "HEAD" {
            locks.insert(0, common.join(text_path(&format!("{name}.lock"))));
        }
        locks
    }

    /// Waits for a prepared move of `name` to end, and removes its locks if git was killed over it.
    ///
    /// Only locks that are known to be of this move go: git writes the new commit into the ref's own.
    pub fn await_move(&self, name: &str, to: Option<&CommitId>) {
        let locks = self.ref_locks(name);
        let deadline = Instant::now() + GRACE;
        while locks.iter().any(|lock| lock.exists()) && Instant::now() < deadline {
            std::thread::sleep(Duration::from_millis(5));
        }
        let Ok(held) = fs::read_to_string(&locks[0]) else {
            return;
        };
        if Some(held.trim()) != to.map(CommitId::as_str) {
            return;
        }
        // With the branch that is checked out, git locks HEAD too.
        if self
            .head()
            .branch
            .is_some_and(|branch| name == format!("refs/heads/{branch}"))
        {
            let _ = fs::remove_file(self.dirs.own.join("HEAD.lock"));
        }
        let _ = fs::remove_file(&locks[0]);
    }
}

impl PreparedMove {
    pub fn commit(mut self) -> Result<()> {
        self.tell("commit\n", "commit: ok")
    }

    fn tell(&mut self, orders: &str, wanted: &str) -> Result<()> {
        // A git that has stopped reading says why in its complaints.
        let _ = self
            .git
            .stdin
            .as_mut()
            .expect("it is piped")
            .write_all(&text_to_name(orders));
        let mut answers = (&mut self.answers).lines().map_while(std::io::Result::ok);
        if answers.any(|answer| answer == wanted) {
            return Ok(());
        }
        let mut said = Vec::new();
        let _ = self
            .complaints
            .rewind()
            .and_then(|()| self.complaints.read_to_end(&mut said));
        Err(Failure::new(format!(
            "git update-ref failed: {}",
            clip(String::from_utf8_lossy(&said).trim(), 2000)
        )))
    }
}

impl Drop for PreparedMove {
    fn drop(&mut self) {
        // This closes git's input first.
        let _ = self.git.wait();
    }
}

impl Head {
    /// The ref that a commit moves.
    pub fn ref_name(&self) -> String {
        self.branch
            .as_ref()
            .map_or("HEAD".to_owned(), |branch| format!("refs/heads/{branch}"))
    }
}
