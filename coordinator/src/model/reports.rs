//! The state as people and chats are shown it.

use super::attention::{self, urgency};
use super::chats::Chat;
use super::client::{Client, Label};
use super::crons::{describe, next_run, same_work};
use super::operations::ParkedWork;
use super::owners::users_changes;
use super::state::State;
use jkz_proto::record::{Ending, Job};
use jkz_proto::reply::{
    self, Banner, ChatRef, Claim, Cron, CronState, Detail, Happening, Moment, Overlap, Overview,
    Parked, Segment, Sent,
};
use jkz_proto::{ChatName, RepoFile, RepoPath, SessionId, WorktreePath};
use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

const BANNER_CHATS: usize = 8;
const BANNER_HANDOFFS: usize = 3;
const BANNER_DECISIONS: usize = 5;
const OVERVIEW_HANDOFFS: usize = 20;
const LISTED_FILES: usize = 200;

fn describe_chat(
    state: &State,
    (session, chat): (&SessionId, &Chat),
    viewer: &SessionId,
) -> reply::Chat {
    let sent = sent_by(state, session, &chat.worktree).last();
    reply::Chat {
        session: session.clone(),
        name: chat.name.clone(),
        host: chat.host.as_ref().map(|host| host.name.clone()),
        pid: state
            .bindings
            .process_of(session)
            .map(|process| process.pid),
        state: if chat.ended.is_some() {
            reply::State::Ended
        } else {
            chat.state
        },
        attention: attention::of(chat),
        worktree: chat.worktree.clone(),
        branch: state.worktrees.branch(&chat.worktree).cloned(),
        description: chat.description().to_owned(),
        issues: state.claims.issues_of(session),
        working_on: chat.work.issues.clone(),
        started_at: chat.started_at,
        seen_at: chat.seen_at,
        ended: chat.ended,
        you: session == viewer,
        on_branches: on_branches(state, session),
        files: state.ownership.paths_of(session, LISTED_FILES),
        sent_to: sent.map(|sent| sent.branch.clone()),
        pull_request: sent.and_then(|sent| state.branches.place_of(sent).pull_request),
        host_name: chat.host_name.clone(),
        tasks_done: chat.tasks.0,
        tasks_total: chat.tasks.1,
        activity: Vec::new(),
    }
}

pub fn on_branches(state: &State, session: &SessionId) -> reply::OnBranches {
    if state
        .chats
        .worktree_of(session)
        .is_none_or(|worktree| sent_by(state, session, worktree).next().is_none())
    {
        return BTreeMap::new();
    }
    let files = state.ownership.files_of(session).take(LISTED_FILES);
    files
        .filter_map(|file| Some((file.path.clone(), state.branch_with(session, file)?)))
        .collect()
}

/// What the reader of this chat's handoff has to go on with.
pub fn fill_in_work(state: &State, session: &SessionId, load: &mut reply::Load) {
    let size = |file: &RepoFile| {
        let (lines, _) = state
            .ownership
            .owners_of(file)
            .remove(session)
            .unwrap_or_default();
        (
            file.path.clone(),
            lines.iter().map(|(first, last)| last + 1 - first).sum(),
        )
    };
    load.changes = state
        .ownership
        .files_of(session)
        .take(LISTED_FILES)
        .map(size)
        .collect();
    load.on_branches = on_branches(state, session);
    let sent = state
        .chats
        .worktree_of(session)
        .into_iter()
        .flat_map(|worktree| sent_by(state, session, worktree));
    load.branches = sent.map(|sent| state.branches.place_of(sent)).collect();
}

pub(super) fn sent_by<'a>(
    state: &'a State,
    session: &SessionId,
    worktree: &WorktreePath,
) -> impl Iterator<Item = &'a Sent> {
    state
        .branches
        .sent_by(state.ownership.authors.all_of(session), worktree)
}

pub fn chat(state: &State, session: &SessionId, viewer: &SessionId) -> Option<reply::Chat> {
    Some(describe_chat(
        state,
        (session, state.chats.get(session)?),
        viewer,
    ))
}

