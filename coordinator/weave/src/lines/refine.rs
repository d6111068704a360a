//! Telling, within rewritten lines, the words that have stayed from those that are new.
//!
//! That gives one author's lines their place among the committed words, when they stand within another's rewrite.

use super::alike::matches;
use super::weave::{AuthorId, Mark, Piece, Weave, blocks};
use super::words::{MOST_BYTES, has_words, tokens};
use std::ops::Range;

/// So many lines with no word may lie within one rewrite.
const LOOSE_LINES: usize = 3;

/// A word, a sign, a run of spaces or a line ending, with the piece that it is a part of.
#[derive(Clone, Copy)]
struct Part<'a> {
    text: &'a [u8],
    mark: Mark,
    piece: usize,
    /// How many earlier changes of others stand before it. Those were made among the committed words, which must not pass them.
    side: usize,
}

impl<'a> Part<'a> {
    fn key(&self) -> ((Option<AuthorId>, usize), &'a [u8]) {
        ((self.mark.author(), self.side), self.text)
    }

    fn ends_line(&self) -> bool {
        self.text.ends_with(b"\n")
    }

    fn marked(&self, mark: Mark) -> Piece<'a> {
        Piece {
            text: self.text,
            mark,
        }
    }
}

impl<'a> Weave<'a> {
    /// The same weave, in which what an author has removed and added again is kept. With one author there is no need.
    pub fn refined(&self) -> Self {
        if self.sole_owner(&(0..self.pieces.len())).is_some() || !self.is_text() {
            return self.clone();
        }
        self.refined_where(|_| true)
    }

    /// Likewise, in those stretches of changes that are wanted.
    pub(super) fn refined_where(&self, is_wanted: impl Fn(&Range<usize>) -> bool) -> Self {
        let mut stretches = blocks(self.pieces.iter().map(|piece| piece.mark));
        // A blank line or a lone bracket anchors nothing: a rewrite goes on past it.
        stretches.dedup_by(|next, kept| {
            let goes_on = self.pieces[kept.end - 1].mark.author()
                == self.pieces[next.start].mark.author()
                && next.start - kept.end <= LOOSE_LINES
                && self.pieces[kept.end..next.start]
                    .iter()
                    .all(|piece| !has_words(piece.text) && piece.text.ends_with(b"\n"));
            kept.end = if goes_on { next.end } else { kept.end };
            goes_on
        });
        let refine = |stretch: Range<usize>| {
            Some((stretch.clone(), refine(&loosened(&self.pieces[stretch]))?))
        };
        self.with_replaced(stretches.into_iter().filter(is_wanted).filter_map(refine))
    }
}

/// The pieces with each that is kept as removed and added again, by the author of the one before.
fn loosened<'a>(pieces: &[Piece<'a>]) -> Vec<Piece<'a>> {
    let mut loose: Vec<Piece> = Vec::new();
    for &piece in pieces {
        match (piece.mark, loose.last().and_then(|last| last.mark.owner())) {
            (Mark::Kept, Some(owner)) => loose.extend(
                [Mark::Removed(owner), Mark::Added(owner)].map(|mark| Piece { mark, ..piece }),
            ),
            _ => loose.push(piece),
        }
    }
    loose
}

fn refine<'a>(pieces: &[Piece<'a>]) -> Option<Vec<Piece<'a>>> {
    let side = |is_present: bool| {
        let own = pieces
            .iter()
            .enumerate()
            .filter(move |(_, piece)| piece.mark.is_present() == is_present);
        let size: usize = own.clone().map(|(_, piece)| piece.text.len()).sum();
        let parts = own.flat_map(|(at, &Piece { text, mark })| {
            let is_earlier = |other: &&Piece| {
                other.mark.is_present()
                    && other.mark.author() != mark.author()
                    && other.mark.turn() < mark.turn()
            };
            let side = pieces[..at].iter().filter(is_earlier).count();
            tokens(text).into_iter().map(move |text| Part {
                text,
                mark,
                piece: at,
                side,
            })
        });
        (1..=MOST_BYTES)
            .contains(&size)
            .then(|| Vec::from_iter(parts))
    };
    let (old, new) = (side(false)?, side(true)?);
    let keys = |parts: &[Part<'a>]| Vec::from_iter(parts.iter().map(Part::key));
    let pairs = telling(&old, matches(&keys(&old), &keys(&new)));
    if !pairs.iter().any(|&(at, _)| has_words(old[at].text))
        && pieces.iter().any(|piece| has_words(piece.text))
    {
        return None;
    }
    let (mut refined, mut next) = (Vec::new(), (0, 0));
    for (in_old, in_new) in pairs {
        add_gap(
            &mut refined,
            &old[next.0..in_old],
            &new[next.1..in_new],
            pieces,
        );
        refined.push(old[in_old].marked(Mark::Kept));
        next = (in_old + 1, in_new + 1);
    }
    add_gap(&mut refined, &old[next.0..], &new[next.1..], pieces);
    Some(refined)
}

