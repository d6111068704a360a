//! The events in a spool, which release 0.1.0 wrote in another form.

use jkz_proto::event::Event;
use jkz_proto::json::take;
use serde_json::{Value, json};

/// The one host that release 0.1.0 served.
const HOST: &str = "claude";
/// The events whose hooks could add no context.
const SILENT: [&str; 6] = [
    "ended",
    "answered",
    "halted",
    "asked_permission",
    "idled",
    "compacted",
];

/// One line of a spool, whichever release wrote it. None if it is damaged.
pub fn decode_event(line: &[u8]) -> Option<Event> {
    match serde_json::from_slice(line) {
        Ok(event) => Some(event),
        Err(_) => read_event(serde_json::from_slice(line).ok()?),
    }
}

fn read_event(mut event: Value) -> Option<Event> {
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
    use jkz_proto::event::{EventKind, Origin};

    fn event(what: Value) -> Event {
        let at = "2026-01-01T00:00:00.000Z";
        read_event(json!({ "id": 1, "at": at, "session": "s", "agent": "", "worktree": "/shop", "what": what }))
            .unwrap()
    }

    #[test]
    fn earlier_events_are_read() {
        let file = json!({ "worktree": "/shop", "path": "a.py" });
        let edited = event(
            json!({ "edited": { "file": file, "created": true, "before": null, "after": null } }),
        );
        assert!(edited.agent.is_none() && edited.carries_notices());
        assert!(
            matches!(edited.what, EventKind::Edited { edits } if edits[0].file.path.as_str() == "a.py")
        );
        let prompted = event(json!({ "prompted": { "text": "/jkz:load", "from_peer": false } }));
        assert!(matches!(
            prompted.what,
            EventKind::Prompted {
                origin: Origin::JkzLoad,
                ..
            }
        ));
        assert!(!event(json!("idled")).carries_notices());
    }
}
