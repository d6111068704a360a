//! Programs other than git that say which files they write.

use super::patches;
use super::state::{Input, Shell};
use super::words::{Arguments, Word};
use jkz_proto::event::{Action, Effect};

/// Each rewrites the files that it is given, at least with one of `FIXING`.
const FORMATTERS: &str =
    "black isort rustfmt ruff prettier eslint gofmt goimports clang-format biome";
const FIXING: [&str; 4] = ["--write", "--fix", "-w", "-i"];
const INTERPRETERS: &str = "python python3 node ruby perl deno bun php";
const OTHERS: &str =
    "cp install ln tee sponge truncate dd sed gsed sort patch touch rsync curl wget";
/// A script that has none of these is taken to write nothing.
const WRITING: [&str; 10] = [
    "write", "Write", "'w", "\"w", "'a'", "\"a\"", "unlink", "rename", "shutil", "dump(",
];
const MENTIONED_FILES: usize = 16;

fn is_one_of(names: &str, name: &str) -> bool {
    names.split_whitespace().any(|known| known == name)
}

pub fn is_writer(program: &str) -> bool {
    [FORMATTERS, INTERPRETERS, OTHERS]
        .iter()
        .any(|names| is_one_of(names, program))
}

/// The program's options that take a value.
fn valued_options(program: &str) -> &'static [&'static str] {
    match program {
        "cp" | "ln" | "install" => &["-t", "--target-directory", "-m"],
        "rsync" => &["-e", "--exclude", "--include"],
        "sed" | "gsed" | "perl" | "ruby" => &["-e"],
        "truncate" => &["-s", "--size", "-r"],
        "sort" | "curl" => &["-o", "--output"],
        "wget" => &["-O"],
        "patch" => &["-i", "-p", "-d"],
        _ => &[],
    }
}

pub fn read(shell: &Shell, program: &str, words: &[Word], line: &str, effects: &mut Vec<Effect>) {
    let args = Arguments::of(words, valued_options(program));
    if args.has(&["--help", "--version", "--dry-run", "--check"]) {
        return;
    }
    match program {
        "cp" | "install" | "rsync" => {
            shell.copy(&args, false, line, effects);
            if let Some(folder) = args.paths(0).last().filter(|_| args.has(&["--delete"])) {
                shell.add_file(line, Action::Wipe(false), folder, effects);
            }
        }
        "ln" if args.has(&["-f", "--force"]) => shell.copy(&args, true, line, effects),
        "tee" if !args.has(&["-a", "--append"]) => {
            for path in args.paths(0) {
                shell.overwrite(
                    line,
                    &path,
                    input_text(shell).map(str::to_owned),
                    &[],
                    effects,
                );
            }
        }
        "patch" => {
            let reverses = args.has(&["-R", "--reverse"]);
            patches::read(shell, args.value(&["-i"]), reverses, line, effects);
        }
        "sort" | "curl" | "wget" => {
            let inputs = args.paths(0);
            for output in args.values(valued_options(program)) {
                let is_also_input = inputs.iter().any(|input| input.text == output.text);
                shell.add_file(line, change_or_overwrite(is_also_input), output, effects);
            }
        }
        _ => {
            if let Some((action, paths)) = written_files(shell, program, &args, line) {
                for path in paths {
                    shell.add_file(line, action.clone(), &path, effects);
                }
            }
        }
    }
}

/// The action and its files, for a program that does the same to each file.
fn written_files(
    shell: &Shell,
    program: &str,
    args: &Arguments,
    line: &str,
) -> Option<(Action, Vec<Word>)> {
    let mut paths = args.paths(0);
    match program {
        "tee" | "sponge" => Some((Action::Change, paths)),
        "touch" => Some((Action::Mention, paths)),
        "truncate" => {
            let size = args.value(&["-s", "--size"]);
            let grows = size.is_some_and(|size| size.text.starts_with('+'));
            Some((change_or_overwrite(grows), paths))
        }
        "dd" => {
            let output = paths.iter().find_map(dd_output)?;
            Some((change_or_overwrite(line.contains("notrunc")), vec![output]))
        }
        "sed" | "gsed" | "perl" | "ruby" if args.has(&["-i", "--in-place"]) => {
            paths.retain(|path| path.glob || shell.file(path).is_some_and(|file| file.is_file()));
            Some((Action::Change, paths))
        }
        _ if is_one_of(FORMATTERS, program) => {
            let fixes = args.has(&FIXING)
                || ["black", "isort", "rustfmt"].contains(&program)
                || line.contains(" format");
            fixes.then_some((Action::Change, paths))
        }
        _ if is_one_of(INTERPRETERS, program) => {
            let script = input_text(shell).unwrap_or(line);
            Some((Action::Mention, named_in(script)))
        }
        _ => None,
    }
}

fn change_or_overwrite(keeps_content: bool) -> Action {
    if keeps_content {
        Action::Change
    } else {
        Action::Overwrite(None)
    }
}

/// The file in an `of=FILE` operand.
fn dd_output(operand: &Word) -> Option<Word> {
    Some(Word {
        text: operand.text.strip_prefix("of=")?.into(),
        ..operand.clone()
    })
}

/// The standard input, if it is a known text.
fn input_text<'a>(shell: &'a Shell) -> Option<&'a str> {
    match &shell.input {
        Input::Text(text) => Some(text),
        _ => None,
    }
}

/// The quoted words of a script that writes, where they look like paths.
fn named_in(script: &str) -> Vec<Word> {
    if !WRITING.iter().any(|word| script.contains(word)) {
        return Vec::new();
    }
    let parts: Vec<&str> = script.split(['"', '\'']).collect();
    let is_path = |text: &str| {
        text.len() < 300
            && !text.is_empty()
            && text
                .chars()
                .all(|c| c.is_alphanumeric() || "./_-@+[]".contains(c))
    };
    let is_argument = |before: &str| before.trim_end().ends_with(['(', '=', ',', '[', '/']);
    let named = parts
        .windows(3)
        .filter(|three| is_argument(three[0]) && is_path(three[1]));
    let (likely, other): (Vec<_>, Vec<_>) = named.partition(|three| three[1].contains(['.', '/']));
    let opened = other
        .into_iter()
        .filter(|three| three[0].ends_with("Path(") || three[0].ends_with("open("));
    opened
        .chain(likely)
        .take(MENTIONED_FILES)
        .map(|three| Word::plain(three[1].into()))
        .collect()
}
