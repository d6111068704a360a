//! The committed text with some of a weave's changes: what a chat's view of one file is made of.

use super::weave::{AuthorId, Mark, Piece, Run, Weave, blocks, runs_of};
use super::{line_around, words};
use std::collections::BTreeSet;
use std::ops::Range;

/// A choice among a weave's changed pieces.
#[derive(Clone)]
pub struct Selection<'w, 'a> {
    weave: &'w Weave<'a>,
    pub(super) taken: Vec<bool>,
}

/// Words that were put into a line which is not taken, and so cannot stand alone.
pub struct DependentFragment {
    words: Range<usize>,
    /// The lines that they are in, as bytes of the present text.
    pub lines: Range<usize>,
}

impl<'a> Weave<'a> {
    pub fn select(&self, take: impl Fn(AuthorId) -> bool) -> Selection<'_, 'a> {
        self.select_where(|_, author| take(author))
    }

    pub(super) fn select_where(&self, take: impl Fn(usize, AuthorId) -> bool) -> Selection<'_, 'a> {
        let marks = self.pieces.iter().map(|piece| piece.mark).enumerate();
        Selection {
            weave: self,
            taken: marks
                .map(|(at, mark)| mark.author().is_some_and(|author| take(at, author)))
                .collect(),
        }
    }

    /// The number of the present line that holds this byte.
    pub fn line_at(&self, byte: usize) -> u32 {
        1 + memchr::memchr_iter(b'\n', &self.present[..byte.min(self.present.len())]).count() as u32
    }
}

impl Selection<'_, '_> {
    fn shows(&self, at: usize) -> bool {
        match self.weave.pieces[at].mark {
            Mark::Kept => true,
            Mark::Added(_) => self.taken[at],
            Mark::Removed(_) => !self.taken[at],
        }
    }

    fn is_added(&self, at: usize) -> bool {
        matches!(self.weave.pieces[at].mark, Mark::Added(_))
    }

    pub fn content(&self) -> Vec<u8> {
        let Weave {
            base,
            present,
            pieces,
        } = self.weave;
        let last_of = |side: fn(Mark) -> bool| pieces.iter().rposition(|piece| side(piece.mark));
        let ends = [last_of(Mark::is_committed), last_of(Mark::is_present)];
        let has_crlf = [base, present]
            .iter()
            .any(|text| memchr::memmem::find(text, b"\r\n").is_some());
        let (mut content, mut lacks_ending) = (Vec::with_capacity(present.len()), false);
        for at in (0..pieces.len()).filter(|&at| self.shows(at)) {
            let piece = pieces[at];
            // One text's last line may lack its ending, and be followed here by a line of the other text.
            if lacks_ending && !piece.text.starts_with(b"\n") && !piece.text.starts_with(b"\r\n") {
                content.extend_from_slice(if has_crlf { b"\r\n" } else { b"\n" });
            }
            content.extend_from_slice(piece.text);
            lacks_ending = piece.mark != Mark::Kept
                && Some(at) == ends[usize::from(self.is_added(at))]
                && !piece.text.ends_with(b"\n")
                && self.weave.is_text()
                && !self.weave.split_rows().iter().any(|row| row.contains(&at));
        }
        content
    }

    /// The stretches of the present text that are added and taken, or else added and left, each with its author.
    pub fn additions(&self, taken: bool) -> Vec<(Range<usize>, AuthorId)> {
        let offsets = self.weave.offsets(Mark::is_present);
        let places =
            (0..self.taken.len()).filter(|&at| self.is_added(at) && self.taken[at] == taken);
        places
            .filter_map(|at| Some((offsets.of(at), self.weave.pieces[at].mark.author()?)))
            .collect()
    }

    /// Also takes what was added in these bytes of the present text, and returns the authors of that. Of the lines that
    /// went with it, it takes those that lie in `removed`, which are ranges of the committed text.
    pub fn take_along(
        &mut self,
        bytes: &Range<usize>,
        removed: &[Range<usize>],
    ) -> BTreeSet<AuthorId> {
        let (in_base, in_present) = (
            self.weave.offsets(Mark::is_committed),
            self.weave.offsets(Mark::is_present),
        );
        let added = in_present.within(bytes).filter(|&at| self.is_added(at));
        let gone = removed
            .iter()
            .flat_map(|bytes| in_base.within(bytes))
            .filter(|&at| !self.is_added(at));
        let places: Vec<usize> = added.chain(gone).filter(|&at| !self.taken[at]).collect();
        let mut authors = BTreeSet::new();
        for at in places {
            let Some(author) = self.weave.pieces[at].mark.author() else {
                continue;
            };
            self.taken[at] = true;
            authors.insert(author);
        }
        authors
    }

    pub fn left_out_authors(&self) -> BTreeSet<AuthorId> {
        (0..self.taken.len())
            .filter(|&at| !self.taken[at])
            .filter_map(|at| self.weave.pieces[at].mark.author())
            .collect()
    }

