//! Places in a project. They are compared name by name, never as strings.

use crate::ids::text_type;
use crate::names::{path_text, text_path};
use crate::{Failure, Result};
use serde::{Deserialize, Serialize};
use std::path::{Path, PathBuf};

text_type!(
    /// The top of a worktree, or of a project outside git, with its links resolved.
    WorktreePath,
    |text: &str| text.starts_with('/'),
    "a worktree's path is absolute"
);
text_type!(
    /// A file or a folder, from the top of any worktree.
    RepoPath,
    |text: &str| text.is_empty() || text.split('/').all(|name| !matches!(name, "" | "." | "..")),
    "a path in a repository goes only downwards from its top"
);

impl WorktreePath {
    /// `top` must be absolute and resolved.
    pub fn of(top: &Path) -> Self {
        Self(path_text(top))
    }

    pub fn on_disk(&self) -> PathBuf {
        text_path(&self.0)
    }

    /// Whether this worktree is `folder`, or lies in it.
    pub fn is_under(&self, folder: &Path) -> bool {
        self.on_disk().starts_with(folder)
    }

    /// Where this worktree lies in `outer`. None if it does not.
    pub fn folder_in(&self, outer: &Self) -> Option<RepoPath> {
        let folder = Path::new(&self.0).strip_prefix(&outer.0).ok()?;
        Some(RepoPath(folder.to_str()?.to_owned()))
    }

    /// The worktree of the repository in this folder.
    pub fn inner(&self, folder: &RepoPath) -> Self {
        if folder.is_top() {
            self.clone()
        } else {
            Self(format!("{}/{folder}", self.0.trim_end_matches('/')))
        }
    }

    pub fn file(&self, path: RepoPath) -> RepoFile {
        RepoFile {
            worktree: self.clone(),
            path,
        }
    }
}

impl RepoPath {
    /// The top of the worktree, under which every path lies.
    pub fn top() -> Self {
        Self(String::new())
    }

    pub fn is_top(&self) -> bool {
        self.0.is_empty()
    }

    /// `inner`, which goes from this folder, from the top.
    pub fn join(&self, inner: &Self) -> Self {
        if self.is_top() || inner.is_top() {
            return Self(format!("{self}{inner}"));
        }
        Self(format!("{self}/{inner}"))
    }

    /// Whether this is `folder`, or lies in it.
    pub fn is_under(&self, folder: &Self) -> bool {
        Path::new(&self.0).starts_with(&folder.0)
    }
}

/// One file of one worktree.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct RepoFile {
    pub worktree: WorktreePath,
    pub path: RepoPath,
}

impl RepoFile {
    pub fn on_disk(&self) -> PathBuf {
        self.worktree.on_disk().join(text_path(self.path.as_str()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_folder_holds_what_is_in_it_and_not_what_begins_like_it() {
        let path = |text| RepoPath::parse(text).unwrap();
        assert!(path("src/a.rs").is_under(&path("src")) && path("src").is_under(&RepoPath::top()));
        assert!(!path("src-old/a.rs").is_under(&path("src")));
        assert!(
            !WorktreePath::parse("/shop-x")
                .unwrap()
                .is_under(Path::new("/shop"))
        );
    }

    #[test]
    fn a_path_that_could_leave_the_worktree_is_refused() {
        for text in ["/etc", "../a", "a/../../b", "a//b", "nested/"] {
            assert!(RepoPath::parse(text).is_err(), "{text}");
        }
    }
}
