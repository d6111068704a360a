//! Which changes cannot stand without which. A commit, a test, a discard and a notice all ask here.
//!
//! Some changes are chosen and the rest are left. The chosen ones have a need where, without the rest, a word would be
//! out of its [`place`], or a name, a file or a parameter that they use would be missing. A doubt counts as a need.

mod along;
mod calls;
mod file;
mod keeping;
mod modifiers;
mod names;
mod paths;
mod place;
mod reading;
#[cfg(test)]
mod tests;
mod tokens;
mod words;

pub use file::Part;
pub use keeping::keep_needed;

use crate::lines::{AuthorId, Mark};
use jkz_proto::reply::Needed;

/// Parts are given by their indices.
pub struct Need {
    pub part: usize,
    pub what: Needed,
    pub found_in: usize,
    pub author: AuthorId,
}

/// A change that has come along.
pub struct Along {
    pub part: usize,
    /// The name that an import gives. None for layout.
    pub name: Option<String>,
    pub author: AuthorId,
}

/// A need, with a piece of the change that would meet it.
struct Lack {
    part: usize,
    what: Needed,
    found_in: usize,
    piece: Option<usize>,
}

/// Takes along what is small and only enables the chosen changes, and returns what else they need. `is_committed` tells
/// whether a word occurs anywhere in the commit.
pub fn complete(
    parts: &mut [Part],
    is_committed: &dyn Fn(&str) -> bool,
) -> (Vec<Need>, Vec<Along>) {
    let (lacks, along) = settle(parts, is_committed);
    let mut needs = Vec::from_iter(
        parts
            .iter()
            .enumerate()
            .filter_map(|(at, part)| conflict_markers(at, part)),
    );
    for Lack {
        part,
        what,
        found_in,
        piece,
    } in lacks
    {
        let there = &parts[found_in];
        let author = piece
            .and_then(|piece| there.selection.left_by(piece))
            .or(there.maker);
        let is_told =
            |need: &Need| (need.part, &need.what, need.found_in) == (part, &what, found_in);
        if let Some(author) = author.filter(|_| !needs.iter().any(is_told)) {
            needs.push(Need {
                part,
                what,
                found_in,
                author,
            });
        }
    }
    needs.extend(
        parts
            .iter()
            .enumerate()
            .filter_map(|(at, part)| hole(at, part)),
    );
    leave_out_fragments(parts);
    (needs, along)
}

/// The chosen changes whatever they need, as far as they can stand in the text at all. Returns what had to be left out.
pub fn regardless(parts: &mut [Part]) -> (Vec<Need>, Vec<Along>) {
    let along = settle_places(parts);
    (leave_out_fragments(parts), along)
}

fn leave_out_fragments(parts: &mut [Part]) -> Vec<Need> {
    let mut needs = Vec::new();
    for (at, part) in parts.iter_mut().enumerate() {
        for (piece, run) in part.fragments() {
            let mut selection = part.selection.clone();
            let author = selection
                .nearest_left(piece)
                .and_then(|piece| selection.left_by(piece));
            let what = Needed::Line {
                line: selection.line_of(piece),
            };
            needs.extend(author.map(|author| Need {
                part: at,
                what,
                found_in: at,
                author,
            }));
            run.for_each(|piece| selection.set(piece, false));
            part.choose(selection);
        }
    }
    needs
}

fn hole(at: usize, part: &Part) -> Option<Need> {
    let selection = &part.selection;
    let is_in_a_chosen_line = |&piece: &usize| {
        let is_solid = |at: usize| {
            selection.mark(at).is_present() && !selection.text(at).trim_ascii().is_empty()
        };
        let line = || {
            selection
                .lines_around(piece..piece + 1)
                .filter(|&at| is_solid(at))
        };
        selection
            .left_by(piece)
            .is_some_and(|author| !author.is_a_chats())
            && is_solid(piece)
            && line().any(|at| {
                selection.is_taken(at) && selection.mark(at).turn() < selection.mark(piece).turn()
            })
    };
    let replaced = part
        .holes
        .iter()
        .find_map(|bytes| selection.left_within(bytes).next());
    let piece = replaced
        .or_else(|| selection.all().find(is_in_a_chosen_line))
        .filter(|_| part.has_chosen())?;
    Some(Need {
        part: at,
        what: Needed::Hole {
            line: selection.line_of(piece),
        },
        found_in: at,
        author: selection.left_by(piece)?,
    })
}

