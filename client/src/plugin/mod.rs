//! The Claude Code plugin: embedded here, and written out with this binary's path in it.

mod install;

pub use install::{check, install, uninstall};

use crate::link::own_binary;
use crate::shell::shell_word;
use jkz_proto::files::{path_text, private_dir, replace_with};
use jkz_proto::project::user_dir;
use jkz_proto::text::fingerprint;
use jkz_proto::version::release;
use jkz_proto::{Context, Failure, Result};
use serde_json::{Map, Value, json};
use std::ffi::OsString;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::Path;

macro_rules! commands {
    ($($name:literal),+) => { [$((concat!("commands/", $name, ".md"), include_str!(concat!("../../plugin/commands/", $name, ".md")))),+] };
}

const COMMANDS: [(&str, &str); 15] = commands!(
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
    "commit"
);

/// Each hook costs the client a few milliseconds, so only the events and tools that jkz reads are asked for.
const HOOKS: [(&str, &str); 11] = [
    ("SessionStart", ""),
    ("SessionEnd", ""),
    ("UserPromptSubmit", ""),
    ("PreToolUse", "^(Bash|Edit|Write|MultiEdit|NotebookEdit|mcp__plugin_jkz_jkz__.*)$"),
    ("PostToolUse", ""),
    ("PostToolUseFailure", ""),
    ("PermissionRequest", ""),
    ("Notification", "permission_prompt|idle_prompt"),
    ("PostCompact", ""),
    ("Stop", ""),
    ("StopFailure", ""),
];

/// Holds a fingerprint of the plugin's files and, on its second line, the binary that they run.
const STAMP: &str = ".jkz-stamp";

fn stamp(binary: &str) -> String {
    let parts =
        COMMANDS.iter().map(|(_, text)| *text).chain(HOOKS.iter().flat_map(|(event, matcher)| [*event, matcher]));
    format!(
        "{} {:016x}\n{binary}",
        release(),
        parts.fold(0u64, |sum, part| sum.rotate_left(7) ^ fingerprint(part.as_bytes()))
    )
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

fn write(dir: &Path) -> Result<()> {
    let files = files(&path_text(&own_binary()?));
    let write = || {
        for old in fs::read_dir(dir.join("commands")).into_iter().flatten().flatten().map(|old| old.path()) {
            if old.extension().is_some_and(|ending| ending == "md")
                && files.iter().all(|(name, _)| !old.ends_with(name))
            {
                fs::remove_file(old)?;
            }
        }
        files.iter().try_for_each(|(name, text)| {
            let (file, mode) = (dir.join(name), if name.starts_with("bin/") { 0o755 } else { 0o644 });
            file.parent().map_or(Ok(()), private_dir)?;
            replace_with(&file, text.as_bytes(), |new| new.set_permissions(fs::Permissions::from_mode(mode)))
        })
    };
    write().context(format_args!("cannot write the plugin to {}", dir.display()))
}

/// Rewrites the plugin that ran this hook, if another version of this binary wrote it.
pub fn follow_binary() {
    let Some(dir) = std::env::var_os("CLAUDE_PLUGIN_ROOT") else { return };
    let (Ok(found), Ok(binary)) = (fs::read_to_string(Path::new(&dir).join(STAMP)), own_binary()) else { return };
    if found.ends_with(&format!("\n{}", path_text(&binary))) && found != stamp(&path_text(&binary)) {
        let _ = write(dir.as_ref());
    }
}

fn no_client(cause: std::io::Error) -> Failure {
    Failure::new(format!("cannot run `claude`: {cause}"))
        .hint("install Claude Code (`npm install -g @anthropic-ai/claude-code`) and put it on the PATH")
}

/// Becomes Claude Code with the plugin, and so returns only a failure.
pub fn chat(cwd: &Path, args: &[OsString]) -> Failure {
    let prepare = || {
        jkz_proto::project::Project::opened_in(cwd)?;
        let dir = user_dir("XDG_CACHE_HOME", ".cache")
            .join(format!("plugin-{:016x}", fingerprint(path_text(&own_binary()?).as_bytes())));
        write(&dir).map(|()| dir)
    };
    prepare().map_or_else(
        |failure| failure,
        |dir| {
            no_client(
                std::process::Command::new("claude").arg("--plugin-dir").arg(dir).args(args).current_dir(cwd).exec(),
            )
        },
    )
}

/// The shell command that opens a chat with jkz on this machine.
pub fn chat_command() -> String {
    match own_binary() {
        Ok(binary) if !install::is_installed_for_user() => format!("{} chat", shell_word(&path_text(&binary))),
        _ => "claude".into(),
    }
}
