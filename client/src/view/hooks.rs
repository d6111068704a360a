//! Running the user's git hooks in a chat's view, where they can reach nobody else's work.

use super::View;
use crate::context::Context;
use jkz_git::{Call, Entry, Reader, disk};
use jkz_proto::limits::FILE_BYTES;
use jkz_proto::names::{path_text, text_path};
use jkz_proto::reply::Reworked;
use jkz_proto::text::clip;
use jkz_proto::{Context as _, Failure, FileMode, RepoPath, Result};
use std::collections::BTreeSet;

const COMMIT_HOOKS: [&str; 4] = [
    "pre-commit",
    "prepare-commit-msg",
    "commit-msg",
    "post-commit",
];
const SHOWN_CHARS: usize = 6000;

/// A view in which hooks run. Its HEAD names the branch meanwhile, since hooks ask which one they are on.
pub struct Hooks {
    view: View,
    parent: Option<String>,
    tree: String,
}

/// What the hooks before a commit have done.
pub struct Checked {
    /// The tree and the message to commit, or the hook's refusal.
    pub verdict: Result<(String, String)>,
    pub reworked: Vec<Reworked>,
}

pub fn has_commit_hooks(reader: &Reader) -> Result<bool> {
    COMMIT_HOOKS
        .iter()
        .try_fold(false, |found, name| Ok(found || reader.has_hook(name)?))
}

impl Hooks {
    /// `branch` must be at `parent`.
    pub fn on(
        context: &Context,
        branch: Option<&str>,
        parent: Option<&str>,
        tree: &str,
    ) -> Result<Self> {
        let view = View::of(context, parent, tree)?;
        if let Some(branch) = branch {
            view.git
                .call(&["symbolic-ref", "HEAD", &format!("refs/heads/{branch}")])
                .run()?;
        }
        Ok(Self {
            view,
            parent: parent.map(str::to_owned),
            tree: tree.to_owned(),
        })
    }

    /// A git command in the view, hooks and all.
    pub fn git(&self, args: &[&str]) -> Call {
        let call = self
            .view
            .git
            .as_user(args)
            .env("PWD", &self.view.git.top)
            .env("GIT_EDITOR", ":");
        self.view
            .env
            .iter()
            .fold(call, |call, (name, value)| call.env(name, value))
    }

    fn run(&self, hook: &[&str]) -> Result<()> {
        let call = self.git(&["hook", "run", "--ignore-missing"]).args(hook);
        let output = call
            .env("GIT_INDEX_FILE", self.view.git.dirs.own.join("index"))
            .output()?;
        if output.status.success() {
            return Ok(());
        }
        let said = [output.stdout, output.stderr].concat();
        let said = clip(String::from_utf8_lossy(&said).trim(), SHOWN_CHARS);
        Err(Failure::no(format!(
            "the {} hook refused, so nothing was committed\n{said}",
            hook[0]
        ))
        .hint("mend what it names in the checkout, and commit again"))
    }

    /// Runs the hooks that `git commit` would run first.
    pub fn before_commit(&self, message: &str) -> Result<Checked> {
        let file = self.view.git.dirs.own.join("COMMIT_EDITMSG");
        std::fs::write(&file, format!("{}\n", message.trim_end()))
            .context("cannot write the commit message")?;
        let name = path_text(&file);
        let hooks = [
            &["pre-commit"][..],
            &["prepare-commit-msg", "--", &name, "message"],
            &["commit-msg", "--", &name],
        ];
        let passed = hooks.into_iter().try_for_each(|hook| self.run(hook));
        let staged = if passed.is_ok() {
            self.staged_tree()?
        } else {
            self.tree.clone()
        };
        let reworked = self.reworked(&staged)?;
        let message = || {
            Result::Ok(
                String::from_utf8_lossy(
                    &std::fs::read(&file).context("cannot read the commit message")?,
                )
                .into_owned(),
            )
        };
        Ok(Checked {
            verdict: passed.and_then(|()| Ok((staged, message()?))),
            reworked,
        })
    }

    pub fn after_commit(&self) {
        let _ = self.run(&["post-commit"]);
    }

    /// What is staged, without the links that jkz has put into the view.
    fn staged_tree(&self) -> Result<String> {
        let git = &self.view.git;
        let staged = git.call(&["write-tree"]).line()?;
        let mut links = git.differences(&self.tree, &staged)?;
        let leads_out = |path: &str| {
            git.top
                .join(text_path(path))
                .read_link()
                .is_ok_and(|target| target.is_absolute())
        };
        links.retain(|change| change.old_mode == FileMode::Absent && leads_out(&change.new.path));
        let removals: Vec<Entry> = links
            .into_iter()
            .map(|change| Entry {
                mode: FileMode::Absent,
                ..change.new
            })
            .collect();
        self.view.reader().tree_with(Some(&staged), &removals)
    }

    /// The files that hooks have changed: those of the commit, and others that they staged.
    fn reworked(&self, staged: &str) -> Result<Vec<Reworked>> {
        let (git, reader) = (&self.view.git, self.view.reader());
        let parent = git.tree_or_empty(self.parent.as_deref())?;
        let changes = [
            git.differences(&parent, &self.tree)?,
            git.differences(&self.tree, staged)?,
        ]
        .concat();
        let content = |tree: Option<&str>, path: &str| -> Result<(FileMode, Vec<u8>)> {
            let Some(entry) = tree.map_or(Ok(None), |tree| reader.entry(tree, path))? else {
                return Ok((FileMode::Absent, Vec::new()));
            };
            Ok((entry.mode, reader.checked_out(&entry)?))
        };
        let mut reworked = Vec::new();
        for path in changes
            .iter()
            .map(|change| change.new.path.as_str())
            .collect::<BTreeSet<_>>()
        {
            let mode = disk::mode_of(disk::inspect(&git.top, path).as_ref());
            let Ok(after) = disk::read(&git.top, path, mode, FILE_BYTES) else {
                continue;
            };
            let (after, before) = ((mode, after), content(Some(&self.tree), path)?);
            // A hook that has stashed or reset the view has not reformatted anything.
            if after != before && after != content(self.parent.as_deref(), path)? {
                reworked.push(Reworked {
                    path: RepoPath::parse(path)?,
                    before: reader.store(&before.1)?,
                    after: reader.store(&after.1)?,
                    mode,
                });
            }
        }
        Ok(reworked)
    }
}
