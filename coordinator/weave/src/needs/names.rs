//! The names that the chosen changes use, and that exist only through changes which are left.

use super::Lack;
use super::file::Part;
use super::paths::module_of;
use super::reading::Reading;
use super::tokens::Language;
use super::words::{Form, Role, Word};
use crate::syntax::has_grammar;
use jkz_proto::reply::Needed;
use std::collections::BTreeMap;
use std::ops::Range;

const SCHEMAS: &str = "prisma graphql gql proto sql";

pub struct Search<'p, 'a> {
    pub parts: &'p [Part<'a>],
    /// Whether a word occurs anywhere in the commit.
    pub is_committed: &'p dyn Fn(&str) -> bool,
}

/// A word in the present text of one part.
struct Found<'w> {
    part: usize,
    word: &'w Word,
}

impl Search<'_, '_> {
    /// By each word of such changes, the parts that have it.
    fn changed(&self, is_added: bool, is_chosen: bool) -> BTreeMap<&[u8], Vec<usize>> {
        let mut words: BTreeMap<&[u8], Vec<usize>> = BTreeMap::new();
        for (at, part) in self
            .parts
            .iter()
            .enumerate()
            .filter(|(_, part)| !part.is_prose())
        {
            for word in part.changed_words(is_added, is_chosen) {
                words.entry(word).or_default().push(at);
            }
        }
        words
    }

    /// The places of `name` in those changes.
    fn places(
        &self,
        parts: &[usize],
        name: &[u8],
        is_added: bool,
        is_chosen: bool,
    ) -> Vec<(usize, Word)> {
        let mut places = Vec::new();
        for &at in parts {
            let part = &self.parts[at];
            let text = if is_added {
                part.present()
            } else {
                part.base()
            };
            let is_meant = |&token: &usize| {
                let piece = text.reading.places[token].piece;
                part.selection.is_taken(piece) == is_chosen
                    && part.selection.mark(piece).owner().is_some()
            };
            let (words, tokens) = (text.words(), text.reading.tokens_of(name).filter(is_meant));
            places.extend(tokens.filter_map(|token| Some((at, words.at(token)?))));
        }
        places
    }

    pub fn lacking(&self) -> Vec<Lack> {
        let (theirs, mut lacks) = (self.changed(true, false), Vec::new());
        let own = if theirs.is_empty() {
            BTreeMap::new()
        } else {
            self.changed(true, true)
        };
        for (used_as, users) in &own {
            let is_a_manifest = |at: &usize| self.parts[*at].path.as_str().ends_with("Cargo.toml");
            // A crate's name has hyphens where code has underscores.
            let with_hyphens = Vec::from_iter(
                used_as
                    .iter()
                    .map(|&byte| if byte == b'_' { b'-' } else { byte }),
            );
            let Some((name, makers)) = theirs.get_key_value(used_as).or(theirs
                .get_key_value(&with_hyphens[..])
                .filter(|(_, makers)| makers.iter().any(is_a_manifest)))
            else {
                continue;
            };
            // In another file, only a word that is new to that file can be missing from it.
            let may_give = |at: &usize| {
                users.contains(at)
                    || !self.parts[*at].had_word(name)
                    || users.iter().any(|&user| !self.parts[user].had_word(name))
            };
            let makers = Vec::from_iter(makers.iter().copied().filter(may_give));
            let mut given = self.places(&makers, name, true, false);
            given.retain(|(_, word)| word.role != Role::Uses);
            given.sort_by_key(|(_, word)| std::cmp::Reverse(word.role));
            let used = if given.is_empty() {
                Vec::new()
            } else {
                self.places(users, used_as, true, true)
            };
            let firmest = used
                .iter()
                .filter(|(_, word)| word.import.is_none() && word.scope.is_none())
                .map(|(_, word)| word.role)
                .max();
            for (part, word) in &used {
                let user = Found { part: *part, word };
                let is_meant = |&(part, word): &(&usize, &Word)| {
                    self.needs(&user, &Found { part: *part, word }, name, firmest)
                };
                if let Some((&found_in, given)) =
                    given.iter().map(|(part, word)| (part, word)).find(is_meant)
                {
                    let piece = self.parts[found_in].present().reading.places[given.token].piece;
                    lacks.push(Lack {
                        part: *part,
                        what: definition(name),
                        found_in,
                        piece: Some(piece),
                    });
                }
            }
        }
        lacks.extend(self.still_used());
        lacks
    }

