//! Putting back changes that have vanished.

use super::ChangeContext;
use super::merge_back::{MergeOptions, Returning, merge_back};
use super::planner::Planner;
use crate::hub::Hub;
use crate::model::ownership::{Content, Ledger, Loss, Version};
use crate::record::changes::record_of;
use crate::record::file::Record;
use jkz_proto::reply::{Report, SkipReason};
use jkz_proto::request::{Answer, Recover};
use jkz_proto::{RepoFile, Result, SessionId};
use jkz_weave::lines::AuthorId;

/// Whose losses a caller may take back.
enum Claimant {
    /// A chat, by all of its ids and those of its unconfirmed changes.
    Chat(Vec<AuthorId>),
    /// What a chat's commands have removed of others' work.
    Culprit(Vec<AuthorId>),
    /// From a terminal, anyone's will do.
    Anyone,
}

impl Claimant {
    fn of(hub: &Hub, session: &SessionId, caused: bool) -> Self {
        if session.is_anonymous() {
            return Self::Anyone;
        }
        let authors = hub.with(|state| {
            let authors = &state.ownership.authors;
            authors
                .all_of(session)
                .iter()
                .copied()
                .chain(authors.doubts_of(session))
                .collect()
        });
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
            .filter(|loss| {
                !loss.quiet || (matches!(self, Self::Culprit(_)) && loss.by.is_a_chats())
            })
            .collect();
        if told.is_empty() && named {
            own().take(1).collect()
        } else {
            told
        }
    }
}

impl Answer<Recover> for ChangeContext<'_> {
    fn answer(&self, Recover { path, caused }: Recover) -> Result<Report> {
        let Self { hub, caller, .. } = *self;
        let claimant = Claimant::of(hub, &caller.session, caused);
        self.carry_out("recover", |plan| {
            for (folder, worktree) in self.repositories() {
                let mut planner = Planner::after_scan(hub, caller, &worktree)?;
                let mut files: Vec<RepoFile> = hub.with(|state| {
                    let ledgers = state.ownership.ledgers.in_worktree(&worktree);
                    ledgers
                        .filter(|(_, ledger)| !ledger.losses.is_empty())
                        .map(|(file, _)| file.clone())
                        .collect()
                });
                files.retain(|file| {
                    path.as_ref()
                        .is_none_or(|named| folder.join(&file.path).is_under(named))
                });
                for file in files {
                    match recover(&mut planner, &file, &claimant, path.is_some()) {
                        Ok(losses) if losses.is_empty() => {}
                        Ok(losses) => plan.recovered.push((file, losses)),
                        Err(failure) => {
                            planner.skip(&file.path, SkipReason::Failed(failure.message))
                        }
                    }
                }
                plan.add(planner);
            }
            Ok(())
        })
    }
}

/// Returns the losses that come back.
fn recover(
    planner: &mut Planner,
    file: &RepoFile,
    claimant: &Claimant,
    is_named: bool,
) -> Result<Vec<Loss>> {
    let record = record_of(planner.hub, file);
    let losses = record
        .ledger()
        .map(|ledger| claimant.wanted(&ledger, is_named))
        .unwrap_or_default();
    let mut changes = Vec::new();
    for loss in &losses {
        let (Some(without), Some(with)) = (
            content_of(&record, &loss.without)?,
            content_of(&record, &loss.with)?,
        ) else {
            planner.skip(&file.path, SkipReason::UnreadableOrTooLarge);
            return Ok(Vec::new());
        };
        changes.push(Returning {
            owner: loss.owner,
            without,
            with,
            alone: loss
                .alone
                .iter()
                .filter_map(|side| content_of(&record, side).ok()?)
                .collect(),
        });
    }
    // The guard must not wait for the merge.
    drop(record);
    let is_back = merge_back(
        planner,
        &file.path,
        &changes,
        MergeOptions {
            since: None,
            despite_commits: is_named,
            despite_deletion: true,
        },
    )?;
    Ok(if is_back { losses } else { Vec::new() })
}

/// None if its text has been lost.
fn content_of(record: &Record, version: &Version) -> Result<Option<Content>> {
    Ok(record
        .text(version.text.as_ref())?
        .map(|bytes| Content::new(version.mode, bytes)))
}
