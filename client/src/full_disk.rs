//! Telling a full disk from other faults. Git and the libraries each report it in words of their own, or not at all.

use jkz_proto::Failure;
use jkz_proto::failure::Kind;
use jkz_system::project::Project;
use std::path::Path;

const SYSTEM_WORDS: [&str; 2] = ["No space left on device", "quota exceeded"];
/// With less than this free, a failure is put down to the disk.
const FULL_BYTES: u64 = 256 << 10;

/// What is free on the volume that holds `path`, or would hold it.
pub fn free_bytes(path: &Path) -> Option<u64> {
    let volume = path
        .ancestors()
        .find_map(|dir| rustix::fs::statvfs(dir).ok())?;
    let is_out_of_inodes = volume.f_files > 0 && volume.f_favail == 0;
    Some(if is_out_of_inodes {
        0
    } else {
        volume.f_bavail * volume.f_frsize
    })
}

pub fn explain(failure: Failure, project: &Project) -> Failure {
    if failure.kind != Kind::Failure {
        return failure;
    }
    let is_full = |dir: &&Path| free_bytes(dir).is_some_and(|free| free < FULL_BYTES);
    let disk = match [project.worktree.as_path(), &project.state]
        .into_iter()
        .find(is_full)
    {
        Some(dir) => format!("the disk that holds {}", dir.display()),
        None if SYSTEM_WORDS
            .iter()
            .any(|words| failure.message.contains(words)) =>
        {
            "the disk".to_owned()
        }
        None => return failure,
    };
    Failure::new(format!("{disk} is full: {}", failure.message))
        .hint("free some space, and run the command again")
}
