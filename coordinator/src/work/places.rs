//! Recording places in a file, and finding them again after it has changed.

use super::symbols::Outline;
use crate::lines::{diff, joined, origins};
use jkz_proto::files::{inside, path_text, read_regular, text_path};
use jkz_proto::limits::FILE_BYTES;
use jkz_proto::record::{Anchor, Kept};
use jkz_proto::text::{fingerprint, ranges};
use jkz_proto::view::{Place, Truth};
use sha2::{Digest, Sha256};
use std::collections::HashMap;
use std::path::PathBuf;

/// A longer range is followed by its beginning.
const MARKED_LINES: usize = 400;

pub fn sha256(bytes: &[u8]) -> String {
    Sha256::digest(bytes).iter().map(|byte| format!("{byte:02x}")).collect()
}

/// The hash of what lies at `path`: empty if nothing does, None if it cannot be read.
pub fn sha256_of(worktree: &str, path: &str) -> Option<String> {
    let content = super::files::look(&jkz_proto::event::File::new(worktree, path), FILE_BYTES)
        .filter(|content| !content.large)?;
    Some(if content.mode == jkz_git::mode::ABSENT { String::new() } else { sha256(&content.bytes) })
}

fn marks(text: &str) -> Vec<[u8; 2]> {
    let fold = |hash: u64| (hash ^ hash >> 16 ^ hash >> 32 ^ hash >> 48) as u16;
    text.lines().map(|line| fold(fingerprint(line.trim().as_bytes())).to_be_bytes()).collect()
}

pub fn record(path: &str, bytes: &[u8], lines: &[(u32, u32)], symbols: &[String]) -> Kept {
    let text = jkz_proto::json::decode(bytes);
    let marks = marks(&text);
    let anchor = |symbol: Option<&String>, lines: Option<(u32, u32)>| {
        let lines = lines.map(|(first, last)| (first, last.min(marks.len() as u32).max(first)));
        let marked = lines
            .into_iter()
            .flat_map(|(first, last)| marks.iter().take(last as usize).skip(first as usize - 1).take(MARKED_LINES));
        Anchor {
            symbol: symbol.cloned(),
            lines,
            marks: marked.map(|[high, low]| format!("{high:02x}{low:02x}")).collect(),
        }
    };
    let mut anchors: Vec<Anchor> = lines.iter().map(|&range| anchor(None, Some(range))).collect();
    if !symbols.is_empty() {
        let outline = Outline::of(path, &text);
        anchors.extend(symbols.iter().map(|name| anchor(Some(name), outline.find(name))));
    }
    Kept { path: path.to_owned(), sha256: Some(sha256(bytes)), anchors }
}

/// `path` in the first of `worktrees` that has it, with its content. Nothing outside them is read.
pub fn read(worktrees: &[&str], path: &str) -> Option<(usize, PathBuf, std::io::Result<Vec<u8>>)> {
    let found = |(at, worktree): (usize, &&str)| {
        Some((at, inside(&text_path(worktree), text_path(path)).filter(|file| file.exists())?))
    };
    let (at, file) = worktrees.iter().enumerate().filter(|(_, worktree)| !worktree.is_empty()).find_map(found)?;
    let bytes = read_regular(&file, FILE_BYTES);
    Some((at, file, bytes))
}

