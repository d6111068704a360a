//! Moving a weave onto another committed text, while its present text stays.

use super::select::Selection;
use super::weave::{AuthorId, Mark, Owner, Piece, Run, Weave, runs_of};
use super::words::{is_rewording, sorted_words};
use super::{diff, diff_by, line_hunks, origins, overlap, split};
use imara_diff::Algorithm;
use std::cell::LazyCell;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ops::Range;

/// At most this many partial matches of a text are followed at once.
const READINGS: usize = 128;
/// Changes are looked for one by one while their number times the file's lines is at most this.
const SEARCHED_LINES: usize = 1_000_000;
/// How many lines away a reworded line is looked for.
const NEAR: usize = 20;

/// How many lines differ, and in how many places.
fn distance(old: &[u8], new: &[u8]) -> (usize, usize) {
    let hunks = diff_by(Algorithm::Myers, &split(old), &split(new));
    (
        hunks
            .iter()
            .map(|hunk| hunk.old.len() + hunk.new.len())
            .sum(),
        hunks.len(),
    )
}

/// Whether the changes from `old` to `step` are all among the changes from `old` to `new`.
pub fn lies_between(old: &[u8], step: &[u8], new: &[u8]) -> bool {
    distance(old, step).0 + distance(step, new).0 <= distance(old, new).0
}

impl<'a> Weave<'a> {
    /// The same present text against another committed one. Changes that are in `base` lose their owners.
    pub fn rebase(&self, base: &'a [u8]) -> Self {
        self.rebase_as(base, Owner::NOBODY)
    }

    /// Likewise. Lines that only `base` has, or that it has elsewhere, count as changed by `remover`.
    pub fn rebase_as(&self, base: &'a [u8], remover: Owner) -> Self {
        let (between, mut runs) = self.with_held(base);
        if between != base {
            runs = Weave::fitting(&between, self.present, &runs).compare_anew(base, remover);
        }
        Self::fitting(base, self.present, &runs).without_stray_layout()
    }

    /// The committed text with those changes that `text` has too, and the runs of the rest against that.
    pub fn with_held(&self, text: &[u8]) -> (Vec<u8>, Vec<Run>) {
        let refined = LazyCell::new(|| self.refined());
        let held = self.exactly(text).or_else(|| refined.exactly(text));
        held.unwrap_or_else(|| self.changes_held_by(text))
            .committed()
    }

    /// The changes that give just this text.
    fn exactly(&self, text: &[u8]) -> Option<Selection<'_, 'a>> {
        let taken = self.spelling_of(text)?;
        Some(self.select_where(|at, _| taken[at]))
    }

    /// The authors with changes that `committed` lacks.
    pub fn authors_missing_from(&self, committed: &'a [u8]) -> BTreeSet<AuthorId> {
        // A shared line that differs there loses its owners in a rebase, whether or not their words are in it.
        let held = self.changes_held_by(committed);
        let in_shared_lines = self
            .split_rows()
            .into_iter()
            .flatten()
            .filter(|&at| !held.taken[at]);
        let authors = in_shared_lines.filter_map(|at| self.pieces[at].mark.author());
        authors
            .chain(self.rebase(committed).shares().into_keys())
            .collect()
    }

    /// The authors of the changes in `text`. None unless that is the committed text with just some of the changes.
    pub fn exact_authors_in(&self, text: &[u8]) -> Option<BTreeSet<AuthorId>> {
        let taken = self
            .pieces
            .iter()
            .zip(self.spelling_of(text)?)
            .filter(|(_, is_taken)| *is_taken);
        Some(taken.filter_map(|(piece, _)| piece.mark.author()).collect())
    }

    /// Whole runs are tried first, so that no author is left with a blank line or a bracket of another's.
    fn spelling_of(&self, text: &[u8]) -> Option<Vec<bool>> {
        let sizes = |is_one: fn(&Piece, &Piece) -> bool| {
            self.pieces.chunk_by(is_one).map(<[Piece]>::len).collect()
        };
        self.spell(text, sizes(|one, next| one.mark == next.mark))
            .or_else(|| {
                self.spell(
                    text,
                    sizes(|one, next| one.mark == Mark::Kept && next.mark == Mark::Kept),
                )
            })
    }

