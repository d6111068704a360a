//! Working changes into a ledger: plain functions of its texts.

use super::ledger::{Content, Ledger, Loss, Share, Version};
use super::opened::Opened;
use super::texts::{TextId, TextsById};
use jkz_proto::time::DAY;
use jkz_proto::{FileMode, Time};
use jkz_weave::lines::{AuthorId, Damage, Owner, Returning, Run, Weave};
use jkz_weave::lines::{diff, is_binary, split};
use std::sync::Arc;

const LOSSES: usize = 16;

/// The file became `content`, and this owner did it.
#[derive(Clone)]
pub struct Step {
    pub content: Content,
    pub by: Owner,
    /// The authors of whom any may have made it, if it is unconfirmed.
    pub suspects: Vec<AuthorId>,
    /// The user has agreed to what it overwrites, or it is a stash. What it removes comes back only by name.
    pub is_expected: bool,
}

impl Step {
    pub fn new(content: Content, by: Owner) -> Self {
        Self {
            content,
            by,
            suspects: Vec::new(),
            is_expected: false,
        }
    }

    /// Whether it is no news that this step removes the author's lines. `leaves_changes` says that it adds others, or leaves some.
    fn may_rewrite(&self, author: AuthorId, leaves_changes: bool) -> bool {
        if author == self.by.author
            || (self.is_expected && !(self.by.inferred && author.is_a_chats()))
        {
            return true;
        }
        // Unless a chat is known to have done it, the lines' own author may have.
        let may_be_their_own = !author.is_a_chats() || self.suspects.contains(&author);
        may_be_their_own
            && !self.by.author.is_a_chats()
            && (leaves_changes || self.by.author == AuthorId::NOBODY)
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
    by_command: bool,
    quiet: bool,
    without: Content,
    with: Content,
    alone: Vec<Content>,
    runs: Vec<Run>,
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
        let mut applied = self.weave.apply(&step.content.bytes, step.by, &returning);
        // Lines come back whole, so only the earlier weave knows whose each word of a shared one is.
        let mut back = candidates
            .iter()
            .zip(&applied.returned)
            .filter(|(_, is_back)| **is_back);
        let shared = back
            .find(|(loss, _)| !loss.runs.is_empty())
            .filter(|_| self.present == self.base);
        let rewoven = shared.and_then(|(loss, _)| {
            let earlier = Weave::of(text(loss.alone.first()?)?, text(&loss.with)?, &loss.runs)?;
            let runs = earlier
                .rebase(self.base)
                .apply(&step.content.bytes, step.by, &[])
                .weave
                .runs();
            Some((
                Weave::of(self.base, &step.content.bytes, &runs)?,
                &loss.runs,
            ))
        });
        if let Some((weave, runs)) = rewoven {
            let owners = weave.shares();
            for (loss, is_back) in candidates.iter().zip(&mut applied.returned) {
                *is_back |= loss.runs == *runs && owners.contains_key(&loss.owner.author);
            }
            applied.weave = weave;
        }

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

        self.note_damage(step, applied.damage, &applied.weave);
        self.note_writer(step);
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

    /// A file that has no lines is the work of all who have changed it.
    fn note_writer(&mut self, step: &Step) {
        let Content { bytes, large, .. } = &step.content;
        if !*large && !is_binary(bytes) {
            self.ledger.writers.clear();
        } else if bytes != self.present {
            self.ledger.writers.extend(self.weave.shares().into_keys());
            self.ledger.writers.push(step.by.author);
            // Of each writer's versions, only the last can come back.
            let is_outdated = |loss: &&mut Loss| {
                self.vanished
                    .iter()
                    .any(|gone| gone.owner.author == loss.owner.author)
            };
            self.ledger
                .losses
                .iter_mut()
                .filter(is_outdated)
                .for_each(|loss| loss.quiet = true);
        }
    }

    /// If `step`, which was just taken, goes on with that chat's changes, those that it touches become the actor's.
    /// True if it goes on with them.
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
        let is_kept = self.present != self.base && step.content.mode != FileMode::Absent;
        let continues = if step.by.inferred {
            *by_its_successor && is_kept
        } else {
            is_hit || *by_its_successor
        };
        if !continues {
            return false;
        }
        // A line that a command rewords stays its author's, so only the texts show that it was touched.
        let hunks = diff(&split(&self.known.present), &split(self.present)).into_iter();
        let changed: Vec<_> = hunks.filter(|_| is_hit).map(|hunk| hunk.new).collect();
        self.weave.pass_touched(*author, step.by.author, &changed);
        if !self.weave.shares().contains_key(author) {
            let passed = |owner: Owner| {
                if owner.author == *author {
                    step.by
                } else {
                    owner
                }
            };
            self.ledger.mode_by = self.ledger.mode_by.map(passed);
        }
        for gone in self
            .vanished
            .iter_mut()
            .filter(|gone| gone.owner.author == *author)
        {
            (gone.quiet, gone.owner) = (true, step.by);
        }
        true
    }

