//! Reading the files in which hosts keep their durable crons. jkz never writes them.

use crate::hub::Hub;
use jkz_git::Git;
use jkz_proto::limits::IMPORT_BYTES;
use jkz_proto::names::text_path;
use jkz_proto::{Result, SessionId, WorktreePath};
use jkz_system::files::read_regular;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

const MOST_JOBS: usize = 1000;

/// Tells the state what the hosts' files for the folder `dir` hold now.
pub fn read(hub: &Hub, dir: &Path) {
    for cron_file in &hub.client.cron_files {
        let file = dir.join(cron_file.path);
        let Ok(bytes) = read_regular(&file, IMPORT_BYTES as u64) else {
            hub.with(|state| state.crons.file_is_gone(&file));
            continue;
        };
        // It may be half written; its next change brings another reading.
        let Some(mut jobs) = (cron_file.parse)(&bytes) else {
            continue;
        };
        jobs.truncate(MOST_JOBS);
        for (job, _) in &mut jobs {
            jkz_system::redact::text(&mut job.prompt);
        }
        hub.with(|state| {
            let uses_it = |session: &SessionId| match state.chats.get(session) {
                Some(chat) => {
                    text_path(chat.opened_in.as_deref().unwrap_or(chat.worktree.as_str())) == dir
                }
                None => true,
            };
            state.crons.file_holds(dir, &file, jobs, uses_it);
        });
    }
    hub.with(|state| state.outbox.redraw());
}

/// Reads the files at the top of every worktree.
pub fn read_all(hub: &Hub, from: &WorktreePath) -> Result<()> {
    let mut dirs: BTreeSet<PathBuf> = [from.on_disk()].into();
    if let Some(git) = Git::at(from.as_str()) {
        dirs.extend(git.worktrees()?.iter().map(|found| text_path(&found.path)));
    }
    for dir in &dirs {
        read(hub, dir);
    }
    Ok(())
}
