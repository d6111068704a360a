//! Following lines through a formatter, which respaces, splits, joins and sorts them.

use super::align::Aligned;
use super::weave::{AuthorId, Owner};
use super::words::{is_rewording, sorted_words};
use std::collections::{BTreeMap, BTreeSet, HashMap};

/// A line without what formatters change.
fn substance(line: &[u8]) -> Vec<u8> {
    line.iter()
        .copied()
        .filter(|byte| !byte.is_ascii_whitespace() && !b",;'\"(){}\\".contains(byte))
        .collect()
}

/// How the lines of one hunk relate.
struct Reflow {
    /// For each new line that is made wholly of old ones, which those are.
    sources: Vec<Option<Vec<usize>>>,
    /// Whether nothing was added or taken away.
    pure: bool,
}

/// How far past the last match an old line is looked for.
const REACH: usize = 2048;
/// How many lines away a reworded line is looked for.
const NEAR: usize = 20;

fn reflow(old: &[Vec<u8>], new: &[Vec<u8>]) -> Reflow {
    let text = new.concat();
    let mut source_of_byte = vec![None; text.len()];
    let (mut at, mut all_found) = (0, true);
    for (index, line) in old.iter().enumerate().filter(|(_, line)| !line.is_empty()) {
        let within_reach = &text[at..text.len().min(at + REACH + line.len())];
        match memchr::memmem::find(within_reach, line) {
            Some(offset) => {
                at += offset + line.len();
                source_of_byte[at - line.len()..at].fill(Some(index));
            }
            None => all_found = false,
        }
    }
    let pure = all_found && source_of_byte.iter().all(Option::is_some);
    let mut rest = source_of_byte.as_slice();
    let sources = new.iter().map(|line| {
        let mut sources: Vec<usize> = rest
            .split_off(..line.len())?
            .iter()
            .copied()
            .collect::<Option<_>>()?;
        sources.dedup();
        Some(sources)
    });
    Reflow {
        sources: sources.collect(),
        pure,
    }
}

fn sorted(mut bytes: Vec<u8>) -> Vec<u8> {
    bytes.sort_unstable();
    bytes
}

/// Whether two runs of lines differ in spacing alone.
fn is_respacing(old: &[&[u8]], new: &[&[u8]]) -> bool {
    let solid = |lines: &[&[u8]]| {
        lines
            .concat()
            .into_iter()
            .filter(|byte| !byte.is_ascii_whitespace())
    };
    solid(old).eq(solid(new))
}

/// Who gets each part of a change.
pub struct Attribution {
    /// By line of the new text.
    pub added: Vec<Owner>,
    /// By hunk.
    pub removed: Vec<Owner>,
    /// Lines of the old weave that live on in another shape.
    pub carried: BTreeSet<usize>,
    /// Lines of the old weave that a command changed in part, as a rename does. They stay their owners'.
    pub reworded: BTreeSet<usize>,
}

impl Attribution {
    /// All is the actor's, but for the hunks of words that are known to be another's.
    pub fn of(aligned: &Aligned, actor: Owner) -> Self {
        let mut attribution = Self {
            added: vec![actor; aligned.new.len()],
            removed: aligned
                .by_words
                .iter()
                .map(|owner| owner.unwrap_or(actor))
                .collect(),
            carried: BTreeSet::new(),
            reworded: BTreeSet::new(),
        };
        for (hunk, &owner) in aligned.hunks.iter().zip(&attribution.removed) {
            if owner.author != actor.author {
                attribution.added[hunk.new.clone()].fill(owner);
                attribution.carried.extend(aligned.span(hunk));
            }
        }
        attribution
    }

