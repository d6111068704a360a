//! What has become of a file's definitions: a plain function of two versions.

use jkz_proto::RepoPath;
use jkz_proto::reply::InterfaceChange;
use jkz_weave::syntax::{Signature, Signatures};

/// Calling the class calls these.
const CONSTRUCTORS: [&str; 2] = ["__init__", "constructor"];

#[derive(Clone)]
pub struct Changed {
    pub change: InterfaceChange,
    /// The type whose method it is.
    pub owner: Option<String>,
    /// What it was, and what it is if it still has its name.
    pub shapes: (String, Option<String>),
    /// It has only gained parameters that a call may leave out.
    pub is_compatible: bool,
}

impl Changed {
    /// Whether this is the definition as it was before the change.
    pub fn was(&self, known: &Signature) -> bool {
        let name = Some(&self.change.name);
        known.shape == self.shapes.0 && [Some(&known.name), known.owner.as_ref()].contains(&name)
    }
}

/// Whether the signature `new` is `old` with optional parameters at the end of its list.
fn adds_only_optional(path: &RepoPath, old: &str, new: &str) -> bool {
    let is_optional = |parameter: &str| {
        parameter.trim().starts_with('*')
            || parameter.contains("...")
            || parameter.contains(['?', '='])
    };
    let added_at = |(at, _): (usize, &str)| {
        let added = new.strip_prefix(&old[..at])?.strip_suffix(&old[at..])?;
        added
            .strip_prefix(", ")
            .or(old[..at].ends_with('(').then_some(added))
    };
    let mut added = old.rmatch_indices(')').filter_map(added_at);
    !path.as_str().ends_with(".rs")
        && added.any(|list| outside_brackets(list).split(',').all(is_optional))
}

fn outside_brackets(text: &str) -> String {
    let mut depth = 0;
    let mut outside = text.replace("=>", "");
    outside.retain(|c| {
        depth += i32::from("([{<".contains(c)) - i32::from(")]}>".contains(c));
        depth <= 0
    });
    outside
}

pub fn changes(path: &RepoPath, before: &Signatures, after: &Signatures) -> Vec<Changed> {
    let is_same =
        |one: &Signature, other: &Signature| one.name == other.name && one.owner == other.owner;
    let added: Vec<&Signature> = after
        .all
        .iter()
        .filter(|new| !before.all.iter().any(|old| is_same(old, new)))
        .collect();
    let mut changes = Vec::new();
    for old in &before.all {
        let namesakes: Vec<&Signature> = after.all.iter().filter(|new| is_same(old, new)).collect();
        // What has moved to another file, and is imported from there, is still here for its users.
        let is_imported = old.owner.is_none() && after.names.imports_name(&old.name);
        if is_imported || namesakes.iter().any(|new| new.shape == old.shape) {
            continue;
        }
        let is_renaming = |new: &&&Signature| {
            new.owner == old.owner
                && new.body == old.body
                && (new.shape == old.shape || old.body.len() > 16)
        };
        let renamed = if namesakes.is_empty() {
            added.iter().find(is_renaming)
        } else {
            None
        };
        let mut now = namesakes.first().or(renamed).map(|new| new.text.clone());
        now.iter_mut().for_each(jkz_system::redact::text);
        let (name, owner) = match &old.owner {
            Some(_) if CONSTRUCTORS.contains(&old.name.as_str()) && now.is_none() => continue,
            Some(class) if CONSTRUCTORS.contains(&old.name.as_str()) => (class.clone(), None),
            owner => (old.name.clone(), owner.clone()),
        };
        let change = InterfaceChange {
            path: path.clone(),
            name,
            now,
            renamed: renamed.is_some(),
        };
        changes.push(Changed {
            change,
            owner,
            is_compatible: (namesakes.first())
                .is_some_and(|new| adds_only_optional(path, &old.text, &new.text)),
            shapes: (
                old.shape.clone(),
                namesakes.first().map(|new| new.shape.clone()),
            ),
        });
    }
    changes
}

