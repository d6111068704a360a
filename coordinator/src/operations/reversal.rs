//! The steps that take back what an operation did in one worktree.

use super::plan::LedgerUpdate;
use super::planner::{Current, Planner};
use super::{contents, index};
use crate::model::operations::{FileStep, HeadSwitch, IndexStep, Part, RefStep};
use crate::model::ownership::{Committed, Content, Loss, Opened, TextId};
use crate::record::changes::record_of;
use jkz_git::Git;
use jkz_proto::reply::{Elsewhere, Operation, SkipReason};
use jkz_proto::{CommitId, Failure, Refusal, RepoFile, RepoPath, Result};
use jkz_weave::lines::{AuthorId, Owner};

/// The undoing of one part.
pub struct Reversal<'a> {
    pub planner: Planner<'a>,
    pub operation: &'a Operation,
    pub part: &'a Part,
    /// The id with which the holder of the operation's work writes now.
    pub author: AuthorId,
    pub force: bool,
    pub recovered: Vec<(RepoFile, Vec<Loss>)>,
}

impl Reversal<'_> {
    pub fn plan(&mut self) -> Result<()> {
        if self.part.moves_head() {
            self.planner.refuse_mid_operation()?;
            if self.planner.part.head != self.part.head_after() {
                return Err(self.outdated(&self.part.head_after().ref_name()));
            }
        }
        // A branch that was made to be switched to stays.
        if self.part.switch.is_some() {
            self.switch_back()?;
        } else if let Some(step) = &self.part.branch {
            self.move_back(step)?;
        }
        // What is to go goes first, since it may stand in the way of the rest.
        let mut files: Vec<&FileStep> = self.part.files.iter().collect();
        files.sort_by_key(|step| step.before.mode.exists());
        let renamed = self.reverse_renames()?;
        for step in files
            .into_iter()
            .filter(|step| !renamed.contains(&step.path))
        {
            self.reverse_file(step)?;
        }
        self.part
            .index
            .iter()
            .try_for_each(|step| self.reverse_entry(step))
    }

    fn outdated(&self, name: &str) -> Failure {
        let Operation {
            id, kind, commit, ..
        } = self.operation.clone();
        let branch = name.strip_prefix("refs/heads/").unwrap_or(name).to_owned();
        let git = self.planner.reader.git();
        let later = git
            .read_ref(name)
            .filter(|tip| Some(tip) != commit.as_ref());
        let later = later.and_then(|tip| {
            git.call(&["log", "-1", "--format=%h %s", &tip, "--"])
                .line()
                .ok()
        });
        Refusal::UndoOutdated {
            id,
            kind,
            branch,
            commit,
            later,
        }
        .into()
    }

    fn switch_back(&mut self) -> Result<()> {
        let (git, to) = (self.planner.reader.git(), self.part.head.clone());
        if to.branch.is_some()
            && (git.read_ref(&to.ref_name()) != to.commit || is_checked_out(git, &to.ref_name())?)
        {
            return Err(self.outdated(&to.ref_name()));
        }
        let others = self.planner.others_here();
        if !others.is_empty() && !self.force {
            return Err(Refusal::UndoWouldSwitch {
                why: Elsewhere::SharedWith(others),
            }
            .into());
        }
        self.planner.part.switch = Some(HeadSwitch { to });
        Ok(())
    }

    fn move_back(&mut self, step: &RefStep) -> Result<()> {
        let git = self.planner.reader.git();
        if git.read_ref(&step.name) != step.to
            || (!self.part.moves_head() && is_checked_out(git, &step.name)?)
        {
            return Err(self.outdated(&step.name));
        }
        if let Some(commit) = &step.to
            && step.is_own
            && !self.force
            && step
                .from
                .as_ref()
                .is_none_or(|from| !git.is_ancestor(commit, from))
            && is_pushed(git, commit)?
        {
            let Operation { id, kind, .. } = self.operation.clone();
            return Err(Refusal::UndoPublished {
                id,
                kind,
                commit: commit.clone(),
            }
            .into());
        }
        self.planner.part.branch = Some(RefStep {
            from: step.to.clone(),
            to: step.from.clone(),
            ..step.clone()
        });
        Ok(())
    }

    fn reverse_file(&mut self, step: &FileStep) -> Result<()> {
        let reader = self.planner.reader.clone();
        let now = self.planner.open(&self.present_name(step)?)?;
        let path = &now.path;
        let was = contents::read(&reader, path, &step.before, &now.known.present)?;
        let made = contents::read(&reader, path, &step.after, &now.known.present)?;
        let earlier = contents::with_owners(&reader, path, &was, step.before.owners.as_ref());
        if !step.writes() {
            return self.give_back(&now, step, earlier.as_ref());
        }

        let is_untouched = contents::holds(&reader, path, &now.known.content(), &step.after)?;
        let merged = if is_untouched {
            Some(was.clone())
        } else {
            contents::merge(path, [&now.known.content(), &made, &was])
        };
        let obstacle = match &merged {
            _ if self.planner.expected.contains_key(path) => Some(SkipReason::InTheWay),
            _ if was.mode.exists() && self.planner.is_blocked(path) => Some(SkipReason::InTheWay),
            _ if self.force => None,
            None => Some(SkipReason::ChangedSince),
            Some(_) if self.was_committed_since(&now, step, [&was, &made])? => {
                Some(SkipReason::CommittedSince)
            }
            Some(_) => None,
        };
        if let Some(why) = obstacle {
            self.planner.skip(path, why);
            return Ok(());
        }
        self.note_recovered(step, [&was, &made]);
        match merged {
            Some(merged) if !merged.is_same(&was) => self.put(&now, merged, earlier.as_ref()),
            _ => self.put_back_whole(&now, step, was, earlier.as_ref()),
        }
    }

    /// The file stays as it is, and the lines that a commit took go back to those who had them.
    fn give_back(
        &mut self,
        now: &Current,
        step: &FileStep,
        earlier: Option<&Opened>,
    ) -> Result<()> {
        if step.after.mode.exists() && !now.mode().exists() && !self.force {
            self.planner.skip(&now.path, SkipReason::DeletedSince);
            return Ok(());
        }
        if now.is_large() {
            return Ok(());
        }
        let mut after = self.ledger_for(now, &now.known, now.known.content(), earlier)?;
        if let Some(earlier) = earlier
            && earlier.base == after.base
            && earlier.present != after.present
            && self.takes_commits_off()
        {
            let replayed = earlier.followed_by(&now.known).ledger;
            (after.ledger.runs, after.ledger.mode_by) = (replayed.runs, replayed.mode_by);
        }
        self.planner.put(now, after, None)
    }

    fn takes_commits_off(&self) -> bool {
        let (then, now) = (&self.part.head.commit, &self.planner.part.head.commit);
        match (then, now) {
            (Some(then), Some(now)) => {
                then != now && self.planner.reader.git().is_ancestor(then, now)
            }
            (then, _) => then.is_none(),
        }
    }

    /// Files that the operation's commits renamed, and that have been edited since, go back with those edits.
    /// Returns both names of each.
    fn reverse_renames(&mut self) -> Result<Vec<RepoPath>> {
        let (part, mut done) = (self.part, Vec::new());
        let (Some(from), Some(to)) = (&part.head.commit, part.head_after().commit) else {
            return Ok(done);
        };
        if !part.moves_head() || part.writes().all(|step| step.after.mode.exists()) {
            return Ok(done);
        }
        let step_at = |path: &str| part.writes().find(|step| step.path.as_str() == path);
        for (old, new) in self.planner.reader.git().renames(from, &to)? {
            if let (Some(old), Some(new)) = (step_at(&old), step_at(&new))
                && self.reverse_rename(old, new)?
            {
                done.extend([old.path.clone(), new.path.clone()]);
            }
        }
        Ok(done)
    }

    /// False if the two files are to be reversed each by itself.
    fn reverse_rename(&mut self, old: &FileStep, new: &FileStep) -> Result<bool> {
        let reader = self.planner.reader.clone();
        let (source, target) = (self.planner.open(&new.path)?, self.planner.open(&old.path)?);
        if new.before.mode.exists()
            || target.mode().exists()
            || self.planner.is_blocked(&old.path)
            || source.is_large()
        {
            return Ok(false);
        }
        let was = contents::read(&reader, &old.path, &old.before, &source.known.present)?;
        let made = contents::read(&reader, &new.path, &new.after, &source.known.present)?;
        let merged = contents::merge(&old.path, [&source.known.content(), &made, &was]);
        let Some(merged) = merged.filter(|merged| !merged.is_same(&was)) else {
            return Ok(false);
        };
        let earlier = contents::with_owners(&reader, &old.path, &was, old.before.owners.as_ref());
        let after = self.ledger_for(&target, &source.known, merged, earlier.as_ref())?;
        self.planner
            .put(&source, Opened::unchanged(&Content::default()), None)?;
        self.planner.put(&target, after, None)?;
        Ok(true)
    }

    /// Where HEAD goes back too, no commit can have renamed the file.
    fn present_name(&self, step: &FileStep) -> Result<RepoPath> {
        let since = self.part.head.commit.as_ref();
        if self.part.moves_head() {
            Ok(step.path.clone())
        } else if step.after.mode.exists() {
            let made = contents::read(&self.planner.reader, &step.path, &step.after, &[])?;
            self.planner
                .follow_file(&step.path, &made.bytes, self.author, since)
        } else {
            self.planner.follow_folder(&step.path, since)
        }
    }

    /// Whether a commit has taken in what the step did. Reversing it would then only lay a revert over that commit.
    fn was_committed_since(
        &self,
        now: &Current,
        step: &FileStep,
        [was, made]: [&Content; 2],
    ) -> Result<bool> {
        let then = self
            .planner
            .entry_in(self.part.head.commit.as_deref(), &step.path)
            .unwrap_or_default();
        if self.part.moves_head()
            || then.as_ref().and_then(Committed::of) == now.known.ledger.committed
        {
            return Ok(false);
        }
        let base_then = self.planner.checked_out(then.as_ref(), now)?;
        let base_now = Content::new(now.known.ledger.base.mode, now.known.base.clone());
        let has_step = |base: &Content| {
            contents::merge(&now.path, [base, was, made]).map(|merged| merged.is_same(base))
        };
        Ok(has_step(&base_then) == Some(false) && has_step(&base_now) == Some(true))
    }

    /// A discard has left a loss, which is no longer one.
    fn note_recovered(&mut self, step: &FileStep, [was, made]: [&Content; 2]) {
        let file = self.planner.file(&step.path);
        let mut losses = record_of(self.planner.hub, &file)
            .ledger()
            .unwrap_or_default()
            .losses;
        losses.retain(|loss| {
            loss.with.text == TextId::of(&was.bytes) && loss.without.text == TextId::of(&made.bytes)
        });
        if !losses.is_empty() {
            self.recovered.push((file, losses));
        }
    }

    /// The file becomes, byte for byte, what it was.
    fn put_back_whole(
        &mut self,
        now: &Current,
        step: &FileStep,
        was: Content,
        earlier: Option<&Opened>,
    ) -> Result<()> {
        let ledger = if self.part.moves_head() && step.before.owners.is_none() && !now.is_changed()
        {
            LedgerUpdate::Clean
        } else if was.large || now.is_large() {
            let author = step
                .before
                .owners
                .as_ref()
                .and_then(|owners| owners.runs.iter().find_map(|(mark, _)| mark.owner()));
            LedgerUpdate::MadeBy {
                owner: author.unwrap_or(Owner::NOBODY),
                earlier: None,
            }
        } else {
            let after = Box::new(self.ledger_for(now, &now.known, was, earlier)?);
            LedgerUpdate::Set {
                before: now.known.clone(),
                after,
                discards: None,
            }
        };
        self.planner.write(now, step.before.clone(), ledger)
    }

    fn put(&mut self, now: &Current, content: Content, earlier: Option<&Opened>) -> Result<()> {
        if content.large {
            return Ok(());
        }
        let after = self.ledger_for(now, &now.known, content, earlier)?;
        self.planner.put(now, after, None)
    }

    /// The file's record once it is `content`, under the commit that HEAD will be at. What comes back belongs to those
    /// who had it in `earlier`.
    fn ledger_for(
        &self,
        now: &Current,
        known: &Opened,
        content: Content,
        earlier: Option<&Opened>,
    ) -> Result<Opened> {
        let mut known = known.clone();
        let mut author = self.likeliest_author(earlier);
        if self.part.moves_head() {
            let entry = self
                .planner
                .entry_in(self.part.head.commit.as_deref(), &now.path)?;
            known = known.rebased(
                entry.as_ref().and_then(Committed::of),
                &self.planner.checked_out(entry.as_ref(), now)?,
            );
            author = AuthorId::NOBODY;
        }
        if !content.is_same(&known.content()) {
            known = known.changed_to(content.bytes, content.mode, Owner::reported(author));
        } else if !self.part.moves_head() {
            return Ok(known);
        }
        Ok(match earlier {
            Some(earlier) => known.with_owners_from(earlier, &[author]),
            None => known,
        })
    }

    /// Whose the lines are that come back, where they cannot be matched with those of `earlier`.
    fn likeliest_author(&self, earlier: Option<&Opened>) -> AuthorId {
        let current = |author| {
            self.planner
                .hub
                .with(|state| state.ownership.authors.current(author))
        };
        let authors: Vec<AuthorId> = earlier
            .iter()
            .flat_map(|known| known.authors())
            .map(current)
            .collect();
        match authors[..] {
            [only] => only,
            _ if authors.is_empty() || authors.contains(&self.author) => self.author,
            _ => AuthorId::NOBODY,
        }
    }

    /// Where HEAD stays, an entry that has been staged anew since stays too.
    fn reverse_entry(&mut self, step: &IndexStep) -> Result<()> {
        let [before, after] =
            [&step.before, &step.after].map(|entry| Committed::entry(entry.as_ref(), &step.path));
        let reader = self.planner.reader.clone();
        let merged = index::merged(&reader, &after, &before)?;
        if self.part.moves_head() {
            let is_skipped = self
                .planner
                .report
                .skipped
                .iter()
                .any(|one| one.path == step.path);
            if merged.is_none() && !self.force && !is_skipped {
                self.planner.skip(&step.path, SkipReason::StagedSince);
            }
            return self.planner.stage(&merged.unwrap_or(before));
        }
        // An entry goes only with its file, which may have another name by now.
        match merged {
            Some(entry) if self.planner.expected.contains_key(&step.path) => {
                self.planner.stage(&entry)
            }
            _ => Ok(()),
        }
    }
}

fn is_checked_out(git: &Git, name: &str) -> Result<bool> {
    Ok(git
        .worktrees()?
        .iter()
        .any(|worktree| worktree.head.branch.is_some() && worktree.head.ref_name() == name))
}

fn is_pushed(git: &Git, commit: &CommitId) -> Result<bool> {
    let holders = git
        .call(&[
            "for-each-ref",
            "--count=1",
            "--contains",
            commit,
            "refs/remotes",
        ])
        .line()?;
    Ok(!holders.is_empty())
}
