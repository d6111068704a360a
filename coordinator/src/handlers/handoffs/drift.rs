//! What has changed since a handoff, and which of its facts still hold.

use crate::hub::Hub;
use crate::record::places::{changed_at, resolve, sha256_of};
use jkz_git::{Git, Status};
use jkz_proto::limits::FRESH_DAYS;
use jkz_proto::names::text_path;
use jkz_proto::record::{GitState, Snapshot, Uncommitted};
use jkz_proto::reply::{
    Caution, ChangedFile, Commit, CommitState, Drift, Fact, FileState, Load, Place, TestOutcome,
    TestState, Truth, Whereabouts,
};
use jkz_proto::text::line;
use jkz_proto::time::{DAY, SECOND};
use jkz_proto::{RepoPath, Time, WorktreePath};
use std::collections::BTreeSet;

const COMMITS: usize = 10;
const OFFERED_FILES: usize = 12;
const CHANGED_FILES: usize = 500;

/// A handoff being compared with one worktree.
struct Comparison<'a> {
    snapshot: &'a Snapshot,
    worktree: &'a WorktreePath,
    drift: Drift,
    cautions: Vec<Caution>,
    /// The paths that differ from then, and those that are uncommitted now.
    changed: BTreeSet<String>,
    dirty: BTreeSet<String>,
}

/// Fills in the load's drift, cautions and places, as seen from `worktree`.
pub fn check(
    hub: &Hub,
    snapshot: &Snapshot,
    worktree: &WorktreePath,
    verbose: bool,
    load: &mut Load,
) {
    let age = Time::now().since(snapshot.saved_at);
    if age > FRESH_DAYS * DAY {
        load.cautions.push(Caution::Old { days: age / DAY });
    }
    let drift = Drift {
        age_seconds: age / SECOND,
        ..Drift::default()
    };
    let mut comparison = Comparison {
        snapshot,
        worktree,
        drift,
        cautions: Vec::new(),
        changed: BTreeSet::new(),
        dirty: BTreeSet::new(),
    };
    if let Some(saved) = &snapshot.git
        && let Some(git) = Git::at(worktree.as_str())
        && let Ok(status) = git.status()
    {
        comparison.check_branch(saved, &status);
        comparison.check_commit(&git, saved, &status);
        comparison.check_files(saved, status);
    } else {
        comparison.drift.checked.push(Fact::NoGit);
    }

    load.places = places_now(snapshot, worktree);
    let tests = comparison.check_tests();

    let Comparison {
        mut drift,
        cautions,
        changed,
        ..
    } = comparison;
    drift
        .checked
        .extend(load.places.iter().cloned().map(Fact::Kept).chain([tests]));
    if !verbose {
        drift.commits.truncate(COMMITS);
    }
    drift
        .files
        .extend(with_editors(hub, changed, worktree, snapshot.saved_at));
    load.cautions.extend(cautions);
    load.drift = Some(drift);
}

/// Where the handoff's places are now. If it names none, the files that its chat edited are offered.
fn places_now(snapshot: &Snapshot, worktree: &WorktreePath) -> Vec<Place> {
    let offered = snapshot.kept.is_empty();
    let kept = if offered {
        &snapshot.edited[..snapshot.edited.len().min(OFFERED_FILES)]
    } else {
        &snapshot.kept
    };
    kept.iter()
        .map(|kept| resolve(kept, worktree, snapshot.worktree.as_ref(), offered))
        .collect()
}

/// Each changed file, with the chats that have touched it since that time.
fn with_editors(
    hub: &Hub,
    changed: BTreeSet<String>,
    worktree: &WorktreePath,
    since: Time,
) -> Vec<ChangedFile> {
    hub.with(|state| {
        let mut files = Vec::new();
        for path in changed.into_iter().take(CHANGED_FILES) {
            let mut by = Vec::new();
            if let Ok(parsed) = RepoPath::parse(&path) {
                for chat in state.ownership.touched_since(&worktree.file(parsed), since) {
                    by.push(state.chats.name_of(chat));
                }
            }
            files.push(ChangedFile { path, by });
        }
        files
    })
}

