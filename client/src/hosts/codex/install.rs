//! Installing the plugin through Codex's own commands. Trusting its hooks is left to the user.

use super::plugin::{self, HOOKS, MARKETPLACE, VARIABLES};
use super::trust::are_hooks_trusted;
use crate::check::Check;
use crate::hosts::host::Scope;
use crate::hosts::setup::{self, Program};
use crate::outcome::Outcome;
use jkz_proto::Result;
use jkz_system::project::Project;
use serde_json::json;
use std::convert::Infallible;
use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};

const PROGRAM: Program = Program {
    name: "codex",
    package: "@openai/codex",
};
const PLUGIN: &str = "jkz@jkz-local";
const UNTRUSTED: &str =
    "Codex does not trust jkz's hooks yet, so its chats are neither listed nor guarded";
const TRUST: &str = "open `codex` and trust the hooks when it asks, or in /hooks";

fn marketplace() -> PathBuf {
    setup::folder("codex")
}

pub fn is_installed() -> bool {
    marketplace().is_dir()
}

fn codex_plugin(args: &[&str]) -> Result<()> {
    PROGRAM.run(PROGRAM.command().arg("plugin").args(args))
}

pub fn install(cwd: &Path, scope: Scope) -> Result<Outcome> {
    PROGRAM.only_for_the_user(scope)?;
    PROGRAM.run(PROGRAM.command().arg("--version"))?;
    setup::write(&marketplace(), &plugin::files(&setup::keep_binary()?))?;
    codex_plugin(&["marketplace", "add", &marketplace().to_string_lossy()])?;
    codex_plugin(&["add", PLUGIN])?;
    let trusted = are_hooks_trusted(PROGRAM.command(), &jkz_system::files::resolve(cwd));
    let text = match trusted {
        Some(true) => "Installed in Codex. Chats that start from now on have jkz.".to_owned(),
        _ => format!("Installed in Codex, with one step left to you. {UNTRUSTED}: {TRUST}."),
    };
    Ok(Outcome::new(
        text,
        json!({ "scope": "user", "plugin": marketplace().join("plugin"), "trusted": trusted }),
    ))
}

pub fn uninstall() -> Result<Outcome> {
    let removed = Vec::from_iter(is_installed().then(marketplace));
    for folder in &removed {
        PROGRAM.run(PROGRAM.command().arg("--version"))?;
        // Each fails if the user has done that part by hand.
        let _ = codex_plugin(&["remove", PLUGIN]);
        let _ = codex_plugin(&["marketplace", "remove", MARKETPLACE]);
        let _ = std::fs::remove_dir_all(folder);
    }
    Ok(Outcome::new(
        setup::uninstalled(!removed.is_empty()),
        json!({ "removed": removed }),
    ))
}

pub fn checks(worktree: &Path) -> Vec<Check> {
    let is_current = setup::binary()
        .is_ok_and(|binary| setup::is_written(&marketplace(), &plugin::files(&binary)));
    let plugin = match is_current.then(|| are_hooks_trusted(PROGRAM.command(), worktree)) {
        None => Check::bad(
            "codex",
            "the plugin is missing, or runs another binary",
            "run `jkz install --host codex`",
        ),
        Some(None) => Check::bad(
            "codex",
            "it does not say whether jkz's hooks are trusted",
            "look in /hooks",
        ),
        Some(Some(false)) => Check::bad("codex", UNTRUSTED, TRUST),
        Some(Some(true)) => Check::good(
            "codex",
            "the plugin is installed, and its hooks are trusted",
        ),
    };
    vec![
        plugin,
        Check::version("codex", "0.177.3", &PROGRAM.how_to_get()),
    ]
}

/// Runs Codex with the hooks and the server given as settings, so that nothing is installed. A JSON string is TOML too.
pub fn open_chat(cwd: &Path, args: &[OsString]) -> Result<Infallible> {
    Project::opened_in(cwd)?;
    let (binary, mut codex) = (setup::keep_binary()?, PROGRAM.command());
    if !is_installed() {
        let command = json!(plugin::hook_command(&binary));
        for (event, matcher, timeout) in HOOKS {
            let hook = format!(r#"{{type="command",command={command},timeout={timeout}}}"#);
            codex.args([
                "-c",
                &format!(
                    "hooks.{event}=[{{matcher={},hooks=[{hook}]}}]",
                    json!(matcher)
                ),
            ]);
        }
        let server = format!(
            r#"command={},args=["mcp","--host","codex"],env_vars={}"#,
            json!(binary),
            json!(VARIABLES)
        );
        codex.args(["-c", &format!("mcp_servers.jkz={{{server}}}")]);
    }
    Err(PROGRAM.missing(codex.args(args).current_dir(cwd).exec()))
}
