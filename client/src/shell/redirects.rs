//! What a statement's redirections read and write.

use super::script::children;
use super::state::{Input, Shell};
use super::words::Word;
use super::{expand, files, listings};
use jkz_proto::event::{Action, Effect};
use std::path::PathBuf;
use tree_sitter::Node;

fn redirects<'t>(node: Node<'t>) -> Vec<Node<'t>> {
    let own = children(node)
        .into_iter()
        .filter(|child| child.kind().ends_with("_redirect"));
    own.flat_map(|one| {
        [one].into_iter().chain(
            children(one)
                .into_iter()
                .filter(|inner| inner.kind() == "file_redirect"),
        )
    })
    .collect()
}

fn operator<'s>(redirect: Node, script: &'s str) -> &'s str {
    let sign = redirect
        .children(&mut redirect.walk())
        .find(|child| !child.is_named());
    sign.map_or("", |sign| &script[sign.byte_range()])
}

/// What the statement's own redirections give it to read.
pub fn heredoc(shell: &Shell, node: Node, script: &str) -> Option<Input> {
    redirects(node)
        .into_iter()
        .find_map(|redirect| match operator(redirect, script) {
            "<<" | "<<-" => {
                let body = children(redirect)
                    .into_iter()
                    .find(|part| part.kind() == "heredoc_body")?;
                // The grammar leaves the first line's indentation out.
                let start = script[..body.start_byte()]
                    .rfind('\n')
                    .map_or(body.start_byte(), |at| at + 1);
                Some(Input::Text(script[start..body.end_byte()].into()))
            }
            "<" => {
                let source = redirect.child_by_field_name("destination")?;
                if source.kind() == "process_substitution"
                    && let Some(inner) = source.named_child(0)
                {
                    return Some(listings::output(shell, inner, script));
                }
                let file = shell.file(&expand::word(shell, source, script))?;
                files::read_text(&file).map(Input::Text)
            }
            _ => None,
        })
}

/// Adds the effects of the redirections of `node`, which take what `command` prints.
pub fn write_outputs(
    shell: &Shell,
    node: Node,
    command: Node,
    script: &str,
    effects: &mut Vec<Effect>,
) {
    for redirect in redirects(node) {
        // Zsh spells a forced redirection with a `!`.
        let mut cursor = redirect.walk();
        let mut destinations = redirect.children_by_field_name("destination", &mut cursor);
        let Some(target) = destinations.find(|word| &script[word.byte_range()] != "!") else {
            continue;
        };
        let (target, said) = (
            expand::word(shell, target, script),
            &script[redirect.byte_range()],
        );
        let target = Word {
            text: target.text.trim_start_matches('!').into(),
            ..target
        };
        match operator(redirect, script) {
            _ if target.text.starts_with("/dev/") => {}
            ">&" if target.text == "-" || target.text.parse::<u8>().is_ok() => {}
            ">>" | "&>>" => {
                let text = &script[command.byte_range()];
                let is_spelt_out = text == "cat"
                    || text.starts_with("cat <")
                    || (["echo", "printf"].iter().any(|name| text.starts_with(name))
                        && !text.contains("$("));
                let action = if is_spelt_out {
                    Action::Change
                } else {
                    Action::Produce
                };
                shell.add_file(said, action, &target, effects)
            }
            ">" | ">|" | "&>" | ">&" => {
                let is_simple = ["cat", "echo", "git diff"]
                    .iter()
                    .any(|name| script[command.byte_range()].starts_with(name))
                    && !said.starts_with('2');
                let inputs = redirects(node).into_iter().chain([command]);
                let sources: Vec<PathBuf> = inputs
                    .flat_map(|part| named_files(shell, part, script))
                    .collect();
                // The shell empties the file before the command can read it.
                let reads_it = named_files(shell, command, script)
                    .iter()
                    .any(|file| Some(file) == shell.file(&target).as_ref());
                let text = match is_simple.then(|| listings::output(shell, command, script)) {
                    Some(Input::Text(text)) if !reads_it => Some(text),
                    Some(Input::Diff(paths)) => {
                        shell
                            .earlier
                            .borrow_mut()
                            .diffs
                            .extend(shell.file(&target).map(|file| (file, paths)));
                        None
                    }
                    _ => None,
                };
                shell.overwrite(said, &target, text, &sources, effects);
            }
            _ => {}
        }
    }
}

/// The files that a statement's words could name, apart from those that it writes.
pub fn named_files(shell: &Shell, node: Node, script: &str) -> Vec<PathBuf> {
    let (mut files, mut open) = (Vec::new(), vec![node]);
    while let Some(node) = open.pop() {
        match node.kind() {
            "file_redirect" if operator(node, script) != "<" => {}
            "word" | "string" | "raw_string" | "concatenation" | "simple_expansion" => {
                files.extend(shell.file(&expand::word(shell, node, script)));
            }
            _ => open.extend(children(node)),
        }
    }
    files
}
