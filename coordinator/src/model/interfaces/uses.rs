//! Whether a chat's changes in one file use a definition. Types are not followed, so it takes a sign that the name
//! means this definition: an import of it, the same file or package, or that the chat has read its file.

use super::compare::Changed;
use jkz_proto::RepoPath;
use jkz_weave::syntax::{Import, Names, Use};
use std::ops::Range;

/// Files that stand for their folder.
const INDEXES: [&str; 4] = ["__init__", "index", "mod", "lib"];

/// Many types have these, so a call counts only on something that is named after the type.
const COMMON_METHODS: &str = "new get set add push pop put map len append insert remove update delete keys values items read write close";

/// A file with a chat's changes.
pub struct UserFile {
    pub path: RepoPath,
    pub names: Names,
    /// The bytes that the chat has added.
    pub added: Vec<Range<usize>>,
}

fn has_word(text: &str, word: &str) -> bool {
    !word.is_empty()
        && text
            .split(|c: char| !c.is_alphanumeric() && !"_-".contains(c))
            .any(|part| part == word)
}

fn folder(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(folder, _)| folder)
}

/// The name by which other files know this one.
pub fn module_name(path: &RepoPath) -> &str {
    let mut parts = path.as_str().rsplit('/');
    let (stem, ending) = parts
        .next()
        .and_then(|name| name.split_once('.'))
        .unwrap_or_default();
    if INDEXES.contains(&stem) || ending == "go" {
        parts.next().unwrap_or(stem)
    } else {
        stem
    }
}

pub fn is_crate_root(path: &RepoPath) -> bool {
    ["lib.rs", "main.rs"].contains(&path.as_str().rsplit('/').next().unwrap_or_default())
}

/// Whether the two files see each other's names with no import.
pub fn share_a_scope(one: &RepoPath, other: &RepoPath) -> bool {
    let (one, other) = (one.as_str(), other.as_str());
    one == other || (one.ends_with(".go") && other.ends_with(".go") && folder(one) == folder(other))
}

fn language(path: &RepoPath) -> &str {
    match path.as_str().rsplit('.').next().unwrap_or_default() {
        ending @ ("rs" | "go") => ending,
        "py" | "pyi" => "py",
        _ => "js",
    }
}

impl UserFile {
    /// The place of the first such use.
    pub fn use_of(&self, changed: &Changed, has_read: bool) -> Option<usize> {
        let change = &changed.change;
        if language(&self.path) != language(&change.path) {
            return None;
        }
        let search = Search {
            names: &self.names,
            name: &change.name,
            defined_in: &change.path,
            module: module_name(&change.path),
            has_read,
            shares_scope: share_a_scope(&self.path, &change.path),
            is_shadowed: self.path != change.path && self.names.bound.contains(&change.name),
        };
        let means_it = |used: &Use| match &changed.owner {
            Some(owner) => search.means_method(used, owner),
            None => search.means_top_level(used),
        };
        let first = self
            .names
            .uses
            .iter()
            .filter(|used| {
                search.is_its_name(&used.name) && self.has_added(used.at) && means_it(used)
            })
            .min_by_key(|used| (used.is_in_import, used.at))?;
        Some(first.at)
    }

    fn has_added(&self, byte: usize) -> bool {
        self.added.iter().any(|bytes| bytes.contains(&byte))
    }
}

/// A search of one file's names for uses of one definition.
struct Search<'a> {
    names: &'a Names,
    name: &'a str,
    defined_in: &'a RepoPath,
    module: &'a str,
    /// Whether the chat has read the defining file.
    has_read: bool,
    shares_scope: bool,
    /// Whether the searched file binds the name to something of its own.
    is_shadowed: bool,
}

