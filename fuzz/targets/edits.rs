//! What a Codex patch and a loose Gemini replacement make of a file.
#![no_main]

use jkz_fuzz::hosts::{codex, gemini};

libfuzzer_sys::fuzz_target!(|input: &str| {
    let Some((file, change)) = input.split_once("\n====\n") else {
        return;
    };
    for part in codex::patch::parts(change) {
        part.apply(Some(file));
    }
    if let Some(after) = gemini::replace::loosely(file, change, "new", true) {
        assert!(after.contains("new"));
    }
});
