//! Which parts of a change a command accounts for, by what its text holds. Having run is no evidence.

mod by_lines;
mod replacements;
mod said;
mod steps;
#[cfg(test)]
mod tests;

pub use said::Said;
pub use steps::{Step, steps};

use crate::lines::{AuthorId, lies_between};
use replacements::Replacement;
use std::collections::BTreeSet;

/// At most this many results of replacements are compared with the change. Each takes a few passes over the file.
const COMPARISONS: usize = 96;

/// Which files a command says that it writes.
#[derive(Clone, Copy, PartialEq)]
pub enum Aim {
    /// This one, or those that it finds for itself.
    Here,
    /// Others, so its text is meant for those.
    Elsewhere,
    Unknown,
}

/// A command that ran while the file changed.
#[derive(Clone, Copy)]
pub struct Witness<'a> {
    pub author: AuthorId,
    pub said: &'a Said,
    pub aim: Aim,
    /// This change can be its own write to the file: that has not been seen yet, and nothing slow comes before it.
    /// Otherwise only its very text counts.
    pub is_due: bool,
    /// It runs an installer that keeps this file.
    pub installs: bool,
    /// It writes the file anew, so it need not name the lines that go.
    pub overwrites: bool,
    /// It runs a formatter or a linter's fixes.
    pub formats: bool,
}

impl Witness<'_> {
    fn is_writing(&self) -> bool {
        self.aim == Aim::Here && self.is_due
    }
}

/// The text after one author's part of a change. None is the author of what no command accounts for.
pub type Part = (Vec<u8>, Option<AuthorId>);

/// The way from `old` to `new` in parts, of which the last has the text `new`. There are none if the two are the same.
pub fn explain(old: &[u8], new: &[u8], witnesses: &[Witness]) -> Vec<Part> {
    let mut parts = by_replacements(old, new, witnesses);
    let reached = parts.last().map_or(old, |(text, _)| text);
    if reached != new {
        let rest = by_lines::explain(reached, new, witnesses);
        parts.extend(rest);
    }
    parts.dedup_by(|later, earlier| {
        let is_same_author = later.1 == earlier.1;
        if is_same_author {
            std::mem::swap(later, earlier);
        }
        is_same_author
    });
    parts
}

/// Makes the replacements that the commands spell out, as far as the change holds them.
fn by_replacements(old: &[u8], new: &[u8], witnesses: &[Witness]) -> Vec<Part> {
    let mut open: Vec<(&Replacement, AuthorId)> = Vec::new();
    for witness in witnesses
        .iter()
        .filter(|witness| witness.aim != Aim::Elsewhere)
    {
        let spelt = witness.said.replacements.iter();
        open.extend(spelt.map(|replacement| (replacement, witness.author)));
    }
    let is_disputed = |&(replacement, author): &(&Replacement, AuthorId)| {
        let mut others = witnesses.iter().filter(|other| other.author != author);
        others.any(|other| {
            other.aim != Aim::Elsewhere && other.said.replacements.contains(replacement)
        })
    };
    open.retain(|one| !is_disputed(one));

    let (mut parts, mut comparisons) = (Vec::<Part>::new(), 0);
    // One command may build on another's result, so what did not fit is tried again while anything does.
    loop {
        let before = parts.len();
        open.retain(|&(replacement, author)| {
            let text = parts.last().map_or(old, |(text, _)| text);
            if text == new || comparisons >= COMPARISONS {
                return false;
            }
            let shown = replacement.results(text).into_iter().find(|result| {
                comparisons += 1;
                result == new || lies_between(text, result, new)
            });
            let stays_open = shown.is_none();
            parts.extend(shown.map(|result| (result, Some(author))));
            stays_open
        });
        if parts.len() == before {
            return parts;
        }
    }
}

/// The one author among these. None for none, and for several.
pub fn sole(authors: impl IntoIterator<Item = AuthorId>) -> Option<AuthorId> {
    let authors = BTreeSet::from_iter(authors);
    authors.first().copied().filter(|_| authors.len() == 1)
}
