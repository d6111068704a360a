//! Whether one commit's work is in another, however it was merged.

use crate::hub::Hub;
use jkz_git::{Entry, Merged, Reader};
use jkz_proto::WorktreePath;
use jkz_weave::merge_file;

/// Git takes a squash for a conflict where the next line has changed since. The rules of a pull do not.
pub fn is_merged(reader: &Reader, commit: &str, into: &str) -> bool {
    let git = reader.git();
    let has_all = |path: &str, sides: &[Option<Entry>; 3]| {
        let [base, ours, theirs] = sides
            .each_ref()
            .map(|side| reader.blob(&side.as_ref()?.id).ok());
        let ours = ours?;
        Some(merge_file(path, [&ours, &base?, &theirs?])? == ours)
    };
    let adds_nothing = || {
        let Merged { tree, unmerged } = git.merge_commits(into, commit).ok()?;
        let is_settled = |path: &str| {
            unmerged
                .iter()
                .any(|(one, sides)| one == path && has_all(path, sides) == Some(true))
        };
        Some(
            !unmerged.is_empty()
                && git
                    .differences(into, &tree)
                    .ok()?
                    .iter()
                    .all(|one| is_settled(&one.new.path))
                && unmerged
                    .iter()
                    .all(|(_, sides)| sides.iter().all(Option::is_some)),
        )
    };
    git.is_merged(commit, into) || adds_nothing() == Some(true)
}

/// Forgets the branches whose work HEAD now has, or that are gone.
pub fn forget_merged(hub: &Hub, worktree: &WorktreePath, reader: &Reader) {
    let git = reader.git();
    let mut names: Vec<String> = hub.with(|state| {
        state
            .branches
            .sent_from(worktree)
            .into_iter()
            .map(|(_, sent)| sent.branch.clone())
            .collect()
    });
    names.retain(|name| {
        git.commit_of(&format!("refs/heads/{name}"))
            .is_none_or(|tip| is_merged(reader, &tip, "HEAD"))
    });
    hub.with(|state| {
        state
            .branches
            .forget_sent(worktree, |_, sent| names.contains(&sent.branch))
    });
}
