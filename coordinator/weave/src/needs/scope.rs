//! Whether a name in one file means a definition in another, going by imports and packages.

use super::{Missing, MissingKind};
use crate::syntax::{Import, Names, Use};
use jkz_proto::RepoPath;

/// The names that one file can see.
pub struct FileScope<'a> {
    pub path: &'a RepoPath,
    /// With everyone's changes.
    pub present: Names,
    /// With only the chosen changes.
    pub view: Names,
    pub is_committed: &'a dyn Fn(&str) -> bool,
}

impl FileScope<'_> {
    /// Whether `used`, which has the same name as `one`, means that definition.
    pub(super) fn refers_to(&self, used: &Use, one: &Missing) -> bool {
        let is_elsewhere = one.path != *self.path;
        match (&used.of, &one.kind) {
            (Some(_), MissingKind::Method) => {
                self.is_linked_to(&one.path)
                    && !self.view.bound.contains(&one.name)
                    && !(self.is_committed)(&one.name)
            }
            (None, MissingKind::Method) => false,
            _ if used.is_in_import => {
                let is_its_import = |import: &Import| {
                    import.bytes.contains(&used.at) && imports_file(import, &one.path)
                };
                is_elsewhere && self.present.imports.iter().any(is_its_import)
            }
            (Some(qualifier), _) => {
                qualifier == module_of(&one.path)
                    && is_elsewhere
                    && (self.is_linked_to(&one.path) || one.path.as_str().ends_with(".rs"))
            }
            (None, _) => self.sees_unqualified(one) && !self.view.binds(&one.name),
        }
    }

    fn is_same_package(&self, other: &RepoPath) -> bool {
        other == self.path
            || (is_go(other) && is_go(self.path) && folder_of(other) == folder_of(self.path))
    }

    /// Whether this file imports `other`, or needs no import for it.
    fn is_linked_to(&self, other: &RepoPath) -> bool {
        self.is_same_package(other)
            || self
                .view
                .imports
                .iter()
                .any(|import| imports_file(import, other))
    }

    fn sees_unqualified(&self, one: &Missing) -> bool {
        if one.path == *self.path {
            return true;
        }
        let is_wildcard = |import: &Import| {
            imports_file(import, &one.path) && import.text.contains('*') && import.items.is_empty()
        };
        one.kind == MissingKind::Definition
            && (self.is_same_package(&one.path) || self.view.imports.iter().any(is_wildcard))
    }
}

fn imports_file(import: &Import, path: &RepoPath) -> bool {
    has_word(&import.text, module_of(path))
}

fn is_go(path: &RepoPath) -> bool {
    path.as_str().ends_with(".go")
}

fn folder_of(path: &RepoPath) -> &str {
    path.as_str()
        .rsplit_once('/')
        .map_or("", |(folder, _)| folder)
}

/// The word by which other files name this one.
fn module_of(path: &RepoPath) -> &str {
    let name = path.as_str().rsplit('/').next().unwrap_or_default();
    match name.split('.').next().unwrap_or_default() {
        "lib" | "main" if name.ends_with(".rs") => "crate",
        stem if !is_go(path) && !matches!(stem, "__init__" | "index" | "mod") => stem,
        _ => folder_of(path).rsplit('/').next().unwrap_or_default(),
    }
}

pub(super) fn has_word(text: &str, word: &str) -> bool {
    !word.is_empty()
        && text
            .split(|c: char| !c.is_alphanumeric() && c != '_' && c != '-')
            .any(|part| part == word)
}
