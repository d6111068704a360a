//! What a load found when it checked a handoff against the present, in words and as `--json`.

use crate::words::reader;
use crate::words::reasons::replace_field;
use jkz_proto::limits::FRESH_DAYS;
use jkz_proto::reply::{
    AnchorState, Caution, CommitState, Fact, FileState, LeaveCron, Load, NextAction, Place,
    PlaceNote, TestOutcome, TestState, Truth, Whereabouts,
};
use jkz_proto::text::{count, line, ranges, short_hash, some_of};
use serde::Serialize;
use serde_json::{Value, json};

/// `warnings` are the load's cautions in words, and those of the client.
pub fn to_json(load: &Load, warnings: &[String]) -> Value {
    let mut json = json!(load);
    let places: Vec<Value> = load.places.iter().map(place_json).collect();
    let crons: Vec<_> = load
        .crons_to_leave
        .iter()
        .map(|(job, why)| (job, leave_cron(why)))
        .collect();
    replace_field(&mut json, "cautions", "warnings", warnings);
    replace_field(
        &mut json,
        "next",
        "next_action",
        load.next.as_ref().map(next_action),
    );
    replace_field(&mut json, "places", "paths_to_keep", places);
    replace_field(&mut json, "crons_to_leave", "other_crons", crons);
    if let Some(drift) = &load.drift {
        let facts: Vec<Finding> = drift.checked.iter().map(finding).collect();
        replace_field(&mut json["drift"], "checked", "facts", facts);
    }
    json
}

fn place_json(place: &Place) -> Value {
    let mut json = json!(place);
    json["notes"] = json!(notes(place));
    json
}

pub fn caution(caution: &Caution) -> String {
    match caution {
        Caution::TooOld => {
            format!(
                "the newest handoff is over {FRESH_DAYS} days old; load it by its token, or with --force"
            )
        }
        Caution::NearMiss { token } => format!("no handoff has that token; did you mean {token}?"),
        Caution::Old { days } => format!("it was saved {days} days ago, so much may have changed"),
        Caution::OtherBranch { then, now } => {
            format!(
                "it was saved on branch {}, and this checkout is on {}",
                branch(then),
                branch(now)
            )
        }
        Caution::CommitNotInHistory { commit, lies } => {
            format!(
                "the saved commit {} {}",
                short_hash(commit),
                not_in_history(lies)
            )
        }
        Caution::PickedUpBy { chat } => {
            format!(
                "the chat {chat} has already picked this handoff up, and keeps what it took over"
            )
        }
        Caution::GaveBack { token } => {
            format!(
                "{token}, which this chat loaded before, waits again with its changes and claims; delete any task or cron that you made from it"
            )
        }
        Caution::Newer { token } => format!("its chat has a newer handoff, {token}"),
    }
}

pub fn next_action(action: &NextAction) -> String {
    match action {
        NextAction::Task(task) => line(task, 300),
        NextAction::ClearBlocker(blocker) => format!("Clear the blocker: {}", line(blocker, 300)),
        NextAction::FinishRequest => "Finish the last request, which got no answer".into(),
        NextAction::ReviewChanges => reader::either(
            "Review the uncommitted changes, then ask the user what comes next",
            "Review the uncommitted changes",
        )
        .into(),
        NextAction::AskUser => {
            reader::either("Ask the user what comes next", "None is recorded").into()
        }
    }
}

pub fn leave_cron(why: &LeaveCron) -> String {
    match why {
        LeaveCron::Imported => "imported, so ask the user before you create it".into(),
        LeaveCron::Durable => "durable, so it runs on by itself".into(),
        LeaveCron::Gone => "already recreated, or deleted".into(),
        LeaveCron::FiringHere => "already firing in this chat".into(),
        LeaveCron::HandedTo(chat) => format!("handed to {chat}"),
        LeaveCron::FiringUntilClosed => {
            "still firing in the old window; you will be told when that closes".into()
        }
        LeaveCron::FiringIn(chat) => format!("still firing in {chat}"),
        LeaveCron::Missed => "its one run was missed".into(),
        LeaveCron::Orphaned => "orphaned; the chat that takes this work over recreates it".into(),
    }
}

/// A fact in words.
#[derive(Serialize)]
pub struct Finding {
    pub what: String,
    pub status: Truth,
    pub detail: String,
}

