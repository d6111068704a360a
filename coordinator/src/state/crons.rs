//! Crons. They belong to a process; when that ends they are orphans, until exactly one chat recreates them.

use super::State;
use jkz_proto::Time;
use jkz_proto::event::Job;
use jkz_proto::process::Process;
use jkz_proto::view::{Cron, CronState, Load, Notice};
use serde::{Deserialize, Serialize};

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Row {
    pub job: Job,
    pub session: String,
    pub process: Option<Process>,
    pub orphaned: Option<Time>,
    /// The chat that has been told to recreate it, or will be once it is an orphan.
    pub heir: Option<String>,
    /// Whether a chat has been told that it came due as an orphan.
    pub told: bool,
    /// Its chat was resumed, and the client has yet to list it as brought back.
    pub presumed: bool,
}

/// A job in a `scheduled_tasks.json`, with the session that made it.
pub type Durable = (Job, String);

/// The client cuts prompts at this length when it lists them at the end of a turn.
const CUT_PROMPT: usize = 1000;

fn schedule(job: &Job) -> Option<croner::Cron> {
    job.schedule.parse().ok()
}

/// The client's own time while that lies ahead, since it has the jitter; else by the schedule, in local time.
fn next_run(job: &Job, now: Time) -> Option<Time> {
    let by_schedule = || Some(Time(schedule(job)?.find_next_occurrence(&now.local(), false).ok()?.timestamp_millis()));
    job.next.filter(|next| *next > now || !job.recurring).or_else(by_schedule)
}

fn same_work(one: &Job, other: &Job) -> bool {
    one.schedule.split_whitespace().eq(other.schedule.split_whitespace()) && one.prompt.trim() == other.prompt.trim()
}

impl Row {
    fn runs_in(&self, session: &str, process: Option<Process>) -> bool {
        self.orphaned.is_none() && self.process == process && (process.is_some() || self.session == session)
    }
}

impl State {
    pub(super) fn cron_created(&mut self, session: &str, process: Option<Process>, job: Job) {
        // This recreates an orphan if it does the same work, or if it was asked to and kept the schedule.
        let asked = |row: &Row| {
            row.heir.as_deref() == Some(session) && (row.job.schedule == job.schedule || row.job.prompt == job.prompt)
        };
        let exact = self.crons.keys_where(|row| row.orphaned.is_some() && same_work(&row.job, &job));
        let replaced =
            exact.into_iter().chain(self.crons.keys_where(|row| row.orphaned.is_some() && asked(row))).next();
        replaced.iter().for_each(|key| drop(self.crons.remove(key)));
        self.crons.remove_where(|row| {
            row.runs_in(session, process) && (row.job.id == job.id || (job.wakeup && row.job.wakeup))
        });
        self.announce("cron", session, &job.prompt);
        self.add_cron(session, process, job);
    }

    fn add_cron(&mut self, session: &str, process: Option<Process>, job: Job) {
        self.flag_twin(session, process, &job);
        let key = format!("{:012}", self.next_number());
        self.crons.insert(key, Row { job, session: session.to_owned(), process, ..Row::default() });
    }

    fn flag_twin(&mut self, session: &str, process: Option<Process>, job: &Job) {
        let twin = self
            .crons
            .values()
            .find(|row| row.orphaned.is_none() && !row.runs_in(session, process) && same_work(&row.job, job));
        if let Some(of) = twin.map(|row| self.chat_ref(&row.session)) {
            self.tell_once(session, &format!("twin {}", job.id), Notice::TwinCron { of, job: job.clone() });
        }
    }

    pub(super) fn cron_deleted(&mut self, process: Option<Process>, id: &str) {
        self.crons.remove_where(|row| {
            row.job.id == id && (row.job.durable || (row.orphaned.is_none() && row.process == process))
        });
    }

