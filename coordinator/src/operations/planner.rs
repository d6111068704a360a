//! Building a plan that changes the shared files: its steps, the ledgers that follow, and the way back.

use crate::checkpoints;
use crate::hub::RequestContext;
use crate::hub::file_clock::roughly_now;
use crate::model::client::Label;
use crate::model::ownership::{Committed, Opened, PendingCallPolicy, Planned};
use crate::record::disk::look;
use crate::record::edits::record_of;
use crate::record::file::{Refresh, checked_out};
use jkz_git::{Entry, Form, Reader, disk};
use jkz_proto::limits::FILE_BYTES;
use jkz_proto::record::Undo;
use jkz_proto::reply::{Plan, SkipReason, Skipped, Step};
use jkz_proto::{CommitId, Failure, FileMode, Refusal, RepoFile, RepoPath, Result};
use jkz_weave::lines::Owner;
use std::sync::Arc;
use std::time::{Duration, Instant};

const EDIT_PATIENCE: Duration = Duration::from_secs(3);

/// A file as it is on disk, with the owners of its changes.
pub struct Current {
    pub path: RepoPath,
    pub known: Arc<Opened>,
    /// What [`disk::mark`] gave just before the file was read.
    mark: u64,
}

impl Current {
    pub fn mode(&self) -> FileMode {
        self.known.ledger.present.mode
    }

    pub fn is_changed(&self) -> bool {
        self.known.present != self.known.base || self.mode() != self.known.ledger.base.mode
    }
}

pub struct Planner<'a> {
    pub asked: RequestContext<'a>,
    pub reader: Arc<Reader>,
    pub plan: Plan,
    ledgers: Vec<(RepoFile, Planned)>,
}

/// What the checkpoint before a plan is called, and where the plan moves the branch.
pub struct Safety<'a> {
    pub name: &'a str,
    pub label: Label<'a>,
    pub moved_to: Option<CommitId>,
}

impl<'a> Planner<'a> {
    pub fn new(asked: RequestContext<'a>) -> Result<Self> {
        let reader = asked.hub.require_reader(&asked.caller.worktree)?;
        Ok(Self {
            asked,
            reader,
            plan: Plan::default(),
            ledgers: Vec::new(),
        })
    }

    /// The owner of what the caller changes.
    pub fn caller(&self) -> Owner {
        let RequestContext { hub, caller } = self.asked;
        Owner {
            author: hub.with(|state| state.ownership.authors.of(&caller.session)),
            inferred: false,
        }
    }

    pub fn open(&self, path: &RepoPath) -> Result<Current> {
        let (RequestContext { hub, caller }, reader) = (self.asked, &self.reader);
        let file = caller.worktree.file(path.clone());
        self.await_edits(&file)?;
        let mark = disk::mark(&file.on_disk());
        let record = record_of(hub, &file);
        let head = reader.head().commit;
        let entry = head.map_or(Ok(None), |head| reader.entry(&head, path.as_str()))?;
        if entry.is_some() || record.ledger().is_some() || !reader.is_ignored(path.as_str())? {
            record.refresh(Refresh {
                policy: PendingCallPolicy::Dismiss,
                ..Refresh::with(reader)
            })?;
        }
        let on_disk =
            look(&file, FILE_BYTES).ok_or_else(|| Failure::new(format!("cannot read {path}")))?;
        let mut known = match record.open()? {
            Some(known) => known,
            None => Opened::unchanged(&checked_out(reader, entry.as_ref(), &on_disk.bytes)?),
        };
        if known.present != on_disk.bytes || known.ledger.present.mode != on_disk.mode {
            known = known.changed_to(on_disk.bytes, on_disk.mode, Owner::NOBODY);
        }
        known.ledger.large = on_disk.large;
        known.ledger.committed = entry.map(|entry| Committed {
            mode: entry.mode,
            id: entry.id,
        });
        Ok(Current {
            path: path.clone(),
            known: Arc::new(known),
            mark,
        })
    }

