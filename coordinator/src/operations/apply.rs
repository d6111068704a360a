//! Applying a plan. Each step first checks that it finds what the plan expects, and all is reversed if one does not.

use super::plan::Plan;
use super::planner::is_being_edited;
use super::{ChangeContext, Requester, aftermath, contents, index, interrupted, log};
use crate::model::operations::{FileStep, Part, RefStep};
use crate::model::ownership::Committed;
use crate::record::file::Record;
use crate::record::head::check_head;
use jkz_git::{Entry, IndexLock, NewFile, Reader, Writer, disk};
use jkz_proto::message::Errand;
use jkz_proto::names::{path_text, text_path};
use jkz_proto::reply::Report;
use jkz_proto::{Context as _, Failure, RepoFile, RepoPath, Result};
use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::mpsc::RecvTimeoutError;
use std::time::Duration;

const FILES_PER_PROGRESS: usize = 100;

pub enum Attempt {
    Applied(Report),
    /// Nothing has changed, since this file is no longer as the plan has it.
    FileChanged(RepoPath),
    /// Likewise for HEAD, a branch or the index.
    GitChanged,
}

/// Why the steps were given up.
enum Stop {
    FileChanged(RepoPath),
    GitChanged,
    Failed(Failure),
}

impl From<Failure> for Stop {
    fn from(failure: Failure) -> Self {
        Self::Failed(failure)
    }
}

pub fn apply(context: ChangeContext, plan: &Plan) -> Result<Attempt> {
    let hub = context.hub;
    if plan.is_refused {
        let report = plan.report.clone();
        return Ok(Attempt::Applied(Report {
            files: Vec::new(),
            branches: Vec::new(),
            switched_to: None,
            ..report
        }));
    }
    let mut applier = Applier::new(context, plan);
    if !plan.changes_anything() {
        return applier.update_record_only();
    }
    context.requester.send(Errand::Begin)?;
    let entry = log::begin(context, plan)?;
    if let Err(stop) = applier.apply_all() {
        let is_interrupted = context.requester.send(Errand::AbandonRef).is_err();
        interrupted::clear_up(&plan.id, &plan.steps.parts);
        let not_mended = interrupted::reverse(hub, &plan.id, &applier.done)?;
        let outcome = if not_mended.is_empty() {
            "nothing has changed"
        } else {
            "`jkz doctor` names what could not be put back"
        };
        log::give_up(hub, entry, &plan.steps, not_mended, is_interrupted);
        return match stop {
            Stop::FileChanged(path) => Ok(Attempt::FileChanged(path)),
            Stop::GitChanged => Ok(Attempt::GitChanged),
            Stop::Failed(failure) => Err(Failure {
                message: format!("{}; {outcome}", failure.message),
                ..failure
            }),
        };
    }
    aftermath::record(context, plan, applier.records);
    log::finish(hub, entry, &plan.steps);
    aftermath::refresh_git(hub, &plan.steps.parts);
    Ok(Attempt::Applied(Report {
        id: Some(plan.id.clone()),
        ..plan.report.clone()
    }))
}

struct Applier<'a> {
    context: ChangeContext<'a>,
    plan: &'a Plan,
    /// While these are locked, no scan takes a half-applied operation for someone's change.
    records: BTreeMap<&'a RepoFile, Record<'a>>,
    /// The steps that have been taken.
    done: Vec<Part>,
    /// What the client has had git's filters write.
    filtered: BTreeMap<RepoFile, PathBuf>,
    scratch: Option<tempfile::TempDir>,
}

impl<'a> Applier<'a> {
    fn new(context: ChangeContext<'a>, plan: &'a Plan) -> Self {
        Self {
            context,
            plan,
            records: BTreeMap::new(),
            done: Vec::new(),
            filtered: BTreeMap::new(),
            scratch: None,
        }
    }

    fn apply_all(&mut self) -> std::result::Result<(), Stop> {
        self.fetch_filtered_files()?;
        self.plan
            .steps
            .parts
            .iter()
            .try_for_each(|part| self.apply_part(part))
    }

