//! What `find` would act on. Only changed and ignored files matter, so its expression is tried on those, and on
//! their folders, and no tree is walked.

use super::listings::files_at_stake;
use super::state::Shell;
use super::words::Word;
use jkz_git::wildcard_matches;
use jkz_proto::names::path_text;
use jkz_system::files::resolve;
use std::collections::BTreeSet;
use std::fs::Metadata;
use std::path::{Path, PathBuf};

/// An expression with more words is not read.
const WORDS: usize = 100;
const TRIED_FILES: usize = 5000;

#[derive(Default)]
pub struct Found {
    /// None if it prints something other than names.
    pub printed: Option<Vec<Word>>,
    pub deleted: Vec<Word>,
    /// Each command, with `{}` in it, and the files that it is run on.
    pub commands: Vec<(Vec<Word>, Vec<Word>)>,
}

impl Found {
    /// Notes that `command` is run on `file`.
    fn add_run(&mut self, command: &[Word], file: Word) {
        for (known, files) in &mut self.commands {
            if known
                .iter()
                .map(|word| &word.text)
                .eq(command.iter().map(|word| &word.text))
            {
                return files.push(file);
            }
        }
        self.commands.push((command.to_vec(), vec![file]));
    }
}

/// None if the expression has a test that is not understood.
pub fn read(shell: &Shell, args: &[Word]) -> Option<Found> {
    let args = &args[args
        .iter()
        .take_while(|arg| ["-E", "-P", "-x", "-s"].contains(&arg.text.as_str()))
        .count()..];
    let is_root = |arg: &&Word| !arg.text.starts_with(['-', '!', '(']);
    let (roots, expression) = args.split_at(args.iter().take_while(is_root).count());
    if args.len() > WORDS || args.iter().any(|arg| !arg.known) || roots.iter().any(|root| root.glob)
    {
        return None;
    }
    let changed = files_at_stake(&shell.repository()?)?;
    if changed.len() > TRIED_FILES {
        return None;
    }
    let mut roots = roots.to_vec();
    if roots.is_empty() {
        roots.push(Word::plain(".".into()));
    }
    let mut found = Found {
        printed: Some(Vec::new()),
        ..Found::default()
    };
    for root in &roots {
        let top = resolve(&shell.file(root)?);
        search(&root.text, &top, expression, &changed, &mut found)?;
    }
    Some(found)
}

/// Evaluates the expression on the changed files under `top`, and on their folders. `root` is `top` as it was typed.
fn search(
    root: &str,
    top: &Path,
    expression: &[Word],
    changed: &[PathBuf],
    found: &mut Found,
) -> Option<()> {
    let min_depth = number_after("-mindepth", expression).unwrap_or(0);
    let max_depth = number_after("-maxdepth", expression).unwrap_or(usize::MAX);
    let has_action = expression
        .iter()
        .any(|word| ["-print", "-print0", "-delete", "-exec"].contains(&word.text.as_str()));
    let mut pruned: Vec<&Path> = Vec::new();
    for path in paths_under(top, changed) {
        let depth = path.iter().count();
        let is_pruned = pruned.iter().any(|folder| path.starts_with(folder));
        if depth < min_depth || depth > max_depth || is_pruned {
            continue;
        }
        let (name, file) = if depth == 0 {
            (root.to_owned(), top.to_owned())
        } else {
            (path_text(&Path::new(root).join(path)), top.join(path))
        };
        let mut evaluation = Evaluation {
            rest: expression,
            name: &name,
            file: &file,
            found,
            prunes: false,
        };
        if evaluation.any(true)? && !has_action {
            evaluation.print();
        }
        if evaluation.prunes {
            pruned.push(path);
        }
    }
    Some(())
}

/// Those of `files` that exist under `top`, and the folders on the way to them, relative to `top`.
fn paths_under<'a>(top: &Path, files: &'a [PathBuf]) -> BTreeSet<&'a Path> {
    let mut paths = BTreeSet::new();
    for file in files {
        if file.symlink_metadata().is_ok()
            && let Ok(relative) = file.strip_prefix(top)
        {
            paths.extend(relative.ancestors());
        }
    }
    paths
}

fn number_after(option: &str, expression: &[Word]) -> Option<usize> {
    let at = expression.iter().position(|word| word.text == option)?;
    expression.get(at + 1)?.text.parse().ok()
}

/// The expression being evaluated on one file. Where `is_reached` is false, a part is parsed but its actions do not run.
struct Evaluation<'a> {
    rest: &'a [Word],
    name: &'a str,
    file: &'a Path,
    found: &'a mut Found,
    prunes: bool,
}

