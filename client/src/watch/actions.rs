//! What the dashboard can do. Each action is a command line of jkz's, which it shows and then runs.

use super::hunks::Hunk;
use super::screen::Owner;
use crate::shell::shell_word;
use crate::text::{Style, Text};
use jkz_proto::RepoPath;
use jkz_proto::WorktreePath;
use std::process::{Command, Stdio};

#[derive(Clone)]
pub struct Call {
    dir: WorktreePath,
    args: Vec<String>,
}

#[derive(Clone)]
pub struct Action {
    /// What it will do, as a question.
    pub question: String,
    pub call: Call,
    pub preview: Preview,
}

#[derive(Clone)]
pub enum Preview {
    /// It is done as soon as it is typed.
    None,
    /// What these print. The first says whether there is anything to do.
    Output(Vec<Call>),
    Hunk(Owner, Hunk),
}

impl Call {
    pub fn new(dir: &WorktreePath, args: &[&str]) -> Self {
        Self {
            dir: dir.clone(),
            args: args.iter().map(|arg| arg.to_string()).collect(),
        }
    }

    /// As `owner`, and for one file if that is given.
    pub fn by(owner: &Owner, args: &[&str], only: Option<&RepoPath>) -> Self {
        let path = only.map(|path| format!("./{path}"));
        let session = owner
            .session
            .iter()
            .flat_map(|_| ["--session", &owner.handle]);
        Self::new(
            &owner.worktree,
            &Vec::from_iter(session.chain(args.iter().copied()).chain(path.as_deref())),
        )
    }

    pub fn and(mut self, args: &[&str]) -> Self {
        self.args.extend(args.iter().map(|arg| arg.to_string()));
        self
    }

    pub fn line(&self) -> String {
        format!(
            "jkz {}",
            Vec::from_iter(self.args.iter().map(|arg| shell_word(arg))).join(" ")
        )
    }

    /// All that it prints, and whether it has succeeded with something to say.
    pub fn run(&self, columns: u16) -> (Text, bool) {
        let output = std::env::current_exe().and_then(|jkz| {
            let mut command = Command::new(jkz);
            command.args(&self.args).current_dir(self.dir.on_disk());
            command
                .env("COLUMNS", columns.to_string())
                .stdin(Stdio::null())
                .output()
        });
        let output = match output {
            Ok(output) => output,
            Err(cause) => {
                return (
                    format!("Cannot run jkz in {}: {cause}", self.dir).into(),
                    false,
                );
            }
        };
        let [said, warned] =
            [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes));
        let text = if said.contains("diff --git ") {
            Text::patch(&said)
        } else {
            said.into_owned().into()
        };
        (
            text.and(Text::styled(Style::Warning, warned)),
            output.status.success() && !output.stdout.is_empty(),
        )
    }
}

fn on_changes(verb: &str, owner: &Owner, only: Option<&RepoPath>, call: Call) -> Action {
    let whose = if owner.session.is_some() {
        format!("{}'s", owner.name)
    } else {
        "your".into()
    };
    // A park takes out what a discard does.
    let plan = (verb != "Commit").then(|| Call::by(owner, &["discard", "--dry-run"], only));
    let place = only.map(|path| format!(" in {path}")).unwrap_or_default();
    Action {
        question: format!("{verb} {whose} changes{place}?"),
        call,
        preview: Preview::Output(Vec::from_iter(plan.into_iter().chain([Call::by(
            owner,
            &["diff", "--only-sure"],
            only,
        )]))),
    }
}

/// It lacks its message.
pub fn commit(owner: &Owner, only: Option<&RepoPath>) -> Action {
    on_changes(
        "Commit",
        owner,
        only,
        Call::by(owner, &["commit", "--only-sure"], only).and(&["-m"]),
    )
}

pub fn discard(owner: &Owner, only: Option<&RepoPath>) -> Action {
    on_changes("Discard", owner, only, Call::by(owner, &["discard"], only))
}

pub fn park(owner: &Owner, only: Option<&RepoPath>) -> Action {
    let args = if only.is_some() {
        &["park", "--only"][..]
    } else {
        &["park"]
    };
    on_changes("Park", owner, only, Call::by(owner, args, only))
}

pub fn undo(call: Call) -> Action {
    Action {
        question: "Undo this?".into(),
        preview: Preview::Output(vec![call.clone().and(&["--dry-run"])]),
        call,
    }
}

/// It lacks its text. A note to the user goes to every chat.
pub fn note(to: &Owner) -> Action {
    let one = to.session.iter().flat_map(|_| ["--to", &to.handle]);
    let args = Vec::from_iter(["share"].into_iter().chain(one).chain(["--"]));
    Action {
        question: "Note".into(),
        call: Call::new(&to.worktree, &args),
        preview: Preview::None,
    }
}

/// `shown` is the owner among whose changes the hunk is shown.
pub fn give(shown: &Owner, hunk: &Hunk, to: &Owner) -> Action {
    let call = Call::new(
        &shown.worktree,
        &["own", &format!("./{}", hunk.path), "--to", &to.handle],
    );
    Action {
        question: format!("Give this to {}?", to.name),
        call: match hunk.lines {
            Some((first, last)) => call.and(&["--lines", &format!("{first}-{last}")]),
            None => call,
        },
        preview: Preview::Hunk(shown.clone(), hunk.clone()),
    }
}
