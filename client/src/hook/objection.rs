//! The guard's objections in words. A refusal ends with the one way forward that fits it.

use super::notices::at_lines;
use crate::shell::shell_word;
use crate::words::phrases::work_of;
use crate::words::phrases::{for_model, who};
use jkz_proto::event::{Action, Effect, EventKind};
use jkz_proto::names::{path_text, text_path};
use jkz_proto::reply::{Harm, HarmKind, Level, Objection};
use jkz_proto::text::{clip, harmless, line, short_hash, some_of};

const NAMED_PATHS: usize = 6;

const PULL: &str = "Run `jkz pull --rebase` (or jkz's pull tool) instead: it pulls under everyone's uncommitted work, with no stash.";

/// What git says when uncommitted changes or local commits stop a pull.
const IN_THE_WAY: [&str; 6] = [
    "Need to specify how to reconcile divergent branches",
    "You have unstaged changes",
    "Your index contains uncommitted changes",
    "Your local changes to the following files would be overwritten by merge",
    "untracked working tree files would be overwritten by merge",
    "Please commit or stash them",
];

/// Advice for a command whose `output` shows that git would not pull.
pub fn after_failed_pull(command: &str, output: impl FnOnce() -> String) -> Option<String> {
    let has = |word: &str| {
        command
            .split(|c: char| !c.is_alphanumeric())
            .any(|part| part == word)
    };
    if has("git") && (has("checkout") || has("switch")) && !has("pull") {
        let said = output();
        let is_taken = said.contains("is already checked out at")
            || said.contains("is already used by worktree at");
        return is_taken
            .then(|| "jkz: to put this worktree's commits on that branch, run `jkz land` (or jkz's land tool).".into());
    }
    if !has("git")
        || !(has("pull")
            || ((has("rebase") || has("merge"))
                && (has("origin") || has("upstream") || has("fetch"))))
    {
        return None;
    }
    let output = output();
    IN_THE_WAY
        .iter()
        .any(|words| output.contains(words))
        .then(|| format!("jkz: git could not pull here. Do not stash. {PULL}"))
}

fn effect(harm: &Harm) -> String {
    let to = if harm.to_an_agent {
        "another running agent of this chat".into()
    } else {
        who(&harm.to)
    };
    let work = if harm.to.on_branch.is_some() && !harm.to_an_agent {
        work_of(&harm.to)
    } else {
        format!("uncommitted work of {to}")
    };
    let paths = some_of(&harm.paths, 6)
        + if harm.may_be_more {
            ", at the least"
        } else {
            ""
        };
    match &harm.kind {
        HarmKind::Replace(lines) => format!("replace {work} in {paths}{}", at_lines(lines)),
        HarmKind::Claimed(pattern) => format!(
            "change {paths}, which {to} has claimed ({})",
            line(pattern, 80)
        ),
        HarmKind::Discard => format!("discard {work} in {paths}"),
        HarmKind::Hide => format!("stash away {work} in {paths}"),
        HarmKind::Commit => format!("stage or commit {work} in {paths}"),
        HarmKind::CommitUsers => format!("stage or commit the user's own changes in {paths}"),
        HarmKind::Shelve => {
            format!("run a git hook that takes {work} in {paths} off the disk")
        }
        HarmKind::TakeStash => format!("take a stash that holds work of {to} in {paths}"),
        HarmKind::Rewrite(commit) => format!(
            "undo or rewrite the unpushed commit {} of {to}",
            short_hash(commit)
        ),
        HarmKind::Switch => format!("switch the branch under {to}, which works in this checkout"),
        HarmKind::RemoveWorktree(dir) => format!(
            "remove {}, in which {to} is working",
            line(dir.as_str(), 120)
        ),
    }
}

/// The effect's paths as words for a shell in `cwd`, each after a space. None if it means the whole worktree.
fn named_paths(effect: &Effect, cwd: &str) -> Option<String> {
    let word = |path: &String| match path
        .trim_start_matches(":(literal)")
        .trim_start_matches(":(glob)")
    {
        // The shell expands it for jkz as it would have for git.
        path if effect.dir == cwd
            && path.contains('*')
            && path
                .chars()
                .all(|c| c.is_alphanumeric() || "*./_".contains(c)) =>
        {
            Some(format!(" {path}"))
        }
        path if path.starts_with(':') || path.contains('*') || effect.paths.len() > NAMED_PATHS => {
            None
        }
        path if effect.dir == cwd && !path.starts_with('-') => {
            Some(format!(" {}", shell_word(path)))
        }
        path => Some(format!(
            " {}",
            shell_word(&path_text(&text_path(&effect.dir).join(path)))
        )),
    };
    let words: Option<String> = effect.paths.iter().map(word).collect();
    (!effect.paths.is_empty()).then(|| words.unwrap_or(" PATH".into()))
}

