//! The log of operations, and parked work.

mod log;
mod steps;

pub use log::{LogEntry, last_of, may_undo, named, states_after_undo};
pub use steps::{
    FileState, FileStep, HeadSwitch, IndexStep, ParkedFile, ParkedWork, Part, RefStep, Steps,
};

use super::table::{Row, Single, Stored, Table};
use jkz_git::Head;
use jkz_proto::names::numbered;
use jkz_proto::{SessionId, WorktreePath};
use serde::{Deserialize, Serialize};
use std::collections::HashMap;

/// The id of the operation that has begun, and has been neither finished nor reversed.
#[derive(Default, Serialize, Deserialize)]
struct Unfinished(Option<String>);

impl Row for Unfinished {
    const KEY: &str = "unfinished";
}

/// The log itself stays in the store.
#[derive(Default)]
pub struct Operations {
    unfinished: Single<Unfinished>,
    /// By the id of the operation that parked it.
    pub parked: Table<String, ParkedWork>,

    /// Where an operation is taking each worktree's HEAD, and who ran it.
    own_moves: HashMap<WorktreePath, (Head, SessionId)>,
}

impl Operations {
    pub fn tables(&mut self) -> [&mut dyn Stored; 2] {
        [&mut self.unfinished, &mut self.parked]
    }

    pub fn unfinished(&self) -> Option<&String> {
        self.unfinished.0.as_ref()
    }

    pub fn set_unfinished(&mut self, id: Option<String>) {
        self.unfinished.get_mut().0 = id;
    }

    pub fn expect_move(&mut self, worktree: &WorktreePath, to: Head, by: &SessionId) {
        self.own_moves.insert(worktree.clone(), (to, by.clone()));
    }

    /// HEAD has been found at `head`. Returns who ran the operation that put it there, if one did.
    pub fn mover(&mut self, worktree: &WorktreePath, head: &Head) -> Option<SessionId> {
        let (to, by) = self.own_moves.get(worktree)?;
        if to == head {
            return Some(by.clone());
        }
        self.own_moves.remove(worktree);
        None
    }

    /// Newest first.
    pub fn all_parked(&self) -> Vec<&ParkedWork> {
        let mut all: Vec<&ParkedWork> = self.parked.values().collect();
        all.sort_by_key(|work| std::cmp::Reverse(work.sequence));
        all
    }

    /// `wanted`, or that with a number, so that no parked work but `id` has it.
    pub fn free_parking_name(&self, wanted: &str, id: &str) -> String {
        let is_free = |name: &String| self.parked_called(name).is_none_or(|work| work.id == id);
        numbered(wanted)
            .find(is_free)
            .expect("the numbers never run out")
    }

    pub fn parked_called(&self, word: &str) -> Option<&ParkedWork> {
        self.parked
            .values()
            .find(|work| work.id == word || work.name == word)
    }
}
