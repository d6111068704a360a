//! One text of a weave as a tree of items: statements, lines of prose, and the entries of a list.
//!
//! The tree goes by brackets, indentation and headings. Each token knows its spot in the weave, so the same one can be
//! found in the committed text, the present one and a view.

use super::tokens::{Language, Token, Within, tokens};
use crate::lines::{Mark, Selection};
use std::ops::Range;

/// Nothing after one of these runs.
const LEAVING: [&[u8]; 6] = [
    b"return",
    b"raise",
    b"throw",
    b"break",
    b"continue",
    b"goto",
];
/// These go on with the statement before them.
const FOLLOWING: [&[u8]; 12] = [
    b"end", b"done", b"fi", b"esac", b"endif", b"else", b"elif", b"elsif", b"except", b"catch",
    b"finally", b"rescue",
];
const CONTAINERS: [&[u8]; 12] = [
    b"class",
    b"impl",
    b"trait",
    b"mod",
    b"module",
    b"namespace",
    b"object",
    b"describe",
    b"struct",
    b"enum",
    b"interface",
    b"TABLE",
];
/// A line that begins with one of these goes on with the line above.
const JOINING: &[u8] = b".?:&|+";

pub struct Reading<'a> {
    pub language: Language<'a>,
    pub text: Vec<u8>,
    pub tokens: Vec<Token>,
    /// For each token.
    pub places: Vec<Place>,
    pub items: Vec<Item>,
}

#[derive(Clone, Copy)]
pub struct Place {
    /// Where it begins, if all of the weave's pieces are laid end to end.
    pub spot: usize,
    pub piece: usize,
    pub mark: Mark,
    pub item: usize,
}

pub struct Item {
    pub first: usize,
    /// The last token of it, or of anything within it.
    pub last: usize,
    /// The token that stands for it: its first word that nobody has changed, or else such a bracket, or else its first.
    pub anchor: usize,
    pub outer: Outer,
    /// The statement before it in the same block.
    pub above: Option<usize>,
    pub is_unreachable: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Outer {
    Top,
    /// The token of an opening bracket or quote.
    Bracket(usize),
    Item(usize),
}

/// What is open within one pair of brackets, or at the top.
#[derive(Default)]
struct Frame {
    bracket: Option<usize>,
    /// The items that a deeper line would belong to, each with its depth.
    headers: Vec<(isize, usize)>,
    /// The item that the next token belongs to, unless that begins one.
    item: Option<usize>,
}

impl<'a> Reading<'a> {
    pub fn of(path: &'a str, selection: &Selection) -> Self {
        let (language, text) = (Language::of(path), selection.content());
        let tokens = tokens(language, &text);
        let (mut shown, mut places) = (
            selection.shown().into_iter().peekable(),
            Vec::with_capacity(tokens.len()),
        );
        let mut within = None;
        for token in &tokens {
            while let Some(next) = shown.next_if(|next| next.start <= token.bytes.start) {
                within = Some(next);
            }
            places.extend(within.as_ref().map(|one| Place {
                spot: one.spot + token.bytes.start - one.start,
                piece: one.piece,
                mark: one.mark,
                item: 0,
            }));
        }
        let mut reading = Self {
            language,
            text,
            tokens,
            places,
            items: Vec::new(),
        };
        reading.find_items();
        reading
    }

    /// Empty past either end.
    pub fn word(&self, token: usize) -> &[u8] {
        self.tokens
            .get(token)
            .map_or(&[], |token| &self.text[token.bytes.clone()])
    }

    pub fn is_sign(&self, token: usize, signs: &[u8]) -> bool {
        matches!(self.word(token), [sign] if signs.contains(sign))
            && self.tokens[token].within == Within::Code
    }

    pub fn is_code(&self, token: usize) -> bool {
        self.tokens[token].within == Within::Code
    }

    /// The word before the round brackets that the token stands directly in.
    pub fn owner_of_list(&self, token: usize) -> Option<&[u8]> {
        match self.item_of(token).outer {
            Outer::Bracket(bracket) if self.is_sign(bracket, b"(") => {
                Some(self.word(bracket.wrapping_sub(1)))
            }
            _ => None,
        }
    }

