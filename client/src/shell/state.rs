//! The shell that a command runs in, and the effects of removing and moving files there.

use super::words::{Arguments, Word};
use jkz_git::Git;
use jkz_proto::event::{Action, Effect, Scope};
use jkz_proto::files::{path_text, resolve};
use jkz_proto::project::Project;
use jkz_proto::text::line;
use std::collections::HashMap;
use std::path::{Path, PathBuf};

/// Commands that are nested deeper are let through unread.
pub const DEPTH: usize = 48;

/// Where a command line is about to run.
pub struct Setting<'a> {
    pub cwd: &'a Path,
    /// Variables beside `HOME` whose value in this process is also the shell's.
    pub inherited: &'a [&'a str],
    /// Called before git is asked anything, which may take long.
    pub before_git: &'a dyn Fn(),
}

/// What a command inherits from those before it.
#[derive(Clone)]
pub struct Shell<'a> {
    setting: &'a Setting<'a>,
    /// None after a `cd` to somewhere that only the shell can work out.
    pub dir: Option<PathBuf>,
    pub variables: HashMap<String, String>,
    pub depth: usize,
}

impl<'a> Shell<'a> {
    pub fn new(setting: &'a Setting<'a>) -> Self {
        Self { setting, dir: Some(setting.cwd.to_owned()), variables: HashMap::new(), depth: 0 }
    }

    fn in_dir(&self, dir: &Path) -> Self {
        Self { dir: Some(dir.to_owned()), ..self.clone() }
    }

    /// The repository that the shell is in. This is the only way to git from here.
    pub fn repository(&self) -> Option<Git> {
        (self.setting.before_git)();
        let dir = resolve(self.dir.as_ref()?);
        Git::of(&Project::repository(&dir)?)
    }

    pub fn variable(&self, name: &str) -> Option<String> {
        if name == "PWD" {
            self.dir.as_deref().map(path_text)
        } else if name == "HOME" || self.setting.inherited.contains(&name) {
            std::env::var(name).ok()
        } else {
            self.variables.get(name).cloned()
        }
    }

    pub fn enter(&mut self, dir: &Word) {
        self.dir = match &self.dir {
            _ if !dir.known || dir.text == "-" => None,
            Some(from) => Some(resolve(&from.join(&dir.text))),
            None if dir.text.starts_with('/') => Some(resolve(Path::new(&dir.text))),
            None => None,
        };
    }

    /// Adds an effect on `paths` as git reads them, or on the whole worktree if there are none.
    pub fn add(&self, words: &str, action: Action, paths: &[Word], effects: &mut Vec<Effect>) {
        let dir = path_text(self.dir.as_deref().unwrap_or(self.setting.cwd));
        let certain = self.dir.is_some() && paths.iter().all(|path| path.known);
        let paths = if certain { paths.iter().flat_map(Word::pathspecs).collect() } else { Vec::new() };
        let words = line(words, 120);
        // More paths of the same command join its effect.
        if let Some(last) = effects.last_mut()
            && last.certain
            && !paths.is_empty()
            && (&last.words, &last.action, &last.dir) == (&words, &action, &dir)
        {
            last.paths.extend(paths);
        } else {
            effects.push(Effect { dir, words, action, paths, certain });
        }
    }

    /// A move takes its sources from their place, and replaces a file that has its target's name.
    pub fn rename(&self, args: &[Word], words: &str, effects: &mut Vec<Effect>) {
        const TARGET: [&str; 2] = ["-t", "--target-directory"];
        let args = Arguments::of(args, &TARGET);
        let mut paths = args.paths(0);
        if !args.has(&TARGET) {
            paths.pop_if(|target| self.dir.as_ref().is_none_or(|dir| dir.join(&target.text).is_dir()));
        }
        for path in &paths {
            self.remove_one(path, true, words, effects);
        }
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
            _ => return self.add(words, Action::Discard(Scope::All), &[Word::unknown()], effects),
        };
        let is_folder = path.symlink_metadata().is_ok_and(|found| found.is_dir());
        if is_folder {
            if !recursive {
                return;
            }
            path = resolve(&path);
        }
        // The effect starts from the nearest folder, so that it is judged in the worktree that it hits.
        let Some(folder) = path.ancestors().skip(1).find(|folder| folder.is_dir()) else { return };
        let name = Word { text: path_text(path.strip_prefix(folder).unwrap_or(&path)), ..target.clone() };
        let mut specs = if name.glob { name.pathspecs() } else { vec![format!(":(literal){}", name.text)] };
        if !recursive {
            // A pattern's second pathspec matches what lies inside folders.
            specs.truncate(1);
        }
        let specs: Vec<Word> = specs.into_iter().map(Word::plain).collect();
        self.in_dir(folder).add(words, Action::Discard(Scope::All), &specs, effects);
        if is_folder {
            self.in_dir(&path).add(words, Action::RemoveWorktree, &[], effects);
        }
    }
}
