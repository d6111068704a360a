//! Which crons there are, where each fires, and who is to create an orphan again.

use super::schedule::{next_run, same_work};
use crate::model::client::DurableJob;
use crate::model::table::{Row, Rows, Stored, Table, row_key};
use jkz_proto::process::Process;
use jkz_proto::record::Job;
use jkz_proto::reply::LeaveCron;
use jkz_proto::{ChatName, SessionId, Time};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

/// A host may cut the prompts in a listing. One that is shorter than this was not cut.
const SHORTEST_CUT: usize = 500;

#[derive(Clone, Serialize, Deserialize)]
pub struct Cron {
    pub job: Job,
    pub session: SessionId,
    pub process: Option<Process>,
    pub orphaned: Option<Time>,
    /// The chat that has been told to create it again, or will be once it is an orphan.
    pub heir: Option<SessionId>,
    /// Whether a chat has been told that it came due as an orphan.
    told: bool,
    /// Its chat was resumed, and the host has yet to list it as brought back.
    presumed: bool,
}

impl Row for Cron {
    const KEY: &str = "cron/";
}

/// Where crons fire: in a process, or in a chat whose process is not known.
#[derive(Clone, Copy)]
pub struct Runner<'a> {
    pub session: &'a SessionId,
    /// None also where the process holds many chats.
    pub process: Option<Process>,
}

/// The chat that loads a handoff.
pub struct Reader<'a> {
    pub session: &'a SessionId,
    /// Whether the work of the handoff's chat is now its own.
    pub is_heir: bool,
    /// A chat's name, and whether it is live.
    pub look_up: &'a dyn Fn(&SessionId) -> (ChatName, bool),
}

impl Cron {
    fn is_orphan(&self) -> bool {
        self.orphaned.is_some()
    }

    fn runs_in(&self, runner: Runner) -> bool {
        !self.is_orphan()
            && self.process == runner.process
            && (self.process.is_some() || self.session == *runner.session)
    }
}

/// What a host's cron file holds.
struct Filed {
    /// The folder that the file is for.
    dir: PathBuf,
    jobs: Vec<DurableJob>,
}

#[derive(Default)]
pub struct Crons {
    /// In the order in which they were made.
    crons: Table<u64, Cron>,
    files: BTreeMap<PathBuf, Filed>,
}

impl Crons {
    pub fn table(&mut self) -> &mut dyn Stored {
        &mut self.crons
    }

    pub fn all(&self) -> impl Iterator<Item = &Cron> {
        self.crons.values()
    }

    /// The jobs in hosts' files, each with the folder that its file is for.
    pub fn filed(&self) -> impl Iterator<Item = (&Path, &DurableJob)> {
        self.files
            .values()
            .flat_map(|file| file.jobs.iter().map(|job| (file.dir.as_path(), job)))
    }

    /// A tool has made this job. Returns the chat in which the same work already fires, if there is one.
    pub fn created(&mut self, runner: Runner, job: Job) -> Option<SessionId> {
        // It takes an orphan's place if it does the same work, or if it was asked to and kept the schedule or the prompt.
        let was_asked = |cron: &Cron| {
            cron.heir.as_ref() == Some(runner.session)
                && (cron.job.schedule == job.schedule || cron.job.prompt == job.prompt)
        };
        let same = self
            .crons
            .keys_where(|cron| cron.is_orphan() && same_work(&cron.job, &job));
        let asked = self
            .crons
            .keys_where(|cron| cron.is_orphan() && was_asked(cron));
        if let Some(replaced) = same.first().or(asked.first()) {
            self.crons.remove(replaced);
        }
        let replaces = |old: &Job| old.id == job.id || (job.wakeup && old.wakeup);
        self.crons
            .remove_where(|cron| cron.runs_in(runner) && replaces(&cron.job));
        self.add(runner, job)
    }

    fn add(&mut self, runner: Runner, job: Job) -> Option<SessionId> {
        let twin = self
            .all()
            .find(|cron| !cron.is_orphan() && !cron.runs_in(runner) && same_work(&cron.job, &job));
        let twin = twin.map(|cron| cron.session.clone());
        let key = self.crons.last_key_value().map_or(1, |(last, _)| last + 1);
        let (session, process) = (runner.session.clone(), runner.process);
        self.crons.insert(
            key,
            Cron {
                job,
                session,
                process,
                orphaned: None,
                heir: None,
                told: false,
                presumed: false,
            },
        );
        twin
    }

    pub fn deleted(&mut self, runner: Runner, id: &str) {
        self.crons
            .remove_where(|cron| cron.job.id == id && (cron.job.durable || cron.runs_in(runner)));
    }

