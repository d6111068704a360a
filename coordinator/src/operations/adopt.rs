//! Planning to merge in the changes that another machine has sent. One conflict stops all.

use super::planner::{Current, Planner, Safety};
use crate::hub::RequestContext;
use crate::model::client::Label;
use crate::model::ownership::{Content, Opened};
use crate::record::edits::record_of;
use crate::record::file::checked_out;
use jkz_git::Entry;
use jkz_proto::reply::{Arriving, Plan};
use jkz_proto::request::{Adopt, Answer};
use jkz_proto::{FileMode, RepoPath, Result};
use jkz_weave::lines::{AuthorId, Hunk, Owner, diff, split};

impl Answer<Adopt> for RequestContext<'_> {
    fn answer(&self, Adopt { mut files }: Adopt) -> Result<Plan> {
        let mut planner = Planner::new(*self)?;
        files.sort_by_key(|file| file.after.is_some());
        let mut already_here = Vec::new();
        // From a terminal, the lines are left for the chat that loads it next.
        let owner = if self.caller.session.is_anonymous() {
            Owner::NOBODY
        } else {
            planner.caller()
        };
        for Arriving {
            path,
            before,
            after,
            mode,
            earlier,
        } in files
        {
            let now = planner.open(&path)?;
            let content = |id: Option<String>, mode| {
                checked_out(
                    &planner.reader,
                    id.map(|id| Entry {
                        path: path.to_string(),
                        mode,
                        id,
                    })
                    .as_ref(),
                    &now.known.present,
                )
            };
            let old_mode = if now.known.ledger.base.mode == FileMode::Link {
                FileMode::Link
            } else {
                FileMode::File
            };
            let (before, after) = (content(before, old_mode)?, content(after, mode)?);
            let earlier: Vec<Content> = earlier
                .into_iter()
                .map(|id| content(Some(id), old_mode))
                .collect::<Result<_>>()?;
            let without = |version: &Content| taken_out(&path, &now.known, &before, version, owner);
            if let Some(without) = without(&after)
                .filter(|_| (&before.bytes, before.mode) != (&after.bytes, after.mode))
            {
                already_here.push((
                    path,
                    lines_of(&diff(&split(&without.present), &split(&now.known.present))),
                ));
                continue;
            }
            let start = earlier
                .iter()
                .find_map(without)
                .unwrap_or_else(|| (*now.known).clone());
            match merged(&path, &start, &before, &after)
                .filter(|_| mode == FileMode::Absent || !planner.is_blocked(&path))
            {
                Some(text) => {
                    planner.put(&now, start.changed_to(text.into(), mode, owner), None)?
                }
                None => planner.clash(&now, in_the_way(&now, &before, &after)),
            }
        }
        if !planner.plan.clashes.is_empty() {
            return Ok(Plan {
                clashes: planner.plan.clashes,
                ..Plan::default()
            });
        }
        for (path, lines) in already_here {
            let file = self.caller.worktree.file(path);
            let record = record_of(self.hub, &file);
            let is_new = record
                .ledger()
                .is_some_and(|ledger| ledger.committed.is_none());
            for range in lines {
                record.give(
                    &planner.reader,
                    (!is_new).then_some(range),
                    |author| author == AuthorId::NOBODY,
                    owner.author,
                )?;
            }
        }
        planner.finish(Safety {
            name: "pre-load",
            label: Label::BeforeCommand("jkz load --code"),
            moved_to: None,
        })
    }
}

/// The file without the change from `before` to `after`. None unless it has all of that.
fn taken_out(
    path: &RepoPath,
    known: &Opened,
    before: &Content,
    after: &Content,
    by: Owner,
) -> Option<Opened> {
    let has_it = merged(path, known, before, after)? == *known.present
        && known.ledger.present.mode == after.mode;
    let text = has_it.then(|| merged(path, known, after, before))??;
    Some(known.changed_to(text.into(), before.mode, by))
}

fn lines_of(hunks: &[Hunk]) -> Vec<(u32, u32)> {
    hunks
        .iter()
        .map(|hunk| {
            (
                hunk.new.start as u32 + 1,
                hunk.new.end.max(hunk.new.start + 1) as u32,
            )
        })
        .collect()
}

fn merged(path: &RepoPath, known: &Opened, before: &Content, after: &Content) -> Option<Vec<u8>> {
    let (present, mode_now) = (&known.present, known.ledger.present.mode);
    let is_now = |content: &Content| {
        content.bytes == *present
            && (content.mode == FileMode::Absent) == (mode_now == FileMode::Absent)
    };
    let modes = [mode_now, before.mode, after.mode];
    if known.ledger.large || after.bytes.starts_with(b"\0large") {
        None
    } else if is_now(before) || is_now(after) {
        Some(after.bytes.to_vec())
    } else if modes.contains(&FileMode::Absent) || modes.contains(&FileMode::Link) {
        None
    } else {
        jkz_weave::merge_file(path.as_str(), [present, &before.bytes, &after.bytes])
    }
}

/// The lines here that the change would touch too, with their authors.
fn in_the_way(
    now: &Current,
    before: &Content,
    after: &Content,
) -> Vec<(AuthorId, Vec<(u32, u32)>)> {
    let old = split(&before.bytes);
    let theirs = diff(&old, &split(&after.bytes));
    let mut ours = diff(&old, &split(&now.known.present));
    ours.retain(|own| {
        theirs
            .iter()
            .any(|other| other.old.start <= own.old.end && own.old.start <= other.old.end)
    });
    let lines = lines_of(&ours);
    let overlaps =
        |&(first, last): &(u32, u32)| lines.iter().any(|&(from, to)| first <= to && from <= last);
    let owner = now
        .known
        .ledger
        .shares
        .iter()
        .find(|share| share.lines.iter().any(overlaps));
    vec![(owner.map_or(AuthorId::NOBODY, |share| share.author), lines)]
}
