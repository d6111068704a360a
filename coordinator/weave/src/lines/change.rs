//! Weaving a change in: whose each new line is, and whose lines it cost.

use super::align::Aligned;
use super::carry::Attribution;
use super::weave::{AuthorId, Mark, Owner, Piece, Weave, blocks};
use super::words::{has_words, sorted_words};
use super::{changes_meaning, diff, joined, origins, split, substance};
use std::collections::{BTreeMap, BTreeSet, HashMap};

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
    /// The lines were only reworded, and all still belong to the owner.
    pub reworded: bool,
}

pub struct Applied<'a> {
    pub weave: Weave<'a>,
    pub damage: Vec<Damage>,
    /// For each returning change, whether all of it is back.
    pub returned: Vec<bool>,
}

/// A piece of the weave that is being built.
#[derive(Clone, Copy)]
struct Woven<'a> {
    piece: Piece<'a>,
    /// Its place in the old weave.
    was: Option<usize>,
    /// Whether this change gave it its mark.
    fresh: bool,
    dropped: bool,
}

/// The old weave with each hunk's old lines removed and its new lines added.
fn weave_in<'a>(aligned: &Aligned<'a>, attribution: &Attribution, turn: u32) -> Vec<Woven<'a>> {
    let old = &aligned.weave.pieces;
    let unchanged = |at: usize| Woven {
        piece: old[at],
        was: Some(at),
        fresh: false,
        dropped: false,
    };
    let mut woven = Vec::with_capacity(old.len() + aligned.new.len());
    let mut next = 0;
    for (hunk, &remover) in aligned.hunks.iter().zip(&attribution.removed) {
        let span = aligned.span(hunk);
        woven.extend((next..span.start).map(unchanged));
        for at in span.clone() {
            let mut line = unchanged(at);
            match line.piece.mark {
                Mark::Kept => {
                    line.piece.mark = Mark::Removed(Owner { turn, ..remover });
                    line.fresh = true;
                }
                Mark::Added(_) => line.dropped = true,
                Mark::Removed(_) => {}
            }
            woven.push(line);
        }
        for at in hunk.new.clone() {
            let piece = Piece {
                text: aligned.new[at],
                mark: Mark::Added(Owner {
                    turn,
                    ..attribution.added[at]
                }),
            };
            woven.push(Woven {
                piece,
                was: None,
                fresh: true,
                dropped: false,
            });
        }
        next = span.end.max(next);
    }
    woven.extend((next..old.len()).map(unchanged));
    woven
}

