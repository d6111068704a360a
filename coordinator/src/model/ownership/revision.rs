//! Working changes into a ledger: plain functions of its texts.

use super::evidence::Suspect;
use super::ledger::{Committed, Content, Ledger, Loss, Owners, Share, Version};
use super::texts::{TextId, TextsById};
use jkz_proto::time::DAY;
use jkz_proto::{FileMode, Time};
use jkz_weave::lines::{AuthorId, Damage, Owner, Returning, Run, Weave};
use std::collections::BTreeSet;
use std::sync::Arc;

const LOSSES: usize = 16;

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
        let mut ledger = Ledger {
            committed,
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

    /// This record from before a commit, with all that `later` has on top of that commit. Each line keeps its owner.
    pub fn followed_by(&self, later: &Self) -> Self {
        let mut known = self.changed_to(later.base.clone(), later.ledger.base.mode, Owner::NOBODY);
        let (mut taken, shares) = (BTreeSet::new(), later.weave().shares());
        for author in later.authors() {
            taken.insert(author);
            let inferred = shares.get(&author).is_some_and(|(_, inferred)| *inferred);
            let content = later.selected(|other| taken.contains(&other));
            known = known.changed_to(content.bytes, content.mode, Owner { author, inferred });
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
        let mut weave = self.weave();
        for (author, (_, inferred)) in earlier.weave().shares() {
            let without = earlier.selected(|other| other != author);
            let change = Returning {
                owner: Owner { author, inferred },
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

    pub fn weave(&self) -> Weave<'_> {
        Weave::of(&self.base, &self.present, &self.ledger.runs)
            .expect("it was checked when it was opened")
    }
}

/// The file became `content`, and this owner did it.
#[derive(Clone)]
pub struct Step {
    pub content: Content,
    pub by: Owner,
    /// Where that is in doubt, the commands that may have done a part of it.
    pub suspects: Vec<Suspect>,
}

impl Step {
    pub fn new(content: Content, by: Owner) -> Self {
        Self {
            content,
            by,
            suspects: Vec::new(),
        }
    }

    /// What a chat types with an edit tool is its own, even if another once had the same lines.
    pub fn may_bring_back(&self, loss: &Loss) -> bool {
        self.by.inferred || loss.owner.author == self.by.author
    }
}

/// An ended chat with changes in the file.
pub struct Predecessor {
    pub author: AuthorId,
    /// The step is by a chat that came after it, and not by one that worked beside it.
    pub by_its_successor: bool,
}

/// A change that left the file in this revision.
struct Vanished {
    owner: Owner,
    by: AuthorId,
    quiet: bool,
    without: Content,
    with: Content,
}

/// A ledger on its way to its next state.
pub struct Revision<'a> {
    known: &'a Opened,
    ledger: Ledger,
    weave: Weave<'a>,
    base: &'a Arc<[u8]>,
    present: &'a Arc<[u8]>,
    vanished: Vec<Vanished>,
    returned: Vec<AuthorId>,
}

pub struct Revised {
    pub ledger: Ledger,
    /// The texts that the earlier ledger did not name.
    pub texts: TextsById,
    /// Those who have lost changes, and are to be told.
    pub victims: Vec<AuthorId>,
    /// Those whose lost changes have come back.
    pub returned: Vec<AuthorId>,
    /// Each chat whose command has removed another's changes, with their author.
    pub culprits: Vec<(AuthorId, AuthorId)>,
}

impl<'a> Revision<'a> {
    pub fn of(known: &'a Opened) -> Self {
        let Opened {
            ledger,
            base,
            present,
        } = known;
        Self {
            known,
            ledger: ledger.clone(),
            weave: known.weave(),
            base,
            present,
            vanished: Vec::new(),
            returned: Vec::new(),
        }
    }

    /// `lost` has the texts of the losses that the step may bring back.
    pub fn take_step(&mut self, step: &'a Step, lost: &TextsById) {
        let text = |version: &Version| match &version.text {
            Some(id) => lost.get(id).map(|bytes| &**bytes),
            None => Some(&[][..]),
        };
        let (mut candidates, mut returning) = (Vec::new(), Vec::new());
        for loss in self
            .ledger
            .losses
            .iter()
            .rev()
            .filter(|loss| step.may_bring_back(loss))
        {
            if let (Some(without), Some(with)) = (text(&loss.without), text(&loss.with)) {
                candidates.push(loss.clone());
                returning.push(Returning {
                    owner: loss.owner,
                    without,
                    with,
                });
            }
        }
        let applied = self.weave.apply(&step.content.bytes, step.by, &returning);
        let mode_is_back = |loss: &Loss| {
            loss.with.mode == loss.without.mode || loss.with.mode == step.content.mode
        };
        let back = candidates
            .into_iter()
            .zip(applied.returned)
            .filter(|(loss, is_back)| *is_back && mode_is_back(loss));
        let back: Vec<Loss> = back.map(|(loss, _)| loss).collect();
        self.ledger.losses.retain(|loss| !back.contains(loss));
        self.returned
            .extend(back.iter().map(|loss| loss.owner.author));

        self.note_damage(step, applied.damage);
        if step.content.mode != self.ledger.present.mode {
            let restored = back.iter().find(|loss| loss.with.mode != loss.without.mode);
            self.ledger.mode_by = Some(restored.map_or(step.by, |loss| loss.owner));
        }
        self.ledger.present.mode = step.content.mode;
        self.ledger.stat = step.content.stat;
        self.ledger.large = step.content.large;
        self.weave = applied.weave;
        self.present = &step.content.bytes;
    }

    /// If `step`, which was just taken, goes on with that chat's changes, all of them become the actor's. True if so.
    pub fn continue_work(
        &mut self,
        step: &Step,
        Predecessor {
            author,
            by_its_successor,
        }: &Predecessor,
    ) -> bool {
        let is_hit = self
            .vanished
            .iter()
            .any(|gone| gone.owner.author == *author);
        // A command that puts the file back as it was committed has thrown the work away.
        let continues = if step.by.inferred {
            is_hit
                && *by_its_successor
                && self.present != self.base
                && step.content.mode != FileMode::Absent
        } else {
            is_hit || *by_its_successor
        };
        if continues {
            self.weave.reassign(*author, step.by.author);
            self.ledger.mode_by = self.ledger.mode_by.map(|owner| {
                if owner.author == *author {
                    step.by
                } else {
                    owner
                }
            });
            for gone in self
                .vanished
                .iter_mut()
                .filter(|gone| gone.owner.author == *author)
            {
                (gone.quiet, gone.owner) = (true, step.by);
            }
        }
        continues
    }

    /// Keeps what `step`, which is about to be taken, costs each owner.
    fn note_damage(&mut self, step: &Step, mut damage: Vec<Damage>) {
        let ledger = &self.ledger;
        if ledger.large || step.content.large {
            return;
        }
        let undoes_mode =
            step.content.mode != ledger.present.mode && step.content.mode == ledger.base.mode;
        if let Some(owner) = ledger.mode_by
            && undoes_mode
            && owner.author != AuthorId::NOBODY
            && damage
                .iter()
                .all(|known| known.owner.author != owner.author)
        {
            damage.push(Damage {
                owner,
                lines: Vec::new(),
                without: self.present.to_vec(),
                reworded: false,
            });
        }
        // A chat that rewrites its own lines with an edit tool has lost nothing.
        damage.retain(|damage| step.by.inferred || damage.owner.author != step.by.author);
        // A person's lines are kept in mind only against a chat's command, so that they stay the person's if they return.
        let is_a_chats_command = step.by.inferred && step.by.author != AuthorId::NOBODY;
        damage.retain(|damage| damage.owner.author != AuthorId::NOBODY || is_a_chats_command);
        for Damage {
            owner,
            without,
            reworded,
            ..
        } in damage
        {
            let set_the_mode = ledger
                .mode_by
                .is_some_and(|maker| maker.author == owner.author);
            let mode_without = if set_the_mode {
                ledger.base.mode
            } else {
                ledger.present.mode
            };
            self.vanished.push(Vanished {
                owner,
                by: if step.by.inferred && !reworded {
                    step.by.author
                } else {
                    AuthorId::NOBODY
                },
                quiet: reworded || [step.by.author, AuthorId::NOBODY].contains(&owner.author),
                without: Content {
                    mode: mode_without,
                    bytes: without.into(),
                    ..Content::default()
                },
                with: Content {
                    mode: ledger.present.mode,
                    bytes: self.present.clone(),
                    ..Content::default()
                },
            });
        }
    }

    /// `owner` has had its changes taken out of `before`, on purpose.
    pub fn note_discarded(&mut self, owner: Owner, before: &Opened) {
        let content = |file: &Opened| Content {
            mode: file.ledger.present.mode,
            bytes: file.present.clone(),
            ..Content::default()
        };
        self.vanished.push(Vanished {
            owner,
            by: owner.author,
            quiet: true,
            without: content(self.known),
            with: content(before),
        });
    }

    /// What is nobody's here may be these chats'.
    pub fn note_suspects(&mut self, authors: impl Iterator<Item = AuthorId>) {
        self.ledger.suspects.extend(authors);
        self.ledger.suspects.sort_unstable();
        self.ledger.suspects.dedup();
    }

    /// The user has agreed to the last step, so what it overwrote comes back only by name. Returns whose that was.
    pub fn note_agreed(&mut self) -> Vec<AuthorId> {
        let authors = self
            .vanished
            .iter()
            .filter(|gone| !gone.quiet)
            .map(|gone| gone.owner.author)
            .collect();
        self.vanished.iter_mut().for_each(|gone| gone.quiet = true);
        authors
    }

    /// What has vanished is in another file, if `is_elsewhere` says so of the text that held it.
    pub fn note_moves(&mut self, is_elsewhere: impl Fn(&[u8]) -> bool) {
        for gone in self
            .vanished
            .iter_mut()
            .filter(|gone| is_elsewhere(&gone.with.bytes))
        {
            (gone.quiet, gone.by) = (true, AuthorId::NOBODY);
        }
    }

    /// The lines of this earlier change go back to its owner, where they are now of one of the authors `from`.
    /// True if all of them were there.
    pub fn reclaim(&mut self, change: &Returning, modes: [FileMode; 2], from: &[AuthorId]) -> bool {
        if modes[0] != modes[1]
            && self.ledger.present.mode == modes[1]
            && self
                .ledger
                .mode_by
                .is_some_and(|owner| from.contains(&owner.author))
        {
            self.ledger.mode_by = Some(change.owner);
        }
        self.weave.reclaim(change, from)
    }

    /// The change from `without` to `with` has left the branch, and is not on disk.
    pub fn note_dropped(&mut self, owner: Owner, by: AuthorId, without: Content, with: Content) {
        self.vanished.push(Vanished {
            owner,
            by,
            quiet: by == owner.author,
            without,
            with,
        });
    }

    /// Makes the changes in these lines `to`'s, where `may_take` allows that of their author. False if there are none.
    pub fn give(
        &mut self,
        lines: Option<(u32, u32)>,
        may_take: impl Fn(AuthorId) -> bool,
        to: Owner,
    ) -> bool {
        let mode_by = self
            .ledger
            .mode_by
            .filter(|owner| lines.is_none() && may_take(owner.author));
        self.ledger.mode_by = mode_by.map(|_| to).or(self.ledger.mode_by);
        self.weave
            .give(lines.unwrap_or((0, u32::MAX)), may_take, to)
            || mode_by.is_some()
    }

    pub fn has_vanished(&self) -> bool {
        !self.vanished.is_empty()
    }

    /// Some commit has the file as `committed`. Changes that it holds are not lost if they have left the disk.
    pub fn note_commit(&mut self, committed: &[u8]) {
        let uncommitted: BTreeSet<AuthorId> = self
            .known
            .weave()
            .rebase(committed)
            .shares()
            .into_keys()
            .collect();
        let had_lines = self.known.weave().shares();
        self.vanished.retain(|gone| {
            !had_lines.contains_key(&gone.owner.author) || uncommitted.contains(&gone.owner.author)
        });
    }

    /// HEAD now has the file as `base`.
    pub fn rebase(&mut self, base: &'a Content) {
        self.weave = self.weave.rebase(&base.bytes);
        self.ledger.base.mode = base.mode;
        self.base = &base.bytes;
    }

    pub fn finish(self, now: Time) -> Revised {
        let Self {
            known,
            mut ledger,
            mut weave,
            base,
            present,
            vanished,
            returned,
        } = self;
        if present == base {
            weave = Weave::clean(base);
        }
        if ledger.present.mode == ledger.base.mode {
            ledger.mode_by = None;
        }
        ledger.runs = weave.runs();
        ledger.shares = shares(&weave, ledger.mode_by);

        let mut texts = TextsById::new();
        let mut keep = |mode: FileMode, bytes: &Arc<[u8]>| {
            let text = TextId::of(bytes);
            texts.extend(text.clone().map(|id| (id, bytes.clone())));
            Version { mode, text }
        };
        let victims = vanished
            .iter()
            .filter(|gone| !gone.quiet)
            .map(|gone| gone.owner.author)
            .collect();
        let has_unowned = ledger
            .shares
            .iter()
            .any(|share| share.author == AuthorId::NOBODY);
        ledger.suspects.retain(|_| has_unowned);
        let is_told = |gone: &&Vanished| {
            if gone.owner.author == AuthorId::NOBODY {
                !has_unowned
            } else {
                !gone.quiet
            }
        };
        let by_chats = vanished
            .iter()
            .filter(|gone| gone.by != AuthorId::NOBODY)
            .filter(is_told);
        let culprits = by_chats.map(|gone| (gone.by, gone.owner.author)).collect();
        for Vanished {
            owner,
            by,
            quiet,
            without,
            with,
        } in vanished
        {
            let (without, with) = (
                keep(without.mode, &without.bytes),
                keep(with.mode, &with.bytes),
            );
            ledger.losses.push(Loss {
                owner,
                by,
                without,
                with,
                at: now,
                quiet,
            });
        }
        trim(&mut ledger.losses, now);
        // A ledger that has never been stored has none of its texts stored either.
        let is_new = known.ledger.generation == 0;
        if is_new || *base != known.base {
            ledger.base = keep(ledger.base.mode, base);
        }
        if is_new || *present != known.present {
            ledger.present = keep(ledger.present.mode, present);
        }
        Revised {
            ledger,
            texts,
            victims,
            returned,
            culprits,
        }
    }
}

/// Quiet losses last a day, and are the first to make room.
fn trim(losses: &mut Vec<Loss>, now: Time) {
    losses.retain(|loss| !loss.quiet || now.since(loss.at) < DAY);
    while losses.len() > LOSSES {
        losses.remove(losses.iter().position(|loss| loss.quiet).unwrap_or(0));
    }
}

fn shares(weave: &Weave, mode_by: Option<Owner>) -> Vec<Share> {
    let mut shares = weave.shares();
    if let Some(owner) = mode_by {
        shares
            .entry(owner.author)
            .or_insert((Vec::new(), owner.inferred));
    }
    shares
        .into_iter()
        .map(|(author, (lines, inferred))| Share {
            author,
            lines,
            inferred,
        })
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    const ANN: Owner = Owner {
        author: AuthorId(1),
        inferred: false,
    };

    fn content(text: &str) -> Content {
        Content {
            mode: FileMode::File,
            bytes: text.as_bytes().into(),
            ..Content::default()
        }
    }

    /// Takes one step, and adds the new texts to `texts`.
    fn step(
        known: &Opened,
        text: &str,
        by: Owner,
        texts: &mut TextsById,
    ) -> (Opened, Vec<AuthorId>) {
        let step = Step::new(content(text), by);
        let mut revision = Revision::of(known);
        revision.take_step(&step, texts);
        let revised = revision.finish(Time(1));
        texts.extend(revised.texts);
        assert!(revised.ledger.texts().all(|id| texts.contains_key(id)));
        (
            Opened::new(revised.ledger, known.base.clone(), step.content.bytes).unwrap(),
            revised.victims,
        )
    }

    #[test]
    fn a_change_that_vanishes_is_a_loss_and_its_owners_again_when_it_comes_back() {
        let mut texts = TextsById::new();
        let (edited, _) = step(
            &Opened::unchanged(&content("a\nb\n")),
            "a\nB\n",
            ANN,
            &mut texts,
        );
        let (reset, victims) = step(&edited, "a\nb\n", Owner::NOBODY, &mut texts);
        assert_eq!(
            (
                victims,
                reset.ledger.shares.len(),
                reset.ledger.losses.len()
            ),
            (vec![ANN.author], 0, 1)
        );
        let (popped, _) = step(&reset, "a\nB\n", Owner::NOBODY, &mut texts);
        assert_eq!(
            (popped.ledger.shares, popped.ledger.losses),
            (edited.ledger.shares, Vec::new())
        );
    }

    #[test]
    fn a_file_that_a_command_empties_and_writes_again_keeps_its_owners() {
        let bob = Owner {
            author: AuthorId(2),
            inferred: true,
        };
        let base = Opened::unchanged(&content("a\nb\nc\nd\ne\n"));
        for anns in [
            "a\nb\nC\nd\ne\n",
            "a\nb\nd\ne\n",
            "a\nb\nc\nx\nd\ne\n",
            "A\nb\nd\ny\nz\n",
        ] {
            let mut texts = TextsById::new();
            let (edited, _) = step(&base, anns, ANN, &mut texts);
            let (empty, _) = step(&edited, "", bob, &mut texts);
            let (whole, _) = step(&empty, &format!("{anns}f\n"), bob, &mut texts);
            let own = whole
                .weave()
                .select(|author| author == ANN.author)
                .content();
            assert_eq!(String::from_utf8_lossy(&own), anns);
        }
    }

    #[test]
    fn a_change_that_was_committed_is_no_loss_and_no_longer_anyones() {
        let (edited, _) = step(
            &Opened::unchanged(&content("a\n")),
            "A\n",
            ANN,
            &mut TextsById::new(),
        );
        let checkout = Step::new(content("a\n"), Owner::NOBODY);
        let mut left = Revision::of(&edited);
        left.take_step(&checkout, &TextsById::new());
        left.note_commit(b"A\n");
        assert!(left.finish(Time(1)).ledger.is_empty());

        let committed = content("A\n");
        let mut stayed = Revision::of(&edited);
        stayed.rebase(&committed);
        assert!(stayed.finish(Time(1)).ledger.is_empty());
    }
}
