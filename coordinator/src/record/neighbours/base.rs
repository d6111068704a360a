//! Telling chats what a move of the default branch means for their work. Nothing here reaches the network.

use super::{Side, changed_paths, concerned};
use crate::hub::Hub;
use crate::model::forks::Behind;
use crate::model::state::State;

use crate::model::interfaces::{Changed, UserFile, changes};
use crate::record::merged::is_merged;
use jkz_git::{Form, Git};
use jkz_proto::reply::{BaseMove, Notice};
use jkz_proto::{CommitId, RepoPath, Result, SessionId, WorktreePath};
use jkz_weave::lines::{diff, split};
use jkz_weave::syntax::{Names, Signatures, has_grammar};
use memchr::memmem::find;
use std::collections::BTreeSet;
use std::sync::OnceLock;

/// So many files of the move, and of a chat's work, are parsed.
const PARSED_FILES: usize = 200;
/// A squashed base is looked for among so many of a branch's commits.
const STACKED_COMMITS: &str = "--max-count=12";

/// The refs of the default branch, the remote's first, as they were last seen.
pub fn known(hub: &Hub, git: &Git) -> Vec<(String, Option<CommitId>)> {
    if let Some(known) = hub.with(|state| state.forks.bases.clone()) {
        return known;
    }
    let bases = find_bases(git);
    hub.with(|state| state.forks.bases.get_or_insert(bases).clone())
}

fn find_bases(git: &Git) -> Vec<(String, Option<CommitId>)> {
    let name = git.default_branch().unwrap_or_default();
    let remote = format!("refs/remotes/{name}");
    let names = match name
        .split_once('/')
        .filter(|_| git.read_ref(&remote).is_some())
    {
        Some((_, local)) => vec![remote, format!("refs/heads/{local}")],
        None => vec![format!("refs/heads/{name}")],
    };
    names
        .into_iter()
        .map(|name| (name.clone(), git.read_ref(&name)))
        .collect()
}

/// Looks whether the default branch has moved, here or as last fetched.
pub fn look(hub: &Hub) -> Result<()> {
    let _one_at_a_time = crate::sync::lock(&hub.following_base);
    let looked = look_now(hub);
    hub.with(|state| state.forks.is_base_due = false);
    looked
}

fn look_now(hub: &Hub) -> Result<()> {
    let Some(git) = Git::of(&hub.project) else {
        return Ok(());
    };
    let before = known(hub, &git);
    let has_gained_a_remote = before.len() == 1
        && git
            .dirs
            .common
            .join("refs/remotes")
            .read_dir()
            .is_ok_and(|mut remotes| remotes.next().is_some());
    let now = if has_gained_a_remote {
        find_bases(&git)
    } else {
        Vec::from_iter(
            before
                .iter()
                .map(|(name, _)| (name.clone(), git.read_ref(name))),
        )
    };
    if now == before {
        return Ok(());
    }
    hub.with(|state| {
        let forks = &mut state.forks;
        for (name, _) in now.iter().rev().filter(|base| !before.contains(base)) {
            forks.moved.retain(|known| known != name);
            forks.moved.push(name.clone());
        }
        forks.bases = Some(now);
        forks.by_worktree.clear();
    });
    tell_all(hub)
}

pub fn behind(git: &Git, name: &str, [old, new]: [&CommitId; 2]) -> Result<Behind> {
    let base = name
        .trim_start_matches("refs/remotes/")
        .trim_start_matches("refs/heads/");
    Ok(Behind {
        base: base.to_owned(),
        tip: new.clone(),
        paths: changed_paths(git, old, new)?,
        definitions: OnceLock::new(),
        squashed: OnceLock::new(),
    })
}

fn whole_worktrees(hub: &Hub) -> BTreeSet<WorktreePath> {
    hub.with(|state| {
        let mut live = state.chats.live_worktrees();
        live.retain(|worktree| !state.worktrees.is_nested(worktree));
        live
    })
}

/// Compares the work of each worktree that has yet to take in a move.
pub fn tell_all(hub: &Hub) -> Result<()> {
    if hub.with(|state| state.forks.moved.is_empty()) {
        return Ok(());
    }
    whole_worktrees(hub)
        .iter()
        .try_for_each(|worktree| tell_behind(hub, worktree))
}