/// Live chats, those that need the user and then the oldest first; with `all`, then the ended ones, newest first.
pub fn list(state: &State, viewer: &SessionId, all: bool) -> Vec<reply::Chat> {
    let mut chats: Vec<(&SessionId, &Chat)> = state.chats.live().collect();
    chats.sort_by_cached_key(|(_, chat)| (urgency(&attention::of(chat)), chat.started_at));
    if all {
        let mut ended: Vec<_> = state
            .chats
            .all()
            .filter(|(_, chat)| chat.ended.is_some() && chat.has_been_live())
            .collect();
        ended.sort_by_key(|(_, chat)| Reverse(chat.seen_at));
        chats.extend(ended);
    }
    chats
        .into_iter()
        .map(|chat| describe_chat(state, chat, viewer))
        .collect()
}

pub fn crashed(state: &State, viewer: &SessionId) -> Vec<reply::Chat> {
    let sessions = attention::crashed(state).take(OVERVIEW_HANDOFFS);
    sessions
        .filter_map(|session| chat(state, session, viewer))
        .collect()
}

/// All but its turns, which are in the store. The chat must have been recalled.
pub fn detail(
    state: &State,
    client: &Client,
    session: &SessionId,
    viewer: &SessionId,
) -> Option<Detail> {
    let chat = chat(state, session, viewer)?;
    let journal = state.journals.get(session);
    Some(Detail {
        chat,
        goal: journal.goal.clone(),
        tasks: journal.tasks.clone(),
        claims: state.claims.held_by(session),
        crons: crons(state, client)
            .into_iter()
            .filter(|cron| cron.session.as_ref() == Some(session))
            .collect(),
        background: journal.background.clone(),
        commands: journal.commands.iter().cloned().collect(),
        turns: Vec::new(),
        token: state.handoffs.lineage(session).latest.clone(),
    })
}

/// The chats that are open in `folder` or under it, even if they have quit.
pub fn chats_under(state: &State, folder: &Path) -> Vec<ChatRef> {
    let open = state.bindings.open().map(|(session, _)| session);
    let quit = open.filter(|session| state.chats.ending_of(session) == Some(Ending::Quit));
    let sessions: BTreeSet<&SessionId> = state
        .chats
        .live()
        .map(|(session, _)| session)
        .chain(quit)
        .collect();
    let is_there = |session: &&SessionId| {
        state
            .chats
            .worktree_of(session)
            .is_some_and(|worktree| worktree.is_under(folder))
    };
    sessions
        .into_iter()
        .filter(is_there)
        .map(|session| state.chats.chat_ref(session))
        .collect()
}

/// What a chat is told as it starts, or after a compaction. None if there is nothing to tell.
pub fn banner(state: &mut State, session: &SessionId, compacted: bool) -> Option<Banner> {
    let chat = state
        .chats
        .get(session)
        .filter(|chat| chat.ended.is_none())?;
    let mut others: Vec<(&SessionId, &Chat)> = state
        .chats
        .live()
        .filter(|(other, _)| *other != session)
        .collect();
    others.sort_by_key(|(_, other)| (other.worktree != chat.worktree, Reverse(other.seen_at)));
    let as_owner = |other: (&SessionId, &Chat)| reply::Chat {
        description: state.chats.chat_ref(other.0).description,
        ..describe_chat(state, other, session)
    };
    let mut banner = Banner {
        name: chat.name.clone(),
        worktree: chat.worktree.clone(),
        more_chats: others.len().saturating_sub(BANNER_CHATS),
        others: others
            .into_iter()
            .take(BANNER_CHATS)
            .map(as_owner)
            .collect(),
        claims: state.claims.held_by(session),
        waiting: Vec::new(),
        more_waiting: 0,
        handed: None,
        shared: Vec::new(),
        tasks: Vec::new(),
        decisions: Vec::new(),
    };
    if compacted {
        let saved = state
            .handoffs
            .earlier_save(session)
            .unwrap_or_default()
            .body;
        banner.decisions = saved
            .decisions
            .into_iter()
            .rev()
            .take(BANNER_DECISIONS)
            .collect();
        banner.tasks = saved.tasks;
        jkz_proto::body::Task::put_all_in(
            state.journals.get(session).tasks.clone(),
            &mut banner.tasks,
        );
    } else {
        banner.waiting = state
            .handoffs
            .to_announce(session, state.now)
            .take(BANNER_HANDOFFS)
            .cloned()
            .collect();
        banner.more_waiting = state
            .handoffs
            .to_announce(session, state.now)
            .skip(BANNER_HANDOFFS)
            .count();
        if let Some(own) = state.handoffs.of_window(session) {
            banner.waiting.sort_by_key(|brief| brief.token != own.token);
        }
        banner.handed = state.handoffs.handed_to(&banner.worktree).cloned();
        banner.shared = state.notices.missed_posts(session, state.now);
    }
    if banner
        .others
        .iter()
        .any(|other| other.worktree == banner.worktree)
    {
        state.notices.first_time(session, super::news::SHARING);
    }
    let Banner {
        others,
        waiting,
        handed,
        shared,
        tasks,
        claims,
        decisions,
        ..
    } = &banner;
    let items =
        others.len() + waiting.len() + shared.len() + tasks.len() + claims.len() + decisions.len();
    (items > 0 || handed.is_some()).then_some(banner)
}

