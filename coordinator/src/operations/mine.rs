//! Taking back only what one chat has changed since a checkpoint.
//!
//! Its present changes and its commits since then go, and the changes that it had then come back. Each of those is a
//! merge, so all else stays: others' lines, and whatever others' commits have brought.

use super::contents;
use super::planner::{Current, Planner};
use super::restore::Comparison;
use crate::checkpoints::owners_in;
use crate::model::operations::FileState;
use crate::model::ownership::{Content, Owners};
use jkz_proto::record::Checkpoint;
use jkz_proto::reply::SkipReason;
use jkz_proto::{CommitId, Refusal, RepoPath, Result};
use jkz_weave::lines::AuthorId;
use std::collections::{BTreeMap, BTreeSet};

/// From one content to another.
type Change = [Content; 2];

struct Since<'a> {
    comparison: &'a Comparison,
    owners: BTreeMap<RepoPath, Owners>,
    /// The chat's commits since then, newest first, each with its parent.
    own_commits: Vec<(CommitId, Option<CommitId>)>,
    /// The files that commits have renamed since, by their new names.
    old_names: BTreeMap<String, String>,
}

pub fn plan(planner: &mut Planner, checkpoint: &Checkpoint, comparison: &Comparison) -> Result<()> {
    let session = &planner.caller.session;
    if session.is_anonymous() {
        return Err(Refusal::NotFromAChat.into());
    }
    let since = Since::of(planner, comparison)?;
    let is_touched = |path: &RepoPath| {
        let file = planner.file(path);
        planner.hub.with(|state| {
            state
                .ownership
                .touched_since(&file, checkpoint.created_at)
                .contains(&session)
        })
    };
    let mut paths: Vec<RepoPath> = Vec::new();
    for (path, ..) in &comparison.files {
        let old_name = since.old_name(path)?;
        let is_renamed_away = since.old_names.values().any(|old| old == path.as_str())
            && planner.committed(path)?.is_none();
        if !is_renamed_away && (is_touched(path) || is_touched(&old_name)) {
            paths.push(path.clone());
        }
    }
    let skipped: Vec<_> = comparison
        .skipped
        .iter()
        .filter(|one| is_touched(&one.path))
        .cloned()
        .collect();
    planner.report.skipped = skipped;
    for path in &paths {
        let now = planner.open(path)?;
        match since.content_then(planner, &now)? {
            Ok(content) if content.mode.exists() && planner.is_blocked(path) => {
                planner.skip(path, SkipReason::InTheWay)
            }
            Ok(content) => planner.put(
                &now,
                now.known
                    .changed_to(content.bytes, content.mode, planner.owner()),
                None,
            )?,
            Err(why) => planner.skip(path, why),
        }
    }
    Ok(())
}

impl<'a> Since<'a> {
    fn of(planner: &Planner, comparison: &'a Comparison) -> Result<Self> {
        let git = planner.reader.git();
        let mut since = Self {
            comparison,
            owners: owners_in(&planner.reader, &comparison.then),
            own_commits: Vec::new(),
            old_names: BTreeMap::new(),
        };
        let Some(head) = planner
            .part
            .head
            .commit
            .as_ref()
            .filter(|head| Some(*head) != comparison.commit.as_ref())
        else {
            return Ok(since);
        };
        let own: BTreeSet<CommitId> = planner.hub.with(|state| {
            state
                .branches
                .commits_of(state.ownership.authors.all_of(&planner.caller.session))
                .into_iter()
                .collect()
        });
        // A commit that a rebase has only made anew was there then.
        let range = comparison
            .commit
            .as_ref()
            .map_or(head.to_string(), |then| format!("{then}...{head}"));
        let commits = git
            .call(&[
                "rev-list",
                "--no-merges",
                "--right-only",
                "--cherry-pick",
                &range,
                "--",
            ])
            .commits()?;
        for commit in commits.into_iter().filter(|commit| own.contains(commit)) {
            let parent = git.commit_of(&format!("{commit}^"));
            since.own_commits.push((commit, parent));
        }
        if let Some(then) = &comparison.commit {
            since.old_names = git
                .renames(then, head)?
                .into_iter()
                .map(|(old, new)| (new, old))
                .collect();
        }
        Ok(since)
    }

