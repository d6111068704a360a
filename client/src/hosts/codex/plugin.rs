//! The plugin. Codex withdraws its trust when one byte of it changes, so nothing here depends on the release: a skill
//! only holds a command's name, and the hook brings its prompt. That works for a command with no skill too.

use crate::hosts::setup::Files;
use crate::shell::shell_word;
use serde_json::{Map, Value, json};

pub const MARKETPLACE: &str = "jkz-local";
const SKILLS: &str = "save load quit send chats status checkpoint checkpoints restore rewind new-chat fork claim share commit pr pull land why";

/// Each with its matcher and its timeout in seconds.
pub const HOOKS: [(&str, &str, u32); 9] = [
    ("SessionStart", "", 10),
    ("SessionEnd", "", 3),
    ("UserPromptSubmit", "", 10),
    ("PreToolUse", "^(Bash|apply_patch|mcp__.*)$", 10),
    ("PostToolUse", "", 10),
    ("PermissionRequest", "", 10),
    ("Stop", "", 10),
    ("SubagentStop", "", 10),
    ("Interrupt", "", 3),
];

/// Codex hands an MCP server only the variables that are named.
pub const VARIABLES: [&str; 11] = [
    "XDG_RUNTIME_DIR",
    "XDG_CONFIG_HOME",
    "XDG_STATE_HOME",
    "XDG_CACHE_HOME",
    "XDG_DATA_HOME",
    "SSH_AUTH_SOCK",
    "GIT_CONFIG_GLOBAL",
    "GH_TOKEN",
    "GITHUB_TOKEN",
    "GH_HOST",
    "TZ",
];

pub fn hook_command(binary: &str) -> String {
    format!("exec {} hook --host codex", shell_word(binary))
}

pub fn files(binary: &str) -> Files {
    let hook = |(event, matcher, timeout): (&str, &str, u32)| {
        let hook =
            json!({ "type": "command", "command": hook_command(binary), "timeout": timeout });
        (
            event.to_owned(),
            json!([{ "matcher": matcher, "hooks": [hook] }]),
        )
    };
    let hooks: Map<String, Value> = HOOKS.into_iter().map(hook).collect();
    let server = json!({ "command": binary, "args": ["mcp", "--host", "codex"], "env_vars": VARIABLES, "tool_timeout_sec": 7200 });
    let listed = json!({ "name": "jkz", "source": { "source": "local", "path": "./plugin" } });
    let manifests = [
        (
            ".agents/plugins/marketplace.json",
            json!({ "name": MARKETPLACE, "plugins": [listed] }),
        ),
        (
            "plugin/.codex-plugin/plugin.json",
            json!({ "name": "jkz", "version": "1.0.0" }),
        ),
        ("plugin/hooks/hooks.json", json!({ "hooks": hooks })),
        (
            "plugin/.mcp.json",
            json!({ "mcpServers": { "jkz": server } }),
        ),
    ];
    let manifests = manifests
        .into_iter()
        .map(|(name, json)| (name.to_owned(), format!("{json:#}\n")));
    manifests.chain(SKILLS.split(' ').flat_map(skill)).collect()
}

fn skill(name: &str) -> [(String, String); 2] {
    let text = format!(
        "---\nname: {name}\ndescription: Run jkz's {name} command.\n---\n\
         Follow the \"Instructions for $jkz:{name}\" that jkz's hook has added to this turn. If there are none, tell the \
         user that the command must begin the prompt, and that jkz's hooks must be trusted in /hooks.\n"
    );
    [
        (format!("plugin/skills/{name}/SKILL.md"), text),
        (
            format!("plugin/skills/{name}/agents/openai.yaml"),
            "policy:\n  allow_implicit_invocation: false\n".into(),
        ),
    ]
}

#[test]
fn the_plugins_bytes_stay_as_users_have_trusted_them() {
    let all: String = files("/bin/jkz")
        .into_iter()
        .map(|(name, text)| name + &text)
        .collect();
    assert_eq!(
        jkz_proto::text::fingerprint(all.as_bytes()),
        5596429756620658703,
        "every user would have to trust it again"
    );
}
