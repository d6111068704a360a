//! The view's index and the checkout's. What a chat stages with plain git stays in the checkout's, and shows in the
//! view's, until git commits it or takes it back there.

use super::own::{Own, Place, Work};
use crate::context::Context;
use crate::history::{merge, tree_of};
use crate::own_tree::entries_of;
use jkz_git::{Entry, Reader};
use jkz_proto::names::text_to_name;
use jkz_proto::reply::OwnWork;
use jkz_proto::{RepoPath, Result};
use jkz_system::views::is_waiting;

impl Place {
    /// Stages these files as `tree` has them. None stands for the empty tree.
    fn stage_from(
        &mut self,
        reader: &Reader,
        tree: Option<&str>,
        paths: &[&RepoPath],
    ) -> Result<()> {
        let mut entries = Vec::new();
        for path in paths {
            let absent = || Entry {
                path: path.to_string(),
                ..Entry::default()
            };
            entries.push(entry_in(reader, tree, path)?.unwrap_or_else(absent));
        }
        if !entries.is_empty() {
            self.staged = reader.tree_with(Some(&self.staged), &entries)?;
        }
        Ok(())
    }
}

impl Own<'_> {
    /// `work` is the chat's in the checkout, and makes the tree of `now`.
    pub(super) fn show_plain_staging(&mut self, work: &OwnWork, now: &Work) -> Result<()> {
        let (reader, place) = (&self.view.shared, &mut self.place);
        let staged = Vec::from_iter(work.staged.iter().map(|file| file.path.clone()));
        let earlier = std::mem::replace(&mut place.staged_in_checkout, staged.clone());
        let tip = place.head.commit.clone();
        let counts = |path: &&RepoPath| {
            !is_forced(reader, path)
                || entry_in(reader, tip.as_deref(), path).is_ok_and(|entry| entry.is_none())
        };
        place.stage_from(
            reader,
            tip.as_deref(),
            &Vec::from_iter(earlier.iter().filter(counts)),
        )?;
        if staged.is_empty() {
            return Ok(());
        }
        let as_staged =
            reader.tree_with(Some(&now.files), &entries_of(reader, work, &work.staged)?)?;
        let here = merge(reader, [&place.work.files, &now.files, &as_staged])?;
        let here = here.unwrap_or(place.work.files.clone());
        place.stage_from(
            reader,
            Some(&here),
            &Vec::from_iter(staged.iter().filter(counts)),
        )
    }

    /// Takes those files off the list of `after` whose staging git has committed or changed, and returns them.
    pub(super) fn used_plain_staging(&self, after: &mut Place) -> Result<Vec<RepoPath>> {
        let (reader, mut used) = (&self.view.shared, Vec::new());
        for path in std::mem::take(&mut after.staged_in_checkout) {
            let before = entry_in(reader, Some(&self.place.staged), &path)?;
            let staged = entry_in(reader, Some(&after.staged), &path)?;
            let committed = entry_in(reader, after.head.commit.as_deref(), &path)?;
            if (staged == before && staged != committed)
                || (staged.is_some() && is_forced(reader, &path))
            {
                after.staged_in_checkout.push(path);
            } else {
                used.push(path);
            }
        }
        Ok(used)
    }

    /// The unstaged changes that plain `git add` could not see, if the chat has used that: they undo a change of its
    /// branch, so that the checkout finds the file unchanged.
    pub fn unseen_by_plain_git(&self) -> Result<Vec<String>> {
        let (reader, place) = (&self.view.shared, &self.place);
        if !place.is_own_branch
            || place
                .staged_in_checkout
                .iter()
                .all(|path| is_forced(reader, path))
            || is_waiting(&self.view.git.top)
        {
            return Ok(Vec::new());
        }
        let (start, mut unseen) = (tree_of(reader, &place.seen.start)?, Vec::new());
        for change in reader.git().differences(&place.staged, &place.work.files)? {
            let path = change.new.path;
            if reader.entry(&start, &path)? == reader.entry(&place.seen.files, &path)? {
                unseen.push(path);
            }
        }
        Ok(unseen)
    }

    /// The chat's changes to these files have left the checkout, so the view's next commit must not have them. Returns a
    /// warning if that fails.
    pub fn unstage(context: &Context, paths: &[RepoPath]) -> Option<String> {
        if paths.is_empty() || Place::of(context).is_none() {
            return None;
        }
        let failure = Own::open(context)
            .and_then(|own| own.unstaged(paths))
            .err()?;
        Some(format!(
            "your view may still have them staged, which `jkz git reset` mends: {}",
            failure.message
        ))
    }

    fn unstaged(mut self, paths: &[RepoPath]) -> Result<()> {
        if is_waiting(&self.view.git.top) {
            return Ok(());
        }
        let tip = self.place.head.commit.clone();
        self.place
            .stage_from(&self.view.shared, tip.as_deref(), &Vec::from_iter(paths))?;
        self.view.stage(&self.place.staged)?;
        self.keep(false)
    }
}

fn entry_in(reader: &Reader, tree: Option<&str>, path: &RepoPath) -> Result<Option<Entry>> {
    tree.map_or(Ok(None), |tree| reader.entry(tree, path.as_str()))
}

/// Such a file is the chat's only while the checkout has it staged, also once it is on the chat's branch.
fn is_forced(reader: &Reader, path: &RepoPath) -> bool {
    reader
        .matches_ignore_pattern(&text_to_name(path.as_str()))
        .unwrap_or(false)
        && entry_in(reader, reader.head().commit.as_deref(), path)
            .is_ok_and(|entry| entry.is_none())
}
