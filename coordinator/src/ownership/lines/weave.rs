//! A file's committed lines and its present ones in a single sequence, each change marked with its owner.

use super::{diff, is_binary, joined, origins, split, text_lines};
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ops::Range;

/// Stands for a chat in stored lines, so that a handoff moves one number and not every line.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct AuthorId(pub u32);

impl AuthorId {
    /// The author of changes that no chat is known to have made. No chat ever has this id.
    pub const NOBODY: Self = Self(0);
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Owner {
    pub author: AuthorId,
    /// The change was seen to happen, not reported by an edit tool.
    pub inferred: bool,
}

impl Owner {
    pub const NOBODY: Self = Self { author: AuthorId::NOBODY, inferred: true };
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

    pub(super) fn author(self) -> Option<AuthorId> {
        self.owner().map(|owner| owner.author)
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

/// So many bytes with one mark: the stored form of a weave. A run may begin or end within a line.
pub type Run = (Mark, u32);

/// A line, or the part of one that has this mark.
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
    pub fn of(mut base: &'a [u8], mut present: &'a [u8], runs: &[Run]) -> Option<Self> {
        let (base_is_binary, present_is_binary) = (is_binary(base), is_binary(present));
        let mut lines = Vec::new();
        for &(mark, length) in runs {
            let length = length as usize;
            let (text, binary) = match mark {
                Mark::Kept => (base.split_off(..length).and(present.split_off(..length))?, present_is_binary),
                Mark::Added(_) => (present.split_off(..length)?, present_is_binary),
                Mark::Removed(_) => (base.split_off(..length)?, base_is_binary),
            };
            if binary {
                lines.push(Line { text, mark });
            } else {
                lines.extend(text_lines(text).map(|text| Line { text, mark }));
            }
        }
        (base.is_empty() && present.is_empty()).then_some(Self { lines })
    }

    pub fn runs(&self) -> Vec<Run> {
        let bytes = |run: &[Line]| run.iter().map(|line| line.text.len() as u32).sum();
        self.lines.chunk_by(|a, b| a.mark == b.mark).map(|run| (run[0].mark, bytes(run))).collect()
    }

    /// The committed text with only the changes of the authors that `take` accepts.
    pub fn content_with(&self, take: impl Fn(AuthorId) -> bool) -> Vec<u8> {
        self.content_where(|_, author| take(author))
    }

    pub(super) fn content_where(&self, take: impl Fn(usize, AuthorId) -> bool) -> Vec<u8> {
        let shown = self.lines.iter().enumerate().filter(|(at, line)| match line.mark {
            Mark::Kept => true,
            Mark::Added(owner) => take(*at, owner.author),
            Mark::Removed(owner) => !take(*at, owner.author),
        });
        shown.map(|(_, line)| line.text).collect::<Vec<_>>().concat()
    }

    /// Each stretch of changed lines: where it lies in the present text, and whose authors are in it.
    pub fn stretches(&self) -> Vec<((u32, u32), BTreeSet<AuthorId>)> {
        let numbers = self.numbers();
        let describe = |block: Range<usize>| {
            let authors = self.lines[block.clone()].iter().filter_map(|line| line.mark.author()).collect();
            ((numbers[block.start], numbers[block.end - 1]), authors)
        };
        blocks(self.lines.iter().map(|line| line.mark)).into_iter().map(describe).collect()
    }

    /// Each author's lines in the present text, and whether all of them were inferred.
    pub fn shares(&self) -> BTreeMap<AuthorId, Lines> {
        let mut shares: BTreeMap<AuthorId, Lines> = BTreeMap::new();
        for (line, number) in self.lines.iter().zip(self.numbers()) {
            if let Some(owner) = line.mark.owner() {
                let share = shares.entry(owner.author).or_insert((Vec::new(), true));
                share.0.push((number, number));
                share.1 &= owner.inferred;
            }
        }
        shares.into_iter().map(|(author, (lines, inferred))| (author, (joined(lines), inferred))).collect()
    }

    /// Each line's number in the present text. A removed line has that of the line in its place.
    pub(super) fn numbers(&self) -> Vec<u32> {
        let mut numbers = Vec::with_capacity(self.lines.len());
        let (mut next, mut last) = (1, 1);
        for line in &self.lines {
            numbers.push(next);
            if line.mark.is_present() {
                last = next;
                next += u32::from(line.text.ends_with(b"\n"));
            }
        }
        numbers.into_iter().map(|number| number.min(last)).collect()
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
        let nobody = Owner::NOBODY;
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

#[test]
fn one_line_can_hold_the_parts_of_several_owners() {
    let added = |author| Mark::Added(Owner { author: AuthorId(author), inferred: false });
    let runs = [(Mark::Kept, 11), (added(1), 3), (added(2), 3), (Mark::Kept, 5)];
    let weave = Weave::of(b"a\nuse m::{x};\nb\n", b"a\nuse m::{x, y, z};\nb\n", &runs).unwrap();
    assert_eq!(weave.content_with(|author| author == AuthorId(2)), b"a\nuse m::{x, z};\nb\n");
    assert!(weave.shares().into_values().all(|(lines, _)| lines == [(2, 2)]));
    assert_eq!(weave.runs(), runs);
}
