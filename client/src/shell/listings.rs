//! What a command would print, where that is a text or a list of files that can be known without running it.
//!
//! Git's listings come from calls of jkz's own, with none of the user's options but those that are named here.

use super::redirects::heredoc;
use super::script::command_words;
use super::state::{Input, Shell};
use super::words::{Arguments, Word};
use super::{files, find};
use jkz_git::Git;
use jkz_proto::names::{path_text, text_path};
use jkz_system::rebuilt::{self, Folder};
use std::collections::BTreeSet;
use std::path::PathBuf;
use tree_sitter::Node;

const DIFF_OPTIONS: &str = "--name-only --cached --staged --diff-filter --relative -z --no-renames";
const LS_FILES_OPTIONS: &str =
    "-m --modified -o --others -d --deleted -c --cached -i --ignored --exclude-standard -z";
/// A longer listing is cut to the files that have changes.
const LISTED_FILES: usize = 200;
const IGNORED_FILES: usize = 500;

pub fn output(shell: &Shell, node: Node, script: &str) -> Input {
    match node.kind() {
        "pipeline" => node
            .named_children(&mut node.walk())
            .fold(Input::Unknown, |input, part| {
                let mut shell = shell.clone();
                shell.input = input;
                output(&shell, part, script)
            }),
        "redirected_statement" => {
            let mut shell = shell.clone();
            shell.input = heredoc(&shell, node, script).unwrap_or(shell.input.clone());
            node.child_by_field_name("body")
                .map_or(Input::Unknown, |body| output(&shell, body, script))
        }
        "command" => of_command(shell, &command_words(shell, node, script)).unwrap_or_default(),
        _ => Input::Unknown,
    }
}

fn of_command(shell: &Shell, words: &[Word]) -> Option<Input> {
    if words.iter().any(|word| !word.known) {
        return None;
    }
    let (program, args) = words.split_first()?;
    let texts: Vec<&str> = args.iter().map(|arg| arg.text.as_str()).collect();
    Some(match (program.text.as_str(), &texts[..], &shell.input) {
        ("git", [name, ..], _) => of_git(shell, name, &args[1..])?,
        ("find", ..) => Input::Paths(find::read(shell, args)?.printed?),
        ("ls", ..) if !args.is_empty() && args.iter().all(|arg| arg.glob) => {
            Input::Paths(args.to_vec())
        }
        ("cat" | "tee", [], input) | ("sort" | "uniq" | "tr", _, input @ Input::Paths(_)) => {
            input.clone()
        }
        ("cat", [_], _) => Input::Text(files::read_text(&shell.file(&args[0])?)?),
        ("echo", ..) if texts.iter().all(|text| !text.starts_with('-')) => {
            Input::Text(texts.join(" ") + "\n")
        }
        (":" | "true", ..) => Input::Text(String::new()),
        ("grep" | "egrep", _, Input::Paths(paths)) => Input::Paths(matching(paths, args)?),
        // These take the names out of the rows of `git status --short`.
        ("awk", ["{print $2}" | "{ print $2 }" | "{print $NF}"], Input::Text(rows))
        | ("cut", ["-c4-"] | ["-c", "4-"], Input::Text(rows)) => Input::Paths(
            rows.lines()
                .filter_map(|row| row.get(3..))
                .map(|name| Word::plain(name.into()))
                .collect(),
        ),
        _ => return None,
    })
}

fn matching(paths: &[Word], args: &[Word]) -> Option<Vec<Word>> {
    let args = Arguments::of(args, &[]);
    let [pattern] = &args.operands[..] else {
        return None;
    };
    // Where the kinds of expression differ, the pattern is not understood.
    let differs = !args.has(&["-E"]) && pattern.text.contains(['(', '|', '+', '?', '{']);
    if !args.has_only("-v -E -z") || differs || paths.iter().any(|path| path.glob) {
        return None;
    }
    let pattern = regex::bytes::RegexBuilder::new(&pattern.text)
        .unicode(false)
        .build()
        .ok()?;
    Some(
        paths
            .iter()
            .filter(|path| pattern.is_match(path.text.as_bytes()) != args.has(&["-v"]))
            .cloned()
            .collect(),
    )
}

