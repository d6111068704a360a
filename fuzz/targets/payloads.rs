//! Hook payloads, from the bytes on stdin to the event that is sent or spooled.
#![no_main]

use jkz_fuzz::payload::Payload;
use jkz_proto::json::{decode, repair};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let text = decode(bytes);
    let Ok(text) = repair(&text) else { return };
    let Ok(payload) = serde_json::from_str::<Payload>(&text) else { return };
    payload.own_tool();
    if let Ok(Some(mut event)) = payload.event(&jkz_fuzz::PROJECT) {
        event.redact();
        jkz_fuzz::assert_travels(&event);
    }
});
