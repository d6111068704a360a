//! What a handoff or a checkpoint says of git.

use super::places;
use jkz_git::Status;
use jkz_proto::WorktreePath;
use jkz_proto::record::{GitState, Uncommitted};

const LISTED_FILES: usize = 200;

/// The git state of a status, without the files' hashes.
pub fn git_state(status: &Status) -> GitState {
    let listed = status
        .dirty
        .iter()
        .take(LISTED_FILES)
        .map(|dirty| Uncommitted {
            path: dirty.path.clone(),
            status: dirty.code.clone(),
            sha256: None,
        });
    let (branch, commit) = (status.head.branch.clone(), status.head.commit.clone());
    GitState {
        branch,
        commit: commit.map(|id| id.to_string()),
        uncommitted: listed.collect(),
        more: status.dirty.len().saturating_sub(LISTED_FILES),
    }
}

pub fn with_hashes(mut git: GitState, worktree: &WorktreePath) -> GitState {
    for file in &mut git.uncommitted {
        file.sha256 = places::sha256_of(worktree, &file.path);
    }
    git
}
