//! The uncommitted changes in one owner's files, in stretches that each have the same owners.

use super::screen::Owner;
use crate::context::Context;
use crate::text::{Style, Text, lines};
use crate::words::phrases::line_numbers;
use jkz_git::Reader;
use jkz_proto::limits::FILE_BYTES;
use jkz_proto::names::path_text;
use jkz_proto::{RepoPath, Result, SessionId, request};
use jkz_system::files::read_regular;
use jkz_weave::lines::{diff, is_binary, split};
use std::collections::BTreeMap;
use std::path::Path;

const CONTEXT_LINES: usize = 2;
const MOST_FILES: usize = 200;

#[derive(Clone, PartialEq)]
pub struct Hunk {
    pub path: RepoPath,
    /// None for a file that is owned whole.
    pub lines: Option<(u32, u32)>,
    pub owners: String,
    pub is_unconfirmed: bool,
    /// Each with its sign.
    rows: Vec<String>,
}

/// One owner's part in a file.
struct Part {
    session: Option<SessionId>,
    name: String,
    lines: Vec<(u32, u32)>,
    is_unconfirmed: bool,
}

impl Hunk {
    pub fn text(&self) -> Text {
        let place = self
            .lines
            .map_or("the whole file".into(), |range| line_numbers(&[range]));
        let style = if self.is_unconfirmed {
            Style::Warning
        } else {
            Style::Hunk
        };
        let row = |row: &String| match row.as_bytes() {
            [b'+', ..] => Text::styled(Style::Good, row),
            [b'-', ..] => Text::styled(Style::Bad, row),
            _ => row.as_str().into(),
        };
        let heading = Text::styled(Style::Heading, self.path.as_str());
        lines![
            heading.and(Text::styled(style, format!(" {place}: {}", self.owners))),
            Text::lines(self.rows.iter().map(row))
        ]
    }
}

pub fn of(context: &Context, owner: &Owner) -> Result<Vec<Hunk>> {
    let context = context.in_worktree(&owner.worktree.on_disk())?;
    let owners = context.ask(request::Who {
        file: owner.worktree.file(RepoPath::top()),
    })?;
    let mut files: BTreeMap<RepoPath, Vec<Part>> = BTreeMap::new();
    for one in owners
        .chats
        .into_iter()
        .filter(|one| one.worktree == owner.worktree && !one.path.is_top())
    {
        let part = Part {
            session: Some(one.chat.session),
            name: one.chat.name.to_string(),
            lines: one.lines,
            is_unconfirmed: one.unconfirmed,
        };
        files.entry(one.path).or_default().push(part);
    }
    for one in owners
        .yours
        .into_iter()
        .filter(|one| one.worktree == owner.worktree)
    {
        let part = Part {
            session: None,
            name: "you".into(),
            lines: one.lines,
            is_unconfirmed: false,
        };
        files.entry(one.path).or_default().push(part);
    }
    // What is unconfirmed may be the user's as well.
    let is_its = |part: &Part| {
        part.session == owner.session || (part.is_unconfirmed && owner.session.is_none())
    };
    files.retain(|_, parts| parts.iter().any(is_its));
    let reader = Reader::new(context.git()?);
    let mut hunks = Vec::new();
    for (path, parts) in files.iter().take(MOST_FILES) {
        let committed = reader
            .head()
            .commit
            .map(|head| reader.entry(&head, path.as_str()))
            .transpose()?;
        let old = committed
            .flatten()
            .map_or(Some(Vec::new()), |entry| reader.checked_out(&entry).ok());
        hunks.extend(
            match old.zip(text_on_disk(&owner.worktree.file(path.clone()).on_disk())) {
                Some((old, new)) => in_file(path, [&old, &new], parts),
                None => vec![hunk(path, None, &Vec::from_iter(parts), Vec::new())],
            },
        );
    }
    Ok(hunks)
}

/// As git sees it: a link is its target's name. None if it is too large.
fn text_on_disk(file: &Path) -> Option<Vec<u8>> {
    match file.symlink_metadata() {
        Err(_) => Some(Vec::new()),
        Ok(found) if found.is_symlink() => Some(path_text(&file.read_link().ok()?).into_bytes()),
        Ok(_) => read_regular(file, FILE_BYTES).ok(),
    }
}