/// Where `kept` is now. With `widen`, a range grows to the definition around it.
pub fn resolve(kept: &Kept, worktrees: &[&str], widen: bool) -> Place {
    let mut place = Place {
        path: kept.path.clone(),
        lines: Vec::new(),
        status: Truth::Unverified,
        notes: Vec::new(),
        missing: false,
    };
    let Some((at, file, bytes)) = read(worktrees, &kept.path) else {
        let note = if inside(&text_path(worktrees[0]), text_path(&kept.path)).is_some() {
            "missing"
        } else {
            "outside the worktree"
        };
        return Place { status: Truth::Differs, notes: vec![format!("{note}, so skipped")], missing: true, ..place };
    };
    if at > 0 {
        place.path = path_text(&file);
        place.notes.push("only in the worktree that it was saved in".into());
    }
    let Ok(bytes) = bytes else { return place };
    let same = kept.sha256.as_ref().map(|saved| *saved == sha256(&bytes));
    let text = jkz_proto::json::decode(&bytes);
    let (marks, outline) = (marks(&text), std::cell::LazyCell::new(|| Outline::of(&kept.path, &text)));
    let mut truths = Vec::new();
    for anchor in &kept.anchors {
        let (mut now, truth, note) =
            follow(anchor, &marks, same == Some(true), || outline.find(anchor.symbol.as_deref()?));
        if let Some((name, around)) = now.filter(|_| widen).and_then(|lines| outline.around(lines)) {
            place.notes.push(format!("in {name}"));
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
        place.notes.push("changed".into());
    }
    place.notes.dedup();
    Place { status: truths.into_iter().min().unwrap_or(whole), lines: joined(place.lines), ..place }
}

/// One anchor's lines now, whether they are as they were, and how not.
fn follow(
    anchor: &Anchor,
    marks: &[[u8; 2]],
    same_file: bool,
    symbol: impl FnOnce() -> Option<(u32, u32)>,
) -> (Option<(u32, u32)>, Truth, Option<String>) {
    let saved: Vec<[u8; 2]> = anchor
        .marks
        .as_bytes()
        .chunks_exact(4)
        .filter_map(|hex| Some(u16::from_str_radix(std::str::from_utf8(hex).ok()?, 16).ok()?.to_be_bytes()))
        .collect();
    let label = anchor.symbol.clone().unwrap_or_else(|| "the code".into());
    let was = anchor.lines.filter(|(first, last)| (1..=*last).contains(first));
    let now = match (&anchor.symbol, was) {
        (Some(_), _) => symbol(),
        (None, Some(was)) if saved.is_empty() => Some(was).filter(|(first, _)| *first as usize <= marks.len()),
        (None, was) => was.and_then(|was| locate(&saved, marks, was)),
    };
    let (now, was) = match (now, was) {
        (Some(now), Some(was)) => (now, was),
        (Some(now), None) => {
            return (Some(now), Truth::Unverified, Some(format!("{label} is at lines {}", ranges(&[now]))));
        }
        (None, Some(was)) => {
            return (None, Truth::Differs, Some(format!("{label} is gone; it was at lines {}", ranges(&[was]))));
        }
        (None, None) => return (None, Truth::Unverified, Some(format!("{label} was not found"))),
    };
    let intact =
        marks.get(now.0 as usize - 1..).is_some_and(|rest| rest.starts_with(&saved)) && now.1 - now.0 == was.1 - was.0;
    let (truth, how) = match (now == was, intact) {
        (true, _) if saved.is_empty() && !same_file => (Truth::Unverified, None),
        (true, true) => (Truth::Matches, None),
        (true, false) => (Truth::Differs, Some("changed".to_owned())),
        (false, true) => (Truth::Differs, Some(format!("moved from lines {}", ranges(&[was])))),
        (false, false) => (Truth::Differs, Some(format!("changed, and was at lines {}", ranges(&[was])))),
    };
    (Some(now), truth, how.map(|how| format!("{label} {how}")).or(anchor.symbol.clone()))
}

/// The lines that hold `saved` now: exactly if they can be found so, else by their rarer lines.
fn locate(saved: &[[u8; 2]], marks: &[[u8; 2]], (first, last): (u32, u32)) -> Option<(u32, u32)> {
    let unmarked = ((last - first) as usize + 1).saturating_sub(saved.len());
    let range = |start: usize, end: usize| (start as u32 + 1, (end + unmarked).min(marks.len()).max(start + 1) as u32);
    let exact = marks.windows(saved.len()).enumerate().filter(|(_, window)| *window == saved).map(|(at, _)| at);
    if let Some(at) = exact.min_by_key(|at| at.abs_diff(first as usize - 1)) {
        return Some(range(at, at + saved.len()));
    }
    let mut places: HashMap<[u8; 2], Vec<usize>> = HashMap::new();
    marks.iter().enumerate().for_each(|(at, mark)| places.entry(*mark).or_default().push(at));
    let rare = |mark: &[u8; 2]| places.get(mark).filter(|at| at.len() <= 3 && *mark != self::marks(" ")[0]);
    let mut votes: HashMap<usize, usize> = HashMap::new();
    for (offset, mark) in saved.iter().enumerate() {
        rare(mark).into_iter().flatten().for_each(|at| *votes.entry(at.saturating_sub(offset)).or_default() += 1);
    }
    let (start, _) = votes
        .into_iter()
        .max_by_key(|&(at, votes)| (votes, std::cmp::Reverse((at.abs_diff(first as usize - 1), at))))?;
    let from = start.saturating_sub(saved.len());
    let window = &marks[from..marks.len().min(start + 3 * saved.len())];
    let pairs = origins(&diff(saved, window), window.len())
        .into_iter()
        .enumerate()
        .filter_map(|(at, was)| Some((from + at, was?)));
    let pairs: Vec<(usize, usize)> = pairs.filter(|(_, was)| rare(&saved[*was]).is_some()).collect();
    let (&(head, head_was), &(tail, tail_was)) = (pairs.first()?, pairs.last()?);
    (pairs.len() * 5 >= saved.len()).then(|| range(head.saturating_sub(head_was), tail + saved.len() - tail_was))
}
