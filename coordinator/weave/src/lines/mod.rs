//! Who wrote which line: plain functions of text.

mod align;
mod alike;
mod carry;
mod change;
mod meaning;
mod merge;
mod pieces;
mod rebase;
mod refine;
mod retyped;
mod rows;
mod sections;
mod select;
#[cfg(test)]
mod tests;
mod weave;
mod words;

pub(crate) use carry::substance;
pub use change::{Damage, Returning};
pub(crate) use meaning::changes_meaning;
pub use merge::{Clash, merge_texts};
pub use rebase::lies_between;
pub use retyped::has_come_back;
pub use select::Selection;
pub use weave::{AuthorId, Lines, Mark, Owner, Run, Weave};

use imara_diff::{Algorithm, Diff, InternedInput};
use std::hash::Hash;
use std::ops::Range;

/// A hunk is slid over at most so many equal lines or words.
const FURTHEST_SLIDE: usize = 32;

/// From so many lines on, a text is compared in sections.
const LONG_TEXT: usize = 10_000;

/// A run of `old` that became a run of `new`. It counts lines, words or bytes.
#[derive(Clone)]
pub struct Hunk {
    pub old: Range<usize>,
    pub new: Range<usize>,
}

/// The lines of `content`, each with its ending. A binary file is one line.
pub fn split(content: &[u8]) -> Vec<&[u8]> {
    if is_binary(content) {
        vec![content]
    } else {
        text_lines(content).collect()
    }
}

pub fn is_binary(content: &[u8]) -> bool {
    memchr::memchr(0, &content[..content.len().min(8000)]).is_some()
}

fn text_lines(mut text: &[u8]) -> impl Iterator<Item = &[u8]> {
    std::iter::from_fn(move || {
        let length = memchr::memchr(b'\n', text).map_or(text.len(), |at| at + 1);
        text.split_off(..length).filter(|line| !line.is_empty())
    })
}

pub fn diff<T: AsRef<[u8]> + Hash + Eq + Copy + Default>(old: &[T], new: &[T]) -> Vec<Hunk> {
    if old.len() < LONG_TEXT {
        return diff_by(Algorithm::Histogram, old, new);
    }
    let mut hunks = Vec::new();
    for section in sections::sections(&interned(old, new)) {
        let (old, new) = (&old[section.old.clone()], &new[section.new.clone()]);
        let within = diff_by(Algorithm::Histogram, old, new);
        hunks.extend(within.into_iter().map(|hunk| Hunk {
            old: section.old.start + hunk.old.start..section.old.start + hunk.old.end,
            new: section.new.start + hunk.new.start..section.new.start + hunk.new.end,
        }));
    }
    hunks
}

fn interned<T: Hash + Eq + Copy + Default>(old: &[T], new: &[T]) -> InternedInput<T> {
    let mut input = InternedInput::default();
    input.update_before(old.iter().copied());
    input.update_after(new.iter().copied());
    input
}

fn diff_by<T: AsRef<[u8]> + Hash + Eq + Copy + Default>(
    algorithm: Algorithm,
    old: &[T],
    new: &[T],
) -> Vec<Hunk> {
    let input = interned(old, new);
    let mut diff = Diff::compute(algorithm, &input);
    diff.postprocess_lines(&input);
    let range = |range: Range<u32>| range.start as usize..range.end as usize;
    diff.hunks()
        .map(|hunk| Hunk {
            old: range(hunk.before),
            new: range(hunk.after),
        })
        .collect()
}

/// How many lines differ between two texts that share over half of their lines. None for texts that are less alike.
pub fn difference_of_alike(old: &[u8], new: &[u8]) -> Option<usize> {
    let (old, new) = (split(old), split(new));
    let hunks = diff(&old, &new);
    let differing = hunks.iter().map(|hunk| hunk.old.len() + hunk.new.len());
    Some(differing.sum()).filter(|differing| 2 * differing < old.len() + new.len())
}

/// Where each part begins, and then where the last one ends.
fn starts(parts: &[&[u8]]) -> Vec<usize> {
    let ends = parts.iter().scan(0, |end, part| {
        *end += part.len();
        Some(*end)
    });
    [0].into_iter().chain(ends).collect()
}

