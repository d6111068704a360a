//! The effects of removing, moving, copying and writing files.

use super::state::Shell;
use super::words::{Arguments, Word};
use jkz_proto::event::{Action, Effect, Scope};
use jkz_proto::names::path_text;
use jkz_system::files::{read_regular, resolve};
use jkz_system::project::Project;
use std::path::{Path, PathBuf};

const TARGET: [&str; 2] = ["-t", "--target-directory"];
/// A larger text is not compared with the file that it replaces.
const TEXT_BYTES: u64 = 256 << 10;
/// At most this many files that a copy replaces are looked at.
const COPIED_FILES: usize = 400;

pub fn read_text(file: &Path) -> Option<String> {
    String::from_utf8(read_regular(file, TEXT_BYTES).ok()?)
        .ok()
        .map(|text| text.replace("\r\n", "\n"))
}

impl Shell<'_> {
    /// Adds an effect on one file or pattern. It starts from the nearest folder, so that it is judged in the worktree
    /// that it hits.
    pub fn add_file(&self, words: &str, action: Action, target: &Word, effects: &mut Vec<Effect>) {
        let Some(path) = self.file(target) else {
            return;
        };
        let Some(folder) = path.ancestors().skip(1).find(|folder| folder.is_dir()) else {
            return;
        };
        if Project::repository(&resolve(folder)).is_some() {
            let magic = if target.glob { "glob" } else { "literal" };
            let spec = Word::plain(format!(
                ":({magic}){}",
                path_text(path.strip_prefix(folder).unwrap_or(&path))
            ));
            self.in_dir(folder).add(words, action, &[spec], effects);
        }
    }

    /// `target` is replaced with `text`, or with what a command makes of `sources`.
    pub fn overwrite(
        &self,
        words: &str,
        target: &Word,
        text: Option<String>,
        sources: &[PathBuf],
        effects: &mut Vec<Effect>,
    ) {
        let Some(file) = self.file(target) else {
            return;
        };
        if self.earlier.borrow().tested.contains(&file) {
            return self.add_file(words, Action::Mention, target, effects);
        }
        let mut earlier = self.earlier.borrow_mut();
        let made_from = |source: &PathBuf| {
            earlier
                .written
                .iter()
                .rfind(|(made, _)| made == source)
                .map(|(_, from)| from.clone())
        };
        let roots: Vec<PathBuf> = sources.iter().filter_map(made_from).flatten().collect();
        let is_own_content =
            roots.contains(&file) || (text.is_none() && earlier.captured.contains(&file));
        earlier.written.push((file, [sources, &roots].concat()));
        drop(earlier);
        self.add_file(
            words,
            if is_own_content {
                Action::Change
            } else {
                Action::Overwrite(text)
            },
            target,
            effects,
        );
    }

    /// `cp`, `install` and `ln`, and the second half of `mv`. With `is_link`, the target will not hold the source's text.
    pub fn copy(&self, args: &Arguments, is_link: bool, words: &str, effects: &mut Vec<Effect>) {
        let mut sources = args.paths(0);
        let Some(target) = args.value(&TARGET).cloned().or_else(|| sources.pop()) else {
            return;
        };
        if args.has(&["-n", "--no-clobber", "--help"]) {
            return;
        }
        let Some(place) = self.file(&target) else {
            return;
        };
        for source in &sources
            .into_iter()
            .flat_map(|source| self.matches(source))
            .collect::<Vec<_>>()
        {
            let from = self.file(source);
            let goes_inside = place.is_dir() && !args.has(&["-T"]) && !source.text.ends_with("/.");
            let to = match from.as_deref().and_then(Path::file_name) {
                Some(name) if goes_inside => place.join(name),
                _ => place.clone(),
            };
            let arrival = Word {
                glob: source.glob,
                ..Word::plain(path_text(&to))
            };
            if let Some(from) = from.as_deref().filter(|_| !is_link) {
                self.add_file(words, Action::Bring(path_text(from)), &arrival, effects);
                // An earlier step may make the folder.
                if let Some(name) = from.file_name().filter(|_| !place.exists()) {
                    let inside = Word {
                        glob: source.glob,
                        ..Word::plain(path_text(&place.join(name)))
                    };
                    self.add_file(words, Action::Bring(path_text(from)), &inside, effects);
                }
            }

            match from {
                // Only the shell knows which names the pattern gives.
                _ if source.glob => {}
                Some(from) if is_link => {
                    self.overwrite(words, &Word::plain(path_text(&to)), None, &[from], effects)
                }
                Some(from) => self.copy_tree(&from, &to, words, effects, &mut { COPIED_FILES }),
                None if !place.is_dir() => self.overwrite(words, &target, None, &[], effects),
                None => {}
            }
        }
    }

    /// The files that a wildcard in a word's last part gives, if they are few. Otherwise the word itself.
    fn matches(&self, word: Word) -> Vec<Word> {
        if !word.glob {
            return vec![word];
        }
        let list = |pattern: PathBuf| {
            let name = pattern.file_name()?.to_str()?;
            let is_match =
                |found: &str| !found.starts_with('.') && jkz_git::wildcard_matches(name, found);
            let entries = std::fs::read_dir(pattern.parent()?).ok()?.flatten();
            let found = entries
                .filter(|entry| entry.file_name().to_str().is_some_and(is_match))
                .take(COPIED_FILES + 1);
            Some(
                found
                    .map(|entry| Word::plain(path_text(&entry.path())))
                    .collect::<Vec<_>>(),
            )
        };
        let found = self.file(&word).and_then(list);
        self.stops_if(
            found
                .as_ref()
                .is_some_and(|found| found.len() > COPIED_FILES),
        );
        found
            .filter(|found| (1..=COPIED_FILES).contains(&found.len()))
            .unwrap_or(vec![word])
    }

    fn copy_tree(
        &self,
        from: &Path,
        to: &Path,
        words: &str,
        effects: &mut Vec<Effect>,
        room: &mut usize,
    ) {
        if !from.is_dir() {
            let is_rewritten = self
                .earlier
                .borrow()
                .written
                .iter()
                .any(|(made, _)| made == from);
            let text = if from == Path::new("/dev/null") {
                Some(String::new())
            } else if is_rewritten {
                None
            } else {
                read_text(from)
            };
            return self.overwrite(
                words,
                &Word::plain(path_text(to)),
                text,
                &[from.to_owned()],
                effects,
            );
        }
        if !to.is_dir() {
            return self.add_file(words, Action::Change, &Word::plain(path_text(to)), effects);
        }
        for entry in std::fs::read_dir(from).into_iter().flatten().flatten() {
            if !to.join(entry.file_name()).exists() {
                continue;
            }
            let Some(left) = room.checked_sub(1) else {
                self.stops_if(true);
                return;
            };
            *room = left;
            self.copy_tree(
                &entry.path(),
                &to.join(entry.file_name()),
                words,
                effects,
                room,
            );
        }
    }

    /// A move takes its sources from their place, and replaces a file that has its target's name.
    pub fn rename(&self, args: &[Word], words: &str, effects: &mut Vec<Effect>) {
        let args = Arguments::of(args, &TARGET);
        let mut sources = args.paths(0);
        if !args.has(&TARGET) {
            sources.pop();
        }
        for path in &sources {
            self.remove_one(path, true, words, effects);
        }
        self.copy(&args, false, words, effects);
    }

    pub fn remove(&self, args: &[Word], words: &str, effects: &mut Vec<Effect>) {
        let args = Arguments::of(args, &[]);
        if args.has(&["--help"]) {
            return;
        }
        let recursive = args.has(&["-r", "-R", "--recursive"]);
        for target in args.operands.iter().chain(&args.after_dashes) {
            self.remove_one(target, recursive, words, effects);
        }
    }

    fn remove_one(&self, target: &Word, recursive: bool, words: &str, effects: &mut Vec<Effect>) {
        let mut path = match &self.dir {
            Some(dir) if target.known => dir.join(&target.text),
            _ => {
                return self.add(
                    words,
                    Action::Discard(Scope::All),
                    &[Word::unknown()],
                    effects,
                );
            }
        };
        let is_folder = path.symlink_metadata().is_ok_and(|found| found.is_dir());
        if is_folder {
            if !recursive {
                return;
            }
            path = resolve(&path);
        }
        // The effect starts from the nearest folder, so that it is judged in the worktree that it hits.
        let Some(folder) = path.ancestors().skip(1).find(|folder| folder.is_dir()) else {
            return;
        };
        let name = Word {
            text: path_text(path.strip_prefix(folder).unwrap_or(&path)),
            ..target.clone()
        };
        let mut specs = if name.glob {
            name.pathspecs()
        } else {
            vec![format!(":(literal){}", name.text)]
        };
        if !recursive {
            // A pattern's second pathspec matches what lies inside folders.
            specs.truncate(1);
        }
        let specs: Vec<Word> = specs.into_iter().map(Word::plain).collect();
        self.in_dir(folder)
            .add(words, Action::Discard(Scope::All), &specs, effects);
        if name.glob && (recursive || name.text.contains('/')) {
            self.in_dir(folder)
                .add(words, Action::Descend(Scope::All), &specs, effects);
        }
        if is_folder {
            self.in_dir(&path)
                .add(words, Action::RemoveWorktree, &[], effects);
        }
    }
}
