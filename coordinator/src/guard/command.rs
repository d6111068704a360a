//! What one part of a shell command would do to neighbours.

use super::edit::{self, Against};
use super::reach::{Reach, Victims};
use super::rules::{claims_within, harm, may_commit, neighbour, unscanned_since};
use super::targets::{Target, targets, written_by};
use super::{agents, staged};
use crate::hub::Hub;
use crate::model::continuing;
use crate::model::ownership::{PendingStash, Stash, ToolCall};
use crate::model::state::State;
use crate::record::upkeep;
use jkz_git::{Pathspec, Reader};
use jkz_proto::event::{Action, Change, Effect, Event, PlannedEdit, Scope};
use jkz_proto::names::{path_text, text_path};
use jkz_proto::reply::{Harm, HarmKind};
use jkz_proto::{CommitId, RepoPath, Result, SessionId};
use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

/// A harm or a stash names at most so many paths where all of a chat's files are meant.
const LISTED_PATHS: usize = 1000;

pub fn harms(hub: &Hub, event: &Event, effect: &Effect) -> Result<Vec<Harm>> {
    let mut harms = Vec::new();
    if matches!(
        effect.action,
        Action::Overwrite(_) | Action::Change | Action::Discard(Scope::All)
    ) {
        for file in written_by(hub, effect) {
            harms.extend(hub.with(|state| claims_within(state, &file.path, &event.session)));
            if let (Action::Overwrite(Some(content)), true) = (&effect.action, harms.is_empty()) {
                let write = PlannedEdit {
                    file,
                    change: Change::Write {
                        content: content.clone(),
                    },
                };
                harms.extend(edit::harms(hub, &event.session, &write, Against::Guarded)?);
                harms.extend(agents::edit_harms(hub, event, &write));
            }
        }
    }
    // Where the shell works out the paths, nothing is refused. A stash must still be known for whose it is.
    let is_judged = !matches!(effect.action, Action::Change | Action::Overwrite(Some(_)));
    if (effect.certain && is_judged) || matches!(effect.action, Action::Stash(_)) {
        for target in targets(hub, event, effect)? {
            let from_the_chat = |path: RepoPath| {
                let file = target.worktree.file(path).on_disk();
                RepoPath::try_from(path_text(file.strip_prefix(event.worktree.on_disk()).ok()?))
                    .ok()
            };
            for mut harm in harms_in(hub, event, effect, &target)? {
                if hub.with(|state| state.worktrees.is_nested(&target.worktree)) {
                    harm.paths = harm
                        .paths
                        .into_iter()
                        .map(|path| from_the_chat(path.clone()).unwrap_or(path))
                        .collect();
                }
                harms.push(harm);
            }
        }
    }
    Ok(if effect.certain { harms } else { Vec::new() })
}

