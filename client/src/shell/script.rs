//! Walking a script's syntax tree, command by command.

use super::redirects::{heredoc, named_files, write_outputs};
use super::state::{Input, Setting, Shell};
use super::words::{Arguments, Word, joined};
use super::{expand, find, git, listings, spellings, writers};
use jkz_proto::event::{Action, Effect, Scope};
use tree_sitter::{Node, Parser};

/// A hook passes on no more of a command.
const COMMAND_BYTES: usize = (4 << 20) - 4;
/// A longer command takes a while to parse.
const QUICK_BYTES: usize = 32 << 10;
/// Reading stops after this many effects.
const EFFECTS: usize = 1024;
/// A loop's body is read for at most this many values. Nested loops get fewer.
const LOOPED_VALUES: usize = 256;

pub fn effects(command: &str, setting: &Setting) -> Vec<Effect> {
    let (mut effects, mut shell) = (Vec::new(), Shell::new(setting));
    let is_too_long = command.len() > COMMAND_BYTES;
    if command.len() > QUICK_BYTES {
        (setting.before_slow_work)();
    }
    if setting.is_powershell {
        // Its expressions and blocks are beyond the grammar, and so is what a pipeline hands to a removal.
        let piped = command
            .split('|')
            .skip(1)
            .filter_map(|part| words_of(part).next());
        shell.stops_if(
            command.contains(['(', '{', '@'])
                || command.contains("$") && command.contains(" = ")
                || piped.into_iter().any(spellings::removes),
        );
        // A backslash parts folders there, and a backtick escapes.
        read_script(
            &mut shell,
            &command.replace('\\', "/").replace('`', "\\"),
            &mut effects,
        );
    } else if !is_too_long {
        read_script(&mut shell, command, &mut effects);
    }
    if is_too_long || (shell.earlier.borrow().is_cut_short && may_destroy(command)) {
        Shell::new(setting).add(command, Action::Unread, &[], &mut effects);
    }
    effects
}

fn words_of(script: &str) -> impl Iterator<Item = &str> {
    let words = script.split(|c: char| !c.is_alphanumeric() && c != '-');
    words.filter(|word| !word.is_empty())
}

/// Whether the script has a word with which commands destroy work, wherever that stands.
pub fn may_destroy(script: &str) -> bool {
    const WORDS: &str = "rm mv cp tee dd ln install rsync unlink -delete truncate reset checkout restore clean stash switch \
        rebase remove read-tree";
    let destroys = |word: &str| {
        WORDS.split_whitespace().any(|known| known == word) || spellings::may_destroy(word)
    };
    redirects_to_a_file(script) || words_of(script).any(destroys)
}

fn redirects_to_a_file(script: &str) -> bool {
    let is_a_file = |after: &str| {
        !["&1", "&2", "&-"]
            .iter()
            .any(|other| after.starts_with(other))
            && !after.trim_start_matches([' ', '>']).starts_with("/dev/")
    };
    script
        .match_indices('>')
        .any(|(at, _)| is_a_file(&script[at + 1..]))
}

