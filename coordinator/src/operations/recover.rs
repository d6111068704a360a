//! Planning to put back changes that have vanished.

use super::planner::{Planner, Safety};
use crate::hub::{Hub, RequestContext};
use crate::model::client::Label;
use crate::model::news;
use crate::model::ownership::{Ledger, Loss, Opened, PendingCallPolicy};
use crate::record::disk::with_endings_of;
use crate::record::edits::record_of;
use crate::record::scan;
use jkz_proto::reply::{Plan, SkipReason};
use jkz_proto::request::{Answer, Recover};
use jkz_proto::{FileMode, RepoFile, Result, SessionId, WorktreePath};
use jkz_weave::lines::{AuthorId, Owner, merge_texts};

/// Whose losses a caller may take back.
enum Claimant {
    /// A chat, by all of its ids.
    Chat(Vec<AuthorId>),
    /// What a chat's commands have removed of others' work.
    Culprit(Vec<AuthorId>),
    /// From a terminal, any chat's will do.
    Anyone,
}

impl Claimant {
    fn of(hub: &Hub, session: &SessionId, caused: bool) -> Self {
        if session.is_anonymous() {
            return Self::Anyone;
        }
        let authors = hub.with(|state| state.ownership.authors.all_of(session).to_vec());
        if caused {
            Self::Culprit(authors)
        } else {
            Self::Chat(authors)
        }
    }

    fn may_take(&self, loss: &Loss) -> bool {
        match self {
            Self::Chat(authors) => authors.contains(&loss.owner.author),
            Self::Culprit(authors) => {
                authors.contains(&loss.by) && !authors.contains(&loss.owner.author)
            }
            Self::Anyone => true,
        }
    }

    /// The losses to put back, the latest first. A quiet one comes back only if the file is `named` and has no others.
    fn wanted(&self, ledger: &Ledger, named: bool) -> Vec<Loss> {
        let own = || {
            ledger
                .losses
                .iter()
                .rev()
                .filter(|loss| self.may_take(loss))
                .cloned()
        };
        let told: Vec<Loss> = own()
            .filter(|loss| !loss.quiet || matches!(self, Self::Culprit(_)))
            .collect();
        if told.is_empty() && named {
            own().take(1).collect()
        } else {
            told
        }
    }
}

impl Answer<Recover> for RequestContext<'_> {
    fn answer(&self, Recover { path, caused }: Recover) -> Result<Plan> {
        let Self { hub, caller } = *self;
        let mut planner = Planner::new(*self)?;
        scan::scan(
            hub,
            &planner.reader,
            &caller.worktree,
            PendingCallPolicy::Dismiss,
        )?;
        let claimant = Claimant::of(hub, &caller.session, caused);
        let files: Vec<RepoFile> = hub.with(|state| {
            let ledgers = state.ownership.ledgers.in_worktree(&caller.worktree);
            let with_losses = ledgers
                .filter(|(_, ledger)| !ledger.losses.is_empty())
                .map(|(file, _)| file);
            with_losses
                .filter(|file| {
                    path.as_ref()
                        .is_none_or(|folder| file.path.is_under(folder))
                })
                .cloned()
                .collect()
        });
        for file in &files {
            let ledger = record_of(hub, file).ledger();
            let losses = ledger
                .map(|ledger| claimant.wanted(&ledger, path.is_some()))
                .unwrap_or_default();
            if !losses.is_empty()
                && let Err(failure) = merge_back(&mut planner, file, &losses, path.is_some())
            {
                planner.skip(&file.path, SkipReason::Failed(failure.message));
            }
        }
        planner.plan.nested = hub.with(|state| {
            let inside = |inner: &&WorktreePath| {
                **inner != caller.worktree && inner.is_under(&caller.worktree.on_disk())
            };
            state
                .ownership
                .ledgers
                .worktrees()
                .filter(|inner| state.worktrees.is_nested(inner))
                .filter(inside)
                .cloned()
                .collect()
        });
        planner.finish(Safety {
            name: "pre-recover",
            label: Label::BeforeRecovery,
            moved_to: None,
        })
    }
}

