//! Reversing an operation from the log, under whatever has been done since. One conflict stops all.

use super::plan::{LedgerUpdate, Plan};
use super::planner::{Current, Planner};
use super::restore;
use super::{ChangeContext, contents, index};
use crate::checkpoints;
use crate::model::branches::SentChange;
use crate::model::operations::{
    FileStep, HeadSwitch, IndexStep, LogEntry, Part, RefStep, Steps, last_of, may_undo, named,
};
use crate::model::ownership::{Committed, Content, Loss, Opened, TextId};
use crate::record::edits::record_of;
use jkz_git::Git;
use jkz_proto::Failure;
use jkz_proto::reply::{Elsewhere, Operation, OperationState, Report, SkipReason, Undone};
use jkz_proto::request::{Answer, Undo};
use jkz_proto::{CommitId, Refusal, RepoFile, RepoPath, Result};
use jkz_weave::lines::{AuthorId, Owner};

impl Answer<Undo> for ChangeContext<'_> {
    fn answer(&self, Undo { id, force, dry_run }: Undo) -> Result<Undone> {
        let mut found = None;
        let mut preview = Report::default();
        let report = self.carry_out("undo", |plan| {
            let entry = self.find_operation(id.as_deref())?;
            if entry.operation.state != OperationState::Interrupted {
                self.plan_undo(plan, &entry, force)?;
            }
            preview = plan.report.clone();
            plan.is_refused = dry_run || !plan.report.skipped.is_empty();
            found = Some(entry.operation);
            Ok(())
        })?;
        let operation = found.expect("a plan was made");
        let checkpoint = checkpoints::find(self.hub, &operation.id);
        let then = checkpoint
            .as_ref()
            .and_then(|checkpoint| checkpoint.git.as_ref()?.commit.as_ref());
        let commits_ahead = then
            .zip(Git::at(operation.worktree.as_str()))
            .map(|(commit, git)| restore::commits_since(&git, commit));
        Ok(Undone {
            is_own: operation.by == self.caller.actor,
            operation,
            commits_ahead,
            checkpoint,
            report: if dry_run { preview } else { report },
        })
    }
}

impl ChangeContext<'_> {
    fn find_operation(self, id: Option<&str>) -> Result<LogEntry> {
        let Self { hub, caller, .. } = self;
        let log = hub.store.log()?;
        let entry = match id {
            Some(word) => named(&log, word)?,
            None => last_of(&log, caller)?,
        };
        let Operation {
            id,
            session,
            chat,
            state,
            ..
        } = &entry.operation;
        if !hub.with(|state| may_undo(entry, state.ownership.authors.holder(entry.author), caller))
        {
            let of = (!session.is_anonymous()).then(|| chat.clone());
            return Err(Refusal::AnothersOperation { id: id.clone(), of }.into());
        }
        if *state == OperationState::Undone {
            // Of the undos and redos that have followed, the last one is in force.
            let mut by = id;
            while let Some(later) = log.iter().rfind(|later| {
                later.operation.undoes.as_ref() == Some(by)
                    && later.operation.state != OperationState::Interrupted
            }) {
                by = &later.operation.id;
            }
            return Err(Refusal::AlreadyUndone {
                id: id.clone(),
                by: by.clone(),
            }
            .into());
        }
        Ok(entry.clone())
    }

    fn plan_undo(self, plan: &mut Plan, entry: &LogEntry, force: bool) -> Result<()> {
        let Self { hub, caller, .. } = self;
        let operation = &entry.operation;
        let is_kept = |steps: &Steps| {
            steps
                .checkpoints
                .iter()
                .all(|id| checkpoints::exists(hub, id))
        };
        let Some(steps) = hub.store.steps(&operation.id)?.filter(is_kept) else {
            return Err(Refusal::UndoExpired {
                id: operation.id.clone(),
                kind: operation.kind.clone(),
            }
            .into());
        };
        let mut parts: Vec<&Part> = steps.parts.iter().rev().collect();
        parts.sort_by_key(|part| part.branch.is_some() || part.switch.is_some());
        for part in parts {
            let author = hub.with(|state| state.ownership.authors.current(entry.author));
            let planner = Planner::after_scan(hub, caller, &part.worktree)?;
            let mut reversal = Reversal {
                planner,
                operation,
                part,
                author,
                force,
                recovered: Vec::new(),
            };
            reversal.plan()?;
            plan.recovered.append(&mut reversal.recovered);
            plan.add(reversal.planner);
        }
        if plan.paths.is_empty() {
            plan.paths.clone_from(&operation.paths);
        }
        plan.detail = format!("{} {}", operation.kind, operation.id);
        plan.undoes = Some(operation.id.clone());
        plan.concerns =
            Vec::from_iter(hub.with(|state| state.ownership.authors.holder(entry.author).cloned()));
        plan.overwrites = force;
        plan.steps.sent = steps.sent.iter().map(SentChange::reversed).collect();
        let id = steps
            .parked_before
            .iter()
            .chain(&steps.parked_after)
            .map(|work| &work.id)
            .next();
        plan.steps.parked_before =
            id.and_then(|id| hub.with(|state| state.operations.parked.get(id).cloned()));
        plan.steps.parked_after = steps.parked_before;
        Ok(())
    }
}

/// The undoing of one part.
struct Reversal<'a> {
    planner: Planner<'a>,
    operation: &'a Operation,
    part: &'a Part,
    /// The id with which the holder of the operation's work writes now.
    author: AuthorId,
    force: bool,
    recovered: Vec<(RepoFile, Vec<Loss>)>,
}

impl Reversal<'_> {
    fn plan(&mut self) -> Result<()> {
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
        for step in files {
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
            return self.put(&now, now.known.content(), earlier.as_ref());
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

    /// Where HEAD goes back too, no commit can have renamed the file.
    fn present_name(&self, step: &FileStep) -> Result<RepoPath> {
        let since = self.part.head.commit.as_ref();
        if self.part.moves_head() {
            Ok(step.path.clone())
        } else if step.after.mode.exists() {
            let made = contents::read(&self.planner.reader, &step.path, &step.after, &[])?;
            self.planner.follow_file(&step.path, &made.bytes, since)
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
            let after = Box::new(self.ledger_for(now, was, earlier)?);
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
        let after = self.ledger_for(now, content, earlier)?;
        self.planner.put(now, after, None)
    }

    /// The file's record once it is `content`, under the commit that HEAD will be at. What comes back belongs to those
    /// who had it in `earlier`.
    fn ledger_for(
        &self,
        now: &Current,
        content: Content,
        earlier: Option<&Opened>,
    ) -> Result<Opened> {
        let mut known = (*now.known).clone();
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
            known = known.changed_to(
                content.bytes,
                content.mode,
                Owner {
                    author,
                    inferred: false,
                },
            );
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
        if self.part.moves_head() {
            return self
                .planner
                .stage(&index::following(&reader, &after, &before)?);
        }
        // An entry goes only with its file, which may have another name by now.
        match index::merged(&reader, &after, &before)? {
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
