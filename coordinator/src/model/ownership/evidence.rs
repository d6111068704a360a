//! Whose each part of a change is, where several chats' commands ran at once: plain functions of text.

use super::ledger::Content;
use super::revision::Step;
use jkz_weave::lines::{self, AuthorId, Hunk, Owner};
use memchr::memmem;
use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::Arc;

/// Shorter text occurs in a command by chance.
const TELLING_BYTES: usize = 3;
/// Shorter text is too often a part of another line for its count to tell anything.
const COUNTED_BYTES: usize = 12;
/// A larger change goes to one owner as a whole.
const JUDGED_LINES: usize = 4000;

/// A command that may have made a change.
#[derive(Clone)]
pub struct Suspect {
    pub author: AuthorId,
    pub command: Arc<str>,
}

/// Text without what quoting adds or takes away: spaces, quotes and escapes.
fn bare(text: &[u8]) -> Vec<u8> {
    let mut bare = Vec::with_capacity(text.len());
    for (at, &byte) in text.iter().enumerate() {
        let is_escaped_space = at > 0 && text[at - 1] == b'\\' && b"ntr".contains(&byte);
        if !byte.is_ascii_whitespace() && !b"\\'\"".contains(&byte) && !is_escaped_space {
            bare.push(byte);
        }
    }
    bare
}

/// What one command says of the lines that go, or of those that come.
struct Said {
    author: AuthorId,
    /// Of a patch, only the lines that it removes, or those that it adds.
    text: Vec<u8>,
    /// Those lines, one by one. None for any other command.
    rows: Option<BTreeSet<Vec<u8>>>,
}

impl Said {
    /// `sign` is what a patch puts before those lines.
    fn of(Suspect { author, command }: &Suspect, sign: char) -> Self {
        let is_patch = command.contains("\n@@ ") && command.contains("\n+++ ");
        let changed = || command.lines().filter_map(|row| row.strip_prefix(sign));
        let text = if is_patch {
            bare(changed().collect::<String>().as_bytes())
        } else {
            bare(command.as_bytes())
        };
        Self {
            author: *author,
            text,
            rows: is_patch.then(|| changed().map(|row| bare(row.as_bytes())).collect()),
        }
    }

    fn has(&self, text: &[u8]) -> bool {
        memmem::find(&self.text, text).is_some()
    }

    /// A script that replaces one text by another has each line around its change twice.
    fn has_as_its_change(&self, text: &[u8]) -> bool {
        match &self.rows {
            Some(rows) => rows.contains(text),
            None => {
                text.len() >= COUNTED_BYTES && memmem::find_iter(&self.text, text).count() % 2 == 1
            }
        }
    }
}

/// The one author whose command has `text`, or else has it as its change.
fn matching_author(said: &[Said], text: &[u8]) -> Option<AuthorId> {
    let only = |test: fn(&Said, &[u8]) -> bool| {
        let authors: BTreeSet<AuthorId> = said
            .iter()
            .filter(|one| test(one, text))
            .map(|one| one.author)
            .collect();
        authors.first().copied().filter(|_| authors.len() == 1)
    };
    let is_telling = text.len() >= TELLING_BYTES && text.iter().any(u8::is_ascii_alphanumeric);
    is_telling
        .then(|| only(Said::has).or_else(|| only(Said::has_as_its_change)))
        .flatten()
}

/// The words of `new` that differ from `old`, for a command that changes a part of a line.
fn difference<'a>(old: &[u8], new: &'a [u8]) -> &'a [u8] {
    let same = |one: &(&u8, &u8)| one.0 == one.1;
    let start = old.iter().zip(new).take_while(same).count();
    let end = new.len()
        - old[start..]
            .iter()
            .rev()
            .zip(new[start..].iter().rev())
            .take_while(same)
            .count();
    let word_start = new[..start]
        .iter()
        .rposition(|byte| !byte.is_ascii_alphanumeric())
        .map_or(0, |at| at + 1);
    &new[word_start
        ..end
            + new[end..]
                .iter()
                .take_while(|byte| byte.is_ascii_alphanumeric())
                .count()]
}

