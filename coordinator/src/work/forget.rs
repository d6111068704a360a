//! Removing what the user names, and what has outlived its retention.

use super::{checkpoint, turns};
use crate::hub::{Hub, lock};
use crate::state::turns_prefix;
use crate::store::copies::Copies;
use jkz_git::Git;
use jkz_proto::files::text_path;
use jkz_proto::record::SnapshotKind;
use jkz_proto::request::Caller;
use jkz_proto::settings::Settings;
use jkz_proto::text::{count, line};
use jkz_proto::time::DAY;
use jkz_proto::{Failure, Result, Time};

/// Forgets the snapshot, the checkpoint or the chat that `what` names. Returns what went, in words.
pub fn forget(hub: &Hub, caller: &Caller, what: &str) -> Result<Vec<String>> {
    let _saving = lock(&hub.saving);
    let gone = if hub.with(|state| state.listing(what).is_some()) {
        forget_snapshot(hub, what)?;
        format!("snapshot {what}")
    } else if let Some(found) = checkpoint::matching(&checkpoint::list(hub)?, what)?
        .first()
        .filter(|found| found.name == what || what.len() >= 4)
    {
        checkpoint::remove(hub, Git::at(&caller.worktree).as_ref(), found)?;
        format!("checkpoint {} ({})", found.name, found.id)
    } else if let Some(session) = hub.with(|state| state.find_chat(what)) {
        let (name, tokens) = hub.with(|state| Ok((state.name_of(&session), state.tokens_to_forget(&session)?)))?;
        tokens.iter().try_for_each(|token| forget_snapshot(hub, token))?;
        hub.with(|state| state.forget_chat(&session))?;
        format!("chat {name}, with its journal and {}", count(tokens.len(), "snapshot"))
    } else {
        return Err(Failure::no(format!("no snapshot, checkpoint or chat is called `{}`", line(what, 60)))
            .hint("`jkz snapshots`, `jkz checkpoints` and `jkz list --all` list them"));
    };
    hub.commit()?;
    Ok(vec![gone])
}

fn forget_snapshot(hub: &Hub, token: &str) -> Result<()> {
    Copies::of_saves(&hub.project).remove(token)?;
    let snapshot = hub.with(|state| state.snapshot(token));
    if let Some(imported) = snapshot.filter(|snapshot| snapshot.kind == SnapshotKind::Imported) {
        hub.store.delete_all(&turns_prefix(&turns::owner(&imported)))?;
    }
    hub.with(|state| state.forget_snapshot(token));
    Ok(())
}

/// Removes old journals and automatic snapshots, and automatic checkpoints past their age or the size cap.
pub fn sweep(hub: &Hub) -> Result<()> {
    let git = Git::of(&hub.project)
        .filter(|git| git.top.exists())
        .or_else(|| Git::at(&hub.with(|state| state.live_worktrees().pop_first())?));
    let worktrees = git.as_ref().map(Git::worktrees).transpose()?.unwrap_or_default();
    let all: Vec<Settings> = worktrees
        .iter()
        .map(|found| text_path(&found.path))
        .chain([hub.project.worktree.clone()])
        .map(|dir| Settings::load(&dir))
        .collect();
    let most = |setting: fn(&Settings) -> i64| all.iter().map(setting).max().unwrap_or_default();
    let now = Time::now();
    hub.with(|state| state.sweep(now.plus(-most(|settings| settings.retention_days) * DAY)))?;

    let (mut bytes, cap) = (0, most(|settings| settings.checkpoint_max_mib) as u64 * (1 << 20));
    let automatic = checkpoint::list(hub)?.into_iter().filter(|one| one.automatic && one.source.is_none());
    let mut undoable = std::collections::BTreeSet::new();
    for (rank, one) in automatic.enumerate() {
        bytes += one.files.as_ref().map_or(0, |files| files.bytes);
        // However large they are, the newest stays, and so does the one that `jkz undo` returns to.
        let needed = (one.undo.is_some() && undoable.insert(one.worktree.clone())) || rank == 0;
        if now.since(one.created_at) > most(|settings| settings.checkpoint_days) * DAY || (bytes > cap && !needed) {
            checkpoint::remove(hub, git.as_ref(), &one)?;
        }
    }
    Ok(())
}
