//! What a model is told of neighbours' changes, conflicts with them, and a base that has moved.

use crate::shell::shell_word;
use crate::words::phrases::{on_branch, quote, who};
use jkz_proto::RepoPath;
use jkz_proto::reply::{BaseMove, ChatRef, ConflictPlace, InterfaceChange, Lost};
use jkz_proto::text::{line, short_hash, some_of};

fn code(lines: &[String]) -> String {
    lines.iter().map(|row| format!("\n> {row}")).collect()
}

fn names(chats: &[ChatRef]) -> String {
    if chats.is_empty() {
        return "the user".to_owned();
    }
    some_of(&Vec::from_iter(chats.iter().map(who)), 2)
}

pub fn changed(
    InterfaceChange {
        path,
        name,
        now,
        renamed,
    }: &InterfaceChange,
) -> String {
    let (path, name) = (line(path.as_str(), 200), line(name, 80));
    match now.as_ref().map(|now| quote(now, 240)) {
        None => format!("removed `{name}` from {path}"),
        Some(now) if *renamed => format!("renamed `{name}` in {path}; it is now {now}"),
        Some(now) => format!("changed `{name}` in {path}; it is now {now}"),
    }
}

pub fn changing(by: &ChatRef, branch: Option<&str>, files: &[(RepoPath, Vec<String>)]) -> String {
    let places = files.iter().map(|(path, places)| {
        format!(
            "{} ({})",
            line(path.as_str(), 120),
            line(&places.join(", "), 120)
        )
    });
    let places = Vec::from_iter(places).join(", ");
    match (branch, &by.on_branch) {
        (Some(branch), _) => format!(
            "{} is changing {places} on {}. An edit in or next to those lines will conflict.",
            who(by),
            line(branch, 80)
        ),
        (None, place) => format!(
            "{} has {} in {places}. You may add beside or within those lines, but leave their words as they are.",
            who(by),
            place
                .as_ref()
                .map_or("uncommitted changes".into(), |place| format!(
                    "changes {}",
                    on_branch(place)
                ))
        ),
    }
}

pub fn conflict(
    with: &[ChatRef],
    branch: &str,
    paths: &[RepoPath],
    places: &[ConflictPlace],
    is_first: bool,
    is_committed: bool,
) -> String {
    let start = format!(
        "your work will conflict at merge with that of {} on {branch}, in {}",
        names(with),
        some_of(paths, 5)
    );
    let shown = |place: &ConflictPlace| match (&place.theirs[..], &place.within[..]) {
        (_, "") => String::new(),
        ([], within) => format!(
            "\nWhere you have {within} in {}, it has removed the lines, or they cannot be shown.",
            line(place.path.as_str(), 120)
        ),
        (theirs, within) => format!(
            "\nWhere you have {within} in {}, it has:{}",
            line(place.path.as_str(), 120),
            code(theirs)
        ),
    };
    let way = match (is_first, is_committed) {
        (true, _) => "Yours came first: carry on, and merge first if you can.".to_owned(),
        (false, true) => format!(
            "Its change came first, and `git diff ...{}` shows it. Keep yours apart from those lines, or carry on: you will be told if it lands first.",
            shell_word(branch)
        ),
        (false, false) => {
            "Its change came first, and is not committed yet. Keep yours apart from those lines, or carry on: you will be told if it lands first.".to_owned()
        }
    };
    format!(
        "{start}. {way}{}",
        places.iter().map(shown).collect::<String>()
    )
}

pub fn conflict_gone(with: &[ChatRef], paths: &[RepoPath]) -> String {
    let with = (!with.is_empty()).then(|| format!(" with that of {}", names(with)));
    format!(
        "your work no longer conflicts{} in {}.",
        with.unwrap_or_default(),
        some_of(paths, 5)
    )
}

pub fn base_moved(moved: &BaseMove) -> String {
    let (base, by) = (
        shell_word(&line(&moved.base, 80)),
        moved
            .by
            .as_ref()
            .map(|by| format!(", with the work of {}", who(by))),
    );
    let mut facts = vec![format!("{base} has moved{}.", by.unwrap_or_default())];
    if moved.squashed.is_some() {
        facts.push("What your branch builds on is merged there, as other commits.".into());
    }
    if !moved.conflicts.is_empty() {
        facts.push(format!(
            "Your work conflicts with it in {}.",
            some_of(&moved.conflicts, 5)
        ));
    }
    for (change, path, at) in moved.changed.iter().take(2) {
        facts.push(format!(
            "It has {}, and you use that at {}:{at}.",
            changed(change),
            line(path.as_str(), 120)
        ));
    }
    let fetch = if moved.is_unfetched {
        "git fetch && "
    } else {
        ""
    };
    facts.push(match (&moved.squashed, moved.shares_checkout) {
        (Some(_), true) => "`jkz pr` moves your pull request onto it.".into(),
        (Some(lower), false) => format!(
            "Commit, then restack with `git rebase --onto {base} {}`.",
            short_hash(lower)
        ),
        (None, true) if moved.base.contains('/') => {
            "Run `jkz pull` before you test or push.".into()
        }
        (None, true) => format!("Run `jkz git merge {base}` before you test or push."),
        (None, false) => {
            format!("Before you test or push, commit and run `{fetch}git merge {base}`.")
        }
    });
    facts.join(" ")
}

pub fn lost_in(lost: &Option<Lost>) -> String {
    lost.as_ref()
        .map(|lost| format!(" in the worktree {}", line(lost.worktree.as_str(), 200)))
        .unwrap_or_default()
}

pub fn lost_lines(lost: &Option<Lost>) -> String {
    lost.iter()
        .filter(|lost| !lost.lines.is_empty())
        .map(|lost| format!(" They began:{}", code(&lost.lines)))
        .collect()
}
