//! Planning a restore. The preview and the real thing are this one plan; the client carries it out.

use super::{mine, undo};
use crate::checkpoints;
use crate::hub::RequestContext;
use crate::hub::stored::stored;
use crate::model::caller::Caller;
use crate::model::checkpoints::{check_possible, find};
use crate::model::client::Label;
use crate::model::ownership::PendingCallPolicy;
use crate::model::state::State;
use crate::record::scan;
use jkz_git::{Capture, Difference, Form, Git, disk};
use jkz_proto::names::{path_text, text_path};
use jkz_proto::record::{Trees, Undo};
use jkz_proto::reply::{ChatRef, Elsewhere, RestorePlan, SkipReason, Skipped, Step};
use jkz_proto::request::{Answer, Restore, RestoreMode, Target};
use jkz_proto::{ChatName, FileMode, Refusal, RepoPath, Result};
use std::collections::BTreeSet;
use std::path::Path;

impl Answer<Restore> for RequestContext<'_> {
    fn answer(
        &self,
        Restore {
            target,
            mode,
            force,
        }: Restore,
    ) -> Result<RestorePlan> {
        let Self { hub, caller } = *self;
        let mut found = find(
            &checkpoints::list(hub)?,
            &target,
            &caller.worktree,
            &caller.session,
        )?;
        let mut plan = RestorePlan {
            checkpoint: found.remove(0),
            namesakes: found,
            ..RestorePlan::default()
        };
        plan.context = plan
            .checkpoint
            .token
            .as_ref()
            .and_then(|token| Some(stored(hub, token).ok()?.body));
        plan.foreign = plan.checkpoint.worktree.as_ref() != Some(&caller.worktree);
        let commit = plan
            .checkpoint
            .git
            .as_ref()
            .and_then(|git| git.commit.clone());
        let reader = hub.reader(&caller.worktree);
        let has_commit = || {
            reader
                .as_ref()
                .zip(commit.as_ref())
                .is_some_and(|(reader, id)| reader.git().commit_of(id).is_some())
        };
        let is_own_only = mode == RestoreMode::OwnCode;
        let mode = if is_own_only { RestoreMode::Code } else { mode };
        check_possible(&plan.checkpoint, mode, reader.is_some(), has_commit)?;
        let Some(reader) = reader else {
            return Ok(plan);
        };
        let git = reader.git();
        plan.branch = git.head().branch;
        plan.commits_ahead = commit.and_then(|commit| commits_since(git, &commit));

        let after = plan
            .checkpoint
            .undo
            .as_ref()
            .and_then(|undo| undo.after.clone());
        if let Some(after) = after.filter(|_| target == Target::Undo) {
            return undo::plan(*self, plan, &after, force);
        }
        scan::scan(hub, &reader, &caller.worktree, PendingCallPolicy::Wait)?;
        let mut safety = checkpoints::blank(
            hub,
            &caller.session,
            &caller.worktree,
            checkpoints::stamped("pre-restore"),
        );
        // What an earlier restore wrote counts even if git ignores it by now, or undoing would leave it behind.
        let capture = git.capture(
            Form::Raw,
            plan.checkpoint
                .undo
                .as_ref()
                .map_or(&[], |undo| &undo.paths),
        )?;
        plan.present = Some(capture.work.clone());
        let Some(trees) = &plan.checkpoint.files else {
            plan.elsewhere = Some(Elsewhere::NoFiles);
            return Ok(plan);
        };
        let editor = |path: &RepoPath| {
            if force {
                None
            } else {
                hub.with(|state| editor(state, caller, &plan, path))
            }
        };
        (plan.steps, plan.skipped) = steps(git, &capture, trees, editor)?;
        if is_own_only {
            let changed = plan.steps.iter().map(|step| &step.path).chain(
                plan.skipped
                    .iter()
                    .filter(|one| one.chat.is_some())
                    .map(|one| &one.path),
            );
            let changed = changed.cloned().collect();
            return mine::plan(*self, plan, changed);
        }
        hub.with(|state| note_whose(state, caller, &mut plan));

        let others = hub.with(|state| others_here(state, caller));
        let switches_here = settle_place(&mut plan, mode, force, git.operation(), others)?;
        if switches_here || (mode == RestoreMode::Code && !plan.steps.is_empty()) {
            let paths = plan
                .steps
                .iter()
                .map(|step| step.path.to_string())
                .collect();
            safety.undo = Some(Undo {
                paths,
                switched: switches_here,
                ..Undo::default()
            });
            safety.summary = (hub.client.label)(&Label::BeforeRestore(&plan.checkpoint.name));
            plan.safety = Some(checkpoints::automatic(hub, git, &capture, safety)?);
        }
        Ok(plan)
    }
}

fn commits_since(git: &Git, commit: &str) -> Option<usize> {
    git.call(&["rev-list", "--count", &format!("{commit}..HEAD"), "--"])
        .line()
        .ok()?
        .parse()
        .ok()
}

/// Another chat whose work in `path` the checkpoint lacks.
fn editor(state: &State, caller: &Caller, plan: &RestorePlan, path: &RepoPath) -> Option<ChatRef> {
    let file = caller.worktree.file(path.clone());
    let mut others = state
        .ownership
        .touched_since(&file, plan.checkpoint.created_at);
    // Another worktree's checkpoint holds none of the work here, however early that was done.
    if plan.foreign {
        others.extend(
            state
                .ownership
                .owners_of(&file)
                .into_keys()
                .filter(|other| state.is_protected(other)),
        );
    }
    others
        .into_iter()
        .find(|other| **other != caller.session)
        .map(|other| state.chats.chat_ref(other))
}

