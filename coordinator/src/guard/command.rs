//! What one part of a shell command would do to neighbours.

use super::edit::{self, Against};
use super::reach::{Reach, Victims};
use super::rules::{claims_within, harm, may_commit, neighbour};
use super::targets::{Target, reached_by, targets};
use super::under_review;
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

/// When all of a chat's files are affected, a harm or a stash lists at most this many.
const LISTED_PATHS: usize = 1000;

pub fn harms(hub: &Hub, event: &Event, effect: &Effect) -> Result<Vec<Harm>> {
    let mut harms = harms_of_writing(hub, event, effect)?;
    // Nothing is refused if only the shell knows the paths. A stash is still examined, to record whose work it holds.
    let is_judged = !matches!(
        effect.action,
        Action::Change
            | Action::Produce
            | Action::Wipe(_)
            | Action::Unread
            | Action::Overwrite(Some(_))
    );
    if (effect.certain && is_judged) || matches!(effect.action, Action::Stash(_)) {
        for target in targets(hub, event, effect)? {
            for mut harm in harms_in(hub, event, effect, &target)? {
                if hub.with(|state| state.worktrees.is_nested(&target.worktree)) {
                    make_relative_to_chat(&mut harm.paths, event, &target);
                }
                harms.push(harm);
            }
        }
    }
    Ok(if effect.certain { harms } else { Vec::new() })
}

