//! Taking one chat's changes out of the shared files and the index.

use super::plan::Plan;
use super::planner::{Current, Planner};
use super::staying::{Rest, what_stays};
use super::{ChangeContext, contents, index};
use crate::model::ownership::encoding::to_disk;
use crate::model::ownership::{Committed, Content, Loss, Moved, Opened};
use crate::record::changes::record_of;
use jkz_git::Entry;
use jkz_proto::reply::{Report, SkipReason};
use jkz_proto::request::{Answer, Discard};
use jkz_proto::{FileMode, Refusal, RepoPath, Result};
use jkz_weave::lines::{Owner, has_come_back, merge_texts};
use std::collections::BTreeSet;
use std::sync::Arc;

impl Answer<Discard> for ChangeContext<'_> {
    fn answer(&self, Discard { paths, dry_run }: Discard) -> Result<Report> {
        let mut preview = Report::default();
        let report = self.carry_out("discard", |plan| {
            self.plan_removal(plan, &paths, true)?;
            if dry_run {
                (preview, plan.is_refused) = (plan.report.clone(), true);
            }
            Ok(())
        })?;
        Ok(if dry_run { preview } else { report })
    }
}

impl ChangeContext<'_> {
    /// Plans to take out the caller's changes under `named`, or everywhere, in submodules too. With `keeps_loss`,
    /// `jkz recover` can bring them back.
    pub(super) fn plan_removal(
        self,
        plan: &mut Plan,
        named: &[RepoPath],
        keeps_loss: bool,
    ) -> Result<()> {
        let Self { hub, caller, .. } = self;
        if caller.session.is_anonymous() {
            return Err(Refusal::NotFromAChat.into());
        }
        // `--session` may have named a chat that does not exist.
        hub.with(|state| state.chats.require(caller.session.as_str()))?;
        for (folder, worktree) in self.repositories() {
            let mut planner = Planner::after_scan(hub, caller, &worktree)?;
            let is_named = |path: &RepoPath| {
                named.is_empty() || named.iter().any(|one| folder.join(path).is_under(one))
            };
            let paths: BTreeSet<RepoPath> = hub.with(|state| {
                let here = state
                    .ownership
                    .files_of(&caller.session)
                    .filter(|file| file.worktree == worktree);
                here.map(|file| file.path.clone())
                    .filter(is_named)
                    .collect()
            });
            // A new file goes first, since it may stand in the way of a deleted folder.
            let mut paths = Vec::from_iter(paths);
            paths.sort_by_cached_key(|path| {
                planner.committed(path).is_ok_and(|entry| entry.is_some())
            });
            let moves = hub.with(|state| state.ownership.ledgers.moves_in(&worktree));
            let rests = what_stays(&planner, |path| {
                paths
                    .iter()
                    .any(|own| own == path || moves.get(own) == Some(path))
            })?;
            for path in &paths {
                // A moved file's record speaks for both of its paths.
                let path = moves.get(path).unwrap_or(path);
                if !planner.expected.contains_key(path) {
                    let returned = take_out(&mut planner, path, rests.get(path), keeps_loss)?;
                    plan.recovered.extend(
                        (keeps_loss && !returned.is_empty())
                            .then(|| (planner.file(path), returned)),
                    );
                }
            }
            plan.report.unconfirmed.extend(hub.with(|state| {
                let doubted = state.ownership.files_doubted_of(&caller.session);
                let here = doubted.filter(|file| file.worktree == worktree && is_named(&file.path));
                BTreeSet::from_iter(here.map(|file| folder.join(&file.path)))
            }));
            let written: Vec<RepoPath> = planner
                .part
                .writes()
                .map(|step| step.path.clone())
                .collect();
            let is_all = named.iter().all(|one| folder.is_under(one)) && !written.is_empty();
            plan.steps.sent.extend(hub.with(|state| {
                state.branches.discarding(
                    state.ownership.authors.all_of(&caller.session),
                    &worktree,
                    &written,
                    is_all,
                )
            }));
            plan.add(planner);
        }
        Ok(())
    }
}

/// Returns the losses of the user's that come back in place of the changes.
fn take_out(
    planner: &mut Planner,
    path: &RepoPath,
    rest: Option<&Rest>,
    keeps_loss: bool,
) -> Result<Vec<Loss>> {
    let now = planner.open(path)?;
    let owner = planner.owner();
    if rest.is_some_and(|rest| rest.of != now.known.present) {
        return Err(Refusal::StillChanging.into());
    }
    let after = without(&now.known, owner, rest);
    if let Some(why) = obstacle(planner, &now, &after) {
        planner.skip(path, why);
        return Ok(Vec::new());
    }
    if rest.is_some_and(|rest| rest.is_needed) {
        planner.skip(path, SkipReason::BuiltOn);
        if after.present == now.known.present {
            return Ok(Vec::new());
        }
    }
    let (mut after, returned) = with_replaced_text(planner, path, after, owner)?;
    let Some(moved) = &now.known.ledger.moved else {
        unstage(planner, &now, owner)?;
        planner.put(&now, after, keeps_loss.then_some(owner))?;
        return Ok(returned);
    };
    after.ledger.mode_by = now.known.ledger.mode_by;
    let has_others = after.present != after.base;
    let is_mover = after
        .ledger
        .mode_by
        .is_some_and(|mover| mover.author == owner.author);
    // What is parked comes back as the chat's alone.
    if is_mover
        && ((has_others && !keeps_loss) || !take_back(planner, &now, moved, &after, keeps_loss)?)
    {
        planner.skip(path, SkipReason::MovedWithOthers);
    } else if is_mover {
        return Ok(returned);
    }
    after.ledger.present.mode = now.mode();
    planner.put(&now, after, keeps_loss.then_some(owner))?;
    Ok(returned)
}

