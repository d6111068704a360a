//! Keeping a file's ledger in step with its content and with HEAD.

use super::passed_over::PassedOver;
use crate::hub::{Hub, lock};
use crate::lines::{Damage, Hand, NOBODY, Owner, Returning, Weave};
use crate::state::{Content, Ledger, Loss, Round, Share, Version, file_key};
use jkz_git::{Entry, Git, mode};
use jkz_proto::event::File;
use jkz_proto::limits::FILE_BYTES;
use jkz_proto::time::DAY;
use jkz_proto::view::Notice;
use jkz_proto::{Failure, Result, Time};
use std::collections::{BTreeSet, HashMap};
use std::sync::{Arc, Mutex};

const CACHE_BYTES: usize = 2 << 20;
const LOSSES: usize = 16;

/// Whoever holds this is the only one to change ledgers.
#[derive(Default)]
pub struct Tracker {
    blobs: HashMap<String, Arc<[u8]>>,
    /// A repository with blobs that no ref holds yet.
    unpinned: Option<Git>,
    pub(super) passed_over: PassedOver,
}

/// The file became `content` by this hand.
pub struct Step {
    pub content: Content,
    pub by: Owner,
}

/// The file as a commit has it, with its size.
pub type Committed = Option<(Entry, u64)>;

/// A ledger with its texts at hand.
pub struct Opened {
    pub ledger: Ledger,
    pub base: Arc<[u8]>,
    pub present: Arc<[u8]>,
}

impl Opened {
    pub fn weave(&self) -> Result<Weave<'_>> {
        let unfit = || Failure::new(format!("the record of {} does not fit its content", self.ledger.file.path));
        Weave::of(&self.base, &self.present, &self.ledger.runs).ok_or_else(unfit)
    }
}

/// A change that left the file in this update, not yet stored.
struct Vanished {
    owner: Owner,
    /// Its own chat did it, or its lines are still there in other words: nobody is told.
    quiet: bool,
    without: (u32, Vec<u8>),
    with: (u32, Vec<u8>),
}

impl Tracker {
    pub fn blob(&mut self, git: &Git, id: &str) -> Result<Arc<[u8]>> {
        match self.blobs.get(id) {
            Some(bytes) => Ok(bytes.clone()),
            None if id.is_empty() => Ok(Arc::default()),
            None => Ok(self.remember(id, &git.blob(id)?)),
        }
    }

    fn remember(&mut self, id: &str, bytes: &[u8]) -> Arc<[u8]> {
        if self.blobs.values().map(|blob| blob.len()).sum::<usize>() + bytes.len() > CACHE_BYTES {
            self.blobs.clear();
        }
        let bytes: Arc<[u8]> = bytes.into();
        if bytes.len() <= CACHE_BYTES {
            self.blobs.insert(id.to_owned(), bytes.clone());
        }
        bytes
    }

    fn version(&mut self, git: &Git, mode: u32, bytes: &[u8]) -> Result<Version> {
        let blob = if bytes.is_empty() { String::new() } else { git.store(bytes)? };
        self.remember(&blob, bytes);
        self.unpinned = Some(git.clone());
        Ok(Version { mode, blob })
    }

    /// The file's ledger, with each chat's lines under the one hand that it writes with now.
    pub fn open(&mut self, hub: &Hub, git: &Git, file: &File) -> Option<Opened> {
        let ledger = hub.with(|state| {
            let mut ledger = state.ledgers.get(&file_key(file))?.clone();
            let current = |owner: Owner| Owner { hand: state.current_hand(owner.hand), ..owner };
            ledger
                .runs
                .iter_mut()
                .for_each(|(mark, _)| *mark = mark.owned_by(current(mark.owner().unwrap_or_default())));
            ledger.losses.iter_mut().for_each(|loss| loss.owner = current(loss.owner));
            ledger.mode_by = ledger.mode_by.map(current);
            Some(ledger)
        })?;
        let mut read = || {
            Ok(Opened {
                base: self.blob(git, &ledger.base.blob)?,
                present: self.blob(git, &ledger.present.blob)?,
                ledger: ledger.clone(),
            })
        };
        // Without its blobs a ledger says nothing, and the file starts afresh.
        read()
            .and_then(|opened| opened.weave().map(drop).map(|()| opened))
            .inspect_err(|cause: &Failure| crate::log(cause))
            .ok()
    }

