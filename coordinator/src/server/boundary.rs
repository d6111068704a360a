//! What is looked up on disk while a hook waits: what its call says it writes, and the scripts that it runs.

use super::named_files::{expanded, files_read};
use crate::guard;
use crate::hub::Hub;
use crate::model::events::Seen;
use crate::model::ownership::{Account, ToolCall};
use crate::model::stamp::Stamp;
use jkz_proto::event::{Effect, Event, EventKind};
use jkz_proto::names::text_path;
use jkz_proto::{RepoFile, WorktreePath};
use jkz_system::files::{read_regular, resolve};
use jkz_weave::evidence::steps;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

/// Of the files that a command names, so many are looked at.
const NAMED_FILES: usize = 8;

const SCRIPT_BYTES: u64 = 1 << 20;
/// The word after one of these, options apart, is a script.
const RUNNERS: [&str; 15] = [
    "python", "python3", "node", "tsx", "deno", "bun", "ruby", "perl", "sh", "bash", "zsh",
    "source", "run", "sed", "awk",
];

/// Where a call may write.
#[derive(Default)]
pub struct Places {
    pub worktrees: BTreeSet<WorktreePath>,
    pub named: Vec<RepoFile>,
}

pub fn look_at_disk(hub: &Hub, event: &Event) -> (Seen, Places) {
    let (mut seen, mut places) = (Seen::default(), Places::default());
    let mut named_paths: Vec<PathBuf> = Vec::new();
    match &event.what {
        EventKind::WillEdit { edits } => places
            .named
            .extend(edits.iter().map(|edit| edit.file.clone())),
        EventKind::Edited { edits } => places
            .named
            .extend(edits.iter().map(|edit| edit.file.clone())),
        EventKind::WillRun {
            reads_only: true,
            command,
            cwd,
            ..
        } => seen.read = files_read(hub, command, cwd),
        EventKind::WillRun {
            command,
            cwd,
            effects,
            ..
        } => {
            seen.read = files_read(hub, command, cwd);
            let with_action = |effect: &Effect| {
                let reached = guard::reached_by(hub, effect).into_iter();
                reached
                    .map(|file| (file, effect.action.clone()))
                    .collect::<Vec<_>>()
            };
            let reached: Vec<_> = effects.iter().flat_map(with_action).collect();
            let written = reached
                .iter()
                .filter(|(file, action)| action.writes() && !file.path.is_top());
            places.named = written.flat_map(|(file, _)| expanded(hub, file)).collect();
            places.worktrees = reached
                .iter()
                .map(|(file, _)| file.worktree.clone())
                .collect();
            seen.account = Some(Account::new(
                command.clone(),
                scripts(hub, event, command, &text_path(cwd)),
                reached,
            ));
            named_paths = path_words(command)
                .map(|word| text_path(cwd).join(word))
                .collect();
        }
        _ => {}
    }
    places.named.dedup();
    if matches!(event.what, EventKind::Edited { .. } | EventKind::Ran { .. }) {
        note_made(hub, event);
    } else {
        named_paths.extend(places.named.iter().map(RepoFile::on_disk));
        named_paths.retain(|path| {
            path.symlink_metadata().is_err() || guard::is_made_by(hub, &event.session, path)
        });
        seen.fresh = named_paths;
    }
    places
        .worktrees
        .extend(places.named.iter().map(|file| file.worktree.clone()));
    for other in places
        .worktrees
        .iter()
        .filter(|other| **other != event.worktree)
    {
        hub.note_if_nested(other);
    }
    places.worktrees.insert(event.worktree.clone());
    (seen, places)
}

/// The call has ended. What now lies at the paths that were free before it is its chat's.
fn note_made(hub: &Hub, event: &Event) {
    let mut made = hub.with(|state| state.ownership.calls.take_fresh(&ToolCall::of(event)));
    made.retain(|path| path.exists());
    for path in made.iter().map(|path| resolve(path)) {
        hub.with(|state| {
            state
                .ownership
                .deeds
                .note_made(&event.session, path, state.now)
        });
    }
}

/// The command's first words that may be paths.
fn path_words(command: &str) -> impl Iterator<Item = &str> {
    let words = command.split(|c: char| c.is_whitespace() || "'\"<>|;&()=,".contains(c));
    words
        .filter(|word| !word.is_empty() && !word.starts_with('-'))
        .take(8 * NAMED_FILES)
}

/// The texts of the patches that the command applies, and of the scripts that it runs and that its chat has written.
fn scripts(hub: &Hub, event: &Event, command: &str, cwd: &Path) -> String {
    let mut found = Vec::new();
    let mut dir = cwd.to_owned();
    for step in steps(command).iter().take(4 * NAMED_FILES) {
        let words: Vec<&str> = step
            .words
            .iter()
            .map(String::as_str)
            .filter(|word| *word != "<" && !word.starts_with('-'))
            .collect();
        if let ["cd", folder] = words[..] {
            dir.push(folder);
        }
        let applies = step.has("apply") || step.has("patch");
        for (at, word) in words.iter().enumerate().take(NAMED_FILES) {
            let runner = at
                .checked_sub(1)
                .and_then(|before| words[before].rsplit('/').next());
            let is_run = runner.map_or(word.contains('/'), |runner| RUNNERS.contains(&runner));
            let is_patch = applies && (word.ends_with(".patch") || word.ends_with(".diff"));
            if is_patch || (is_run && is_written_by_chat(hub, event, &dir.join(word))) {
                found.extend(read_regular(&dir.join(word), SCRIPT_BYTES));
            }
        }
    }
    String::from_utf8_lossy(&found.join(&b'\n')).into_owned()
}

/// Whether the file has been written since the chat began, and holds nobody else's changes.
fn is_written_by_chat(hub: &Hub, event: &Event, script: &Path) -> bool {
    let Ok(found) = script.metadata() else {
        return false;
    };
    let file = hub.project.locate(script);
    hub.with(|state| {
        let (ownership, chat) = (&state.ownership, state.chats.get(&event.session));
        let ledger = file.and_then(|file| ownership.ledgers.get(&file));
        let mut authors = ledger
            .into_iter()
            .flat_map(|ledger| &ledger.shares)
            .map(|share| share.author);
        chat.is_some_and(|chat| chat.started_at <= Stamp::changed(&found).time())
            && authors.all(|author| ownership.authors.holder(author) == Some(&event.session))
    })
}
