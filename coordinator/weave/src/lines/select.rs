//! The committed text with some of a weave's changes: what a chat's view of one file is made of.

use super::weave::{AuthorId, Mark, Piece, Run, Weave, runs_of};
use super::words;
use std::ops::Range;

/// A choice among a weave's changed pieces.
#[derive(Clone)]
pub struct Selection<'w, 'a> {
    pub(super) weave: &'w Weave<'a>,
    pub(super) taken: Vec<bool>,
}

/// A piece in the text of a selection.
pub struct Shown {
    pub piece: usize,
    pub mark: Mark,
    /// Where it begins in that text, and where if all of the weave's pieces are laid end to end.
    pub start: usize,
    pub spot: usize,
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
    pub fn shows(&self, at: usize) -> bool {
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
        let mut content = Vec::with_capacity(self.weave.present.len());
        self.each_shown(|ending, at| {
            content.extend_from_slice(ending);
            content.extend_from_slice(self.weave.pieces[at].text);
        });
        content
    }

    /// Where each piece of [`Self::content`] comes from.
    pub fn shown(&self) -> Vec<Shown> {
        let (spots, mut shown, mut start) = (self.weave.offsets(|_| true), Vec::new(), 0);
        self.each_shown(|ending, piece| {
            let (bytes, mark) = (spots.of(piece), self.weave.pieces[piece].mark);
            shown.push(Shown {
                piece,
                mark,
                spot: bytes.start,
                start: start + ending.len(),
            });
            start += ending.len() + bytes.len();
        });
        shown
    }

    /// Gives each piece that shows, after the line ending that has to come before it, if any.
    fn each_shown(&self, mut add: impl FnMut(&[u8], usize)) {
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
        let (ending, mut lacks_ending): (&[u8], bool) =
            (if has_crlf { b"\r\n" } else { b"\n" }, false);
        for at in (0..pieces.len()).filter(|&at| self.shows(at)) {
            let piece = pieces[at];
            // One text's last line may lack its ending, and be followed here by a line of the other text.
            let needs_ending =
                lacks_ending && !piece.text.starts_with(b"\n") && !piece.text.starts_with(b"\r\n");
            add(if needs_ending { ending } else { b"" }, at);
            lacks_ending = piece.mark != Mark::Kept
                && Some(at) == ends[usize::from(self.is_added(at))]
                && !piece.text.ends_with(b"\n")
                && self.weave.is_text()
                && !self.weave.split_rows().iter().any(|row| row.contains(&at));
        }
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

    /// The runs of taken pieces that were put into a line which is not taken, and so cannot stand alone.
    pub fn dependent_fragments(&self) -> Vec<Range<usize>> {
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
        runs.retain(leans);
        runs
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
