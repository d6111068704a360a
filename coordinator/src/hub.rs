//! The one way to the state. Rules run inside [`Hub::with`], one at a time; all that is slow runs outside it.

use crate::state::{Chore, State};
use crate::store::copies::Holdings;
use crate::store::{PLACE, Store};
use crate::work::{Predictor, Tracker};
use jkz_proto::project::Project;
use jkz_proto::{Result, Time};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use tokio::sync::mpsc::UnboundedSender;

const NOT_RECORDING: &str = "jkz cannot record this chat for now";

pub struct Hub {
    pub project: Project,
    pub store: Arc<Store>,
    pub tracker: Mutex<Tracker>,
    pub predictor: Mutex<Predictor>,
    /// Held from drafting a snapshot to recording it, so that two never build on the same one.
    pub saving: Mutex<()>,
    /// Held while the holdings are copied, so that older ones never replace newer.
    copying: Mutex<()>,
    /// Held through a drain: two at once would each count the other's events as new.
    draining: Mutex<()>,
    /// Whether the last commit failed.
    unwritten: AtomicBool,
    state: Mutex<State>,
    chores: UnboundedSender<Chore>,
}

/// Locks `mutex` even after a panic in another request: one failed request must not fail them all.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Hub {
    pub fn new(project: Project, state: State, chores: UnboundedSender<Chore>) -> Self {
        let (tracker, predictor, saving, copying, draining, unwritten) = Default::default();
        let (store, state) = (state.store.clone(), Mutex::new(state));
        Self { project, store, tracker, predictor, saving, copying, draining, unwritten, state, chores }
    }

    pub fn with<T>(&self, rule: impl FnOnce(&mut State) -> T) -> T {
        let mut state = lock(&self.state);
        state.now = Time::now();
        let outcome = rule(&mut state);
        for chore in state.take_chores() {
            // The loop is gone only while the process ends.
            let _ = self.chores.send(chore);
        }
        outcome
    }

    /// Returns once everything so far is on disk. The user hears once when that begins to fail.
    pub fn commit(&self) -> Result<()> {
        let committed = self.store.commit_after(|| {
            let mut state = lock(&self.state);
            state.flush();
            state
        });
        let committed = committed.and_then(|()| self.copy_holdings());
        if self.unwritten.swap(committed.is_err(), Relaxed) != committed.is_err() {
            self.with(|state| match &committed {
                Ok(()) => drop(state.meta.alert.take_if(|alert| alert.starts_with(NOT_RECORDING))),
                Err(failure) => {
                    let alert = format!("{NOT_RECORDING}: {}. Run `jkz doctor`.", failure.message);
                    state.meta.alert.get_or_insert(alert);
                }
            });
        }
        committed
    }

    fn copy_holdings(&self) -> Result<()> {
        let _copying = lock(&self.copying);
        // Where the store has gone, the copy is the next coordinator's.
        if !self.store.is_sound() {
            return Ok(());
        }
        let mut rows = self.with(|state| state.holdings());
        rows.extend(self.store.get(PLACE).map(|place| (PLACE.to_owned(), place)));
        Holdings::of(&self.project).write(&rows)
    }

    /// Applies the events that hooks could not deliver.
    pub fn drain_spool(&self) {
        let _draining = lock(&self.draining);
        // Where the store has gone, the spool is the next coordinator's.
        if !self.store.is_sound() {
            return;
        }
        let (events, length) = jkz_proto::spool::read(&self.project);
        if length == 0 {
            return;
        }
        self.with(|state| state.replay(events));
        if self.commit().is_ok() {
            jkz_proto::spool::clear(&self.project, length);
        }
    }

    pub fn has_spool(&self) -> bool {
        std::fs::metadata(jkz_proto::spool::file(&self.project)).is_ok_and(|found| found.len() > 0)
    }
}
