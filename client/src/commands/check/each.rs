//! `jkz check --each`: whose changes make a command fail.

use super::search::{Owners, smallest_failing};
use super::{command_in, view_of};
use crate::context::Context;
use crate::history::merge;
use crate::outcome::Outcome;
use crate::own_tree::own_tree;
use crate::terminal::write_err;
use crate::text::{Text, lines};
use crate::words::reader;
use jkz_git::Reader;
use jkz_proto::reply::{ChatRef, Need, Needed, OwnWork};
use jkz_proto::text::{harmless, line, some_of};
use jkz_proto::{CommitId, Context as _, Result, SessionId, request};
use serde_json::json;
use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io::{Read, Seek};
use std::process::Stdio;

/// The end of the output that is shown, and that an owner is told.
const SHOWN_LINES: usize = 20;
const TOLD_CHARS: usize = 480;

/// A chat with changes, or the user.
struct Owner {
    chat: Option<ChatRef>,
    /// For a chat in another worktree, where its work starts and the tree that it has there.
    elsewhere: Option<[String; 2]>,
}

struct Trial<'a> {
    context: &'a Context,
    caller: SessionId,
    reader: Reader,
    head: Option<CommitId>,
    words: &'a [OsString],
    owners: Vec<Owner>,
    /// What each set that fails has printed.
    outputs: BTreeMap<Owners, String>,
    notes: Vec<String>,
}

pub fn run(context: &Context, words: &[OsString], tells: bool) -> Result<Outcome> {
    let reader = context.reader()?;
    let head = reader.head().commit;
    let owners = owners(context, &reader, head.as_ref())?;
    let caller = context
        .ask(request::OwnWork {
            for_user: true,
            ..Default::default()
        })?
        .chat
        .session;
    let mut trial = Trial {
        context,
        caller,
        reader,
        head,
        words,
        owners,
        outputs: BTreeMap::new(),
        notes: Vec::new(),
    };
    let (floor, failing) = trial.search()?;
    let mut rows = Vec::new();
    for set in &failing {
        let output = &trial.outputs[set];
        rows.push(lines![
            trial.verdict(set),
            Text::lines(output.lines().map(|row| format!("    {}", harmless(row))))
        ]);
        if tells {
            rows.extend(trial.tell(set, output)?.map(Text::from));
        }
    }
    let id = |&owner: &usize| {
        trial.owners[owner]
            .chat
            .as_ref()
            .map_or("user", |chat| chat.session.as_str())
    };
    let json = json!({ "failing": Vec::from_iter(failing.iter().map(|set| Vec::from_iter(set.iter().map(id)))) });
    let passes = failing.is_empty().then(|| {
        format!(
            "It passes {}, with each one's changes, and with all of them.",
            trial.with(&floor)
        )
    });
    let text = lines![
        passes,
        Text::lines(rows.iter().map(Text::to_string)),
        Text::lines(trial.notes)
    ];
    Ok(Outcome::new(text, json).no_if(!failing.is_empty()))
}

fn owners(context: &Context, reader: &Reader, head: Option<&CommitId>) -> Result<Vec<Owner>> {
    let mut owners = Vec::new();
    for chat in context.ask(request::ChatsWithWork {})? {
        let ask = |with: Vec<String>| {
            context.ask(request::OwnWork {
                chat: Some(chat.session.to_string()),
                with,
                whole: true,
                with_unconfirmed: true,
                ..Default::default()
            })
        };
        let mut work = ask(Vec::new())?;
        if work.worktree == context.caller.worktree {
            owners.extend((!work.files.is_empty()).then_some(Owner {
                chat: Some(chat),
                elsewhere: None,
            }));
        } else if let Some(start) = head
            .zip(work.head.as_ref())
            .and_then(|(here, there)| reader.git().merge_base(here, there))
        {
            let needed = Vec::from_iter(
                work.needs
                    .iter()
                    .filter_map(|need| Some(need.chat.as_ref()?.session.to_string())),
            );
            if !needed.is_empty() {
                work = ask(needed)?;
            }
            let tree = own_tree(
                &context.in_worktree(&work.worktree.on_disk())?.reader()?,
                &work,
            )?;
            let has_any = tree != reader.tree_with(Some(&start), &[])?;
            owners.extend(has_any.then(|| Owner {
                chat: Some(chat),
                elsewhere: Some([start.to_string(), tree]),
            }));
        }
    }
    if !work_of(context, &[], true)?.files.is_empty() {
        owners.push(Owner {
            chat: None,
            elsewhere: None,
        });
    }
    Ok(owners)
}

