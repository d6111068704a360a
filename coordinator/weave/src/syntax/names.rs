//! The names that a file imports, defines and uses.

use std::collections::BTreeSet;
use std::ops::Range;
use tree_sitter::{Node, Tree};

/// Functions, types and constants, by the kinds of their nodes in any of the grammars.
const DEFINITIONS: &str = "function_definition class_definition function_item function_signature_item struct_item \
    enum_item union_item trait_item type_item const_item static_item mod_item macro_definition function_declaration \
    generator_function_declaration class_declaration abstract_class_declaration interface_declaration enum_declaration \
    type_alias_declaration method_definition method_declaration type_spec type_alias const_spec";
/// These define something that others can use only at the top of a file.
const VARIABLES: &str = "assignment variable_declarator var_spec";
const FIELDS: &str = "field_declaration enum_variant property_signature method_signature method_elem public_field_definition \
    field_definition enum_assignment";
const IMPORTS: &str = "import_statement import_from_statement future_import_statement use_declaration import_declaration";

/// Ranges and places count bytes.
#[derive(Default)]
pub struct Names {
    pub imports: Vec<Import>,
    pub definitions: Vec<Definition>,
    pub uses: Vec<Use>,
    /// What is bound by anything but an import: definitions, variables and parameters.
    pub bound: BTreeSet<String>,
    /// Each place where one of those is bound, or a field is declared.
    pub bindings: Vec<Binding>,
    pub has_errors: bool,
}

pub struct Binding {
    pub at: usize,
    /// The function that it is local to.
    pub scope: Option<Range<usize>>,
    /// It is a field, a method or a variant.
    pub is_member: bool,
}

pub struct Import {
    pub bytes: Range<usize>,
    pub text: String,
    /// The names that it binds, each with its place.
    pub items: Vec<(String, usize)>,
    /// Where the block begins that it lies in, unless it is at the top.
    pub within: Option<usize>,
}

pub struct Definition {
    pub name: String,
    /// The place of its name.
    pub at: usize,
    pub bytes: Range<usize>,
    pub is_method: bool,
}

pub struct Use {
    pub name: String,
    pub at: usize,
    /// What stands before the dot or the colons.
    pub of: Option<String>,
    pub is_in_import: bool,
}

pub(super) fn is_one_of(kinds: &str, node: Node) -> bool {
    let wanted = node.kind();
    kinds.contains(wanted) && kinds.split_whitespace().any(|kind| kind == wanted)
}

/// Where a node lies.
#[derive(Clone, Copy, Default)]
struct NodeContext<'t> {
    parent: Option<Node<'t>>,
    field: &'t str,
    function: Option<Node<'t>>,
    in_type: bool,
    in_import: bool,
    /// It is a part of what an assignment or a pattern binds.
    in_target: bool,
}

impl Names {
    /// None without a grammar.
    pub fn of(path: &str, source: &[u8]) -> Option<Self> {
        Some(Self::in_tree(&super::parse(path, source)?, source))
    }

    pub(super) fn in_tree(tree: &Tree, source: &[u8]) -> Self {
        let text = |node: Node| String::from_utf8_lossy(&source[node.byte_range()]).into_owned();
        let (mut names, mut open) = (
            Self::default(),
            vec![(tree.root_node(), NodeContext::default())],
        );
        names.has_errors = tree.root_node().has_error();
        while let Some((node, mut place)) = open.pop() {
            if is_import(node, &text) {
                let within = place
                    .parent
                    .filter(|parent| *parent != tree.root_node())
                    .and_then(|block| block.parent());
                let (items, within) = (
                    imported(node, &text),
                    within.map(|block| block.start_byte()),
                );
                names.imports.push(Import {
                    bytes: node.byte_range(),
                    text: text(node),
                    items,
                    within,
                });
                place.in_import = true;
            } else if node.kind().ends_with("identifier") && node.child_count() == 0
                || node.kind().ends_with("identifier_pattern")
            {
                names.add(node, place, &text);
            }
            if node.named_child_count() == 0 {
                continue;
            }
            let kind = node.kind();
            let is_function = ["function", "method", "lambda", "closure", "func_literal"]
                .iter()
                .any(|word| kind.contains(word));
            let is_type = ["class", "impl_item", "trait_item"]
                .iter()
                .any(|word| kind.contains(word));
            let mut cursor = node.walk();
            let mut has_child = cursor.goto_first_child();
            while has_child {
                let field = cursor.field_name().unwrap_or_default();
                let inner = NodeContext {
                    parent: Some(node),
                    field,
                    function: Some(node)
                        .filter(|_| is_function && field != "name")
                        .or(place.function),
                    in_type: place.in_type || (is_type && field != "name"),
                    in_import: place.in_import,
                    in_target: binds(kind, field)
                        || (place.in_target
                            && ["list", "tuple"].iter().any(|end| kind.ends_with(end))),
                };
                open.extend(cursor.node().is_named().then(|| (cursor.node(), inner)));
                has_child = cursor.goto_next_sibling();
            }
        }
        names
    }

