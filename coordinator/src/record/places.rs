//! Recording places in a file, and finding them again after it has changed.

use crate::model::stamp::Stamp;
use jkz_git::disk;
use jkz_proto::limits::FILE_BYTES;
use jkz_proto::names::{path_text, text_path};
use jkz_proto::record::{Anchor, Kept};
use jkz_proto::reply::{AnchorState, Place, PlaceNote, Truth};
use jkz_proto::text::fingerprint;
use jkz_proto::{FileMode, RepoPath, Time, WorktreePath};
use jkz_system::files::{inside, read_regular};
use jkz_weave::lines::{diff, joined, origins};
use jkz_weave::syntax::Outline;
use sha2::{Digest, Sha256};
use std::collections::HashMap;
use std::path::PathBuf;

/// A longer range is followed by its beginning.
const MARKED_LINES: usize = 400;

pub fn sha256(bytes: &[u8]) -> String {
    hex(Sha256::digest(bytes).iter())
}

fn hex<'a>(bytes: impl Iterator<Item = &'a u8>) -> String {
    bytes
        .flat_map(|byte| [byte >> 4, byte & 15])
        .filter_map(|digit| char::from_digit(digit.into(), 16))
        .collect()
}

/// The hash of what lies at `path`: empty if nothing does, None if it cannot be read.
pub fn sha256_of(worktree: &WorktreePath, path: &str) -> Option<String> {
    let top = worktree.on_disk();
    let mode = disk::mode_of(disk::inspect(&top, RepoPath::parse(path).ok()?.as_str()).as_ref());
    let bytes = disk::read(&top, path, mode, FILE_BYTES).ok()?;
    Some(if mode == FileMode::Absent {
        String::new()
    } else {
        sha256(&bytes)
    })
}

/// When the file at a path that a handoff names last changed; for one that is gone, when the nearest folder did.
pub fn changed_at(worktree: &WorktreePath, path: &str) -> Time {
    let file = worktree.on_disk().join(text_path(path));
    let found = file
        .ancestors()
        .find_map(|path| path.symlink_metadata().ok());
    found
        .map(|found| Stamp::changed(&found).time())
        .unwrap_or_default()
}

fn marks(text: &str) -> Vec<[u8; 2]> {
    let fold = |hash: u64| (hash ^ hash >> 16 ^ hash >> 32 ^ hash >> 48) as u16;
    text.lines()
        .map(|line| fold(fingerprint(line.trim().as_bytes())).to_be_bytes())
        .collect()
}

pub fn record(path: &str, bytes: &[u8], lines: &[(u32, u32)], symbols: &[String]) -> Kept {
    let text = jkz_proto::json::decode(bytes);
    let marks = marks(&text);
    let anchor = |symbol: Option<&String>, lines: Option<(u32, u32)>| {
        let lines = lines.map(|(first, last)| (first, last.min(marks.len() as u32).max(first)));
        let marked = lines.into_iter().flat_map(|(first, last)| {
            marks
                .iter()
                .take(last as usize)
                .skip(first as usize - 1)
                .take(MARKED_LINES)
        });
        Anchor {
            symbol: symbol.cloned(),
            lines,
            marks: hex(marked.flatten()),
        }
    };
    let mut anchors: Vec<Anchor> = lines
        .iter()
        .map(|&range| anchor(None, Some(range)))
        .collect();
    if !symbols.is_empty() {
        let outline = Outline::of(path, &text);
        anchors.extend(
            symbols
                .iter()
                .map(|name| anchor(Some(name), outline.find(name))),
        );
    }
    Kept {
        path: path.to_owned(),
        sha256: Some(sha256(bytes)),
        anchors,
    }
}

/// The file at `path`, if that exists and does not lead out of `worktree`.
fn find(worktree: &WorktreePath, path: &str) -> Option<PathBuf> {
    inside(&worktree.on_disk(), text_path(path)).filter(|file| file.exists())
}

pub fn read(worktree: &WorktreePath, path: &str) -> Option<Vec<u8>> {
    read_regular(&find(worktree, path)?, FILE_BYTES).ok()
}

/// Where `kept` is now: in `worktree`, or else where it was saved. With `widen`, a range grows to the definition around it.
pub fn resolve(
    kept: &Kept,
    worktree: &WorktreePath,
    saved_in: Option<&WorktreePath>,
    widen: bool,
) -> Place {
    let mut place = Place {
        path: kept.path.clone(),
        lines: Vec::new(),
        status: Truth::Unverified,
        notes: Vec::new(),
        missing: false,
    };
    let file = if let Some(file) = find(worktree, &kept.path) {
        file
    } else if let Some(file) = saved_in.and_then(|saved_in| find(saved_in, &kept.path)) {
        place.path = path_text(&file);
        place.notes.push(PlaceNote::OnlyWhereSaved);
        file
    } else {
        let is_inside = inside(&worktree.on_disk(), text_path(&kept.path)).is_some();
        let note = if is_inside {
            PlaceNote::Missing
        } else {
            PlaceNote::OutsideWorktree
        };
        return Place {
            status: Truth::Differs,
            notes: vec![note],
            missing: true,
            ..place
        };
    };
    match read_regular(&file, FILE_BYTES) {
        Ok(bytes) => follow_anchors(place, kept, &bytes, widen),
        Err(_) => place,
    }
}