    /// The client has listed the process's crons: these are all that it has.
    pub(super) fn crons_listed(&mut self, session: &str, process: Option<Process>, jobs: &[Job]) {
        let listed = |row: &Row| jobs.iter().any(|job| job.id == row.job.id);
        // The client brings back only those that this very chat created; one from before a `/clear` stays an orphan.
        self.orphan_crons(|row| row.presumed && row.runs_in(session, process) && !listed(row));
        self.crons.remove_where(|row| row.runs_in(session, process) && !listed(row) && !row.job.durable);
        for job in jobs.iter().filter(|job| !job.durable) {
            let mut job = job.clone();
            if let Some(known) = self.crons.values().find(|row| row.job.id == job.id) {
                let cut = job.prompt.chars().count() >= CUT_PROMPT / 2 && known.job.prompt.len() > job.prompt.len();
                job = Job {
                    prompt: if cut { known.job.prompt.clone() } else { job.prompt },
                    wakeup: job.wakeup || known.job.wakeup,
                    ..job
                };
            }
            let own = self.crons.keys_where(|row| row.runs_in(session, process) && row.job.id == job.id);
            match own.first().and_then(|key| self.crons.get_mut(key)) {
                Some(row) => (row.job, row.presumed) = (job, false),
                None => {
                    // A resume or a fork has brought it back.
                    self.crons.remove_where(|row| row.orphaned.is_some() && row.job.id == job.id);
                    self.add_cron(session, process, job);
                }
            }
        }
    }

    /// The client brings a resumed chat's crons back by itself.
    pub(super) fn resume_crons(&mut self, session: &str, process: Option<Process>) {
        self.crons.update_where(
            |row| row.orphaned.is_some() && row.session == session,
            |row| *row = Row { process, presumed: true, orphaned: None, heir: None, ..row.clone() },
        );
    }

    pub(super) fn orphan_crons(&mut self, ended: impl Fn(&Row) -> bool) {
        for key in self.crons.keys_where(|row| row.orphaned.is_none() && !row.job.durable && ended(row)) {
            let now = self.now;
            let Some(row) = self.crons.get_mut(&key) else { continue };
            (row.orphaned, row.process, row.job.next) = (Some(now), None, next_run(&row.job, now));
            if let (Some(heir), job, session) = (row.heir.clone(), row.job.clone(), row.session.clone()) {
                self.tell(&heir, Notice::Recreate { of: self.chat_ref(&session), job });
            }
        }
        self.crons.update_where(|row| row.job.durable && row.process.is_some() && ended(row), |row| row.process = None);
    }

    /// The chat's crons, and the orphans that it was to recreate.
    pub(super) fn jobs_of(&self, session: &str) -> Vec<Job> {
        let own = self.crons.values().filter(|row| {
            row.heir.as_deref().unwrap_or(&row.session) == session || row.session == session && row.orphaned.is_none()
        });
        own.map(|row| row.job.clone()).collect()
    }

    /// Sorts a snapshot's crons into those to leave alone and those that `reader`, if it takes over, is to recreate.
    pub(super) fn hand_on_crons(
        &mut self,
        jobs: &[Job],
        from: &str,
        (reader, takes_over): (&str, bool),
        load: &mut Load,
    ) {
        let heir = takes_over.then_some(reader);
        for job in jobs {
            let found = |row: &Row| row.job.id == job.id && same_work(&row.job, job);
            let key = self.crons.keys_where(found).pop();
            let row = key.as_ref().map(|key| self.crons[key].clone());
            let taken = row
                .as_ref()
                .and_then(|row| row.heir.as_deref())
                .filter(|&other| other != from && Some(other) != heir && self.is_live(other));
            let mine = heir.filter(|_| {
                taken.is_none() && row.as_ref().is_some_and(|row| row.orphaned.is_some() || row.session == from)
            });
            let reason = match (&row, taken) {
                _ if job.durable => "durable, so it runs on by itself".to_owned(),
                (None, _) => "already recreated, or deleted".to_owned(),
                (Some(row), _) if row.orphaned.is_none() && row.session == reader => {
                    "already firing in this chat".to_owned()
                }
                (_, Some(other)) => format!("handed to {}", self.name_of(other)),
                (Some(row), _) if row.orphaned.is_none() && mine.is_some() => {
                    "still firing in the old window; you will be told when that closes".to_owned()
                }
                (Some(row), _) if row.orphaned.is_none() => format!("still firing in {}", self.name_of(&row.session)),
                _ if !job.recurring && job.next.is_some_and(|next| next < self.now) => {
                    "its one run was missed".to_owned()
                }
                _ if mine.is_none() => "orphaned; the chat that takes this work over recreates it".to_owned(),
                _ => String::new(),
            };
            if let (Some(heir), Some(row)) = (mine, key.and_then(|key| self.crons.get_mut(&key))) {
                row.heir = Some(heir.to_owned());
            }
            if reason.is_empty() {
                load.recreate.push(job.clone())
            } else {
                load.other_crons.push((job.clone(), reason))
            }
        }
    }

