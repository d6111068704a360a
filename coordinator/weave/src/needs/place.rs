//! Whether each word of a view stands where it should: in the same blocks and brackets, and as reachable, as on disk.

use super::reading::Reading;
use super::tokens::Within;
use crate::lines::{Mark, Selection};

/// So many tokens to either side are looked at for words of the same item.
const NEAR: usize = 16;

/// A file as it is committed, as it was on disk when the chosen changes were made, and with the chosen changes alone.
pub struct Texts<'r, 'a> {
    pub base: &'r Reading<'a>,
    pub present: &'r Reading<'a>,
    pub view: &'r Reading<'a>,
}

/// A token of the view that is out of place.
pub struct Misplaced {
    pub piece: usize,
    /// The piece of the header or bracket that it lacks, if it is that.
    pub lacks: Option<usize>,
}

/// What a token lies in, out to the first thing that the view has. That has a place of its own to keep.
fn frame_of(reading: &Reading, token: usize, selection: &Selection) -> Vec<usize> {
    let is_kept = |token: usize| reading.places[token].mark == Mark::Kept;
    let anchor = reading.item_of(token).anchor;
    let is_statement = reading.tokens[token].within == Within::Code && !reading.language.is_prose;
    if is_statement && anchor != token && is_kept(anchor) {
        return vec![anchor];
    }
    let mut frame = Vec::new();
    for outer in reading.enclosing(token) {
        frame.push(outer);
        if selection.shows(reading.places[outer].piece) {
            break;
        }
    }
    frame
}

fn spots(reading: &Reading, tokens: &[usize]) -> Vec<usize> {
    tokens
        .iter()
        .map(|&token| reading.places[token].spot)
        .collect()
}

impl Texts<'_, '_> {
    pub fn misplaced(&self, selection: &Selection) -> Vec<Misplaced> {
        let (view, mut found) = (self.view, Vec::new());
        for token in 0..view.tokens.len() {
            let piece = view.places[token].piece;
            if let Err(lacks) = self.check(token, selection) {
                found.push(Misplaced { piece, lacks });
            } else if self.is_badly_joined(token) {
                found.push(Misplaced { piece, lacks: None });
            }
        }
        found.extend(
            selection
                .lines_run_together()
                .into_iter()
                .map(|piece| Misplaced { piece, lacks: None }),
        );
        found
    }

    fn check(&self, token: usize, selection: &Selection) -> Result<(), Option<usize>> {
        let Self {
            base,
            present,
            view,
        } = *self;
        let place = view.places[token];
        let frame = spots(view, &frame_of(view, token, selection));
        let is_alike = |other: &Reading, there: usize| {
            other.word(there) == view.word(token)
                && other.tokens[there].within == view.tokens[token].within
                && (other.item_of(there).is_unreachable || !view.item_of(token).is_unreachable)
        };
        // A comment may stand anywhere, and so may a comma.
        let is_free = view.tokens[token].within == Within::Comment || view.is_sign(token, b",");
        let is_hidden =
            |reading: &Reading, token: usize| !selection.shows(reading.places[token].piece);
        if let Some(there) = base
            .at_spot(place.spot)
            .filter(|&there| is_alike(base, there))
        {
            let was = frame_of(base, there, selection);
            // A line that another has removed goes with the header that has taken the place of its own.
            let has_lost_its_header =
                place.mark != Mark::Kept && was.iter().any(|&outer| is_hidden(base, outer));
            // And it may stand where the line that has taken its place does.
            let successor = present
                .places
                .partition_point(|other| other.spot < place.spot);
            let stands_in = || {
                place.mark != Mark::Kept
                    && successor < present.tokens.len()
                    && spots(present, &frame_of(present, successor, selection)) == frame
                    && !view.item_of(token).is_unreachable
            };
            if is_free || spots(base, &was) == frame || has_lost_its_header || stands_in() {
                return Ok(());
            }
        }
        let there = present
            .at_spot(place.spot)
            .filter(|&there| is_alike(present, there))
            .ok_or(None)?;
        let is = frame_of(present, there, selection);
        let earlier = self
            .earlier_word_beside(there, selection)
            .or_else(|| self.earlier_body(there, selection));
        if let Some(word) = earlier.filter(|_| !is_free) {
            return Err(Some(present.places[word].piece));
        }
        if is_free
            || (spots(present, &is) == frame
                && (place.mark == Mark::Kept || self.is_in_the_same_call(token, there)))
        {
            return Ok(());
        }
        if spots(present, &is) == frame {
            return Err(None);
        }
        // A block that another has put around these words since is no need of theirs.
        let (lacking, shown): (Vec<usize>, Vec<usize>) =
            is.iter().partition(|&&outer| is_hidden(present, outer));
        let was_there_first = place.mark == Mark::Kept
            || lacking
                .iter()
                .all(|&outer| present.places[outer].mark.turn() > place.mark.turn());
        if was_there_first && spots(present, &shown) == frame {
            return Ok(());
        }
        // Nobody builds on a place that is never reached, and a line that follows a committed one goes where that goes.
        let is_dead = [there]
            .into_iter()
            .chain(present.enclosing(there))
            .any(|one| present.item_of(one).is_unreachable);
        if !lacking.is_empty() && (is_dead || self.follows_a_kept_line(token, there)) {
            return Ok(());
        }
        Err(lacking.last().map(|&outer| present.places[outer].piece))
    }

