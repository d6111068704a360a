//! Operations: every change that jkz makes to the shared folder, its index or a branch.
//!
//! Each is planned in memory, stored in the log, and only then applied, all in one turn. So one that is cut short can
//! be finished or reversed from the log, and any can be undone from there later.

// The mechanism.
mod aftermath;
mod apply;
mod contents;
mod index;
pub mod interrupted;
mod log;
mod plan;
mod planner;
mod renames;
mod requester;

// What each command plans.
mod adopt;
mod branches;
mod commit;
mod discard;
mod follow;
mod merge_back;
mod mine;
mod move_head;
mod park;
pub mod parked;
mod pulled;
mod recover;
mod restore;
mod returning;
mod reversal;
mod rework;
mod staying;
mod undo;

pub use log::forget_old;
pub use requester::{Delivery, Requester};

use crate::hub::Hub;
use crate::hub::turns::{Holder, Turn, Turns};
use crate::model::caller::Caller;
use apply::Attempt;
use jkz_proto::message::Errand;
use jkz_proto::reply::Report;
use jkz_proto::{Refusal, RepoPath, Result, WorktreePath};
use plan::Plan;

/// How often an operation is planned anew because something changed before it was applied.
const ATTEMPTS: usize = 8;

/// The surroundings of a request for a change.
#[derive(Clone, Copy)]
pub struct ChangeContext<'a> {
    pub hub: &'a Hub,
    pub caller: &'a Caller,
    pub requester: &'a Requester,
}

impl<'a> ChangeContext<'a> {
    /// Waits for its turn, has `make` fill a plan in, and applies that. `command` is the name of the caller's command.
    fn carry_out(
        self,
        command: &str,
        mut make: impl FnMut(&mut Plan) -> Result<()>,
    ) -> Result<Report> {
        let _turn = self.take_turn(&self.hub.operating, command)?;
        interrupted::settle(self.hub)?;
        for _ in 0..ATTEMPTS {
            let mut plan = Plan::new(command, &self.caller.worktree);
            make(&mut plan)?;
            match apply::apply(self, &plan)? {
                Attempt::Applied(report) => return Ok(report),
                Attempt::FileChanged(path) if plan.overwrites => {
                    return Err(Refusal::EditedMeanwhile { path }.into());
                }
                Attempt::FileChanged(_) | Attempt::GitChanged => {}
            }
        }
        Err(Refusal::StillChanging.into())
    }

    /// The caller's worktree, and the repositories in it that chats have worked in, each with its folder.
    fn repositories(self) -> Vec<(RepoPath, WorktreePath)> {
        let top = &self.caller.worktree;
        let mut found = vec![(RepoPath::top(), top.clone())];
        for inner in self.hub.with(|state| state.worktrees.nested_in(top)) {
            if let (Some(folder), Some(_)) = (inner.folder_in(top), self.hub.reader(&inner)) {
                found.push((folder, inner));
            }
        }
        found
    }

    fn take_turn(self, turns: &'a Turns, command: &str) -> Result<Turn<'a>> {
        let taker = Holder {
            session: self.caller.actor.clone(),
            command: command.to_owned(),
        };
        turns.take(taker, |Holder { session, command }| {
            let chat = (!session.is_anonymous())
                .then(|| self.hub.with(|state| state.chats.chat_ref(session)));
            self.requester.send(Errand::Wait {
                chat,
                command: command.clone(),
            })
        })
    }
}
