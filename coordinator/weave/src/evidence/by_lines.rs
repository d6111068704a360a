//! Judging a change line by line, where no replacement spells it out.

use super::said::{bare, words};
use super::{Aim, Part, Witness, sole};
use crate::lines::{AuthorId, Hunk, changes_meaning, diff, split, substance};
use std::cell::OnceCell;
use std::collections::{BTreeSet, HashSet};
use std::ops::Range;

/// Shorter text is in a command by chance, unless that command aims at the file.
const TELLING_BYTES: usize = 12;
const IMPORTS: [&str; 5] = ["import ", "from ", "use ", "pub use ", "#include"];

type Judged = (Hunk, Option<AuthorId>);

pub fn explain(old_text: &[u8], new_text: &[u8], witnesses: &[Witness]) -> Vec<Part> {
    if witnesses.is_empty() {
        return vec![(new_text.to_vec(), None)];
    }
    if substance(old_text).eq(substance(new_text)) {
        let writers = witnesses.iter().filter(|one| one.is_writing());
        let author = match layout_author(witnesses) {
            Some(_) if changes_meaning(old_text, new_text) => sole(writers.map(|one| one.author)),
            author => author,
        };
        return vec![(new_text.to_vec(), author)];
    }
    let (old, new) = (split(old_text), split(new_text));
    let hunks = diff(&old, &new);
    let removed = hunks.iter().flat_map(|hunk| &old[hunk.old.clone()]);
    let judge = Judge {
        removed: removed.map(|line| line.trim_ascii()).collect(),
        old_words: OnceCell::new(),
        old: &old,
        new: &new,
        witnesses,
    };
    let judged: Vec<Judged> = hunks.iter().flat_map(|hunk| judge.parts(hunk)).collect();
    let authors: BTreeSet<Option<AuthorId>> = judged.iter().map(|(_, author)| *author).collect();
    let text_with = |author: Option<AuthorId>| {
        let (mut lines, mut next) = (Vec::<&[u8]>::new(), 0);
        for (hunk, _) in judged.iter().filter(|(_, by)| *by >= author) {
            lines.extend(&old[next..hunk.old.start]);
            lines.extend(&new[hunk.new.clone()]);
            next = hunk.old.end;
        }
        lines.extend(&old[next..]);
        (lines.concat(), author)
    };
    authors.into_iter().rev().map(text_with).collect()
}

/// Whose a change of spacing, quotes and brackets is.
fn layout_author(witnesses: &[Witness]) -> Option<AuthorId> {
    let able = witnesses
        .iter()
        .filter(|one| one.formats || one.installs || one.is_writing());
    sole(able.map(|witness| witness.author))
}

fn is_telling(line: &[u8]) -> bool {
    substance(line).next().is_some()
}

fn is_import(line: &[u8]) -> bool {
    let starts = |start: &&str| line.trim_ascii().starts_with(start.as_bytes());
    IMPORTS.iter().any(starts)
}

/// Whether a line of a manifest names a package that the installer was given, or has a package's version.
fn is_dependency(line: &[u8], witness: &Witness) -> bool {
    let has_version = line
        .windows(3)
        .any(|three| three[0].is_ascii_digit() && three[1] == b'.' && three[2].is_ascii_digit());
    let first = words(line).next().unwrap_or_default();
    witness.said.has_word(first)
        || (has_version && first != b"version")
        || words(line).any(|word| word.ends_with(b"ependencies") || word == b"require")
}

struct Judge<'a> {
    old: &'a [&'a [u8]],
    new: &'a [&'a [u8]],

    /// The lines that the whole change removes. One of them that turns up elsewhere has moved.
    removed: HashSet<&'a [u8]>,
    /// All words of the file as it was.
    old_words: OnceCell<HashSet<&'a [u8]>>,
    witnesses: &'a [Witness<'a>],
}