    /// Keeps what `step`, which is about to be taken and gives the weave `after`, costs each owner.
    fn note_damage(&mut self, step: &Step, mut damage: Vec<Damage>, after: &Weave) {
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
        let may_lie_between = damage.len() > 1;
        let runs = if share_a_line(&damage) {
            self.weave.runs()
        } else {
            Vec::new()
        };

        // A chat that rewrites its own lines with an edit tool has lost nothing.
        damage.retain(|damage| step.by.inferred || damage.owner.author != step.by.author);
        // Nor has the user, in whatever way.
        damage.retain(|damage| [damage.owner.author, step.by.author] != [AuthorId::NOBODY; 2]);
        let leaves_changes = !damage.is_empty()
            && after
                .added_by(step.by.author)
                .iter()
                .any(|bytes| !bytes.is_empty());

        let left = if damage.is_empty() {
            Default::default()
        } else {
            after.shares()
        };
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
                by: if reworded {
                    AuthorId::NOBODY
                } else {
                    step.by.author
                },
                by_command: step.by.inferred,
                quiet: reworded
                    || step.may_rewrite(
                        owner.author,
                        leaves_changes || left.contains_key(&owner.author),
                    ),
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
                runs: runs.clone(),
                alone: match may_lie_between {
                    true => [
                        self.base.clone(),
                        self.weave
                            .select(|author| author == owner.author)
                            .content()
                            .into(),
                    ]
                    .map(|bytes| Content::new(ledger.present.mode, bytes))
                    .into(),
                    false => Vec::new(),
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
            by_command: false,
            quiet: true,
            without: content(self.known),
            with: content(before),
            alone: Vec::new(),
            runs: Vec::new(),
        });
    }

    /// The other chats whose changes `by` has replaced, with the user's leave.
    pub fn overwritten_by(&self, by: AuthorId) -> Vec<AuthorId> {
        let overwritten = self
            .vanished
            .iter()
            .filter(|gone| gone.by == by && gone.owner.author != by);
        overwritten.map(|gone| gone.owner.author).collect()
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
            by_command: true,
            quiet: by == owner.author,
            without,
            with,
            alone: Vec::new(),
            runs: Vec::new(),
        });
    }

    /// Makes the changes in these lines `to`'s, where `may_take` allows that of their author. False if there are none.
    pub fn give(
        &mut self,
        lines: Option<(u32, u32)>,
        may_take: impl Fn(AuthorId) -> bool,
        to: Owner,
    ) -> bool {
        // Whoever gets all the lines of a new file gets its being there too.
        let length = split(self.present).len() as u32;
        let is_whole = lines.is_none_or(|(first, last)| {
            !self.ledger.base.mode.exists() && first <= 1 && last >= length
        });
        let mode_by = self
            .ledger
            .mode_by
            .filter(|owner| is_whole && may_take(owner.author));
        self.ledger.mode_by = mode_by.map(|_| to).or(self.ledger.mode_by);
        let mut has_any = mode_by.is_some();
        for writer in self
            .ledger
            .writers
            .iter_mut()
            .filter(|writer| may_take(**writer))
        {
            (*writer, has_any) = (to.author, true);
        }
        self.weave
            .give(lines.unwrap_or((0, u32::MAX)), may_take, to)
            || has_any
    }

    pub fn has_vanished(&self) -> bool {
        !self.vanished.is_empty()
    }

    /// Some commit has the file as `committed`. Changes that it holds are not lost if they have left the disk.
    pub fn note_commit(&mut self, committed: &[u8]) {
        let uncommitted = self.known.weave().authors_missing_from(committed);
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
        // The earlier writers' work has been committed.
        self.ledger.writers.drain(
            ..self
                .known
                .ledger
                .writers
                .len()
                .min(self.ledger.writers.len()),
        );
    }

    pub fn finish(self, now: Time) -> Revised {
        let Self {
            known,
            mut ledger,
            mut weave,
            base,
            present,
            mut vanished,
            returned,
        } = self;
        // Whoever settles a conflict is meant to remove lines. To abandon the merge is another matter.
        if !vanished.is_empty()
            && *present != known.base
            && has_markers(&known.present)
            && !has_markers(present)
        {
            let by_no_neighbour = vanished.iter_mut().filter(|gone| !gone.by.is_a_chats());
            by_no_neighbour.for_each(|gone| gone.quiet = true);
        }

        if present == base {
            weave = Weave::clean(base);
            ledger.writers.clear();
        }
        ledger.writers.sort_unstable();
        ledger.writers.dedup();
        if ledger.writers.len() < 2 {
            ledger.writers.clear();
        }
        if ledger.present.mode == ledger.base.mode {
            ledger.mode_by = None;
        }
        ledger.runs = weave.runs();
        ledger.shares = shares(&weave, &ledger);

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
        let by_chats = vanished
            .iter()
            .filter(|gone| gone.by_command && gone.by != AuthorId::NOBODY && !gone.quiet);
        let culprits = by_chats.map(|gone| (gone.by, gone.owner.author)).collect();
        for Vanished {
            owner,
            by,
            quiet,
            without,
            with,
            alone,
            runs,
            ..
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
                alone: alone
                    .iter()
                    .map(|side| keep(side.mode, &side.bytes))
                    .collect(),
                runs,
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

fn share_a_line(damage: &[Damage]) -> bool {
    let mut lines = Vec::from_iter(damage.iter().flat_map(|one| &one.lines));
    lines.sort_unstable();
    lines.windows(2).any(|pair| pair[1].0 <= pair[0].1)
}

fn has_markers(text: &[u8]) -> bool {
    let has = |marker: &[u8]| {
        text.split(|byte| *byte == b'\n')
            .any(|row| row.starts_with(marker))
    };
    has(b"<<<<<<< ") && has(b">>>>>>> ")
}

/// Quiet losses last a day, and are the first to make room.
fn trim(losses: &mut Vec<Loss>, now: Time) {
    losses.retain(|loss| !loss.quiet || now.since(loss.at) < DAY);
    while losses.len() > LOSSES {
        losses.remove(losses.iter().position(|loss| loss.quiet).unwrap_or(0));
    }
}

fn shares(weave: &Weave, ledger: &Ledger) -> Vec<Share> {
    let mut shares = weave.shares();
    for &writer in &ledger.writers {
        shares.entry(writer).or_insert((Vec::new(), true));
    }
    if let Some(owner) = ledger.mode_by {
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
mod tests;
