//! The wording of checkpoints, and of plans that change files.

use super::phrases::section;
use crate::text::Text;
use jkz_proto::FileMode;
use jkz_proto::record::Checkpoint;
use jkz_proto::reply::{SkipReason, Skipped, Step};
use jkz_proto::text::{line, short_hash, some_of};
use serde_json::{Value, json};

const LISTED: usize = 40;

pub fn uncommitted_count(checkpoint: &Checkpoint) -> usize {
    checkpoint
        .git
        .as_ref()
        .map_or(0, |git| git.uncommitted.len() + git.more)
}

pub fn place(checkpoint: &Checkpoint) -> Option<String> {
    let git = checkpoint.git.as_ref()?;
    Some(format!(
        "{} at {}",
        git.branch.as_deref().unwrap_or("detached"),
        git.commit.as_deref().map_or("no commit", short_hash)
    ))
}

/// What the checkpoint does not hold.
pub fn limits(checkpoint: &Checkpoint) -> Option<String> {
    match (&checkpoint.files, &checkpoint.source) {
        (None, Some(source)) => Some(format!(
            "It is imported from {source}, is not trusted, and holds no file contents."
        )),
        (None, None) => {
            Some("This is not a git repository, so it is context only and holds no files.".into())
        }
        (Some(_), _) if checkpoint.incomplete => {
            Some("It is incomplete: the command may have begun before it was done.".into())
        }
        (Some(files), _) => (!files.left_out.is_empty()).then(|| {
            format!(
                "Left out (over 10 MiB, unreadable or a repository of its own): {}.",
                some_of(&files.left_out, 10)
            )
        }),
    }
}

pub fn step_rows(steps: &[Step]) -> Vec<String> {
    let verb = |step: &Step| {
        if step.mode == FileMode::Absent {
            "remove "
        } else if step.creates {
            "create "
        } else {
            "rewrite"
        }
    };
    let more = (steps.len() > LISTED)
        .then(|| format!("and {} more (--json lists all)", steps.len() - LISTED));
    steps
        .iter()
        .take(LISTED)
        .map(|step| format!("{} {}", verb(step), line(step.path.as_str(), 200)))
        .chain(more)
        .collect()
}

fn skip_reason(why: &SkipReason) -> String {
    match why {
        SkipReason::Submodule => "it is a submodule".into(),
        SkipReason::LeftOutOfCheckpoints => "it is left out of checkpoints".into(),
        SkipReason::IgnoredThen => "git ignored it then".into(),
        SkipReason::EditedSince(chat) => format!("{chat} has edited it since"),
        SkipReason::PlaceTaken => "an ignored or spared file is in its place".into(),
        SkipReason::UnreadableOrTooLarge => "it cannot be read, or is too large".into(),
        SkipReason::InTheWay => "a file or a folder is in its way; move that and try again".into(),
        SkipReason::ChangedSince => "those lines have changed again since".into(),
        SkipReason::AgentAtWork => {
            "another running agent of this chat has written there; take your own lines out with edits".into()
        }
        SkipReason::CommittedSince => "it has been committed since; --force changes it back all the same".into(),
        SkipReason::BuiltOn => "a line stays, since another has added words to it".into(),
        SkipReason::Failed(cause) => cause.clone(),
    }
}

pub fn skipped_json(skipped: &[Skipped]) -> Value {
    skipped
        .iter()
        .map(|one| json!({ "path": one.path, "reason": skip_reason(&one.why), "chat": one.chat }))
        .collect()
}

pub fn left_alone(skipped: &[Skipped]) -> Text {
    let mut rows: Vec<String> = skipped
        .iter()
        .take(LISTED)
        .map(|one| {
            format!(
                "{}: {}",
                line(one.path.as_str(), 200),
                skip_reason(&one.why)
            )
        })
        .collect();
    if skipped.iter().any(|one| one.chat.is_some()) {
        rows.push("--force overrides what other chats have edited".into());
    }
    section("Left alone", rows)
}

pub fn undo_line(safety: Option<&Checkpoint>) -> Option<String> {
    safety.map(|safety| {
        format!(
            "`jkz undo` returns to {} ({}), taken just before.",
            safety.name, safety.id
        )
    })
}