/// The file before the change or after it, with what the commands say of that side.
struct Side<'a> {
    lines: &'a [&'a [u8]],
    said: Vec<Said>,
}

impl Side<'_> {
    fn sayers(&self, range: &Range<usize>) -> BTreeSet<AuthorId> {
        self.lines[range.clone()]
            .iter()
            .filter_map(|line| matching_author(&self.said, &bare(line)))
            .collect()
    }

    fn has(&self, author: AuthorId, text: &[u8]) -> bool {
        let text = bare(text);
        self.said
            .iter()
            .any(|one| one.author == author && one.has(&text))
    }

    fn has_all(&self, author: AuthorId, range: &Range<usize>) -> bool {
        self.lines[range.clone()]
            .iter()
            .all(|line| self.has(author, line))
    }

    /// Where in `range` the lines of `upper` end and those of `lower` begin, if there is just one such place.
    fn border(&self, range: &Range<usize>, upper: AuthorId, lower: AuthorId) -> Option<usize> {
        let is_part = |author, part: Range<usize>| {
            self.sayers(&part).iter().all(|by| *by == author)
                && self.has(author, &self.lines[part].concat())
        };
        let fits = |at: &usize| is_part(upper, range.start..*at) && is_part(lower, *at..range.end);
        let places: Vec<usize> = (range.start..=range.end).filter(fits).take(2).collect();
        if let [only] = places[..] {
            Some(only)
        } else {
            None
        }
    }
}

struct Judge<'a> {
    old: Side<'a>,
    new: Side<'a>,
    /// Whose a part is of which no command says anything.
    otherwise: AuthorId,
}

impl Judge<'_> {
    fn parts(&self, hunk: Hunk) -> Vec<(Hunk, AuthorId)> {
        let sayers: BTreeSet<AuthorId> = &self.old.sayers(&hunk.old) | &self.new.sayers(&hunk.new);
        let whole = |author| vec![(hunk.clone(), author)];
        match Vec::from_iter(sayers)[..] {
            [] => {
                let pairs = self.old.lines[hunk.old.clone()]
                    .iter()
                    .zip(&self.new.lines[hunk.new.clone()]);
                let by_words: BTreeSet<_> = pairs
                    .map(|(old, new)| matching_author(&self.new.said, &bare(difference(old, new))))
                    .collect();
                let is_one_change = by_words.len() == 1 && hunk.old.len() == hunk.new.len();
                whole(
                    by_words
                        .first()
                        .copied()
                        .flatten()
                        .filter(|_| is_one_change)
                        .unwrap_or(self.otherwise),
                )
            }
            [only]
                if only == self.otherwise
                    || (self.old.has_all(only, &hunk.old) && self.new.has_all(only, &hunk.new)) =>
            {
                whole(only)
            }
            [one, other] => self
                .cut(&hunk, one, other)
                .or_else(|| self.cut(&hunk, other, one))
                .unwrap_or(whole(AuthorId::NOBODY)),
            _ => whole(AuthorId::NOBODY),
        }
    }

    /// Two changes that touch: the upper one, and the lower. None unless there is just one way to tell them apart.
    fn cut(&self, hunk: &Hunk, upper: AuthorId, lower: AuthorId) -> Option<Vec<(Hunk, AuthorId)>> {
        if hunk.old.len() + hunk.new.len() > JUDGED_LINES / 20 {
            return None;
        }
        let (old, new) = (
            self.old.border(&hunk.old, upper, lower)?,
            self.new.border(&hunk.new, upper, lower)?,
        );
        let parts = [
            Hunk {
                old: hunk.old.start..old,
                new: hunk.new.start..new,
            },
            Hunk {
                old: old..hunk.old.end,
                new: new..hunk.new.end,
            },
        ];
        Some(parts.into_iter().zip([upper, lower]).collect())
    }
}

