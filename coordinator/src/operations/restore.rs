//! Going back to a checkpoint. The preview and the real thing come from one comparison.

use super::plan::{LedgerUpdate, Plan};
use super::planner::Planner;
use super::{ChangeContext, contents, mine};
use crate::checkpoints;
use crate::hub::stored::stored;
use crate::hub::{Hub, RequestContext};
use crate::model::caller::Caller;
use crate::model::checkpoints::{check_possible, find};
use crate::model::news;
use crate::model::operations::{FileState, HeadSwitch, RefStep};
use crate::model::state::State;
use crate::record::scan;
use jkz_git::{Capture, Difference, Form, Git, Head, disk};
use jkz_proto::record::{Checkpoint, Trees};
use jkz_proto::reply::{
    ChatRef, Elsewhere, FileChange, RestorePlan, SkipReason, Skipped, WrittenFile,
};
use jkz_proto::request::{Answer, Preview, Restore, RestoreMode, Target};
use jkz_proto::text::slug;
use jkz_proto::{CommitId, FileMode, Refusal, RepoFile, RepoPath, Result, WorktreePath};
use jkz_weave::lines::Owner;
use std::collections::BTreeSet;

/// How one repository differs from the checkpoint.
pub struct Comparison {
    /// That of a submodule, or the top.
    folder: RepoPath,
    pub worktree: WorktreePath,
    /// Its commit then.
    pub commit: Option<CommitId>,
    pub then: Trees,
    now: Capture,
    /// Each file to put back, with its mode now. Removals come first.
    pub files: Vec<(RepoPath, FileMode, FileState)>,
    pub skipped: Vec<Skipped>,
}

impl Answer<Preview> for RequestContext<'_> {
    fn answer(&self, Preview { target, diff }: Preview) -> Result<RestorePlan> {
        let Self { hub, caller } = *self;
        let mut restore = describe(hub, caller, &target)?;
        if diff && restore.checkpoint.files.is_none() {
            let commit = restore
                .checkpoint
                .git
                .as_ref()
                .and_then(|git| git.commit.clone());
            let (Some(commit), Some(_)) = (commit, restore.commits_ahead) else {
                return Err(Refusal::NothingToCompare {
                    checkpoint: restore.checkpoint.name,
                }
                .into());
            };
            let now = hub
                .require_reader(&caller.worktree)?
                .git()
                .capture(Form::Raw, &[])?;
            restore.trees.push((RepoPath::top(), commit, now.work));
        }
        compare_all(hub, caller, &mut restore, false)?;
        Ok(restore)
    }
}

impl Answer<Restore> for ChangeContext<'_> {
    fn answer(
        &self,
        Restore {
            target,
            mode,
            force,
        }: Restore,
    ) -> Result<RestorePlan> {
        let Self { hub, caller, .. } = *self;
        let mut restore = RestorePlan::default();
        let report = self.carry_out("restore", |plan| {
            restore = describe(hub, caller, &target)?;
            let in_git = hub.reader(&caller.worktree).is_some();
            check_possible(&restore.checkpoint, mode, in_git, || {
                restore.commits_ahead.is_some()
            })?;
            // A neighbour's edit does not keep the caller from taking its own lines out of a file.
            let comparisons = compare_all(
                hub,
                caller,
                &mut restore,
                force || mode == RestoreMode::OwnCode,
            )?;
            if mode != RestoreMode::Branch {
                restore.elsewhere = None;
            }
            if restore.elsewhere.is_none() {
                self.plan_restore(plan, &restore, mode, &comparisons)?;
            }
            Ok(())
        })?;
        if restore.elsewhere.is_some() {
            return Ok(restore);
        }
        hub.with(|state| {
            news::tell_of_restore(state, caller, &restore.checkpoint.name, &report.paths())
        });
        Ok(RestorePlan { report, ..restore })
    }
}

impl ChangeContext<'_> {
    fn plan_restore(
        self,
        plan: &mut Plan,
        restore: &RestorePlan,
        mode: RestoreMode,
        comparisons: &[Comparison],
    ) -> Result<()> {
        plan.detail.clone_from(&restore.checkpoint.name);
        plan.overwrites = mode != RestoreMode::OwnCode;
        for comparison in comparisons {
            let mut planner = Planner::new(self.hub, self.caller, &comparison.worktree)?;
            if mode == RestoreMode::OwnCode {
                mine::plan(&mut planner, &restore.checkpoint, comparison)?;
            } else {
                put_back(&mut planner, comparison)?;
            }
            if mode == RestoreMode::Branch && comparison.folder.is_top() {
                switch(&mut planner, comparison, &restore.new_branch)?;
            }
            plan.add(planner);
        }
        let not_checked_out = restore
            .report
            .skipped
            .iter()
            .filter(|one| one.why == SkipReason::NotCheckedOut);
        plan.report.skipped.extend(not_checked_out.cloned());
        Ok(())
    }
}

