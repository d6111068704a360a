//! What Codex's and Gemini's hooks leave unsaid, played from payloads. `real_hosts.rs` has the real clients.

use crate::awareness::owners;
use crate::support::*;

fn hook(project: &Project, event: &str, mut fields: Value) -> Answer {
    (
        fields["hook_event_name"],
        fields["session_id"],
        fields["cwd"],
    ) = (json!(event), json!("cleo"), json!(project.dir));
    Answer::of(&project.jkz_with(&["hook", "--host", "codex"], fields.to_string().as_bytes()))
}

fn patch(body: &str) -> Value {
    json!({ "tool_name": "apply_patch", "tool_use_id": "one", "tool_input": { "command": format!("*** Begin Patch\n{body}\n*** End Patch") } })
}

#[test]
fn a_patch_owns_its_own_lines_though_its_second_hook_never_comes() {
    let project = Project::new();
    let by_hand = CART.replace("return 2", "return 20");
    project.write("cart.py", &by_hand);
    hook(
        &project,
        "PreToolUse",
        patch("*** Update File: cart.py\n@@\n-return 1\n+    return 10\n*** Add File: locked/new.py\n+x = 1"),
    )
    .passed();
    project.write("cart.py", by_hand.replace("return 1", "return 10"));
    hook(&project, "Stop", json!({}));
    assert_eq!(
        owners(&project, "."),
        [format!("{} 2-2", project.live_names()[0])]
    );
}

#[test]
fn a_command_whose_end_is_never_reported_owns_its_changes() {
    let project = Project::new();
    for (id, command) in [("slow", "make generate"), ("next", "ls")] {
        hook(
            &project,
            "PreToolUse",
            json!({ "tool_name": "Bash", "tool_use_id": id, "tool_input": { "command": command } }),
        );
    }
    project.write("made.py", "x = 1\n");
    hook(&project, "Interrupt", json!({}));
    assert_eq!(project.owner_names("made.py"), project.live_names());
}

#[test]
fn a_patch_is_judged_in_each_of_its_files() {
    let project = Project::new();
    let ann = project.chat("ann");
    ann.edit("cart.py", "return 1", "return 10");
    for harmful in [
        "*** Add File: cart.py\n+x",
        "*** Delete File: cart.py",
        "*** Update File: cart.py\n*** Move to: cart.py\n@@\n-    return 2\n+x",
        "*** Update File: README.md\n*** Move to: cart.py\n@@\n-shop\n+x",
    ] {
        let answer = hook(
            &project,
            "PreToolUse",
            patch(&format!("*** Add File: new.py\n+x\n{harmful}")),
        );
        assert!(
            answer.context.contains(answer.refused()) && answer.to_user.contains("jkz allow "),
            "{answer:?}"
        );
    }
    let heredoc = |body: &str, rest: &str| {
        format!("apply_patch <<'E'{rest}\n*** Begin Patch\n{body}\n*** End Patch\nE")
    };
    for command in [
        heredoc("*** Add File: new.py\n+x", " && git checkout cart.py"),
        heredoc("*** Delete File: cart.py", "") + "\nls",
    ] {
        hook(
            &project,
            "PreToolUse",
            json!({ "tool_name": "Bash", "tool_input": { "command": command } }),
        )
        .refused();
    }
    for harmless in [
        "@@ def tax():\n-    return 2\n+    return 20",
        "@@\n-    return 10\n+x\n@@\n-absent",
    ] {
        hook(
            &project,
            "PreToolUse",
            patch(&format!("*** Update File: cart.py\n{harmless}")),
        )
        .passed();
    }
}

#[test]
fn a_chat_ends_when_its_living_process_lets_go_of_it() {
    let project = Project::new();
    let lock = project.home.join(".codex/thread-writer-locks/cleo.lock");
    project.write(&lock, "");
    let held = std::fs::File::open(&lock).unwrap();
    held.lock().unwrap();
    hook(
        &project,
        "UserPromptSubmit",
        json!({ "prompt": "Raise the tax" }),
    );
    hook(
        &project,
        "PostToolUse",
        json!({ "tool_name": "update_plan", "tool_input": { "plan": [{ "step": "Find the rate", "status": "in_progress" }] } }),
    );
    assert_eq!(project.live_names().len(), 1);
    held.unlock().unwrap();
    assert_eq!(project.live_names(), [""; 0]);
    assert_has(
        &project.jkz(&["load"]).ok(),
        &["Raise the tax", "Find the rate"],
    );
}

#[test]
fn no_input_makes_any_hosts_hook_fail() {
    let project = Project::new();
    for host in ["claude", "codex", "gemini", "unheard-of"] {
        for input in [
            "",
            "[",
            "7",
            r#"{"hook_event_name":"BeforeTool","session_id":7,"tool_name":"replace","tool_input":[]}"#,
        ] {
            assert_eq!(
                project
                    .jkz_with(&["hook", "--host", host], input.as_bytes())
                    .ok(),
                ""
            );
        }
    }
}

#[test]
fn a_patch_that_waited_for_permission_takes_nothing_that_came_meanwhile() {
    let project = Project::new();
    let (ann, call) = (
        project.chat("ann"),
        patch("*** Update File: cart.py\n@@\n-    return 1\n+    return 10"),
    );
    hook(&project, "PreToolUse", call.clone()).passed();
    hook(&project, "PermissionRequest", json!({}));
    ann.edit("cart.py", "return 2", "return 20");
    project.write(
        "cart.py",
        project.read("cart.py").replace("return 1", "return 10"),
    );
    hook(&project, "PostToolUse", call);
    project
        .jkz(&["--session", "cleo", "commit", "-m", "Ten"])
        .ok();
    assert_eq!(
        project.at("HEAD", "cart.py"),
        CART.replace("return 1", "return 10")
    );
    assert_eq!(owners(&project, "."), ["ann 6-6"]);
}

#[test]
fn geminis_edit_is_judged_on_the_file_that_it_will_find() {
    let project = Project::new();
    let ann = project.chat("ann");
    ann.write("src/rates.py", "vat = 21\n");
    for path in ["rates.py", "@src/rates.py"] {
        let input = json!({ "file_path": path, "old_string": "vat = 21", "new_string": "" });
        let payload = json!({ "hook_event_name": "BeforeTool", "session_id": "gus", "cwd": project.dir, "tool_name": "replace", "tool_input": input });
        assert_eq!(
            project
                .jkz_with(
                    &["hook", "--host", "gemini"],
                    payload.to_string().as_bytes()
                )
                .json()["decision"],
            "deny"
        );
    }
}
