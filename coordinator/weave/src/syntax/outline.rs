//! Where a file defines its symbols: by tree-sitter where there is a grammar, else by the word.

use std::collections::VecDeque;
use tree_sitter::Node;

/// A range is not widened to a definition longer than this.
const WIDEST: u32 = 120;

pub struct Outline<'a> {
    path: String,
    text: &'a str,
    /// None without a grammar. Outer definitions come before those inside them.
    definitions: Option<Vec<Definition>>,
}

struct Definition {
    name: String,
    /// The names of what it lies in, such as a class, and a Go method's receiver.
    within: String,
    lines: (u32, u32),
    is_variable: bool,
}

impl<'a> Outline<'a> {
    pub fn of(path: &str, text: &'a str) -> Self {
        let definitions =
            super::parse(path, text.as_bytes()).map(|tree| definitions(tree.root_node(), text));
        Self {
            path: path.to_owned(),
            text,
            definitions,
        }
    }

    /// The lines of `symbol`, which may be qualified as in `Cart.total` or `Cart::total`.
    pub fn find(&self, symbol: &str) -> Option<(u32, u32)> {
        let symbol = symbol.trim().trim_end_matches("()");
        let Some(definitions) = &self.definitions else {
            return self.find_word(symbol);
        };
        let mut parts = symbol
            .rsplit(['.', ':', '#', ' '])
            .filter(|part| !part.is_empty());
        let (name, owner) = (parts.next()?, parts.next());
        let named = definitions.iter().filter(|found| found.name == name);
        let elsewhere = |found: &Definition| {
            owner.map_or(!found.within.is_empty(), |owner| {
                !found.within.contains(owner)
            })
        };
        // A function at the top level may be named with its module.
        let may_be_it = |found: &&Definition| {
            owner.is_none()
                || !elsewhere(found)
                || (found.within.is_empty()
                    && owner.is_some_and(|owner| self.path.contains(owner))
                    && !found.is_variable)
        };
        named
            .filter(may_be_it)
            .min_by_key(|found| (elsewhere(found), found.is_variable))
            .map(|found| found.lines)
    }

    fn find_word(&self, word: &str) -> Option<(u32, u32)> {
        let in_word = |c: char| c.is_alphanumeric() || c == '_';
        let has = |line: &str| {
            line.match_indices(word).any(|(at, _)| {
                !line[..at].ends_with(in_word) && !line[at + word.len()..].starts_with(in_word)
            })
        };
        let number = self.text.lines().position(has)? as u32 + 1;
        Some((number, number))
    }

    /// The innermost functions and types that these lines reach into, and the variables at the top level.
    pub fn names_in(&self, (first, last): (u32, u32)) -> Vec<&str> {
        let reaches = |found: &&Definition| {
            (!found.is_variable || found.within.is_empty())
                && found.lines.0 <= last
                && first <= found.lines.1
        };
        let mut all = Vec::from_iter(self.definitions.iter().flatten().filter(reaches));
        all.sort_by_key(|found| found.lines.0);
        let holds = |outer: &Definition, inner: &Definition| {
            outer.lines != inner.lines
                && outer.lines.0 <= inner.lines.0
                && inner.lines.1 <= outer.lines.1
        };
        let innermost = all
            .iter()
            .take(50)
            .filter(|outer| !all.iter().take(50).any(|inner| holds(outer, inner)));
        innermost.map(|found| found.name.as_str()).collect()
    }

    /// The innermost function or type that holds these lines, unless it is very long.
    pub fn around(&self, (first, last): (u32, u32)) -> Option<(&str, (u32, u32))> {
        let holds = |found: &&Definition| {
            !found.is_variable && found.lines.0 <= first && last <= found.lines.1
        };
        let found = self
            .definitions
            .as_ref()?
            .iter()
            .filter(holds)
            .min_by_key(|found| found.lines.1 - found.lines.0)?;
        (found.lines.1 - found.lines.0 < WIDEST).then_some((&found.name, found.lines))
    }
}

