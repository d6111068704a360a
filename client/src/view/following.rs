//! Making the project follow what git has done in a chat's view: its branches, and the chat's lines in the shared folder.

use super::config::Config;
use super::own::{Own, Place, SHOWN_FILE, Work, in_checkout};
use crate::history::{merge, tree_of};
use crate::remote::Upstream;
use crate::words::clashes::clashed;
use crate::words::own_work::not_whole;
use jkz_proto::names::path_text;
use jkz_proto::reply::{Arriving, Sent};
use jkz_proto::request::{self, RefChange};
use jkz_proto::text::{short_hash, some_of};
use jkz_proto::{CommitId, Failure, FileMode, RepoPath, Result};

/// Of the commits that one command makes or drops, so many are looked at.
const COMMITS: &str = "--max-count=2000";

impl Own<'_> {
    /// Git has run `command` in the view.
    pub fn follow(&mut self, command: &str) -> Result<()> {
        if let Err(refusal) = self.refuse_broken_commit(command) {
            self.view.clear();
            return Err(refusal);
        }
        let branches = self.view.take_over_refs()?;
        super::submodules::keep_commits(self.view.shared.git(), &self.view.git)?;

        let (git, head) = (self.view.git.clone(), self.view.git.head());
        let is_detached = head.branch.is_none() && self.head.branch.is_some();
        let staged = git.call(&["write-tree"]).line().ok();
        let is_settled = staged.is_some();
        let staged = staged.filter(|_| git.operation().is_none() && !is_detached);
        let Some(staged) = staged else {
            self.operate(request::Follow {
                branches,
                ..self.request(command)
            })?;
            self.notes.push(waiting(
                &path_text(&git.top),
                git.operation(),
                is_detached,
                is_settled,
            ));
            self.view.take_over_stashes(&self.stashes)?;
            return self.keep(true);
        };
        let is_own_branch = head.branch != self.head.branch;
        let start = match &head.commit {
            Some(tip) if is_own_branch => self.start_of(tip),
            tip => tip
                .as_ref()
                .map_or(self.place.work.start.clone(), CommitId::to_string),
        };
        let after = Place {
            is_switched: self.place.is_switched || head.branch != self.place.head.branch,
            work: Work {
                start,
                files: self.files()?,
            },
            head,
            staged,
            is_own_branch,
            ..self.place.clone()
        };
        let outcome = self.take_over(command, after, branches.clone());
        if outcome.is_err() {
            // The next command puts the view back as it was.
            self.keep(false)?;
            self.view.clear();
            self.view.put_stashes_back(&self.stashes)?;
            return outcome;
        }
        Config::follow_branches(self.view.shared.git(), &branches)?;
        self.view.take_over_stashes(&self.stashes)?;
        self.keep(false)
    }

    fn refuse_broken_commit(&self, command: &str) -> Result<()> {
        let (git, mut needs) = (&self.view.git, self.needs.clone());
        let Some((before, after)) = self
            .place
            .head
            .commit
            .as_ref()
            .zip(git.head().commit)
            .filter(|_| command == "commit" && !needs.is_empty())
        else {
            return Ok(());
        };
        let committed = git.differences(before, &after)?;
        needs.retain(|need| {
            committed
                .iter()
                .any(|one| one.new.path == need.path.as_str())
        });
        if needs.is_empty() {
            Ok(())
        } else {
            Err(not_whole(&needs))
        }
    }

    /// Follows edits and commits that were made in the view's folder since the last command. True if there were any.
    pub(super) fn follow_if_used(&mut self) -> Result<bool> {
        let is_used = self.view.file(SHOWN_FILE).exists()
            && (self.view.has_run_git() || self.files()? != self.place.work.files);
        if is_used && let Err(why) = self.follow("follow the view") {
            self.keep(true)?;
            let folder = self.view.git.top.display();
            return Err(why.hint(format!(
                "your changes in {folder} stay there; `jkz git stash` sets them aside"
            )));
        }
        Ok(is_used)
    }

    /// The tree of the view's files, with those that git ignores if it has tracked them.
    pub fn files(&self) -> Result<String> {
        let view = &self.view;
        view.link("index", "files")?;
        view.on_files(&["add", "--all"]).run()?;
        let files = view.on_files(&["write-tree"]).line()?;
        if files == self.place.work.files {
            return Ok(files);
        }
        let mut kept = view.git.differences(&files, &self.place.work.files)?;
        kept.retain(|one| {
            one.old_mode == FileMode::Absent
                && jkz_git::disk::mode_of(
                    jkz_git::disk::inspect(&view.git.top, &one.new.path).as_ref(),
                )
                .exists()
        });
        // Where the disk ignores case, a file's old name still finds it.
        let added = view.git.differences(&self.place.work.files, &files)?;
        kept.retain(|one| {
            added.iter().all(|new| {
                new.old_mode.exists() || new.new.path.to_lowercase() != one.new.path.to_lowercase()
            })
        });
        if kept.is_empty() {
            return Ok(files);
        }
        view.on_files(&["add", "--force"])
            .paths(&Vec::from_iter(kept.iter().map(|one| &one.new.path)))
            .run()?;
        view.on_files(&["write-tree"]).line()
    }

    /// Where the branch with this tip leaves the checkout's branch and its upstream.
    fn start_of(&self, tip: &CommitId) -> String {
        let git = self.view.shared.git();
        let upstream = self
            .head
            .branch
            .as_ref()
            .and_then(|branch| Upstream::of(git, branch))
            .or_else(|| Upstream::of_default_branch(git));
        let upstream = upstream.and_then(|upstream| git.commit_of(&upstream.tracking));
        let others = Vec::from_iter(self.head.commit.iter().chain(&upstream));
        let base = git.call(&["merge-base", tip]).args(&others).line();
        base.unwrap_or_else(|_| self.place.seen.start.clone())
    }

    fn request(&self, command: &str) -> request::Follow {
        request::Follow {
            detail: command.to_owned(),
            ..Default::default()
        }
    }

    /// The checkout's commit with this work, or else the paths in which the two conflict.
    fn laid(&self, work: &Work) -> Result<crate::history::Merge> {
        let head = self
            .head
            .commit
            .as_deref()
            .unwrap_or(&self.place.seen.start);
        merge(&self.view.shared, [head, &work.start, &work.files])
    }

    fn changes(&self, before: &str, after: &str) -> Result<Vec<Arriving>> {
        let differences = if before == after {
            Vec::new()
        } else {
            self.view.git.differences(before, after)?
        };
        let files = differences
            .into_iter()
            .filter(|one| ![one.old_mode, one.new.mode].contains(&FileMode::Submodule));
        let arriving = |one: jkz_git::Difference| {
            Ok(Arriving {
                before: one.old_mode.exists().then_some(one.old_id),
                after: one.new.mode.exists().then_some(one.new.id),
                mode: one.new.mode,
                path: RepoPath::try_from(one.new.path)?,
                earlier: Vec::new(),
            })
        };
        files.map(arriving).collect()
    }

    /// What makes the shared folder go from one work to another, or why nothing does.
    fn changes_between(
        &self,
        before: &Work,
        after: &Work,
    ) -> Result<std::result::Result<Vec<Arriving>, Failure>> {
        match (self.laid(before)?, self.laid(after)?) {
            (Ok(before), Ok(after)) => self.changes(&before, &after).map(Ok),
            _ if before.start == after.start => self.changes(&before.files, &after.files).map(Ok),
            (Err(paths), _) | (_, Err(paths)) => {
                let message = format!(
                    "your branch builds on other commits than the checkout has, in {}",
                    some_of(&paths, 6)
                );
                Ok(Err(Failure::no(message).hint(
                    "`jkz pull` brings the checkout in line, if those are the upstream's",
                )))
            }
        }
    }

    fn take_over(
        &mut self,
        command: &str,
        mut after: Place,
        branches: Vec<RefChange>,
    ) -> Result<()> {
        let before = self.place.behind.clone().unwrap_or(self.place.work.clone());
        let unstaged = self.used_plain_staging(&mut after)?;
        if branches.is_empty() && after.head == self.place.head && after.work == self.place.work {
            self.operate(request::Follow {
                unstaged,
                ..self.request(command)
            })?;
            self.place = after;
            return Ok(());
        }
        let moves_checkout = branches
            .iter()
            .any(|change| Some(&change.branch) == self.head.branch.as_ref())
            || (after.head.branch.is_none() && after.head != self.head);
        let mut request = request::Follow {
            branches,
            unstaged,
            ..self.request(command)
        };
        if moves_checkout {
            return self.move_checkout(request, &before, after);
        }
        request.sent = self.as_sent(&after)?;
        let laying = self.changes_between(&before, &after.work)?;
        let laying = laying.and_then(|files| {
            self.change_files(request::Follow {
                files,
                ..request.clone()
            })
        });
        after.behind = match laying {
            Ok(()) => None,
            Err(why) if after.is_own_branch && after.head != self.place.head => {
                self.operate(request.clone())?;
                self.notes.push(format!(
                    "your branch stands, but the checkout keeps your earlier lines: {why}"
                ));
                Some(before)
            }
            Err(why) => return Err(why),
        };
        self.place = Place {
            seen: self.place.seen.clone(),
            ..after
        };
        // What the branch has of the chat's lines in the checkout is known only now.
        let sent = self.as_sent(&self.place)?;
        if sent.last() != request.sent.last() && !sent.is_empty() {
            self.operate(request::Follow {
                sent,
                ..self.request(command)
            })?;
        }
        self.place.last_sent = self.context.ask(request::OwnBranches {})?.sent.pop();
        Ok(())
    }

    fn move_checkout(
        &mut self,
        mut request: request::Follow,
        before: &Work,
        after: Place,
    ) -> Result<()> {
        let (Some(to), false) = (after.head.commit.clone(), after.is_own_branch) else {
            return Err(Failure::no(
                "the checkout's branch was not changed, since your view is on another",
            )
            .hint("switch to it with `jkz git switch` first"));
        };
        if after.head.branch.is_none() {
            request.branches.push(RefChange {
                branch: String::new(),
                from: self.place.head.commit.clone(),
                to: Some(to.clone()),
            });
        }
        let files = self.laid(before)?.unwrap_or(before.files.clone());
        let carried = merge(&self.view.shared, [&to, &self.place.seen.start, &files])?;
        request.only_carries = self.head.commit.is_some()
            && files != after.work.files
            && carried.as_ref() == Ok(&after.work.files);
        if !request.only_carries {
            request.files = self.changes(&files, &after.work.files)?;
        }
        self.operate(request).map_err(|why| Failure {
            message: format!(
                "{}\nThe checkout is as it was, and git's result is the commit {}",
                why.message,
                short_hash(&to)
            ),
            ..why
        })?;
        self.place = Place {
            seen: after.work.clone(),
            behind: None,
            ..after
        };
        Ok(())
    }

    /// Does `request`. What that changes in the checkout is no edit of the chat's, but one that the view lacks still is.
    fn change_files(&mut self, request: request::Follow) -> Result<()> {
        if request.files.is_empty() {
            return self.operate(request);
        }
        let reader = &self.view.shared;
        let (before, _) = in_checkout(self.context, reader)?;
        self.operate(request)?;
        let (after, _) = in_checkout(self.context, reader)?;
        let seen = merge(
            reader,
            [
                &before.start,
                &self.place.seen.start,
                &self.place.seen.files,
            ],
        )?
        .unwrap_or(before.files.clone());
        let files = merge(reader, [&seen, &before.files, &after.files])?.unwrap_or(after.files);
        self.place.seen = Work {
            start: after.start,
            files,
        };
        Ok(())
    }

    /// Lays the view's work over the shared folder, if that can be done by now.
    pub(super) fn catch_up(&mut self) -> Result<()> {
        self.lay(self.place.work.clone()).map(drop)
    }

    /// Makes `work` what the shared folder has of the chat's branch. False if it does not fit there.
    fn lay(&mut self, work: Work) -> Result<bool> {
        let before = self.place.behind.clone().unwrap_or(self.place.work.clone());
        let laying = self.changes_between(&before, &work)?;
        if laying
            .and_then(|files| {
                self.change_files(request::Follow {
                    files,
                    ..self.request("follow the view")
                })
            })
            .is_err()
        {
            return Ok(false);
        }
        self.place.behind = Some(work).filter(|work| *work != self.place.work);
        self.operate(request::Follow {
            sent: self.as_sent(&self.place)?,
            ..self.request("follow the view")
        })?;
        self.place.last_sent = self.context.ask(request::OwnBranches {})?.sent.pop();
        Ok(true)
    }

    /// Does `pull` with the chat's outdated lines out of the shared folder, and then lays its branch's there.
    pub fn around_pull<T>(mut self, pull: impl FnOnce() -> Result<T>) -> Result<T> {
        let (outdated, start) = (self.place.behind.clone(), self.place.seen.start.clone());
        self.lay(Work {
            files: tree_of(&self.view.shared, &start)?,
            start,
        })?;
        self.keep(false)?;
        let outcome = pull();
        self.head = self.view.shared.head();
        if !self.lay(self.place.work.clone())?
            && let Some(outdated) = outdated
        {
            self.lay(outdated)?;
        }
        self.keep(false)?;
        outcome
    }

    /// The records of the branch that the view has left, whose lines are off the disk, and of the one that it is on.
    fn as_sent(&self, after: &Place) -> Result<Vec<Sent>> {
        let (reader, mut records) = (&self.view.shared, Vec::new());
        if self.head.commit.is_none() {
            return Ok(records);
        }
        let head = CommitId::parse(&after.seen.start)?;
        let earlier = |branch: &String| {
            self.place
                .last_sent
                .as_ref()
                .filter(|sent| sent.branch == *branch)
        };
        if let Some(sent) = self
            .place
            .head
            .branch
            .as_ref()
            .filter(|_| after.head.branch != self.place.head.branch)
            .and_then(earlier)
        {
            records.push(Sent {
                tree: sent.start.to_string(),
                own_tree: None,
                view: sent.head.to_string(),
                paths: Vec::new(),
                ..sent.clone()
            });
        }
        if let (true, Some(branch), Some(tip)) =
            (after.is_own_branch, &after.head.branch, &after.head.commit)
        {
            let (tree, seen) = (tree_of(reader, tip)?, &after.seen.files);
            let paths = reader
                .git()
                .differences(&after.work.start, tip)?
                .into_iter()
                .map(|one| RepoPath::try_from(one.new.path));
            let view = merge(reader, [seen, &after.work.files, &tree])?.unwrap_or(seen.clone());
            records.push(Sent {
                branch: branch.clone(),
                base: earlier(branch).and_then(|sent| sent.base.clone()),
                start: CommitId::parse(&after.work.start)?,
                own_tree: merge(reader, [&after.work.start, &head, &view])?
                    .ok()
                    .filter(|own| *own != tree),
                view,
                paths: paths.collect::<Result<_>>()?,
                tree,
                head,
            });
        }
        Ok(records)
    }

    /// Has the coordinator do all of `request`, or nothing.
    fn operate(&self, mut request: request::Follow) -> Result<()> {
        if request.branches.is_empty()
            && request.files.is_empty()
            && request.sent.is_empty()
            && request.unstaged.is_empty()
        {
            return Ok(());
        }
        // The project's refs are still as they were before git ran, and the view's as they are after.
        let only_of =
            |git: &jkz_git::Git, tips: Vec<&CommitId>, others: &[&str]| match tips.is_empty() {
                true => Ok(Vec::new()),
                false => git
                    .call(&["rev-list", COMMITS])
                    .args(&tips)
                    .args(&["--not"])
                    .args(others)
                    .args(&["--"])
                    .commits(),
            };
        let tips = request
            .branches
            .iter()
            .filter_map(|change| change.to.as_ref())
            .collect();
        request.made = only_of(
            self.view.shared.git(),
            tips,
            &["--branches", "--remotes", "--tags"],
        )?;
        for change in &request.branches {
            let is_checkouts = change.branch == self.head.branch.clone().unwrap_or_default();
            let kept = if is_checkouts {
                Vec::from_iter(change.to.as_deref())
            } else {
                vec!["--branches", "--remotes"]
            };
            request.dropped.extend(only_of(
                &self.view.git,
                Vec::from_iter(&change.from),
                &kept,
            )?);
        }
        let command = request.detail.clone();
        match self.context.operate(request)? {
            None => Err(
                Failure::no("another commit has landed on that branch meanwhile")
                    .hint("run it again; a merge or a rebase has to begin anew"),
            ),
            Some(report) if !report.clashes.is_empty() => Err(clashed(
                "git's result",
                &report.clashes,
                &format!("jkz git {command} …"),
            )),
            Some(_) => Ok(()),
        }
    }
}

fn waiting(folder: &str, operation: Option<&str>, is_detached: bool, is_settled: bool) -> String {
    match operation {
        Some(name) if is_settled => {
            format!("the {name} in your view, {folder}, goes on with `jkz git {name} --continue`")
        }
        None if is_detached => {
            format!(
                "your view, {folder}, is on no branch, so the checkout does not follow it. `jkz git switch BRANCH` goes back"
            )
        }
        _ => {
            let next = operation
                .map(|name| format!(", then `jkz git {name} --continue`"))
                .unwrap_or_default();
            format!(
                "git has stopped in your view, and the checkout is as it was. Edit the files in {folder}, then run `jkz git add FILE`{next}"
            )
        }
    }
}
