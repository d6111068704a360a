//! The plugin: embedded here, and written out with this binary's path in it.

use super::PROFILE;
use crate::hosts::prompts::{self, Prompt};
use crate::hosts::setup::{self, Files};
use crate::shell::shell_word;
use jkz_proto::Result;
use jkz_proto::text::fingerprint;
use jkz_proto::version::release;
use serde_json::{Map, Value, json};
use std::fs;
use std::path::Path;

/// Each hook costs the host a few milliseconds, so only the events and tools that jkz reads are asked for.
const HOOKS: [(&str, &str); 12] = [
    ("SessionStart", ""),
    ("SessionEnd", ""),
    ("UserPromptSubmit", ""),
    (
        "PreToolUse",
        "^(Bash|PowerShell|Edit|Write|MultiEdit|NotebookEdit|ExitWorktree|mcp__.*)$",
    ),
    ("PostToolUse", NOT_LOOKUPS),
    ("PostToolUseFailure", NOT_LOOKUPS),
    ("PermissionRequest", ""),
    ("Notification", "permission_prompt|idle_prompt"),
    ("PostCompact", ""),
    ("Stop", ""),
    ("SubagentStop", ""),
    ("StopFailure", ""),
];

/// These lookups tell jkz nothing. The end of any other tool at least shows that its chat waits for no answer.
const NOT_LOOKUPS: &str = "^(?!(Glob|LSP|ToolSearch|TaskGet|TaskOutput)$)";

/// Holds a fingerprint of the plugin's files and, on its second line, the binary that they run.
pub const STAMP: &str = ".jkz-stamp";

pub fn stamp(binary: &str) -> String {
    let commands: Files = prompts::ALL.iter().map(command).collect();
    let prompts = commands.iter().map(|(_, text)| text.as_str());
    let hooks = HOOKS.iter().flat_map(|(event, matcher)| [*event, matcher]);
    let sum = prompts.chain(hooks).fold(0u64, |sum, part| {
        sum.rotate_left(7) ^ fingerprint(part.as_bytes())
    });
    format!("{} {sum:016x}\n{binary}", release())
}

fn command(prompt: &Prompt) -> (String, String) {
    let text = format!(
        "---\n{}disable-model-invocation: true\n---\n{}",
        prompt.header(&PROFILE),
        prompt.body(&PROFILE)
    );
    (format!("commands/{}.md", prompt.name), text)
}

fn files(binary: &str) -> Files {
    let hook = json!([{ "type": "command", "command": binary, "args": ["hook"], "timeout": 10 }]);
    let hooks: Map<String, Value> = HOOKS
        .iter()
        .map(|(event, matcher)| {
            (
                event.to_string(),
                json!([{ "matcher": matcher, "hooks": hook }]),
            )
        })
        .collect();
    let manifest = json!({ "name": "jkz", "version": release(), "description": env!("CARGO_PKG_DESCRIPTION"), "author": { "name": "jkz" } });
    let files = [
        (".claude-plugin/plugin.json", format!("{manifest:#}\n")),
        (
            "hooks/hooks.json",
            format!("{:#}\n", json!({ "hooks": hooks })),
        ),
        (
            ".mcp.json",
            format!(
                "{:#}\n",
                json!({ "mcpServers": { "jkz": { "command": binary, "args": ["mcp"] } } })
            ),
        ),
        // Claude Code puts this folder on the PATH of a chat's shell.
        (
            "bin/jkz",
            format!("#!/bin/sh\nexec {} \"$@\"\n", shell_word(binary)),
        ),
    ];
    let files = files
        .into_iter()
        .map(|(name, text)| (name.to_owned(), text));
    files
        .chain(prompts::ALL.iter().map(command))
        .chain([(STAMP.into(), stamp(binary))])
        .collect()
}

pub fn write(dir: &Path) -> Result<()> {
    let files = files(&setup::keep_binary()?);
    for old in fs::read_dir(dir.join("commands"))
        .into_iter()
        .flatten()
        .flatten()
        .map(|entry| entry.path())
    {
        let is_prompt = old.extension().is_some_and(|ending| ending == "md");
        if is_prompt && files.iter().all(|(name, _)| !old.ends_with(name)) {
            let _ = fs::remove_file(old);
        }
    }
    setup::write(dir, &files)
}

/// Rewrites the plugin that ran this hook, if another version of this binary wrote it.
pub fn refresh() {
    let Some(dir) = std::env::var_os("CLAUDE_PLUGIN_ROOT") else {
        return;
    };
    let (Ok(found), Ok(binary)) = (
        fs::read_to_string(Path::new(&dir).join(STAMP)),
        setup::binary(),
    ) else {
        return;
    };
    if found.ends_with(&format!("\n{binary}")) && found != stamp(&binary) {
        let _ = write(dir.as_ref());
    }
}
