//! Following what has become of a pull request's branch on the forge: more commits, a rewrite, or a merge.

use super::remote::Remote;
use crate::forge::gh::{PullRequest, Said};
use crate::history::{self, merge};
use crate::remote::Upstream;
use crate::shell::shell_word;
use crate::view::commit::copy;
use crate::view::joining::join;
use crate::words::operations::reworked;
use jkz_coordinator::is_merged;
use jkz_git::{Difference, Head, Merged};
use jkz_proto::reply::{OwnBranches, Published, Reworked, Sent};
use jkz_proto::text::{count, some_of};
use jkz_proto::{CommitId, Failure, FileMode, RepoPath, Result, request};

/// A branch here and on the forge.
pub struct Review<'a> {
    remote: &'a Remote<'a>,
    branch: &'a str,
    ours: CommitId,
    theirs: Option<CommitId>,
    /// The tips that it is known to have had there, newest first.
    earlier: Vec<CommitId>,
    pub pull_request: Said<Option<PullRequest>>,
}

impl<'a> Review<'a> {
    /// None if there is no such branch here.
    pub fn ask(
        remote: &'a Remote,
        branch: &'a str,
        published: Option<&Published>,
    ) -> Result<Option<Self>> {
        let (git, there) = (remote.reader.git(), remote.copy_of(branch));
        let Some(ours) = git.commit_of(&format!("refs/heads/{branch}")) else {
            return Ok(None);
        };
        let (mut earlier, mut theirs) = (Vec::new(), None);
        if remote.was_pushed(branch) || published.is_some() {
            earlier.extend(git.commit_of(&there.tracking));
            earlier.extend(
                git.call(&[
                    "rev-list",
                    "--walk-reflogs",
                    "--max-count=200",
                    &there.tracking,
                    "--",
                ])
                .commits()
                .unwrap_or_default(),
            );
            earlier.extend(published.and_then(|published| git.commit_of(&published.pushed)));
            theirs = remote.fetch(&there)?;
        }
        // One that is over may have been that of an earlier branch with this name.
        let is_its_own = |found: &PullRequest| {
            found.state == "OPEN"
                || published.is_some_and(|published| published.pull_request == Some(found.number))
                || earlier
                    .iter()
                    .chain(&theirs)
                    .any(|tip| tip.as_str() == found.tip)
        };
        let pull_request = remote
            .on_github(branch)
            .pull_request()
            .map(|found| found.filter(is_its_own));
        if theirs.is_none() && !earlier.is_empty() {
            // The branch has been deleted there. GitHub still has its last state.
            let last = pull_request
                .iter()
                .flatten()
                .map(|found| format!("refs/pull/{}/head", found.number))
                .next();
            theirs = last
                .map(|last| remote.fetch_as(&last, &there))
                .transpose()?
                .flatten()
                .or(git.commit_of(&there.tracking));
        }
        Ok(Some(Self {
            remote,
            branch,
            ours,
            theirs,
            earlier,
            pull_request,
        }))
    }

    pub fn is(&self, state: &str) -> bool {
        matches!(&self.pull_request, Ok(Some(found)) if found.state == state)
    }

    /// The last of its commits here that have been on the forge.
    fn pushed(&self) -> Vec<CommitId> {
        if self.earlier.is_empty() {
            return Vec::new();
        }
        self.remote
            .reader
            .git()
            .call(&["merge-base", "--all", &self.ours])
            .args(&self.earlier)
            .commits()
            .unwrap_or_default()
    }

    /// If it has been merged, its last commit here that was.
    pub fn merged(&self) -> Option<CommitId> {
        let (reader, pushed) = (self.remote.reader, self.pushed().into_iter().next()?);
        // A branch that was pushed with no commit of its own has only begun.
        let has_begun = |target: &Upstream| {
            pushed != self.ours
                && reader
                    .git()
                    .call(&["rev-list", "--first-parent", &target.tracking, "--"])
                    .commits()
                    .is_ok_and(|line| line.contains(&pushed))
        };
        let is_in = |target: &Upstream| {
            is_merged(
                reader,
                self.theirs.as_ref().unwrap_or(&pushed),
                &target.tracking,
            ) && !has_begun(target)
        };
        let is_over = self.is("MERGED")
            || (!self.is("OPEN") && self.remote.target.as_ref().is_some_and(is_in));
        is_over.then_some(pushed)
    }

