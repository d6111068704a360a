//! Merging changes that have left a file back into it, wherever it is now.

use super::planner::Planner;
use crate::model::ownership::{Content, Opened};
use crate::record::disk::with_endings_of;
use jkz_proto::reply::SkipReason;
use jkz_proto::{CommitId, FileMode, RepoPath, Result};
use jkz_weave::lines::{Owner, merge_texts};

/// Merging the step from `without` to `with` brings it back.
pub struct Returning {
    pub owner: Owner,
    pub without: Content,
    pub with: Content,
}

/// How the changes are to come back.
#[derive(Clone, Copy)]
pub struct MergeOptions<'a> {
    /// Where HEAD was when they left, if that is known.
    pub since: Option<&'a CommitId>,
    /// Lines that have been committed over them get conflict markers too. Otherwise the commit has settled them.
    pub despite_commits: bool,
}

/// False if the file is skipped.
pub fn merge_back(
    planner: &mut Planner,
    path: &RepoPath,
    changes: &[Returning],
    options: MergeOptions,
) -> Result<bool> {
    let Some(first) = changes.first() else {
        return Ok(true);
    };
    let path = if first.without.mode.exists() {
        planner.follow_file(path, &first.without.bytes, options.since)?
    } else {
        planner.follow_folder(path, options.since)?
    };
    let now = planner.open(&path)?;
    let changes_kind = |change: &Returning| {
        let modes = [now.mode(), change.with.mode];
        modes.iter().all(|mode| mode.exists())
            && (modes[0] == FileMode::Link) != (modes[1] == FileMode::Link)
    };
    if planner.is_blocked(&path)
        || planner.expected.contains_key(&path)
        || changes.iter().any(changes_kind)
    {
        planner.skip(&path, SkipReason::InTheWay);
        return Ok(false);
    }
    if now.is_large() {
        planner.skip(&path, SkipReason::UnreadableOrTooLarge);
        return Ok(false);
    }
    let mut after: Opened = (*now.known).clone();
    for change in changes {
        if let Some(bytes) = merged_text(planner, &path, &after, change, options)? {
            after = with_change(after, bytes, change);
        }
    }
    planner.put(&now, after, None)?;
    Ok(true)
}

/// Whether it is a committed file that has been deleted. That comes back whole, with the changes in it.
fn is_deleted(known: &Opened) -> bool {
    !known.ledger.present.mode.exists() && known.ledger.base.mode.exists()
}

/// None if the change is not to come back.
fn merged_text(
    planner: &mut Planner,
    path: &RepoPath,
    known: &Opened,
    change: &Returning,
    options: MergeOptions,
) -> Result<Option<Vec<u8>>> {
    let [without, with] = [&change.without, &change.with]
        .map(|side| with_endings_of(&known.present, side.bytes.clone()));
    let ours = if is_deleted(known) {
        &known.base
    } else {
        &known.present
    };
    if let Some(merged) = merge_texts(ours, &without, &with) {
        return Ok(Some(merged));
    }
    match known.ledger.present.mode {
        FileMode::Absent => return Ok(Some(with.to_vec())),
        _ if !options.despite_commits && known.present == known.base => return Ok(None),
        FileMode::Link => return Ok(Some(with.to_vec())),
        _ => {}
    }
    let labels = ["-L", "now", "-L", "before", "-L", "recovered"];
    let (merged, has_markers) = planner
        .reader
        .git()
        .merge_text([&known.present, &without, &with], &labels)?;
    if has_markers && !planner.report.conflicted.contains(path) {
        planner.report.conflicted.push(path.clone());
    }
    Ok(Some(merged))
}

fn with_change(mut known: Opened, bytes: Vec<u8>, change: &Returning) -> Opened {
    let mut mode = known.ledger.present.mode;
    let changes_mode = !mode.exists() || change.with.mode != change.without.mode;
    if changes_mode && (change.with.mode.exists() || bytes.is_empty()) {
        mode = change.with.mode;
    }
    if is_deleted(&known) && mode.exists() {
        known = known.changed_to(known.base.clone(), known.ledger.base.mode, Owner::NOBODY);
    }
    known.changed_to(
        bytes.into(),
        mode,
        Owner {
            inferred: false,
            ..change.owner
        },
    )
}
