//! The user's changes, which `git add -A` or `git commit -a` would sweep up with a chat's own.

use super::reach::Reach;
use super::rules::harm;
use crate::model::ownership::Ledger;
use crate::record::changes::record_of;
use crate::record::file::checked_out;
use jkz_proto::reply::{Harm, HarmKind};
use jkz_proto::{RepoFile, Result};
use jkz_weave::lines::AuthorId;
use std::collections::BTreeSet;
use std::path::PathBuf;

/// So many of the user's files are looked at, and the search ends once it has found so many.
const SEARCHED: usize = 200;
const FOUND: usize = 8;

/// A file that is the user's alone is meant if it is `named`, and so is all when the chat has no changes or git is merging.
pub fn harm_of_staging(reach: &Reach, named: &[PathBuf]) -> Result<Option<Harm>> {
    let Reach {
        hub,
        session,
        target,
        ..
    } = *reach;
    let (own, candidates) = hub.with(|state| {
        let ownership = &state.ownership;
        let is_here = |file: &&RepoFile| file.worktree == target.worktree;
        let own = ownership
            .files_of(session)
            .chain(ownership.edits_of(session));
        let own = BTreeSet::from_iter(own.filter(is_here).cloned());
        let recorded = ownership.ledgers.in_worktree(&target.worktree);
        let recorded = recorded
            .filter(|(_, ledger)| is_users(ledger))
            .map(|(file, _)| file);
        let all = recorded.chain(ownership.unrecorded.all().map(|(file, _)| file));
        let reached = all
            .filter(is_here)
            .filter(|file| reach.paths.matches(file.path.as_str()));
        (own, BTreeSet::from_iter(reached.take(SEARCHED).cloned()))
    });
    let git = target.reader.git();
    if own.is_empty() || git.operation().is_some() {
        return Ok(None);
    }
    let (head, mut paths) = (git.head().commit, Vec::new());
    for file in candidates {
        if paths.len() < FOUND
            && (own.contains(&file) || !named.contains(&file.on_disk()))
            && reach.reaches(&file, head.as_deref(), false)?
            && has_unstaged_changes_of_the_user(reach, &file)?
        {
            paths.push(file.path);
        }
    }
    let is_harmful = !paths.is_empty();
    Ok(is_harmful.then(|| hub.with(|state| harm(state, session, HarmKind::CommitUsers, paths))))
}

fn has_unstaged_changes_of_the_user(reach: &Reach, file: &RepoFile) -> Result<bool> {
    let Some(known) = record_of(reach.hub, file)
        .open()?
        .filter(|known| is_users(&known.ledger))
    else {
        return Ok(false);
    };
    let reader = &reach.target.reader;
    let staged = reader
        .staged(file.path.as_str())?
        .map(|staged| staged.entry);
    let staged = checked_out(reader, staged.as_ref(), &known.present)?;
    if staged.bytes == known.present {
        return Ok(staged.mode.exists() != known.ledger.present.mode.exists());
    }
    Ok(known
        .weave()
        .authors_missing_from(&staged.bytes)
        .contains(&AuthorId::NOBODY))
}

fn is_users(ledger: &Ledger) -> bool {
    ledger
        .shares
        .iter()
        .any(|share| share.author == AuthorId::NOBODY)
}
