//! Frames and requests, as the coordinator reads them from its socket.
#![no_main]

use jkz_proto::frame;
use jkz_proto::request::{Ask, Op, Request};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let mut stream = bytes;
    while let Ok(body) = frame::read(&mut stream) {
        request(&body);
    }
    // A length seldom matches by chance, so the input also counts as one frame's body.
    request(bytes);
});

fn request(body: &[u8]) {
    let Ok(mut request) = serde_json::from_slice::<Request<Ask>>(body) else { return };
    match &mut request.ask {
        Ask::Event { event, .. } => event.redact(),
        Ask::Op { op: Op::Save { draft, .. }, .. } => draft.body.redact(),
        Ask::Op { .. } => {}
    }
    jkz_fuzz::assert_travels(&request);
}
