//! What each word of a text does there: whether it gives a name, or uses one. A grammar says so where there is one.

use super::reading::Reading;
use super::tokens::Within;
use crate::syntax::Names;
use std::collections::BTreeMap;
use std::ops::Range;

const DECLARING: &str = "class struct enum union interface trait protocol type typedef module namespace object record def \
    defp defmodule fn fun func function sub macro define let var val const table view column exists for";
const IMPORTING: &str = "import from use using require require_relative include";
/// What follows one of these is no declaration, though it looks like `Type name`.
const ACTING: &str =
    "return new throw raise await yield else in of is and or not if while case puts print echo";

/// How firmly a word gives a name. Of two chats that write one word, the one with the firmer role has made it.
#[derive(Clone, Copy, PartialEq, PartialOrd, Eq, Ord)]
pub enum Role {
    Uses,
    /// It is a key, or is assigned to as a member.
    Sets,
    Declares,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Form {
    Plain,
    /// It follows a dot, is a key, or names an argument.
    Member,
    /// It stands in a string.
    Quoted,
}

pub struct Word {
    pub token: usize,
    pub role: Role,
    pub form: Form,
    /// The bytes of the function that a declaration is local to.
    pub scope: Option<Range<usize>>,
    /// The tokens of the import that it is in.
    pub import: Option<Range<usize>>,
}

fn is_among(list: &str, word: &[u8]) -> bool {
    list.split_whitespace()
        .any(|known| known.as_bytes().eq_ignore_ascii_case(word))
}

/// The tokens of the import statement that this token is in.
pub fn import_around(reading: &Reading, token: usize) -> Option<Range<usize>> {
    let is_import = |&token: &usize| {
        let item = reading.item_of(token);
        let first = item.first
            + usize::from(
                reading.is_sign(item.first, b"#@")
                    || matches!(reading.word(item.first), b"pub" | b"export"),
            );
        let requires = || {
            (first..=item.last.min(first + 40))
                .any(|at| reading.word(at) == b"require" && reading.is_sign(at - 1, b"="))
        };
        reading.tokens[item.first].within == Within::Code
            && (IMPORTING
                .split(' ')
                .any(|known| known.as_bytes() == reading.word(first))
                && !reading.is_sign(first + 1, b"=:")
                || (matches!(reading.word(first), b"const" | b"var" | b"let") && requires()))
    };
    let item = reading.item_of(
        [token]
            .into_iter()
            .chain(reading.enclosing(token))
            .take(6)
            .find(is_import)?,
    );
    Some(item.first..item.last + 1)
        .filter(|_| !reading.language.is_prose && !reading.language.is_data)
}

/// The bytes in which a name can be seen, and whether it is a member.
type Reach = (Option<Range<usize>>, bool);

pub struct Words<'r, 'a> {
    reading: &'r Reading<'a>,
    /// With a grammar: each name that is bound, by its byte.
    bound: Option<BTreeMap<usize, Reach>>,
    /// The bytes of each import, with the names that it binds.
    imports: Vec<(Range<usize>, Vec<String>)>,
}

impl<'r, 'a> Words<'r, 'a> {
    pub fn of(reading: &'r Reading<'a>, names: Option<&Names>) -> Self {
        let bindings = names.map(|names| {
            names
                .bindings
                .iter()
                .map(|one| (one.at, (one.scope.clone(), one.is_member)))
        });
        let imports = names.into_iter().flat_map(|names| &names.imports);
        Self {
            reading,
            bound: bindings.map(BTreeMap::from_iter),
            imports: imports
                .map(|one| {
                    (
                        one.bytes.clone(),
                        one.items.iter().map(|(name, _)| name.clone()).collect(),
                    )
                })
                .collect(),
        }
    }

    /// Each place of this word, outside comments and prose.
    pub fn all(&self, word: &[u8]) -> Vec<Word> {
        let reading = self.reading;
        reading
            .tokens_of(word)
            .filter_map(|token| self.at(token))
            .collect()
    }

