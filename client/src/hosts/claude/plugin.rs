//! The plugin: embedded here, and written out with this binary's path in it.

use crate::link::own_binary;
use crate::shell::shell_word;
use jkz_proto::files::{path_text, private_dir, replace_with};
use jkz_proto::text::fingerprint;
use jkz_proto::version::release;
use jkz_proto::{Context as _, Result};
use serde_json::{Map, Value, json};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::{fs, io};

macro_rules! commands {
    ($($name:literal),+) => { [$((concat!("commands/", $name, ".md"), include_str!(concat!("commands/", $name, ".md")))),+] };
}

const COMMANDS: [(&str, &str); 19] = commands!(
    "save",
    "load",
    "quit",
    "chats",
    "status",
    "crons",
    "checkpoint",
    "checkpoints",
    "restore",
    "rewind",
    "new-chat",
    "fork",
    "claim",
    "share",
    "commit",
    "pr",
    "pull",
    "land",
    "why"
);

/// Each hook costs the host a few milliseconds, so only the events and tools that jkz reads are asked for.
const HOOKS: [(&str, &str); 12] = [
    ("SessionStart", ""),
    ("SessionEnd", ""),
    ("UserPromptSubmit", ""),
    ("PreToolUse", "^(Bash|Edit|Write|MultiEdit|NotebookEdit|ExitWorktree|mcp__.*)$"),
    ("PostToolUse", ""),
    ("PostToolUseFailure", ""),
    ("PermissionRequest", ""),
    ("Notification", "permission_prompt|idle_prompt"),
    ("PostCompact", ""),
    ("Stop", ""),
    ("SubagentStop", ""),
    ("StopFailure", ""),
];

/// Holds a fingerprint of the plugin's files and, on its second line, the binary that they run.
pub const STAMP: &str = ".jkz-stamp";

pub fn stamp(binary: &str) -> String {
    let prompts = COMMANDS.iter().map(|(_, text)| *text);
    let hooks = HOOKS.iter().flat_map(|(event, matcher)| [*event, matcher]);
    let sum = prompts.chain(hooks).fold(0u64, |sum, part| sum.rotate_left(7) ^ fingerprint(part.as_bytes()));
    format!("{} {sum:016x}\n{binary}", release())
}

fn files(binary: &str) -> Vec<(&'static str, String)> {
    let hook = json!([{ "type": "command", "command": binary, "args": ["hook"], "timeout": 10 }]);
    let hooks: Map<String, Value> = HOOKS
        .iter()
        .map(|(event, matcher)| (event.to_string(), json!([{ "matcher": matcher, "hooks": hook }])))
        .collect();
    let manifest = json!({ "name": "jkz", "version": release(), "description": env!("CARGO_PKG_DESCRIPTION"), "author": { "name": "jkz" } });
    let mut files = vec![
        (".claude-plugin/plugin.json", format!("{manifest:#}\n")),
        ("hooks/hooks.json", format!("{:#}\n", json!({ "hooks": hooks }))),
        (".mcp.json", format!("{:#}\n", json!({ "mcpServers": { "jkz": { "command": binary, "args": ["mcp"] } } }))),
        // Claude Code puts this folder on the PATH of a chat's shell.
        ("bin/jkz", format!("#!/bin/sh\nexec {} \"$@\"\n", shell_word(binary))),
    ];
    files.extend(COMMANDS.map(|(name, text)| (name, text.to_owned())));
    files.push((STAMP, stamp(binary)));
    files
}

pub fn write(dir: &Path) -> Result<()> {
    let files = files(&path_text(&own_binary()?));
    write_files(dir, &files).context(format_args!("cannot write the plugin to {}", dir.display()))
}

fn write_files(dir: &Path, files: &[(&str, String)]) -> io::Result<()> {
    for entry in fs::read_dir(dir.join("commands")).into_iter().flatten().flatten() {
        let old = entry.path();
        let is_prompt = old.extension().is_some_and(|ending| ending == "md");
        if is_prompt && files.iter().all(|(name, _)| !old.ends_with(name)) {
            fs::remove_file(old)?;
        }
    }
    for (name, text) in files {
        let file = dir.join(name);
        if let Some(folder) = file.parent() {
            private_dir(folder)?;
        }
        let mode = if name.starts_with("bin/") { 0o755 } else { 0o644 };
        replace_with(&file, text.as_bytes(), |new| new.set_permissions(fs::Permissions::from_mode(mode)))?;
    }
    Ok(())
}

/// Rewrites the plugin that ran this hook, if another version of this binary wrote it.
pub fn refresh() {
    let Some(dir) = std::env::var_os("CLAUDE_PLUGIN_ROOT") else { return };
    let (Ok(found), Ok(binary)) = (fs::read_to_string(Path::new(&dir).join(STAMP)), own_binary()) else { return };
    if found.ends_with(&format!("\n{}", path_text(&binary))) && found != stamp(&path_text(&binary)) {
        let _ = write(dir.as_ref());
    }
}