#[test]
fn a_signature_a_name_or_a_removal_is_a_change_and_a_body_or_a_layout_is_none() {
    let cases = [
        (
            "a.py",
            "def f(a):\n    return 1\n",
            "def f(a, b):\n    return 1\n",
            "f: def f(a, b)",
        ),
        (
            "a.py",
            "def f(a, b):\n    return 1\n",
            "def f(\n    a,  # one\n    b,\n):\n    return 2\n",
            "",
        ),
        (
            "a.py",
            "RATE = 1\nCAP = 2\nOLD = 3\n",
            "RATE = 5\nLIMIT = 2\n",
            "CAP: LIMIT; OLD: gone",
        ),
        ("a.py", "def f():\n    pass\n", "from b import f\n", ""),
        (
            "a.py",
            "@dataclass\nclass C:\n    x: int = 1\n",
            "@dataclass\nclass C:\n    y: str\n    x: int = 1\n",
            "C: class C: y: str; x: int",
        ),
        ("a.rs", "fn f(a: u8) {}", "fn f(mut a: u8) {}", ""),
        (
            "a.py",
            "class C:\n    def __init__(s):\n        pass\n",
            "class C:\n    def __init__(s, x):\n        pass\n",
            "C: def __init__(s, x)",
        ),
        (
            "a.rs",
            "struct P { x: u8 }\nimpl P { fn n() -> u8 { 1 } }",
            "struct P { x: u16 }\nimpl P { fn n() -> u8 { 2 } }",
            "P: struct P { x: u16 }",
        ),
        (
            "a.rs",
            "const A: u8 = 1;\npub fn f() { g() }",
            "const A: u8 = 2;\npub fn h() { g() }",
            "f: pub fn h()",
        ),
        (
            "a.ts",
            "export const f = (a: number) => a;",
            "export const f = (a: string) => a;",
            "f: f = (a: string) =>",
        ),
        (
            "a.js",
            "class A { m(x) {} }\nclass B { m(x) {} }",
            "class A { m(x) { x } }\nclass B { m() {} }",
            "m: m()",
        ),
        (
            "a.go",
            "package p\nfunc (c *Cart) Sum() int { return 1 }",
            "package p\nfunc (c *Cart) Sum() (int, error) { return 1, nil }",
            "Sum: func (c *Cart) Sum() (int, error)",
        ),
    ];
    for (path, before, after, expected) in cases {
        let [before, after] =
            [before, after].map(|text| Signatures::of(path, text.as_bytes()).unwrap());
        let found = changes(&crate::model::examples::path(path), &before, &after)
            .into_iter()
            .map(|one| one.change);
        let mut rows: Vec<_> = found
            .map(|one| format!("{}: {}", one.name, one.now.as_deref().unwrap_or("gone")))
            .collect();
        rows.sort();
        assert_eq!(rows.join("; "), expected);
    }
}

#[test]
fn only_parameters_that_a_call_may_leave_out_are_optional() {
    for (path, old, new, expected) in [
        ("a.py", "def f(a)", "def f(a, b=0, **rest)", true),
        ("a.py", "def f() -> int", "def f(b: int = 0) -> int", true),
        ("a.py", "def f(a)", "def f(a, *, b)", false),
        ("a.py", "def f(a)", "def f(b=0, a=1)", false),
        ("a.py", "def f(a) -> int", "def f(a, b=0) -> str", false),
        ("a.ts", "function f(a: T)", "function f(a: T, b?: T)", true),
        ("a.py", "def f(a)", "def f(a, b: conint(gt=0))", false),
        ("a.py", "def f(a)", "def f(a, b=(1, 2))", true),
        ("a.js", "function f(a)", "function f(a, { b = 1 })", false),
        ("a.ts", "function f()", "function f(b: () => T)", false),
        ("a.rs", "fn f()", "fn f(b: impl Iterator<Item = u8>)", false),
    ] {
        let path = crate::model::examples::path(path);
        assert_eq!(adds_only_optional(&path, old, new), expected, "{new}");
    }
}
