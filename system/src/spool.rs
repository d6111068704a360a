//! Events that no coordinator took, one JSON line each, until one does.

use crate::files::{append, private_dir};
use crate::project::Project;
use jkz_proto::event::{Event, EventKind};
use jkz_proto::limits::SPOOL_BYTES;
use std::fs::File;
use std::io;
use std::io::{Read, Write};
use std::path::PathBuf;

pub fn file(project: &Project) -> PathBuf {
    project.state.join("spool")
}

/// Keeps `event` without its secrets and file contents, unless the spool is full.
pub fn push(project: &Project, mut event: Event) -> io::Result<()> {
    event.drop_contents();
    if let EventKind::WillRun { effects, .. } = &mut event.what {
        // Nothing judges a command that has long run, and its paths are words that redaction has not seen.
        effects.clear();
    }
    crate::redact::event(&mut event);
    // The newline in front closes a line that a full disk cut short.
    let line = format!("\n{}\n", serde_json::to_string(&event)?);
    private_dir(&project.state)?;
    let mut spool = append(&file(project))?;
    // Shared among writers, whose appends are atomic; it keeps out only the coordinator's truncation.
    spool.lock_shared()?;
    if spool.metadata()?.len() + line.len() as u64 > SPOOL_BYTES {
        return Err(io::Error::other("the spool is full"));
    }
    spool.write_all(line.as_bytes())
}

/// The events that wait, oldest first, and the number of bytes that they take.
pub fn read(project: &Project, decode: fn(&[u8]) -> Option<Event>) -> (Vec<Event>, u64) {
    let mut bytes = Vec::new();
    if File::open(file(project))
        .and_then(|mut spool| spool.read_to_end(&mut bytes))
        .is_err()
    {
        return (Vec::new(), 0);
    }
    let events = bytes.split(|&byte| byte == b'\n').filter_map(decode);
    (events.collect(), bytes.len() as u64)
}

/// Empties the spool if it still ends at `length`. Call it once those events are on disk in the store.
pub fn clear(project: &Project, length: u64) {
    if let Ok(spool) = append(&file(project))
        && spool.try_lock().is_ok()
        && spool.metadata().is_ok_and(|found| found.len() == length)
    {
        let _ = spool.set_len(0);
    }
}
