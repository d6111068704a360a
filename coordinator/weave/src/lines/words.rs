//! Comparing texts word by word.

use super::{Hunk, diff_by, place};
use imara_diff::Algorithm;
use std::ops::Range;

/// Longer stretches are compared by lines alone.
pub(super) const MOST_BYTES: usize = 16 << 10;
/// From this first byte on, a character is of a script that puts no spaces between words.
const UNSPACED: u8 = 0xe3;

fn is_in_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || !byte.is_ascii()
}

pub fn has_words(text: &[u8]) -> bool {
    text.iter().any(|&byte| is_in_word(byte))
}

/// A text's words in alphabetical order, which sorting a list leaves the same.
pub fn sorted_words(text: &[u8]) -> Vec<&[u8]> {
    let mut words: Vec<&[u8]> = text
        .split(|&byte| !is_in_word(byte))
        .filter(|word| !word.is_empty())
        .collect();
    words.sort_unstable();
    words
}

/// Whether two lines have at least half of their sorted words in common.
pub fn is_rewording(old: &[&[u8]], new: &[&[u8]]) -> bool {
    let longer = old.len().max(new.len());
    let in_common = || {
        new.iter()
            .filter(|word| old.binary_search(word).is_ok())
            .count()
    };
    !new.is_empty() && 2 * new.len() >= longer && 2 * in_common() >= longer
}

/// Words, runs of spaces, line endings, and every other sign by itself.
pub(super) fn tokens(mut text: &[u8]) -> Vec<&[u8]> {
    let mut tokens = Vec::new();
    while let Some((&first, rest)) = text.split_first() {
        let goes_on = |&&byte: &&u8| match first {
            b' ' | b'\t' => byte == first,
            UNSPACED.. => byte & 0xc0 == 0x80,
            _ => is_in_word(first) && is_in_word(byte) && byte < UNSPACED,
        };
        let length = if text.starts_with(b"\r\n") {
            2
        } else {
            1 + rest.iter().take_while(goes_on).count()
        };
        tokens.extend(text.split_off(..length));
    }
    tokens
}

/// The hunks of words within `window`, in bytes of the whole texts, each at its least `cost`. None if it is too long.
pub fn word_hunks(
    old: &[u8],
    new: &[u8],
    window: &Hunk,
    cost: impl Fn(Range<usize>) -> usize,
) -> Option<Vec<Hunk>> {
    if window.old.len().max(window.new.len()) > MOST_BYTES {
        return None;
    }
    let texts = [old, new];
    let (old, new) = (
        tokens(&old[window.old.clone()]),
        tokens(&new[window.new.clone()]),
    );
    // One addition must come out as one hunk, whatever signs it shares with what stands around it.
    let head = old
        .iter()
        .zip(&new)
        .take_while(|(one, other)| one == other)
        .count();
    let tail = old[head..]
        .iter()
        .rev()
        .zip(new[head..].iter().rev())
        .take_while(|(one, other)| one == other)
        .count();
    let moved = |range: Range<usize>, by: usize| range.start + by..range.end + by;
    let middle = diff_by(
        Algorithm::Myers,
        &old[head..old.len() - tail],
        &new[head..new.len() - tail],
    );
    let hunks = middle
        .into_iter()
        .map(|hunk| Hunk {
            old: moved(hunk.old, head),
            new: moved(hunk.new, head),
        })
        .collect();
    let placed = place(hunks, &old, &new, |bytes| {
        cost(moved(bytes, window.old.start))
    });
    let in_whole = |hunk: Hunk| Hunk {
        old: moved(hunk.old, window.old.start),
        new: moved(hunk.new, window.new.start),
    };
    let mut hunks = Vec::from_iter(placed.into_iter().map(in_whole));
    let mut floor = window.old.start;
    for hunk in &mut hunks {
        from_line_start(hunk, texts, floor);
        floor = hunk.old.end;
    }
    Some(hunks)
}

/// Lines that are added or removed take their own indentation with them, and leave the next line its own.
fn from_line_start(hunk: &mut Hunk, [old, new]: [&[u8]; 2], floor: usize) {
    let text = match (hunk.old.is_empty(), hunk.new.is_empty()) {
        (true, _) => &new[hunk.new.clone()],
        (_, true) => &old[hunk.old.clone()],
        _ => return,
    };
    let start = memchr::memrchr(b'\n', &old[..hunk.old.start]).map_or(0, |at| at + 1);
    let indentation = &old[start..hunk.old.start];
    if start >= floor
        && indentation.trim_ascii().is_empty()
        && text.contains(&b'\n')
        && text.ends_with(indentation)
    {
        let back =
            |bytes: &Range<usize>| bytes.start - indentation.len()..bytes.end - indentation.len();
        *hunk = Hunk {
            old: back(&hunk.old),
            new: back(&hunk.new),
        };
    }
}

/// Whether `text` has nothing but what a formatter adds or takes away.
pub fn is_layout(text: &[u8]) -> bool {
    text.iter()
        .all(|byte| byte.is_ascii_whitespace() || b",()\\".contains(byte))
}

/// Whether `own` makes sense only with the words around it, which another has put into the line.
pub(super) fn goes_on_with(before: &[u8], own: &[u8], after: &[u8]) -> bool {
    let count = |signs: &[u8]| before.iter().filter(|byte| signs.contains(byte)).count();
    if after.is_empty() {
        let is_member = own.starts_with(b".") && own.get(1).is_some_and(u8::is_ascii_alphabetic);
        let binds_tightly = is_member
            || [&b"("[..], b"[", b" * ", b" / ", b" % "]
                .iter()
                .any(|sign| own.starts_with(sign));
        return binds_tightly
            && !before.starts_with(&own[..own.len().min(3)])
            && !before.starts_with(b".");
    }
    let is_within = count(b"([{") != count(b")]}") || count(b"\"") % 2 == 1;
    let is_separator = |byte: &u8| b", ;|".contains(byte);
    let begins_alike = own.first() == before.first() && own.first().is_some_and(is_separator);
    let ends_alike = own.last() == after.last() && own.last().is_some_and(is_separator);
    is_within || !(begins_alike || ends_alike)
}
