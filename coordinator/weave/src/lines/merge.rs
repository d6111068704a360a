//! Moving the committed text under a weave: the present text takes in what has changed there.
//!
//! Changes that only touch are no conflict. Where both sides add at one place, the committed lines come first.

use super::select::Selection;
use super::weave::{AuthorId, Mark, Offsets, Owner, Piece, Run, Weave, runs_of};
use super::words::{has_words, word_hunks};
use super::{Hunk, is_binary, joined, line_hunks, overlap, split, text_lines};
use std::collections::BTreeMap;
use std::ops::Range;

/// At most this many conflicts of one file are compared word by word. Each try takes a pass over the file.
const TRIED_HUNKS: usize = 64;

/// An author's present lines that the new committed text has changed too.
#[derive(Debug, PartialEq)]
pub struct Clash {
    pub author: AuthorId,
    pub lines: Vec<(u32, u32)>,
}

/// The change from `base` to `theirs`, made to `ours`. None if they conflict.
pub fn merge_texts(ours: &[u8], base: &[u8], theirs: &[u8]) -> Option<Vec<u8>> {
    let weave = Weave::clean(base)
        .apply(theirs, Owner::reported(AuthorId::NOBODY), &[])
        .weave;
    weave.merge(ours).ok().map(|(present, _)| present)
}

impl Weave<'_> {
    /// The present text and the runs once the committed text is `base`. Changes that `base` holds are no longer changes.
    pub fn merge(&self, base: &[u8]) -> Result<(Vec<u8>, Vec<Run>), Vec<Clash>> {
        let (with_changes, runs) = self.changes_held_by(base).committed();
        let weave = Weave::fitting(&with_changes, self.present, &runs);
        let (with_lines, runs) = weave.lines_held_by(base).committed();
        Weave::fitting(&with_lines, self.present, &runs).take_in(base)
    }

    /// Selects added lines that `base` holds without the others added at that place, as when a commit takes one import.
    fn lines_held_by(&self, base: &[u8]) -> Selection<'_, '_> {
        let (offsets, mut held) = (self.offsets(Mark::is_committed), self.select(|_| false));
        let rows = self.split_rows();
        for hunk in line_hunks(self.base, base, |_| 0)
            .into_iter()
            .filter(|hunk| !hunk.new.is_empty())
        {
            let around = offsets.around(&hunk.old);
            let replaced: Vec<usize> = offsets
                .within(&hunk.old)
                .filter(|&at| !offsets.of(at).is_empty())
                .collect();
            let mut added = around.clone().filter(|&at| offsets.of(at).is_empty());
            let found: Option<Vec<usize>> = split(&base[hunk.new])
                .iter()
                .map(|line| added.find(|&at| self.pieces[at].text == *line))
                .collect();
            let is_plain = replaced
                .iter()
                .all(|&at| !self.pieces[at].mark.is_present())
                && !rows.iter().any(|row| overlap(row, &around));
            if is_plain && let Some(found) = found {
                for at in found.into_iter().chain(replaced) {
                    held.taken[at] = true;
                }
            }
        }
        held
    }

    fn take_in(&self, base: &[u8]) -> Result<(Vec<u8>, Vec<Run>), Vec<Clash>> {
        let lines = Local::in_weave(self);
        let by_lines = line_hunks(self.base, base, |bytes| lines.in_the_way(&bytes).len());
        let is_text = self.is_text() && !is_binary(base);
        let rows: Vec<Range<usize>> = self.split_rows();

        let mut edits: Vec<Hunk> = Vec::new();
        let mut narrowed = Vec::new();
        let mut clashing = Vec::new();
        for (index, hunk) in by_lines.iter().enumerate() {
            let mut pieces = lines.reached_by(hunk, base, &rows);
            if !is_text {
                pieces.extend(self.changes().into_iter().flatten());
            }
            let twins = if pieces.is_empty() {
                lines.twins(hunk, &base[hunk.new.clone()])
            } else {
                Vec::new()
            };
            if pieces.is_empty() && twins.is_empty() {
                edits.push(hunk.clone());
                continue;
            }
            let floor = edits.last().map_or(0, |edit| edit.old.end);
            let ceiling = by_lines
                .get(index + 1)
                .map_or(self.base.len(), |next| next.old.start);
            let may_try =
                is_text && twins.is_empty() && narrowed.len() < TRIED_HUNKS && clashing.is_empty();
            if may_try && let Some(words) = lines.by_words(base, hunk, floor..ceiling) {
                edits.extend(words);
                narrowed.push(hunk.old.clone());
            } else {
                clashing.extend(pieces.into_iter().chain(twins));
            }
        }
        if !clashing.is_empty() {
            return Err(self.clashes(&clashing));
        }
        let pieces = splice(&lines.narrowed(&narrowed), base, &edits);
        let present = pieces
            .iter()
            .filter(|piece| piece.mark.is_present())
            .map(|piece| piece.text)
            .collect::<Vec<_>>()
            .concat();
        let runs = Weave::fitting(base, &present, &runs_of(&pieces)).runs();
        Ok((present, runs))
    }

    fn clashes(&self, pieces: &[usize]) -> Vec<Clash> {
        let numbers = self.numbers();
        let mut by_author: BTreeMap<AuthorId, Vec<(u32, u32)>> = BTreeMap::new();
        for &at in pieces {
            if let Some(author) = self.pieces[at].mark.author() {
                by_author
                    .entry(author)
                    .or_default()
                    .push((numbers[at], numbers[at]));
            }
        }
        by_author
            .into_iter()
            .map(|(author, lines)| Clash {
                author,
                lines: joined(lines),
            })
            .collect()
    }
}