/// Git may store other line ends than the disk has.
fn without_line_ends(text: &[u8]) -> Vec<&[u8]> {
    let bare = |row| {
        [&b"\r\n"[..], b"\n"]
            .iter()
            .find_map(|end| <[u8]>::strip_suffix(row, *end))
            .unwrap_or(row)
    };
    split(text).into_iter().map(bare).collect()
}

fn hunk(path: &RepoPath, lines: Option<(u32, u32)>, parts: &[&Part], rows: Vec<String>) -> Hunk {
    let name = |part: &&Part| match part.is_unconfirmed {
        true => format!("perhaps {} (unconfirmed)", part.name),
        false => part.name.clone(),
    };
    Hunk {
        path: path.clone(),
        lines,
        owners: Vec::from_iter(parts.iter().map(name)).join(", "),
        is_unconfirmed: parts.iter().any(|part| part.is_unconfirmed),
        rows,
    }
}

fn signed(sign: char, rows: &[&[u8]]) -> Vec<String> {
    let row = |row: &&[u8]| format!("{sign}{}", String::from_utf8_lossy(row));
    rows.iter().map(row).collect()
}

fn in_file(path: &RepoPath, [old, new]: [&[u8]; 2], parts: &[Part]) -> Vec<Hunk> {
    let is_whole = is_binary(old) || is_binary(new);
    let (old, new) = (without_line_ends(old), without_line_ends(new));
    if is_whole || old == new {
        return vec![hunk(path, None, &Vec::from_iter(parts), Vec::new())];
    }

    let parts_at = |number: u32| {
        let has_it = |part: &&Part| {
            part.lines
                .iter()
                .any(|(first, last)| (*first..=*last).contains(&number))
        };
        let found = Vec::from_iter(parts.iter().filter(has_it));
        // Whoever has moved a file has no line of its own in it.
        if found.is_empty() {
            Vec::from_iter(parts.iter().filter(|part| part.lines.is_empty()))
        } else {
            found
        }
    };
    let (changes, mut hunks) = (diff(&old, &new), Vec::new());
    for (at, change) in changes.iter().enumerate() {
        let after_last = at.checked_sub(1).map_or(0, |last| changes[last].new.end);
        let before_next = changes.get(at + 1).map_or(new.len(), |next| next.new.start);
        let mut rows = signed(
            ' ',
            &new[change
                .new
                .start
                .saturating_sub(CONTEXT_LINES)
                .max(after_last)..change.new.start],
        );
        rows.extend(signed('-', &old[change.old.clone()]));

        // Removed lines have the number of the line in their place.
        let first = (change.new.start + 1).min(new.len()).max(1) as u32;
        let numbers = Vec::from_iter(first..=first.max(change.new.end as u32));
        let owners_at = |number: u32| hunk(path, None, &parts_at(number), Vec::new()).owners;
        for run in numbers.chunk_by(|one, next| owners_at(*one) == owners_at(*next)) {
            let (first, last) = (run[0], run[run.len() - 1]);
            if !change.new.is_empty() {
                rows.extend(signed('+', &new[first as usize - 1..last as usize]));
            }
            if Some(&last) == numbers.last() {
                rows.extend(signed(
                    ' ',
                    &new[change.new.end..(change.new.end + CONTEXT_LINES).min(before_next)],
                ));
            }
            hunks.push(hunk(
                path,
                Some((first, last)),
                &parts_at(first),
                std::mem::take(&mut rows),
            ));
        }
    }
    hunks
}

#[test]
fn a_change_is_split_where_its_owner_changes() {
    let part = |name: &str, line: u32| Part {
        session: None,
        name: name.into(),
        lines: vec![(line, line)],
        is_unconfirmed: false,
    };
    let parts = [part("ann", 2), part("bob", 3), part("cy", 4)];
    let hunks = in_file(
        &RepoPath::parse("a").unwrap(),
        [b"1\n2\n3\n4\n", b"1\nA\nB\n3\n"],
        &parts,
    );
    let shown = Vec::from_iter(hunks.iter().map(|hunk| hunk.text().to_string()));
    assert_eq!(
        shown,
        [
            "a line 2: ann\n 1\n-2\n+A",
            "a line 3: bob\n+B\n 3",
            "a line 4: cy\n 3\n-4"
        ]
    );
}
