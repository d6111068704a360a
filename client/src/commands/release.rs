//! `jkz release`.

use crate::cli::command::{Command, Invocation};
use crate::cli::complete;
use crate::cli::typed::{claim_kind, claim_value};
use crate::context::Context;
use crate::outcome::Outcome;
use clap_complete::ArgValueCandidates;
use jkz_proto::record::{ClaimKind, Resource};
use jkz_proto::text::some_of;
use jkz_proto::{Result, request};
use serde_json::json;
use std::process::ExitCode;

#[derive(clap::Args)]
pub struct Arguments {
    #[arg(value_parser = claim_kind, requires = "value", add = ArgValueCandidates::new(complete::kinds))]
    kind: Option<ClaimKind>,
    value: Option<String>,
}

impl Command for Arguments {
    const NAME: &str = "release";
    const ABOUT: &str = "Give up one claim, or all of this chat's";
    const EXAMPLES: &[&str] = &["release issue 42", "release"];

    fn run(self, invocation: &Invocation) -> Result<ExitCode> {
        invocation.in_project(|context| release(context, self.kind, self.value.as_deref()))
    }
}

pub fn release(context: &Context, kind: Option<ClaimKind>, typed: Option<&str>) -> Result<Outcome> {
    let resource = match kind {
        Some(kind) => Some(Resource {
            kind,
            value: claim_value(context, kind, typed)?,
        }),
        None => None,
    };
    let released = context.ask(request::Release {
        resource: resource.clone(),
    })?;
    let text = match (&resource, released.is_empty()) {
        (Some(resource), true) => format!("This chat does not hold {resource}."),
        (None, true) => "This chat holds no claims.".into(),
        _ => format!(
            "Released {}.",
            some_of(
                &released.iter().map(Resource::to_string).collect::<Vec<_>>(),
                20
            )
        ),
    };
    Ok(Outcome::new(text, json!({ "released": released }))
        .no_if(resource.is_some() && released.is_empty()))
}
