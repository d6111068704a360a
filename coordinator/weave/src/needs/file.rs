//! One changed file, with the choice of its changes, and what has been read of it.

use super::place::{Misplaced, Texts};
use super::reading::Reading;
use super::tokens::{Language, is_letter};
use super::words::Words;
use crate::lines::{AuthorId, Mark, Selection, Weave};
use crate::syntax::{Names, parses};
use jkz_proto::RepoPath;
use std::cell::OnceCell;
use std::collections::BTreeSet;
use std::ops::Range;

/// A word that begins with a digit may be a name if it is so long, as that of a migration is.
const NUMBERED_BYTES: usize = 6;

/// A text that is parsed only if a word in it is in doubt.
pub(super) struct Parsed<'a> {
    pub reading: Reading<'a>,
    path: &'a str,
    names: OnceCell<Option<Names>>,
}

impl<'a> Parsed<'a> {
    fn of(path: &'a RepoPath, selection: &Selection) -> Self {
        Self {
            reading: Reading::of(path.as_str(), selection),
            path: path.as_str(),
            names: OnceCell::new(),
        }
    }

    fn names(&self) -> Option<&Names> {
        self.names
            .get_or_init(|| Names::of(self.path, &self.reading.text))
            .as_ref()
    }

    pub fn words(&self) -> Words<'_, 'a> {
        Words::of(&self.reading, self.names())
    }

    /// None where jkz cannot tell.
    fn parses(&self) -> Option<bool> {
        self.names()
            .map(|names| !names.has_errors)
            .or_else(|| parses(self.path, &self.reading.text))
    }
}

pub struct Part<'a> {
    pub path: &'a RepoPath,
    /// Of a refined weave.
    pub selection: Selection<'a, 'a>,
    /// The authors whose changes may come along.
    pub(super) lenders: &'a BTreeSet<AuthorId>,
    /// Who has made the file, if it exists only through changes that are not chosen.
    pub maker: Option<AuthorId>,
    /// The bytes of the present text where others have changed lines of the chosen authors'.
    pub holes: Vec<Range<usize>>,
    pub(super) weave: &'a Weave<'a>,
    base: OnceCell<Parsed<'a>>,
    present: OnceCell<Parsed<'a>>,
    view: OnceCell<Parsed<'a>>,
}

impl<'a> Part<'a> {
    pub fn new(
        path: &'a RepoPath,
        mut selection: Selection<'a, 'a>,
        lenders: &'a BTreeSet<AuthorId>,
    ) -> Self {
        selection.leave_stray_layout();
        let (base, present, view) = Default::default();
        Self {
            path,
            weave: selection.weave(),
            selection,
            lenders,
            maker: None,
            holes: Vec::new(),
            base,
            present,
            view,
        }
    }

    pub fn has_chosen(&self) -> bool {
        self.selection
            .all()
            .any(|piece| self.selection.is_taken(piece))
    }

    pub fn has_left(&self) -> bool {
        self.selection
            .all()
            .any(|piece| self.selection.left_by(piece).is_some())
    }

    /// A binary file counts as prose, since it gives and uses no name either.
    pub(super) fn is_prose(&self) -> bool {
        Language::of(self.path.as_str()).is_prose || !self.weave.is_text()
    }

    pub(super) fn is_data(&self) -> bool {
        Language::of(self.path.as_str()).is_data
    }

    pub(super) fn base(&self) -> &Parsed<'a> {
        self.base
            .get_or_init(|| Parsed::of(self.path, &self.weave.select(|_| false)))
    }

    pub(super) fn present(&self) -> &Parsed<'a> {
        self.present
            .get_or_init(|| Parsed::of(self.path, &self.weave.select(|_| true)))
    }

    pub(super) fn view(&self) -> &Parsed<'a> {
        match (self.has_chosen(), self.has_left()) {
            (_, false) => self.present(),
            (false, _) => self.base(),
            _ => self
                .view
                .get_or_init(|| Parsed::of(self.path, &self.selection)),
        }
    }

    pub(super) fn choose(&mut self, selection: Selection<'a, 'a>) {
        (self.selection, self.view) = (selection, OnceCell::new());
    }

    /// The words that have been added or removed, by changes that are chosen or else left. A hyphen may be a letter.
    pub(super) fn changed_words(&self, is_added: bool, is_chosen: bool) -> BTreeSet<&[u8]> {
        let selection = &self.selection;
        let is_meant = |&piece: &usize| {
            let mark = selection.mark(piece);
            mark != Mark::Kept
                && matches!(mark, Mark::Added(_)) == is_added
                && selection.is_taken(piece) == is_chosen
        };
        let mut words = BTreeSet::new();
        for piece in selection.all().filter(is_meant) {
            for joined in selection
                .text(piece)
                .split(|&byte| !is_letter(byte) && byte != b'-')
            {
                let joined = &joined[joined.iter().take_while(|&&byte| byte == b'-').count()..];
                let parts = joined.split(|&byte| byte == b'-');
                words.extend(parts.chain([joined]).filter(|word| {
                    word.first().is_some_and(|first| {
                        !first.is_ascii_digit() || word.len() >= NUMBERED_BYTES
                    })
                }));
            }
        }
        words
    }

    /// Whether the committed text has this word. It spares most files a reading.
    pub(super) fn had_word(&self, word: &[u8]) -> bool {
        let base = self.weave.base;
        let is_edge = |at: usize| base.get(at).is_none_or(|&byte| !is_letter(byte));
        memchr::memmem::find_iter(base, word)
            .any(|at| is_edge(at.wrapping_sub(1)) && is_edge(at + word.len()))
    }

    pub(super) fn misplaced(&self) -> Vec<Misplaced> {
        if !self.has_chosen() || !self.has_left() || !self.weave.is_text() {
            return Vec::new();
        }
        let then = self.selection.with_earlier();
        let earlier = then
            .all()
            .any(|piece| then.left_by(piece).is_some())
            .then(|| Reading::of(self.path.as_str(), &then));
        let (base, view) = (&self.base().reading, &self.view().reading);
        let present = earlier.as_ref().unwrap_or_else(|| &self.present().reading);
        let mut found = Texts {
            base,
            present,
            view,
        }
        .misplaced(&self.selection);
        found.extend(
            self.fragments()
                .into_iter()
                .map(|(piece, _)| Misplaced { piece, lacks: None }),
        );
        found
    }

    /// Each run of chosen words within a line that another had written before, with the first of them there.
    pub(super) fn fragments(&self) -> Vec<(usize, Range<usize>)> {
        let selection = &self.selection;
        let turn = |piece: usize| selection.mark(piece).turn();
        let is_in_an_earlier_line = |&piece: &usize| {
            let mut line = selection.lines_around(piece..piece + 1);
            !selection.text(piece).trim_ascii().is_empty()
                && line
                    .any(|other| selection.left_by(other).is_some() && turn(other) <= turn(piece))
        };
        let runs = selection.dependent_fragments().into_iter();
        runs.filter_map(|run| Some((run.clone().find(is_in_an_earlier_line)?, run)))
            .collect()
    }

    /// A file that was broken before may parse only through a neighbour's repair, and that is no need.
    pub(super) fn breaks_syntax(&self) -> bool {
        self.has_chosen()
            && self.has_left()
            && !self.view().reading.text.is_empty()
            && self.view().parses() == Some(false)
            && self.present().parses() == Some(true)
            && (self.weave.base.is_empty() || self.base().parses() == Some(true))
    }
}
