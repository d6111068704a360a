//! Planning the steps in one worktree. Nothing changes here but git's objects.

use super::contents;
use super::plan::{Expected, LedgerUpdate};
use crate::hub::Hub;
use crate::model::caller::Caller;
use crate::model::operations::{FileState, FileStep, IndexStep, Part};
use crate::model::ownership::{Committed, Content, Opened};
use crate::record::changes::record_of;
use crate::record::disk::look;
use crate::record::file::checked_out;
use crate::record::head::check_head;
use crate::record::scan;
use jkz_git::{Entry, Reader, disk};
use jkz_proto::limits::FILE_BYTES;
use jkz_proto::reply::{Clash, Report, SkipReason, Skipped};
use jkz_proto::{ChatName, Failure, FileMode, Refusal, RepoFile, RepoPath, Result, WorktreePath};
use jkz_weave::lines::{AuthorId, Owner};
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::{Duration, Instant};

const EDIT_PATIENCE: Duration = Duration::from_secs(3);

/// A file as it is on disk, with the owners of its changes.
pub struct Current {
    pub path: RepoPath,
    pub known: Arc<Opened>,
    /// Its committed version is too large to keep.
    has_large_base: bool,
    /// What [`disk::mark`] gave just before the file was read.
    mark: u64,
}

impl Current {
    pub fn mode(&self) -> FileMode {
        self.known.ledger.present.mode
    }

    pub fn is_changed(&self) -> bool {
        self.known.present != self.known.base || self.mode() != self.known.ledger.base.mode
    }

    /// Whether the record has a stand-in for one of its texts, so that its lines cannot be told apart.
    pub fn is_large(&self) -> bool {
        self.known.ledger.large || self.has_large_base
    }
}

pub struct Planner<'a> {
    pub hub: &'a Hub,
    pub caller: &'a Caller,
    pub reader: Arc<Reader>,
    pub part: Part,
    pub expected: BTreeMap<RepoPath, Expected>,
    pub report: Report,
    removed: BTreeSet<String>,
}

impl<'a> Planner<'a> {
    pub fn new(hub: &'a Hub, caller: &'a Caller, worktree: &WorktreePath) -> Result<Self> {
        let reader = hub.require_reader(worktree)?;
        hub.note_if_nested(worktree);
        // A move of HEAD that was made before is not to be taken for this operation's.
        check_head(hub, worktree);
        let part = Part::new(worktree.clone(), reader.head());
        Ok(Self {
            hub,
            caller,
            reader,
            part,
            expected: BTreeMap::new(),
            report: Report::default(),
            removed: BTreeSet::new(),
        })
    }

    /// The same, once the record has all that has happened in the worktree.
    pub fn after_scan(hub: &'a Hub, caller: &'a Caller, worktree: &WorktreePath) -> Result<Self> {
        let planner = Self::new(hub, caller, worktree)?;
        scan::scan(hub, &planner.reader, worktree)?;
        Ok(planner)
    }

    /// The owner of what the caller changes.
    pub fn owner(&self) -> Owner {
        if self.caller.session.is_anonymous() {
            return Owner::NOBODY;
        }
        Owner::reported(
            self.hub
                .with(|state| state.ownership.authors.of(&self.caller.session)),
        )
    }

    /// The other live chats in this worktree.
    pub fn others_here(&self) -> Vec<ChatName> {
        self.hub.with(|state| {
            let here = state.chats.live_in(&self.part.worktree);
            here.iter()
                .filter(|other| **other != self.caller.session)
                .map(|other| state.chats.name_of(other))
                .collect()
        })
    }

    pub fn file(&self, path: &RepoPath) -> RepoFile {
        self.part.worktree.file(path.clone())
    }

    /// What the commit that is checked out has at `path`.
    pub fn committed(&self, path: &RepoPath) -> Result<Option<Entry>> {
        self.entry_in(self.part.head.commit.as_deref(), path)
    }

    pub fn entry_in(&self, commit: Option<&str>, path: &RepoPath) -> Result<Option<Entry>> {
        commit.map_or(Ok(None), |commit| self.reader.entry(commit, path.as_str()))
    }

    pub fn open(&self, path: &RepoPath) -> Result<Current> {
        let file = self.file(path);
        self.await_edits(&file)?;
        let mark = disk::mark(&file.on_disk());
        let record = record_of(self.hub, &file);
        let entry = self.committed(path)?;
        if entry.is_some() || record.ledger().is_some() || !self.reader.is_ignored(path.as_str())? {
            record.refresh(&self.reader)?;
        }
        let on_disk = look(self.hub, &file, FILE_BYTES)
            .ok_or_else(|| Failure::new(format!("cannot read {path}")))?;
        let mut known = match record.open()? {
            Some(known) => known,
            None => Opened::unchanged(&checked_out(&self.reader, entry.as_ref(), &on_disk.bytes)?),
        };
        if !known.content().is_same(&on_disk) {
            known = known.changed_to(on_disk.bytes, on_disk.mode, Owner::NOBODY);
        }
        known.ledger.large = on_disk.large;
        known.ledger.committed = entry.as_ref().and_then(Committed::of);
        let has_large_base = match &entry {
            Some(entry) => self.reader.is_larger(&entry.id, FILE_BYTES)?,
            None => false,
        };
        Ok(Current {
            path: path.clone(),
            known: Arc::new(known),
            has_large_base,
            mark,
        })
    }

    /// An edit tool that has read the file would write its old text back.
    fn await_edits(&self, file: &RepoFile) -> Result<()> {
        let deadline = Instant::now() + EDIT_PATIENCE;
        loop {
            if !is_being_edited(self.hub, self.caller, file) {
                return Ok(());
            }
            if Instant::now() > deadline {
                return Err(Refusal::StillChanging.into());
            }
            std::thread::sleep(EDIT_PATIENCE / 200);
        }
    }