    /// Nothing waits for the client to show it.
    fn show_progress(&self, done: usize, total: usize) {
        self.context
            .requester
            .start(Errand::Progress { done, total });
    }

    fn update_record_only(mut self) -> Result<Attempt> {
        for part in &self.plan.steps.parts {
            if let Some(path) = self.lock_files(part) {
                return Ok(Attempt::FileChanged(path));
            }
        }
        aftermath::record(self.context, self.plan, self.records);
        self.context
            .hub
            .with(|state| state.branches.apply(&self.plan.steps.sent));
        Ok(Attempt::Applied(self.plan.report.clone()))
    }

    /// A filter may be slow, as when it downloads, so it runs before anything is locked. Not so where the operation
    /// changes which files have one.
    fn fetch_filtered_files(&mut self) -> Result<()> {
        for part in &self.plan.steps.parts {
            if part
                .writes()
                .any(|step| step.path.as_str().ends_with(".gitattributes"))
            {
                continue;
            }
            let reader = self.context.hub.require_reader(&part.worktree)?;
            let total = part.writes().count();
            for (index, step) in part.writes().enumerate() {
                if self.filtered_file(&reader, part, step)?.is_some() {
                    self.show_progress(index + 1, total);
                }
            }
        }
        Ok(())
    }

    /// Where the step's content lies, if a filter makes it. That needs the user's environment, so the client runs it.
    fn filtered_file(
        &mut self,
        reader: &Reader,
        part: &Part,
        step: &FileStep,
    ) -> Result<Option<PathBuf>> {
        let file = part.worktree.file(step.path.clone());
        if let Some(known) = self.filtered.get(&file) {
            return Ok(Some(known.clone()));
        }
        if !step.after.is_filtered || !reader.has_filter(step.path.as_str())? {
            return Ok(None);
        }
        let scratch = match &self.scratch {
            Some(scratch) => scratch,
            None => self.scratch.insert(reader.git().scratch_dir()?),
        };
        let into = scratch.path().join(self.filtered.len().to_string());
        self.context.requester.send(Errand::CheckOut {
            worktree: part.worktree.clone(),
            path: step.path.clone(),
            blob: step.after.blob.clone(),
            into: path_text(&into),
        })?;
        self.filtered.insert(file, into.clone());
        Ok(Some(into))
    }

    /// All that git may refuse comes first, and the ref moves last: once it has, the part is whole.
    fn apply_part(&mut self, part: &Part) -> std::result::Result<(), Stop> {
        let ChangeContext { hub, caller, .. } = self.context;
        let reader = hub.require_reader(&part.worktree)?;
        let index_lock = if part.index.is_empty() && !part.moves_head() {
            None
        } else {
            Some(IndexLock::take(reader.git())?)
        };
        if let Some(step) = &part.branch {
            self.prepare_ref(&reader, part, step)?;
        }
        if !is_git_as_planned(&reader, part)? {
            return Err(Stop::GitChanged);
        }
        if let Some(path) = self.lock_files(part) {
            return Err(Stop::FileChanged(path));
        }

        self.done
            .push(Part::new(part.worktree.clone(), part.head.clone()));
        let total = part.writes().count();
        for (done, step) in (1..).zip(part.writes()) {
            self.write(&reader, part, step)?;
            if done % FILES_PER_PROGRESS == 0 {
                self.show_progress(done, total);
            }
            self.last_done().files.push(step.clone());
        }
        if let Some(lock) = &index_lock {
            let entries: Vec<Entry> = part
                .index
                .iter()
                .map(|step| Committed::entry(step.after.as_ref(), &step.path))
                .collect();
            lock.update(&reader, &entries)?;
            self.last_done().index.clone_from(&part.index);
        }
        if part.moves_head() {
            hub.with(|state| {
                state
                    .operations
                    .expect_move(&part.worktree, part.head_after(), &caller.actor)
            });
        }
        if let Some(step) = &part.branch {
            commit_ref(self.context.requester, &reader, step)?;
            self.last_done().branch = Some(step.clone());
        }
        if let Some(switch) = &part.switch {
            reader
                .git()
                .switch_head(&switch.to, &self.reflog_reason())?;
            self.last_done().switch = Some(switch.clone());
        }
        check_head(hub, &part.worktree);
        Ok(())
    }

