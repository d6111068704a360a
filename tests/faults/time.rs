//! A reused pid, a clock that jumps, and a suspend.

use super::*;
use jkz_proto::event::{Abilities, Event, EventKind, Host, Origin};
use jkz_proto::process::Process;
use jkz_proto::time::HOUR;
use jkz_proto::{HostName, Time};

const YEAR: i64 = 365 * 24 * 3600;

/// The event that the chat's hook would send for a prompt.
pub fn prompt(project: &Project, chat: &Chat, id: u64) -> Event {
    Event {
        id,
        at: Time::now(),
        host: Host {
            name: HostName::parse("claude").unwrap(),
            can: Abilities {
                ask: true,
                add_context: true,
                be_signalled: true,
            },
            shares_process: false,
            omits_reports: false,
        },
        session: SessionId::parse(&chat.session).unwrap(),
        process: Process::find(chat.process.id() as i32),
        agent: None,
        state_file: None,
        call: None,
        worktree: worktree(project),
        title: None,
        what: EventKind::Prompted {
            text: format!("prompt {id}"),
            origin: Origin::User,
        },
    }
}

#[test]
fn a_process_that_reuses_a_pid_is_not_the_chat() {
    let project = Project::new();
    let chat = project.chat("ada");
    let now = Process::find(chat.process.id() as i32).unwrap();
    let earlier = Process {
        started: now.started - 1,
        ..now
    };
    let register = request::Register {
        process: Some(earlier),
        issue: None,
        description: None,
    };
    exchange(
        &mut connect(&project),
        &request(&project, "earlier", register),
    );

    wait_until("only the chat of the present process is live", || {
        project.live_names() == ["ada"]
    });
    earlier.terminate();
    project.kill_coordinator();
    wait_until("that is so after a restart too", || {
        project.live_names() == ["ada"]
    });
    assert!(now.is_alive());
}

#[test]
fn a_clock_that_jumps_either_way_ends_no_chat_and_keeps_the_order() {
    let project = Project::new();
    project.settings("idle_seconds = 1\n");
    let chat = project.chat("ada");
    project
        .jkz(&["--session", "script", "register", "--issue", "7"])
        .ok();
    let work = Work::of(&chat);
    let mut tokens = vec![work.token.clone()];
    for (round, shift) in [YEAR, -YEAR, 3600, 0].into_iter().enumerate() {
        project.shift_clock(shift);
        chat.prompt("go on");
        let name = format!("shifted-{round}");
        tokens.insert(0, chat.save(json!({ "note": name })));
        chat.jkz(&["checkpoint", &name]).ok();
        if round % 2 == 1 {
            project.kill_coordinator();
        }
        assert_eq!(
            project.json(&["checkpoints"])["checkpoints"][0]["name"],
            name
        );
        assert_eq!(
            column(&project.json(&["snapshots"])["snapshots"], "token"),
            tokens
        );
        assert_eq!(
            project.json(&["check-issue", "--issue", "7"])["owner"]["session"],
            "script"
        );
        work.assert_whole(&project, &chat);
    }
}

#[test]
fn an_event_on_its_way_as_the_clock_jumps_is_kept() {
    let project = Project::new();
    let chat = project.chat("ada");
    for (id, jump) in [(1, HOUR), (2, -HOUR)] {
        let event = Event {
            at: Time::now().plus(jump),
            ..prompt(&project, &chat, id)
        };
        exchange(
            &mut connect(&project),
            &frame::encode(&Message::new(Ask::Event {
                event,
                patience: 160,
            }))
            .unwrap(),
        );
    }
    assert_eq!(turns(&project, &chat), 2);
}

#[test]
fn a_suspend_makes_no_chat_stale_and_a_death_in_it_is_noticed() {
    let project = Project::new();
    project.settings("stale_seconds = 3\n");
    let (ada, mut bob) = (project.chat("ada"), project.chat("bob"));
    let work = Work::of(&ada);
    let pid = project.coordinator();
    project
        .jkz(&["--session", "script", "register", "--issue", "7"])
        .ok();
    freeze(pid);
    bob.kill();
    // This waits in vain for longer than the script may be silent.
    project.jkz(&["list"]).exits(3);
    project.shift_clock(8 * 3600);
    signal(pid, libc::SIGCONT);

    wait_until("the dead chat has left", || {
        !project.live_names().contains(&bob.name)
    });
    assert_eq!(
        project.json(&["check-issue", "--issue", "7"])["owner"]["session"],
        "script"
    );
    wait_until("the silent script goes stale after all", || {
        project.live_names() == ["ada"]
    });
    assert_eq!(project.coordinator(), pid);
    work.assert_whole(&project, &ada);
}