/// Fills in `place` with where each of the anchors lies in the file's present `bytes`.
fn follow_anchors(mut place: Place, kept: &Kept, bytes: &[u8], widen: bool) -> Place {
    let same = kept.sha256.as_ref().map(|saved| *saved == sha256(bytes));
    let text = jkz_proto::json::decode(bytes);
    let marks = marks(&text);
    let outline = std::cell::LazyCell::new(|| Outline::of(&kept.path, &text));
    let mut truths = Vec::new();
    for anchor in &kept.anchors {
        let (mut now, truth, note) = follow(anchor, &marks, same == Some(true), || {
            outline.find(anchor.symbol.as_deref()?)
        });
        if widen && let Some((name, around)) = now.and_then(|lines| outline.around(lines)) {
            place.notes.push(PlaceNote::Within(name.to_owned()));
            now = Some(around);
        }
        place.lines.extend(now);
        place.notes.extend(note);
        truths.push(truth);
    }
    let whole = match same {
        Some(true) => Truth::Matches,
        Some(false) => Truth::Differs,
        None => Truth::Unverified,
    };
    if kept.anchors.is_empty() && whole == Truth::Differs {
        place.notes.push(PlaceNote::FileChanged);
    }
    place.notes.dedup();
    Place {
        status: truths.into_iter().min().unwrap_or(whole),
        lines: joined(place.lines),
        ..place
    }
}

/// One anchor's lines now, whether they are as they were, and how not.
fn follow(
    anchor: &Anchor,
    marks: &[[u8; 2]],
    same_file: bool,
    symbol: impl FnOnce() -> Option<(u32, u32)>,
) -> (Option<(u32, u32)>, Truth, Option<PlaceNote>) {
    let saved: Vec<[u8; 2]> = anchor
        .marks
        .as_bytes()
        .chunks_exact(4)
        .filter_map(|hex| {
            Some(
                u16::from_str_radix(std::str::from_utf8(hex).ok()?, 16)
                    .ok()?
                    .to_be_bytes(),
            )
        })
        .collect();
    let note = |state: AnchorState| {
        Some(PlaceNote::Anchor {
            symbol: anchor.symbol.clone(),
            state,
        })
    };
    let was = anchor
        .lines
        .filter(|(first, last)| (1..=*last).contains(first));
    let now = match (&anchor.symbol, was) {
        (Some(_), _) => symbol(),
        (None, Some(was)) if saved.is_empty() => {
            Some(was).filter(|(first, _)| *first as usize <= marks.len())
        }
        (None, was) => was.and_then(|was| locate(&saved, marks, was)),
    };
    let (now, was) = match (now, was) {
        (Some(now), Some(was)) => (now, was),
        (Some(now), None) => {
            return (
                Some(now),
                Truth::Unverified,
                note(AnchorState::FoundAt(now)),
            );
        }
        (None, Some(was)) => return (None, Truth::Differs, note(AnchorState::Gone { was })),
        (None, None) => return (None, Truth::Unverified, note(AnchorState::NotFound)),
    };
    let intact = marks
        .get(now.0 as usize - 1..)
        .is_some_and(|rest| rest.starts_with(&saved))
        && now.1 - now.0 == was.1 - was.0;
    let unmoved = anchor.symbol.clone().map(PlaceNote::Symbol);
    let (truth, how) = match (now == was, intact) {
        (true, _) if saved.is_empty() && !same_file => (Truth::Unverified, unmoved),
        (true, true) => (Truth::Matches, unmoved),
        (true, false) => (Truth::Differs, note(AnchorState::Changed)),
        (false, true) => (Truth::Differs, note(AnchorState::Moved { was })),
        (false, false) => (Truth::Differs, note(AnchorState::ChangedAndMoved { was })),
    };
    (Some(now), truth, how)
}

/// The lines that hold `saved` now: exactly if they can be found so, else by their rarer lines.
fn locate(saved: &[[u8; 2]], marks: &[[u8; 2]], (first, last): (u32, u32)) -> Option<(u32, u32)> {
    let unmarked = ((last - first) as usize + 1).saturating_sub(saved.len());
    let range = |start: usize, end: usize| {
        (
            start as u32 + 1,
            (end + unmarked).min(marks.len()).max(start + 1) as u32,
        )
    };
    let exact = marks
        .windows(saved.len())
        .enumerate()
        .filter(|(_, window)| *window == saved)
        .map(|(at, _)| at);
    if let Some(at) = exact.min_by_key(|at| at.abs_diff(first as usize - 1)) {
        return Some(range(at, at + saved.len()));
    }
    let mut places: HashMap<[u8; 2], Vec<usize>> = HashMap::new();
    for (at, mark) in marks.iter().enumerate() {
        places.entry(*mark).or_default().push(at);
    }
    let rare = |mark: &[u8; 2]| {
        places
            .get(mark)
            .filter(|at| at.len() <= 3 && *mark != self::marks(" ")[0])
    };
    let mut votes: HashMap<usize, usize> = HashMap::new();
    for (offset, mark) in saved.iter().enumerate() {
        for at in rare(mark).into_iter().flatten() {
            *votes.entry(at.saturating_sub(offset)).or_default() += 1;
        }
    }
    let (start, _) = votes.into_iter().max_by_key(|&(at, votes)| {
        (
            votes,
            std::cmp::Reverse((at.abs_diff(first as usize - 1), at)),
        )
    })?;
    let from = start.saturating_sub(saved.len());
    let window = &marks[from..marks.len().min(start + 3 * saved.len())];
    let pairs = origins(&diff(saved, window), window.len())
        .into_iter()
        .enumerate()
        .filter_map(|(at, was)| Some((from + at, was?)));
    let pairs: Vec<(usize, usize)> = pairs
        .filter(|(_, was)| rare(&saved[*was]).is_some())
        .collect();
    let (&(head, head_was), &(tail, tail_was)) = (pairs.first()?, pairs.last()?);
    (pairs.len() * 5 >= saved.len())
        .then(|| range(head.saturating_sub(head_was), tail + saved.len() - tail_was))
}
