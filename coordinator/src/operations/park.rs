//! Parking a chat's changes, and bringing them back.

use super::merge_back::{MergeOptions, Returning, merge_back};
use super::parked::check_is_free;
use super::plan::Plan;
use super::planner::Planner;
use super::{ChangeContext, contents};
use crate::model::branches::SentChange;
use crate::model::operations::{FileState, ParkedFile, ParkedWork};
use crate::model::reports::describe_parked;
use crate::model::state::State;
use jkz_proto::limits::NAME_BYTES;
use jkz_proto::reply::{Parking, Report, SkipReason, Skipped};
use jkz_proto::request::{Answer, Park, Unpark};
use jkz_proto::text::slug;
use jkz_proto::{Refusal, RepoPath, Result, WorktreePath};
use jkz_weave::lines::Owner;
use std::collections::BTreeSet;

impl Answer<Park> for ChangeContext<'_> {
    fn answer(&self, Park { name, paths }: Park) -> Result<Parking> {
        let mut parked = None;
        let report = self.carry_out("park", |plan| {
            plan.detail = self
                .hub
                .with(|state| self.free_name(state, name.as_deref()))?;
            self.plan_removal(plan, &paths, false)?;
            parked = self.parked_by(plan);
            plan.steps.parked_after.clone_from(&parked);
            Ok(())
        })?;
        Ok(self.parking(parked.as_ref(), report))
    }
}

impl Answer<Unpark> for ChangeContext<'_> {
    fn answer(&self, Unpark { name }: Unpark) -> Result<Parking> {
        let mut unparked = None;
        let report = self.carry_out("unpark", |plan| {
            let work = self
                .hub
                .with(|state| self.find_parked(state, name.as_deref()))?;
            self.plan_return(plan, &work)?;
            unparked = Some(work);
            Ok(())
        })?;
        Ok(self.parking(unparked.as_ref(), report))
    }
}

