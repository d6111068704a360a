//! The checkpoints that a chat or a person asks for.

use crate::checkpoints::{blank, capture, list, record, stamped};
use crate::hub::{Hub, RequestContext};
use crate::model::caller::Caller;
use crate::model::{drafting, lifecycle};
use crate::record::git_state::with_hashes;
use crate::record::{changes, scan};
use crate::sync::lock;
use jkz_git::Git;
use jkz_proto::body::Draft;
use jkz_proto::limits::NAME_BYTES;
use jkz_proto::names::{path_text, text_path};
use jkz_proto::record::{Checkpoint, Snapshot, SnapshotKind};
use jkz_proto::request::{Answer, Checkpoints, Fork, TakeCheckpoint};
use jkz_proto::text::{line, slug};
use jkz_proto::{Refusal, Result};
use jkz_system::redact;

impl Answer<TakeCheckpoint> for RequestContext<'_> {
    fn answer(&self, request: TakeCheckpoint) -> Result<Checkpoint> {
        take(self.hub, self.caller, request, false)
    }
}

impl Answer<Checkpoints> for RequestContext<'_> {
    fn answer(&self, _: Checkpoints) -> Result<Vec<Checkpoint>> {
        list(self.hub)
    }
}

impl Answer<Fork> for RequestContext<'_> {
    fn answer(&self, Fork { worktree }: Fork) -> Result<Checkpoint> {
        let request = TakeCheckpoint {
            name: Some(stamped("fork-point")),
            summary: None,
            notes: None,
        };
        let point = take(self.hub, self.caller, request, true)?;
        if let Some(token) = point.token.clone() {
            self.hub
                .with(|state| state.handoffs.hand_to(worktree, token));
        }
        self.hub.commit()?;
        Ok(point)
    }
}

/// The checkpoint that a chat or a person asks for, with a handoff of the chat.
fn take(
    hub: &Hub,
    caller: &Caller,
    request: TakeCheckpoint,
    automatic: bool,
) -> Result<Checkpoint> {
    let Caller {
        session, worktree, ..
    } = caller;
    let [name, summary, notes] =
        [request.name, request.summary, request.notes].map(Option::unwrap_or_default);
    if name.trim().len() > NAME_BYTES {
        return Err(Refusal::CheckpointNameTooLong.into());
    }
    let mut draft = Draft::read(serde_json::json!({ "summary": summary, "note": notes }))?;
    jkz_system::redact::body(&mut draft.body);
    hub.with(|state| lifecycle::enrol(state, caller))?;
    let mut checkpoint = Checkpoint {
        automatic,
        summary: draft.body.summary.clone(),
        notes: draft.body.note.clone(),
        directory: text_path(&caller.cwd)
            .strip_prefix(worktree.on_disk())
            .map(path_text)
            .unwrap_or_default(),
        ..blank(hub, session, worktree, line(&name, NAME_BYTES))
    };
    redact::text(&mut checkpoint.name);
    if let Some(git) = Git::at(worktree.as_str()) {
        // The checkpoint says whose the changes are, so the record must have them all.
        changes::record_all(hub);
        scan::catch_up(hub, worktree)?;
        capture(hub, &git, &mut checkpoint)?;
    }

    let git = checkpoint.git.clone().map(|git| with_hashes(git, worktree));
    let _saving = lock(&hub.saving);
    hub.recall(session);
    let snapshot = hub.with(|state| {
        let mut snapshot = Snapshot {
            git,
            ..drafting::draft(state, session, worktree, draft, SnapshotKind::Checkpoint)
        };
        checkpoint.token = Some(state.handoffs.give_token(&mut snapshot));
        if checkpoint.summary.is_empty() {
            checkpoint.summary = state.chats.chat_ref(session).description;
        }
        snapshot
    });
    if checkpoint.name.is_empty() {
        checkpoint.name = name_from_content(&checkpoint).unwrap_or_else(|| stamped("checkpoint"));
    }
    record(hub, &checkpoint, Some(snapshot))?;
    Ok(checkpoint)
}

fn name_from_content(checkpoint: &Checkpoint) -> Option<String> {
    let files = checkpoint
        .git
        .iter()
        .flat_map(|git| &git.uncommitted)
        .map(|file| &file.path);
    let texts = [&checkpoint.summary, &checkpoint.notes]
        .into_iter()
        .chain(files);
    texts
        .map(|text| slug(text, 4))
        .find(|name| !name.is_empty())
}
