//! Where history has taken a file.

use crate::Git;
use jkz_proto::CommitId;
use std::collections::{BTreeMap, BTreeSet};

impl Git {
    /// The name that `path` was given by the last commit that removed it. With `since`, only later commits count.
    pub fn renamed_to(&self, path: &str, since: Option<&CommitId>) -> Option<String> {
        self.renames_at_removal(path, since)?.remove(path)
    }

    /// Likewise for a folder, all of whose renamed files have gone to one other.
    pub fn folder_renamed_to(&self, folder: &str, since: Option<&CommitId>) -> Option<String> {
        let mut targets = BTreeSet::new();
        for (old, new) in self.renames_at_removal(folder, since)? {
            let Some(inner) = old
                .strip_prefix(folder)
                .filter(|inner| inner.starts_with('/'))
            else {
                continue;
            };
            targets.extend(new.strip_suffix(inner).map(str::to_owned));
        }
        if targets.len() == 1 {
            targets.pop_first()
        } else {
            None
        }
    }

    fn renames_at_removal(
        &self,
        path: &str,
        since: Option<&CommitId>,
    ) -> Option<BTreeMap<String, String>> {
        let range = since.map_or("HEAD".to_owned(), |since| format!("{since}..HEAD"));
        // The last commit to touch a path that HEAD lacks is the one that removed it.
        let removal = self
            .call(&["rev-list", "--max-count=1", &range])
            .paths(&[path])
            .commit()
            .ok()?;
        self.renames(&format!("{removal}^"), &removal).ok()
    }
}
