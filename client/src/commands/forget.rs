//! `jkz forget`.

use crate::cli::command::{Command, Invocation};
use crate::cli::complete;
use crate::commands::shared::context_file;
use crate::context::Context;
use crate::outcome::Outcome;
use clap_complete::ArgValueCandidates;
use jkz_proto::text::count;
use jkz_proto::view::Forgotten;
use jkz_proto::{Result, request};
use serde_json::json;
use std::process::ExitCode;

#[derive(clap::Args)]
pub struct Arguments {
    #[arg(add = ArgValueCandidates::new(complete::anything))]
    what: String,
}

impl Command for Arguments {
    const NAME: &str = "forget";
    const ABOUT: &str = "Remove a snapshot, a checkpoint, or an ended chat with its journal and snapshots";
    const EXAMPLES: &[&str] = &["forget round-coupon-heron", "forget before-migration"];

    fn run(self, invocation: &Invocation) -> Result<ExitCode> {
        invocation.in_project(|context| forget(context, self.what))
    }
}

fn forget(context: &Context, what: String) -> Result<Outcome> {
    let gone = match context.ask(request::Forget { what })? {
        Forgotten::Snapshot { token } => format!("snapshot {token}"),
        Forgotten::Checkpoint { name, id } => format!("checkpoint {name} ({id})"),
        Forgotten::Chat { name, snapshots } => {
            format!("chat {name}, with its journal and {}", count(snapshots, "snapshot"))
        }
    };
    if let Some(file) = context_file::of_snapshot_gone(context) {
        let _ = std::fs::remove_file(file);
    }
    Ok(Outcome::new(format!("Forgot {gone}."), json!({ "forgotten": [gone] })))
}
