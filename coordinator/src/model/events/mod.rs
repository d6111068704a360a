//! What each event from a hook does.

mod activity;
mod files;
mod journal;
mod presence;

pub use activity::hear_from_host;
pub use files::{follow_ended_calls, suspect_unseen_calls, want_watched};

use super::crons::Runner;
use super::outbox::Chore;
use super::ownership::{Account, Boundary};
use super::state::State;
use super::{claiming, drafting, finished, lifecycle, news, reports};
use crate::model::chats::runs_tests;
use jkz_proto::event::{Event, EventKind, Origin, Source, Verdict, allowed_code};
use jkz_proto::names::text_path;
use jkz_proto::reply::{Happening, Notice, State as Doing};
use jkz_proto::{RepoFile, SessionId};

/// What the coordinator saw on disk while the event's hook waited. A spooled event has none.
#[derive(Default)]
pub struct Seen {
    /// For the start or the end of a turn, or of a call that may write.
    pub boundary: Option<Boundary>,
    /// For a command that may write.
    pub account: Option<Account>,
    /// The paths that the call names, and at which there is nothing but what its chat has made.
    pub fresh: Vec<std::path::PathBuf>,
    /// The files that a command prints or searches by name.
    pub read: Vec<RepoFile>,
}

/// Applies an event, and takes the files' texts out of it. Its chat must have been recalled.
pub fn observe(state: &mut State, event: &mut Event, seen: Option<Seen>) -> Verdict {
    let on_time = seen.is_some();
    let chat = state.chats.get(&event.session);
    let was_limited = chat.is_some_and(|chat| chat.state == Doing::RateLimited);
    let awaits_banner = chat.is_none_or(|chat| chat.awaits_banner);
    if !presence::admit(state, event, on_time) {
        return Verdict::default();
    }
    files::note_reads(state, event, seen.as_ref());
    files::track(state, event, seen);
    journal::record(state, event);
    activity::set_doing(state, event);
    track_crons(state, event);

    let mut verdict = react(state, event, on_time, awaits_banner);
    let tells_of_limit = match event.what {
        EventKind::Halted { rate_limited } => rate_limited,
        // A host may not show the output of the halt's own hook, so it is repeated.
        EventKind::Prompted { .. } | EventKind::Idled => was_limited,
        _ => false,
    };
    if tells_of_limit {
        verdict.rate_limited = Some(state.chats.name_of(&event.session));
    }
    if on_time
        && matches!(
            event.what,
            EventKind::Started { .. } | EventKind::Prompted { .. }
        )
    {
        verdict.alert = state.notices.take_alert();
    }
    state.outbox.redraw();
    verdict
}

/// Does what is particular to each kind of event, and begins the answer to it.
fn react(state: &mut State, event: &Event, on_time: bool, awaits_banner: bool) -> Verdict {
    let session = &event.session;
    let mut verdict = Verdict::default();
    match &event.what {
        EventKind::Started { source, dir } => {
            state.chats.set_opened_in(session, dir);
            state.outbox.ask(Chore::WatchCrons(text_path(dir)));
            state
                .chats
                .set_awaits_banner(session, !event.host.can.add_context);
            if on_time && event.host.can.add_context {
                finished::settle(state);
                verdict.banner =
                    reports::banner(state, session, *source == Source::Compact).map(Box::new);
            }
        }
        EventKind::Ended { how } => lifecycle::leave(state, session, event.process, *how),
        EventKind::Prompted { text, origin } if *origin != Origin::Other => {
            claiming::warn_of_held_issues(state, session, text);
            if allowed_code(text).is_some_and(|code| state.overrules.allow(session, code)) {
                state.tell(session, Notice::Allowed);
            }
            // Some hosts switch chats without a start event, or drop the answer to one.
            if awaits_banner && on_time {
                state.chats.set_awaits_banner(session, false);
                verdict.banner = reports::banner(state, session, false).map(Box::new);
            }
        }
        EventKind::Answered { .. } => verdict.exit = state.chats.want_exit(session, false),
        EventKind::WillRun { command, .. } if command.contains("git worktree add") => {
            news::note_new_worktree(state, session)
        }
        EventKind::Ran {
            failure: Some(_),
            command,
            ..
        } if runs_tests(command) && !command.contains("jkz check") => {
            news::tell_of_failed_test(state, session)
        }
        EventKind::Ran { command, .. }
            if command.starts_with("git ") || command.contains(" git ") =>
        {
            news::tell_of_sharing(state, session)
        }
        _ => {}
    }

    verdict
}

/// Spooled events of this chat have been applied. If it had already ended, it gets a handoff that has them too.
pub fn finish_replay(state: &mut State, session: &SessionId) {
    if let Some(how) = state.chats.ending_of(session) {
        drafting::leave_handoff(state, session, how);
    }
}

fn runner(event: &Event) -> Runner<'_> {
    Runner {
        session: &event.session,
        process: if event.host.shares_process {
            None
        } else {
            event.process
        },
    }
}

/// Whether a person typed this prompt to go on working.
fn is_typed(state: &State, event: &Event, text: &str, origin: Origin) -> bool {
    matches!(origin, Origin::User | Origin::JkzLoad) && !state.crons.has_prompt(runner(event), text)
}

fn track_crons(state: &mut State, event: &Event) {
    let runner = runner(event);
    match &event.what {
        EventKind::Started {
            source: Source::Resume,
            ..
        } => state.crons.resume(runner),
        EventKind::CronCreated { job } => {
            state.announce(Happening::Cron, &event.session, &job.prompt);
            if let Some(twin) = state.crons.created(runner, job.clone()) {
                news::tell_of_twin(state, &event.session, job.clone(), &twin);
            }
        }
        EventKind::CronDeleted { id } => state.crons.deleted(runner, id),
        EventKind::Answered {
            crons: Some(jobs), ..
        }
        | EventKind::CronsListed { jobs } => {
            for (job, twin) in state.crons.listed(runner, jobs, state.now) {
                news::tell_of_twin(state, &event.session, job, &twin);
            }
        }
        _ => {}
    }
}
