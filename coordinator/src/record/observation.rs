//! From a file as it was found on disk to the steps that its ledger is to take.

use super::file::Refresh;
use crate::model::ownership::{Content, Ownership, PendingCallPolicy, Stat, Step};
use crate::model::stamp::Stamp;
use jkz_proto::RepoFile;
use jkz_weave::lines::{AuthorId, Owner};

/// A worktree gets no new ledgers for inferred changes past these counts: for changes that are nobody's, and for any.
pub(super) const UNOWNED_LEDGERS: usize = 200;
/// Nor does a larger file get one for changes that are nobody's: it is most often a log, and would be stored anew each time.
pub(super) const UNOWNED_BYTES: usize = 256 << 10;
pub(super) const LEDGERS: usize = 10_000;

/// A file as a scan or the guard has found it.
pub(super) struct DiskObservation {
    pub content: Content,
    /// Its text, if an edit of it is under way.
    pub text: String,
    /// When it last changed.
    pub at: Stamp,
    pub now: Stamp,
    /// It is large, and git does not track it.
    pub is_like_a_log: bool,
}

/// The steps from the file's ledger to what was seen. None if it has no ledger, and is not to get one now.
pub(super) fn steps_to(
    ownership: &mut Ownership,
    file: &RepoFile,
    seen: DiskObservation,
    how: Refresh,
) -> Option<Vec<Step>> {
    let known: Option<Option<Stat>> = ownership.ledgers.get(file).map(|ledger| ledger.stat);
    let no_steps = known.is_some().then(Vec::new);
    if known == Some(seen.content.stat)
        || ownership.is_being_edited(file, how.except, &seen.text, seen.now)
    {
        return no_steps;
    }
    let Some(mut by) = ownership.infer_owner(file, seen.at, how.policy) else {
        return no_steps;
    };
    let mut steps = steps_before_commands(ownership, file, known.flatten(), seen.at);
    let recorded = steps
        .last()
        .map_or(known.flatten(), |step| step.content.stat)
        .map(|stat| stat.changed);
    let suspects = ownership.suspects(file, recorded, seen.at, &mut by);
    if known.is_none() {
        if steps.is_empty() && ownership.passed_over.has(file) {
            by = Owner::NOBODY;
        }
        let room = if by.author == AuthorId::NOBODY && steps.is_empty() {
            UNOWNED_LEDGERS
        } else {
            LEDGERS
        };
        let is_log = by.author == AuthorId::NOBODY && suspects.len() < 2 && seen.is_like_a_log;
        if is_log || ownership.ledgers.count_in(&file.worktree) > room {
            ownership.passed_over.add(file);
            return None;
        }
    }
    steps.push(Step {
        content: seen.content,
        by,
        suspects,
    });
    Some(steps)
}

/// Steps to the states that the file was seen in before commands, where those are newer than its ledger.
pub(super) fn steps_before_commands(
    ownership: &mut Ownership,
    file: &RepoFile,
    known: Option<Stat>,
    until: Stamp,
) -> Vec<Step> {
    let mut steps = Vec::new();
    for content in ownership.spans.take_seen(file, until) {
        let at = content.stat.unwrap_or_default().changed;
        if known.is_none_or(|known| known.changed < at) {
            let mut by = ownership
                .infer_owner(file, at, PendingCallPolicy::Dismiss)
                .unwrap_or(Owner::NOBODY);
            let suspects = ownership.suspects(file, known.map(|known| known.changed), at, &mut by);
            steps.push(Step {
                content,
                by,
                suspects,
            });
        }
    }
    steps
}
