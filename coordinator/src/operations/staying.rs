//! What has to stay when a chat's changes are taken out, since others' lines need it.

use super::planner::Planner;
use crate::record::needs::{all_changed, with_parts};
use jkz_proto::{RepoPath, Result};
use jkz_weave::lines::Run;
use jkz_weave::needs::keep_needed;
use std::collections::BTreeMap;
use std::sync::Arc;

/// What is left of a file.
pub struct Rest {
    /// The text that this was worked out for.
    pub of: Arc<[u8]>,
    pub content: Vec<u8>,
    pub runs: Vec<Run>,
    /// It has more of the chat's than layout.
    pub is_needed: bool,
}

/// For each file that `is_meant` and in which anything is left. Changes that the chat keeps elsewhere are its own affair.
pub fn what_stays(
    planner: &Planner,
    is_meant: impl Fn(&RepoPath) -> bool,
) -> Result<BTreeMap<RepoPath, Rest>> {
    let (own, worktree) = (planner.owner().author, &planner.part.worktree);
    let mut files = all_changed(planner.hub, worktree, |_, author| author != own)?;
    files.retain(|file| is_meant(&file.path) || !file.chosen.is_empty());
    if files.iter().all(|file| file.chosen.is_empty()) {
        return Ok(BTreeMap::new());
    }
    for file in files.iter_mut().filter(|file| !is_meant(&file.path)) {
        file.chosen.insert(own);
    }
    let head = Vec::from_iter(planner.part.head.commit.as_deref());
    Ok(with_parts(
        planner.hub,
        (worktree, &planner.reader),
        &files,
        &head,
        |parts, is_committed| {
            let needed = keep_needed(parts, is_committed);
            let mut rests = BTreeMap::new();
            for (at, (part, file)) in parts.iter().zip(&files).enumerate() {
                let (selection, is_needed) = (&part.selection, needed.contains(&at));
                if is_meant(&file.path) && (is_needed || !file.chosen.is_empty()) {
                    let (content, runs) = (selection.content(), selection.runs_alone());
                    rests.insert(
                        file.path.clone(),
                        Rest {
                            of: file.known.present.clone(),
                            content,
                            runs,
                            is_needed,
                        },
                    );
                }
            }
            rests
        },
    ))
}
