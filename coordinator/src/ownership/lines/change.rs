//! Weaving a change in: whose each new line is, and whose lines it cost.

use super::carry::Attribution;
use super::weave::{AuthorId, Line, Mark, Owner, Weave, blocks};
use super::{Hunk, diff, joined, split};
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ops::Range;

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
    /// The lines are all still the owner's, in other words.
    pub reworded: bool,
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
    /// The weave once `actor` has made the file `content`.
    pub fn apply(&self, content: &'a [u8], actor: Owner, returning: &[Returning]) -> Applied<'a> {
        let (places, present) = self.positions(Mark::is_present);
        let new = split(content);
        let mut hunks = diff(&present, &new);
        slide_removals(&mut hunks, &present, |at| self.lines[places[at]].mark.author() == Some(actor.author));
        let mut attribution = Attribution {
            added: vec![actor; new.len()],
            removed: vec![actor; hunks.len()],
            carried: BTreeSet::new(),
            reworded: BTreeSet::new(),
        };
        if actor.inferred && self.lines.iter().any(|line| line.mark != Mark::Kept) {
            attribution.follow_formatter(actor, self, &places, &new, &hunks);
        }

        let mut woven: Vec<Woven> = Vec::with_capacity(self.lines.len() + new.len());
        let unchanged = |at: usize| Woven { line: self.lines[at], was: Some(at), fresh: false, dropped: false };
        let mut next = 0;
        for (hunk, &remover) in hunks.iter().zip(&attribution.removed) {
            let span = self.span(&places, hunk);
            woven.extend((next..span.start).map(unchanged));
            woven.extend(span.clone().map(unchanged).map(|old| match old.line.mark {
                Mark::Kept => Woven { line: Line { mark: Mark::Removed(remover), ..old.line }, fresh: true, ..old },
                Mark::Added(_) => Woven { dropped: true, ..old },
                Mark::Removed(_) => old,
            }));
            let added = hunk.new.clone().map(|at| Line { text: new[at], mark: Mark::Added(attribution.added[at]) });
            woven.extend(added.map(|line| Woven { line, was: None, fresh: true, dropped: false }));
            next = span.end;
        }
        woven.extend((next..self.lines.len()).map(unchanged));

        let returned = returning.iter().map(|change| give_back(&mut woven, change)).collect();
        let mut hit: Vec<usize> = woven.iter().filter(|line| line.dropped).filter_map(|line| line.was).collect();
        hit.retain(|at| !attribution.carried.contains(at));
        take_over_replaced(&mut woven, actor);
        woven.retain(|line| !line.dropped);
        let woven = cancel_undone(woven);
        hit.extend(woven.iter().filter(|line| line.line.mark == Mark::Kept).filter_map(|line| line.was));
        let weave = Self { lines: woven.into_iter().map(|woven| woven.line).collect() };
        Applied { damage: self.damage(hit, &attribution.reworded, &weave), weave, returned }
    }

    /// The stretch of this weave that a hunk of its present text replaces.
    pub(super) fn span(&self, places: &[usize], hunk: &Hunk) -> Range<usize> {
        let start = places.get(hunk.old.start).copied().unwrap_or(self.lines.len());
        start..hunk.old.clone().next_back().map_or(start, |last| places[last] + 1)
    }

    /// Sums up, by owner, the changed lines at `hit` and those of authors that have none left `after`.
    fn damage(&self, mut hit: Vec<usize>, reworded: &BTreeSet<usize>, after: &Self) -> Vec<Damage> {
        let left: BTreeSet<AuthorId> = after.lines.iter().filter_map(|line| line.mark.author()).collect();
        hit.extend(
            (0..self.lines.len())
                .filter(|&at| self.lines[at].mark.author().is_some_and(|author| !left.contains(&author))),
        );
        let mut by_author: BTreeMap<AuthorId, (Owner, BTreeSet<usize>)> = BTreeMap::new();
        for at in hit {
            if let Some(owner) = self.lines[at].mark.owner().filter(|owner| owner.author != AuthorId::NOBODY) {
                by_author.entry(owner.author).or_insert((owner, BTreeSet::new())).1.insert(at);
            }
        }
        let (numbers, blocks) = (self.numbers(), blocks(self.lines.iter().map(|line| line.mark)));
        let describe = |(owner, hit): (Owner, BTreeSet<usize>)| {
            let places: BTreeSet<usize> =
                blocks.iter().filter(|b| hit.range((*b).clone()).next().is_some()).cloned().flatten().collect();
            let without = self.content_where(|at, author| author != owner.author || !places.contains(&at));
            Damage {
                owner,
                reworded: hit.is_subset(reworded),
                lines: joined(hit.iter().map(|&at| (numbers[at], numbers[at])).collect()),
                without,
            }
        };
        by_author.into_values().map(describe).collect()
    }
}

