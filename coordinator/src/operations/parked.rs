//! Keeping parked work: its texts under a ref, and a second copy of its record.

use crate::hub::Hub;
use crate::model::caller::Caller;
use crate::model::operations::ParkedWork;
use crate::model::state::State;
use crate::store::copies::Copies;
use jkz_git::{Entry, Reader};
use jkz_proto::{Refusal, RepoPath, Result};
use std::collections::BTreeSet;
use std::sync::Arc;

fn ref_name(work: &ParkedWork) -> String {
    format!("parked/{}", work.id)
}

/// The repositories that hold its blobs, as far as they are still there.
fn repositories<'a>(hub: &Hub, work: &'a ParkedWork) -> Vec<(&'a RepoPath, Arc<Reader>)> {
    let folders: BTreeSet<&RepoPath> = work.files.iter().map(|file| &file.repository).collect();
    // A worktree that has been removed shared its objects with the project.
    let reader_of = |folder| {
        hub.reader(&work.worktree.inner(folder))
            .or_else(|| hub.reader(&hub.project.top().inner(folder)))
    };
    folders
        .into_iter()
        .filter_map(|folder| Some((folder, reader_of(folder)?)))
        .collect()
}

/// Returns once the work would outlast `git gc` and the loss of the store.
pub fn keep(hub: &Hub, work: &ParkedWork) -> Result<()> {
    for (folder, reader) in repositories(hub, work) {
        let mut entries = Vec::new();
        for file in work.files.iter().filter(|file| file.repository == *folder) {
            for (side, state) in [("without", &file.without), ("with", &file.with)] {
                reader.git().sync_object(&state.blob)?;
                entries.push(Entry {
                    path: format!("{side}/{}", file.path),
                    ..state.entry(&file.path)
                });
            }
        }
        entries.retain(|entry| entry.mode.exists());
        reader
            .git()
            .pin(&[(ref_name(work), Some(&reader.tree_with(None, &entries)?))])?;
    }
    Copies::of_parked(&hub.project).write(&work.id, work)
}

/// Makes the ref and the copy say of this work what the state says.
pub fn follow_state(hub: &Hub, work: &ParkedWork) -> Result<()> {
    let copies = Copies::of_parked(&hub.project);
    if let Some(now) = hub.with(|state| state.operations.parked.get(&work.id).cloned()) {
        let is_kept = copies.read::<ParkedWork>(&work.id).as_ref() == Some(&now);
        return if is_kept { Ok(()) } else { keep(hub, &now) };
    }
    copies.remove(&work.id)?;
    for (_, reader) in repositories(hub, work) {
        reader.git().pin(&[(ref_name(work), None)])?;
    }
    Ok(())
}

/// A live chat's parked work is for that chat and the user alone.
pub fn check_is_free(
    state: &State,
    caller: &Caller,
    work: &ParkedWork,
) -> std::result::Result<(), Refusal> {
    match state.ownership.authors.holder(work.author) {
        Some(other)
            if *other != caller.session
                && !caller.actor.is_anonymous()
                && state.chats.is_live(other) =>
        {
            Err(Refusal::ParkedByLiveChat {
                name: work.name.clone(),
                chat: state.chats.name_of(other),
            })
        }
        _ => Ok(()),
    }
}

/// Removes the work for good.
pub fn forget(hub: &Hub, work: &ParkedWork) -> Result<()> {
    hub.with(|state| {
        state.operations.parked.remove(&work.id);
        state.outbox.redraw();
    });
    hub.commit()?;
    follow_state(hub, work)
}

/// Puts the copies into a store that has begun afresh. Its authors have new ids.
pub fn restore_copies(hub: &Hub) {
    let copies = Copies::of_parked(&hub.project);
    for mut work in copies
        .names()
        .iter()
        .filter_map(|id| copies.read::<ParkedWork>(id))
    {
        hub.with(|state| {
            state.ownership.authors.admit(&work.session);
            work.author = state.ownership.authors.of(&work.session);
            work.sent.clear();
            state.operations.parked.insert(work.id.clone(), work);
        });
    }
}
