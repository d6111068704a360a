//! Planning to take one chat's changes out of the shared files.

use super::planner::{Planner, Safety};
use crate::handlers::own_work::mode_with;
use crate::hub::RequestContext;
use crate::model::client::Label;
use crate::model::ownership::PendingCallPolicy;
use crate::record::scan;
use jkz_proto::reply::{Plan, SkipReason};
use jkz_proto::request::{Answer, Discard};
use jkz_proto::{FileMode, Refusal, RepoPath, Result};
use jkz_weave::lines::Owner;
use std::collections::BTreeSet;
use std::sync::Arc;

impl Answer<Discard> for RequestContext<'_> {
    fn answer(&self, Discard { paths: named }: Discard) -> Result<Plan> {
        let Self { hub, caller } = *self;
        if caller.session.is_anonymous() {
            return Err(Refusal::NotFromAChat.into());
        }
        let mut planner = Planner::new(*self)?;
        scan::scan(
            hub,
            &planner.reader,
            &caller.worktree,
            PendingCallPolicy::Dismiss,
        )?;
        let is_named =
            |path: &RepoPath| named.is_empty() || named.iter().any(|folder| path.is_under(folder));
        let paths: BTreeSet<RepoPath> = hub.with(|state| {
            let here = state
                .ownership
                .files_of(&caller.session)
                .filter(|file| file.worktree == caller.worktree);
            here.map(|file| file.path.clone())
                .filter(is_named)
                .collect()
        });
        for path in &paths {
            if hub.with(|state| {
                state.agents.is_anothers(
                    &caller.session,
                    &caller.worktree.file(path.clone()),
                    state.now,
                )
            }) {
                planner.skip(path, SkipReason::AgentAtWork);
            } else {
                take_out(&mut planner, path)?;
            }
        }
        planner.finish(Safety {
            name: "pre-discard",
            label: Label::BeforeCommand("jkz discard"),
            moved_to: None,
        })
    }
}

fn take_out(planner: &mut Planner, path: &RepoPath) -> Result<()> {
    let (now, owner) = (planner.open(path)?, planner.caller());
    if now.known.ledger.large || now.known.base.starts_with(b"\0large") {
        planner.skip(path, SkipReason::UnreadableOrTooLarge);
        return Ok(());
    }
    let weave = now.known.weave();
    let mut rest = weave.select(|author| author != owner.author);
    let dependent_fragments = rest.dependent_fragments();
    for words in &dependent_fragments {
        rest.take_along(&words.lines, &[]);
    }
    if !dependent_fragments.is_empty() {
        planner.skip(path, SkipReason::BuiltOn);
    }
    let content: Arc<[u8]> = rest.content().into();
    let mode = mode_with(&now.known.ledger, |author| author != owner.author, &content);
    if mode != FileMode::Absent && planner.is_blocked(path) {
        planner.skip(path, SkipReason::InTheWay);
        return Ok(());
    }
    let exact = now.known.with_present(content.clone(), rest.runs_alone());
    let mut after = exact.unwrap_or_else(|| now.known.changed_to(content, mode, owner));
    after.ledger.present.mode = mode;
    // A file that this chat made stays for the sake of the lines that others have put in it.
    if after
        .ledger
        .mode_by
        .is_some_and(|maker| maker.author == owner.author)
    {
        after.ledger.mode_by = rest.additions(true).first().map(|&(_, author)| Owner {
            author,
            inferred: false,
        });
    }
    planner.put(&now, after, Some(owner))
}