/// A removal among equal lines can be read at several places. This takes the one with most of the remover's own.
fn slide_removals(hunks: &mut [Hunk], old: &[&[u8]], is_own: impl Fn(usize) -> bool) {
    for index in (0..hunks.len()).filter(|&index| hunks[index].new.is_empty()).collect::<Vec<_>>() {
        let floor = index.checked_sub(1).map_or(0, |before| hunks[before].old.end + 1);
        let ceiling = hunks.get(index + 1).map_or(old.len(), |next| next.old.start.saturating_sub(1));
        let (start, length, at) = (hunks[index].old.start, hunks[index].old.len(), hunks[index].new.start);
        let above = (floor..start).rev().take_while(|&line| old[line] == old[line + length]).take(16);
        let below = (start..ceiling.saturating_sub(length))
            .take_while(|&line| old[line] == old[line + length])
            .take(16)
            .map(|line| line + 1);
        let foreign = |from: &usize| (*from..from + length).filter(|&line| !is_own(line)).count();
        let best = [start].into_iter().chain(above).chain(below).min_by_key(foreign).unwrap_or(start);
        hunks[index] = Hunk { old: best..best + length, new: at + best - start..at + best - start };
    }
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
        let adders = |dropped: bool| -> BTreeSet<AuthorId> {
            let added =
                woven[block.clone()].iter().filter(|line| line.dropped == dropped && line.line.mark.is_present());
            added.filter_map(|line| line.line.mark.author()).collect()
        };
        let replaced = &adders(true) - &adders(false);
        for line in &mut woven[block] {
            if !line.dropped && line.line.mark.author().is_some_and(|author| replaced.contains(&author)) {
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

    fn tool(author: u32) -> Owner {
        Owner { author: AuthorId(author), inferred: false }
    }

    fn shell(author: u32) -> Owner {
        Owner { author: AuthorId(author), inferred: true }
    }

    fn text(weave: &Weave, author: u32) -> String {
        String::from_utf8(weave.content_with(|owner| owner == AuthorId(author))).unwrap()
    }

    #[test]
    fn a_formatter_that_splits_and_sorts_lines_leaves_them_their_owners() {
        let weave = Weave::clean(b"import m\n\n\ndef f():\n    pass\n");
        let weave = weave.apply(b"import m\nimport a\n\n\ndef f():\n    g('x',y)\n", tool(1), &[]).weave;
        let formatted = "import a\nimport m\n\n\ndef f():\n    g(\n        \"x\",\n        y,\n    )\n";
        let applied = weave.apply(formatted.as_bytes(), shell(2), &[]);
        assert!(applied.damage.is_empty());
        assert_eq!(applied.weave.shares().into_keys().collect::<Vec<_>>(), [AuthorId(1)]);
        assert_eq!(text(&applied.weave, 1), formatted);
    }

    #[test]
    fn a_command_that_renames_or_sorts_within_a_neighbours_line_does_not_take_it() {
        let weave = Weave::clean(b"use io;\n\nx = one()\n");
        let weave = weave.apply(b"use io;\nuse a::{Set,Map};\n\nx = one()\n\ny = one() * wip()\n", tool(1), &[]).weave;
        let applied = weave.apply(b"use a::{Map, Set};\nuse io;\n\nx = uno()\n\ny = uno() * wip()\n", shell(2), &[]);
        assert!(applied.damage.iter().all(|damage| damage.reworded));
        assert_eq!(text(&applied.weave, 2), "use io;\n\nx = uno()\n");
    }

    #[test]
    fn brackets_beside_a_neighbours_line_are_a_change_of_ones_own() {
        let weave = Weave::clean(b"a\nb + c * 2\n").apply(b"aa\nb + c * 2\n", tool(1), &[]).weave;
        assert_eq!(text(&weave.apply(b"aa\n(b + c) * 2\n", shell(2), &[]).weave, 2), "a\n(b + c) * 2\n");
    }

    #[test]
    fn removing_ones_own_function_beside_a_neighbours_costs_the_neighbour_nothing() {
        let weave = Weave::clean(b"x\n").apply(b"x\n\nfn a\n", tool(1), &[]).weave;
        let weave = weave.apply(b"x\n\nfn a\n\nfn b\n", tool(2), &[]).weave;
        let applied = weave.apply(b"x\n\nfn b\n", tool(1), &[]);
        assert_eq!(applied.weave.shares().into_keys().collect::<Vec<_>>(), [AuthorId(2)]);
        assert!(applied.damage.iter().all(|damage| damage.owner.author == AuthorId(1)));
    }

    #[test]
    fn undoing_a_deletion_is_damage() {
        let weave = Weave::clean(b"a\nb\nc\n").apply(b"a\nc\n", tool(1), &[]).weave;
        let applied = weave.apply(b"a\nb\nc\n", tool(2), &[]);
        assert_eq!(
            applied.damage.iter().map(|d| (d.owner.author.0, &d.without[..])).collect::<Vec<_>>(),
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
                    .apply(
                        version.as_bytes(),
                        Owner { author: AuthorId(random.u32(..3)), inferred: random.bool() },
                        &[],
                    )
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
