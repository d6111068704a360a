//! Time by the clock that files are stamped with.

use jkz_proto::Time;
use serde::{Deserialize, Serialize};
use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;

/// A time as the file system gives it, in nanoseconds. Its clock is coarser than the system's.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Stamp(pub i64);

const MILLI: i64 = 1_000_000;

impl Stamp {
    /// When the file last changed in any way. Unlike its modification time, no program can set this.
    pub fn changed(found: &Metadata) -> Self {
        Self(found.ctime() * 1000 * MILLI + found.ctime_nsec())
    }

    pub fn time(self) -> Time {
        Time(self.0 / MILLI)
    }
}
