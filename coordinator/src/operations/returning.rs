//! What chats sent to branches, as it comes back with a pull.

use super::planner::{Current, Planner};
use crate::hub::Hub;
use crate::model::ownership::{Content, Opened};
use crate::record::file::checked_out;
use crate::record::merged::is_merged;
use jkz_git::Reader;
use jkz_proto::reply::Sent;
use jkz_proto::{FileMode, RepoPath, Result, WorktreePath};
use jkz_weave::lines::{AuthorId, Owner, lies_between, merge_texts, split};
use std::cell::OnceCell;
use std::collections::BTreeSet;
use std::sync::Arc;

/// Many changes bring such a line, so it tells nothing of one branch.
const IMPORTING: [&str; 5] = ["import ", "from ", "use ", "using ", "#include"];

/// So many compound names of a branch are looked up in the commit.
const NAMES: usize = 16;

pub struct Returning<'a> {
    hub: &'a Hub,
    worktree: WorktreePath,
    reader: Arc<Reader>,
    from: &'a str,
    to: &'a str,
    /// The chats that still have changes in the checkout.
    working: BTreeSet<AuthorId>,
    /// Each with whether the commit `to` has its branch merged.
    sent: Vec<(AuthorId, Sent, OnceCell<bool>)>,
}

impl<'a> Returning<'a> {
    pub fn between(planner: &Planner<'a>, from: &'a str, to: &'a str) -> Self {
        let working = planner.hub.with(|state| {
            let ledgers = state.ownership.ledgers.in_worktree(&planner.part.worktree);
            ledgers
                .flat_map(|(_, ledger)| &ledger.shares)
                .map(|share| state.ownership.authors.current(share.author))
                .collect()
        });
        let sent = planner.hub.with(|state| {
            let here = state.branches.sent_from(&planner.part.worktree).into_iter();
            here.map(|(author, sent)| {
                (
                    state.ownership.authors.current(author),
                    sent.clone(),
                    OnceCell::new(),
                )
            })
            .collect()
        });
        Self {
            hub: planner.hub,
            worktree: planner.part.worktree.clone(),
            reader: planner.reader.clone(),
            from,
            to,
            working,
            sent,
        }
    }

    /// The remote's branch may have commits of a reviewer on top.
    fn is_merged(&self, sent: &Sent) -> bool {
        let git = self.reader.git();
        let Some(tip) = git.commit_of(&format!("refs/heads/{}", sent.branch)) else {
            return false;
        };
        let pushed = || {
            git.commit_of(&format!("{}@{{upstream}}", sent.branch))
                .filter(|pushed| *pushed != tip)
        };
        let follows_itself = || {
            git.config(&[&format!("branch.{}.merge", sent.branch)])
                == Some(format!("refs/heads/{}", sent.branch))
        };
        is_merged(&self.reader, &tip, self.to)
            || pushed().is_some_and(|pushed| {
                follows_itself()
                    && git.is_ancestor(&tip, &pushed)
                    && is_merged(&self.reader, &pushed, self.to)
            })
            || self.brings_the_lines_of(sent).unwrap_or(false)
    }

    /// Where a reviewer has moved them, and their branch is gone from the remote, only the lines themselves can tell.
    fn brings_the_lines_of(&self, sent: &Sent) -> Result<bool> {
        let added = |from: &str, to: &str| -> Result<BTreeSet<String>> {
            let rows = self
                .reader
                .git()
                .call(&["diff-tree", "-r", "-p", "-U0", from, to])
                .lines()?;
            let lines = rows
                .iter()
                .filter(|row| !row.starts_with("+++"))
                .filter_map(|row| row.strip_prefix('+'));
            let is_telling = |line: &&str| {
                line.contains(char::is_alphanumeric)
                    && !IMPORTING.iter().any(|word| line.starts_with(word))
            };
            Ok(lines
                .map(str::trim)
                .filter(is_telling)
                .map(str::to_owned)
                .collect())
        };
        let own = added(&sent.start, sent.own_tree.as_ref().unwrap_or(&sent.tree))?;
        let theirs = added(self.from, self.to)?;
        let arrived = own.intersection(&theirs).count();
        let subjects = |range: String| {
            self.reader
                .git()
                .call(&["log", "--no-show-signature", "--format=%s", &range, "--"])
                .lines()
                .unwrap_or_default()
        };
        let is_named = || {
            let upstream = subjects(format!("{}..{}", self.from, self.to));
            subjects(format!("{}..refs/heads/{}", sent.start, sent.branch))
                .iter()
                .any(|own| {
                    upstream
                        .iter()
                        .any(|theirs| theirs == own || theirs.starts_with(&format!("{own} (#")))
                })
        };
        Ok((arrived > 1 && 4 * arrived >= 3 * own.len())
            || (arrived > 0 && 2 * arrived >= own.len() && is_named())
            || self.brings_the_words_of(&own, &theirs))
    }

