//! Whether a chat's changes are whole: plain functions of the changed files. Where unsure, they say nothing.

mod scope;

use crate::lines::{AuthorId, Selection, Weave, line_around};
use crate::syntax::{Import, Names, Use, has_grammar, parses};
use jkz_proto::RepoPath;
use jkz_proto::reply::Needed;
use memchr::memmem;
use scope::FileScope;
use std::cell::LazyCell;
use std::collections::BTreeSet;
use std::ops::Range;

/// A changed file, and the choice of its changes.
pub struct Part<'w, 'a> {
    pub path: &'a RepoPath,
    pub weave: &'w Weave<'a>,
    pub selection: Selection<'w, 'a>,
    /// The authors whose imports may come along. A person's never do.
    pub lenders: &'a BTreeSet<AuthorId>,
    pub is_own: bool,
    /// Whether others have changes in it.
    pub is_shared: bool,
}

#[derive(Default)]
pub struct Found {
    /// The imports that came along: the file, the name and its author.
    pub along: Vec<(RepoPath, String, AuthorId)>,
    /// The file that needs something, what that is, the file that has it, and its author.
    pub needs: Vec<(RepoPath, Needed, RepoPath, AuthorId)>,
}

/// Something that a file has only through changes that were not chosen.
struct Missing {
    name: String,
    path: RepoPath,
    author: AuthorId,
    bytes: Range<usize>,
    kind: MissingKind,
}

impl Missing {
    /// The entry of `Found::needs` which says that the file at `path` needs this.
    fn needed_by(&self, path: &RepoPath) -> (RepoPath, Needed, RepoPath, AuthorId) {
        let name = self.name.clone();
        (
            path.clone(),
            Needed::Definition { name },
            self.path.clone(),
            self.author,
        )
    }
}

#[derive(PartialEq)]
enum MissingKind {
    Definition,
    Method,
    Import,
}

/// Leaves out words that cannot stand alone. With `whole`, it first takes needed imports along, and looks for all else
/// that is needed. `is_committed` tells whether a word occurs anywhere in the commit.
pub fn complete(parts: &mut [Part], whole: bool, is_committed: &dyn Fn(&str) -> bool) -> Found {
    let mut found = Found::default();
    for part in parts
        .iter_mut()
        .filter(|part| part.is_own && part.is_shared)
    {
        if whole && part.may_lend() {
            part.take_imports(&mut found);
        }
        part.leave_out_dependent_fragments(&mut found);
    }
    if !whole {
        return found;
    }
    let missing: Vec<Missing> = parts
        .iter()
        .filter(|part| part.is_shared)
        .flat_map(Part::missing)
        .collect();
    for part in parts.iter().filter(|part| part.is_own) {
        part.find_uses(&missing, is_committed, &mut found);
        part.find_markers(&mut found);
        if part.is_shared && found.needs.iter().all(|(path, ..)| path != part.path) {
            part.check_blocks(&mut found);
        }
        if part.is_shared && found.needs.iter().all(|(path, ..)| path != part.path) {
            part.check_syntax(&mut found);
        }
    }
    found
}

/// The author of the addition that holds this byte. `additions` are in order.
fn author_at(additions: &[(Range<usize>, AuthorId)], byte: usize) -> Option<AuthorId> {
    let (bytes, author) =
        additions.get(additions.partition_point(|(bytes, _)| bytes.end <= byte))?;
    bytes.contains(&byte).then_some(*author)
}

impl Part<'_, '_> {
    fn names_in(&self, text: &[u8]) -> Option<Names> {
        Names::of(self.path.as_str(), text)
    }

    /// Whether others have changed anything above the last line that could be an import. It spares most files a parse.
    fn may_lend(&self) -> bool {
        let (text, others) = (self.weave.present, self.selection.additions(false));
        let last = ["import", "use ", "require"]
            .iter()
            .filter_map(|word| memmem::rfind(text, word.as_bytes()))
            .max();
        let end = |at: usize| {
            let line = line_around(text, &(at..at));
            let goes_on = text[line.clone()].iter().any(|byte| b"({\\".contains(byte));
            if goes_on { text.len() } else { line.end }
        };
        last.zip(others.first())
            .is_some_and(|(last, (bytes, _))| bytes.start <= end(last))
    }

