//! Merging in the changes that another machine has sent. One conflict stops all.

use super::ChangeContext;
use super::planner::{Current, Planner};
use crate::model::ownership::{Content, Opened};
use crate::record::changes::record_of;
use jkz_git::Entry;
use jkz_proto::reply::{Arriving, Report};
use jkz_proto::request::{Adopt, Answer};
use jkz_proto::{FileMode, RepoFile, RepoPath, Result};
use jkz_weave::lines::{AuthorId, Hunk, Owner, diff, split};

type Ranges = Vec<(u32, u32)>;

impl Answer<Adopt> for ChangeContext<'_> {
    fn answer(&self, Adopt { mut files }: Adopt) -> Result<Report> {
        let Self { hub, caller, .. } = *self;
        files.sort_by_key(|file| file.after.is_some());
        let mut already_here = Vec::new();
        // From a terminal that is nobody, so the lines are left for the chat that loads it next.
        let mut owner = Owner::NOBODY;
        let report = self.carry_out("load", |plan| {
            let mut planner = Planner::new(hub, caller, &caller.worktree)?;
            owner = planner.owner();
            already_here.clear();
            for file in &files {
                let lines = adopt(&mut planner, file)?;
                already_here.extend(lines.map(|lines| (planner.file(&file.path), lines)));
            }
            plan.add(planner);
            Ok(())
        })?;
        if report.clashes.is_empty() {
            for (file, lines) in &already_here {
                self.take_unowned(file, lines, owner.author)?;
            }
        }
        Ok(report)
    }
}

impl ChangeContext<'_> {
    fn take_unowned(self, file: &RepoFile, lines: &[(u32, u32)], taker: AuthorId) -> Result<()> {
        let reader = self.hub.require_reader(&file.worktree)?;
        let record = record_of(self.hub, file);
        let is_new = record
            .ledger()
            .is_some_and(|ledger| ledger.committed.is_none());
        for &range in lines {
            record.give(&reader, (!is_new).then_some(range), &|author| {
                (author == AuthorId::NOBODY).then_some(taker)
            })?;
        }
        Ok(())
    }
}

/// Plans one file. Where that has the change already, it returns those lines instead.
fn adopt(planner: &mut Planner, file: &Arriving) -> Result<Option<Ranges>> {
    let (path, owner) = (&file.path, planner.owner());
    let now = planner.open(path)?;
    let content = |id: Option<&String>, mode| {
        let entry = id.map(|id| Entry {
            path: path.to_string(),
            mode,
            id: id.clone(),
        });
        planner.checked_out(entry.as_ref(), &now)
    };
    let old_mode = if now.known.ledger.base.mode == FileMode::Link {
        FileMode::Link
    } else {
        FileMode::File
    };
    let before = content(file.before.as_ref(), old_mode)?;
    let after = content(file.after.as_ref(), file.mode)?;
    let earlier: Vec<Content> = file
        .earlier
        .iter()
        .map(|id| content(Some(id), old_mode))
        .collect::<Result<_>>()?;
    let without = |version: &Content| taken_out(path, &now.known, &before, version, owner);
    if !before.is_same(&after)
        && let Some(without) = without(&after)
    {
        return Ok(Some(lines_of(&diff(
            &split(&without.present),
            &split(&now.known.present),
        ))));
    }
    let start = earlier
        .iter()
        .find_map(without)
        .unwrap_or_else(|| (*now.known).clone());
    match merged(path, &start, &before, &after) {
        Some(text) if !file.mode.exists() || !planner.is_blocked(path) => {
            planner.put(&now, start.changed_to(text.into(), file.mode, owner), None)?;
        }
        _ => planner.clash(&now, in_the_way(&now, &before, &after)),
    }
    Ok(None)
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

pub(super) fn merged(
    path: &RepoPath,
    known: &Opened,
    before: &Content,
    after: &Content,
) -> Option<Vec<u8>> {
    let (present, mode_now) = (&known.present, known.ledger.present.mode);
    let is_now = |content: &Content| {
        content.bytes == *present
            && (content.mode == FileMode::Absent) == (mode_now == FileMode::Absent)
    };
    let modes = [mode_now, before.mode, after.mode];
    if known.ledger.large || after.large {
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
pub(super) fn in_the_way(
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
