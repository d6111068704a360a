//! Bounded memories.

use jkz_proto::text::fingerprint;
use serde::{Deserialize, Serialize};
use std::collections::VecDeque;

/// Adds `item`, and drops the oldest beyond `most`.
pub fn push_bounded<T>(queue: &mut VecDeque<T>, most: usize, item: T) {
    queue.drain(..(queue.len() + 1).saturating_sub(most));
    queue.push_back(item);
}

/// The last `MOST` things that were seen, by their fingerprints.
#[derive(Default, Serialize, Deserialize)]
pub struct Recent<const MOST: usize>(VecDeque<u32>);

impl<const MOST: usize> Recent<MOST> {
    pub fn has(&self, text: &str) -> bool {
        self.0.contains(&(fingerprint(text.as_bytes()) as u32))
    }

    /// False if it was there.
    pub fn add(&mut self, text: &str) -> bool {
        self.add_number(fingerprint(text.as_bytes()))
    }

    pub fn add_number(&mut self, number: u64) -> bool {
        let is_new = !self.0.contains(&(number as u32));
        if is_new {
            push_bounded(&mut self.0, MOST, number as u32);
        }
        is_new
    }
}