/// The files in which several guarded chats have changes.
fn overlaps(state: &State) -> impl Iterator<Item = (&RepoPath, Vec<&SessionId>)> {
    let shared = state
        .ownership
        .ledgers
        .all()
        .filter(|(_, ledger)| ledger.shares.len() > 1);
    let with_owners = shared.map(|(file, ledger)| {
        let owners = state.ownership.owners(ledger).into_keys();
        (
            &file.path,
            owners
                .filter(|session| state.is_protected(session))
                .collect::<Vec<_>>(),
        )
    });
    with_owners.filter(|(_, sessions)| sessions.len() > 1)
}

pub fn overview(state: &State, client: &Client, viewer: &SessionId) -> Overview {
    let mut chats = list(state, viewer, false);
    chats.sort_by_key(|chat| {
        (
            urgency(&chat.attention),
            chat.state != reply::State::RateLimited,
        )
    });

    for chat in &mut chats {
        chat.activity = state.chats.activity(&chat.session, state.now);
    }
    let overlaps = overlaps(state).map(|(path, sessions)| Overlap {
        path: path.clone(),
        chats: sessions
            .into_iter()
            .map(|session| state.chats.name_of(session))
            .collect(),
    });
    let claims = state.claims.all().map(|held| Claim {
        resource: held.resource.clone(),
        owner: state.chats.chat_ref(&held.session),
    });
    Overview {
        chats,
        crashed: crashed(state, viewer),
        parked: parked(state, |_| true),
        overlaps: overlaps.collect(),
        conflicts: state.worktrees.conflicts().to_vec(),
        claims: claims.collect(),
        yours: users_changes(state, |_| true).take(LISTED_FILES).collect(),
        crons: crons(state, client),
        snapshots: state
            .handoffs
            .waiting()
            .take(OVERVIEW_HANDOFFS)
            .cloned()
            .collect(),
    }
}

/// Newest first.
pub fn parked(state: &State, is_wanted: impl Fn(&ParkedWork) -> bool) -> Vec<Parked> {
    let all = state.operations.all_parked().into_iter();
    all.filter(|work| is_wanted(work))
        .map(|work| describe_parked(state, work))
        .collect()
}

/// What the chat has parked, or holds through a handoff.
pub fn parked_by(state: &State, session: &SessionId) -> Vec<Parked> {
    parked(state, |work| {
        work.session == *session || state.ownership.authors.holder(work.author) == Some(session)
    })
}

pub fn describe_parked(state: &State, work: &ParkedWork) -> Parked {
    let holder = state.ownership.authors.holder(work.author);
    Parked {
        id: work.id.clone(),
        name: work.name.clone(),
        at: work.at,
        chat: holder.map(|session| state.chats.chat_ref(session)),
        files: work
            .files
            .iter()
            .map(|file| file.repository.join(&file.path))
            .collect(),
    }
}

