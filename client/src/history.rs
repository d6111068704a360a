//! Working out trees with no worktree: merged, or moved onto another commit.

use jkz_git::Merging;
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
                    .all(|side| matches!(side.mode, FileMode::File | FileMode::Executable))
                    && reader.merging(&path)? != Merging::Never =>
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

/// A chat's commits on another base.
pub struct Moved {
    /// The last of them that has that base already, or else the base.
    pub kept: CommitId,
    /// Each later one that adds something, with the tree that it would have.
    pub to_copy: Vec<(CommitId, String)>,
}

impl Moved {
    pub fn nothing(onto: &CommitId) -> Self {
        Self {
            kept: onto.clone(),
            to_copy: Vec::new(),
        }
    }

    /// The last tree, or a commit that has it.
    pub fn last(&self) -> &str {
        self.to_copy.last().map_or(&self.kept, |(_, tree)| tree)
    }
}

/// What `commits` would be on `onto`. Otherwise it gives the paths in which one conflicts.
pub fn move_onto(
    reader: &Reader,
    commits: &[CommitId],
    onto: &CommitId,
) -> Result<std::result::Result<Moved, Vec<String>>> {
    let mut moved = Moved::nothing(onto);
    for commit in commits {
        let parent = reader.git().commit_of(&format!("{commit}^"));
        if moved.to_copy.is_empty() && parent.as_ref() == Some(&moved.kept) {
            moved.kept.clone_from(commit);
            continue;
        }
        let base = reader.tree_with(parent.as_deref(), &[])?;
        match merge(reader, [moved.last(), &base, commit])? {
            Ok(tree) if tree == tree_of(reader, moved.last())? => {}
            Ok(tree) => moved.to_copy.push((commit.clone(), tree)),
            Err(paths) => return Ok(Err(paths)),
        }
    }
    Ok(Ok(moved))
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
