//! A file's committed lines and its present ones in a single sequence, each change marked with its owner.

use super::{diff, joined, origins, split};
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ops::Range;

/// Stands for a chat in stored lines, so that a handoff moves one number and not every line.
pub type Hand = u32;
pub const NOBODY: Hand = 0;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Owner {
    pub hand: Hand,
    /// The change was seen to happen, not reported by an edit tool.
    pub inferred: bool,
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

    pub fn owned_by(self, owner: Owner) -> Self {
        match self {
            Self::Kept => self,
            Self::Added(_) => Self::Added(owner),
            Self::Removed(_) => Self::Removed(owner),
        }
    }

    pub(super) fn hand(self) -> Option<Hand> {
        self.owner().map(|owner| owner.hand)
    }

    pub(super) fn is_present(self) -> bool {
        !matches!(self, Self::Removed(_))
    }

    fn is_committed(self) -> bool {
        !matches!(self, Self::Added(_))
    }
}

/// Ranges of lines, and whether all of them were inferred.
pub type Lines = (Vec<(u32, u32)>, bool);

/// So many lines with one mark: the stored form of a weave.
pub type Run = (Mark, u32);

#[derive(Clone, Copy)]
pub(super) struct Line<'a> {
    pub(super) text: &'a [u8],
    pub(super) mark: Mark,
}

pub struct Weave<'a> {
    pub(super) lines: Vec<Line<'a>>,
}

impl<'a> Weave<'a> {
    pub fn clean(content: &'a [u8]) -> Self {
        Self { lines: split(content).into_iter().map(|text| Line { text, mark: Mark::Kept }).collect() }
    }

    /// None if the runs do not fit the two texts.
    pub fn of(base: &'a [u8], present: &'a [u8], runs: &[Run]) -> Option<Self> {
        let (mut base, mut present) = (split(base).into_iter(), split(present).into_iter());
        let marks = runs.iter().flat_map(|&(mark, count)| std::iter::repeat_n(mark, count as usize));
        let lines = marks.map(|mark| {
            let text = match mark {
                Mark::Kept => base.next().and(present.next()),
                Mark::Added(_) => present.next(),
                Mark::Removed(_) => base.next(),
            };
            Some(Line { text: text?, mark })
        });
        let lines = lines.collect::<Option<_>>()?;
        (base.len() + present.len() == 0).then_some(Self { lines })
    }

    pub fn runs(&self) -> Vec<Run> {
        self.lines.chunk_by(|a, b| a.mark == b.mark).map(|run| (run[0].mark, run.len() as u32)).collect()
    }

    /// The committed text with only the changes of the hands that `take` accepts.
    pub fn content_with(&self, take: impl Fn(Hand) -> bool) -> Vec<u8> {
        self.content_where(|_, hand| take(hand))
    }

    pub(super) fn content_where(&self, take: impl Fn(usize, Hand) -> bool) -> Vec<u8> {
        let shown = self.lines.iter().enumerate().filter(|(at, line)| match line.mark {
            Mark::Kept => true,
            Mark::Added(owner) => take(*at, owner.hand),
            Mark::Removed(owner) => !take(*at, owner.hand),
        });
        shown.flat_map(|(_, line)| line.text).copied().collect()
    }

    /// Each stretch of changed lines: where it lies in the present text, and whose hands are in it.
    pub fn stretches(&self) -> Vec<((u32, u32), BTreeSet<Hand>)> {
        let numbers = self.numbers();
        let describe = |block: Range<usize>| {
            let hands = self.lines[block.clone()].iter().filter_map(|line| line.mark.hand()).collect();
            ((numbers[block.start], numbers[block.end - 1]), hands)
        };
        blocks(self.lines.iter().map(|line| line.mark)).into_iter().map(describe).collect()
    }

    /// Each hand's lines in the present text, and whether all of them were inferred.
    pub fn shares(&self) -> BTreeMap<Hand, Lines> {
        let mut shares: BTreeMap<Hand, Lines> = BTreeMap::new();
        for (line, number) in self.lines.iter().zip(self.numbers()) {
            if let Some(owner) = line.mark.owner() {
                let share = shares.entry(owner.hand).or_insert((Vec::new(), true));
                share.0.push((number, number));
                share.1 &= owner.inferred;
            }
        }
        shares.into_iter().map(|(hand, (lines, inferred))| (hand, (joined(lines), inferred))).collect()
    }

    /// Each line's number in the present text. A removed line has that of the line in its place.
    pub(super) fn numbers(&self) -> Vec<u32> {
        let last = self.lines.iter().filter(|line| line.mark.is_present()).count().max(1) as u32;
        let number = |next: &mut u32, line: &Line| {
            let number = last.min(*next);
            *next += u32::from(line.mark.is_present());
            Some(number)
        };
        self.lines.iter().scan(1, number).collect()
    }

    pub(super) fn positions(&self, test: fn(Mark) -> bool) -> (Vec<usize>, Vec<&'a [u8]>) {
        self.lines.iter().enumerate().filter(|(_, line)| test(line.mark)).map(|(at, line)| (at, line.text)).unzip()
    }

    /// The same present text against another committed one. What that one holds is no longer anyone's.
    pub fn rebase(&self, base: &'a [u8]) -> Self {
        let (present_at, present) = self.positions(Mark::is_present);
        let (old_base_at, old_base) = self.positions(Mark::is_committed);
        let base = split(base);
        let base_origins = origins(&diff(&old_base, &base), base.len());

        let mut placed: Vec<(Line, Option<usize>)> = Vec::new();
        let mut next = 0;
        let kept = |at: usize| (Line { text: present[at], mark: Mark::Kept }, None);
        let nobody = Owner { hand: NOBODY, inferred: true };
        for hunk in diff(&base, &present) {
            placed.extend((next..hunk.new.start).map(kept));
            let removed = |at: usize| {
                (Line { text: base[at], mark: Mark::Removed(nobody) }, base_origins[at].map(|at| old_base_at[at]))
            };
            placed.extend(hunk.old.map(removed));
            placed.extend(
                hunk.new
                    .clone()
                    .map(|at| (Line { text: present[at], mark: Mark::Added(nobody) }, Some(present_at[at]))),
            );
            next = hunk.new.end;
        }
        placed.extend((next..present.len()).map(kept));

        // A diff may slide a change over equal lines. A line that lost its owner so takes a spare twin's.
        let used: BTreeSet<usize> = placed.iter().filter_map(|(_, was)| *was).collect();
        let mut spare: HashMap<(&[u8], bool), Vec<Owner>> = HashMap::new();
        for (_, line) in self.lines.iter().enumerate().filter(|(at, _)| !used.contains(at)) {
            spare.entry((line.text, line.mark.is_present())).or_default().extend(line.mark.owner());
        }
        let owned = placed.into_iter().map(|(line, was)| {
            let twin = || spare.get_mut(&(line.text, line.mark.is_present()))?.pop();
            let owner = was.and_then(|at| self.lines[at].mark.owner().or_else(twin));
            Line { mark: line.mark.owned_by(owner.unwrap_or(nobody)), ..line }
        });
        Self { lines: owned.collect() }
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