    /// The host has listed all that fires in `runner`. Returns the new jobs whose work fires elsewhere too, each with that chat.
    pub fn listed(&mut self, runner: Runner, jobs: &[Job], now: Time) -> Vec<(Job, SessionId)> {
        let is_missing =
            |cron: &Cron| cron.runs_in(runner) && jobs.iter().all(|job| job.id != cron.job.id);
        // A resume brings back only those that this very chat made; one that came to it with its process stays an orphan.
        self.orphan(|cron| cron.presumed && is_missing(cron), now);
        self.crons
            .remove_where(|cron| is_missing(cron) && !cron.job.durable);
        let mut twins = Vec::new();
        for job in jobs.iter().filter(|job| !job.durable) {
            let job = self.with_known_details(job);
            let own = self
                .crons
                .keys_where(|cron| cron.runs_in(runner) && cron.job.id == job.id);
            if let Some(cron) = own.first().and_then(|key| self.crons.get_mut(key)) {
                cron.job = job;
                cron.presumed = false;
                continue;
            }
            // A resume or a fork has brought it back.
            self.crons
                .remove_where(|cron| cron.is_orphan() && cron.job.id == job.id);
            if let Some(twin) = self.add(runner, job.clone()) {
                twins.push((job, twin));
            }
        }
        twins
    }

    /// A listed job, with what a listing may leave out.
    fn with_known_details(&self, listed: &Job) -> Job {
        let mut job = listed.clone();
        if let Some(known) = self
            .all()
            .map(|cron| &cron.job)
            .find(|known| known.id == job.id)
        {
            if job.prompt.chars().count() >= SHORTEST_CUT && known.prompt.len() > job.prompt.len() {
                job.prompt.clone_from(&known.prompt);
            }
            job.wakeup |= known.wakeup;
        }
        job
    }

    /// A host brings a resumed chat's crons back by itself.
    pub fn resume(&mut self, runner: Runner) {
        self.crons.update_where(
            |cron| cron.is_orphan() && cron.session == *runner.session,
            |cron| {
                *cron = Cron {
                    process: runner.process,
                    presumed: true,
                    orphaned: None,
                    heir: None,
                    ..cron.clone()
                }
            },
        );
    }

    /// Makes orphans of the crons whose runner `has_ended`, and returns them. Durable ones run on by themselves.
    pub fn orphan(&mut self, has_ended: impl Fn(&Cron) -> bool, now: Time) -> Vec<Cron> {
        let mut orphans = Vec::new();
        self.crons.update_where(
            |cron| !cron.is_orphan() && has_ended(cron),
            |cron| {
                cron.process = None;
                if !cron.job.durable {
                    cron.orphaned = Some(now);
                    cron.job.next = next_run(&cron.job, now);
                    orphans.push(cron.clone());
                }
            },
        );
        orphans
    }

    /// The process has gone on to another chat, and its crons with it.
    pub fn follow_process(&mut self, process: Process, to: &SessionId) {
        self.crons.update_where(
            |cron| cron.process == Some(process),
            |cron| cron.session = to.clone(),
        );
    }

    pub fn drop_heir(&mut self, of: &SessionId) {
        self.crons
            .update_where(|cron| cron.session == *of, |cron| cron.heir = None);
    }

    pub fn name_heir(&mut self, of: &SessionId, heir: &SessionId) {
        self.crons.update_where(
            |cron| cron.session == *of && !cron.job.durable,
            |cron| cron.heir = Some(heir.clone()),
        );
    }

    /// The chat's crons, and the orphans that it was to create again.
    pub fn jobs_of(&self, session: &SessionId) -> Vec<Job> {
        let is_its = |cron: &&Cron| {
            cron.heir.as_ref().unwrap_or(&cron.session) == session
                || (cron.session == *session && !cron.is_orphan())
        };
        self.all()
            .filter(is_its)
            .map(|cron| cron.job.clone())
            .collect()
    }

    /// Settles what `reader` is to do about a job in a handoff of `author`. None means that it is to create it.
    pub fn hand_on(
        &mut self,
        job: &Job,
        author: &SessionId,
        reader: &Reader,
        now: Time,
    ) -> Option<LeaveCron> {
        let key = self
            .crons
            .keys_where(|cron| cron.job.id == job.id && same_work(&cron.job, job))
            .pop();
        let Some(cron) = key.and_then(|key| self.crons.get_mut(&key)) else {
            return Some(if job.durable {
                LeaveCron::Durable
            } else {
                LeaveCron::Gone
            });
        };
        let is_rival = |heir: &SessionId| {
            heir != author
                && !(reader.is_heir && heir == reader.session)
                && (reader.look_up)(heir).1
        };
        let rival = cron.heir.clone().filter(is_rival);
        let inherits =
            reader.is_heir && rival.is_none() && (cron.is_orphan() || cron.session == *author);
        if inherits {
            cron.heir = Some(reader.session.clone());
        }
        let is_firing = !cron.is_orphan();
        match rival {
            _ if job.durable => Some(LeaveCron::Durable),
            _ if is_firing && cron.session == *reader.session => Some(LeaveCron::FiringHere),
            Some(rival) => Some(LeaveCron::HandedTo((reader.look_up)(&rival).0)),
            None if is_firing && inherits => Some(LeaveCron::FiringUntilClosed),
            None if is_firing => Some(LeaveCron::FiringIn((reader.look_up)(&cron.session).0)),
            None if !job.recurring && job.next.is_some_and(|next| next < now) => {
                Some(LeaveCron::Missed)
            }
            None if !inherits => Some(LeaveCron::Orphaned),
            None => None,
        }
    }

