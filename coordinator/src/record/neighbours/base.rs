//! Telling chats what a move of the default branch means for their work. Nothing here reaches the network.

use super::fork::{behind, changed_paths};
use super::{Side, concerned};
use crate::hub::Hub;
use crate::model::forks::Behind;
use crate::model::interfaces::{Changed, UserFile, changes};
use crate::model::outbox::Round;
use crate::model::state::State;
use crate::record::changes::record_of;
use crate::record::merged::is_merged;
use jkz_git::{Form, Git, Merging};
use jkz_proto::reply::{BaseMove, Notice, Sent};
use jkz_proto::{CommitId, RepoPath, Result, SessionId, WorktreePath};
use jkz_weave::lines::{diff, split};
use jkz_weave::syntax::{Names, Signatures, has_grammar};
use memchr::memmem::find;
use std::collections::{BTreeMap, BTreeSet};

/// So many files of the move, and of a chat's work, are parsed.
const PARSED_FILES: usize = 200;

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
        // A hook compares an edit with the base only once it is known what that has changed.
        return whole_worktrees(hub)
            .iter()
            .try_for_each(|worktree| Side::of(hub, worktree).map(drop));
    }
    hub.with(|state| {
        state.forks.bases = Some(now);
        state.forks.by_worktree.clear();
        state.outbox.ask(Round::Predict);
    });
    tell_all(hub)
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
    whole_worktrees(hub)
        .iter()
        .try_for_each(|worktree| tell_behind(hub, worktree))
}

pub fn tell_behind(hub: &Hub, worktree: &WorktreePath) -> Result<()> {
    let Some(side) = Side::of(hub, worktree)? else {
        return Ok(());
    };
    let mut conflicts = Vec::new();
    for behind in &side.fork.behind {
        let news = BaseMove {
            by: hub.with(|state| state.guarded_chat(state.branches.author_of(&behind.tip)?)),
            squashed: side.fork.squashed.clone(),
            ..BaseMove::default()
        };
        conflicts.extend(tell_worktree(hub, &side, &side.fork.start, behind, news)?);
    }
    hub.with(|state| withdraw(state, &side, &conflicts));
    Ok(())
}

/// Tells of the conflicts with the base that have gone, unless the worktree has taken the base in.
fn withdraw(state: &mut State, side: &Side, conflicts: &[RepoPath]) {
    let here = state.chats.live_in(&side.worktree);
    let is_gone = |(chat, there, path, _): &&(SessionId, WorktreePath, RepoPath, String)| {
        here.contains(chat) && *there == side.worktree && !conflicts.contains(path)
    };
    let mut gone = BTreeMap::<SessionId, Vec<RepoPath>>::new();
    for told in Vec::from_iter(state.forks.told.iter().filter(is_gone).cloned()) {
        state.forks.told.get_mut().remove(&told);
        let (session, _, path, start) = told;
        let is_still_behind = start == side.fork.start.as_str() && side.fork.is_behind_in(&path);
        if is_still_behind && side.fork.squashed.is_none() {
            gone.entry(session).or_default().push(path);
        }
    }
    for (session, paths) in gone {
        let with = Vec::new();
        state.tell(&session, Notice::ConflictGone { with, paths });
    }
}

