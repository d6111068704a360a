//! One chat's changes alone, in words.

use super::phrases::work_of;
use super::phrases::{section, who};
use crate::shell::shell_word;
use crate::words::reader;
use jkz_proto::reply::{Along, Need, Needed, OwnWork};
use jkz_proto::text::{line, some_of};
use jkz_proto::{Failure, RepoPath};
use std::collections::BTreeSet;

const LISTED_NEEDS: usize = 10;
const LISTED_PATHS: usize = 20;
/// Up to so many paths are spelt out as options.
const NAMED_PATHS: usize = 6;

pub fn in_nested(work: &OwnWork) -> Option<String> {
    let first = shell_word(&line(work.nested.first()?.as_str(), 400));
    Some(format!(
        "The changes in {} are in a repository of their own: from the top of the checkout, `jkz -C {first} commit -m MESSAGE`{} commits them there.",
        some_of(&work.nested, 5),
        reader::either(" (or jkz's commit tool with dir)", "")
    ))
}

pub fn hidden(work: &OwnWork) -> Option<String> {
    (!work.hidden.is_empty()).then(|| {
        format!(
            "Your changes to {} stay uncommitted, since git is told to pass over such a file (skip-worktree or assume-unchanged).",
            some_of(&work.hidden, 15)
        )
    })
}

pub fn unowned(work: &OwnWork) -> Option<String> {
    (!work.unowned.is_empty()).then(|| {
        format!(
            "{}: {}.",
            reader::either(
                "The user's changes stay uncommitted (--include PATH takes any that you made)",
                "Your own changes stay uncommitted"
            ),
            some_of(&work.unowned, 15)
        )
    })
}

/// What is said where there is nothing of the caller's.
pub fn no_changes(work: &OwnWork) -> String {
    if work.chat.session.is_anonymous() {
        "there are no uncommitted changes of yours here".into()
    } else {
        format!("{} has no uncommitted changes here", work.chat.name)
    }
}

/// The question that stops a commit or a sending. `outcome` says what has not happened.
pub fn unconfirmed(work: &OwnWork, outcome: &str) -> Failure {
    let option = |path: &RepoPath| format!("--include {}", shell_word(&line(path.as_str(), 400)));
    let options = match &work.maybe_own[..] {
        few if few.len() <= NAMED_PATHS => few.iter().map(option).collect::<Vec<_>>().join(" "),
        _ => "--include PATH".into(),
    };
    let why = if reader::either(work.chat.session.is_anonymous(), true) {
        "They appeared while a chat's command ran, and may be that chat's"
    } else {
        "They appeared while your command ran, or an ended chat left them, and they may be someone else's"
    };
    Failure::no(format!(
        "{outcome}, since changes in {} are unconfirmed. {why}; `jkz diff` shows them",
        some_of(&work.maybe_own, LISTED_PATHS)
    ))
    .hint(format!(
        "repeat this with `{options}` to take those that you made, or with `--only-sure` to leave out the rest"
    ))
}

pub fn maybe_own(work: &OwnWork) -> Option<String> {
    left_unconfirmed(&work.maybe_own)
}

pub fn left_unconfirmed(paths: &[RepoPath]) -> Option<String> {
    let first = shell_word(&line(paths.first()?.as_str(), 400));
    Some(format!(
        "Unconfirmed changes in {} stay where they are. {}",
        some_of(paths, LISTED_PATHS),
        reader::either(
            format!(
                "`jkz own {first}` makes such changes yours for good, and `--to nobody` says that they are not."
            ),
            format!(
                "`jkz own {first} --to CHAT` gives them to a chat, and `--to nobody` makes them yours."
            )
        )
    ))
}

pub fn left_by_ended(work: &OwnWork) -> Option<String> {
    let (chat, _) = work.left_by_ended.first()?;
    let paths: Vec<_> = work
        .left_by_ended
        .iter()
        .filter(|(one, _)| one == chat)
        .map(|(_, path)| path)
        .collect();
    let name = shell_word(chat.name.as_str());
    Some(format!(
        "The changes of {} in {} stay uncommitted; `--with {name}` takes them.",
        who(chat),
        some_of(&paths, 6)
    ))
}

