//! Answering a hook: at once if nothing is at stake, and within its deadline in any case.

use super::Server;
use crate::hub::Hub;
use crate::state::{Chore, Content, Round};
use crate::work::{files, guard, refs, scan};
use jkz_proto::event::{Event, File, Verdict, What};
use jkz_proto::files::text_path;
use jkz_proto::view::Objection;
use std::time::{Duration, Instant};
use tokio::time::timeout_at;

/// Files that a command names are read before it runs, up to this many, to tell its changes from earlier ones.
const NAMED_FILES: usize = 8;

pub async fn answer(server: &Server, mut event: Event, patience: Duration) -> Verdict {
    let (hub, deadline) = (&server.hub, Instant::now() + patience);
    // A hook that has long given up, as while this process was stopped, has spooled its event.
    if jkz_proto::Time::now().since(event.at) > patience.as_millis() as i64 + 1000 {
        return Verdict::default();
    }
    // What was spooled happened first.
    if hub.has_spool() {
        let _ = timeout_at((deadline - patience / 2).into(), server.off_loop(Hub::drain_spool)).await;
    }
    let named = match &event.what {
        What::WillRun { command, cwd, .. } => named_files(hub, command, cwd),
        _ => Vec::new(),
    };
    event.redact();
    let turns = matches!(event.what, What::Started { .. } | What::Prompted { .. });
    if (turns || matches!(event.what, What::Ran { .. })) && refs::check_head(hub, &event.worktree) {
        hub.with(|state| state.ask(Round::Predict));
    }
    let earlier = if let What::WillEdit { file, .. } = &event.what { Some(files::changed_at(file)) } else { None };
    let bounds_a_tool = matches!(event.what, What::WillEdit { .. } | What::WillRun { .. } | What::Ran { .. });
    let stamp = if bounds_a_tool { server.footing.stamp() } else { Default::default() };
    let (session, carries_notices) = (event.session.clone(), event.carries_notices());
    let (agent, to_judge) = (event.agent.clone(), needs_judging(hub, &event).then(|| event.clone()));

    let (mut verdict, own_files) = hub.with(|state| {
        let verdict = state.observe(event, Some(stamp));
        if earlier.is_some() || !named.is_empty() {
            state.note_before(&session, &agent, earlier, named);
        }
        let pause = Duration::from_millis(if turns { 0 } else { 500 });
        (verdict, if carries_notices { state.files_to_check(&session, pause) } else { Vec::new() })
    });
    if let Some(event) = to_judge {
        verdict.objection = judge(server, event, deadline).await;
    }

    // Whatever happened to the chat's files while it was away, it should hear of before it goes on.
    let changed: Vec<File> =
        own_files.into_iter().filter(|(file, known)| *known != Some(files::stat(file))).map(|(file, _)| file).collect();
    if !changed.is_empty() && turns {
        let _ = timeout_at(deadline.into(), server.off_loop(move |hub| scan::recheck(hub, &changed))).await;
    } else if !changed.is_empty() {
        hub.with(|state| state.ask(Chore::Recheck(changed)));
    }
    if carries_notices {
        verdict.notices = hub.with(|state| state.take_notices(&session));
    }
    verdict
}

fn needs_judging(hub: &Hub, event: &Event) -> bool {
    match &event.what {
        What::WillEdit { file, change } => guard::edit_needs_judging(hub, &event.session, file, change),
        What::WillRun { effects, .. } => !effects.is_empty(),
        _ => false,
    }
}

/// The objection to an edit or a command, if one is found in time. A checkpoint that is due gets the time left.
async fn judge(server: &Server, event: Event, deadline: Instant) -> Option<Objection> {
    let (tell, told) = tokio::sync::oneshot::channel();
    let working = server.off_loop(move |hub| match &event.what {
        What::WillRun { command, effects, .. } => {
            let judgement = guard::judge_command(hub, &event, command, effects);
            let _ = tell.send(judgement.objection);
            guard::checkpoint_first(hub, &event.session, judgement.endangered, deadline).unwrap_or_else(crate::log);
        }
        What::WillEdit { file, change } => {
            let _ = tell.send(
                guard::judge_edit(hub, &event, file, change).inspect_err(|cause| crate::log(cause)).unwrap_or_default(),
            );
        }
        _ => {}
    });
    let objection = timeout_at(deadline.into(), told).await.ok()?.ok()?;
    let _ = timeout_at(deadline.into(), working).await;
    objection
}

fn named_files(hub: &Hub, command: &str, cwd: &str) -> Vec<(File, Content)> {
    let words = command.split(|c: char| c.is_whitespace() || "'\"<>|;&()=".contains(c));
    let paths = words
        .filter(|word| word.contains(['.', '/']) && !word.starts_with('-'))
        .take(4 * NAMED_FILES)
        .map(|word| text_path(cwd).join(word));
    let files = paths
        .filter(|path| path.is_file())
        .filter_map(|path| hub.project.locate(&path))
        .map(|(worktree, path)| File { worktree, path });
    files
        .take(NAMED_FILES)
        .filter_map(|file| Some((files::look(&file, guard::QUICK_BYTES).filter(|content| !content.large)?, file)))
        .map(|(content, file)| (file, content))
        .collect()
}
