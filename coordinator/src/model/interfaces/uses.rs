//! Whether a chat's changes in one file use a definition. Types are not followed, so it takes a sign that the name
//! means this definition: an import of it, the same file or package, or that the chat has read its file.

use super::compare::Changed;
use jkz_proto::RepoPath;
use jkz_weave::syntax::{Names, Use};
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
    pub fn use_of(&self, Changed { change, owner, .. }: &Changed, has_read: bool) -> Option<usize> {
        if language(&self.path) != language(&change.path) {
            return None;
        }
        let (name, module, names) = (&change.name, module_name(&change.path), &self.names);
        let is_near = share_a_scope(&self.path, &change.path);
        let names_module = |text: &str| has_word(text, module);
        let import = |item: &str| {
            names
                .imports
                .iter()
                .find(|import| import.items.iter().any(|(bound, _)| bound == item))
        };
        // A package may hand on what one of its files defines.
        let names_package = |text: &str| {
            folder(change.path.as_str())
                .split('/')
                .any(|package| has_word(text, package))
        };
        let is_from_there = |item: &str| {
            import(item).is_some_and(|import| {
                names_module(&import.text) || (has_read && names_package(&import.text))
            })
        };
        let has_another = self.path != change.path && names.bound.contains(name);
        let knows_type = |owner: &str| is_near || names.uses.iter().any(|used| used.name == owner);
        let is_common = COMMON_METHODS
            .split_whitespace()
            .any(|common| common == name);
        let means_it = |used: &Use| match (owner, &used.of) {
            (Some(owner), Some(of)) if of.starts_with(char::is_uppercase) && of != "Self" => {
                of == owner
            }
            (Some(owner), Some(of)) if is_common => {
                knows_type(owner) && (owner.to_lowercase().contains(of.as_str()) || of == "self")
            }
            (Some(owner), Some(_)) => !has_another && (has_read || is_near || is_from_there(owner)),
            (Some(_), None) => false,
            (None, Some(of)) => {
                of == module || import(of).is_some_and(|import| names_module(&import.text))
            }
            (None, None) if import(&used.name).is_some() => is_from_there(&used.name),
            (None, None) => {
                let imports_module = || {
                    names
                        .imports
                        .iter()
                        .any(|import| names_module(&import.text))
                };
                !has_another && (is_near || has_read || (used.is_in_import && imports_module()))
            }
        };
        let is_alias = |other: &str| {
            import(other).is_some_and(|import| import.text.contains(&format!("{name} as {other}")))
        };
        let own = names.uses.iter().filter(|used| {
            (used.name == *name || is_alias(&used.name))
                && self.added.iter().any(|own| own.contains(&used.at))
        });
        own.filter(|used| means_it(used))
            .min_by_key(|used| (used.is_in_import, used.at))
            .map(|used| used.at)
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