    fn last_done(&mut self) -> &mut Part {
        self.done.last_mut().expect("the part in hand is the last")
    }

    fn prepare_ref(
        &self,
        reader: &Reader,
        part: &Part,
        step: &RefStep,
    ) -> std::result::Result<(), Stop> {
        let prepared = self.context.requester.send(Errand::PrepareRef {
            worktree: part.worktree.clone(),
            name: step.name.clone(),
            from: step.from.clone(),
            to: step.to.clone(),
            reason: self.reflog_reason(),
        });
        if prepared.is_err() && reader.git().read_ref(&step.name) != step.from {
            return Err(Stop::GitChanged);
        }
        Ok(prepared?)
    }

    fn reflog_reason(&self) -> String {
        format!("{} (jkz): {}", self.plan.kind, self.plan.detail)
    }

    /// Locks the records of the part's files. Returns the first file that has changed since it was planned.
    fn lock_files(&mut self, part: &Part) -> Option<RepoPath> {
        let ChangeContext { hub, caller, .. } = self.context;
        let here = self
            .plan
            .expected
            .iter()
            .filter(|(file, _)| file.worktree == part.worktree && !part.files.is_empty());
        for (file, expected) in here {
            self.records
                .entry(file)
                .or_insert_with(|| Record::lock(hub, file))
                .catch_up();
            if disk::mark(&file.on_disk()) != expected.mark || is_being_edited(hub, caller, file) {
                return Some(file.path.clone());
            }
        }
        None
    }

    fn write(
        &mut self,
        reader: &Reader,
        part: &Part,
        step: &FileStep,
    ) -> std::result::Result<(), Stop> {
        let failed = format!("cannot change {}", step.path);
        let bytes = match self.filtered_file(reader, part, step)? {
            Some(file) => std::fs::read(file).context(&failed)?,
            None => contents::bytes_of(reader, &step.path, &step.after)?,
        };
        let new = NewFile {
            mode: step.after.mode,
            bytes: &bytes,
            is_private: step.after.is_private,
        };
        let writer = Writer {
            top: &reader.git().top,
            id: &self.plan.id,
            keep_folder: &text_path(&self.context.caller.cwd),
        };
        let file = part.worktree.file(step.path.clone());
        // When it was planned, a new name may have found the file of another spelling. That must have gone by now.
        let mark = if step.before.mode.exists() {
            self.plan.expected[&file].mark
        } else {
            disk::NO_FILE
        };
        if writer
            .put(step.path.as_str(), &new, mark)
            .context(&failed)?
        {
            Ok(())
        } else {
            Err(Stop::FileChanged(step.path.clone()))
        }
    }
}

fn is_git_as_planned(reader: &Reader, part: &Part) -> Result<bool> {
    for step in &part.index {
        if index::staged(reader, &step.path)? != step.before {
            return Ok(false);
        }
    }
    Ok(reader.head() == part.head && (!part.moves_head() || reader.git().operation().is_none()))
}

/// Returns as soon as the ref has moved. Git's hook runs once more after that, and nobody need wait for it.
fn commit_ref(requester: &Requester, reader: &Reader, step: &RefStep) -> Result<()> {
    let git = reader.git();
    let outcome = requester.start(Errand::CommitRef);
    loop {
        match outcome.recv_timeout(Duration::from_millis(20)) {
            Ok(outcome) => return outcome,
            Err(RecvTimeoutError::Timeout) if git.read_ref(&step.name) == step.to => return Ok(()),
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => break,
        }
    }
    // The client has gone, and its git may have been told to commit.
    git.await_move(&step.name, step.to.as_ref());
    if interrupted::has_moved(git, step) {
        Ok(())
    } else {
        Err(Requester::gone())
    }
}
