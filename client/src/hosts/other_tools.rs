//! The tools of other MCP servers, which may change files as a shell command does.

use super::fields::journaled;
use jkz_proto::event::{Action, Effect, EventKind};
use serde_json::Value;
use std::path::Path;

/// A tool whose name begins so is taken only to read.
const READING: [&str; 9] = [
    "get", "list", "read", "search", "find", "query", "fetch", "view", "describe",
];

/// A tool with one of these in its name changes the files that it is given.
const EDITING: [&str; 5] = ["edit", "write", "replace", "insert", "patch"];

/// `name` is without that of its server.
pub fn may_change_files(name: &str) -> bool {
    name.contains("replace") || !READING.iter().any(|verb| name.starts_with(verb))
}

/// The call, in place of a command line.
pub fn command(tool: &str, input: &Value) -> String {
    journaled(&format!("{tool} {input}"))
}

pub fn will_run(tool: &str, input: &Value, cwd: &str) -> EventKind {
    let is_place = |name: &str| {
        ["path", "file", "dest"]
            .iter()
            .any(|word| name.to_lowercase().contains(word))
    };
    let named = input
        .as_object()
        .into_iter()
        .flatten()
        .filter(|(name, _)| is_place(name))
        .filter_map(|(_, path)| path.as_str());
    let mention = |path| Effect {
        dir: cwd.into(),
        words: tool.into(),
        action: if EDITING.iter().any(|verb| tool.contains(verb)) {
            Action::Produce
        } else {
            Action::Mention
        },
        paths: vec![format!(":(literal){path}")],
        certain: true,
    };
    let effects = named
        .filter(|path| !path.is_empty() && !Path::new(cwd).join(path).is_dir())
        .map(mention)
        .collect();
    EventKind::WillRun {
        command: command(tool, input),
        cwd: cwd.into(),
        effects,
        reads_only: false,
    }
}
