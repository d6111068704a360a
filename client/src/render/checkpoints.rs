//! Checkpoints, restores and recoveries.

use super::{ago, lines, quote, section, table};
use crate::ops::worktrees::NewWorktree;
use jkz_proto::record::Checkpoint;
use jkz_proto::text::{count, line, short_hash, some_of};
use jkz_proto::view::{RecoverPlan, RestorePlan, Skipped, Step};

const LISTED: usize = 40;

fn uncommitted_count(checkpoint: &Checkpoint) -> usize {
    checkpoint.git.as_ref().map_or(0, |git| git.uncommitted.len() + git.more)
}

fn place(checkpoint: &Checkpoint) -> Option<String> {
    let git = checkpoint.git.as_ref()?;
    Some(format!(
        "{} at {}",
        git.branch.as_deref().unwrap_or("detached"),
        git.commit.as_deref().map_or("no commit", short_hash)
    ))
}

/// What the checkpoint does not hold.
fn limits(checkpoint: &Checkpoint) -> Option<String> {
    match (&checkpoint.files, &checkpoint.source) {
        (None, Some(source)) => {
            Some(format!("It is imported from {source}, is not trusted, and holds no file contents."))
        }
        (None, None) => Some("This is not a git repository, so it is context only and holds no files.".into()),
        (Some(_), _) if checkpoint.incomplete => {
            Some("It is incomplete: the command may have begun before it was done.".into())
        }
        (Some(files), _) => (!files.left_out.is_empty()).then(|| {
            format!("Left out (over 10 MiB, unreadable or a repository of its own): {}.", some_of(&files.left_out, 10))
        }),
    }
}

pub fn taken(checkpoint: &Checkpoint) -> String {
    let holds = place(checkpoint)
        .map(|place| format!(": {place}, with {}", count(uncommitted_count(checkpoint), "uncommitted file")));
    lines([
        Some(format!("Checkpoint {} ({}){}.", quote(&checkpoint.name, 256), checkpoint.id, holds.unwrap_or_default())),
        limits(checkpoint),
    ])
}

pub fn list(checkpoints: &[Checkpoint]) -> String {
    if checkpoints.is_empty() {
        return "There are no checkpoints yet; `jkz checkpoint` takes one.".into();
    }
    let row = |one: &Checkpoint| {
        let files = match &one.files {
            None => "no file contents".into(),
            Some(_) if one.incomplete => "incomplete".into(),
            Some(_) => format!("{} changed", uncommitted_count(one)),
        };
        [
            one.id.clone(),
            line(&one.name, 60),
            ago(one.created_at),
            one.chat.clone(),
            place(one).unwrap_or_default(),
            files,
            line(&one.summary, 80),
        ]
    };
    let of_kind = |automatic: bool| {
        let rows: Vec<[String; 7]> = checkpoints.iter().filter(|one| one.automatic == automatic).map(row).collect();
        (!rows.is_empty()).then(|| table(["ID", "NAME", "TAKEN", "CHAT", "WHERE", "FILES", "SUMMARY"], rows))
    };
    lines([of_kind(false), section("Automatic", of_kind(true))])
}

fn steps(steps: &[Step]) -> Vec<String> {
    let verb = |step: &Step| {
        if step.mode == jkz_git::mode::ABSENT {
            "remove "
        } else if step.creates {
            "create "
        } else {
            "rewrite"
        }
    };
    let more = (steps.len() > LISTED).then(|| format!("and {} more (--json lists all)", steps.len() - LISTED));
    steps.iter().take(LISTED).map(|step| format!("{} {}", verb(step), line(&step.path, 200))).chain(more).collect()
}

fn skipped(skipped: &[Skipped]) -> Option<String> {
    let forced =
        skipped.iter().any(|one| one.chat.is_some()).then(|| "--force overrides what other chats have edited".into());
    section(
        "Left alone",
        skipped.iter().take(LISTED).map(|one| format!("{}: {}", line(&one.path, 200), one.reason)).chain(forced),
    )
}

fn namesakes(plan: &RestorePlan) -> Option<String> {
    let older: Vec<String> = plan.namesakes.iter().map(|one| format!("{} ({})", one.id, ago(one.created_at))).collect();
    let older = (!older.is_empty()).then(|| format!("Others of that name: {}.", some_of(&older, 6)));
    let foreign = plan.foreign.then(|| format!("It was taken in another worktree, {}.", plan.checkpoint.worktree));
    Some(lines([foreign, older])).filter(|text| !text.is_empty())
}

