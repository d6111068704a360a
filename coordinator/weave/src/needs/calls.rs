//! The calls among the chosen changes that fit a function only as another has changed its parameters.

use super::Lack;
use super::file::Part;
use super::names::definition;
use super::reading::{Outer, Reading};
use super::words::Role;
use std::cell::LazyCell;

/// The first tokens of the items between this bracket and its end.
fn entries(reading: &Reading, bracket: usize) -> Vec<usize> {
    let within = (bracket + 1..=reading.item_of(bracket).last)
        .filter(|&token| reading.item_of(token).first == token);
    within
        .filter(|&token| {
            reading.item_of(token).outer == Outer::Bracket(bracket) && !reading.is_sign(token, b",")
        })
        .collect()
}

/// Whether the parameters at one bracket can take the arguments at another.
fn fits(
    (declared, parameters): (&Reading, usize),
    (calling, arguments): (&Reading, usize),
) -> bool {
    let tokens_of = |first: usize| first..=declared.item_of(first).last;
    let has =
        |first: usize, signs: &[u8]| tokens_of(first).any(|token| declared.is_sign(token, signs));
    let mut parameters = entries(declared, parameters);
    parameters.retain(|&first| {
        !tokens_of(first)
            .take(3)
            .any(|token| matches!(declared.word(token), b"self" | b"cls"))
    });
    let takes_any = parameters
        .iter()
        .any(|&first| declared.is_sign(first, b"*.") && !declared.is_sign(first + 1, b","));
    parameters.retain(|&first| !declared.is_sign(first, b"*./"));
    let arguments = entries(calling, arguments);
    let is_known = |&first: &usize| {
        let is_named = calling.is_sign(first + 1, b"=") && !calling.is_sign(first + 2, b"=>");
        !is_named
            || parameters
                .iter()
                .any(|&own| declared.word(own) == calling.word(first))
    };
    let required = parameters
        .iter()
        .filter(|&&first| !has(first, b"=?"))
        .count();
    arguments.len() >= required
        && (takes_any || (arguments.len() <= parameters.len() && arguments.iter().all(is_known)))
}

/// The brackets after a name in which a change that is chosen, or else left, lies. Each is a token of the present text.
fn changed_lists(part: &Part, is_chosen: bool) -> Vec<usize> {
    if part.is_prose()
        || part.is_data()
        || !(if is_chosen {
            part.has_chosen()
        } else {
            part.has_left()
        })
    {
        return Vec::new();
    }
    let (reading, selection) = (&part.present().reading, &part.selection);
    let is_changed = |piece: usize| {
        selection.mark(piece).owner().is_some() && selection.is_taken(piece) == is_chosen
    };
    let is_list = |&bracket: &usize| {
        let last = entries(reading, bracket)
            .last()
            .map_or(bracket, |&first| reading.item_of(first).last);
        let end = reading
            .places
            .get(last + 1)
            .unwrap_or(&reading.places[last])
            .piece;
        (reading.places[bracket].piece..=end).any(is_changed)
    };
    (1..reading.tokens.len())
        .filter(|&token| reading.is_sign(token, b"(") && reading.tokens[token - 1].is_word)
        .filter(is_list)
        .collect()
}

/// Those of the changed lists that are a declaration's parameters, or else those that are a call's arguments.
fn lists_of(part: &Part, is_chosen: bool, are_parameters: bool) -> Vec<usize> {
    let (mut lists, words) = (
        changed_lists(part, is_chosen),
        LazyCell::new(|| part.present().words()),
    );
    let is_declared = |name: usize| {
        words
            .at(name)
            .is_some_and(|word| word.role == Role::Declares)
    };
    lists.retain(|list| is_declared(list - 1) == are_parameters);
    lists
}

pub fn lacking(parts: &[Part]) -> Vec<Lack> {
    let mut lacks = Vec::new();
    let calls =
        LazyCell::new(|| Vec::from_iter(parts.iter().map(|part| lists_of(part, true, false))));
    for (found_in, there) in parts.iter().enumerate() {
        for list in lists_of(there, false, true) {
            let (present, view) = (&there.present().reading, &there.view().reading);
            let name = present.word(list - 1);
            let declared = LazyCell::new(|| {
                let mut all = there.view().words().all(name);
                all.retain(|word| {
                    word.role == Role::Declares && view.is_sign(word.token + 1, b"(")
                });
                all
            });
            for (at, part) in parts.iter().enumerate() {
                let is_unfit = |&call: &usize| {
                    let calling = &part.present().reading;
                    let in_view = || part.view().reading.at_spot(calling.places[call].spot);
                    calling.word(call - 1) == name
                        && fits((present, list), (calling, call))
                        && in_view().is_some_and(|call| match &declared[..] {
                            [only] => !fits((view, only.token + 1), (&part.view().reading, call)),
                            _ => false,
                        })
                };
                if calls[at].iter().any(is_unfit) {
                    let piece = there.selection.nearest_left(present.places[list].piece);
                    lacks.push(Lack {
                        part: at,
                        what: definition(name),
                        found_in,
                        piece,
                    });
                }
            }
        }
    }
    lacks
}