    fn add(&mut self, node: Node, place: NodeContext, text: &impl Fn(Node) -> String) {
        let Some(parent) = place.parent else { return };
        let (name, at) = (text(node), node.start_byte());
        let is_named =
            place.field == "name" || (place.field == "left" && parent.kind() == "assignment");
        let is_variable = is_one_of(VARIABLES, parent);
        let is_declared = is_named && (is_variable || is_one_of(DEFINITIONS, parent));
        let is_field = (is_named || place.field == "property") && is_one_of(FIELDS, parent)
            || parent.kind() == "enum_body";
        if !place.in_import && (is_declared || is_field || place.in_target) {
            let scope = place.function.map(|function| function.byte_range());
            let is_member = is_field
                || (is_declared
                    && (parent.kind().starts_with("method") || (place.in_type && scope.is_none())));
            self.bindings.push(Binding {
                at,
                scope: scope.filter(|_| !is_member),
                is_member,
            });
        }
        if is_declared && !place.in_import {
            let is_field = is_variable && place.in_type;
            if place.function.is_none() && !is_field {
                let is_method = place.in_type || parent.kind().starts_with("method");
                self.definitions.push(Definition {
                    name: name.clone(),
                    at,
                    bytes: parent.byte_range(),
                    is_method,
                });
            }
            self.bound.insert(name);
        } else if place.in_target && !place.in_import {
            self.bound.insert(name);
        } else if !matches!(
            (parent.kind(), place.field),
            (
                "keyword_argument" | "field_declaration" | "enum_variant",
                "name"
            ) | ("pair", "key")
        ) {
            let is_member = matches!(place.field, "attribute" | "property" | "field" | "name");
            let before = ["object", "value", "path", "operand", "package", "module"]
                .iter()
                .find_map(|field| parent.child_by_field_name(field));
            let of = match before {
                Some(before) if is_member => Some(last_word(&text(before)).to_owned()),
                _ => None,
            };
            // A macro's arguments are only tokens.
            let dotted = || {
                node.prev_sibling()
                    .filter(|sign| sign.kind() == ".")?
                    .prev_sibling()
                    .map(text)
            };
            let of = of.or_else(|| (parent.kind() == "token_tree").then(dotted).flatten());
            if of.is_some() || !matches!(node.kind(), "property_identifier" | "field_identifier") {
                self.uses.push(Use {
                    name,
                    at,
                    of,
                    is_in_import: place.in_import,
                });
            }
        }
    }

    pub fn imports_name(&self, name: &str) -> bool {
        self.imports
            .iter()
            .flat_map(|import| &import.items)
            .any(|(item, _)| item == name)
    }

    pub fn binds(&self, name: &str) -> bool {
        self.bound.contains(name) || self.imports_name(name)
    }
}

/// Whether a name in this field of such a node is being bound.
fn binds(kind: &str, field: &str) -> bool {
    let is_loop_or_assignment = kind.starts_with("for_")
        || matches!(
            kind,
            "assignment" | "short_var_declaration" | "range_clause"
        );
    let is_list_of_names =
        kind.contains("parameter") || (kind.contains("pattern") && kind != "as_pattern");
    matches!(field, "pattern" | "alias" | "parameter")
        || (field == "left" && is_loop_or_assignment)
        || (field == "name" && kind == "named_expression")
        || (is_list_of_names && !matches!(field, "type" | "value" | "right" | "bound"))
}

fn is_import(node: Node, text: &impl Fn(Node) -> String) -> bool {
    let is_require = || {
        let call = node.named_child(0)?.child_by_field_name("value")?;
        Some(
            node.named_child_count() == 1
                && text(call.child_by_field_name("function")?) == "require",
        )
    };
    is_one_of(IMPORTS, node)
        || (is_one_of("lexical_declaration variable_declaration", node)
            && is_require() == Some(true))
}

