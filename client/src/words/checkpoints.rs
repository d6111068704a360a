//! The wording of checkpoints.

use jkz_proto::record::Checkpoint;
use jkz_proto::text::{short_hash, some_of};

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