fn harms_in(hub: &Hub, event: &Event, effect: &Effect, target: &Target) -> Result<Vec<Harm>> {
    let session = &event.session;
    // Git too rejects a pathspec that is empty or leads out of the worktree, and then does nothing.
    let specs = if matches!(effect.action, Action::Descend(_)) {
        &[][..]
    } else {
        &effect.paths
    };
    let Ok(paths) = Pathspec::parse(target.reader.git(), &target.dir, specs) else {
        return Ok(Vec::new());
    };
    let reach = |scope: &Scope| Reach {
        hub,
        session,
        target,
        scope: *scope,
        paths: &paths,
    };
    let victims = |scope: &Scope| reach(scope).victims();
    let may_be_more = hub.with(|state| unscanned_since(state, &target.worktree, session).is_some());
    let to_each = |kind: HarmKind, victims: Victims| -> Vec<Harm> {
        let to_one = |state: &State, (other, paths)| Harm {
            may_be_more,
            ..harm(state, &other, kind.clone(), paths)
        };
        hub.with(|state| {
            victims
                .into_iter()
                .map(|victim| to_one(state, victim))
                .collect()
        })
    };
    let others_here = || {
        hub.with(|state| state.chats.live_in(&target.worktree))
            .into_iter()
            .filter(|other| other != session)
    };
    let uncommittable =
        |victims| hub.with(|state| without_continued(state, session, effect, target, victims));
    let to_agents = match &effect.action {
        Action::Discard(scope) => agents::command_harm(&reach(scope), event, HarmKind::Discard)?,
        Action::Stash(scope) => agents::command_harm(&reach(scope), event, HarmKind::Hide)?,
        Action::TakeStash(_) => agents::stash_harm(hub, event),
        Action::Overwrite(None) => {
            agents::command_harm(&reach(&Scope::All), event, HarmKind::Discard)?
        }
        _ => None,
    };
    let to_neighbours = match &effect.action {
        Action::Discard(scope) | Action::Descend(scope) => {
            to_each(HarmKind::Discard, victims(scope)?)
        }
        Action::Overwrite(None) => to_each(HarmKind::Replace(Vec::new()), victims(&Scope::All)?),
        Action::Clean => {
            let mut victims = victims(&Scope::Untracked)?;
            victims
                .values_mut()
                .for_each(|paths| paths.retain(|path| lies_in_a_tracked_folder(target, path)));
            victims.retain(|_, paths| !paths.is_empty());
            to_each(HarmKind::Discard, victims)
        }
        Action::Rewrite(commits) => hub.with(|state| rewrite_harms(state, session, commits)),
        Action::Commit(Scope::Staged) => to_each(
            HarmKind::Commit,
            uncommittable(staged::holding_theirs(
                hub,
                target,
                victims(&Scope::Staged)?,
            )?),
        ),
        Action::Stage(scope) | Action::Commit(scope) => {
            to_each(HarmKind::Commit, uncommittable(victims(scope)?))
        }
        Action::Shelve => {
            let mut victims = victims(&Scope::Unstaged)?;
            victims.retain(|other, _| hub.with(|state| state.chats.is_live(other)));
            to_each(HarmKind::Shelve, victims)
        }
        Action::Pull
        | Action::NewBranch(_)
        | Action::Overwrite(Some(_))
        | Action::Change
        | Action::Mention => Vec::new(),
        Action::Stash(scope) => {
            let (before, victims) = (target.reader.stashes()?, victims(scope)?);
            hub.with(|state| {
                let stash = stash_of(state, session, target, &paths, &victims);
                let pending = PendingStash {
                    worktree: target.worktree.clone(),
                    before,
                    stash,
                };
                state
                    .ownership
                    .spans
                    .expect_stash(&ToolCall::of(event), pending);
            });
            to_each(HarmKind::Hide, victims)
        }
        Action::TakeStash(which) => stash_harms(hub, &target.reader, session, which.as_deref())?,
        Action::Switch(to) if target.reader.git().head().branch.as_ref() == Some(to) => Vec::new(),
        Action::Switch(_) => {
            let with_files = |other| {
                (
                    hub.with(|state| state.ownership.paths_of(&other, LISTED_PATHS)),
                    other,
                )
            };
            to_each(
                HarmKind::Switch,
                others_here()
                    .map(with_files)
                    .map(|(paths, other)| (other, paths))
                    .collect(),
            )
        }
        Action::RemoveWorktree => {
            let losing = victims(&Scope::All)?;
            let working = others_here()
                .filter(|other| !losing.contains_key(other))
                .map(|other| (other, Vec::new()));
            let evicted = to_each(
                HarmKind::RemoveWorktree(target.worktree.clone()),
                working.collect(),
            );
            [to_each(HarmKind::Discard, losing), evicted].concat()
        }
    };
    Ok(to_neighbours.into_iter().chain(to_agents).collect())
}

fn lies_in_a_tracked_folder(target: &Target, path: &RepoPath) -> bool {
    let folder = target
        .worktree
        .file(path.clone())
        .on_disk()
        .parent()
        .map(PathBuf::from)
        .unwrap_or_default();
    let tracks = || {
        Pathspec::parse(target.reader.git(), &folder, &[".".into()])
            .and_then(|spec| target.reader.tracks(&spec))
    };
    folder == target.dir || tracks().unwrap_or(true)
}