    /// None in comments and prose.
    pub fn at(&self, token: usize) -> Option<Word> {
        let reading = self.reading;
        let (start, within) = (
            reading.tokens[token].bytes.start,
            reading.tokens[token].within,
        );
        let is_attribute = reading.is_sign(token.wrapping_sub(1), b"[")
            && reading.is_sign(token.wrapping_sub(2), b"#");
        if within == Within::Comment || is_attribute || reading.language.is_prose {
            return None;
        }
        let form = if within == Within::Quotes && !self.is_interpolated(token) {
            Form::Quoted
        } else if self.is_member(token) {
            Form::Member
        } else {
            Form::Plain
        };
        let mut word = Word {
            token,
            role: Role::Uses,
            form,
            scope: None,
            import: import_around(reading, token),
        };
        let is_imported = |(bytes, names): &(Range<usize>, Vec<String>)| {
            bytes.contains(&start)
                && names
                    .iter()
                    .any(|name| name.as_bytes() == reading.word(token))
        };
        match self.bound.as_ref().map(|bound| bound.get(&start)) {
            _ if reading.language.is_data => word.role = self.role_in_data(token),
            Some(Some((scope, is_member))) => {
                (word.role, word.scope) = (Role::Declares, scope.clone());
                word.form = if *is_member {
                    Form::Member
                } else {
                    Form::Plain
                };
                if scope.is_some()
                    && matches!(
                        reading.word(token.wrapping_sub(1)),
                        b"let" | b"const" | b"mut"
                    )
                {
                    word.scope = self.block_around(token).or(word.scope);
                }
            }
            Some(None) if self.imports.iter().any(is_imported) => {
                (word.role, word.form) = (Role::Declares, Form::Plain)
            }
            None if self.looks_declared(&word) => {
                (word.role, word.form, word.scope) = (
                    Role::Declares,
                    Form::Plain,
                    self.block_around(token).filter(|_| form != Form::Quoted),
                );
            }
            None if self.looks_listed(token) => word.role = Role::Sets,
            _ if form == Form::Quoted
                && reading.word(token.wrapping_sub(1)) == b"-"
                && reading.word(token.wrapping_sub(2)) == b"-" =>
            {
                (word.role, word.form) = (Role::Sets, Form::Member);
            }
            _ if form != Form::Plain && self.is_set(token) => word.role = Role::Sets,
            _ => {}
        }
        Some(word)
    }

    /// The bytes of the function or block that a declaration here is local to.
    fn block_around(&self, token: usize) -> Option<Range<usize>> {
        let reading = self.reading;
        let outer = reading
            .enclosing(token)
            .next()
            .filter(|&outer| !reading.is_container(outer))?;
        Some(reading.extent(outer)).filter(|_| !reading.language.is_among("sh bash zsh sql"))
    }

    /// With no grammar, it may be a variant or a column, a symbol, or a target of a makefile.
    fn looks_listed(&self, token: usize) -> bool {
        let reading = self.reading;
        let is_in_a_type = || {
            reading
                .enclosing(token)
                .next()
                .is_some_and(|outer| reading.is_container(outer))
        };
        let heads_a_line =
            reading.tokens[token].indent == Some(0) && reading.is_sign(token + 1, b":");
        let is_a_symbol = reading.is_sign(token.wrapping_sub(1), b":")
            && reading
                .word(reading.item_of(token).first)
                .starts_with(b"attr_");
        let is_a_field = reading.language.is_among("prisma graphql gql") && self.is_in(token, b"{");
        heads_a_line
            || is_a_field
            || is_a_symbol
            || (self.is_in(token, b"({")
                && is_in_a_type()
                && (!reading.language.has_braces || reading.is_sign(token + 1, b",};")))
    }

    fn is_interpolated(&self, token: usize) -> bool {
        let reading = self.reading;
        let brace = (reading.item_of(token).first..token)
            .rev()
            .take(12)
            .map(|at| reading.word(at))
            .find(|sign| matches!(*sign, b"{" | b"}"));
        let prefix = reading.word(reading.item_of(token).first.wrapping_sub(2));
        let may_be = !reading.language.is_among("py pyi") || matches!(prefix, b"f" | b"rf" | b"fr");
        (may_be && brace == Some(b"{")) || reading.word(token.wrapping_sub(1)) == b"$"
    }

    fn is_in(&self, token: usize, brackets: &[u8]) -> bool {
        let reading = self.reading;
        reading.item_of(token).first == token
            && reading
                .enclosing(token)
                .next()
                .is_some_and(|outer| reading.is_sign(outer, brackets))
    }

    fn is_assigned(&self, token: usize) -> bool {
        self.reading.is_sign(token + 1, b"=") && !self.reading.is_sign(token + 2, b"=>~")
    }

