//! Planning to put back changes that have vanished. The client carries the plan out.

use super::disk::look;
use super::edits::record_of;
use super::ledger::{Ledger, Loss};
use super::lines::AuthorId;
use super::record::Record;
use super::scan;
use super::spans::Doubt;
use crate::checkpoints::take;
use crate::client::Label;
use crate::hub::{Asked, Hub};
use jkz_git::{Form, Git, mode};
use jkz_proto::limits::FILE_BYTES;
use jkz_proto::record::Undo;
use jkz_proto::request::{Answer, Recover};
use jkz_proto::view::{RecoverPlan, SkipReason, Skipped, Step};
use jkz_proto::{Failure, RepoFile, RepoPath, Result, SessionId};

/// Whose losses a caller may take back.
enum Claimant {
    /// A chat, by all of its ids.
    Chat(Vec<AuthorId>),
    /// From a terminal, any chat's will do.
    Anyone,
}

impl Claimant {
    fn of(hub: &Hub, session: &SessionId) -> Self {
        if session.is_anonymous() {
            return Self::Anyone;
        }
        Self::Chat(hub.with(|state| state.ownership.authors.all_of(session).to_vec()))
    }

    fn may_take(&self, loss: &Loss) -> bool {
        match self {
            Self::Chat(authors) => authors.contains(&loss.owner.author),
            Self::Anyone => true,
        }
    }

    /// The losses to put back, the latest first. A quiet one comes back only if the file is `named` and has no others.
    fn wanted(&self, ledger: &Ledger, named: bool) -> Vec<Loss> {
        let own = || ledger.losses.iter().rev().filter(|loss| self.may_take(loss)).cloned();
        let told: Vec<Loss> = own().filter(|loss| !loss.quiet).collect();
        if told.is_empty() && named { own().take(1).collect() } else { told }
    }
}

impl Answer<Recover> for Asked<'_> {
    fn answer(&self, Recover { path }: Recover) -> Result<RecoverPlan> {
        let Self { hub, caller } = self;
        let reader = hub.require_reader(&caller.worktree)?;
        scan::scan(hub, &reader, &caller.worktree, Doubt::Dismiss)?;
        let claimant = Claimant::of(hub, &caller.session);
        let files: Vec<RepoFile> = hub.with(|state| {
            let ledgers = state.ownership.ledgers.in_worktree(&caller.worktree);
            let with_losses = ledgers.filter(|(_, ledger)| !ledger.losses.is_empty()).map(|(file, _)| file);
            with_losses.filter(|file| path.as_ref().is_none_or(|folder| file.path.is_under(folder))).cloned().collect()
        });
        let mut plan = RecoverPlan::default();
        for file in &files {
            let record = record_of(hub, file);
            let losses = record.ledger().map(|ledger| claimant.wanted(&ledger, path.is_some())).unwrap_or_default();
            if !losses.is_empty()
                && let Err(why) = merge_back(record, reader.git(), &losses, &mut plan)
            {
                plan.skipped.push(Skipped { path: file.path.clone(), why, chat: None });
            }
        }
        if !plan.steps.is_empty() {
            let paths: Vec<String> = plan.steps.iter().map(|step| step.path.to_string()).collect();
            let mut safety = take::blank(hub, &caller.session, &caller.worktree, take::stamped("pre-recover"));
            let capture = reader.git().capture(Form::Raw, &paths)?;
            safety.summary = (hub.client.label)(&Label::BeforeRecovery);
            safety.undo = Some(Undo { paths, switched: false });
            plan.safety = Some(take::automatic(hub, reader.git(), &capture, safety)?);
        }
        Ok(plan)
    }
}

/// The client has put these files' losses back.
pub fn note_recovered(hub: &Hub, session: &SessionId, files: impl Iterator<Item = RepoFile>) {
    let claimant = Claimant::of(hub, session);
    for file in files {
        record_of(hub, &file).change(|ledger| ledger.losses.retain(|loss| loss.quiet || !claimant.may_take(loss)));
        hub.with(|state| state.notices.withdraw_vanished(session, &file.path));
    }
}

fn merge_back(
    record: Record,
    git: &Git,
    losses: &[Loss],
    plan: &mut RecoverPlan,
) -> std::result::Result<(), SkipReason> {
    let failed = |failure: Failure| SkipReason::Failed(failure.message);
    let file = record.file;
    let mut texts = Vec::new();
    for loss in losses {
        let without = record.text(loss.without.text.as_ref()).map_err(failed)?;
        let with = record.text(loss.with.text.as_ref()).map_err(failed)?;
        texts.push(without.zip(with).ok_or(SkipReason::UnreadableOrTooLarge)?);
    }
    // The guard must not wait for the git calls below.
    drop(record);

    let now = look(file, FILE_BYTES).filter(|now| !now.large).ok_or(SkipReason::UnreadableOrTooLarge)?;
    let is_something_else = now.mode == mode::ABSENT && file.on_disk().exists();
    if is_something_else || jkz_git::disk::obstacle(&git.top, file.path.as_str()).is_some() {
        return Err(SkipReason::InTheWay);
    }
    let (mut mode, mut bytes, mut conflicted) = (now.mode, now.bytes.to_vec(), false);
    for (loss, (without, with)) in losses.iter().zip(texts) {
        if mode == mode::ABSENT || *without == *bytes {
            bytes = with.to_vec();
        } else {
            let labels = ["-L", "now", "-L", "before", "-L", "recovered"];
            let (merged, has_markers) = git.merge_text([&bytes, &without, &with], &labels).map_err(failed)?;
            bytes = merged;
            conflicted |= has_markers;
        }
        let changed_mode = mode == mode::ABSENT || loss.with.mode != loss.without.mode;
        if changed_mode && (loss.with.mode != mode::ABSENT || bytes.is_empty()) {
            mode = loss.with.mode;
        }
    }
    let path: RepoPath = file.path.clone();
    if conflicted {
        plan.conflicted.push(path.clone());
    }
    if mode != now.mode || *bytes != *now.bytes {
        let blob = git.store(&bytes).map_err(failed)?;
        plan.steps.push(Step { path, mode, blob, creates: now.mode == mode::ABSENT, filtered: false, private: false });
    }
    Ok(())
}