/// Whether a word that `git checkout` was given can be a branch's name, and not only a commit's.
fn may_be_a_branch(name: &str) -> bool {
    let is_id = name.len() >= 7 && jkz_proto::text::is_hex(name);
    !(name.is_empty()
        || is_id
        || name.starts_with('-')
        || name.ends_with("HEAD")
        || name.starts_with("origin/")
        || name.contains(['~', '^', '@']))
}

/// `effects` are those of the whole command, which tell what it was for.
fn way_forward(objection: &Objection, effects: &[Effect], cwd: &str) -> String {
    let Some(Harm {
        to,
        kind,
        to_an_agent,
        ..
    }) = objection.harms.first()
    else {
        return if objection.is_unread {
            "Split it into shorter commands."
        } else {
            "Leave those files as they are."
        }
        .into();
    };
    let name = shell_word(to.name.as_str());
    let has = |is_it: fn(&Action) -> bool| effects.iter().any(|effect| is_it(&effect.action));
    let new_branch = effects.iter().find_map(|effect| match &effect.action {
        Action::NewBranch(name) => Some(name),
        _ => None,
    });
    let switch = effects.iter().find_map(|effect| match &effect.action {
        Action::Switch(name) if may_be_a_branch(name) => Some(name),
        _ => None,
    });
    let removes_worktree = effects
        .iter()
        .any(|effect| effect.action == Action::RemoveWorktree && effect.words.starts_with("git"));
    match (kind, new_branch, switch) {
        (HarmKind::Discard | HarmKind::Hide, ..) if *to_an_agent => {
            "Take your own changes back with edits, and leave the other files as they are.".into()
        }
        (HarmKind::Rewrite(_), ..)
            if effects.iter().any(|effect| {
                ["git pull", "git rebase origin", "git rebase upstream"]
                    .iter()
                    .any(|start| effect.words.starts_with(start))
            }) =>
        {
            PULL.into()
        }
        (HarmKind::Rewrite(_), ..) => {
            "Leave the history as it is, and put your change on top with `jkz commit -m MESSAGE` (or jkz's commit tool). On a branch of your own, after `jkz git switch -c NAME`, `jkz git` rewrites what you like.".into()
        }
        (HarmKind::Replace(_), ..) => {
            "Read the file again, and make an edit that keeps those words: adding beside them or within their line passes.".into()
        }
        (HarmKind::Claimed(_), ..) => {
            format!("Ask for the path with `jkz share --to {name} 'Please release your claim'` (or jkz's share tool), and work elsewhere meanwhile.")
        }
        (HarmKind::RemoveWorktree(_), ..) => {
            "Leave it until `jkz status` (or jkz's look tool) calls it safe to remove.".into()
        }
        (HarmKind::Discard, ..) if removes_worktree => {
            "Leave it until `jkz status` (or jkz's look tool) calls it safe to remove.".into()
        }
        (HarmKind::Discard, ..)
            if effects
                .iter()
                .all(|effect| effect.words.starts_with("git clean")) =>
        {
            "Remove your own files by name, with `rm`; `jkz who .` (or jkz's look tool) shows which are yours.".into()
        }
        (HarmKind::Discard, ..)
            if effects
                .iter()
                .any(|effect| effect.words.starts_with("git submodule")) =>
        {
            "Repeat it without force, so that git leaves uncommitted changes alone.".into()
        }
        (HarmKind::TakeStash, ..) => {
            "Run `git stash apply` instead, which leaves the stash for its owner.".into()
        }
        _ if has(|action| *action == Action::Pull)
            && new_branch.is_none()
            && switch.is_none()
            && !matches!(
                kind,
                HarmKind::Commit | HarmKind::CommitUsers | HarmKind::Shelve
            ) =>
        {
            PULL.into()
        }
        (_, Some(branch), _) => in_view(&format!("git switch -c {}", shell_word(branch))),
        (HarmKind::Switch | HarmKind::Hide, _, Some(branch)) => {
            in_view(&format!("git switch {}", shell_word(branch)))
        }
        (HarmKind::Switch, ..) => as_typed(effects),
        (HarmKind::Commit | HarmKind::CommitUsers | HarmKind::Shelve, ..) => {
            "Run `jkz commit -m MESSAGE` (or jkz's commit tool) instead: it commits only your changes, and needs no `git add`.".into()
        }
        (HarmKind::Hide, ..) if has(|action| matches!(action, Action::TakeStash(_))) => {
            "To run a command without the others' changes, use `jkz check -- COMMAND` (or jkz's view tool).".into()
        }
        (HarmKind::Hide, ..) => {
            format!(
                "`jkz check -- COMMAND` (or jkz's view tool) tests without the others' changes. {}",
                as_typed(effects)
            )
        }
        (HarmKind::Discard, ..) if effects.iter().any(moves_the_branch) => as_typed(effects),
        (HarmKind::Discard, ..) => {
            let discards = effects
                .iter()
                .filter(|effect| matches!(effect.action, Action::Discard(_)));
            let named: Option<Vec<String>> =
                discards.map(|effect| named_paths(effect, cwd)).collect();
            let path = named.unwrap_or_default().concat();
            format!("Run `jkz discard{path}` (or jkz's discard tool) instead: it takes out only your own changes.")
        }
    }
}