fn definitions(root: Node, text: &str) -> Vec<Definition> {
    let mut found = Vec::new();
    let mut open = VecDeque::from([(root, String::new())]);
    while let Some((node, mut within)) = open.pop_front() {
        if let Some(name) = defined_name(node, text) {
            // `res.cookie = …` defines `cookie` on `res`.
            let (object, name) = name.rsplit_once('.').unwrap_or(("", name));
            let receiver = field(node, "receiver", text).unwrap_or(object);
            found.push(Definition {
                name: name.to_owned(),
                within: format!("{within}{receiver}"),
                lines: lines_of(node),
                is_variable: is_variable(node),
            });
            within = format!("{name} ");
        } else if node.kind() == "impl_item"
            && let Some(implemented) = field(node, "type", text)
        {
            within = format!("{implemented} ");
        }
        for child in node.named_children(&mut node.walk()) {
            open.push_back((child, within.clone()));
        }
    }
    found
}

fn field<'a>(node: Node, name: &str, text: &'a str) -> Option<&'a str> {
    node.child_by_field_name(name)?
        .utf8_text(text.as_bytes())
        .ok()
}

/// None if the node is not a definition.
fn defined_name<'a>(node: Node, text: &'a str) -> Option<&'a str> {
    const ENDINGS: [&str; 7] = [
        "_item",
        "_definition",
        "_declaration",
        "_declarator",
        "_spec",
        "_signature",
        "type_alias",
    ];
    match node.kind() {
        "assignment" => field(node, "left", text),
        "assignment_expression" if is_function(node) => field(node, "left", text),
        "pair" if is_function(node) => field(node, "key", text),
        "parameter_declaration" | "import_spec" => None,
        kind if ENDINGS.iter().any(|ending| kind.ends_with(ending)) => {
            field(node, "name", text).or(field(node, "property", text))
        }
        _ => None,
    }
}

/// A definition's first and last line, counted from 1, with its decorators.
fn lines_of(node: Node) -> (u32, u32) {
    let whole = match node.parent() {
        Some(parent) if parent.kind() == "decorated_definition" => parent,
        _ => node,
    };
    let first = whole.start_position().row as u32 + 1;
    let end = whole.end_position();
    let last = end.row as u32 + u32::from(end.column > 0);
    (first, last.max(first))
}

fn is_function(node: Node) -> bool {
    let value = node
        .child_by_field_name("value")
        .or(node.child_by_field_name("right"));
    value.is_some_and(|value| {
        value.kind().contains("function")
            || (value.kind() == "assignment_expression" && is_function(value))
    })
}

fn is_variable(node: Node) -> bool {
    !is_function(node)
        && matches!(
            node.kind(),
            "assignment" | "variable_declarator" | "field_declaration" | "var_spec"
        )
}

#[test]
fn each_language_gives_whole_definitions() {
    let cases = [
        (
            "a.rs",
            "// total\nstruct Cart;\nimpl Cart {\n    fn total() {\n    }\n}\nfn total() {}\n",
            "Cart::total",
            (4, 5),
        ),
        (
            "a.py",
            "total()\n@cached\ndef total():\n    return 1\n",
            "total",
            (2, 4),
        ),
        (
            "a.js",
            "total();\nconst total = () => {\n  return 1;\n};\n",
            "total",
            (2, 4),
        ),
        (
            "a.ts",
            "export class Cart {\n  total(): number {\n    return 1;\n  }\n}\n",
            "Cart.total",
            (2, 4),
        ),
        (
            "a.go",
            "package a\nfunc Total() {}\nfunc (c *Cart) Total() int {\n\treturn 1\n}\n",
            "Cart.Total",
            (3, 5),
        ),
        (
            "a.js",
            "var cookie = 1\nres.cookie = function () {\n}\n",
            "res.cookie",
            (2, 3),
        ),
        ("a.rb", "subtotal = 1\ndef total\nend\n", "total", (2, 2)),
    ];
    for (path, text, symbol, lines) in cases {
        assert_eq!(Outline::of(path, text).find(symbol), Some(lines), "{path}");
    }
    assert_eq!(Outline::of("a.py", "total()\n").find("total"), None);
    assert_eq!(
        Outline::of("res.js", "var cookie = 1\n").find("res.cookie"),
        None
    );
}
