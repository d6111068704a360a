//! Reading the clock that files are stamped with.

use crate::model::stamp::Stamp;
use std::fs::File;
use std::time::SystemTime;

/// The time by the system's own clock, to the millisecond.
pub fn roughly_now() -> Stamp {
    Stamp::of(SystemTime::now().into())
}

/// Reads the file system's clock by touching a file of the coordinator's own.
pub struct FileClock(pub File);

impl FileClock {
    /// Files that change from now on carry this time or a later one.
    pub fn now(&self) -> Stamp {
        let now = SystemTime::now();
        // From 6.13, Linux stamps a file finely only if it was changed within this tick and looked at since. The first
        // touch sees to that, so that the second is later than any change made before now.
        let touch = || self.0.set_modified(now).and_then(|()| self.0.metadata());
        let found = touch().and_then(|_| touch());
        found.map_or(Stamp::of(now.into()), |found| Stamp::changed(&found))
    }
}