    /// Which pieces must be taken to give exactly `text`. They are decided in groups of these `sizes`.
    fn spell(&self, text: &[u8], sizes: Vec<usize>) -> Option<Vec<bool>> {
        // After each group: the lengths of `text` that can be spelt, each with the length before that group.
        let mut levels: Vec<BTreeMap<usize, usize>> = vec![[(0, 0)].into()];
        let mut next = 0;
        for &size in &sizes {
            let group = &self.pieces[next..next + size];
            let mut level = BTreeMap::new();
            for &from in levels.last()?.keys().rev().take(READINGS) {
                let follow = |at: usize, piece: &Piece| {
                    text[at..]
                        .starts_with(piece.text)
                        .then(|| at + piece.text.len())
                };
                level.extend(group.iter().try_fold(from, follow).map(|to| (to, from)));
                if group[0].mark != Mark::Kept {
                    level.insert(from, from);
                }
            }
            if level.is_empty() {
                return None;
            }
            levels.push(level);
            next += size;
        }
        let (mut taken, mut length) = (vec![false; self.pieces.len()], text.len());
        for (&size, level) in sizes.iter().zip(&levels[1..]).rev() {
            let from = *level.get(&length)?;
            next -= size;
            taken[next..next + size].fill((from < length) == self.pieces[next].mark.is_present());
            length = from;
        }
        (length == 0).then_some(taken)
    }

    /// The changes that `base` holds whole, perhaps among others of its own.
    pub(super) fn changes_held_by(&self, base: &[u8]) -> Selection<'_, 'a> {
        // An author's parts of one line can be found only together.
        let rows = self.split_rows();
        let mut changes: BTreeMap<_, Vec<Range<usize>>> = BTreeMap::new();
        for change in self.changes() {
            let place = rows
                .iter()
                .find(|row| overlap(row, &change))
                .map_or(change.start, |row| row.start);
            changes
                .entry((place, self.pieces[change.start].mark.author()))
                .or_default()
                .push(change);
        }
        let mut held = self.select(|_| false);
        let is_whole = |taken: &Vec<bool>| {
            changes.values().all(|parts| {
                parts
                    .iter()
                    .flat_map(Range::clone)
                    .all(|at| taken[at] == taken[parts[0].start])
            })
        };
        if let Some(taken) = self.spelling_of(base).filter(is_whole) {
            return self.select_where(|at, _| taken[at]);
        }
        if changes.len() * self.pieces.len() > SEARCHED_LINES || !self.is_text() {
            return held;
        }
        let (mut text, mut left) = (self.base.to_vec(), distance(self.base, base));
        for parts in changes.into_values() {
            let mut trial = held.clone();
            for part in &parts {
                trial.taken[part.clone()].fill(true);
            }
            let tried = trial.exact_content();
            let (step, rest) = (distance(&text, &tried), distance(&tried, base));
            // A line that was deleted here and changed there is not deleted there.
            let only_removes = parts
                .iter()
                .flat_map(Range::clone)
                .all(|at| !self.pieces[at].mark.is_present());
            if step.0 + rest.0 <= left.0 && (!only_removes || rest.1 < left.1) {
                (held, text, left) = (trial, tried, rest);
            }
        }
        held
    }

    /// The runs against `base`, by comparing lines. A shared line stays as it is, unless `base` has changed it.
    fn compare_anew(&self, base: &[u8], remover: Owner) -> Vec<Run> {
        let hunks = line_hunks(self.base, base, |_| 0);
        let in_base = self.offsets(Mark::is_committed);
        let is_changed = |row: &Range<usize>| {
            hunks
                .iter()
                .any(|hunk| overlap(&hunk.old, &in_base.bytes(row)))
        };
        let weave =
            self.in_lines(|row| (is_changed(row) || !self.is_text()).then_some(Owner::NOBODY));
        let in_base = weave.offsets(Mark::is_committed);
        let (mut runs, mut next_piece, mut next_byte) = (Vec::new(), 0, 0);
        for row in weave.split_rows() {
            let old = in_base.bytes(&row);
            let above = hunks.iter().rfind(|hunk| hunk.old.end <= old.start);
            let start = above.map_or(old.start, |hunk| hunk.new.end + old.start - hunk.old.end);
            runs.extend(compare_lines(
                &weave.pieces[next_piece..row.start],
                &base[next_byte..start],
                remover,
            ));
            runs.extend(runs_of(&weave.pieces[row.clone()]));
            (next_piece, next_byte) = (row.end, start + old.len());
        }
        runs.extend(compare_lines(
            &weave.pieces[next_piece..],
            &base[next_byte..],
            remover,
        ));
        runs
    }
}

