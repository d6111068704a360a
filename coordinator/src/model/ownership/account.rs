//! What a command says of itself: its text, the scripts that it runs, and the files that it writes.

use super::tools;
use crate::model::chats::{only_tests, runs_tests};
use jkz_proto::event::{Action, Scope};
use jkz_proto::{RepoFile, WorktreePath};
use jkz_weave::evidence::{Aim, Said, Witness};
use jkz_weave::lines::AuthorId;
use std::sync::OnceLock;

/// A text with one of these changes files that it names, though the shell's grammar does not show it.
const WRITING: [&str; 13] = [
    "sed -i",
    "sed -E -i",
    "perl -i",
    "perl -p",
    "perl -0",
    "--in-place",
    "inplace",
    "write",
    "Write",
    "dump(",
    "git apply",
    "patch ",
    ">> ",
];
/// With one of these too, it finds files for itself. So it does with one of the rest, unless it names the files it writes.
const SEARCHING: [&str; 4] = ["xargs ", " -exec ", "glob(", ".walk("];
const MAYBE_SEARCHING: [&str; 6] = ["glob", "listdir", "iterdir", "readdir", "$(", "; do"];
const REMOVING: [&str; 6] = [
    "unlink",
    "os.remove",
    "rmSync",
    "rename",
    "shutil.move",
    "+++ /dev/null",
];

#[derive(Default)]
pub struct Account {
    text: String,
    /// The files, folders and patterns that its effects reach.
    reached: Vec<(RepoFile, Action)>,
    /// Most commands change nothing, so this is worked out only when one has.
    reading: OnceLock<Reading>,
}

struct Reading {
    said: Said,
    only_tests: bool,
    formats: bool,
    writes: bool,
    searches: bool,
    declares_any: bool,
}

fn name_of(file: &RepoFile) -> &str {
    file.path.as_str().rsplit('/').next().unwrap_or_default()
}

pub fn covers(named: &RepoFile, file: &RepoFile) -> bool {
    named.worktree == file.worktree
        && (file.path.is_under(&named.path)
            || jkz_git::wildcard_matches(named.path.as_str(), file.path.as_str()))
}

impl Account {
    pub fn new(text: String, reached: Vec<(RepoFile, Action)>) -> Self {
        Self {
            text,
            reached,
            reading: OnceLock::new(),
        }
    }

    fn holds_any(&self, signs: &[&str]) -> bool {
        signs.iter().any(|sign| self.text.contains(sign))
    }

    fn reading(&self) -> &Reading {
        self.reading.get_or_init(|| {
            let only_tests = only_tests(&self.text) && self.reached.is_empty();
            let declares_any = self.reached.iter().any(|(_, action)| action.writes());
            Reading {
                said: if only_tests {
                    Said::default()
                } else {
                    Said::of(&self.text)
                },
                only_tests,
                formats: !only_tests && tools::formats(&self.text),
                writes: !only_tests && self.holds_any(&WRITING),
                searches: self.holds_any(&SEARCHING)
                    || (!declares_any && self.holds_any(&MAYBE_SEARCHING)),
                declares_any,
            }
        })
    }

    pub fn reached(&self) -> &[(RepoFile, Action)] {
        &self.reached
    }

    pub fn worktrees(&self) -> impl Iterator<Item = &WorktreePath> {
        self.reached.iter().map(|(file, _)| &file.worktree)
    }

    fn actions_on<'a>(&'a self, file: &'a RepoFile) -> impl Iterator<Item = &'a Action> {
        let reaching = self.reached.iter().filter(|(named, _)| covers(named, file));
        reaching.map(|(_, action)| action)
    }

    /// Whether one of its effects writes the file.
    pub fn declares(&self, file: &RepoFile) -> bool {
        self.actions_on(file).any(Action::writes)
    }

    /// Whether its text has the file's name, with no folders in front but the file's own.
    fn names(&self, file: &RepoFile) -> bool {
        let (name, whole) = (name_of(file), format!("{}/{}", file.worktree, file.path));
        let in_path = |c: char| c.is_alphanumeric() || "/._-".contains(c);
        self.text.match_indices(name).any(|(at, _)| {
            let start = self.text[..at].trim_end_matches(in_path).len();
            let said = self.text[start..at + name.len()]
                .rsplit("./")
                .next()
                .unwrap_or_default();
            let said = ["a/", "b/", "/"]
                .iter()
                .find_map(|start| said.strip_prefix(start))
                .unwrap_or(said);
            whole.ends_with(&format!("/{said}"))
        })
    }

