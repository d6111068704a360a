//! What a shell command would do to uncommitted work, read from its syntax tree. Nothing is run.

mod git;
mod words;

pub use words::shell_word;

use jkz_proto::event::{Action, Effect, Scope};
use jkz_proto::files::{path_text, resolve};
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use tree_sitter::{Node, Parser};
use words::Word;

/// Past these the command is let through unread.
const COMMAND_BYTES: usize = 256 << 10;
const DEPTH: usize = 48;
const EFFECTS: usize = 32;

/// What a command inherits from those before it.
#[derive(Clone)]
struct Shell {
    /// None after a `cd` to somewhere that only the shell can work out.
    dir: Option<PathBuf>,
    /// Where the whole command starts.
    origin: PathBuf,
    variables: HashMap<String, String>,
    depth: usize,
}

pub fn effects(command: &str, cwd: &Path) -> Vec<Effect> {
    let mut effects = Vec::new();
    Shell { dir: Some(cwd.to_owned()), origin: cwd.to_owned(), variables: HashMap::new(), depth: 0 }
        .script(command, &mut effects);
    effects.truncate(EFFECTS);
    effects
}

/// Whether a script has any word that is worth a parser's time.
fn may_matter(script: &str) -> bool {
    let words: Vec<&str> =
        script.split(|c: char| !c.is_alphanumeric() && c != '-').filter(|word| !word.is_empty()).collect();
    let matters = |(at, word): (usize, &&str)| match *word {
        "git" => words.get(at + 1).is_none_or(|next| !git::is_harmless(next)),
        word => matches!(word, "rm" | "mv" | "-delete" | "unlink" | "checkout"),
    };
    words.iter().enumerate().any(matters)
}

impl Shell {
    fn script(&mut self, script: &str, effects: &mut Vec<Effect>) {
        if script.len() > COMMAND_BYTES || !may_matter(script) {
            return;
        }
        let mut parser = Parser::new();
        if let Some(tree) =
            parser.set_language(&tree_sitter_bash::LANGUAGE.into()).ok().and_then(|()| parser.parse(script, None))
        {
            self.walk(tree.root_node(), script, effects);
        }
    }

    fn walk(&mut self, node: Node, script: &str, effects: &mut Vec<Effect>) {
        if self.depth > DEPTH || effects.len() > EFFECTS || node.kind() == "function_definition" {
            return;
        }
        // A long list of `&&` nests to the left; it is walked as the flat list that it is.
        let (mut node, mut rest) = (node, Vec::new());
        while let Some(first) = node.named_child(0).filter(|first| node.kind() == "list" && first.kind() == "list") {
            rest.extend(node.named_children(&mut node.walk()).skip(1).collect::<Vec<_>>().into_iter().rev());
            node = first;
        }
        let mut apart =
            matches!(node.kind(), "subshell" | "command_substitution" | "process_substitution" | "pipeline")
                .then(|| self.clone());
        let shell = apart.as_mut().unwrap_or(self);
        shell.depth += 1;
        for child in node.named_children(&mut node.walk()).chain(rest.into_iter().rev()).collect::<Vec<_>>() {
            shell.walk(child, script, effects);
        }
        match node.kind() {
            "command" => {
                let parts = node
                    .child_by_field_name("name")
                    .into_iter()
                    .chain(node.children_by_field_name("argument", &mut node.walk()).collect::<Vec<_>>());
                let words: Vec<Word> = parts.map(|part| shell.word(part, script)).collect();
                shell.command(&words, effects);
            }
            "variable_assignment" if node.parent().is_none_or(|parent| parent.kind() != "command") => {
                shell.assign(node, script)
            }
            _ => {}
        }
        shell.depth -= 1;
    }

    fn assign(&mut self, node: Node, script: &str) {
        let Some(name) = node.child_by_field_name("name").and_then(|name| script.get(name.byte_range())) else {
            return;
        };
        match node.child_by_field_name("value").map(|value| self.word(value, script)).filter(|value| value.known) {
            Some(value) => self.variables.insert(name.to_owned(), value.text),
            None => self.variables.remove(name),
        };
    }

    fn enter(&mut self, dir: &Word) {
        let from = self.dir.clone().or_else(|| dir.text.starts_with('/').then(PathBuf::new));
        self.dir = from.filter(|_| dir.known && dir.text != "-").map(|from| resolve(&from.join(&dir.text)));
    }

