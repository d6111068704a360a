//! The command line: from arguments to an operation, and from its outcome to an exit code.

mod args;
mod complete;
mod output;

use crate::ops::{self, Outcome, Scene, checkpoints, claims, commit, handoff, portable, registry, worktrees};
use crate::terminal::{progress, write_out};
use crate::{hook, link, mcp, plugin, watch};
use args::{Cli, Command, Coordinator};
use clap::{CommandFactory, Parser};
use jkz_proto::body::Draft;
use jkz_proto::files::read_stream;
use jkz_proto::limits::SAVE_BYTES;
use jkz_proto::project::Project;
use jkz_proto::request::{LoadOptions, RestoreMode, Target};
use jkz_proto::settings::Settings;
use jkz_proto::{Failure, Result};
use serde_json::json;
use std::path::Path;
use std::process::ExitCode;

pub fn run() -> ExitCode {
    clap_complete::CompleteEnv::with_factory(Cli::command).var(complete::VARIABLE).complete();
    let cli = match Cli::try_parse() {
        Ok(cli) => cli,
        Err(refusal) => return output::refuse(&refusal),
    };
    let json = cli.json;
    start(cli).unwrap_or_else(|failure| output::fail(&failure, json))
}

/// Runs the commands that have the process to themselves, and hands the others on.
fn start(Cli { session, json, dir, command }: Cli) -> Result<ExitCode> {
    let dir = dir.unwrap_or_else(|| ".".into());
    let scene = || Scene::new(&dir, session.clone().filter(|id| !id.is_empty()).or_else(ops::session_from_environment));
    let done = |()| ExitCode::SUCCESS;
    let outcome = match command {
        Command::Hook => return Ok(hook::run()),
        Command::Statusline => return Ok(hook::statusline::run()),
        Command::Mcp => return mcp::serve(&dir).map(done),
        Command::Watch => return watch::run(&scene()?, json).map(done),
        Command::Chat { args } => return Err(plugin::chat(&dir, &args)),
        Command::Completions { shell } => return complete::script(&shell).map(done),
        Command::Man => return complete::manual().map(done),
        Command::Coordinator(Coordinator::Run { detached: true }) => {
            return jkz_coordinator::run(Project::opened_in(&dir)?, link::report_start).map(done);
        }
        Command::Coordinator(Coordinator::Run { .. }) => {
            return jkz_coordinator::run(Project::find(&dir)?, drop).map(done);
        }
        Command::Check { command } => {
            let code = ops::check::check(&scene()?, &command, json)?;
            output::show(&Outcome::new("", json!({ "exit_code": code })), json);
            return Ok(code.into());
        }
        Command::Install { scope } => plugin::install(&dir, scope.word())?,
        Command::Uninstall => plugin::uninstall()?,
        Command::IsWorktreeActive { path } => registry::is_worktree_active(&dir, &path),
        Command::Doctor => ops::doctor::doctor(&scene()?),
        command => {
            let scene = scene()?;
            let _spinner = progress::spinner();
            let mut outcome = perform(&scene, command)?;
            outcome.warnings.extend(Settings::load(&scene.project.worktree).problems);
            outcome
        }
    };
    Ok(output::show(&outcome, json))
}

fn words(words: Vec<String>) -> Option<String> {
    Some(words.join(" ")).filter(|text| !text.trim().is_empty())
}

fn perform(scene: &Scene, command: Command) -> Result<Outcome> {
    match command {
        Command::List { all } => registry::list(scene, all),
        Command::Show { chat } => registry::show(scene, chat),
        Command::Status { issue } => registry::status(scene, issue),
        Command::Crons => registry::crons(scene),
        Command::Register { pid, issue, description } => registry::register(scene, pid, issue, description),
        Command::Heartbeat { issue } => registry::register(scene, None, issue, None),
        Command::Deregister => registry::deregister(scene),
        Command::CheckIssue { issue } => registry::check_issue(scene, issue),
        Command::Coordinator(Coordinator::Stop) => registry::stop_coordinator(scene),
        Command::Coordinator(_) => registry::coordinator_status(scene),

        Command::Save { note, input, export } => {
            handoff::save(scene, draft(scene, input.as_deref(), words(note))?, export)
        }
        Command::Quit { input, exit } => handoff::quit(scene, draft(scene, input.as_deref(), None)?, exit),
        Command::Load { target, verbose, no_restore, clear, force } => handoff::load_anywhere(
            scene,
            LoadOptions {
                target: words(target),
                verbose,
                look_only: no_restore,
                clear,
                force,
                ..LoadOptions::default()
            },
        ),
        Command::Snapshots { words: given } => handoff::snapshots(scene, words(given)),
        Command::Turns { token, turn, before } => handoff::turns(scene, Some(token), before, turn),
        Command::Export { token } => portable::export(scene, token),
        Command::Import { path, all } => portable::import(scene, &path, all),
        Command::Forget { what } => handoff::forget(scene, what),

        Command::Checkpoint { name, summary, notes } => checkpoints::checkpoint(scene, words(name), summary, notes),
        Command::Checkpoints => checkpoints::list(scene),
        Command::Restore { name, how } => {
            checkpoints::restore(scene, Target::Named(name.join(" ")), how.mode(), how.force)
        }
        Command::Rewind { n, how } => checkpoints::restore(scene, Target::Nth(n as usize), how.mode(), how.force),
        Command::Undo { force } => checkpoints::restore(scene, Target::Undo, RestoreMode::Code, force),
        Command::Recover { path } => checkpoints::recover(scene, path.as_deref()),
        Command::NewChat { slug, from } => worktrees::new_chat(scene, &slug, from),
        Command::Fork { slug } => worktrees::fork(scene, slug.as_deref()),

        Command::Claim { kind, value } => claims::claim(scene, kind, value.as_deref()),
        Command::Release { kind, value } => claims::release(scene, kind, value.as_deref()),
        Command::Share { text, to } => claims::share(scene, text.join(" "), to),
        Command::Who { path } => claims::who_changed(scene, &path),
        Command::Conflicts => claims::conflicts(scene),
        Command::Diff => commit::diff(scene, None),
        Command::Commit { message, include } => commit::commit(scene, &message.join("\n\n"), &include),
        _ => unreachable!("`start` runs the others"),
    }
}

/// The body of a save, from `--input` and a note.
fn draft(scene: &Scene, input: Option<&Path>, note: Option<String>) -> Result<Draft> {
    let read = |file: &Path| match file.to_str() {
        Some("-") => read_stream(std::io::stdin().lock(), SAVE_BYTES as u64),
        _ => read_stream(std::fs::File::open(scene.cwd.join(file))?, SAVE_BYTES as u64),
    };
    let unread = |file: &Path, cause: std::io::Error| {
        Failure::usage(format!("cannot read the body from {}: {cause}; nothing was saved", file.display()))
            .hint("give a JSON file of at most 1 MiB, or - for standard input")
    };
    let mut draft =
        input.map_or(Ok(Draft::default()), |file| Draft::parse(&read(file).map_err(|cause| unread(file, cause))?))?;
    if let Some(note) = note {
        draft.body.note = format!("{note}\n{}", draft.body.note).trim().to_owned();
    }
    Ok(draft)
}