    /// Whether the view would lack what `user` means, and `maker` gives. `firmest` is the most that the chosen changes
    /// themselves do for the name, outside functions.
    fn needs(&self, user: &Found, maker: &Found, name: &[u8], firmest: Option<Role>) -> bool {
        let (part, used, given) = (&self.parts[user.part], user.word, maker.word);
        let (there, present) = (&self.parts[maker.part], &part.present().reading);
        let is_here = user.part == maker.part;
        let is_new = || !(self.is_committed)(&String::from_utf8_lossy(name));
        let is_firmer = firmest < Some(given.role);
        // Of a member, only its name is known. One that was used before another gave that name is not the other's.
        if is_here
            && used.form != Form::Plain
            && !there.is_data()
            && present.places[used.token].mark.turn() < present.places[given.token].mark.turn()
        {
            return false;
        }
        if there.is_data() {
            return is_firmer && self.needs_entry(user, maker, name) && (is_here || is_new());
        }
        let is_global = given.scope.is_none() && given.import.is_none();
        if let Some(import) = used.import.as_ref().filter(|_| !is_here) {
            let names_it = import
                .clone()
                .any(|token| present.word(token) == module_of(there.path).as_bytes());
            let is_gone = || given.role == Role::Declares && !declares(there, name, None);
            return given.scope.is_none()
                && given.form == Form::Plain
                && is_gone()
                && (names_it
                    || (is_global && is_relative_or_own(self.parts, present, import) && is_new()));
        }
        if !is_here
            && !part.is_data()
            && Language::of(part.path.as_str()).family()
                != Language::of(there.path.as_str()).family()
        {
            // Only a name that was coined for it crosses languages, as from a schema to its client.
            return is_global
                && is_firmer
                && is_coined(name)
                && Language::of(there.path.as_str()).is_among(SCHEMAS)
                && is_new();
        }
        match used.form {
            Form::Plain if used.role != Role::Uses || given.form != Form::Plain => false,
            Form::Plain if is_here => {
                let is_visible = given
                    .scope
                    .as_ref()
                    .is_none_or(|scope| scope.contains(&present.tokens[used.token].bytes.start));
                let is_sure = has_grammar(part.path.as_str()) || given.scope.is_some();
                is_visible
                    && !declares(part, name, Some(used.token))
                    && (is_sure || !mentions(&part.base().reading, name))
            }
            Form::Plain => {
                let is_lacking = || {
                    !declares(part, name, Some(used.token))
                        && !declares(there, name, None)
                        && (has_grammar(part.path.as_str()) || is_new())
                };
                is_global && is_firmer && sees_all_of(part, there) && is_lacking()
            }
            Form::Member => {
                is_firmer && given.import.is_none() && self.needs_member(user, maker, name, &is_new)
            }
            Form::Quoted => {
                let is_a_key = given.form == Form::Quoted
                    && is_whole_string(present, used.token)
                    && !mentions(&part.base().reading, name);
                let is_a_path_to_it = is_global
                    && present.word(used.token.wrapping_sub(2)) == module_of(there.path).as_bytes();
                is_firmer && (is_a_key || is_a_path_to_it) && is_new()
            }
        }
    }

    /// For a key, a package or a selector of a file of data.
    fn needs_entry(&self, user: &Found, maker: &Found, name: &[u8]) -> bool {
        let (part, there, used, given) = (
            &self.parts[user.part],
            &self.parts[maker.part],
            user.word,
            maker.word,
        );
        let (present, theirs) = (&part.present().reading, &there.present().reading);
        let is_a_class =
            |reading: &Reading, token: usize| reading.is_sign(token.wrapping_sub(1), b".");
        let may_mean_it = match used.form {
            _ if used.import.is_some() => true,
            _ if part.is_data() && is_a_class(theirs, given.token) => {
                is_a_class(present, used.token)
            }
            _ if part.is_data() => used.role == Role::Uses || given.role == Role::Declares,
            Form::Plain => {
                present.is_sign(used.token + 1, b":") && present.is_sign(used.token + 2, b":")
            }
            Form::Member => !present.is_sign(used.token + 1, b"="),
            Form::Quoted => true,
        };
        may_mean_it
            && !there
                .view()
                .words()
                .all(name)
                .iter()
                .any(|word| word.role >= given.role)
    }

