//! What each git command does to uncommitted work.

use super::git_files::{checkout, clean, commit, is_revision, stash, submodule};
use super::history::{self, Add};
use super::patches;
use super::state::Shell;
use super::words::{Arguments, Word, shell_word};
use jkz_git::Reader;
use jkz_proto::event::{Action, Effect, Scope};
use std::path::Path;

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

/// The options beside `VALUED` that take a value in this command.
fn valued_options(subcommand: &str) -> &'static [&'static str] {
    match subcommand {
        "commit" => &["-m", "-F", "-C", "-c", "-t"],
        "stash" => &["-m"],
        "checkout" => &["-b", "-B"],
        "switch" => &["-c", "-C", "--create", "--force-create"],
        "restore" => &["-s"],
        "clean" => &["-e"],
        "rebase" | "merge" | "pull" => &["--onto", "-x", "--exec", "-s", "-X", "-m"],
        "checkout-index" => &["--prefix"],
        _ => &[],
    }
}

/// The long options of a command that matter here, and those that begin like one of them.
fn long_options(subcommand: &str) -> &'static str {
    match subcommand {
        "reset" => "--hard --merge --mixed --soft --keep --patch --pathspec-from-file",
        "checkout" => "--force --detach --orphan --ours --patch",
        "switch" => {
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
    if shell.is_too_deep() {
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
        || read_subcommand(shell, &name.text, args, &settings, effects)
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

/// Adds the subcommand's effects. Returns false if the name is unknown, and so may be an alias.
fn read_subcommand(
    shell: &Shell,
    name: &str,
    words: &[Word],
    settings: &[&str],
    effects: &mut Vec<Effect>,
) -> bool {
    let valued = [valued_options(name), &VALUED].concat();
    let mut line = format!("git {name}");
    for word in words {
        line.push(' ');
        line.push_str(&word.text);
    }
    let command = Subcommand {
        shell,
        name,
        words,
        args: Arguments::of_git(words, &valued, long_options(name)),
        settings,
        line,
    };
    if command.is_dry_run() {
        return true;
    }
    if !command.add_effects(effects) {
        return false;
    }
    command.add_nested_discard(effects);
    // By itself a pull needs no verdict. It only tells what an earlier part of the command was for.
    if !effects.is_empty() && command.is_pull() {
        shell.add(&command.line, Action::Pull, &[], effects);
    }
    true
}

/// One call of a git subcommand, such as `git reset --hard`.
struct Subcommand<'a> {
    shell: &'a Shell<'a>,
    name: &'a str,
    /// The words after the name.
    words: &'a [Word],
    /// The same words, sorted into options and operands.
    args: Arguments,
    /// The settings given with `git -c`.
    settings: &'a [&'a str],
    /// The command as a refusal quotes it.
    line: String,
}

impl Subcommand<'_> {
    fn first_operand(&self) -> Option<&str> {
        self.args.operands.first().map(|word| word.text.as_str())
    }

    fn flag(&self, key: &str) -> Option<bool> {
        history::flag(self.shell, self.settings, key)
    }

    fn is_forced(&self) -> bool {
        self.args.has(&["-f", "--force"])
    }

    fn is_dry_run(&self) -> bool {
        let n_means_dry_run = matches!(
            self.name,
            "add" | "clean" | "rm" | "mv" | "read-tree" | "checkout-index"
        );
        self.args.has(&["--dry-run", "--help", "-h"]) || (n_means_dry_run && self.args.has(&["-n"]))
    }

    /// Whether it is `git pull`, or a merge or rebase that does the same.
    fn is_pull(&self) -> bool {
        match self.name {
            "pull" => true,
            "merge" | "rebase" => {
                let target = self.first_operand().unwrap_or_default();
                ["origin/", "upstream/", "@{u"]
                    .iter()
                    .any(|start| target.starts_with(start))
            }
            _ => false,
        }
    }

    /// Returns false if the subcommand is unknown.
    fn add_effects(&self, effects: &mut Vec<Effect>) -> bool {
        let Self {
            shell,
            name,
            ref args,
            ref line,
            ..
        } = *self;
        let mut add = |action: Action, paths: &[Word]| shell.add(line, action, paths, effects);
        match name {
            "add" | "stage" => self.stage(&mut add),
            "apply" => self.apply(effects),
            "bisect" => history::bisect(shell, args, &mut add),
            "checkout" | "switch" => checkout(shell, name, args, &mut add),
            "checkout-index" => self.checkout_index(&mut add),
            "clean" => {
                if self.is_forced() || self.flag("clean.requireForce") == Some(false) {
                    clean(shell, args, line, effects);
                }
            }
            "commit" => commit(shell, args, &mut add),
            "merge" | "rebase" | "pull" | "cherry-pick" | "revert" | "am" => {
                history::integrate(shell, name, args, self.settings, &mut add)
            }
            "mv" => shell.rename(self.words, line, effects),
            "read-tree" => {
                if args.has(&["-u"]) && args.has(&["--reset"]) {
                    add(Action::Discard(Scope::Tracked), &[]);
                }
            }
            "reset" => history::reset(shell, args, |word| is_revision(shell, word), &mut add),
            "restore" => self.restore(&mut add),
            "rm" => self.remove(&mut add),
            "stash" => stash(args, &mut add),
            "submodule" if self.first_operand() == Some("add") => self.add_submodule(&mut add),
            "submodule" => submodule(shell, args, line, effects),
            "update-index" if !args.paths(0).is_empty() => add(Action::Index, &args.paths(0)),
            "symbolic-ref" => self.symbolic_ref(&mut add),
            "update-ref" => self.update_ref(&mut add),
            "worktree" => {
                if self.first_operand() == Some("remove") {
                    self.remove_worktree(effects);
                }
            }
            _ => return false,
        }
        true
    }

    fn stage(&self, add: Add) {
        if self.args.has(&["-N", "--intent-to-add", "-p", "--patch"]) {
            return;
        }
        let paths = self.args.paths(0);
        if !paths.is_empty() {
            add(Action::Index, &paths);
        }
        if self.args.has(&["-u", "--update"]) {
            add(Action::Stage(Scope::Tracked), &paths);
        } else if self.args.has(&["-A", "--all"]) || !paths.is_empty() {
            add(Action::Stage(Scope::All), &paths);
        }
    }

    fn apply(&self, effects: &mut Vec<Effect>) {
        if self
            .args
            .has(&["--check", "--stat", "--numstat", "--cached"])
        {
            return;
        }
        let paths = self.args.paths(0);
        let reverses = self.args.has(&["-R", "--reverse"]);
        patches::read(self.shell, paths.first(), reverses, &self.line, effects);
    }

    fn checkout_index(&self, add: Add) {
        let paths = self.args.paths(0);
        let writes_elsewhere = self.args.has(&["--prefix", "--temp"]);
        let names_files = self.args.has(&["-a", "--all"]) || !paths.is_empty();
        if self.is_forced() && names_files && !writes_elsewhere {
            add(Action::Discard(Scope::Unstaged), &paths);
        }
    }

    fn restore(&self, add: Add) {
        let paths = self.args.paths(0);
        if paths.is_empty() {
            return;
        }
        let restores_index = self.args.has(&["--staged", "-S"]);
        if restores_index && !self.args.has(&["--worktree", "-W"]) {
            history::unstage(self.shell, &paths);
        } else if restores_index || self.args.has(&["--source", "-s"]) {
            add(Action::Discard(Scope::Tracked), &paths);
        } else {
            add(Action::Discard(Scope::Unstaged), &paths);
        }
    }

    fn remove(&self, add: Add) {
        let paths = self.args.paths(0);
        if self.args.has(&["--cached"]) && !paths.is_empty() {
            add(Action::Index, &paths);
        } else if self.is_forced() && !paths.is_empty() {
            // Without force, git removes no file that has changes.
            add(Action::Discard(Scope::Tracked), &paths);
        }
    }

    /// Its folder is the last word, or is named after its address.
    fn add_submodule(&self, add: Add) {
        let operands = self.args.paths(1);
        let Some(last) = operands.last() else { return };
        let name = last
            .text
            .trim_end_matches('/')
            .trim_end_matches(".git")
            .rsplit(['/', ':'])
            .next();
        let folder = name
            .filter(|_| operands.len() == 1)
            .map_or(last.clone(), |name| Word::plain(name.into()));
        add(Action::Index, &[folder]);
        add(Action::Produce, &[Word::plain(".gitmodules".into())]);
    }

    fn symbolic_ref(&self, add: Add) {
        if self.first_operand() == Some("HEAD")
            && let [_, target] = &self.args.paths(0)[..]
        {
            add(Action::Switch(target.text.replace("refs/heads/", "")), &[]);
        }
    }

    fn update_ref(&self, add: Add) {
        if let [name, target, ..] = &self.args.paths(0)[..]
            && history::is_checked_out(self.shell, &name.text)
        {
            history::rewrite(self.shell, &target.text, add);
        }
    }

    fn remove_worktree(&self, effects: &mut Vec<Effect>) {
        let mut target = self.args.paths(1).pop().unwrap_or_else(Word::unknown);
        // Git also accepts the end of a worktree's path.
        if let Some(git) = self.shell.repository()
            && let Ok(worktrees) = git.worktrees()
            && let Some(found) = worktrees
                .into_iter()
                .find(|worktree| Path::new(&worktree.path).ends_with(&target.text))
        {
            target = Word::plain(found.path);
        }
        let mut inside = self.shell.clone();
        inside.enter(&target);
        inside.add(&self.line, Action::RemoveWorktree, &[], effects);
    }

    /// If the command discards changes, adds what it also discards in submodules and nested repositories.
    fn add_nested_discard(&self, effects: &mut Vec<Effect>) {
        let Some(last) = effects.last() else {
            return;
        };
        let is_from_this_command = last.words == jkz_proto::text::line(&self.line, 120);
        if !is_from_this_command || !matches!(last.action, Action::Discard(_) | Action::Clean) {
            return;
        }
        let scope = match self.name {
            "rm" => Scope::All,
            "clean" if self.args.count(&["-f", "--force"]) > 1 => Scope::All,
            "reset" | "restore" | "checkout" | "switch" if self.recurses() => Scope::Tracked,
            _ => return,
        };
        effects.push(Effect {
            action: Action::Descend(scope),
            ..last.clone()
        });
    }

    fn recurses(&self) -> bool {
        if self.args.has(&["--no-recurse-submodules"]) {
            return false;
        }
        self.args.has(&["--recurse-submodules"]) || self.flag("submodule.recurse") == Some(true)
    }
}
