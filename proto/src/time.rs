//! Instants: milliseconds in memory, RFC 3339 everywhere else.

use chrono::{DateTime, Local, SecondsFormat, Utc};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use std::path::PathBuf;
use std::sync::LazyLock;
use std::time::{SystemTime, UNIX_EPOCH};

pub const SECOND: i64 = 1000;
pub const MINUTE: i64 = 60 * SECOND;
pub const HOUR: i64 = 60 * MINUTE;
pub const DAY: i64 = 24 * HOUR;

/// Names a file that holds a number of seconds to add to the clock, so that tests can make it jump.
pub const CLOCK_VARIABLE: &str = "JKZ_TEST_CLOCK";

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Time(pub i64);

impl Time {
    pub fn now() -> Self {
        static SHIFT: LazyLock<Option<PathBuf>> =
            LazyLock::new(|| std::env::var_os(CLOCK_VARIABLE).map(PathBuf::from));
        let shift = SHIFT.as_ref().and_then(|file| {
            std::fs::read_to_string(file)
                .ok()?
                .trim()
                .parse::<i64>()
                .ok()
        });
        Self::from(SystemTime::now()).plus(shift.unwrap_or(0) * SECOND)
    }

    pub fn plus(self, millis: i64) -> Self {
        Self(self.0.saturating_add(millis))
    }

    /// Milliseconds from `earlier` to this; zero if the clock went backwards.
    pub fn since(self, earlier: Self) -> i64 {
        self.0.saturating_sub(earlier.0).max(0)
    }

    pub fn utc(self) -> DateTime<Utc> {
        // RFC 3339 has four-digit years only.
        DateTime::from_timestamp_millis(self.0.clamp(0, 253_402_214_400_000)).unwrap_or_default()
    }

    pub fn local(self) -> DateTime<Local> {
        self.utc().with_timezone(&Local)
    }
}

impl From<SystemTime> for Time {
    fn from(time: SystemTime) -> Self {
        Self(
            time.duration_since(UNIX_EPOCH)
                .map_or(0, |elapsed| elapsed.as_millis() as i64),
        )
    }
}

impl std::fmt::Display for Time {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.write_str(&self.utc().to_rfc3339_opts(SecondsFormat::Millis, true))
    }
}

impl Serialize for Time {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Time {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text = String::deserialize(deserializer)?;
        DateTime::parse_from_rfc3339(&text)
            .map(|time| Self(time.timestamp_millis()))
            .map_err(serde::de::Error::custom)
    }
}
