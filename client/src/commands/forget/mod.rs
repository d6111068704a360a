//! `jkz forget`.

mod project;

use crate::cli::command::{Command, Invocation};
use crate::cli::complete;
use crate::context::Context;
use crate::forge::handoffs::remote::RemoteHandoffs;
use crate::forge::handoffs::unpacking;
use crate::handoffs::context_file;
use crate::outcome::Outcome;
use clap_complete::ArgValueCandidates;
use jkz_proto::reply::Forgotten;
use jkz_proto::text::{count, line};
use jkz_proto::{Failure, Result, request};
use serde_json::json;
use std::process::ExitCode;

#[derive(clap::Args)]
pub struct Arguments {
    #[arg(required_unless_present = "project", add = ArgValueCandidates::new(complete::anything))]
    what: Option<String>,
    /// Remove all that jkz has in this project, after a list and a question
    #[arg(long, conflicts_with_all = ["what", "remote"])]
    project: bool,
    /// With --project, do not ask
    #[arg(long, requires = "project")]
    yes: bool,
    /// Remove that handoff from the remote, and leave this machine's copy
    #[arg(long, value_name = "NAME")]
    remote: Option<Option<String>>,
}

impl Command for Arguments {
    const NAME: &str = "forget";
    const ABOUT: &str = "Remove a handoff, a checkpoint, parked work, an ended chat, or all";
    const EXAMPLES: &[&str] = &[
        "forget round-coupon-heron",
        "forget before-migration",
        "forget round-coupon-heron --remote",
        "forget --project",
    ];

    fn run(self, invocation: &Invocation) -> Result<ExitCode> {
        let Some(what) = self.what else {
            let may_ask = !invocation.options.json;
            return Ok(invocation.show(&project::forget(
                &invocation.context()?,
                self.yes,
                may_ask,
            )?));
        };
        invocation.in_project(|context| match self.remote {
            Some(remote) => {
                forget_on_remote(&RemoteHandoffs::of(context, remote.as_deref())?, &what)
            }
            None => forget(context, what),
        })
    }
}

fn forget(context: &Context, what: String) -> Result<Outcome> {
    let gone = match context.ask(request::Forget { what })? {
        Forgotten::Snapshot { token } => format!("handoff {token}"),
        Forgotten::Checkpoint { name, id } => format!("checkpoint {name} ({id})"),
        Forgotten::Parked { name, files } => {
            format!("parked work {name}, with its {}", count(files, "file"))
        }
        Forgotten::Chat { name, snapshots } => {
            format!(
                "chat {name}, with its journal and {}",
                count(snapshots, "handoff")
            )
        }
    };
    if let Some(file) = context_file::of_snapshot_gone(context) {
        let _ = std::fs::remove_file(file);
    }
    Ok(Outcome::new(
        format!("Forgot {gone}."),
        json!({ "forgotten": [gone] }),
    ))
}

fn forget_on_remote(remote_handoffs: &RemoteHandoffs, name: &str) -> Result<Outcome> {
    remote_handoffs.fetch()?;
    let absent = || {
        Failure::no(format!(
            "{} has no handoff {}",
            remote_handoffs.remote,
            line(name, 140)
        ))
        .hint("`jkz fetch` lists them")
    };
    let items = unpacking::sendings(remote_handoffs, name)?;
    let item = items.first().ok_or_else(absent)?;
    let refs: Vec<String> = items
        .iter()
        .flat_map(|item| {
            item.pickups
                .iter()
                .map(|(name, _)| name.clone())
                .chain([item.ref_name()])
        })
        .collect();
    remote_handoffs.push(None, &refs)?;
    let gone = format!("handoff {} on {}", item.full_name(), remote_handoffs.remote);
    Ok(Outcome::new(
        format!("Forgot {gone}. A clone that has loaded it keeps its copy."),
        json!({ "forgotten": [gone] }),
    ))
}