/// The changes of these chats together, and perhaps the user's, whoever asks.
fn work_of(context: &Context, chats: &[String], with_users: bool) -> Result<OwnWork> {
    let mut as_nobody = context.clone();
    as_nobody.caller = jkz_proto::message::Identity::anonymous(context.caller.worktree.clone());
    as_nobody.ask(request::OwnWork {
        with: chats.to_vec(),
        with_users,
        whole: true,
        with_unconfirmed: true,
        ..Default::default()
    })
}

impl Trial<'_> {
    /// The smallest sets that fail, after the owners without whom the command cannot pass, such as a new test's author.
    fn search(&mut self) -> Result<(Owners, Vec<Owners>)> {
        let failing = self.failing_with(&Owners::new())?;
        if failing != [Owners::new()] {
            return Ok((Owners::new(), failing));
        }
        let makers = self.makers_of_named_files()?;
        let is_callers = |owner: &Owner| {
            owner
                .chat
                .as_ref()
                .is_some_and(|chat| chat.session == self.caller)
        };
        let floor = match makers.is_empty() {
            true => Owners::from_iter(self.owners.iter().position(is_callers)),
            false => makers.clone(),
        };
        if !floor.is_empty() && self.tree_with(&floor)?.is_some() {
            let with_floor = self.failing_with(&floor)?;
            if floor == makers || !with_floor.contains(&floor) {
                return Ok((floor, with_floor));
            }
        }
        Ok((Owners::new(), failing))
    }

    fn failing_with(&mut self, floor: &Owners) -> Result<Vec<Owners>> {
        let others = Vec::from_iter((0..self.owners.len()).filter(|owner| !floor.contains(owner)));
        let whole = |set: &Owners| floor | &set.iter().map(|&at| others[at]).collect();
        let failing = smallest_failing(others.len(), |set| self.fails(&whole(set)))?;
        Ok(failing.iter().map(whole).collect())
    }

    /// The owners of the files that the command names, and that the commit lacks.
    fn makers_of_named_files(&mut self) -> Result<Owners> {
        let line = self.words.join(" ".as_ref());
        let committed = self.reader.tree_with(self.head.as_deref(), &[])?;
        let mut new_files = Vec::new();
        for word in line.to_string_lossy().split([' ', ':']) {
            if self.context.cwd.join(word).is_file()
                && let Ok(path) = self.context.relative(word)
                && self.reader.entry(&committed, path.as_str())?.is_none()
            {
                new_files.push(path);
            }
        }
        let mut makers = Owners::new();
        for path in new_files {
            for (at, owner) in self
                .owners
                .iter()
                .enumerate()
                .filter(|(_, owner)| owner.elsewhere.is_none())
            {
                let chats = Vec::from_iter(owner.chat.iter().map(|chat| chat.session.to_string()));
                let work = work_of(self.context, &chats, chats.is_empty())?;
                makers.extend(work.files.iter().any(|own| own.path == path).then_some(at));
            }
        }
        Ok(makers)
    }

    /// A failure counts only if it comes again.
    fn fails(&mut self, set: &Owners) -> Result<bool> {
        let Some(tree) = self.tree_with(set)? else {
            return Ok(false);
        };
        let (view, whose) = (
            view_of(self.context, self.head.clone(), &tree)?,
            self.with(set),
        );
        for time in ["", " again"] {
            write_err(&format!("jkz: running it{time} {whose}"));
            // A pipe would stay open for as long as anything runs that the command has started.
            let mut log = tempfile::tempfile().context("cannot keep the output")?;
            let (mut command, mut output) =
                (command_in(&view, self.context, self.words), Vec::new());
            let mut run = || {
                let status = command
                    .stdin(Stdio::null())
                    .stdout(log.try_clone()?)
                    .stderr(log.try_clone()?)
                    .status()?;
                log.rewind()
                    .and_then(|()| log.read_to_end(&mut output))
                    .map(|_| status)
            };
            let status = run().context(format_args!("cannot run {}", self.words[0].display()))?;
            if status.success() {
                self.notes.extend(
                    (!time.is_empty())
                        .then(|| format!("It is flaky: {whose}, it failed and then passed.")),
                );
                return Ok(false);
            }
            let output = String::from_utf8_lossy(&output);
            let rows = Vec::from_iter(output.trim_end().lines().map(|row| line(row, 200)));
            self.outputs.insert(
                set.clone(),
                rows[rows.len().saturating_sub(SHOWN_LINES)..].join("\n"),
            );
        }
        Ok(true)
    }

    /// None if these changes cannot be tested by themselves. One that needs another's is tested with that, in its turn.
    fn tree_with(&mut self, set: &Owners) -> Result<Option<String>> {
        let (here, elsewhere): (Vec<&Owner>, Vec<&Owner>) = set
            .iter()
            .map(|&at| &self.owners[at])
            .partition(|owner| owner.elsewhere.is_none());
        let mut tree = self.reader.tree_with(self.head.as_deref(), &[])?;
        if !here.is_empty() {
            let chats = Vec::from_iter(
                here.iter()
                    .filter_map(|owner| Some(owner.chat.as_ref()?.session.to_string())),
            );
            let work = work_of(self.context, &chats, here.len() > chats.len())?;
            let is_anothers = |need: &Need| {
                !matches!(
                    need.what,
                    Needed::Resolution { .. } | Needed::Retyped { .. }
                )
            };
            if work.needs.iter().any(is_anothers)
                && here.len()
                    < self
                        .owners
                        .iter()
                        .filter(|owner| owner.elsewhere.is_none())
                        .count()
            {
                write_err(&format!(
                    "jkz: not running it {}, which need others'",
                    self.with(set)
                ));
                return Ok(None);
            }
            tree = own_tree(&self.reader, &work)?;
        }
        for [start, theirs] in elsewhere
            .iter()
            .filter_map(|owner| owner.elsewhere.as_ref())
        {
            match merge(&self.reader, [&tree, start, theirs])? {
                Ok(merged) => tree = merged,
                Err(paths) => {
                    self.notes.push(format!(
                        "It was not run {}, since those conflict in {}.",
                        self.with(set),
                        some_of(&paths, 4)
                    ));
                    return Ok(None);
                }
            }
        }
        Ok(Some(tree))
    }

    /// Such as "yours and heron's".
    fn whose(&self, set: &Owners) -> String {
        let one = |&owner: &usize| match &self.owners[owner].chat {
            Some(chat) if chat.session == self.caller => "yours".into(),
            Some(chat) => format!("{}'s", chat.name),
            None if self.caller.is_anonymous() => "yours".into(),
            None => reader::users().to_owned(),
        };
        let mut all = Vec::from_iter(set.iter().map(one));
        all.sort_by_key(|name| name != "yours");
        all.join(" and ")
    }

    fn with(&self, set: &Owners) -> String {
        if set.is_empty() {
            "on the commit".into()
        } else {
            format!("with these changes: {}", self.whose(set))
        }
    }

    fn verdict(&self, set: &Owners) -> String {
        match set.len() {
            0 => "It already fails on the commit, with nobody's changes.".into(),
            1 => format!("The failure is {}.", self.whose(set)),
            _ => format!("It fails with only {} together.", self.whose(set)),
        }
    }

    fn tell(&self, set: &Owners, output: &str) -> Result<Option<String>> {
        let chats = Vec::from_iter(
            set.iter()
                .filter_map(|&owner| self.owners[owner].chat.as_ref()),
        );
        let command = line(
            &Vec::from_iter(self.words.iter().map(|word| word.to_string_lossy())).join(" "),
            80,
        );
        let end = String::from_iter(
            output
                .chars()
                .skip(output.chars().count().saturating_sub(TOLD_CHARS)),
        );
        let company = if set.len() > 1 {
            " and another's together"
        } else {
            ""
        };
        let mut told = Vec::new();
        for chat in chats
            .iter()
            .filter(|chat| chat.live && chat.session != self.caller)
        {
            let text = format!("`{command}` fails with your changes{company}. It ends: {end}");
            self.context.ask(request::Share {
                text,
                to: Some(chat.session.to_string()),
            })?;
            told.push(&chat.name);
        }
        Ok((!told.is_empty()).then(|| format!("Told {}.", some_of(&told, 6))))
    }
}
