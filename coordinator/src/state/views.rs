//! The state as people and chats are shown it.

use super::chats::{ACTIVITY_MINUTES, Chat};
use super::{State, turn_key};
use jkz_proto::Time;
use jkz_proto::record::{Ending, Turn};
use jkz_proto::time::MINUTE;
use jkz_proto::view::{self, Banner, ChatRef, Detail, Moment, Overlap, Overview, Segment};
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

const BANNER_CHATS: usize = 8;
const LISTED_FILES: usize = 200;

impl State {
    fn views<'a>(&self, chats: impl Iterator<Item = (&'a String, &'a Chat)>, viewer: &str) -> Vec<view::Chat> {
        let files = self.files_by_chat();
        let pids: BTreeMap<&String, i32> =
            self.seats.values().filter(|seat| !seat.left).map(|seat| (&seat.session, seat.process.pid)).collect();
        let view = |(session, chat): (&String, &Chat)| view::Chat {
            session: session.clone(),
            name: chat.name.clone(),
            pid: pids.get(session).copied(),
            state: if chat.ended.is_some() { view::State::Ended } else { chat.state },
            worktree: chat.worktree.clone(),
            branch: self.heads.get(&chat.worktree).and_then(|head| head.branch.clone()),
            description: chat.description(),
            issues: self.issues_of(session),
            started_at: chat.started_at,
            seen_at: chat.seen_at,
            ended: chat.ended,
            you: session == viewer,
            files: files
                .get(session.as_str())
                .into_iter()
                .flatten()
                .take(LISTED_FILES)
                .map(|path| path.to_string())
                .collect(),
            tasks_done: chat.tasks.0,
            tasks_total: chat.tasks.1,
            activity: Vec::new(),
        };
        chats.map(view).collect()
    }

    pub fn chat_view(&self, session: &str, viewer: &str) -> view::Chat {
        self.views(self.chats.get_key_value(session).into_iter(), viewer).pop().unwrap_or_default()
    }

    /// Live chats, oldest first; with `all`, then the ended ones, newest first.
    pub fn list(&self, viewer: &str, all: bool) -> Vec<view::Chat> {
        let mut chats = self.views(self.live_chats(), viewer);
        chats.sort_by_key(|chat| chat.started_at);
        if all {
            let ended =
                self.chats.iter().filter(|(_, chat)| chat.ended.is_some() && chat.started_at != Time::default());
            let mut ended = self.views(ended, viewer);
            ended.sort_by_key(|chat| std::cmp::Reverse(chat.seen_at));
            chats.extend(ended);
        }
        chats
    }

    pub fn detail(&mut self, session: &str, viewer: &str) -> Detail {
        let journal = self.journal(session);
        let (goal, tasks, background) = (journal.goal.clone(), journal.tasks.clone(), journal.background.clone());
        let (commands, last) = (journal.commands.iter().cloned().collect(), journal.turns);
        let turns = (last.saturating_sub(10)..last).filter_map(|before| {
            Some(Turn { address: (before + 1).to_string(), ..self.store.get(&turn_key(session, before + 1))? })
        });
        Detail {
            chat: self.chat_view(session, viewer),
            claims: self.claims_of(session),
            crons: self.all_crons().into_iter().filter(|cron| cron.session == session).collect(),
            turns: turns.collect(),
            token: self.latest_of(session),
            goal,
            tasks,
            background,
            commands,
        }
    }

    /// The chats whose window is open in `path` or under it, even if they have quit.
    pub fn chats_under(&self, path: &str) -> Vec<ChatRef> {
        let open = self.seats.values().filter(|seat| !seat.left).map(|seat| &seat.session);
        let quit = open.filter(|session| self.chats.get(*session).is_some_and(|chat| chat.ended == Some(Ending::Quit)));
        let sessions: BTreeSet<&String> = self.live.keys().chain(quit).collect();
        let here = sessions.into_iter().filter(|session| Path::new(&self.chats[*session].worktree).starts_with(path));
        here.map(|session| self.chat_ref(session)).collect()
    }

    /// What a chat is told as it starts, or after a compaction. None if there is nothing to tell.
    pub(super) fn banner(&mut self, session: &str, compacted: bool) -> Option<Banner> {
        let chat = self.chats.get(session).filter(|_| self.is_live(session))?;
        let mut others: Vec<(&String, &Chat)> = self.live_chats().filter(|(other, _)| *other != session).collect();
        others.sort_by_key(|(_, other)| (other.worktree != chat.worktree, std::cmp::Reverse(other.seen_at)));
        let mut banner = Banner {
            name: chat.name.clone(),
            worktree: chat.worktree.clone(),
            more_chats: others.len().saturating_sub(BANNER_CHATS),
            others: self.views(others.into_iter().take(BANNER_CHATS), session),
            claims: self.claims_of(session),
            ..Banner::default()
        };
        if compacted {
            let saved = self.earlier_save(session).unwrap_or_default().body;
            banner.decisions = saved.decisions.into_iter().rev().take(5).collect();
            banner.tasks = saved.tasks;
            self.journal(session).tasks.iter().for_each(|task| task.clone().put_in(&mut banner.tasks));
        } else {
            let announced = self
                .waiting_snapshots()
                .take(200)
                .filter(|view| view.session != session && self.is_fresh(view.saved_at));
            banner.waiting = announced.take(3).cloned().collect();
            banner.handed = self.handed_to(&banner.worktree).cloned();
            banner.shared = self.missed_posts(session);
        }
        let lists = [
            banner.others.len(),
            banner.waiting.len(),
            banner.shared.len(),
            banner.tasks.len(),
            banner.claims.len(),
            banner.decisions.len(),
        ];
        (lists.iter().any(|&length| length > 0) || banner.handed.is_some()).then_some(banner)
    }

    fn overlaps(&self) -> impl Iterator<Item = (&String, Vec<&str>)> {
        let shared = self.ledgers.values().filter(|ledger| ledger.shares.len() > 1);
        let owners = shared.map(|ledger| {
            (&ledger.file.path, self.owners(ledger).into_keys().filter(|s| self.is_protected(s)).collect::<Vec<_>>())
        });
        owners.filter(|(_, sessions)| sessions.len() > 1)
    }

    pub fn overview(&self, viewer: &str) -> Overview {
        let mut chats = self.list(viewer, false);
        chats.sort_by_key(|chat| chat.state);
        let minute = self.now.0 / MINUTE;
        for chat in &mut chats {
            let events =
                |at: i64| self.live[&chat.session].activity.iter().find(|(when, _)| *when == at).map_or(0, |(_, n)| *n);
            chat.activity = (minute + 1 - ACTIVITY_MINUTES as i64..=minute).map(events).collect();
        }
        let named = |(path, sessions): (&String, Vec<&str>)| Overlap {
            path: path.clone(),
            chats: sessions.iter().map(|s| self.name_of(s)).collect(),
        };
        Overview {
            chats,
            overlaps: self.overlaps().map(named).collect(),
            conflicts: self.meta.conflicts.clone(),
            claims: self.all_claims(),
            crons: self.all_crons(),
            snapshots: self.waiting_snapshots().take(20).cloned().collect(),
        }
    }

    pub fn segment(&self, session: &str) -> Segment {
        let others = || self.live_chats().filter(|(other, _)| *other != session);
        let involved = |conflict: &&view::Conflict| conflict.chats.iter().flatten().any(|chat| chat.session == session);
        Segment {
            name: self.is_live(session).then(|| self.name_of(session)),
            others: others().count(),
            waiting: others().filter(|(_, chat)| chat.state == view::State::Waiting).count(),
            overlaps: self.overlaps().filter(|(_, sessions)| sessions.contains(&session)).count(),
            conflicts: self.meta.conflicts.iter().filter(involved).map(|conflict| conflict.files.len()).sum(),
        }
    }

    /// The chats and snapshots that have had to do with an issue.
    pub fn history(&self, issue: u64) -> Vec<Moment> {
        let moment = |at: Time, event: &str, session: &str, detail: String| Moment {
            at,
            event: event.into(),
            session: session.into(),
            chat: self.name_of(session),
            detail,
        };
        let snapshots: Vec<&view::SnapshotRef> =
            self.listings_where(|l| l.issues.contains(&issue)).into_iter().map(|l| &l.view).collect();
        let worked = |session: &str| {
            self.issues_of(session).contains(&issue) || snapshots.iter().any(|view| view.session == session)
        };
        let chats = self
            .chats
            .iter()
            .filter(|(session, _)| worked(session))
            .map(|(session, chat)| moment(chat.started_at, "chat", session, chat.description()));
        chats
            .chain(snapshots.iter().map(|view| {
                moment(view.saved_at, "snapshot", &view.session, format!("{}: {}", view.token, view.preview))
            }))
            .collect()
    }

    /// Each branch that live chats are on, with their names.
    pub fn branches(&self) -> Vec<(String, Vec<String>)> {
        let mut branches: BTreeMap<String, Vec<String>> = BTreeMap::new();
        for (_, chat) in self.live_chats() {
            if let Some(branch) = self.heads.get(&chat.worktree).and_then(|head| head.branch.clone()) {
                branches.entry(branch).or_default().push(chat.name.clone());
            }
        }
        branches.into_iter().collect()
    }
}
