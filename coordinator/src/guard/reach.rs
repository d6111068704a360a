//! Which of the neighbours' changed files a shell command reaches.

use super::rules;
use super::targets::Target;
use crate::hub::Hub;
use crate::model::ownership::encoding::as_text;
use crate::model::ownership::encoding::to_record;
use crate::model::state::State;
use crate::record::changes::record_of;
use crate::record::disk::{look, stat};
use crate::record::scan;
use jkz_git::{Entry, Pathspec, Reader, Staged};
use jkz_proto::event::Scope;
use jkz_proto::limits::FILE_BYTES;
use jkz_proto::{FileMode, RepoFile, RepoPath, Result, SessionId};
use std::collections::{BTreeMap, BTreeSet};

/// This many of each neighbour's files are checked against the disk. That settles the verdict, so the rest are only counted.
const CHECKED_FILES: usize = 8;

pub type Victims = BTreeMap<SessionId, Vec<RepoPath>>;

pub struct Reach<'a> {
    pub hub: &'a Hub,
    pub session: &'a SessionId,
    pub target: &'a Target,
    pub scope: Scope,
    pub paths: &'a Pathspec,
}

impl Reach<'_> {
    pub fn victims(&self) -> Result<Victims> {
        let Self {
            hub,
            session,
            target,
            ..
        } = *self;
        let worktree = &target.worktree;
        let is_neighbours =
            |state: &State, author| rules::neighbour(state, author, session).is_some();
        if hub.with(|state| {
            state
                .ownership
                .is_unswept(worktree, |author| is_neighbours(state, author))
        }) {
            scan::sweep_if_unwatched(hub, worktree)?;
        }
        // Recording moves a file from the second of these to the first, so they are read at one moment.
        let (recorded, unrecorded) = hub.with(|state| {
            let ledgers = state.ownership.ledgers.in_worktree(worktree);
            let theirs = ledgers.filter(|(_, ledger)| {
                ledger
                    .shares
                    .iter()
                    .any(|share| is_neighbours(state, share.author))
            });
            let recorded: BTreeSet<RepoFile> = theirs.map(|(file, _)| file.clone()).collect();
            let unrecorded = state
                .ownership
                .unrecorded_by(|author| is_neighbours(state, author));
            let unrecorded =
                unrecorded.filter(|file| file.worktree == *worktree && !recorded.contains(file));
            let unrecorded: BTreeSet<RepoFile> = unrecorded.cloned().collect();
            (recorded, unrecorded)
        });
        let is_named = |file: &RepoFile| self.paths.matches(file.path.as_str());
        let (head, mut victims) = (target.reader.git().head().commit, Victims::new());
        for file in recorded.into_iter().filter(is_named) {
            self.add_if_reached(file, head.as_deref(), &mut victims)?;
        }
        for file in unrecorded.into_iter().filter(is_named) {
            if victims.values().any(|paths| paths.len() >= CHECKED_FILES) {
                break;
            }
            self.add_if_reached(file, head.as_deref(), &mut victims)?;
        }
        Ok(victims)
    }

    /// Lists the file under each of its owners if the command reaches it. Only then is its ledger brought up to date.
    fn add_if_reached(
        &self,
        file: RepoFile,
        head: Option<&str>,
        victims: &mut Victims,
    ) -> Result<()> {
        let Self {
            hub,
            session,
            target,
            ..
        } = *self;
        let look_up = || hub.with(|state| rules::neighbours_in(state, &file, session));
        let mut owners = look_up();
        let is_proven = |owner| {
            victims
                .get(owner)
                .is_some_and(|paths| paths.len() >= CHECKED_FILES)
        };
        let is_only_counted = !owners.is_empty() && owners.iter().all(is_proven);
        if !self.reaches(&file, head, is_only_counted)? {
            return Ok(());
        }
        if !is_only_counted {
            record_of(hub, &file).refresh(&target.reader)?;
            owners = look_up();
        }
        for owner in owners {
            victims.entry(owner).or_default().push(file.path.clone());
        }
        Ok(())
    }

    /// With `roughly`, no content is compared and no ignore rule is read.
    pub fn reaches(&self, file: &RepoFile, head: Option<&str>, roughly: bool) -> Result<bool> {
        if roughly && self.scope == Scope::All {
            return Ok(true);
        }
        let (reader, path) = (&self.target.reader, file.path.as_str());
        let staged = reader.staged(path)?;
        let committed = head.map_or(Ok(None), |head| reader.entry(head, path))?;
        if !roughly && staged.is_none() && committed.is_none() && reader.is_ignored(path)? {
            return Ok(false);
        }
        let presence = Presence {
            is_on_disk: stat(self.hub, file).exists(),
            committed,
        };
        match presence.is_in(self.scope, staged.as_ref()) {
            Some(is_in) => Ok(is_in),
            None => Ok(roughly || differs_from_index(self.hub, reader, file, staged.as_ref())?),
        }
    }
}

