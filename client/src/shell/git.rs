//! What each git command does to uncommitted work.

use super::shelving;
use super::state::{DEPTH, Shell};
use super::words::{Arguments, Word, shell_word};
use jkz_git::{Pathspec, Reader};
use jkz_proto::event::{Action, Effect, Scope};

/// Git's own commands that leave uncommitted work alone. No alias can have such a name.
const HARMLESS: &str = "status log diff show branch fetch push remote tag config grep blame ls-files ls-tree rev-parse \
    rev-list describe reflog shortlog cat-file merge-base init clone apply help version for-each-ref bisect";

/// Options that take a value, in any of the commands below.
const VALUED: [&str; 12] = [
    "--message",
    "--file",
    "--author",
    "--date",
    "--fixup",
    "--squash",
    "--template",
    "--trailer",
    "--source",
    "--exclude",
    "--orphan",
    "--pathspec-from-file",
];

pub fn is_harmless(subcommand: &str) -> bool {
    HARMLESS.split_whitespace().any(|name| name == subcommand)
}

/// Adds the effects of `git` with `args`. For an alias, returns the script that it stands for instead.
pub fn read(shell: &mut Shell, mut args: &[Word], effects: &mut Vec<Effect>) -> Option<String> {
    if shell.depth > DEPTH {
        return None;
    }
    let mut settings = Vec::new();
    let name = loop {
        let word = args.split_off_first()?;
        match word.text.as_str() {
            "-C" | "--work-tree" => shell.enter(args.split_off_first().unwrap_or(&Word::unknown())),
            "-c" | "--git-dir" | "--namespace" => settings.push(args.split_off_first()?.text.as_str()),
            "--help" | "-h" | "--version" => return None,
            option if option.starts_with('-') => {
                if let Some(dir) = option.strip_prefix("--work-tree=") {
                    shell.enter(&Word { text: dir.into(), ..word.clone() });
                }
            }
            _ => break word,
        }
    };
    if is_harmless(&name.text) || !name.known || subcommand(shell, &name.text, args, effects) {
        return None;
    }
    alias(shell, &name.text, &settings, args)
}

fn alias(shell: &mut Shell, name: &str, settings: &[&str], args: &[Word]) -> Option<String> {
    let meaning = match settings.iter().find_map(|setting| setting.strip_prefix(&format!("alias.{name}="))) {
        Some(given) => given.to_owned(),
        None => Reader::new(shell.repository()?).alias(name).ok()??,
    };
    let quoted = args.iter().map(|arg| if arg.known { shell_word(&arg.text) } else { "$unknown".into() });
    let args = quoted.collect::<Vec<_>>().join(" ");
    let Some(script) = meaning.strip_prefix('!') else { return Some(format!("git {meaning} {args}")) };
    // Git runs such an alias from the top of the worktree.
    shell.dir = shell.repository().map(|git| git.top);
    Some(format!("{script} {args}"))
}

/// Adds the command's effects. False if it is not one of git's that this knows.
fn subcommand(shell: &Shell, name: &str, words: &[Word], effects: &mut Vec<Effect>) -> bool {
    let short: &[&str] = match name {
        "commit" => &["-m", "-F", "-C", "-c", "-t"],
        "stash" => &["-m"],
        "checkout" => &["-b", "-B"],
        "switch" => &["-c", "-C", "--create", "--force-create"],
        "restore" => &["-s"],
        "clean" => &["-e"],
        _ => &[],
    };
    let args = Arguments::of(words, &[short, &VALUED].concat());
    if args.has(&["--dry-run", "--help", "-h"]) || (args.has(&["-n"]) && name != "commit") {
        return true;
    }
    let said =
        ["git", name].into_iter().chain(words.iter().map(|word| word.text.as_str())).collect::<Vec<_>>().join(" ");
    let mut add = |action: Action, paths: &[Word]| shell.add(&said, action, paths, effects);
    let paths = args.paths(0);
    let first = args.operands.first().map(|word| word.text.as_str());
    match name {
        "stash" => stash(&args, &mut add),
        "checkout" | "switch" => checkout(shell, name, &args, &mut add),
        "reset" if args.has(&["--hard"]) => add(Action::Discard(Scope::Tracked), &[]),
        "reset" if args.has(&["--merge"]) => add(Action::Discard(Scope::Staged), &[]),
        "restore" if paths.is_empty() || (args.has(&["--staged", "-S"]) && !args.has(&["--worktree", "-W"])) => {}
        "restore" if args.has(&["--staged", "-S", "--source", "-s"]) => add(Action::Discard(Scope::Tracked), &paths),
        "restore" => add(Action::Discard(Scope::Unstaged), &paths),
        "clean" if args.has(&["-X"]) => {}
        "clean" if paths.is_empty() => add(
            Action::Discard(Scope::Untracked),
            &[Word::plain(if args.has(&["-d"]) { "." } else { ":(glob)*" }.into())],
        ),
        "clean" => add(Action::Discard(Scope::Untracked), &paths),
        "rm" if !args.has(&["--cached"]) && !paths.is_empty() => add(Action::Discard(Scope::Tracked), &paths),
        "add" | "stage" if args.has(&["-N", "--intent-to-add", "-p", "--patch"]) => {}
        "add" | "stage" if args.has(&["-u", "--update"]) => add(Action::Stage(Scope::Tracked), &paths),
        "add" | "stage" if args.has(&["-A", "--all"]) || !paths.is_empty() => add(Action::Stage(Scope::All), &paths),
        "commit" => {
            if args.has(&["-a", "--all"]) || !paths.is_empty() {
                add(Action::Commit(Scope::Tracked), &paths);
            }
            if (paths.is_empty() && !args.has(&["-a", "--all", "--only", "-o"])) || args.has(&["-i", "--include"]) {
                add(Action::Commit(Scope::Staged), &[]);
            }
            if !args.has(&["-n", "--no-verify"]) && shell.repository().is_some_and(shelving::hook_shelves) {
                add(Action::Shelve, &[]);
            }
        }
        "worktree" if first == Some("remove") => {
            let mut inside = shell.clone();
            let target = args.paths(1).pop().unwrap_or_else(Word::unknown);
            // Git also takes the end of a worktree's path.
            let all = shell.repository().and_then(|git| git.worktrees().ok()).unwrap_or_default();
            let named = all.into_iter().find(|found| std::path::Path::new(&found.path).ends_with(&target.text));
            inside.enter(&named.map_or(target, |found| Word::plain(found.path)));
            inside.add(&said, Action::RemoveWorktree, &[], effects);
        }
        "mv" => shell.rename(words, &said, effects),
        "merge" | "rebase" | "pull" if args.has(&["--autostash"]) => add(Action::Stash(Scope::Tracked), &[]),
        "rebase" if args.operands.len() == 2 && !args.has(&["--onto"]) => {
            add(Action::Switch(args.operands[1].text.clone()), &[])
        }
        "merge" | "rebase" | "cherry-pick" | "revert" | "am" if args.has(&["--abort", "--skip"]) => {
            add(Action::Discard(Scope::Tracked), &[Word::unknown()]);
        }
        "reset" | "rm" | "add" | "stage" | "worktree" | "pull" | "merge" | "rebase" | "cherry-pick" | "revert"
        | "am" => {}
        _ => return false,
    }
    let names_upstream =
        first.is_some_and(|name| ["origin/", "upstream/", "@{u"].iter().any(|start| name.starts_with(start)));
    // By itself a pull needs no verdict. It only tells what an earlier part of the command was for.
    if !effects.is_empty() && (name == "pull" || (matches!(name, "merge" | "rebase") && names_upstream)) {
        shell.add(&said, Action::Pull, &[], effects);
    }
    true
}

