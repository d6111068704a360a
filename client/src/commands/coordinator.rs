//! `jkz coordinator`.

use crate::cli::command::{Command, Invocation};
use crate::context::Context;
use crate::link;
use crate::outcome::Outcome;
use jkz_proto::Result;
use jkz_proto::process::Process;
use jkz_proto::project::Project;
use jkz_proto::request::Op;
use jkz_proto::view::Health;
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
                    jkz_coordinator::run(Project::opened_in(invocation.dir())?, link::report_start)?;
                } else {
                    jkz_coordinator::run(Project::find(invocation.dir())?, drop)?;
                }
                Ok(ExitCode::SUCCESS)
            }
            Action::Stop => invocation.in_project(stop),
            Action::Status => invocation.in_project(status),
        }
    }
}

/// Starts no coordinator.
fn status(context: &Context) -> Result<Outcome> {
    if !link::is_running(&context.project) {
        return Ok(
            Outcome::new("No coordinator is running; the next command starts one.", json!({ "pid": null })).no_if(true)
        );
    }
    let health: Health = context.ask(Op::Health)?;
    Ok(Outcome::new(
        format!("The coordinator is process {}, jkz {}, at {}.", health.pid, health.version, health.socket),
        json!(health),
    ))
}

fn stop(context: &Context) -> Result<Outcome> {
    if !link::is_running(&context.project) {
        return Ok(Outcome::new("No coordinator is running.", json!({ "pid": null })));
    }
    let pid = context.ask::<Health>(Op::Stop)?.pid;
    // Its successor may take the lock at once, so it is this process that is waited for.
    let deadline = Instant::now() + Duration::from_secs(15);
    while Process::find(pid as i32).is_some() && Instant::now() < deadline {
        std::thread::sleep(Duration::from_millis(2));
    }
    Ok(Outcome::new(format!("Stopped the coordinator, process {pid}."), json!({ "pid": pid })))
}
