//! Git commands that move HEAD: what they stash or discard on the way, and which commits they take off the branch.

use super::state::Shell;
use super::words::{Arguments, Word};
use jkz_git::{Git, Reader};
use jkz_proto::event::{Action, Scope};

pub type Add<'a> = &'a mut dyn FnMut(Action, &[Word]);

/// A setting as the command would see it. `given` are those of `git -c`.
pub fn flag(shell: &Shell, given: &[&str], key: &str) -> Option<bool> {
    let on_line = given
        .iter()
        .rev()
        .map(|setting| setting.split_once('=').unwrap_or((setting, "true")));
    match on_line
        .into_iter()
        .find(|(name, _)| name.eq_ignore_ascii_case(key))
    {
        Some((_, value)) => Some(!["false", "no", "off", "0", ""].contains(&value)),
        // A value that is no boolean, such as `merges`, turns the thing on.
        None => Reader::new(shell.repository()?)
            .flag(key)
            .unwrap_or(Some(true)),
    }
}

/// Adds the rewriting of the unpushed commits that `onto` lacks.
pub fn rewrite(shell: &Shell, onto: &str, add: Add) {
    let Some(git) = shell.repository() else {
        return;
    };
    if shell.earlier.borrow().has_committed || onto.starts_with('-') {
        return;
    }
    let kept = git.commit_of(onto);
    if kept.is_none() && onto != "HEAD^" {
        return;
    }
    let call = git
        .call(&["rev-list", "--max-count=200", "HEAD", "--not", "--remotes"])
        .args(kept.as_slice());
    if let Some(commits) = call
        .args(&["--"])
        .commits()
        .ok()
        .filter(|commits| !commits.is_empty())
    {
        add(Action::Rewrite(commits), &[]);
    }
}

pub fn is_checked_out(shell: &Shell, name: &str) -> bool {
    name == "HEAD"
        || shell
            .repository()
            .and_then(|git| git.head().branch)
            .as_deref()
            == Some(name.trim_start_matches("refs/heads/"))
}

pub fn reset(shell: &Shell, args: &Arguments, is_revision: impl Fn(&Word) -> bool, add: Add) {
    let revision = args
        .operands
        .first()
        .filter(|word| word.known && is_revision(word));
    let paths = args.paths(usize::from(revision.is_some()));
    if args.has(&["--hard"]) {
        add(Action::Discard(Scope::Tracked), &[]);
    } else if args.has(&["--merge"]) {
        add(Action::Discard(Scope::Staged), &[]);
    } else if !args.has(&["--soft", "--keep", "-p", "--patch"]) {
        unstage(shell, &paths);
    }
    if let Some(revision) = revision.filter(|word| paths.is_empty() && word.text != "HEAD") {
        rewrite(shell, &revision.text, add);
    }
}

/// Notes that these paths, or all, leave the index.
pub fn unstage(shell: &Shell, paths: &[Word]) {
    let top = || shell.repository().map(|git| git.top);
    let files: Vec<_> = if paths.is_empty() {
        Vec::from_iter(top())
    } else {
        paths.iter().filter_map(|path| shell.file(path)).collect()
    };
    shell.earlier.borrow_mut().unstaged.extend(files);
}

/// `merge`, `rebase`, `pull`, `cherry-pick`, `revert` and `am`.
pub fn integrate(shell: &Shell, name: &str, args: &Arguments, given: &[&str], add: Add) {
    if args.has(&["--abort", "--skip"]) {
        return abort(shell, name, add);
    }
    let is_under_way = args.has(&[
        "--continue",
        "--quit",
        "--edit-todo",
        "--show-current-patch",
    ]);
    if is_under_way || !["merge", "rebase", "pull"].contains(&name) {
        return;
    }
    let rebases = name == "rebase" || (name == "pull" && pull_rebases(shell, args, given));
    if autostashes(shell, name, args, given, rebases) {
        add(Action::Stash(Scope::Tracked), &[]);
    }
    let is_checked_out = |branch: &str| {
        branch == "HEAD"
            || shell
                .repository()
                .is_some_and(|git| git.head().branch.as_deref() == Some(branch))
    };
    if name == "rebase"
        && let [_, branch] = &args.operands[..]
        && !is_checked_out(&branch.text)
    {
        add(Action::Switch(branch.text.clone()), &[]);
    } else if rebases && may_rebase(shell) {
        rebase(shell, name, args, add);
    }
}

/// `--abort` and `--skip` discard changes only while an operation is in progress.
fn abort(shell: &Shell, name: &str, add: Add) {
    if let Some(git) = shell.repository()
        && git.operation().is_some()
    {
        let scope = if name == "rebase" {
            Scope::Tracked
        } else {
            Scope::Staged
        };
        add(Action::Discard(scope), &[]);
    }
}

fn pull_rebases(shell: &Shell, args: &Arguments, given: &[&str]) -> bool {
    if args.has(&["--no-rebase", "--ff-only"]) {
        return false;
    }
    match args.value(&["--rebase"]) {
        Some(how) => how.text != "false",
        None => args.has(&["--rebase", "-r"]) || flag(shell, given, "pull.rebase") == Some(true),
    }
}

fn autostashes(shell: &Shell, name: &str, args: &Arguments, given: &[&str], rebases: bool) -> bool {
    if args.has(&["--autostash"]) {
        return true;
    }
    if args.has(&["--no-autostash"]) {
        return false;
    }
    if name == "pull"
        && let Some(is_on) = flag(shell, given, "pull.autoStash")
    {
        return is_on;
    }
    let key = if rebases {
        "rebase.autoStash"
    } else {
        "merge.autoStash"
    };
    flag(shell, given, key) == Some(true)
}

/// `git rebase` of the current branch, or a `git pull` that rebases.
fn rebase(shell: &Shell, name: &str, args: &Arguments, add: Add) {
    let onto = match args.operands.first() {
        Some(word) if name == "rebase" => &word.text,
        _ => "@{upstream}",
    };
    // Unless forced, git leaves commits alone that already lie on their new base.
    let is_forced = name == "pull"
        || args.has(&[
            "-i",
            "--interactive",
            "-f",
            "--force-rebase",
            "--onto",
            "--autosquash",
            "--signoff",
        ]);
    let has_new_base = |git: Git| !onto.starts_with('-') && !git.is_ancestor(onto, "HEAD");
    if is_forced || shell.repository().is_some_and(has_new_base) {
        rewrite(shell, onto, add);
    }
}

/// Git itself refuses to rebase over changes to tracked files.
fn may_rebase(shell: &Shell) -> bool {
    let status = || shell.repository()?.status().ok();
    shell.earlier.borrow().has_cleared
        || status().is_none_or(|status| status.dirty.iter().all(|dirty| dirty.is_untracked()))
}

pub fn bisect(shell: &Shell, args: &Arguments, add: Add) {
    let is_under_way = || {
        shell
            .repository()
            .is_some_and(|git| git.dirs.own.join("BISECT_START").exists())
    };
    let moves = match args.operands.first().map(|word| word.text.as_str()) {
        Some("start") => args.operands.len() > 2 && !args.has(&["--no-checkout"]),
        Some("good" | "old" | "replay") => true,
        Some("bad" | "new" | "skip" | "run" | "next" | "reset") => is_under_way(),
        _ => false,
    };
    if moves {
        add(Action::Switch(String::new()), &[]);
    }
}
