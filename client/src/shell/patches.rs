//! The files that a patch changes, and what taking it back would leave of them.

use super::files::read_text;
use super::state::{Input, Shell};
use super::words::Word;
use jkz_proto::event::{Action, Effect, Scope};

/// `git apply` or `patch`. `file` holds the patch, unless that comes on the standard input.
pub fn read(
    shell: &Shell,
    file: Option<&Word>,
    reverses: bool,
    words: &str,
    effects: &mut Vec<Effect>,
) {
    let input = match file {
        Some(file) if file.text != "-" => patch_in(shell, file).unwrap_or_default(),
        _ => shell.input.clone(),
    };
    match input {
        Input::Text(patch) => add_patched_files(shell, &patch, reverses, words, effects),
        Input::Diff(paths) if reverses => {
            shell.add(words, Action::Discard(Scope::Unstaged), &paths, effects)
        }
        _ if reverses => shell.add(
            words,
            Action::Discard(Scope::Tracked),
            &[Word::unknown()],
            effects,
        ),
        _ => {}
    }
}

/// What `file` will hold: the `git diff` that an earlier step writes to it, or else its text now.
fn patch_in(shell: &Shell, file: &Word) -> Option<Input> {
    let file = shell.file(file)?;
    let earlier = shell.earlier.borrow();
    match earlier.diffs.iter().rfind(|(made, _)| *made == file) {
        Some((_, paths)) => Some(Input::Diff(paths.clone())),
        None => read_text(&file).map(Input::Text),
    }
}

fn add_patched_files(
    shell: &Shell,
    patch: &str,
    reverses: bool,
    words: &str,
    effects: &mut Vec<Effect>,
) {
    for part in format!("\n{patch}").split("\n--- ").skip(1) {
        let Some(target) = patched_file(part) else {
            continue;
        };
        let action = if reverses
            && let Some(file) = shell.file(&target)
            && let Some(text) = read_text(&file)
        {
            Action::Overwrite(Some(reversed(part, text)))
        } else {
            Action::Change
        };
        shell.add_file(words, action, &target, effects);
    }
}

/// The file that one part of a patch changes. `part` begins just after its `--- `.
fn patched_file(part: &str) -> Option<Word> {
    let mut rows = part.lines();
    let old = rows.next()?.split('\t').next()?;
    let new = rows.next()?.strip_prefix("+++ ")?.split('\t').next()?;
    let name = if new == "/dev/null" { old } else { new };
    let path = name.strip_prefix("a/").or(name.strip_prefix("b/"));
    Some(Word::plain(path.unwrap_or(name).into()))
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
