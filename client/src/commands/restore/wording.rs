//! A checkpoint beside the present, and a restore that is done.

use crate::text::{Text, lines};
use crate::words::checkpoints::{limits, place};
use crate::words::operations::{file_rows, left_alone, undo_line};
use crate::words::phrases::{ago, decision, labelled, or_blank, quote, section};
use crate::words::reasons;
use jkz_proto::reply::RestorePlan;
use jkz_proto::text::{count, some_of};

fn namesakes(plan: &RestorePlan) -> Text {
    let older: Vec<String> = plan
        .namesakes
        .iter()
        .map(|one| format!("{} ({})", one.id, ago(one.created_at)))
        .collect();
    let older =
        (!older.is_empty()).then(|| format!("Others of that name: {}.", some_of(&older, 6)));
    let foreign = plan.foreign.then(|| {
        format!(
            "It was taken in another worktree, {}.",
            or_blank(&plan.checkpoint.worktree)
        )
    });
    lines![foreign, older]
}

pub fn preview(plan: &RestorePlan) -> Text {
    let checkpoint = &plan.checkpoint;

    let then: Vec<&String> = checkpoint
        .git
        .iter()
        .flat_map(|git| &git.uncommitted)
        .map(|file| &file.path)
        .collect();
    let ahead = plan
        .commits_ahead
        .map(|ahead| format!(", {} ahead of it", count(ahead, "commit")))
        .unwrap_or_default();
    let command =
        |flag: &str, does: &str| format!("jkz restore {} {flag:<9} {does}", checkpoint.id);
    let has_commit = plan.commits_ahead.is_some();
    let branch = plan.elsewhere.as_ref().map_or(
        "a new branch at its commit, with its uncommitted work".into(),
        |why| {
            format!(
                "a new branch at its commit, in a new worktree since {}",
                reasons::elsewhere(why)
            )
        },
    );
    let ways = [
        plan.has_others_changes.then(|| {
            command(
                "--code --mine",
                "only your changes back; others have changed files too",
            )
        }),
        (has_commit || checkpoint.files.is_some())
            .then(|| command("--diff", "what has changed since")),
        checkpoint
            .files
            .as_ref()
            .map(|_| command("--code", "the files back as they were; HEAD stays")),
        has_commit.then(|| command("--branch", &branch)),
    ];
    lines![
        format!(
            "Checkpoint {} ({}), taken {} ({})",
            quote(&checkpoint.name, 256),
            checkpoint.id,
            ago(checkpoint.created_at),
            checkpoint.created_at.local().format("%Y-%m-%d %H:%M")
        ),
        namesakes(plan),
        labelled("Summary", &checkpoint.summary, 2000),
        labelled("Notes", &checkpoint.notes, 2000),
        section(
            "Decisions",
            plan.context
                .iter()
                .flat_map(|body| &body.decisions)
                .rev()
                .take(8)
                .map(|one| quote(&decision(one), 300)),
        ),
        section(
            "Next steps",
            plan.context
                .iter()
                .flat_map(|body| &body.next_steps)
                .take(8)
                .map(|step| quote(step, 300)),
        ),
        labelled("Working directory", &checkpoint.directory, 2000),
        place(checkpoint).map(|place| {
            format!(
                "Then: {place}; uncommitted: {}",
                if then.is_empty() {
                    "nothing".into()
                } else {
                    some_of(&then, 15)
                }
            )
        }),
        plan.trees.first().map(|_| format!(
            "Now: {}{ahead}",
            plan.branch.as_deref().unwrap_or("detached")
        )),
        limits(checkpoint),
        section("--code would", file_rows(&plan.report.files)).or(checkpoint
            .files
            .as_ref()
            .map(|_| "--code would change no file.")),
        (!plan.by_no_chat.is_empty()).then(|| format!(
            "No chat changed these, so they may hold a person's work: {}.",
            some_of(&plan.by_no_chat, 20)
        )),
        left_alone(&plan.report.skipped),
        checkpoint
            .token
            .as_ref()
            .map(|token| format!("Its chat's context: jkz load {token}")),
        section(
            "No file has changed. To go further",
            ways.into_iter().flatten()
        ),
    ]
}

pub fn restored(plan: &RestorePlan) -> Text {
    let name = format!(
        "{} ({})",
        quote(&plan.checkpoint.name, 256),
        plan.checkpoint.id
    );
    lines![
        section(&format!("Restored {name}"), file_rows(&plan.report.files))
            .or(format!("No file needed changing for {name}.")),
        namesakes(plan),
        plan.report
            .switched_to
            .as_ref()
            .map(|branch| format!("Now on {branch}.")),
        left_alone(&plan.report.skipped),
        undo_line(&plan.report),
    ]
}
