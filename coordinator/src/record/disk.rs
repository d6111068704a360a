//! Looking at the user's files.

use crate::hub::Hub;
use crate::model::ownership::encoding::to_record;
use crate::model::ownership::{Content, Stat};
use jkz_git::disk;
use jkz_proto::{RepoFile, RepoPath};

/// The file as it is now. Past `most` bytes a stand-in takes the place of its content.
pub fn look(hub: &Hub, file: &RepoFile, most: u64) -> Option<Content> {
    let top = file.worktree.on_disk();
    let found = disk::inspect(&top, file.path.as_str()).filter(|_| !is_anothers_name(hub, file));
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

pub fn stat(hub: &Hub, file: &RepoFile) -> Stat {
    let found = std::fs::symlink_metadata(file.on_disk()).ok();
    Stat::of(found.filter(|_| !is_anothers_name(hub, file)).as_ref())
}

/// Where the disk ignores case or normalises names, a file that has been renamed is still found by its other name.
/// That name counts as absent, unless it is the one by which git tracks the file.
fn is_anothers_name(hub: &Hub, file: &RepoFile) -> bool {
    if !disk::may_fold(&file.on_disk()) {
        return false;
    }
    let Some(reader) = hub.reader(&file.worktree) else {
        return false;
    };
    let is_tracked = |path: &str| reader.staged(path).is_ok_and(|staged| staged.is_some());
    let is_recorded = |file: &RepoFile| {
        hub.with(|state| {
            state
                .ownership
                .ledgers
                .get(file)
                .map(|ledger| ledger.present.mode.exists())
        })
    };
    if is_tracked(file.path.as_str()) && is_recorded(file) != Some(false) {
        return false;
    }
    let spelt = disk::spelling(&reader.git().top, file.path.as_str())
        .and_then(|path| RepoPath::try_from(path).ok());
    spelt.filter(|path| *path != file.path).is_some_and(|path| {
        is_tracked(path.as_str()) || is_recorded(&file.worktree.file(path)) == Some(true)
    })
}
