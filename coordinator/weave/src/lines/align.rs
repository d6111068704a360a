//! Laying a new text against a weave: by lines, and by words where that spares another author's line.

use super::weave::{AuthorId, Mark, Offsets, Owner, Weave};
use super::words::{has_words, is_layout, sorted_words, word_hunks};
use super::{Hunk, alike, diff, is_binary, line_around, line_hunks, overlap, split, text_lines};
use std::ops::Range;

/// At most this many hunks of one change are compared word by word. Each try takes a pass over the file.
const TRIED_HUNKS: usize = 64;

/// A change as hunks of whole pieces.
pub struct Aligned<'a> {
    /// The weave before the change, cut where the hunks begin and end.
    pub weave: Weave<'a>,
    /// Which of its pieces are present. The hunks count these.
    pub places: Vec<usize>,
    pub new: Vec<&'a [u8]>,
    pub hunks: Vec<Hunk>,
    /// For each hunk of words, whose it is. None for a hunk of lines.
    pub by_words: Vec<Option<Owner>>,
}

impl<'a> Aligned<'a> {
    pub fn of(weave: &Weave<'a>, content: &'a [u8], actor: Owner) -> Self {
        let is_alone = weave.pieces.iter().all(|piece| {
            piece
                .mark
                .author()
                .is_none_or(|author| author == actor.author)
        });
        let (places, old) = weave.positions(Mark::is_present);
        if (is_alone || !weave.is_text()) && weave.split_rows().is_empty() {
            let new = split(content);
            let hunks = diff(&old, &new);
            return Self {
                weave: weave.clone(),
                places,
                new,
                by_words: vec![None; hunks.len()],
                hunks,
            };
        }
        let others = Others::in_weave(weave, actor.author);
        let by_lines = line_hunks(weave.present, content, |bytes| others.cost(bytes));
        let (mut edits, mut narrowed, mut tries) =
            (Vec::<(Hunk, Option<Owner>)>::new(), Vec::new(), 0);
        let split_rows: Vec<Range<usize>> = weave
            .split_rows()
            .iter()
            .map(|row| others.offsets.bytes(row))
            .collect();
        let mut rest = &by_lines[..];
        while let Some(first) = rest.first() {
            // A blank line or a lone bracket anchors nothing, so hunks with no more between them are tried as one.
            let group = rest
                .chunk_by(|one, next| others.are_one(one, next))
                .next()
                .map_or(1, <[Hunk]>::len);
            let floor = edits.last().map_or(0, |(edit, _)| edit.old.end);
            let mut by_words = |count: usize| {
                let last = &rest[count - 1];
                let hunk = Hunk {
                    old: first.old.start..last.old.end,
                    new: first.new.start..last.new.end,
                };
                let is_shared = split_rows.iter().any(|row| overlap(row, &hunk.old));
                let rewrites_anothers =
                    !hunk.new.is_empty() && others.added_in(&hunk.old).next().is_some();
                if !(is_shared || rewrites_anothers) || tries >= TRIED_HUNKS || is_binary(content) {
                    return None;
                }
                tries += 1;
                let ceiling = rest
                    .get(count)
                    .map_or(weave.present.len(), |next| next.old.start);
                let found = others.spare(content, &hunk, floor..ceiling, actor, is_shared)?;
                Some((count, hunk.old, found))
            };
            match by_words(group).or_else(|| (group > 1).then(|| by_words(1))?) {
                Some((count, lines, found)) => {
                    narrowed.push(lines);
                    edits.extend(found.into_iter().map(|(hunk, owner)| (hunk, Some(owner))));
                    rest = &rest[count..];
                }
                None => {
                    edits.extend(
                        others
                            .around_removals(content, first)
                            .into_iter()
                            .map(|hunk| (hunk, None)),
                    );
                    rest = &rest[1..];
                }
            }
        }
        Self::cut(&others.narrowed(&narrowed), content, edits)
    }

