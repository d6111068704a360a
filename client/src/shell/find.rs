//! What `find` would act on. Only files with uncommitted changes matter, so its expression is tried on those, and on
//! their folders, and no tree is walked.

use super::listings::changed_files;
use super::state::Shell;
use super::words::Word;
use jkz_git::wildcard_matches;
use jkz_proto::names::path_text;
use jkz_system::files::resolve;
use std::collections::BTreeSet;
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

/// None if the expression has a test that is not understood.
pub fn read(shell: &Shell, args: &[Word]) -> Option<Found> {
    let roots = args
        .iter()
        .take_while(|arg| !arg.text.starts_with(['-', '!', '(']))
        .count();
    let (mut roots, expression) = (args[..roots].to_vec(), &args[roots..]);
    if args.len() > WORDS || args.iter().any(|arg| !arg.known) || roots.iter().any(|root| root.glob)
    {
        return None;
    }
    if roots.is_empty() {
        roots.push(Word::plain(".".into()));
    }
    let number = |option: &str| {
        expression.windows(2).find(|pair| pair[0].text == option)?[1]
            .text
            .parse::<usize>()
            .ok()
    };
    let depths = number("-mindepth").unwrap_or(0)..=number("-maxdepth").unwrap_or(usize::MAX);
    let acts = expression
        .iter()
        .any(|word| ["-print", "-print0", "-delete", "-exec"].contains(&word.text.as_str()));
    let changed =
        changed_files(&shell.repository()?).filter(|changed| changed.len() <= TRIED_FILES)?;
    let mut found = Found {
        printed: Some(Vec::new()),
        ..Found::default()
    };
    for root in &roots {
        let (top, mut pruned) = (resolve(&shell.file(root)?), Vec::<PathBuf>::new());
        let below = changed
            .iter()
            .filter(|file| file.symlink_metadata().is_ok())
            .filter_map(|file| file.strip_prefix(&top).ok());
        for place in below.flat_map(Path::ancestors).collect::<BTreeSet<_>>() {
            if !depths.contains(&place.iter().count())
                || pruned.iter().any(|folder| place.starts_with(folder))
            {
                continue;
            }
            let name = if place.as_os_str().is_empty() {
                root.text.clone()
            } else {
                path_text(&Path::new(&root.text).join(place))
            };
            let file = if place.as_os_str().is_empty() {
                top.clone()
            } else {
                top.join(place)
            };
            let mut trial = Trial {
                rest: expression,
                name: &name,
                file: &file,
                found: &mut found,
                prunes: false,
            };
            if trial.any(true)? && !acts {
                trial.print();
            }
            pruned.extend(trial.prunes.then(|| place.to_owned()));
        }
    }
    Some(found)
}

/// The expression on one file. Each method takes whether its part is reached, or only read.
struct Trial<'a> {
    rest: &'a [Word],
    name: &'a str,
    file: &'a Path,
    found: &'a mut Found,
    prunes: bool,
}

impl Trial<'_> {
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

    fn one(&mut self, is_reached: bool) -> Option<bool> {
        let (this, kind) = (
            Word::plain(self.name.into()),
            self.file.symlink_metadata().ok()?,
        );
        let last = self.name.rsplit('/').next().unwrap_or_default();
        Some(match self.rest.split_off_first()?.text.as_str() {
            "!" | "-not" => !self.one(is_reached)?,
            "(" => self.any(is_reached).filter(|_| self.take(&[")"]))?,
            "-name" => wildcard_matches(&self.rest.split_off_first()?.text, last),
            "-iname" => wildcard_matches(
                &self.rest.split_off_first()?.text.to_lowercase(),
                &last.to_lowercase(),
            ),
            "-path" | "-wholename" => {
                wildcard_matches(&self.rest.split_off_first()?.text, self.name)
            }
            "-type" => self
                .rest
                .split_off_first()?
                .text
                .contains(if kind.is_dir() {
                    'd'
                } else if kind.is_symlink() {
                    'l'
                } else {
                    'f'
                }),
            unit @ ("-mmin" | "-mtime") => {
                let age = kind
                    .modified()
                    .ok()?
                    .elapsed()
                    .unwrap_or_default()
                    .as_secs();
                compares(
                    &self.rest.split_off_first()?.text,
                    age / if unit == "-mmin" { 60 } else { 24 * 60 * 60 },
                )?
            }
            "-empty" => kind.is_file() && kind.len() == 0,
            "-maxdepth" | "-mindepth" => self.rest.split_off_first().is_some(),
            "-depth" | "-xdev" => true,
            action @ ("-prune" | "-print" | "-print0" | "-delete") => {
                match action {
                    _ if !is_reached => {}
                    "-prune" => self.prunes = true,
                    // It removes no folder that still holds a file.
                    "-delete" => self.found.deleted.extend((!kind.is_dir()).then_some(this)),
                    _ => self.print(),
                }
                true
            }
            "-exec" => {
                let end = self
                    .rest
                    .iter()
                    .position(|word| word.text == ";" || word.text == "+")?;
                let command = &self.rest.split_off(..=end)?[..end];
                self.found.printed = None;
                if is_reached {
                    let is_it = |(known, _): &&mut (Vec<Word>, Vec<Word>)| {
                        known
                            .iter()
                            .map(|word| &word.text)
                            .eq(command.iter().map(|word| &word.text))
                    };
                    match self.found.commands.iter_mut().find(is_it) {
                        Some((_, files)) => files.push(this),
                        None => self.found.commands.push((command.to_vec(), vec![this])),
                    }
                }
                // What follows a command depends on how that ends.
                self.rest.is_empty().then_some(true)?
            }
            _ => return None,
        })
    }
}

/// Whether `value` is as a number of find's, such as `+7`, asks.
fn compares(number: &str, value: u64) -> Option<bool> {
    let limit: u64 = number.trim_start_matches(['+', '-']).parse().ok()?;
    Some(match number.chars().next()? {
        '+' => value > limit,
        '-' => value < limit,
        _ => value == limit,
    })
}
