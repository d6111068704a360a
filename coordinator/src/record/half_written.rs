//! Not taking a half-written file for a change.
//!
//! A command empties or removes a file before it writes it. If that were recorded, everyone's lines would seem to go,
//! and to come back as that command's.

use super::disk::{look, stat, time_of};
use crate::hub::Hub;
use crate::hub::file_clock::roughly_now;
use crate::model::ownership::{Content, PendingCallPolicy, Writer};
use jkz_proto::RepoFile;
use jkz_proto::limits::FILE_BYTES;
use std::time::Duration;

/// A file that has just shrunk is given so long to be finished.
const WRITING_MILLIS: i64 = 50;
/// A file that changes all the time is taken as it is at the last of these looks.
const LOOKS: usize = 3;

/// The file as it is. None if it cannot be read, or if it is better looked at when a running command has ended.
pub fn look_when_written(hub: &Hub, file: &RepoFile, policy: PendingCallPolicy) -> Option<Content> {
    for _ in 1..LOOKS {
        let content = look(file, FILE_BYTES)?;
        let now = roughly_now().plus_millis(1);
        // While a file is being emptied it still has its old time, so the time of an empty one tells nothing.
        let is_empty = content.bytes.is_empty() && content.stat.is_some_and(|stat| stat.exists());
        let at = if is_empty {
            now
        } else {
            time_of(&content, file)
        };
        let (writer, known) = hub.with(|state| {
            let ownership = &state.ownership;
            (
                ownership.spans.running_writer(file, at),
                ownership.ledgers.get(file).and_then(|ledger| ledger.stat),
            )
        });
        if writer == Some(Writer::Declared) && policy == PendingCallPolicy::Postpone {
            return None;
        }
        let has_shrunk =
            known.is_some_and(|known| (content.bytes.len() as u64) < known.size) && !content.large;
        let is_fresh = now < at.plus_millis(WRITING_MILLIS);
        // A hook waits for the guard's verdict, so that cannot pause.
        if writer.is_some() && has_shrunk && is_fresh && policy != PendingCallPolicy::Outweigh {
            std::thread::sleep(Duration::from_millis(WRITING_MILLIS.unsigned_abs()));
        }
        if content.stat == Some(stat(file)) {
            return Some(content);
        }
    }
    look(file, FILE_BYTES)
}
