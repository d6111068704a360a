//! Crons: whose they are, and how each is recreated once.

use crate::support::*;

const YEARLY: &str = "0 3 1 1 *";

fn states(project: &Project) -> Vec<String> {
    let crons = project.json(&["crons"])["crons"].clone();
    column(&crons, "chat")
        .iter()
        .zip(column(&crons, "state"))
        .map(|(chat, state)| format!("{chat} {state}"))
        .collect()
}

#[test]
fn every_kind_is_listed_with_its_whole_prompt() {
    let project = Project::new();
    let (chat, long) = (project.chat("ann"), "word ".repeat(400) + "end");
    chat.tool(
        "CronCreate",
        json!({ "cron": "*/30 * * * *", "prompt": long, "durable": true }),
        json!({ "id": "c1", "recurring": true, "durable": false }),
    );
    chat.tool(
        "ScheduleWakeup",
        json!({ "prompt": "Wake" }),
        json!({ "scheduledFor": 4102444800000.5 }),
    );
    let listed = json!([{ "id": "c1", "schedule": "*/30 * * * *", "recurring": true, "prompt": long[..1000] }, { "id": "w", "schedule": "0 0 1 1 *", "prompt": "Wake", "loop": true, "next_fire_at": 4102444800000.5 }]);
    chat.hook("Stop", json!({ "session_crons": listed }));
    let file =
        json!({ "tasks": [{ "id": "d1", "cron": "0 9 * * 1-5", "prompt": "Review", "recurring": true }] }).to_string();
    project.write(
        project
            .worktree("side")
            .join(".claude/scheduled_tasks.json"),
        &file,
    );
    let crons = project.json(&["crons"])["crons"].clone();
    assert_eq!(
        (column(&crons, "prompt"), column(&crons, "durable")),
        (
            vec![long, "Wake".into(), "Review".into()],
            vec!["false".into(), "false".into(), "true".into()]
        )
    );
    assert_has(
        &project.jkz(&["crons"]).ok(),
        &["Every 30 minutes", "Wake-up, 1 Jan", "Monday", "word end"],
    );
    chat.tool("CronDelete", json!({}), json!({ "id": "c1" }));
    assert_eq!(states(&project).len(), 2);
}

#[test]
fn a_durable_cron_shows_in_the_dashboard_as_its_file_is_saved() {
    let project = Project::new();
    let _chat = project.chat("ann");
    let terminal = terminal::Terminal::open(
        &project,
        (120, 30),
        &format!("{} watch", project.binary.display()),
    );
    terminal.showing(&["ann"]);
    let tasks = json!({ "tasks": [{ "id": "d1", "cron": YEARLY, "prompt": "Renew the domain", "recurring": true }] });
    project.write(".claude/draft", tasks.to_string());
    project.sh("mv .claude/draft .claude/scheduled_tasks.json");
    terminal.showing(&["Renew the domain"]);
}

#[test]
fn the_next_run_keeps_its_local_hour_across_daylight_saving() {
    let mut project = Project::new();
    project
        .env
        .insert("TZ".into(), "CET-1CEST,M3.5.0,M10.5.0/3".into());
    let chat = project.chat("ann");
    chat.cron("winter", "0 9 1 1 *", "a");
    chat.cron("summer", "0 9 1 7 *", "b");
    let next = column(&project.json(&["crons"])["crons"], "next");
    assert_eq!(
        [&next[0][5..16], &next[1][5..16]],
        ["01-01T08:00", "07-01T07:00"]
    );
}

#[test]
fn of_two_chats_that_load_at_once_one_recreates_the_orphan_and_a_resume_is_flagged() {
    let project = Project::new();
    let mut ann = project.chat("ann");
    ann.cron("c1", YEARLY, "Check CI");
    ann.crash();
    assert_eq!(states(&project), ["ann orphaned"]);
    let (token, heirs) = (
        text(&project.json(&["snapshots"])["snapshots"][0]["token"]),
        [project.chat("bob"), project.chat("cy")],
    );
    let told = std::thread::scope(|scope| {
        heirs
            .each_ref()
            .map(|heir| scope.spawn(|| heir.json(&["load", &token])["recreate"] != json!([])))
            .map(|load| load.join().unwrap())
    });
    assert_eq!(told.iter().filter(|told| **told).count(), 1);
    let heir = &heirs[usize::from(told[1])];
    // The first answer may never have reached it.
    assert_eq!(
        column(&heir.json(&["load", &token])["recreate"], "prompt"),
        ["Check CI"]
    );
    heir.cron("c2", YEARLY, "Check CI");
    assert_eq!(states(&project), [format!("{} live", heir.name)]);
    assert_eq!(heir.json(&["load", &token])["recreate"], json!([]));

    let resumed = Chat::unstarted(&project, "ann", &project.dir);
    resumed.start("resume");
    resumed.hook(
        "Stop",
        json!({ "session_crons": [{ "id": "c1", "schedule": YEARLY, "recurring": true, "prompt": "Check CI" }] }),
    );
    assert_eq!(states(&project)[1], "ann duplicate");
    assert_has(
        &resumed.notices(),
        &[&format!("duplicates one of {}", heir.name)],
    );
}

#[test]
fn an_orphan_that_comes_due_is_told_to_one_chat_once() {
    let project = Project::new();
    let (mut ann, bob, cy) = (project.chat("ann"), project.chat("bob"), project.chat("cy"));
    ann.cron("c1", "0 * * * *", "Check CI");
    ann.crash();
    project.shift_clock(3601);
    let mut said = String::new();
    wait_until("a chat is told", || {
        said += &(bob.notices() + &cy.notices());
        !said.is_empty()
    });
    said += &(bob.notices() + &cy.notices());
    assert_eq!(said.matches("came due").count(), 1, "{said}");
}
