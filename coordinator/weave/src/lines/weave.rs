//! A file's committed lines and its present ones in a single sequence, each change marked with its owner.

use super::words::sorted_words;
use super::{is_binary, joined, split, text_lines};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::ops::Range;

/// Stands for a chat in stored lines, so that a handoff moves one number and not every line.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
pub struct AuthorId(pub u32);

impl AuthorId {
    /// The author of changes that no chat can have made: the user. No chat ever has this id.
    pub const NOBODY: Self = Self(0);
    const UNCONFIRMED: u32 = 1 << 31;

    /// The author of changes that appeared while certain chats' commands ran, and that none of those accounts for.
    pub fn unconfirmed(number: u32) -> Self {
        Self(number | Self::UNCONFIRMED)
    }

    pub fn is_unconfirmed(self) -> bool {
        self.0 & Self::UNCONFIRMED != 0
    }

    pub fn is_a_chats(self) -> bool {
        self != Self::NOBODY && !self.is_unconfirmed()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Owner {
    pub author: AuthorId,
    /// The change was seen to happen, not reported by an edit tool.
    pub inferred: bool,
    /// In a weave, a change with a higher turn was made later. An author's changes share one until another's come between.
    #[serde(default, skip_serializing_if = "is_first_turn")]
    pub turn: u32,
}

fn is_first_turn(turn: &u32) -> bool {
    *turn == 0
}

impl Owner {
    pub const NOBODY: Self = Self::seen(AuthorId::NOBODY);

    pub const fn seen(author: AuthorId) -> Self {
        Self {
            author,
            inferred: true,
            turn: 0,
        }
    }

    pub const fn reported(author: AuthorId) -> Self {
        Self {
            author,
            inferred: false,
            turn: 0,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Mark {
    Kept,
    Added(Owner),
    Removed(Owner),
}

impl Mark {
    pub fn owner(self) -> Option<Owner> {
        match self {
            Self::Kept => None,
            Self::Added(owner) | Self::Removed(owner) => Some(owner),
        }
    }

    /// It keeps its turn.
    pub fn owned_by(self, owner: Owner) -> Self {
        let owner = Owner {
            turn: self.turn(),
            ..owner
        };
        match self {
            Self::Kept => self,
            Self::Added(_) => Self::Added(owner),
            Self::Removed(_) => Self::Removed(owner),
        }
    }

    pub fn turn(self) -> u32 {
        self.owner().map_or(0, |owner| owner.turn)
    }

    pub(super) fn author(self) -> Option<AuthorId> {
        self.owner().map(|owner| owner.author)
    }

    pub fn is_present(self) -> bool {
        !matches!(self, Self::Removed(_))
    }

    pub fn is_committed(self) -> bool {
        !matches!(self, Self::Added(_))
    }
}

/// Ranges of lines, and whether all of them were inferred.
pub type Lines = (Vec<(u32, u32)>, bool);

/// So many bytes with one mark: the stored form of a weave. A run may begin or end within a line.
pub type Run = (Mark, u32);

/// A line, or the part of one that has this mark.
#[derive(Clone, Copy)]
pub(super) struct Piece<'a> {
    pub(super) text: &'a [u8],
    pub(super) mark: Mark,
}

#[derive(Clone)]
pub struct Weave<'a> {
    pub base: &'a [u8],
    pub present: &'a [u8],
    /// They are whole lines, except where several authors have changed one line.
    pub(super) pieces: Vec<Piece<'a>>,
}

impl<'a> Weave<'a> {
    pub fn clean(content: &'a [u8]) -> Self {
        let pieces = split(content)
            .into_iter()
            .map(|text| Piece {
                text,
                mark: Mark::Kept,
            })
            .collect();
        Self {
            base: content,
            present: content,
            pieces,
        }
    }

    /// None if the runs do not fit the two texts.
    pub fn of(whole_base: &'a [u8], whole_present: &'a [u8], runs: &[Run]) -> Option<Self> {
        let (mut base, mut present) = (whole_base, whole_present);
        let (base_is_binary, present_is_binary) = (is_binary(base), is_binary(present));
        let mut pieces = Vec::new();
        for &(mark, length) in runs {
            let length = length as usize;
            let (text, binary) = match mark {
                Mark::Kept => (
                    base.split_off(..length).and(present.split_off(..length))?,
                    present_is_binary,
                ),
                Mark::Added(_) => (present.split_off(..length)?, present_is_binary),
                Mark::Removed(_) => (base.split_off(..length)?, base_is_binary),
            };
            if binary {
                pieces.push(Piece { text, mark });
            } else {
                pieces.extend(text_lines(text).map(|text| Piece { text, mark }));
            }
        }
        (base.is_empty() && present.is_empty()).then_some(Self {
            base: whole_base,
            present: whole_present,
            pieces,
        })
    }

    /// The weave of runs that were just worked out for these very texts.
    pub(super) fn fitting(base: &'a [u8], present: &'a [u8], runs: &[Run]) -> Self {
        Self::of(base, present, runs)
            .expect("the runs are those of these texts")
            .tidied()
    }

    /// The turn of a change that `author` makes now.
    pub(super) fn turn_for(&self, author: AuthorId) -> u32 {
        let owners = self.pieces.iter().filter_map(|piece| piece.mark.owner());
        owners
            .map(|owner| owner.turn + u32::from(owner.author != author))
            .max()
            .unwrap_or(0)
    }

    pub fn runs(&self) -> Vec<Run> {
        runs_of(&self.pieces)
    }

    /// The bytes of the present text that `author` has added.
    pub fn added_by(&self, author: AuthorId) -> Vec<Range<usize>> {
        let offsets = self.offsets(Mark::is_present);
        let own = self
            .changes()
            .into_iter()
            .filter(|pieces| self.pieces[pieces.start].mark.author() == Some(author));
        own.map(|pieces| offsets.bytes(&pieces)).collect()
    }

    /// Makes the changes in these present lines `to`'s, where `may_take` allows that. False if there are none.
    pub fn give(
        &mut self,
        (first, last): (u32, u32),
        may_take: impl Fn(AuthorId) -> bool,
        to: Owner,
    ) -> bool {
        let (mut numbers, mut has_any) = (self.numbers(), false);
        // A line's old text goes with its new one, and not with whichever line stands next to it.
        for block in blocks(self.pieces.iter().map(|piece| piece.mark))
            .into_iter()
            .filter(|_| first > 0)
        {
            let key = |at: usize| {
                (
                    self.pieces[at].mark.author(),
                    sorted_words(self.pieces[at].text),
                )
            };
            let (added, removed): (Vec<usize>, Vec<usize>) =
                block.partition(|&at| self.pieces[at].mark.is_present());
            let by_words: BTreeMap<_, u32> =
                added.into_iter().map(|at| (key(at), numbers[at])).collect();
            for at in removed {
                numbers[at] = by_words.get(&key(at)).copied().unwrap_or(numbers[at]);
            }
        }
        for (piece, number) in self.pieces.iter_mut().zip(numbers) {
            if (first..=last).contains(&number) && piece.mark.author().is_some_and(&may_take) {
                (piece.mark, has_any) = (piece.mark.owned_by(to), true);
            }
        }
        has_any
    }

    /// Makes the changes of `from` those of `to`, in each stretch of changed lines in which `to` has some, or that holds
    /// one of these present lines.
    pub fn pass_touched(&mut self, from: AuthorId, to: AuthorId, lines: &[Range<usize>]) {
        let numbers = self.numbers();
        for block in blocks(self.pieces.iter().map(|piece| piece.mark)) {
            let is_meant = |&number: &u32| {
                lines
                    .iter()
                    .any(|range| range.contains(&(number as usize - 1)))
            };
            let is_touched = numbers[block.clone()].iter().any(is_meant);
            let pieces = &mut self.pieces[block];
            if !is_touched && pieces.iter().all(|piece| piece.mark.author() != Some(to)) {
                continue;
            }
            for piece in pieces {
                if let Some(owner) = piece.mark.owner().filter(|owner| owner.author == from) {
                    piece.mark = piece.mark.owned_by(Owner {
                        author: to,
                        ..owner
                    });
                }
            }
        }
    }

    /// The runs of the present text as a new file, in which the lines that were kept are `maker`'s.
    pub fn runs_as_new(&self, maker: Owner) -> Vec<Run> {
        let present = self.pieces.iter().filter(|piece| piece.mark.is_present());
        let added = present.map(|piece| Piece {
            mark: Mark::Added(piece.mark.owner().unwrap_or(maker)),
            ..*piece
        });
        runs_of(&added.collect::<Vec<_>>())
    }

    /// Each author's lines in the present text, and whether all of them were inferred.
    pub fn shares(&self) -> BTreeMap<AuthorId, Lines> {
        let mut shares: BTreeMap<AuthorId, Lines> = BTreeMap::new();
        for (line, number) in self.pieces.iter().zip(self.numbers()) {
            if let Some(owner) = line.mark.owner() {
                let share = shares.entry(owner.author).or_insert((Vec::new(), true));
                share.0.push((number, number));
                share.1 &= owner.inferred;
            }
        }
        shares
            .into_iter()
            .map(|(author, (lines, inferred))| (author, (joined(lines), inferred)))
            .collect()
    }

    /// Each line's number in the present text. A removed line has that of the line in its place.
    pub(super) fn numbers(&self) -> Vec<u32> {
        let mut numbers = Vec::with_capacity(self.pieces.len());
        let (mut next, mut last) = (1, 1);
        for line in &self.pieces {
            numbers.push(next);
            if line.mark.is_present() {
                last = next;
                next += u32::from(line.text.ends_with(b"\n"));
            }
        }
        numbers.into_iter().map(|number| number.min(last)).collect()
    }

    pub(super) fn positions(&self, test: fn(Mark) -> bool) -> (Vec<usize>, Vec<&'a [u8]>) {
        self.pieces
            .iter()
            .enumerate()
            .filter(|(_, line)| test(line.mark))
            .map(|(at, line)| (at, line.text))
            .unzip()
    }

    /// Where each piece begins in the text of one `side`, and then where that text ends.
    pub(super) fn offsets(&self, side: fn(Mark) -> bool) -> Offsets {
        let texts: Vec<&[u8]> = self
            .pieces
            .iter()
            .map(|piece| if side(piece.mark) { piece.text } else { &[] })
            .collect();
        Offsets(super::starts(&texts))
    }

    /// The same weave with a piece beginning at each of these offsets, which are in order, in the text of one `side`.
    pub(super) fn cut_at(&self, side: fn(Mark) -> bool, cuts: impl Iterator<Item = usize>) -> Self {
        let mut cuts = cuts.peekable();
        let (mut pieces, mut offset) = (Vec::with_capacity(self.pieces.len()), 0);
        for &(mut piece) in &self.pieces {
            if side(piece.mark) {
                while let Some(cut) = cuts.next_if(|&cut| cut < offset + piece.text.len()) {
                    if cut > offset {
                        let (head, rest) = piece.text.split_at(cut - offset);
                        pieces.push(Piece {
                            text: head,
                            ..piece
                        });
                        (piece.text, offset) = (rest, cut);
                    }
                }
                offset += piece.text.len();
            }
            pieces.push(piece);
        }
        Self { pieces, ..*self }
    }

    /// Each stretch of pieces that one author has changed.
    pub(super) fn changes(&self) -> Vec<Range<usize>> {
        let (mut changes, mut start) = (Vec::new(), 0);
        for same in self
            .pieces
            .chunk_by(|one, next| one.mark.author() == next.mark.author())
        {
            if same[0].mark != Mark::Kept {
                changes.push(start..start + same.len());
            }
            start += same.len();
        }
        changes
    }
}

pub(super) fn runs_of(pieces: &[Piece]) -> Vec<Run> {
    let bytes = |run: &[Piece]| run.iter().map(|piece| piece.text.len() as u32).sum();
    pieces
        .chunk_by(|one, next| one.mark == next.mark)
        .map(|run| (run[0].mark, bytes(run)))
        .collect()
}

/// Where a weave's pieces lie in one of its two texts.
pub(super) struct Offsets(Vec<usize>);

impl Offsets {
    pub fn bytes(&self, pieces: &Range<usize>) -> Range<usize> {
        self.0[pieces.start]..self.0[pieces.end]
    }

    pub fn of(&self, piece: usize) -> Range<usize> {
        self.bytes(&(piece..piece + 1))
    }

    /// The pieces that overlap these bytes. Among them are the other text's pieces that lie strictly inside.
    pub fn within(&self, bytes: &Range<usize>) -> Range<usize> {
        let start = self.0[1..].partition_point(|&end| end <= bytes.start);
        start
            ..self
                .0
                .partition_point(|&start| start < bytes.end)
                .clamp(start, self.0.len() - 1)
    }

    /// The pieces that overlap these bytes or touch them.
    pub fn around(&self, bytes: &Range<usize>) -> Range<usize> {
        let start = self.0[1..].partition_point(|&end| end < bytes.start);
        start
            ..self
                .0
                .partition_point(|&start| start <= bytes.end)
                .min(self.0.len() - 1)
    }
}

/// The stretches of changed lines.
pub(super) fn blocks(marks: impl Iterator<Item = Mark>) -> Vec<Range<usize>> {
    let mut blocks: Vec<Range<usize>> = Vec::new();
    for (at, _) in marks.enumerate().filter(|(_, mark)| *mark != Mark::Kept) {
        match blocks.last_mut() {
            Some(block) if block.end == at => block.end += 1,
            _ => blocks.push(at..at + 1),
        }
    }
    blocks
}