    fn command(&mut self, words: &[Word], effects: &mut Vec<Effect>) {
        let Some((program, args)) = words.split_first().filter(|_| self.depth <= DEPTH) else { return };
        let name = program.text.rsplit('/').next().unwrap_or_default();
        let joined = |words: &[Word]| words.iter().map(|word| word.text.as_str()).collect::<Vec<_>>().join(" ");
        // Skips a wrapper's own options, settings and numbers.
        let wrapped = || {
            let own = |at: usize| {
                args[at].text.starts_with(|c: char| c == '-' || c.is_ascii_digit())
                    || args[at].text.contains('=')
                    || (at > 0 && matches!(args[at - 1].text.as_str(), "-u" | "-I" | "-s"))
            };
            &args[(0..args.len()).take_while(|&at| own(at)).count()..]
        };
        let mut inner = Self { depth: self.depth + 1, ..self.clone() };
        match name {
            "cd" | "pushd" => self.enter(
                args.iter().find(|arg| arg.text == "-" || !arg.text.starts_with('-')).unwrap_or(&Word::unknown()),
            ),
            "popd" => self.dir = None,
            "command" if args.first().is_some_and(|flag| flag.text.eq_ignore_ascii_case("-v")) => {}
            "sudo" | "env" | "command" | "exec" | "time" | "nice" | "nohup" | "timeout" | "builtin" => {
                inner.command(wrapped(), effects)
            }
            "xargs" => inner.command(&[wrapped(), &[Word::unknown()]].concat(), effects),
            "eval" => inner.script(&joined(args), effects),
            "sh" | "bash" | "zsh" | "dash" | "ksh" => {
                let flag = args
                    .iter()
                    .position(|arg| arg.text.starts_with('-') && !arg.text.starts_with("--") && arg.text.contains('c'));
                flag.and_then(|at| args.get(at + 1)).into_iter().for_each(|script| inner.script(&script.text, effects));
            }
            "git" => git::read(inner, args, effects),
            "rm" | "unlink" => self.remove(args, &joined(words), effects),
            "mv" => self.rename(args, &joined(words), effects),
            "gh" if joined(args).starts_with("pr checkout ") => {
                self.add(&joined(words), Action::Switch(String::new()), &[], effects)
            }
            "find" if args.iter().any(|arg| matches!(arg.text.as_str(), "-delete" | "rm")) => {
                self.add(&joined(words), Action::Discard(Scope::All), &[Word::unknown()], effects)
            }
            _ => {}
        }
    }

    /// Adds an effect on `paths` as git reads them, or on the whole worktree if there are none.
    fn add(&self, words: &str, action: Action, paths: &[Word], effects: &mut Vec<Effect>) {
        let dir = self.dir.as_ref().unwrap_or(&self.origin);
        let certain = self.dir.is_some() && paths.iter().all(|path| path.known);
        let paths = if certain { paths.iter().flat_map(Word::pathspecs).collect() } else { Vec::new() };
        let words = jkz_proto::text::line(words, 120);
        match effects.last_mut().filter(|last| {
            last.words == words
                && last.action == action
                && last.dir == path_text(dir)
                && last.certain
                && certain
                && !paths.is_empty()
        }) {
            Some(last) => last.paths.extend(paths),
            None => effects.push(Effect { dir: path_text(dir), words, action, paths, certain }),
        }
    }

    /// A move takes its sources from their place, and replaces a file that has its target's name.
    fn rename(&self, args: &[Word], words: &str, effects: &mut Vec<Effect>) {
        let args = words::Arguments::of(args, &["-t", "--target-directory"]);
        let mut paths = args.paths(0);
        let is_folder = |target: &Word| self.dir.as_ref().is_none_or(|dir| dir.join(&target.text).is_dir());
        paths.pop_if(|target| !args.has(&["-t", "--target-directory"]) && is_folder(target));
        self.remove(&[&["-r", "--"].map(|flag| Word::plain(flag.into()))[..], &paths].concat(), words, effects);
    }

    fn remove(&self, args: &[Word], words: &str, effects: &mut Vec<Effect>) {
        let args = words::Arguments::of(args, &[]);
        let recursive = args.has(&["-r", "-R", "--recursive"]);
        for target in args.operands.iter().chain(&args.after_dashes).filter(|_| !args.has(&["--help"])) {
            let Some(path) = self.dir.as_ref().map(|dir| dir.join(&target.text)).filter(|_| target.known) else {
                self.add(words, Action::Discard(Scope::All), &[Word::unknown()], effects);
                continue;
            };
            let is_folder = path.symlink_metadata().is_ok_and(|found| found.is_dir());
            let path = if is_folder { resolve(&path) } else { path };
            // The effect is told from the nearest folder, so that it is judged in the worktree that it hits.
            let Some(folder) =
                path.ancestors().skip(1).find(|folder| folder.is_dir()).filter(|_| recursive || !is_folder)
            else {
                continue;
            };
            let name = Word { text: path_text(path.strip_prefix(folder).unwrap_or(&path)), ..target.clone() };
            let specs = if name.glob {
                name.pathspecs().into_iter().take(1 + usize::from(recursive)).collect()
            } else {
                vec![format!(":(literal){}", name.text)]
            };
            let specs: Vec<Word> = specs.into_iter().map(Word::plain).collect();
            Self { dir: Some(folder.to_owned()), ..self.clone() }.add(
                words,
                Action::Discard(Scope::All),
                &specs,
                effects,
            );
            if is_folder {
                Self { dir: Some(path), ..self.clone() }.add(words, Action::RemoveWorktree, &[], effects);
            }
        }
    }
}
