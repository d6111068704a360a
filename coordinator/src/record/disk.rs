//! Looking at the user's files.

use crate::model::ownership::encoding::to_record;
use crate::model::ownership::{Content, Stat};
use jkz_git::disk;
use jkz_proto::RepoFile;

/// The file as it is now. Past `most` bytes a stand-in takes the place of its content.
pub fn look(file: &RepoFile, most: u64) -> Option<Content> {
    let top = file.worktree.on_disk();
    let found = disk::inspect(&top, file.path.as_str());
    let (mode, stat) = (disk::mode_of(found.as_ref()), Stat::of(found.as_ref()));
    let content = if stat.size > most {
        Content::too_large(mode, format_args!("{} {}", stat.size, stat.changed.0))
    } else {
        Content::new(
            mode,
            to_record(disk::read(&top, file.path.as_str(), mode, most).ok()?),
        )
    };
    Some(Content {
        stat: Some(stat),
        ..content
    })
}

pub fn stat(file: &RepoFile) -> Stat {
    Stat::of(std::fs::symlink_metadata(file.on_disk()).ok().as_ref())
}
