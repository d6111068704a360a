//! Whether one commit's work is in another, however it was merged.

use jkz_git::{Entry, Merged, Reader};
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
                && unmerged.iter().all(|(path, _)| is_settled(path)),
        )
    };
    git.is_merged(commit, into) || adds_nothing() == Some(true)
}
