//! Catching up with the watcher. A cookie is a file whose name is a number: once the watcher has heard of it, it has
//! heard of every change that was made before.

use crate::model::ownership::Epoch;
use crate::sync::lock;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Condvar, Mutex, PoisonError};
use std::time::Duration;

/// A watcher that is silent for so long is not waited for.
const PATIENCE: Duration = Duration::from_secs(2);

#[derive(Default)]
pub struct Cookies {
    /// The last that was sent, and the watched folder that it lies in. With no folder, cookies are only counted.
    sent: Mutex<(Epoch, Option<PathBuf>)>,
    heard: Mutex<Epoch>,
    news: Condvar,
}

impl Cookies {
    /// From now on they are files in this folder, which is being watched.
    pub fn send_to(&self, folder: &Path) {
        lock(&self.sent).1 = Some(folder.to_owned());
    }

    pub fn last(&self) -> Epoch {
        lock(&self.sent).0
    }

    /// Begins an epoch: changes from now on have this number or a higher one.
    pub fn send(&self) -> Epoch {
        let (number, folder) = &mut *lock(&self.sent);
        *number += 1;
        let is_sent = folder.as_ref().is_some_and(|folder| {
            let [old, new] = [*number - 1, *number].map(|number| folder.join(number.to_string()));
            fs::rename(old, &new)
                .or_else(|_| fs::write(new, ""))
                .is_ok()
        });
        if !is_sent {
            self.hear(*number);
        }
        *number
    }

    pub fn hear(&self, epoch: Epoch) {
        let mut heard = lock(&self.heard);
        *heard = epoch.max(*heard);
        self.news.notify_all();
    }

    pub fn has_heard(&self, epoch: Epoch) -> bool {
        *lock(&self.heard) >= epoch
    }

    /// False if the watcher did not get that far in time.
    pub fn wait_for(&self, epoch: Epoch) -> bool {
        let waited = self
            .news
            .wait_timeout_while(lock(&self.heard), PATIENCE, |heard| *heard < epoch);
        *waited.unwrap_or_else(PoisonError::into_inner).0 >= epoch
    }

    /// Returns once the watcher has told of every change so far. False if it did not in time.
    pub fn catch_up(&self) -> bool {
        self.wait_for(self.send())
    }
}