/// A chat in `worktree` has merged the pull request `target` on the forge. If that is its own, the default branch has
/// about what its HEAD has.
pub fn note_merged(hub: &Hub, worktree: &WorktreePath, target: &str) -> Result<()> {
    let Some(merged) = Side::of(hub, worktree)?.filter(|side| !side.fork.paths.is_empty()) else {
        return Ok(());
    };
    let (git, fork) = (merged.reader.git(), &merged.fork);
    let opened = hub.with(|state| state.forks.opened.get(worktree).map(u64::to_string));
    let is_own = target.is_empty()
        || [opened, merged.branch()]
            .iter()
            .flatten()
            .any(|own| own == target);
    let bases = known(hub, git);
    let Some((name, _)) = bases
        .iter()
        .find(|(name, _)| is_own && name.starts_with("refs/remotes/"))
    else {
        return Ok(());
    };
    let behind = behind(git, name, [&fork.start, &fork.head])?;
    let by = hub.with(|state| {
        state
            .forks
            .landed
            .insert(worktree.clone(), fork.head.clone());
        state.forks.by_worktree.remove(worktree);
        concerned(state, worktree, &[]).pop()
    });
    let news = BaseMove {
        by,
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

/// Returns the files that conflict.
fn tell_worktree(
    hub: &Hub,
    side: &Side,
    old: &CommitId,
    behind: &Behind,
    mut news: BaseMove,
) -> Result<Vec<RepoPath>> {
    let (git, new) = (side.reader.git(), &behind.tip);
    let capture = git.capture(Form::Committed, &[])?;
    let work = git.probe_commit(&capture.work, Some(&side.fork.head))?;
    let own = changed_paths(git, side.fork.own_since(), &work)?;
    if own.is_empty() || is_merged(&side.reader, &work, new) {
        return Ok(Vec::new());
    }
    news.base = behind.base.clone();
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
    for path in own
        .iter()
        .filter(|path| has_grammar(path.as_str()))
        .take(PARSED_FILES)
    {
        news.changed
            .extend(uses(side, side.fork.own_since(), path, definitions)?);
    }
    for session in hub.with(|state| state.chats.live_in(&side.worktree)) {
        tell_chat(hub, side, &session, news.clone(), [old, new]);
    }
    Ok(news.conflicts)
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
        .iter()
        .filter(|sent| sent.base.is_some())
        .map(|sent| sent.start.clone())
        .find(has_just_landed);
    let (is_on_a_branch, branch) = (lower.is_some(), side.branch());
    news.squashed = lower.or(news.squashed);
    let is_on_base = branch
        .is_some_and(|branch| news.base == branch || news.base.ends_with(&format!("/{branch}")));
    let is_alone = hub.with(|state| state.chats.live_in(&side.worktree).len() == 1);
    news.shares_checkout = is_on_a_branch || is_on_base || !is_alone;
    // Git has merged everybody's changes as one, and takes those that only touch for a conflict.
    if !news.conflicts.is_empty() && (!is_alone || !sent.is_empty()) {
        let (merged, open): (Vec<Sent>, Vec<Sent>) = sent.into_iter().partition(|sent| {
            tip_of(side, sent).is_some_and(|tip| is_merged(&side.reader, &tip, new))
        });
        let on_branches = conflicts_of_branches(side, &open, new);
        let has_come_back = |path: &RepoPath| merged.iter().any(|sent| sent.paths.contains(path));
        news.conflicts.retain(|path| {
            side.fork.paths.contains(path)
                || on_branches.contains(path.as_str())
                || (!has_come_back(path)
                    && stops_a_pull(hub, side, session, path, new).unwrap_or(true))
        });
    }
    hub.with(|state| tell_if_news(state, side, session, news));
}

fn tip_of(side: &Side, sent: &Sent) -> Option<CommitId> {
    side.reader
        .git()
        .read_ref(&format!("refs/heads/{}", sent.branch))
}

/// The files in which these branches conflict with `base`.
fn conflicts_of_branches(side: &Side, sent: &[Sent], base: &CommitId) -> BTreeSet<String> {
    let git = side.reader.git();
    sent.iter()
        .filter_map(|sent| tip_of(side, sent))
        .filter_map(|tip| git.merge_commits(base, &tip).ok())
        .flat_map(|merged| merged.unmerged.into_keys())
        .collect()
}

/// Whether `jkz pull` could not carry the chat's uncommitted changes in this file over to `base`.
fn stops_a_pull(
    hub: &Hub,
    side: &Side,
    session: &SessionId,
    path: &RepoPath,
    base: &CommitId,
) -> Result<bool> {
    let file = side.worktree.file(path.clone());
    let record = record_of(hub, &file);
    record.refresh(&side.reader)?;
    let (Some(known), theirs) = (record.open()?, side.at(base, path)?) else {
        return Ok(true);
    };
    let own = hub.with(|state| state.ownership.authors.all_of(session).to_vec());
    let has_lines = [&known.base[..], &known.present, &theirs]
        .iter()
        .all(|text| !text.is_empty())
        && side.reader.merging(path.as_str())? != Merging::Never;
    let clashes = known.weave().merge(&theirs).err().unwrap_or_default();
    Ok(!has_lines || clashes.iter().any(|clash| own.contains(&clash.author)))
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
        let key = |path: &RepoPath| {
            (
                session.clone(),
                side.worktree.clone(),
                path.clone(),
                side.fork.start.to_string(),
            )
        };
        state.forks.told.get_mut().extend(
            news.conflicts
                .iter()
                .filter(|_| !news.is_unfetched)
                .map(key),
        );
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
        own.is_some_and(|own| own.all.iter().any(|known| one.was(known)))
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
