//! The files that a patch changes, and what taking it back would leave of them.

use super::files::read_text;
use super::state::{Input, Shell};
use super::words::Word;
use jkz_proto::event::{Action, Effect, Scope};
use std::path::PathBuf;

/// `git apply` or `patch`. `file` holds the patch, unless that comes on the standard input.
pub fn read(
    shell: &Shell,
    file: Option<&Word>,
    reverses: bool,
    words: &str,
    effects: &mut Vec<Effect>,
) {
    let in_file = |file: PathBuf| match shell
        .earlier
        .borrow()
        .diffs
        .iter()
        .rfind(|(made, _)| *made == file)
    {
        Some((_, paths)) => Some(Input::Diff(paths.clone())),
        None => read_text(&file).map(Input::Text),
    };
    let input = match file.filter(|file| file.text != "-") {
        Some(file) => shell.file(file).and_then(in_file).unwrap_or_default(),
        None => shell.input.clone(),
    };
    let patch = match input {
        Input::Text(text) => Some(text),
        Input::Diff(paths) if reverses => {
            return shell.add(words, Action::Discard(Scope::Unstaged), &paths, effects);
        }
        _ => None,
    };
    let Some(patch) = patch else {
        if reverses {
            shell.add(
                words,
                Action::Discard(Scope::Tracked),
                &[Word::unknown()],
                effects,
            );
        }
        return;
    };
    for part in format!("\n{patch}").split("\n--- ").skip(1) {
        let mut rows = part.lines();
        let names = [
            rows.next(),
            rows.next().and_then(|row| row.strip_prefix("+++ ")),
        ];
        let [Some(old), Some(new)] = names.map(|name| name?.split('\t').next()) else {
            continue;
        };
        let name = if new == "/dev/null" { old } else { new };
        let target = Word::plain(
            name.strip_prefix("a/")
                .or(name.strip_prefix("b/"))
                .unwrap_or(name)
                .into(),
        );
        let now = shell
            .file(&target)
            .filter(|_| reverses)
            .and_then(|file| read_text(&file));
        shell.add_file(
            words,
            now.map_or(Action::Change, |now| {
                Action::Overwrite(Some(reversed(part, now)))
            }),
            &target,
            effects,
        );
    }
}

fn reversed(patch: &str, mut text: String) -> String {
    for hunk in patch.split("\n@@").skip(1) {
        let side = |sign: char| -> String {
            hunk.lines()
                .skip(1)
                .filter_map(|row| row.strip_prefix([' ', sign]))
                .map(|row| format!("{row}\n"))
                .collect()
        };
        text = text.replacen(&side('+'), &side('-'), 1);
    }
    text
}