    /// A member is known by its name alone, unless its module, its type or its function is named beside it.
    fn needs_member(
        &self,
        user: &Found,
        maker: &Found,
        name: &[u8],
        is_new: &dyn Fn() -> bool,
    ) -> bool {
        let (part, there, used, given) = (
            &self.parts[user.part],
            &self.parts[maker.part],
            user.word,
            maker.word,
        );
        let (present, theirs) = (&part.present().reading, &there.present().reading);
        if given.scope.is_some() {
            return present.is_sign(used.token + 1, b"=")
                && is_parameter_for(theirs, given.token, present.owner_of_list(used.token))
                && is_new();
        }
        let qualifier = present.word(used.token.wrapping_sub(
            if present.is_sign(used.token.wrapping_sub(2), b":-") {
                3
            } else {
                2
            },
        ));
        let module = module_of(there.path).as_bytes();
        let is_its_alias =
            |token: usize| present.word(token + 1) == b"as" && present.word(token + 2) == qualifier;
        let is_through_module = user.part != maker.part
            && (qualifier == module || present.tokens_of(module).any(is_its_alias));
        if given.form == Form::Quoted
            || (given.form == Form::Plain && has_grammar(there.path.as_str()) && !is_through_module)
        {
            return false;
        }
        let owner = theirs
            .enclosing(given.token)
            .find(|&outer| theirs.is_container(outer));
        if let Some(owner) = owner.filter(|&owner| is_of_type(present, used.token, theirs, owner)) {
            let view = &there.view().reading;
            let extent = view
                .at_spot(theirs.places[owner].spot)
                .map(|owner| view.extent(owner))
                .unwrap_or_default();
            let is_there = |word: &Word| {
                word.role != Role::Uses && extent.contains(&view.tokens[word.token].bytes.start)
            };
            // What a method only sets may be one that the type inherits.
            return !there.view().words().all(name).iter().any(is_there)
                && (given.role == Role::Declares || user.part != maker.part || is_new());
        }
        if is_through_module || (user.part == maker.part && given.role == Role::Declares) {
            !mentions(&there.base().reading, name)
        } else {
            is_new()
        }
    }

    /// What the chosen changes remove, and only a removal that is left has made unused.
    fn still_used(&self) -> Vec<Lack> {
        let (theirs, mut lacks) = (self.changed(false, false), Vec::new());
        let own = if theirs.is_empty() {
            BTreeMap::new()
        } else {
            self.changed(false, true)
        };
        for (name, removers) in &own {
            let Some(users) = theirs.get(name) else {
                continue;
            };
            let is_gone = |(part, word): &&(usize, Word)| {
                word.role == Role::Declares && !self.parts[*part].is_data()
            };
            for (part, gone) in self
                .places(removers, name, false, true)
                .iter()
                .filter(is_gone)
            {
                let is_still_used = |(at, used): &(usize, Word)| {
                    let user = &self.parts[*at];
                    let is_visible = match &gone.scope {
                        Some(scope) => {
                            at == part
                                && scope
                                    .contains(&user.base().reading.tokens[used.token].bytes.start)
                        }
                        None => at == part || gone.import.is_none(),
                    };
                    let is_use = (used.role == Role::Uses || used.import.is_some())
                        && used.form != Form::Quoted;
                    let is_alike = at != part || (used.form == gone.form && used.import.is_none());
                    let is_given = self.parts.iter().any(|other| {
                        other.has_chosen()
                            && other.view().words().all(name).iter().any(|word| {
                                word.role == Role::Declares
                                    && (word.scope.is_none() || gone.scope.is_some())
                            })
                    });
                    is_visible && is_use && is_alike && !is_given
                };
                if let Some((found_in, used)) = self
                    .places(users, name, false, false)
                    .into_iter()
                    .find(is_still_used)
                {
                    let piece = self.parts[found_in].base().reading.places[used.token].piece;
                    let name = String::from_utf8_lossy(name).into_owned();
                    lacks.push(Lack {
                        part: *part,
                        what: Needed::Removal { name },
                        found_in,
                        piece: Some(piece),
                    });
                }
            }
        }
        lacks
    }
}

