//! What has to stay of one chat's changes when they are taken out, so that all others' still work.

use super::file::Part;
use super::paths::module_of;
use super::reading::{Outer, Reading};
use super::words::import_around;
use super::{Lack, lacks_of, settle};
use crate::lines::Mark;
use std::ops::Range;

/// Each part has the others' changes chosen. Chooses what those need too, and returns the parts where that is more
/// than layout.
pub fn keep_needed(parts: &mut [Part], is_committed: &dyn Fn(&str) -> bool) -> Vec<usize> {
    let imports = settle(parts, is_committed)
        .1
        .into_iter()
        .filter(|along| along.name.is_some());
    let mut kept = Vec::from_iter(imports.map(|along| along.part));
    loop {
        let mut has_grown = false;
        for lack in lacks_of(parts, is_committed) {
            let part = &mut parts[lack.found_in];
            let (pieces, changed_name) = unit_for(part, &lack);
            // Where that is all taken and does not do, the rest of the file has to.
            if !(part.take_lent(pieces) || has_grown || part.take_lent(part.selection.all())) {
                continue;
            }
            has_grown = true;
            kept.push(lack.found_in);
            if let Some(name) = changed_name {
                kept.extend(keep_callers(parts, &name));
            }
        }
        if !has_grown {
            return kept;
        }
    }
}

/// The pieces of the definition that has what is lacking, and its name if that is an old one.
fn unit_for(part: &Part, lack: &Lack) -> (Range<usize>, Option<Vec<u8>>) {
    let reading = &part.present().reading;
    let token = lack
        .piece
        .map(|piece| reading.places.partition_point(|place| place.piece < piece));
    let Some(token) = token.filter(|&token| token < reading.tokens.len()) else {
        return (part.selection.all(), Some(module_of(part.path).into()));
    };
    let (tokens, selection) = (unit_around(reading, token), &part.selection);
    let pieces = pieces_of(part, &tokens);
    let list = tokens
        .clone()
        .find(|&token| reading.is_sign(token, b"("))
        .filter(|&list| list > tokens.start && part.had_word(reading.word(list - 1)));
    let has_changed = |_: &usize| {
        pieces
            .clone()
            .any(|piece| selection.left_by(piece).is_some())
    };
    let piece = lack.piece.unwrap_or(pieces.start);
    (
        pieces.start.min(piece)..pieces.end,
        list.filter(has_changed)
            .map(|list| reading.word(list - 1).to_vec()),
    )
}

/// The tokens of the function, method or other statement at the top that holds this one.
fn unit_around(reading: &Reading, token: usize) -> Range<usize> {
    let mut unit = token;
    for outer in reading.enclosing(token) {
        let is_old = reading.places[outer].mark == Mark::Kept;
        let is_flat = reading.language.is_prose || reading.language.is_data;
        if is_old && (is_flat || reading.is_container(outer)) && !reading.is_sign(outer, b"(") {
            break;
        }
        unit = outer;
    }
    let item = reading.item_of(unit);
    let is_comment = item.outer == Outer::Top && !reading.is_code(item.first);
    let last = if is_comment { item.first } else { item.last };
    item.first..last + 1
}

/// Their whole lines, with the blank ones above.
fn pieces_of(part: &Part, tokens: &Range<usize>) -> Range<usize> {
    let (places, selection) = (&part.present().reading.places, &part.selection);
    let mut pieces =
        selection.lines_around(places[tokens.start].piece..places[tokens.end - 1].piece + 1);
    while pieces.start > 0
        && selection.text(pieces.start - 1).trim_ascii().is_empty()
        && selection.left_by(pieces.start - 1).is_some()
    {
        pieces.start -= 1;
    }
    // What the unit has lost at its end belongs to it too.
    while pieces.end < selection.all().end
        && matches!(selection.mark(pieces.end), Mark::Removed(_))
        && selection.text(pieces.end).starts_with(b" ")
    {
        pieces.end += 1;
    }
    pieces
}

/// A function or a file stays as it was changed, so the old code that was adapted to it has to as well.
fn keep_callers(parts: &mut [Part], name: &[u8]) -> Vec<usize> {
    let mut kept = Vec::new();
    for (at, part) in parts
        .iter_mut()
        .enumerate()
        .filter(|(_, part)| part.has_left() && !part.is_prose())
    {
        let reading = &part.present().reading;
        let calls = reading
            .tokens_of(name)
            .filter(|&token| reading.is_code(token) || import_around(reading, token).is_some());
        let is_old = |unit: &Range<usize>| {
            unit.clone()
                .any(|piece| part.selection.mark(piece).is_committed())
        };
        let units = calls.map(|token| pieces_of(part, &unit_around(reading, token)));
        let units = Vec::from_iter(units.filter(is_old));
        for unit in units {
            kept.extend(part.take_lent(unit).then_some(at));
        }
    }
    kept
}

impl Part<'_> {
    /// True if there was anything to take.
    fn take_lent(&mut self, pieces: Range<usize>) -> bool {
        let (mut selection, mut has_any) = (self.selection.clone(), false);
        let is_whole = pieces == selection.all();
        for piece in pieces {
            if selection.left_by(piece).is_some() {
                selection.set(piece, true);
                has_any = true;
            }
        }
        if has_any {
            self.choose(selection);
        }
        let was_made = (has_any || is_whole) && self.maker.take().is_some();
        has_any || was_made
    }
}