    /// `edits` count bytes.
    fn cut(weave: &Weave<'a>, content: &'a [u8], edits: Vec<(Hunk, Option<Owner>)>) -> Self {
        let weave = weave.cut_at(
            Mark::is_present,
            edits
                .iter()
                .flat_map(|(edit, _)| [edit.old.start, edit.old.end]),
        );
        let (places, old) = weave.positions(Mark::is_present);
        let starts = super::starts(&old);
        let (mut new, mut hunks, mut by_words, mut next) = (Vec::new(), Vec::new(), Vec::new(), 0);
        for (edit, owner) in edits {
            let [start, end] = [edit.old.start, edit.old.end]
                .map(|at| starts.partition_point(|&start| start < at));
            new.extend(&old[next..start]);
            let first = new.len();
            new.extend(if is_binary(content) {
                vec![&content[edit.new]]
            } else {
                text_lines(&content[edit.new]).collect()
            });
            hunks.push(Hunk {
                old: start..end,
                new: first..new.len(),
            });
            by_words.push(owner);
            next = end;
        }
        new.extend(&old[next..]);
        Self {
            weave,
            places,
            new,
            hunks,
            by_words,
        }
    }

    /// The stretch of the weave that a hunk replaces.
    pub fn span(&self, hunk: &Hunk) -> Range<usize> {
        let pieces = &self.weave.pieces;
        let mut start = self
            .places
            .get(hunk.old.start)
            .copied()
            .unwrap_or(pieces.len());
        if let Some(last) = hunk.old.clone().next_back() {
            return start..self.places[last] + 1;
        }
        // What is put above a changed line stands above that line's old text too.
        let changer = pieces.get(start).and_then(|piece| piece.mark.author());
        while start > 0
            && matches!(pieces[start - 1].mark, Mark::Removed(owner) if Some(owner.author) == changer)
        {
            start -= 1;
        }
        start..start
    }
}

/// A weave from the point of view of one author, who is about to change it. Ranges count bytes of the present text.
struct Others<'w, 'a> {
    weave: &'w Weave<'a>,
    offsets: Offsets,
    actor: AuthorId,
}

impl<'w, 'a> Others<'w, 'a> {
    fn in_weave(weave: &'w Weave<'a>, actor: AuthorId) -> Self {
        Self {
            weave,
            offsets: weave.offsets(Mark::is_present),
            actor,
        }
    }

    fn author_of(&self, piece: usize) -> Option<AuthorId> {
        self.weave.pieces[piece]
            .mark
            .author()
            .filter(|author| *author != self.actor)
    }