    fn is_member(&self, token: usize) -> bool {
        let reading = self.reading;
        let before = [2, 1].map(|back| reading.word(token.wrapping_sub(back)));
        let is_key = reading.is_sign(token + 1, b":")
            && !reading.is_sign(token + 2, b":")
            && reading.language.has_braces;
        matches!(before, [b":", b":"] | [b"-", b">"] | [_, b"@"] if before[1] != b"@" || reading.language.is_among("rb"))
            || (before[1] == b"." && before[0] != b".")
            || (self.is_assigned(token) && self.is_in(token, b"("))
            || (self.is_assigned(token)
                && reading.language.is_among("jsx tsx")
                && reading.tokens[token].bytes.end == reading.tokens[token + 1].bytes.start)
            || (is_key && self.is_in(token, b"{"))
    }

    fn is_set(&self, token: usize) -> bool {
        let after = token + usize::from(self.reading.tokens[token].within == Within::Quotes);
        let after = after + usize::from(self.reading.is_sign(after + 1, b"]"));
        let is_spaced = || {
            self.reading.tokens[after].bytes.end < self.reading.tokens[after + 1].bytes.start
                || !self.reading.language.is_among("jsx tsx")
        };
        (self.is_assigned(after) && !self.is_in(token, b"(") && is_spaced())
            || (self.reading.is_sign(after + 1, b":")
                && !self.reading.is_sign(after + 2, b":")
                && self.is_in(token - (after - token).min(1), b"{"))
    }

    /// A key sets, and one that heads a block declares. So does the value of `name`, and a selector of a style sheet.
    fn role_in_data(&self, token: usize) -> Role {
        let reading = self.reading;
        let is_quoted = reading.tokens[token].within == Within::Quotes;
        let first = reading.item_of(token).first;
        let item = reading.item_of(if is_quoted { first - 1 } else { token });
        let is_key = !(item.first..token).any(|at| reading.is_sign(at, b":="));
        let has_block = (item.first + 1..=item.last)
            .any(|at| reading.tokens[at].indent.is_some() || reading.is_sign(at, b"{"));
        let is_outer = reading.enclosing(item.first).next().is_none();
        match is_key {
            true if has_block || is_outer => Role::Declares,
            true if (token..=item.last).any(|at| reading.is_sign(at, b":=")) => Role::Sets,
            true if first == token && is_quoted && reading.language.is_among("toml") => Role::Sets,
            false if reading.is_sign(token.wrapping_sub(1), b"&") => Role::Declares,
            false if reading.word(item.first) == b"name" && is_quoted => Role::Declares,
            _ => Role::Uses,
        }
    }

    /// With no grammar: after a keyword or a type, before `=`, as a parameter, or as what an import gives.
    fn looks_declared(&self, word: &Word) -> bool {
        let (reading, token) = (self.reading, word.token);
        if let Some(import) = &word.import {
            let is_last = import.clone().rfind(|&at| reading.tokens[at].is_word) == Some(token);
            let is_before_source = (token + 1..import.end)
                .any(|at| reading.word(at) == b"from" && reading.is_code(at))
                && token > import.start
                && !matches!(reading.word(token), b"as" | b"type");
            return word.form != Form::Quoted && (is_last || is_before_source);
        }
        if word.form == Form::Quoted {
            // A label of a block, as in `variable "bucket" {`.
            return reading.language.is_among("tf hcl") && reading.is_sign(token + 2, b"{");
        }
        let before = token.wrapping_sub(1);
        let follows = |at: usize| at < token && reading.tokens[at + 1].indent.is_none();
        let follows_a_type = follows(before)
            && (reading.tokens[before].is_word || reading.is_sign(before, b">]*"))
            && !is_among(ACTING, reading.word(before));
        let is_parameter = || {
            let list = reading
                .enclosing(token)
                .next()
                .filter(|&outer| reading.is_sign(outer, b"("));
            list.is_some_and(|list| is_among(DECLARING, reading.word(reading.item_of(list).first)))
                && reading.item_of(token).first == token
        };
        (follows(before) && is_among(DECLARING, reading.word(before)))
            || is_parameter()
            || (reading.is_sign(before, b"|") && reading.is_sign(token + 1, b"|,"))
            || (reading.is_sign(token + 1, b"-")
                && reading.is_sign(token + 2, b">")
                && reading.language.is_among("java kt"))
            || (word.form == Form::Plain
                && (self.is_assigned(token)
                    || (follows_a_type
                        && reading.language.has_braces
                        && reading.is_sign(token + 1, b"(;,):{"))))
            || (reading.is_sign(token + 1, b"(")
                && reading.is_sign(token + 2, b")")
                && reading.is_sign(token + 3, b"{"))
    }
}
