//! The same work in two projects, one of which has ten times as much of everything.

use crate::calls::{Calls, report_failed_open};
use crate::commands::{self, Handoffs};
use crate::report::{self, Unit};
use crate::scene::{self, CHATS, FILES, mebibytes};
use crate::support::{Project, column};
use crate::timing::{Pair, Samples};
use crate::wire::Wire;
use jkz_proto::body::Draft;
use jkz_proto::event::{EventKind, Origin, Source};
use jkz_proto::record::Ending;
use jkz_proto::reply::{Health, Saved};
use jkz_proto::request::{self, AfterSave};
use jkz_proto::{RepoPath, WorktreePath};
use std::os::unix::fs::MetadataExt;
use std::path::Path;

const SNAPSHOTS: usize = 1_000;
const SAVES_A_CHAT: usize = 10;
/// With `EVENTS_A_TURN`, a hundred events a snapshot.
const TURNS_A_SAVE: usize = 4;
const EVENTS_A_TURN: usize = 25;
/// Above the numbers of the live chats and their saves.
const PAST: usize = 100_000;
const FACTOR: usize = 10;
const STEADY: f64 = 1.2;

/// Times as ratios to their baselines, except the search and the cold start.
struct Figures {
    hooks: Vec<(String, f64)>,
    list_of_eight: f64,
    list_of_all: f64,
    load: f64,
    search: f64,
    cold_start: f64,
    disk: f64,
    peak_memory: f64,
    failed_open: usize,
}

pub fn run() {
    report::group(
        "Growth: ten times the data, against 8 chats, 1,000 handoffs, 100,000 events and 5,000 files",
    );
    let (small, large) = (measure(1), measure(FACTOR));
    let row = |work: &str, unit: Unit, figure: fn(&Figures) -> f64, most: Option<f64>| {
        report::ratio(work, unit, figure(&large), figure(&small), most);
    };
    for ((name, large), (_, small)) in large.hooks.iter().zip(&small.hooks) {
        report::ratio(
            &format!("hook {name}, over `/bin/true`"),
            Unit::Times,
            *large,
            *small,
            Some(STEADY),
        );
    }
    let with_the_data = Some(FACTOR as f64);
    row(
        "`jkz list` of 8 rows, over `/bin/true`",
        Unit::Times,
        |figures| figures.list_of_eight,
        Some(STEADY),
    );
    row(
        "`jkz list` of 80 rows, over `/bin/true`",
        Unit::Times,
        |figures| figures.list_of_all,
        with_the_data,
    );
    row(
        "`jkz load TOKEN`, over its allowance",
        Unit::Times,
        |figures| figures.load,
        Some(STEADY),
    );
    row(
        "`jkz snapshots WORD`",
        Unit::Millis,
        |figures| figures.search,
        with_the_data,
    );
    row(
        "start, cold coordinator",
        Unit::Millis,
        |figures| figures.cold_start,
        None,
    );
    row(
        "disk",
        Unit::Mebibytes,
        |figures| figures.disk,
        with_the_data,
    );
    report::amount(
        "coordinator, peak resident",
        Unit::Mebibytes,
        large.peak_memory,
        Some(64.0),
    );
    report_failed_open(small.failed_open + large.failed_open);
}

fn measure(scale: usize) -> Figures {
    // The history comes before most of the files, since each save runs `git status`.
    let project = scene::project(100);
    fill(&project, SNAPSHOTS * scale);
    scene::add_files(&project, 100..FILES * scale);
    let disk = bytes_under(&project.state()) as f64 / f64::from(1 << 20);

    let mut chats = scene::chats(&project, CHATS);
    let list_of_eight = commands::list(&project, &chats).ratio();
    chats.extend((CHATS..CHATS * scale).map(|number| scene::chat(&project, number)));
    let mut calls = Calls::new(&project, &chats);
    calls.run(120);
    let failed_open = calls.verify();
    let list_of_all = commands::list(&project, &chats).ratio();
    let handoffs = Handoffs::measure(&project, 11);
    let search = search(&project);
    let peak_memory = mebibytes(project.coordinator(), "status", "VmHWM");

    let mut cold = Pair::default();
    for number in 2000..2005 {
        commands::stop_coordinator(&project);
        commands::start(&project, number, &mut cold).crash();
    }
    Figures {
        hooks: calls
            .times
            .iter()
            .map(|(name, pair)| (name.clone(), pair.ratio()))
            .collect(),
        load: handoffs.load.work.median() / handoffs.allowance(&handoffs.load),
        cold_start: cold.work.median(),
        list_of_eight,
        list_of_all,
        search,
        disk,
        peak_memory,
        failed_open,
    }
}

