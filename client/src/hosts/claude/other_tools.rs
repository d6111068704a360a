//! Tools that change files and are neither a shell nor one of the edit tools: other MCP servers', and `ExitWorktree`.

use jkz_proto::event::{Action, Effect};
use jkz_proto::files::path_text;
use jkz_proto::project::Project;
use serde_json::Value;
use std::path::Path;

/// An MCP tool whose name begins so is taken only to read.
const READING: [&str; 9] = ["get", "list", "read", "search", "find", "query", "fetch", "view", "describe"];

pub fn may_change_files(tool: &str, input: &Value) -> bool {
    match tool.strip_prefix("mcp__").and_then(|rest| rest.rsplit("__").next()) {
        Some(name) => name.contains("replace") || !READING.iter().any(|verb| name.starts_with(verb)),
        None => tool == "ExitWorktree" && input["action"] == "remove",
    }
}

pub fn effects(tool: &str, input: &Value, cwd: &str, project: &Project) -> Vec<Effect> {
    let effect = |dir: String, action, paths| Effect { dir, words: tool.into(), action, paths, certain: true };
    if tool == "ExitWorktree" {
        let is_linked = project.git.as_ref().is_some_and(|git| git.own != git.common);
        return Vec::from_iter(
            is_linked.then(|| effect(path_text(&project.worktree), Action::RemoveWorktree, Vec::new())),
        );
    }
    let is_place = |name: &str| ["path", "file", "dest"].iter().any(|word| name.to_lowercase().contains(word));
    let named = input
        .as_object()
        .into_iter()
        .flatten()
        .filter(|(name, _)| is_place(name))
        .filter_map(|(_, path)| path.as_str());
    let files = named.filter(|path| !path.is_empty() && !Path::new(cwd).join(path).is_dir());
    files.map(|path| effect(cwd.into(), Action::Mention, vec![format!(":(literal){path}")])).collect()
}