pub fn came_along(work: &OwnWork) -> Option<String> {
    let word = |one: &Along| match one.name.as_str() {
        "" => format!("some layout in {}, from {}", one.path, one.from.name),
        name => format!(
            "the import of `{}` in {}, from {}",
            line(name, 80),
            one.path,
            one.from.name
        ),
    };
    let all = Vec::from_iter(work.along.iter().map(word));
    (!all.is_empty()).then(|| format!("What these changes need came along: {}.", some_of(&all, 10)))
}

pub fn need_row(
    Need {
        path,
        what,
        found_in,
        chat,
        branch,
    }: &Need,
) -> String {
    let whose = match (chat, branch) {
        (Some(chat), _)
            if chat
                .on_branch
                .as_ref()
                .is_some_and(|place| place.pull_request.is_some()) =>
        {
            format!("the {}", work_of(chat).trim_end_matches(','))
        }
        (Some(chat), Some(branch)) => format!("the work of {} on {}", who(chat), line(branch, 80)),
        (Some(chat), None) => format!("the uncommitted work of {}", who(chat)),
        (None, _) => "changes that are the user's, or unconfirmed".into(),
    };
    let (path, found_in) = (line(path.as_str(), 200), line(found_in.as_str(), 200));
    match what {
        Needed::Definition { name } => format!(
            "{path} needs `{}`, which {found_in} has only in {whose}",
            line(name, 80)
        ),
        Needed::Removal { name } => format!(
            "{path} removes `{}`, which {found_in} stops using only in {whose}",
            line(name, 80)
        ),
        Needed::Retyped { line } => format!(
            "{path} has in line {line} uncommitted text of the user's, which you have moved or reworded"
        ),
        Needed::Hole { line } => {
            format!("{path} would lack your line {line}, which has since been changed in {whose}")
        }
        Needed::Line { line } => {
            format!("{path} has your words in line {line}, which exists only in {whose}")
        }
        Needed::Block { line } => {
            format!("{path} has your line {line} in a place that exists only in {whose}")
        }
        Needed::Resolution { line } => format!("{path} has conflict markers at line {line}"),
        Needed::File if path == found_in => format!("{path} exists only in {whose}"),
        Needed::File => format!("{path} needs {found_in}, which exists only in {whose}"),
        Needed::Whole => format!("{path} is binary or very large, and also holds {whose}"),
        Needed::Syntax => format!("{path} does not parse without {whose}"),
    }
}

/// One row for each thing that the changes cannot do without.
pub fn need_rows(needs: &[Need]) -> Vec<String> {
    let more =
        (needs.len() > LISTED_NEEDS).then(|| format!("and {} more", needs.len() - LISTED_NEEDS));
    needs
        .iter()
        .take(LISTED_NEEDS)
        .map(need_row)
        .chain(more)
        .collect()
}

/// The options that take all that is needed.
pub fn options_for(needs: &[Need]) -> String {
    let option = |need: &Need| match &need.chat {
        Some(chat) => format!("--with {}", shell_word(chat.name.as_str())),
        None => format!("--include {}", shell_word(need.found_in.as_str())),
    };
    let lacking = needs
        .iter()
        .filter(|need| !matches!(need.what, Needed::Resolution { .. }));
    Vec::from_iter(lacking.map(option).collect::<BTreeSet<_>>()).join(" ")
}

/// A warning for each thing that a view lacks.
pub fn lacking(work: &OwnWork) -> impl Iterator<Item = String> {
    let mut needs = work.needs.clone();
    needs.retain(|need| !matches!(need.what, Needed::Retyped { .. }));
    let options = options_for(&needs);
    let way = (!options.is_empty())
        .then(|| format!("`jkz check {options} -- COMMAND` tests it with that work"));
    need_rows(&needs)
        .into_iter()
        .map(|row| format!("this chat's part is not whole: {row}"))
        .chain(way)
}

/// The refusal of a commit.
pub fn not_whole(needs: &[Need]) -> Failure {
    let failure = Failure::no(
        section(
            "nothing was committed, since these changes do not work alone",
            need_rows(needs),
        )
        .to_string(),
    );
    let options = options_for(needs);
    if options.is_empty() {
        return failure.hint("edit those lines into what they should be, and repeat this");
    }
    let stacked = needs.iter().all(|need| need.branch.is_some());
    let stacked = if stacked {
        "`jkz pr` or `jkz commit --branch NAME` builds on that branch, if it has all of it. "
    } else {
        ""
    };
    failure.hint(format!(
        "{stacked}--alone would commit them regardless. To commit that work too, run `jkz commit` with `{options}` added"
    ))
}