impl Judge<'_> {
    /// The hunk cut into the lines that only changed their layout, and the rest.
    fn parts(&self, hunk: &Hunk) -> Vec<Judged> {
        if let Some(judged) = self.as_a_whole(hunk) {
            return vec![judged];
        }
        let keys = |lines: &[&[u8]]| -> Vec<Vec<u8>> {
            lines.iter().map(|line| substance(line).collect()).collect()
        };
        let old = keys(&self.old[hunk.old.clone()]);
        let new = keys(&self.new[hunk.new.clone()]);
        let [old, new] = [&old, &new].map(|keys| Vec::from_iter(keys.iter().map(Vec::as_slice)));
        let (mut parts, mut next) = (Vec::new(), (hunk.old.start, hunk.new.start));
        let layout_up_to = |next: (usize, usize), old: usize, new: usize| {
            let between = Hunk {
                old: next.0..old,
                new: next.1..new,
            };
            (!between.old.is_empty()).then(|| (between, layout_author(self.witnesses)))
        };
        for inner in diff(&old, &new) {
            let inner = Hunk {
                old: hunk.old.start + inner.old.start..hunk.old.start + inner.old.end,
                new: hunk.new.start + inner.new.start..hunk.new.start + inner.new.end,
            };
            parts.extend(layout_up_to(next, inner.old.start, inner.new.start));
            next = (inner.old.end, inner.new.end);
            match self.as_a_whole(&inner) {
                Some(judged) => parts.push(judged),
                None => parts.extend(self.line_by_line(&inner)),
            }
        }
        parts.extend(layout_up_to(next, hunk.old.end, hunk.new.end));
        parts
    }

    /// None unless the hunk is of layout alone, or one author accounts for all of it.
    fn as_a_whole(&self, hunk: &Hunk) -> Option<Judged> {
        let (old, new) = (&self.old[hunk.old.clone()], &self.new[hunk.new.clone()]);
        let [before, after] = [old, new].map(|lines| lines.iter().flat_map(|line| substance(line)));
        if before.eq(after) {
            return Some((hunk.clone(), layout_author(self.witnesses)));
        }
        let old_words = self.words_in(&hunk.old);
        let mut authors = new
            .iter()
            .filter(|line| is_telling(line))
            .map(|line| self.writer_of(line, hunk, &old_words));
        let author = match authors.next() {
            Some(first) => first.filter(|_| authors.all(|other| other == first))?,
            None => self.remover_of(hunk, None)?,
        };
        let removes_the_rest = !old.iter().any(|line| is_telling(line))
            || self.remover_of(hunk, Some(author)) == Some(author);
        removes_the_rest.then(|| (hunk.clone(), Some(author)))
    }

    /// Changes of several authors touch here.
    fn line_by_line(&self, hunk: &Hunk) -> Vec<Judged> {
        if hunk.old.len() == hunk.new.len() {
            let pairs = hunk
                .old
                .clone()
                .zip(hunk.new.clone())
                .map(|(old, new)| Hunk {
                    old: old..old + 1,
                    new: new..new + 1,
                });
            let judge = |pair: Hunk| match self.as_a_whole(&pair) {
                Some(judged) => vec![judged],
                None => self.removed_and_added(&pair),
            };
            return pairs.flat_map(judge).collect();
        }
        self.removed_and_added(hunk)
    }

    fn removed_and_added(&self, hunk: &Hunk) -> Vec<Judged> {
        let removal = Hunk {
            old: hunk.old.clone(),
            new: hunk.new.start..hunk.new.start,
        };
        let mut parts = Vec::new();

        // A blank line or a lone bracket goes with the line above it, or else with the first below.
        let writer_at = |at: usize| self.writer_of(self.new[at], hunk, &HashSet::new());
        let first = hunk.new.clone().find(|&at| is_telling(self.new[at]));
        let mut author = first.and_then(writer_at);
        for at in hunk.new.clone() {
            if is_telling(self.new[at]) {
                author = writer_at(at);
            }
            let line = Hunk {
                old: hunk.old.end..hunk.old.end,
                new: at..at + 1,
            };
            parts.push((line, author));
        }
        if !removal.old.is_empty() {
            // Lines that an unknown hand has replaced were not cut by a command that merely could have.
            let has_a_part = |remover: &AuthorId| {
                parts.iter().all(|(_, by)| by.is_some())
                    || parts.iter().any(|(_, by)| *by == Some(*remover))
            };
            let remover = self.remover_of(hunk, None).filter(has_a_part);
            parts.insert(0, (removal, remover));
        }
        parts
    }

    fn words_in(&self, old: &Range<usize>) -> HashSet<&[u8]> {
        self.old[old.clone()]
            .iter()
            .flat_map(|line| words(line))
            .collect()
    }

    /// Who accounts for a new line of `hunk`. Holding its text outweighs holding its words.
    fn writer_of(&self, line: &[u8], hunk: &Hunk, old_words: &HashSet<&[u8]>) -> Option<AuthorId> {
        let new_words: Vec<&[u8]> = words(line)
            .filter(|word| !old_words.contains(word))
            .collect();
        let has_words =
            |witness: &Witness| new_words.iter().all(|word| witness.said.has_word(word));
        let is_known = |witness: &Witness, word: &[u8]| {
            let all = || self.old.iter().flat_map(|line| words(line)).collect();
            witness.said.has_word(word) || self.old_words.get_or_init(all).contains(word)
        };
        let accounts = |witness: &&Witness| {
            if witness.formats && is_import(line) && (new_words.is_empty() || self.has_moved(line))
            {
                true
            } else if witness.installs {
                is_dependency(line, witness)
            } else if witness.is_writing() && witness.said.may_cut {
                // It may rearrange what the file has.
                new_words.iter().all(|word| is_known(witness, word))
            } else if witness.is_writing() && !new_words.is_empty() {
                has_words(witness)
            } else {
                let is_telling = match witness.aim {
                    Aim::Here => witness.is_due || hunk.old.is_empty(),
                    Aim::Unknown => bare(line).len() >= TELLING_BYTES && hunk.old.is_empty(),
                    Aim::Elsewhere => false,
                };
                is_telling && has_words(witness) && witness.said.has(line)
            }
        };
        let able: Vec<&Witness> = self.witnesses.iter().filter(accounts).collect();
        let holding = able.iter().filter(|witness| witness.said.has(line));
        sole(able.iter().map(|witness| witness.author))
            .or_else(|| sole(holding.map(|witness| witness.author)))
    }

    fn has_moved(&self, line: &[u8]) -> bool {
        self.removed.contains(line.trim_ascii())
    }

    /// Who accounts for the lines that `hunk` removes. `writer` has written all that takes their place.
    fn remover_of(&self, hunk: &Hunk, writer: Option<AuthorId>) -> Option<AuthorId> {
        let lines = || {
            self.old[hunk.old.clone()]
                .iter()
                .filter(|line| is_telling(line))
        };
        let accounts = |witness: &&Witness| {
            let is_writer = writer == Some(witness.author);
            let holds = |line: &&[u8]| {
                words(line).all(|word| witness.said.has_word(word)) && witness.said.has(line)
            };
            let lost_words_are_said = || {
                let kept: HashSet<&[u8]> = self.new[hunk.new.clone()]
                    .iter()
                    .flat_map(|line| words(line))
                    .collect();
                lines()
                    .flat_map(|line| words(line))
                    .all(|word| kept.contains(word) || witness.said.has_word(word))
            };
            let may_remove = witness.overwrites
                || witness.said.may_cut
                || lines().all(holds)
                || (is_writer && lost_words_are_said());
            (writer.is_none() || is_writer)
                && ((witness.formats && lines().all(|line| is_import(line)))
                    || (witness.installs && lines().all(|line| is_dependency(line, witness)))
                    || (witness.is_writing() && may_remove))
        };
        sole(
            self.witnesses
                .iter()
                .filter(accounts)
                .map(|witness| witness.author),
        )
    }
}