pub fn preview(plan: &RestorePlan) -> String {
    let checkpoint = &plan.checkpoint;
    let labelled = |label: &str, text: &str| (!text.is_empty()).then(|| format!("{label}: {}", quote(text, 2000)));
    let then: Vec<&String> = checkpoint.git.iter().flat_map(|git| &git.uncommitted).map(|file| &file.path).collect();
    let ahead = plan.commits_ahead.map(|ahead| format!(", {} ahead of it", count(ahead, "commit"))).unwrap_or_default();
    let command = |flag: &str, does: &str| format!("jkz restore {} {flag:<9} {does}", checkpoint.id);
    let has_commit = plan.commits_ahead.is_some();
    let branch =
        plan.elsewhere.as_ref().map_or("a new branch at its commit, with its uncommitted work".into(), |why| {
            format!("a new branch at its commit, in a new worktree since {why}")
        });
    let ways = [
        (has_commit || checkpoint.files.is_some()).then(|| command("--diff", "what has changed since")),
        checkpoint.files.as_ref().map(|_| command("--code", "the files back as they were; HEAD stays")),
        has_commit.then(|| command("--branch", &branch)),
    ];
    lines([
        Some(format!(
            "Checkpoint {} ({}), taken {} ({})",
            quote(&checkpoint.name, 256),
            checkpoint.id,
            ago(checkpoint.created_at),
            checkpoint.created_at.local().format("%Y-%m-%d %H:%M")
        )),
        namesakes(plan),
        labelled("Summary", &checkpoint.summary),
        labelled("Notes", &checkpoint.notes),
        section(
            "Decisions",
            plan.context
                .iter()
                .flat_map(|body| &body.decisions)
                .rev()
                .take(8)
                .map(|one| quote(&super::decision(one), 300)),
        ),
        section(
            "Next steps",
            plan.context.iter().flat_map(|body| &body.next_steps).take(8).map(|step| quote(step, 300)),
        ),
        labelled("Working directory", &checkpoint.directory),
        place(checkpoint).map(|place| {
            format!(
                "Then: {place}; uncommitted: {}",
                if then.is_empty() { "nothing".into() } else { some_of(&then, 15) }
            )
        }),
        plan.present.as_ref().map(|_| format!("Now: {}{ahead}", plan.branch.as_deref().unwrap_or("detached"))),
        limits(checkpoint),
        section("--code would", steps(&plan.steps))
            .or(checkpoint.files.as_ref().map(|_| "--code would change no file.".into())),
        skipped(&plan.skipped),
        checkpoint.token.as_ref().map(|token| format!("Its chat's context: jkz load {token}")),
        section("No file has changed. To go further", ways.into_iter().flatten()),
    ])
}

fn undo_line(safety: Option<&Checkpoint>) -> Option<String> {
    safety.map(|safety| format!("`jkz undo` returns to {} ({}), taken just before.", safety.name, safety.id))
}

pub fn restored(plan: &RestorePlan, branch: Option<&str>) -> String {
    let name = format!("{} ({})", quote(&plan.checkpoint.name, 256), plan.checkpoint.id);
    lines([
        section(&format!("Restored {name}"), steps(&plan.steps))
            .or_else(|| Some(format!("No file needed changing for {name}."))),
        namesakes(plan),
        branch.map(|branch| format!("Now on {branch}.")),
        skipped(&plan.skipped),
        undo_line(plan.safety.as_ref()),
    ])
}

pub fn recovered(plan: &RecoverPlan) -> String {
    let conflicts = (!plan.conflicted.is_empty()).then(|| {
        format!(
            "Those lines have changed since, so conflict markers are left to resolve in {}.",
            some_of(&plan.conflicted, 10)
        )
    });
    lines([
        section("Recovered", steps(&plan.steps)),
        conflicts,
        skipped(&plan.skipped),
        undo_line(plan.safety.as_ref()),
    ])
}

pub fn new_worktree(place: &NewWorktree) -> String {
    let copied = if place.copied.is_empty() {
        String::new()
    } else {
        format!(", with copies of {}", place.copied.join(" and "))
    };
    format!("Made {} on {}{copied}. Open a chat there with:\n  {}", place.path, place.branch, place.command)
}
