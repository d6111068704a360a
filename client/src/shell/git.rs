//! What each git command does to uncommitted work.

use super::git_files::{checkout, clean, commit, is_revision, stash, submodule};
use super::state::{DEPTH, Shell};
use super::words::{Arguments, Word, shell_word};
use super::{history, patches};
use jkz_git::Reader;
use jkz_proto::event::{Action, Effect, Scope};

/// Git's own commands that leave uncommitted work alone. No alias can have such a name.
const HARMLESS: &str = "status log diff show branch fetch push remote tag config grep blame ls-files ls-tree rev-parse \
    rev-list describe reflog shortlog cat-file merge-base init clone help version for-each-ref";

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

/// The long options of a command that matter here, and those that begin like one of them.
fn long_options(subcommand: &str) -> &'static str {
    match subcommand {
        "reset" => "--hard --merge --mixed --soft --keep --patch --pathspec-from-file",
        "checkout" | "switch" => {
            "--force --force-create --create --discard-changes --detach --orphan --ours --patch"
        }
        "restore" => "--staged --source --worktree --patch --pathspec-from-file",
        "stash" => "--include-untracked --all --staged --message --patch",
        "add" | "stage" => "--all --update --intent-to-add --patch --dry-run --pathspec-from-file",
        "commit" => {
            "--all --allow-empty --amend --author --include --interactive --only --no-verify --message --file --fixup --dry-run --date"
        }
        "clean" | "rm" | "checkout-index" => {
            "--force --dry-run --exclude --interactive --cached --all --prefix"
        }
        "merge" | "rebase" | "pull" | "cherry-pick" | "revert" | "am" => {
            "--abort --skip --autostash --autosquash --no-autostash --rebase --interactive --onto --continue"
        }
        _ => "--reverse --reject --reset --check --cached --force --recursive",
    }
}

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
            "-c" | "--git-dir" | "--namespace" | "--config-env" | "--attr-source" => {
                settings.push(args.split_off_first()?.text.as_str())
            }
            "--help" | "-h" | "--version" => return None,
            option if option.starts_with('-') => {
                if let Some(dir) = option.strip_prefix("--work-tree=") {
                    shell.enter(&Word {
                        text: dir.into(),
                        ..word.clone()
                    });
                }
            }
            _ => break word,
        }
    };
    if is_harmless(&name.text)
        || !name.known
        || subcommand(shell, &name.text, args, &settings, effects)
    {
        return None;
    }
    alias(shell, &name.text, &settings, args)
}

fn alias(shell: &mut Shell, name: &str, settings: &[&str], args: &[Word]) -> Option<String> {
    let meaning = match settings
        .iter()
        .find_map(|setting| setting.strip_prefix(&format!("alias.{name}=")))
    {
        Some(given) => given.to_owned(),
        None => Reader::new(shell.repository()?).alias(name).ok()??,
    };
    let quoted = args.iter().map(|arg| {
        if arg.known {
            shell_word(&arg.text)
        } else {
            "$unknown".into()
        }
    });
    let args = quoted.collect::<Vec<_>>().join(" ");
    let Some(script) = meaning.strip_prefix('!') else {
        return Some(format!("git {meaning} {args}"));
    };
    // Git runs such an alias from the top of the worktree.
    shell.dir = shell.repository().map(|git| git.top);
    Some(format!("{script} {args}"))
}