pub fn finding(fact: &Fact) -> Finding {
    let found = |what: &str, detail: &str| Finding {
        what: what.into(),
        status: fact.truth(),
        detail: detail.into(),
    };
    match fact {
        Fact::NoGit => found("branch and commit", "there is no git state to compare"),
        Fact::BranchNotSaved => found("branch", "none was saved"),
        Fact::Branch { then, now } => {
            let detail = if then == now {
                String::new()
            } else {
                format!("now {}", branch(now))
            };
            found(&format!("branch {}", branch(then)), &detail)
        }
        Fact::Commit { commit, state } => found(
            &format!("commit {}", commit.as_deref().map_or("(none)", short_hash)),
            &commit_state(state),
        ),
        Fact::Uncommitted { path, state } => {
            found(&format!("uncommitted {path}"), &file_state(state))
        }
        Fact::Kept(place) => {
            let lines = if place.lines.is_empty() {
                String::new()
            } else {
                format!(":{}", ranges(&place.lines))
            };
            found(
                &format!("kept {}{lines}", place.path),
                &notes(place).join("; "),
            )
        }
        Fact::NoTestRun => found("last test run", "none was seen"),
        Fact::TestRun {
            command,
            outcome,
            state,
        } => {
            let outcome = match outcome {
                TestOutcome::Passed => "passed",
                TestOutcome::Failed => "failed",
                TestOutcome::Unknown => "ran, outcome unknown",
            };
            found(
                &format!("last test run (`{}` {outcome})", line(command, 60)),
                &test_state(state),
            )
        }
    }
}

fn branch(name: &Option<String>) -> &str {
    name.as_deref().unwrap_or("(detached)")
}

fn not_in_history(lies: &Whereabouts) -> String {
    let why = match lies {
        Whereabouts::Missing => "it is gone, or was never fetched".into(),
        Whereabouts::Rewritten => "it was rebased, amended or dropped".into(),
        Whereabouts::OnBranches(branches) => format!("it is unmerged, on {}", some_of(branches, 3)),
    };
    format!("is not in this checkout's history: {why}")
}

fn commit_state(state: &CommitState) -> String {
    match state {
        CommitState::NoneYet => "there is no commit yet".into(),
        CommitState::NotSaved => "none was saved".into(),
        CommitState::IsHead => String::new(),
        CommitState::Behind { commits } => format!("HEAD is {} ahead", count(*commits, "commit")),
        CommitState::NotInHistory(lies) => not_in_history(lies),
    }
}

fn file_state(state: &FileState) -> String {
    match state {
        FileState::NotRecorded => "its content was not recorded".into(),
        FileState::Same => String::new(),
        FileState::Committed => "committed since".into(),
        FileState::OnlyIn(worktree) => format!("that change is in {worktree}, not here"),
        FileState::LeftBehind => {
            "that change is not here: it stayed where the handoff was made, or has been committed with others".into()
        }
        FileState::Gone => "the file is gone".into(),
        FileState::ChangedAgain => "changed again".into(),
        FileState::RevertedOrCommitted => "reverted, or changed and committed".into(),
    }
}

fn test_state(state: &TestState) -> String {
    match state {
        TestState::OtherCheckout => "it ran in another checkout".into(),
        TestState::Current => "no file has changed since".into(),
        TestState::ChangedSince(paths) => format!("changed since: {}", some_of(paths, 5)),
    }
}

fn notes(place: &Place) -> Vec<String> {
    let words = |note: &PlaceNote| match note {
        PlaceNote::Missing => "missing, so skipped".into(),
        PlaceNote::OutsideWorktree => "outside the worktree, so skipped".into(),
        PlaceNote::OnlyWhereSaved => "only in the worktree that it was saved in".into(),
        PlaceNote::FileChanged => "changed".into(),
        PlaceNote::Within(name) => format!("in {name}"),
        PlaceNote::Symbol(name) => name.clone(),
        PlaceNote::Anchor { symbol, state } => {
            format!(
                "{} {}",
                symbol.as_deref().unwrap_or("the code"),
                anchor_state(*state)
            )
        }
    };
    place.notes.iter().map(words).collect()
}

fn anchor_state(state: AnchorState) -> String {
    match state {
        AnchorState::FoundAt(now) => format!("is at lines {}", ranges(&[now])),
        AnchorState::NotFound => "was not found".into(),
        AnchorState::Gone { was } => format!("is gone; it was at lines {}", ranges(&[was])),
        AnchorState::Changed => "changed".into(),
        AnchorState::Moved { was } => format!("moved from lines {}", ranges(&[was])),
        AnchorState::ChangedAndMoved { was } => {
            format!("changed, and was at lines {}", ranges(&[was]))
        }
    }
}