    /// Makes the branch here, and the chat's lines in the checkout, follow the forge. Returns what there is to say of that.
    pub fn follow(&self, own: &OwnBranches) -> Result<Vec<String>> {
        let (
            git,
            Self {
                remote,
                branch,
                ours,
                ..
            },
        ) = (self.remote.reader.git(), self);
        let Some(theirs) = self.theirs.as_ref().filter(|theirs| *theirs != ours) else {
            return Ok(Vec::new());
        };
        let there = remote.copy_of(branch);
        let pushed = self.pushed();
        let is_rewritten_there = pushed.iter().any(|commit| !git.is_ancestor(commit, theirs));
        if !is_rewritten_there && git.is_ancestor(theirs, ours) {
            return Ok(Vec::new());
        }
        match self.dropped_here(theirs, own) {
            // The push will say so, once the gate has seen the new commits.
            Some(dropped) if dropped == theirs => return Ok(Vec::new()),
            Some(_) => {
                return Err(Failure::no(format!(
                    "nothing was pushed, since you have rewritten commits of {branch}, and it has changed on {} too",
                    remote.name
                ))
                .hint(format!(
                    "ask the user which is to stay. `jkz git reset --hard {}` takes that one",
                    shell_word(there.name())
                )));
            }
            None => {}
        }
        let tip = match is_rewritten_there {
            true => self.moved_onto(theirs, &pushed)?,
            false if git.is_ancestor(ours, theirs) => theirs.clone(),
            false => self.merged_with(theirs)?,
        };
        remote.move_branch(request::MoveBranch::plain(
            "pr",
            &format!("Take in {}", there.name()),
            branch,
            Some(ours.clone()),
            tip.clone(),
        ))?;
        let commits = git
            .call(&[
                "rev-list",
                "--first-parent",
                &format!("{ours}..{theirs}"),
                "--",
            ])
            .lines()?;
        let mut notes = vec![match is_rewritten_there {
            true => format!(
                "{branch} was rewritten on {}, and yours now builds on that.",
                remote.name
            ),
            false => format!(
                "Took in {} from {}.",
                count(commits.len(), "commit"),
                there.name()
            ),
        }];
        if let Some(sent) = own
            .sent
            .iter()
            .find(|sent| sent.branch == *branch && !sent.paths.is_empty())
        {
            notes.extend(self.bring_here(sent, &tip)?);
        }
        Ok(notes)
    }

    /// The last tip that both have had, if the chat has rewritten that here.
    fn dropped_here<'c>(&'c self, theirs: &'c CommitId, own: &OwnBranches) -> Option<&'c CommitId> {
        let git = self.remote.reader.git();
        let tips = git
            .call(&[
                "rev-list",
                "--walk-reflogs",
                &format!("refs/heads/{}", self.branch),
                "--",
            ])
            .commits()
            .unwrap_or_default();
        let recorded = own
            .published
            .get(self.branch)
            .map(|published| &published.pushed);
        let last_shared = [theirs]
            .into_iter()
            .chain(&self.earlier)
            .find(|tip| tips.contains(tip) || Some(*tip) == recorded);
        last_shared.filter(|tip| !git.is_ancestor(tip, &self.ours))
    }

    fn conflict(&self, paths: &[String], way: String) -> Failure {
        Failure::no(format!(
            "{} has a branch {} that conflicts in {}, so nothing was pushed",
            self.remote.name,
            self.branch,
            some_of(paths, 6)
        ))
        .hint(format!("settle it with `jkz git {way}`, and repeat this"))
    }

