//! Planning to take back only one chat's changes since a checkpoint.

use super::planner::{Current, Planner, Safety};
use crate::hub::RequestContext;
use crate::model::client::Label;
use crate::model::ownership::Content;
use crate::record::file::checked_out;
use jkz_proto::reply::{RestorePlan, SkipReason};
use jkz_proto::{FileMode, Refusal, RepoPath, Result};
use jkz_weave::lines::{AuthorId, diff, merge_texts, split};
use std::collections::HashSet;

/// `changed` are the files that differ from the checkpoint.
pub fn plan(
    asked: RequestContext,
    restore: RestorePlan,
    changed: Vec<RepoPath>,
) -> Result<RestorePlan> {
    let (RequestContext { hub, caller }, checkpoint) = (asked, &restore.checkpoint);
    let Some(trees) = checkpoint
        .files
        .as_ref()
        .filter(|_| !caller.session.is_anonymous())
    else {
        return Err(Refusal::NotFromAChat.into());
    };
    let mut planner = Planner::new(asked)?;
    let (owner, filtered) = (
        planner.caller(),
        planner.reader.git().list(trees.filtered.as_deref())?,
    );
    for path in changed
        .iter()
        .filter(|path| !trees.left_out.contains(&path.to_string()))
    {
        let file = caller.worktree.file(path.clone());
        let editors: Vec<_> = hub.with(|state| {
            state
                .ownership
                .touched_since(&file, checkpoint.created_at)
                .into_iter()
                .cloned()
                .collect()
        });
        if !editors.contains(&caller.session) {
            continue;
        }
        let now = planner.open(path)?;
        let then = match planner.reader.entry(&trees.work, path.as_str())? {
            Some(entry) if !filtered.contains(&entry.path) => Content {
                mode: entry.mode,
                bytes: planner.reader.blob(&entry.id)?.into(),
                ..Content::default()
            },
            entry => checked_out(&planner.reader, entry.as_ref(), &now.known.present)?,
        };
        let is_alone = editors.len() == 1
            && now
                .known
                .weave()
                .shares()
                .keys()
                .all(|author| *author == owner.author);
        let text = if is_alone {
            Some(then.bytes.to_vec())
        } else {
            without_own_since(&now, &then.bytes, owner.author)
        };
        let Some(text) = text.filter(|_| !now.known.ledger.large) else {
            planner.skip(path, SkipReason::BuiltOn);
            continue;
        };
        let mode = if is_alone || now.mode() == FileMode::Absent || text.is_empty() {
            then.mode
        } else {
            now.mode()
        };
        planner.put(&now, now.known.changed_to(text.into(), mode, owner), None)?;
    }
    let plan = planner.finish(Safety {
        name: "pre-restore",
        label: Label::BeforeRestore(&checkpoint.name),
        moved_to: None,
    })?;
    Ok(RestorePlan {
        steps: plan.steps,
        skipped: plan.skipped,
        safety: plan.safety,
        elsewhere: None,
        ..restore
    })
}

/// The file without the chat's changes, and then with those again that it had made when the file was `then`.
fn without_own_since(now: &Current, then: &[u8], author: AuthorId) -> Option<Vec<u8>> {
    let (known, weave) = (&now.known, now.known.weave());
    let rest = weave.select(|other| other != author);
    if !rest.dependent_fragments().is_empty() {
        return None;
    }
    let rest = rest.content();
    let (base, then) = (split(&known.base), split(then));
    let theirs: HashSet<&[u8]> = split(&rest).into_iter().collect();
    let their_hunks = diff(&base, &split(&rest));
    // Of what differed from the commit then, the chat's was all that is in nobody else's lines now.
    let (mut own_then, mut next) = (Vec::<&[u8]>::new(), 0);
    for hunk in diff(&base, &then) {
        let is_theirs = their_hunks
            .iter()
            .any(|other| other.old.start < hunk.old.end && hunk.old.start < other.old.end);
        if !is_theirs {
            own_then.extend(&base[next..hunk.old.start]);
            let is_own = |line: &&&[u8]| !theirs.contains(*line) || base.contains(line);
            own_then.extend(then[hunk.new].iter().filter(is_own));
            next = hunk.old.end;
        }
    }
    own_then.extend(&base[next..]);
    merge_texts(&rest, &known.base, &own_then.concat())
}