/// The client has put these files' losses back.
pub fn note_recovered(hub: &Hub, session: &SessionId, files: impl Iterator<Item = RepoFile>) {
    let claimant = Claimant::of(hub, session, false);
    for file in files {
        let record = record_of(hub, &file);
        record.change(|ledger| {
            ledger
                .losses
                .retain(|loss| loss.quiet || !claimant.may_take(loss))
        });
        let ledger = record.ledger().unwrap_or_default();
        let is_whole = |author: &AuthorId| {
            ledger
                .losses
                .iter()
                .all(|loss| loss.quiet || loss.owner.author != *author)
        };
        let returned: Vec<AuthorId> = ledger
            .shares
            .iter()
            .map(|share| share.author)
            .filter(is_whole)
            .collect();
        hub.with(|state| {
            state.notices.withdraw_vanished(session, &file.path);
            state.notices.withdraw_destroyed(session, &file.path);
            news::tell_of_losses(state, &file.path, &[], &returned);
        });
    }
}

fn merge_back(
    planner: &mut Planner,
    file: &RepoFile,
    losses: &[Loss],
    is_named: bool,
) -> Result<()> {
    let now = planner.open(&file.path)?;
    let is_a_link = |mode: FileMode| mode == FileMode::Link;
    let changes_kind = |loss: &Loss| {
        now.mode() != FileMode::Absent
            && is_a_link(now.mode()) != is_a_link(loss.with.mode)
            && loss.with.mode != FileMode::Absent
    };
    if planner.is_blocked(&file.path) || losses.iter().any(changes_kind) {
        planner.skip(&file.path, SkipReason::InTheWay);
        return Ok(());
    }
    let mut after: Opened = (*now.known).clone();
    for loss in losses {
        let record = record_of(planner.asked.hub, file);
        let texts = record
            .text(loss.without.text.as_ref())?
            .zip(record.text(loss.with.text.as_ref())?);
        // The guard must not wait for the merge.
        drop(record);
        let Some((without, with)) = texts.filter(|_| !after.ledger.large) else {
            planner.skip(&file.path, SkipReason::UnreadableOrTooLarge);
            return Ok(());
        };
        let [without, with] = [without, with].map(|text| with_endings_of(&after.present, text));
        let mut mode = after.ledger.present.mode;
        // A committed file that has been deleted comes back whole, with the changes in it.
        let is_deleted = mode == FileMode::Absent && after.ledger.base.mode != FileMode::Absent;
        let bytes = match merge_texts(
            if is_deleted {
                &after.base
            } else {
                &after.present
            },
            &without,
            &with,
        ) {
            Some(bytes) => bytes,
            None if mode == FileMode::Absent => with.to_vec(),
            // What has been committed over those lines since has settled them.
            None if !is_named && after.present == after.base => continue,
            None if mode == FileMode::Link => with.to_vec(),
            None => {
                let labels = ["-L", "now", "-L", "before", "-L", "recovered"];
                let (merged, has_markers) = planner
                    .reader
                    .git()
                    .merge_text([&after.present, &without, &with], &labels)?;
                if has_markers && !planner.plan.conflicted.contains(&file.path) {
                    planner.plan.conflicted.push(file.path.clone());
                }
                merged
            }
        };
        let changed_mode = mode == FileMode::Absent || loss.with.mode != loss.without.mode;
        if changed_mode && (loss.with.mode != FileMode::Absent || bytes.is_empty()) {
            mode = loss.with.mode;
        }
        if is_deleted && mode != FileMode::Absent {
            after = after.changed_to(after.base.clone(), after.ledger.base.mode, Owner::NOBODY);
        }
        after = after.changed_to(
            bytes.into(),
            mode,
            Owner {
                inferred: false,
                ..loss.owner
            },
        );
    }
    after.ledger.losses.retain(|loss| !losses.contains(loss));
    planner.put(&now, after, None)
}
