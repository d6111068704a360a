//! What an edit would do to neighbours' lines.

use super::rules;
use crate::hub::Hub;
use crate::ownership::disk::{as_bytes, as_text, changed_at, look};
use crate::ownership::edits::record_of;
use crate::ownership::{Owner, Refresh};
use jkz_proto::event::{Change, PlannedEdit};
use jkz_proto::limits::FILE_BYTES;
use jkz_proto::view::{Harm, HarmKind};
use jkz_proto::{Result, SessionId};

/// A file up to this size may be read on the loop.
pub const QUICK_BYTES: u64 = 256 << 10;

pub fn could_harm(hub: &Hub, session: &SessionId, PlannedEdit { file, change }: &PlannedEdit) -> bool {
    let changed = changed_at(&file.on_disk());
    let (is_contested, guarded, recorded) = hub.with(|state| {
        let is_claimed = state.claims.covering(&file.path).any(|held| held.session != *session);
        let is_settled = state.ownership.edits.of(file).next().is_none();
        let recorded = state.ownership.ledgers.get(file).and_then(|ledger| ledger.stat).filter(|_| is_settled);
        let is_contested = is_claimed || rules::may_be_behind(state, file, changed, session);
        (is_contested, rules::guarded_lines(state, file, session), recorded)
    });
    if is_contested {
        return true;
    }
    let Some(guarded) = guarded else { return false };
    let Change::Replace { old, all: false, .. } = change else { return true };
    let content = look(file, QUICK_BYTES).filter(|content| !content.large && content.stat == recorded);
    let Some((first, last)) = content.and_then(|content| lines_of(old, &content.bytes)) else { return true };
    guarded.iter().any(|&(from, to)| from <= last.saturating_add(1) && first <= to.saturating_add(1))
}

/// The first and the last line that replacing `text` can change. None for a file that is not counted in lines.
fn lines_of(text: &str, content: &[u8]) -> Option<(u32, u32)> {
    let whole = (!content.contains(&0)).then(|| as_text(content))?;
    let first = whole[..whole.find(text)?].matches('\n').count() as u32 + 1;
    Some((first, first + text.matches('\n').count() as u32))
}

pub fn harms(hub: &Hub, session: &SessionId, PlannedEdit { file, change }: &PlannedEdit) -> Result<Vec<Harm>> {
    let claimed = hub.with(|state| rules::claims_against(state, &file.path, session));
    let Some(reader) = hub.reader(&file.worktree).filter(|_| claimed.is_empty()) else { return Ok(claimed) };
    let record = record_of(hub, file);
    if record.ledger().is_none() && reader.is_ignored(file.path.as_str())? {
        return Ok(Vec::new());
    }
    record.refresh(Refresh { except: Some(session), ..Refresh::with(&reader) })?;
    let Some(known) = record.open()? else { return Ok(Vec::new()) };
    drop(record);

    // The disk is ahead of the ledger while it cannot yet be said whose its last change is.
    let present = look(file, FILE_BYTES).map_or_else(|| known.present.clone(), |content| content.bytes);
    let Some(after) = predict(change, &as_text(&present)) else { return Ok(Vec::new()) };
    let after = as_bytes(&after, &present);
    let mut weave = known.weave();
    if present != known.present {
        weave = weave.apply(&present, Owner::NOBODY, &[]).weave;
    }
    let author = hub.with(|state| state.ownership.authors.of(session));
    let damage = weave.apply(&after, Owner { author, inferred: false }, &[]).damage;
    Ok(hub.with(|state| {
        let harms = damage.into_iter().filter_map(|hit| {
            let other = rules::neighbour(state, hit.owner.author, session)?;
            Some(rules::harm(state, other, HarmKind::Replace(hit.lines), vec![file.path.clone()]))
        });
        harms.collect()
    }))
}

/// The text that `change` would leave. For a notebook cell, that is the text without the cell.
fn predict(change: &Change, text: &str) -> Option<String> {
    let Change::Cell { id } = change else { return change.apply(text) };
    let lines: Vec<&str> = text.split_inclusive('\n').collect();
    let indent = |line: &str| line.len() - line.trim_start().len();
    let at = lines.iter().position(|line| line.trim().trim_end_matches(',') == format!(r#""id": "{id}""#))?;
    let outside = |line: &&str| indent(line) < indent(lines[at]);
    let (start, end) = (lines[..at].iter().rposition(outside)?, at + lines[at..].iter().position(outside)?);
    Some([&lines[..=start], &lines[end..]].concat().concat())
}

#[test]
fn a_notebook_cell_is_taken_out_by_its_id() {
    let notebook = "[\n {\n  \"id\": \"a\",\n  \"n\": 1\n },\n {\n  \"id\": \"b\"\n }\n]\n";
    let without = |id: &str| predict(&Change::Cell { id: id.into() }, notebook);
    assert_eq!(without("a").unwrap(), "[\n {\n },\n {\n  \"id\": \"b\"\n }\n]\n");
    assert_eq!(without("c"), None);
}
