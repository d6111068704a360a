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
    let Ok(message) = serde_json::from_slice::<Message<serde_json::Value>>(body) else {
        return;
    };
    let ask = serde_json::from_value(message.ask.clone())
        .ok()
        .or_else(|| jkz_proto::earlier::read_ask(message.ask));
    let Some(ask) = ask else { return };
    let mut request = Message::new(ask);
    match &mut request.ask {
        Ask::Event { event, .. } => jkz_system::redact::event(&mut event),
        Ask::Op {
            op: Op::Save(save), ..
        } => save.jkz_system::redact::body(&mut draft.body),
        Ask::Op { .. } => {}
    }
    jkz_fuzz::assert_travels(&request);
}
