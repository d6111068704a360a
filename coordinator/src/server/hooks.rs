//! Answering a hook: at once if nothing is at stake, and within its deadline in any case.

use super::{Server, spool};
use crate::guard;
use crate::handlers::handoffs::finished;
use crate::hub::Hub;
use crate::log::log;
use crate::model::events::{self, Seen};
use crate::model::news;
use crate::model::outbox::Chore;
use crate::model::ownership::{Content, PendingCallPolicy, Stat};
use crate::record::{disk, head, moves, scan};
use jkz_proto::event::{Event, EventKind, Verdict};
use jkz_proto::names::text_path;
use jkz_proto::reply::{Level, Unjudged};
use jkz_proto::{Failure, Refusal, RepoFile, SessionId, Time, WorktreePath};
use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::{Duration, Instant};
use tokio::time::timeout_at;

/// Files that a command names are read before it runs, up to this many, to tell its changes from earlier ones.
const NAMED_FILES: usize = 8;
/// This many of a chat's own files are checked for changes, at most once per `OWN_FILES_PAUSE` within a turn.
const OWN_FILES: usize = 100;
/// Right after a command, this many files are checked for harm to other chats. A scan follows for the rest.
const OTHERS_FILES: usize = 16;
const OWN_FILES_PAUSE: Duration = Duration::from_millis(500);

pub async fn answer(server: &Server, mut event: Event, patience: Duration) -> Verdict {
    let hub = &server.hub;
    let deadline = Instant::now() + patience;
    let halfway = deadline - patience / 2;
    // A hook that has long given up, as while this process was stopped, has spooled its event.
    if Time::now().since(event.at) > patience.as_millis() as i64 + 1000 {
        return Verdict::default();
    }
    catch_up(server, &event, halfway).await;
    let seen = look_at_disk(hub, &event);
    jkz_system::redact::event(&mut event);
    hub.recall(&event.session);
    let mut verdict = hub.with(|state| events::observe(state, &mut event, Some(seen)));

    let event = Arc::new(event);
    match guard::judge_at_once(hub, &event) {
        Some(finding) => verdict.objection = guard::decide(hub, &event, finding),
        None => judge(server, &event, deadline, &mut verdict).await,
    }
    if !event.carries_notices() {
        return verdict;
    }
    recheck_own_files(server, &event, deadline).await;
    if may_have_written(&event) {
        recheck(server, shrunk_files(hub, &event), halfway).await;
    }
    if begins_turn(&event) && hub.with(|state| state.worktrees.untold_move().is_some()) {
        wait_for(server, deadline, moves::tell).await;
    }
    verdict.notices = hub.with(|state| news::take_current(state, &event.session));
    verdict
}

fn begins_turn(event: &Event) -> bool {
    matches!(
        event.what,
        EventKind::Started { .. } | EventKind::Prompted { .. }
    )
}

/// Whether the event is the end of a command that may have changed files.
fn may_have_written(event: &Event) -> bool {
    matches!(
        event.what,
        EventKind::Ran {
            reads_only: false,
            ..
        }
    )
}

/// Runs `work` off the loop, and waits for it until the deadline. Work that takes longer carries on unawaited.
async fn wait_for<T: Send + 'static>(
    server: &Server,
    deadline: Instant,
    work: impl FnOnce(&Hub) -> T + Send + 'static,
) {
    let _ = timeout_at(deadline.into(), server.off_loop(work)).await;
}

/// Takes in what happened before this event: spooled events, a move of HEAD, and work that has been finished.
async fn catch_up(server: &Server, event: &Event, deadline: Instant) {
    let hub = &server.hub;
    if spool::has_events(hub) {
        wait_for(server, deadline, spool::drain).await;
    }
    if begins_turn(event) || may_have_written(event) {
        head::check_head_quickly(hub, &event.worktree);
    }
    if matches!(event.what, EventKind::Started { .. })
        && hub.with(|state| crate::model::finished::needs_a_look(state))
    {
        wait_for(server, deadline, finished::look).await;
    }
}

/// A chat should hear what happened to its files while it was away, so only the start of a turn waits for the result.
async fn recheck_own_files(server: &Server, event: &Event, deadline: Instant) {
    let hub = &server.hub;
    if begins_turn(event) {
        let changed = changed_files_of(hub, &event.session, Duration::ZERO);
        return recheck(server, changed, deadline).await;
    }
    let changed = changed_files_of(hub, &event.session, OWN_FILES_PAUSE);
    if !changed.is_empty() {
        hub.with(|state| state.outbox.ask(Chore::Recheck(changed)));
    }
}

async fn recheck(server: &Server, files: Vec<RepoFile>, deadline: Instant) {
    if !files.is_empty() {
        let work = move |hub: &Hub| scan::recheck(hub, &files, PendingCallPolicy::Postpone);
        wait_for(server, deadline, work).await;
    }
}

