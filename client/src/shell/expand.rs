//! A word as the shell would hand it over, as far as that can be known without running anything.

use super::state::Shell;
use super::words::Word;
use jkz_proto::files::path_text;
use tree_sitter::Node;

pub fn word(shell: &Shell, node: Node, script: &str) -> Word {
    let source = script.get(node.byte_range()).unwrap_or_default();
    let unknown = || Word { text: source.trim().to_owned(), ..Word::default() };
    match node.kind() {
        "word" | "number" => bare(shell, source),
        "raw_string" => Word::plain(source.trim_matches('\'').to_owned()),
        "string" => double_quoted(shell, node, script),
        "command_name" | "concatenation" => {
            let mut whole = Word::plain(String::new());
            for part in node.named_children(&mut node.walk()) {
                let part = word(shell, part, script);
                whole.text += &part.text;
                whole.known &= part.known;
                whole.glob |= part.glob;
            }
            whole
        }
        "command_substitution" if source.contains("git rev-parse --show-toplevel") => {
            shell.repository().map_or_else(Word::unknown, |git| Word::plain(path_text(&git.top)))
        }
        kind if kind.ends_with("expansion") => {
            let name = source.trim().trim_matches(['$', '{', '}']);
            shell.variable(name).map_or_else(unknown, Word::plain)
        }
        _ => unknown(),
    }
}

fn bare(shell: &Shell, source: &str) -> Word {
    let mut text = source.to_owned();
    if let Some(rest) = source.strip_prefix('~')
        && (rest.is_empty() || rest.starts_with('/'))
        && let Some(home) = shell.variable("HOME")
    {
        text = home + rest;
    }
    Word {
        text: unescape(&text, |_| true),
        known: !source.contains('{'),
        glob: source.contains(['*', '?']) && !source.contains('\\'),
    }
}

fn double_quoted(shell: &Shell, node: Node, script: &str) -> Word {
    let literal =
        |from: usize, to: usize| unescape(script.get(from..to).unwrap_or_default(), |c| "$`\"\\\n".contains(c));
    let mut whole = Word::plain(String::new());
    let mut at = node.start_byte() + 1;
    for part in node.named_children(&mut node.walk()).filter(|part| part.kind() != "string_content") {
        let value = word(shell, part, script);
        // The grammar counts the space in front of an expansion as a part of it.
        let space = script.get(part.byte_range()).map_or(0, |text| text.len() - text.trim_start().len());
        whole.text += &literal(at, part.start_byte() + space);
        whole.text += &value.text;
        whole.known &= value.known;
        at = part.end_byte();
    }
    whole.text += &literal(at, node.end_byte().saturating_sub(1));
    whole
}

/// Takes the backslash from in front of each character that `escapable` accepts.
fn unescape(text: &str, escapable: impl Fn(char) -> bool) -> String {
    let mut plain = String::new();
    let mut chars = text.chars().peekable();
    while let Some(c) = chars.next() {
        match chars.next_if(|&next| c == '\\' && escapable(next)) {
            Some('\n') => {}
            escaped => plain.push(escaped.unwrap_or(c)),
        }
    }
    plain
}
