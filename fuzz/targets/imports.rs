//! Other tools' saves and jkz's exports, under each name that changes how a file is read.
#![no_main]

use jkz_fuzz::import::{Found, Origin};
use jkz_proto::Time;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    for label in [
        ".claude/session-cache.json",
        "session-snapshots/chat.json",
        ".claude/claude-progress.md",
    ] {
        let origin = Origin {
            label: label.into(),
            stem: "chat".into(),
            modified: Time(1_770_000_000_000),
        };
        let mut found = Found::default();
        if found.add_bytes(bytes, &origin).is_ok() {
            assert!(!found.items.is_empty(), "a file gives an item or a reason");
            jkz_fuzz::assert_travels(&found.items);
        }
    }
});
