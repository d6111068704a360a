//! Planning to move HEAD under everyone's uncommitted work. All is worked out in memory, and one conflict stops all.

use super::plan::LedgerUpdate;
use super::planner::{Current, Planner};
use super::returning::Returning;
use crate::model::operations::{FileState, RefStep};
use crate::model::ownership::{Committed, Content, Opened};
use crate::record::file::checked_out;
use jkz_git::Merging;
use jkz_git::{Difference, Entry};
use jkz_proto::{CommitId, FileMode, RepoPath, Result};
use jkz_weave::breaks_syntax;
use jkz_weave::lines::{self, AuthorId, Owner, Weave, merge_texts};
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

impl Planner<'_> {
    /// Plans the move of HEAD, with the files and the index. `is_own` is as in [`RefStep`].
    pub fn move_head(&mut self, from: &CommitId, to: &CommitId, is_own: bool) -> Result<()> {
        self.refuse_mid_operation()?;
        let mut differences = self.reader.git().differences(from, to)?;
        for Difference {
            old_mode,
            old_id,
            new,
        } in &differences
        {
            let old = Entry {
                mode: *old_mode,
                id: old_id.clone(),
                ..new.clone()
            };
            self.stage_change(&old, new)?;
        }
        // A submodule's folder stays as it is, as it does when git pulls.
        differences.retain(|one| {
            one.new.mode != FileMode::Submodule && one.old_mode != FileMode::Submodule
        });
        differences.sort_by_key(|one| one.new.mode.exists());
        self.merge_files(from, to, &differences)?;
        self.part.branch = Some(RefStep {
            name: self.part.head.ref_name(),
            from: Some(from.clone()),
            to: Some(to.clone()),
            is_own,
        });
        Ok(())
    }

    fn merge_files(
        &mut self,
        from: &CommitId,
        to: &CommitId,
        differences: &[Difference],
    ) -> Result<()> {
        let mut files = BTreeMap::new();
        for Difference { new, .. } in differences {
            let now = self.open(&RepoPath::parse(&new.path)?)?;
            files.insert(new.path.as_str(), (now, new));
        }
        let may_have_moved = files
            .values()
            .any(|(now, new)| !new.mode.exists() && now.is_changed());
        let renames = if may_have_moved {
            self.reader.git().renames(from, to)?
        } else {
            BTreeMap::new()
        };

        let returning = Returning::between(self, from, to);
        let mut done = BTreeSet::new();
        for (now, new) in differences.iter().map(|one| &files[one.new.path.as_str()]) {
            let renamed = renames
                .get(&new.path)
                .and_then(|path| files.get(path.as_str()));
            match renamed {
                Some((there, new))
                    if now.is_changed() && now.mode().exists() && !there.mode().exists() =>
                {
                    self.put(now, Opened::unchanged(&Content::default()), None)?;
                    self.merge_file(now, there, new, &returning)?;
                    done.insert(&new.path);
                }
                _ if done.contains(&new.path) => {}
                _ => self.merge_file(now, now, new, &returning)?,
            }
        }
        let is_pulled = |path: &str| files.contains_key(path);
        for path in returning
            .merged_paths()
            .into_iter()
            .filter(|path| !is_pulled(path.as_str()))
        {
            let now = self.open(path)?;
            if let Some(entry) = self.committed(path)?.filter(|_| now.is_changed()) {
                self.merge_file(&now, &now, &entry, &returning)?;
            }
        }
        Ok(())
    }

    /// Plans for `target` to hold the commit's `new` entry, with the changes of `now`. The two differ after a rename.
    fn merge_file(
        &mut self,
        now: &Current,
        target: &Current,
        new: &Entry,
        returning: &Returning,
    ) -> Result<()> {
        let entry = (new.mode != FileMode::Absent).then_some(new);
        if entry.is_some() && self.is_blocked(&target.path) {
            self.clash(now, vec![(AuthorId::NOBODY, Vec::new())]);
            return Ok(());
        }
        if self.is_clean(now)? && !returning.was_taken_back(now) {
            return self.write(target, FileState::of_entry(new), LedgerUpdate::Clean);
        }
        let base = checked_out(&self.reader, entry, &now.known.present)?;
        let merged = match self.moved_here(now, new, &base)? {
            Some(deleted) => Ok(deleted),
            None => self.merged_as_declared(
                &returning.without_sent(now, &base).moved_back(),
                &base,
                now.path.as_str(),
            )?,
        };
        match merged {
            Ok(mut after) => {
                after.ledger.committed = entry.map(|entry| Committed {
                    mode: entry.mode,
                    id: entry.id.clone(),
                });
                self.put(target, after, None)
            }
            Err(clashes) => {
                self.clash(
                    now,
                    clashes
                        .into_iter()
                        .map(|clash| (clash.author, clash.lines))
                        .collect(),
                );
                Ok(())
            }
        }
    }

    /// Like [`merged`], unless the file's `merge` attribute says otherwise.
    fn merged_as_declared(
        &self,
        known: &Opened,
        base: &Content,
        path: &str,
    ) -> Result<std::result::Result<Opened, Vec<lines::Clash>>> {
        let (git, by_lines) = (self.reader.git(), merged(known, base, path));
        if [&known.base, &base.bytes].contains(&&known.present) || known.base == base.bytes {
            return Ok(by_lines);
        }
        let has_lines = [known.ledger.base.mode, known.ledger.present.mode, base.mode]
            .iter()
            .all(|mode| matches!(mode, FileMode::File | FileMode::Executable));
        Ok(match self.reader.merging(path)? {
            Merging::Union if by_lines.is_err() && has_lines && !known.ledger.large => {
                let (text, _) =
                    git.merge_text([&base.bytes, &known.base, &known.present], &["--union"])?;
                Ok(known
                    .changed_to(text.into(), known.ledger.present.mode, Owner::NOBODY)
                    .rebased(None, base))
            }
            Merging::Never => Err(known
                .authors()
                .into_iter()
                .map(|author| lines::Clash {
                    author,
                    lines: Vec::new(),
                })
                .collect()),
            _ => by_lines,
        })
    }

    fn is_clean(&self, now: &Current) -> Result<bool> {
        if !now.is_changed() {
            return Ok(true);
        }
        // Git knows best of a large file, of one that its filters change, and of one that a sparse checkout leaves out.
        let Opened { ledger, .. } = &*now.known;
        let may_be_clean = ledger.committed.is_some() && (ledger.large || !ledger.is_owned());
        let is_listed = || {
            self.reader
                .git()
                .status_by(|call| call.paths(&[now.path.as_str()]))
                .map(|status| !status.dirty.is_empty())
        };
        let is_hidden = || {
            self.reader
                .git()
                .call(&["ls-files", "-v"])
                .paths(&[now.path.as_str()])
                .line()
                .map(|row| !row.starts_with('H'))
        };
        Ok(may_be_clean && !is_listed()? && (now.mode() == FileMode::Absent || !is_hidden()?))
    }

    /// If the file has been moved here, plans the commit's change for its new place. Returns its record as deleted.
    fn moved_here(&mut self, now: &Current, new: &Entry, base: &Content) -> Result<Option<Opened>> {
        let Some(mover) = now.known.ledger.mode_by else {
            return Ok(None);
        };
        if now.mode().exists() || !base.mode.exists() {
            return Ok(None);
        }
        let deleted = Opened::unchanged(base).changed_to(Arc::default(), FileMode::Absent, mover);
        let moves = self
            .hub
            .with(|state| state.ownership.ledgers.moves_in(&self.part.worktree));
        if let Some(path) = moves.get(&now.path) {
            let there = self.open(path)?;
            let Ok(mut after) = merged(&there.known.moved_back(), base, path.as_str()) else {
                return Ok(None);
            };
            after.ledger.committed = Committed::of(new);
            let after = after.moved_from(
                &now.path,
                there.known.ledger.mode_by.unwrap_or(mover),
                false,
            );
            self.put(&there, after, None)?;
            return Ok(Some(deleted));
        }
        let Some(there) = self.moved_to(now, &now.known.base)? else {
            return Ok(None);
        };
        let Some(text) = merge_texts(&there.known.present, &now.known.base, &base.bytes) else {
            return Ok(None);
        };
        let owner = Owner {
            inferred: false,
            ..mover
        };
        self.put(
            &there,
            there.known.changed_to(text.into(), there.mode(), owner),
            None,
        )?;
        Ok(Some(deleted))
    }
}

