//! What each event from a hook does.

use super::chats::{Prompt, only_tests};
use super::crons::Runner;
use super::finished;
use super::handoffs::TurnOwner;
use super::outbox::{Chore, Round};
use super::ownership::{Content, Declared, Edit, Intent, ToolCall};
use super::stamp::Stamp;
use super::state::State;
use super::{claiming, continuing, drafting, lifecycle, news, reports};
use jkz_proto::event::{
    Change, DoneEdit, Event, EventKind, Origin, PlannedEdit, Source, Verdict, allowed_code,
};
use jkz_proto::names::text_path;
use jkz_proto::record::{Ending, Turn};
use jkz_proto::reply::{Happening, Notice, State as Doing};
use jkz_proto::{ChatName, RepoFile, SessionId, Time};

/// So much of an edit's new text is kept, to know it by if it reaches the disk before its report comes.
const INTENT_CHARS: usize = 4096;
/// An event this much older than the chat's last says nothing of what the chat is doing.
const OUTDATED_MILLIS: i64 = 2000;

/// What the coordinator saw on disk while the event's hook waited. A spooled event has none.
#[derive(Default)]
pub struct Seen {
    /// The file system's time.
    pub now: Stamp,
    /// For each file of an edit, when it last changed.
    pub changed: Vec<Stamp>,
    /// The files that a command names.
    pub named: Vec<(RepoFile, Content)>,
    /// The same, for a command that plainly only reads.
    pub read: Vec<RepoFile>,
    /// The files, folders and patterns that a command says it writes.
    pub writes: Vec<RepoFile>,
}

