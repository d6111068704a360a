//! Git's pathspecs, matched without running git.

use crate::Git;
use bstr::ByteSlice;
use gix_glob::wildmatch::Mode;
use gix_pathspec::{MagicSignature, Pattern, Search, SearchMode};
use jkz_proto::names::text_to_name;
use jkz_proto::{Context, Failure, Result};
use jkz_system::files::resolve;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

const WILDCARDS: &[u8] = br"*?[\";

/// A set of paths in a worktree. The default is all of them.
#[derive(Clone, Debug)]
pub struct Pathspec(Arc<Mutex<Search>>);

impl Default for Pathspec {
    fn default() -> Self {
        Self::of(Vec::new()).expect("there is no pattern to be wrong")
    }
}

impl Pathspec {
    /// Pathspecs as typed in the folder `dir`. None at all, or only exclusions, start from the whole worktree.
    ///
    /// A condition on attributes is not evaluated: the set then holds every path that git's might.
    pub fn parse(git: &Git, dir: &Path, specs: &[String]) -> Result<Self> {
        let mut patterns = Vec::new();
        for spec in specs {
            let typed = gix_pathspec::parse(&text_to_name(spec), Default::default())
                .context(format_args!("`{spec}` is not a pathspec"))?;
            let Some(rooted) = from_top(&typed, &git.top, dir) else {
                let top = git.top.display();
                return Err(Failure::usage(format!(
                    "`{spec}` is outside the worktree {top}"
                )));
            };
            if !typed.is_excluded() || typed.attributes.is_empty() {
                patterns.extend(rooted);
            }
        }
        Self::of(patterns)
    }

    fn of(patterns: Vec<Pattern>) -> Result<Self> {
        let search = Search::from_specs(patterns, None, Path::new(""));
        Ok(Self(Arc::new(Mutex::new(
            search.context("cannot read the pathspecs")?,
        ))))
    }

    pub fn matches(&self, path: &str) -> bool {
        self.matches_name(&text_to_name(path))
    }

    pub(crate) fn matches_name(&self, path: &[u8]) -> bool {
        self.search()
            .pattern_matching_relative_path(path.as_bstr(), Some(false), &mut |_, _, _, _| false)
            .is_some_and(|found| !found.is_excluded())
    }

    /// Whether anything in `folder` can match.
    pub fn may_match_in(&self, folder: &str) -> bool {
        let folder = jkz_proto::names::text_to_name(folder);
        let mut search = self.search();
        let is_excluded = search
            .pattern_matching_relative_path(folder.as_bstr(), Some(true), &mut |_, _, _, _| false)
            .is_some_and(|found| {
                found.is_excluded() && found.kind != gix_pathspec::search::MatchKind::WildcardMatch
            });
        // Told that it is a folder, gix would rule out `app/[id]` for the pathspec `app/[id]/`.
        !is_excluded && search.can_match_relative_path(folder.as_bstr(), None)
    }

    /// Matching takes `&mut` only for the sake of attributes, which these patterns do not have.
    fn search(&self) -> MutexGuard<'_, Search> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// The patterns that mean from the worktree's top what `typed` means in `dir`. None if it leads out of the worktree.
fn from_top(typed: &Pattern, top: &Path, dir: &Path) -> Option<Vec<Pattern>> {
    let mut path = PathBuf::from(OsStr::from_bytes(typed.path()));
    let mut folder = PathBuf::new();
    if path.is_absolute() {
        path = within(top, &gix_path::normalize(path.into(), top)?)?;
    } else if !typed.signature.contains(MagicSignature::TOP) {
        folder = within(top, &resolve(dir))?;
    }
    let normalized = |folder: &Path, mode| {
        let mut pattern = Pattern::from_literal(path.as_os_str().as_bytes(), typed.signature);
        pattern.search_mode = mode;
        pattern.normalize(folder, top).ok()?;
        // Gix leaves the top as `.`, and its search then takes that dot for the start of every path.
        if pattern.is_nil() {
            pattern = Pattern::from_literal(b"", typed.signature);
        }
        Some(pattern)
    };
    // Gix finds wildcards in the name of a folder such as `[id]`, and git does not. So the folder is escaped, and a
    // second pattern matches the whole as a plain name.
    let mut patterns = vec![normalized(&folder, SearchMode::Literal)?];
    if typed.search_mode != SearchMode::Literal && typed.path().find_byteset(WILDCARDS).is_some() {
        patterns.push(normalized(&escaped(&folder), typed.search_mode)?);
    }
    Some(patterns)
}

fn escaped(folder: &Path) -> PathBuf {
    let mut bytes = Vec::new();
    for &byte in folder.as_os_str().as_bytes() {
        if WILDCARDS.contains(&byte) {
            bytes.push(b'\\');
        }
        bytes.push(byte);
    }
    OsStr::from_bytes(&bytes).into()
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