/// A weave's uncommitted changes. Ranges count bytes of the committed text.
struct Local<'w, 'a> {
    weave: &'w Weave<'a>,
    offsets: Offsets,
}

impl<'w, 'a> Local<'w, 'a> {
    fn in_weave(weave: &'w Weave<'a>) -> Self {
        Self {
            weave,
            offsets: weave.offsets(Mark::is_committed),
        }
    }

    /// The pieces that a hunk towards `base` would disturb. `rows` are the weave's split rows.
    fn reached_by(&self, hunk: &Hunk, base: &[u8], rows: &[Range<usize>]) -> Vec<usize> {
        let mut pieces = self.in_the_way(&hunk.old);
        for row in rows {
            if overlap(&self.offsets.bytes(row), &hunk.old) {
                pieces.extend(row.clone());
            }
        }
        // A last line without its ending would run into what was added after it.
        if !hunk.new.is_empty() && base[hunk.new.end - 1] != b'\n' {
            let at_end = self.offsets.around(&(hunk.old.end..hunk.old.end));
            pieces.extend(at_end.filter(|&at| self.offsets.of(at).is_empty()));
        }
        pieces
    }

    /// The changed pieces that replacing these bytes would run over, or come between.
    fn in_the_way(&self, bytes: &Range<usize>) -> Vec<usize> {
        let pieces = &self.weave.pieces;
        let around = self.offsets.around(bytes);
        let is_removed = |at: usize| !pieces[at].mark.is_present();
        if bytes.is_empty() && around.len() == 2 && around.clone().all(is_removed) {
            return around.collect();
        }
        self.offsets
            .within(bytes)
            .filter(|&at| pieces[at].mark != Mark::Kept)
            .collect()
    }

    /// The lines that are added where `hunk` puts `text`, if the two look like versions of one addition.
    fn twins(&self, hunk: &Hunk, text: &[u8]) -> Vec<usize> {
        let pieces = &self.weave.pieces;
        let is_telling = |line: &[u8]| {
            has_words(line)
                && !line.trim_ascii().starts_with(b"@")
                && !line.trim_ascii().starts_with(b"#[")
        };
        let mut added: Vec<usize> = self.offsets.around(&hunk.old).collect();
        added
            .retain(|&at| matches!(pieces[at].mark, Mark::Added(_)) && is_telling(pieces[at].text));
        let theirs: Vec<&[u8]> = split(text)
            .into_iter()
            .filter(|line| is_telling(line))
            .collect();
        let in_common = added
            .iter()
            .filter(|&&at| theirs.contains(&pieces[at].text))
            .count();
        let begin_alike = added
            .first()
            .is_some_and(|&at| theirs.first() == Some(&pieces[at].text));
        if begin_alike || 2 * in_common > added.len() {
            added
        } else {
            Vec::new()
        }
    }

