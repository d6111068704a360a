//! The old declarations that the chosen changes can use only as another has opened them up: exported, mutable, or async.

use super::Lack;
use super::file::Part;
use super::names::definition;
use super::reading::Reading;
use crate::lines::Mark;

const EXPORTING: [&[u8]; 3] = [b"pub", b"export", b"public"];
const OPENING: [&[u8]; 3] = [b"async", b"mut", b"let"];
/// These begin a list of what a file exports.
const LISTING: [&[u8]; 3] = [b"module", b"export", b"__all__"];

pub fn lacking(parts: &[Part]) -> Vec<Lack> {
    let mut lacks = Vec::new();
    for (found_in, there) in parts
        .iter()
        .enumerate()
        .filter(|(_, part)| !part.is_prose() && !part.is_data())
    {
        let theirs = there.changed_words(true, false);
        if !EXPORTING
            .iter()
            .chain(&OPENING)
            .any(|word| theirs.contains(word))
            && !LISTING
                .iter()
                .any(|word| !theirs.is_empty() && there.had_word(word))
        {
            continue;
        }
        let reading = &there.present().reading;
        let is_left = |&token: &usize| {
            reading.tokens[token].is_word
                && there
                    .selection
                    .left_by(reading.places[token].piece)
                    .is_some()
        };
        for token in (0..reading.tokens.len()).filter(is_left) {
            let word = reading.word(token);
            let is_listed = reading
                .enclosing(token)
                .next()
                .is_some_and(|outer| is_an_export_list(reading, outer));
            // Of `default as tax`, only the last word is a name that others use.
            let is_listed = is_listed
                && !matches!(word, b"as" | b"default" | b"type")
                && reading.word(token + 1) != b"as";
            let Some(name) = (if is_listed {
                Some(token)
            } else {
                declared_after(there, token)
            }) else {
                continue;
            };
            let is_used_in = |at: usize, part: &Part| match word {
                b"async" => {
                    at == found_in
                        && chosen(part, b"await").any(|byte| reading.extent(token).contains(&byte))
                }
                b"mut" | b"let" => {
                    let scope = reading
                        .enclosing(token)
                        .next()
                        .map_or(0..usize::MAX, |outer| reading.extent(outer));
                    at == found_in
                        && chosen(part, reading.word(name)).any(|byte| scope.contains(&byte))
                }
                _ => {
                    at != found_in
                        && chosen(part, reading.word(name)).next().is_some()
                        && !part.had_word(reading.word(name))
                }
            };
            for (at, _) in parts
                .iter()
                .enumerate()
                .filter(|(at, part)| !part.is_prose() && is_used_in(*at, part))
            {
                let (what, piece) = (
                    definition(reading.word(name)),
                    Some(reading.places[token].piece),
                );
                lacks.push(Lack {
                    part: at,
                    what,
                    found_in,
                    piece,
                });
            }
        }
    }
    lacks
}

fn is_an_export_list(reading: &Reading, bracket: usize) -> bool {
    let first = reading.item_of(bracket).first;
    let is_plain = (first + 1..bracket)
        .all(|token| !reading.tokens[token].is_word || reading.word(token) == b"exports");
    reading.is_sign(bracket, b"{[(") && LISTING.contains(&reading.word(first)) && is_plain
}

/// If the token is a modifier that a committed declaration has gained, the token of that declaration's name.
fn declared_after(part: &Part, token: usize) -> Option<usize> {
    let reading = &part.present().reading;
    let word = reading.word(token);
    if !reading.is_code(token) || !(EXPORTING.contains(&word) || OPENING.contains(&word)) {
        return None;
    }
    let end =
        (token + 1..=reading.item_of(token).last).find(|&at| reading.is_sign(at, b"(=:{<;"))?;
    let name = reading.word(end - 1);
    let is_declared_so = |base: &Reading| {
        base.tokens_of(name)
            .any(|at| (base.item_of(at).first..at).any(|before| base.word(before) == word))
    };
    let is_old =
        reading.places[end - 1].mark == Mark::Kept || (part.had_word(name) && !part.has_chosen());
    (end > token + 1 && is_old && !is_declared_so(&part.base().reading)).then_some(end - 1)
}

/// The bytes at which the chosen changes have this word as code.
fn chosen<'p>(part: &'p Part, word: &'p [u8]) -> impl Iterator<Item = usize> {
    let reading = (part.has_chosen() && memchr::memmem::find(part.weave.present, word).is_some())
        .then(|| &part.present().reading);
    reading.into_iter().flat_map(move |reading| {
        let own = reading.tokens_of(word).filter(|&token| {
            reading.is_code(token) && part.selection.is_taken(reading.places[token].piece)
        });
        own.map(|token| reading.tokens[token].bytes.start)
    })
}
