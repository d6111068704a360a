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

pub fn read(shell: &Shell, program: &str, words: &[Word], said: &str, effects: &mut Vec<Effect>) {
    let valued: &[&str] = match program {
        "cp" | "ln" | "install" | "rsync" => &["-t", "--target-directory", "-m"],
        "sed" | "gsed" | "perl" | "ruby" => &["-e"],
        "truncate" => &["-s", "--size", "-r"],
        "sort" | "curl" => &["-o", "--output"],
        "wget" => &["-O"],
        "patch" => &["-i", "-p", "-d"],
        _ => &[],
    };
    let args = Arguments::of(words, valued);
    let paths = args.paths(0);
    let mut each = |action: Action, paths: &[Word]| {
        paths
            .iter()
            .for_each(|path| shell.add_file(said, action.clone(), path, effects))
    };
    let text = if let Input::Text(text) = &shell.input {
        Some(text.clone())
    } else {
        None
    };
    match program {
        _ if args.has(&["--help", "--version", "--dry-run", "--check"]) => {}
        "cp" | "install" | "rsync" => shell.copy(&args, false, said, effects),
        "ln" if args.has(&["-f", "--force"]) => shell.copy(&args, true, said, effects),
        "tee" if args.has(&["-a", "--append"]) => each(Action::Change, &paths),
        "tee" => paths
            .iter()
            .for_each(|path| shell.overwrite(said, path, text.clone(), &[], effects)),
        "truncate"
            if args
                .value(&["-s", "--size"])
                .is_some_and(|size| size.text.starts_with('+')) =>
        {
            each(Action::Change, &paths)
        }
        "truncate" => each(Action::Overwrite(None), &paths),
        "dd" => {
            let target = paths.iter().find_map(|word| {
                Some(Word {
                    text: word.text.strip_prefix("of=")?.into(),
                    ..word.clone()
                })
            });
            each(
                if said.contains("notrunc") {
                    Action::Change
                } else {
                    Action::Overwrite(None)
                },
                target.as_slice(),
            );
        }
        "sponge" => each(Action::Change, &paths),
        "touch" => each(Action::Mention, &paths),
        "sort" | "curl" | "wget" => {
            for &target in &args.values(valued) {
                let sorts_itself = paths.iter().any(|path| path.text == target.text);
                each(
                    if sorts_itself {
                        Action::Change
                    } else {
                        Action::Overwrite(None)
                    },
                    std::slice::from_ref(target),
                );
            }
        }
        "sed" | "gsed" | "perl" | "ruby" if args.has(&["-i", "--in-place"]) => {
            let is_file =
                |path: &&Word| path.glob || shell.file(path).is_some_and(|file| file.is_file());
            each(
                Action::Change,
                &paths.iter().filter(is_file).cloned().collect::<Vec<_>>(),
            );
        }
        "patch" => patches::read(
            shell,
            args.value(&["-i"]),
            args.has(&["-R", "--reverse"]),
            said,
            effects,
        ),
        _ if is_one_of(FORMATTERS, program) => {
            let fixes = args.has(&FIXING)
                || ["black", "isort", "rustfmt"].contains(&program)
                || said.contains(" format");
            each(Action::Change, if fixes { &paths } else { &[] });
        }
        _ if is_one_of(INTERPRETERS, program) => {
            each(Action::Mention, &named_in(&text.unwrap_or(said.to_owned())))
        }
        _ => {}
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