    /// Applies `steps` to the file's ledger, and then moves it onto the file as commit `head` has it.
    pub fn update(
        &mut self,
        hub: &Hub,
        git: &Git,
        file: &File,
        head: (&Option<String>, Committed),
        steps: &[Step],
    ) -> Result<()> {
        let (head, committed) = head;
        let committed_id = committed.as_ref().map(|(entry, _)| format!("{:o} {}", entry.mode, entry.id));
        let known = self.open(hub, git, file);
        let sample =
            steps.last().map(|step| step.content.bytes.as_slice()).or(known.as_ref().map(|known| &*known.present));
        let new_base = match &known {
            Some(known) if known.ledger.committed == committed_id => None,
            _ => Some(checked_out(git, committed.as_ref(), sample.unwrap_or_default())?),
        };
        let known = known.unwrap_or_else(|| {
            let (mode, bytes) = new_base.clone().unwrap_or_default();
            let (version, runs) = (Version { mode, blob: String::new() }, Weave::clean(&bytes).runs());
            let ledger = Ledger {
                file: file.clone(),
                head: head.clone(),
                base: version.clone(),
                present: version,
                runs,
                ..Ledger::default()
            };
            Opened { ledger, base: bytes.as_slice().into(), present: bytes.into() }
        });

        let mut ledger = known.ledger.clone();
        let (mut weave, mut present) = (known.weave()?, &*known.present);
        let (mut vanished, mut returned) = (Vec::new(), Vec::new());
        for step in steps {
            let (after, back) = self.take_step(git, &mut ledger, &weave, step, &mut vanished)?;
            (weave, present) = (after, &step.content.bytes);
            returned.extend(back);
        }
        let (visited, reflog) = git.visited_since(if vanished.is_empty() { u64::MAX } else { ledger.reflog });
        if !steps.is_empty() {
            ledger.reflog = reflog;
        }
        if !vanished.is_empty() {
            let committed_hands = committed_in(git, &known, visited.iter().rev().take(8).chain(head))?;
            vanished.retain(|gone| !committed_hands.contains(&gone.owner.hand));
        }
        let base: &[u8] = new_base.as_ref().map_or(&known.base, |(_, bytes)| bytes);
        if let Some((mode, _)) = &new_base {
            (weave, ledger.base) = (weave.rebase(base), Version { mode: *mode, blob: String::new() });
        }
        if present == base {
            weave = Weave::clean(base);
        }
        ledger.mode_by = ledger.mode_by.filter(|_| ledger.present.mode != ledger.base.mode);
        (ledger.head, ledger.committed, ledger.runs) = (head.clone(), committed_id, weave.runs());
        ledger.shares = shares(&weave, ledger.mode_by);

        let mut victims = Vec::new();
        for gone in vanished {
            victims.extend(Some(gone.owner.hand).filter(|_| !gone.quiet));
            let (without, with) =
                (self.version(git, gone.without.0, &gone.without.1)?, self.version(git, gone.with.0, &gone.with.1)?);
            ledger.losses.push(Loss { owner: gone.owner, without, with, at: Time::now(), own: gone.quiet });
        }
        ledger.losses.retain(|loss| !loss.own || Time::now().since(loss.at) < DAY);
        while ledger.losses.len() > LOSSES {
            ledger.losses.remove(ledger.losses.iter().position(|loss| loss.own).unwrap_or(0));
        }
        let keep = !ledger.shares.is_empty() || !ledger.losses.is_empty();
        if keep && ledger.base.blob.is_empty() {
            ledger.base = self.version(git, ledger.base.mode, base)?;
        }
        if keep && (ledger.present.blob.is_empty() || present != &*known.present) {
            ledger.present = self.version(git, ledger.present.mode, present)?;
        }
        if !keep && known.ledger.born != 0 {
            self.unpinned = Some(git.clone());
        }
        record(hub, keep.then_some(ledger), file, &victims, &returned);
        Ok(())
    }

