//! Choosing what of a handoff leaves this machine. Whatever is not named here stays.

use super::format::{CODE_BYTES, File, Splice};
use crate::forge::gate::{Finding, Gate};
use crate::own_tree::entries_of;
use jkz_git::{Entry, Reader};
use jkz_proto::body::Body;
use jkz_proto::limits::FILE_BYTES;
use jkz_proto::record::{GitState, Kept, Snapshot, Uncommitted};
use jkz_proto::reply::OwnWork;
use jkz_proto::{Failure, FileMode, Result};
use jkz_weave::lines::{diff, split};

const LFS_POINTER: &[u8] = b"version https://git-lfs";

#[derive(Default)]
pub struct Code {
    pub files: Vec<File>,
    pub bytes: Vec<u8>,
    /// Each with the reason.
    pub left_out: Vec<(String, &'static str)>,
    /// What the gate stops.
    pub findings: Vec<Finding>,
}

/// The chat's changes as git stores them, so that an encrypted file stays encrypted.
pub fn code(gate: &Gate, reader: &Reader, work: &OwnWork) -> Result<Code> {
    let mut code = Code::default();
    let changes_attributes = work
        .files
        .iter()
        .any(|file| file.path.as_str().ends_with(".gitattributes"));
    for new in entries_of(reader, work, &work.files)? {
        let old = match &work.head {
            Some(head) => reader.entry(head, &new.path)?,
            None => None,
        };
        if is_large(reader, &new) || old.as_ref().is_some_and(|old| is_large(reader, old)) {
            code.left_out
                .push((new.path, "it is too large for its lines to have owners"));
            continue;
        }
        let before = match &old {
            Some(old) => content_of(reader, old)?,
            None => Vec::new(),
        };
        let after = content_of(reader, &new)?;
        if let Some(reason) = reason_to_leave_out(reader, &new, &after, changes_attributes)? {
            code.left_out.push((new.path, reason));
        } else if old.as_ref() != Some(&new) {
            code.findings
                .extend(gate.in_file(&new.path, &[&before], &after));
            let splices = code.take_changes(&before, &after);
            code.files.push(File {
                path: new.path,
                from_mode: old.as_ref().map_or(FileMode::Absent, |old| old.mode),
                from: old.map(|old| old.id),
                mode: new.mode,
                splices,
            });
        }
    }
    if code.bytes.len() as u64 > CODE_BYTES {
        Err(too_large())
    } else {
        Ok(code)
    }
}

fn is_large(reader: &Reader, entry: &Entry) -> bool {
    entry.mode != FileMode::Absent && reader.is_larger(&entry.id, FILE_BYTES).unwrap_or(false)
}

fn content_of(reader: &Reader, entry: &Entry) -> Result<Vec<u8>> {
    if entry.mode == FileMode::Absent {
        Ok(Vec::new())
    } else {
        reader.blob(&entry.id)
    }
}

fn reason_to_leave_out(
    reader: &Reader,
    entry: &Entry,
    content: &[u8],
    changes_attributes: bool,
) -> Result<Option<&'static str>> {
    Ok(match reader.filter_of(&entry.path)? {
        _ if content.starts_with(LFS_POINTER) => Some("Git LFS carries it only in a commit"),
        _ if entry.mode == FileMode::Link && content.starts_with(b"/") => {
            Some("it is a link to a path of this machine")
        }
        Some(filter) if !is_set_up(reader, &filter) => {
            Some("its git filter is not set up here, as when git-crypt is locked")
        }
        Some(_) if changes_attributes => {
            Some("it has a git filter, and .gitattributes has uncommitted changes")
        }
        _ => None,
    })
}

fn is_set_up(reader: &Reader, filter: &str) -> bool {
    ["clean", "process"].iter().any(|key| {
        matches!(
            reader.setting(&format!("filter.{filter}.{key}")),
            Ok(Some(_))
        )
    })
}

fn too_large() -> Failure {
    Failure::no(format!(
        "nothing was sent, since the changes are over the limit of {} MiB",
        CODE_BYTES >> 20
    ))
    .hint("commit and push the large files, or give --no-code")
}

impl Code {
    fn take_changes(&mut self, before: &[u8], after: &[u8]) -> Vec<Splice> {
        let (old, new) = (split(before), split(after));
        let length = |lines: &[&[u8]]| lines.iter().map(|line| line.len()).sum::<usize>();
        let (mut splices, mut at, mut next) = (Vec::new(), 0, 0);
        for hunk in diff(&old, &new) {
            let added = new[hunk.new.clone()].concat();
            at += length(&old[next..hunk.old.start]);
            next = hunk.old.start;
            splices.push(Splice {
                at,
                removed: length(&old[hunk.old]),
                added: added.len(),
            });
            self.bytes.extend(added);
        }
        splices
    }
}

/// The handoff without the commands that were run, what was claimed, or any word of others' files. The user's words go
/// only `with_turns`. Outside git there is no `reader`.
pub fn reasoning(
    reader: Option<&Reader>,
    snapshot: &Snapshot,
    own_paths: &[&str],
    with_turns: bool,
) -> Snapshot {
    let snapshot = &if with_turns {
        snapshot.clone()
    } else {
        snapshot.without_prompts()
    };
    // Even the hashes of such a file's lines say too much.
    let is_open = |path: &str| {
        reader.is_none_or(|reader| {
            reader.is_ignored(path).is_ok_and(|is| !is)
                && reader.has_filter(path).is_ok_and(|has| !has)
        })
    };
    let open_ones = |places: &[Kept]| {
        places
            .iter()
            .filter(|kept| is_open(&kept.path))
            .cloned()
            .collect::<Vec<_>>()
    };
    let mut body = Body {
        background: Vec::new(),
        ..snapshot.body.clone()
    };
    body.paths_to_keep.retain(|kept| is_open(&kept.path));
    let uncommitted = |path: &&str| Uncommitted {
        path: path.to_string(),
        status: " M".into(),
        sha256: None,
    };
    let git = |git: &GitState| GitState {
        uncommitted: own_paths.iter().map(uncommitted).collect(),
        more: 0,
        ..git.clone()
    };
    Snapshot {
        token: snapshot.token.clone(),
        chat: snapshot.chat.clone(),
        saved_at: snapshot.saved_at,
        goal: snapshot.goal.clone(),
        git: snapshot.git.as_ref().map(git),
        kept: open_ones(&snapshot.kept),
        edited: open_ones(&snapshot.edited)
            .into_iter()
            .filter(|kept| own_paths.contains(&kept.path.as_str()))
            .collect(),
        crons: snapshot.crons.clone(),
        compaction: snapshot.compaction.clone(),
        suggested: snapshot.suggested.clone(),
        body,
        ..Snapshot::default()
    }
}