fn put_back(planner: &mut Planner, comparison: &Comparison) -> Result<()> {
    let owners = checkpoints::owners_in(&planner.reader, &comparison.then);
    // What it costs others is recorded and told, as if a command of the caller's had done it.
    let owner = Owner {
        inferred: true,
        ..planner.owner()
    };
    for (path, _, state) in &comparison.files {
        let now = planner.open(path)?;
        let mut earlier = None;
        if let Some(owners) = owners.get(path) {
            let then = contents::read(&planner.reader, path, state, &now.known.present)?;
            earlier =
                contents::with_owners(&planner.reader, path, &then, Some(owners)).map(Box::new);
        }
        planner.write(&now, state.clone(), LedgerUpdate::MadeBy { owner, earlier })?;
    }
    planner.report.skipped.clone_from(&comparison.skipped);
    Ok(())
}

/// Makes `branch` at the checkpoint's commit, and switches to it, with what was staged then.
fn switch(planner: &mut Planner, comparison: &Comparison, branch: &str) -> Result<()> {
    for difference in planner
        .reader
        .git()
        .differences(&comparison.now.staged, &comparison.then.staged)?
    {
        planner.stage(&difference.new)?;
    }
    let to = Head {
        branch: Some(branch.to_owned()),
        commit: comparison.commit.clone(),
    };
    planner.part.branch = Some(RefStep {
        name: to.ref_name(),
        from: None,
        to: to.commit.clone(),
        is_own: false,
    });
    planner.part.switch = Some(HeadSwitch { to });
    Ok(())
}

/// Finds the checkpoint, and says where it stands to HEAD.
fn describe(hub: &Hub, caller: &Caller, target: &Target) -> Result<RestorePlan> {
    let mut found = find(&checkpoints::list(hub)?, target, &caller.worktree)?;
    let checkpoint = found.remove(0);
    let mut restore = RestorePlan {
        context: checkpoint
            .token
            .as_ref()
            .and_then(|token| Some(stored(hub, token).ok()?.body)),
        foreign: checkpoint.worktree.as_ref() != Some(&caller.worktree),
        namesakes: found,
        ..RestorePlan::default()
    };
    if let Some(git) = Git::at(caller.worktree.as_str()) {
        let commit = checkpoint
            .git
            .as_ref()
            .and_then(|then| git.commit_of(then.commit.as_ref()?));
        restore.commits_ahead = commit.map(|commit| commits_since(&git, &commit));
        restore.branch = git.head().branch;
        let name = slug(&checkpoint.name, 8);
        restore.new_branch = git.free_branch(&format!(
            "restore/{}",
            if name.is_empty() {
                &checkpoint.id
            } else {
                &name
            }
        ));
    }
    Ok(RestorePlan {
        checkpoint,
        ..restore
    })
}

pub(super) fn commits_since(git: &Git, commit: &str) -> usize {
    let counted = git
        .call(&["rev-list", "--count", &format!("{commit}..HEAD"), "--"])
        .line();
    counted
        .ok()
        .and_then(|count| count.parse().ok())
        .unwrap_or(0)
}

/// Compares each submodule and then the worktree itself, and puts what a restore would do into `restore`.
fn compare_all(
    hub: &Hub,
    caller: &Caller,
    restore: &mut RestorePlan,
    force: bool,
) -> Result<Vec<Comparison>> {
    let checkpoint = restore.checkpoint.clone();
    let (Some(reader), Some(files)) = (hub.reader(&caller.worktree), &checkpoint.files) else {
        restore.elsewhere = Some(Elsewhere::NoFiles);
        return Ok(Vec::new());
    };
    let submodules = checkpoint
        .submodules
        .iter()
        .map(|(folder, inner)| (folder.clone(), inner.commit.clone(), &inner.files));
    let top = (
        RepoPath::top(),
        checkpoint.git.as_ref().and_then(|git| git.commit_id()),
        files,
    );
    let mut comparisons = Vec::new();
    for (folder, commit, then) in submodules.chain([top]) {
        let worktree = caller.worktree.inner(&folder);
        let Some(inner) = hub
            .reader(&worktree)
            .filter(|inner| folder.is_top() || inner.git().tree_of(&then.work).is_ok())
        else {
            restore.report.skipped.push(Skipped {
                path: folder,
                why: SkipReason::NotCheckedOut,
                chat: None,
            });
            continue;
        };
        hub.note_if_nested(&worktree);
        scan::scan(hub, &inner, &worktree)?;
        // What an operation wrote after this checkpoint counts even if git ignores it by now.
        let now = inner.git().capture(
            Form::Raw,
            checkpoint.undo.as_ref().map_or(&[], |undo| &undo.paths),
        )?;
        let mut comparison = Comparison {
            folder,
            worktree,
            commit,
            then: then.clone(),
            now,
            files: Vec::new(),
            skipped: Vec::new(),
        };
        let editor = |file: &RepoFile| {
            if force {
                None
            } else {
                hub.with(|state| editor(state, caller, restore, file))
            }
        };
        comparison.sort_differences(inner.git(), editor)?;
        hub.with(|state| comparison.report(state, &checkpoint, restore));
        comparisons.push(comparison);
    }
    let edited_by = restore
        .report
        .skipped
        .iter()
        .find_map(|skipped| skipped.chat.as_ref())
        .map(|chat| chat.name.clone());
    restore.has_others_changes =
        !caller.session.is_anonymous() && (!restore.by_no_chat.is_empty() || edited_by.is_some());
    let others = Planner::new(hub, caller, &caller.worktree)?.others_here();
    restore.elsewhere = match reader.git().operation() {
        Some(operation) => Some(Elsewhere::Operation(operation.to_owned())),
        None if !others.is_empty() => Some(Elsewhere::SharedWith(others)),
        None => edited_by.map(Elsewhere::EditedBy),
    };
    Ok(comparisons)
}

