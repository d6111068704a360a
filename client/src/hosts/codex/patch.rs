//! What Codex's `apply_patch` would make of each file. It finds a hunk by its text alone, and more loosely each time.

/// One file's part of a patch.
pub struct Part<'a> {
    pub path: &'a str,
    pub moved_to: Option<&'a str>,
    kind: SectionKind,
    rows: Vec<&'a str>,
}

#[derive(Clone, Copy, PartialEq)]
enum SectionKind {
    Add,
    Update,
    Delete,
}

const HEADERS: [(&str, SectionKind); 3] = [
    ("*** Add File: ", SectionKind::Add),
    ("*** Update File: ", SectionKind::Update),
    ("*** Delete File: ", SectionKind::Delete),
];

pub fn parts(patch: &str) -> Vec<Part<'_>> {
    let mut parts: Vec<Part> = Vec::new();
    for row in patch
        .lines()
        .take_while(|row| row.trim_end() != "*** End Patch")
    {
        // Within an update, a row that begins with a space is context.
        let bare = if parts
            .last()
            .is_some_and(|part| part.kind == SectionKind::Update)
        {
            row.trim_end()
        } else {
            row.trim()
        };
        if let Some((path, kind)) = HEADERS
            .iter()
            .find_map(|(start, kind)| Some((bare.strip_prefix(start)?, *kind)))
        {
            parts.push(Part {
                path,
                moved_to: None,
                kind,
                rows: Vec::new(),
            });
        } else if let Some(part) = parts.last_mut() {
            match bare.strip_prefix("*** Move to: ") {
                Some(target) => part.moved_to = Some(target),
                None => part.rows.push(row),
            }
        }
    }
    parts
}

impl Part<'_> {
    pub fn deletes(&self) -> bool {
        self.kind == SectionKind::Delete
    }

    /// The text that it leaves of `before`. None if it does not fit, and so fails.
    pub fn apply(&self, before: Option<&str>) -> Option<String> {
        match self.kind {
            SectionKind::Add => Some(
                self.rows
                    .iter()
                    .filter_map(|row| row.strip_prefix('+'))
                    .map(|row| format!("{row}\n"))
                    .collect(),
            ),
            SectionKind::Delete => before.map(|_| String::new()),
            SectionKind::Update => updated(before?, &self.rows),
        }
    }
}

fn updated(before: &str, rows: &[&str]) -> Option<String> {
    let lines: Vec<&str> = before.lines().collect();
    let (mut result, mut appended, mut next) = (Vec::<&str>::new(), Vec::new(), 0);
    let mut from = 0;
    for hunk in rows.chunk_by(|_, row| !row.starts_with("@@")) {
        if let Some(landmark) = hunk[0]
            .strip_prefix("@@ ")
            .filter(|text| !text.trim().is_empty())
        {
            from = find(&lines, &[landmark], from)? + 1;
        }
        let side = |sign: char| -> Vec<&str> {
            hunk.iter()
                .filter_map(|row| {
                    if row.is_empty() {
                        Some("")
                    } else {
                        row.strip_prefix([' ', sign])
                    }
                })
                .collect()
        };
        let (mut old, mut new) = (side('-'), side('+'));
        if old.is_empty() {
            appended.extend(new);
            continue;
        }
        let is_at_end = hunk.iter().any(|row| row.trim() == "*** End of File");
        let seek = |old: &[&str]| {
            find(
                &lines,
                old,
                if is_at_end {
                    lines.len().saturating_sub(old.len()).max(from)
                } else {
                    from
                },
            )
        };
        if seek(&old).is_none() && old.pop_if(|last| last.is_empty()).is_some() {
            new.pop_if(|last| last.is_empty());
        }
        let at = seek(&old)?;
        result.extend(lines[next..at].iter().chain(&new));
        (next, from) = (at + old.len(), at + old.len());
    }
    Some(
        result
            .iter()
            .chain(&lines[next..])
            .chain(&appended)
            .map(|line| format!("{line}\n"))
            .collect(),
    )
}

/// Where `wanted` stands, from line `from` on: exactly, or else but for spaces, or else but for typographic marks too.
fn find(lines: &[&str], wanted: &[&str], from: usize) -> Option<usize> {
    let likenesses: [fn(&str, &str) -> bool; 4] = [
        |one, other| one == other,
        |one, other| one.trim_end() == other.trim_end(),
        |one, other| one.trim() == other.trim(),
        |one, other| {
            one.trim()
                .chars()
                .map(plain)
                .eq(other.trim().chars().map(plain))
        },
    ];
    let last = lines.len().checked_sub(wanted.len())?;
    likenesses.iter().find_map(|is_like| {
        (from..=last).find(|&at| {
            lines[at..]
                .iter()
                .zip(wanted)
                .all(|(line, other)| is_like(line, other))
        })
    })
}

fn plain(mark: char) -> char {
    match mark {
        '\u{2010}'..='\u{2015}' | '\u{2212}' => '-',
        '\u{2018}'..='\u{201b}' => '\'',
        '\u{201c}'..='\u{201f}' => '"',
        _ if mark.is_whitespace() => ' ',
        _ => mark,
    }
}

#[test]
fn a_hunk_is_found_after_its_landmark_and_despite_spaces_and_typography() {
    let apply = |body: &str, before| {
        parts(&format!(
            "*** Begin Patch\n*** Update File: a\n{body}\n*** End Patch"
        ))[0]
            .apply(Some(before))
    };
    let twice = "fn a\n  x\nfn b\n  x\n";
    assert_eq!(
        apply("@@ fn b\n-x\n+y", twice).unwrap(),
        "fn a\n  x\nfn b\ny\n"
    );
    assert_eq!(
        apply("@@\n-  x\n*** End of File", twice).unwrap(),
        "fn a\n  x\nfn b\n"
    );
    assert_eq!(
        apply("@@\n+z\n@@\n fn a\n+w", twice).unwrap(),
        "fn a\nw\n  x\nfn b\n  x\nz\n"
    );
    assert_eq!(
        apply("-say \"hi\" - now\n+bye\n", "say “hi” — now").unwrap(),
        "bye\n"
    );
    assert_eq!(apply("@@\n-absent", twice), None);
}