pub fn segment(state: &State, session: &SessionId) -> Segment {
    let others = || state.chats.live().filter(|(other, _)| *other != session);
    let is_involved = |conflict: &&reply::Conflict| {
        conflict
            .chats
            .iter()
            .flatten()
            .any(|chat| chat.session == *session)
    };
    let mut needy =
        Vec::from_iter(others().map(|(_, chat)| (chat.name.clone(), attention::of(chat))));
    needy.retain(|(_, attention)| attention.needs.is_some());
    needy.sort_by_key(|(_, attention)| urgency(attention));
    Segment {
        name: state
            .chats
            .is_live(session)
            .then(|| state.chats.name_of(session)),
        rate_limited: state
            .chats
            .get(session)
            .is_some_and(|chat| chat.state == reply::State::RateLimited),
        others: others().count(),
        needy,
        crashed: attention::crashed(state).take(OVERVIEW_HANDOFFS).count(),
        is_save_due: state
            .chats
            .get(session)
            .is_some_and(|chat| chat.full_since.is_some()),
        overlaps: overlaps(state)
            .filter(|(_, sessions)| sessions.contains(&session))
            .count(),
        conflicts: state
            .worktrees
            .conflicts()
            .iter()
            .filter(is_involved)
            .map(|conflict| conflict.files.len())
            .sum(),
    }
}

/// The chats and handoffs that have had to do with an issue.
pub fn history(state: &State, issue: u64) -> Vec<Moment> {
    let handoffs = state
        .handoffs
        .listings_where(|listing| listing.issues.contains(&issue));
    let mut moments = Vec::new();
    for (session, chat) in state.chats.all() {
        let left_one = handoffs
            .iter()
            .any(|listing| listing.brief.session.as_ref() == Some(session));
        if left_one
            || chat.work.issues.contains(&issue)
            || state.claims.issues_of(session).contains(&issue)
        {
            moments.push(state.moment(
                chat.started_at,
                Happening::Chat,
                session,
                chat.description().to_owned(),
            ));
        }
    }
    for brief in handoffs.iter().map(|listing| &listing.brief) {
        let Some(session) = &brief.session else {
            continue;
        };
        moments.push(state.moment(
            brief.saved_at,
            Happening::Snapshot,
            session,
            format!("{}: {}", brief.token, brief.preview),
        ));
    }
    moments
}

/// Each branch that live chats are on, with their names.
pub fn branches(state: &State) -> Vec<(String, Vec<ChatName>)> {
    let mut branches: BTreeMap<String, Vec<ChatName>> = BTreeMap::new();
    for (_, chat) in state.chats.live() {
        if let Some(branch) = state.worktrees.branch(&chat.worktree) {
            branches
                .entry(branch.clone())
                .or_default()
                .push(chat.name.clone());
        }
    }
    branches.into_iter().collect()
}

pub fn crons(state: &State, client: &Client) -> Vec<Cron> {
    // A durable job fires while any chat is open where it is filed.
    let has_chat = |dir: &Path| {
        state
            .chats
            .live()
            .any(|(_, chat)| dir.starts_with(chat.worktree.on_disk()))
    };
    let reported = state.crons.all().map(|cron| {
        let fires = match state.chats.worktree_of(&cron.session) {
            _ if !cron.job.durable => cron.orphaned.is_none(),
            Some(worktree) => has_chat(&worktree.on_disk()),
            None => false,
        };
        (&cron.job, Some(&cron.session), fires)
    });
    let filed = state
        .crons
        .filed()
        .map(|(dir, (job, session))| (job, session.as_ref(), has_chat(dir)));
    let mut crons: Vec<Cron> = Vec::new();
    for (job, session, fires) in reported.chain(filed) {
        if job.durable
            && crons
                .iter()
                .any(|cron| cron.job.durable && cron.job.id == job.id)
        {
            continue;
        }
        let has_twin = crons
            .iter()
            .any(|cron| cron.state == CronState::Live && same_work(&cron.job, job));
        let job = Job {
            next: next_run(job, state.now),
            ..job.clone()
        };
        crons.push(Cron {
            in_words: match job.next {
                Some(at) if !job.recurring => (client.label)(&Label::RunsOnce {
                    at,
                    wakeup: job.wakeup,
                }),
                _ => describe(&job),
            },
            job,
            session: session.cloned(),
            chat: session.map(|session| state.chats.name_of(session)),
            state: match (fires, has_twin) {
                (false, _) => CronState::Orphaned,
                (true, true) => CronState::Duplicate,
                (true, false) => CronState::Live,
            },
        });
    }
    crons
}
