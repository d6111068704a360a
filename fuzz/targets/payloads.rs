//! Every host's hook payloads, from the bytes on stdin to the event that is sent or spooled.
#![no_main]

use jkz_fuzz::PROJECT;
use jkz_fuzz::hosts::{claude, codex, gemini};
use jkz_proto::json::{decode, repair};
use serde_json::from_str;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let text = decode(bytes);
    let Ok(text) = repair(&text) else { return };
    let events = [
        from_str::<claude::payload::Payload>(&text).map(|payload| payload.event(&PROJECT)),
        from_str::<codex::payload::Payload>(&text).map(|payload| payload.event(&PROJECT)),
        from_str::<gemini::payload::Payload>(&text).map(|payload| payload.event(&PROJECT)),
    ];
    for mut event in events.into_iter().flatten().flatten().flatten() {
        jkz_system::redact::event(&mut event);
        jkz_fuzz::assert_travels(&event);
    }
});
