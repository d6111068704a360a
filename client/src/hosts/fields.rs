//! Reading the fields of any host's payload. Every field is any JSON at all, so that a change of one's type costs
//! only that field.

use jkz_proto::body::{Status, Task};
use jkz_proto::event::{Event, EventKind, Host, Origin};
use jkz_proto::limits::FILE_BYTES;
use jkz_proto::process::Process;
use jkz_proto::text::fingerprint;
use jkz_proto::{Result, SessionId, Time};
use jkz_system::files::read_regular;
use jkz_system::project::Project;
use serde_json::Value;
use std::path::Path;

/// How much of a failed command's output is searched for the names of neighbours' files.
const FAILURE_BYTES: usize = 16 << 10;

pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

pub fn tail(text: &str) -> String {
    text[text.ceil_char_boundary(text.len().saturating_sub(FAILURE_BYTES))..].to_owned()
}

/// The coordinator cuts and marks long texts. This only keeps a huge one off the socket.
pub fn journaled(text: &str) -> String {
    text[..text.floor_char_boundary(4 << 20)].to_owned()
}

/// The host is asking its user about this call of a tool.
pub fn asked(tool: &str, input: &Value) -> EventKind {
    let question = input["questions"][0]["question"].as_str();
    let subject = ["command", "file_path", "url"]
        .iter()
        .find_map(|field| input[field].as_str());
    EventKind::Asked {
        is_question: question.is_some(),
        text: journaled(&question.map_or(
            format!("{tool} {}", subject.unwrap_or_default()),
            str::to_owned,
        )),
    }
}

/// A file's text with plain line ends, unless it is too large to track.
pub fn file_text(value: &Value) -> Option<String> {
    let text = value.as_str()?;
    (text.len() as u64 <= FILE_BYTES).then(|| text.replace("\r\n", "\n"))
}

/// Likewise, from the disk.
pub fn text_on_disk(file: &Path) -> Option<String> {
    Some(
        String::from_utf8(read_regular(file, FILE_BYTES).ok()?)
            .ok()?
            .replace("\r\n", "\n"),
    )
}

/// A whole list of tasks, each with its text in `field`.
pub fn todos(list: &Value, field: &str) -> Option<EventKind> {
    let task = |item: &Value| Task {
        id: "todo".into(),
        content: text(&item[field]).into(),
        status: Status::read(text(&item["status"])).unwrap_or_default(),
    };
    Some(EventKind::TasksListed {
        tasks: list
            .as_array()?
            .iter()
            .filter(|item| item["status"] != "cancelled")
            .map(task)
            .collect(),
    })
}

/// `command` is the name of jkz's command that the prompt calls, if any.
pub fn prompted(prompt: &str, command: Option<&str>) -> EventKind {
    let origin = match command {
        Some("load") => Origin::JkzLoad,
        None if jkz_proto::event::allowed_code(prompt).is_none() => Origin::User,
        _ => Origin::Jkz,
    };
    EventKind::Prompted {
        text: journaled(prompt),
        origin,
    }
}

/// The process that ran this hook.
pub fn parent() -> Option<Process> {
    Process::find(std::os::unix::process::parent_id() as i32)
}

/// An event of this moment, with none of what only some hosts tell. None if the payload names no session.
pub fn event(
    host: Host,
    session: &Value,
    project: &Project,
    what: EventKind,
) -> Result<Option<Event>> {
    if text(session).is_empty() {
        return Ok(None);
    }
    let at = Time::now();
    Ok(Some(Event {
        id: fingerprint(format!("{} {}", std::process::id(), at.0).as_bytes()),
        at,
        host,
        session: SessionId::parse(text(session))?,
        process: None,
        state_file: None,
        agent: None,
        call: None,
        worktree: project.top(),
        title: None,
        what,
    }))
}
