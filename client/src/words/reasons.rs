//! Reasons that the coordinator gives as data and that several commands show.

use jkz_proto::reply::{Alert, Elsewhere, StillNeeded, Worktree};
use jkz_proto::text::{count, some_of};
use serde::Serialize;
use serde_json::{Value, json};

pub fn elsewhere(why: &Elsewhere) -> String {
    match why {
        Elsewhere::NoFiles => "the checkpoint holds no files".into(),
        Elsewhere::Operation(operation) => format!("a {operation} is under way here"),
        Elsewhere::SharedWith(chats) => {
            format!("this worktree is shared with {}", some_of(chats, 4))
        }
        Elsewhere::EditedBy(chat) => format!("{chat} has edited files here"),
    }
}

pub fn alert(alert: &Alert) -> String {
    match alert {
        Alert::StoreLost {
            set_aside,
            claims,
            saves,
            checkpoints,
        } => {
            let what = match set_aside {
                Some(file) => format!("was damaged and is set aside as {file}"),
                None => "was missing".into(),
            };
            format!(
                "jkz's store {what}. {}, {} and {} came back from their copies; journals, automatic handoffs and line owners start afresh.",
                count(*claims, "claim"),
                count(*saves, "save"),
                count(*checkpoints, "checkpoint")
            )
        }
        Alert::NotRecording { cause } => {
            format!("jkz cannot record this chat for now: {cause}. Run `jkz doctor`.")
        }
        Alert::Worded(words) => words.clone(),
    }
}

/// Why a worktree is not safe to remove.
pub fn still_needed(worktree: &Worktree) -> Option<String> {
    Some(match worktree.needed.as_ref()? {
        StillNeeded::Main => "the main worktree".into(),
        StillNeeded::InUse => format!("in use by {}", some_of(&worktree.chats, 4)),
        StillNeeded::Locked => "locked".into(),
        StillNeeded::Uncommitted { files } => count(*files, "uncommitted file"),
        StillNeeded::NotMerged { into } => format!("not merged into {into}"),
        StillNeeded::GitCannotTell => "git cannot tell".into(),
    })
}

pub fn safe_to_remove(worktree: &Worktree) -> String {
    match &worktree.ignored_only_here[..] {
        [] => "safe to remove".into(),
        files => format!(
            "safe to remove, but for ignored files that exist only there ({})",
            some_of(files, 8)
        ),
    }
}

pub fn worktree_json(worktree: &Worktree) -> Value {
    let mut json = json!(worktree);
    replace_field(&mut json, "needed", "reason", still_needed(worktree));
    json
}

/// `--json` gives reasons in words. This puts `words` under the name `shown`, in place of the field `data`.
pub fn replace_field(json: &mut Value, data: &str, shown: &str, words: impl Serialize) {
    jkz_proto::json::take(json, &[data]);
    json[shown] = json!(words);
}