    /// Whether the item of this token is a class or the like, whose parts each stand by themselves.
    pub fn is_container(&self, token: usize) -> bool {
        let first = self.item_of(token).first;
        (first..first + 4)
            .take_while(|&at| !self.is_sign(at, b"(="))
            .any(|at| CONTAINERS.contains(&self.word(at)))
    }

    /// The bytes of the item that this token is in, with all that lies within that.
    pub fn extent(&self, token: usize) -> Range<usize> {
        let item = self.item_of(token);
        self.tokens[item.first].bytes.start..self.tokens[item.last].bytes.end
    }

    /// Each token that is this word.
    pub fn tokens_of(&self, word: &[u8]) -> impl Iterator<Item = usize> {
        let at_byte = |byte: usize| {
            self.tokens
                .binary_search_by_key(&byte, |token| token.bytes.start)
                .ok()
        };
        memchr::memmem::find_iter(&self.text, word)
            .filter_map(at_byte)
            .filter(move |&token| self.word(token) == word)
    }

    pub fn at_spot(&self, spot: usize) -> Option<usize> {
        self.places
            .binary_search_by_key(&spot, |place| place.spot)
            .ok()
    }

    pub fn item_of(&self, token: usize) -> &Item {
        &self.items[self.places[token].item]
    }

    /// The tokens that stand for what this token's item lies in, from the inside out.
    pub fn enclosing(&self, token: usize) -> impl Iterator<Item = usize> {
        let outer_of = |token: usize| match self.item_of(token).outer {
            Outer::Top => None,
            Outer::Bracket(bracket) => Some(bracket),
            Outer::Item(item) => Some(self.items[item].anchor),
        };
        std::iter::successors(outer_of(token), move |&inner| {
            let is_bracket = self.is_sign(inner, b"([{") || self.tokens[inner].opens_string;
            let anchor = self.item_of(inner).anchor;
            if is_bracket && anchor != inner {
                Some(anchor)
            } else {
                outer_of(inner)
            }
        })
    }

    fn find_items(&mut self) {
        let (is_prose, mut frames) = (self.language.is_prose, vec![Frame::default()]);
        // The item of the string or comment that is being read.
        let mut quoted = None;
        for at in 0..self.tokens.len() {
            let Token { within, indent, .. } = self.tokens[at];
            if within == Within::Code
                || (within == Within::Comment && quoted.is_some_and(|(was, _)| was != within))
            {
                quoted = None;
            }
            if !is_prose && frames.len() > 1 && self.is_sign(at, b")]}") {
                frames.pop();
            }
            let depth = frames.len() - 1;
            let item = match (within, quoted) {
                (Within::Code, _) => self.item_for(at, indent, &mut frames[depth]),
                (_, Some((_, item))) => item,
                (Within::Quotes, None) => self.add_item(at, Outer::Bracket(at - 1)),
                (Within::Comment, None) => self.add_item(at, Outer::Top),
            };
            quoted = (within != Within::Code).then_some((within, item));
            self.places[at].item = item;
            let firmness = |token: usize| match self.places[token].mark {
                Mark::Kept if self.tokens[token].is_word => 2,
                Mark::Kept => u8::from(self.is_sign(token, b"([{")),
                _ => 0,
            };
            if firmness(at) > firmness(self.items[item].anchor) {
                self.items[item].anchor = at;
            }
            self.items[item].last = at;
            if is_prose {
                continue;
            }
            if self.is_sign(at, b"([{") {
                frames.push(Frame {
                    bracket: Some(at),
                    ..Frame::default()
                });
            } else if self.is_sign(at, b";") || (depth > 0 && self.is_sign(at, b",")) {
                frames[depth].item = None;
            }
        }
        for item in (0..self.items.len()).rev() {
            let outer = match self.items[item].outer {
                Outer::Top => continue,
                Outer::Bracket(bracket) => self.places[bracket].item,
                Outer::Item(outer) => outer,
            };
            self.items[outer].last = self.items[outer].last.max(self.items[item].last);
        }
    }

    fn add_item(&mut self, first: usize, outer: Outer) -> usize {
        self.items.push(Item {
            first,
            last: first,
            anchor: first,
            outer,
            above: None,
            is_unreachable: false,
        });
        self.items.len() - 1
    }