impl ChangeContext<'_> {
    fn parking(self, work: Option<&ParkedWork>, report: Report) -> Parking {
        Parking {
            parked: work.map(|work| self.hub.with(|state| describe_parked(state, work))),
            report,
        }
    }

    fn free_name(
        self,
        state: &State,
        wanted: Option<&str>,
    ) -> std::result::Result<String, Refusal> {
        let is_free = |name: &str| state.operations.parked_called(name).is_none();
        let Some(name) = wanted.map(str::trim) else {
            // Not the chat's name alone, which `jkz forget` takes too.
            let name = slug(
                &format!("work of {}", state.chats.name_of(&self.caller.session)),
                6,
            );
            return Ok(state.operations.free_parking_name(&name, ""));
        };
        if name.is_empty()
            || name.len() > NAME_BYTES
            || name.starts_with('-')
            || name.contains(char::is_control)
        {
            return Err(Refusal::BadParkingName);
        }
        if !is_free(name) {
            return Err(Refusal::ParkingNameTaken {
                name: name.to_owned(),
            });
        }
        Ok(name.to_owned())
    }

    /// What `plan` takes off the disk. None if that is nothing.
    fn parked_by(self, plan: &Plan) -> Option<ParkedWork> {
        let bare = |state: &FileState| FileState {
            owners: None,
            ..state.clone()
        };
        let mut files = Vec::new();
        for part in &plan.steps.parts {
            let repository = part.worktree.folder_in(&self.caller.worktree)?;
            files.extend(part.writes().map(|step| ParkedFile {
                repository: repository.clone(),
                commit: part.head.commit.clone(),
                path: step.path.clone(),
                without: bare(&step.after),
                with: bare(&step.before),
            }));
        }
        if files.is_empty() {
            return None;
        }
        Some(self.hub.with(|state| ParkedWork {
            id: plan.id.clone(),
            name: plan.detail.clone(),
            sequence: state.checkpoints.next_sequence(),
            at: state.now,
            author: state.ownership.authors.of(&self.caller.session),
            session: self.caller.session.clone(),
            worktree: self.caller.worktree.clone(),
            files,
            sent: plan.steps.sent.clone(),
        }))
    }

    /// By its name, anyone may unpark what no live chat holds. With none, the user means the only parked work there is.
    fn find_parked(
        self,
        state: &State,
        name: Option<&str>,
    ) -> std::result::Result<ParkedWork, Refusal> {
        let session = &self.caller.session;
        let holder = |work: &ParkedWork| state.ownership.authors.holder(work.author);
        let all = state.operations.all_parked();
        let found = match (name, &all[..]) {
            (Some(name), _) => state.operations.parked_called(name.trim()),
            (None, [only]) if session.is_anonymous() => Some(*only),
            (None, _) => all
                .iter()
                .copied()
                .find(|work| holder(work) == Some(session)),
        };
        let Some(work) = found else {
            let known = all.iter().map(|work| work.name.clone()).collect();
            return Err(Refusal::NothingParked {
                name: name.map(str::to_owned),
                known,
            });
        };
        check_is_free(state, self.caller, work)?;
        Ok(work.clone())
    }

    /// A file that cannot be merged stays parked.
    fn plan_return(self, plan: &mut Plan, work: &ParkedWork) -> Result<()> {
        let Self { hub, caller, .. } = self;
        let top = self.place_for(work);
        let mut left = Vec::new();
        let repositories: BTreeSet<&RepoPath> =
            work.files.iter().map(|file| &file.repository).collect();
        for repository in repositories {
            if !repository.is_top() && hub.reader(&top.inner(repository)).is_none() {
                left.extend(
                    work.files
                        .iter()
                        .filter(|file| file.repository == *repository)
                        .cloned(),
                );
                plan.report.skipped.push(Skipped {
                    path: repository.clone(),
                    why: SkipReason::NotCheckedOut,
                    chat: None,
                });
                continue;
            }
            let mut planner = Planner::after_scan(hub, caller, &top.inner(repository))?;
            // From a terminal, the lines go back to the chat that holds them.
            let mut owner = planner.owner();
            if caller.session.is_anonymous() {
                owner =
                    Owner::reported(hub.with(|state| state.ownership.authors.current(work.author)));
            }
            let mut files: Vec<&ParkedFile> = work
                .files
                .iter()
                .filter(|file| file.repository == *repository)
                .collect();
            files.sort_by_key(|file| file.with.mode.exists());
            for file in files {
                let is_back = bring_back(&mut planner, file, owner).unwrap_or_else(|failure| {
                    planner.skip(&file.path, SkipReason::Failed(failure.message));
                    false
                });
                if !is_back {
                    left.push(file.clone());
                }
            }
            plan.add(planner);
        }
        plan.detail.clone_from(&work.name);
        plan.steps.parked_before = Some(work.clone());
        if !left.is_empty() {
            plan.steps.parked_after = Some(ParkedWork {
                files: left,
                ..work.clone()
            });
        } else if top == work.worktree {
            plan.steps.sent = work.sent.iter().map(SentChange::reversed).collect();
        }
        Ok(())
    }

    /// The work comes back in the caller's worktree, unless either is a submodule's.
    fn place_for(self, work: &ParkedWork) -> WorktreePath {
        let places = [&self.caller.worktree, &work.worktree];
        places
            .into_iter()
            .for_each(|place| self.hub.note_if_nested(place));
        let is_nested = self
            .hub
            .with(|state| places.iter().any(|place| state.worktrees.is_nested(place)));
        if is_nested {
            work.worktree.clone()
        } else {
            self.caller.worktree.clone()
        }
    }
}

/// False if the file is skipped.
fn bring_back(planner: &mut Planner, file: &ParkedFile, owner: Owner) -> Result<bool> {
    let without = contents::read(&planner.reader, &file.path, &file.without, &[])?;
    let with = contents::read(&planner.reader, &file.path, &file.with, &[])?;
    let options = MergeOptions {
        since: file.commit.as_ref(),
        despite_commits: true,
        despite_deletion: false,
    };
    let is_back = merge_back(
        planner,
        &file.path,
        &[Returning {
            alone: Vec::new(),
            owner,
            without,
            with,
        }],
        options,
    )?;
    if let (true, Some(step)) = (is_back, planner.part.files.last_mut()) {
        step.after.is_private |= file.with.is_private;
    }
    Ok(is_back)
}