/// Whether it is a reset to another commit, which a discard does not do.
fn moves_the_branch(effect: &Effect) -> bool {
    let rest = effect.words.strip_prefix("git reset ").unwrap_or_default();
    rest.split_whitespace()
        .any(|word| !word.starts_with('-') && word != "HEAD")
}

fn in_view(command: &str) -> String {
    format!(
        "Run `jkz {command}` (or jkz's git tool) instead: after jkz, any git command works on your own changes alone."
    )
}

/// The refused git command. Its words have lost their quotes, so only plain ones are repeated.
fn as_typed(effects: &[Effect]) -> String {
    let is_plain = |words: &&str| {
        words.len() < 80
            && !words.starts_with("git -")
            && words.split(' ').all(|word| shell_word(word) == word)
    };
    let words = effects
        .iter()
        .map(|effect| effect.words.as_str())
        .find(|words| words.starts_with("git "));
    in_view(words.filter(is_plain).unwrap_or("git ARGS"))
}

/// The call, and what it would do.
fn charge(objection: &Objection) -> (String, String) {
    let call = objection
        .command
        .as_ref()
        .map_or("this edit".into(), |words| format!("`{}`", line(words, 80)));
    let mut harms: Vec<String> = objection.harms.iter().map(effect).collect();
    harms.dedup();
    if !objection.irreplaceable.is_empty() {
        let paths = some_of(&objection.irreplaceable, 6);
        harms.push(format!(
            "destroy {paths}, which neither git nor jkz could bring back"
        ));
    } else if objection.is_unread {
        harms.push("run unchecked, since it is too long or too deeply nested to read, and it may destroy uncommitted work".into());
    }
    (call, clip(&harms.join(", and "), 480))
}

/// For the user of a host that cannot ask. The model never sees the code.
pub fn how_to_overrule(objection: &Objection) -> Option<String> {
    let (code, (call, harms)) = (objection.code?, charge(objection));
    Some(harmless(&format!(
        "jkz stopped {call}: it would {harms}. To allow it anyway, send `jkz allow {code}` as your next prompt."
    )))
}

pub fn objection(objection: &Objection, what: &EventKind, can_ask: bool) -> String {
    let (call, harms) = charge(objection);
    let way = match what {
        EventKind::WillRun { effects, cwd, .. } => way_forward(objection, effects, cwd),
        _ => way_forward(objection, &[], ""),
    };
    let ended = objection
        .harms
        .iter()
        .find(|harm| !harm.to.live && !matches!(harm.kind, HarmKind::Replace(_)));
    let take_over = ended.map(|harm| {
        format!(
            " (`jkz load {}` would make that ended chat's work yours.)",
            shell_word(harm.to.name.as_str())
        )
    });
    let overrule = if can_ask {
        " If the user wants exactly this, repeat the call and they will be asked."
    } else {
        " Only the user can overrule this, and has been shown how."
    };
    for_model(&match objection.level {
        Level::Refuse => {
            format!(
                "jkz stopped {call}: it would {harms}.{}{overrule} {way}",
                take_over.unwrap_or_default()
            )
        }
        Level::Ask => format!("jkz: {call} would {harms}. Allow it anyway?"),
        Level::Warn => format!(
            "jkz: warning, {call} was let through although it would {harms}. Tell the user."
        ),
    })
}
