//! The coordinator's stream of updates.

use crate::context::Context;
use crate::terminal::{json_line, write_out};
use jkz_proto::reply::Update;
use jkz_proto::{Result, Time, request};
use serde_json::json;
use std::time::Duration;

/// Hands each update to `take`, across restarts of the coordinator, until that returns false.
pub fn follow(context: &Context, mut take: impl FnMut(Result<Update>) -> bool) {
    while let Err(failure) = follow_one_coordinator(context, &mut take) {
        if !take(Err(failure)) {
            return;
        }
        std::thread::sleep(Duration::from_millis(300));
    }
}

fn follow_one_coordinator(
    context: &Context,
    take: &mut impl FnMut(Result<Update>) -> bool,
) -> Result<()> {
    let (mut update, mut link) = context.open(request::Subscribe {})?;
    while take(Ok(update)) {
        update = link.next()?;
    }
    Ok(())
}

/// After each connection, a line with the whole picture; then a line for each event.
pub fn print_as_json(context: &Context) {
    let mut connected = false;
    follow(context, |update| {
        let Ok(Update { events, overview }) = update else {
            connected = false;
            return true;
        };
        let mut lines = Vec::new();
        if !connected {
            lines.push(json!({ "at": Time::now(), "event": "overview", "overview": overview }));
            connected = true;
        }
        lines.extend(events.iter().map(|event| json!(event)));
        lines.iter().all(|line| write_out(&json_line(line)))
    });
}