    fn take_imports(&mut self, found: &mut Found) {
        let (Some(present), Some(view)) = (
            self.names_in(self.weave.present),
            self.names_in(&self.selection.content()),
        ) else {
            return;
        };
        let (own, others) = (
            self.selection.additions(true),
            self.selection.additions(false),
        );
        let used = present.uses.iter().filter(|used| {
            used.of.is_none() && !used.is_in_import && author_at(&own, used.at).is_some()
        });
        let wanted: BTreeSet<&str> = used
            .map(|used| used.name.as_str())
            .filter(|name| !view.binds(name))
            .collect();
        let dependent_fragments = self.selection.dependent_fragments();
        for import in &present.imports {
            let item = import
                .items
                .iter()
                .find(|(name, _)| wanted.contains(name.as_str()));
            let is_leant_on = dependent_fragments.iter().any(|words| {
                words.lines.start < import.bytes.end && import.bytes.start < words.lines.end
            });
            let is_in_their_block = import
                .within
                .is_some_and(|block| author_at(&others, block).is_some());
            if (item.is_none() && !is_leant_on) || is_in_their_block {
                continue;
            }
            let is_needed = |name: &str, at: usize| {
                wanted.contains(name) || view.binds(name) || author_at(&own, at).is_some()
            };
            if let Some((selection, authors)) = self.with_import(import, &view, &is_needed) {
                let lent = import
                    .items
                    .iter()
                    .filter(|(name, at)| !view.binds(name) && author_at(&own, *at).is_none());
                let now = selection.additions(true);
                for (name, at) in lent {
                    found.along.extend(
                        author_at(&now, *at)
                            .filter(|author| authors.contains(author))
                            .map(|author| (self.path.clone(), name.clone(), author)),
                    );
                }
                self.selection = selection;
            }
        }
    }

    fn leave_out_dependent_fragments(&mut self, found: &mut Found) {
        let others = self.selection.additions(false);
        for words in self.selection.dependent_fragments() {
            let line = self.weave.line_at(words.lines.start);
            for (_, author) in others
                .iter()
                .filter(|(bytes, _)| words.lines.contains(&bytes.start))
            {
                found.needs.push((
                    self.path.clone(),
                    Needed::Line { line },
                    self.path.clone(),
                    *author,
                ));
            }
            self.selection.leave_out(&words);
        }
    }

    fn missing(&self) -> Vec<Missing> {
        let others = self.selection.additions(false);
        if others.is_empty() {
            return Vec::new();
        }
        let Some(present) = self.names_in(self.weave.present) else {
            return Vec::new();
        };
        let view = LazyCell::new(|| self.names_in(&self.selection.content()).unwrap_or_default());
        let defined = present.definitions.iter().map(|found| {
            (
                &found.name,
                found.at,
                found.bytes.clone(),
                if found.is_method {
                    MissingKind::Method
                } else {
                    MissingKind::Definition
                },
            )
        });
        let imported = present
            .imports
            .iter()
            .flat_map(|import| &import.items)
            .map(|(name, at)| (name, *at, 0..0, MissingKind::Import));
        let is_in_view = |name: &str| {
            view.imports_name(name) || view.definitions.iter().any(|found| found.name == name)
        };
        let describe = |(name, at, bytes, kind): (&String, usize, Range<usize>, MissingKind)| {
            let author = author_at(&others, at)?;
            (!is_in_view(name)).then(|| Missing {
                name: name.clone(),
                path: self.path.clone(),
                author,
                bytes,
                kind,
            })
        };
        defined.chain(imported).filter_map(describe).collect()
    }

    /// Reports each missing definition that the chosen changes lie inside of, or use.
    fn find_uses(
        &self,
        missing: &[Missing],
        is_committed: &dyn Fn(&str) -> bool,
        found: &mut Found,
    ) {
        let text = self.weave.present;
        let own = self.selection.additions(true);
        let mut mentioned = Vec::new();
        for one in missing {
            if self.adds_inside(one, &own) {
                found.needs.push(one.needed_by(self.path));
            }
            let name = one.name.as_bytes();
            if own
                .iter()
                .any(|(bytes, _)| memmem::find(&text[bytes.clone()], name).is_some())
            {
                mentioned.push(one);
            }
        }
        if mentioned.is_empty() {
            return;
        }
        let Some(present) = self.names_in(text) else {
            return;
        };
        let Some(view) = self.names_in(&self.selection.content()) else {
            return;
        };
        let scope = FileScope {
            path: self.path,
            present,
            view,
            is_committed,
        };
        for one in mentioned {
            let is_use = |used: &Use| {
                used.name == one.name
                    && author_at(&own, used.at).is_some()
                    && scope.refers_to(used, one)
            };
            if scope.present.uses.iter().any(is_use) {
                found.needs.push(one.needed_by(self.path));
            }
        }
    }