    /// Applies one step. Returns the new weave, and the hands whose vanished changes came back with it.
    fn take_step<'a>(
        &mut self,
        git: &Git,
        ledger: &mut Ledger,
        weave: &Weave<'a>,
        step: &'a Step,
        vanished: &mut Vec<Vanished>,
    ) -> Result<(Weave<'a>, Vec<Hand>)> {
        // What a chat types with an edit tool is its own, even if another once had the same lines.
        let may_return = |loss: &Loss| step.by.inferred || loss.owner.hand == step.by.hand;
        let mut open = Vec::new();
        for loss in ledger.losses.iter().rev().filter(|loss| may_return(loss)) {
            open.push((loss.clone(), self.blob(git, &loss.without.blob)?, self.blob(git, &loss.with.blob)?));
        }
        let returning: Vec<Returning> =
            open.iter().map(|(loss, without, with)| Returning { owner: loss.owner, without, with }).collect();
        let applied = weave.apply(&step.content.bytes, step.by, &returning);
        let is_back = |loss: &Loss| loss.with.mode == loss.without.mode || loss.with.mode == step.content.mode;
        let back: Vec<&Loss> = open
            .iter()
            .zip(&applied.returned)
            .filter(|((loss, ..), back)| **back && is_back(loss))
            .map(|((loss, ..), _)| loss)
            .collect();
        ledger.losses.retain(|loss| !back.contains(&loss));

        let (old_mode, maker) = (ledger.present.mode, ledger.mode_by.map(|owner| owner.hand));
        let mode_undone = step.content.mode != old_mode && step.content.mode == ledger.base.mode;
        let mut hit: Vec<Damage> = applied.damage;
        if let Some(owner) = ledger.mode_by.filter(|owner| {
            mode_undone && owner.hand != NOBODY && hit.iter().all(|known| known.owner.hand != owner.hand)
        }) {
            hit.push(Damage { owner, lines: Vec::new(), without: weave.content_with(|_| true), reworded: false });
        }
        // A chat that rewrites its own lines with an edit tool has lost nothing.
        hit.retain(|Damage { owner, .. }| {
            (step.by.inferred || owner.hand != step.by.hand) && !ledger.large && !step.content.large
        });
        for Damage { owner, without, reworded, .. } in hit {
            let mode_without = if maker == Some(owner.hand) { ledger.base.mode } else { old_mode };
            vanished.push(Vanished {
                owner,
                quiet: reworded || owner.hand == step.by.hand,
                without: (mode_without, without),
                with: (old_mode, weave.content_with(|_| true)),
            });
        }
        if step.content.mode != old_mode {
            let restored = back.iter().find(|loss| loss.with.mode != loss.without.mode).map(|loss| loss.owner);
            ledger.mode_by = Some(restored.unwrap_or(step.by));
        }
        (ledger.present.mode, ledger.stat, ledger.large) = (step.content.mode, step.content.stat, step.content.large);
        Ok((applied.weave, back.iter().map(|loss| loss.owner.hand).collect()))
    }
}