pub(super) fn last_word(text: &str) -> &str {
    text.rsplit(|c: char| !c.is_alphanumeric() && c != '_')
        .next()
        .unwrap_or_default()
}

/// The names that an import binds.
fn imported(import: Node, text: &impl Fn(Node) -> String) -> Vec<(String, usize)> {
    let (mut items, mut open) = (Vec::new(), vec![import]);
    while let Some(node) = open.pop() {
        let field = |name: &str| node.child_by_field_name(name);
        let mut bind = |name: &str| items.push((name.to_owned(), node.start_byte()));
        match node.kind() {
            _ if field("alias").is_some() => bind(&field("alias").map(text).unwrap_or_default()),
            "dotted_name" => bind(text(node).split('.').next().unwrap_or_default()),
            "identifier" | "scoped_identifier" | "shorthand_property_identifier_pattern" => {
                bind(last_word(&text(node)))
            }
            "import_spec" => bind(
                &field("name")
                    .or(field("path"))
                    .map(|name| go_package(&text(name)))
                    .unwrap_or_default(),
            ),
            "use_wildcard" => {}
            // In `use std::io::{self, Write}`, `self` binds `io`.
            "self" => bind(last_word(
                &node
                    .parent()
                    .and_then(|list| list.prev_named_sibling())
                    .map(text)
                    .unwrap_or_default(),
            )),
            _ => {
                let mut source = field("module_name").or(field("path"));
                if node.kind() == "variable_declarator" {
                    source = source.or(field("value"));
                }
                open.extend(
                    node.named_children(&mut node.walk())
                        .filter(|child| Some(*child) != source),
                );
            }
        }
    }
    items
}

/// The name by which the package at a quoted path is usually known.
fn go_package(path: &str) -> String {
    let is_version = |part: &&str| {
        part.strip_prefix('v')
            .is_some_and(|number| number.parse::<u32>().is_ok())
    };
    let last = path
        .trim_matches(['"', '`'])
        .rsplit('/')
        .find(|part| !is_version(part))
        .unwrap_or_default();
    last_word(last.split('.').next().unwrap_or_default()).to_owned()
}

#[test]
fn each_language_gives_its_imports_definitions_and_free_names() {
    let cases = [
        (
            "a.py",
            "import os.path, json as j\nfrom m import a\nRATE = 1\ndef f(x, y=cap):\n    z = g(x, key=y)\n",
            "a j os",
            "RATE f",
            "cap g",
        ),
        (
            "a.rs",
            "use std::io::{self, Write as W};\nuse m::a;\nconst RATE: u8 = 1;\nfn f(x: Cart) { let z = g(x); }\n",
            "W a io",
            "RATE f",
            "Cart g",
        ),
        (
            "a.ts",
            "import j, { a, b as c } from 'm';\nexport const RATE = 1;\nfunction f(x: Cart) { const z = g({ k: x }); }\n",
            "a c j",
            "RATE f",
            "Cart g",
        ),
        (
            "a.js",
            "const { a } = require('m');\nconst fs = require('fs');\nclass Cart { f(x) { g(x); } }\n",
            "a fs",
            "Cart f",
            "g",
        ),
        (
            "a.go",
            "package p\nimport (\n\t\"net/http\"\n\tj \"x/json\"\n\t\"x/go-yaml/v3\"\n)\nfunc f(x Cart) { z := g(x) }\n",
            "http j yaml",
            "f",
            "Cart g p",
        ),
    ];
    let listed = |names: BTreeSet<&str>| Vec::from_iter(names).join(" ");
    for (path, source, imports, definitions, free) in cases {
        let names = Names::of(path, source.as_bytes()).unwrap();
        let items = names
            .imports
            .iter()
            .flat_map(|import| &import.items)
            .map(|(name, _)| name.as_str());
        assert_eq!(listed(items.collect()), imports, "{path}");
        assert_eq!(
            listed(
                names
                    .definitions
                    .iter()
                    .map(|found| found.name.as_str())
                    .collect()
            ),
            definitions,
            "{path}"
        );
        let unbound = names
            .uses
            .iter()
            .filter(|used| !used.is_in_import && !names.binds(&used.name));
        assert_eq!(
            listed(unbound.map(|used| used.name.as_str()).collect()),
            free,
            "{path}"
        );
    }
}