    /// Whether nearly all words of `own` are among `theirs`, with a name that the project did not have before.
    fn brings_the_words_of(&self, own: &BTreeSet<String>, theirs: &BTreeSet<String>) -> bool {
        let [own, theirs] = [own, theirs].map(|lines| {
            let words = lines
                .iter()
                .flat_map(|line| line.split(|c: char| !c.is_alphanumeric() && c != '_'));
            BTreeSet::from_iter(words.filter(|word| !word.is_empty()))
        });
        let is_new = |word: &&str| {
            !self
                .reader
                .git()
                .call(&["grep", "-qwFI", "-e", word, self.from, "--"])
                .succeeds()
        };
        let names = || {
            own.iter()
                .copied()
                .filter(|word| word.contains('_') || word.chars().skip(1).any(char::is_uppercase))
        };
        let new_names = || Vec::from_iter(names().take(NAMES).filter(is_new));
        own.len() > 3
            && 4 * own.intersection(&theirs).count() >= 3 * own.len()
            && Some(new_names()).is_some_and(|names| {
                !names.is_empty() && names.iter().all(|name| theirs.contains(name))
            })
    }

    /// The files of the branches that have been merged. A reviewer may have moved their lines to other files.
    pub fn merged_paths(&self) -> BTreeSet<&RepoPath> {
        let merged = self
            .sent
            .iter()
            .filter(|(_, sent, merged)| *merged.get_or_init(|| self.is_merged(sent)));
        merged.flat_map(|(_, sent, _)| &sent.paths).collect()
    }

    /// Whether a chat that is still at work has itself taken all of its sent lines out of this file again.
    pub fn was_taken_back(&self, now: &Current) -> bool {
        self.sent.iter().any(|(author, sent, _)| {
            sent.paths.contains(&now.path) && self.has_taken_back(*author, sent, now)
        })
    }

    fn has_taken_back(&self, author: AuthorId, sent: &Sent, now: &Current) -> bool {
        let mut losses = now.known.ledger.losses.iter();
        let file = self.worktree.file(now.path.clone());
        let has_edited_since = self.hub.with(|state| {
            state.ownership.touches.last_by(&file, author) > state.branches.sent_at(sent)
        });
        has_edited_since
            && self.working.contains(&author)
            && losses.all(|loss| loss.owner.author != author || loss.by == author)
    }

    /// The file's record, against a committed text that has the sent lines which have come back in `base`. Whatever
    /// either side has done to them since is then a change to those lines, and no rival of them.
    pub fn without_sent(&self, now: &Current, base: &Content) -> Opened {
        let mut known: Opened = (*now.known).clone();
        let has_lines = |author: AuthorId| {
            now.known
                .ledger
                .shares
                .iter()
                .any(|share| share.author == author)
        };
        for (author, sent, merged) in self.sent.iter().filter(|(author, sent, _)| {
            sent.paths.contains(&now.path)
                && (has_lines(*author) || self.has_taken_back(*author, sent, now))
        }) {
            let text_in = |tree: &str| {
                // Git may have pruned the tree by now.
                let entry = self.reader.entry(tree, now.path.as_str()).ok()?;
                checked_out(&self.reader, entry.as_ref(), &known.present).ok()
            };
            let with_change = |old: &str, new: &str| {
                let (old, new) = (text_in(old)?, text_in(new)?);
                let mode = if old.mode == new.mode {
                    known.ledger.base.mode
                } else {
                    new.mode
                };
                Some((merge_texts(&known.base, &old.bytes, &new.bytes)?, mode))
            };
            let has_come_back =
                |(text, _): &(Vec<u8>, FileMode)| lies_between(&known.base, text, &base.bytes);
            let on_branch = with_change(&sent.start, &sent.tree).filter(|found| {
                has_come_back(found) || *merged.get_or_init(|| self.is_merged(sent))
            });
            let Some((text, mode)) =
                on_branch.or_else(|| with_change(&sent.head, &sent.view).filter(has_come_back))
            else {
                continue;
            };
            let own = known.weave().select(|owner| owner == *author).content();
            let is_as_sent = || {
                let (head, view) = (text_in(&sent.head)?, text_in(&sent.view)?);
                Some(*merge_texts(&own, &known.base, &head.bytes)? == *view.bytes)
            };
            // A merge may have put them on the other side of a neighbour's. That order is then the commit's change.
            let is_reordered =
                sorted_lines(&own) == sorted_lines(&text) && is_as_sent() == Some(true);
            let text = if is_reordered { own } else { text };
            known.ledger.runs = known
                .weave()
                .rebase_as(&text, Owner::reported(*author))
                .runs();
            (known.base, known.ledger.base.mode) = (text.into(), mode);
        }
        known
    }
}

fn sorted_lines(text: &[u8]) -> Vec<&[u8]> {
    let mut lines = split(text);
    lines.sort_unstable();
    lines
}