    /// Whether any of the `own` additions lies inside this definition, and the definition is new as a whole.
    fn adds_inside(&self, one: &Missing, own: &[(Range<usize>, AuthorId)]) -> bool {
        let is_inside = |bytes: &Range<usize>| {
            one.bytes.start < bytes.start
                && bytes.end <= one.bytes.end + 1
                && !self.weave.present[bytes.clone()].trim_ascii().is_empty()
        };
        if one.path != *self.path || !own.iter().any(|(bytes, _)| is_inside(bytes)) {
            return false;
        }
        // If a neighbour has only renamed an old function, the view still has that function.
        let last = one.bytes.end - 1;
        author_at(&self.selection.additions(false), last).is_some()
            || author_at(own, last).is_some()
    }

    fn find_markers(&self, found: &mut Found) {
        let (text, own) = (self.weave.present, self.selection.additions(true));
        let marker = |sign: &[u8]| {
            own.iter()
                .find(|(bytes, _)| text[bytes.clone()].starts_with(sign))
        };
        if let (Some((bytes, author)), Some(_)) = (marker(b"<<<<<<< "), marker(b">>>>>>> ")) {
            let line = self.weave.line_at(bytes.start);
            found.needs.push((
                self.path.clone(),
                Needed::Resolution { line },
                self.path.clone(),
                *author,
            ));
        }
    }

    fn check_blocks(&self, found: &mut Found) {
        if has_grammar(self.path.as_str())
            && let Some(&(byte, author)) = self.selection.in_others_blocks().first()
        {
            let line = self.weave.line_at(byte);
            found.needs.push((
                self.path.clone(),
                Needed::Block { line },
                self.path.clone(),
                author,
            ));
        }
    }

    fn check_syntax(&self, found: &mut Found) {
        let parses = |text: &[u8]| parses(self.path.as_str(), text);
        let (view, known) = (self.selection.content(), self.weave);
        // A file that was broken before may parse only through a neighbour's repair.
        let was_sound = || known.base.is_empty() || parses(known.base) == Some(true);
        if !view.is_empty()
            && parses(&view) == Some(false)
            && parses(known.present) == Some(true)
            && was_sound()
        {
            let needs = self
                .selection
                .left_out_authors()
                .into_iter()
                .map(|author| (self.path.clone(), Needed::Syntax, self.path.clone(), author));
            found.needs.extend(needs);
        }
    }
}

impl<'w, 'a> Part<'w, 'a> {
    /// The selection with `import` too, and the authors of that. Lines that hold only names which are not needed stay
    /// out. None if the import cannot be taken by itself.
    fn with_import(
        &self,
        import: &Import,
        view: &Names,
        is_needed: &dyn Fn(&str, usize) -> bool,
    ) -> Option<(Selection<'w, 'a>, BTreeSet<AuthorId>)> {
        let Weave { base, present, .. } = *self.weave;
        let shares_a_name = |old: &&Import| {
            old.items
                .iter()
                .any(|(name, _)| import.items.iter().any(|(new, _)| new == name))
        };
        let replaced: Vec<Range<usize>> = self
            .names_in(base)?
            .imports
            .iter()
            .filter(shares_a_name)
            .map(|old| line_around(base, &old.bytes))
            .collect();
        let (mut selection, mut authors) = (self.selection.clone(), BTreeSet::new());
        let whole = line_around(present, &import.bytes);
        let mut start = whole.start;
        for text in present[whole.clone()].split_inclusive(|&byte| byte == b'\n') {
            let line = start..start + text.len();
            let mut items = import
                .items
                .iter()
                .filter(|(_, at)| line.contains(at))
                .peekable();
            let is_frame =
                line.start == whole.start || line.end == whole.end || items.peek().is_none();
            if is_frame || items.any(|(name, at)| is_needed(name, *at)) {
                authors.extend(selection.take_along(&line, &replaced));
            }
            start = line.end;
        }
        let content = selection.content();
        let now = self.names_in(&content)?;
        let keeps_all = view
            .imports
            .iter()
            .flat_map(|old| &old.items)
            .all(|(name, _)| now.imports_name(name));
        let parses = |text: &[u8]| parses(self.path.as_str(), text) == Some(true);
        (keeps_all && authors.is_subset(self.lenders) && (parses(&content) || !parses(present)))
            .then_some((selection, authors))
    }
}

#[cfg(test)]
mod tests;