/// Applies an event, and takes the files' texts out of it. Its chat must have been recalled.
pub fn observe(state: &mut State, event: &mut Event, seen: Option<Seen>) -> Verdict {
    let (mut verdict, on_time) = (Verdict::default(), seen.is_some());
    let was_limited = state
        .chats
        .get(&event.session)
        .is_some_and(|chat| chat.state == Doing::RateLimited);
    let is_unheralded = state
        .chats
        .get(&event.session)
        .is_none_or(|chat| chat.awaits_banner);
    if !admit(state, event, on_time) {
        return verdict;
    }
    note_reads(state, event, seen.as_ref());
    track_files(state, event, seen);
    let event = &*event;
    let session = &event.session;
    journal(state, event);
    set_doing(state, event);
    track_crons(state, event);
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
            // Some hosts go to another chat with no start, or lose what is said at one.
            if is_unheralded && on_time {
                state.chats.set_awaits_banner(session, false);
                verdict.banner = reports::banner(state, session, false).map(Box::new);
            }
        }
        EventKind::Answered { .. } => verdict.exit = state.chats.want_exit(session, false),
        // Git and jkz name files for reasons of their own.
        EventKind::Ran {
            failure: Some(output),
            command,
            ..
        } if !["git ", "jkz "]
            .iter()
            .any(|name| command.starts_with(name)) =>
        {
            news::blame_neighbours(state, session, output)
        }
        _ => {}
    }
    // A host may not show what the hook of the halt itself says.
    if matches!(
        (&event.what, was_limited),
        (EventKind::Halted { rate_limited: true }, _)
            | (EventKind::Prompted { .. } | EventKind::Idled, true)
    ) {
        verdict.rate_limited = Some(state.chats.name_of(session));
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

/// Registers the event's chat if it should be. False if the event is to be passed over.
fn admit(state: &mut State, event: &Event, on_time: bool) -> bool {
    let session = &event.session;
    let is_known = state.chats.get(session).is_some();
    if is_known && !state.journals.get_mut(session).is_new(event.id) {
        return false;
    }
    if !is_known && matches!(event.what, EventKind::Ended { .. }) {
        return false;
    }
    if !shows_presence(state, event, on_time) {
        return true;
    }
    // A subagent may work in a worktree of its own while its chat stays where it is.
    let worktree = match state.chats.worktree_of(session) {
        Some(own) if event.agent.is_some() => own.clone(),
        _ => event.worktree.clone(),
    };
    let now = state.now;
    if !on_time {
        state.now = event.at;
    }
    let registered = lifecycle::register(state, session, &worktree);
    state.now = now;
    if registered.is_err() {
        return false;
    }
    if !is_known {
        state.journals.get_mut(session).is_new(event.id);
    }
    state.chats.set_host(session, &event.host);
    if let Some(file) = &event.state_file {
        state.chats.set_state_file(session, file);
    }
    if let Some(process) = event.process {
        let shared = event.host.shares_process;
        let earlier = state
            .bindings
            .find(process, session, shared)
            .map(|bound| bound.session.clone());
        lifecycle::bind(state, process, session, shared);
        if let Some(earlier) = earlier.filter(|earlier| earlier != session) {
            let cleared = matches!(
                event.what,
                EventKind::Started {
                    source: Source::Clear,
                    ..
                }
            );
            let how = if cleared {
                Ending::Cleared
            } else {
                Ending::Switched
            };
            lifecycle::pass_process(state, process, &earlier, session, how);
        }
    }
    if let Some(title) = event.title.as_deref().and_then(ChatName::from_title) {
        state.chats.set_title(session, &title);
    }
    true
}

/// Whether the event shows that its chat is there now. A chat's last hooks may arrive after its end.
fn shows_presence(state: &State, event: &Event, on_time: bool) -> bool {
    let Some(chat) = state.chats.get(&event.session) else {
        return true;
    };
    if !on_time && event.at < chat.seen_at {
        return false;
    }
    if let EventKind::Started { source, .. } = event.what {
        return !(source == Source::Compact && chat.ended == Some(Ending::Quit));
    }
    let bound = event.process.and_then(|process| {
        state
            .bindings
            .find(process, &event.session, event.host.shares_process)
    });
    if bound.is_some_and(|bound| bound.session != event.session) {
        return false;
    }
    match (chat.ended, &event.what) {
        (None, _) => bound.is_none_or(|bound| !bound.left),
        (Some(Ending::Quit), EventKind::Edited { .. }) => true,
        (Some(Ending::Quit), EventKind::Prompted { text, origin }) => {
            is_typed(state, event, text, *origin)
        }
        (Some(Ending::Quit), _) => false,
        (Some(Ending::Stale | Ending::Lost), what) => !matches!(what, EventKind::Ended { .. }),
        (Some(_), what) => matches!(
            what,
            EventKind::Prompted { .. } | EventKind::WillEdit { .. } | EventKind::WillRun { .. }
        ),
    }
}

/// Whether a person typed this prompt to go on working.
fn is_typed(state: &State, event: &Event, text: &str, origin: Origin) -> bool {
    matches!(origin, Origin::User | Origin::JkzLoad) && !state.crons.has_prompt(runner(event), text)
}

fn note_reads(state: &mut State, event: &Event, seen: Option<&Seen>) {
    let files = match &event.what {
        EventKind::Read { files } => files,
        _ => seen.map_or(&[][..], |seen| &seen.read),
    };
    for file in files {
        state.journals.get_mut(&event.session).note_read(file);
        state.interfaces.note_read(&event.session, file);
    }
}

/// Notes when the chat may be changing files, and queues what it reports of them.
fn track_files(state: &mut State, event: &mut Event, seen: Option<Seen>) {
    let seen = seen.unwrap_or_else(|| Seen {
        now: Stamp::of(event.at),
        ..Seen::default()
    });
    let (call, author) = (
        ToolCall::of(event),
        state.ownership.authors.of(&event.session),
    );
    if matches!(
        event.what,
        EventKind::WillAsk
            | EventKind::Prompted { .. }
            | EventKind::Answered { .. }
            | EventKind::Halted { .. }
    ) {
        settle_unreported(state, &event.session);
    }
    let ownership = &mut state.ownership;
    match &event.what {
        EventKind::WillEdit { edits } => {
            for edit in edits {
                ownership.edits.expect_new(&edit.file, &event.session);
            }
            let intents = edits
                .iter()
                .enumerate()
                .map(|(at, edit)| intent(edit, seen.changed.get(at).copied()));
            ownership
                .spans
                .begin_edit(event, author, seen.now, intents.collect());
        }
        EventKind::WillRun {
            reads_only: true, ..
        } => ownership.spans.note_call(&call),
        EventKind::WillRun { command, .. } => {
            state.agents.note_files(event, &seen.writes, state.now);
            let declared = Declared {
                command: command.as_str().into(),
                writes: seen.writes,
                only_tests: only_tests(command),
            };
            ownership
                .spans
                .begin_command(event, author, seen.now, declared, seen.named);
        }
        EventKind::AgentStopped if event.agent.is_some() => {
            state.agents.forget(&event.session, event.agent.as_ref())
        }
        EventKind::AskedPermission => ownership.spans.note_question(&call),
        EventKind::Ran {
            reads_only: false,
            millis,
            ..
        } => {
            let mut ended = ownership.spans.end_command(&call, seen.now, *millis);
            if let Some(stash) = ended.stash {
                ownership.stashes.expect(stash);
            }
            if !ended.written.is_empty() {
                state.outbox.ask(Chore::Record(ended.written));
            }
            ended.reached.insert(event.worktree.clone());
            ended.reached.extend(
                ownership
                    .ledgers
                    .worktrees()
                    .filter(|inner| state.worktrees.is_nested(inner))
                    .cloned(),
            );
            for worktree in ended.reached {
                state.outbox.ask(Round::Scan(worktree));
            }
        }
        EventKind::ToolFailed => ownership.spans.cancel(&call),
        EventKind::Started { .. } | EventKind::Prompted { .. } => {
            ownership
                .spans
                .cancel_all(&event.session, &event.agent, seen.now);
            state.outbox.ask(Round::Scan(event.worktree.clone()));
        }
        EventKind::Answered { .. } | EventKind::Halted { .. } | EventKind::Idled => {
            let had_doubts = ownership
                .spans
                .cancel_all(&event.session, &event.agent, seen.now);
            if had_doubts {
                state.outbox.ask(Round::Scan(event.worktree.clone()));
            }
        }
        _ => {}
    }
    state.agents.note_event(event, state.now);
    if let EventKind::Edited { edits } = &mut event.what {
        let mut intents = state.ownership.spans.end_edit(&call);
        for DoneEdit {
            file,
            created,
            before,
            after,
        } in edits
        {
            let intent = intents.iter_mut().find(|intent| intent.file == *file);
            let earlier = intent.as_ref().and_then(|intent| intent.earlier);
            let (was, meant) = intent.and_then(|intent| intent.whole.take()).unzip();
            if let Some(was) = was {
                (*created, *before) = (was.is_none(), was);
            }
            let (session, before, after) = (call.session.clone(), before.take(), after.take());
            news::tell_of_overlaps(state, file, &session);
            news::tell_of_straying(state, &session, &event.worktree, file);
            let owners: Vec<SessionId> = state
                .ownership
                .owners_of(file)
                .into_keys()
                .cloned()
                .collect();
            for earlier in owners {
                if continuing::follows(state, &session, &earlier) {
                    continuing::note(state, &session, &earlier, &file.path);
                }
            }
            state
                .chats
                .change_work(&session, |work| work.note_change(event.at));
            state.announce(Happening::Edited, &session, file.path.as_str());
            state.ownership.edits.push(
                file,
                Edit {
                    session,
                    author,
                    created: *created,
                    before,
                    after,
                    earlier,
                    meant,
                    is_unreported: false,
                },
            );
            state.ownership.touches.add(file, author, event.at);
        }
        state.outbox.ask(Round::RecordEdits);
    }
}

/// The chat's edits that were never reported are recorded, where the disk has just what they meant to write.
pub fn settle_unreported(state: &mut State, session: &SessionId) {
    for (
        author,
        Intent {
            file,
            earlier,
            whole,
            ..
        },
    ) in state.ownership.spans.take_unreported(session)
    {
        let Some((before, after)) = whole else {
            continue;
        };
        let edit = Edit {
            session: session.clone(),
            author,
            created: before.is_none(),
            before,
            after: Some(after),
            earlier,
            meant: None,
            is_unreported: true,
        };
        state.ownership.edits.push(&file, edit);
        state.outbox.ask(Round::RecordEdits);
    }
}

fn intent(edit: &PlannedEdit, earlier: Option<Stamp>) -> Intent {
    let text = match &edit.change {
        Change::Write { content: text }
        | Change::Rewrite { after: text, .. }
        | Change::Replace { new: text, .. }
            if !text.is_empty() =>
        {
            Some(text.chars().take(INTENT_CHARS).collect())
        }
        _ => None,
    };
    let whole = match &edit.change {
        Change::Rewrite { before, after } => Some((before.clone(), after.clone())),
        _ => None,
    };
    Intent {
        file: edit.file.clone(),
        earlier,
        text,
        whole,
    }
}

fn journal(state: &mut State, event: &Event) {
    let session = &event.session;
    match &event.what {
        // Talking to jkz is not part of the work.
        EventKind::Prompted {
            origin: Origin::Jkz | Origin::JkzLoad,
            ..
        } => drop(state.journals.get_mut(session).end_turn()),
        EventKind::Prompted { text, origin } => {
            let typed = is_typed(state, event, text, *origin);
            journal_prompt(
                state,
                event,
                &Prompt {
                    text,
                    at: event.at,
                    typed,
                },
            );
        }
        EventKind::Answered {
            text, background, ..
        } => {
            let journal = state.journals.get_mut(session);
            if let Some(background) = background {
                journal.background.clone_from(background);
            }
            if journal.task_in_progress().is_none() {
                state.chats.return_to_work(session);
            }
            if let Some((number, turn)) = journal.end_turn() {
                state.outbox.put(
                    TurnOwner::Chat(session.clone()).key(number),
                    &Turn {
                        answer: text.clone(),
                        ..turn
                    },
                );
            }
        }
        what => {
            let journal = state.journals.get_mut(session);
            journal.record(what, event.at, state.worktrees.git_state(&event.worktree));
            if matches!(
                what,
                EventKind::TaskChanged { .. } | EventKind::TasksListed { .. }
            ) {
                let done = journal.tasks.iter().filter(|task| !task.is_open()).count();
                state
                    .chats
                    .set_task_counts(session, done, journal.tasks.len());
                if let Some(task) = journal.task_in_progress() {
                    state.chats.set_doing(session, &task.content);
                }
            }
        }
    }
}

fn journal_prompt(state: &mut State, event: &Event, prompt: &Prompt) {
    let session = &event.session;
    let journal = state.journals.get_mut(session);
    // Talk alone does not bring a save or an edit up to date.
    if state.handoffs.lineage(session).last_save.is_none() && !journal.has_edits() {
        journal.note_time(event.at, state.worktrees.git_state(&event.worktree));
    }
    let (number, turn) = journal.begin_turn(prompt);
    state
        .outbox
        .put(TurnOwner::Chat(session.clone()).key(number), &turn);
    if prompt.typed {
        let doing = state
            .chats
            .get(session)
            .map(|chat| chat.description().to_owned())
            .unwrap_or_default();
        // "Go on" after a load asks for what the handoff is about.
        let text = if prompt.is_telling() || doing.is_empty() || number > 1 {
            prompt.text
        } else {
            &doing
        };
        let is_finished =
            prompt.is_telling() && !state.ownership.may_have_changes(session, &event.worktree);
        state.chats.change_work(session, |work| {
            if is_finished {
                work.note_finished();
            }
            work.note_prompt(
                text,
                number,
                prompt.at,
                claiming::issues_to_work_on(prompt.text),
            );
        });
    }
    if prompt.typed && journal.task_in_progress().is_none() {
        if prompt.is_telling() {
            state.chats.set_doing(session, prompt.text);
        } else {
            state.chats.set_doing_if_unknown(session, prompt.text);
        }
    }
    state.announce(Happening::Prompted, session, prompt.text);
}

fn set_doing(state: &mut State, event: &Event) {
    let Some(chat) = state.chats.get(&event.session) else {
        return;
    };
    if chat.seen_at > event.at.plus(OUTDATED_MILLIS) && event.at < state.now {
        return;
    }
    let doing = match &event.what {
        EventKind::Started {
            source: Source::Compact,
            ..
        }
        | EventKind::Compacted { .. }
        | EventKind::Ended { .. }
        | EventKind::AgentStopped => return,
        EventKind::Idled if chat.state == Doing::RateLimited => return,
        EventKind::Halted { rate_limited: true } => Doing::RateLimited,
        EventKind::Started { .. }
        | EventKind::Answered { .. }
        | EventKind::Halted { .. }
        | EventKind::Idled => Doing::Idle,
        EventKind::AskedPermission => Doing::Waiting,
        _ => Doing::Working,
    };
    set_state(state, &event.session, doing);
}

fn set_state(state: &mut State, session: &SessionId, doing: Doing) {
    if state.chats.set_state(session, doing) {
        state.announce(
            Happening::State,
            session,
            serde_json::json!(doing).as_str().unwrap_or_default(),
        );
    }
}

/// The host's own file has said since `at` that the chat is doing this.
pub fn hear_from_host(state: &mut State, session: &SessionId, doing: Doing, at: Time) {
    let Some(chat) = state.chats.get(session) else {
        return;
    };
    // A host is never idle while it asks, so that word cannot be from before the question.
    let is_newer = at > chat.seen_at || (chat.state, doing) == (Doing::Waiting, Doing::Idle);
    if is_newer && [Doing::Waiting, Doing::Working].contains(&chat.state) {
        set_state(state, session, doing);
        if doing == Doing::Working {
            state.ownership.spans.note_running(session);
        }
    }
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
