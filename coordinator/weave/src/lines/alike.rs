//! The words and signs that two texts have in common, whatever their layout.

use super::words::{MOST_BYTES, has_words, tokens};
use super::{Hunk, starts};
use std::collections::HashMap;
use std::hash::Hash;
use std::ops::Range;

/// So many pairs of equal tokens are looked at, for one pair of texts.
const STEPS: usize = 4_000_000;

/// The places of the tokens that have stayed. The longest run goes first, so that chance matches do not tear it apart.
pub fn matches<K: Hash + Eq + Copy>(old: &[(K, &[u8])], new: &[(K, &[u8])]) -> Vec<(usize, usize)> {
    let solid = |tokens: &[(K, &[u8])]| {
        Vec::from_iter((0..tokens.len()).filter(|&at| !tokens[at].1.trim_ascii().is_empty()))
    };
    let (in_old, in_new) = (solid(old), solid(new));
    let mut places: HashMap<_, Vec<usize>> = HashMap::new();
    for (at, &token) in in_new.iter().enumerate() {
        places.entry(new[token]).or_default().push(at);
    }
    let places = Vec::from_iter(
        in_old
            .iter()
            .map(|&token| places.get(&old[token]).map_or(&[][..], Vec::as_slice)),
    );
    let (mut pairs, mut steps) = (Vec::new(), 0);
    let mut open = vec![Hunk {
        old: 0..in_old.len(),
        new: 0..in_new.len(),
    }];
    while let Some(gap) = open.pop().filter(|_| steps < STEPS) {
        // A closing bracket belongs with the last of its kind, and anything else with the first.
        let closes = |at: usize| matches!(old[in_old[at]].1, b")" | b"]" | b"}");
        let Some(run) = longest_run(&places, &gap, closes, &mut steps) else {
            continue;
        };
        pairs.extend(
            run.old
                .clone()
                .zip(run.new.clone())
                .map(|(one, other)| (in_old[one], in_new[other])),
        );
        open.push(Hunk {
            old: gap.old.start..run.old.start,
            new: gap.new.start..run.new.start,
        });
        open.push(Hunk {
            old: run.old.end..gap.old.end,
            new: run.new.end..gap.new.end,
        });
    }
    pairs.sort_unstable();
    pairs
}

/// `places` has, for each old token, the places of the new ones that equal it.
fn longest_run(
    places: &[&[usize]],
    gap: &Hunk,
    closes: impl Fn(usize) -> bool,
    steps: &mut usize,
) -> Option<Hunk> {
    let (mut best, mut ending): (Option<Hunk>, Vec<(usize, usize)>) = (None, Vec::new());
    for one in gap.old.clone() {
        let within = places[one].iter().filter(|other| gap.new.contains(other));
        let length_before = |other: usize| {
            ending
                .binary_search_by_key(&other, |&(end, _)| end)
                .map_or(0, |at| ending[at].1)
        };
        ending = within
            .map(|&other| (other + 1, length_before(other) + 1))
            .collect();
        *steps += places[one].len();
        for &(end, length) in &ending {
            let (longest, start) = (
                best.as_ref().map_or(0, |run| run.old.len()),
                one + 1 - length,
            );
            if length > longest || (length == longest && closes(start)) {
                best = Some(Hunk {
                    old: start..one + 1,
                    new: end - length..end,
                });
            }
        }
    }
    best
}

/// The hunks within `window`, in bytes of the whole texts, where the layout may have changed too. None if it is too long.
pub fn hunks(old: &[u8], new: &[u8], window: &Hunk) -> Option<Vec<Hunk>> {
    if window.old.len().max(window.new.len()) > MOST_BYTES {
        return None;
    }
    let (before, after) = (
        tokens(&old[window.old.clone()]),
        tokens(&new[window.new.clone()]),
    );
    let (old_starts, new_starts) = (starts(&before), starts(&after));
    let [keyed_before, keyed_after] =
        [&before, &after].map(|tokens| Vec::from_iter(tokens.iter().map(|&text| ((), text))));
    let (mut hunks, mut next) = (Vec::new(), (0, 0));
    for (in_old, in_new) in matches(&keyed_before, &keyed_after)
        .into_iter()
        .chain([(before.len(), after.len())])
    {
        let gone = window.old.start + old_starts[next.0]..window.old.start + old_starts[in_old];
        let come = window.new.start + new_starts[next.1]..window.new.start + new_starts[in_new];
        let is_within_a_line = next.0 > 0;
        let [gone, come] =
            [(old, gone), (new, come)].map(|(text, bytes)| in_three(text, bytes, is_within_a_line));
        let parts = gone.into_iter().zip(come).map(|(gone, come)| {
            trimmed(
                Hunk {
                    old: gone,
                    new: come,
                },
                old,
                new,
            )
        });
        hunks.extend(parts.filter(|hunk| old[hunk.old.clone()] != new[hunk.new.clone()]));
        next = (in_old + 1, in_new + 1);
    }
    Some(hunks)
}

/// The end of one line, whole lines, and the start of another.
fn in_three(text: &[u8], bytes: Range<usize>, is_within_a_line: bool) -> [Range<usize>; 3] {
    let after = |ending: Option<usize>| bytes.start + ending.map_or(0, |at| at + 1);
    let first = after(memchr::memchr(b'\n', &text[bytes.clone()]).filter(|_| is_within_a_line));
    let last = after(memchr::memrchr(b'\n', &text[bytes.clone()]));
    [bytes.start..first, first..last, last..bytes.end]
}

/// Without the spaces that both sides end or begin with. Indentation that has shrunk counts as written anew.
fn trimmed(
    Hunk {
        old: mut gone,
        new: mut come,
    }: Hunk,
    old: &[u8],
    new: &[u8],
) -> Hunk {
    let is_same_space = |(one, other): &(&u8, &u8)| one == other && one.is_ascii_whitespace();
    let has_shrunk = come.len() < gone.len()
        && !has_words(&old[gone.clone()])
        && !old[gone.clone()].contains(&b'\n');
    if !has_shrunk {
        let tail = old[gone.clone()]
            .iter()
            .rev()
            .zip(new[come.clone()].iter().rev())
            .take_while(is_same_space)
            .count();
        (gone.end, come.end) = (gone.end - tail, come.end - tail);
        let head = old[gone.clone()]
            .iter()
            .zip(&new[come.clone()])
            .take_while(is_same_space)
            .count();
        (gone.start, come.start) = (gone.start + head, come.start + head);
    }
    Hunk {
        old: gone,
        new: come,
    }
}