    fn merged_with(&self, theirs: &CommitId) -> Result<CommitId> {
        let there = self.remote.copy_of(self.branch);
        let head = Head {
            branch: Some(self.branch.to_owned()),
            commit: Some(self.ours.clone()),
        };
        let args = [
            "merge",
            "--quiet",
            "--ff",
            "-m",
            &format!("Merge {}", there.name()),
            theirs,
        ];
        let joined = join(self.remote.context, &head, &args, &|_| false)?;
        Ok(joined
            .map_err(|conflict| {
                self.conflict(
                    &conflict.paths,
                    format!("merge {}", shell_word(there.name())),
                )
            })?
            .tip)
    }

    /// Only the commits that were never `pushed` come along, so nothing that was taken out there returns.
    fn moved_onto(&self, theirs: &CommitId, pushed: &[CommitId]) -> Result<CommitId> {
        let (reader, there) = (self.remote.reader, self.remote.copy_of(self.branch));
        let unpushed = reader
            .git()
            .call(&[
                "rev-list",
                "--reverse",
                "--first-parent",
                &self.ours,
                "--not",
                theirs,
            ])
            .args(pushed)
            .args(&["--"])
            .commits()?;
        let way = format!("rebase --onto {} {}", shell_word(there.name()), pushed[0]);
        let moved = history::move_onto(reader, &unpushed, theirs)?
            .map_err(|paths| self.conflict(&paths, way))?;
        match &moved.to_copy[..] {
            [] => Ok(moved.kept),
            commits => copy(self.remote.context, self.branch, &moved.kept, commits),
        }
    }

    /// Makes in the checkout what `tip` has changed of the branch's own work. What a newer base has brought is a pull's to bring.
    fn bring_here(&self, sent: &Sent, tip: &CommitId) -> Result<Vec<String>> {
        let (reader, git) = (self.remote.reader, self.remote.reader.git());
        let base = match &self.pull_request {
            Ok(Some(found)) if !found.base.is_empty() => {
                self.remote.fetch(&self.remote.base_called(&found.base))?
            }
            _ => self
                .remote
                .target
                .as_ref()
                .and_then(|target| git.commit_of(&target.tracking)),
        };
        let start_of = |tip: &str| {
            git.call(&["merge-base", tip, &sent.start])
                .args(base.as_slice())
                .commit()
                .unwrap_or(sent.start.clone())
        };
        let Merged {
            tree: before,
            unmerged,
        } = git.merge_trees([&start_of(tip), &start_of(&self.ours), &self.ours])?;
        let mut changes = git.differences(&before, tip)?;
        changes.retain(|one| {
            !unmerged.contains_key(&one.new.path)
                && ![one.old_mode, one.new.mode].contains(&FileMode::Submodule)
        });
        if changes.is_empty() {
            return Ok(Vec::new());
        }
        let after = reader.tree_with(
            Some(&before),
            &Vec::from_iter(changes.iter().map(|one| one.new.clone())),
        )?;
        let mut with_it = sent.clone();
        for tree in [&mut with_it.tree, &mut with_it.view]
            .into_iter()
            .chain(&mut with_it.own_tree)
        {
            *tree = merge(reader, [tree, &before, &after])?.unwrap_or(tree.clone());
        }
        let changed = git.differences(&with_it.start, &with_it.tree)?.into_iter();
        with_it.paths = changed
            .map(|one| RepoPath::try_from(one.new.path))
            .collect::<Result<_>>()?;
        let file = |Difference {
                        old_mode,
                        old_id,
                        new,
                    }| {
            Ok(Reworked {
                before: old_mode.exists().then_some(old_id),
                after: new.mode.exists().then_some(new.id),
                mode: new.mode,
                path: RepoPath::try_from(new.path)?,
            })
        };
        let source = "The branch there";
        let files = changes.into_iter().map(file).collect::<Result<_>>()?;
        let report = self.remote.context.operate(request::Rework {
            command: "pr".to_owned(),
            source: source.to_owned(),
            files,
            sent: Some(with_it),
        })?;
        Ok(reworked(source, &report))
    }
}
