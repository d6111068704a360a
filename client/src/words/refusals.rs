//! The coordinator's refusals, in words.

use super::reasons;
use crate::words::reader;
use jkz_proto::limits::{LIVE_CHATS, NAME_BYTES, PORTS, SEARCH_WORDS, SHARE_CHARS};
use jkz_proto::request::Target;
use jkz_proto::text::{count, line, short_hash, some_of};
use jkz_proto::{Failure, Refusal};
use std::path::Path;

/// `failure` with its reason, if it has one, turned into a message and a hint. `log` is the coordinator's log.
pub fn explain(failure: Failure, log: &Path) -> Failure {
    if !failure.is_refusal {
        return failure;
    }
    let Ok(reason) = serde_json::from_str(&failure.message) else {
        return failure;
    };
    let (message, hint) = words(reason, log);
    Failure {
        kind: failure.kind,
        message,
        hint,
        is_refusal: false,
    }
}

fn words(reason: Refusal, log: &Path) -> (String, Option<String>) {
    let say = |message: &str, hint: &str| (message.to_owned(), Some(hint.to_owned()));
    match reason {
        Refusal::TooManyChats => say(
            &format!("this project already has {LIVE_CHATS} live chats, which is the limit"),
            "close some, or end them with `jkz --session ID deregister`",
        ),
        Refusal::NoSuchChat { word, live } => {
            let live = if live.is_empty() {
                "none is live".into()
            } else {
                format!("live now: {}", some_of(&live, 12))
            };
            say(
                &format!("no chat is called `{}`", line(&word, 60)),
                &format!("{live}; `jkz list --all` has the rest"),
            )
        }
        Refusal::AmbiguousChat { word, chats } => {
            let chats: Vec<String> = chats
                .iter()
                .map(|chat| format!("{} (session {})", chat.name, chat.session))
                .collect();
            say(
                &format!(
                    "`{}` could be any of several chats: {}",
                    line(&word, 60),
                    some_of(&chats, 8)
                ),
                "give the session id",
            )
        }
        Refusal::ChatIsLive { chat } => say(
            &format!("{chat} is live, so it cannot be forgotten"),
            "quit or close that chat first",
        ),
        Refusal::NotFromAChat => say(
            "this is not run from a chat, so there is no telling whose changes are meant",
            "name the chat with --session NAME; `jkz list` shows the names",
        ),
        Refusal::ShareLength => say(
            &format!("a shared text has 1 to {SHARE_CHARS} characters"),
            "put a longer one in a file and share its path",
        ),
        Refusal::BadClaim => (
            format!("a claim has at most {NAME_BYTES} bytes, and no control characters"),
            None,
        ),
        Refusal::NoFreePort => (
            format!(
                "no free port was found between {} and {}",
                PORTS.start,
                PORTS.end - 1
            ),
            None,
        ),
        Refusal::NothingSaved => say(
            "nothing is saved in this project yet",
            "run `jkz save` first",
        ),
        Refusal::NoSuchSnapshot { words } => say(
            &format!("no handoff, chat or words match `{}`", line(&words, 60)),
            "`jkz snapshots` lists them all",
        ),
        Refusal::UnreadableSnapshot { token } => say(
            &format!("handoff {token} is damaged, and cannot be read. It is kept as it is"),
            "`jkz snapshots` lists the others",
        ),
        Refusal::NothingLoaded => say(
            "this chat has loaded no handoff",
            "load one first, or name its token",
        ),
        Refusal::BadTurnAddress { address, chats } => say(
            &format!("`{}` is not the address of a turn here", line(&address, 20)),
            &format!("addresses look like S1 or S1:4, and this lineage ends at S{chats}"),
        ),
        Refusal::NoSuchTurn { address, token } => say(
            &format!("there is no turn {address}"),
            &format!("`jkz turns {token}` lists them"),
        ),
        Refusal::TooManyWords => say(
            &format!("a search has at most {SEARCH_WORDS} words"),
            "every word must be found, so give a few telling ones",
        ),
        Refusal::NothingCalled { word } => say(
            &format!(
                "no handoff, checkpoint or chat is called `{}`",
                line(&word, 60)
            ),
            "`jkz snapshots`, `jkz checkpoints` and `jkz list --all` list them",
        ),
        Refusal::CheckpointNameTooLong => say(
            &format!("a checkpoint's name has at most {NAME_BYTES} bytes"),
            "put the rest in --notes",
        ),
        Refusal::AmbiguousCheckpoint { word, found } => {
            let ids: Vec<String> = found
                .iter()
                .map(|(id, name)| format!("{id} ({name})"))
                .collect();
            say(
                &format!("`{word}` begins several ids: {}", some_of(&ids, 8)),
                "give more of the id",
            )
        }
        Refusal::NoSuchCheckpoint {
            target,
            named_here,
            known,
        } => {
            let missing = match target {
                Target::Named(word) => format!("no checkpoint is called `{}`", line(&word, 60)),
                Target::Nth(_) => format!(
                    "this worktree has {}",
                    count(named_here, "named checkpoint")
                ),
            };
            if known.is_empty() {
                say(&missing, "there are none yet; `jkz checkpoint` takes one")
            } else {
                say(&missing, &format!("there are: {}", some_of(&known, 12)))
            }
        }
        Refusal::NoFilesToRestore {
            checkpoint,
            has_commit,
        } => say(
            &format!("checkpoint `{checkpoint}` holds no file contents, so --code has nothing to put back"),
            if has_commit {
                "--branch opens its commit"
            } else {
                "without --code it shows its context"
            },
        ),
        Refusal::NoCommitToBranch {
            checkpoint,
            has_files,
        } => say(
            &format!("checkpoint `{checkpoint}` has no commit that is in this repository, so no branch can start there"),
            if has_files {
                "--code puts its files back here"
            } else {
                "fetch that commit first"
            },
        ),
        Refusal::NothingToCompare { checkpoint } => (
            format!("checkpoint `{checkpoint}` holds neither files nor a commit of this repository to compare with"),
            None,
        ),
        Refusal::UndoWouldSwitch { why } => say(
            &format!(
                "undoing that would switch the branch back, and {}",
                reasons::elsewhere(&why)
            ),
            "--force does so anyway",
        ),
        Refusal::NothingToUndo { others } => say(
            "you have no operation to undo in this worktree",
            if others {
                reader::either(
                    "`jkz log` lists those of others, which the user can undo by id",
                    "`jkz log` lists those of the chats, which you can undo by id",
                )
            } else {
                "`jkz checkpoints` lists earlier states"
            },
        ),
        Refusal::NoSuchOperation { word } => say(
            &format!("no operation has the id `{}`", line(&word, 60)),
            "`jkz log` lists them",
        ),
        Refusal::AnothersOperation { id, of } => say(
            &format!(
                "{id} is an operation of {}, so nothing was undone",
                of.as_ref().map_or("the user", |chat| chat.as_str())
            ),
            &format!("ask the user to run `jkz undo {id}` in a terminal"),
        ),
        Refusal::AlreadyUndone { id, by } => say(
            &format!("{id} is undone already"),
            &format!("`jkz undo {by}` does it again"),
        ),
        Refusal::UndoExpired { id, kind } => say(
            &format!("the files of {kind} {id} are no longer kept, so it cannot be undone"),
            "`jkz checkpoints` lists the states that are",
        ),
        Refusal::UndoOutdated {
            id,
            kind,
            branch,
            commit,
            later: Some(later),
        } => say(
            &format!(
                "nothing was undone, since {branch} has moved on after that {kind} (operation {id}), to {}",
                line(&later, 80)
            ),
            &match commit {
                Some(commit) if kind == "commit" => format!(
                    "jkz rewrites no later commit. `git revert {}` takes that one back with a new commit",
                    short_hash(&commit)
                ),
                _ => "jkz rewrites no later commit. If those are yours, undo them first: `jkz log` lists them".to_owned(),
            },
        ),
        Refusal::UndoOutdated {
            id, kind, branch, ..
        } => say(
            &format!("nothing was undone, since {branch} is no longer checked out where it was after that {kind} (operation {id})"),
            "switch back as it was then, and undo again",
        ),
        Refusal::UndoPublished { id, kind, commit } => say(
            &format!("the commit of that {kind} (operation {id}) has been pushed, so nothing was undone"),
            &format!(
                "`git revert {}` takes it back in the open, and --force undoes it here alone",
                short_hash(&commit)
            ),
        ),
        Refusal::EditedMeanwhile { path } => say(
            &format!("{path} was edited just now, so nothing was changed"),
            "look at it, and try again",
        ),
        Refusal::GitIsBusy { with } => say(
            &format!("a {with} is under way, so nothing was changed"),
            &format!("finish it with `git {with} --continue`, or abort it"),
        ),
        Refusal::BadParkingName => say(
            "that cannot be the name of parked work",
            "give a short name, such as `tax-rounding`",
        ),
        Refusal::ParkingNameTaken { name } => say(
            &format!("parked work is called {name} already, so nothing was parked"),
            "give another name",
        ),
        Refusal::NothingParked { name, known } => say(
            &name.map_or("you have parked nothing here".to_owned(), |name| {
                format!("no parked work is called `{}`", line(&name, 60))
            }),
            &if known.is_empty() {
                "`jkz park` sets changes aside".to_owned()
            } else {
                format!("there are: {}", some_of(&known, 12))
            },
        ),
        Refusal::ParkedByLiveChat { name, chat } => say(
            &format!("{name} is the parked work of {chat}, which is live"),
            "ask that chat, or load its handoff once it has ended",
        ),
        Refusal::NotGit { worktree } => say(
            &format!("{worktree} is not a git repository, so jkz keeps no record of its files"),
            "run `git init` there",
        ),
        Refusal::NothingToOwn {
            path,
            gives,
            owners,
        } => {
            let what = if gives {
                "that are yours to give"
            } else {
                "that are free to take"
            };
            let hint = match owners[..] {
                [] => "`git status` lists the changed files".into(),
                _ => format!(
                    "they belong to {}; only the user can take a live chat's, from a terminal, with `jkz own PATH --to CHAT`",
                    some_of(&owners, 4)
                ),
            };
            say(
                &format!("`{}` has no changes {what}", line(path.as_str(), 200)),
                &hint,
            )
        }
        Refusal::NoSuchFile { path } => say(
            &format!("there is no file {path}"),
            "name one file of this worktree",
        ),
        Refusal::NoSuchLine { path, lines } => say(
            &format!("{path} has {}", count(lines as usize, "line")),
            "lines count from 1, in the file as it is now",
        ),
        Refusal::StillChanging => say(
            "HEAD or this chat's files are being changed just now",
            "try again when the other command has finished, or its permission question is answered",
        ),
        Refusal::Bug => say(
            "the coordinator hit a bug",
            &format!("its log is {}", log.display()),
        ),
    }
}
