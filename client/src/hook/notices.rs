//! The wording of notices, within a hook's budget.

use super::neighbours::{self, changed};
use crate::hosts;
use crate::hosts::host::{Host, Profile};
use crate::shell::shell_word;
use crate::words::own_work::need_row;
use crate::words::phrases::{for_model, job, line_numbers, quote, who};
use crate::words::phrases::{on_branch, work_of};
use jkz_proto::ChatName;
use jkz_proto::limits::NOTICE_CHARS;
use jkz_proto::reply::{ChatRef, Notice, Unjudged};
use jkz_proto::text::{clip, line, short_hash, some_of};

pub const SHARED_FOLDER: &str = "share this folder, so `jkz git …`, `jkz check -- COMMAND` and `jkz pr` are git, a test run and a pull request on your changes alone.";
pub const UNCHECKED: &str = "jkz could not check this call against other chats' work, and let it through. It may have changed or removed their uncommitted work. Tell the user; `jkz doctor` shows what is wrong.";

/// For a chat that has lately been told the above.
pub const UNCHECKED_AGAIN: &str = "jkz could not check this call against other chats' work either.";

/// Why the guard had no verdict, for the record that `jkz doctor` shows.
pub fn unjudged(why: &Unjudged) -> String {
    match why {
        Unjudged::OutOfTime => "the guard ran out of time".into(),
        Unjudged::Failed(cause) => format!("the guard could not judge a call: {cause}"),
    }
}

/// As many of `notices` as fit a hook's budget, and how many that is. The next call may be the push, so conflicts show
/// fewer of the others' lines before any notice has to wait.
pub fn budgeted(host: &Profile, notices: &[Notice]) -> (Option<String>, usize) {
    let (mut notices, all) = (notices.to_vec(), notices.len());
    loop {
        let (text, shown) = fitting(host, &notices);
        let excerpts = notices.iter_mut().filter_map(|notice| match notice {
            Notice::Conflict { places, .. } if !places.is_empty() => Some(places),
            _ => None,
        });
        match excerpts.max_by_key(|places| places.len()) {
            Some(places) if shown < all => drop(places.pop()),
            _ => return (text, shown),
        }
    }
}

fn fitting(host: &Profile, notices: &[Notice]) -> (Option<String>, usize) {
    const REST: &str = "jkz: more notices follow at your next step.";
    let mut rows = Vec::new();
    let mut room = NOTICE_CHARS - REST.len() - 1;
    let mut shown = 0;
    for one in notices {
        if let Some(words) = notice(host, one) {
            let row = clip(&format!("jkz: {words}"), NOTICE_CHARS - REST.len() - 2);
            let Some(left) = room.checked_sub(row.chars().count() + 1) else {
                break;
            };
            rows.push(row);
            room = left;
        }
        shown += 1;
    }
    if shown < notices.len() {
        rows.push(REST.to_owned());
    }
    (
        (!rows.is_empty()).then(|| for_model(&rows.join("\n"))),
        shown,
    )
}

pub(super) fn at_lines(lines: &[(u32, u32)]) -> String {
    if lines.is_empty() {
        String::new()
    } else {
        format!(" ({})", line_numbers(lines))
    }
}

/// What the user is told of a notice that is not for the model.
pub fn for_user(host: &Profile, notice: &Notice) -> Option<String> {
    let Notice::SaveDue { percent } = notice else {
        return None;
    };
    Some(format!(
        "jkz: this chat's context is {percent}% full, so {} is due.",
        host.typed("save")
    ))
}

/// For the user of a chat that has met a rate limit. None if jkz is in no other host.
pub fn elsewhere(host: &dyn Host, chat: &ChatName) -> Option<String> {
    let line = |other: &dyn Host| {
        other.chat_command_with(&format!("{} {chat}", other.profile().typed("load")))
    };
    let lines: Vec<String> = hosts::others(host)
        .filter(|other| other.is_installed())
        .map(line)
        .collect();
    (!lines.is_empty()).then(|| {
        format!(
            "stopped at a rate limit. To go on in another host, run here: {}",
            lines.join("  or  ")
        )
    })
}

fn mover(by: &Option<ChatRef>) -> String {
    by.as_ref().map_or("a person or a script".into(), who)
}

