//! Which checkpoint is meant, what can be done with it, and how long it stays.

use super::table::{Row, Single, Stored};
use jkz_proto::limits::NAME_BYTES;
use jkz_proto::record::Checkpoint;
use jkz_proto::request::{RestoreMode, Target};
use jkz_proto::text::line;
use jkz_proto::{Refusal, Time, WorktreePath};
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;

/// Orders checkpoints whatever the clock does.
#[derive(Default, Serialize, Deserialize)]
struct Counter(u64);

impl Row for Counter {
    const KEY: &str = "checkpoint-counter";
}

#[derive(Default)]
pub struct Checkpoints(Single<Counter>);

impl Checkpoints {
    pub fn table(&mut self) -> &mut dyn Stored {
        &mut self.0
    }

    pub fn next_sequence(&mut self) -> u64 {
        let counter = self.0.get_mut();
        counter.0 += 1;
        counter.0
    }
}

/// Those of `all` that `word` means, newest first: by id, else by name, else by the start of an id.
pub fn matching(all: &[Checkpoint], word: &str) -> Result<Vec<Checkpoint>, Refusal> {
    let word = line(word, NAME_BYTES);
    let such_that = |test: &dyn Fn(&Checkpoint) -> bool| {
        all.iter()
            .filter(|one| test(one))
            .cloned()
            .collect::<Vec<_>>()
    };
    let ways: [&dyn Fn(&Checkpoint) -> bool; 3] =
        [&|one| one.id == word, &|one| one.name == word, &|one| {
            one.name.to_lowercase() == word.to_lowercase()
        }];
    if let Some(named) = ways
        .into_iter()
        .map(such_that)
        .find(|found| !found.is_empty())
    {
        return Ok(named);
    }
    let begun = such_that(&|one| !word.is_empty() && one.id.starts_with(&word));
    if begun.len() > 1 {
        return Err(Refusal::AmbiguousCheckpoint {
            word,
            found: begun.into_iter().map(|one| (one.id, one.name)).collect(),
        });
    }
    Ok(begun)
}

/// The checkpoint that is meant, and then others of the same name. This worktree's come first.
pub fn find(
    all: &[Checkpoint],
    target: &Target,
    worktree: &WorktreePath,
) -> Result<Vec<Checkpoint>, Refusal> {
    let is_here = |one: &Checkpoint| one.worktree.as_ref() == Some(worktree);
    let named_here: Vec<&Checkpoint> = all
        .iter()
        .filter(|one| is_here(one) && !one.automatic)
        .collect();
    let mut found = match target {
        Target::Named(word) => matching(all, word)?,
        Target::Nth(n) => Vec::from_iter(named_here.get(n.wrapping_sub(1)).copied().cloned()),
    };
    if found.is_empty() {
        let mut known: Vec<&Checkpoint> = all.iter().collect();
        known.sort_by_key(|one| one.automatic);
        let known = known.into_iter().map(|one| one.name.clone()).collect();
        return Err(Refusal::NoSuchCheckpoint {
            target: target.clone(),
            named_here: named_here.len(),
            known,
        });
    }
    found.sort_by_key(|one| !is_here(one));
    Ok(found)
}

/// `has_commit` tells whether this repository has the checkpoint's commit.
pub fn check_possible(
    checkpoint: &Checkpoint,
    mode: RestoreMode,
    in_git: bool,
    has_commit: impl Fn() -> bool,
) -> Result<(), Refusal> {
    let (has_files, checkpoint) = (checkpoint.files.is_some(), checkpoint.name.clone());
    match mode {
        RestoreMode::Code | RestoreMode::OwnCode if !has_files || !in_git => {
            Err(Refusal::NoFilesToRestore {
                checkpoint,
                has_commit: has_commit(),
            })
        }
        RestoreMode::Branch if !has_commit() => Err(Refusal::NoCommitToBranch {
            checkpoint,
            has_files,
        }),
        _ => Ok(()),
    }
}

pub struct Retention {
    pub cutoff: Time,
    /// What is left of the size cap for checkpoints.
    pub bytes: u64,
}

/// The automatic checkpoints among `all`, newest first, that are too old or do not fit.
pub fn expired<'a>(all: &'a [Checkpoint], retention: &Retention) -> Vec<&'a Checkpoint> {
    let (mut expired, mut bytes, mut undoable) = (Vec::new(), 0, BTreeSet::new());
    for (rank, one) in all
        .iter()
        .filter(|one| one.automatic && one.source.is_none())
        .enumerate()
    {
        let trees = one
            .files
            .iter()
            .chain(one.submodules.values().map(|inner| &inner.files));
        bytes += trees.map(|files| files.bytes).sum::<u64>();
        // However large they are, the newest stays, and so does the one that each chat's `jkz undo` needs.
        let is_needed =
            (one.undo.is_some() && undoable.insert((&one.worktree, &one.session))) || rank == 0;
        if one.created_at < retention.cutoff || (bytes > retention.bytes && !is_needed) {
            expired.push(one);
        }
    }
    expired
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::examples::shop;
    use jkz_proto::record::{Trees, Undo};

    fn checkpoint(id: &str, name: &str) -> Checkpoint {
        Checkpoint {
            id: id.into(),
            name: name.into(),
            worktree: Some(shop()),
            ..Checkpoint::default()
        }
    }

    #[test]
    fn a_name_outranks_the_start_of_an_id_and_an_unclear_start_is_refused() {
        let all = [checkpoint("ab12", "Calm"), checkpoint("ab34", "ab1")];
        let ids = |word: &str| {
            matching(&all, word)
                .map(|found| found.into_iter().map(|one| one.id).collect::<Vec<_>>())
        };
        assert_eq!(
            [ids("calm"), ids("ab1")],
            [Ok(vec!["ab12".into()]), Ok(vec!["ab34".into()])]
        );
        assert!(matches!(
            ids("ab"),
            Err(Refusal::AmbiguousCheckpoint { .. })
        ));
        assert!(matches!(
            find(&all, &Target::Nth(3), &shop()),
            Err(Refusal::NoSuchCheckpoint { named_here: 2, .. })
        ));
    }

    #[test]
    fn past_the_cap_the_newest_and_the_one_for_undo_stay() {
        let automatic = |id: &str, undo: Option<Undo>| {
            let files = Some(Trees {
                bytes: 10,
                ..Trees::default()
            });
            Checkpoint {
                automatic: true,
                created_at: Time(5),
                files,
                undo,
                ..checkpoint(id, id)
            }
        };
        let all = [
            automatic("new", None),
            automatic("big", None),
            automatic("undo", Some(Undo::default())),
            checkpoint("n", "n"),
        ];
        let ids = |cutoff| {
            expired(
                &all,
                &Retention {
                    cutoff: Time(cutoff),
                    bytes: 5,
                },
            )
            .into_iter()
            .map(|one| &one.id)
        };
        assert!(ids(0).eq(["big"]));
        assert!(ids(9).eq(["new", "big", "undo"]));
    }
}