/// Another chat whose work in `file` the checkpoint lacks.
fn editor(
    state: &State,
    caller: &Caller,
    restore: &RestorePlan,
    file: &RepoFile,
) -> Option<ChatRef> {
    let mut others = state
        .ownership
        .touched_since(file, restore.checkpoint.created_at);
    // Another worktree's checkpoint holds none of the work here, however early that was done.
    if restore.foreign {
        others.extend(
            state
                .ownership
                .owners_of(file)
                .into_keys()
                .filter(|other| state.is_protected(other)),
        );
    }
    let other = others.into_iter().find(|other| **other != caller.session)?;
    Some(state.chats.chat_ref(other))
}

impl Comparison {
    /// Sorts the files that differ into those to put back and those to leave alone.
    fn sort_differences(
        &mut self,
        git: &Git,
        editor: impl Fn(&RepoFile) -> Option<ChatRef>,
    ) -> Result<()> {
        let was_ignored = git.list(self.then.ignored.as_deref())?;
        let filtered = git.list(self.then.filtered.as_deref())?;
        let mut differences = git.differences(&self.now.work, &self.then.work)?;
        differences.sort_by_key(|difference| difference.new.mode.exists());
        let mut removed = BTreeSet::new();
        for Difference { old_mode, new, .. } in differences {
            let path = RepoPath::parse(&new.path)?;
            let chat = editor(&self.worktree.file(path.clone()));
            let is_left_out =
                lies_in(&new.path, &self.then.left_out) || lies_in(&new.path, &self.now.left_out);
            let reason = match &chat {
                _ if [old_mode, new.mode].contains(&FileMode::Submodule) => {
                    Some(SkipReason::Submodule)
                }
                _ if is_left_out => Some(SkipReason::LeftOutOfCheckpoints),
                _ if !new.mode.exists() && lies_in(&new.path, &was_ignored) => {
                    Some(SkipReason::IgnoredThen)
                }
                Some(chat) => Some(SkipReason::EditedSince(chat.name.clone())),
                None if !old_mode.exists() && disk::is_blocked(&git.top, &new.path, &removed) => {
                    Some(SkipReason::PlaceTaken)
                }
                None => None,
            };
            if let Some(why) = reason {
                self.skipped.push(Skipped { path, why, chat });
                continue;
            }
            if !new.mode.exists() {
                removed.insert(new.path.clone());
            }
            let is_private = self.then.private.contains(&new.path);
            self.files.push((
                path,
                old_mode,
                FileState {
                    is_private,
                    ..FileState::of_blob(&new, filtered.contains(&new.path))
                },
            ));
        }
        self.skipped.sort_by(|one, other| one.path.cmp(&other.path));
        Ok(())
    }

    fn report(&self, state: &State, checkpoint: &Checkpoint, restore: &mut RestorePlan) {
        for (path, mode_now, then) in &self.files {
            let shown = self.folder.join(path);
            if state
                .ownership
                .touched_since(&self.worktree.file(path.clone()), checkpoint.created_at)
                .is_empty()
            {
                restore.by_no_chat.push(shown.clone());
            }
            restore.report.files.push(WrittenFile {
                path: shown,
                change: FileChange::between(*mode_now, then.mode),
            });
        }
        for skipped in &self.skipped {
            restore.report.skipped.push(Skipped {
                path: self.folder.join(&skipped.path),
                ..skipped.clone()
            });
        }
        restore.trees.push((
            self.folder.clone(),
            self.then.work.clone(),
            self.now.work.clone(),
        ));
    }
}

/// Whether `path` is in `list`, or under one of its folders, which end in a slash.
fn lies_in(path: &str, list: &[String]) -> bool {
    list.iter()
        .any(|item| path == item || (item.ends_with('/') && path.starts_with(item.as_str())))
}