/// The same hunks in bytes. An addition or a removal among equal parts can be read at several places: each is put at
/// the nearest one whose bytes of the old text have the least `cost`.
fn place(
    mut hunks: Vec<Hunk>,
    old: &[&[u8]],
    new: &[&[u8]],
    cost: impl Fn(Range<usize>) -> usize,
) -> Vec<Hunk> {
    let (old_starts, new_starts) = (starts(old), starts(new));
    for index in 0..hunks.len() {
        let hunk = hunks[index].clone();
        let (text, range) = match (hunk.old.is_empty(), hunk.new.is_empty()) {
            (true, _) => (new, &hunk.new),
            (_, true) => (old, &hunk.old),
            _ => continue,
        };
        let floor = index
            .checked_sub(1)
            .map_or(0, |before| hunks[before].old.end + 1);
        let ceiling = hunks
            .get(index + 1)
            .map_or(old.len(), |next| next.old.start.saturating_sub(1));
        let ups = (1..=hunk.old.start.saturating_sub(floor).min(FURTHEST_SLIDE))
            .take_while(|by| text[range.start - by] == text[range.end - by])
            .map(|by| hunk.old.start - by);
        let downs = (0..ceiling.saturating_sub(hunk.old.end).min(FURTHEST_SLIDE))
            .take_while(|by| text[range.start + by] == text[range.end + by])
            .map(|by| hunk.old.start + by + 1);
        let mut places: Vec<usize> = [hunk.old.start]
            .into_iter()
            .chain(downs)
            .chain(ups)
            .collect();
        if places.len() > 1 {
            places.sort_by_cached_key(|&at| cost(old_starts[at]..old_starts[at + hunk.old.len()]));
        }
        let (at, new_at) = (places[0], hunk.new.start + places[0] - hunk.old.start);
        hunks[index] = Hunk {
            old: at..at + hunk.old.len(),
            new: new_at..new_at + hunk.new.len(),
        };
    }
    let in_bytes = |range: Range<usize>, starts: &[usize]| starts[range.start]..starts[range.end];
    hunks
        .into_iter()
        .map(|hunk| Hunk {
            old: in_bytes(hunk.old, &old_starts),
            new: in_bytes(hunk.new, &new_starts),
        })
        .collect()
}

/// The hunks of whole lines from `old` to `new`, in bytes, each at its least `cost`.
fn line_hunks(old: &[u8], new: &[u8], cost: impl Fn(Range<usize>) -> usize) -> Vec<Hunk> {
    let (old, new) = (split(old), split(new));
    place(diff(&old, &new), &old, &new, cost)
}

/// The bytes of `present` that stand in place of lines which `with` had, and `without` had not.
pub fn replacements(without: &[u8], with: &[u8], present: &[u8]) -> Vec<Range<usize>> {
    let lost = line_hunks(without, with, |_| 0);
    let mut hunks = line_hunks(with, present, |_| 0);
    hunks
        .retain(|hunk| !hunk.new.is_empty() && lost.iter().any(|own| overlap(&own.new, &hunk.old)));
    hunks.into_iter().map(|hunk| hunk.new).collect()
}

/// The whole lines of `text` that hold these bytes, or this place.
pub fn line_around(text: &[u8], bytes: &Range<usize>) -> Range<usize> {
    let start = memchr::memrchr(b'\n', &text[..bytes.start]).map_or(0, |at| at + 1);
    let last = bytes.end.saturating_sub(1).max(bytes.start);
    start..memchr::memchr(b'\n', &text[last..]).map_or(text.len(), |at| last + at + 1)
}

/// Whether two ranges share a byte, or one is empty and lies strictly inside the other.
fn overlap(one: &Range<usize>, other: &Range<usize>) -> bool {
    one.start < other.end && other.start < one.end
}

/// For each line of the new text, the line of the old that it was.
pub fn origins(hunks: &[Hunk], new_lines: usize) -> Vec<Option<usize>> {
    let (mut origins, mut old) = (Vec::with_capacity(new_lines), 0);
    for hunk in hunks {
        origins.extend((old..hunk.old.start).map(Some));
        origins.extend(hunk.new.clone().map(|_| None));
        old = hunk.old.end;
    }
    let rest = new_lines - origins.len();
    origins.extend((old..old + rest).map(Some));
    origins
}

/// Joins ranges that touch or overlap.
pub fn joined(mut ranges: Vec<(u32, u32)>) -> Vec<(u32, u32)> {
    ranges.sort_unstable();
    ranges.dedup_by(|next, kept| {
        let touches = next.0 <= kept.1.saturating_add(1);
        if touches {
            kept.1 = kept.1.max(next.1);
        }
        touches
    });
    ranges
}
