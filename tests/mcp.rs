//! The MCP tools that a chat looks up when it needs them.

use crate::support::*;

fn server(project: &Project, chat: &Chat) -> Mcp {
    let mut command = project.command(&project.binary);
    command.env("CLAUDE_CODE_SESSION_ID", &chat.session);
    Mcp::start(command)
}

#[test]
fn files_are_restored_and_recovered() {
    let project = Project::new();
    let chat = project.chat("ann");
    let mut mcp = server(&project, &chat);
    mcp.call("checkpoint", json!({ "name": "clean" })).unwrap();
    chat.edit("cart.py", "return 1", "return 10");
    let edited = project.read("cart.py");

    assert_has(&mcp.call("restore", json!({ "mode": "all" })).unwrap_err(), &["code, branch and undo"]);
    mcp.call("restore", json!({ "mode": "code", "nth": 1 })).unwrap();
    assert_eq!(project.read("cart.py"), CART);
    mcp.call("restore", json!({ "mode": "undo" })).unwrap();
    assert_eq!(project.read("cart.py"), edited);

    project.git(&["checkout", "cart.py"]);
    assert_has(&mcp.call("recover", json!({})).unwrap(), &["Recovered", "cart.py"]);
    assert_eq!(project.read("cart.py"), edited);
}

#[test]
fn a_handoff_is_paged_exported_forked_and_read_from_another_project() {
    let project = Project::new();
    let ann = project.chat("ann");
    for turn in 1..=30 {
        ann.prompt(&format!("question {turn}."));
        ann.answer(&format!("answer {turn}."));
    }
    let token = ann.save(json!({ "summary": "Tax is rounded once" }));

    let bob = project.chat("bob");
    let mut mcp = server(&project, &bob);
    assert_lacks(&mcp.call("load_handoff", json!({ "load_token": token })).unwrap(), &["question 2."]);
    let page = mcp.call("turn_page", json!({ "before": "S1:4" })).unwrap();
    assert_has(&page, &["question 2.", "answer 3."]);
    assert_lacks(&page, &["question 4."]);

    mcp.call("export", json!({ "token": token })).unwrap();
    assert_has(&project.sh("cat state/session-snapshots/*"), &["Tax is rounded once"]);

    assert_has(&mcp.call("new_chat", json!({})).unwrap_err(), &["`slug` is missing"]);
    mcp.call("new_chat", json!({ "slug": "refunds" })).unwrap();
    mcp.call("new_chat", json!({ "slug": "other-way", "fork": true })).unwrap();
    assert_has(&project.git(&["worktree", "list"]), &["refunds", "other-way"]);

    let other = project.root.join("other");
    project.sh("git init -q ../other");
    let mut elsewhere = project.command(&project.binary);
    elsewhere.current_dir(other);
    let read = Mcp::start(elsewhere).call("load_project", json!({ "dir": project.dir, "load_token": token }));
    assert_has(&read.unwrap(), &["Tax is rounded once"]);
}
