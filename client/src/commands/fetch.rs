//! `jkz fetch`: what waits on the remote.

use crate::cli::command::{Command, Invocation};
use crate::context::Context;
use crate::forge::handoffs::format::Manifest;
use crate::forge::handoffs::remote::{Item, RemoteHandoffs};
use crate::mcp::tool::{Tool, ToolEntry};
use crate::outcome::Outcome;
use crate::text::{Text, lines};
use crate::words::phrases::{ago, quote};
use crate::words::table::table;
use jkz_proto::text::count;
use jkz_proto::{Result, request};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};
use std::process::ExitCode;

/// Only so many are read. Any other still loads by its token.
const LISTED: usize = 50;

#[derive(clap::Args, Deserialize, JsonSchema)]
pub struct Arguments {
    /// Another remote than the usual one
    #[arg(long, value_name = "NAME")]
    remote: Option<String>,
    /// List all of them, and not only the newest
    #[arg(long)]
    all: bool,
}

impl Command for Arguments {
    const NAME: &str = "fetch";
    const ABOUT: &str = "List the handoffs on the remote";
    const EXAMPLES: &[&str] = &["fetch", "fetch --remote private"];
    const TOOLS: &[ToolEntry] = &[ToolEntry::of::<Self>()];

    fn run(self, invocation: &Invocation) -> Result<ExitCode> {
        invocation.in_project(|context| self.call(context))
    }
}

impl Tool for Arguments {
    const NAME: &str = "fetch";
    const DESCRIPTION: &str = "List the handoffs that other machines have sent to the git remote.";

    fn call(self, context: &Context) -> Result<Outcome> {
        let remote_handoffs = RemoteHandoffs::of(context, self.remote.as_deref())?;
        remote_handoffs.fetch()?;
        let (mut items, mut warnings) = remote_handoffs.list(None)?;
        let taken = items.iter().filter_map(|item| {
            Some((
                item.token.clone(),
                item.saved_at,
                item.pickups.first()?.1.clone(),
            ))
        });
        context.ask(request::PickedUpElsewhere {
            handoffs: taken.collect(),
        })?;

        items.sort_by_key(|item| !item.pickups.is_empty());
        let most = if self.all {
            items.len()
        } else {
            LISTED.min(items.len())
        };
        let mut listed = Vec::new();
        for item in &items[..most] {
            match remote_handoffs.manifest(item) {
                Ok(manifest) => listed.push((item, manifest)),
                Err(failure) => {
                    warnings.push(remote_handoffs.skipped(&item.ref_name(), &failure.message))
                }
            }
        }
        let json = json!({ "remote": remote_handoffs.remote, "snapshots": listed.iter().map(to_json).collect::<Value>(), "more": items.len() - most, "warnings": warnings });
        let text: Text = if listed.is_empty() {
            format!(
                "No handoff is on {}; `jkz send` puts one there.",
                remote_handoffs.remote
            )
            .into()
        } else {
            lines![
                table(
                    [
                        "TOKEN", "SAVED", "MACHINE", "AUTHOR", "CODE", "STATE", "ABOUT"
                    ],
                    listed.iter().map(row)
                ),
                (items.len() > most)
                    .then(|| format!("And {} more; --all lists them.", items.len() - most)),
                "`jkz load TOKEN --code` picks one up with its code.",
            ]
        };
        Ok(Outcome::new(text, json).with_warnings(warnings))
    }
}

fn row((item, manifest): &(&Item, Manifest)) -> [String; 7] {
    let code = if manifest.files.is_empty() {
        String::new()
    } else {
        count(manifest.files.len(), "file")
    };
    let state = item
        .pickups
        .first()
        .map_or("waiting".into(), |(_, who)| format!("picked up by {who}"));
    [
        item.full_name(),
        ago(item.saved_at),
        item.machine.clone(),
        item.author.clone(),
        code,
        state,
        quote(&manifest.snapshot.headline(), 100),
    ]
}

fn to_json((item, manifest): &(&Item, Manifest)) -> Value {
    json!({
        "token": item.token, "name": item.full_name(), "machine": item.machine, "author": item.author,
        "saved_at": item.saved_at, "preview": manifest.snapshot.headline(),
        "files": manifest.files.iter().map(|file| &file.path).collect::<Vec<_>>(),
        "waiting": item.pickups.is_empty(), "picked_up_by": item.pickups.first().map(|(_, who)| who),
    })
}
