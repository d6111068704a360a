//! Moving a branch, and taking turns to fetch.

use super::ChangeContext;
use super::plan::Plan;
use super::planner::Planner;
use crate::hub::Hub;
use crate::model::branches::SentChange;
use crate::model::operations::RefStep;
use crate::record::merged::is_merged;
use jkz_git::{Git, Reader};
use jkz_proto::message::Errand;
use jkz_proto::reply::{Happening, Report, Sent};
use jkz_proto::request::{Answer, Fetch, MoveBranch};
use jkz_proto::{CommitId, RepoPath, Result, WorktreePath};

impl Answer<MoveBranch> for ChangeContext<'_> {
    fn answer(&self, request: MoveBranch) -> Result<Option<Report>> {
        let mut is_overtaken = false;
        let report = self.carry_out(&request.command, |plan| {
            let reader = self.hub.require_reader(&self.caller.worktree)?;
            is_overtaken = reader
                .git()
                .read_ref(&format!("refs/heads/{}", request.branch))
                != request.from;
            if is_overtaken {
                Ok(())
            } else {
                self.plan_move(plan, reader.git(), &request)
            }
        })?;
        if let (Some(sent), Some(_)) = (&request.sent, &report.id) {
            self.announce_commit(&sent.paths);
        }
        if request.from.is_none() && !is_overtaken {
            self.hub
                .with(|state| state.branches.note_new(&request.branch));
        }
        Ok((!is_overtaken).then_some(report))
    }
}

impl ChangeContext<'_> {
    fn plan_move(self, plan: &mut Plan, git: &Git, request: &MoveBranch) -> Result<()> {
        let Self { hub, caller, .. } = self;
        let MoveBranch {
            branch, from, to, ..
        } = request;
        let is_own = request.command != "pull";
        let checkout = git
            .worktrees()?
            .into_iter()
            .find(|worktree| worktree.head.branch.as_ref() == Some(branch));
        if let (Some(checkout), Some(from)) = (checkout, from) {
            let mut planner = Planner::new(hub, caller, &WorktreePath::try_from(checkout.path)?)?;
            planner.move_head(from, to, is_own)?;
            plan.steps.sent = forgetting_merged(hub, &planner.reader, &planner.part.worktree, to);
            plan.add(planner);
        } else {
            let mut planner = Planner::new(hub, caller, &caller.worktree)?;
            planner.part.branch = Some(RefStep {
                name: format!("refs/heads/{branch}"),
                from: from.clone(),
                to: Some(to.clone()),
                is_own,
            });
            plan.add(planner);
        }
        if let Some(from) = &request.follow_from {
            let mut planner = Planner::new(hub, caller, &caller.worktree)?;
            if planner.part.head.commit.as_ref() == Some(from) {
                planner.move_head(from, to, is_own)?;
                if planner.report.clashes.is_empty() {
                    plan.add(planner);
                }
            }
        }
        plan.detail.clone_from(&request.detail);
        if let Some(sent) = &request.sent {
            plan.steps.sent = self.sending(sent);
            plan.paths.clone_from(&sent.paths);
        }
        plan.steps.commits = hub.with(|state| {
            let with_author = |(old, new): &(CommitId, CommitId)| {
                Some((new.clone(), state.branches.author_of(old)?))
            };
            request.rewritten.iter().filter_map(with_author).collect()
        });
        Ok(())
    }

    /// The changes to the record once the caller has sent this.
    pub(super) fn sending(self, sent: &Sent) -> Vec<SentChange> {
        self.hub.with(|state| {
            let authors = state.ownership.authors.all_of(&self.caller.session);
            state
                .branches
                .sending(authors, &self.caller.worktree, sent.clone(), state.now)
        })
    }

    pub(super) fn announce_commit<'p>(self, paths: impl IntoIterator<Item = &'p RepoPath>) {
        let listed: Vec<&str> = paths.into_iter().map(RepoPath::as_str).collect();
        self.hub.with(|state| {
            state.announce(
                Happening::Committed,
                &self.caller.session,
                &listed.join(", "),
            )
        });
    }
}

/// The changes that forget the branches whose work the commit `to` has, or that are gone.
fn forgetting_merged(
    hub: &Hub,
    reader: &Reader,
    worktree: &WorktreePath,
    to: &CommitId,
) -> Vec<SentChange> {
    let mut names: Vec<String> = hub.with(|state| {
        let sent = state.branches.sent_from(worktree).into_iter();
        sent.map(|(_, sent)| sent.branch.clone()).collect()
    });
    names.retain(|name| {
        reader
            .git()
            .read_ref(&format!("refs/heads/{name}"))
            .is_none_or(|tip| is_merged(reader, &tip, to))
    });
    hub.with(|state| state.branches.forgetting(worktree, &names))
}

impl Answer<Fetch> for ChangeContext<'_> {
    fn answer(&self, Fetch { command }: Fetch) -> Result<()> {
        let _turn = self.take_turn(&self.hub.fetching, &command)?;
        self.requester.send(Errand::Proceed)
    }
}
