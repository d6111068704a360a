//! Making commits with no worktree: merging, and replaying on another commit.

use jkz_git::{Entry, Git, Merged, Reader};
use jkz_proto::{CommitId, Failure, FileMode, Result};
use jkz_weave::merge_file;

/// How often a command starts over because its branch has moved while it made commits.
pub const ATTEMPTS: usize = 100;

/// A tree, or else the paths that conflict.
pub type Merge = std::result::Result<String, Vec<String>>;

pub fn tree_of(reader: &Reader, commit: &str) -> Result<String> {
    reader.tree_with(Some(commit), &[])
}

/// Makes the change from `base` to `theirs` to `ours`. Each is a commit or a tree.
pub fn merge(reader: &Reader, sides: [&str; 3]) -> Result<Merge> {
    let [ours, base, theirs] = sides.map(|side| tree_of(reader, side));
    let (ours, base, theirs) = (ours?, base?, theirs?);
    if base == theirs || ours == theirs {
        return Ok(Ok(ours));
    }
    if base == ours {
        return Ok(Ok(theirs));
    }
    settle(reader, reader.git().merge_trees([&ours, &base, &theirs])?)
}

/// Git takes changes that only touch for a conflict. This merges those too.
pub fn settle(reader: &Reader, Merged { tree, unmerged }: Merged) -> Result<Merge> {
    let (mut settled, mut conflicts) = (Vec::new(), Vec::new());
    for (path, sides) in unmerged {
        let merged = match &sides {
            [Some(base), Some(ours), Some(theirs)]
                if sides
                    .iter()
                    .flatten()
                    .all(|side| matches!(side.mode, FileMode::File | FileMode::Executable)) =>
            {
                let mode = if theirs.mode == base.mode {
                    ours.mode
                } else {
                    theirs.mode
                };
                merge_file(
                    &path,
                    [
                        &reader.blob(&ours.id)?,
                        &reader.blob(&base.id)?,
                        &reader.blob(&theirs.id)?,
                    ],
                )
                .map(|text| (mode, text))
            }
            _ => None,
        };
        match merged {
            Some((mode, text)) => settled.push(Entry {
                path,
                mode,
                id: reader.store(&text)?,
            }),
            None => conflicts.push(path),
        }
    }
    Ok(if conflicts.is_empty() {
        Ok(reader.tree_with(Some(&tree), &settled)?)
    } else {
        Err(conflicts)
    })
}

fn commit_call(reader: &Reader, tree: &str, parents: &[&str]) -> Result<jkz_git::Call> {
    let mut options: Vec<&str> = parents.iter().flat_map(|parent| ["-p", parent]).collect();
    if reader.flag("commit.gpgSign")? == Some(true) {
        options.push("-S");
    }
    Ok(reader.git().as_user(&["commit-tree", tree]).args(&options))
}

pub struct Replayed {
    pub tip: CommitId,
    /// Each commit, with the one that it became. Those that added nothing are not among them.
    pub rewritten: Vec<(CommitId, CommitId)>,
}

/// The commits of `tip` that `upstream` lacks, oldest first, as a rebase would take them.
pub fn commits_beyond(reader: &Reader, upstream: &str, tip: &str) -> Result<Vec<CommitId>> {
    let options = [
        "rev-list",
        "--reverse",
        "--topo-order",
        "--no-merges",
        "--right-only",
        "--cherry-pick",
    ];
    reader
        .git()
        .call(&options)
        .args(&[format!("{upstream}...{tip}"), "--".into()])
        .commits()
}

/// Whether one of those is a merge with edits of its own, which a rebase would drop.
pub fn has_edited_merge(reader: &Reader, upstream: &str, tip: &str) -> Result<bool> {
    let git = reader.git();
    for row in git
        .call(&[
            "rev-list",
            "--merges",
            "--parents",
            &format!("{upstream}..{tip}"),
            "--",
        ])
        .lines()?
    {
        let [commit, ours, theirs] = row.split(' ').collect::<Vec<_>>()[..] else {
            return Ok(true);
        };
        if settle(reader, git.merge_commits(ours, theirs)?)? != Ok(tree_of(reader, commit)?) {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Makes `commits` anew on `onto`. Otherwise it gives the paths in which one conflicts.
pub fn replay(
    reader: &Reader,
    commits: &[CommitId],
    onto: &CommitId,
) -> Result<std::result::Result<Replayed, Vec<String>>> {
    let mut replayed = Replayed {
        tip: onto.to_owned(),
        rewritten: Vec::new(),
    };
    for commit in commits {
        let format = "--format=%P%x00%an%x00%ae%x00%ad%x00%B";
        let shown = reader
            .git()
            .call(&[
                "log",
                "-1",
                "--no-show-signature",
                "--date=raw",
                format,
                commit,
                "--",
            ])
            .line()?;
        let [parent, name, email, date, message] = shown.splitn(5, '\0').collect::<Vec<_>>()[..]
        else {
            return Err(jkz_proto::Failure::new(format!(
                "cannot read the commit {commit}"
            )));
        };
        if parent == replayed.tip.as_str() {
            replayed.tip.clone_from(commit);
            continue;
        }
        let base = if parent.is_empty() {
            reader.tree_with(None, &[])?
        } else {
            parent.to_owned()
        };
        let tree = match merge(reader, [&replayed.tip, &base, commit])? {
            Ok(tree) => tree,
            Err(paths) => return Ok(Err(paths)),
        };
        if tree != tree_of(reader, &replayed.tip)? {
            let call = commit_call(reader, &tree, &[&replayed.tip])?;
            let call = call
                .env("GIT_AUTHOR_NAME", name)
                .env("GIT_AUTHOR_EMAIL", email)
                .env("GIT_AUTHOR_DATE", date);
            replayed.tip = call.input(message).commit()?;
            replayed
                .rewritten
                .push((commit.clone(), replayed.tip.clone()));
        }
    }
    Ok(Ok(replayed))
}

/// A commit from here would have one parent, and a move would lose the operation's place.
pub fn refuse_mid_operation(git: &Git, outcome: &str) -> Result<()> {
    let Some(operation) = git.operation() else {
        return Ok(());
    };
    Err(
        Failure::no(format!("a {operation} is under way, so {outcome}")).hint(format!(
            "finish it with `git {operation} --continue`, or abort it"
        )),
    )
}