/// Checks each written file against claims and, if its new text is known, as if it were an edit.
fn harms_of_writing(hub: &Hub, event: &Event, effect: &Effect) -> Result<Vec<Harm>> {
    let mut harms = Vec::new();
    if !matches!(
        effect.action,
        Action::Overwrite(_)
            | Action::Change
            | Action::Produce
            | Action::Wipe(_)
            | Action::Discard(Scope::All)
    ) {
        return Ok(harms);
    }
    for file in reached_by(hub, effect)
        .into_iter()
        .filter(|file| !file.path.is_top())
    {
        harms.extend(hub.with(|state| claims_within(state, &file.path, &event.session)));
        if harms.is_empty()
            && let Action::Overwrite(Some(content)) = &effect.action
        {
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
    Ok(harms)
}

/// Rewrites a nested repository's paths as they are seen from the chat's own worktree.
fn make_relative_to_chat(paths: &mut [RepoPath], event: &Event, target: &Target) {
    for path in paths {
        let file = target.worktree.file(path.clone()).on_disk();
        if let Ok(relative) = file.strip_prefix(event.worktree.on_disk())
            && let Ok(relative) = RepoPath::try_from(path_text(relative))
        {
            *path = relative;
        }
    }
}

fn harms_in(hub: &Hub, event: &Event, effect: &Effect, target: &Target) -> Result<Vec<Harm>> {
    // Git too rejects a pathspec that is empty or leads out of the worktree, and then does nothing.
    let specs = if matches!(effect.action, Action::Descend(_)) {
        &[][..]
    } else {
        &effect.paths
    };
    let Ok(paths) = Pathspec::parse(target.reader.git(), &target.dir, specs) else {
        return Ok(Vec::new());
    };
    let check = Check {
        hub,
        event,
        effect,
        target,
        paths,
    };
    let to_agents = check.harm_to_agents()?;
    let mut harms = check.harms_to_neighbours()?;
    harms.extend(to_agents);
    Ok(harms)
}

/// One effect of a command, being checked in one worktree.
struct Check<'a> {
    hub: &'a Hub,
    event: &'a Event,
    effect: &'a Effect,
    target: &'a Target,
    paths: Pathspec,
}

impl Check<'_> {
    fn session(&self) -> &SessionId {
        &self.event.session
    }

    fn reach(&self, scope: Scope) -> Reach<'_> {
        Reach {
            hub: self.hub,
            session: self.session(),
            target: self.target,
            scope,
            paths: &self.paths,
        }
    }

    fn victims(&self, scope: Scope) -> Result<Victims> {
        self.reach(scope).victims()
    }

    /// The harm to the chat's own other agents.
    fn harm_to_agents(&self) -> Result<Option<Harm>> {
        let (scope, kind) = match self.effect.action {
            Action::Discard(scope) => (scope, HarmKind::Discard),
            Action::Stash(scope) => (scope, HarmKind::Hide),
            Action::Overwrite(None) => (Scope::All, HarmKind::Discard),
            Action::TakeStash(_) => return Ok(agents::stash_harm(self.hub, self.event)),
            _ => return Ok(None),
        };
        agents::command_harm(&self.reach(scope), self.event, kind)
    }

    fn harms_to_neighbours(&self) -> Result<Vec<Harm>> {
        let Self { hub, target, .. } = *self;
        Ok(match &self.effect.action {
            Action::Discard(scope) | Action::Descend(scope) => {
                self.to_each(HarmKind::Discard, self.victims(*scope)?)
            }
            Action::Overwrite(None) => {
                self.to_each(HarmKind::Replace(Vec::new()), self.victims(Scope::All)?)
            }
            Action::Clean => self.clean()?,
            Action::Rewrite(commits) => {
                hub.with(|state| rewrite_harms(state, self.session(), commits))
            }
            Action::Commit(Scope::Staged) => {
                let victims = self.victims(Scope::Staged)?;
                self.commit(Scope::Staged, staged::holding_theirs(hub, target, victims)?)?
            }
            Action::Stage(scope) | Action::Commit(scope) => {
                self.commit(*scope, self.victims(*scope)?)?
            }
            Action::Shelve => self.shelve()?,
            Action::Stash(scope) => self.stash(*scope)?,
            Action::TakeStash(which) => {
                stash_harms(hub, &target.reader, self.session(), which.as_deref())?
            }
            Action::Switch(branch) => self.switch(branch),
            Action::RemoveWorktree => self.remove_worktree()?,
            Action::Pull
            | Action::NewBranch(_)
            | Action::Overwrite(Some(_))
            | Action::Change
            | Action::Produce
            | Action::Wipe(_)
            | Action::Unread
            | Action::Bring(_)
            | Action::Index
            | Action::Mention => Vec::new(),
        })
    }

    fn clean(&self) -> Result<Vec<Harm>> {
        let mut victims = self.victims(Scope::Untracked)?;
        for paths in victims.values_mut() {
            paths.retain(|path| lies_in_a_tracked_folder(self.target, path));
        }
        victims.retain(|_, paths| !paths.is_empty());
        Ok(self.to_each(HarmKind::Discard, victims))
    }

    fn commit(&self, scope: Scope, victims: Victims) -> Result<Vec<Harm>> {
        let victims = self.hub.with(|state| {
            without_continued(state, self.session(), self.effect, self.target, victims)
        });
        let mut harms = self.to_each(HarmKind::Commit, victims);
        harms.extend(under_review::harms(&self.reach(scope))?);
        if scope != Scope::Staged {
            let named = named_by(self.effect, self.target);
            harms.extend(super::users_changes::harm_of_staging(
                &self.reach(scope),
                &named,
            )?);
        }
        Ok(harms)
    }

    fn shelve(&self) -> Result<Vec<Harm>> {
        let mut victims = self.victims(Scope::Unstaged)?;
        victims.retain(|other, _| self.hub.with(|state| state.chats.is_live(other)));
        Ok(self.to_each(HarmKind::Shelve, victims))
    }

    /// Also notes whose work the stash will hold, in case the command goes ahead.
    fn stash(&self, scope: Scope) -> Result<Vec<Harm>> {
        let before = self.target.reader.stashes()?;
        let victims = self.victims(scope)?;
        self.hub.with(|state| {
            let pending = PendingStash {
                worktree: self.target.worktree.clone(),
                before,
                stash: stash_of(state, self.session(), self.target, &self.paths, &victims),
            };
            let call = ToolCall::of(self.event);
            state.ownership.calls.expect_stash(&call, pending);
        });
        Ok(self.to_each(HarmKind::Hide, victims))
    }

    fn switch(&self, branch: &str) -> Vec<Harm> {
        if self.target.reader.git().head().branch.as_deref() == Some(branch) {
            return Vec::new();
        }
        let mut victims = Victims::new();
        for other in self.others_here() {
            let paths = self
                .hub
                .with(|state| state.ownership.paths_of(&other, LISTED_PATHS));
            victims.insert(other, paths);
        }
        self.to_each(HarmKind::Switch, victims)
    }

    /// Chats with changes there lose them. Other chats there lose only their folder.
    fn remove_worktree(&self) -> Result<Vec<Harm>> {
        let losing = self.victims(Scope::All)?;
        let mut evicted = Victims::new();
        for other in self.others_here() {
            if !losing.contains_key(&other) {
                evicted.insert(other, Vec::new());
            }
        }
        let eviction = HarmKind::RemoveWorktree(self.target.worktree.clone());
        let mut harms = self.to_each(HarmKind::Discard, losing);
        harms.extend(self.to_each(eviction, evicted));
        Ok(harms)
    }

    /// The other live chats in the worktree.
    fn others_here(&self) -> impl Iterator<Item = SessionId> {
        let live = self
            .hub
            .with(|state| state.chats.live_in(&self.target.worktree));
        live.into_iter().filter(|other| other != self.session())
    }

    /// One harm of this kind for each victim.
    fn to_each(&self, kind: HarmKind, victims: Victims) -> Vec<Harm> {
        self.hub.with(|state| {
            let mut harms = Vec::new();
            let is_neighbours = |author| neighbour(state, author, self.session()).is_some();
            let may_be_more = state
                .ownership
                .unrecorded_by(is_neighbours)
                .next()
                .is_some();
            for (other, paths) in victims {
                harms.push(Harm {
                    may_be_more,
                    ..harm(state, &other, kind.clone(), paths)
                });
            }
            harms
        })
    }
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

fn named_by(effect: &Effect, target: &Target) -> Vec<PathBuf> {
    effect
        .paths
        .iter()
        .map(|path| {
            target
                .dir
                .join(text_path(path.trim_start_matches(":(literal)")))
        })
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
    let named = named_by(effect, target);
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
        .chain(ownership.edits_of(session))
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

/// The stash of this name, or else all.
pub(super) fn stashes_meant(reader: &Reader, which: Option<&str>) -> Result<Vec<CommitId>> {
    let mut commits = reader.stashes()?;
    if let Some(name) = which {
        let commit = stash_number(name).map_or_else(
            || reader.git().commit_of(name),
            |at| commits.get(at).cloned(),
        );
        commits = commit.into_iter().collect();
    }
    Ok(commits)
}

/// The harm of popping or dropping a stash, or all of them. A chat may take one that it made, or that holds its work.
fn stash_harms(
    hub: &Hub,
    reader: &Reader,
    session: &SessionId,
    which: Option<&str>,
) -> Result<Vec<Harm>> {
    upkeep::settle_stashes(hub);
    let commits = stashes_meant(reader, which)?;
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