fn settle_places(parts: &mut [Part]) -> Vec<Along> {
    let mut along = Vec::new();
    for (at, part) in parts.iter_mut().enumerate() {
        along.extend(part.settle_places().into_iter().map(|author| Along {
            part: at,
            name: None,
            author,
        }));
    }
    along
}

fn settle(parts: &mut [Part], is_committed: &dyn Fn(&str) -> bool) -> (Vec<Lack>, Vec<Along>) {
    let mut along = settle_places(parts);
    loop {
        let (lacks, before) = (lacks_of(parts, is_committed), along.len());
        for lack in lacks.iter().filter(|lack| lack.part == lack.found_in) {
            let name = match &lack.what {
                Needed::Definition { name } => Some(name.clone()),
                _ => None,
            };
            let part = &mut parts[lack.part];
            let name = name.or_else(|| {
                Some(
                    String::from_utf8_lossy(part.selection.text(lack.piece?))
                        .trim()
                        .to_owned(),
                )
            });
            along.extend(part.take_import(lack).map(|author| Along {
                part: lack.part,
                name,
                author,
            }));
        }
        if along.len() == before {
            return (lacks, along);
        }
    }
}

fn lacks_of(parts: &[Part], is_committed: &dyn Fn(&str) -> bool) -> Vec<Lack> {
    if !parts
        .iter()
        .any(|part| part.has_left() || part.maker.is_some())
    {
        return Vec::new();
    }
    let mut lacks = names::Search {
        parts,
        is_committed,
    }
    .lacking();
    lacks.extend(paths::lacking(parts, is_committed));
    lacks.extend(calls::lacking(parts));
    lacks.extend(modifiers::lacking(parts));
    for (at, part) in parts.iter().enumerate() {
        let (selection, misplaced) = (&part.selection, part.misplaced());
        let mut add = |what: Needed, piece: Option<usize>| {
            lacks.push(Lack {
                part: at,
                what,
                found_in: at,
                piece,
            })
        };
        if misplaced.is_empty() && part.breaks_syntax() {
            let first = selection.all().find(|&piece| selection.is_taken(piece));
            add(
                Needed::Syntax,
                first.and_then(|piece| selection.nearest_left(piece)),
            );
        }
        // One for each stretch of changes is enough. The chat's own words tell best where the trouble is.
        let (own, others): (Vec<_>, Vec<_>) = misplaced
            .into_iter()
            .partition(|one| selection.is_taken(one.piece));
        let mut told = 0..0;
        for one in if own.is_empty() {
            others.into_iter().take(1).collect()
        } else {
            own
        } {
            if !told.contains(&one.piece) {
                told = selection.stretch_around(one.piece);
                let line = selection.line_of(one.piece);
                let is_whole_line = selection
                    .lines_around(one.piece..one.piece + 1)
                    .all(|piece| {
                        !matches!(selection.mark(piece), Mark::Added(_))
                            || selection.is_taken(piece)
                    });
                let what = if is_whole_line {
                    Needed::Block { line }
                } else {
                    Needed::Line { line }
                };
                add(
                    what,
                    one.lacks.or_else(|| selection.nearest_left(one.piece)),
                );
            }
        }
    }
    lacks
}

fn conflict_markers(at: usize, part: &Part) -> Option<Need> {
    let selection = &part.selection;
    let marker = |sign: &[u8]| {
        selection.all().find(|&piece| {
            selection.is_taken(piece)
                && selection.shows(piece)
                && selection.text(piece).starts_with(sign)
        })
    };
    let (first, _) = marker(b"<<<<<<< ").zip(marker(b">>>>>>> "))?;
    let (what, author) = (
        Needed::Resolution {
            line: selection.line_of(first),
        },
        selection.mark(first).owner()?.author,
    );
    Some(Need {
        part: at,
        what,
        found_in: at,
        author,
    })
}
