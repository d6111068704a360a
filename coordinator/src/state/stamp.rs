//! Time by the clock that files are stamped with.

use jkz_proto::Time;
use std::os::unix::fs::MetadataExt;

/// A time as the file system gives it, in nanoseconds. Its clock is coarser than the system's.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, serde::Serialize, serde::Deserialize)]
pub struct Stamp(pub i64);

pub const MILLI: i64 = 1_000_000;

impl Stamp {
    pub fn of(time: Time) -> Self {
        Self(time.0.saturating_mul(MILLI))
    }

    /// By the system's own clock, to the millisecond.
    pub fn roughly_now() -> Self {
        Self::of(std::time::SystemTime::now().into())
    }

    /// When the file last changed in any way. Unlike its modification time, no program can set this.
    pub fn changed(found: &std::fs::Metadata) -> Self {
        Self(found.ctime() * 1000 * MILLI + found.ctime_nsec())
    }

    pub fn time(self) -> Time {
        Time(self.0 / MILLI)
    }
}
