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
        self.read_twice()[1]
    }

    /// Files that have changed carry this time or an earlier one. Where the clock is fine, no later change does.
    pub fn until_now(&self) -> Stamp {
        let [first, second] = self.read_twice();
        if first < second {
            Stamp(second.0 - 1)
        } else {
            second
        }
    }

    fn read_twice(&self) -> [Stamp; 2] {
        let now = SystemTime::now();
        // From 6.13, Linux stamps a file finely only if it was changed within this tick and looked at since. The first
        // touch sees to that, so that the second is later than any change made before now.
        let touch = || self.0.set_modified(now).and_then(|()| self.0.metadata());
        [touch(), touch()]
            .map(|found| found.map_or(Stamp::of(now.into()), |found| Stamp::changed(&found)))
    }
}
