//! The user's changes, which `git add -A` or `git commit -a` would sweep up with a chat's own.

use super::reach::Reach;
use super::rules::harm;
use crate::model::ownership::Ledger;
use crate::record::changes::record_of;
use jkz_proto::event::Scope;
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
        let is_in = |scope| Reach { scope, ..*reach }.reaches(&file, head.as_deref(), false);
        if paths.len() < FOUND
            && (own.contains(&file) || !named.contains(&file.on_disk()))
            && is_in(reach.scope)?
            && (is_in(Scope::Unstaged)? || is_in(Scope::Untracked)?)
            && record_of(hub, &file)
                .ledger()
                .is_some_and(|ledger| is_users(&ledger))
        {
            paths.push(file.path);
        }
    }
    let is_harmful = !paths.is_empty();
    Ok(is_harmful.then(|| hub.with(|state| harm(state, session, HarmKind::CommitUsers, paths))))
}

fn is_users(ledger: &Ledger) -> bool {
    ledger
        .shares
        .iter()
        .any(|share| share.author == AuthorId::NOBODY)
}
