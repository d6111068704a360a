//! `jkz coordinator`.

use crate::cli::command::{Command, Invocation};
use crate::context::Context;
use crate::outcome::Outcome;
use crate::words::reasons;
use crate::{hosts, link};
use jkz_coordinator::{Client, Label};
use jkz_proto::process::Process;
use jkz_proto::reply::Stopping;
use jkz_proto::text::count;
use jkz_proto::{Result, request};
use jkz_system::project::Project;
use serde_json::json;
use std::process::ExitCode;
use std::time::{Duration, Instant};

#[derive(clap::Args)]
pub struct Arguments {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Run it in the foreground; any command starts one by itself
    Run {
        #[arg(long, hide = true)]
        detached: bool,
    },
    /// Stop it; nothing is lost
    Stop,
    /// Exit 1 if none is running
    Status,
}

impl Command for Arguments {
    const NAME: &str = "coordinator";
    const ABOUT: &str = "Run, stop or ask after the project's coordinator";
    const EXAMPLES: &[&str] = &["coordinator status", "coordinator stop"];

    fn run(self, invocation: &Invocation) -> Result<ExitCode> {
        match self.action {
            Action::Run { detached } => {
                if detached {
                    jkz_coordinator::run(
                        Project::opened_in(invocation.dir())?,
                        client(),
                        link::report_start,
                    )?;
                } else {
                    jkz_coordinator::run(Project::find(invocation.dir())?, client(), drop)?;
                }
                Ok(ExitCode::SUCCESS)
            }
            Action::Stop => invocation.in_project(stop),
            Action::Status => invocation.in_project(status),
        }
    }
}

fn client() -> Client {
    Client {
        cron_files: hosts::ALL
            .iter()
            .filter_map(|host| host.cron_file())
            .collect(),
        read_name: |bytes, session| {
            hosts::ALL
                .iter()
                .find_map(|host| host.read_name(bytes, session))
        },
        read_state_file: |bytes, session| {
            hosts::ALL
                .iter()
                .find_map(|host| host.read_state_file(bytes, session))
        },
        label,
    }
}

/// Words for what the coordinator stores.
fn label(label: &Label) -> String {
    match label {
        Label::BeforeCommand(words) => format!("Before `{words}`"),
        Label::PathsLeftOut { count: paths, most } => {
            format!(
                "{} outside the worktree, or past the first {most}",
                count(*paths, "path")
            )
        }
        Label::RunsOnce { at, wakeup } => {
            format!(
                "{}, {}",
                if *wakeup { "Wake-up" } else { "Once" },
                at.local().format("%-d %b at %H:%M")
            )
        }
    }
}

/// Starts no coordinator.
fn status(context: &Context) -> Result<Outcome> {
    if !link::is_running(&context.project) {
        return Ok(Outcome::new(
            "No coordinator is running; the next command starts one.",
            json!({ "pid": null }),
        )
        .no_if(true));
    }
    let health = context.ask(request::Health {})?;
    let mut json = json!(health);
    reasons::replace_field(
        &mut json,
        "trouble",
        "alert",
        health.alert.as_ref().map(reasons::alert),
    );
    Ok(Outcome::new(
        format!(
            "The coordinator is process {}, jkz {}, at {}.",
            health.pid, health.version, health.socket
        ),
        json,
    ))
}

pub fn stop(context: &Context) -> Result<Outcome> {
    if !link::is_running(&context.project) {
        return Ok(Outcome::new(
            "No coordinator is running.",
            json!({ "pid": null }),
        ));
    }
    let (Stopping { pid }, link) = context.open(request::Stop {})?;
    let process = link.peer();
    drop(link);
    let deadline = Instant::now() + Duration::from_secs(15);
    while is_leaving(&context.project, pid, process) && Instant::now() < deadline {
        std::thread::sleep(Duration::from_millis(2));
    }
    Ok(Outcome::new(
        format!("Stopped the coordinator, process {pid}."),
        json!({ "pid": pid }),
    ))
}

/// Whether the coordinator `pid` is still there. From another PID namespace its `process` cannot be seen.
fn is_leaving(project: &Project, pid: u32, process: Option<Process>) -> bool {
    match process {
        Some(process) => process.is_alive(),
        // A successor may take the lock at once, and then announces its own address.
        None => {
            link::is_running(project)
                && project
                    .coordinator_pid()
                    .is_none_or(|announced| announced == pid)
        }
    }
}