    /// In an item that is new as a whole, a word that another had written before this token, and that is left.
    fn earlier_word_beside(&self, there: usize, selection: &Selection) -> Option<usize> {
        let (present, place) = (self.present, self.present.places[there]);
        let item = present.item_of(there);
        let is_new = place.mark != Mark::Kept
            && present.places[item.anchor].mark != Mark::Kept
            && present.is_code(there);
        let line = selection.lines_around(place.piece..place.piece + 1);
        let near = there.saturating_sub(NEAR).max(item.first)..=(there + NEAR).min(item.last);
        near.take_while(|_| is_new).find(|&token| {
            let other = present.places[token];
            other.item == place.item
                && present.tokens[token].is_word
                && line.contains(&other.piece)
                && !selection.shows(other.piece)
                && other.mark.turn() <= place.mark.turn()
        })
    }

    /// If this token begins a new block that holds nothing but earlier words which are left, the first of those.
    fn earlier_body(&self, there: usize, selection: &Selection) -> Option<usize> {
        let (present, place) = (self.present, self.present.places[there]);
        let item = present.item_of(there);
        if item.first != there
            || place.mark == Mark::Kept
            || present.language.is_prose
            || present.language.is_data
        {
            return None;
        }
        let start = (there + 1..=item.last).find(|&token| {
            present.tokens[token].indent.is_some() && present.places[token].item != place.item
        })?;
        let mut words = (start..=item.last)
            .filter(|&token| present.tokens[token].is_word && present.is_code(token));
        let first = words.clone().next()?;
        words
            .all(|token| !selection.shows(present.places[token].piece))
            .then_some(first)
    }

    /// A bracket that has stayed may have passed to a call that another has put in between. A renamed one is the same.
    fn is_in_the_same_call(&self, token: usize, there: usize) -> bool {
        let callee = |reading: &Reading, token: usize| {
            let bracket = reading
                .enclosing(token)
                .next()
                .filter(|&outer| outer > 0 && reading.is_sign(outer, b"("))?;
            reading.tokens[bracket - 1]
                .is_word
                .then_some(reading.places[bracket - 1])
        };
        let callees = callee(self.view, token).zip(callee(self.present, there));
        callees.is_none_or(|(own, now)| {
            own.mark != Mark::Kept
                || own.spot == now.spot
                || now.mark.turn() > self.view.places[token].mark.turn()
        })
    }

    /// Whether a token, which is `there` in the present text, is in a statement after the same committed one in both.
    fn follows_a_kept_line(&self, token: usize, there: usize) -> bool {
        let kept_above = |reading: &Reading, token: usize| {
            let first = reading.item_of(token).first;
            let above = reading.item_of(token).above;
            let mut all = std::iter::successors(above, |&item| reading.items[item].above)
                .map(|item| &reading.items[item]);
            let kept =
                all.find(|item| !matches!(reading.places[item.anchor].mark, Mark::Added(_)))?;
            let committed = self
                .base
                .item_of(self.base.at_spot(reading.places[kept.anchor].spot)?);
            let indent = reading.tokens[first].indent;
            let is_level = indent.is_some()
                && reading.tokens[kept.first].indent == indent
                && self.base.tokens[committed.first].indent == indent;
            (is_level && reading.places[kept.anchor].mark == Mark::Kept)
                .then_some((reading.places[kept.anchor].spot, reading.places[first].spot))
        };
        kept_above(self.view, token)
            .is_some_and(|kept| Some(kept) == kept_above(self.present, there))
    }

    /// Whether a comma is missing between this token and the one before, or is there twice.
    fn is_badly_joined(&self, token: usize) -> bool {
        let Self {
            base,
            present,
            view,
        } = *self;
        let code_before = |reading: &Reading, token: usize| {
            (0..token).rfind(|&at| reading.tokens[at].within != Within::Comment)
        };
        let is_code = view.tokens[token].within == Within::Code;
        let Some(before) = is_code.then(|| code_before(view, token)).flatten() else {
            return false;
        };
        let in_text = |reading: &Reading, token: usize| reading.at_spot(view.places[token].spot);
        let follows_it_in = |reading: &Reading| {
            in_text(reading, token).is_some_and(|there| {
                code_before(reading, there).is_some_and(|one| Some(one) == in_text(reading, before))
            })
        };
        if view.places[before].piece == view.places[token].piece
            || follows_it_in(present)
            || follows_it_in(base)
        {
            return false;
        }
        if view.is_sign(before, b",([{") {
            return view.is_sign(token, b",");
        }
        let had_a_comma = in_text(present, before)
            .is_some_and(|there| present.is_sign(there + 1, b","))
            || in_text(present, token)
                .and_then(|there| code_before(present, there))
                .is_some_and(|one| present.is_sign(one, b","));
        had_a_comma
            && !view.is_sign(token, b",)]}")
            && !view.language.is_prose
            && (view.tokens[token].indent.is_none()
                || view
                    .enclosing(token)
                    .next()
                    .is_some_and(|outer| view.is_sign(outer, b"([{")))
    }
}
