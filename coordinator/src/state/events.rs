//! What each event from a hook does.

use super::{Chore, Edit, Round, Stamp, State};
use jkz_proto::event::{Event, File, Source, Verdict, What};
use jkz_proto::record::Ending;
use jkz_proto::text::line;
use jkz_proto::view::State as Doing;

/// Past this many edits in the queue, new ones wait without their text and are read from disk instead.
const QUEUED_TEXTS: usize = 64;

impl State {
    /// Applies an event. `stamp` is the file system's time, and None for an event that comes late.
    pub fn observe(&mut self, mut event: Event, stamp: Option<Stamp>) -> Verdict {
        let mut verdict = Verdict::default();
        if !self.admit(&event, stamp.is_none()) {
            return verdict;
        }
        let session = &event.session.clone();
        self.track(&mut event, stamp);
        self.record(&event);
        self.set_doing(&event);
        match &event.what {
            What::Started { source, dir } => {
                self.ask(Chore::WatchCrons(dir.clone()));
                if *source == Source::Resume {
                    self.resume_crons(session, event.process);
                }
                verdict.banner = stamp.and_then(|_| self.banner(session, *source == Source::Compact)).map(Box::new);
            }
            What::Ended { reason } => self.leave(session, event.process, ending(reason)),
            What::Prompted { text, from_peer: false } => self.warn_of_held_issues(session, text),
            What::Answered { crons, .. } => {
                crons.iter().for_each(|jobs| self.crons_listed(session, event.process, jobs));
                verdict.exit = std::mem::take(&mut self.chat_mut(session).exit_wanted);
            }
            What::CronCreated { job } => self.cron_created(session, event.process, job.clone()),
            What::CronDeleted { id } => self.cron_deleted(event.process, id),
            What::CronsListed { jobs } => self.crons_listed(session, event.process, jobs),
            What::Ran { failure: Some(output), .. } => self.blame_neighbours(session, output),
            _ => {}
        }
        if stamp.is_some() && matches!(event.what, What::Started { .. } | What::Prompted { .. }) {
            verdict.alert = self.meta.alert.take();
        }
        self.redraw();
        verdict
    }

    /// Applies spooled events, less those that an earlier drain applied.
    pub fn replay(&mut self, events: Vec<Event>) {
        let (count, last) = self.meta.spooled;
        let done = if events.get(count.wrapping_sub(1)).is_some_and(|event| event.id == last) { count } else { 0 };
        self.meta.spooled = (events.len(), events.last().map_or(0, |event| event.id));
        let mut sessions = std::collections::BTreeSet::new();
        for event in events.into_iter().skip(done) {
            sessions.insert(event.session.clone());
            self.observe(event, None);
        }
        // A chat that had already ended gets a snapshot that has these events too.
        for session in sessions {
            if let Some(how) = self.chats.get(&session).and_then(|chat| chat.ended) {
                self.leave_snapshot(&session, how);
            }
        }
    }

    /// Registers the event's chat if it should be. False if the event is to be passed over.
    fn admit(&mut self, event: &Event, late: bool) -> bool {
        let session = &event.session;
        let known = self.chats.get(session).map(|chat| (chat.ended, chat.seen_at));
        if known.is_some() && !self.journal(session).is_new(event.id) {
            return false;
        }
        let seat = self.seat(event.process).map(|seat| (seat.session.clone(), seat.left));
        let moved_on = seat.as_ref().filter(|(held, _)| held != session).map(|(held, _)| held.clone());
        let present = match (known, &event.what) {
            (None, What::Ended { .. }) => return false,
            (Some((_, seen_at)), _) if late && event.at < seen_at => false,
            (Some((Some(Ending::Quit), _)), What::Started { source: Source::Compact, .. }) => false,
            (None, _) | (_, What::Started { .. }) => true,
            _ if moved_on.is_some() => false,
            (Some((None, _)), _) => seat.is_none_or(|(_, left)| !left),
            (Some((Some(Ending::Quit), _)), What::Edited { .. }) => true,
            (Some((Some(Ending::Quit), _)), What::Prompted { text, from_peer }) => {
                !from_peer && self.is_typed(event, text)
            }
            (Some((Some(Ending::Quit), _)), _) => false,
            (Some((Some(Ending::Stale | Ending::Lost), _)), _) => !matches!(event.what, What::Ended { .. }),
            // A chat's last hooks may arrive after its end; only those that begin something bring it back.
            (Some(_), what) => matches!(what, What::Prompted { .. } | What::WillEdit { .. } | What::WillRun { .. }),
        };
        if !present {
            return true;
        }
        // A subagent may work in a worktree of its own while its chat stays where it is.
        let own = self.worktree_of(session).filter(|_| !event.agent.is_empty());
        let now = self.now;
        self.now = if late { event.at } else { now };
        let registered = self.register(session, own.as_ref().unwrap_or(&event.worktree), event.process).is_ok();
        self.now = now;
        if !registered {
            return false;
        }
        if known.is_none() {
            self.journal(session).is_new(event.id);
        }
        if let (Some(from), Some(process)) = (moved_on, event.process) {
            let cleared = matches!(event.what, What::Started { source: Source::Clear, .. });
            self.pass_window(process, &from, session, if cleared { Ending::Cleared } else { Ending::Switched });
        }
        if let Some(title) = event.title.as_deref().map(|title| line(title, 40)).filter(|title| !title.is_empty()) {
            self.chat_mut(session).name = title;
        }
        true
    }