/// A quick check for any word that could have an effect, so that most scripts need no parsing.
pub fn may_have_effects(script: &str) -> bool {
    if script.len() > COMMAND_BYTES || redirects_to_a_file(script) {
        return true;
    }
    let mut words = words_of(script).peekable();
    while let Some(word) = words.next() {
        match word {
            "git" if words.peek().is_some_and(|next| git::is_harmless(next)) => {}
            "python" | "python3" if words.peek() == Some(&"-m") => {}
            "git" | "rm" | "mv" | "-delete" | "unlink" | "checkout" | "co" | "--checkout"
            | "develop" | "sync" => return true,
            _ if writers::is_writer(word) || spellings::is_one(word) => return true,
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
    if parser
        .set_language(&tree_sitter_bash::LANGUAGE.into())
        .is_ok()
        && let Some(tree) = parser.parse(script, None)
    {
        walk(shell, tree.root_node(), script, effects);
    }
}

fn walk(shell: &mut Shell, node: Node, script: &str, effects: &mut Vec<Effect>) {
    if shell.is_too_deep()
        || shell.stops_if(effects.len() > EFFECTS)
        || node.kind() == "function_definition"
    {
        return;
    }
    let mut subshell;
    let shell = if matches!(
        node.kind(),
        "subshell" | "command_substitution" | "process_substitution" | "pipeline"
    ) {
        subshell = shell.clone();
        &mut subshell
    } else {
        shell
    };
    shell.depth += 1;
    match node.kind() {
        "pipeline" => walk_pipeline(shell, node, script, effects),
        "redirected_statement" => walk_redirected(shell, node, script, effects),
        "for_statement" | "while_statement" => walk_loop(shell, node, script, effects),
        _ => children(node)
            .into_iter()
            .for_each(|child| walk(shell, child, script, effects)),
    }
    match node.kind() {
        "command" => {
            let prefix = &script[node.start_byte()
                ..node
                    .child_by_field_name("name")
                    .map_or(node.start_byte(), |name| name.start_byte())];
            // With an index of its own, git leaves the shared one alone.
            if !prefix.contains("GIT_INDEX_FILE=") {
                read_command(shell, &command_words(shell, node, script), effects);
            }
            write_outputs(shell, node, node, script, effects);
            if script[node.byte_range()].starts_with("test ") {
                note_tested_files(shell, node, script);
            }
        }
        "command_substitution" => {
            let read = named_files(shell, node, script);
            shell.earlier.borrow_mut().captured.extend(read);
        }
        "test_command" => note_tested_files(shell, node, script),
        "variable_assignment"
            if node
                .parent()
                .is_none_or(|parent| parent.kind() != "command") =>
        {
            assign(shell, node, script)
        }
        _ => {}
    }
    shell.depth -= 1;
}

/// Notes the files of a test whose branch runs if they are missing, as in `[ ! -f x ]` or `[ -f x ] || …`.
fn note_tested_files(shell: &Shell, test: Node, script: &str) {
    let files = named_files(shell, test, script);
    let is_negated = script[test.byte_range()].contains('!')
        || script[test.end_byte()..].trim_start().starts_with("||");
    if is_negated {
        shell.earlier.borrow_mut().tested.extend(files);
    }
}

/// Working out a command's output may need git, so it is done only if the rest of the pipeline acts on that output.
fn acts_on_input(text: &str) -> bool {
    ["xargs", "while", "apply", "patch", "tee", "python", "node"]
        .iter()
        .any(|word| text.contains(word))
}

fn walk_pipeline(shell: &mut Shell, node: Node, script: &str, effects: &mut Vec<Effect>) {
    for part in children(node) {
        walk(&mut shell.clone(), part, script, effects);
        let is_wanted = acts_on_input(&script[part.end_byte()..node.end_byte()]);
        shell.input = if is_wanted {
            listings::output(shell, part, script)
        } else {
            Input::Unknown
        };
    }
}

/// The grammar attaches the redirection in `a && b > file` to the whole list, though it applies only to `b`.
/// It also makes whatever follows `<<EOF` on the line a child of the heredoc.
fn walk_redirected(shell: &mut Shell, node: Node, script: &str, effects: &mut Vec<Effect>) {
    let body = node.child_by_field_name("body");
    let mut commands = match body {
        Some(list) if list.kind() == "list" => children(list),
        Some(command) => vec![command],
        None => Vec::new(),
    };
    let last = commands.pop();
    for command in commands {
        walk(shell, command, script, effects);
    }
    let input = heredoc(shell, node, script).unwrap_or(shell.input.clone());
    let outer = std::mem::replace(&mut shell.input, input);
    if let Some(last) = last {
        walk(shell, last, script, effects);
    }
    write_outputs(shell, node, last.unwrap_or(node), script, effects);
    let output = last.map(|last| listings::output(shell, last, script));
    shell.input = match (&shell.input, output) {
        (Input::Text(_), Some(output)) => output,
        _ => Input::Unknown,
    };
    for child in children(node) {
        if Some(child) != body {
            walk(shell, child, script, effects);
        }
    }
    shell.input = outer;
}

/// Reads the body once for each value of the loop's variable, where those are known.
fn walk_loop(shell: &mut Shell, node: Node, script: &str, effects: &mut Vec<Effect>) {
    let body = node.child_by_field_name("body");
    for child in children(node) {
        if Some(child) != body {
            walk(shell, child, script, effects);
        }
    }
    let (name, values) = loop_variable(shell, node, script);
    let Some(body) = body else { return };
    // Where the body tests each value, only the shell knows which it acts on.
    let beyond_existence = ["[ -f ", "[ -e ", "test -f ", "test -e "]
        .iter()
        .fold(script[body.byte_range()].to_owned(), |body, test| {
            body.replace(&format!("if {test}"), "").replace(test, "")
        });
    let is_conditional = ["if ", "case ", "[ ", "grep -q", "test "]
        .iter()
        .any(|test| beyond_existence.contains(test));
    let most = LOOPED_VALUES >> (3 * shell.loops).min(8);
    shell.stops_if(values.len() > most);
    shell.loops += 1;
    for mut value in values.into_iter().take(most) {
        if is_conditional {
            value = Word::unknown();
        }
        shell.variables.insert(name.to_owned(), value);
        walk(shell, body, script, effects);
    }
    shell.loops -= 1;
}

/// The name and the values of the variable of a `for` or a `while read`. Any other loop gets one unknown value.
fn loop_variable<'s>(shell: &Shell, node: Node, script: &'s str) -> (&'s str, Vec<Word>) {
    if let Some(variable) = node.child_by_field_name("variable") {
        let mut values = Vec::new();
        for value in node.children_by_field_name("value", &mut node.walk()) {
            values.extend(expand::words(shell, value, script));
        }
        return (&script[variable.byte_range()], values);
    }
    if let Some(condition) = node.child_by_field_name("condition")
        && let Input::Paths(paths) = &shell.input
    {
        let condition = &script[condition.byte_range()];
        if condition.contains("read ") {
            let name = condition.rsplit(' ').next().unwrap_or_default();
            return (name, paths.clone());
        }
    }
    ("", vec![Word::unknown()])
}

/// A node's children. A long list of `&&` nests to the left, and comes out flat so that it does not count as deep.
pub fn children(mut node: Node) -> Vec<Node> {
    let mut last_first = Vec::new();
    loop {
        let own: Vec<Node> = node.named_children(&mut node.walk()).collect();
        match own.split_first() {
            Some((first, rest)) if node.kind() == "list" && first.kind() == "list" => {
                last_first.extend(rest.iter().rev());
                node = *first;
            }
            _ => {
                return own
                    .into_iter()
                    .chain(last_first.into_iter().rev())
                    .collect();
            }
        }
    }
}

fn assign(shell: &mut Shell, node: Node, script: &str) {
    let Some(name) = node
        .child_by_field_name("name")
        .and_then(|name| script.get(name.byte_range()))
    else {
        return;
    };
    let value = node.child_by_field_name("value");
    shell
        .variables
        .retain(|known, _| known.trim_end_matches("[@]") != name);
    let Some(value) = value else { return };
    match listed_value(shell, value, script) {
        Input::Paths(paths) if paths.iter().all(|path| path.known && !path.glob) => {
            let names: Vec<&str> = paths.iter().map(|path| path.text.as_str()).collect();
            let list = Word::plain(names.join("\n"));
            shell.variables.insert(format!("{name}[@]"), list);
        }
        _ => {
            let word = expand::word(shell, value, script);
            shell.variables.insert(name.to_owned(), word);
        }
    }
}

/// What a `$(…)` prints, or the items of an array.
fn listed_value(shell: &Shell, value: Node, script: &str) -> Input {
    match (value.kind(), value.named_child(0)) {
        ("command_substitution", Some(inner)) => listings::output(shell, inner, script),
        ("array", _) => {
            let mut items = Vec::new();
            for item in children(value) {
                items.extend(expand::words(shell, item, script));
            }
            Input::Paths(items)
        }
        _ => Input::Unknown,
    }
}

pub fn command_words(shell: &Shell, node: Node, script: &str) -> Vec<Word> {
    let mut parts = Vec::from_iter(node.child_by_field_name("name"));
    parts.extend(node.children_by_field_name("argument", &mut node.walk()));
    // The grammar takes the arguments that follow a redirection for more of its targets.
    let statement = node
        .parent()
        .filter(|parent| parent.kind() == "redirected_statement");
    for redirect in statement
        .map(children)
        .unwrap_or_default()
        .iter()
        .filter(|part| part.kind() == "file_redirect")
    {
        let is_forced = script[redirect.byte_range()].contains(">! ");
        parts.extend(
            redirect
                .children_by_field_name("destination", &mut redirect.walk())
                .skip(1 + usize::from(is_forced)),
        );
    }
    parts
        .into_iter()
        .flat_map(|part| expand::words(shell, part, script))
        .collect()
}

/// `command` with `files` in place of `mark`, or else after it.
fn with_files(command: &[Word], mark: &str, files: &[Word]) -> Vec<Word> {
    if command.iter().all(|word| !word.text.contains(mark)) {
        return [command, files].concat();
    }
    let filled = |word: &Word| match word.text.contains(mark) {
        true if word.text == mark => files.to_vec(),
        true => vec![Word {
            known: false,
            ..word.clone()
        }],
        false => vec![word.clone()],
    };
    command.iter().flat_map(filled).collect()
}

fn read_find(shell: &mut Shell, args: &[Word], said: &str, effects: &mut Vec<Effect>) {
    if !args
        .iter()
        .any(|arg| arg.text == "-delete" || arg.text.starts_with("-exec"))
    {
        return;
    }
    match find::read(shell, args) {
        Some(found) => {
            shell.remove(&found.deleted, said, effects);
            for (command, files) in &found.commands {
                read_command(shell, &with_files(command, "{}", files), effects);
            }
        }
        None if args
            .iter()
            .any(|arg| matches!(arg.text.as_str(), "-delete" | "rm")) =>
        {
            shell.add(
                said,
                Action::Discard(Scope::All),
                &[Word::unknown()],
                effects,
            );
        }
        None => {}
    }
}

fn read_command(shell: &mut Shell, words: &[Word], effects: &mut Vec<Effect>) {
    let Some((program, args)) = words.split_first() else {
        return;
    };
    if shell.is_too_deep() {
        return;
    }
    let mut inner = shell.clone();
    inner.depth += 1;
    let name = program
        .text
        .rsplit('/')
        .next()
        .unwrap_or_default()
        .trim_end_matches(".exe");
    if let Some(usual) = spellings::usual(name, args, shell.is_powershell()) {
        return read_command(shell, &usual, effects);
    }
    match name {
        "cd" | "pushd" => {
            let dir = args
                .iter()
                .find(|arg| arg.text == "-" || !arg.text.starts_with('-'));
            if name == "pushd" {
                shell.left_dirs.push(shell.dir.clone());
            }
            shell.enter(dir.unwrap_or(&Word::unknown()));
        }
        "popd" => shell.dir = shell.left_dirs.pop().flatten(),
        "command"
            if args
                .first()
                .is_some_and(|flag| flag.text.eq_ignore_ascii_case("-v")) => {}
        "sudo" | "env" | "command" | "exec" | "time" | "nice" | "nohup" | "timeout" | "builtin"
        | "npx" | "bunx" | "noglob" | "nocorrect" | "caffeinate" | "stdbuf" | "doas" | "arch" => {
            read_command(&mut inner, wrapped(args), effects);
        }
        "pnpm" | "yarn" | "npm"
            if args
                .first()
                .is_some_and(|verb| ["exec", "dlx"].contains(&verb.text.as_str())) =>
        {
            read_command(&mut inner, wrapped(&args[1..]), effects)
        }
        "gh" if joined(args) == "repo sync --force" => shell.add(
            &joined(words),
            Action::Discard(Scope::Tracked),
            &[],
            effects,
        ),
        "xargs" => read_xargs(&mut inner, args, effects),
        "eval" => read_script(&mut inner, &joined(args), effects),
        "sh" | "bash" | "zsh" | "dash" | "ksh" => {
            if let Some(script) = inline_script(args) {
                read_script(&mut inner, script, effects);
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
        "gh" if spellings::gh_switches(args) => {
            shell.add(&joined(words), Action::Switch(String::new()), &[], effects)
        }
        "find" => read_find(&mut inner, args, &joined(words), effects),
        name if writers::is_writer(name) => {
            writers::read(shell, name, args, &joined(words), effects)
        }
        _ => {}
    }
}

fn read_xargs(shell: &mut Shell, args: &[Word], effects: &mut Vec<Effect>) {
    let command = wrapped(args);
    let options = Arguments::of(&args[..args.len() - command.len()], &["-I", "-J"]);
    let mark = options.value(&["-I", "-J"]).map_or("\0", |mark| &mark.text);
    let files = match &shell.input {
        Input::Paths(paths) => expand::or_none(paths.clone()),
        Input::Text(text) => text
            .split_whitespace()
            .map(|name| Word::plain(name.into()))
            .collect(),
        _ => vec![Word::unknown()],
    };
    read_command(shell, &with_files(command, mark, &files), effects);
}

/// The script that follows a shell's `-c`, which may be joined with other options as in `-lc`.
fn inline_script(args: &[Word]) -> Option<&str> {
    let is_dash_c = |arg: &Word| {
        arg.text.starts_with('-') && !arg.text.starts_with("--") && arg.text.contains('c')
    };
    let at = args.iter().position(is_dash_c)?;
    Some(&args.get(at + 1)?.text)
}

/// The command that a wrapper such as `env` runs: what follows the wrapper's own options, settings and numbers.
fn wrapped(args: &[Word]) -> &[Word] {
    let is_own = |at: usize| {
        args[at]
            .text
            .starts_with(|c: char| c == '-' || c.is_ascii_digit())
            || args[at].text.contains('=')
            || (at > 0 && matches!(args[at - 1].text.as_str(), "-u" | "-I" | "-J" | "-s"))
    };
    let own = (0..args.len()).take_while(|&at| is_own(at)).count();
    &args[own..]
}
