//! Putting files into git's objects, and having them stay there.

use crate::{Entry, Git, Reader};
use jkz_proto::{Context, FileMode, Result};
use std::collections::BTreeSet;
use std::fs::File;

impl Reader {
    /// Stores the file as it is on disk, without reading it here. True if it has gone through its filter.
    pub fn store_large(&self, path: &str) -> Result<(String, bool)> {
        let is_filtered = self.has_filter(path)?;
        Ok((
            self.git().store_files(&[path], !is_filtered)?.concat(),
            is_filtered,
        ))
    }

    /// A tree that holds these blobs, each under its own id, for a ref to keep.
    pub fn tree_of_blobs(&self, blobs: BTreeSet<&str>) -> Result<String> {
        let entry = |id: &str| Entry {
            path: id.to_owned(),
            mode: FileMode::File,
            id: id.to_owned(),
        };
        self.tree_with(None, &blobs.into_iter().map(entry).collect::<Vec<_>>())
    }
}

impl Git {
    /// Has the object outlast a power cut. One that is not loose is in a pack, which git has synced.
    pub fn sync_object(&self, id: &str) -> Result<()> {
        let Some((folder, name)) = id.split_at_checked(2) else {
            return Ok(());
        };
        match File::open(self.dirs.common.join("objects").join(folder).join(name)) {
            Ok(loose) => loose
                .sync_data()
                .context("cannot write one of git's objects"),
            Err(_) => Ok(()),
        }
    }

    /// The folders of the submodules that are checked out, however deep, each after those that it lies in.
    pub fn submodules(&self) -> Vec<(String, Self)> {
        if !self.top.join(".gitmodules").is_file() {
            return Vec::new();
        }
        let listing = [
            "config",
            "-z",
            "--file",
            ".gitmodules",
            "--get-regexp",
            r"^submodule\..*\.path$",
        ];
        let mut found = Vec::new();
        for setting in self.call(&listing).fields().unwrap_or_default() {
            let Some((_, folder)) = setting.split_once('\n') else {
                continue;
            };
            let is_inside = jkz_proto::RepoPath::parse(folder).is_ok_and(|folder| !folder.is_top())
                && crate::disk::inspect(&self.top, folder).is_some_and(|found| found.is_dir());
            if !is_inside {
                continue;
            }
            let Some(inner) = Self::at(&format!(
                "{}/{folder}",
                jkz_proto::names::path_text(&self.top)
            )) else {
                continue;
            };
            let deeper = inner.submodules();
            found.push((folder.to_owned(), inner));
            found.extend(
                deeper
                    .into_iter()
                    .map(|(path, git)| (format!("{folder}/{path}"), git)),
            );
        }
        found
    }

    /// The ref that stands here for a remote's branch of this name. Origin's comes first.
    pub fn remote_branch(&self, name: &str) -> Option<String> {
        let mut remotes = self.call(&["remote"]).lines().ok()?;
        remotes.sort_by_key(|remote| remote != "origin");
        remotes
            .iter()
            .map(|remote| format!("refs/remotes/{remote}/{name}"))
            .find(|tracking| self.read_ref(tracking).is_some())
    }

    /// The commit that `name` means here, or else on a remote.
    pub fn commit_anywhere(&self, name: &str) -> Option<jkz_proto::CommitId> {
        self.commit_of(name)
            .or_else(|| self.commit_of(&self.remote_branch(name)?))
    }

    /// `wanted`, or that with a number, whichever is no branch here or on a remote.
    pub fn free_branch(&self, wanted: &str) -> String {
        let is_taken = |name: &str| {
            self.commit_of(&format!("refs/heads/{name}")).is_some()
                || self.remote_branch(name).is_some()
        };
        jkz_proto::names::numbered(wanted)
            .find(|name| !is_taken(name))
            .expect("the numbers never run out")
    }
}