/// Whether a changed file is in HEAD and on disk. Its index entry is given separately.
struct Presence {
    committed: Option<Entry>,
    is_on_disk: bool,
}

impl Presence {
    /// None if that depends on whether the file differs from what is staged.
    fn is_in(&self, scope: Scope, staged: Option<&Staged>) -> Option<bool> {
        let is_staged = match staged {
            None => self.committed.is_some(),
            Some(staged) if staged.intent_to_add => false,
            Some(Staged {
                entry, unmerged, ..
            }) => {
                *unmerged
                    || self
                        .committed
                        .as_ref()
                        .is_none_or(|known| (known.mode, &known.id) != (entry.mode, &entry.id))
            }
        };
        match scope {
            Scope::All => Some(true),
            Scope::Staged => Some(is_staged),
            Scope::Tracked => Some(staged.is_some() || self.committed.is_some()),
            Scope::Untracked => Some(staged.is_none() && self.is_on_disk),
            Scope::Unstaged if staged.is_some_and(|staged| is_staged && !staged.unmerged) => None,
            Scope::Unstaged => Some(staged.is_some()),
        }
    }
}

fn differs_from_index(
    hub: &Hub,
    reader: &Reader,
    file: &RepoFile,
    staged: Option<&Staged>,
) -> Result<bool> {
    let Some((staged, on_disk)) = staged.zip(look(hub, file, FILE_BYTES)) else {
        return Ok(true);
    };
    if on_disk.large || on_disk.mode == FileMode::Absent {
        return Ok(true);
    }
    Ok(as_text(&to_record(reader.checked_out(&staged.entry)?)) != as_text(&on_disk.bytes))
}

#[test]
fn a_file_is_in_the_scopes_in_which_git_status_puts_it() {
    let entry = |id: &str| Entry {
        mode: FileMode::File,
        id: id.into(),
        path: "a".into(),
    };
    let staged = |id| {
        Some(Staged {
            is_assumed_unchanged: false,
            entry: entry(id),
            unmerged: false,
            intent_to_add: false,
            is_left_out: false,
        })
    };
    let scopes = |committed: Option<&str>, staged: Option<Staged>, is_on_disk| {
        let presence = Presence {
            committed: committed.map(entry),
            is_on_disk,
        };
        [
            Scope::Staged,
            Scope::Unstaged,
            Scope::Tracked,
            Scope::Untracked,
        ]
        .map(|scope| presence.is_in(scope, staged.as_ref()))
    };
    let (yes, no) = (Some(true), Some(false));
    assert_eq!(
        scopes(Some("1"), staged("1"), true),
        [no, yes, yes, no],
        "modified"
    );
    assert_eq!(
        scopes(Some("1"), staged("2"), true),
        [yes, None, yes, no],
        "staged"
    );
    assert_eq!(
        scopes(Some("1"), None, false),
        [yes, no, yes, no],
        "removed with git rm"
    );
    assert_eq!(scopes(None, None, true), [no, no, no, yes], "new");
    let intended = staged("0").map(|staged| Staged {
        intent_to_add: true,
        ..staged
    });
    assert_eq!(
        scopes(None, intended, true),
        [no, yes, yes, no],
        "added with -N"
    );
}
