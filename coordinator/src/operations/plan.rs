//! One operation, before it is applied.

use super::planner::Planner;
use crate::checkpoints::new_id;
use crate::model::operations::Steps;
use crate::model::ownership::{Loss, Opened};
use jkz_proto::reply::{FileChange, MovedBranch, Report, WrittenFile};
use jkz_proto::{RepoFile, RepoPath, SessionId, WorktreePath};
use jkz_weave::lines::{AuthorId, Owner};
use std::collections::BTreeMap;
use std::sync::Arc;

pub struct Plan {
    pub id: String,
    /// The name of its command.
    pub kind: String,
    pub detail: String,
    pub undoes: Option<String>,
    pub steps: Steps,
    pub expected: BTreeMap<RepoFile, Expected>,
    /// The losses that it brings back.
    pub recovered: Vec<(RepoFile, Vec<Loss>)>,
    /// It brings this author's discarded changes back, and so replaces again what they had replaced.
    pub redoes_work_of: Option<AuthorId>,
    /// Chats to tell, besides those whose lines change.
    pub concerns: Vec<SessionId>,
    /// It replaces files whole, so planning it again would replace what has just been typed.
    pub overwrites: bool,
    /// Nothing is to be applied. The report says why.
    pub is_refused: bool,
    pub report: Report,
    /// The files that the log names.
    pub paths: Vec<RepoPath>,
    /// Paths are given from this worktree.
    top: WorktreePath,
}

/// What a file must be when its step is applied, and what its ledger is to become.
pub struct Expected {
    /// What [`jkz_git::disk::mark`] gave before the file was read.
    pub mark: u64,
    pub ledger: LedgerUpdate,
}

pub enum LedgerUpdate {
    /// The owner of each line is known. With `discards`, that chat's changes are kept as a loss.
    Set {
        before: Arc<Opened>,
        after: Box<Opened>,
        discards: Option<Owner>,
    },
    /// It is recorded as any change by `owner` is, but what `earlier` had goes back to whoever had it then.
    MadeBy {
        owner: Owner,
        earlier: Option<Box<Opened>>,
    },
    /// The file is as committed, before and after.
    Clean,
}

impl Plan {
    pub fn new(kind: &str, top: &WorktreePath) -> Self {
        Self {
            id: new_id(),
            kind: kind.to_owned(),
            detail: String::new(),
            undoes: None,
            steps: Steps::default(),
            expected: BTreeMap::new(),
            recovered: Vec::new(),
            redoes_work_of: None,
            concerns: Vec::new(),
            overwrites: false,
            is_refused: false,
            report: Report::default(),
            paths: Vec::new(),
            top: top.clone(),
        }
    }

    /// Takes what has been planned for one worktree.
    pub fn add(&mut self, mut planner: Planner) {
        planner.stage_respellings().unwrap_or_else(crate::log::log);
        let Planner {
            mut part,
            expected,
            mut report,
            ..
        } = planner;
        let folder = part
            .worktree
            .folder_in(&self.top)
            .unwrap_or_else(RepoPath::top);
        // A file goes before a folder of its name is made, and the other way round.
        part.files.sort_by_key(|step| step.after.mode.exists());
        for step in part.writes() {
            let path = folder.join(&step.path);
            self.paths.push(path.clone());
            self.report.files.push(WrittenFile {
                path,
                change: FileChange::between(step.before.mode, step.after.mode),
            });
        }
        if part.writes().next().is_none() {
            self.paths
                .extend(part.index.iter().map(|step| folder.join(&step.path)));
        }
        for skipped in &mut report.skipped {
            skipped.path = folder.join(&skipped.path);
        }
        self.report.skipped.append(&mut report.skipped);
        self.report
            .conflicted
            .extend(report.conflicted.iter().map(|path| folder.join(path)));
        self.report
            .unstaged
            .extend(report.unstaged.iter().map(|path| folder.join(path)));
        self.is_refused |= !report.clashes.is_empty();
        self.report.clashes.append(&mut report.clashes);
        if let Some(step) = &part.branch {
            let name = step
                .name
                .strip_prefix("refs/heads/")
                .unwrap_or(&step.name)
                .to_owned();
            self.report.branches.push(MovedBranch {
                name,
                to: step.to.clone(),
            });
        }
        if let Some(switch) = &part.switch {
            let commit = switch
                .to
                .commit
                .as_deref()
                .map(|id| jkz_proto::text::short_hash(id).to_owned());
            self.report.switched_to = switch.to.branch.clone().or(commit);
        }
        self.expected.extend(
            expected
                .into_iter()
                .map(|(path, one)| (part.worktree.file(path), one)),
        );
        self.steps.parts.push(part);
    }

    /// If not, it changes at most jkz's own record, and gets no entry in the log.
    pub fn changes_anything(&self) -> bool {
        let Steps {
            parts,
            parked_before,
            parked_after,
            ..
        } = &self.steps;
        parked_before != parked_after
            || parts.iter().any(|part| {
                part.writes().next().is_some()
                    || !part.index.is_empty()
                    || part.branch.is_some()
                    || part.switch.is_some()
            })
    }
}
