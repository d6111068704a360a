//! What rules leave for others to do, since they do no I/O themselves.

use super::table::{Write, encode};
use jkz_proto::WorktreePath;
use jkz_proto::process::Process;
use jkz_proto::reply::Moment;
use serde::Serialize;
use std::path::PathBuf;

#[derive(Default)]
pub struct Outbox {
    chores: Vec<Chore>,
    /// Rows that are not kept in memory, on their way to the store.
    writes: Vec<Write>,
    /// How many clients follow every change.
    pub subscribers: usize,
}

pub enum Chore {
    Run(Round),
    WatchProcess(Process),
    WatchWorktree(WorktreePath),
    /// Watches the hosts' cron files under this folder.
    WatchCrons(PathBuf),
    /// Watches all files of this worktree that git does not ignore.
    WatchFiles(WorktreePath),
    /// Tells subscribers that the picture has changed, and what happened if that is worth a line.
    Publish(Option<Moment>),
}

/// Work of which one run serves any number of requests.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Round {
    Flush,
    Record,
    FinishSnapshots,
    /// Removes the views of ended chats.
    Views,
    Predict,
    /// Tells chats what a move of the default branch means for them.
    Base,
    /// Tells chats of the moves of HEAD that concern them.
    Moves,
    Interfaces,
    /// Tells chats what their new lines depend on.
    Needs,
    Sweep,
    Scan(WorktreePath),
    Refs(WorktreePath),
    Crons(PathBuf),
}

impl From<Round> for Chore {
    fn from(round: Round) -> Self {
        Self::Run(round)
    }
}

impl Outbox {
    pub fn ask(&mut self, chore: impl Into<Chore>) {
        self.chores.push(chore.into());
    }

    pub fn put(&mut self, key: String, row: &impl Serialize) {
        self.writes.push((key, Some(encode(row))));
    }

    pub fn delete(&mut self, key: String) {
        self.writes.push((key, None));
    }

    /// Tells subscribers that the picture has changed.
    pub fn redraw(&mut self) {
        if self.subscribers > 0 {
            self.ask(Chore::Publish(None));
        }
    }

    pub fn take_chores(&mut self) -> Vec<Chore> {
        std::mem::take(&mut self.chores)
    }

    pub fn take_writes(&mut self) -> Vec<Write> {
        std::mem::take(&mut self.writes)
    }
}
