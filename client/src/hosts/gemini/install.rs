//! The extension, linked through Gemini CLI's own commands, and the policy that allows jkz's harmless tools.

use super::PROFILE;
use super::payload::COMMAND_MARK;
use crate::check::Check;
use crate::hosts::host::Scope;
use crate::hosts::prompts::{self, Prompt};
use crate::hosts::setup::{self, Files, Program};
use crate::outcome::Outcome;
use crate::shell::shell_word;
use jkz_proto::Result;
use jkz_proto::version::release;
use jkz_system::project::home;
use serde_json::{Map, Value, json};
use std::fs;
use std::path::PathBuf;

const PROGRAM: Program = Program {
    name: "gemini",
    package: "@google/gemini-cli",
};
const POLICY: &str = "policies/jkz.toml";
const MANIFEST: &str = "gemini-extension.json";

const HOOKS: [(&str, &str); 7] = [
    ("SessionStart", ""),
    ("SessionEnd", ""),
    ("BeforeAgent", ""),
    ("AfterAgent", ""),
    (
        "BeforeTool",
        "^(run_shell_command|write_file|replace|mcp_.*)$",
    ),
    ("AfterTool", ""),
    ("Notification", ""),
];

fn extension() -> PathBuf {
    setup::folder("gemini")
}

fn config_dir() -> PathBuf {
    std::env::var_os("GEMINI_CLI_HOME")
        .map_or_else(home, PathBuf::from)
        .join(".gemini")
}

pub fn is_installed() -> bool {
    config_dir().join("extensions/jkz").is_dir()
}

/// A JSON string is a TOML string too.
fn command(prompt: &Prompt) -> (String, String) {
    let text = format!(
        "{COMMAND_MARK}{}.\n\n{}",
        prompt.name,
        prompt.body(&PROFILE)
    );
    (
        format!("commands/jkz/{}.toml", prompt.name),
        format!(
            "description = {}\nprompt = {}\n",
            json!(prompt.description()),
            json!(text)
        ),
    )
}

fn files(binary: &str) -> Files {
    // A hook that fails with anything on its standard error blocks the tool or the prompt.
    let line = format!(
        "[ -x {0} ] || exit 0; exec {0} hook --host gemini 2>/dev/null",
        shell_word(binary)
    );
    let hook = json!([{ "name": "jkz", "type": "command", "command": line, "timeout": 10_000 }]);
    let hooks: Map<String, Value> = HOOKS
        .iter()
        .map(|(event, matcher)| {
            (
                event.to_string(),
                json!([{ "matcher": matcher, "hooks": hook }]),
            )
        })
        .collect();
    let server = json!({ "command": binary, "args": ["mcp", "--host", "gemini"] });
    let manifest = json!({ "name": "jkz", "version": release(), "mcpServers": { "jkz": server } });
    let manifests = [
        (MANIFEST, manifest),
        ("hooks/hooks.json", json!({ "hooks": hooks })),
    ];
    manifests
        .into_iter()
        .map(|(name, json)| (name.to_owned(), format!("{json:#}\n")))
        .chain(prompts::ALL.iter().map(command))
        .collect()
}

fn extensions(args: &[&str]) -> Result<()> {
    // Gemini would otherwise ask whether to trust the extension's own folder. This stores nothing.
    PROGRAM.run(
        PROGRAM
            .command()
            .arg("extensions")
            .args(args)
            .env("GEMINI_CLI_TRUST_WORKSPACE", "true"),
    )
}

pub fn install(scope: Scope, granted: &[&str]) -> Result<Outcome> {
    PROGRAM.only_for_the_user(scope)?;
    setup::write(&extension(), &files(&setup::keep_binary()?))?;
    if !is_installed() {
        extensions(&["link", &extension().to_string_lossy(), "--consent"])?;
    }
    // With the server named apart, Gemini warns at every start of a tool whose name is like one of its own.
    let rule = |tool: &&str| {
        format!("[[rule]]\ntoolName = \"mcp_jkz_{tool}\"\ndecision = \"allow\"\npriority = 100\n\n")
    };
    setup::write(
        &config_dir(),
        &vec![(POLICY.into(), granted.iter().map(rule).collect())],
    )?;
    let policy = config_dir().join(POLICY);
    let text = format!(
        "Installed in Gemini CLI. Chats that start from now on have jkz, in folders that you trust. {} allows the tools that only read or record.",
        policy.display()
    );
    Ok(Outcome::new(
        text,
        json!({ "scope": "user", "plugin": extension(), "policy": policy }),
    ))
}

pub fn uninstall() -> Result<Outcome> {
    let removed = Vec::from_iter(is_installed().then(extension));
    if is_installed() {
        extensions(&["uninstall", "jkz"])?;
    }
    let _ = fs::remove_file(config_dir().join(POLICY));
    let _ = fs::remove_dir_all(extension());
    Ok(Outcome::new(
        setup::uninstalled(!removed.is_empty()),
        json!({ "removed": removed }),
    ))
}

/// Rewrites the extension, if another version of this binary wrote it.
pub fn refresh() {
    let (Ok(found), Ok(binary)) = (
        fs::read_to_string(extension().join(MANIFEST)),
        setup::binary(),
    ) else {
        return;
    };
    let files = files(&binary);
    if found.contains(&json!(binary).to_string()) && !setup::is_written(&extension(), &files) {
        let _ = setup::write(&extension(), &files);
    }
}

pub fn checks() -> Vec<Check> {
    let is_current =
        setup::binary().is_ok_and(|binary| setup::is_written(&extension(), &files(&binary)));
    let extension = if is_installed() && is_current && config_dir().join(POLICY).is_file() {
        Check::good("gemini", "the extension and its policy are installed")
    } else {
        Check::bad(
            "gemini",
            "the extension or its policy is missing, or from another binary",
            "run `jkz install --host gemini`",
        )
    };
    vec![
        extension,
        Check::version("gemini", "0.72.0", &PROGRAM.how_to_get()),
    ]
}
