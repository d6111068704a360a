//! Whose changes git's index holds, in a file that several have changed.

use super::reach::Victims;
use super::targets::Target;
use crate::hub::Hub;
use crate::record::changes::record_of;
use crate::record::file::checked_out;
use jkz_proto::{FileMode, RepoPath, Result, SessionId};
use jkz_weave::lines::AuthorId;

/// This many of each neighbour's staged files are read. The rest are assumed to hold its changes.
const READ_FILES: usize = 64;

/// Those of the neighbours' staged files in which some of their changes are staged.
pub fn holding_theirs(hub: &Hub, target: &Target, victims: Victims) -> Result<Victims> {
    let mut harmed = Victims::new();
    for (owner, paths) in victims {
        for (index, path) in paths.into_iter().enumerate() {
            if index >= READ_FILES || holds_changes_of(hub, target, &path, &owner)? {
                harmed.entry(owner.clone()).or_default().push(path);
            }
        }
    }
    Ok(harmed)
}

fn holds_changes_of(
    hub: &Hub,
    target: &Target,
    path: &RepoPath,
    owner: &SessionId,
) -> Result<bool> {
    let known = record_of(hub, &target.worktree.file(path.clone())).open()?;
    let (Some(known), Some(staged)) = (known, target.reader.staged(path.as_str())?) else {
        return Ok(true);
    };
    let theirs: Vec<AuthorId> = hub.with(|state| {
        let authors = &state.ownership.authors;
        authors
            .doubts_of(owner)
            .chain([authors.of(owner)])
            .collect()
    });
    let set_the_mode = known
        .ledger
        .mode_by
        .is_some_and(|maker| theirs.contains(&maker.author));
    let has_their_mode = set_the_mode
        && known.ledger.base.mode != FileMode::Absent
        && staged.entry.mode != known.ledger.base.mode;
    if staged.unmerged || known.ledger.large || has_their_mode {
        return Ok(true);
    }
    let content = checked_out(&target.reader, Some(&staged.entry), &known.present)?;
    Ok(known
        .weave()
        .exact_authors_in(&content.bytes)
        .is_none_or(|authors| theirs.iter().any(|author| authors.contains(author))))
}