fn note_whose(state: &State, caller: &Caller, plan: &mut RestorePlan) {
    let is_untouched = |path: &RepoPath| {
        state
            .ownership
            .touched_since(
                &caller.worktree.file(path.clone()),
                plan.checkpoint.created_at,
            )
            .is_empty()
    };
    plan.by_no_chat = plan
        .steps
        .iter()
        .map(|step| step.path.clone())
        .filter(is_untouched)
        .collect();
    plan.has_others_changes = !caller.session.is_anonymous()
        && (!plan.by_no_chat.is_empty() || plan.skipped.iter().any(|one| one.chat.is_some()));
}

fn others_here(state: &State, caller: &Caller) -> Vec<ChatName> {
    let here = state.chats.live_in(&caller.worktree);
    here.iter()
        .filter(|other| **other != caller.session)
        .map(|other| state.chats.name_of(other))
        .collect()
}

/// Notes in the plan why a branch would need a worktree of its own. True if the branch is to be switched here.
fn settle_place(
    plan: &mut RestorePlan,
    mode: RestoreMode,
    force: bool,
    operation: Option<&str>,
    others: Vec<ChatName>,
) -> Result<bool> {
    plan.elsewhere = match operation {
        Some(operation) => Some(Elsewhere::Operation(operation.to_owned())),
        None if !others.is_empty() => Some(Elsewhere::SharedWith(others)),
        None => plan
            .skipped
            .iter()
            .find_map(|skipped| Some(Elsewhere::EditedBy(skipped.chat.as_ref()?.name.clone()))),
    };
    if mode != RestoreMode::Code {
        return Ok(mode == RestoreMode::Branch && plan.elsewhere.is_none());
    }
    let undoes_a_switch = plan
        .checkpoint
        .undo
        .as_ref()
        .is_some_and(|undo| undo.switched);
    if undoes_a_switch
        && !force
        && let Some(why) = plan.elsewhere.take()
    {
        return Err(Refusal::UndoWouldSwitch { why }.into());
    }
    if operation.is_none() {
        plan.elsewhere = None;
    }
    Ok(undoes_a_switch && operation.is_none())
}

/// Whether `path` is in `list`, or under one of its folders, which end in a slash.
fn lies_in(path: &str, list: &[String]) -> bool {
    list.iter()
        .any(|item| path == item || (item.ends_with('/') && path.starts_with(item.as_str())))
}

/// The steps from the present to `target`, removals first, and the files that must be left alone.
fn steps(
    git: &Git,
    present: &Capture,
    target: &Trees,
    editor: impl Fn(&RepoPath) -> Option<ChatRef>,
) -> Result<(Vec<Step>, Vec<Skipped>)> {
    let (was_ignored, filtered) = (
        git.list(target.ignored.as_deref())?,
        git.list(target.filtered.as_deref())?,
    );
    let mut differences = git.differences(&present.work, &target.work)?;
    differences.sort_by_key(|difference| difference.new.mode != FileMode::Absent);
    let (mut steps, mut skipped, mut removed) = (Vec::new(), Vec::new(), BTreeSet::new());
    for Difference { old_mode, new, .. } in differences {
        let path = RepoPath::parse(&new.path)?;
        let (creates, chat) = (old_mode == FileMode::Absent, editor(&path));
        let reason = match &chat {
            _ if [old_mode, new.mode].contains(&FileMode::Submodule) => Some(SkipReason::Submodule),
            _ if lies_in(&new.path, &target.left_out) || lies_in(&new.path, &present.left_out) => {
                Some(SkipReason::LeftOutOfCheckpoints)
            }
            _ if new.mode == FileMode::Absent && lies_in(&new.path, &was_ignored) => {
                Some(SkipReason::IgnoredThen)
            }
            Some(chat) => Some(SkipReason::EditedSince(chat.name.clone())),
            None if creates && is_blocked(&git.top, &new.path, &removed) => {
                Some(SkipReason::PlaceTaken)
            }
            None => None,
        };
        if let Some(why) = reason {
            skipped.push(Skipped { path, why, chat });
            continue;
        }
        if new.mode == FileMode::Absent {
            removed.insert(new.path.clone());
        }
        steps.push(Step {
            filtered: filtered.contains(&new.path),
            private: target.private.contains(&new.path),
            path,
            mode: new.mode,
            blob: new.id,
            creates,
            expected: None,
        });
    }
    skipped.sort_by(|one, other| one.path.cmp(&other.path));
    Ok((steps, skipped))
}

/// Whether something that is not to be `removed` stands at `path`, above it or under it.
pub fn is_blocked(top: &Path, path: &str, removed: &BTreeSet<String>) -> bool {
    if let Some(obstacle) = disk::obstacle(top, path) {
        return !removed.contains(&path_text(&obstacle));
    }
    match disk::inspect(top, path) {
        Some(found) if found.is_dir() => {
            let Ok(mut entries) = std::fs::read_dir(top.join(text_path(path))) else {
                return true;
            };
            entries.any(|entry| match entry {
                Ok(entry) => is_blocked(
                    top,
                    &format!("{path}/{}", path_text(entry.file_name().as_ref())),
                    removed,
                ),
                Err(_) => true,
            })
        }
        found => found.is_some() && !removed.contains(path),
    }
}