pub fn tell_behind(hub: &Hub, worktree: &WorktreePath) -> Result<()> {
    let Some(side) = Side::of(hub, worktree)? else {
        return Ok(());
    };
    let Some(behind) = &side.fork.behind else {
        return Ok(());
    };
    let news = BaseMove {
        by: hub.with(|state| state.guarded_chat(state.branches.author_of(&behind.tip)?)),
        ..BaseMove::default()
    };
    tell_worktree(hub, &side, &side.fork.start, behind, news)
}

/// A chat in `worktree` has merged its pull request on the forge, so the default branch has about what its HEAD has.
pub fn note_merged(hub: &Hub, worktree: &WorktreePath) -> Result<()> {
    let Some(merged) = Side::of(hub, worktree)?.filter(|side| !side.fork.paths.is_empty()) else {
        return Ok(());
    };
    let (git, fork) = (merged.reader.git(), &merged.fork);
    let bases = known(hub, git);
    let Some((name, _)) = bases
        .iter()
        .find(|(name, _)| name.starts_with("refs/remotes/"))
    else {
        return Ok(());
    };
    let behind = behind(git, name, [&fork.start, &fork.head])?;
    // How the forge has merged it is known only after a fetch.
    behind.squashed.get_or_init(|| None);
    let news = BaseMove {
        by: hub.with(|state| concerned(state, worktree, &[]).pop()),
        is_unfetched: true,
        ..BaseMove::default()
    };
    for other in whole_worktrees(hub) {
        if let Some(side) =
            Side::of(hub, &other)?.filter(|side| !git.is_ancestor(&fork.head, &side.fork.head))
        {
            tell_worktree(hub, &side, &fork.start, &behind, news.clone())?;
        }
    }
    Ok(())
}

fn tell_worktree(
    hub: &Hub,
    side: &Side,
    old: &CommitId,
    behind: &Behind,
    mut news: BaseMove,
) -> Result<()> {
    let (git, new) = (side.reader.git(), &behind.tip);
    let capture = git.capture(Form::Committed, &[])?;
    let work = git.probe_commit(&capture.work, Some(&side.fork.head))?;
    let own = changed_paths(git, &side.fork.start, &work)?;
    if own.is_empty() || is_merged(&side.reader, &work, new) {
        return Ok(());
    }
    news.base = behind.base.clone();
    news.squashed = behind
        .squashed
        .get_or_init(|| squashed(side, old, new).unwrap_or_default())
        .clone();
    let merged = match &news.squashed {
        Some(lower) => git.merge_trees([new, lower, &work]),
        None => git.merge_commits(new, &work),
    };
    let unmerged = merged.map(|merged| merged.unmerged).unwrap_or_default();
    news.conflicts = unmerged
        .into_keys()
        .filter_map(|path| RepoPath::try_from(path).ok())
        .collect();
    let definitions = behind
        .definitions
        .get_or_init(|| changed_definitions(side, old, behind).unwrap_or_default());
    let since = news.squashed.as_ref().unwrap_or(&side.fork.start);
    for path in own
        .iter()
        .filter(|path| has_grammar(path.as_str()))
        .take(PARSED_FILES)
    {
        news.changed.extend(uses(side, since, path, definitions)?);
    }
    for session in hub.with(|state| state.chats.live_in(&side.worktree)) {
        tell_chat(hub, side, &session, news.clone(), [old, new]);
    }
    Ok(())
}

/// Tells it the part of its worktree's news that is its own, and that it has not heard.
fn tell_chat(
    hub: &Hub,
    side: &Side,
    session: &SessionId,
    mut news: BaseMove,
    [old, new]: [&CommitId; 2],
) {
    let sent = hub.with(|state| {
        Vec::from_iter(
            state
                .branches
                .sent_by(state.ownership.authors.all_of(session), &side.worktree)
                .cloned(),
        )
    });
    let has_just_landed = |start: &CommitId| {
        is_merged(&side.reader, start, new) && !is_merged(&side.reader, start, old)
    };
    let lower = sent
        .into_iter()
        .filter(|sent| sent.base.is_some())
        .map(|sent| sent.start)
        .find(has_just_landed);
    let (is_on_a_branch, branch) = (lower.is_some(), side.branch());
    news.squashed = lower.or(news.squashed);
    let is_on_base = branch
        .is_some_and(|branch| news.base == branch || news.base.ends_with(&format!("/{branch}")));
    hub.with(|state| {
        let is_alone = state.chats.live_in(&side.worktree).len() == 1;
        news.shares_checkout = is_on_a_branch || is_on_base || !is_alone;
        tell_if_news(state, side, session, news);
    });
}