/// The change from `before` as one step for each owner of a part of it.
pub fn split(before: &[u8], step: &Step) -> Vec<Step> {
    let (old, new) = (lines::split(before), lines::split(&step.content.bytes));
    let hunks = lines::diff(&old, &new);
    if hunks.is_empty()
        || hunks
            .iter()
            .map(|hunk| hunk.old.len() + hunk.new.len())
            .sum::<usize>()
            > JUDGED_LINES
    {
        return vec![step.clone()];
    }
    let side = |lines, sign| Side {
        lines,
        said: step
            .suspects
            .iter()
            .map(|one| Said::of(one, sign))
            .collect(),
    };
    let judge = Judge {
        old: side(&old, '-'),
        new: side(&new, '+'),
        otherwise: step.by.author,
    };
    let parts: Vec<(Hunk, AuthorId)> = hunks
        .into_iter()
        .flat_map(|hunk| judge.parts(hunk))
        .collect();
    let authors: BTreeSet<AuthorId> = parts.iter().map(|(_, author)| *author).collect();
    let step_of = |&author: &AuthorId| {
        let (mut text, mut next) = (Vec::new(), 0);
        for (hunk, _) in parts.iter().filter(|(_, by)| *by <= author) {
            text.extend(
                old[next..hunk.old.start]
                    .iter()
                    .chain(&new[hunk.new.clone()])
                    .copied(),
            );
            next = hunk.old.end;
        }
        text.extend(&old[next..]);
        let part = Content {
            bytes: text.concat().into(),
            stat: None,
            ..step.content.clone()
        };
        let content = if authors.last() == Some(&author) {
            step.content.clone()
        } else {
            part
        };
        Step::new(
            content,
            Owner {
                author,
                inferred: true,
            },
        )
    };
    authors.iter().map(step_of).collect()
}

#[test]
fn each_part_goes_to_the_command_that_has_its_text_and_the_rest_to_nobody() {
    let suspect = |author, command: &str| Suspect {
        author: AuthorId(author),
        command: command.into(),
    };
    let suspects = vec![
        suspect(
            1,
            "git apply <<E\n+++ b/a\n@@ -1 +1,2 @@\n head\n+import 'os'\nE",
        ),
        suspect(
            2,
            r"python3 -c p.write(t.replace('head\nimport \'os\'\n', 'head\nimport \'os\'\nimport re\n')); sed -i s/tax/levy/ a",
        ),
    ];
    let content = Content {
        bytes: b"head\nimport 'os'\nimport re\n-\nthe levy is due\n-\nby hand\n"[..].into(),
        ..Content::default()
    };
    let steps = split(
        b"head\n-\nthe tax is due\n-\n",
        &Step {
            content,
            by: Owner::NOBODY,
            suspects,
        },
    );
    let texts: Vec<_> = steps
        .iter()
        .map(|step| {
            (
                step.by.author.0,
                String::from_utf8_lossy(&step.content.bytes).into_owned(),
            )
        })
        .collect();
    assert_eq!(
        texts[..2],
        [
            (0, "head\n-\nthe tax is due\n-\nby hand\n".into()),
            (
                1,
                "head\nimport 'os'\n-\nthe tax is due\n-\nby hand\n".into()
            )
        ]
    );
    assert_eq!(texts[2].0, 2);
}

#[test]
fn a_patch_that_adds_a_line_is_not_taken_to_remove_its_like() {
    let suspect = |author, command: &str| Suspect {
        author: AuthorId(author),
        command: command.into(),
    };
    let suspects = vec![
        suspect(
            1,
            "git apply <<E\n+++ b/a\n@@ -1 +1,2 @@\n head\n+reply.add(word)\nE",
        ),
        suspect(2, "drop 'reply.add(word)' && grep -c 'reply.add(word)' a"),
    ];
    let content = Content {
        bytes: b"head\nreply.add(word)\na\nb\nc\n"[..].into(),
        ..Content::default()
    };
    let steps = split(
        b"head\na\nb\nc\nreply.add(word)\n",
        &Step {
            content,
            by: Owner::NOBODY,
            suspects,
        },
    );
    assert_eq!(
        steps
            .iter()
            .map(|step| step.by.author.0)
            .collect::<Vec<_>>(),
        [1, 2]
    );
    assert_eq!(
        *steps[0].content.bytes,
        *b"head\nreply.add(word)\na\nb\nc\nreply.add(word)\n"
    );
}
