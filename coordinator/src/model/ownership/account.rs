//! What a command says of itself: its text, the scripts that it runs, and the files that it writes.

use super::tools::{self, Kept};
use crate::model::chats::{only_tests, runs_tests};
use jkz_git::wildcard_matches;
use jkz_proto::event::{Action, Scope};
use jkz_proto::{RepoFile, WorktreePath};
use jkz_weave::evidence::{Aim, Said, Step, Witness, steps};
use jkz_weave::lines::AuthorId;
use std::sync::OnceLock;

/// A text with one of these changes files that it names, though the shell's grammar does not show it.
const WRITING: [&str; 12] = [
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
];
/// With one of these too, it finds files for itself. So it does with one of the rest, unless it names the files it writes.
const SEARCHING: [&str; 4] = ["xargs ", " -exec ", "glob(", ".walk("];
const MAYBE_SEARCHING: [&str; 7] = ["glob", "listdir", "iterdir", "readdir", "$", "f'", "f\""];
/// How scripts and patches remove a file.
const REMOVING: [&str; 9] = [
    "unlink(",
    "unlinkSync(",
    "os.remove(",
    "rmtree(",
    "rmSync(",
    "rename(",
    "renameSync(",
    "shutil.move(",
    "+++ /dev/null",
];

#[derive(Default)]
pub struct Account {
    command: String,
    scripts: String,
    /// The files, folders and patterns that its effects reach.
    reached: Vec<(RepoFile, Action)>,
    /// Most commands change nothing, so this is worked out only when one has.
    reading: OnceLock<Reading>,
}

struct Reading {
    /// Those of the command itself, and then those of its shell scripts.
    steps: Vec<Step>,
    own_steps: usize,
    said: Said,
    only_tests: bool,
    writes: bool,
    searches: bool,
    declares_any: bool,
}

fn name_of(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or_default()
}

pub fn covers(named: &RepoFile, file: &RepoFile) -> bool {
    named.worktree == file.worktree
        && (file.path.is_under(&named.path)
            || wildcard_matches(named.path.as_str(), file.path.as_str()))
}

/// Whether `text` has the last name of this whole path, with no folders in front but its own.
fn has_path(text: &str, whole: &str) -> bool {
    let (name, in_path) = (name_of(whole), |c: char| {
        c.is_alphanumeric() || "/._-".contains(c)
    });
    text.match_indices(name).any(|(at, _)| {
        let (start, end) = (text[..at].trim_end_matches(in_path).len(), at + name.len());
        let said = text[start..end].rsplit("./").next().unwrap_or_default();
        let said = ["a/", "b/", "/"]
            .iter()
            .find_map(|start| said.strip_prefix(start))
            .unwrap_or(said);
        whole.ends_with(&format!("/{said}"))
            && !text[end..].trim_start_matches('/').starts_with(in_path)
    })
}

fn whole_path(file: &RepoFile) -> String {
    format!("{}/{}", file.worktree, file.path)
}

/// The file's whole path, and then those of its folders within the worktree.
fn places(file: &RepoFile) -> Vec<String> {
    let (whole, top) = (whole_path(file), file.worktree.as_str().len());
    let folders = whole
        .rmatch_indices('/')
        .filter(|(at, _)| *at > top)
        .map(|(at, _)| whole[..at].to_owned());
    [whole.clone()].into_iter().chain(folders).collect()
}

/// Whether one of the step's arguments is the file, a folder of it, or a pattern that finds it.
fn is_given(step: &Step, file: &RepoFile) -> bool {
    let places = places(file);
    step.program().1.iter().any(|word| {
        let finds_it = word.contains('*')
            && wildcard_matches(&format!("*/{}", word.trim_start_matches("./")), &places[0]);
        finds_it || places.iter().any(|place| has_path(word, place))
    })
}

impl Account {
    pub fn new(command: String, scripts: String, reached: Vec<(RepoFile, Action)>) -> Self {
        Self {
            command,
            scripts,
            reached,
            reading: OnceLock::new(),
        }
    }

    /// For a command of which only the text is known.
    pub fn of_text(command: &str) -> Self {
        Self::new(command.to_owned(), String::new(), Vec::new())
    }

    fn holds_any(&self, signs: &[&str]) -> bool {
        signs
            .iter()
            .any(|sign| self.command.contains(sign) || self.scripts.contains(sign))
    }