    pub fn dependent_fragments(&self) -> Vec<DependentFragment> {
        if self.weave.split_rows().is_empty() {
            return Vec::new();
        }
        let (pieces, present) = (&self.weave.pieces, self.weave.present);
        let offsets = self.weave.offsets(Mark::is_present);
        let mut runs: Vec<Range<usize>> = Vec::new();
        for at in (0..pieces.len()).filter(|&at| self.is_added(at) && self.taken[at]) {
            match runs.last_mut() {
                Some(run) if run.end == at => run.end += 1,
                _ => runs.push(at..at + 1),
            }
        }
        let leans = |words: &Range<usize>| {
            let previous = (0..words.start).rfind(|&at| self.shows(at));
            let next = (words.end..pieces.len()).find(|&at| self.shows(at));
            let hidden_before =
                &present[offsets.bytes(&(previous.map_or(0, |at| at + 1)..words.start))];
            let hidden_after = &present[offsets.bytes(&(words.end..next.unwrap_or(pieces.len())))];
            let follows_text = previous.is_some_and(|at| !pieces[at].text.ends_with(b"\n"));
            let begins_within = !hidden_before.is_empty() && !hidden_before.ends_with(b"\n");
            let ends_within = !pieces[words.end - 1].text.ends_with(b"\n");
            let author_at = |at: Option<usize>| at.and_then(|at| pieces.get(at)?.mark.author());
            let is_one_author = author_at(words.start.checked_sub(1)) == author_at(Some(words.end));
            let is_enclosed =
                hidden_before.contains(&b'\n') && hidden_after.contains(&b'\n') && is_one_author;
            if self.is_part_of_an_insertion(words) {
                return true;
            }
            match next {
                None => {
                    !follows_text
                        && (begins_within || (ends_within && hidden_after.ends_with(b"\n")))
                }
                Some(_) => {
                    ends_within && (hidden_after.ends_with(b"\n") || (begins_within && is_enclosed))
                }
            }
        };
        let with_lines = |words: Range<usize>| DependentFragment {
            lines: line_around(present, &offsets.bytes(&words)),
            words,
        };
        runs.into_iter().filter(leans).map(with_lines).collect()
    }

    /// Whether these words go on with words that another put into the line, and are no further item beside those.
    fn is_part_of_an_insertion(&self, words: &Range<usize>) -> bool {
        let pieces = &self.weave.pieces;
        let is_left = |at: &usize| self.is_added(*at) && !self.taken[*at];
        let in_line = |at: &usize| is_left(at) && !pieces[*at].text.ends_with(b"\n");
        let start = (0..words.start)
            .rev()
            .take_while(in_line)
            .last()
            .unwrap_or(words.start);
        let end = (words.end..pieces.len())
            .take_while(in_line)
            .last()
            .map_or(words.end, |at| at + 1);
        let text = |range: Range<usize>| {
            pieces[range]
                .iter()
                .map(|piece| piece.text)
                .collect::<Vec<_>>()
                .concat()
        };
        let (before, own, after) = (
            text(start..words.start),
            text(words.clone()),
            text(words.end..end),
        );
        // Words that replace others leave those in their place.
        let replaces = start
            .checked_sub(1)
            .is_some_and(|at| !pieces[at].mark.is_present());
        !before.is_empty() && !replaces && words::goes_on_with(&before, &own, &after)
    }

    /// The taken lines that stand in a block which a line that is not taken has opened: the first byte of each in the
    /// present text, and the author of that block. Blocks go by indentation.
    pub fn in_others_blocks(&self) -> Vec<(usize, AuthorId)> {
        let (pieces, offsets) = (&self.weave.pieces, self.weave.offsets(Mark::is_present));
        let indent = |at: usize| pieces[at].text.len() - pieces[at].text.trim_ascii_start().len();
        let stretches = blocks(pieces.iter().map(|piece| piece.mark));
        let replaces_a_line = |header: usize| {
            let stretch =
                stretches[stretches.partition_point(|stretch| stretch.end <= header)].clone();
            let mut removed = stretch.filter(|&at| !pieces[at].mark.is_present());
            removed.any(|at| indent(at) == indent(header) && words::opens_a_block(pieces[at].text))
        };
        let (mut open, mut found, mut begins_line) = (Vec::<usize>::new(), Vec::new(), true);
        for at in (0..pieces.len()).filter(|&at| pieces[at].mark.is_present()) {
            let is_line = std::mem::replace(&mut begins_line, pieces[at].text.ends_with(b"\n"));
            if !is_line || pieces[at].text.trim_ascii().is_empty() {
                continue;
            }
            open.retain(|&header| indent(header) < indent(at));
            if let Some(&header) = open.last()
                && self.taken[at]
                && words::has_words(pieces[at].text)
                && !self.shows(header)
                && words::opens_a_block(pieces[header].text)
                && !replaces_a_line(header)
            {
                found.extend(
                    pieces[header]
                        .mark
                        .author()
                        .map(|author| (offsets.of(at).start, author)),
                );
            }
            open.push(at);
        }
        found
    }

    pub fn leave_out(&mut self, dependent_fragments: &DependentFragment) {
        self.taken[dependent_fragments.words.clone()].fill(false);
    }

    /// The committed text and the runs, once the selection is committed.
    pub(super) fn committed(&self) -> (Vec<u8>, Vec<Run>) {
        let stays = (0..self.taken.len()).filter(|&at| !self.taken[at] || self.is_added(at));
        let mut pieces = Vec::new();
        for at in stays {
            let piece = self.weave.pieces[at];
            pieces.push(Piece {
                mark: if self.taken[at] {
                    Mark::Kept
                } else {
                    piece.mark
                },
                ..piece
            });
        }
        (self.exact_content(), runs_of(&pieces))
    }

    /// The text of the selection, with no line ending supplied.
    pub(super) fn exact_content(&self) -> Vec<u8> {
        (0..self.taken.len())
            .filter(|&at| self.shows(at))
            .map(|at| self.weave.pieces[at].text)
            .collect::<Vec<_>>()
            .concat()
    }

    /// The runs of the weave whose present text is [`Self::content`]: what is not taken is undone.
    pub fn runs_alone(&self) -> Vec<Run> {
        let mut pieces = Vec::new();
        for at in (0..self.taken.len()).filter(|&at| self.taken[at] || !self.is_added(at)) {
            let piece = self.weave.pieces[at];
            pieces.push(Piece {
                mark: if self.taken[at] {
                    piece.mark
                } else {
                    Mark::Kept
                },
                ..piece
            });
        }
        runs_of(&pieces)
    }
}
