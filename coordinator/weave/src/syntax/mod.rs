//! Reading source code, in the languages for which jkz has a grammar.

mod names;
mod outline;
mod signatures;

pub use names::{Import, Names, Use};
pub use outline::Outline;
pub use signatures::{Signature, Signatures};

use tree_sitter::{Language, Parser, Tree};

/// A larger file is not parsed.
const PARSED_BYTES: usize = 2 << 20;

fn grammar(path: &str) -> Option<Language> {
    Some(match path.rsplit_once('.')?.1 {
        "rs" => tree_sitter_rust::LANGUAGE.into(),
        "py" | "pyi" => tree_sitter_python::LANGUAGE.into(),
        "js" | "jsx" | "mjs" | "cjs" => tree_sitter_javascript::LANGUAGE.into(),
        "ts" | "mts" | "cts" => tree_sitter_typescript::LANGUAGE_TYPESCRIPT.into(),
        "tsx" => tree_sitter_typescript::LANGUAGE_TSX.into(),
        "go" => tree_sitter_go::LANGUAGE.into(),
        _ => return None,
    })
}

pub fn has_grammar(path: &str) -> bool {
    grammar(path).is_some()
}

fn parse(path: &str, text: &[u8]) -> Option<Tree> {
    if text.len() >= PARSED_BYTES {
        return None;
    }
    let mut parser = Parser::new();
    parser.set_language(&grammar(path)?).ok()?;
    parser.parse(text, None)
}

/// Whether `text` is well formed for a file at `path`. None where jkz cannot tell.
pub fn parses(path: &str, text: &[u8]) -> Option<bool> {
    match path.rsplit_once('.')?.1 {
        "json" | "ipynb" => Some(
            serde_json::from_str::<serde::de::IgnoredAny>(&jkz_proto::json::decode(text)).is_ok(),
        ),
        _ => Some(!parse(path, text)?.root_node().has_error()),
    }
}
