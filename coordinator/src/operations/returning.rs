//! What chats sent to branches, as it comes back with a pull.

use super::planner::{Current, Planner};
use super::pulled::Pulled;
use crate::hub::Hub;
use crate::model::ownership::{Content, Opened};
use crate::record::file::checked_out;
use jkz_proto::reply::Sent;
use jkz_proto::{FileMode, RepoPath, WorktreePath};
use jkz_weave::lines::{AuthorId, Owner, diff, lies_between, merge_texts, split};
use std::cell::OnceCell;
use std::collections::BTreeSet;

pub struct Returning<'a> {
    hub: &'a Hub,
    worktree: WorktreePath,
    pulled: Pulled<'a>,
    /// The chats that still have changes in the checkout.
    working: BTreeSet<AuthorId>,
    /// Each with whether the pull has its branch merged.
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
            pulled: Pulled {
                reader: planner.reader.clone(),
                from,
                to,
            },
            working,
            sent,
        }
    }

    /// The files of the branches that have been merged. A reviewer may have moved their lines to other files.
    pub fn merged_paths(&self) -> BTreeSet<&RepoPath> {
        let merged = self
            .sent
            .iter()
            .filter(|(_, sent, merged)| *merged.get_or_init(|| self.pulled.has_merged(sent)));
        merged.flat_map(|(_, sent, _)| &sent.paths).collect()
    }

    /// Whether a chat that is still at work has itself taken all of its sent lines out of this file again.
    pub fn was_taken_back(&self, now: &Current) -> bool {
        self.sent.iter().any(|(author, sent, _)| {
            sent.paths.contains(&now.path) && self.has_taken_back(*author, sent, now)
        })
    }

    fn has_edited_since(&self, author: AuthorId, sent: &Sent, now: &Current) -> bool {
        let file = self.worktree.file(now.path.clone());
        self.hub.with(|state| {
            state.ownership.touches.last_by(&file, author) > state.branches.sent_at(sent)
        })
    }

    fn has_taken_back(&self, author: AuthorId, sent: &Sent, now: &Current) -> bool {
        let mut losses = now.known.ledger.losses.iter();
        self.has_edited_since(author, sent, now)
            && self.working.contains(&author)
            && losses.all(|loss| loss.owner.author != author || loss.by == author)
    }

    /// None if git has pruned the tree by now.
    fn text_in(&self, tree: &str, now: &Current) -> Option<Content> {
        let entry = self.pulled.reader.entry(tree, now.path.as_str()).ok()?;
        checked_out(&self.pulled.reader, entry.as_ref(), &now.known.present).ok()
    }

    /// Whether the author's changes to the file are just those that it sent, and stand where they stood.
    fn is_as_sent(&self, author: AuthorId, sent: &Sent, now: &Current) -> bool {
        let own_tree = sent.own_tree.as_ref().unwrap_or(&sent.tree);
        let texts = [&sent.start, own_tree.as_str(), &sent.head, &sent.view]
            .map(|tree| self.text_in(tree, now));
        let [Some(start), Some(tree), Some(head), Some(view)] = texts else {
            return false;
        };
        let own = now.known.weave().select(|owner| owner == author).content();
        !self.has_edited_since(author, sent, now)
            && start.mode == tree.mode
            && sorted_lines([&own, &start.bytes]) == sorted_lines([&now.known.base, &tree.bytes])
            && lies_between(&head.bytes, &view.bytes, &own)
    }

    /// `onto` with the change from one tree to another. Where both only add at one place, `onto` comes first.
    fn with_change(
        &self,
        now: &Current,
        onto: &Opened,
        [old, new]: [&str; 2],
    ) -> Option<(Vec<u8>, FileMode)> {
        let (old, new) = (self.text_in(old, now)?, self.text_in(new, now)?);
        let mode = if old.mode == new.mode {
            onto.ledger.base.mode
        } else {
            new.mode
        };
        let text = merge_texts(&onto.base, &old.bytes, &new.bytes)
            .or_else(|| with_both_additions(&old.bytes, [&onto.base, &new.bytes]))?;
        Some((text, mode))
    }

    /// The file's record, against a committed text that has the sent lines which have come back in `base`. Whatever
    /// either side has done to them since is then a change to those lines, and no rival of them.
    pub fn without_sent(&self, now: &Current, base: &Content) -> Opened {
        let mut known: Opened = (*now.known).clone();
        let has_lines = |author: AuthorId| {
            let mut shares = now.known.ledger.shares.iter();
            shares.any(|share| share.author == author)
        };
        let here = Vec::from_iter(self.sent.iter().filter(|(author, sent, _)| {
            sent.paths.contains(&now.path)
                && (has_lines(*author) || self.has_taken_back(*author, sent, now))
        }));
        let is_merged = |sent: &Sent, known: &OnceCell<bool>| {
            *known.get_or_init(|| self.pulled.has_merged(sent))
        };
        let merged = || {
            here.iter()
                .filter(|(_, sent, known)| is_merged(sent, known))
        };

        // If nobody has touched them, the weave has them. Another order in `base` is then the commit's change.
        let mut done = BTreeSet::new();
        if merged().all(|(author, sent, _)| self.is_as_sent(*author, sent, now)) {
            done.extend(merged().map(|(author, ..)| *author));
        }
        if !done.is_empty() {
            let weave = now.known.weave();
            let text = weave.select(|owner| done.contains(&owner)).content();
            known.ledger.runs = weave.rebase(&text).runs();
            known.base = text.into();
        }
        for (author, sent, merged) in here.iter().filter(|(author, ..)| !done.contains(author)) {
            let has_come_back =
                |(text, _): &(Vec<u8>, FileMode)| lies_between(&known.base, text, &base.bytes);
            let on_branch = self
                .with_change(now, &known, [&sent.start, &sent.tree])
                .filter(|found| has_come_back(found) || is_merged(sent, merged));
            let in_view = || self.with_change(now, &known, [&sent.head, &sent.view]);
            let Some((text, mode)) = on_branch.or_else(|| in_view().filter(has_come_back)) else {
                continue;
            };
            // What differs from the sent lines is the doing of a chat that went on in this file.
            let went_on = [(author, sent)]
                .into_iter()
                .chain(here.iter().map(|(author, sent, _)| (author, sent)))
                .find(|(author, sent)| self.has_edited_since(**author, sent, now));
            let changer = Owner::reported(*went_on.map_or(author, |(author, _)| author));
            let mut weave = known.weave().rebase_as(&text, changer);
            if changer.author != *author && self.is_as_sent(*author, sent, now) {
                weave.give((0, u32::MAX), |owner| owner == *author, changer);
            }
            known.ledger.runs = weave.runs();
            (known.base, known.ledger.base.mode) = (text.into(), mode);
        }
        known
    }
}

/// `old` with all that each side adds, however alike that is. None if either removes a line.
fn with_both_additions(old: &[u8], sides: [&[u8]; 2]) -> Option<Vec<u8>> {
    let (mut lines, mut additions) = (split(old), Vec::new());
    for side in sides.map(split) {
        for hunk in diff(&lines, &side) {
            if !hunk.old.is_empty() {
                return None;
            }
            additions.push((hunk.old, side[hunk.new].to_vec()));
        }
    }
    additions.sort_by_key(|(place, _)| place.start);
    for (place, added) in additions.into_iter().rev() {
        lines.splice(place, added);
    }
    Some(lines.concat())
}

fn sorted_lines(texts: [&[u8]; 2]) -> Vec<&[u8]> {
    let mut lines = texts.map(split).concat();
    lines.sort_unstable();
    lines
}