    fn old_name(&self, path: &RepoPath) -> Result<RepoPath> {
        self.old_names
            .get(path.as_str())
            .map_or(Ok(path.clone()), |old| RepoPath::parse(old))
    }

    /// The file with the chat's part as it was then, or why that cannot be had.
    fn content_then(
        &self,
        planner: &Planner,
        now: &Current,
    ) -> Result<std::result::Result<Content, SkipReason>> {
        let author = planner.owner().author;
        if now.is_large() {
            return Ok(Err(SkipReason::UnreadableOrTooLarge));
        }
        if !now
            .known
            .weave()
            .select(|other| other != author)
            .dependent_fragments()
            .is_empty()
        {
            return Ok(Err(SkipReason::BuiltOn));
        }
        let Some(own_then) = self.own_change_then(planner, now, author)? else {
            return Ok(Err(SkipReason::OwnersUnknown));
        };
        let mut content = now.known.selected(|other| other != author);
        for [from, to] in self
            .commits_reversed(planner, now)?
            .iter()
            .chain([&own_then])
        {
            match contents::merge(&now.path, [&content, from, to]) {
                Some(merged) if !merged.large => content = merged,
                _ => return Ok(Err(SkipReason::ChangedSince)),
            }
        }
        Ok(Ok(content))
    }

    /// The changes that take the chat's commits back.
    fn commits_reversed(&self, planner: &Planner, now: &Current) -> Result<Vec<Change>> {
        let old_name = self.old_name(&now.path)?;
        let content_in = |commit: Option<&str>| {
            let entry = planner
                .entry_in(commit, &now.path)?
                .or(planner.entry_in(commit, &old_name)?);
            planner.checked_out(entry.as_ref(), now)
        };
        let reversed = |(commit, parent): &(CommitId, Option<CommitId>)| {
            Ok([content_in(Some(commit))?, content_in(parent.as_deref())?])
        };
        self.own_commits.iter().map(reversed).collect()
    }

    /// What the chat had changed in the file at the checkpoint. None if that does not say whose the changes were.
    fn own_change_then(
        &self,
        planner: &Planner,
        now: &Current,
        author: AuthorId,
    ) -> Result<Option<Change>> {
        let (reader, trees) = (&planner.reader, &self.comparison.then);
        let path = self.old_name(&now.path)?;
        let base = planner.checked_out(
            planner
                .entry_in(self.comparison.commit.as_deref(), &path)?
                .as_ref(),
            now,
        )?;
        let entry = reader
            .entry(&trees.work, path.as_str())?
            .unwrap_or_default();
        let is_filtered = reader
            .git()
            .list(trees.filtered.as_deref())?
            .contains(&entry.path);
        let then = contents::read(
            reader,
            &path,
            &FileState::of_blob(&entry, is_filtered),
            &now.known.present,
        )?;
        if then.is_same(&base) {
            return Ok(Some([base, then]));
        }
        if let Some(known) = contents::with_owners(reader, &path, &then, self.owners.get(&path)) {
            let is_own = |other| {
                planner
                    .hub
                    .with(|state| state.ownership.authors.current(other))
                    == author
            };
            return Ok(Some([known.selected(|_| false), known.selected(is_own)]));
        }
        // With no word from then, the changes were the chat's only if the record knows of nobody else in this file.
        let file = planner.file(&path);
        let is_alone = planner.hub.with(|state| {
            state
                .ownership
                .touched_since(&file, Default::default())
                .len()
                == 1
        }) && now.known.authors().iter().all(|other| *other == author);
        Ok(is_alone.then_some([base, then]))
    }
}
