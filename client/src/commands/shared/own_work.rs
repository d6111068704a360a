//! One chat's changes alone, in an index of their own.

use crate::words::phrases::{section, who};
use jkz_git::{Entry, Git, ScratchIndex, disk, mode};
use jkz_proto::text::{ranges, some_of};
use jkz_proto::view::{OwnFile, OwnWork};
use jkz_proto::{Context as _, Failure, Result};

/// An index that holds HEAD and this chat's changes.
pub fn own_index<'a>(git: &'a Git, work: &OwnWork) -> Result<ScratchIndex<'a>> {
    let trusts_modes = git.config(&["--type=bool", "core.fileMode"]).as_deref() != Some("false");
    let index = git.index_of(work.head.as_deref())?;
    let mut entries = Vec::new();
    for file in &work.files {
        let id = match file.mode {
            mode::ABSENT => String::new(),
            mode::LINK => git.store(&content(git, file)?)?,
            _ => git.store_as(file.path.as_str(), &content(git, file)?)?,
        };
        let mode = if trusts_modes || matches!(file.mode, mode::ABSENT | mode::LINK) {
            file.mode
        } else {
            index.entries(&[file.path.as_str()])?.pop().map_or(mode::FILE, |known| known.mode)
        };
        entries.push(Entry { path: file.path.to_string(), mode, id });
    }
    index.update(&entries)?;
    Ok(index)
}

fn content(git: &Git, file: &OwnFile) -> Result<Vec<u8>> {
    match &file.blob {
        Some(id) => git.blob(id),
        None => disk::read(&git.top, file.path.as_str(), file.mode, u64::MAX >> 1).context(file.path.as_str()),
    }
}

pub fn unowned(work: &OwnWork) -> Option<String> {
    (!work.unowned.is_empty()).then(|| {
        format!(
            "Changes that are nobody's stay uncommitted (--include PATH takes them): {}.",
            some_of(&work.unowned, 15)
        )
    })
}

/// Lines that touch cannot be told apart safely, so neither side's are taken alone.
pub fn refuse_tangles(work: &OwnWork) -> Result<()> {
    let rows = work.tangled.iter().take(10).map(|one| {
        format!(
            "{} lines {}: {} and {}",
            one.path,
            ranges(&[one.lines]),
            work.chat.name,
            one.with.as_ref().map_or("changes that are nobody's".into(), who)
        )
    });
    let message = section("these changes overlap or touch others, so they cannot be taken alone", rows);
    if message.is_empty() {
        return Ok(());
    }
    let hint = if work.tangled.iter().any(|one| one.with.is_some()) {
        "move one side's lines apart, or agree to commit both: `git commit PATH`, tried twice, asks the user"
    } else {
        "`jkz commit --include PATH` takes nobody's changes along"
    };
    Err(Failure::no(message.to_string()).hint(hint))
}