    pub(super) fn is_cron_prompt(&self, process: Option<Process>, session: &str, prompt: &str) -> bool {
        let own =
            self.crons.values().filter(|row| row.job.durable || row.runs_in(session, process)).map(|row| &row.job);
        own.chain(self.durable.values().flatten().map(|(job, _)| job)).any(|job| job.prompt.trim() == prompt.trim())
    }

    /// Tells one live chat, once, of each orphan whose time has come.
    pub fn tell_of_due_orphans(&mut self) {
        let now = self.now;
        for key in self
            .crons
            .keys_where(|row| row.orphaned.is_some() && !row.told && row.job.next.is_some_and(|next| next <= now))
        {
            let Row { job, session, heir, .. } = self.crons[&key].clone();
            let likeliest =
                || self.live_chats().max_by_key(|(_, chat)| chat.seen_at).map(|(session, _)| session.clone());
            let Some(listener) = heir.filter(|heir| self.is_live(heir)).or_else(likeliest) else { return };
            let token = self.chats.get(&session).and_then(|chat| chat.latest.clone());
            self.tell(&listener, Notice::OrphanDue { of: self.chat_ref(&session), job, token });
            self.crons.get_mut(&key).into_iter().for_each(|row| row.told = true);
        }
    }

    /// The `scheduled_tasks.json` under `dir` holds these jobs. It outranks what tools reported of them.
    pub fn durable_crons_are(&mut self, dir: &str, jobs: Option<Vec<Durable>>) {
        match jobs {
            Some(jobs) => {
                let here = |session: &str| self.chats.get(session).is_none_or(|chat| dir.starts_with(&chat.worktree));
                for key in self.crons.keys_where(|row| {
                    row.job.durable && here(&row.session) && jobs.iter().all(|(job, _)| job.id != row.job.id)
                }) {
                    self.crons.remove(&key);
                }
                self.durable.insert(dir.to_owned(), jobs);
            }
            None => {
                let gone = self.durable.remove(dir).unwrap_or_default();
                self.crons.remove_where(|row| row.job.durable && gone.iter().any(|(job, _)| job.id == row.job.id));
            }
        }
        self.redraw();
    }

    pub fn all_crons(&self) -> Vec<Cron> {
        let open_in =
            |dir: &str| self.live_chats().any(|(_, chat)| std::path::Path::new(dir).starts_with(&chat.worktree));
        let rows = self.crons.values().map(|row| {
            let runs = if row.job.durable {
                self.worktree_of(&row.session).is_some_and(|dir| open_in(&dir))
            } else {
                row.orphaned.is_none()
            };
            (&row.job, &row.session, runs)
        });
        let filed = self
            .durable
            .iter()
            .flat_map(|(dir, jobs)| jobs.iter().map(move |(job, session)| (job, session, open_in(dir))));
        let mut crons: Vec<Cron> = Vec::new();
        for (job, session, runs) in rows.chain(filed) {
            if job.durable && crons.iter().any(|cron| cron.job.durable && cron.job.id == job.id) {
                continue;
            }
            let twin = crons.iter().any(|cron| cron.state == CronState::Live && same_work(&cron.job, job));
            let state = if !runs {
                CronState::Orphaned
            } else if twin {
                CronState::Duplicate
            } else {
                CronState::Live
            };
            let job = Job { next: next_run(job, self.now), ..job.clone() };
            crons.push(Cron {
                in_words: in_words(&job),
                job,
                session: session.clone(),
                chat: self.name_of(session),
                state,
            });
        }
        crons
    }
}

fn in_words(job: &Job) -> String {
    match (job.next.filter(|_| !job.recurring), schedule(job)) {
        (Some(next), _) => {
            format!("{}, {}", if job.wakeup { "Wake-up" } else { "Once" }, next.local().format("%-d %b at %H:%M"))
        }
        (None, Some(schedule)) => schedule.describe().trim_end_matches('.').replace("At every", "Every"),
        (None, None) => job.schedule.clone(),
    }
}