    fn item_for(&mut self, at: usize, indent: Option<usize>, frame: &mut Frame) -> usize {
        let is_list = frame
            .bracket
            .is_some_and(|bracket| !self.is_sign(bracket, b"{"));
        let goes_on = !self.language.is_prose
            && ((self.is_sign(at, JOINING) && !self.language.is_data)
                || self.is_sign(at, b")]}")
                || self.is_a_brace_below(at)
                || self.is_sign(at.wrapping_sub(1), b"\\=&"));
        let indent = indent.filter(|_| !is_list && !goes_on);
        let mut outer = frame.bracket.map_or(Outer::Top, Outer::Bracket);
        let Some(indent) = indent else {
            let outer = frame
                .headers
                .last()
                .map_or(outer, |&(_, sibling)| self.items[sibling].outer);
            return *frame.item.get_or_insert_with(|| self.add_item(at, outer));
        };
        let section = self
            .language
            .section(&self.text[self.tokens[at].bytes.start..])
            .filter(|_| indent == 0);
        let depth = section.map_or(indent as isize, |level| level as isize - isize::MAX);
        let mut sibling = None;
        while let Some((_, closed)) = frame
            .headers
            .pop_if(|&mut (open, header)| open >= depth || self.is_complete(header, at))
        {
            sibling = Some(closed);
        }
        outer = frame
            .headers
            .last()
            .map_or(outer, |&(_, header)| Outer::Item(header));
        // A decorator and what it stands above are one item.
        let item = match sibling {
            Some(above) if self.is_decorator_above(above) => above,
            Some(above)
                if FOLLOWING.contains(&self.word(at))
                    && !self.is_sign(at + 1, b"=.(")
                    && !self.language.is_prose
                    && !self.language.is_data =>
            {
                let start = match self.items[above].outer {
                    Outer::Item(start)
                        if FOLLOWING.contains(&self.word(self.items[above].first)) =>
                    {
                        start
                    }
                    _ => above,
                };
                self.add_item(at, Outer::Item(start))
            }
            _ => {
                let item = self.add_item(at, outer);
                self.items[item].above = sibling;
                self.items[item].is_unreachable = sibling.is_some_and(|above| self.leaves(above))
                    && !matches!(self.word(at), b"case" | b"default");
                item
            }
        };
        frame.headers.push((depth, item));
        frame.item = Some(item);
        item
    }

    /// Whether this token opens the block of the line above, on a line of its own.
    fn is_a_brace_below(&self, at: usize) -> bool {
        self.is_sign(at, b"{")
            && self.language.has_braces
            && !self.language.is_data
            && !self.is_sign(at.wrapping_sub(1), b";,{}")
            && self
                .tokens
                .get(at + 1)
                .is_some_and(|next| next.indent.is_some())
    }

    /// Where braces make the blocks, a statement that has just ended heads nothing, however the next is indented.
    fn is_complete(&self, header: usize, next: usize) -> bool {
        let last = self.items[header].last;
        self.is_sign(last, b";,}") && self.items[header].first < next && self.language.has_braces
    }

    /// Whether the item has nothing but decorators so far.
    fn is_decorator_above(&self, item: usize) -> bool {
        let Item { first, last, .. } = self.items[item];
        let is_decorator = |token: usize| {
            self.is_sign(token, b"@")
                || (self.is_sign(token, b"#") && self.is_sign(token + 1, b"["))
        };
        let begins_line = |&token: &usize| {
            self.tokens[token].indent.is_some()
                && self.places[token].item == item
                && !self.is_sign(token, b")]}")
        };
        is_decorator(first)
            && self.language.is_among("py pyi rs java kt ts tsx js jsx")
            && (first..=last).rfind(begins_line).is_some_and(is_decorator)
    }

    fn leaves(&self, item: usize) -> bool {
        let Item {
            first,
            last,
            is_unreachable,
            ..
        } = self.items[item];
        let has_condition = || {
            self.language.is_among("rb pl")
                && (first..=last).any(|token| matches!(self.word(token), b"if" | b"unless"))
        };
        let is_code = || !self.language.is_prose && !self.language.is_data;
        is_unreachable
            || (LEAVING.contains(&self.word(first))
                && !self.is_sign(first + 1, b":=")
                && is_code()
                && !has_condition())
    }
}
