//! Who has changed each file, committed or not, and when last.

use crate::model::table::{Row, Stored, Table};
use jkz_proto::{RepoFile, Time};
use jkz_weave::lines::AuthorId;

const AUTHORS_A_FILE: usize = 16;

/// The latest last.
impl Row for Vec<(AuthorId, Time)> {
    const KEY: &str = "touch/";
}

#[derive(Default)]
pub struct Touches(Table<RepoFile, Vec<(AuthorId, Time)>>);

impl Touches {
    pub fn table(&mut self) -> &mut dyn Stored {
        &mut self.0
    }

    pub fn add(&mut self, file: &RepoFile, author: AuthorId, at: Time) {
        if author == AuthorId::NOBODY {
            return;
        }
        let touches = self.0.or_default(file);
        let earlier = touches
            .iter()
            .position(|(by, _)| *by == author)
            .map(|place| touches.remove(place).1);
        touches.drain(..(touches.len() + 1).saturating_sub(AUTHORS_A_FILE));
        touches.push((author, earlier.map_or(at, |earlier| earlier.max(at))));
    }

    /// The latest first.
    pub fn since(&self, file: &RepoFile, since: Time) -> impl Iterator<Item = AuthorId> {
        self.0
            .get(file)
            .into_iter()
            .flatten()
            .rev()
            .filter(move |(_, at)| *at > since)
            .map(|(author, _)| *author)
    }

    /// When this author last changed the file.
    pub fn last_by(&self, file: &RepoFile, author: AuthorId) -> Option<Time> {
        self.0
            .get(file)?
            .iter()
            .find(|(by, _)| *by == author)
            .map(|(_, at)| *at)
    }

    pub fn forget_before(&mut self, cutoff: Time) {
        self.0
            .remove_where(|touches| touches.iter().all(|(_, at)| *at < cutoff));
    }
}
