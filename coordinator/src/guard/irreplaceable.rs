//! What a command would destroy that jkz could not bring back: ignored files, large untracked ones, and worktrees.

use super::targets::{Target, targets};
use crate::hub::Hub;
use crate::model::stamp::Stamp;
use jkz_git::Pathspec;
use jkz_proto::event::{Action, Change, Effect, Event, PlannedEdit, Scope};
use jkz_proto::limits::FILE_BYTES;
use jkz_proto::names::{path_text, text_path};
use jkz_proto::{FileMode, RepoPath, Result, SessionId, WorktreePath};
use jkz_system::context_file;
use jkz_system::files::{read_regular, resolve};
use jkz_system::rebuilt::{self, Folder};
use std::collections::HashSet;
use std::fs;
use std::path::Path;

/// The search ends once it has found so many.
const FOUND: usize = 8;

/// One effect's reach in one worktree.
struct Search<'a> {
    hub: &'a Hub,
    event: &'a Event,
    effects: &'a [Effect],
    effect: &'a Effect,
    target: &'a Target,
    paths: Pathspec,
    takes_ignored: bool,
    takes_repositories: bool,
}

/// Whether the chat has made what lies at `path`, and nobody has changed it since.
pub fn is_made_by(hub: &Hub, session: &SessionId, path: &Path) -> bool {
    let changed = path
        .symlink_metadata()
        .map(|found| Stamp::changed(&found).time());
    changed.is_ok_and(|changed| {
        hub.with(|state| state.ownership.deeds.has_made(session, path, changed))
    })
}

/// Whether the edit writes a whole file over one such as `.env`, and keeps less than that had.
pub fn is_overwritten_by(hub: &Hub, session: &SessionId, edit: &PlannedEdit) -> bool {
    let (file, path) = (edit.file.on_disk(), edit.file.path.as_str());
    let Change::Write { content } = &edit.change else {
        return false;
    };
    if !rebuilt::is_personal(path.rsplit('/').next().unwrap_or(path))
        || is_made_by(hub, session, &file)
    {
        return false;
    }
    let now = read_regular(&file, FILE_BYTES).unwrap_or_default();
    let kept = HashSet::<&str>::from_iter(content.lines().map(str::trim).chain([""]));
    let drops_a_line = jkz_proto::json::decode(&now)
        .lines()
        .any(|row| !kept.contains(row.trim()));
    drops_a_line
        && hub
            .reader(&edit.file.worktree)
            .is_some_and(|reader| reader.is_ignored(path).unwrap_or(false))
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
        Action::Discard(Scope::All) if !with_it(|action| matches!(action, Action::Bring(_))) => {
            (true, true)
        }
        Action::RemoveWorktree if !with_it(|action| matches!(action, Action::Bring(_))) => {
            (true, false)
        }
        Action::Overwrite(_) => (true, false),
        Action::Wipe(takes_repositories) => (true, takes_repositories),
        Action::Discard(Scope::Untracked) | Action::Clean => (
            false,
            with_it(|action| matches!(action, Action::Descend(_))),
        ),
        Action::TakeStash(ref which) => {
            return only_in_stashes(hub, event, effect, which.as_deref());
        }
        _ => return Ok(Vec::new()),
    };
    let mut found = Vec::new();
    for target in targets(hub, event, effect)?
        .iter()
        .filter(|_| effect.certain)
    {
        if let Ok(paths) = Pathspec::parse(target.reader.git(), &target.dir, &effect.paths) {
            let search = Search {
                hub,
                event,
                effects,
                effect,
                target,
                paths,
                takes_ignored,
                takes_repositories,
            };
            found.extend(search.worktrees()?);
            found.extend(search.walk()?);
        }
    }
    found.sort();
    found.dedup();
    Ok(found)
}

/// The files such as `.env` that `git stash --all` has taken, if the command drops that stash.
fn only_in_stashes(
    hub: &Hub,
    event: &Event,
    effect: &Effect,
    which: Option<&str>,
) -> Result<Vec<RepoPath>> {
    let mut found = Vec::new();
    if !effect
        .words
        .split(' ')
        .any(|word| word == "drop" || word == "clear")
    {
        return Ok(found);
    }
    for Target {
        reader, worktree, ..
    } in targets(hub, event, effect)?
    {
        for stash in super::command::stashes_meant(&reader, which)? {
            // Only a stash with untracked files has a third parent.
            let listing =
                reader
                    .git()
                    .call(&["ls-tree", "-rz", "--name-only", &format!("{stash}^3")]);
            for path in listing.fields().unwrap_or_default() {
                let is_personal = rebuilt::is_personal(path.rsplit('/').next().unwrap_or(&path));
                let path = RepoPath::try_from(path)?;
                if is_personal
                    && reader.is_ignored(path.as_str())?
                    && !worktree.file(path.clone()).on_disk().exists()
                {
                    found.push(path);
                }
            }
        }
    }
    Ok(found)
}