    /// Leaves reshaped lines with their owners, and reshaping that touches one chat's lines with that chat.
    pub fn follow_formatter(&mut self, actor: Owner, aligned: &Aligned) {
        let Aligned {
            weave: old,
            places,
            new,
            hunks,
            by_words,
        } = aligned;
        let by_a_chat = actor.author != AuthorId::NOBODY;
        let owner_at = |at: usize| old.pieces[at].mark.owner();
        let old_keys: Vec<Vec<u8>> = places
            .iter()
            .map(|&at| substance(old.pieces[at].text))
            .collect();
        let new_keys: Vec<Vec<u8>> = new.iter().map(|line| substance(line)).collect();
        let all_pure = old_keys.concat() == new_keys.concat();
        let old_text: Vec<&[u8]> = places.iter().map(|&at| old.pieces[at].text).collect();
        // The words of each owned line that the change touches, by its place in the old weave.
        let touched = hunks
            .iter()
            .flat_map(|hunk| hunk.old.clone())
            .map(|at| places[at]);
        let owned_words: BTreeMap<usize, Vec<&[u8]>> = touched
            .filter(|&at| owner_at(at).is_some())
            .map(|at| (at, sorted_words(old.pieces[at].text)))
            .collect();
        let mut movable: HashMap<Vec<&[u8]>, Vec<usize>> = HashMap::new();
        for (&at, words) in owned_words
            .iter()
            .rev()
            .filter(|(_, words)| !words.is_empty())
        {
            movable.entry(words.clone()).or_default().push(at);
        }
        for (index, hunk) in hunks
            .iter()
            .enumerate()
            .filter(|(index, _)| by_words[*index].is_none())
        {
            let flow = reflow(&old_keys[hunk.old.clone()], &new_keys[hunk.new.clone()]);
            let span = aligned.span(hunk);
            let pure = flow.pure || all_pure;
            if pure {
                self.carried.extend(span.clone());
                let reach = usize::from(is_respacing(
                    &old_text[hunk.old.clone()],
                    &new[hunk.new.clone()],
                ));
                let around =
                    span.start.saturating_sub(reach)..old.pieces.len().min(span.end + reach);
                if let Some(owner) = span.clone().chain(around).find_map(owner_at) {
                    self.removed[index] = owner;
                    self.added[hunk.new.clone()].fill(owner);
                }
            }
            let mut above = None;
            for (at, sources) in hunk.new.clone().zip(flow.sources) {
                let sources: Vec<usize> = sources
                    .into_iter()
                    .flatten()
                    .map(|line| places[hunk.old.start + line])
                    .collect();
                // A person who keeps a line's words and changes its signs has changed it.
                let same_signs = |from: &usize| {
                    by_a_chat
                        || sorted(substance(old.pieces[*from].text)) == sorted(new_keys[at].clone())
                };
                let new_words = sorted_words(new[at]);
                let moved = || movable.get_mut(&new_words)?.pop_if(|from| same_signs(from));
                let source = sources
                    .iter()
                    .copied()
                    .find(|&at| owner_at(at).is_some())
                    .or_else(moved);
                self.carried.extend(sources.into_iter().chain(source));
                let neighbours = |from: &usize| {
                    owner_at(*from).is_some_and(|owner| {
                        ![AuthorId::NOBODY, actor.author].contains(&owner.author)
                    })
                };
                let near = hunk
                    .old
                    .clone()
                    .skip((at - hunk.new.start).saturating_sub(NEAR))
                    .take(2 * NEAR)
                    .map(|line| places[line]);
                let mut similar = near
                    .filter(neighbours)
                    .filter(|from| is_rewording(&owned_words[from], &new_words));
                let mut reworded = None;
                if source.is_none() && !pure && by_a_chat {
                    reworded = similar.find(|from| !self.reworded.contains(from));
                }
                self.reworded.extend(reworded);
                // A line with nothing but brackets or space goes with the line above it.
                let inherited = if new_keys[at].is_empty() { above } else { None };
                above = source.or(reworded).and_then(owner_at).or(inherited);
                self.added[at] = above.unwrap_or(self.added[at]);
            }
            // Blank lines and lone brackets come and go with any formatting.
            self.carried.extend(
                hunk.old
                    .clone()
                    .filter(|&at| old_keys[at].is_empty())
                    .map(|at| places[at]),
            );
        }
    }
}