impl<'a> Weave<'a> {
    /// The weave after `actor` has changed the file's text to `content`.
    pub fn apply(&self, content: &'a [u8], actor: Owner, returning: &[Returning]) -> Applied<'a> {
        let has_changes = self.pieces.iter().any(|piece| piece.mark != Mark::Kept);
        // What a person changes with brackets or indentation alone is as much theirs as a word would be.
        let is_meant = || {
            !actor.author.is_a_chats()
                && substance(self.present).eq(substance(content))
                && changes_meaning(self.present, content)
        };
        let may_be_a_formatter = actor.inferred && has_changes && !is_meant();
        let aligned = Aligned::of(
            self,
            content,
            Owner {
                inferred: may_be_a_formatter,
                ..actor
            },
        );
        let old = &aligned.weave;
        let mut attribution = Attribution::of(&aligned, actor);
        if may_be_a_formatter {
            attribution.follow_formatter(actor, &aligned);
        }

        let mut woven = weave_in(&aligned, &attribution, self.turn_for(actor.author));
        let returned = returning
            .iter()
            .map(|change| give_back(&mut woven, change))
            .collect();
        let mut hit: Vec<usize> = woven
            .iter()
            .filter(|woven| woven.dropped)
            .filter_map(|woven| woven.was)
            .collect();
        hit.retain(|at| !attribution.carried.contains(at));
        take_over_replaced(&mut woven, actor);
        woven.retain(|woven| !woven.dropped);
        let woven = cancel_undone(woven);
        hit.extend(
            woven
                .iter()
                .filter(|woven| woven.piece.mark == Mark::Kept)
                .filter_map(|woven| woven.was),
        );
        let pieces = woven.into_iter().map(|woven| woven.piece).collect();
        let weave = Self {
            base: self.base,
            present: content,
            pieces,
        }
        .tidied();
        Applied {
            damage: old.damage(hit, &attribution.reworded, &weave),
            weave,
            returned,
        }
    }

    /// Likewise for a change that is known to be `author`'s, and that brings nothing back.
    pub fn edited(&self, content: &'a [u8], author: AuthorId) -> Self {
        self.apply(content, Owner::reported(author), &[]).weave
    }

    /// Gives the lines of `change` back to its owner, if an author in `from` has them now. True if all were given back.
    pub fn reclaim(&mut self, change: &Returning, from: &[AuthorId]) -> bool {
        let is_free = |piece: &Piece| {
            piece
                .mark
                .author()
                .is_some_and(|author| from.contains(&author))
        };
        let mut woven: Vec<Woven> = self
            .pieces
            .iter()
            .map(|&piece| Woven {
                piece,
                was: None,
                fresh: is_free(&piece),
                dropped: false,
            })
            .collect();
        let all_found = give_back(&mut woven, change);
        self.pieces = woven.into_iter().map(|one| one.piece).collect();
        all_found
    }

    /// Sums up, by owner, the changed lines at `hit` and those of authors that have none left `after`.
    fn damage(&self, mut hit: Vec<usize>, reworded: &BTreeSet<usize>, after: &Self) -> Vec<Damage> {
        let left: BTreeSet<AuthorId> = after
            .pieces
            .iter()
            .filter_map(|line| line.mark.author())
            .collect();
        hit.extend((0..self.pieces.len()).filter(|&at| {
            self.pieces[at]
                .mark
                .author()
                .is_some_and(|author| !left.contains(&author))
        }));
        let mut by_author: BTreeMap<AuthorId, (Owner, BTreeSet<usize>)> = BTreeMap::new();
        for at in hit {
            if let Some(owner) = self.pieces[at].mark.owner() {
                by_author
                    .entry(owner.author)
                    .or_insert((Owner { turn: 0, ..owner }, BTreeSet::new()))
                    .1
                    .insert(at);
            }
        }
        let (numbers, blocks) = (
            self.numbers(),
            blocks(self.pieces.iter().map(|line| line.mark)),
        );
        let describe = |(owner, hit): (Owner, BTreeSet<usize>)| {
            let places: BTreeSet<usize> = blocks
                .iter()
                .filter(|b| hit.range((*b).clone()).next().is_some())
                .cloned()
                .flatten()
                .collect();
            let without = self
                .select_where(|at, author| author != owner.author || !places.contains(&at))
                .content();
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

/// Gives fresh lines that repeat a vanished change back to its owner. True if every part of it was found.
fn give_back(woven: &mut [Woven], change: &Returning) -> bool {
    let (without, with) = (split(change.without), split(change.with));
    let mut blocks = blocks(woven.iter().map(|one| one.piece.mark));
    blocks.retain(|block| woven[block.clone()].iter().any(|one| one.fresh));
    let mut all_found = true;
    for hunk in diff(&without, &with) {
        let (gone, come) = (&without[hunk.old], &with[hunk.new]);
        let found = blocks.iter().find_map(|block| {
            // A command that took the lines out got the removals that went with them. If it puts them back, those return too.
            let restorers: BTreeSet<AuthorId> = woven[block.clone()]
                .iter()
                .filter(|one| one.fresh)
                .filter_map(|one| one.piece.mark.author())
                .collect();
            let is_free = |one: &Woven| match one.piece.mark {
                Mark::Removed(owner) if owner.inferred => restorers.contains(&owner.author),
                _ => one.fresh,
            };
            let pick = |wanted: &[&[u8]], present: bool| -> Vec<usize> {
                let mut free: HashMap<&[u8], Vec<usize>> = HashMap::new();
                for at in block.clone().rev().filter(|&at| {
                    is_free(&woven[at]) && woven[at].piece.mark.is_present() == present
                }) {
                    free.entry(woven[at].piece.text).or_default().push(at);
                }
                wanted
                    .iter()
                    .filter_map(|text| free.get_mut(text)?.pop())
                    .collect()
            };
            let (added, removed) = (pick(come, true), pick(gone, false));
            // A line that has only been laid out anew is still there, so its removal has not come back.
            let is_relaid = |line: &&[u8]| {
                let (words, mut all) = (sorted_words(line), woven[block.clone()].iter());
                !words.is_empty()
                    && all.any(|one| {
                        one.fresh
                            && one.piece.mark.is_present()
                            && sorted_words(one.piece.text) == words
                    })
            };
            let is_gone = || removed.len() == gone.len() && !gone.iter().any(is_relaid);
            (added.len() == come.len() && (!come.is_empty() || is_gone()))
                .then(|| [added, removed].concat())
        });
        all_found &= found.is_some();
        for at in found.into_iter().flatten() {
            woven[at].piece.mark = woven[at].piece.mark.owned_by(change.owner);
            woven[at].fresh = false;
        }
    }
    all_found
}

/// Where all of an owner's new lines in a stretch were replaced, the removals that went with them pass on too.
fn take_over_replaced(woven: &mut [Woven], actor: Owner) {
    for block in blocks(woven.iter().map(|one| one.piece.mark)) {
        let adders = |dropped: bool| -> BTreeSet<AuthorId> {
            let added = woven[block.clone()]
                .iter()
                .filter(|one| one.dropped == dropped && one.piece.mark.is_present());
            added.filter_map(|one| one.piece.mark.author()).collect()
        };
        let replaced = &adders(true) - &adders(false);
        for one in &mut woven[block] {
            if !one.dropped
                && one
                    .piece
                    .mark
                    .author()
                    .is_some_and(|author| replaced.contains(&author))
            {
                one.piece.mark = one.piece.mark.owned_by(actor);
            }
        }
    }
}

/// Within each stretch, a line that was removed and added again is no change at all. The rest keeps its order.
fn cancel_undone(woven: Vec<Woven>) -> Vec<Woven> {
    let mut settled = Vec::with_capacity(woven.len());
    for stretch in
        woven.chunk_by(|a, b| (a.piece.mark == Mark::Kept) == (b.piece.mark == Mark::Kept))
    {
        let pairs = undone_pairs(stretch);
        if pairs.is_empty() {
            settled.extend(stretch);
            continue;
        }
        let (mut after_removed, mut after_added) = (0, 0);
        for (removed, added) in pairs.into_iter().chain([(stretch.len(), stretch.len())]) {
            let is_removal = |at: &usize| !stretch[*at].piece.mark.is_present();
            let mut before: Vec<usize> = (after_removed..removed)
                .filter(is_removal)
                .chain((after_added..added).filter(|at| !is_removal(at)))
                .collect();
            before.sort_unstable();
            settled.extend(before.into_iter().map(|at| stretch[at]));
            settled.extend(stretch.get(removed).map(|undone| Woven {
                piece: Piece {
                    mark: Mark::Kept,
                    ..undone.piece
                },
                ..*undone
            }));
            (after_removed, after_added) = (removed + 1, added + 1);
        }
    }
    settled
}

/// The places of removed lines, each with that of the added line that undoes it.
fn undone_pairs(stretch: &[Woven]) -> Vec<(usize, usize)> {
    if !stretch.iter().any(|woven| woven.fresh) {
        return Vec::new();
    }
    let (added, removed): (Vec<usize>, Vec<usize>) =
        (0..stretch.len()).partition(|&at| stretch[at].piece.mark.is_present());
    if added.is_empty() || removed.is_empty() {
        return Vec::new();
    }
    let texts = |places: &[usize]| {
        places
            .iter()
            .map(|&at| stretch[at].piece.text)
            .collect::<Vec<_>>()
    };
    let origins = origins(&diff(&texts(&removed), &texts(&added)), added.len());
    let mut pairs: Vec<(usize, usize)> = origins
        .into_iter()
        .zip(&added)
        .filter_map(|(origin, &at)| Some((removed[origin?], at)))
        .collect();
    // A new function beside a neighbour's deleted one shares blank lines and brackets with it, and undoes nothing.
    let is_own = |&(removed, added): &(usize, usize)| {
        stretch[removed].piece.mark.author() == stretch[added].piece.mark.author()
    };
    // What stood so before this change is not undone by it.
    pairs.retain(|&(removed, added)| stretch[removed].fresh || stretch[added].fresh);
    // Nor does a word or a sign that one has taken out of a line undo another's in it.
    pairs.retain(|pair| {
        is_own(pair)
            || stretch[pair.0].piece.text.ends_with(b"\n")
            || (stretch[pair.1].fresh && has_words(stretch[pair.1].piece.text))
    });
    let undoes_words = pairs
        .iter()
        .any(|pair| !is_own(pair) && has_words(stretch[pair.0].piece.text));
    if !undoes_words && pairs.len() < added.iter().filter(|&&at| stretch[at].fresh).count() {
        pairs.retain(is_own);
    }
    pairs
}
