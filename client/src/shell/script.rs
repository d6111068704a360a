//! Walking a script's syntax tree, command by command.

use super::state::{DEPTH, Setting, Shell};
use super::words::{Word, joined};
use super::{expand, git};
use jkz_proto::event::{Action, Effect, Scope};
use tree_sitter::{Node, Parser};

/// A longer command is let through unread.
const COMMAND_BYTES: usize = 256 << 10;
/// Reading stops after so many effects.
const EFFECTS: usize = 32;

pub fn effects(command: &str, setting: &Setting) -> Vec<Effect> {
    let mut effects = Vec::new();
    read_script(&mut Shell::new(setting), command, &mut effects);
    effects.truncate(EFFECTS);
    effects
}

/// Whether a script has any word that is worth a parser's time.
pub fn may_have_effects(script: &str) -> bool {
    if script.len() > COMMAND_BYTES {
        return false;
    }
    let mut words = script.split(|c: char| !c.is_alphanumeric() && c != '-').filter(|word| !word.is_empty()).peekable();
    while let Some(word) = words.next() {
        match word {
            "git" if words.peek().is_some_and(|next| git::is_harmless(next)) => {}
            "git" | "rm" | "mv" | "-delete" | "unlink" | "checkout" => return true,
            _ => {}
        }
    }
    false
}

fn read_script(shell: &mut Shell, script: &str, effects: &mut Vec<Effect>) {
    if !may_have_effects(script) {
        return;
    }
    let mut parser = Parser::new();
    if parser.set_language(&tree_sitter_bash::LANGUAGE.into()).is_ok()
        && let Some(tree) = parser.parse(script, None)
    {
        walk(shell, tree.root_node(), script, effects);
    }
}

fn walk(shell: &mut Shell, node: Node, script: &str, effects: &mut Vec<Effect>) {
    if shell.depth > DEPTH || effects.len() > EFFECTS || node.kind() == "function_definition" {
        return;
    }
    let mut subshell;
    let shell = if matches!(node.kind(), "subshell" | "command_substitution" | "process_substitution" | "pipeline") {
        subshell = shell.clone();
        &mut subshell
    } else {
        shell
    };
    shell.depth += 1;
    for child in children(node) {
        walk(shell, child, script, effects);
    }
    match node.kind() {
        "command" => {
            let mut parts = Vec::from_iter(node.child_by_field_name("name"));
            parts.extend(node.children_by_field_name("argument", &mut node.walk()));
            let words: Vec<Word> = parts.into_iter().map(|part| expand::word(shell, part, script)).collect();
            read_command(shell, &words, effects);
        }
        "variable_assignment" if node.parent().is_none_or(|parent| parent.kind() != "command") => {
            assign(shell, node, script)
        }
        _ => {}
    }
    shell.depth -= 1;
}

/// A node's children. A long list of `&&` nests to the left, and comes out flat so that it does not count as deep.
fn children(mut node: Node) -> Vec<Node> {
    let mut last_first = Vec::new();
    loop {
        let own: Vec<Node> = node.named_children(&mut node.walk()).collect();
        match own.split_first() {
            Some((first, rest)) if node.kind() == "list" && first.kind() == "list" => {
                last_first.extend(rest.iter().rev());
                node = *first;
            }
            _ => return own.into_iter().chain(last_first.into_iter().rev()).collect(),
        }
    }
}

fn assign(shell: &mut Shell, node: Node, script: &str) {
    let Some(name) = node.child_by_field_name("name").and_then(|name| script.get(name.byte_range())) else { return };
    match node.child_by_field_name("value").map(|value| expand::word(shell, value, script)) {
        Some(value) if value.known => shell.variables.insert(name.to_owned(), value.text),
        _ => shell.variables.remove(name),
    };
}

fn read_command(shell: &mut Shell, words: &[Word], effects: &mut Vec<Effect>) {
    let Some((program, args)) = words.split_first() else { return };
    if shell.depth > DEPTH {
        return;
    }
    let mut inner = shell.clone();
    inner.depth += 1;
    match program.text.rsplit('/').next().unwrap_or_default() {
        "cd" | "pushd" => {
            let dir = args.iter().find(|arg| arg.text == "-" || !arg.text.starts_with('-'));
            shell.enter(dir.unwrap_or(&Word::unknown()));
        }
        "popd" => shell.dir = None,
        "command" if args.first().is_some_and(|flag| flag.text.eq_ignore_ascii_case("-v")) => {}
        "sudo" | "env" | "command" | "exec" | "time" | "nice" | "nohup" | "timeout" | "builtin" => {
            read_command(&mut inner, wrapped(args), effects);
        }
        "xargs" => read_command(&mut inner, &[wrapped(args), &[Word::unknown()]].concat(), effects),
        "eval" => read_script(&mut inner, &joined(args), effects),
        "sh" | "bash" | "zsh" | "dash" | "ksh" => {
            let is_dash_c =
                |arg: &Word| arg.text.starts_with('-') && !arg.text.starts_with("--") && arg.text.contains('c');
            if let Some(at) = args.iter().position(is_dash_c)
                && let Some(script) = args.get(at + 1)
            {
                read_script(&mut inner, &script.text, effects);
            }
        }
        "git" => {
            if let Some(script) = git::read(&mut inner, args, effects) {
                // An alias may name itself, so each one counts as deep.
                inner.depth += 8;
                read_script(&mut inner, &script, effects);
            }
        }
        "rm" | "unlink" => shell.remove(args, &joined(words), effects),
        "mv" => shell.rename(args, &joined(words), effects),
        "gh" if joined(args).starts_with("pr checkout ") => {
            shell.add(&joined(words), Action::Switch(String::new()), &[], effects)
        }
        "find" if args.iter().any(|arg| matches!(arg.text.as_str(), "-delete" | "rm")) => {
            shell.add(&joined(words), Action::Discard(Scope::All), &[Word::unknown()], effects);
        }
        _ => {}
    }
}

/// The command that a wrapper such as `env` runs: what follows the wrapper's own options, settings and numbers.
fn wrapped(args: &[Word]) -> &[Word] {
    let is_own = |at: usize| {
        args[at].text.starts_with(|c: char| c == '-' || c.is_ascii_digit())
            || args[at].text.contains('=')
            || (at > 0 && matches!(args[at - 1].text.as_str(), "-u" | "-I" | "-s"))
    };
    let own = (0..args.len()).take_while(|&at| is_own(at)).count();
    &args[own..]
}