    fn reading(&self) -> &Reading {
        self.reading.get_or_init(|| {
            let mut all = steps(&self.command);
            let own_steps = all.len();
            all.extend(steps(&self.scripts));
            let only_tests =
                only_tests(&self.command) && self.reached.is_empty() && self.scripts.is_empty();
            let declares_any = self.reached.iter().any(|(_, action)| action.writes());
            let text = [&self.command[..], &self.scripts].join("\n");
            Reading {
                said: if only_tests {
                    Said::default()
                } else {
                    Said::of(&text, &all)
                },
                only_tests,
                writes: all.iter().any(tools::may_write)
                    && (self.holds_any(&WRITING) || all[own_steps..].iter().any(Step::redirects)),
                searches: self.holds_any(&SEARCHING)
                    || (!declares_any
                        && self.holds_any(&MAYBE_SEARCHING)
                        && self.holds_any(&WRITING)),
                declares_any,
                steps: all,
                own_steps,
            }
        })
    }

    fn steps(&self) -> impl Iterator<Item = &Step> {
        self.reading().steps.iter()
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

    pub fn names(&self, file: &RepoFile) -> bool {
        let whole = whole_path(file);
        has_path(&self.command, &whole) || has_path(&self.scripts, &whole)
    }

    pub fn aims_at(&self, file: &RepoFile) -> bool {
        let reading = self.reading();
        self.declares(file) || (reading.writes && (reading.searches || self.names(file)))
    }

    /// How many of its steps can be writes to the file, and whether something slow comes before the last of those.
    pub fn writes_to(&self, file: &RepoFile) -> (usize, bool) {
        let Reading {
            steps, own_steps, ..
        } = self.reading();
        let (own, whole) = (&steps[..*own_steps], whole_path(file));
        let writers = || (0..own.len()).filter(|&at| tools::may_write(&own[at]));
        let names_it = |&at: &usize| {
            own[at]
                .words
                .iter()
                .chain([&own[at].input])
                .any(|text| has_path(text, &whole))
        };
        let mut places: Vec<usize> = writers().filter(names_it).collect();
        if places.is_empty() {
            places.extend(writers().next());
        }
        let before = &own[..places.last().copied().unwrap_or(0)];
        let declared = self
            .actions_on(file)
            .filter(|action| action.writes() && !matches!(action, Action::Bring(_)));
        (
            declared.count().max(1),
            before.iter().any(tools::may_take_long),
        )
    }

    /// It only runs tests, or it stands for calls that there may have been.
    pub fn is_unlikely_to_write(&self) -> bool {
        self.command.is_empty() || self.reading().only_tests
    }

    /// `names` are the file's, and the one that it was moved from.
    pub fn as_witness(&self, author: AuthorId, names: &[&RepoFile], is_due: bool) -> Witness<'_> {
        let reading = self.reading();
        Witness {
            author,
            said: &reading.said,
            aim: match names.iter().any(|file| self.aims_at(file)) {
                true => Aim::Here,
                false if reading.declares_any => Aim::Elsewhere,
                false => Aim::Unknown,
            },
            is_due,
            installs: self.installs(names[0]) == Some(Kept::Manifest),
            overwrites: self
                .actions_on(names[0])
                .any(|action| matches!(action, Action::Overwrite(_) | Action::Bring(_))),
            formats: self.steps().any(tools::formats),
        }
    }

    pub fn removes(&self, file: &RepoFile) -> bool {
        let is_removal = |action: &Action| {
            matches!(
                action,
                Action::Discard(Scope::All | Scope::Untracked)
                    | Action::Stash(Scope::All)
                    | Action::Clean
            )
        };
        let removes_it = |step: &Step| match step.program() {
            ("find", args) => {
                let patterns = args.windows(2).filter(|pair| pair[0] == "-name");
                (step.has("-delete") || step.has("rm"))
                    && patterns
                        .into_iter()
                        .any(|pair| wildcard_matches(&pair[1], name_of(file.path.as_str())))
            }
            (program, _) => {
                (["rm", "mv"].contains(&program) || (program == "git" && step.has("rm")))
                    && is_given(step, file)
            }
        };
        let is_named = || {
            places(file)
                .iter()
                .any(|place| has_path(&self.command, place) || has_path(&self.scripts, place))
        };
        self.actions_on(file).any(is_removal)
            || self.steps().any(removes_it)
            || (self.holds_any(&REMOVING) && is_named())
    }

