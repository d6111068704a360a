//! What jkz takes while nothing happens: memory, processor time and a model's context.

use crate::calls::Calls;
use crate::processes::{processor_time, trace_of_children};
use crate::report::{self, Unit};
use crate::scene::{self, CHATS, FILES, mebibytes};
use crate::support::{Chat, Mcp, Project, Value, assert_has, json, text, wait_until};
use std::time::{Duration, Instant};

/// Longer than the coordinator puts off any background work, and than the servers keep a thread that has none.
const CALM: Duration = Duration::from_secs(11);
const IDLE_WINDOW: Duration = Duration::from_secs(10);

/// A chat's MCP server and its tools, which Claude Code asks for at once.
fn serve(project: &Project, chat: &Chat) -> (Mcp, Value) {
    let mut server = Mcp::start(scene::jkz(project, chat, &[]));
    let tools = server.ask("tools/list", json!({}))["tools"].take();
    (server, tools)
}

/// Has the chats edit, run commands, save and take checkpoints, so that the coordinator has been used in earnest.
fn work(project: &Project, chats: &[Chat]) -> Vec<Mcp> {
    let mut calls = Calls::new(project, chats);
    calls.run(40);
    calls.verify();
    let use_server = |(number, chat): (usize, &Chat)| {
        let (mut server, _) = serve(project, chat);
        server.call("save", scene::save_body(number)).unwrap();
        server
            .call("checkpoint", json!({ "name": chat.name }))
            .unwrap();
        chat.answer("Done.");
        server
    };
    chats.iter().enumerate().map(use_server).collect()
}

fn await_calm(pid: u32) {
    let mut last = (trace_of_children(pid), Instant::now());
    wait_until("the coordinator has finished its background work", || {
        let trace = trace_of_children(pid);
        if trace != last.0 {
            last = (trace, Instant::now());
        }
        last.1.elapsed() > CALM
    });
}

pub fn idle() {
    report::group("At rest");
    let project = scene::project(FILES);
    let chats = scene::chats(&project, CHATS);
    let (servers, coordinator) = (work(&project, &chats), project.coordinator());
    await_calm(coordinator);
    let all: Vec<u32> = servers
        .iter()
        .map(|server| server.process.id())
        .chain([coordinator])
        .collect();
    let memory = |pid: u32, field: &str| mebibytes(pid, "smaps_rollup", field);
    report::amount(
        "memory: coordinator, resident",
        Unit::Mebibytes,
        memory(coordinator, "Rss"),
        Some(20.0),
    );
    let shares = all.iter().map(|&pid| memory(pid, "Pss")).sum();
    report::amount(
        "memory: coordinator and 8 MCP servers, proportional",
        Unit::Mebibytes,
        shares,
        Some(20.0),
    );

    let used = || all.iter().map(|&pid| processor_time(pid)).sum::<Duration>();
    let (before, trace, began) = (used(), trace_of_children(coordinator), Instant::now());
    std::thread::sleep(IDLE_WINDOW);
    let share = (used() - before).div_duration_f64(began.elapsed());
    report::amount(
        "CPU: coordinator and 8 MCP servers, of one core",
        Unit::Percent,
        share * 100.0,
        Some(0.1),
    );
    let had_child = trace_of_children(coordinator) != trace || !trace.1.is_empty();
    report::amount(
        "ran git or any other process (1 if so)",
        Unit::Count,
        had_child.into(),
        Some(0.0),
    );
}

pub fn context() {
    report::group("Context added, in characters");
    let project = scene::project(100);
    let chats = scene::chats(&project, CHATS);
    let mut calls = Calls::new(&project, &chats);
    calls.run(40);
    assert_eq!(
        calls.verify(),
        0,
        "hooks failed open, so their silence says nothing"
    );
    report::amount(
        "160 quiet hooks",
        Unit::Count,
        calls.printed as f64,
        Some(0.0),
    );

    let (server, tools) = serve(&project, &chats[0]);
    let as_the_model_sees = |tool: &Value| {
        let name = format!("mcp__plugin_jkz_jkz__{}", text(&tool["name"]));
        json!({ "name": name, "description": tool["description"], "input_schema": tool["inputSchema"] }).to_string()
    };
    let loaded = tools
        .as_array()
        .unwrap()
        .iter()
        .filter(|tool| tool["_meta"]["anthropic/alwaysLoad"] == true);
    let schemas: String = loaded.map(as_the_model_sees).collect();
    assert_has(&schemas, &["load_handoff"]);
    let parts = [
        ("always-loaded tool schemas", schemas.chars().count()),
        (
            "the MCP server's instructions",
            server.instructions.chars().count(),
        ),
        ("the longest banner", longest_banner(&project, &chats)),
    ];
    parts
        .iter()
        .for_each(|(part, length)| report::amount(part, Unit::Count, *length as f64, None));
    let total: usize = parts.iter().map(|(_, length)| length).sum();
    report::amount(
        "a chat's start: those three",
        Unit::Count,
        total as f64,
        Some(2500.0),
    );
}

/// The longest banner that new chats get as neighbours, waiting snapshots and shared notes pile up past its budget.
fn longest_banner(project: &Project, chats: &[Chat]) -> usize {
    let mut newcomers = Vec::new();
    for (number, chat) in chats.iter().cycle().take(24).enumerate() {
        chat.jkz(&[
            "share",
            &format!(
                "Finding {number}: {}",
                "the fixtures hold prices as strings. ".repeat(number % 9)
            ),
        ])
        .ok();
        let mut leaver = scene::chat(project, 100 + number);
        leaver.save(scene::save_body(number));
        leaver.crash();
        newcomers.push(scene::chat(project, 200 + number));
    }
    assert_has(
        &newcomers.last().unwrap().banner.context,
        &["there is more"],
    );
    newcomers
        .iter()
        .map(|chat| chat.banner.context.chars().count())
        .max()
        .unwrap()
}
