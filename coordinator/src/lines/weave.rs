//! A file's committed lines and its present ones in a single sequence, each change marked with its owner.

use super::carry::{reflow, substance};
use super::{Hunk, diff, joined, origins, split};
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

    fn hand(self) -> Option<Hand> {
        self.owner().map(|owner| owner.hand)
    }

    fn is_present(self) -> bool {
        !matches!(self, Self::Removed(_))
    }

    fn is_committed(self) -> bool {
        !matches!(self, Self::Added(_))
    }
}

/// So many lines with one mark: the stored form of a weave.
pub type Run = (Mark, u32);

#[derive(Clone, Copy)]
struct Line<'a> {
    text: &'a [u8],
    mark: Mark,
}

pub struct Weave<'a> {
    lines: Vec<Line<'a>>,
}

/// A change that vanished earlier. If its lines come back, they are its owner's again.
pub struct Returning<'a> {
    pub owner: Owner,
    pub without: &'a [u8],
    pub with: &'a [u8],
}

/// What a change did to one owner's lines.
pub struct Damage {
    pub owner: Owner,
    /// Where they were, before the change.
    pub lines: Vec<(u32, u32)>,
    /// The file before the change, less the owner's part in the places that were hit.
    pub without: Vec<u8>,
}

pub struct Applied<'a> {
    pub weave: Weave<'a>,
    pub damage: Vec<Damage>,
    /// For each returning change, whether all of it is back.
    pub returned: Vec<bool>,
}

