//! The tools as models see them. Every word of an always-loaded one costs context in every chat.

use rmcp::model::{MetaObject, Tool, ToolAnnotations};
use serde_json::{Map, Value, json};

/// Tools that only read or record within this project. The hook allows these, and no others.
const GRANTED: [&str; 8] = ["save", "quit", "load_handoff", "turn_page", "look", "checkpoint", "claim", "share"];
const ALWAYS_LOADED: [&str; 3] = ["save", "quit", "load_handoff"];
const READ_ONLY: [&str; 4] = ["load_handoff", "turn_page", "look", "load_project"];

pub fn is_granted(tool: &str, arguments: &Map<String, Value>) -> bool {
    // Ending the process is more than recording.
    GRANTED.contains(&tool) && !(tool == "quit" && arguments.get("exit").is_some_and(super::calls::is_true))
}

fn tool(name: &'static str, description: &'static str, properties: Value, required: &[&str]) -> Tool {
    let mut schema = Map::from_iter([("type".into(), "object".into()), ("properties".into(), properties)]);
    if !required.is_empty() {
        schema.insert("required".into(), required.into());
    }
    let mut tool = Tool::new(name, description, schema);
    tool.annotations = READ_ONLY.contains(&name).then(|| ToolAnnotations::new().read_only(true));
    tool.meta = ALWAYS_LOADED
        .contains(&name)
        .then(|| MetaObject(Map::from_iter([("anthropic/alwaysLoad".into(), true.into())])));
    tool
}

pub fn all() -> Vec<Tool> {
    let (text, flag, list) = (json!({ "type": "string" }), json!({ "type": "boolean" }), json!({ "type": "array" }));
    let one_of = |choices: &[&str]| json!({ "enum": choices });
    let described = |description: &str| json!({ "type": "string", "description": description });
    let list_of = |description: &str| json!({ "type": "array", "description": description });
    let body = json!({
        "summary": text, "note": text, "done": list, "decisions": list_of("{what, why}"), "worked": list, "failed": list,
        "next_steps": list, "gotchas": list, "blockers": list, "tasks": list_of("{content, status}"),
        "paths_to_keep": list_of("{path, symbols?, lines?}"), "skills_to_keep": list,
    });
    let views = [
        "chats",
        "chat",
        "status",
        "crons",
        "who",
        "diff",
        "conflicts",
        "snapshots",
        "checkpoints",
        "checkpoint",
        "checkpoint_diff",
    ];
    vec![
        tool(
            "save",
            "Save a handoff for the next chat. Give only what is new since your last save; jkz adds git state, tasks and crons.",
            body,
            &[],
        ),
        tool(
            "quit",
            "Save, then leave the list of live chats. Takes every field of save. Only when the user is ending this chat.",
            json!({ "summary": text, "decisions": list, "next_steps": list, "exit": flag }),
            &[],
        ),
        tool(
            "load_handoff",
            "Load a handoff, checked against the present: by load_token (or a chat's name), by query words, or the newest. If it lists candidates, the user chooses.",
            json!({ "load_token": text, "query": text, "verbose": flag, "no_restore": flag, "clear": flag, "force": flag }),
            &[],
        ),
        tool(
            "turn_page",
            "Page back through the turns behind the handoff that this chat loaded.",
            json!({ "before": described("S2:14 starts ahead of that turn, S1 at the end of that chat"), "turn": described("One turn to show in full, such as S1:3") }),
            &[],
        ),
        tool(
            "look",
            "Read-only views of this repository's chats. chat takes a name; status an optional issue number; who a path (which chats changed or claimed it); diff shows your own uncommitted changes; snapshots takes optional search words; checkpoint previews a restore and checkpoint_diff shows what changed since, both by a checkpoint's name or by nth.",
            json!({ "at": one_of(&views), "target": text, "nth": { "type": "integer" } }),
            &["at"],
        ),
        tool(
            "checkpoint",
            "Record every file of this worktree, and your context, to go back to later. Changes nothing.",
            json!({ "name": text, "summary": text, "notes": text }),
            &[],
        ),
        tool(
            "claim",
            "Hold an issue, a path pattern or a named resource against other chats, or get a free port, or the next number for a folder such as migrations. With release, give one up (or all, with no kind).",
            json!({ "kind": one_of(&["issue", "path", "name", "port", "number"]), "value": text, "release": flag }),
            &[],
        ),
        tool(
            "share",
            "Tell the other chats, or one, a finding or decision of up to 700 characters. They see it at their next step; it wakes nobody.",
            json!({ "text": text, "to": described("A chat's name") }),
            &["text"],
        ),
        tool(
            "restore",
            "Change files back to a checkpoint, by name or nth newest. code puts the files back; branch opens restore/<name>; undo reverses the last restore. Preview with look first.",
            json!({ "mode": one_of(&["code", "branch", "undo"]), "name": text, "nth": { "type": "integer" }, "force": flag }),
            &["mode"],
        ),
        tool(
            "recover",
            "Put back your uncommitted changes that something else removed, merged with what has happened since.",
            json!({ "path": text }),
            &[],
        ),
        tool(
            "commit",
            "Commit your own changes only, down to your lines in files that other chats also changed.",
            json!({ "message": text, "include": list_of("Paths whose ownerless changes go in too") }),
            &["message"],
        ),
        tool(
            "new_chat",
            "Make a worktree and branch for another chat: from the default branch, or with fork from the present state and with your handoff.",
            json!({ "slug": text, "from": text, "fork": flag }),
            &[],
        ),
        tool(
            "export",
            "Write a snapshot (by default your newest) to state/session-snapshots/, to be committed.",
            json!({ "token": text }),
            &[],
        ),
        tool(
            "load_project",
            "Read the newest handoff of another project, or the one with load_token.",
            json!({ "dir": text, "load_token": text }),
            &["dir"],
        ),
    ]
}