    /// The parts of `bytes` that other authors have added.
    fn added_in(&self, bytes: &Range<usize>) -> impl Iterator<Item = &'a [u8]> {
        let theirs = self
            .offsets
            .within(bytes)
            .filter(|&piece| self.author_of(piece).is_some());
        let part = |whole: Range<usize>| {
            &self.weave.present[whole.start.max(bytes.start)..whole.end.min(bytes.end)]
        };
        theirs
            .map(move |piece| part(self.offsets.of(piece)))
            .filter(|text| !text.is_empty())
    }

    /// The cost of placing an edit here: lowest for removing the actor's own text, and for adding outside others' changes.
    fn cost(&self, bytes: Range<usize>) -> usize {
        if bytes.is_empty() {
            let mut present = self
                .offsets
                .around(&bytes)
                .filter(|&piece| !self.offsets.of(piece).is_empty());
            let first = present.next();
            let is_inside = match (first, present.next()) {
                (Some(before), Some(after)) => self
                    .author_of(before)
                    .is_some_and(|one| Some(one) == self.author_of(after)),
                (Some(only), None) => {
                    overlap(&self.offsets.of(only), &bytes) && self.author_of(only).is_some()
                }
                _ => false,
            };
            return usize::from(is_inside);
        }
        let of_piece = |piece: usize| {
            let (whole, author) = (
                self.offsets.of(piece),
                self.weave.pieces[piece].mark.author(),
            );
            let weight = author.map_or(1, |author| if author == self.actor { 0 } else { 2 });
            weight * (whole.end.min(bytes.end) - whole.start.max(bytes.start))
        };
        self.offsets.within(&bytes).map(of_piece).sum()
    }

    /// Whether no word lies between two hunks, and another's are at stake in one.
    fn are_one(&self, one: &Hunk, next: &Hunk) -> bool {
        let has_theirs = |hunk: &Hunk| self.added_in(&hunk.old).any(has_words);
        !has_words(&self.weave.present[one.old.end..next.old.start])
            && (has_theirs(one) || has_theirs(next))
    }

    /// The weave with the other authors' changes in these ranges narrowed to their words.
    fn narrowed(&self, ranges: &[Range<usize>]) -> Weave<'a> {
        let is_reached = |change: &Range<usize>| {
            ranges
                .iter()
                .any(|range| overlap(range, &self.offsets.bytes(change)))
        };
        self.weave.refined_where(|stretch| {
            stretch.clone().any(|piece| self.author_of(piece).is_some()) && is_reached(stretch)
        })
    }

    /// A hunk of lines as hunks of words, each with its owner. None if they too would take another author's words.
    fn spare(
        &self,
        content: &[u8],
        hunk: &Hunk,
        room: Range<usize>,
        actor: Owner,
        is_shared: bool,
    ) -> Option<Vec<(Hunk, Owner)>> {
        if !is_shared
            && self
                .added_in(&hunk.old)
                .all(|text| text.trim_ascii().is_empty())
        {
            return None;
        }
        let narrowed = self.narrowed(std::slice::from_ref(&hunk.old));
        let words = Others::in_weave(&narrowed, self.actor);
        let window = narrowed
            .window(Mark::is_present, hunk, room)
            .unwrap_or_else(|| hunk.clone());
        let plain = word_hunks(narrowed.present, content, &window, |bytes| {
            words.cost(bytes)
        })?;
        let owned = |edits: Vec<Hunk>| self.with_owners(&words, content, edits, actor, is_shared);
        let spares_all = plain
            .iter()
            .all(|edit| words.added_in(&edit.old).next().is_none());
        let relaid = || owned(alike::hunks(narrowed.present, content, &window)?);
        if spares_all || actor.inferred && self.only_respaces(content, &plain, actor) {
            owned(plain).or_else(relaid)
        } else {
            relaid().or_else(|| owned(plain))
        }
    }

    /// None if the edits take more of another's than layout. `words` is this weave, narrowed to words.
    fn with_owners(
        &self,
        words: &Others,
        content: &[u8],
        edits: Vec<Hunk>,
        actor: Owner,
        is_shared: bool,
    ) -> Option<Vec<(Hunk, Owner)>> {
        if !is_shared && self.only_respaces(content, &edits, actor) {
            return None;
        }
        let narrowed = words.weave;
        let changes_words = |edit: &Hunk| {
            has_words(&content[edit.new.clone()]) || has_words(&narrowed.present[edit.old.clone()])
        };
        let is_reformatting = actor.inferred && !edits.iter().any(changes_words);
        let mut owned = Vec::new();
        for edit in edits {
            let is_spacing = actor.inferred && !changes_words(&edit);
            let takes_theirs = words.added_in(&edit.old).next().is_some();
            // Among words of the actor's, new indentation could not become the other's.
            let is_indentation = |text: &[u8]| {
                text.contains(&b'\n')
                    || edit.old.start == line_around(narrowed.present, &edit.old).start
            };
            let takes_more = words
                .added_in(&edit.old)
                .any(|text| !is_layout(text) || (changes_words(&edit) && is_indentation(text)));
            let text = &content[edit.new.clone()];
            if (takes_more && !is_spacing)
                || words.brings_back(&edit.old, text)
                || self.undoes_in_line(&edit.old, text)
            {
                return None;
            }
            let owner = if is_reformatting || (takes_theirs && !changes_words(&edit)) {
                words.nearest_owner(&edit.old)
            } else {
                None
            };
            owned.push((edit, owner.unwrap_or(actor)));
        }
        Some(owned)
    }

    /// A command that adds no word to another's lines leaves those whole, and their owner's.
    fn only_respaces(&self, content: &[u8], edits: &[Hunk], actor: Owner) -> bool {
        let changes_words = |edit: &Hunk| {
            has_words(&content[edit.new.clone()])
                || has_words(&self.weave.present[edit.old.clone()])
        };
        actor.inferred && !edits.iter().any(changes_words)
    }

    /// The first owner among the pieces in `bytes`, or else among those next to them.
    fn nearest_owner(&self, bytes: &Range<usize>) -> Option<Owner> {
        let mut nearest = self.offsets.within(bytes).chain(self.offsets.around(bytes));
        nearest.find_map(|at| self.weave.pieces[at].mark.owner())
    }

    /// Whether putting `text` in place of `bytes` would put back something that another author took out there.
    fn brings_back(&self, bytes: &Range<usize>, text: &[u8]) -> bool {
        let words = sorted_words(text);
        self.offsets
            .around(bytes)
            .filter(|&piece| self.author_of(piece).is_some())
            .any(|at| {
                let piece = self.weave.pieces[at];
                let shares_a_word = || {
                    sorted_words(piece.text)
                        .iter()
                        .any(|word| words.contains(word))
                };
                !piece.mark.is_present()
                    && ((piece.text == text && !text.trim_ascii().is_empty()) || shares_a_word())
            })
    }

    /// Whether `text` is nothing but words that another author took out of the line which holds `bytes`.
    fn undoes_in_line(&self, bytes: &Range<usize>, text: &[u8]) -> bool {
        let (line, pieces) = (line_around(self.weave.present, bytes), &self.weave.pieces);
        let first = self.offsets.within(&line).start.min(pieces.len());
        let changer = pieces.get(first).and_then(|_| self.author_of(first));
        let change = pieces[..first]
            .iter()
            .rev()
            .take_while(|piece| changer.is_some() && piece.mark.author() == changer);
        let mut wanted = sorted_words(&self.weave.present[line]);
        wanted.extend(sorted_words(text));
        wanted.sort_unstable();
        has_words(text)
            && change
                .filter(|piece| !piece.mark.is_present())
                .any(|piece| sorted_words(piece.text) == wanted)
    }

    /// A hunk that changes line for line, in parts that each lie on one side of another author's removed lines.
    fn around_removals(&self, content: &[u8], hunk: &Hunk) -> Vec<Hunk> {
        let is_their_removal =
            |&piece: &usize| self.author_of(piece).is_some() && self.offsets.of(piece).is_empty();
        let gaps: Vec<usize> = self
            .offsets
            .within(&hunk.old)
            .filter(is_their_removal)
            .map(|piece| self.offsets.of(piece).start)
            .collect();
        let mut parts = vec![hunk.clone()];
        let (old, new) = (
            split(&self.weave.present[hunk.old.clone()]),
            split(&content[hunk.new.clone()]),
        );
        if gaps.is_empty() || old.len() != new.len() {
            return parts;
        }
        for (old_start, new_start) in super::starts(&old).into_iter().zip(super::starts(&new)) {
            let (old_start, new_start) = (hunk.old.start + old_start, hunk.new.start + new_start);
            if gaps.contains(&old_start)
                && let Some(last) = parts.last_mut()
            {
                (last.old.end, last.new.end) = (old_start, new_start);
                parts.push(Hunk {
                    old: old_start..hunk.old.end,
                    new: new_start..hunk.new.end,
                });
            }
        }
        parts
    }
}
