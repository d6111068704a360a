//! Time by the clock that files are stamped with.

use jkz_proto::Time;
use serde::{Deserialize, Serialize};
use std::fs::{File, Metadata};
use std::os::unix::fs::MetadataExt;
use std::time::SystemTime;

/// A time as the file system gives it, in nanoseconds. Its clock is coarser than the system's.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Stamp(pub i64);

const MILLI: i64 = 1_000_000;

impl Stamp {
    pub fn of(time: Time) -> Self {
        Self(time.0.saturating_mul(MILLI))
    }

    /// By the system's own clock, to the millisecond.
    pub fn roughly_now() -> Self {
        Self::of(SystemTime::now().into())
    }

    /// When the file last changed in any way. Unlike its modification time, no program can set this.
    pub fn changed(found: &Metadata) -> Self {
        Self(found.ctime() * 1000 * MILLI + found.ctime_nsec())
    }

    pub fn plus_millis(self, millis: i64) -> Self {
        Self(self.0.saturating_add(millis.saturating_mul(MILLI)))
    }

    pub fn time(self) -> Time {
        Time(self.0 / MILLI)
    }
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