/// Adds the command's effects. False if it is not one of git's that this knows.
fn subcommand(
    shell: &Shell,
    name: &str,
    words: &[Word],
    settings: &[&str],
    effects: &mut Vec<Effect>,
) -> bool {
    let short: &[&str] = match name {
        "commit" => &["-m", "-F", "-C", "-c", "-t"],
        "stash" => &["-m"],
        "checkout" => &["-b", "-B"],
        "switch" => &["-c", "-C", "--create", "--force-create"],
        "restore" => &["-s"],
        "clean" => &["-e"],
        "rebase" | "merge" | "pull" => &["--onto", "-x", "--exec", "-s", "-X", "-m"],
        "checkout-index" => &["--prefix"],
        _ => &[],
    };
    let args = Arguments::of_git(words, &[short, &VALUED].concat(), long_options(name));
    if args.has(&["--dry-run", "--help", "-h"])
        || (args.has(&["-n"])
            && ["add", "clean", "rm", "mv", "read-tree", "checkout-index"].contains(&name))
    {
        return true;
    }
    let said = ["git", name]
        .into_iter()
        .chain(words.iter().map(|word| word.text.as_str()))
        .collect::<Vec<_>>()
        .join(" ");
    let mut add = |action: Action, paths: &[Word]| shell.add(&said, action, paths, effects);
    let paths = args.paths(0);
    let first = args.operands.first().map(|word| word.text.as_str());
    match name {
        "stash" => stash(&args, &mut add),
        "checkout" | "switch" => checkout(shell, name, &args, &mut add),
        "reset" => history::reset(shell, &args, |word| is_revision(shell, word), &mut add),
        "restore" if paths.is_empty() => {}
        "restore" if args.has(&["--staged", "-S"]) && !args.has(&["--worktree", "-W"]) => {
            history::unstage(shell, &paths)
        }
        "restore" if args.has(&["--staged", "-S", "--source", "-s"]) => {
            add(Action::Discard(Scope::Tracked), &paths)
        }
        "restore" => add(Action::Discard(Scope::Unstaged), &paths),
        "clean"
            if args.has(&["-f", "--force"])
                || history::flag(shell, settings, "clean.requireForce") == Some(false) =>
        {
            clean(shell, &args, &said, effects)
        }
        "read-tree" if args.has(&["-u"]) && args.has(&["--reset"]) => {
            add(Action::Discard(Scope::Tracked), &[])
        }
        "checkout-index"
            if args.has(&["-f", "--force"])
                && !args.has(&["--prefix", "--temp"])
                && (args.has(&["-a", "--all"]) || !paths.is_empty()) =>
        {
            add(Action::Discard(Scope::Unstaged), &paths)
        }
        "apply" if !args.has(&["--check", "--stat", "--numstat", "--cached"]) => patches::read(
            shell,
            paths.first(),
            args.has(&["-R", "--reverse"]),
            &said,
            effects,
        ),
        "bisect" => history::bisect(shell, &args, &mut add),
        "symbolic-ref" if first == Some("HEAD") && paths.len() == 2 => add(
            Action::Switch(paths[1].text.replace("refs/heads/", "")),
            &[],
        ),
        "update-ref" => {
            if let [name, target, ..] = &paths[..]
                && history::is_checked_out(shell, &name.text)
            {
                history::rewrite(shell, &target.text, &mut add);
            }
        }
        "submodule" => submodule(shell, &args, &said, effects),
        // Without force, git removes no file that has changes.
        "rm" if !args.has(&["--cached"]) && args.has(&["-f", "--force"]) && !paths.is_empty() => {
            add(Action::Discard(Scope::Tracked), &paths)
        }
        "add" | "stage" if args.has(&["-N", "--intent-to-add", "-p", "--patch"]) => {}
        "add" | "stage" if args.has(&["-u", "--update"]) => {
            add(Action::Stage(Scope::Tracked), &paths)
        }
        "add" | "stage" if args.has(&["-A", "--all"]) || !paths.is_empty() => {
            add(Action::Stage(Scope::All), &paths)
        }
        "commit" => commit(shell, &args, &mut add),
        "worktree" if first == Some("remove") => {
            let mut inside = shell.clone();
            let target = args.paths(1).pop().unwrap_or_else(Word::unknown);
            // Git also takes the end of a worktree's path.
            let all = shell
                .repository()
                .and_then(|git| git.worktrees().ok())
                .unwrap_or_default();
            let named = all
                .into_iter()
                .find(|found| std::path::Path::new(&found.path).ends_with(&target.text));
            inside.enter(&named.map_or(target, |found| Word::plain(found.path)));
            inside.add(&said, Action::RemoveWorktree, &[], effects);
        }
        "mv" => shell.rename(words, &said, effects),
        "merge" | "rebase" | "pull" | "cherry-pick" | "revert" | "am" => {
            history::integrate(shell, name, &args, settings, &mut add)
        }
        "rm" | "add" | "stage" | "worktree" | "clean" | "read-tree" | "checkout-index"
        | "apply" | "symbolic-ref" => {}
        _ => return false,
    }
    let recurses = || {
        !args.has(&["--no-recurse-submodules"])
            && (args.has(&["--recurse-submodules"])
                || history::flag(shell, settings, "submodule.recurse") == Some(true))
    };
    let discards = effects.last().filter(|last| {
        matches!(last.action, Action::Discard(_) | Action::Clean)
            && last.words == jkz_proto::text::line(&said, 120)
    });
    let scope = match name {
        "rm" => Some(Scope::All),
        "clean" => (args.count(&["-f", "--force"]) > 1).then_some(Scope::All),
        "reset" | "restore" | "checkout" | "switch" => {
            (discards.is_some() && recurses()).then_some(Scope::Tracked)
        }
        _ => None,
    };
    if let Some((last, scope)) = discards.zip(scope) {
        effects.push(Effect {
            action: Action::Descend(scope),
            ..last.clone()
        });
    }
    let names_upstream = first.is_some_and(|name| {
        ["origin/", "upstream/", "@{u"]
            .iter()
            .any(|start| name.starts_with(start))
    });
    // By itself a pull needs no verdict. It only tells what an earlier part of the command was for.
    if !effects.is_empty()
        && (name == "pull" || (matches!(name, "merge" | "rebase") && names_upstream))
    {
        shell.add(&said, Action::Pull, &[], effects);
    }
    true
}