impl<'a> Evaluation<'a> {
    fn next_word(&mut self) -> Option<&'a str> {
        Some(&self.rest.split_off_first()?.text)
    }

    fn take(&mut self, words: &[&str]) -> bool {
        let is_next = self
            .rest
            .first()
            .is_some_and(|word| words.contains(&word.text.as_str()));
        is_next && self.rest.split_off_first().is_some()
    }

    fn print(&mut self) {
        self.found
            .printed
            .iter_mut()
            .for_each(|names| names.push(Word::plain(self.name.into())));
    }

    fn any(&mut self, is_reached: bool) -> Option<bool> {
        let mut holds = self.all(is_reached)?;
        while self.take(&["-o", "-or"]) {
            holds |= self.all(is_reached && !holds)?;
        }
        Some(holds)
    }

    fn all(&mut self, is_reached: bool) -> Option<bool> {
        let mut holds = true;
        while self
            .rest
            .first()
            .is_some_and(|word| !["-o", "-or", ")"].contains(&word.text.as_str()))
        {
            self.take(&["-a", "-and"]);
            holds &= self.one(is_reached && holds)?;
        }
        Some(holds)
    }

    /// A single test or action, or an expression in brackets.
    fn one(&mut self, is_reached: bool) -> Option<bool> {
        let metadata = self.file.symlink_metadata().ok()?;
        match self.next_word()? {
            "!" | "-not" => Some(!self.one(is_reached)?),
            "(" => {
                let holds = self.any(is_reached)?;
                self.take(&[")"]).then_some(holds)
            }
            action @ ("-prune" | "-print" | "-print0" | "-delete") => {
                if is_reached {
                    self.act(action, &metadata);
                }
                Some(true)
            }
            "-exec" => self.exec(is_reached),
            test => self.test(test, &metadata),
        }
    }

    fn test(&mut self, test: &str, metadata: &Metadata) -> Option<bool> {
        let base_name = self.name.rsplit('/').next().unwrap_or_default();
        Some(match test {
            "-name" => wildcard_matches(self.next_word()?, base_name),
            "-iname" => {
                wildcard_matches(&self.next_word()?.to_lowercase(), &base_name.to_lowercase())
            }
            "-path" | "-wholename" => wildcard_matches(self.next_word()?, self.name),
            "-type" => self.next_word()?.contains(type_letter(metadata)),
            "-mmin" => compares(self.next_word()?, age_in_seconds(metadata)? / 60)?,
            "-mtime" => compares(
                self.next_word()?,
                age_in_seconds(metadata)? / (24 * 60 * 60),
            )?,
            "-empty" => metadata.is_file() && metadata.len() == 0,
            "-maxdepth" | "-mindepth" => self.next_word().is_some(),
            "-depth" | "-xdev" => true,
            _ => return None,
        })
    }

    fn act(&mut self, action: &str, metadata: &Metadata) {
        match action {
            "-prune" => self.prunes = true,
            // It removes no folder that still holds a file.
            "-delete" if metadata.is_dir() => {}
            "-delete" => self.found.deleted.push(Word::plain(self.name.into())),
            _ => self.print(),
        }
    }

    fn exec(&mut self, is_reached: bool) -> Option<bool> {
        let end = self
            .rest
            .iter()
            .position(|word| word.text == ";" || word.text == "+")?;
        let command = &self.rest.split_off(..=end)?[..end];
        self.found.printed = None;
        if is_reached {
            self.found.add_run(command, Word::plain(self.name.into()));
        }
        // Anything after the command depends on its exit status, which is unknown.
        self.rest.is_empty().then_some(true)
    }
}

fn type_letter(metadata: &Metadata) -> char {
    if metadata.is_dir() {
        'd'
    } else if metadata.is_symlink() {
        'l'
    } else {
        'f'
    }
}

fn age_in_seconds(metadata: &Metadata) -> Option<u64> {
    let age = metadata.modified().ok()?.elapsed().unwrap_or_default();
    Some(age.as_secs())
}

/// Whether `value` satisfies a numeric argument: `+7` is more than 7, `-7` is less, and `7` is exactly 7.
fn compares(number: &str, value: u64) -> Option<bool> {
    let limit: u64 = number.trim_start_matches(['+', '-']).parse().ok()?;
    Some(match number.chars().next()? {
        '+' => value > limit,
        '-' => value < limit,
        _ => value == limit,
    })
}
