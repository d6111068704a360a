//! Scratch projects, stand-in chats and the real client. Nothing here sees the developer's own home.

pub mod chat;
pub mod claude;
pub mod codex;
pub mod fixture;
pub mod gemini;
pub mod gh;
pub mod git;
#[cfg(target_os = "linux")]
pub mod github;
pub mod mcp;
pub mod model;
pub mod project;
pub mod terminal;
pub mod tools;

pub use chat::{Answer, Chat};
pub use git::StandInGit;
pub use mcp::Mcp;
pub use project::{Output, Project, which};
pub use serde_json::{Value, json};

use std::time::{Duration, Instant};

/// Polls `condition` until it gives a value.
#[track_caller]
pub fn wait_for<T>(what: &str, mut condition: impl FnMut() -> Option<T>) -> T {
    let deadline = Instant::now() + Duration::from_secs(60);
    loop {
        if let Some(value) = condition() {
            return value;
        }
        assert!(Instant::now() < deadline, "timed out waiting until {what}");
        std::thread::sleep(Duration::from_millis(10));
    }
}

#[track_caller]
pub fn wait_until(what: &str, mut condition: impl FnMut() -> bool) {
    wait_for(what, || condition().then_some(()));
}

#[track_caller]
pub fn assert_has(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "expected {part:?} in:\n{text}");
    }
}

#[track_caller]
pub fn assert_lacks(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(!text.contains(part), "did not expect {part:?} in:\n{text}");
    }
}

/// One field of each object in a JSON list, as text.
pub fn column(list: &Value, field: &str) -> Vec<String> {
    let items = list
        .as_array()
        .unwrap_or_else(|| panic!("not a list: {list}"));
    items.iter().map(|item| text(&item[field])).collect()
}

pub fn text(value: &Value) -> String {
    value
        .as_str()
        .map_or_else(|| value.to_string(), str::to_owned)
}

pub fn signal(pid: u32, signal: i32) {
    // SAFETY: callers pass only the ids of processes that their test started.
    unsafe { libc::kill(pid as i32, signal) };
}

pub fn is_alive(pid: u32) -> bool {
    jkz_proto::process::Process::find(pid as i32).is_some()
}

/// A count that is small in CI, and `long` with `JKZ_LONG=1`.
pub fn rounds(short: u64, long: u64) -> u64 {
    if std::env::var_os("JKZ_LONG").is_some() {
        long
    } else {
        short
    }
}

/// Two functions far enough apart for their changes not to touch.
pub const CART: &str = "def total():\n    return 1\n\n\ndef tax():\n    return 2\n";
