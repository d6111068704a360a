//! What an edit would do to live neighbours' lines. An ended chat's are there to be continued.

use super::rules;
use crate::hub::Hub;
use crate::model::ownership::Opened;
use crate::model::ownership::encoding::{as_bytes, as_text};
use crate::record::changes::record_of;
use crate::record::disk::look;
use crate::record::file::Record;
use jkz_proto::event::{Change, PlannedEdit};
use jkz_proto::limits::FILE_BYTES;
use jkz_proto::reply::{Harm, HarmKind};
use jkz_proto::{Failure, Result, SessionId};
use jkz_weave::lines::{Owner, split};
use std::collections::HashSet;

/// The largest file that may be read on the loop.
const QUICK_BYTES: u64 = 256 << 10;
/// The largest text that may be compared with another on the loop.
const QUICK_COMPARED_BYTES: usize = 32 << 10;

#[derive(Clone, Copy, PartialEq)]
pub enum Against {
    Live,
    /// Also the ended chats that would have none of their lines left.
    Guarded,
}

/// None if the file is large, or its ledger has to be brought up to date first.
pub fn harms_at_once(hub: &Hub, session: &SessionId, edit: &PlannedEdit) -> Option<Vec<Harm>> {
    let PlannedEdit { file, change } = edit;

    let (claimed, may_be_behind, guarded) = hub.with(|state| {
        let claimed = rules::claims_against(state, &file.path, session);
        (
            claimed,
            rules::may_be_behind(state, file, session),
            rules::guarded_lines(state, file, session),
        )
    });
    if !claimed.is_empty() {
        return Some(claimed);
    }
    if may_be_behind {
        return None;
    }
    let Some(guarded) = guarded else {
        return Some(Vec::new());
    };
    let content = look(hub, file, QUICK_BYTES).filter(|content| !content.large)?;
    let record = Record::try_lock(hub, file)?;
    if !hub.with(|state| rules::is_current(state, file, content.stat)) {
        return None;
    }
    if lies_clear_of(&guarded, change, &content.bytes) {
        return Some(Vec::new());
    }
    let written = match change {
        Change::Write { content: text }
        | Change::Rewrite { after: text, .. }
        | Change::Replace {
            new: text,
            all: false,
            ..
        } => text.len(),
        _ => return None,
    };
    let woven: usize = record
        .ledger()?
        .runs
        .iter()
        .map(|&(_, bytes)| bytes as usize)
        .sum();
    if woven.max(written) > QUICK_COMPARED_BYTES {
        return None;
    }
    Some(harms_to(
        hub,
        session,
        edit,
        &record.open().ok()??,
        &content.bytes,
        Against::Live,
    ))
}

fn lies_clear_of(guarded: &[(u32, u32)], change: &Change, content: &[u8]) -> bool {
    let Change::Replace {
        old, all: false, ..
    } = change
    else {
        return false;
    };
    let Some((first, last)) = lines_of(old, content) else {
        return false;
    };
    guarded
        .iter()
        .all(|&(from, to)| last.saturating_add(1) < from || to.saturating_add(1) < first)
}

/// The first and the last line that replacing `text` can change. None for a file that is not counted in lines.
fn lines_of(text: &str, content: &[u8]) -> Option<(u32, u32)> {
    let whole = (!content.contains(&0)).then(|| as_text(content))?;
    let first = whole[..whole.find(text)?].matches('\n').count() as u32 + 1;
    Some((first, first + text.matches('\n').count() as u32))
}

pub fn harms(
    hub: &Hub,
    session: &SessionId,
    edit: &PlannedEdit,
    against: Against,
) -> Result<Vec<Harm>> {
    let file = &edit.file;
    let claimed = hub.with(|state| rules::claims_against(state, &file.path, session));
    if !claimed.is_empty() {
        return Ok(claimed);
    }
    let Some(reader) = hub.reader(&file.worktree) else {
        return Ok(Vec::new());
    };
    let record = record_of(hub, file);
    if record.ledger().is_none() && reader.is_ignored(file.path.as_str())? {
        return Ok(Vec::new());
    }
    record.refresh(&reader)?;
    if hub
        .with(|state| rules::neighbours_in(state, file, session))
        .is_empty()
    {
        return Ok(Vec::new());
    }
    let known = record
        .open()?
        .ok_or_else(|| Failure::new(format!("the recorded versions of {} are lost", file.path)))?;
    drop(record);
    let on_disk =
        look(hub, file, FILE_BYTES).map_or_else(|| known.present.clone(), |content| content.bytes);
    Ok(harms_to(hub, session, edit, &known, &on_disk, against))
}

fn harms_to(
    hub: &Hub,
    session: &SessionId,
    edit: &PlannedEdit,
    known: &Opened,
    on_disk: &[u8],
    against: Against,
) -> Vec<Harm> {
    let Some(after) = predict(&edit.change, &as_text(on_disk)) else {
        return Vec::new();
    };
    let after = as_bytes(&after, on_disk);
    let mut weave = known.weave();
    // The file may have been written to just now.
    if *on_disk != *known.present {
        weave = weave.apply(on_disk, Owner::NOBODY, &[]).weave;
    }
    let author = hub.with(|state| state.ownership.authors.of(session));
    let damage = weave.apply(&after, Owner::reported(author), &[]).damage;
    let keeps_little = || {
        let old: HashSet<&[u8]> = split(on_disk).into_iter().collect();
        2 * split(&after)
            .iter()
            .filter(|line| old.contains(*line))
            .count()
            < old.len()
    };
    // A chat that continues a file's work keeps much of it, and does not revert it to the committed text.
    let throws_away = against == Against::Guarded && (*after == *known.base || keeps_little());
    hub.with(|state| {
        let harms = damage.into_iter().filter_map(|hit| {
            let other = rules::neighbour_to_an_edit(state, hit.owner.author, session)
                .filter(|other| throws_away || state.chats.is_live(other))?;
            Some(rules::harm(
                state,
                other,
                HarmKind::Replace(hit.lines),
                vec![edit.file.path.clone()],
            ))
        });
        harms.collect()
    })
}

/// The text that `change` would leave. For a notebook cell, that is the text without the cell.
pub fn predict(change: &Change, text: &str) -> Option<String> {
    let Change::Cell { id } = change else {
        return change.apply(text);
    };
    let lines: Vec<&str> = text.split_inclusive('\n').collect();
    let indent = |line: &str| line.len() - line.trim_start().len();
    let at = lines
        .iter()
        .position(|line| line.trim().trim_end_matches(',') == format!(r#""id": "{id}""#))?;
    let outside = |line: &&str| indent(line) < indent(lines[at]);
    let (start, end) = (
        lines[..at].iter().rposition(outside)?,
        at + lines[at..].iter().position(outside)?,
    );
    Some([&lines[..=start], &lines[end..]].concat().concat())
}

#[test]
fn a_notebook_cell_is_taken_out_by_its_id() {
    let notebook = "[\n {\n  \"id\": \"a\",\n  \"n\": 1\n },\n {\n  \"id\": \"b\"\n }\n]\n";
    let without = |id: &str| predict(&Change::Cell { id: id.into() }, notebook);
    assert_eq!(
        without("a").unwrap(),
        "[\n {\n },\n {\n  \"id\": \"b\"\n }\n]\n"
    );
    assert_eq!(without("c"), None);
}