    /// Whether a cron that can fire in `runner` has this prompt.
    pub fn has_prompt(&self, runner: Runner, prompt: &str) -> bool {
        let own = self
            .all()
            .filter(|cron| cron.job.durable || cron.runs_in(runner))
            .map(|cron| &cron.job);
        own.chain(self.filed().map(|(_, (job, _))| job))
            .any(|job| job.prompt.trim() == prompt.trim())
    }

    /// The orphans whose time has come. Each is returned once.
    pub fn take_due_orphans(&mut self, now: Time) -> Vec<Cron> {
        let mut due = Vec::new();
        self.crons.update_where(
            |cron| cron.is_orphan() && !cron.told && cron.job.next.is_some_and(|next| next <= now),
            |cron| {
                cron.told = true;
                due.push(cron.clone());
            },
        );
        due
    }

    /// The cron file of `dir` holds these jobs. It outranks what tools have reported in the chats for which `uses_it`.
    pub fn file_holds(
        &mut self,
        dir: &Path,
        file: &Path,
        jobs: Vec<DurableJob>,
        uses_it: impl Fn(&SessionId) -> bool,
    ) {
        let is_listed = |cron: &Cron| jobs.iter().any(|(job, _)| job.id == cron.job.id);
        self.crons
            .remove_where(|cron| cron.job.durable && uses_it(&cron.session) && !is_listed(cron));
        self.files.insert(
            file.to_owned(),
            Filed {
                dir: dir.to_owned(),
                jobs,
            },
        );
    }

    pub fn file_is_gone(&mut self, file: &Path) {
        let Some(gone) = self.files.remove(file) else {
            return;
        };
        self.crons.remove_where(|cron| {
            cron.job.durable && gone.jobs.iter().any(|(job, _)| job.id == cron.job.id)
        });
    }

    pub fn forget(&mut self, session: &SessionId) {
        self.crons.remove_where(|cron| cron.session == *session);
    }

    pub fn forget_orphans_from_before(&mut self, cutoff: Time) {
        self.crons
            .remove_where(|cron| cron.orphaned.is_some_and(|since| since < cutoff));
    }

    pub fn back_up(&self, rows: &mut Rows) {
        rows.extend(
            self.crons
                .iter()
                .map(|(key, cron)| (row_key::<Cron>(key), serde_json::json!(cron))),
        );
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::examples::{process, session};

    fn job(id: &str) -> Job {
        Job {
            id: id.into(),
            schedule: "0 3 * * *".into(),
            prompt: "Check CI".into(),
            recurring: true,
            ..Job::default()
        }
    }

    fn with_anns(job: Job) -> Crons {
        let mut crons = Crons::default();
        crons.created(
            Runner {
                session: &session("ann"),
                process: Some(process(1)),
            },
            job,
        );
        crons
    }

    fn load(crons: &mut Crons, chat: &str, is_heir: bool) -> Option<LeaveCron> {
        let look_up = |session: &SessionId| (ChatName::from_session(session), true);
        let reader = Reader {
            session: &session(chat),
            is_heir,
            look_up: &look_up,
        };
        crons.hand_on(&job("c1"), &session("ann"), &reader, Time(1))
    }

    #[test]
    fn exactly_one_chat_is_told_to_create_an_orphan_again() {
        let mut crons = with_anns(job("c1"));
        assert_eq!(
            load(&mut crons, "cy", false),
            Some(LeaveCron::FiringIn(ChatName::parse("ann").unwrap()))
        );
        assert_eq!(
            crons
                .orphan(|cron| cron.process == Some(process(1)), Time(1))
                .len(),
            1
        );
        assert_eq!(load(&mut crons, "cy", false), Some(LeaveCron::Orphaned));
        assert_eq!(load(&mut crons, "bob", true), None);
        assert_eq!(
            load(&mut crons, "cy", true),
            Some(LeaveCron::HandedTo(ChatName::parse("bob").unwrap()))
        );

        assert_eq!(
            crons.created(
                Runner {
                    session: &session("bob"),
                    process: Some(process(2))
                },
                job("c2")
            ),
            None
        );
        assert_eq!(load(&mut crons, "cy", true), Some(LeaveCron::Gone));
    }

    #[test]
    fn the_same_work_in_two_processes_is_a_twin() {
        let mut crons = with_anns(job("c1"));
        let twin = crons.created(
            Runner {
                session: &session("bob"),
                process: Some(process(2)),
            },
            job("c2"),
        );
        assert_eq!(twin, Some(session("ann")));
    }

    #[test]
    fn a_cron_file_speaks_only_for_the_chats_that_use_it() {
        let mut crons = with_anns(Job {
            durable: true,
            ..job("c1")
        });
        crons.file_holds(
            Path::new("/shop-x"),
            Path::new("/shop-x/crons"),
            Vec::new(),
            |_| false,
        );
        assert_eq!(crons.all().count(), 1);
        crons.file_holds(
            Path::new("/shop"),
            Path::new("/shop/crons"),
            Vec::new(),
            |_| true,
        );
        assert_eq!(crons.all().count(), 0);
    }
}