impl Search<'_> {
    /// Git knows the project's own worktrees, even in a folder that is not searched.
    fn worktrees(&self) -> Result<Vec<RepoPath>> {
        if !self.takes_repositories {
            return Ok(Vec::new());
        }
        let all = self.target.reader.git().worktrees()?;
        let inner = all.iter().filter_map(|one| {
            WorktreePath::parse(&one.path)
                .ok()?
                .folder_in(&self.target.worktree)
        });
        Ok(inner
            .filter(|folder| !folder.is_top() && self.takes_whole(folder))
            .collect())
    }

    fn walk(&self) -> Result<Vec<RepoPath>> {
        // Each with whether it is one of build output, in which only what is plainly personal counts.
        let (mut found, mut folders) = (Vec::new(), vec![(RepoPath::top(), false)]);
        while let Some((folder, is_output)) = folders.pop().filter(|_| found.len() < FOUND) {
            for entry in fs::read_dir(self.on_disk(&folder))
                .into_iter()
                .flatten()
                .flatten()
            {
                let name = path_text(entry.file_name().as_ref());
                let Some(path) = RepoPath::parse(&name)
                    .ok()
                    .filter(|_| name != ".git")
                    .map(|name| folder.join(&name))
                else {
                    continue;
                };
                if !entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                    let may_count = !is_output || rebuilt::is_personal(&name);
                    if may_count
                        && self.paths.matches(path.as_str())
                        && self.is_irreplaceable(&path, &name)?
                    {
                        found.push(path);
                    }
                } else if self.paths.may_match_in(path.as_str()) {
                    let kind = rebuilt::folder(&entry.path());
                    let is_ignored = (kind != Folder::Other || !self.takes_ignored)
                        && self.target.reader.is_ignored(path.as_str())?;
                    if is_ignored && (kind == Folder::Installed || !self.takes_ignored) {
                        continue;
                    }
                    if !entry.path().join(".git").exists() {
                        folders.push((path, is_output || is_ignored));
                    } else if self.takes_repositories && !is_output && self.takes_whole(&path) {
                        found.push(path);
                    }
                }
            }
        }
        Ok(found)
    }

    fn on_disk(&self, path: &RepoPath) -> std::path::PathBuf {
        self.target.worktree.file(path.clone()).on_disk()
    }

    /// A submodule can be checked out again.
    fn takes_whole(&self, repository: &RepoPath) -> bool {
        let dir = self.on_disk(repository);
        self.paths.matches(&format!("{repository}/.git"))
            && dir.exists()
            && self
                .target
                .reader
                .staged(repository.as_str())
                .is_ok_and(|staged| staged.is_none())
            && !(dir.join(".git").is_dir() && is_made_by(self.hub, &self.event.session, &dir))
    }

    fn is_irreplaceable(&self, path: &RepoPath, name: &str) -> Result<bool> {
        let (reader, file) = (&self.target.reader, self.on_disk(path));
        let found = file.symlink_metadata().ok();
        let size = found
            .as_ref()
            .filter(|found| found.is_file())
            .map_or(0, |found| found.len());
        if size == 0 || context_file::leads_to(path.as_str()) || rebuilt::is_file(name) {
            return Ok(false);
        }
        let is_a_program =
            jkz_git::disk::mode_of(found.as_ref()) == FileMode::Executable && !name.contains('.');
        let is_unkept = match reader.is_ignored(path.as_str())? {
            true => self.takes_ignored && !is_a_program,
            false => size > FILE_BYTES && reader.staged(path.as_str())?.is_none(),
        };
        Ok(is_unkept
            && !is_made_by(self.hub, &self.event.session, &file)
            && !self.lives_on(path, &file))
    }

    /// Whether the command first copies the file elsewhere, or writes its text again. Or else whether the file is in a
    /// worktree that goes, and the main checkout has the same.
    fn lives_on(&self, path: &RepoPath, file: &Path) -> bool {
        let mut earlier = self
            .effects
            .iter()
            .take_while(|other| other.words != self.effect.words);
        let read = |file: &Path| read_regular(file, FILE_BYTES).ok();
        let main = self
            .hub
            .project
            .git
            .as_ref()
            .and_then(|git| git.common.parent());
        match &self.effect.action {
            _ if earlier.any(|other| matches!(&other.action, Action::Bring(from) if file.starts_with(resolve(&text_path(from))))) => true,
            Action::Overwrite(Some(text)) => read(file).is_some_and(|now| text.as_bytes().starts_with(&now)),
            Action::RemoveWorktree => {
                let twin = main.map(|main| main.join(text_path(path.as_str()))).filter(|twin| twin != file);
                twin.is_some_and(|twin| read(file).is_some_and(|now| read(&twin) == Some(now)))
            }
            _ => false,
        }
    }
}
