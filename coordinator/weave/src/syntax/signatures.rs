//! What a file's definitions show to those who use them.

use super::names::{Names, is_one_of, last_word};
use tree_sitter::Node;

/// All of such a type is its signature, since its members are what others use.
const SHAPES: &str = "struct_item enum_item union_item type_item interface_declaration enum_declaration \
    type_alias_declaration type_spec type_alias";

pub struct Signatures {
    pub all: Vec<Signature>,
    pub names: Names,
    pub has_errors: bool,
}

pub struct Signature {
    pub name: String,
    /// The type whose method it is.
    pub owner: Option<String>,
    /// On one line, without comments.
    pub text: String,
    /// Its text without its name, and its body, each without what a formatter changes.
    pub shape: String,
    pub body: String,
}

impl Signatures {
    /// None without a grammar.
    pub fn of(path: &str, source: &[u8]) -> Option<Self> {
        let tree = super::parse(path, source)?;
        let (root, names) = (tree.root_node(), Names::in_tree(&tree, source));
        let mut all = Vec::new();
        for definition in &names.definitions {
            let name = root.descendant_for_byte_range(definition.at, definition.at + 1);
            let Some(node) = name.and_then(|name| name.parent()) else {
                continue;
            };
            let end = head_end(node);
            let text = one_line(node, end, source) + &fields(node, source);
            all.push(Signature {
                owner: definition.is_method.then(|| owner(node, source)),
                shape: shape(node, &text, &definition.name),
                body: substance(&String::from_utf8_lossy(&source[end..node.end_byte()])),
                name: definition.name.clone(),
                text,
            });
        }
        Some(Self {
            all,
            names,
            has_errors: root.has_error(),
        })
    }
}

/// Where the body or the value begins.
fn head_end(node: Node) -> usize {
    if is_one_of(SHAPES, node) {
        return node.end_byte();
    }
    if node.kind() == "macro_definition" {
        return node
            .child_by_field_name("name")
            .map_or(node.end_byte(), |name| name.end_byte());
    }
    let value = node
        .child_by_field_name("value")
        .or(node.child_by_field_name("right"));
    let function =
        value.filter(|value| value.kind().contains("function") || value.kind() == "lambda");
    let body = function.unwrap_or(node).child_by_field_name("body");
    body.or(value)
        .map_or(node.end_byte(), |rest| rest.start_byte())
}

fn one_line(node: Node, end: usize, source: &[u8]) -> String {
    let (mut text, mut open) = (source[node.start_byte()..end].to_vec(), vec![node]);
    while let Some(part) = open.pop() {
        if part.kind().ends_with("comment") {
            text[part.start_byte() - node.start_byte()
                ..part.end_byte().min(end) - node.start_byte()]
                .fill(b' ');
        } else {
            open.extend(
                part.named_children(&mut part.walk())
                    .filter(|child| child.start_byte() < end),
            );
        }
    }
    let text = String::from_utf8_lossy(&text)
        .split_whitespace()
        .collect::<Vec<_>>()
        .join(" ");
    text.trim_end_matches([' ', ':', '='])
        .replace("( ", "(")
        .replace(", )", ")")
        .replace(" )", ")")
}

/// The fields of a Python class that is mostly those, such as a dataclass or an enum.
fn fields(class: Node, source: &[u8]) -> String {
    let text = |node: Node| String::from_utf8_lossy(&source[node.byte_range()]).into_owned();
    let head = class
        .prev_named_sibling()
        .filter(|above| above.kind() == "decorator")
        .into_iter()
        .chain(class.child_by_field_name("superclasses"));
    let head: String = head.map(text).collect();
    let is_record = ["dataclass", "Enum", "NamedTuple", "TypedDict", "BaseModel"]
        .iter()
        .any(|kind| head.contains(kind));
    if !is_record {
        return String::new();
    }
    let Some(body) = class.child_by_field_name("body") else {
        return String::new();
    };
    let statements: Vec<Node> = body.named_children(&mut body.walk()).collect();
    let assignments = statements
        .iter()
        .flat_map(|row| [Some(*row), row.named_child(0)])
        .flatten()
        .filter(|node| node.kind() == "assignment");
    format!(
        ": {}",
        assignments
            .map(|field| one_line(field, head_end(field), source))
            .collect::<Vec<_>>()
            .join("; ")
    )
}

/// Callers see neither the name of a Go method's receiver, nor that a parameter is `mut`.
fn shape(node: Node, text: &str, name: &str) -> String {
    let text = if node.child_by_field_name("receiver").is_some() {
        text.split_once(')').map_or(text, |(_, rest)| rest)
    } else {
        text
    };
    substance(
        &without_word(text, name)
            .replace("(mut ", "(")
            .replace(", mut ", ", "),
    )
}

fn without_word(text: &str, word: &str) -> String {
    let in_word = |c: char| c.is_alphanumeric() || c == '_';
    let mut places = text
        .match_indices(word)
        .map(|(at, _)| (&text[..at], &text[at + word.len()..]));
    let found =
        places.find(|(before, after)| !before.ends_with(in_word) && !after.starts_with(in_word));
    found.map_or(text.into(), |(before, after)| [before, after].concat())
}

fn substance(text: &str) -> String {
    text.chars()
        .filter(|c| !c.is_whitespace() && !",;'\"".contains(*c))
        .collect()
}

fn owner(method: Node, source: &[u8]) -> String {
    let text = |node: Node| String::from_utf8_lossy(&source[node.byte_range()]).into_owned();
    let is_type = |node: &Node| {
        ["class", "impl_item", "trait_item"]
            .iter()
            .any(|word| node.kind().contains(word))
    };
    let mut around = std::iter::successors(method.parent(), Node::parent).filter(is_type);
    let named = || {
        around.find_map(|node| {
            node.child_by_field_name("name")
                .or(node.child_by_field_name("type"))
        })
    };
    let name = method
        .child_by_field_name("receiver")
        .or_else(named)
        .map(text)
        .unwrap_or_default();
    last_word(
        name.split(['<', '['])
            .next()
            .unwrap_or_default()
            .trim_end_matches(')'),
    )
    .to_owned()
}
