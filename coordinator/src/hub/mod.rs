//! What all work shares, and the one way to the state.
//!
//! # Locks
//!
//! A thread takes them in this order, and may skip any:
//!
//! 1. the turn of `operating`, or that of `fetching`;
//! 2. one of `draining`, `predicting`, `saving`, `following`, `following_base` and `telling_needs`, and then
//!    `telling_clashes`;
//! 3. one file's lock, in `file_locks`, or with the turn of `operating` several;
//! 4. `committing`;
//! 5. the state, in [`Hub::with`];
//! 6. the store's buffer, or `readers`.
//!
//! The last two are never held across git, a file or the disk. The guard takes only those and one file's lock.

pub mod cookies;
pub mod file_locks;
pub mod stored;
pub mod turns;

use crate::hub::cookies::Cookies;
use crate::hub::file_locks::FileLocks;
use crate::model::backup;
use crate::model::caller::Caller;
use crate::model::chats::Journal;
use crate::model::client::Client;
use crate::model::handoffs::{TurnOwner, snapshot_key};
use crate::model::notices::Inbox;
use crate::model::outbox::{Chore, Round};
use crate::model::state::State;
use crate::model::table::{Row, row_key};
use crate::store::copies::ClaimsBackup;
use crate::store::versions::VersionFiles;
use crate::store::{FORMAT, PLACE, Store};
use crate::sync::lock;
use jkz_git::{Git, Reader};
use jkz_proto::reply::Alert;
use jkz_proto::{Refusal, Result, SessionId, Time, WorktreePath};
use jkz_system::project::Project;
use jkz_system::settings::Settings;
use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::{Duration, Instant};
use tokio::sync::mpsc::UnboundedSender;
use turns::Turns;

/// A reader holds an index and maps packs, so one that nobody has used for this long is dropped.
const READER_KEPT: Duration = Duration::from_secs(5);

pub struct Hub {
    pub project: Project,
    pub client: Client,
    pub socket: PathBuf,
    pub store: Store,
    pub versions: VersionFiles,
    /// The bytes that those may take, as the settings last had it.
    pub version_cap: AtomicU64,
    pub cookies: Cookies,

    /// Held from an operation's plan until it is finished or reversed.
    pub operating: Turns,
    /// Held while a client fetches: two fetches at once fail on each other's refs.
    pub fetching: Turns,
    /// Held through a drain of the spool: two at once would each count the other's events as new.
    pub draining: Mutex<()>,
    /// Held through a prediction of conflicts, so that an older one never replaces a newer.
    pub predicting: Mutex<()>,
    /// Held from drafting a handoff to recording it, so that two never build on the same one.
    pub saving: Mutex<()>,
    /// Held while moves of HEAD are followed, so that each is followed once.
    pub following: Mutex<()>,
    /// Held while chats are told of their needs, so that a hook can wait for that.
    pub telling_needs: Mutex<()>,
    /// Likewise for conflicts, and for a move of the default branch.
    pub telling_clashes: Mutex<()>,
    pub following_base: Mutex<()>,
    pub file_locks: FileLocks,
    /// Held through a commit. It holds whether the last one failed.
    committing: Mutex<bool>,
    state: Mutex<State>,
    readers: Mutex<HashMap<WorktreePath, (Arc<Reader>, Instant)>>,

    /// Whether a flush has been asked for and has not begun. It changes only under the state's lock.
    flush_due: AtomicBool,
    chores: UnboundedSender<Chore>,
    started: Instant,
}

/// A request's surroundings. Each subject answers its requests on this.
#[derive(Clone, Copy)]
pub struct RequestContext<'a> {
    pub hub: &'a Hub,
    pub caller: &'a Caller,
}

impl Hub {
    pub fn load(
        project: Project,
        client: Client,
        store: Store,
        socket: PathBuf,

        chores: UnboundedSender<Chore>,
    ) -> Result<Self> {
        let mut state = State::default();
        for table in state.tables() {
            store.load(table)?;
        }
        state.reindex();
        let mut present: Vec<SessionId> = state
            .chats
            .live()
            .map(|(session, _)| session.clone())
            .collect();
        present.extend(state.bindings.sessions().into_iter().cloned());
        let hub = Self {
            versions: VersionFiles::of(&project),
            version_cap: AtomicU64::new(
                Settings::load(&project.worktree).checkpoint_max_mib as u64 * (1 << 20),
            ),
            project,
            client,
            socket,
            store,
            cookies: Cookies::default(),
            operating: Turns::default(),
            fetching: Turns::default(),
            draining: Mutex::default(),
            predicting: Mutex::default(),
            saving: Mutex::default(),
            following: Mutex::default(),
            telling_needs: Mutex::default(),
            telling_clashes: Mutex::default(),
            following_base: Mutex::default(),
            file_locks: FileLocks::default(),
            committing: Mutex::default(),
            state: Mutex::new(state),
            readers: Mutex::default(),
            flush_due: AtomicBool::new(false),
            chores,
            started: Instant::now(),
        };
        for session in &present {
            hub.recall(session);
        }
        for worktree in hub.with(|state| {
            state
                .ownership
                .ledgers
                .worktrees()
                .cloned()
                .collect::<Vec<_>>()
        }) {
            hub.note_if_nested(&worktree);
        }
        Ok(hub)
    }