/// A line of the weave that is being built.
#[derive(Clone, Copy)]
struct Woven<'a> {
    line: Line<'a>,
    /// Its place in the old weave.
    was: Option<usize>,
    /// Whether this change gave it its mark.
    fresh: bool,
    dropped: bool,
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

    fn content_where(&self, take: impl Fn(usize, Hand) -> bool) -> Vec<u8> {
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
    pub fn shares(&self) -> BTreeMap<Hand, (Vec<(u32, u32)>, bool)> {
        let mut shares: BTreeMap<Hand, (Vec<(u32, u32)>, bool)> = BTreeMap::new();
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
    fn numbers(&self) -> Vec<u32> {
        let last = self.lines.iter().filter(|line| line.mark.is_present()).count().max(1) as u32;
        let number = |next: &mut u32, line: &Line| {
            let number = last.min(*next);
            *next += u32::from(line.mark.is_present());
            Some(number)
        };
        self.lines.iter().scan(1, number).collect()
    }

    fn positions(&self, test: fn(Mark) -> bool) -> (Vec<usize>, Vec<&'a [u8]>) {
        self.lines.iter().enumerate().filter(|(_, line)| test(line.mark)).map(|(at, line)| (at, line.text)).unzip()
    }

    /// The weave once `actor` has made the file `content`.
    pub fn apply(&self, content: &'a [u8], actor: Owner, returning: &[Returning]) -> Applied<'a> {
        let (places, present) = self.positions(Mark::is_present);
        let new = split(content);
        let hunks = diff(&present, &new);
        let mut authors =
            Authors { added: vec![actor; new.len()], removed: vec![actor; hunks.len()], carried: BTreeSet::new() };
        if actor.inferred {
            authors.follow_formatter(self, &places, &new, &hunks);
        }

        let mut woven: Vec<Woven> = Vec::with_capacity(self.lines.len() + new.len());
        let unchanged = |at: usize| Woven { line: self.lines[at], was: Some(at), fresh: false, dropped: false };
        let mut next = 0;
        for (hunk, &remover) in hunks.iter().zip(&authors.removed) {
            let span = self.span(&places, hunk);
            woven.extend((next..span.start).map(unchanged));
            woven.extend(span.clone().map(unchanged).map(|old| match old.line.mark {
                Mark::Kept => Woven { line: Line { mark: Mark::Removed(remover), ..old.line }, fresh: true, ..old },
                Mark::Added(_) => Woven { dropped: true, ..old },
                Mark::Removed(_) => old,
            }));
            let added = hunk.new.clone().map(|at| Line { text: new[at], mark: Mark::Added(authors.added[at]) });
            woven.extend(added.map(|line| Woven { line, was: None, fresh: true, dropped: false }));
            next = span.end;
        }
        woven.extend((next..self.lines.len()).map(unchanged));

        let returned = returning.iter().map(|change| give_back(&mut woven, change)).collect();
        let mut hit: Vec<usize> = woven.iter().filter(|line| line.dropped).filter_map(|line| line.was).collect();
        hit.retain(|at| !authors.carried.contains(at));
        take_over_replaced(&mut woven, actor);
        woven.retain(|line| !line.dropped);
        let woven = cancel_undone(woven);
        hit.extend(woven.iter().filter(|line| line.line.mark == Mark::Kept).filter_map(|line| line.was));
        let weave = Self { lines: woven.into_iter().map(|woven| woven.line).collect() };
        Applied { damage: self.damage(hit, &weave), weave, returned }
    }

    /// The stretch of this weave that a hunk of its present text replaces.
    fn span(&self, places: &[usize], hunk: &Hunk) -> Range<usize> {
        let start = places.get(hunk.old.start).copied().unwrap_or(self.lines.len());
        start..hunk.old.clone().next_back().map_or(start, |last| places[last] + 1)
    }

    /// Sums up, by owner, the changed lines at `hit` and those of hands that have none left `after`.
    fn damage(&self, mut hit: Vec<usize>, after: &Self) -> Vec<Damage> {
        let left: BTreeSet<Hand> = after.lines.iter().filter_map(|line| line.mark.hand()).collect();
        hit.extend(
            (0..self.lines.len()).filter(|&at| self.lines[at].mark.hand().is_some_and(|hand| !left.contains(&hand))),
        );
        let mut by_hand: BTreeMap<Hand, (Owner, BTreeSet<usize>)> = BTreeMap::new();
        for at in hit {
            if let Some(owner) = self.lines[at].mark.owner().filter(|owner| owner.hand != NOBODY) {
                by_hand.entry(owner.hand).or_insert((owner, BTreeSet::new())).1.insert(at);
            }
        }
        let (numbers, blocks) = (self.numbers(), blocks(self.lines.iter().map(|line| line.mark)));
        let describe = |(owner, hit): (Owner, BTreeSet<usize>)| {
            let places: BTreeSet<usize> =
                blocks.iter().filter(|b| hit.range((*b).clone()).next().is_some()).cloned().flatten().collect();
            let without = self.content_where(|at, hand| hand != owner.hand || !places.contains(&at));
            Damage { owner, lines: joined(hit.iter().map(|&at| (numbers[at], numbers[at])).collect()), without }
        };
        by_hand.into_values().map(describe).collect()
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

/// Who gets each part of a change.
struct Authors {
    /// By line of the new text.
    added: Vec<Owner>,
    /// By hunk.
    removed: Vec<Owner>,
    /// Lines of the old weave that live on in another shape.
    carried: BTreeSet<usize>,
}

impl Authors {
    /// Leaves reshaped lines with their owners, and reshaping that touches one chat's lines with that chat.
    fn follow_formatter(&mut self, old: &Weave, places: &[usize], new: &[&[u8]], hunks: &[Hunk]) {
        let owner_at = |at: usize| old.lines[at].mark.owner();
        let old_keys: Vec<Vec<u8>> = places.iter().map(|&at| substance(old.lines[at].text)).collect();
        let new_keys: Vec<Vec<u8>> = new.iter().map(|line| substance(line)).collect();
        let all_pure = old_keys.concat() == new_keys.concat();
        let mut movable: HashMap<&[u8], Vec<usize>> = HashMap::new();
        for at in hunks.iter().flat_map(|hunk| hunk.old.clone()).rev() {
            if !old_keys[at].is_empty() && owner_at(places[at]).is_some() {
                movable.entry(&old_keys[at]).or_default().push(places[at]);
            }
        }
        for (index, hunk) in hunks.iter().enumerate() {
            let flow = reflow(&old_keys[hunk.old.clone()], &new_keys[hunk.new.clone()]);
            let span = old.span(places, hunk);
            let pure = flow.pure || all_pure;
            if pure {
                self.carried.extend(span.clone());
                let around = span.start.saturating_sub(1)..old.lines.len().min(span.end + 1);
                if let Some(owner) = span.clone().chain(around).find_map(owner_at) {
                    self.removed[index] = owner;
                    self.added[hunk.new.clone()].fill(owner);
                }
            }
            let mut above = None;
            for (at, sources) in hunk.new.clone().zip(flow.sources) {
                let sources: Vec<usize> =
                    sources.into_iter().flatten().map(|line| places[hunk.old.start + line]).collect();
                let moved = || movable.get_mut(new_keys[at].as_slice())?.pop();
                let source = sources.iter().copied().find(|&at| owner_at(at).is_some()).or_else(moved);
                self.carried.extend(sources.into_iter().chain(source));
                above = source.and_then(owner_at).or(above.filter(|_| new_keys[at].is_empty()));
                self.added[at] = above.unwrap_or(self.added[at]);
            }
            // Blank lines and lone brackets come and go with any formatting.
            self.carried.extend(hunk.old.clone().filter(|&at| old_keys[at].is_empty()).map(|at| places[at]));
        }
    }
}

/// The stretches of changed lines.
fn blocks(marks: impl Iterator<Item = Mark>) -> Vec<Range<usize>> {
    let mut blocks: Vec<Range<usize>> = Vec::new();
    for (at, _) in marks.enumerate().filter(|(_, mark)| *mark != Mark::Kept) {
        match blocks.last_mut() {
            Some(block) if block.end == at => block.end += 1,
            _ => blocks.push(at..at + 1),
        }
    }
    blocks
}

/// Gives fresh lines that repeat a vanished change back to its owner. True if every part of it was found.
fn give_back(woven: &mut [Woven], change: &Returning) -> bool {
    let (without, with) = (split(change.without), split(change.with));
    let mut blocks = blocks(woven.iter().map(|line| line.line.mark));
    blocks.retain(|block| woven[block.clone()].iter().any(|line| line.fresh));
    let mut all_found = true;
    for hunk in diff(&without, &with) {
        let (gone, come) = (&without[hunk.old], &with[hunk.new]);
        let found = blocks.iter().find_map(|block| {
            let pick = |wanted: &[&[u8]], present: bool| -> Vec<usize> {
                let mut free: HashMap<&[u8], Vec<usize>> = HashMap::new();
                for at in
                    block.clone().rev().filter(|&at| woven[at].fresh && woven[at].line.mark.is_present() == present)
                {
                    free.entry(woven[at].line.text).or_default().push(at);
                }
                wanted.iter().filter_map(|text| free.get_mut(text)?.pop()).collect()
            };
            let (added, removed) = (pick(come, true), pick(gone, false));
            (added.len() == come.len() && (!come.is_empty() || removed.len() == gone.len()))
                .then(|| [added, removed].concat())
        });
        all_found &= found.is_some();
        for at in found.into_iter().flatten() {
            woven[at].line.mark = woven[at].line.mark.owned_by(change.owner);
            woven[at].fresh = false;
        }
    }
    all_found
}

/// Where all of an owner's new lines in a stretch were replaced, the removals that went with them pass on too.
fn take_over_replaced(woven: &mut [Woven], actor: Owner) {
    for block in blocks(woven.iter().map(|line| line.line.mark)) {
        let adders = |dropped: bool| -> BTreeSet<Hand> {
            let added =
                woven[block.clone()].iter().filter(|line| line.dropped == dropped && line.line.mark.is_present());
            added.filter_map(|line| line.line.mark.hand()).collect()
        };
        let replaced = &adders(true) - &adders(false);
        for line in &mut woven[block] {
            if !line.dropped && line.line.mark.hand().is_some_and(|hand| replaced.contains(&hand)) {
                line.line.mark = line.line.mark.owned_by(actor);
            }
        }
    }
}

/// Within each stretch, a line that was removed and added again is no change at all.
fn cancel_undone(woven: Vec<Woven>) -> Vec<Woven> {
    let mut settled = Vec::with_capacity(woven.len());
    for stretch in woven.chunk_by(|a, b| (a.line.mark == Mark::Kept) == (b.line.mark == Mark::Kept)) {
        let (added, removed): (Vec<Woven>, Vec<Woven>) = stretch.iter().partition(|line| line.line.mark.is_present());
        let (old, new): (Vec<&[u8]>, Vec<&[u8]>) =
            (removed.iter().map(|line| line.line.text).collect(), added.iter().map(|line| line.line.text).collect());
        if old.is_empty() || new.is_empty() {
            settled.extend(stretch);
            continue;
        }
        let mut next = 0;
        for hunk in diff(&old, &new).into_iter().chain([Hunk { old: old.len()..old.len(), new: 0..0 }]) {
            let undone = removed[next..hunk.old.start].iter();
            settled.extend(undone.map(|line| Woven { line: Line { mark: Mark::Kept, ..line.line }, ..*line }));
            next = hunk.old.end;
            settled.extend(removed[hunk.old].iter().chain(&added[hunk.new]));
        }
    }
    settled
}

#[cfg(test)]
mod tests {
    use super::*;

    fn tool(hand: Hand) -> Owner {
        Owner { hand, inferred: false }
    }

    fn shell(hand: Hand) -> Owner {
        Owner { hand, inferred: true }
    }

    fn text(weave: &Weave, hand: Hand) -> String {
        String::from_utf8(weave.content_with(|owner| owner == hand)).unwrap()
    }

    #[test]
    fn a_formatter_that_splits_and_sorts_lines_leaves_them_their_owners() {
        let weave = Weave::clean(b"import m\n\n\ndef f():\n    pass\n");
        let weave = weave.apply(b"import m\nimport a\n\n\ndef f():\n    g('x',y)\n", tool(1), &[]).weave;
        let formatted = "import a\nimport m\n\n\ndef f():\n    g(\n        \"x\",\n        y,\n    )\n";
        let applied = weave.apply(formatted.as_bytes(), shell(2), &[]);
        assert!(applied.damage.is_empty());
        assert_eq!(applied.weave.shares().into_keys().collect::<Vec<_>>(), [1]);
        assert_eq!(text(&applied.weave, 1), formatted);
    }

    #[test]
    fn undoing_a_deletion_is_damage() {
        let weave = Weave::clean(b"a\nb\nc\n").apply(b"a\nc\n", tool(1), &[]).weave;
        let applied = weave.apply(b"a\nb\nc\n", tool(2), &[]);
        assert_eq!(
            applied.damage.iter().map(|d| (d.owner.hand, &d.without[..])).collect::<Vec<_>>(),
            [(1, &b"a\nb\nc\n"[..])]
        );
    }

    #[test]
    fn any_series_of_changes_keeps_both_texts_whole() {
        let mut random = fastrand::Rng::with_seed(7);
        for _ in 0..500 {
            let mut lines: Vec<&str> = Vec::new();
            let versions: Vec<String> = (0..6)
                .map(|_| {
                    for _ in 0..random.usize(1..5) {
                        let at = random.usize(..=lines.len());
                        let end = lines.len().min(at + random.usize(..2));
                        let new = ["a\n", "b\n", "}\n", "\n", " a\n", "c(d)\n"];
                        lines.splice(at..end, (0..random.usize(..3)).map(|_| new[random.usize(..new.len())]));
                    }
                    lines.concat()
                })
                .collect();
            let (mut base, mut weave) = (&versions[0], Weave::clean(versions[0].as_bytes()));
            for version in &versions[1..] {
                weave = weave
                    .apply(version.as_bytes(), Owner { hand: random.u32(..3), inferred: random.bool() }, &[])
                    .weave;
                if random.u8(..4) == 0 {
                    base = &versions[random.usize(..6)];
                    weave = weave.rebase(base.as_bytes());
                }
                assert_eq!(weave.content_with(|_| true), version.as_bytes());
                assert_eq!(weave.content_with(|_| false), base.as_bytes());
                assert!(Weave::of(base.as_bytes(), version.as_bytes(), &weave.runs()).is_some());
            }
        }
    }
}
