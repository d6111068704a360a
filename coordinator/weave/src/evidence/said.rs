//! A command's text, with the scripts that it runs, prepared for looking things up in.

use super::replacements::{Replacement, hunks, in_strings, strings, substitutions};
use memchr::memmem;
use std::collections::HashSet;

/// Only the first so many replacements of a command are tried.
const REPLACEMENTS: usize = 512;
/// A string whose words are all shorter finds too much to mark a place.
const ANCHOR_BYTES: usize = 3;
/// Programs that can cut lines out by their place or by a pattern.
const CUTTERS: [&str; 9] = [
    "python", "python3", "node", "ruby", "perl", "awk", "deno", "bun", "grep",
];

#[derive(Default)]
pub struct Said {
    pub(super) replacements: Vec<Replacement>,
    /// It can remove lines that it does not spell out.
    pub(super) may_cut: bool,
    /// The words of each of its strings and patterns, as far as their first line goes.
    anchors: Vec<Vec<Box<[u8]>>>,
    /// The numbers that stand as sed's addresses or as indices.
    pub(super) line_numbers: HashSet<usize>,
    bare: Vec<u8>,
    words: HashSet<Box<[u8]>>,
}

impl Said {
    pub fn of(text: &str) -> Self {
        let strings = strings(text);
        let mut said = Self {
            bare: bare(text.as_bytes()),
            ..Self::default()
        };
        // In `\nfoo` the word may be `foo`, whatever quotes are around it.
        let after_escapes = text.split('\\').skip(1).filter_map(|part| part.get(1..));
        let parts = strings.iter().map(String::as_str).chain(after_escapes);
        for part in parts.chain([text]) {
            said.words.extend(words(part.as_bytes()).map(Box::from));
        }
        let says = |word: &str| said.has_word(word.as_bytes());
        let runs_sed = ["sed", "gsed", "perl"].into_iter().any(says);
        let substitutions = if runs_sed {
            substitutions(text)
        } else {
            Vec::new()
        };
        said.may_cut = CUTTERS.into_iter().any(says)
            || (runs_sed && (!substitutions.is_empty() || has_seds_delete(text)));
        let patterns = text.split('/').filter(|_| runs_sed);
        let places = strings.iter().map(String::as_str).chain(patterns);
        said.anchors = places.filter_map(anchor).take(REPLACEMENTS).collect();
        said.line_numbers = line_numbers(text).collect();
        said.replacements = hunks(text)
            .into_iter()
            .chain(substitutions)
            .chain(in_strings(&strings))
            .filter(|one| one.old != one.new)
            .take(REPLACEMENTS)
            .collect();
        said
    }

    /// Whether it holds this text, however that is spaced and quoted.
    pub(super) fn has(&self, text: &[u8]) -> bool {
        memmem::find(&self.bare, &bare(text)).is_some()
    }

    pub(super) fn has_word(&self, word: &[u8]) -> bool {
        self.words.contains(word)
    }

    /// Whether one of its strings or patterns finds this line.
    pub(super) fn points_at(&self, line: &[u8]) -> bool {
        let is_there = |word: &[u8]| words(line).any(|other| other == word);
        self.anchors
            .iter()
            .any(|anchor| anchor.iter().all(|word| is_there(word)))
    }
}

fn anchor(text: &str) -> Option<Vec<Box<[u8]>>> {
    // A pattern's classes, such as `\w`, are no words.
    let mut parts = text.trim_start().lines().next()?.split('\\');
    let first = parts.next();
    let plain = first
        .into_iter()
        .chain(parts.filter_map(|part| part.get(1..)));
    let found: Vec<Box<[u8]>> = plain
        .flat_map(|part| words(part.as_bytes()))
        .map(Box::from)
        .collect();
    found
        .iter()
        .any(|word| word.len() >= ANCHOR_BYTES)
        .then_some(found)
}

fn line_numbers(text: &str) -> impl Iterator<Item = usize> {
    text.split_inclusive(|c: char| !c.is_ascii_digit())
        .filter_map(|part| {
            part.strip_suffix([',', 'd', 'c', 's', ':', ']'])?
                .parse()
                .ok()
        })
}

/// Whether a `d` or a `c` follows an address.
fn has_seds_delete(text: &str) -> bool {
    text.as_bytes().windows(3).any(|three| {
        (three[0].is_ascii_digit() || b"/$!{".contains(&three[0]))
            && b"dc".contains(&three[1])
            && b"'\";} \\".contains(&three[2])
    })
}

/// Text without what quoting adds or takes away: spaces, quotes and escapes.
pub(super) fn bare(text: &[u8]) -> Vec<u8> {
    let mut bare = Vec::with_capacity(text.len());
    for (at, &byte) in text.iter().enumerate() {
        let is_escaped_space = at > 0 && text[at - 1] == b'\\' && b"ntr".contains(&byte);
        if !byte.is_ascii_whitespace() && !b"\\'\"".contains(&byte) && !is_escaped_space {
            bare.push(byte);
        }
    }
    bare
}

/// Runs of letters and digits, in any script.
pub(super) fn words(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    text.split(|byte| byte.is_ascii() && !byte.is_ascii_alphanumeric())
        .filter(|word| !word.is_empty())
}
