//! `jkz export`: a snapshot as a file that can be committed.

use crate::cli::command::{Command, Invocation};
use crate::cli::complete;
use crate::cli::typed::typed_token;
use crate::context::Context;
use crate::forge::gate::Gate;
use crate::forge::handoffs::packing::reasoning;
use crate::handoffs::found::offer;
use crate::handoffs::saving;
use crate::import::{EXPORT_FORMAT, EXPORT_KEY, EXPORTS, Found};
use crate::mcp::tool::{Tool, ToolEntry};
use crate::outcome::Outcome;
use crate::words::phrases::or_blank;
use clap_complete::ArgValueCandidates;
use jkz_proto::limits::IMPORT_BYTES;
use jkz_proto::record::Snapshot;
use jkz_proto::text::{fingerprint, slug};
use jkz_proto::{Context as _, Failure, Result, SessionId, request};
use jkz_system::files::{inside, read_regular, replace};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;
use std::path::Path;
use std::process::ExitCode;

#[derive(clap::Args, Deserialize, JsonSchema)]
pub struct Arguments {
    #[arg(add = ArgValueCandidates::new(complete::tokens))]
    token: Option<String>,
}

impl Command for Arguments {
    const NAME: &str = "export";
    const ABOUT: &str = "Write a handoff to state/session-snapshots/, to be committed";
    const EXAMPLES: &[&str] = &["export", "export round-coupon-heron"];
    const TOOLS: &[ToolEntry] = &[ToolEntry::of::<Self>()];

    fn run(self, invocation: &Invocation) -> Result<ExitCode> {
        invocation.in_project(|context| export(context, self.token))
    }
}

impl Tool for Arguments {
    const NAME: &str = "export";
    const DESCRIPTION: &str =
        "Write a handoff (by default your newest) to state/session-snapshots/, to be committed.";

    fn call(self, context: &Context) -> Result<Outcome> {
        export(context, self.token)
    }
}

fn export(context: &Context, token: Option<String>) -> Result<Outcome> {
    let snapshot = context.ask(request::GetSnapshot {
        token: typed_token(context, token)?,
    })?;
    let path = write_export(context, &snapshot)?;
    let text = format!(
        "Exported {} to {path}. Commit that file, and `jkz load` finds it in any clone.{}",
        or_blank(&snapshot.token),
        saving::code_stays_behind(&snapshot)
    );
    Ok(Outcome::new(
        text,
        json!({ "token": or_blank(&snapshot.token), "path": path }),
    ))
}

/// A session id as a file's name. One that is not a plain word keeps its letters and gains a checksum.
fn file_stem(session: &str) -> String {
    let plain = (1..=100).contains(&session.len())
        && session
            .bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte));
    if plain {
        session.to_owned()
    } else {
        format!(
            "{}_{:08x}",
            slug(session, 4),
            fingerprint(session.as_bytes()) as u32
        )
    }
}

/// The export's file name. A save of the original jkz may have the usual one, and must not be overwritten.
fn export_name(dir: &Path, snapshot: &Snapshot) -> String {
    let stem = file_stem(
        snapshot
            .session
            .as_ref()
            .map_or(or_blank(&snapshot.token), SessionId::as_str),
    );
    let file = dir.join(format!("{stem}.json"));
    let is_export =
        |bytes: Vec<u8>| jkz_proto::json::decode(&bytes).contains(&format!("\"{EXPORT_KEY}\""));
    let taken = file.is_file()
        && !file.is_symlink()
        && !read_regular(&file, IMPORT_BYTES as u64).is_ok_and(is_export);
    format!("{stem}{}.json", if taken { ".jkz" } else { "" })
}

/// Writes what may leave of the snapshot, with sorted keys. Returns the file's path.
pub fn write_export(context: &Context, snapshot: &Snapshot) -> Result<String> {
    let own = Vec::from_iter(
        saving::own_and_other_files(snapshot)
            .0
            .into_iter()
            .map(String::as_str),
    );
    let mut shared = Snapshot {
        session: snapshot.session.clone(),
        kind: snapshot.kind,
        source: snapshot.source.clone(),
        claims: snapshot.claims.clone(),
        turns: snapshot.turns,
        ..reasoning(context.reader().ok().as_ref(), snapshot, &own, false)
    };
    // The code stays behind, so a load compares the files by these.
    if let Some((git, saved)) = shared.git.as_mut().zip(snapshot.git.as_ref()) {
        git.uncommitted = saved.uncommitted.clone();
        git.uncommitted
            .retain(|file| shared.edited.iter().any(|kept| kept.path == file.path));
    }
    let mut value =
        json!(Gate::new(context, "export", or_blank(&snapshot.worktree)).cleaned_record(&shared)?);
    value[EXPORT_KEY] = EXPORT_FORMAT.into();
    let dir = inside(&context.project.worktree, EXPORTS).ok_or_else(|| {
        Failure::new(format!("{EXPORTS} is a link that leaves the worktree"))
            .hint("make it a plain folder")
    })?;
    let name = export_name(&dir, snapshot);
    let written = std::fs::create_dir_all(&dir)
        .and_then(|()| replace(&dir.join(&name), format!("{value:#}\n").as_bytes()));
    written.context(format_args!("cannot write {EXPORTS}/{name}"))?;
    // Offering the file now marks it as seen, so that it does not bring the snapshot back after `forget`.
    offer(
        context,
        Found::at(&dir.join(&name), &|_| true).unwrap_or_default(),
    );
    Ok(format!("{EXPORTS}/{name}"))
}
