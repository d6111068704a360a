//! Putting a commit of one chat's work on HEAD. The index follows, and the files stay as they are.

use super::planner::Planner;
use super::{ChangeContext, contents};
use crate::model::operations::{FileState, FileStep, RefStep};
use crate::record::changes::record_of;
use jkz_git::{Entry, Head};
use jkz_proto::reply::{CommittedFile, Notice, Report};
use jkz_proto::request::{Answer, Commit};
use jkz_proto::{RepoPath, Result};

impl Answer<Commit> for ChangeContext<'_> {
    fn answer(&self, request: Commit) -> Result<Option<Report>> {
        let Self { hub, caller, .. } = *self;
        let Commit {
            command,
            branch,
            parent,
            commit,
            subject,
            files,
            with,
        } = request;
        let head = Head {
            branch,
            commit: parent,
        };
        let report = self.carry_out(&command, |plan| {
            let mut planner = Planner::new(hub, caller, &caller.worktree)?;
            planner.refuse_mid_operation()?;
            if planner.part.head != head {
                return Ok(());
            }
            let moves = hub.with(|state| state.ownership.ledgers.moves_in(&caller.worktree));
            for file in &files {
                stage(&mut planner, file)?;
                let place = moves.get(&file.path).filter(|_| file.mode.exists());
                log_owners(&mut planner, place.unwrap_or(&file.path))?;
            }
            let step = RefStep {
                name: head.ref_name(),
                from: head.commit.clone(),
                to: Some(commit.clone()),
                is_own: true,
            };
            planner.part.branch = Some(step);
            plan.steps.commits = vec![(commit.clone(), planner.owner().author)];
            plan.detail.clone_from(&subject);
            plan.add(planner);
            plan.paths = files.iter().map(|file| file.path.clone()).collect();
            Ok(())
        })?;
        if report.id.is_none() {
            return Ok(None);
        }
        self.announce_commit(files.iter().map(|file| &file.path));
        hub.with(|state| {
            for other in &with {
                let by = state.chats.chat_ref(&caller.session);
                state.tell(
                    other,
                    Notice::CommittedWith {
                        by,
                        commit: commit.clone(),
                    },
                );
            }
        });
        Ok(Some(report))
    }
}

fn stage(planner: &mut Planner, file: &CommittedFile) -> Result<()> {
    let new = Entry {
        path: file.path.to_string(),
        mode: file.mode,
        id: file.blob.clone(),
    };
    let place = planner.file(&file.path);
    let has_staged_it = planner.hub.with(|state| {
        let ownership = &state.ownership;
        ownership
            .deeds
            .has_staged(ownership.authors.all_of(&planner.caller.session), &place)
    });
    // What someone else has staged stays staged, even if it is no longer on disk.
    if file.is_shared || !has_staged_it {
        return planner.stage_change(&planner.committed(&file.path)?.unwrap_or_default(), &new);
    }
    planner.stage(&new)
}

/// A step that writes nothing, by which an undo gives the committed lines back to those who had them.
pub(super) fn log_owners(planner: &mut Planner, path: &RepoPath) -> Result<()> {
    let known = record_of(planner.hub, &planner.file(path)).open()?;
    let Some(known) = known.filter(|known| !known.ledger.large) else {
        return Ok(());
    };
    let after = contents::store(&planner.reader, path, &known.content())?;
    let before = FileState {
        owners: Some(known.owners()),
        ..after.clone()
    };
    planner.part.files.push(FileStep {
        path: path.clone(),
        before,
        after,
    });
    Ok(())
}