    /// Whether it plainly makes this file, which was not there, other than by a copy.
    pub fn creates(&self, file: &RepoFile) -> bool {
        let makes_it = |(named, action): &(RepoFile, Action)| {
            named == file
                && matches!(
                    action,
                    Action::Mention | Action::Produce | Action::Overwrite(None)
                )
        };
        let Reading {
            steps, own_steps, ..
        } = self.reading();
        let is_made_by_script = || {
            let is_copy =
                |step: &Step| ["cp", "mv"].contains(&step.program().0) && is_given(step, file);
            steps[*own_steps..].iter().any(is_copy)
                || (self.reading().writes && has_path(&self.scripts, &whole_path(file)))
        };
        self.reached.iter().any(makes_it) || is_made_by_script() || self.installs(file).is_some()
    }

    /// Whether it writes to this very file, and so makes it empty before that.
    pub fn opens(&self, file: &RepoFile) -> bool {
        let mut reached = self.reached.iter();
        reached.any(|(named, action)| named == file && action.writes())
    }

    /// The whole path of the file that it copies or moves to this one.
    pub fn source_of(&self, file: &RepoFile) -> Option<String> {
        self.reached
            .iter()
            .rev()
            .find_map(|(to, action)| match action {
                Action::Bring(from)
                    if file.worktree == to.worktree && file.path.is_under(&to.path) =>
                {
                    Some(format!(
                        "{from}{}",
                        &file.path.as_str()[to.path.as_str().len()..]
                    ))
                }
                Action::Bring(pattern) if covers(to, file) => Some(format!(
                    "{}/{}",
                    pattern.rsplit_once('/')?.0,
                    name_of(file.path.as_str())
                )),
                _ => None,
            })
    }

    /// Whether it says that it makes the file just this text.
    pub fn writes_exactly(&self, file: &RepoFile, text: impl Fn() -> String) -> bool {
        self.actions_on(file)
            .any(|action| matches!(action, Action::Overwrite(Some(said)) if *said == text()))
    }

    /// Whether it puts output into the file that it does not spell out. `is_added_to` says that the file has only grown.
    pub fn outputs_to(&self, file: &RepoFile, is_added_to: bool) -> bool {
        self.actions_on(file).any(|action| match action {
            Action::Overwrite(Some(text)) => text.contains("$(") && self.command.contains("<<E"),
            Action::Overwrite(None) => true,
            Action::Produce => is_added_to || !self.steps().any(Step::redirects),
            _ => false,
        })
    }

    fn installs(&self, file: &RepoFile) -> Option<Kept> {
        self.steps()
            .find_map(|step| tools::installs(step, name_of(file.path.as_str())))
    }

    /// Whether the file is wholly the output of a tool that it runs.
    pub fn runs_its_tool(&self, file: &RepoFile) -> bool {
        self.installs(file) == Some(Kept::Lock)
            || (tools::is_snapshot(file.path.as_str())
                && (runs_tests(&self.command) || self.holds_any(&["insta", "snapshot"])))
    }

    pub fn applies_a_patch(&self) -> bool {
        self.command.contains("git apply")
    }

    pub fn stashes(&self) -> bool {
        self.command.contains("git stash")
    }

    /// Whether it has git write the file as the index or a commit has it.
    pub fn checks_out(&self, file: &RepoFile) -> bool {
        self.steps().any(tools::checks_out)
            || self
                .actions_on(file)
                .any(|action| matches!(action, Action::Discard(Scope::Unstaged)))
    }

    pub fn links(&self, file: &RepoFile) -> bool {
        self.holds_any(&["ln -", "symlink"]) && self.names(file)
    }

    pub fn changes_mode(&self, file: &RepoFile) -> bool {
        let is_by_script = self.holds_any(&["chmod(", "chmodSync("]) && self.names(file);
        is_by_script
            || self
                .steps()
                .any(|step| step.program().0 == "chmod" && is_given(step, file))
    }
}

#[test]
fn a_file_is_named_by_the_end_of_its_path_and_not_by_a_namesakes() {
    let file = crate::model::examples::file("deno/lib/types.ts");
    let names = |text: &str| Account::of_text(text).names(&file);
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
