//! The one way to the state. Rules run inside [`Hub::with`], one at a time; all that is slow runs outside it.

use crate::state::{Chore, State};
use crate::store::Store;
use crate::work::{Predictor, Tracker};
use jkz_proto::project::Project;
use jkz_proto::{Result, Time};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use tokio::sync::mpsc::UnboundedSender;

pub struct Hub {
    pub project: Project,
    pub store: Arc<Store>,
    pub tracker: Mutex<Tracker>,
    pub predictor: Mutex<Predictor>,
    /// Held from drafting a snapshot to recording it, so that two never build on the same one.
    pub saving: Mutex<()>,
    state: Mutex<State>,
    chores: UnboundedSender<Chore>,
}

/// Locks `mutex` even after a panic in another request: one failed request must not fail them all.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Hub {
    pub fn new(project: Project, state: State, chores: UnboundedSender<Chore>) -> Self {
        let (tracker, predictor, saving) = Default::default();
        Self { project, store: state.store.clone(), tracker, predictor, saving, state: Mutex::new(state), chores }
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

    /// Returns once everything so far is on disk.
    pub fn commit(&self) -> Result<()> {
        self.store.commit_after(|| {
            let mut state = lock(&self.state);
            state.flush();
            state
        })
    }

    /// Applies the events that hooks could not deliver.
    pub fn drain_spool(&self) {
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