/// Puts every blob that a ledger names under one ref.
pub fn pin(hub: &Hub) -> Result<()> {
    // Not the tracker's lock: the guard must not wait for these git calls.
    static PINNING: Mutex<()> = Mutex::new(());
    let _pinning = lock(&PINNING);
    let Some(git) = lock(&hub.tracker).unpinned.take() else { return Ok(()) };
    let ids: BTreeSet<String> = hub.with(|state| {
        let versions = state.ledgers.values().flat_map(|ledger| {
            [&ledger.base, &ledger.present]
                .into_iter()
                .chain(ledger.losses.iter().flat_map(|loss| [&loss.without, &loss.with]))
        });
        versions.map(|version| version.blob.clone()).filter(|id| !id.is_empty()).collect()
    });
    let entries: Vec<Entry> =
        git.existing(ids)?.into_iter().map(|id| Entry { path: id.clone(), mode: mode::FILE, id }).collect();
    let tree = (!entries.is_empty()).then(|| git.make_tree(&entries)).transpose()?;
    git.pin(&[("edits".into(), tree.as_deref())])
}

/// The mode and bytes that a checkout gives the file. `sample` is what the disk has now.
fn checked_out(git: &Git, committed: Option<&(Entry, u64)>, sample: &[u8]) -> Result<(u32, Vec<u8>)> {
    let Some((entry, size)) = committed else { return Ok((mode::ABSENT, Vec::new())) };
    let has_crlf = |bytes: &[u8]| bytes.windows(2).any(|pair| pair == b"\r\n");
    let bytes = match entry.mode {
        _ if *size > FILE_BYTES => format!("\0large {}", entry.id).into_bytes(),
        mode::LINK => git.blob(&entry.id)?,
        // A file that was committed from this disk keeps its LF endings, whatever a checkout would write.
        _ => match git.blob_as(&entry.path, &entry.id)? {
            converted if has_crlf(&converted) && !has_crlf(sample) && !sample.is_empty() => git.blob(&entry.id)?,
            converted => converted,
        },
    };
    Ok((entry.mode, bytes))
}

/// The hands whose changes are in one of these commits, so that they are not lost if they have left the file.
fn committed_in<'a>(git: &Git, known: &Opened, commits: impl Iterator<Item = &'a String>) -> Result<BTreeSet<Hand>> {
    let weave = known.weave()?;

    let mut hands = BTreeSet::new();
    for commit in commits.filter(|commit| Some(*commit) != known.ledger.head.as_ref()) {
        let Ok(mut entries) = git.entries(commit, &[&known.ledger.file.path]) else { continue };
        let committed = entries.pop();
        let (_, base) = checked_out(git, committed.as_ref(), &known.present)?;
        let left = weave.rebase(&base).shares();
        hands.extend(weave.shares().into_keys().filter(|hand| !left.contains_key(hand)));
    }
    Ok(hands)
}

fn shares(weave: &Weave, mode_by: Option<Owner>) -> Vec<Share> {
    let mut shares = weave.shares();
    if let Some(owner) = mode_by {
        shares.entry(owner.hand).or_insert((Vec::new(), owner.inferred));
    }
    shares.into_iter().map(|(hand, (lines, inferred))| Share { hand, lines, inferred }).collect()
}

/// Puts the new ledger in the state, and tells those whom the change concerns.
fn record(hub: &Hub, ledger: Option<Ledger>, file: &File, victims: &[Hand], returned: &[Hand]) {
    hub.with(|state| {
        let key = file_key(file);
        match ledger {
            Some(mut ledger) => {
                let owned = |old: &Ledger| old.shares.iter().any(|share| share.hand != NOBODY);
                if !state.ledgers.get(&key).is_some_and(owned) {
                    ledger.born = state.next_number();
                }
                state.ledgers.insert(key, ledger);
            }
            None if state.ledgers.contains_key(&key) => drop(state.ledgers.remove(&key)),
            None => return,
        }
        for (hand, lost) in returned.iter().map(|hand| (hand, false)).chain(victims.iter().map(|hand| (hand, true))) {
            match state.holder(*hand).map(str::to_owned) {
                Some(session) if lost => state.tell(&session, Notice::Vanished { paths: vec![file.path.clone()] }),
                Some(session) => state.untell_vanished(&session, &file.path),
                None => {}
            }
        }
        state.ask(Round::Predict);
        state.redraw();
    });
}
