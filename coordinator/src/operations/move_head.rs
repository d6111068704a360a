//! Planning to move HEAD under everyone's uncommitted work. All is worked out in memory, and one conflict stops all.

use super::planner::{Current, Planner, Safety};
use super::returning::Returning;
use crate::hub::RequestContext;
use crate::model::client::Label;
use crate::model::ownership::{Committed, Content, Opened};
use crate::record::file::checked_out;
use jkz_git::{Difference, Entry};
use jkz_proto::reply::{Clash, Plan};
use jkz_proto::request::{Answer, MoveHead};
use jkz_proto::{FileMode, Refusal, RepoPath, Result};
use jkz_weave::breaks_syntax;
use jkz_weave::lines::{self, AuthorId, Owner, Weave, merge_texts};
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

/// So many new files are compared with one that was deleted here, to find where it went.
const COMPARED_FILES: usize = 200;

impl Answer<MoveHead> for RequestContext<'_> {
    fn answer(&self, MoveHead { from, to }: MoveHead) -> Result<Plan> {
        let mut planner = Planner::new(*self)?;
        let git = planner.reader.git().clone();
        let mut differences = git.differences(&from, &to)?;
        // A submodule's folder stays as it is, as it does when git pulls.
        differences.retain(|difference| {
            difference.new.mode != FileMode::Submodule && difference.old_mode != FileMode::Submodule
        });
        differences.sort_by_key(|difference| difference.new.mode != FileMode::Absent);
        let mut files = BTreeMap::new();
        for Difference { new, .. } in &differences {
            files.insert(
                new.path.as_str(),
                (planner.open(&RepoPath::parse(&new.path)?)?, new),
            );
        }
        let may_have_moved = files
            .values()
            .any(|(now, new)| new.mode == FileMode::Absent && now.is_changed());
        let renames = if may_have_moved {
            git.renames(&from, &to)?
        } else {
            BTreeMap::new()
        };

        let (mut done, returning) = (BTreeSet::new(), Returning::to(&planner, &to));
        for (now, new) in differences
            .iter()
            .map(|difference| &files[difference.new.path.as_str()])
        {
            let renamed = renames
                .get(&new.path)
                .and_then(|path| files.get(path.as_str()));
            match renamed.filter(|(there, _)| {
                now.is_changed()
                    && now.mode() != FileMode::Absent
                    && there.mode() == FileMode::Absent
            }) {
                Some((there, new)) => {
                    planner.put(now, Opened::unchanged(&Content::default()), None)?;
                    planner.merge_file(now, there, new, &returning)?;
                    done.insert(&new.path);
                }
                None if done.contains(&new.path) => {}
                None => planner.merge_file(now, now, new, &returning)?,
            }
        }
        if git.head().commit.as_ref() != Some(&from) {
            return Err(Refusal::StillChanging.into());
        }
        if !planner.plan.clashes.is_empty() {
            return Ok(Plan {
                clashes: planner.plan.clashes,
                ..Plan::default()
            });
        }
        planner.finish(Safety {
            name: "pre-pull",
            label: Label::BeforeMove(&to),
            moved_to: Some(to.clone()),
        })
    }
}

impl Planner<'_> {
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
        if self.is_clean(now)? {
            self.write(target, new.mode, new.id.clone(), new.mode != FileMode::Link);
            return Ok(());
        }
        let base = checked_out(&self.reader, entry, &now.known.present)?;
        let merged = match self.moved_here(now, &base)? {
            Some(deleted) => Ok(deleted),
            None => merged(
                &returning.without_sent(now, &base),
                &base,
                now.path.as_str(),
            ),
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

    pub(super) fn clash(&mut self, now: &Current, authors: Vec<(AuthorId, Vec<(u32, u32)>)>) {
        let RequestContext { hub, caller } = self.asked;
        for (author, lines) in authors {
            let chat = hub.with(|state| {
                state
                    .ownership
                    .authors
                    .holder(author)
                    .map(|chat| state.chats.chat_ref(chat))
            });
            let sent_to = hub.with(|state| {
                let authors = state.ownership.authors.all_of(&chat.as_ref()?.session);
                let sent = state
                    .branches
                    .sent_by(authors, &caller.worktree)
                    .filter(|sent| sent.paths.contains(&now.path));
                sent.last().map(|sent| sent.branch.clone())
            });
            let you = chat
                .as_ref()
                .is_some_and(|chat| chat.session == caller.session);
            self.plan.clashes.push(Clash {
                path: now.path.clone(),
                lines,
                chat,
                you,
                sent_to,
            });
        }
    }

    /// If the file has been moved here, plans the commit's change for its new place. Returns its record as deleted.
    fn moved_here(&mut self, now: &Current, base: &Content) -> Result<Option<Opened>> {
        let RequestContext { hub, caller } = self.asked;
        let Some(mover) = now
            .known
            .ledger
            .mode_by
            .filter(|_| now.mode() == FileMode::Absent && base.mode != FileMode::Absent)
        else {
            return Ok(None);
        };
        let new_files: Vec<RepoPath> = hub.with(|state| {
            let new = state
                .ownership
                .ledgers
                .in_worktree(&caller.worktree)
                .filter(|(_, ledger)| ledger.committed.is_none());
            new.map(|(file, _)| file.path.clone())
                .take(COMPARED_FILES)
                .collect()
        });
        for path in new_files {
            let there = self.open(&path)?;
            let (old, new) = (
                lines::split(&now.known.base),
                lines::split(&there.known.present),
            );
            let differing: usize = lines::diff(&old, &new)
                .iter()
                .map(|hunk| hunk.old.len() + hunk.new.len())
                .sum();
            let is_taken = self.plan.steps.iter().any(|step| step.path == path);
            if 2 * differing >= old.len() + new.len() || is_taken {
                continue;
            }
            let Some(text) = merge_texts(&there.known.present, &now.known.base, &base.bytes) else {
                return Ok(None);
            };
            self.put(
                &there,
                there.known.changed_to(
                    text.into(),
                    there.mode(),
                    Owner {
                        inferred: false,
                        ..mover
                    },
                ),
                None,
            )?;
            return Ok(Some(Opened::unchanged(base).changed_to(
                Arc::default(),
                FileMode::Absent,
                mover,
            )));
        }
        Ok(None)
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
