//! Messages as release 0.1.0 wrote them. Its spool may still hold events, and its MCP server lives as long as its chat.

use crate::event::Event;
use crate::json::take;
use crate::message::Ask;
use serde_json::{Value, json};

pub const RELEASE: &str = "0.1.0";
/// The one host that release 0.1.0 served.
const HOST: &str = "claude";
/// The events whose hooks could add no context.
const SILENT: [&str; 6] = ["ended", "answered", "halted", "asked_permission", "idled", "compacted"];

pub fn read_ask(mut ask: Value) -> Option<Ask> {
    if let Some(mut report) = ask.get_mut("event").map(Value::take) {
        let patience = take(&mut report, &["patience"]).as_u64()?;
        return Some(Ask::Event { event: read_event(take(&mut report, &["event"]))?, patience });
    }
    let op = ask.pointer_mut("/op/op")?;
    let (name, fields) = variant(op.take())?;
    let name = match name.as_str() {
        "snapshot" => "get_snapshot",
        "checkpoint" => "take_checkpoint",
        same => same,
    };
    *op = json!({ name: fields.unwrap_or(json!({})) });
    serde_json::from_value(ask).ok()
}

/// That release reads the reasons in a plan as words. The name of each must do.
pub fn write_reply(mut reply: Value) -> Value {
    let in_words = |reason: Value| variant(reason).map(|(name, _)| name.replace('_', " "));
    if let Some(elsewhere) = reply.get_mut("elsewhere").filter(|reason| !reason.is_null()) {
        *elsewhere = json!("this worktree cannot take it");
    }
    if reply.get("foreign").is_some() {
        reply["tangled"] = json!([]);
    }
    for skipped in reply.get_mut("skipped").and_then(Value::as_array_mut).into_iter().flatten() {
        skipped["reason"] = json!(in_words(take(skipped, &["why"])).unwrap_or_default());
    }
    reply
}

pub fn read_event(mut event: Value) -> Option<Event> {
    let (name, fields) = variant(take(&mut event, &["what"]))?;
    let can = json!({ "ask": true, "add_context": !SILENT.contains(&name.as_str()), "be_signalled": true });
    event["host"] = json!({ "name": HOST, "can": can, "shares_process": false });
    if event["agent"] == "" {
        event["agent"] = Value::Null;
    }
    event["what"] = match fields {
        Some(fields) => json!({ &name: present_fields(&name, fields) }),
        None => name.into(),
    };
    serde_json::from_value(event).ok()
}

/// The name of an enum's variant, and its fields if it has any.
fn variant(value: Value) -> Option<(String, Option<Value>)> {
    match value {
        Value::String(name) => Some((name, None)),
        Value::Object(tagged) => {
            let (name, fields) = tagged.into_iter().next()?;
            fields.is_object().then_some((name, Some(fields)))
        }
        _ => None,
    }
}

fn present_fields(event: &str, fields: Value) -> Value {
    match event {
        "will_edit" | "edited" => json!({ "edits": [fields] }),
        "read" => json!({ "files": [fields["file"]] }),
        "ended" => match fields["reason"].as_str() {
            Some("clear") => json!({ "how": "cleared" }),
            Some("resume") => json!({ "how": "switched" }),
            _ => json!({ "how": "closed" }),
        },
        "prompted" => {
            let text = fields["text"].as_str().unwrap_or_default();
            let origin = match text {
                _ if fields["from_peer"] == true => "other",
                _ if text.starts_with("/jkz:load") => "jkz_load",
                _ if text.starts_with("/jkz:") => "jkz",
                _ if text.starts_with("<task-notification") => "other",
                _ => "user",
            };
            json!({ "text": text, "origin": origin })
        }
        _ => fields,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::event::{Origin, What};
    use crate::request::Op;

    fn event(what: Value) -> Event {
        let at = "2026-01-01T00:00:00.000Z";
        read_event(json!({ "id": 1, "at": at, "session": "s", "agent": "", "worktree": "/shop", "what": what }))
            .unwrap()
    }

    #[test]
    fn earlier_events_are_read() {
        let file = json!({ "worktree": "/shop", "path": "a.py" });
        let edited = event(json!({ "edited": { "file": file, "created": true, "before": null, "after": null } }));
        assert!(edited.agent.is_none() && edited.carries_notices());
        assert!(matches!(edited.what, What::Edited { edits } if edits[0].file.path.as_str() == "a.py"));
        let prompted = event(json!({ "prompted": { "text": "/jkz:load", "from_peer": false } }));
        assert!(matches!(prompted.what, What::Prompted { origin: Origin::JkzLoad, .. }));
        assert!(!event(json!("idled")).carries_notices());
    }

    #[test]
    fn earlier_requests_are_read() {
        let caller = json!({ "session": "", "ancestors": [], "worktree": "/shop", "cwd": "/shop" });
        let read = |op: Value| match read_ask(json!({ "op": { "caller": caller, "op": op } })) {
            Some(Ask::Op { op, .. }) => op,
            other => panic!("{other:?}"),
        };
        assert!(matches!(read(json!("lease")), Op::Lease(_)));
        assert!(matches!(read(json!({ "checkpoint": { "name": "calm" } })), Op::TakeCheckpoint(_)));
    }
}
