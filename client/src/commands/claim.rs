//! `jkz claim`.

use super::release::release;
use crate::cli::command::{Command, Invocation};
use crate::cli::complete;
use crate::cli::typed::{claim_kind, claim_value};
use crate::context::Context;
use crate::mcp::arguments::missing;
use crate::mcp::tool::{Tool, ToolEntry};
use crate::outcome::Outcome;
use crate::words::phrases::who;
use clap_complete::ArgValueCandidates;
use jkz_proto::record::ClaimKind;
use jkz_proto::{Failure, Result, request};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;
use std::process::ExitCode;

#[derive(clap::Args)]
pub struct Arguments {
    #[arg(value_name = "issue|path|name|port|number", value_parser = claim_kind, add = ArgValueCandidates::new(complete::kinds))]
    kind: ClaimKind,
    value: Option<String>,
}

impl Command for Arguments {
    const NAME: &str = "claim";
    const ABOUT: &str =
        "Hold an issue, a path or a name; or get a free port, or a folder's next number";
    const EXAMPLES: &[&str] = &[
        "claim issue 42",
        "claim path 'src/auth/**'",
        "claim name staging-db",
        "claim port",
        "claim number migrations",
    ];
    const TOOLS: &[ToolEntry] = &[ToolEntry::of::<ClaimTool>()];

    fn run(self, invocation: &Invocation) -> Result<ExitCode> {
        invocation.in_project(|context| claim(context, self.kind, self.value.as_deref()))
    }
}

#[derive(Deserialize, JsonSchema)]
struct ClaimTool {
    #[schemars(extend("enum" = ClaimKind::ALL))]
    kind: Option<String>,
    value: Option<String>,
    release: bool,
}

impl Tool for ClaimTool {
    const NAME: &str = "claim";
    const DESCRIPTION: &str = "Hold an issue, a path pattern or a named resource against other chats, or get a free port, or the next number for a folder such as migrations. With release, give one up (or all, with no kind).";
    const GRANTED: bool = true;

    fn call(self, context: &Context) -> Result<Outcome> {
        let kind = self
            .kind
            .as_deref()
            .map(claim_kind)
            .transpose()
            .map_err(Failure::usage)?;
        if self.release {
            return release(context, kind, self.value.as_deref());
        }
        claim(
            context,
            kind.ok_or_else(|| missing("kind"))?,
            self.value.as_deref(),
        )
    }
}

fn claim(context: &Context, kind: ClaimKind, typed: Option<&str>) -> Result<Outcome> {
    if kind == ClaimKind::Port && typed.is_some() {
        return Err(Failure::usage("jkz picks the port")
            .hint("for a port of your choice, use `jkz claim name port-8080`"));
    }
    let value = if kind == ClaimKind::Port {
        String::new()
    } else {
        claim_value(context, kind, typed)?
    };
    let claimed = context.ask(request::Claim { kind, value })?;
    let text = match kind {
        _ if !claimed.granted => {
            format!(
                "Not granted: {} holds {} {}.",
                who(&claimed.owner),
                kind.word(),
                claimed.held
            )
        }
        // These two print the value alone, for `PORT=$(jkz claim port)`.
        ClaimKind::Port | ClaimKind::Number => claimed.resource.value.clone(),
        _ => format!("{} holds {}.", claimed.owner.name, claimed.resource),
    };
    Ok(Outcome::new(text, json!(claimed)).no_if(!claimed.granted))
}
