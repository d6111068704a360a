//! Taking along the changes of others that are small and that only enable: layout, a comma, a heading, an import.

use super::Lack;
use super::file::Part;
use super::words::{Role, import_around};
use crate::lines::{AuthorId, Mark, Selection};
use jkz_proto::reply::Needed;
use std::collections::BTreeSet;
use std::ops::Range;

/// So many selections are tried for one file.
const TRIES: usize = 64;

/// Pieces to take, or else to give up.
struct Trial {
    pieces: Vec<usize>,
    takes: bool,
}

impl<'a> Part<'a> {
    /// Less is better, and nothing is right.
    fn faults(&self) -> usize {
        match self.misplaced().len() {
            0 => usize::from(self.breaks_syntax()),
            count => count + 1,
        }
    }

    fn with(&self, Trial { pieces, takes }: &Trial) -> Option<Selection<'a, 'a>> {
        let mut selection = self.selection.clone();
        pieces
            .iter()
            .for_each(|&piece| selection.set(piece, *takes));
        (!pieces.is_empty() && self.authors_of(pieces).is_subset(self.lenders)).then_some(selection)
    }

    fn authors_of(&self, pieces: &[usize]) -> BTreeSet<AuthorId> {
        pieces
            .iter()
            .filter_map(|&piece| self.selection.left_by(piece))
            .collect()
    }

    fn left_in(&self, pieces: Range<usize>) -> Vec<usize> {
        pieces
            .filter(|&piece| self.selection.left_by(piece).is_some())
            .collect()
    }

    /// What may put the chosen changes in their place.
    fn trials(&self) -> Vec<Trial> {
        let (selection, misplaced) = (&self.selection, self.misplaced());
        let mut pieces = Vec::from_iter(misplaced.iter().map(|one| one.piece));
        if pieces.is_empty() {
            pieces.extend(selection.all().filter(|&piece| selection.is_taken(piece)));
        }
        let (mut trials, mut done) = (Vec::new(), 0);
        for piece in BTreeSet::from_iter(pieces) {
            if piece < done {
                continue;
            }
            let stretch = selection.stretch_around(piece);
            done = stretch.end;
            if self.left_in(stretch.clone()).is_empty() {
                continue;
            }
            let layout = selection.layout_in(stretch.clone());
            let spaces = Vec::from_iter(
                layout
                    .iter()
                    .copied()
                    .filter(|&piece| selection.text(piece).trim_ascii().is_empty()),
            );
            trials.extend([layout, spaces].map(|pieces| Trial {
                pieces,
                takes: true,
            }));
            let commas = stretch.filter(|&piece| {
                selection.text(piece).trim_ascii() == b"," && selection.mark(piece) != Mark::Kept
            });
            trials.extend(commas.map(|comma| Trial {
                pieces: vec![comma],
                takes: !selection.is_taken(comma),
            }));
        }
        let language = self.present().reading.language;
        for header in BTreeSet::from_iter(misplaced.iter().filter_map(|one| one.lacks)) {
            if language.section(selection.text(header)).is_some() {
                let is_blank = |piece: &usize| {
                    selection.all().contains(piece)
                        && selection.text(*piece).trim_ascii().is_empty()
                };
                let [above, below] =
                    [header.wrapping_sub(1), header + 1].map(|piece| Some(piece).filter(is_blank));
                trials.push(Trial {
                    pieces: self.left_in(above.unwrap_or(header)..below.unwrap_or(header) + 1),
                    takes: true,
                });
            }
        }
        trials
    }

    /// Returns the authors whose layout has come along.
    pub(super) fn settle_places(&mut self) -> BTreeSet<AuthorId> {
        let (mut faults, mut lenders, mut tries) = (self.faults(), BTreeSet::new(), 0);
        let alone = self.selection.clone();
        while faults > 0 && tries < TRIES {
            let before = faults;
            for trial in self.trials() {
                let Some(selection) = self.with(&trial).filter(|_| faults > 0 && tries < TRIES)
                else {
                    continue;
                };
                let (earlier, authors) = (self.selection.clone(), self.authors_of(&trial.pieces));
                self.choose(selection);
                tries += 1;
                match self.faults() {
                    fewer if fewer < faults => (faults, lenders) = (fewer, &lenders | &authors),
                    _ => self.choose(earlier),
                }
            }
            if faults == before {
                break;
            }
        }
        // What does not make the changes whole would only hide what they need.
        if faults > 0 && !lenders.is_empty() {
            self.choose(alone);
            return BTreeSet::new();
        }
        lenders
    }

    /// Takes the import that a lack names, without its lines that have only other names. Returns its author.
    pub(super) fn take_import(&mut self, lack: &Lack) -> Option<AuthorId> {
        let (reading, selection, piece) = (&self.present().reading, &self.selection, lack.piece?);
        let name = match &lack.what {
            Needed::Definition { name } => Some(name.as_bytes()),
            _ => None,
        };
        let first = reading.places.partition_point(|place| place.piece < piece);
        let token = (first..reading.tokens.len())
            .take_while(|&token| reading.places[token].piece == piece)
            .find(|&token| name.is_none_or(|name| reading.word(token) == name))?;
        let import = import_around(reading, token)?;
        let pieces = selection.lines_around(
            reading.places[import.start].piece..reading.places[import.end - 1].piece + 1,
        );
        let is_wanted = |line: &Range<usize>| {
            let tokens = Vec::from_iter(import.clone().filter(|&token| {
                line.contains(&reading.places[token].piece) && reading.tokens[token].is_word
            }));
            let is_frame =
                line.start == pieces.start || line.end == pieces.end || tokens.is_empty();
            is_frame
                || tokens
                    .iter()
                    .any(|&one| one == token || selection.shows(reading.places[one].piece))
        };
        let mut taken = self.left_in(pieces.clone());
        taken.retain(|&piece| is_wanted(&selection.lines_around(piece..piece + 1)));
        // What was removed above the import is a part of it only if that was an import too.
        let base = &self.base().reading;
        let was_import = |piece: usize| {
            let token = base.places.partition_point(|place| place.piece < piece);
            token < base.tokens.len()
                && import_around(base, token).is_some()
                && !selection.text(piece).ends_with(b"\n")
        };
        taken.retain(|&piece| {
            matches!(selection.mark(piece), Mark::Added(_))
                || was_import(piece)
                || selection.text(piece).trim_ascii().is_empty()
        });
        let (author, earlier, faults) =
            (selection.left_by(piece)?, selection.clone(), self.faults());
        let trial = self.with(&Trial {
            pieces: taken,
            takes: true,
        })?;
        let gone = Vec::from_iter(
            self.changed_words(false, true)
                .into_iter()
                .map(<[u8]>::to_vec),
        );
        self.choose(trial);
        let is_lost = |word: &[u8]| {
            let is_declared = |text: &super::file::Parsed| {
                text.words()
                    .all(word)
                    .iter()
                    .any(|one| one.role == Role::Declares)
            };
            !gone.iter().any(|own| own == word)
                && is_declared(self.base())
                && !is_declared(self.view())
        };
        if self.selection.left_by(piece).is_some()
            || self.faults() > faults
            || self.changed_words(false, true).into_iter().any(is_lost)
        {
            self.choose(earlier);
            return None;
        }
        Some(author)
    }
}