impl Search<'_> {
    /// Whether `name` is the definition's, or an alias that it is imported under.
    fn is_its_name(&self, name: &str) -> bool {
        if name == self.name {
            return true;
        }
        self.import_of(name)
            .is_some_and(|import| import.text.contains(&format!("{} as {name}", self.name)))
    }

    fn means_method(&self, used: &Use, owner: &str) -> bool {
        let Some(receiver) = used.of.as_deref() else {
            return false;
        };
        if receiver.starts_with(char::is_uppercase) && receiver != "Self" {
            return receiver == owner;
        }
        if COMMON_METHODS
            .split_whitespace()
            .any(|common| common == self.name)
        {
            let knows_type =
                self.shares_scope || self.names.uses.iter().any(|used| used.name == owner);
            return knows_type && (owner.to_lowercase().contains(receiver) || receiver == "self");
        }
        !self.is_shadowed
            && (self.has_read || self.shares_scope || self.is_imported_from_there(owner))
    }

    fn means_top_level(&self, used: &Use) -> bool {
        if let Some(qualifier) = &used.of {
            // A crate's root goes by the crate's name, which no path shows.
            let may_be_the_crate = is_crate_root(self.defined_in)
                && !qualifier.starts_with(char::is_uppercase)
                && self.import_of(qualifier).is_none()
                && !self.names.bound.contains(qualifier)
                && (self.has_read || qualifier == "crate" || self.name.contains('_'));
            return may_be_the_crate
                || qualifier == self.module
                || self
                    .import_of(qualifier)
                    .is_some_and(|import| self.names_module(import));
        }
        if self.import_of(&used.name).is_some() {
            return self.is_imported_from_there(&used.name);
        }
        let is_being_imported = used.is_in_import
            && self
                .names
                .imports
                .iter()
                .any(|import| self.names_module(import));
        !self.is_shadowed && (self.shares_scope || self.has_read || is_being_imported)
    }

    fn import_of(&self, item: &str) -> Option<&Import> {
        self.names
            .imports
            .iter()
            .find(|import| import.items.iter().any(|(bound, _)| bound == item))
    }

    fn names_module(&self, import: &Import) -> bool {
        has_word(&import.text, self.module)
    }

    fn is_imported_from_there(&self, item: &str) -> bool {
        let Some(import) = self.import_of(item) else {
            return false;
        };
        // A package may re-export what one of its files defines.
        let mut packages = folder(self.defined_in.as_str()).split('/');
        self.names_module(import)
            || (self.has_read && packages.any(|package| has_word(&import.text, package)))
    }
}

#[test]
fn a_name_counts_only_with_a_sign_that_it_means_this_definition() {
    use crate::model::examples::path;
    let cases = [
        ("from cart import total\ntotal()\n", None, false, true),
        ("import cart as c\nc.total()\n", None, false, true),
        ("from order import total\ntotal()\n", None, false, false),
        ("def total(): pass\ntotal()\n", None, true, false),
        ("order.total()\n", None, true, false),
        ("basket.total()\n", Some("Cart"), false, false),
        ("basket.total()\n", Some("Cart"), true, true),
        (
            "from cart import Cart\nCart().total()\n",
            Some("Cart"),
            false,
            true,
        ),
        ("from math import total\ntotal()\n", None, true, false),
        ("from cart import total as t\nt()\n", None, false, true),
        ("Order.total()\n", Some("Cart"), true, false),
        ("# total\nprint('total')\n", None, true, false),
    ];
    for (source, owner, has_read, expected) in cases {
        let change = jkz_proto::reply::InterfaceChange {
            path: path("src/cart.py"),
            name: "total".into(),
            now: None,
            renamed: false,
        };
        let changed = Changed {
            change,
            owner: owner.map(str::to_owned),
            shapes: Default::default(),
            is_compatible: false,
        };
        let names = Names::of("user.py", source.as_bytes()).unwrap();
        let file = UserFile {
            path: path("user.py"),
            names,
            added: std::iter::once(0..source.len()).collect(),
        };
        assert_eq!(
            file.use_of(&changed, has_read).is_some(),
            expected,
            "{source}"
        );
    }
}
