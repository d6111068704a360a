//! Fingerprints of lines: plain functions of text.

use jkz_proto::text::fingerprint;
use jkz_weave::lines;
use std::collections::{HashMap, HashSet};

/// A line with so many is known by itself, if no other in its file is the same.
const TELLING_LETTERS: usize = 24;

/// The lines of one text, without what a formatter changes.
pub struct Prints {
    /// 0 for a blank line.
    lines: Vec<u32>,
    /// How many letters and digits each has.
    letters: Vec<usize>,
}

/// A line alone, with the line above it, and with the line below it. Blank lines are passed over.
pub type Print = [u32; 3];

fn joined(upper: u32, lower: u32) -> u32 {
    fingerprint(&(u64::from(upper) << 32 | u64::from(lower)).to_be_bytes()) as u32
}

impl Prints {
    pub fn of(text: &[u8]) -> Self {
        let (mut prints, mut solid) = (
            Self {
                lines: Vec::new(),
                letters: Vec::new(),
            },
            Vec::new(),
        );
        for line in lines::split(text) {
            solid.clear();
            solid.extend(
                line.iter()
                    .filter(|byte| !byte.is_ascii_whitespace() && !b",;'\"".contains(byte)),
            );
            prints.lines.push(if solid.is_empty() {
                0
            } else {
                fingerprint(&solid) as u32
            });
            prints.letters.push(
                solid
                    .iter()
                    .filter(|byte| !byte.is_ascii_punctuation())
                    .count(),
            );
        }
        prints
    }

    pub fn count(&self) -> usize {
        self.lines.len()
    }

    /// The places of the lines that `before` lacks, blank ones apart.
    pub fn added_since(&self, before: &Self) -> Vec<usize> {
        if self.lines == before.lines {
            return Vec::new();
        }
        let [old, new] = [before, self].map(|text| {
            text.lines
                .iter()
                .map(|line| line.to_be_bytes())
                .collect::<Vec<_>>()
        });
        lines::diff(&old, &new)
            .into_iter()
            .flat_map(|hunk| hunk.new)
            .filter(|&at| self.lines[at] != 0)
            .collect()
    }

    pub fn print(&self, at: usize) -> Print {
        let line = self.lines[at];
        let above = self.lines[..at]
            .iter()
            .copied()
            .rfind(|&other| other != 0)
            .unwrap_or(0);
        let below = self.lines[at + 1..]
            .iter()
            .copied()
            .find(|&other| other != 0)
            .unwrap_or(0);
        [
            line,
            joined(above, line),
            joined(line, below).rotate_left(1),
        ]
    }

    /// A function of a line's place and of what was `written`: how surely that line is among it. 0 is not at all.
    pub fn matcher(&self) -> impl Fn(usize, &HashSet<u32>) -> usize + use<'_> {
        let mut counts: HashMap<u32, usize> = HashMap::new();
        self.lines
            .iter()
            .for_each(|&line| *counts.entry(line).or_default() += 1);
        move |at, written| {
            if self
                .lines
                .get(at)
                .is_none_or(|line| *line == 0 || !written.contains(line))
            {
                return 0;
            }
            let [line, with_above, with_below] = self.print(at);
            let (above, below) = (written.contains(&with_above), written.contains(&with_below));
            // Many a closing bracket has stood above the same line.
            if self.letters[at] > 0 {
                usize::from(above)
                    + usize::from(below)
                    + usize::from(counts[&line] == 1 && self.letters[at] >= TELLING_LETTERS)
            } else {
                usize::from(above)
            }
        }
    }
}

#[test]
fn a_common_line_is_a_chats_only_where_it_wrote_it() {
    let (before, after) = (
        Prints::of(b"fn z() {}\n"),
        Prints::of(b"fn a() {\n    None\n}\n\nfn z() {}\n"),
    );
    let written: HashSet<u32> = after
        .added_since(&before)
        .into_iter()
        .flat_map(|at| after.print(at))
        .collect();
    let later =
        Prints::of(b"fn a() {\r\n\tNone\r\n}\r\nfn b() {\n    None\n    // more\n}\nfn z() {}\n");
    let sureness = later.matcher();
    let own: Vec<usize> = (0..later.count())
        .filter(|&at| sureness(at, &written) > 0)
        .collect();
    assert_eq!(own, [0, 1, 2]);
}