/// None for a notice that is for the user.
pub fn notice(host: &Profile, notice: &Notice) -> Option<String> {
    let branch = |name: &Option<String>| {
        name.as_deref()
            .map_or("a detached HEAD".into(), |name| line(name, 80))
    };
    Some(match notice {
        Notice::SaveDue { .. } => return None,
        Notice::Overlap { by, path, lines } => format!(
            "{} also has {}changes in {}{}{}. You may add beside or within those lines, but leave their words as they are.",
            who(by),
            if by.on_branch.is_some() {
                ""
            } else {
                "uncommitted "
            },
            line(path.as_str(), 200),
            at_lines(lines),
            by.on_branch
                .as_ref()
                .map(|place| format!(", which are {}", on_branch(place)))
                .unwrap_or_default()
        ),
        Notice::Joined { by, path, lines } => {
            format!(
                "{} has now changed {} too{}.",
                who(by),
                line(path.as_str(), 200),
                at_lines(lines)
            )
        }
        Notice::Changing { by, branch, files } => {
            neighbours::changing(by, branch.as_deref(), files)
        }
        Notice::ConflictGone { with, paths } => neighbours::conflict_gone(with, paths),
        Notice::BaseMoved(moved) => neighbours::base_moved(moved),
        Notice::Vanished { paths, lost } => format!(
            "changes that you made to {}{} are no longer there, and none of your tool calls removed them. That may or may not be meant. `jkz recover` (or jkz's recover tool) puts them back; ask the user if unsure.{}",
            some_of(paths, 5),
            neighbours::lost_in(lost),
            neighbours::lost_lines(lost)
        ),
        Notice::Trespassed { by, path, is_sure } => format!(
            "your command {}changed {}, which {} has claimed. Unless the user asked for that, take it back with `jkz discard {}` (or jkz's discard tool).",
            if *is_sure { "" } else { "may have " },
            line(path.as_str(), 200),
            who(by),
            shell_word(&line(path.as_str(), 200))
        ),
        Notice::Overwritten { by, path } => format!(
            "the user let {} replace changes that you made to {}. Read it again before you edit it.",
            who(by),
            line(path.as_str(), 200)
        ),
        Notice::WorkChanged {
            by,
            command,
            operation,
            paths,
        } => format!(
            "{} ran `jkz {command}` ({operation} in `jkz log`), which changed your work in {}. Read those files again before you edit them, and redo nothing unasked.",
            by.as_ref().map_or("the user".to_owned(), who),
            some_of(paths, 5)
        ),
        Notice::Destroyed {
            of,
            paths,
            lost,
            is_sure,
        } => format!(
            "{} uncommitted changes in {}{} that {}. {}, put them back: run `jkz recover --caused` (or jkz's recover tool with caused).{}",
            if *is_sure {
                "your command removed"
            } else {
                "while your command ran, something removed"
            },
            some_of(paths, 5),
            neighbours::lost_in(lost),
            of.as_ref()
                .map_or("no chat made, so probably the user".into(), |chat| format!(
                    "{} made",
                    who(chat)
                )),
            if *is_sure {
                "Unless the user asked for that"
            } else {
                "If your command did that unasked"
            },
            neighbours::lost_lines(lost)
        ),
        Notice::BranchSwitched { from, to, by } => format!(
            "{} switched this worktree from {} to {}. Read files again before you edit them.",
            mover(by),
            branch(from),
            branch(to)
        ),
        Notice::BranchMoved {
            branch: name,
            commit,
            by,
            subject,
            paths,
            rewritten,
        } => {
            let did = if *rewritten {
                "rewrote the history of"
            } else {
                "moved"
            };
            let own = if paths.is_empty() {
                String::new()
            } else {
                format!(
                    " That changes {}, where you have changes too.",
                    some_of(paths, 5)
                )
            };
            format!(
                "{} {did} {}, now at {} {}.{own}",
                mover(by),
                branch(name),
                short_hash(commit),
                quote(subject, 80)
            )
        }
        Notice::Continued { of, token, path } => format!(
            "you are continuing the {} in {}; its lines in the files that you work on count as yours.{}",
            work_of(of),
            line(path.as_str(), 200),
            token
                .as_ref()
                .map(|token| format!(" Its handoff is {token}, if you need its reasoning."))
                .unwrap_or_default()
        ),
        Notice::UsesChanged {
            by,
            change,
            used_at: (path, at),
        } => format!(
            "{} {}. Your change at {}:{at} uses it. If you adapt before that is committed, use `jkz commit --with {}`.",
            who(by),
            changed(change),
            line(path.as_str(), 200),
            shell_word(by.name.as_str())
        ),
        Notice::ChangedUsed {
            user,
            change,
            used_at: (path, at),
        } => {
            let may_add = change.now.is_some() && !change.renamed;
            format!(
                "{} uses `{}` at {}:{at}. That chat is told of your change{}.",
                work_of(user),
                line(&change.name, 80),
                line(path.as_str(), 200),
                if may_add {
                    "; if the use only lacks an argument, you may add that yourself"
                } else {
                    ", and will mend it"
                }
            )
        }
        Notice::IssueWorkedOn { by, issue } => {
            format!(
                "{} has already made changes for issue #{issue}. Tell the user before you work on it.",
                who(by)
            )
        }
        Notice::Strayed { own, other, path } => format!(
            "you work in the worktree {}, but changed {} in another worktree, {}. If that was not meant, undo it there and edit the file in yours.",
            line(own.as_str(), 200),
            line(path.as_str(), 200),
            line(other.as_str(), 200)
        ),
        Notice::Conflict {
            with,
            branch: name,
            paths,
            places,
            is_first,
            is_committed,
        } => neighbours::conflict(with, &branch(name), paths, places, *is_first, *is_committed),
        Notice::Restored {
            by,
            checkpoint,
            paths,
        } => format!(
            "{} restored {} from the checkpoint {}. Read again before you edit.",
            by.name,
            some_of(paths, 5),
            quote(checkpoint, 60)
        ),
        Notice::Shared { by, text } if by.session.is_anonymous() => format!(
            "a note from the user, sent from a terminal: {}",
            quote(text, 800)
        ),
        Notice::Shared { by, text } => format!(
            "the chat {} shares, as information: {}",
            by.name,
            quote(text, 800)
        ),
        Notice::IssueHeld { by, issue } => {
            format!(
                "issue #{issue} is held by {}. Tell the user before you work on it.",
                who(by)
            )
        }
        Notice::ClaimLost { by, resource } => format!(
            "{resource} did not come back to you: {} holds it now.",
            who(by)
        ),
        Notice::OrphanDue {
            of,
            job: cron,
            token,
        } => format!(
            "a cron of the ended chat {} came due, and nothing ran it: {}. Tell the user{}.",
            of.name,
            job(cron, 200),
            token
                .as_ref()
                .map(|token| format!("; `{} {token}` takes it over", host.typed("load")))
                .unwrap_or_default()
        ),
        Notice::Recreate { of, job: cron } if host.cron_tool.is_none() => format!(
            "the window of {} has closed, and this host cannot run its cron, which stays orphaned: {}. Tell the user.",
            of.name,
            job(cron, 200)
        ),
        Notice::SharesFolder => format!("you now {SHARED_FOLDER}"),
        Notice::Allowed => "the user allows the call that was stopped. Repeat it exactly as it was.".into(),
        Notice::Recreate { of, job: cron } => format!(
            "the window of {}, whose work you took over, has closed. Recreate its cron once{} (`jkz crons` has the whole prompt): {}",
            of.name,
            host.cron_tool
                .map(|tool| format!(" with {tool}"))
                .unwrap_or_default(),
            job(cron, 600)
        ),
        Notice::Inherited { of, paths, claims } => {
            let held: Vec<String> = claims
                .iter()
                .map(ToString::to_string)
                .chain(paths.iter().map(|path| format!("the changes in {path}")))
                .collect();
            format!(
                "{}, whose save you loaded, has ended. Now yours: {}.",
                of.name,
                some_of(&held, 8)
            )
        }
        Notice::TwinCron { of, job: cron } => format!(
            "your cron {} ({}) duplicates one of {}, so both will fire. Ask the user whether to delete yours.",
            line(&cron.id, 40),
            job(cron, 100),
            of.name
        ),
        Notice::CommittedWith { by, commit } => {
            format!(
                "{} has committed your uncommitted changes with its own, as {}.",
                who(by),
                short_hash(commit)
            )
        }
        Notice::FailedAmongOthers {} => {
            "others have unfinished changes in this folder too. Before you mend a failure that may not be yours, `jkz check --each -- COMMAND` tells whose it is.".into()
        }
        Notice::Depends { need } => format!(
            "your lines now depend on a neighbour's: {}. {}",
            need_row(need),
            match (&need.branch, &need.chat) {
                (Some(_), _) => "`jkz pr` will build on that branch.".into(),
                (None, Some(chat)) => format!(
                    "Commit after it has, or with `--with {}`; or keep your lines apart from its.",
                    shell_word(chat.name.as_str())
                ),
                (None, None) => String::new(),
            }
        ),
    })
}