pub fn definition(name: &[u8]) -> Needed {
    Needed::Definition {
        name: String::from_utf8_lossy(name).into_owned(),
    }
}

/// Whether the token is a parameter of the function with this name, or of a constructor.
fn is_parameter_for(reading: &Reading, token: usize, function: Option<&[u8]>) -> bool {
    let is_a_type = function.is_some_and(|name| name.first().is_some_and(u8::is_ascii_uppercase));
    reading.owner_of_list(token).is_some_and(|own| {
        Some(own) == function
            || (is_a_type && matches!(own, b"__init__" | b"constructor" | b"initialize"))
    })
}

/// Whether the member at `token` is asked of `self` within the type at `owner`, or on a line that names that type.
fn is_of_type(reading: &Reading, token: usize, theirs: &Reading, owner: usize) -> bool {
    if matches!(reading.word(token.wrapping_sub(2)), b"self" | b"this") {
        return std::ptr::eq(reading, theirs)
            && theirs
                .extent(owner)
                .contains(&reading.tokens[token].bytes.start);
    }
    let first = theirs.item_of(owner).first;
    let name = (first..first + 5)
        .map(|at| theirs.word(at))
        .find(|word| word.first().is_some_and(u8::is_ascii_uppercase));
    (reading.item_of(token).first..token).any(|at| Some(reading.word(at)) == name)
}

/// Whether an import may lead to a file of the project, which can pass on the names of others.
fn is_relative_or_own(parts: &[Part], reading: &Reading, import: &Range<usize>) -> bool {
    let is_a_folder = |word: &[u8]| {
        parts.iter().any(|part| {
            part.path
                .as_str()
                .split('/')
                .any(|name| name.as_bytes() == word)
        })
    };
    import.clone().any(|token| {
        matches!(reading.word(token), b"crate" | b"super")
            || is_a_folder(reading.word(token))
            || (reading.word(token) == b"." && !reading.tokens[token - 1].is_word)
    })
}

/// Whether the name is made of several words.
fn is_coined(name: &[u8]) -> bool {
    name.windows(2).any(|pair| {
        pair[0].is_ascii_lowercase() && (pair[1] == b'_' || pair[1].is_ascii_uppercase())
    })
}

fn mentions(reading: &Reading, name: &[u8]) -> bool {
    reading.tokens_of(name).any(|token| reading.is_code(token))
}

fn is_whole_string(reading: &Reading, token: usize) -> bool {
    let item = reading.item_of(token);
    item.first == token && item.last == token + 1
}

/// Whether the part's view declares the name where this present token sees it, or else at its top.
fn declares(part: &Part, name: &[u8], token: Option<usize>) -> bool {
    let view = part.view();
    let there = token.and_then(|token| {
        view.reading
            .at_spot(part.present().reading.places[token].spot)
    });
    let byte = there.map(|token| view.reading.tokens[token].bytes.start);
    view.words().all(name).iter().any(|word| {
        let is_visible = word
            .scope
            .as_ref()
            .is_none_or(|scope| byte.is_some_and(|byte| scope.contains(&byte)));
        let item = view.reading.item_of(word.token);
        let comes_too_late = word.scope.is_some()
            && view.reading.is_sign(word.token + 1, b"=")
            && item.first == word.token
            && view.reading.owner_of_list(word.token).is_none()
            && there.is_some_and(|used| used <= item.last);
        word.role == Role::Declares && word.form == Form::Plain && is_visible && !comes_too_late
    })
}

/// Whether one file can use the names of another without naming them in an import. Only a grammar rules that out.
fn sees_all_of(part: &Part, other: &Part) -> bool {
    let reading = &part.present().reading;
    let [own, theirs] = [part.path.as_str(), other.path.as_str()];
    if !has_grammar(own) {
        return !part.is_data();
    }
    let folder = |path: &str| path.rsplit_once('/').map(|(folder, _)| folder.to_owned());
    let is_wildcard = |token: usize| {
        super::words::import_around(reading, token)
            .is_some_and(|mut import| import.any(|at| reading.is_sign(at, b"*")))
    };
    (own.ends_with(".go") && theirs.ends_with(".go") && folder(own) == folder(theirs))
        || reading
            .tokens_of(module_of(other.path).as_bytes())
            .any(is_wildcard)
}