    /// The file is to become `after`. With `discards`, that chat's changes leave it and are kept as a loss.
    pub fn put(&mut self, now: &Current, after: Opened, discards: Option<Owner>) -> Result<()> {
        let before = self.state_of(now)?;
        let state = if after.content().is_same(&now.known.content()) {
            before.clone()
        } else {
            let stored = contents::store(&self.reader, &now.path, &after.content())?;
            FileState {
                is_private: before.is_private,
                ..stored
            }
        };
        self.push(
            now,
            before,
            state,
            LedgerUpdate::Set {
                before: now.known.clone(),
                after: Box::new(after),
                discards,
            },
        );
        Ok(())
    }

    /// The file is to hold what is stored already.
    pub fn write(&mut self, now: &Current, state: FileState, ledger: LedgerUpdate) -> Result<()> {
        let before = self.state_of(now)?;
        self.push(now, before, state, ledger);
        Ok(())
    }

    fn push(
        &mut self,
        now: &Current,
        before: FileState,
        mut after: FileState,
        ledger: LedgerUpdate,
    ) {
        after.owners = match &ledger {
            LedgerUpdate::Set { after, .. } => Some(after.owners()),
            _ => None,
        };
        if !after.mode.exists() {
            self.removed.insert(now.path.to_string());
        }
        self.part.files.push(FileStep {
            path: now.path.clone(),
            before,
            after,
        });
        self.expected.insert(
            now.path.clone(),
            Expected {
                mark: now.mark,
                ledger,
            },
        );
    }

    /// Stores the file as it is, so that the log can bring it back.
    fn state_of(&self, now: &Current) -> Result<FileState> {
        let path = now.path.as_str();
        let mut state = match &now.known.ledger.committed {
            Some(committed) if !now.is_changed() && self.reader.has_filter(path)? => {
                FileState::of_entry(&Committed::entry(Some(committed), &now.path))
            }
            _ => contents::store(&self.reader, &now.path, &now.known.content())?,
        };
        state.is_private = disk::is_private(&self.reader.git().top, path);
        if now.is_changed() {
            state.owners = Some(now.known.owners());
            // This may be the only copy, once the file is written.
            self.reader.git().sync_object(&state.blob)?;
        }
        Ok(state)
    }

    /// The index is to hold `entry`, or nothing at its path if its mode is absent.
    pub fn stage(&mut self, entry: &Entry) -> Result<()> {
        let path = RepoPath::parse(&entry.path)?;
        let (before, after) = (
            super::index::staged(&self.reader, &path)?,
            Committed::of(entry),
        );
        // An entry that only announces a file counts as none, and must go all the same.
        if before != after || (after.is_none() && self.reader.staged(&entry.path)?.is_some()) {
            self.part.index.push(IndexStep {
                path,
                before,
                after,
            });
        }
        Ok(())
    }

    /// Makes the change from `old` to `new` to what is staged. What conflicts gives way: the report says so, and the log
    /// keeps it.
    pub fn stage_change(&mut self, old: &Entry, new: &Entry) -> Result<()> {
        if let Some(merged) = super::index::merged(&self.reader, old, new)? {
            return self.stage(&merged);
        }
        self.report.unstaged.push(RepoPath::parse(&new.path)?);
        self.stage(new)
    }

    pub fn checked_out(&self, entry: Option<&Entry>, now: &Current) -> Result<Content> {
        checked_out(&self.reader, entry, &now.known.present)
    }

    /// A commit from here would have one parent, and a move of HEAD would lose git's place.
    pub fn refuse_mid_operation(&self) -> Result<()> {
        match self.reader.git().operation() {
            Some(operation) => Err(Refusal::GitIsBusy {
                with: operation.to_owned(),
            }
            .into()),
            None => Ok(()),
        }
    }

    pub fn skip(&mut self, path: &RepoPath, why: SkipReason) {
        self.report.skipped.push(Skipped {
            path: path.clone(),
            why,
            chat: None,
        });
    }

    /// These authors' lines, or with no lines the whole file, stop the operation.
    pub fn clash(&mut self, now: &Current, authors: Vec<(AuthorId, Vec<(u32, u32)>)>) {
        for (author, lines) in authors {
            let (chat, sent_to) = self.hub.with(|state| {
                let Some(holder) = state.ownership.authors.holder(author) else {
                    return (None, None);
                };
                let sent = state
                    .branches
                    .sent_by(state.ownership.authors.all_of(holder), &self.part.worktree);
                let last = sent.filter(|sent| sent.paths.contains(&now.path)).last();
                (
                    Some(state.chats.chat_ref(holder)),
                    last.map(|sent| sent.branch.clone()),
                )
            });
            let you = chat
                .as_ref()
                .is_some_and(|chat| chat.session == self.caller.session);
            self.report.clashes.push(Clash {
                path: now.path.clone(),
                lines,
                chat,
                you,
                sent_to,
            });
        }
    }

    /// Whether a folder stands where the file is to be made, or a file where one of its folders is.
    pub fn is_blocked(&self, path: &RepoPath) -> bool {
        let top = &self.reader.git().top;
        !disk::mode_of(disk::inspect(top, path.as_str()).as_ref()).exists()
            && disk::is_blocked(top, path.as_str(), &self.removed)
    }
}

/// Whether another chat's edit tool may be at work on the file.
pub fn is_being_edited(hub: &Hub, caller: &Caller, file: &RepoFile) -> bool {
    hub.with(|state| {
        state
            .ownership
            .calls
            .is_editing(file, &caller.session, state.now)
    })
}