    /// It only runs tests, or it stands for calls that there may have been.
    pub fn is_unlikely_to_write(&self) -> bool {
        self.text.is_empty() || self.reading().only_tests
    }

    pub fn links(&self, file: &RepoFile) -> bool {
        self.holds_any(&["ln -", "symlink"]) && self.names(file)
    }

    /// `names` are the file's, and the one that it was moved from.
    pub fn as_witness(&self, author: AuthorId, names: &[&RepoFile]) -> Witness<'_> {
        let reading = self.reading();
        let aims_at = |file: &&RepoFile| {
            self.declares(file) || (reading.writes && (reading.searches || self.names(file)))
        };
        Witness {
            author,
            said: &reading.said,
            is_undone: false,
            aim: match names.iter().any(aims_at) {
                true => Aim::Here,
                false if reading.declares_any => Aim::Elsewhere,
                false => Aim::Unknown,
            },
            overwrites: self
                .actions_on(names[0])
                .any(|action| matches!(action, Action::Overwrite(_))),
            formats: reading.formats,
        }
    }

    pub fn removes(&self, file: &RepoFile) -> bool {
        let removes = |action: &Action| {
            matches!(
                action,
                Action::Discard(Scope::All | Scope::Untracked)
                    | Action::Stash(Scope::All)
                    | Action::Clean
            )
        };
        self.actions_on(file).any(removes) || (self.holds_any(&REMOVING) && self.names(file))
    }

    /// Whether it plainly makes this file, which was not there.
    pub fn creates(&self, file: &RepoFile) -> bool {
        let names_it =
            |(named, action): &(RepoFile, Action)| *action == Action::Mention && named == file;
        self.brings(file) || self.reached.iter().any(names_it)
    }

    pub fn brings(&self, file: &RepoFile) -> bool {
        self.actions_on(file).any(|action| *action == Action::Bring)
    }

    /// Whether it says that it makes the file just this text.
    pub fn writes_exactly(&self, file: &RepoFile, text: impl Fn() -> String) -> bool {
        self.actions_on(file)
            .any(|action| matches!(action, Action::Overwrite(Some(said)) if *said == text()))
    }

    /// How often it puts output into the file that it does not spell out.
    pub fn outputs_to(&self, file: &RepoFile) -> usize {
        let is_output = |action: &&Action| match action {
            Action::Overwrite(Some(text)) => text.contains("$(") && self.text.contains("<<E"),
            other => matches!(other, Action::Overwrite(None) | Action::Produce),
        };
        self.actions_on(file).filter(is_output).count()
    }

    pub fn runs_its_tool(&self, file: &RepoFile) -> bool {
        tools::installs(&self.text, name_of(file))
            || (tools::is_snapshot(file.path.as_str())
                && (runs_tests(&self.text) || self.holds_any(&["insta", "snapshot"])))
    }

    pub fn stashes(&self) -> bool {
        self.text.contains("git stash")
    }

    pub fn checks_out(&self) -> bool {
        tools::checks_out(&self.text)
    }

    pub fn changes_mode(&self, file: &RepoFile) -> bool {
        self.text.contains("chmod") && (self.names(file) || self.holds_any(&["*", "-R"]))
    }
}

#[test]
fn a_file_is_named_by_the_end_of_its_path_and_not_by_a_namesakes() {
    let file = crate::model::examples::file("deno/lib/types.ts");
    let names = |text: &str| Account::new(text.into(), Vec::new()).names(&file);
    for text in [
        "'types.ts'",
        "+++ b/deno/lib/types.ts",
        "../lib/types.ts",
        "f'{d}/types.ts'",
        "/shop/deno/lib/types.ts",
    ] {
        assert!(names(text), "{text}");
    }
    assert_eq!(["src/types.ts", "mytypes.ts"].map(names), [false; 2]);
}
