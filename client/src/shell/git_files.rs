//! The git commands that take more than a line to tell what they do to files.

use super::state::Shell;
use super::words::{Arguments, Word};
use super::{history, shelving};
use jkz_git::{Pathspec, Reader};
use jkz_proto::event::{Action, Effect, Scope};
use jkz_proto::names::path_text;

pub fn commit(shell: &Shell, args: &Arguments, add: &mut impl FnMut(Action, &[Word])) {
    let paths = args.paths(0);
    if args.has(&["--amend"]) {
        history::rewrite(shell, "HEAD^", add);
    }
    if args.has(&["-a", "--all"]) || !paths.is_empty() {
        add(Action::Commit(Scope::Tracked), &paths);
    }
    if (paths.is_empty() && !args.has(&["-a", "--all", "--only", "-o"]))
        || args.has(&["-i", "--include"])
    {
        let top = shell
            .earlier
            .borrow()
            .unstaged
            .first()
            .and_then(|_| shell.repository())
            .map(|git| git.top)
            .unwrap_or_default();
        let unstaged: Vec<String> = shell
            .earlier
            .borrow()
            .unstaged
            .iter()
            .filter_map(|file| file.strip_prefix(&top).ok().map(path_text))
            .collect();
        let rest = unstaged
            .iter()
            .map(|path| Word::plain(format!(":(top,exclude){path}")));
        match &unstaged[..] {
            [] => add(Action::Commit(Scope::Staged), &[]),
            _ if unstaged.iter().any(String::is_empty) => {}
            _ => add(
                Action::Commit(Scope::Staged),
                &rest.chain([Word::plain(":/".into())]).collect::<Vec<_>>(),
            ),
        }
    }
    if !args.has(&["-n", "--no-verify"]) && shell.repository().is_some_and(shelving::hook_shelves) {
        add(Action::Shelve, &[]);
    }
    shell.earlier.borrow_mut().has_committed = true;
}

pub fn clean(shell: &Shell, args: &Arguments, said: &str, effects: &mut Vec<Effect>) {
    let named = args.paths(0);
    let paths = if named.is_empty() {
        vec![Word::plain(".".into())]
    } else {
        named.clone()
    };
    if args.has(&["-x", "-X"])
        && let Some(git) = shell.repository()
    {
        let is_meant = |name: &String| {
            paths
                .iter()
                .filter_map(|path| shell.file(path))
                .any(|folder| git.top.join(name).starts_with(folder))
        };
        let all = git.ignored().unwrap_or_default();
        let whole = all
            .iter()
            .filter(|name| is_meant(name))
            .filter(|name| !name.ends_with('/') || args.has(&["-d"]) || !named.is_empty())
            .filter(|name| args.has(&["-X"]) || !is_excluded(args, name));
        let ignored: Vec<Word> = whole
            .map(|name| Word::plain(format!(":(literal){}", name.trim_end_matches('/'))))
            .collect();
        // A pattern, or a path within an ignored folder, is none of those.
        let lies_within = |word: &&Word| {
            let is_in = |name: &String| {
                shell
                    .file(word)
                    .is_some_and(|file| file.starts_with(git.top.join(name)))
            };
            word.text.contains('*') || all.iter().any(is_in)
        };
        for path in named.iter().filter(lies_within) {
            shell.add(
                said,
                Action::Wipe(false),
                std::slice::from_ref(path),
                effects,
            );
        }
        if !ignored.is_empty() {
            shell.in_dir(&git.top).add(
                said,
                Action::Wipe(args.count(&["-f", "--force"]) > 1),
                &ignored,
                effects,
            );
        }
    }
    if !args.has(&["-X"]) {
        let spare = |pattern: &Word| {
            ["", "/**"].map(|end| {
                Word::plain(format!(
                    ":(exclude,glob)**/{}{end}",
                    pattern.text.trim_matches('/')
                ))
            })
        };
        let spared = args
            .values(&["-e", "--exclude"])
            .into_iter()
            .flat_map(spare);
        let action = if named.is_empty() && !args.has(&["-d"]) {
            Action::Clean
        } else {
            Action::Discard(Scope::Untracked)
        };
        shell.add(
            said,
            action,
            &paths.into_iter().chain(spared).collect::<Vec<_>>(),
            effects,
        );
    }
}

