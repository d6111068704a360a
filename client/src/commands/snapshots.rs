//! `jkz snapshots`.

use crate::cli::command::{Command, Invocation};
use crate::cli::typed::joined;
use crate::context::Context;
use crate::handoffs::found::offer;
use crate::import::Found;
use crate::outcome::Outcome;
use crate::words::handoffs::age;
use crate::words::handoffs::snapshot_kind;
use crate::words::phrases::or_blank;
use crate::words::table::table;
use jkz_proto::reply::SnapshotRef;
use jkz_proto::{Result, request};
use serde_json::json;
use std::process::ExitCode;

#[derive(clap::Args)]
pub struct Arguments {
    words: Vec<String>,
}

impl Command for Arguments {
    const NAME: &str = "snapshots";
    const ABOUT: &str = "List or search the handoffs";
    const EXAMPLES: &[&str] = &["snapshots", "snapshots coupon vat"];

    fn run(self, invocation: &Invocation) -> Result<ExitCode> {
        invocation.in_project(|context| snapshots(context, joined(&self.words)))
    }
}

pub fn snapshots(context: &Context, words: Option<String>) -> Result<Outcome> {
    let warnings = offer(context, Found::saves_in(&context.project.worktree));
    let searched = words.is_some();
    let snapshots = context.ask(request::Snapshots { words })?;
    let text = if !snapshots.is_empty() {
        table(
            ["TOKEN", "SAVED", "CHAT", "KIND", "STATE", "ABOUT"],
            snapshots.iter().map(row),
        )
    } else if searched {
        "No handoff has all of those words.".into()
    } else {
        "There are no handoffs yet; `jkz save` makes one.".into()
    };
    Ok(Outcome::new(text, json!({ "snapshots": snapshots }))
        .no_if(searched && snapshots.is_empty())
        .with_warnings(warnings))
}

fn row(brief: &SnapshotRef) -> [String; 6] {
    let state = match &brief.picked_up_by {
        Some(chat) => format!("with {chat}"),
        None if brief.waiting => "waiting".into(),
        None => String::new(),
    };
    [
        brief.token.to_string(),
        age(brief),
        or_blank(&brief.chat).to_owned(),
        snapshot_kind(brief),
        state,
        brief.preview.clone(),
    ]
}
