//! Frames and requests, as the coordinator reads them from its socket.
#![no_main]

use jkz_proto::frame;
use jkz_proto::message::{Ask, Message};
use jkz_proto::request::Op;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let mut stream = bytes;
    while let Ok(body) = frame::read(&mut stream) {
        request(&body);
    }
    // A length seldom matches by chance, so the input also counts as one frame's body.
    request(bytes);
});

fn request(body: &[u8]) {
    let Ok(mut request) = serde_json::from_slice::<Message<Ask>>(body) else {
        return;
    };
    match &mut request.ask {
        Ask::Event { event, .. } => jkz_system::redact::event(event),
        Ask::Op {
            op: Op::Save(save), ..
        } => jkz_system::redact::body(&mut save.draft.body),
        Ask::Op { .. } | Ask::Change { .. } => {}
    }
    jkz_fuzz::assert_travels(&request);
}
