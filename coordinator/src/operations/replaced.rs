//! The user's text that a chat has replaced, and that comes back when the chat's changes are taken out.

use super::planner::Planner;
use crate::model::ownership::{Loss, Opened};
use crate::record::changes::record_of;
use jkz_proto::{RepoPath, Result};
use jkz_weave::lines::{AuthorId, Owner, merge_texts};
use std::sync::Arc;

struct Replaced {
    loss: Loss,
    /// The file just before, without that text and with it.
    texts: [Arc<[u8]>; 2],
}

/// What the caller has replaced in this file, newest first.
fn replaced_in(planner: &Planner, path: &RepoPath) -> Result<Vec<Replaced>> {
    let file = planner.file(path);
    let (record, own) = (record_of(planner.hub, &file), planner.owner().author);
    let mut all = Vec::new();
    for loss in record.ledger().unwrap_or_default().losses.into_iter().rev() {
        let by = planner
            .hub
            .with(|state| state.ownership.authors.current(loss.by));
        if !loss.quiet
            && !loss.owner.author.is_a_chats()
            && by == own
            && let Some(without) = record.text(loss.without.text.as_ref())?
            && let Some(with) = record.text(loss.with.text.as_ref())?
        {
            all.push(Replaced {
                loss,
                texts: [without, with],
            });
        }
    }
    Ok(all)
}

/// `known` with that text back. Also returns its losses.
pub fn with_replaced_text(
    planner: &Planner,
    path: &RepoPath,
    mut known: Opened,
) -> Result<(Opened, Vec<Loss>)> {
    let mut returned = Vec::new();
    for Replaced {
        loss,
        texts: [without, with],
    } in replaced_in(planner, path)?
    {
        if let Some(merged) = merge_texts(&known.present, &without, &with) {
            let mode = Some(known.ledger.present.mode).filter(|mode| mode.exists());
            let by = Owner {
                inferred: false,
                ..loss.owner
            };
            known = known.changed_to(merged.into(), mode.unwrap_or(loss.with.mode), by);
            returned.push(loss);
        }
    }
    Ok((known, returned))
}

/// `known` with the user's lines in which the caller has replaced words as the caller's, so that they come back whole.
pub fn with_touched_up_lines(planner: &Planner, path: &RepoPath, known: &Opened) -> Result<Opened> {
    let (mut weave, owner) = (known.weave(), planner.owner());
    for Replaced {
        texts: [without, with],
        ..
    } in replaced_in(planner, path)?
    {
        for line in weave.touched_up([&without, &with]) {
            weave.give((line, line), |author| author == AuthorId::NOBODY, owner);
        }
    }
    let mut given = known.clone();
    given.ledger.runs = weave.runs();
    Ok(given)
}
