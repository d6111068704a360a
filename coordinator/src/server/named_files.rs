//! The files that a command's words stand for.

use crate::hub::Hub;
use crate::model::forks;
use jkz_git::wildcard_matches;
use jkz_proto::RepoFile;
use jkz_proto::names::text_path;
use jkz_weave::evidence::steps;
use std::path::{Path, PathBuf};

/// So many steps, words of one, and files are looked at.
const MOST: usize = 32;
/// A pattern is matched against so many names.
const FOLDER_ENTRIES: usize = 5_000;
/// A loop over files most often prints them.
const READERS: &str = "cat head tail sed awk grep egrep rg ag less nl bat blame for";

/// The files that the command's steps print or search by name, whatever its other steps do.
pub fn files_read(hub: &Hub, command: &str, cwd: &str) -> Vec<RepoFile> {
    let (mut dir, mut paths) = (text_path(cwd), Vec::new());
    let lists_files = command.contains("git ls-files") || command.contains("find ");
    for step in steps(command).iter().take(MOST) {
        let words = step.words.iter().map(String::as_str);
        let words = Vec::from_iter(words.take_while(|word| !word.contains('>')));
        if let ["cd", folder] = words[..] {
            dir.push(folder);
        }
        let edits = words.contains(&"sed")
            && words
                .iter()
                .any(|word| word.starts_with("-i") || *word == "--in-place");
        let is_reader = |word: &&str| READERS.split(' ').any(|reader| reader == *word);
        if edits || !words.iter().take(3).any(is_reader) {
            continue;
        }
        let is_fed = (words[0] == "xargs" && words.contains(&"cat"))
            || (lists_files && words.iter().any(|word| word.contains('$')));
        if is_fed {
            paths.extend(changed_elsewhere(hub, &dir));
        }
        let like_paths = words
            .iter()
            .filter(|word| word.contains(['.', '/', '*']) && !word.starts_with('-'));
        for word in like_paths.take(MOST).flat_map(|word| without_braces(word)) {
            paths.extend(matching(&dir.join(word.trim_start_matches("$PWD/"))));
        }
    }
    let files = paths.iter().filter(|path| path.is_file());
    files
        .filter_map(|path| hub.project.locate(path))
        .take(MOST)
        .collect()
}

/// A listing that feeds a reader is not run here. It is taken to have the files under `dir` that anyone has changed.
fn changed_elsewhere(hub: &Hub, dir: &Path) -> Vec<PathBuf> {
    let Some(here) = hub.project.locate(dir) else {
        return Vec::new();
    };
    hub.with(|state| {
        let recorded = state.ownership.ledgers.all().map(|(file, _)| file);
        let unrecorded = state.ownership.unrecorded.all().map(|(file, _)| file);
        let uncommitted = recorded.chain(unrecorded).map(|file| &file.path);
        let others = forks::others(state, &here.worktree);
        let committed = others
            .iter()
            .filter_map(|other| forks::current(state, other))
            .flat_map(|fork| &fork.paths);
        let under = uncommitted
            .chain(committed)
            .filter(|path| path.is_under(&here.path));
        under
            .take(MOST)
            .map(|path| here.worktree.file(path.clone()).on_disk())
            .collect()
    })
}

fn without_braces(word: &str) -> Vec<String> {
    match word
        .split_once('{')
        .and_then(|(start, rest)| Some((start, rest.split_once('}')?)))
    {
        Some((start, (choices, end))) => choices
            .split(',')
            .map(|choice| format!("{start}{choice}{end}"))
            .collect(),
        None => vec![word.to_owned()],
    }
}

/// The file, and those that its name matches as a pattern.
pub fn expanded(hub: &Hub, file: &RepoFile) -> Vec<RepoFile> {
    let mut files = vec![file.clone()];
    if file.path.as_str().contains('*') {
        let paths = matching(&file.on_disk());
        files.extend(paths.iter().filter_map(|path| hub.project.locate(path)));
    }
    files
}

/// `path`, or else those that it matches.
fn matching(path: &Path) -> Vec<PathBuf> {
    let mut found = vec![PathBuf::new()];
    for part in path {
        let Some(pattern) = part.to_str().filter(|part| part.contains('*')) else {
            found.iter_mut().for_each(|path| path.push(part));
            continue;
        };
        let entries = found
            .iter()
            .flat_map(|folder| folder.read_dir())
            .flatten()
            .flatten();
        let fitting = entries
            .take(FOLDER_ENTRIES)
            .filter(|entry| wildcard_matches(pattern, &entry.file_name().to_string_lossy()));
        found = fitting.map(|entry| entry.path()).take(MOST).collect();
    }
    found
}