fn stash(args: &Arguments, add: &mut impl FnMut(Action, &[Word])) {
    let scope = if args.has(&["-u", "--include-untracked", "-a", "--all"]) {
        Scope::All
    } else if args.has(&["-S", "--staged"]) {
        Scope::Staged
    } else {
        Scope::Tracked
    };
    let entry = |at: usize| match args.operands.get(at).map_or("0", |word| word.text.as_str()) {
        number if number.parse::<u32>().is_ok() => Some(format!("stash@{{{number}}}")),
        name => Some(name.to_owned()),
    };
    match args.operands.first().map(|word| word.text.as_str()) {
        None | Some("push") => add(Action::Stash(scope), &args.paths(1)),
        Some("save") => add(Action::Stash(scope), &[]),
        Some("pop" | "drop") => add(Action::TakeStash(entry(1)), &[]),
        Some("branch") => add(Action::TakeStash(entry(2)), &[]),
        Some("clear") => add(Action::TakeStash(None), &[]),
        Some(_) => {}
    }
}

fn checkout(shell: &Shell, name: &str, args: &Arguments, add: &mut impl FnMut(Action, &[Word])) {
    let only_revisions = name == "switch" || !args.after_dashes.is_empty();
    let revision = args.operands.first().filter(|word| word.known && (only_revisions || is_revision(shell, word)));
    let paths = args.paths(usize::from(revision.is_some()));
    let new_branch = args.value(&["-b", "-B", "-c", "-C", "--create", "--force-create", "--orphan"]);
    if !paths.is_empty() && new_branch.is_none() {
        return add(Action::Discard(if revision.is_some() { Scope::Tracked } else { Scope::Unstaged }), &paths);
    }
    if args.has(&["-f", "--force", "--discard-changes"]) {
        add(Action::Discard(Scope::Tracked), &[]);
    }
    if let Some(name) = new_branch.filter(|name| name.known) {
        add(Action::NewBranch(name.text.clone()), &[]);
    }
    if let Some(target) = new_branch.or(revision).filter(|target| target.text != "HEAD") {
        add(Action::Switch(target.text.clone()), &[]);
    } else if args.has(&["--detach", "-d"]) {
        add(Action::Switch(String::new()), &[]);
    }
}

/// Whether `git checkout WORD` means a branch or a commit. A word that is not a path either may be a remote's branch.
fn is_revision(shell: &Shell, word: &Word) -> bool {
    if word.text == "." {
        return false;
    }
    let Some(git) = shell.repository() else { return false };
    let dir = shell.dir.as_deref().unwrap_or(&git.top).to_owned();
    let reader = Reader::new(git);
    let is_tracked = || {
        let spec = Pathspec::parse(reader.git(), &dir, &[format!(":(literal){}", word.text)]);
        spec.and_then(|spec| reader.tracks(&spec)).unwrap_or(false)
    };
    let is_path = word.glob || dir.join(&word.text).exists() || is_tracked();
    !is_path || reader.git().is_revision(&word.text)
}