/// The runs of these whole lines against another committed text.
fn compare_lines(lines: &[Piece], base: &[u8], remover: Owner) -> Vec<Run> {
    let placed = place_lines(lines, base, remover);
    runs_of(&restore_owners(placed, lines, remover))
}

/// A line of the new weave, and its index among the old lines if it is to get that line's owner.
type Placed<'a> = (Piece<'a>, Option<usize>);

/// The indices and the texts of the lines whose mark passes `test`.
fn side<'a>(lines: &[Piece<'a>], test: fn(Mark) -> bool) -> (Vec<usize>, Vec<&'a [u8]>) {
    lines
        .iter()
        .enumerate()
        .filter(|(_, line)| test(line.mark))
        .map(|(at, line)| (at, line.text))
        .unzip()
}

/// Diffs `base` against the present lines, and marks each line as kept, removed or added.
fn place_lines<'a>(lines: &[Piece<'a>], base: &'a [u8], remover: Owner) -> Vec<Placed<'a>> {
    let (present_at, present) = side(lines, Mark::is_present);
    let (old_base_at, old_base) = side(lines, Mark::is_committed);
    let base = split(base);
    let base_origins = origins(&diff(&old_base, &base), base.len());

    let piece = |text, mark| Piece { text, mark };
    let kept = |at: usize| (piece(present[at], Mark::Kept), None);
    let mut placed = Vec::new();
    let mut next = 0;
    for hunk in diff(&base, &present) {
        placed.extend((next..hunk.new.start).map(kept));
        for at in hunk.old.clone() {
            let was = base_origins[at].map(|at| old_base_at[at]);
            let mut owner = remover;
            // A line that only the new commit has is replaced by whoever has the same line in other words.
            if was.is_none()
                && remover == Owner::NOBODY
                && let Some(new) =
                    find_rewording(base[at], at - hunk.old.start, &present[hunk.new.clone()])
            {
                let rewording = lines[present_at[hunk.new.start + new]];
                owner = rewording.mark.owner().unwrap_or(remover);
            }
            placed.push((piece(base[at], Mark::Removed(owner)), was));
        }
        for at in hunk.new.clone() {
            let added = piece(present[at], Mark::Added(Owner::NOBODY));
            placed.push((added, Some(present_at[at])));
        }
        next = hunk.new.end;
    }
    placed.extend((next..present.len()).map(kept));
    placed
}

/// The index of the first of `candidates` that rewords `line`, among those near the index `around`.
fn find_rewording(line: &[u8], around: usize, candidates: &[&[u8]]) -> Option<usize> {
    let words = sorted_words(line);
    let mut near = (around.saturating_sub(NEAR)..candidates.len()).take(2 * NEAR);
    near.find(|&at| is_rewording(&words, &sorted_words(candidates[at])))
}

/// Gives each changed line the owner that it had in `lines`.
///
/// A diff may slide a change over equal lines. A line that loses its owner that way takes that of an unused equal line.
fn restore_owners<'a>(
    placed: Vec<Placed<'a>>,
    lines: &[Piece<'a>],
    otherwise: Owner,
) -> Vec<Piece<'a>> {
    let used: BTreeSet<usize> = placed.iter().filter_map(|(_, was)| *was).collect();
    let mut spare: HashMap<(&[u8], bool), Vec<Owner>> = HashMap::new();
    for (at, line) in lines.iter().enumerate() {
        if !used.contains(&at) {
            let key = (line.text, line.mark.is_present());
            spare.entry(key).or_default().extend(line.mark.owner());
        }
    }
    let mut owned = Vec::with_capacity(placed.len());
    for (mut line, was) in placed {
        if let Some(was) = was {
            let spare_owner = || spare.get_mut(&(line.text, line.mark.is_present()))?.pop();
            let owner = lines[was].mark.owner().or_else(spare_owner);
            line.mark = line.mark.owned_by(owner.unwrap_or(otherwise));
        }
        owned.push(line);
    }
    owned
}