/// Drops the matches of each old line that has only a chance word or sign in common with the new text.
fn telling(old: &[Part], mut pairs: Vec<(usize, usize)>) -> Vec<(usize, usize)> {
    let mut has_stayed = vec![false; old.len()];
    pairs.iter().for_each(|&(at, _)| has_stayed[at] = true);
    let mut start = 0;
    for line in old.split_inclusive(Part::ends_line) {
        let places = start..start + line.len();
        start = places.end;
        let words = Vec::from_iter(places.clone().filter(|&at| has_words(old[at].text)));
        let stayed = words.iter().filter(|&&at| has_stayed[at]).count();
        let first = places
            .clone()
            .find(|&at| !old[at].text.trim_ascii().is_empty());
        if 2 * stayed < words.len() && first.is_none_or(|at| !has_stayed[at]) {
            has_stayed[places].fill(false);
        }
    }
    pairs.retain(|&(at, _)| has_stayed[at]);
    pairs
}

/// What lies between two words that have stayed: the end of one line, whole lines, and the start of another.
fn add_gap<'a>(
    refined: &mut Vec<Piece<'a>>,
    old: &[Part<'a>],
    new: &[Part<'a>],
    pieces: &[Piece<'a>],
) {
    let is_within_a_line = refined
        .last()
        .is_some_and(|last| !last.text.ends_with(b"\n"));
    let [old, new] = [old, new].map(|parts| {
        let first = parts
            .iter()
            .position(Part::ends_line)
            .filter(|_| is_within_a_line);
        // Where a list has no last comma, each new line goes with the comma before it.
        let last = parts.iter().rposition(Part::ends_line).filter(|&last| {
            first == Some(1) && parts[0].text == b"," && parts[last - 1].text != b","
        });
        let (end, rest) = parts.split_at(last.or(first).map_or(0, |at| at + 1));
        let (lines, start) = rest.split_at(
            rest.iter()
                .rposition(Part::ends_line)
                .map_or(0, |at| at + 1),
        );
        [end, lines, start]
    });
    add_parts(refined, old[0], new[0]);
    let mut lines = Vec::from_iter(old[1].iter().chain(new[1]).map(|part| part.piece));
    lines.sort_unstable();
    lines.dedup();
    let mut lines = Vec::from_iter(lines.into_iter().map(|at| pieces[at]));
    lines.dedup_by(|added, removed| {
        let is_loose = !removed.mark.is_present()
            && added.mark.is_present()
            && removed.mark.author() == added.mark.author()
            && removed.text == added.text;
        removed.mark = if is_loose { Mark::Kept } else { removed.mark };
        is_loose
    });
    refined.extend(lines);
    add_parts(refined, old[2], new[2]);
}

/// Parts of a line. The spaces or the ending that both sides begin or end with have stayed.
fn add_parts<'a>(refined: &mut Vec<Piece<'a>>, old: &[Part<'a>], new: &[Part<'a>]) {
    let is_same = |(one, other): &(&Part, &Part)| {
        one.key() == other.key() && one.text.trim_ascii().is_empty()
    };
    let tail = old
        .iter()
        .rev()
        .zip(new.iter().rev())
        .take_while(is_same)
        .count();
    let (old, kept) = old.split_at(old.len() - tail);
    let new = &new[..new.len() - tail];
    let head = old.iter().zip(new).take_while(is_same).count();
    refined.extend(old[..head].iter().map(|part| part.marked(Mark::Kept)));
    let mut changed = Vec::from_iter(old[head..].iter().chain(&new[head..]));
    changed.sort_by_key(|part| part.piece);
    refined.extend(changed.into_iter().map(|part| part.marked(part.mark)));
    refined.extend(kept.iter().map(|part| part.marked(Mark::Kept)));
}
