//! Following lines through a formatter, which respaces, splits, joins and sorts them.

use super::Hunk;
use super::align::Aligned;
use super::weave::{AuthorId, Owner};
use super::words::{is_rewording, sorted_words};
use std::collections::{BTreeMap, BTreeSet, HashMap};

/// Text without what formatters change.
pub fn substance(text: &[u8]) -> impl Iterator<Item = u8> {
    text.iter()
        .copied()
        .filter(|byte| !byte.is_ascii_whitespace() && !b",;'\"(){}\\".contains(byte))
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
    /// The owner of each line of the new text.
    pub added: Vec<Owner>,
    /// For each hunk, who removed its old lines.
    pub removed: Vec<Owner>,
    /// Lines of the old weave that live on in another shape.
    pub carried: BTreeSet<usize>,
    /// Lines of the old weave that a command changed in part, as a rename does. They keep their owners.
    pub reworded: BTreeSet<usize>,
}

impl Attribution {
    /// Gives everything to the actor, except the hunks of words that are known to be another author's.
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

    /// Reformatted lines keep their owners. A hunk that only reformats goes to the owner of the lines that it touches.
    pub fn follow_formatter(&mut self, actor: Owner, aligned: &Aligned) {
        let mut formatting = Formatting::of(aligned, actor);
        for (index, by_words) in aligned.by_words.iter().enumerate() {
            if by_words.is_none() {
                self.follow_hunk(&mut formatting, index);
            }
        }
    }

    fn follow_hunk(&mut self, formatting: &mut Formatting, index: usize) {
        let aligned = formatting.aligned;
        let hunk = &aligned.hunks[index];
        let flow = reflow(
            &formatting.old_keys[hunk.old.clone()],
            &formatting.new_keys[hunk.new.clone()],
        );
        let pure = flow.pure || formatting.is_pure;
        if pure {
            self.carried.extend(aligned.span(hunk));
            if let Some(owner) = formatting.owner_of_reshaped(hunk) {
                self.removed[index] = owner;
                self.added[hunk.new.clone()].fill(owner);
            }
        }
        let mut above = None;
        for (line, sources) in hunk.new.clone().zip(flow.sources) {
            let sources: Vec<usize> = sources
                .into_iter()
                .flatten()
                .map(|old| aligned.places[hunk.old.start + old])
                .collect();
            let mut source = formatting.owned_source(line, &sources);
            self.carried.extend(sources.into_iter().chain(source));
            if source.is_none() && !pure {
                source = formatting.reworded_source(hunk, line, &self.reworded);
                self.reworded.extend(source);
            }
            let mut owner = source.and_then(|at| formatting.owner_at(at));
            // A line with nothing but brackets or space goes with the line above it.
            if formatting.new_keys[line].is_empty() {
                owner = owner.or(above);
            }
            if let Some(owner) = owner {
                self.added[line] = owner;
            }
            above = owner;
        }
        // Blank lines and lone brackets come and go with any formatting.
        for line in hunk.old.clone() {
            if formatting.old_keys[line].is_empty() {
                self.carried.insert(aligned.places[line]);
            }
        }
    }
}

/// A change that may be a formatter's, with its lines prepared for matching.
struct Formatting<'c, 'a> {
    aligned: &'c Aligned<'a>,
    actor: AuthorId,
    /// The `substance` of each line, before and after.
    old_keys: Vec<Vec<u8>>,
    new_keys: Vec<Vec<u8>>,
    /// Whether the file as a whole has the same substance as before.
    is_pure: bool,
    /// The words of each owned line that the change touches, by its place in the old weave.
    owned_words: BTreeMap<usize, Vec<&'a [u8]>>,
    /// The places of those lines by their words, last first. A place is taken out once its line is found moved.
    movable: HashMap<Vec<&'a [u8]>, Vec<usize>>,
}

impl<'c, 'a> Formatting<'c, 'a> {
    fn of(aligned: &'c Aligned<'a>, actor: Owner) -> Self {
        let pieces = &aligned.weave.pieces;
        let old_keys: Vec<Vec<u8>> = aligned
            .places
            .iter()
            .map(|&at| substance(pieces[at].text).collect())
            .collect();
        let new_keys: Vec<Vec<u8>> = aligned
            .new
            .iter()
            .map(|line| substance(line).collect())
            .collect();
        let mut owned_words = BTreeMap::new();
        for hunk in &aligned.hunks {
            for &at in &aligned.places[hunk.old.clone()] {
                if pieces[at].mark.owner().is_some() {
                    owned_words.insert(at, sorted_words(pieces[at].text));
                }
            }
        }
        let mut movable: HashMap<Vec<&[u8]>, Vec<usize>> = HashMap::new();
        for (&at, words) in owned_words.iter().rev() {
            if !words.is_empty() {
                movable.entry(words.clone()).or_default().push(at);
            }
        }
        Self {
            aligned,
            actor: actor.author,
            is_pure: old_keys.concat() == new_keys.concat(),
            old_keys,
            new_keys,
            owned_words,
            movable,
        }
    }

    fn owner_at(&self, place: usize) -> Option<Owner> {
        self.aligned.weave.pieces[place].mark.owner()
    }

    /// The first owner among the hunk's lines. If only spacing has changed, the line on either side counts too.
    fn owner_of_reshaped(&self, hunk: &Hunk) -> Option<Owner> {
        let Aligned {
            weave, places, new, ..
        } = self.aligned;
        let old: Vec<&[u8]> = places[hunk.old.clone()]
            .iter()
            .map(|&at| weave.pieces[at].text)
            .collect();
        let reach = usize::from(is_respacing(&old, &new[hunk.new.clone()]));
        let span = self.aligned.span(hunk);
        let around = span.start.saturating_sub(reach)..weave.pieces.len().min(span.end + reach);
        span.chain(around).find_map(|at| self.owner_at(at))
    }

    /// The owned line that a new line comes from: one of its `sources`, or else a line with the same words elsewhere.
    fn owned_source(&mut self, line: usize, sources: &[usize]) -> Option<usize> {
        if let Some(&source) = sources.iter().find(|&&at| self.owner_at(at).is_some()) {
            return Some(source);
        }
        let Aligned { weave, new, .. } = self.aligned;
        let same_words = self.movable.get_mut(&sorted_words(new[line]))?;
        // A person who keeps a line's words and changes its signs has changed it.
        same_words.pop_if(|from| {
            self.actor.is_a_chats()
                || sorted(substance(weave.pieces[*from].text).collect())
                    == sorted(self.new_keys[line].clone())
        })
    }

    /// A nearby line of another author's that this new line rewords, and that is not yet `taken`.
    /// Only a chat's command counts as rewording, never a person's edit.
    fn reworded_source(&self, hunk: &Hunk, line: usize, taken: &BTreeSet<usize>) -> Option<usize> {
        if !self.actor.is_a_chats() {
            return None;
        }
        let words = sorted_words(self.aligned.new[line]);
        let first = (line - hunk.new.start).saturating_sub(NEAR);
        for old in hunk.old.clone().skip(first).take(2 * NEAR) {
            let from = self.aligned.places[old];
            if let Some(owner) = self.owner_at(from)
                && owner.author != self.actor
                && !taken.contains(&from)
                && is_rewording(&self.owned_words[&from], &words)
            {
                return Some(from);
            }
        }
        None
    }
}