    fn narrowed(&self, ranges: &[Range<usize>]) -> Weave<'a> {
        self.weave.in_words(|change| {
            ranges
                .iter()
                .any(|range| overlap(range, &self.offsets.bytes(change)))
        })
    }

    /// A hunk of lines as hunks of words, if neither side replaces a word there and they keep clear of each other.
    fn by_words(&self, base: &[u8], hunk: &Hunk, room: Range<usize>) -> Option<Vec<Hunk>> {
        let narrowed = self.narrowed(std::slice::from_ref(&hunk.old));
        let words = Local::in_weave(&narrowed);
        let window = narrowed.window(Mark::is_committed, hunk, room)?;
        let edits = word_hunks(narrowed.base, base, &window, |bytes| {
            words.in_the_way(&bytes).len()
        })?;
        let removes_locally = words
            .offsets
            .within(&hunk.old)
            .any(|at| !narrowed.pieces[at].mark.is_present());
        let is_clear = |edit: &Hunk| {
            let mut inside = words.offsets.within(&edit.old);
            let mut beside = words
                .offsets
                .around(&edit.old)
                .filter(|&at| words.offsets.of(at).is_empty());
            let is_rival = !edit.new.is_empty()
                && beside.next().is_some_and(|at| {
                    let own: Vec<u8> = [at]
                        .into_iter()
                        .chain(beside)
                        .flat_map(|at| narrowed.pieces[at].text)
                        .copied()
                        .collect();
                    !are_two_items(&own, &base[edit.new.clone()])
                });
            !is_rival
                && (edit.old.is_empty() || edit.new.is_empty())
                && inside.all(|at| narrowed.pieces[at].mark == Mark::Kept)
        };
        // What was added to a line has no place once the line itself is gone.
        let removes_a_line = |edit: &Hunk| edit.old.len() >= hunk.old.len();
        (!removes_locally && edits.iter().all(is_clear) && !edits.iter().any(removes_a_line))
            .then_some(edits)
    }
}

/// Whether two additions at one place are different items of a list, and so can both stand there.
fn are_two_items(ours: &[u8], theirs: &[u8]) -> bool {
    let is_item = |text: &[u8]| {
        [b",", b"\n", b"\r"]
            .iter()
            .any(|sign| text.starts_with(*sign))
            || text.trim_ascii().ends_with(b",")
    };
    let first_item = ours
        .split(|byte| b",\n".contains(byte))
        .map(<[u8]>::trim_ascii)
        .find(|item| !item.is_empty());
    let is_repeated = theirs
        .split(|byte| b",\n".contains(byte))
        .any(|item| Some(item.trim_ascii()) == first_item);
    is_item(ours) && is_item(theirs) && !is_repeated
}

/// The weave's pieces with these edits of its committed text made. They reach only pieces that nobody has changed.
fn splice<'a>(weave: &Weave<'a>, base: &'a [u8], edits: &[Hunk]) -> Vec<Piece<'a>> {
    let weave = weave.cut_at(
        Mark::is_committed,
        edits.iter().flat_map(|edit| [edit.old.start, edit.old.end]),
    );
    let (old, offsets) = (&weave.pieces, weave.offsets(Mark::is_committed));
    let (mut pieces, mut next) = (Vec::with_capacity(old.len()), 0);
    for edit in edits {
        let mut span = offsets.within(&edit.old);
        if edit.old.is_empty() {
            let first = offsets
                .around(&edit.old)
                .find(|&at| offsets.of(at).start == edit.old.start)
                .unwrap_or(old.len());
            let replaces = first > 0 && !old[first - 1].mark.is_present();
            // The new lines go above lines that were added here, but not between a changed line and its old text.
            let at = if replaces { span.start } else { first }.max(next);
            span = at..at;
        }
        pieces.extend(&old[next..span.start]);
        pieces.extend(text_lines(&base[edit.new.clone()]).map(|text| Piece {
            text,
            mark: Mark::Kept,
        }));
        next = span.end;
    }
    pieces.extend(&old[next..]);
    pieces
}
