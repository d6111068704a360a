//! Lines that several authors share: going from whole lines to their words, and back.

use super::weave::{Mark, Owner, Piece, Weave, runs_of};
use super::words::{is_layout, word_hunks};
use super::{Hunk, is_binary, line_hunks, overlap, text_lines};
use std::collections::BTreeSet;
use std::ops::Range;

impl<'a> Weave<'a> {
    /// The stretches whose pieces are parts of lines. Each begins and ends where both texts are between two lines.
    pub(super) fn split_rows(&self) -> Vec<Range<usize>> {
        let is_between =
            |text: &[u8], at: usize| at == 0 || at == text.len() || text[at - 1] == b'\n';
        let (mut rows, mut start, mut in_base, mut in_present) = (Vec::new(), 0, 0, 0);
        for (at, piece) in self.pieces.iter().enumerate() {
            in_base += if piece.mark.is_committed() {
                piece.text.len()
            } else {
                0
            };
            in_present += if piece.mark.is_present() {
                piece.text.len()
            } else {
                0
            };
            if is_between(self.base, in_base) && is_between(self.present, in_present) {
                if at > start {
                    rows.push(start..at + 1);
                }
                start = at + 1;
            }
        }
        rows
    }

    /// The lines around `hunk`, a change to the text of one `side`, out to the ends of the split rows that it reaches.
    /// They stay within `room` of the old text. None if it reaches no split row.
    pub(super) fn window(
        &self,
        side: fn(Mark) -> bool,
        hunk: &Hunk,
        room: Range<usize>,
    ) -> Option<Hunk> {
        let offsets = self.offsets(side);
        let mut reached: Vec<Range<usize>> = self
            .split_rows()
            .iter()
            .map(|row| offsets.bytes(row))
            .collect();
        reached.retain(|row| overlap(row, &hunk.old));
        let start = reached.first()?.start.clamp(room.start, hunk.old.start);
        let end = reached.last()?.end.clamp(hunk.old.end, room.end);
        Some(Hunk {
            old: start..end,
            new: hunk.new.start - (hunk.old.start - start)..hunk.new.end + (end - hunk.old.end),
        })
    }

    /// The same weave, with each change that `is_wanted` narrowed to its words, if it kept most of the old text.
    pub(super) fn in_words(&self, is_wanted: impl Fn(&Range<usize>) -> bool) -> Self {
        let (in_base, in_present) = (
            self.offsets(Mark::is_committed),
            self.offsets(Mark::is_present),
        );
        let split = self.split_rows();
        let solid = |text: &[u8]| {
            text.iter()
                .filter(|byte| !byte.is_ascii_whitespace())
                .count()
        };
        let narrow = |change: Range<usize>| {
            let lines = Hunk {
                old: in_base.bytes(&change),
                new: in_present.bytes(&change),
            };
            if lines.old.is_empty()
                || lines.new.is_empty()
                || split.iter().any(|row| overlap(row, &change))
            {
                return None;
            }
            let hunks = word_hunks(self.base, self.present, &lines, |_| 0)?;
            let removed: usize = hunks
                .iter()
                .map(|hunk| solid(&self.base[hunk.old.clone()]))
                .sum();
            let owner = self.pieces[change.start].mark.owner()?;
            (2 * removed <= solid(&self.base[lines.old.clone()]))
                .then(|| (change, self.weave_hunks(&lines, hunks, owner)))
        };
        self.with_replaced(
            self.changes()
                .into_iter()
                .filter(is_wanted)
                .filter_map(narrow),
        )
    }

