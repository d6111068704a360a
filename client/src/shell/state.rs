//! The shell that a command runs in.

use super::words::Word;
use jkz_git::Git;
use jkz_proto::event::{Action, Effect};
use jkz_proto::names::path_text;
use jkz_proto::text::line;
use jkz_system::files::resolve;
use jkz_system::project::Project;
use std::cell::RefCell;
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;

/// Commands that are nested deeper are not read.
const DEPTH: usize = 48;

/// Where a command line is about to run.
pub struct Setting<'a> {
    pub cwd: &'a Path,
    /// The line is PowerShell's.
    pub is_powershell: bool,
    /// Variables beside `HOME` whose value in this process is also the shell's.
    pub inherited: &'a [&'a str],
    /// Called before what may take long, as asking git does.
    pub before_slow_work: &'a dyn Fn(),
}

/// What a command inherits from those before it.
#[derive(Clone)]
pub struct Shell<'a> {
    setting: &'a Setting<'a>,
    /// None after a `cd` to somewhere that only the shell can work out.
    pub dir: Option<PathBuf>,
    /// The folders that `popd` returns to.
    pub left_dirs: Vec<Option<PathBuf>>,
    pub variables: HashMap<String, Word>,
    pub input: Input,
    pub earlier: Rc<RefCell<Earlier>>,
    pub depth: usize,
    /// How many loops it is in.
    pub loops: usize,
}

/// What a command reads from its standard input.
#[derive(Clone, Default)]
pub enum Input {
    #[default]
    Unknown,
    Text(String),
    /// Names of files. Those that have no uncommitted changes may be left out.
    Paths(Vec<Word>),
    /// The uncommitted changes under these paths, as a patch.
    Diff(Vec<Word>),
}

/// What the earlier steps of the line have done, subshells too.
#[derive(Default)]
pub struct Earlier {
    /// Each file that was written, with the files that the command which wrote it names.
    pub written: Vec<(PathBuf, Vec<PathBuf>)>,
    /// The files that were read into variables.
    pub captured: Vec<PathBuf>,
    /// The files whose existence was tested. A later write to one most likely happens only if it is missing.
    pub tested: Vec<PathBuf>,
    /// What has been taken out of the index.
    pub unstaged: Vec<PathBuf>,
    pub has_committed: bool,
    /// A limit has kept a part of the line from being read.
    pub is_cut_short: bool,
    /// Changes have been stashed or discarded, so the checkout may be clean.
    pub has_cleared: bool,
    /// Each file that `git diff` was written to, with the paths that it was given.
    pub diffs: Vec<(PathBuf, Vec<Word>)>,
}

impl<'a> Shell<'a> {
    pub fn new(setting: &'a Setting<'a>) -> Self {
        Self {
            setting,
            dir: Some(setting.cwd.to_owned()),
            left_dirs: Vec::new(),
            variables: HashMap::new(),
            input: Input::Unknown,
            earlier: Rc::default(),
            depth: 0,
            loops: 0,
        }
    }

    /// Notes that reading stops here if it `is_past_a_limit`, and returns that.
    pub fn stops_if(&self, is_past_a_limit: bool) -> bool {
        self.earlier.borrow_mut().is_cut_short |= is_past_a_limit;
        is_past_a_limit
    }

    pub fn is_too_deep(&self) -> bool {
        self.stops_if(self.depth > DEPTH)
    }

    pub fn is_powershell(&self) -> bool {
        self.setting.is_powershell
    }

    pub fn in_dir(&self, dir: &Path) -> Self {
        Self {
            dir: Some(dir.to_owned()),
            ..self.clone()
        }
    }

    /// The repository that the shell is in. This is the only way to git from here.
    pub fn repository(&self) -> Option<Git> {
        (self.setting.before_slow_work)();
        let dir = resolve(self.dir.as_ref()?);
        Git::of(&Project::repository(&dir)?)
    }

    pub fn variable(&self, name: &str) -> Option<Word> {
        if name == "PWD" {
            self.dir.as_deref().map(path_text).map(Word::plain)
        } else if name == "HOME" || self.setting.inherited.contains(&name) {
            std::env::var(name).ok().map(Word::plain)
        } else {
            self.variables.get(name).cloned()
        }
    }

    /// The file that a word names, if that can be known.
    pub fn file(&self, word: &Word) -> Option<PathBuf> {
        if !word.known || word.text.is_empty() {
            return None;
        }
        let file = self.dir.as_ref()?.join(&word.text);
        Some(file.components().collect())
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
        let paths = if certain {
            paths.iter().flat_map(Word::pathspecs).collect()
        } else {
            Vec::new()
        };
        let words = line(words, 120);
        self.earlier.borrow_mut().has_cleared |=
            matches!(action, Action::Stash(_) | Action::Discard(_));
        // More paths of the same command join its effect.
        if let Some(last) = effects.last_mut()
            && last.certain
            && !paths.is_empty()
            && (&last.words, &last.action, &last.dir) == (&words, &action, &dir)
        {
            last.paths.extend(paths);
        } else {
            effects.push(Effect {
                dir,
                words,
                action,
                paths,
                certain,
            });
        }
    }
}
