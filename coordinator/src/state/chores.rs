//! Work that a rule leaves for the loop to start.

use jkz_proto::event::File;
use jkz_proto::process::Process;
use jkz_proto::view::Moment;

pub enum Chore {
    Run(Round),
    WatchProcess(Process),
    WatchWorktree(String),
    WatchCrons(String),
    Recheck(Vec<File>),
    Publish(Option<Moment>),
}

/// Work of which one run serves any number of requests.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Round {
    Flush,
    TrackEdits,
    FinishSnapshots,
    Predict,
    Sweep,
    Scan(String),
    Refs(String),
    Crons(String),
}

impl From<Round> for Chore {
    fn from(round: Round) -> Self {
        Self::Run(round)
    }
}
