//! Who wrote which line: plain functions of text.

mod carry;
mod change;
mod weave;

pub use change::{Damage, Returning};
pub use weave::{AuthorId, Lines, Mark, Owner, Run, Weave};

use imara_diff::{Algorithm, Diff, InternedInput};
use std::hash::Hash;
use std::ops::Range;

/// A run of `old` that became a run of `new`.
pub struct Hunk {
    pub old: Range<usize>,
    pub new: Range<usize>,
}

/// The lines of `content`, each with its ending. A binary file is one line.
pub fn split(content: &[u8]) -> Vec<&[u8]> {
    if is_binary(content) { vec![content] } else { text_lines(content).collect() }
}

fn is_binary(content: &[u8]) -> bool {
    memchr::memchr(0, &content[..content.len().min(8000)]).is_some()
}

fn text_lines(mut text: &[u8]) -> impl Iterator<Item = &[u8]> {
    std::iter::from_fn(move || {
        let length = memchr::memchr(b'\n', text).map_or(text.len(), |at| at + 1);
        text.split_off(..length).filter(|line| !line.is_empty())
    })
}

pub fn diff<T: AsRef<[u8]> + Hash + Eq + Copy + Default>(old: &[T], new: &[T]) -> Vec<Hunk> {
    let mut input = InternedInput::default();
    input.update_before(old.iter().copied());
    input.update_after(new.iter().copied());
    let mut diff = Diff::compute(Algorithm::Histogram, &input);
    diff.postprocess_lines(&input);
    let range = |range: Range<u32>| range.start as usize..range.end as usize;
    diff.hunks().map(|hunk| Hunk { old: range(hunk.before), new: range(hunk.after) }).collect()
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
