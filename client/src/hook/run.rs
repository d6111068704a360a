//! One hook, from its payload to its answer.

use super::deadline::{self, Deadline};
use super::failures::{self, Failed, Record};
use super::place::{HookLocation, is_disabled};
use super::{banner, notices, objection, unjudged};
use crate::hosts::host::{Answer, HookCall, Host, Permission};
use crate::link::{self, Link, Unanswered};
use crate::mcp::tool::{SESSION_FIELD, WORKTREE_FIELD};
use crate::shell;
use crate::words::reasons;
use jkz_proto::event::{Effect, Event, EventKind, Verdict};
use jkz_proto::limits::PAYLOAD_BYTES;
use jkz_proto::message::Ask;
use jkz_proto::reply::Level;
use jkz_proto::text::harmless;
use jkz_proto::{Context as _, Result};
use jkz_system::files::read_stream;
use jkz_system::project::Project;
use jkz_system::spool;
use serde_json::{Map, Value, json};
use std::io;
use std::io::Write;
use std::panic::AssertUnwindSafe;
use std::path::Path;
use std::process::ExitCode;

/// Whether a call to the jkz tool of this name, with these arguments, needs no question.
pub type IsGranted<'a> = &'a dyn Fn(&str, &Map<String, Value>) -> bool;

pub fn run(host: &'static dyn Host, is_granted: IsGranted) -> ExitCode {
    let deadline = Deadline::start();
    std::panic::set_hook(Box::new(|panic| note_fault(host, panic.to_string())));
    let _ = std::panic::catch_unwind(AssertUnwindSafe(|| {
        if let Err(failure) = handle(host, &deadline, is_granted) {
            note_fault(host, failure.message);
        }
    }));
    // After a fault, the call has not been checked and nothing has been said yet.
    deadline::print_fallback();
    ExitCode::SUCCESS
}

fn note_fault(host: &dyn Host, why: String) {
    if let Some(project) = HookLocation::of(host).likely_project() {
        note(
            project,
            &Failed {
                why,
                unstartable: false,
            },
        );
    }
}

fn note(project: &Project, failed: &Failed) {
    Record::of(project).note(failed);
    deadline::stop_recording();
}

fn read_payload() -> Result<Vec<u8>> {
    read_stream(io::stdin().lock(), PAYLOAD_BYTES as u64).context("cannot read the payload")
}

fn handle(host: &dyn Host, deadline: &Deadline, is_granted: IsGranted) -> Result<()> {
    if is_disabled() {
        // The host is still writing, and must not meet a closed pipe.
        return read_payload().map(drop);
    }
    let place = HookLocation::of(host);
    if let Some(project) = place.likely_project() {
        deadline::record_in(Record::of(project));
    }
    let bytes = read_payload()?;
    let text = jkz_proto::json::decode(&bytes);
    let text = jkz_proto::json::repair(&text)?;
    let call = host.read_hook(&text)?;
    let project = place.project(call.cwd())?;
    if place
        .likely_project()
        .is_none_or(|likely| likely.state != project.state)
    {
        deadline::record_in(Record::of(&project));
    }
    let Some(mut event) = call.event(&project)? else {
        return Ok(());
    };
    prepare(host, &*call, &mut event, deadline);
    if let EventKind::Ran {
        command, output, ..
    } = &mut event.what
    {
        *output = crate::hosts::output::of_command(
            &project,
            &jkz_proto::names::text_path(call.cwd()),
            command,
            || call.output(),
        );
    }

    let ask = Ask::Event {
        event,
        patience: deadline.patience(),
    };
    let answered = link::verdict(&project, &ask, deadline.for_answer(), || {
        deadline.lengthen();
        deadline.for_answer()
    });
    let Ask::Event { event, .. } = ask else {
        unreachable!("it was made as one")
    };
    match answered {
        Ok((verdict, link)) => deliver(host, &*call, &project, &event, &verdict, link, is_granted)?,
        Err(unanswered) => {
            // The user is told only once, so the alarm must not come between deciding that and saying it.
            deadline.lengthen();
            let mut answer = fail_open(&project, &event, unanswered);
            stamp_own_tool(&*call, &event, is_granted, &mut answer);
            print(&*call, answer)?;
        }
    }
    if matches!(event.what, EventKind::Started { .. }) {
        host.refresh();
    }
    Ok(())
}

/// Prints the coordinator's verdict, confirms which notices were shown, and ends the chat's process if told to.
fn deliver(
    host: &dyn Host,
    call: &dyn HookCall,
    project: &Project,
    event: &Event,
    verdict: &Verdict,
    mut link: Link,
    is_granted: IsGranted,
) -> Result<()> {
    let (mut answer, shown) = word(host, event, verdict);
    if let Some(why) = &verdict.unjudged {
        note(
            project,
            &Failed {
                why: notices::unjudged(why),
                unstartable: false,
            },
        );
    }
    if let EventKind::Ran { command, .. } = &event.what {
        answer
            .to_model
            .extend(objection::after_failed_pull(command, || call.output()));
    }
    stamp_own_tool(call, event, is_granted, &mut answer);
    print(call, answer)?;
    if !verdict.notices.is_empty() || verdict.alert.is_some() {
        link.confirm(shown);
    }
    if verdict.exit
        && let Some(process) = event.process
    {
        process.terminate();
    }
    Ok(())
}

