//! The news of neighbours that a hook waits for, since the chat's next call may be the edit or the push.

use super::Server;
use super::hooks::{has_written, wait_for};
use crate::log::log;
use crate::model::events::Seen;
use crate::model::forks;
use crate::record::neighbours::{base, clashes, reading};
use jkz_proto::RepoFile;
use jkz_proto::event::{Event, EventKind};
use std::time::Instant;

pub fn files_read(event: &Event, seen: &Seen) -> Vec<RepoFile> {
    match &event.what {
        EventKind::Read { files } => files.clone(),
        EventKind::Ran { output, .. } => output.found.clone(),
        _ => seen.read.clone(),
    }
}

/// It waits only where a neighbour has changed the same files, or a ref has moved.
pub async fn tell(server: &Server, event: &Event, read: Vec<RepoFile>, deadline: Instant) {
    let (hub, session, worktree) = (&server.hub, event.session.clone(), event.worktree.clone());
    let (command, edits) = match &event.what {
        EventKind::Ran {
            command,
            failure: None,
            ..
        } => (command.as_str(), &[][..]),
        EventKind::Edited { edits } => ("", &edits[..]),
        _ => ("", &[][..]),
    };
    let (is_read, shared, is_behind, is_base_due) = hub.with(|state| {
        if let EventKind::Ran { output, .. } = &event.what
            && let Some(number) = output.opened
        {
            state.forks.opened.insert(worktree.clone(), number);
        }
        let edited = edits.iter().map(|edit| &edit.file);
        let shared = if has_written(event) {
            clashes::shared_files(state, &worktree, edited)
        } else {
            Vec::new()
        };
        let mut written = (edits.iter().map(|edit| &edit.file))
            .chain(state.ownership.unrecorded.all().map(|(file, _)| file))
            .chain(&state.forks.unchecked);
        let is_behind = has_written(event)
            && written.any(|file| {
                file.worktree == worktree
                    && forks::current(state, &worktree)
                        .is_some_and(|fork| fork.is_behind_in(&file.path))
            });
        let reaches_remote = ["git fetch", "git push", "git pull"]
            .iter()
            .any(|words| command.contains(words));
        (
            reading::may_be_news(state, &session, &read),
            shared,
            is_behind,
            reaches_remote || (state.forks.is_base_due && event.carries_notices()),
        )
    });
    let merged = forks::merged_by(&event.what);
    if is_read || is_behind || is_base_due || merged.is_some() || !shared.is_empty() {
        let work = move |hub: &crate::hub::Hub| {
            let steps = [
                merged.map(|target| base::note_merged(hub, &worktree, &target)),
                is_base_due.then(|| base::look(hub)),
                (!shared.is_empty())
                    .then(|| clashes::tell_editor(hub, &session, &worktree, &shared)),
                is_read.then(|| reading::tell(hub, &session, &read)),
                is_behind.then(|| base::tell_behind(hub, &worktree)),
            ];
            steps
                .into_iter()
                .flatten()
                .for_each(|step| step.unwrap_or_else(log));
        };
        wait_for(server, deadline, work).await;
    }
}