/// The record once the committed file is `base`.
fn merged(
    known: &Opened,
    base: &Content,
    path: &str,
) -> std::result::Result<Opened, Vec<lines::Clash>> {
    let (mut ledger, weave) = (known.ledger.clone(), known.weave());
    let whole_file = || {
        let mut authors: BTreeSet<AuthorId> = weave.shares().into_keys().collect();
        authors.extend(known.ledger.mode_by.map(|owner| owner.author));
        authors
            .into_iter()
            .map(|author| lines::Clash {
                author,
                lines: Vec::new(),
            })
            .collect()
    };
    let (old, here, new) = (ledger.base.mode, ledger.present.mode, base.mode);
    let is_same = known.present == base.bytes;
    if known.present == known.base && old == here {
        return Ok(Opened::unchanged(base));
    }
    // A file that is made or deleted on one side merges with nothing but the same on the other.
    let exists = [old, here, new].map(|mode| mode != FileMode::Absent);
    let is_link = [old, here, new].contains(&FileMode::Link);
    if (is_same && exists[1] != exists[2])
        || (!is_same && (exists != [true; 3] || is_link || ledger.large))
    {
        return Err(whole_file());
    }
    let (present, runs) = if is_same {
        (base.bytes.to_vec(), Weave::clean(&base.bytes).runs())
    } else {
        weave.merge(&base.bytes)?
    };
    if !is_same && breaks_syntax(path, &present, [&known.present, &base.bytes]) {
        return Err(whole_file());
    }
    (ledger.runs, ledger.base.mode, ledger.present.mode) =
        (runs, new, if here == old { new } else { here });
    Opened::new(ledger, base.bytes.clone(), present.into()).ok_or_else(whole_file)
}