fn is_excluded(args: &Arguments, path: &str) -> bool {
    let spares = |pattern: &&Word| {
        let pattern = pattern.text.trim_matches('/');
        path.starts_with(&format!("{pattern}/"))
            || path
                .split('/')
                .chain([path])
                .any(|part| jkz_git::wildcard_matches(pattern, part))
    };
    args.values(&["-e", "--exclude"]).iter().any(spares)
}

/// What `git submodule` throws away in each submodule.
pub fn submodule(shell: &Shell, args: &Arguments, said: &str, effects: &mut Vec<Effect>) {
    let (is_forced, named) = (args.has(&["-f", "--force"]), args.paths(1));
    let scope = match args.operands.first().map(|word| word.text.as_str()) {
        Some("update") if is_forced => Scope::Tracked,
        Some("deinit") if is_forced => Scope::All,
        Some("foreach")
            if said.contains("reset --hard")
                || said.contains("checkout .")
                || said.contains("git stash") =>
        {
            Scope::Tracked
        }
        Some("foreach") if said.contains("git clean") => Scope::Untracked,
        _ => return,
    };
    let Some(git) = shell.repository() else {
        return;
    };
    for folder in super::listings::submodules(&git) {
        let is_named = named
            .iter()
            .filter_map(|path| shell.file(path))
            .any(|path| folder.starts_with(path));
        if (named.is_empty() || is_named || said.contains("foreach"))
            && folder.join(".git").exists()
        {
            shell
                .in_dir(&folder)
                .add(said, Action::Discard(scope), &[], effects);
        }
    }
}

pub fn stash(args: &Arguments, add: &mut impl FnMut(Action, &[Word])) {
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

pub fn checkout(
    shell: &Shell,
    name: &str,
    args: &Arguments,
    add: &mut impl FnMut(Action, &[Word]),
) {
    let only_revisions = name == "switch" || !args.after_dashes.is_empty();
    let names_a_commit = |word: &Word| {
        ["git rev-parse", "git merge-base", "git describe"]
            .iter()
            .any(|call| word.text.contains(call))
    };
    let revision = args.operands.first().filter(|word| {
        if word.known {
            only_revisions || is_revision(shell, word)
        } else {
            names_a_commit(word) && !word.text.contains('/')
        }
    });
    let paths = args.paths(usize::from(revision.is_some()));
    let new_branch = args.value(&[
        "-b",
        "-B",
        "-c",
        "-C",
        "--create",
        "--force-create",
        "--orphan",
    ]);
    if !paths.is_empty() && new_branch.is_none() {
        return add(
            Action::Discard(if revision.is_some() {
                Scope::Tracked
            } else {
                Scope::Unstaged
            }),
            &paths,
        );
    }
    if args.has(&["-f", "--force", "--discard-changes"]) {
        add(Action::Discard(Scope::Tracked), &[]);
    }
    if let Some((name, start)) = new_branch.zip(revision)
        && history::is_checked_out(shell, &name.text)
    {
        return history::rewrite(shell, &start.text, add);
    }
    if let Some(name) = new_branch.filter(|name| name.known) {
        add(Action::NewBranch(name.text.clone()), &[]);
    }
    if let Some(target) = new_branch
        .or(revision)
        .filter(|target| target.text != "HEAD")
    {
        add(Action::Switch(target.text.clone()), &[]);
    } else if args.has(&["--detach", "-d"]) {
        add(Action::Switch(String::new()), &[]);
    }
}

/// Whether `git checkout WORD` means a branch or a commit. A word that is not a path either may be a remote's branch.
pub fn is_revision(shell: &Shell, word: &Word) -> bool {
    if word.text == "." {
        return false;
    }
    let Some(git) = shell.repository() else {
        return false;
    };
    let dir = shell.dir.as_deref().unwrap_or(&git.top).to_owned();
    let reader = Reader::new(git);
    let is_tracked = || {
        let spec = Pathspec::parse(reader.git(), &dir, &[format!(":(literal){}", word.text)]);
        spec.and_then(|spec| reader.tracks(&spec)).unwrap_or(false)
    };
    let is_path = word.glob || dir.join(&word.text).exists() || is_tracked();
    !is_path || reader.git().is_revision(&word.text)
}