/// The median time of a search that finds one snapshot.
fn search(project: &Project) -> f64 {
    let mut times = Samples::default();
    for number in (0..SNAPSHOTS).step_by(SNAPSHOTS / 9) {
        let mut command = project.command(&project.binary);
        command.args(["--json", "snapshots", &format!("ticket{}x", PAST + number)]);
        assert_eq!(
            column(&times.run(command, b"").json()["snapshots"], "token").len(),
            1
        );
    }
    times.median()
}

fn fill(project: &Project, snapshots: usize) {
    const WRITERS: usize = 4;
    std::thread::scope(|scope| {
        for writer in 0..WRITERS {
            let mut wire = Wire::open(project);
            let chats = (writer..snapshots / SAVES_A_CHAT).step_by(WRITERS);
            scope.spawn(move || chats.for_each(|chat| past_chat(&mut wire, chat)));
        }
    });
    let health: Health = Wire::open(project).op("", request::Health {});
    assert_eq!(
        (health.snapshots, health.chats, health.store_error),
        (snapshots, 0, None)
    );
}

/// A whole chat, from its start to its end.
fn past_chat(wire: &mut Wire, chat: usize) {
    let (session, worktree) = (&scene::session(PAST + chat), wire.worktree.clone());
    wire.events(
        session,
        vec![EventKind::Started {
            source: Source::Startup,
            dir: worktree.to_string(),
        }],
    );
    for save in chat * SAVES_A_CHAT..(chat + 1) * SAVES_A_CHAT {
        let turns = save * TURNS_A_SAVE..(save + 1) * TURNS_A_SAVE;
        wire.events(
            session,
            turns.flat_map(|turn| past_turn(&worktree, turn)).collect(),
        );
        let mut draft = Box::new(Draft::read(scene::save_body(PAST + save)).unwrap());
        // Finding a symbol means parsing its file, which only slows the filling.
        draft
            .body
            .paths_to_keep
            .retain(|kept| kept.symbols.is_empty());
        let _: Saved = wire.op(
            session,
            request::Save {
                draft,
                then: AfterSave::Stay,
            },
        );
    }
    wire.events(
        session,
        vec![EventKind::Ended {
            how: Ending::Closed,
        }],
    );
}

fn past_turn(worktree: &WorktreePath, turn: usize) -> Vec<EventKind> {
    let text = format!(
        "Order {turn} is still a cent off. Look at how its discounts are summed, and try again."
    );
    let mut events = vec![EventKind::Prompted {
        text,
        origin: Origin::User,
    }];
    for step in 0..2 {
        let command = format!("pytest -q -k order_{turn}_{step}");
        events.push(EventKind::WillRun {
            command: command.clone(),
            cwd: worktree.to_string(),
            effects: Vec::new(),
            reads_only: false,
        });
        events.push(EventKind::Ran {
            command,
            failure: None,
            millis: Some(1),
            background: false,
            is_outcome_unknown: false,
            output: Default::default(),
            reads_only: false,
        });
    }
    let read = |step| EventKind::Read {
        files: vec![worktree.file(RepoPath::try_from(scene::path((turn + step) % 100)).unwrap())],
    };
    events.extend((events.len() + 1..EVENTS_A_TURN).map(read));
    let text = format!(
        "In order {turn} each line was rounded before the sum, and now only the total is. "
    )
    .repeat(6);
    events.push(EventKind::Answered {
        text,
        crons: None,
        background: None,
    });
    events
}

/// The space that a folder takes on the disk.
fn bytes_under(path: &Path) -> u64 {
    let inside = std::fs::read_dir(path)
        .into_iter()
        .flatten()
        .flatten()
        .map(|entry| bytes_under(&entry.path()));
    path.symlink_metadata()
        .map_or(0, |found| found.blocks() * 512)
        + inside.sum::<u64>()
}