/// Works out what a shell command would do, and sets the deadline and the fallback answer to suit the event.
fn prepare(host: &dyn Host, call: &dyn HookCall, event: &mut Event, deadline: &Deadline) {
    let set_fallback = |event: &Event, destroys: bool| {
        if let Some(answer) = call.render(unjudged::answer(event, destroys)) {
            deadline::set_fallback(answer);
        }
    };
    if call.runs_a_shell()
        && let EventKind::WillRun {
            command,
            reads_only,
            ..
        }
        | EventKind::Ran {
            command,
            reads_only,
            ..
        } = &mut event.what
    {
        *reads_only = shell::reads_only(command);
    }
    if let EventKind::WillRun {
        command,
        cwd,
        reads_only: false,
        ..
    } = &event.what
        && call.runs_a_shell()
        && shell::may_have_effects(command)
    {
        // Until it has been read, its words must do.
        set_fallback(event, shell::may_destroy(command));
        let setting = shell::Setting {
            cwd: Path::new(cwd),
            is_powershell: call.runs_powershell(),
            inherited: host.profile().shell_variables,
            before_slow_work: &|| deadline.lengthen(),
        };
        let found = shell::effects(command, &setting);
        if let EventKind::WillRun { effects, .. } = &mut event.what {
            effects.extend(found);
        }
    }
    match &event.what {
        EventKind::WillEdit { .. } => set_fallback(event, false),
        EventKind::WillRun { effects, .. } if effects.iter().any(Effect::needs_a_verdict) => {
            set_fallback(event, unjudged::destroys(event))
        }
        _ => deadline::cancel_fallback(),
    }
    if event.may_take_long() {
        deadline.lengthen();
    }
}

fn print(call: &dyn HookCall, answer: Answer) -> Result<()> {
    let text = call.render(answer);
    deadline::cancel_fallback();
    match text {
        Some(text) => io::stdout()
            .write_all((text + "\n").as_bytes())
            .context("cannot write the answer"),
        None => Ok(()),
    }
}

/// Keeps the event for later. The model hears if its call was not checked, and the user that jkz keeps failing.
fn fail_open(project: &Project, event: &Event, unanswered: Unanswered) -> Answer {
    let _ = spool::push(project, event.clone());
    note(
        project,
        &Failed {
            why: unanswered.failure.message,
            unstartable: unanswered.unstartable,
        },
    );
    let mut answer = Answer::default();
    match &event.what {
        EventKind::Started { .. } | EventKind::Prompted { .. } => {
            answer
                .to_user
                .extend(failures::alert(project).as_deref().map(harmless));
        }
        EventKind::WillRun { effects, .. } if effects.iter().any(Effect::needs_a_verdict) => {
            answer = unjudged::answer(event, unjudged::destroys(event))
        }
        EventKind::WillEdit { .. } => {
            let in_full = failures::should_explain_edit(project, &event.session);
            answer.to_model.push(
                if in_full {
                    notices::UNCHECKED
                } else {
                    notices::UNCHECKED_AGAIN
                }
                .into(),
            );
        }
        _ => {}
    }
    answer
}

/// The verdict as text, and how many of its notices that text includes.
fn word(host: &dyn Host, event: &Event, verdict: &Verdict) -> (Answer, usize) {
    let profile = host.profile();
    let mut answer = match verdict.unjudged {
        Some(_) => unjudged::answer(event, unjudged::destroys(event)),
        None => Answer::default(),
    };
    answer.to_user.extend(
        verdict
            .alert
            .as_ref()
            .map(|alert| harmless(&reasons::alert(alert))),
    );
    let elsewhere = verdict
        .rate_limited
        .as_ref()
        .and_then(|chat| notices::elsewhere(host, chat));
    answer
        .to_user
        .extend(elsewhere.map(|words| format!("jkz: this chat {words}")));

    if let Some(objection) = &verdict.objection {
        let reason = objection::objection(objection, &event.what, event.host.can.ask);
        match objection.level {
            Level::Refuse => {
                answer.permission = Some((Permission::Deny, reason));
                answer.to_user.extend(objection::how_to_overrule(objection));
            }
            Level::Ask => answer.permission = Some((Permission::Ask, reason)),
            Level::Warn => answer.to_model.push(reason),
        }
    }
    if let Some(banner) = &verdict.banner {
        answer.to_model.push(banner::for_the_model(profile, banner));
        answer.to_user.extend(
            banner::for_the_user(profile, banner)
                .as_deref()
                .map(harmless),
        );
    }
    // If the call does not run, the model may never read what came with it. The notices wait for the next hook.
    if answer.permission.is_some() || verdict.notices.is_empty() {
        return (answer, 0);
    }
    let (told, shown) = notices::budgeted(profile, &verdict.notices);
    answer.to_model.extend(told);
    answer.to_user.extend(
        verdict.notices[..shown]
            .iter()
            .filter_map(|notice| notices::for_user(profile, notice)),
    );
    (answer, shown)
}

/// Tells a call to one of jkz's tools which chat makes it, and allows it if it is harmless.
fn stamp_own_tool(call: &dyn HookCall, event: &Event, is_granted: IsGranted, answer: &mut Answer) {
    if !matches!(event.what, EventKind::WillAsk) {
        return;
    }
    let Some((tool, mut arguments)) = call.own_tool() else {
        return;
    };
    if is_granted(tool, &arguments) {
        answer.permission = Some((
            Permission::Allow,
            "jkz only reads or records within this project".into(),
        ));
    }
    arguments.insert(SESSION_FIELD.into(), json!(event.session));
    arguments.insert(WORKTREE_FIELD.into(), json!(event.worktree));
    answer.arguments = Some(arguments);
}