    fn state(&self) -> MutexGuard<'_, State> {
        let (now, epoch) = (Time::now(), self.cookies.last());
        let mut state = lock(&self.state);
        state.now = now;
        state.epoch = epoch;
        state.uptime = self.started.elapsed();
        state
    }

    /// Runs a rule, alone, and sends off what it leaves in the outbox.
    pub fn with<T>(&self, rule: impl FnOnce(&mut State) -> T) -> T {
        let mut state = self.state();
        let outcome = rule(&mut state);
        self.empty_outbox(&mut state);
        outcome
    }

    fn empty_outbox(&self, state: &mut State) {
        for write in state.outbox.take_writes() {
            self.store.write(write);
        }
        if !self.flush_due.load(Relaxed)
            && (state.tables().any(|table| table.is_changed()) || self.store.has_pending())
        {
            self.flush_due.store(true, Relaxed);
            state.outbox.ask(Round::Flush);
        }
        for chore in state.outbox.take_chores() {
            // The loop is gone only while the process ends.
            let _ = self.chores.send(chore);
        }
    }

    /// Brings into memory what rules need of a chat: its journal, its inbox and the handoffs that it builds on.
    /// Those of a live chat are always there.
    pub fn recall(&self, session: &SessionId) {
        let (is_recalled, missing) = self.with(|state| {
            (
                state.keep_recalled(session),
                state.handoffs.missing_for(session),
            )
        });
        if !is_recalled {
            let mut journal: Journal = self.read_or_blank(session);
            if let Some(number) = journal.open_turn {
                journal.unanswered = self
                    .store
                    .get(&TurnOwner::Chat(session.clone()).key(number));
            }
            let inbox: Inbox = self.read_or_blank(session);
            self.with(|state| state.recall(session, journal, inbox));
        }
        for token in missing {
            let snapshot = self.store.get(&snapshot_key(&token));
            self.with(|state| state.handoffs.remember(token, snapshot));
        }
    }

    fn read_or_blank<T: Row + Default>(&self, session: &SessionId) -> T {
        let read = self.store.try_get(&row_key::<T>(session));
        // A blank row in place of one that the disk would not give must never reach that disk.
        read.inspect_err(|failure| self.store.abandon(&failure.message))
            .ok()
            .flatten()
            .unwrap_or_default()
    }

    /// Returns once everything so far is on disk. The user hears once when that begins to fail.
    pub fn commit(&self) -> Result<()> {
        let mut failed = lock(&self.committing);
        let committed = self.write_out();
        if *failed != committed.is_err() {
            *failed = committed.is_err();
            self.with(|state| match &committed {
                Ok(()) => state.notices.withdraw_not_recording(),
                Err(failure) => state.notices.raise(Alert::NotRecording {
                    cause: failure.message.clone(),
                }),
            });
        }
        committed
    }

    fn write_out(&self) -> Result<()> {
        let mut state = self.state();
        for table in state.tables() {
            for write in table.take_writes() {
                self.store.write(write);
            }
        }
        state.unload();
        self.flush_due.store(false, Relaxed);
        let (batch, texts, mut backup) = (
            self.store.batch(),
            state.ownership.ledgers.text_changes(),
            backup::rows(&state),
        );
        drop(state);

        // A store that has moved is still written, wherever it now lies. The files beside it cannot be.
        let is_in_place = self.store.is_sound();
        if is_in_place {
            self.versions.add(&texts)?;
        }
        self.store.commit(&batch)?;
        if !is_in_place {
            return Ok(());
        }
        self.versions.remove(&texts);
        self.with(|state| state.ownership.ledgers.text_changes_done(&texts));
        for key in [PLACE, FORMAT] {
            backup.extend(self.store.get(key).map(|row| (key.to_owned(), row)));
        }
        ClaimsBackup::of(&self.project).write(&backup)
    }

    /// Runs `work` while no commit is under way.
    pub fn between_commits<T>(&self, work: impl FnOnce() -> T) -> T {
        let _committing = lock(&self.committing);
        work()
    }

    /// Reads the worktree's repository without running git. None if it is no worktree.
    pub fn reader(&self, worktree: &WorktreePath) -> Option<Arc<Reader>> {
        let git = Git::at(worktree.as_str())?;
        let mut readers = lock(&self.readers);
        let known = readers
            .remove(worktree)
            .map(|(reader, _)| reader)
            .filter(|reader| reader.git().dirs == git.dirs);
        let reader = known.unwrap_or_else(|| Arc::new(Reader::new(git)));
        readers.insert(worktree.clone(), (reader.clone(), Instant::now()));
        Some(reader)
    }

    /// Notes the worktree if it is a repository of its own.
    pub fn note_if_nested(&self, worktree: &WorktreePath) {
        if Project::repository(&worktree.on_disk())
            .is_some_and(|found| found.state != self.project.state)
        {
            self.with(|state| state.worktrees.note_nested(worktree));
        }
    }

    pub fn require_reader(&self, worktree: &WorktreePath) -> Result<Arc<Reader>> {
        self.reader(worktree).ok_or_else(|| {
            Refusal::NotGit {
                worktree: worktree.clone(),
            }
            .into()
        })
    }

    /// True if there were any.
    pub fn drop_idle_readers(&self) -> bool {
        let idle: Vec<_> = lock(&self.readers)
            .extract_if(|_, (_, used)| used.elapsed() > READER_KEPT)
            .collect();
        !idle.is_empty()
    }
}
