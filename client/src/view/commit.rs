//! `git commit` in a view, where its hooks can reach nobody else's work.

use super::View;
use crate::context::Context;
use jkz_git::{Head, disk};
use jkz_proto::limits::FILE_BYTES;
use jkz_proto::reply::Reworked;
use jkz_proto::text::clip;
use jkz_proto::{CommitId, Failure, FileMode, RepoPath, Result};
use std::collections::BTreeSet;
use std::process::Output;

const COMMIT_HOOKS: [&str; 4] = [
    "pre-commit",
    "prepare-commit-msg",
    "commit-msg",
    "post-commit",
];
const SHOWN_CHARS: usize = 6000;

pub struct Committed {
    view: View,
    has_hooks: bool,
    /// Git's refusal, or else the commit. None if the hooks have left nothing to commit.
    pub verdict: Result<Option<CommitId>>,
    /// The files that hooks have changed.
    pub reworked: Vec<Reworked>,
}

/// What git and its hooks have printed.
pub fn said(output: &Output) -> String {
    clip(
        String::from_utf8_lossy(&[&output.stdout[..], &output.stderr].concat()).trim(),
        SHOWN_CHARS,
    )
}

/// Commits `tree` on `branch`, as if that were at the first of `parents`. No ref of the project moves.
pub fn commit(
    context: &Context,
    branch: Option<&str>,
    parents: &[&str],
    tree: &str,
    message: &str,
) -> Result<Committed> {
    let mut view = View::free(context)?;
    let head = Head {
        branch: branch.map(str::to_owned),
        commit: parents.first().map(|id| CommitId::parse(id)).transpose()?,
    };
    let mut has_hooks = false;
    for name in COMMIT_HOOKS {
        has_hooks |= view.has_hook(name)?;
    }
    if has_hooks {
        view.check_out(&head, tree)?;
    } else {
        // Git commits the index, and only a hook would look at the files.
        view.put_on(&head)?;
        view.stage(tree)?;
    }
    if let Some(other) = parents.get(1) {
        view.write("MERGE_HEAD", &format!("{other}\n"))?;
        view.write("MERGE_MODE", "no-ff")?;
    }
    let output = view
        .without_hook("post-commit", &["commit", "--quiet", "--file=-"])?
        .input(message)
        .output()?;
    view.clear();
    let before = view.shared.tree_with(head.commit.as_deref(), &[])?;
    let staged = || {
        view.git
            .call(&["write-tree"])
            .line()
            .unwrap_or_else(|_| tree.to_owned())
    };
    let reworked = if has_hooks {
        reworked(&view, [&before, tree, &staged()])?
    } else {
        Vec::new()
    };
    let verdict = if output.status.success() {
        Ok(view.git.head().commit)
    } else if output.status.code() == Some(1)
        && output.stderr.is_empty()
        && !reworked.is_empty()
        && staged() == before
    {
        Ok(None)
    } else {
        let (who, way) = match has_hooks && output.status.code() == Some(1) {
            true => (
                "a git hook",
                "mend what it names in the checkout, and commit again",
            ),
            false => ("git", "mend that, and commit again"),
        };
        Err(Failure::no(format!(
            "{who} refused, so nothing was committed\n{}",
            said(&output)
        ))
        .hint(way))
    };
    Ok(Committed {
        view,
        has_hooks,
        verdict,
        reworked,
    })
}

impl Committed {
    /// The project's branch has the commit now.
    pub fn finish(&self) -> Result<()> {
        if self.view.has_hook("post-commit")? {
            let call = self
                .view
                .as_user(&["hook", "run", "--ignore-missing", "post-commit"]);
            call.env("GIT_INDEX_FILE", ".git/index").output()?;
        }
        if self.has_hooks {
            self.view.take_over_refs()?;
        }
        Ok(())
    }
}

/// The files that hooks have changed: those of the commit, and others that they staged.
fn reworked(view: &View, [parent, offered, staged]: [&str; 3]) -> Result<Vec<Reworked>> {
    let (git, reader) = (&view.git, &view.shared);
    let changes = [
        git.differences(parent, offered)?,
        git.differences(offered, staged)?,
    ]
    .concat();
    let content = |tree: &str, path: &str| -> Result<(FileMode, Vec<u8>)> {
        match reader.entry(tree, path)? {
            Some(entry) => Ok((entry.mode, reader.checked_out(&entry)?)),
            None => Ok((FileMode::Absent, Vec::new())),
        }
    };
    let files = changes
        .iter()
        .filter(|change| ![change.old_mode, change.new.mode].contains(&FileMode::Submodule));
    let mut reworked = Vec::new();
    for path in files
        .map(|change| change.new.path.as_str())
        .collect::<BTreeSet<_>>()
    {
        let mode = disk::mode_of(disk::inspect(&git.top, path).as_ref());
        let Ok(after) = disk::read(&git.top, path, mode, FILE_BYTES) else {
            continue;
        };
        let (after, before) = ((mode, after), content(offered, path)?);
        // A hook that has stashed or reset the view has not reformatted anything.
        if after != before && after != content(parent, path)? {
            reworked.push(Reworked {
                path: RepoPath::parse(path)?,
                before: reader.entry(offered, path)?.map(|entry| entry.id),
                after: match mode {
                    FileMode::Absent => None,
                    FileMode::Link => Some(reader.store(&after.1)?),
                    _ => Some(reader.git().store_as(path, &after.1)?),
                },
                mode,
            });
        }
    }
    Ok(reworked)
}

/// Makes each commit anew on `branch`, with the tree beside it and from `start` on. Returns the last. As in a rebase,
/// the hooks that can refuse a commit are not asked again.
pub fn copy(
    context: &Context,
    branch: &str,
    start: &CommitId,
    commits: &[(CommitId, String)],
) -> Result<CommitId> {
    let mut view = View::free(context)?;
    let head = Head {
        branch: Some(branch.to_owned()),
        commit: Some(start.clone()),
    };
    view.check_out(&head, start)?;
    for (commit, tree) in commits {
        view.put_files(tree)?;
        view.link("files", "index")?;
        let args = [
            "commit",
            "--quiet",
            "--no-verify",
            "--allow-empty-message",
            "--cleanup=verbatim",
            "-C",
            commit,
        ];
        view.without_hook("post-commit", &args)?.run()?;
    }
    view.git.call(&["rev-parse", "HEAD"]).commit()
}