    /// An edit tool that has read the file would write its old text back.
    fn await_edits(&self, file: &RepoFile) -> Result<()> {
        let (RequestContext { hub, caller }, deadline) =
            (self.asked, Instant::now() + EDIT_PATIENCE);
        loop {
            drop(record_of(hub, file));
            if !hub.with(|state| {
                state
                    .ownership
                    .is_being_edited(file, Some(&caller.session), "", roughly_now())
            }) {
                return Ok(());
            }
            if Instant::now() > deadline {
                return Err(Refusal::StillChanging.into());
            }
            std::thread::sleep(EDIT_PATIENCE / 200);
        }
    }

    /// The file is to become `after`. With `discards`, that chat's changes leave it.
    pub fn put(&mut self, now: &Current, after: Opened, discards: Option<Owner>) -> Result<()> {
        let mode = after.ledger.present.mode;
        if mode != now.mode() || after.present != now.known.present {
            let (blob, filtered) = match mode {
                FileMode::Link => (self.reader.store(&after.present)?, false),
                _ => self.reader.store_for(now.path.as_str(), &after.present)?,
            };
            self.write(now, mode, blob, filtered);
        }
        let file = self.asked.caller.worktree.file(now.path.clone());
        self.ledgers.push((
            file,
            Planned {
                before: now.known.clone(),
                after,
                discards,
            },
        ));
        Ok(())
    }

    /// The file is to hold this blob, which goes through git's filters if it is `filtered`.
    pub fn write(&mut self, now: &Current, mode: FileMode, blob: String, filtered: bool) {
        let (path, creates) = (now.path.clone(), now.mode() == FileMode::Absent);
        self.plan.steps.push(Step {
            path,
            mode,
            blob,
            creates,
            filtered,
            private: false,
            expected: Some(now.mark),
        });
    }

    pub fn skip(&mut self, path: &RepoPath, why: SkipReason) {
        self.plan.skipped.push(Skipped {
            path: path.clone(),
            why,
            chat: None,
        });
    }

    /// Whether a folder stands where the file is to be made, or a file where one of its folders is.
    pub fn is_blocked(&self, path: &RepoPath) -> bool {
        let steps = self
            .plan
            .steps
            .iter()
            .filter(|step| step.mode == FileMode::Absent);
        let removed = steps.map(|step| step.path.to_string()).collect();
        let top = &self.reader.git().top;
        disk::mode_of(disk::inspect(top, path.as_str()).as_ref()) == FileMode::Absent
            && crate::operations::restore::is_blocked(top, path.as_str(), &removed)
    }

    /// The plan, after a checkpoint if it changes anything.
    pub fn finish(mut self, safety: Safety) -> Result<Plan> {
        let RequestContext { hub, caller } = self.asked;
        self.plan
            .steps
            .sort_by_key(|step| step.mode != FileMode::Absent);
        if !self.plan.steps.is_empty() || safety.moved_to.is_some() {
            let paths: Vec<String> = self
                .plan
                .steps
                .iter()
                .map(|step| step.path.to_string())
                .collect();
            let capture = self.reader.git().capture(Form::Raw, &paths)?;
            let entry = |step: &Step| Entry {
                path: step.path.to_string(),
                mode: step.mode,
                id: step.blob.clone(),
            };
            let after = self
                .reader
                .tree_with(None, &self.plan.steps.iter().map(entry).collect::<Vec<_>>())?;
            let mut checkpoint = checkpoints::blank(
                hub,
                &caller.session,
                &caller.worktree,
                checkpoints::stamped(safety.name),
            );
            checkpoint.summary = (hub.client.label)(&safety.label);
            checkpoint.undo = Some(Undo {
                paths,
                switched: false,
                after: Some(after),
                moved_to: safety.moved_to,
            });
            self.plan.safety = Some(checkpoints::automatic(
                hub,
                self.reader.git(),
                &capture,
                checkpoint,
            )?);
        }
        let checkpoint = self
            .plan
            .safety
            .as_ref()
            .map(|checkpoint| checkpoint.id.clone());
        hub.with(|state| {
            state
                .ownership
                .plans
                .expect(&caller.worktree, self.ledgers, checkpoint)
        });
        Ok(self.plan)
    }
}