    /// Whether a person typed this prompt to go on working: not a cron, a notification or a look at jkz.
    pub(super) fn is_typed(&self, event: &Event, text: &str) -> bool {
        let by_cron = self.is_cron_prompt(event.process, &event.session, text);
        let asks_jkz = text.starts_with("/jkz:") && !text.starts_with("/jkz:load");
        !by_cron && !asks_jkz && !text.starts_with("<task-notification")
    }

    fn set_doing(&mut self, event: &Event) {
        let doing = match &event.what {
            _ if self.chats[&event.session].seen_at > event.at.plus(2000) && event.at < self.now => return,
            What::Started { source: Source::Compact, .. } | What::Compacted { .. } | What::Ended { .. } => return,
            What::Idled if self.chats[&event.session].state == Doing::RateLimited => return,
            What::Halted { rate_limited: true } => Doing::RateLimited,
            What::Started { .. } | What::Answered { .. } | What::Halted { .. } | What::Idled => Doing::Idle,
            What::AskedPermission => Doing::Waiting,
            _ => Doing::Working,
        };
        if self.is_live(&event.session) && self.chats[&event.session].state != doing {
            self.chat_mut(&event.session).state = doing;
            self.announce("state", &event.session, serde_json::json!(doing).as_str().unwrap_or_default());
        }
    }

    /// Notes when the chat may be changing files, and queues what it reports of them.
    fn track(&mut self, event: &mut Event, stamp: Option<Stamp>) {
        let (session, agent, at) = (&event.session, &event.agent, stamp.unwrap_or_else(|| Stamp::of(event.at)));
        match &mut event.what {
            What::WillEdit { file, change } => self.open_edit_window(session, agent, file, change, at),
            What::WillRun { command, .. } => self.open_command_window(session, agent, &event.worktree, command, at),
            What::AskedPermission => self.suspend_windows(session, agent),
            What::Ran { millis, .. } => self.close_command_window(session, agent, at, *millis),
            What::ToolFailed => self.close_windows(session, Some(agent)),
            What::Started { .. }
            | What::Prompted { .. }
            | What::Answered { .. }
            | What::Halted { .. }
            | What::Idled => {
                self.close_windows(session, Some(agent));
            }
            What::Edited { file, created, before, after } => {
                let texts = Some((before.take(), after.take())).filter(|_| self.edits.len() < QUEUED_TEXTS);
                let (before, after) = texts.unwrap_or_default();
                let earlier = self.take_edit_window(session, agent, file);
                self.queue_edit(Edit {
                    session: session.clone(),
                    hand: self.hand_of(session),
                    file: File::clone(file),
                    created: *created,
                    before,
                    after,
                    earlier,
                });
                self.touch(file, self.hand_of(session), event.at);
            }
            _ => {}
        }
        if matches!(event.what, What::Started { .. } | What::Prompted { .. } | What::Ran { .. }) {
            self.ask(Round::Scan(event.worktree.clone()));
        }
    }
}

fn ending(reason: &str) -> Ending {
    match reason {
        "clear" => Ending::Cleared,
        "resume" => Ending::Switched,
        _ => Ending::Closed,
    }
}