fn tell_if_news(state: &mut State, side: &Side, session: &SessionId, mut news: BaseMove) {
    let mut is_news = |path: Option<&RepoPath>, subject: String| {
        let chats = concerned(state, &side.worktree, path.cloned().as_slice());
        let subject = format!("base {} {subject}", side.fork.start);
        chats.iter().any(|chat| chat.session == *session)
            && state.notices.first_time(session, &subject)
    };
    news.conflicts
        .retain(|path| is_news(Some(path), path.to_string()));
    news.changed
        .retain(|(change, path, _)| is_news(Some(path), format!("{change:?}")));
    news.squashed
        .take_if(|lower| !is_news(None, lower.to_string()));
    if news.squashed.is_some() || !news.conflicts.is_empty() || !news.changed.is_empty() {
        // This takes the place of the word that the two worktrees conflict.
        let is_replaced = |notice: &Notice| match notice {
            Notice::Conflict { paths, .. } => {
                paths.iter().all(|path| news.conflicts.contains(path))
            }
            _ => false,
        };
        state.notices.withdraw(session, is_replaced);
        state.tell(session, Notice::BaseMoved(Box::new(news)));
    }
}

/// The newest of the worktree's commits whose work the move has brought as other commits.
fn squashed(side: &Side, old: &CommitId, new: &CommitId) -> Result<Option<CommitId>> {
    let commits = side
        .reader
        .git()
        .call(&[
            "rev-list",
            "--first-parent",
            STACKED_COMMITS,
            &side.fork.head,
            "--not",
            new,
            "--",
        ])
        .commits()?;
    Ok(commits.into_iter().find(|commit| {
        is_merged(&side.reader, commit, new) && !is_merged(&side.reader, commit, old)
    }))
}

fn changed_definitions(side: &Side, old: &str, behind: &Behind) -> Result<Vec<Changed>> {
    let files = behind
        .paths
        .iter()
        .filter(|path| has_grammar(path.as_str()));
    let mut all = Vec::new();
    for path in files.take(PARSED_FILES) {
        let [before, after] = [side.at(old, path)?, side.at(&behind.tip, path)?]
            .map(|text| Signatures::of(path.as_str(), &text));
        all.extend(
            before
                .zip(after)
                .into_iter()
                .flat_map(|(before, after)| changes(path, &before, &after)),
        );
    }
    Ok(all)
}

/// The definitions that the lines use which the worktree has added to `path` since that commit.
fn uses(
    side: &Side,
    since: &str,
    path: &RepoPath,
    definitions: &[Changed],
) -> Result<Vec<(jkz_proto::reply::InterfaceChange, RepoPath, u32)>> {
    let text = side.on_disk(path);
    let named = Vec::from_iter(
        definitions
            .iter()
            .filter(|one| find(&text, one.change.name.as_bytes()).is_some()),
    );
    let Some(names) = (!named.is_empty())
        .then(|| Names::of(path.as_str(), &text))
        .flatten()
    else {
        return Ok(Vec::new());
    };
    let (old, rows) = (side.at(since, path)?, split(&text));
    let offset = |row: usize| rows[..row].iter().map(|row| row.len()).sum::<usize>();
    let added = diff(&split(&old), &rows)
        .into_iter()
        .map(|hunk| offset(hunk.new.start)..offset(hunk.new.end))
        .collect();
    let file = UserFile {
        path: path.clone(),
        names,
        added,
    };
    let is_outdated = |one: &&Changed| {
        let own = Signatures::of(one.change.path.as_str(), &side.on_disk(&one.change.path));
        own.is_some_and(|own| own.all.iter().any(|known| known.shape == one.shapes.0))
    };
    let used = named
        .into_iter()
        .filter(is_outdated)
        .filter_map(|one| Some((one, file.use_of(one, false)?)));
    Ok(used
        .map(|(one, at)| {
            (
                one.change.clone(),
                path.clone(),
                memchr::memchr_iter(b'\n', &text[..at]).count() as u32 + 1,
            )
        })
        .collect())
}