    /// The same weave, with whole lines again in each split row to which `owner_of` gives an owner.
    pub(super) fn in_lines(&self, owner_of: impl Fn(&Range<usize>) -> Option<Owner>) -> Self {
        let (in_base, in_present) = (
            self.offsets(Mark::is_committed),
            self.offsets(Mark::is_present),
        );
        let widen = |row: Range<usize>| {
            let (owner, lines) = (
                owner_of(&row)?,
                Hunk {
                    old: in_base.bytes(&row),
                    new: in_present.bytes(&row),
                },
            );
            let mut hunks = line_hunks(
                &self.base[lines.old.clone()],
                &self.present[lines.new.clone()],
                |_| 0,
            );
            for Hunk { old, new } in &mut hunks {
                *old = old.start + lines.old.start..old.end + lines.old.start;
                *new = new.start + lines.new.start..new.end + lines.new.start;
            }
            Some((row, self.weave_hunks(&lines, hunks, owner)))
        };
        self.with_replaced(self.split_rows().into_iter().filter_map(widen))
    }

    /// The same weave, in which only lines with several authors are split.
    pub(super) fn tidied(self) -> Self {
        if self.split_rows().is_empty() {
            return self;
        }
        let joined = Self::of(self.base, self.present, &runs_of(&self.pieces)).unwrap_or(self);
        joined.in_lines(|row| joined.sole_owner(row))
    }

    /// An author who has nothing left but spaces and commas in others' lines gives them up to those.
    pub(super) fn without_stray_layout(mut self) -> Self {
        let rows = self.split_rows();
        if rows.is_empty() {
            return self;
        }
        let mut is_shared = vec![false; self.pieces.len()];
        rows.iter()
            .for_each(|row| is_shared[row.clone()].fill(true));
        let is_work = |&(piece, &is_shared): &(&Piece, &bool)| !is_shared || !is_layout(piece.text);
        let working = BTreeSet::from_iter(
            self.pieces
                .iter()
                .zip(&is_shared)
                .filter(is_work)
                .filter_map(|(piece, _)| piece.mark.author()),
        );
        for row in rows {
            let pieces = &mut self.pieces[row];
            let Some(owner) = pieces
                .iter()
                .filter_map(|piece| piece.mark.owner())
                .find(|owner| working.contains(&owner.author))
            else {
                continue;
            };
            for piece in pieces.iter_mut().filter(|piece| {
                piece
                    .mark
                    .author()
                    .is_some_and(|author| !working.contains(&author))
            }) {
                piece.mark = piece.mark.owned_by(owner);
            }
        }
        self.tidied()
    }

    /// The owner of all changes among these pieces, if there is just one.
    pub(super) fn sole_owner(&self, pieces: &Range<usize>) -> Option<Owner> {
        let mut owners = self.pieces[pieces.clone()]
            .iter()
            .filter_map(|piece| piece.mark.owner());
        let first = owners.next()?;
        owners.try_fold(first, |sole, other| {
            (other.author == sole.author).then(|| Owner {
                turn: sole.turn.max(other.turn),
                ..sole
            })
        })
    }

    pub fn is_text(&self) -> bool {
        !is_binary(self.base) && !is_binary(self.present)
    }

    /// The pieces of `whole`, within which `owner` made these hunks.
    fn weave_hunks(&self, whole: &Hunk, hunks: Vec<Hunk>, owner: Owner) -> Vec<Piece<'a>> {
        let (base, present) = (self.base, self.present);
        let (mut pieces, mut next) = (Vec::new(), whole.old.start);
        let mut add = |text: &'a [u8], mark: Mark| {
            pieces.extend(text_lines(text).map(|text| Piece { text, mark }))
        };
        for hunk in hunks {
            add(&base[next..hunk.old.start], Mark::Kept);
            next = hunk.old.end;
            add(&base[hunk.old], Mark::Removed(owner));
            add(&present[hunk.new], Mark::Added(owner));
        }
        add(&base[next..whole.old.end], Mark::Kept);
        pieces
    }

    pub(super) fn with_replaced(
        &self,
        stretches: impl Iterator<Item = (Range<usize>, Vec<Piece<'a>>)>,
    ) -> Self {
        let (mut pieces, mut next) = (Vec::with_capacity(self.pieces.len()), 0);
        for (stretch, new) in stretches {
            pieces.extend(&self.pieces[next..stretch.start]);
            pieces.extend(new);
            next = stretch.end;
        }
        pieces.extend(&self.pieces[next..]);
        Self { pieces, ..*self }
    }
}
