//! Git's pathspecs, matched without running git.

use crate::Git;
use bstr::ByteSlice;
use gix_glob::wildmatch::Mode;
use gix_pathspec::{MagicSignature, Pattern, SearchMode};
use jkz_proto::names::text_to_name;
use jkz_proto::{Context, Failure, Result};
use jkz_system::files::resolve;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Component, Path, PathBuf};

/// A set of paths in a worktree. The default is all of them.
#[derive(Clone, Debug, Default)]
pub struct Pathspec {
    included: Vec<Item>,
    excluded: Vec<Item>,
}

#[derive(Clone, Debug)]
struct Item {
    /// From the worktree's top.
    text: Vec<u8>,
    /// How much of `text` holds no wildcard. The folder that it was typed in never does, whatever its name.
    literal: usize,
    mode: Mode,
}

impl Pathspec {
    /// Pathspecs as typed in the folder `dir`. None at all, or only exclusions, start from the whole worktree.
    ///
    /// A condition on attributes is not evaluated: the set then holds every path that git's might.
    pub fn parse(git: &Git, dir: &Path, specs: &[String]) -> Result<Self> {
        let mut parsed = Self::default();
        for spec in specs {
            let pattern = gix_pathspec::parse(&text_to_name(spec), Default::default());
            let pattern = pattern.context(format_args!("`{spec}` is not a pathspec"))?;
            let outside = || {
                Failure::usage(format!(
                    "`{spec}` is outside the worktree {}",
                    git.top.display()
                ))
            };
            let item = Item::of(&pattern, &git.top, dir).ok_or_else(outside)?;
            if !pattern.is_excluded() {
                parsed.included.push(item);
            } else if pattern.attributes.is_empty() {
                parsed.excluded.push(item);
            }
        }
        Ok(parsed)
    }

    pub fn matches(&self, path: &str) -> bool {
        self.matches_name(&text_to_name(path))
    }

    pub(crate) fn matches_name(&self, path: &[u8]) -> bool {
        let is_included =
            self.included.is_empty() || self.included.iter().any(|item| item.matches(path));
        is_included && !self.excluded.iter().any(|item| item.matches(path))
    }

    /// Whether anything in `folder`, which ends in a slash, can match.
    pub(crate) fn may_match_in(&self, folder: &[u8]) -> bool {
        let is_included =
            self.included.is_empty() || self.included.iter().any(|item| item.may_match_in(folder));
        is_included && !self.excluded.iter().any(|item| item.names(folder))
    }
}

impl Item {
    /// None if the pattern leads out of the worktree.
    fn of(pattern: &Pattern, top: &Path, dir: &Path) -> Option<Self> {
        let typed = Path::new(OsStr::from_bytes(pattern.path()));
        let from_top = typed.is_absolute() || pattern.signature.contains(MagicSignature::TOP);
        let start = if from_top {
            PathBuf::new()
        } else {
            within(top, &resolve(dir))?
        };
        let (mut path, start) = follow_dots(start, typed)?;
        if typed.is_absolute() {
            path = within(top, &path)?;
        }

        let mut text = path.into_os_string().into_encoded_bytes();
        if pattern.signature.contains(MagicSignature::MUST_BE_DIR) && !text.is_empty() {
            text.push(b'/');
        }
        let is_wildcard = |at: &usize| b"*?[\\".contains(&text[*at]);
        let first_wildcard = (start.as_os_str().len()..text.len()).find(is_wildcard);
        let literal = match (pattern.search_mode, first_wildcard) {
            (SearchMode::Literal, _) | (_, None) => text.len(),
            (_, Some(at)) => at,
        };
        let mut mode = Mode::empty();
        mode.set(
            Mode::NO_MATCH_SLASH_LITERAL,
            pattern.search_mode == SearchMode::PathAwareGlob,
        );
        mode.set(
            Mode::IGNORE_CASE,
            pattern.signature.contains(MagicSignature::ICASE),
        );
        Some(Self {
            text,
            literal,
            mode,
        })
    }

    fn matches(&self, path: &[u8]) -> bool {
        let (literal, wild) = self.text.split_at(self.literal);
        let matches_wildcards =
            || gix_glob::wildmatch(wild.as_bstr(), path[self.literal..].as_bstr(), self.mode);
        self.names(path) || (!wild.is_empty() && self.starts(path, literal) && matches_wildcards())
    }

    /// Whether, taken literally, it is `path` or a folder above it.
    fn names(&self, path: &[u8]) -> bool {
        let is_folder = self.text.is_empty() || self.text.ends_with(b"/");
        self.starts(path, &self.text)
            && (is_folder || matches!(path.get(self.text.len()), None | Some(b'/')))
    }

    fn may_match_in(&self, folder: &[u8]) -> bool {
        let (literal, wild) = self.text.split_at(self.literal);
        self.names(folder)
            || self.starts(literal, folder)
            || (!wild.is_empty() && self.starts(folder, literal))
    }

    fn starts(&self, path: &[u8], prefix: &[u8]) -> bool {
        let Some(start) = path.get(..prefix.len()) else {
            return false;
        };
        if self.mode.contains(Mode::IGNORE_CASE) {
            start.eq_ignore_ascii_case(prefix)
        } else {
            start == prefix
        }
    }
}

/// Where `typed` leads from `start` by its spelling alone, and how much of `start` is left of that.
fn follow_dots(mut start: PathBuf, typed: &Path) -> Option<(PathBuf, PathBuf)> {
    let mut path = start.clone();
    for part in typed.components() {
        match part {
            Component::CurDir => {}
            Component::ParentDir => {
                if !path.pop() {
                    return None;
                }
                if !path.starts_with(&start) {
                    start.pop();
                }
            }
            _ => path.push(part),
        }
    }
    Some((path, start))
}

/// The absolute `path` as seen from `top`. Links are followed only on the way to `top`.
fn within(top: &Path, path: &Path) -> Option<PathBuf> {
    if let Ok(relative) = path.strip_prefix(top) {
        return Some(relative.to_owned());
    }
    let alias = path
        .ancestors()
        .filter(|folder| resolve(folder) == top)
        .last()?;
    path.strip_prefix(alias).ok().map(Path::to_owned)
}

/// Whether `text` matches a pattern of the shell, in which a wildcard also matches a slash.
pub fn wildcard_matches(pattern: &str, text: &str) -> bool {
    gix_glob::wildmatch(pattern.into(), text.into(), Mode::empty())
}
