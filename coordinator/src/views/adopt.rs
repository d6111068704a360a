//! Planning to merge in the changes that another machine has sent. One conflict stops all.

use super::planner::{Current, Planner, Safety};
use crate::client::Label;
use crate::hub::Asked;
use crate::ownership::lines::{diff, split};
use crate::ownership::{AuthorId, Content, checked_out};
use jkz_git::{Entry, mode};
use jkz_proto::Result;
use jkz_proto::request::{Adopt, Answer};
use jkz_proto::view::{Arriving, Plan};

impl Answer<Adopt> for Asked<'_> {
    fn answer(&self, Adopt { mut files }: Adopt) -> Result<Plan> {
        let mut planner = Planner::new(*self)?;
        files.sort_by_key(|file| file.after.is_some());
        for Arriving { path, before, after, mode } in files {
            let now = planner.open(&path)?;
            let content = |id: Option<String>, mode| {
                checked_out(
                    &planner.reader,
                    id.map(|id| Entry { path: path.to_string(), mode, id }).as_ref(),
                    &now.known.present,
                )
            };
            let old_mode = if now.known.ledger.base.mode == mode::LINK { mode::LINK } else { mode::FILE };
            let (before, after) = (content(before, old_mode)?, content(after, mode)?);
            match merged(&now, &before, &after).filter(|_| mode == mode::ABSENT || !planner.is_blocked(&path)) {
                Some(text) => planner.put(&now, now.known.changed_to(text.into(), mode, planner.caller()), None)?,
                None => planner.clash(&now, in_the_way(&now, &before, &after)),
            }
        }
        if !planner.plan.clashes.is_empty() {
            return Ok(Plan { clashes: planner.plan.clashes, ..Plan::default() });
        }
        planner.finish(Safety { name: "pre-load", label: Label::BeforeCommand("jkz load --code"), moved_to: None })
    }
}

fn merged(now: &Current, before: &Content, after: &Content) -> Option<Vec<u8>> {
    let present = &now.known.present;
    let is_now =
        |content: &Content| content.bytes == *present && (content.mode == mode::ABSENT) == (now.mode() == mode::ABSENT);
    let modes = [now.mode(), before.mode, after.mode];
    if now.known.ledger.large || after.bytes.starts_with(b"\0large") {
        None
    } else if is_now(before) || is_now(after) {
        Some(after.bytes.to_vec())
    } else if modes.contains(&mode::ABSENT) || modes.contains(&mode::LINK) {
        None
    } else {
        super::merge_file(now.path.as_str(), [present, &before.bytes, &after.bytes])
    }
}

/// The lines here that the change would touch too, with their authors.
fn in_the_way(now: &Current, before: &Content, after: &Content) -> Vec<(AuthorId, Vec<(u32, u32)>)> {
    let old = split(&before.bytes);
    let theirs = diff(&old, &split(&after.bytes));
    let mut ours = diff(&old, &split(&now.known.present));
    ours.retain(|own| theirs.iter().any(|other| other.old.start <= own.old.end && own.old.start <= other.old.end));
    let lines: Vec<(u32, u32)> =
        ours.iter().map(|own| (own.new.start as u32 + 1, own.new.end.max(own.new.start + 1) as u32)).collect();
    let overlaps = |&(first, last): &(u32, u32)| lines.iter().any(|&(from, to)| first <= to && from <= last);
    let owner = now.known.ledger.shares.iter().find(|share| share.lines.iter().any(overlaps));
    vec![(owner.map_or(AuthorId::NOBODY, |share| share.author), lines)]
}
