//! A ledger with its texts, and what can be worked out from those alone.

use super::ledger::{Committed, Content, Ledger, Moved, Owners, Version};
use super::texts::TextId;
use jkz_proto::{FileMode, RepoPath};
use jkz_weave::lines::{AuthorId, Owner, Returning, Run, Weave};
use std::collections::BTreeSet;
use std::sync::Arc;

/// A ledger with its texts at hand. Its runs fit them.
#[derive(Clone)]
pub struct Opened {
    pub ledger: Ledger,
    pub base: Arc<[u8]>,
    pub present: Arc<[u8]>,
}

impl Opened {
    /// None if the runs do not fit the texts.
    pub fn new(ledger: Ledger, base: Arc<[u8]>, present: Arc<[u8]>) -> Option<Self> {
        Weave::of(&base, &present, &ledger.runs)?;
        Some(Self {
            ledger,
            base,
            present,
        })
    }

    /// A file that is as it was committed.
    pub fn unchanged(committed: &Content) -> Self {
        let version = Version {
            mode: committed.mode,
            text: TextId::of(&committed.bytes),
        };
        let runs = Weave::clean(&committed.bytes).runs();
        let ledger = Ledger {
            base: version.clone(),
            present: version,
            runs,
            ..Ledger::default()
        };
        Self {
            ledger,
            base: committed.bytes.clone(),
            present: committed.bytes.clone(),
        }
    }

    /// The same record with another present file, which `runs` fit. It is only for planning, and names no texts.
    pub fn with_present(&self, present: Arc<[u8]>, runs: Vec<Run>) -> Option<Self> {
        Self::new(
            Ledger {
                runs,
                ..self.ledger.clone()
            },
            self.base.clone(),
            present,
        )
    }

    /// Likewise, once `owner` has made the file these bytes, with this mode.
    pub fn changed_to(&self, bytes: Arc<[u8]>, mode: FileMode, owner: Owner) -> Self {
        let mut ledger = self.ledger.clone();
        ledger.runs = self.weave().apply(&bytes, owner, &[]).weave.runs();
        if mode != ledger.present.mode {
            (ledger.present.mode, ledger.mode_by) = (mode, Some(owner));
        }
        Self {
            ledger,
            base: self.base.clone(),
            present: bytes,
        }
    }

    pub fn content(&self) -> Content {
        Content {
            large: self.ledger.large,
            ..Content::new(self.ledger.present.mode, self.present.clone())
        }
    }

    pub fn owners(&self) -> Owners {
        let mut owners = Owners::of(&self.ledger);
        owners.base.text = TextId::of(&self.base);
        owners.present.text = TextId::of(&self.present);
        owners
    }

    /// The record that `owners` describes. None unless it speaks of these very texts.
    pub fn with_owners(owners: &Owners, base: Arc<[u8]>, present: Arc<[u8]>) -> Option<Self> {
        let Owners {
            committed,
            base: old,
            present: new,
            runs,
            mode_by,
            moved,
        } = owners.clone();
        if TextId::of(&base) != old.text || TextId::of(&present) != new.text {
            return None;
        }
        Self::new(
            Ledger {
                committed,
                base: old,
                present: new,
                runs,
                mode_by,
                moved,
                ..Ledger::default()
            },
            base,
            present,
        )
    }

    /// Everyone who has changes in it.
    pub fn authors(&self) -> BTreeSet<AuthorId> {
        let of_lines = self.weave().shares().into_keys();
        of_lines
            .chain(self.ledger.mode_by.map(|owner| owner.author))
            .chain(self.ledger.writers.iter().copied())
            .collect()
    }

    /// The committed file with the changes of the authors that `take` accepts, and no others.
    pub fn selected(&self, take: impl Fn(AuthorId) -> bool) -> Content {
        let bytes = self.weave().select(&take).content();
        Content::new(self.mode_with(take, &bytes), bytes)
    }

    /// The mode of the file that holds `content`, which has only the changes of the authors that `take` accepts.
    pub fn mode_with(&self, take: impl Fn(AuthorId) -> bool, content: &[u8]) -> FileMode {
        let Ledger {
            base,
            present,
            mode_by,
            ..
        } = &self.ledger;
        let set_the_mode = mode_by.is_some_and(|owner| take(owner.author));
        let (chosen, other) = if set_the_mode {
            (present.mode, base.mode)
        } else {
            (base.mode, present.mode)
        };
        if chosen.exists() || content.is_empty() {
            chosen
        } else {
            other
        }
    }

    /// The same file against another committed one. What only the old commit had becomes nobody's.
    pub fn rebased(&self, committed: Option<Committed>, base: &Content) -> Self {
        if self.ledger.moved.is_some() && committed.is_none() {
            return self.clone();
        }
        let mut ledger = Ledger {
            committed,
            moved: None,
            runs: self.weave().rebase(&base.bytes).runs(),
            ..self.ledger.clone()
        };
        ledger.base.mode = base.mode;
        if ledger.mode_by.is_none() && base.mode != ledger.present.mode {
            ledger.mode_by = Some(Owner::NOBODY);
        }
        Self {
            ledger,
            base: base.bytes.clone(),
            present: self.present.clone(),
        }
    }