/// Removes a file that the caller has moved or copied. Others' changes, which `rest` has, go back to the old path.
/// False if they cannot.
fn take_back(
    planner: &mut Planner,
    now: &Current,
    moved: &Moved,
    rest: &Opened,
    keeps_loss: bool,
) -> Result<bool> {
    let has_others = rest.present != rest.base;
    let (owner, old) = (planner.owner(), planner.open(&moved.from)?);
    let loss = Some(owner).filter(|_| keeps_loss && !has_others);
    let mut back = rest.moved_back();
    (back.ledger.present.mode, back.ledger.mode_by) = (moved.committed.mode, None);
    if moved.has_left && !planner.is_blocked(&moved.from) {
        planner.stage(&Committed::entry(Some(&moved.committed), &moved.from))?;
        planner.put(&old, back, loss)?;
    } else if has_others {
        let (there, _) = with_replaced_text(
            planner,
            &moved.from,
            without(&old.known, owner, None),
            owner,
        )?;
        let has_them = merge_texts(&there.present, &rest.base, &rest.present)
            .is_some_and(|merged| *merged == *there.present);
        let has_room = !moved.is_copy
            && there.present == rest.base
            && !planner.expected.contains_key(&moved.from);
        if !has_them && !has_room {
            return Ok(false);
        }
        if !has_them {
            unstage(planner, &old, owner)?;
            planner.put(&old, back, None)?;
        }
    }
    planner.stage(&Committed::entry(None, &now.path))?;
    planner.put(now, Opened::unchanged(&Content::default()), loss)?;
    Ok(true)
}

/// Why the file cannot become `after`.
fn obstacle(planner: &Planner, now: &Current, after: &Opened) -> Option<SkipReason> {
    let (session, file) = (&planner.caller.session, planner.file(&now.path));
    if planner
        .hub
        .with(|state| state.agents.is_anothers(session, &file, state.now))
    {
        Some(SkipReason::AgentAtWork)
    } else if now.is_large() {
        Some(SkipReason::UnreadableOrTooLarge)
    } else if !now.known.ledger.writers.is_empty() {
        Some(SkipReason::SharedWhole)
    } else {
        (after.ledger.present.mode.exists() && planner.is_blocked(&now.path))
            .then_some(SkipReason::InTheWay)
    }
}

/// `known` with the text back that `owner` had replaced, and that no chat had written. Also returns those losses.
fn with_replaced_text(
    planner: &Planner,
    path: &RepoPath,
    mut known: Opened,
    owner: Owner,
) -> Result<(Opened, Vec<Loss>)> {
    let file = planner.file(path);
    let record = record_of(planner.hub, &file);
    let current = |author| {
        planner
            .hub
            .with(|state| state.ownership.authors.current(author))
    };
    let mut losses = record.ledger().unwrap_or_default().losses;
    losses.retain(|loss| {
        !loss.quiet && !loss.owner.author.is_a_chats() && current(loss.by) == owner.author
    });
    let mut returned = Vec::new();
    for loss in losses.into_iter().rev() {
        let texts = record
            .text(loss.without.text.as_ref())?
            .zip(record.text(loss.with.text.as_ref())?)
            .filter(|(without, with)| !has_come_back(&known.present, without, with));
        if let Some(merged) =
            texts.and_then(|(without, with)| merge_texts(&known.present, &without, &with))
        {
            let mode = Some(known.ledger.present.mode).filter(|mode| mode.exists());
            let by = Owner {
                inferred: false,
                ..loss.owner
            };
            known = known.changed_to(merged.into(), mode.unwrap_or(loss.with.mode), by);
            returned.push(loss);
        }
    }
    Ok((known, returned))
}

/// The record without `owner`'s changes, but for those that `rest` has.
fn without(known: &Opened, owner: Owner, rest: Option<&Rest>) -> Opened {
    let weave = known.weave();
    let others = weave.select(|author| author != owner.author);
    let (content, runs): (Arc<[u8]>, _) = match rest {
        Some(rest) => (rest.content.clone().into(), rest.runs.clone()),
        None => (others.content().into(), others.runs_alone()),
    };
    let is_needed = rest.is_some_and(|rest| rest.is_needed);
    let mode = known.mode_with(
        |author| author != owner.author || (is_needed && content == known.present),
        &content,
    );
    let exact = known.with_present(content.clone(), runs);
    let mut after = exact.unwrap_or_else(|| known.changed_to(content, mode, owner));
    after.ledger.present.mode = mode;
    // A file that this chat made stays for the sake of the lines that others have put in it.
    if !is_needed
        && after
            .ledger
            .mode_by
            .is_some_and(|maker| maker.author == owner.author)
    {
        after.ledger.mode_by = others
            .additions(true)
            .first()
            .map(|&(_, author)| Owner::reported(author));
    }
    after
}

/// Takes the changes out of the index too, or the next plain commit would have them.
pub(super) fn unstage(planner: &mut Planner, now: &Current, owner: Owner) -> Result<()> {
    let (reader, path) = (planner.reader.clone(), now.path.as_str());
    let committed = Committed::entry(now.known.ledger.committed.as_ref(), &now.path);
    if index::staged(&reader, &now.path)? == now.known.ledger.committed {
        return planner.stage(&committed);
    }
    let own = now.known.selected(|author| author == owner.author);
    let id = match own.mode {
        FileMode::File | FileMode::Executable
            if !reader.is_stored_as_is(path, &to_disk(&own.bytes))? =>
        {
            reader.git().store_as(path, &to_disk(&own.bytes))?
        }
        _ => contents::store(&reader, &now.path, &own)?.blob,
    };
    let own = Entry {
        path: path.to_owned(),
        mode: own.mode,
        id,
    };
    planner.stage_change(&own, &committed)
}
