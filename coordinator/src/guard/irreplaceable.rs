//! What a command would destroy that jkz could not bring back: ignored files, large untracked ones, and worktrees.

use super::targets::{Target, targets};
use crate::hub::Hub;
use crate::record::disk::look;
use jkz_git::Pathspec;
use jkz_proto::event::{Action, Effect, Event, Scope};
use jkz_proto::limits::FILE_BYTES;
use jkz_proto::names::path_text;
use jkz_proto::{FileMode, RepoPath, Result};
use jkz_system::project::CONTEXT_FILE;
use jkz_system::rebuilt;
use std::fs::{self, DirEntry};

/// The search ends once it has found so many, or has looked at so many entries.
const FOUND: usize = 8;
const ENTRIES: usize = 20_000;

/// One effect's reach in one worktree.
struct Search<'a> {
    hub: &'a Hub,
    event: &'a Event,
    effect: &'a Effect,
    target: &'a Target,
    paths: Pathspec,
    takes_ignored: bool,
    takes_repositories: bool,
}

pub fn destroyed_by(
    hub: &Hub,
    event: &Event,
    effects: &[Effect],
    effect: &Effect,
) -> Result<Vec<RepoPath>> {
    let with_it = |is_it: fn(&Action) -> bool| {
        effects
            .iter()
            .any(|other| other.words == effect.words && is_it(&other.action))
    };
    let (takes_ignored, takes_repositories) = match effect.action {
        // What is moved is not destroyed.
        Action::Discard(Scope::All) if !with_it(|action| *action == Action::Bring) => (true, true),
        Action::Overwrite(_) => (true, false),
        Action::Wipe(takes_repositories) => (true, takes_repositories),
        Action::Discard(Scope::Untracked) | Action::Clean => (
            false,
            with_it(|action| matches!(action, Action::Descend(_))),
        ),
        _ => return Ok(Vec::new()),
    };
    let mut found = Vec::new();
    for target in targets(hub, event, effect)?
        .iter()
        .filter(|_| effect.certain)
    {
        if let Ok(paths) = Pathspec::parse(target.reader.git(), &target.dir, &effect.paths) {
            found.extend(
                Search {
                    hub,
                    event,
                    effect,
                    target,
                    paths,
                    takes_ignored,
                    takes_repositories,
                }
                .run()?,
            );
        }
    }
    Ok(found)
}

impl Search<'_> {
    fn run(&self) -> Result<Vec<RepoPath>> {
        let (mut found, mut folders, mut looked_at) = (Vec::new(), vec![RepoPath::top()], 0);
        while let Some(folder) = folders.pop() {
            let dir = self.target.worktree.file(folder.clone()).on_disk();
            for entry in fs::read_dir(dir).into_iter().flatten().flatten() {
                looked_at += 1;
                if found.len() >= FOUND || looked_at > ENTRIES {
                    return Ok(found);
                }
                let name = path_text(entry.file_name().as_ref());
                let Some(path) = RepoPath::parse(&name)
                    .ok()
                    .filter(|_| name != ".git")
                    .map(|name| folder.join(&name))
                else {
                    continue;
                };
                if !entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                    if self.paths.matches(path.as_str())
                        && self.is_irreplaceable(&path, &name, &entry)?
                    {
                        found.push(path);
                    }
                } else if self.may_hold_any(&path, &name)? {
                    if !entry.path().join(".git").exists() {
                        folders.push(path);
                    } else if self.takes_repositories && self.takes_whole(&path)? {
                        found.push(path);
                    }
                }
            }
        }
        Ok(found)
    }

    fn may_hold_any(&self, folder: &RepoPath, name: &str) -> Result<bool> {
        if !self.paths.may_match_in(folder.as_str()) || self.is_the_chats(folder) {
            return Ok(false);
        }
        let is_spared = !self.takes_ignored || rebuilt::is_folder(name);
        Ok(!is_spared || !self.target.reader.is_ignored(folder.as_str())?)
    }

    /// A submodule can be checked out again.
    fn takes_whole(&self, repository: &RepoPath) -> Result<bool> {
        Ok(self.paths.matches(&format!("{repository}/.git"))
            && self.target.reader.staged(repository.as_str())?.is_none())
    }

    fn is_irreplaceable(&self, path: &RepoPath, name: &str, entry: &DirEntry) -> Result<bool> {
        let (reader, found) = (&self.target.reader, entry.metadata().ok());
        let size = found
            .as_ref()
            .filter(|found| found.is_file())
            .map_or(0, |found| found.len());
        if size == 0 || path.as_str() == CONTEXT_FILE || self.is_the_chats(path) {
            return Ok(false);
        }
        if !reader.is_ignored(path.as_str())? {
            return Ok(size > FILE_BYTES && reader.staged(path.as_str())?.is_none());
        }
        let is_a_program =
            jkz_git::disk::mode_of(found.as_ref()) == FileMode::Executable && !name.contains('.');
        let stays_the_same = || match &self.effect.action {
            Action::Overwrite(Some(text)) => {
                look(&self.target.worktree.file(path.clone()), FILE_BYTES)
                    .is_some_and(|now| text.as_bytes().starts_with(&now.bytes))
            }
            _ => false,
        };
        Ok(self.takes_ignored && !is_a_program && !rebuilt::is_file(name) && !stays_the_same())
    }

    fn is_the_chats(&self, path: &RepoPath) -> bool {
        let file = self.target.worktree.file(path.clone());
        self.hub.with(|state| {
            let ownership = &state.ownership;
            let mut makers = ownership
                .deeds
                .creators(&file)
                .map(|author| ownership.authors.holder(author))
                .peekable();
            makers.peek().is_some() && makers.all(|maker| maker == Some(&self.event.session))
        })
    }
}