pub fn submodules(git: &Git) -> Vec<PathBuf> {
    let list = || {
        git.call(&[
            "config",
            "-z",
            "-f",
            ".gitmodules",
            "--get-regexp",
            r"\.path$",
        ])
        .fields()
        .ok()
    };
    let rows = git
        .top
        .join(".gitmodules")
        .exists()
        .then(list)
        .flatten()
        .unwrap_or_default();
    let paths = rows.iter().filter_map(|row| Some(row.split_once('\n')?.1));
    paths
        .filter(|path| jkz_system::files::is_plain_relative(path) && *path != ".")
        .map(|path| git.top.join(path))
        .collect()
}

/// The files with uncommitted changes, and the first so many ignored ones that no build makes.
pub fn files_at_stake(git: &Git) -> Option<Vec<PathBuf>> {
    let mut open: Vec<PathBuf> = git
        .ignored()
        .ok()?
        .iter()
        .map(|name| git.top.join(text_path(name)))
        .collect();
    let mut ignored = BTreeSet::new();
    while let Some(path) = open.pop().filter(|_| ignored.len() < IGNORED_FILES) {
        if path.is_symlink() || !path.is_dir() {
            let is_made = rebuilt::is_file(&path.file_name().unwrap_or_default().to_string_lossy());
            ignored.extend((!is_made).then_some(path));
        } else if rebuilt::folder(&path) == Folder::Other && !path.join(".git").exists() {
            open.extend(
                std::fs::read_dir(path)
                    .into_iter()
                    .flatten()
                    .flatten()
                    .map(|entry| entry.path()),
            );
        }
    }
    Some(changed_files(git)?.into_iter().chain(ignored).collect())
}

/// The files with uncommitted changes, also in submodules.
fn changed_files(git: &Git) -> Option<Vec<PathBuf>> {
    let changed = git
        .status()
        .ok()?
        .dirty
        .into_iter()
        .map(|dirty| git.top.join(text_path(&dirty.path)));
    let within = |path: &PathBuf| {
        if path.is_symlink() {
            return None;
        }
        changed_files(&Git::at(path_text(path).trim_end_matches('/'))?)
    };
    Some(
        changed
            .chain(submodules(git))
            .flat_map(|path| within(&path).unwrap_or(vec![path]))
            .collect(),
    )
}

fn of_git(shell: &Shell, name: &str, words: &[Word]) -> Option<Input> {
    let args = Arguments::of(words, &[]);
    let (git, dir) = (shell.repository()?, shell.dir.as_ref()?);
    let call = match name {
        "diff" if !args.has(&["--name-only"]) => {
            let is_path = |word: &Word| shell.file(word).is_some_and(|file| file.exists());
            let is_plain = args.has_only("--binary --no-color")
                && args
                    .operands
                    .iter()
                    .all(|word| is_path(word) || word.text == "HEAD");
            return is_plain.then(|| {
                Input::Diff(
                    args.paths(0)
                        .into_iter()
                        .filter(|word| word.text != "HEAD")
                        .collect(),
                )
            });
        }
        "diff" if args.has_only(DIFF_OPTIONS) => {
            git.call(&["diff", "-z", "--no-ext-diff", "--no-textconv"])
        }
        "ls-files" if args.has_only(LS_FILES_OPTIONS) => git.call(&["ls-files", "-z"]),
        "status"
            if args.has_only("--porcelain -s --short")
                && args.has(&["--porcelain", "-s", "--short"]) =>
        {
            let rows = git
                .status()
                .ok()?
                .dirty
                .into_iter()
                .map(|dirty| format!("{} {}\n", dirty.code, dirty.path));
            return (*dir == git.top && args.paths(0).is_empty())
                .then(|| Input::Text(rows.collect()));
        }
        _ => return None,
    };
    let mut names = call
        .args(&words.iter().map(|word| &word.text).collect::<Vec<_>>())
        .dir(dir)
        .fields()
        .ok()?;
    if names.len() > LISTED_FILES {
        let changed: std::collections::HashSet<String> = files_at_stake(&git)?
            .iter()
            .map(|file| path_text(file))
            .collect();
        names.retain(|name| changed.contains(&path_text(&dir.join(name))));
    }
    Some(Input::Paths(names.into_iter().map(Word::plain).collect()))
}
