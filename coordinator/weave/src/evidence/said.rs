//! A command's text, with the scripts that it runs, prepared for looking things up in.

use super::replacements::{Replacement, hunks, in_strings, strings, substitutions};
use super::steps::Step;
use memchr::memmem;
use std::collections::HashSet;

/// Only the first so many replacements of a command are tried.
const REPLACEMENTS: usize = 512;
/// Programs that can cut lines out by their place or by a pattern.
const CUTTERS: [&str; 19] = [
    "python", "python3", "node", "ruby", "perl", "deno", "bun", "awk", "gawk", "grep", "head",
    "tail", "sort", "uniq", "cut", "tr", "jq", "yq", "ed",
];

#[derive(Default)]
pub struct Said {
    pub(super) replacements: Vec<Replacement>,
    /// It can remove lines that it does not spell out.
    pub(super) may_cut: bool,
    bare: Vec<u8>,
    words: HashSet<Box<[u8]>>,
}

impl Said {
    pub fn of(text: &str, steps: &[Step]) -> Self {
        let strings = strings(text);
        let mut said = Self {
            bare: bare(text.as_bytes()),
            ..Self::default()
        };
        // In `\nfoo` the word may be `foo`, whatever quotes are around it.
        let after_escapes = text.split('\\').skip(1).filter_map(|part| part.get(1..));
        let parts = strings.iter().map(String::as_str).chain(after_escapes);
        for part in parts.chain([text]) {
            said.words.extend(words(part.as_bytes()).map(lowered));
        }
        // In sed's `2aimport` it is `import`.
        let after_address = |word: &[u8]| {
            let digits = word.iter().take_while(|byte| byte.is_ascii_digit()).count();
            (digits > 0 && b"aic".contains(word.get(digits)?)).then(|| lowered(&word[digits + 1..]))
        };
        said.words
            .extend(words(text.as_bytes()).filter_map(after_address));
        let runs_sed = steps
            .iter()
            .any(|step| ["sed", "gsed", "perl"].iter().any(|name| step.has(name)));
        let substitutions = if runs_sed {
            substitutions(text)
        } else {
            Vec::new()
        };
        // The lines that a substitution of plain text changes are found as its replacement.
        let is_a_pattern = |one: &Replacement| {
            one.old.is_empty()
                || one.old.contains(['*', '[', '.', '(', '+', '\\', '$'])
                || one.new.contains('&')
        };
        said.may_cut = steps.iter().any(|step| {
            CUTTERS.iter().any(|name| step.has(name)) || step.program().0.starts_with("python")
        }) || (runs_sed
            && (substitutions.iter().any(is_a_pattern)
                || has_seds_delete(text)
                || text.contains("sed -n")));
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
        self.words.contains(&lowered(word))
    }
}

fn lowered(word: &[u8]) -> Box<[u8]> {
    word.to_ascii_lowercase().into()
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
