//! A word as the shell would hand it over, as far as that can be known without running anything.

use super::listings;
use super::state::{Input, Shell};
use super::words::Word;
use jkz_proto::names::path_text;
use tree_sitter::Node;

/// A word is read with so many pairs of braces, and so many words that they give.
const BRACES: usize = 4;
const BRACED_WORDS: usize = 64;

/// The words that one argument gives: several for braces, and for a listing of files.
pub fn words(shell: &Shell, node: Node, script: &str) -> Vec<Word> {
    let source = script.get(node.byte_range()).unwrap_or_default();
    if node.kind() == "command_substitution"
        && let Some(Input::Paths(paths)) = node
            .named_child(0)
            .map(|inner| listings::output(shell, inner, script))
    {
        return or_none(paths);
    }
    if (node.kind().ends_with("expansion") || source.ends_with("[@]}\""))
        && let Some(listed) = shell.variable(&format!(
            "{}[@]",
            source
                .trim()
                .trim_matches(['$', '{', '}', '"'])
                .trim_end_matches("[@]")
        ))
    {
        return or_none(
            listed
                .text
                .lines()
                .map(|name| Word::plain(name.into()))
                .collect(),
        );
    }
    if source.contains('{') && !source.contains(['$', '"', '\'', '`']) {
        let words = unbraced(source);
        shell.stops_if(
            words.len() > BRACED_WORDS
                || source.matches('{').count() > BRACES && source.contains(','),
        );
        return words.iter().map(|text| bare(shell, text)).collect();
    }
    vec![word(shell, node, script)]
}

/// No paths at all would mean the whole worktree, so an empty listing gives a name that no file has.
pub fn or_none(paths: Vec<Word>) -> Vec<Word> {
    if paths.is_empty() {
        vec![Word::plain("(no files)".into())]
    } else {
        paths
    }
}

fn unbraced(text: &str) -> Vec<String> {
    let inner = text
        .find('}')
        .and_then(|end| Some((text[..end].rfind('{')?, end)));
    let Some((start, end)) = inner.filter(|&(start, end)| text[start..end].contains(',')) else {
        return vec![text.into()];
    };
    let with = |choice: &str| unbraced(&[&text[..start], choice, &text[end + 1..]].concat());
    if text.matches('{').count() > BRACES {
        return vec![text.into()];
    }
    text[start + 1..end]
        .split(',')
        .flat_map(with)
        .take(BRACED_WORDS + 1)
        .collect()
}

pub fn word(shell: &Shell, node: Node, script: &str) -> Word {
    let source = script.get(node.byte_range()).unwrap_or_default();
    let unknown = || Word {
        text: source.trim().to_owned(),
        ..Word::default()
    };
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
        "command_substitution" if source.contains("git rev-parse --show-toplevel") => shell
            .repository()
            .map_or_else(Word::unknown, |git| Word::plain(path_text(&git.top))),
        "command_substitution" if source == "$(pwd)" => {
            shell.variable("PWD").unwrap_or_else(unknown)
        }
        // Its name does not matter, as long as it is the same wherever it is used.
        "command_substitution" if ["$(mktemp)", "$(mktemp -d)"].contains(&source) => {
            Word::plain(format!("/(temporary {})", node.start_byte()))
        }
        kind if kind.ends_with("expansion") => {
            let name = source.trim().trim_matches(['$', '{', '}']);
            shell.variable(name).unwrap_or_else(unknown)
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
        text = home.text + rest;
    }
    Word {
        text: unescape(&text, |_| true),
        known: !source.contains('{') || source.contains("{}"),
        glob: source.contains(['*', '?', '[']) && !source.contains('\\'),
    }
}

fn double_quoted(shell: &Shell, node: Node, script: &str) -> Word {
    let literal = |from: usize, to: usize| {
        unescape(script.get(from..to).unwrap_or_default(), |c| {
            "$`\"\\\n".contains(c)
        })
    };
    let mut whole = Word::plain(String::new());
    let mut at = node.start_byte() + 1;
    for part in node
        .named_children(&mut node.walk())
        .filter(|part| part.kind() != "string_content")
    {
        let value = word(shell, part, script);
        // The grammar counts the space in front of an expansion as a part of it.
        let space = script
            .get(part.byte_range())
            .map_or(0, |text| text.len() - text.trim_start().len());
        whole.text += &literal(at, part.start_byte() + space);
        whole.text += &value.text;
        whole.known &= value.known;
        // A loop's variable stands for every file that its pattern gives.
        whole.glob |= value.glob;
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