impl Comparison<'_> {
    fn check_branch(&mut self, saved: &GitState, status: &Status) {
        let (then, now) = (saved.branch.clone(), status.head.branch.clone());
        self.drift.branch.clone_from(&now);
        if saved.branch.is_none() && saved.commit.is_none() {
            return self.drift.checked.push(Fact::BranchNotSaved);
        }
        if then != now {
            self.cautions.push(Caution::OtherBranch {
                then: then.clone(),
                now: now.clone(),
            });
        }
        self.drift.checked.push(Fact::Branch { then, now });
    }

    fn check_commit(&mut self, git: &Git, saved: &GitState, status: &Status) {
        let state = match (&saved.commit, &status.head.commit) {
            (None, None) => CommitState::NoneYet,
            (None, Some(_)) => CommitState::NotSaved,
            // An import may give only the start of a hash.
            (Some(then), Some(head)) if head.starts_with(then.as_str()) => CommitState::IsHead,
            (Some(then), head) => self.follow_history(git, then, head.as_deref().unwrap_or("HEAD")),
        };
        if let (CommitState::NotInHistory(lies), Some(commit)) = (&state, &saved.commit) {
            self.cautions.push(Caution::CommitNotInHistory {
                commit: commit.clone(),
                lies: lies.clone(),
            });
        }
        self.drift.checked.push(Fact::Commit {
            commit: saved.commit.clone(),
            state,
        });
    }

    /// Notes the commits and the files that lie between `then` and `head`.
    fn follow_history(&mut self, git: &Git, then: &str, head: &str) -> CommitState {
        let Ok(differences) = git.differences(then, head) else {
            return CommitState::NotInHistory(Whereabouts::Missing);
        };
        self.changed.extend(
            differences
                .into_iter()
                .map(|difference| difference.new.path),
        );
        let range = format!("{then}...{head}");
        let log = git.call(&[
            "log",
            "--left-right",
            "--no-show-signature",
            "--format=%m%h %s",
            &range,
            "--",
        ]);
        let log = log.lines().unwrap_or_default();
        if log.iter().any(|row| row.starts_with('<')) {
            let refs = git.call(&[
                "for-each-ref",
                "--format=%(refname:short)",
                "--contains",
                then,
                "refs/heads",
                "refs/remotes",
            ]);
            let branches = refs.lines().unwrap_or_default();
            let lies = if branches.is_empty() {
                Whereabouts::Rewritten
            } else {
                Whereabouts::OnBranches(branches)
            };
            return CommitState::NotInHistory(lies);
        }
        let commits = log.iter().filter_map(|row| row.get(1..)?.split_once(' '));
        self.drift.commits = commits
            .map(|(hash, subject)| Commit {
                hash: hash.into(),
                subject: line(subject, 100),
            })
            .collect();
        self.drift.commit_count = log.len();
        CommitState::Behind { commits: log.len() }
    }

    fn check_files(&mut self, saved: &GitState, status: Status) {
        self.dirty = status.dirty.into_iter().map(|dirty| dirty.path).collect();
        // Without the whole list of then, a file's absence from it says nothing.
        if saved.more == 0 {
            self.changed.extend(self.dirty.iter().cloned());
        }
        for file in &saved.uncommitted {
            // Where its code is, the client says.
            if self
                .snapshot
                .fetched
                .as_ref()
                .is_some_and(|fetched| fetched.files.contains(&file.path))
            {
                self.changed.remove(&file.path);
                continue;
            }
            let fact = Fact::Uncommitted {
                path: file.path.clone(),
                state: self.file_state(file),
            };
            if fact.truth() == Truth::Differs {
                self.changed.insert(file.path.clone());
            } else {
                self.changed.remove(&file.path);
            }
            self.drift.checked.push(fact);
        }
    }

    fn file_state(&self, file: &Uncommitted) -> FileState {
        let (Some(then), Some(now)) = (&file.sha256, sha256_of(self.worktree, &file.path)) else {
            return FileState::NotRecorded;
        };
        let is_dirty = self.dirty.contains(&file.path);
        if *then == now {
            return if is_dirty {
                FileState::Same
            } else {
                FileState::Committed
            };
        }
        match &self.snapshot.worktree {
            Some(there)
                if there != self.worktree
                    && sha256_of(there, &file.path).as_ref() == Some(then) =>
            {
                FileState::OnlyIn(there.clone())
            }
            None if !is_dirty => FileState::LeftBehind,
            _ if now.is_empty() => FileState::Gone,
            _ if is_dirty => FileState::ChangedAgain,
            _ => FileState::RevertedOrCommitted,
        }
    }

    fn check_tests(&self) -> Fact {
        let Some(test) = &self.snapshot.last_test else {
            return Fact::NoTestRun;
        };
        let hides_exit_code =
            test.command.contains(['|', ';', '\n']) && !test.command.contains("pipefail");
        let outcome = match (test.ok, hides_exit_code) {
            (false, _) => TestOutcome::Failed,
            (true, true) => TestOutcome::Unknown,
            (true, false) => TestOutcome::Passed,
        };
        Fact::TestRun {
            command: test.command.clone(),
            outcome,
            state: self.test_state(test.at),
        }
    }

    fn test_state(&self, ran_at: Time) -> TestState {
        if self.snapshot.worktree.as_ref() != Some(self.worktree) {
            return TestState::OtherCheckout;
        }
        let edited = self.snapshot.edited.iter().map(|kept| &kept.path);
        let suspects: BTreeSet<&String> = self
            .dirty
            .iter()
            .chain(&self.changed)
            .chain(edited)
            .collect();
        let is_later = |path: &&String| {
            changed_at(self.worktree, path) > ran_at
                && !self.worktree.on_disk().join(text_path(path)).is_dir()
        };
        let later: Vec<String> = suspects.into_iter().filter(is_later).cloned().collect();
        if later.is_empty() {
            TestState::Current
        } else {
            TestState::ChangedSince(later)
        }
    }
}
