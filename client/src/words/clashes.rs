//! Uncommitted lines that stand in the way of a commit, and the way forward.

use super::phrases::{line_numbers, section, who};
use crate::shell::shell_word;
use crate::words::reader;
use jkz_proto::Failure;
use jkz_proto::reply::Clash;
use jkz_proto::text::line;
use serde_json::{Value, json};

const LISTED_CLASHES: usize = 10;

/// The conflicts of commits with each other, in the same shape as [`clashes_json`].
pub fn conflicts_json(paths: &[String]) -> Value {
    paths
        .iter()
        .map(|path| json!({ "path": path, "lines": [], "chat": null }))
        .collect()
}

pub fn clashes_json(clashes: &[Clash]) -> Value {
    clashes
        .iter()
        .map(|clash| json!({ "path": clash.path, "lines": clash.lines, "chat": clash.chat }))
        .collect()
}

pub fn clash_rows(clashes: &[Clash]) -> Vec<String> {
    let row = |clash: &Clash| {
        let Clash {
            path,
            lines,
            chat,
            you,
            ..
        } = clash;
        let whose = match chat {
            _ if *you => "yours".into(),
            Some(chat) => who(chat),
            None => reader::users().into(),
        };
        let lines = if lines.is_empty() {
            String::new()
        } else {
            format!(" {}", line_numbers(lines))
        };
        format!("{}{lines}: {whose}", line(path.as_str(), 200))
    };
    let more = (clashes.len() > LISTED_CLASHES)
        .then(|| format!("and {} more", clashes.len() - LISTED_CLASHES));
    clashes
        .iter()
        .take(LISTED_CLASHES)
        .map(row)
        .chain(more)
        .collect()
}

/// Names the lines and their chats, and gives the way forward for the first. `command` is what to run again.
pub fn clashed(source: &str, clashes: &[Clash], command: &str) -> Failure {
    let heading = format!("nothing has changed, since {source} conflicts with uncommitted work");
    let message = section(&heading, clash_rows(clashes)).to_string();
    let first = clashes
        .iter()
        .find(|clash| !clash.you)
        .unwrap_or(&clashes[0]);
    let path = shell_word(first.path.as_str());
    let set_aside = |jkz: &str| {
        let unless = first
            .sent_to
            .as_ref()
            .map(|branch| format!("; skip that last step if {branch} has been merged"));
        format!(
            "run `{jkz} park`, then `{command}`, then `{jkz} unpark`, which brings the lines back with conflict markers to resolve{}",
            unless.unwrap_or_default()
        )
    };
    Failure::no(message).hint(match &first.chat {
        _ if first.you => set_aside("jkz"),
        Some(chat) if chat.live && !command.starts_with("jkz pull") => format!(
            "only {0} can settle its lines, so ask it with `jkz share --to {0} 'Please commit your lines: mine conflict'`, and run `{command}` again once it has",
            shell_word(chat.name.as_str())
        ),
        Some(chat) if chat.live => format!(
            "only {0} can settle its lines, so ask it with `jkz share --to {0} 'Please run jkz pull: your lines conflict'`, and go on with your work meanwhile",
            shell_word(chat.name.as_str())
        ),
        Some(chat) => set_aside(&format!(
            "jkz --session {}",
            shell_word(chat.session.as_str())
        )),
        None => format!(
            "{} {path} aside or undo those lines, and run `{command}` again",
            reader::either("ask the user to move", "move")
        ),
    })
}
