//! The record of who owns which uncommitted lines. The tracker computes it; the rules here read it.

use super::{Round, Stamp, State};
use crate::lines::{Hand, Lines, NOBODY, Owner, Run, joined};
use jkz_proto::Time;
use jkz_proto::event::File;
use jkz_proto::view::{Involved, Notice};
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};
use std::os::unix::fs::MetadataExt;
use std::time::{Duration, Instant};

/// One file's uncommitted changes.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Ledger {
    pub file: File,
    /// Tells this spell of changes from a later one in the same file.
    pub born: u64,
    /// The commit that `base` was read from, and the blob there.
    pub head: Option<String>,
    pub committed: Option<String>,
    /// How long HEAD's reflog was when the file was last looked at.
    pub reflog: u64,
    /// The committed file as a checkout writes it.
    pub base: Version,
    pub present: Version,
    /// None if the disk may not hold `present`.
    pub stat: Option<Stat>,
    pub runs: Vec<Run>,
    /// Who made or deleted the file, or changed its mode.
    pub mode_by: Option<Owner>,
    pub shares: Vec<Share>,
    pub losses: Vec<Loss>,
    /// Too large for its content to be kept; the versions hold stand-ins.
    pub large: bool,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Version {
    pub mode: u32,
    /// Empty for no content.
    pub blob: String,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Stat {
    pub changed: Stamp,
    pub size: u64,
    pub inode: u64,
}

impl Stat {
    /// All zero for a file that is not there.
    pub fn of(found: Option<&std::fs::Metadata>) -> Self {
        found.filter(|found| !found.is_dir()).map_or_else(Self::default, |found| Self {
            changed: Stamp::changed(found),
            size: found.len(),
            inode: found.ino(),
        })
    }
}

/// A file at one moment.
#[derive(Clone, Default)]
pub struct Content {
    pub mode: u32,
    pub bytes: Vec<u8>,
    pub stat: Option<Stat>,
    pub large: bool,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Share {
    pub hand: Hand,
    pub lines: Vec<(u32, u32)>,
    pub inferred: bool,
}

/// A change that left the file. Merging the step from `without` to `with` puts it back.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Loss {
    pub owner: Owner,
    pub without: Version,
    pub with: Version,
    pub at: Time,
    /// Its own chat's command did it, or a command only reworded it. It is recovered only by name.
    pub own: bool,
}

/// An edit tool's work, as its hook reported it.
pub struct Edit {
    pub session: String,
    /// As it was then. The chat may hand its work on before this is worked in.
    pub hand: Hand,
    pub file: File,
    pub created: bool,
    pub before: Option<String>,
    pub after: Option<String>,
    /// When the file had last changed before the edit.
    pub earlier: Option<Stamp>,
}

impl Edit {
    /// Moves the texts out, and leaves the rest in the queue.
    pub fn take(&mut self) -> Self {
        Self {
            session: self.session.clone(),
            file: self.file.clone(),
            before: self.before.take(),
            after: self.after.take(),
            ..*self
        }
    }
}

pub fn file_key(file: &File) -> String {
    format!("{}\0{}", file.worktree, file.path)
}

impl State {
    pub(super) fn fresh_hand(&mut self, session: &str) {
        let hand = self.next_number() as Hand;
        self.holders.insert(hand, session.to_owned());
        self.chat_mut(session).hands = vec![hand];
    }

    pub fn hand_of(&self, session: &str) -> Hand {
        self.chats.get(session).and_then(|chat| chat.hands.first().copied()).unwrap_or(NOBODY)
    }

    pub fn holder(&self, hand: Hand) -> Option<&str> {
        self.holders.get(&hand).map(String::as_str)
    }

    /// The hand with which the present holder of `hand` writes.
    pub fn current_hand(&self, hand: Hand) -> Hand {
        self.holder(hand).map_or(NOBODY, |session| self.hand_of(session))
    }

    /// Everything that `from` has changed becomes `to`'s.
    pub(super) fn pass_hands(&mut self, from: &str, to: &str) {
        let hands = std::mem::take(&mut self.chat_mut(from).hands);
        self.holders.extend(hands.iter().map(|&hand| (hand, to.to_owned())));
        self.chat_mut(to).hands.extend(hands);
        self.fresh_hand(from);
    }

    /// Whether the chat's work is guarded: it is live, or a snapshot of it waits.
    pub fn is_protected(&self, session: &str) -> bool {
        let latest = || self.snapshots.get(self.chats.get(session)?.latest.as_ref()?);
        self.is_live(session) || latest().is_some_and(|listing| listing.view.waiting)
    }

    pub fn ledgers_in(&self, worktree: &str) -> impl Iterator<Item = &Ledger> {
        self.ledgers.under(format!("{worktree}\0"))
    }

    /// Each chat with changes in the file, with its lines and whether all were inferred.
    pub fn owners<'a>(&'a self, ledger: &Ledger) -> BTreeMap<&'a str, Lines> {
        let mut owners: BTreeMap<&str, Lines> = BTreeMap::new();
        for share in &ledger.shares {
            if let Some(session) = self.holder(share.hand) {
                let (lines, inferred) = owners.entry(session).or_insert((Vec::new(), true));
                *lines = joined([lines.as_slice(), &share.lines].concat());
                *inferred &= share.inferred;
            }
        }
        owners
    }

    /// The protected chats, `except` apart, that have changes in `file`.
    pub fn neighbours_in(&self, file: &File, except: &str) -> Vec<String> {
        let owners = self.ledgers.get(&file_key(file)).map(|ledger| self.owners(ledger)).unwrap_or_default();
        owners
            .into_keys()
            .filter(|session| *session != except && self.is_protected(session))
            .map(str::to_owned)
            .collect()
    }

    /// The stretches of changed lines in `file` that a neighbour of `session` has a part in. None if no neighbour
    /// has changes there.
    pub fn guarded_lines(&self, file: &File, session: &str) -> Option<Vec<(u32, u32)>> {
        let ledger = self.ledgers.get(&file_key(file))?;
        let is_neighbour = |other: &str| other != session && self.is_protected(other);
        let theirs: Vec<&Share> =
            ledger.shares.iter().filter(|share| self.holder(share.hand).is_some_and(is_neighbour)).collect();
        let mut stretches = joined(ledger.shares.iter().flat_map(|share| &share.lines).copied().collect());
        stretches.retain(|(from, to)| {
            theirs.iter().flat_map(|share| &share.lines).any(|(line, _)| (from..=to).contains(&line))
        });
        (!theirs.is_empty()).then_some(stretches)
    }

    /// The files in which each chat has changes.
    pub fn files_by_chat(&self) -> BTreeMap<&str, BTreeSet<&str>> {
        let mut files: BTreeMap<&str, BTreeSet<&str>> = BTreeMap::new();
        for ledger in self.ledgers.values() {
            for session in ledger.shares.iter().filter_map(|share| self.holder(share.hand)) {
                files.entry(session).or_default().insert(&ledger.file.path);
            }
        }
        files
    }

    pub fn files_of(&self, session: &str) -> Vec<String> {
        self.files_by_chat().remove(session).into_iter().flatten().map(str::to_owned).collect()
    }

    /// The chat's files with their last known stats, unless they were looked at within `pause`.
    pub fn files_to_check(&mut self, session: &str, pause: Duration) -> Vec<(File, Option<Stat>)> {
        let due = |checked: &&mut Option<Instant>| checked.is_none_or(|at| at.elapsed() >= pause);
        let Some(checked) = self.live.get_mut(session).map(|presence| &mut presence.checked_files).filter(due) else {
            return Vec::new();
        };
        *checked = Some(Instant::now());
        let own = |ledger: &&Ledger| ledger.shares.iter().any(|share| self.holder(share.hand) == Some(session));
        self.ledgers_in(&self.chats[session].worktree).filter(own).take(100).map(|l| (l.file.clone(), l.stat)).collect()
    }

    pub(super) fn queue_edit(&mut self, edit: Edit) {
        self.tell_of_overlaps(&edit.file, &edit.session);
        self.edits.push_back(edit);
        self.ask(Round::TrackEdits);
    }

    pub fn touch(&mut self, file: &File, hand: Hand, at: Time) {
        let key = file_key(file);
        let mut touches = self.touches.get(&key).cloned().unwrap_or_default();
        let at = touches.iter().filter(|(by, _)| *by == hand).fold(at, |at, (_, before)| at.max(*before));
        touches.retain(|(by, _)| *by != hand);
        touches.drain(..touches.len().saturating_sub(15));
        touches.push((hand, at));
        self.touches.insert(key, touches);
    }

    /// The chats that have changed `file` after `since`, the latest first.
    pub fn touched_since(&self, file: &File, since: Time) -> Vec<String> {
        let touches = self.touches.get(&file_key(file)).into_iter().flatten().rev().filter(|(_, at)| *at > since);
        let mut seen = BTreeSet::new();
        touches
            .filter_map(|(hand, _)| self.holder(*hand))
            .filter(|session| seen.insert(*session))
            .map(str::to_owned)
            .collect()
    }

    /// `session` has changed `file`: it and each chat with changes there, in any worktree, hear of it once.
    pub fn tell_of_overlaps(&mut self, file: &File, session: &str) {
        let mut worktrees = self.live_worktrees();
        worktrees.insert(file.worktree.clone());
        let own_lines = self.ledgers.get(&file_key(file)).and_then(|ledger| self.owners(ledger).remove(session));
        let mut notices = Vec::new();
        for ledger in
            worktrees.iter().filter_map(|worktree| self.ledgers.get(&file_key(&File::new(worktree, &file.path))))
        {
            let elsewhere = |worktree: &String| (ledger.file.worktree != file.worktree).then(|| worktree.clone());
            for (other, (lines, _)) in
                self.owners(ledger).into_iter().filter(|(o, _)| *o != session && self.is_protected(o))
            {
                let (path, worktree) = (file.path.clone(), elsewhere(&ledger.file.worktree));
                let subject = |with: &str| format!("overlap {} {with}", ledger.born);
                notices.push((
                    session.to_owned(),
                    subject(other),
                    Notice::Overlap { by: self.chat_ref(other), path, lines, worktree },
                ));
                // The other chat is told once these lines are known.
                if let Some((lines, _)) = own_lines.clone() {
                    let (path, worktree) = (file.path.clone(), elsewhere(&file.worktree));
                    notices.push((
                        other.to_owned(),
                        subject(session),
                        Notice::Joined { by: self.chat_ref(session), path, lines, worktree },
                    ));
                }
            }
        }
        for (to, subject, notice) in notices {
            self.tell_once(&to, &subject, notice);
        }
    }

    /// A command failed: says so if its output names files that only a neighbour has changed.
    pub(super) fn blame_neighbours(&mut self, session: &str, output: &str) {
        let mut blamed: BTreeMap<String, Vec<(u64, String)>> = BTreeMap::new();
        for ledger in self.ledgers_in(&self.chats[session].worktree).filter(|ledger| names(output, &ledger.file)) {
            let owners = self.owners(ledger);
            for other in owners.keys().filter(|other| !owners.contains_key(session) && self.is_protected(other)) {
                blamed.entry(other.to_string()).or_default().push((ledger.born, ledger.file.path.clone()));
            }
        }
        for (other, mut files) in blamed {
            files.retain(|(born, _)| self.journal(session).first_time(&format!("broke {born}")));
            if !files.is_empty() {
                let paths = files.into_iter().map(|(_, path)| path).collect();
                self.tell(session, Notice::NeighbourBroke { by: self.chat_ref(&other), paths });
            }
        }
    }

    /// Who has changed or claimed `path`, or anything under it, in any worktree.
    pub fn who(&self, path: &str) -> Vec<Involved> {
        let within = |ledger: &&Ledger| std::path::Path::new(&ledger.file.path).starts_with(path);
        let mut involved = Vec::new();
        for ledger in self.ledgers.values().filter(within) {
            for (session, (lines, inferred)) in self.owners(ledger) {
                let File { worktree, path } = ledger.file.clone();
                involved.push(Involved { chat: self.chat_ref(session), worktree, path, lines, inferred, claim: None });
            }
        }
        for (session, pattern) in self.claims_on(path) {
            if involved.iter().all(|known| known.chat.session != session) {
                let worktree = self.worktree_of(&session).unwrap_or_default();
                involved.push(Involved {
                    chat: self.chat_ref(&session),
                    worktree,
                    path: path.to_owned(),
                    ..Involved::default()
                });
            }
            involved
                .iter_mut()
                .filter(|known| known.chat.session == session)
                .for_each(|known| known.claim = Some(pattern.clone()));
        }
        involved
    }
}

/// Whether `output` has the file's path, or its end from some folder on, as a whole name.
fn names(output: &str, File { worktree, path }: &File) -> bool {
    let in_name = |c: char| c.is_alphanumeric() || "_-".contains(c);
    let tails = path.match_indices('/').map(|(at, _)| &path[at + 1..]);
    std::iter::once(path.as_str()).chain(tails).any(|name| {
        output.match_indices(name).any(|(at, _)| {
            let (before, after) = (&output[..at], &output[at + name.len()..]);
            let other_folder =
                before.strip_suffix('/').is_some_and(|folder| !folder.ends_with('.') && !folder.ends_with(worktree));
            !before.ends_with(in_name)
                && !after.starts_with(in_name)
                && !other_folder
                && (name == path || name.contains('.'))
        })
    })
}
