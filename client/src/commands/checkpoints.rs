//! `jkz checkpoints`.

use crate::cli::command::{Command, Invocation};
use crate::context::Context;
use crate::handoffs::found::offer;
use crate::import::Found;
use crate::outcome::Outcome;
use crate::text::{Text, lines};
use crate::words::checkpoints::{place, uncommitted_count};
use crate::words::phrases::{ago, or_blank, section};
use crate::words::table::table;
use jkz_proto::record::Checkpoint;
use jkz_proto::text::line;
use jkz_proto::{Result, request};
use serde_json::json;
use std::process::ExitCode;

#[derive(clap::Args)]
pub struct Arguments {}

impl Command for Arguments {
    const NAME: &str = "checkpoints";
    const ABOUT: &str = "List the checkpoints, newest first";
    const EXAMPLES: &[&str] = &["checkpoints"];

    fn run(self, invocation: &Invocation) -> Result<ExitCode> {
        invocation.in_project(checkpoints)
    }
}

pub fn checkpoints(context: &Context) -> Result<Outcome> {
    let warnings = offer(context, Found::checkpoints_in(&context.project.worktree));
    let checkpoints = context.ask(request::Checkpoints {})?;
    Ok(Outcome::new(
        describe(&checkpoints),
        json!({ "checkpoints": checkpoints }),
    )
    .with_warnings(warnings))
}

fn describe(checkpoints: &[Checkpoint]) -> Text {
    if checkpoints.is_empty() {
        return "There are no checkpoints yet; `jkz checkpoint` takes one.".into();
    }
    let row = |one: &Checkpoint| {
        let files = match &one.files {
            None => "no file contents".into(),
            Some(_) if one.incomplete => "incomplete".into(),
            Some(_) => format!("{} changed", uncommitted_count(one)),
        };
        [
            one.id.clone(),
            line(&one.name, 60),
            ago(one.created_at),
            or_blank(&one.chat).to_owned(),
            place(one).unwrap_or_default(),
            files,
            line(&one.summary, 80),
        ]
    };
    let of_kind = |automatic: bool| {
        let rows: Vec<[String; 7]> = checkpoints
            .iter()
            .filter(|one| one.automatic == automatic)
            .map(row)
            .collect();
        (!rows.is_empty()).then(|| {
            table(
                ["ID", "NAME", "TAKEN", "CHAT", "WHERE", "FILES", "SUMMARY"],
                rows,
            )
        })
    };
    lines![of_kind(false), section("Automatic", of_kind(true))]
}