fn look_at_disk(hub: &Hub, event: &Event) -> Seen {
    let mut seen = Seen::default();
    let mut reached: Vec<&WorktreePath> = Vec::new();
    match &event.what {
        EventKind::WillEdit { edits } => {
            seen.changed = edits
                .iter()
                .map(|edit| disk::changed_at(&edit.file.on_disk()))
                .collect()
        }
        EventKind::Edited { edits } => reached.extend(edits.iter().map(|edit| &edit.file.worktree)),
        EventKind::WillRun {
            reads_only: true,
            command,
            cwd,
            ..
        } => seen.read = named_files(hub, command, cwd).collect(),
        EventKind::WillRun {
            command,
            cwd,
            effects,
            ..
        } => {
            seen.writes = effects
                .iter()
                .flat_map(|effect| guard::written_by(hub, effect))
                .collect();
            let written = seen
                .writes
                .iter()
                .filter(|file| file.on_disk().is_file())
                .take(NAMED_FILES)
                .cloned();
            let named: BTreeSet<RepoFile> = written.chain(named_files(hub, command, cwd)).collect();
            seen.named = named.into_iter().filter_map(with_content).collect();
            reached.extend(
                seen.writes
                    .iter()
                    .chain(seen.named.iter().map(|(file, _)| file))
                    .map(|file| &file.worktree),
            );
        }
        _ => {}
    }
    reached.dedup();
    for worktree in reached {
        if *worktree != event.worktree {
            hub.note_if_nested(worktree);
        }
    }
    let will_write = matches!(
        event.what,
        EventKind::WillEdit { .. }
            | EventKind::WillRun {
                reads_only: false,
                ..
            }
    );
    if will_write || may_have_written(event) || event.host.omits_reports {
        seen.now = hub.file_clock.now();
    }
    seen
}

/// The files with others' changes that a command has just replaced or shortened. It may have destroyed those changes.
fn shrunk_files(hub: &Hub, event: &Event) -> Vec<RepoFile> {
    let theirs: Vec<_> = hub.with(|state| {
        let own = state.ownership.authors.all_of(&event.session);
        let ledgers = state
            .ownership
            .ledgers
            .in_worktree(&event.worktree)
            .take(OTHERS_FILES);
        let theirs = ledgers.filter(|(_, ledger)| {
            ledger
                .shares
                .iter()
                .any(|share| !own.contains(&share.author))
        });
        theirs
            .filter_map(|(file, ledger)| Some((file.clone(), ledger.stat?)))
            .collect()
    });
    let is_replaced = |file: &RepoFile, known: Stat| {
        let now = disk::stat(file);
        now != known && (now.size < known.size || now.inode != known.inode)
    };
    theirs
        .into_iter()
        .filter(|(file, known)| is_replaced(file, *known))
        .map(|(file, _)| file)
        .collect()
}

fn named_files(hub: &Hub, command: &str, cwd: &str) -> impl Iterator<Item = RepoFile> {
    let words = command.split(|c: char| c.is_whitespace() || "'\"<>|;&()=".contains(c));
    let like_paths = words
        .filter(|word| word.contains(['.', '/']) && !word.starts_with('-'))
        .take(4 * NAMED_FILES);
    let files = like_paths
        .map(|word| text_path(cwd).join(word))
        .filter(|path| path.is_file());
    files
        .filter_map(|path| hub.project.locate(&path))
        .take(NAMED_FILES)
}

fn with_content(file: RepoFile) -> Option<(RepoFile, Content)> {
    let content = disk::look(&file, guard::QUICK_BYTES).filter(|content| !content.large)?;
    Some((file, content))
}

/// Gives the verdict its objection, or says why there is none. A checkpoint that is due gets the time left.
async fn judge(server: &Server, event: &Arc<Event>, deadline: Instant, verdict: &mut Verdict) {
    let judged = event.clone();
    match timeout_at(
        deadline.into(),
        server.off_loop(move |hub| guard::judge(hub, &judged)),
    )
    .await
    {
        Ok(Some(Ok(finding))) => verdict.objection = guard::decide(&server.hub, event, finding),
        Ok(failed) => {
            let failure = failed
                .and_then(Result::err)
                .unwrap_or_else(|| Failure::from(Refusal::Bug));
            log(format_args!("the guard failed: {failure}"));
            verdict.unjudged = guard::report_unjudged(event, Unjudged::Failed(failure.message));
        }
        Err(_) => verdict.unjudged = guard::report_unjudged(event, Unjudged::OutOfTime),
    }
    let is_refused = verdict
        .objection
        .as_ref()
        .is_some_and(|objection| objection.level == Level::Refuse);
    if !is_refused && matches!(event.what, EventKind::WillRun { .. }) {
        let event = event.clone();
        let saving = server.off_loop(move |hub| {
            guard::checkpoint_first(hub, &event, deadline).unwrap_or_else(log)
        });
        let _ = timeout_at(deadline.into(), saving).await;
    }
}

/// The chat's files that are no longer as their ledgers have them, unless it was checked within `pause`.
fn changed_files_of(hub: &Hub, session: &SessionId, pause: Duration) -> Vec<RepoFile> {
    let own: Vec<_> = hub.with(|state| {
        if !state.chats.is_due_a_check(session, pause, state.uptime) {
            return Vec::new();
        }
        let (ownership, worktree) = (&state.ownership, state.chats.worktree_of(session));
        let here = ownership
            .files_of(session)
            .filter(|file| Some(&file.worktree) == worktree)
            .take(OWN_FILES);
        here.map(|file| {
            (
                file.clone(),
                ownership.ledgers.get(file).and_then(|ledger| ledger.stat),
            )
        })
        .collect()
    });
    own.into_iter()
        .filter(|(file, known)| *known != Some(disk::stat(file)))
        .map(|(file, _)| file)
        .collect()
}
