//! Merging changes that have left a file back into it, wherever it is now.

use super::planner::{Current, Planner};
use crate::model::ownership::encoding::with_endings_of;
use crate::model::ownership::{Content, Opened};
use jkz_proto::reply::SkipReason;
use jkz_proto::{CommitId, FileMode, RepoPath, Result};
use jkz_weave::lines::{Owner, merge_texts};

/// Merging the step from `without` to `with` brings it back.
pub struct Returning {
    pub owner: Owner,
    pub without: Content,
    pub with: Content,
    /// Two texts that differ by the same change, and lack what stood around it.
    pub alone: Vec<Content>,
}

/// How the changes are to come back.
#[derive(Clone, Copy)]
pub struct MergeOptions<'a> {
    /// Where HEAD was when they left, if that is known.
    pub since: Option<&'a CommitId>,
    /// Lines that have been committed over them get conflict markers too. Otherwise the commit has settled them.
    pub despite_commits: bool,
    /// A file that has been deleted since comes back. Otherwise that deletion is a conflict.
    pub despite_deletion: bool,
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
        planner.follow_file(
            path,
            &first.without.bytes,
            first.owner.author,
            options.since,
        )?
    } else {
        planner.follow_folder(path, options.since)?
    };
    let now = planner.open(&path)?;
    if let Some(why) = obstacle(planner, &now, changes, options) {
        planner.skip(&path, why);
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

/// Why the changes cannot come back, even with conflict markers.
fn obstacle(
    planner: &Planner,
    now: &Current,
    changes: &[Returning],
    options: MergeOptions,
) -> Option<SkipReason> {
    let (content, first) = (now.known.content(), changes.first()?);
    if planner.is_blocked(&now.path) || planner.expected.contains_key(&now.path) {
        return Some(SkipReason::InTheWay);
    }
    if now.is_large() {
        return Some(SkipReason::UnreadableOrTooLarge);
    }
    if !content.mode.exists() {
        let is_conflict =
            !options.despite_deletion && first.without.mode.exists() && first.with.mode.exists();
        return is_conflict.then_some(SkipReason::DeletedSince);
    }
    // A link has no lines to merge.
    let has_link = content.mode == FileMode::Link
        || changes
            .iter()
            .any(|change| change.with.mode == FileMode::Link);
    let has_changed = !content.is_same(&first.without) && !content.is_same(&first.with);
    (has_link && has_changed).then_some(SkipReason::InTheWay)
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
    // Two files that were made apart are not joined end to end.
    let are_strangers =
        !change.without.mode.exists() && without.is_empty() && !ours.is_empty() && *ours != with;
    if !are_strangers && let Some(merged) = merge_texts(ours, &without, &with) {
        return Ok(Some(merged));
    }
    if let [without, with] = &change.alone[..]
        && let Some(merged) =
            merge_texts(ours, &without.bytes, &with.bytes).filter(|_| !are_strangers)
    {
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
