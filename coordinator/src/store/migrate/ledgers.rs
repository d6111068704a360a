//! Format 1 kept a ledger's texts as git blobs, and counted its runs in lines. Format 2 has files, and counts bytes.

use super::read_all;
use crate::model::ownership::{Committed, Ledger, Loss, Share, Stat, TextChanges, TextId, Version};
use crate::model::table::Row;
use crate::store::Store;
use crate::store::versions::VersionFiles;
use jkz_git::{Git, Reader};
use jkz_proto::{CommitId, FileMode, Result, Time};
use jkz_system::project::Project;
use jkz_weave::lines::{AuthorId, Mark, Owner, Run, split};
use serde::Deserialize;
use std::collections::BTreeSet;
use std::sync::Arc;

#[derive(Deserialize)]
struct OldLedger {
    born: u64,
    head: Option<CommitId>,
    /// The mode in octal, a space and the blob's id.
    committed: Option<String>,
    reflog: u64,
    base: OldVersion,
    present: OldVersion,
    stat: Option<Stat>,
    runs: Vec<(OldMark, u32)>,
    mode_by: Option<OldOwner>,
    shares: Vec<OldShare>,
    losses: Vec<OldLoss>,
    large: bool,
}

#[derive(Deserialize)]
struct OldVersion {
    mode: FileMode,
    /// Empty for no content.
    blob: String,
}

#[derive(Clone, Copy, Deserialize)]
struct OldOwner {
    hand: AuthorId,
    inferred: bool,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "snake_case")]
enum OldMark {
    Kept,
    Added(OldOwner),
    Removed(OldOwner),
}

#[derive(Deserialize)]
struct OldShare {
    hand: AuthorId,
    lines: Vec<(u32, u32)>,
    inferred: bool,
}

#[derive(Deserialize)]
struct OldLoss {
    owner: OldOwner,
    without: OldVersion,
    with: OldVersion,
    at: Time,
    own: bool,
}

impl From<OldOwner> for Owner {
    fn from(OldOwner { hand, inferred }: OldOwner) -> Self {
        Self {
            inferred,
            ..Self::seen(hand)
        }
    }
}

impl OldLedger {
    fn versions(&self) -> impl Iterator<Item = &OldVersion> {
        [&self.base, &self.present].into_iter().chain(
            self.losses
                .iter()
                .flat_map(|loss| [&loss.without, &loss.with]),
        )
    }
}

pub fn move_versions_out_of_git(project: &Project, store: &Store, git: Git) -> Result<()> {
    let ledgers = read_all::<OldLedger>(store, Ledger::KEY)?;
    if ledgers.is_empty() {
        return Ok(());
    }
    let named = ledgers
        .iter()
        .flat_map(|(_, ledger)| ledger.versions())
        .map(|version| version.blob.clone());
    let existing = git
        .existing(named.filter(|blob| !blob.is_empty()))?
        .into_iter()
        .collect();
    let (blobs, files) = (
        Blobs {
            reader: Reader::new(git),
            existing,
        },
        VersionFiles::of(project),
    );
    for (key, old) in ledgers {
        let mut texts = TextChanges::default();
        let ledger = convert(old, &blobs, &mut texts)?;
        texts.sync = ledger
            .losses
            .iter()
            .flat_map(Loss::texts)
            .cloned()
            .collect();
        files.add(&texts)?;
        store.put(format!("{}{key}", Ledger::KEY), &ledger);
    }
    Ok(())
}

struct Blobs {
    reader: Reader,
    existing: BTreeSet<String>,
}

impl Blobs {
    /// A blob that git has lost gives a version whose file is missing, which is what a lost text is in format 2.
    fn version(&self, old: &OldVersion, texts: &mut TextChanges) -> Result<(Version, Arc<[u8]>)> {
        if !self.existing.contains(&old.blob) {
            let lost = if old.blob.is_empty() {
                None
            } else {
                TextId::try_from(old.blob.clone()).ok()
            };
            return Ok((
                Version {
                    mode: old.mode,
                    text: lost,
                },
                Arc::default(),
            ));
        }
        let bytes: Arc<[u8]> = self.reader.blob(&old.blob)?.into();
        let text = TextId::of(&bytes);
        texts
            .write
            .extend(text.clone().map(|id| (id, bytes.clone())));
        Ok((
            Version {
                mode: old.mode,
                text,
            },
            bytes,
        ))
    }
}

fn convert(old: OldLedger, blobs: &Blobs, texts: &mut TextChanges) -> Result<Ledger> {
    let (base, base_bytes) = blobs.version(&old.base, texts)?;
    let (present, present_bytes) = blobs.version(&old.present, texts)?;
    let mut losses = Vec::new();
    for loss in old.losses {
        let (without, with) = (
            blobs.version(&loss.without, texts)?.0,
            blobs.version(&loss.with, texts)?.0,
        );
        losses.push(Loss {
            runs: Vec::new(),
            alone: Vec::new(),
            owner: loss.owner.into(),
            without,
            with,
            at: loss.at,
            quiet: loss.own,
            by: AuthorId::NOBODY,
        });
    }
    let committed = old.committed.as_deref().and_then(|entry| {
        let (mode, id) = entry.split_once(' ')?;
        Some(Committed {
            mode: FileMode::from_octal(mode),
            id: id.to_owned(),
        })
    });
    let share = |OldShare {
                     hand,
                     lines,
                     inferred,
                 }| Share {
        author: hand,
        lines,
        inferred,
    };
    Ok(Ledger {
        generation: old.born,
        head: old.head,
        committed,
        reflog: old.reflog,
        base,
        present,
        stat: old.stat,
        runs: in_bytes(&old.runs, &base_bytes, &present_bytes),
        mode_by: old.mode_by.map(Owner::from),
        shares: old.shares.into_iter().map(share).collect(),
        losses,
        writers: Vec::new(),
        moved: None,
        large: old.large,
    })
}

fn in_bytes(runs: &[(OldMark, u32)], base: &[u8], present: &[u8]) -> Vec<Run> {
    let (mut base, mut present) = (split(base).into_iter(), split(present).into_iter());
    let length = |lines: &mut dyn Iterator<Item = &[u8]>, count: u32| -> u32 {
        lines
            .take(count as usize)
            .map(|line| line.len() as u32)
            .sum()
    };
    let convert = |&(mark, count): &(OldMark, u32)| match mark {
        OldMark::Kept => {
            length(&mut base, count);
            (Mark::Kept, length(&mut present, count))
        }
        OldMark::Added(owner) => (Mark::Added(owner.into()), length(&mut present, count)),
        OldMark::Removed(owner) => (Mark::Removed(owner.into()), length(&mut base, count)),
    };
    runs.iter().map(convert).collect()
}
