//! Every file's ledger.

use super::ledger::Ledger;
use super::texts::{TextChanges, Texts, TextsById};
use crate::model::table::{Stored, Table};
use jkz_proto::{RepoFile, RepoPath, WorktreePath};
use jkz_weave::lines::AuthorId;
use std::collections::{BTreeMap, BTreeSet};

#[derive(Default)]
pub struct Ledgers {
    ledgers: Table<RepoFile, Ledger>,
    /// The files in which each author has changes, so that no hook looks through all ledgers.
    by_author: BTreeMap<AuthorId, BTreeSet<RepoFile>>,
    counts: BTreeMap<WorktreePath, usize>,
    pub texts: Texts,
}

impl Ledgers {
    pub fn table(&mut self) -> &mut dyn Stored {
        &mut self.ledgers
    }

    pub fn reindex(&mut self) {
        for (file, ledger) in self.ledgers.iter() {
            self.texts.count(ledger);
            *self.counts.entry(file.worktree.clone()).or_default() += 1;
            for share in &ledger.shares {
                self.by_author
                    .entry(share.author)
                    .or_default()
                    .insert(file.clone());
            }
        }
    }

    pub fn get(&self, file: &RepoFile) -> Option<&Ledger> {
        self.ledgers.get(file)
    }

    pub fn all(&self) -> impl Iterator<Item = (&RepoFile, &Ledger)> {
        self.ledgers.iter()
    }

    pub fn in_worktree(
        &self,
        worktree: &WorktreePath,
    ) -> impl Iterator<Item = (&RepoFile, &Ledger)> {
        self.ledgers
            .range(worktree.file(RepoPath::top())..)
            .take_while(move |(file, _)| file.worktree == *worktree)
    }

    /// The committed files that have been moved, each with its new place.
    pub fn moves_in(&self, worktree: &WorktreePath) -> BTreeMap<RepoPath, RepoPath> {
        let origin = |(file, ledger): (&RepoFile, &Ledger)| {
            Some((ledger.old_path()?.clone(), file.path.clone()))
        };
        self.in_worktree(worktree).filter_map(origin).collect()
    }

    pub fn count_in(&self, worktree: &WorktreePath) -> usize {
        self.counts.get(worktree).copied().unwrap_or(0)
    }

    pub fn worktrees(&self) -> impl Iterator<Item = &WorktreePath> {
        self.counts.keys()
    }

    pub fn files_of(&self, author: AuthorId) -> impl Iterator<Item = &RepoFile> {
        self.by_author.get(&author).into_iter().flatten()
    }

    pub fn highest_author(&self) -> AuthorId {
        let chats = self.by_author.keys().rfind(|author| author.is_a_chats());
        chats.copied().unwrap_or_default()
    }

    /// What a commit that gathers its rows now must do to the files of versions.
    pub fn text_changes(&self) -> TextChanges {
        self.texts.changes()
    }

    pub fn text_changes_done(&mut self, changes: &TextChanges) {
        self.texts.done(changes);
    }

    /// Sets the file's ledger, or removes it if that is empty. `fresh` has every text that the old one did not name.
    pub fn set(&mut self, file: &RepoFile, ledger: Ledger, fresh: TextsById) {
        let new = (!ledger.is_empty()).then_some(ledger);
        let old = self.ledgers.remove(file);
        self.texts.replace(old.as_ref(), new.as_ref(), fresh);
        for share in old.iter().flat_map(|old| &old.shares) {
            let files = self.by_author.entry(share.author).or_default();
            files.remove(file);
            if files.is_empty() {
                self.by_author.remove(&share.author);
            }
        }
        match self.count_in(&file.worktree) + usize::from(new.is_some())
            - usize::from(old.is_some())
        {
            0 => self.counts.remove(&file.worktree),
            count => self.counts.insert(file.worktree.clone(), count),
        };
        if let Some(new) = new {
            for share in &new.shares {
                self.by_author
                    .entry(share.author)
                    .or_default()
                    .insert(file.clone());
            }
            self.ledgers.insert(file.clone(), new);
        }
    }
}

#[test]
fn the_indexes_follow_the_ledgers_and_a_sibling_worktree_stays_apart() {
    use crate::model::examples::{file, path, shop};
    let owned = |author| {
        let share = super::Share {
            author: AuthorId(author),
            lines: vec![(1, 1)],
            inferred: false,
        };
        Ledger {
            shares: vec![share],
            ..Ledger::default()
        }
    };
    let mut ledgers = Ledgers::default();
    ledgers.set(&file("a"), owned(1), TextsById::new());
    ledgers.set(
        &WorktreePath::parse("/shop-x").unwrap().file(path("a")),
        owned(3),
        TextsById::new(),
    );
    ledgers.set(&file("a"), owned(2), TextsById::new());
    assert_eq!(
        [1, 2].map(|author| ledgers.files_of(AuthorId(author)).count()),
        [0, 1]
    );
    assert_eq!(
        (
            ledgers.in_worktree(&shop()).count(),
            ledgers.count_in(&shop())
        ),
        (1, 1)
    );
    ledgers.set(&file("a"), Ledger::default(), TextsById::new());
    assert_eq!(ledgers.worktrees().count(), 1);
}