    /// Likewise, where `mover` has changed the commit. What only the old one had becomes that owner's.
    pub fn rebased_by(&self, committed: Option<Committed>, base: &Content, mover: Owner) -> Self {
        const ALL: (u32, u32) = (0, u32::MAX);
        // The user's changes go by another id meanwhile, so that they can be told from those.
        let aside = Owner {
            author: AuthorId(u32::MAX),
            ..Owner::NOBODY
        };
        let mut weave = self.weave();
        weave.give(ALL, |author| author == AuthorId::NOBODY, aside);
        let mut weave = weave.rebase_as(&base.bytes, mover);
        weave.give(ALL, |author| author == AuthorId::NOBODY, mover);
        weave.give(ALL, |author| author == aside.author, Owner::NOBODY);
        let mut rebased = self.rebased(committed, base);
        if rebased.base == base.bytes {
            rebased.ledger.runs = weave.runs();
            rebased.ledger.mode_by = rebased
                .ledger
                .mode_by
                .map(|_| self.ledger.mode_by.unwrap_or(mover));
        }
        rebased
    }

    /// This record from before a commit, with all that `later` has on top of that commit. Each line keeps its owner.
    pub fn followed_by(&self, later: &Self) -> Self {
        let mut known = self.changed_to(later.base.clone(), later.ledger.base.mode, Owner::NOBODY);
        let (mut taken, shares) = (BTreeSet::new(), later.weave().shares());
        for author in later.authors() {
            taken.insert(author);
            let inferred = shares.get(&author).is_some_and(|(_, inferred)| *inferred);
            let content = later.selected(|other| taken.contains(&other));
            known = known.changed_to(
                content.bytes,
                content.mode,
                Owner {
                    inferred,
                    ..Owner::seen(author)
                },
            );
        }
        known.changed_to(
            later.present.clone(),
            later.ledger.present.mode,
            Owner::NOBODY,
        )
    }

    /// The changes of the authors `from` that `earlier` had too go back to those who had them then.
    pub fn with_owners_from(mut self, earlier: &Self, from: &[AuthorId]) -> Self {
        if self.base == earlier.base && self.content().is_same(&earlier.content()) {
            self.ledger.runs.clone_from(&earlier.ledger.runs);
            self.ledger.mode_by = earlier.ledger.mode_by;
            return self;
        }
        let is_moved_again = earlier.ledger.moved.is_some() && self.ledger.committed.is_none();
        if is_moved_again && self.content().is_same(&earlier.content()) {
            return earlier.clone();
        }
        let mut weave = self.weave();
        for (author, (_, inferred)) in earlier.weave().shares() {
            let without = earlier.selected(|other| other != author);
            let change = Returning {
                owner: Owner {
                    inferred,
                    ..Owner::seen(author)
                },
                without: &without.bytes,
                with: &earlier.present,
            };
            weave.reclaim(&change, from);
        }
        self.ledger.runs = weave.runs();
        let is_mode_free = self
            .ledger
            .mode_by
            .is_some_and(|owner| from.contains(&owner.author));
        if is_mode_free && self.ledger.present.mode == earlier.ledger.present.mode {
            self.ledger.mode_by = earlier.ledger.mode_by.or(self.ledger.mode_by);
        }
        self
    }

    /// The record once `mover` has moved or copied the file from the path `from`. A file that is not committed stays its maker's.
    pub fn moved_from(&self, from: &RepoPath, mover: Owner, is_copy: bool) -> Self {
        let mut moved = self.clone();
        let ledger = &mut moved.ledger;
        if let Some(committed) = ledger.committed.take() {
            ledger.moved = Some(Moved {
                from: from.clone(),
                committed,
                is_copy,
                has_left: !is_copy,
            });
            (ledger.base.mode, ledger.mode_by) = (FileMode::Absent, Some(mover));
        }
        moved
    }

    /// The record of a moved file as if it were at its old path.
    pub fn moved_back(&self) -> Self {
        let mut back = self.clone();
        let ledger = &mut back.ledger;
        if let Some(Moved { committed, .. }) = ledger.moved.take() {
            ledger.base.mode = committed.mode;
            ledger.mode_by = ledger
                .mode_by
                .filter(|_| committed.mode != ledger.present.mode);
            ledger.committed = Some(committed);
        }
        back
    }

    /// The record of a moved file as that of any new one, whose unchanged lines are its mover's.
    pub fn as_new_file(&self) -> Self {
        let mut ledger = Ledger {
            runs: self
                .weave()
                .runs_as_new(self.ledger.mode_by.unwrap_or(Owner::NOBODY)),
            moved: None,
            ..self.ledger.clone()
        };
        // Its texts are to be stored afresh.
        (ledger.base, ledger.generation) = (Version::default(), 0);
        Self {
            ledger,
            base: Arc::default(),
            present: self.present.clone(),
        }
    }

    pub fn weave(&self) -> Weave<'_> {
        Weave::of(&self.base, &self.present, &self.ledger.runs)
            .expect("it was checked when it was opened")
    }
}
