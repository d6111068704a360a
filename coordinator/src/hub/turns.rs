//! Taking turns, in such a way that whoever waits can be told for whom.

use crate::sync::lock;
use jkz_proto::{Result, SessionId};
use std::sync::{Condvar, Mutex, PoisonError};
use std::time::Duration;

/// A shorter wait is not worth a word.
const QUIET: Duration = Duration::from_millis(300);

#[derive(Clone, PartialEq)]
pub struct Holder {
    pub session: SessionId,
    pub command: String,
}

#[derive(Default)]
pub struct Turns {
    holder: Mutex<Option<Holder>>,
    released: Condvar,
}

/// It ends when dropped.
pub struct Turn<'a>(&'a Turns);

impl Turns {
    /// Waits for the turn, and tells of each holder that keeps it waiting. An error from `tell` ends the wait.
    pub fn take(&self, taker: Holder, tell: impl Fn(&Holder) -> Result<()>) -> Result<Turn<'_>> {
        let mut told = None;
        loop {
            let waited = self
                .released
                .wait_timeout_while(lock(&self.holder), QUIET, |holder| holder.is_some());
            let (mut held, _) = waited.unwrap_or_else(PoisonError::into_inner);
            let Some(holder) = held.clone() else {
                *held = Some(taker);
                return Ok(Turn(self));
            };
            drop(held);
            if told.as_ref() != Some(&holder) {
                tell(&holder)?;
                told = Some(holder);
            }
        }
    }
}

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        *lock(&self.0.holder) = None;
        self.0.released.notify_one();
    }
}
