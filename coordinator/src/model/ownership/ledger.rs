//! The record of one file's uncommitted changes.

use super::texts::TextId;
use crate::model::stamp::Stamp;
use crate::model::table::Row;
use jkz_git::Entry;
use jkz_proto::{CommitId, FileMode, RepoPath, Time};
use jkz_weave::lines::{AuthorId, Owner, Run};
use serde::{Deserialize, Serialize};
use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::sync::Arc;

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Ledger {
    /// Tells this spell of changes from a later one in the same file.
    #[serde(rename = "born")]
    pub generation: u64,
    /// The commit that `base` was read from, and what that has at this path.
    pub head: Option<CommitId>,
    pub committed: Option<Committed>,
    /// How long HEAD's reflog was when the file was last looked at.
    pub reflog: u64,
    /// The committed file as a checkout writes it.
    pub base: Version,
    pub present: Version,
    /// None if the disk may not hold `present`.
    pub stat: Option<Stat>,
    /// How `base` became `present`, and who did each part.
    pub runs: Vec<Run>,
    /// Who made or deleted the file, or changed its mode.
    pub mode_by: Option<Owner>,
    /// What the runs come to, for rules that have no texts at hand.
    pub shares: Vec<Share>,
    pub losses: Vec<Loss>,
    /// All who have changed a file that is owned whole, if they are several.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub writers: Vec<AuthorId>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub moved: Option<Moved>,
    /// Too large for its content to be kept; the versions hold stand-ins.
    pub large: bool,
}

/// A new file is a committed one that has been moved or copied. Its `base` has that one's text, and no mode.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Moved {
    pub from: RepoPath,
    pub committed: Committed,
    pub is_copy: bool,
    /// The old path is empty on disk and still committed, so its removal is a part of this change.
    pub has_left: bool,
}

impl Row for Ledger {
    const KEY: &str = "ledger/";
}

/// Whose a file's changes were at one moment. It keeps no text: the committed one is in git, and whoever stores this
/// stores the other.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Owners {
    pub committed: Option<Committed>,
    pub base: Version,
    pub present: Version,
    pub runs: Vec<Run>,
    pub mode_by: Option<Owner>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub moved: Option<Moved>,
}

impl Owners {
    pub fn of(ledger: &Ledger) -> Self {
        Self {
            committed: ledger.committed.clone(),
            base: ledger.base.clone(),
            present: ledger.present.clone(),
            runs: ledger.runs.clone(),
            mode_by: ledger.mode_by,
            moved: ledger.moved.clone(),
        }
    }
}

impl Ledger {
    /// The committed path that the file has been moved away from.
    pub fn old_path(&self) -> Option<&RepoPath> {
        Some(&self.moved.as_ref().filter(|moved| moved.has_left)?.from)
    }

    /// Every text that it names, once for each time.
    pub fn texts(&self) -> impl Iterator<Item = &TextId> {
        self.base
            .text
            .iter()
            .chain(&self.present.text)
            .chain(self.losses.iter().flat_map(Loss::texts))
    }

    pub fn is_owned(&self) -> bool {
        self.shares.iter().any(|share| share.author.is_a_chats())
    }

    pub fn is_empty(&self) -> bool {
        self.shares.is_empty() && self.losses.is_empty()
    }

    /// Whether it speaks of a file with this stat, under this commit.
    pub fn is_current(&self, stat: Stat, head: Option<&CommitId>) -> bool {
        self.stat == Some(stat) && self.head.as_ref() == head
    }
}

/// A file in a commit: git's mode and the id of its blob.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Committed {
    pub mode: FileMode,
    pub id: String,
}

impl Committed {
    /// None for an entry that stands for no file.
    pub fn of(entry: &Entry) -> Option<Self> {
        entry.mode.exists().then(|| Self {
            mode: entry.mode,
            id: entry.id.clone(),
        })
    }

    pub fn entry(this: Option<&Self>, path: &RepoPath) -> Entry {
        let (mode, id) = this
            .map(|this| (this.mode, this.id.clone()))
            .unwrap_or_default();
        Entry {
            path: path.to_string(),
            mode,
            id,
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Version {
    pub mode: FileMode,
    /// None for no content.
    pub text: Option<TextId>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Stat {
    pub changed: Stamp,
    pub size: u64,
    pub inode: u64,
}

impl Stat {
    /// All zero for a file that is not there.
    pub fn of(found: Option<&Metadata>) -> Self {
        match found {
            Some(found) if !found.is_dir() => Self {
                changed: Stamp::changed(found),
                size: found.len(),
                inode: found.ino(),
            },
            _ => Self::default(),
        }
    }

    pub fn exists(&self) -> bool {
        *self != Self::default()
    }
}

/// A file at one moment.
#[derive(Clone, Default)]
pub struct Content {
    pub mode: FileMode,
    pub bytes: Arc<[u8]>,
    pub stat: Option<Stat>,
    pub large: bool,
}

impl Content {
    pub fn new(mode: FileMode, bytes: impl Into<Arc<[u8]>>) -> Self {
        Self {
            mode,
            bytes: bytes.into(),
            ..Self::default()
        }
    }

    /// Stands for a file that is too large to keep. `identity` tells it from other such files.
    pub fn too_large(mode: FileMode, identity: std::fmt::Arguments) -> Self {
        Self {
            large: true,
            ..Self::new(mode, format!("\0large {identity}").into_bytes())
        }
    }

    pub fn is_same(&self, other: &Self) -> bool {
        self.mode == other.mode && self.bytes == other.bytes
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Share {
    pub author: AuthorId,
    pub lines: Vec<(u32, u32)>,
    pub inferred: bool,
}

/// A change that left the file. Merging the step from `without` to `with` puts it back.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Loss {
    pub owner: Owner,
    /// Whose call removed it.
    #[serde(default)]
    pub by: AuthorId,
    pub without: Version,
    pub with: Version,
    /// The committed file, and that with this owner's changes alone. It is kept if what stood around them has gone too.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub alone: Vec<Version>,
    /// The weave of that committed file and `with`. It is kept if a line that went had words of several owners.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub runs: Vec<Run>,
    pub at: Time,
    /// Its own chat's command did it, or a command only reworded it. Nobody is told, and it is recovered only by name.
    pub quiet: bool,
}

impl Loss {
    pub fn texts(&self) -> impl Iterator<Item = &TextId> {
        [&self.without, &self.with]
            .into_iter()
            .chain(&self.alone)
            .flat_map(|version| &version.text)
    }
}
