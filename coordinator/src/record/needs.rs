//! Putting the record's files before the rules of needs.

use super::file::{Record, checked_out};
use crate::hub::Hub;
use crate::model::ownership::Opened;
use jkz_git::Reader;
use jkz_proto::reply::ChatRef;
use jkz_proto::reply::{Need, Needed};
use jkz_proto::{RepoFile, RepoPath, Result, WorktreePath};
use jkz_weave::lines::{AuthorId, Weave, replacements};
use jkz_weave::needs::Part;
use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

/// So many files in which only others have changes are searched for what the chosen ones need.
pub const SEARCHED_FILES: usize = 2000;

/// A changed file, and whose changes in it are chosen.
pub struct Changed {
    pub path: RepoPath,
    pub known: Opened,
    pub chosen: BTreeSet<AuthorId>,
    /// Those whose small changes may come along. The user's never do.
    pub lenders: BTreeSet<AuthorId>,
    /// The commit that the changes are to go on has this file.
    pub is_on_branch: bool,
}

impl Changed {
    /// Takes the changes that `commit` has for committed. True if there were any.
    pub fn put_on(&mut self, reader: &Reader, commit: &str) -> Result<bool> {
        let known = &mut self.known;
        let entry = reader.entry(commit, self.path.as_str())?;
        if entry.is_none() || known.ledger.large {
            return Ok(false);
        }
        self.is_on_branch = true;
        let there = checked_out(reader, entry.as_ref(), &known.present)?;
        let (base, runs) = known.weave().with_held(&there.bytes);
        let has_any = *base != *known.base;
        (known.base, known.ledger.runs) = (base.into(), runs);
        Ok(has_any)
    }

    /// Where others have changed lines that the chosen authors had written.
    fn holes(&self, hub: &Hub, worktree: &WorktreePath) -> Vec<Range<usize>> {
        let is_chosen = |author| {
            self.chosen
                .contains(&hub.with(|state| state.ownership.authors.current(author)))
        };
        let mut losses = self.known.ledger.losses.clone();
        losses.retain(|loss| {
            loss.owner.author.is_a_chats() && is_chosen(loss.owner.author) && !is_chosen(loss.by)
        });
        if losses.is_empty() {
            return Vec::new();
        }
        let file = worktree.file(self.path.clone());
        let record = Record::lock(hub, &file);
        let texts = losses.iter().filter_map(|loss| {
            record
                .text(loss.without.text.as_ref())
                .ok()?
                .zip(record.text(loss.with.text.as_ref()).ok()?)
        });
        texts
            .flat_map(|(without, with)| replacements(&without, &with, &self.known.present))
            .collect()
    }

    fn maker(&self) -> Option<AuthorId> {
        let ledger = &self.known.ledger;
        let is_new =
            ledger.committed.is_none() && ledger.present.mode.exists() && !self.is_on_branch;
        let maker = ledger
            .mode_by
            .map_or(AuthorId::NOBODY, |maker| maker.author);
        Some(maker).filter(|maker| {
            is_new
                && !self.chosen.contains(maker)
                && ledger
                    .shares
                    .iter()
                    .all(|share| !self.chosen.contains(&share.author))
        })
    }
}

/// Gives `rule` a part for each file, and a way to ask whether a word occurs anywhere in `commits`.
pub fn with_parts<T>(
    hub: &Hub,
    (worktree, reader): (&WorktreePath, &Reader),
    files: &[Changed],
    commits: &[&str],
    rule: impl FnOnce(&mut [Part], &dyn Fn(&str) -> bool) -> T,
) -> T {
    let weaves: Vec<Weave> = files
        .iter()
        .map(|file| file.known.weave().refined())
        .collect();
    let mut parts = Vec::new();
    for (file, weave) in files.iter().zip(&weaves) {
        let mut part = Part::new(
            &file.path,
            weave.select(|author| file.chosen.contains(&author)),
            &file.lenders,
        );
        (part.maker, part.holes) = (file.maker(), file.holes(hub, worktree));
        parts.push(part);
    }
    let known = RefCell::new(BTreeMap::new());
    let search = |word: &str| {
        !commits.is_empty()
            && reader
                .git()
                .call(&["grep", "-qwFI", "-e", word])
                .args(commits)
                .args(&["--", ":(top)", ":(top,exclude)*.md", ":(top,exclude)*.rst"])
                .succeeds()
    };
    let is_committed = |word: &str| {
        *known
            .borrow_mut()
            .entry(word.to_owned())
            .or_insert_with(|| search(word))
    };
    rule(&mut parts, &is_committed)
}

/// That the changes in `path` need what `author` has in `found_in`.
pub fn need(
    hub: &Hub,
    path: &RepoPath,
    what: Needed,
    found_in: RepoFile,
    author: AuthorId,
) -> Need {
    hub.with(|state| {
        let chat = state.guarded_chat(author).map(|chat| ChatRef {
            on_branch: state.branch_with(&chat.session, &found_in),
            ..chat
        });
        let authors = chat.as_ref().map_or(&[][..], |chat| {
            state.ownership.authors.all_of(&chat.session)
        });
        let sent = state
            .branches
            .sent_by(authors, &found_in.worktree)
            .filter(|sent| sent.paths.contains(&found_in.path));
        let branch = sent.last().map(|sent| sent.branch.clone());
        Need {
            path: path.clone(),
            what,
            found_in: found_in.path,
            chat,
            branch,
        }
    })
}

/// The changed files of a worktree as they are recorded, each with the authors chosen that `is_chosen` accepts. Other chats are lenders.
pub fn all_changed(
    hub: &Hub,
    worktree: &WorktreePath,
    is_chosen: impl Fn(&RepoPath, AuthorId) -> bool,
) -> Result<Vec<Changed>> {
    let files: Vec<RepoFile> = hub.with(|state| {
        let ledgers = state.ownership.ledgers.in_worktree(worktree);
        ledgers
            .filter(|(_, ledger)| !ledger.shares.is_empty())
            .map(|(file, _)| file.clone())
            .collect()
    });
    let mut changed = Vec::new();
    for file in files {
        let Some(known) = Record::lock(hub, &file).open()? else {
            continue;
        };
        let (chosen, mut lenders): (BTreeSet<_>, BTreeSet<_>) = known
            .authors()
            .into_iter()
            .partition(|&author| is_chosen(&file.path, author));
        lenders.retain(|author| author.is_a_chats());
        changed.push(Changed {
            path: file.path,
            known,
            chosen,
            lenders,
            is_on_branch: false,
        });
    }
    Ok(changed)
}