/// A live chat expects to find its commits where it left them.
fn rewrite_harms(state: &State, session: &SessionId, commits: &[CommitId]) -> Vec<Harm> {
    let made_by = |commit: &CommitId| {
        neighbour(state, state.branches.author_of(commit)?, session)
            .filter(|other| state.chats.is_live(other))
    };
    let makers: BTreeMap<&SessionId, &CommitId> = commits
        .iter()
        .filter_map(|commit| Some((made_by(commit)?, commit)))
        .collect();
    makers
        .into_iter()
        .map(|(other, commit)| harm(state, other, HarmKind::Rewrite(commit.clone()), Vec::new()))
        .collect()
}

/// Takes out the ended chats whose work this command may continue, and tells its chat of their handoffs.
fn without_continued(
    state: &mut State,
    session: &SessionId,
    effect: &Effect,
    target: &Target,
    mut victims: Victims,
) -> Victims {
    let named: Vec<PathBuf> = effect
        .paths
        .iter()
        .map(|path| {
            target
                .dir
                .join(text_path(path.trim_start_matches(":(literal)")))
        })
        .collect();
    victims.retain(|other, paths| {
        let is_named =
            |path: &RepoPath| named.contains(&target.worktree.file(path.clone()).on_disk());
        let is_continued = may_commit(
            state,
            session,
            other,
            &target.worktree,
            paths.iter().all(is_named),
        );
        if is_continued {
            continuing::note(state, session, other, &paths[0]);
        }
        !is_continued
    });
    victims
}

fn stash_of(
    state: &State,
    session: &SessionId,
    target: &Target,
    paths: &Pathspec,
    victims: &Victims,
) -> Stash {
    let ownership = &state.ownership;
    let own = ownership
        .files_of(session)
        .chain(ownership.edits.files())
        .filter(|file| file.worktree == target.worktree);
    let own = own
        .map(|file| &file.path)
        .filter(|path| paths.matches(path.as_str()));
    let held: BTreeSet<&RepoPath> = own.chain(victims.values().flatten()).collect();
    Stash {
        authors: [session]
            .into_iter()
            .chain(victims.keys())
            .map(|owner| ownership.authors.of(owner))
            .collect(),
        paths: held.into_iter().take(LISTED_PATHS).cloned().collect(),
    }
}

/// The harm of popping or dropping a stash, or all of them. A chat may take one that it made, or that holds its work.
fn stash_harms(
    hub: &Hub,
    reader: &Reader,
    session: &SessionId,
    which: Option<&str>,
) -> Result<Vec<Harm>> {
    upkeep::settle_stashes(hub);
    let mut commits = reader.stashes()?;
    if let Some(name) = which {
        let commit = stash_number(name).map_or_else(
            || reader.git().commit_of(name),
            |at| commits.get(at).cloned(),
        );
        commits = commit.into_iter().collect();
    }
    Ok(hub.with(|state| {
        let mut harms = Vec::new();
        for stash in commits
            .iter()
            .filter_map(|commit| state.ownership.stashes.get(commit))
        {
            if stash
                .authors
                .iter()
                .any(|&author| state.ownership.authors.holder(author) == Some(session))
            {
                continue;
            }
            let owners: BTreeSet<_> = stash
                .authors
                .iter()
                .filter_map(|&author| neighbour(state, author, session))
                .collect();
            harms.extend(
                owners
                    .into_iter()
                    .map(|owner| harm(state, owner, HarmKind::TakeStash, stash.paths.clone())),
            );
        }
        harms
    }))
}

/// The place in the stash that `name` gives. None for any other spelling, such as a date, which only git can read.
fn stash_number(name: &str) -> Option<usize> {
    match name.strip_prefix("refs/").unwrap_or(name) {
        "stash" => Some(0),
        name => name
            .strip_prefix("stash@{")?
            .strip_suffix('}')?
            .parse()
            .ok(),
    }
}
