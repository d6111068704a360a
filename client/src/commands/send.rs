//! `jkz send`: one handoff, with its chat's changes, to the remote.

use crate::cli::command::{Command, Invocation};
use crate::cli::complete;
use crate::cli::typed::typed_token;
use crate::context::Context;
use crate::forge::gate::{Gate, refuse_bad_settings};
use crate::forge::handoffs::format::{CODE, MANIFEST, MANIFEST_BYTES, Manifest, VERSION};
use crate::forge::handoffs::packing::{self, Code};
use crate::forge::handoffs::remote::{ID_DIGITS, RemoteHandoffs, sent_ref, this_machine};
use crate::hosts::host::Profile;
use crate::mcp::tool::{Tool, ToolEntry};
use crate::outcome::Outcome;
use crate::text::{Text, lines};
use crate::words::own_work::{in_nested, lacking, maybe_own, unconfirmed};
use crate::words::phrases::or_blank;
use clap_complete::ArgValueCandidates;
use jkz_git::{Entry, Git, Reader};
use jkz_proto::record::Snapshot;
use jkz_proto::reply::{OwnWork, Parcel};
use jkz_proto::text::{count, short_hash, some_of};
use jkz_proto::{Failure, FileMode, Result, Time, Token, request};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;
use std::process::ExitCode;

#[derive(clap::Args, Deserialize, JsonSchema)]
pub struct Arguments {
    #[arg(add = ArgValueCandidates::new(complete::tokens))]
    token: Option<String>,
    /// Another remote than the usual one
    #[arg(long, value_name = "NAME")]
    remote: Option<String>,
    /// Leave the uncommitted changes out
    #[arg(long)]
    no_code: bool,
    /// Also take the unconfirmed changes under this path, or else the user's
    #[arg(long, value_name = "PATH", value_hint = clap::ValueHint::AnyPath)]
    include: Vec<String>,
    /// Leave unconfirmed changes out
    #[arg(long)]
    only_sure: bool,
    /// Add the conversation's turns
    #[arg(long)]
    turns: bool,
    /// Only show what would go
    #[arg(long)]
    dry_run: bool,
    /// From a terminal: send code that looks like it holds a secret
    #[arg(long)]
    #[serde(skip)]
    allow_secrets: bool,
}

impl Command for Arguments {
    const NAME: &str = "send";
    const ABOUT: &str = "Push a handoff, with its chat's uncommitted changes, for another machine";
    const EXAMPLES: &[&str] = &[
        "send --dry-run",
        "send",
        "send round-coupon-heron --remote private",
    ];
    const TOOLS: &[ToolEntry] = &[ToolEntry::of::<Self>()];

    fn run(self, invocation: &Invocation) -> Result<ExitCode> {
        invocation.in_project(|context| self.call(context))
    }
}

impl Tool for Arguments {
    const NAME: &str = "send";
    const DESCRIPTION: &str = "Push your newest handoff and your uncommitted changes to the git remote, when the user asks for that.";

    fn call(self, context: &Context) -> Result<Outcome> {
        refuse_bad_settings(context)?;
        let remote_handoffs = RemoteHandoffs::of(context, self.remote.as_deref())?;
        let Parcel {
            token,
            snapshot,
            lineage,
            turns,
            work,
        } = context.ask(request::Pack {
            token: typed_token(context, self.token.clone())?,
            with_turns: self.turns,
            include: self
                .include
                .iter()
                .map(|path| context.relative(path))
                .collect::<Result<_>>()?,
        })?;
        let own_git = work
            .as_ref()
            .and_then(|work| Git::at(work.worktree.as_str()));
        let own_reader = own_git.map(Reader::new);
        let reader = own_reader.as_ref().unwrap_or(&remote_handoffs.reader);
        let sent_work = if self.no_code { None } else { work.as_ref() };
        if let Some(work) = sent_work.filter(|work| !work.maybe_own.is_empty() && !self.only_sure) {
            let json = json!({ "sent": false, "maybe_own": work.maybe_own });
            return Ok(Outcome::refusal(
                &unconfirmed(work, "nothing was sent"),
                json,
            ));
        }
        let gate = Gate::new(context, "send", or_blank(&snapshot.worktree))
            .overruled_if(self.allow_secrets, context)?;
        let code = sent_work.map_or(Ok(Code::default()), |work| pack_code(&gate, reader, work))?;

        let mut reasoning = packing::reasoning(
            Some(reader),
            &snapshot,
            &own_paths(work.as_ref()),
            self.turns,
        );
        // The code applies to the commit that is checked out now, which may be newer than the handoff.
        if !code.files.is_empty()
            && let Some(work) = sent_work
            && let Some(git) = &mut reasoning.git
        {
            git.commit = work.head.as_ref().map(ToString::to_string);
        }
        let manifest = Manifest {
            jkz_handoff: VERSION,
            machine: this_machine(),
            snapshot: reasoning,
            lineage,
            turns,
            files: Vec::new(),
        };
        let mut manifest = gate.cleaned_record(&manifest)?;
        manifest.files = code.files;

        let (name, unpushed) = std::thread::scope(|scope| {
            let checking =
                scope.spawn(|| unpushed(&remote_handoffs, &manifest.snapshot, work.as_ref()));
            let name = put(
                &remote_handoffs,
                manifest.snapshot.token.as_ref().unwrap_or(&token),
                &manifest,
                &code.bytes,
                self.dry_run,
            );
            (name, checking.join().ok().flatten())
        });
        let name = name?;
        let paths: Vec<&String> = manifest.files.iter().map(|file| &file.path).collect();
        let json = json!({
            "token": token,
            "name": name,
            "remote": remote_handoffs.remote,
            "files": paths,
            "turns": manifest.turns.len(),
            "sent": !self.dry_run,
        });
        let host = context.host.profile();
        let text = describe(host, &remote_handoffs, &manifest, &name, self.dry_run);
        Ok(Outcome::new(text, json)
            .with_warnings(unpushed)
            .with_warnings(staying_behind(sent_work, &code.left_out)))
    }
}

/// Packs the chat's changes, unless the gate stops them.
fn pack_code(gate: &Gate, reader: &Reader, work: &OwnWork) -> Result<Code> {
    let mut code = packing::code(gate, reader, work)?;
    code.findings
        .retain(|finding| !finding.is_in(reader.git(), &Vec::from_iter(work.head.as_deref())));
    gate.refuse(&code.findings).map_err(|failure| Failure {
        message: format!("{} (--no-code sends the rest)", failure.message),
        ..failure
    })?;
    Ok(code)
}

fn own_paths(work: Option<&OwnWork>) -> Vec<&str> {
    match work {
        Some(work) => work.files.iter().map(|file| file.path.as_str()).collect(),
        None => Vec::new(),
    }
}

/// Stores the handoff and, unless this is a dry run, pushes it. Returns its full name.
fn put(
    remote_handoffs: &RemoteHandoffs,
    token: &Token,
    manifest: &Manifest,
    code: &[u8],
    is_dry: bool,
) -> Result<String> {
    let text = format!("{:#}\n", json!(manifest));
    if text.len() as u64 > MANIFEST_BYTES {
        return Err(Failure::no(format!(
            "nothing was sent, since the handoff is over the limit of {} MiB",
            MANIFEST_BYTES >> 20
        ))
        .hint("leave --turns out"));
    }
    let entry = |path: &str, bytes| {
        remote_handoffs.reader.store(bytes).map(|id| Entry {
            path: path.into(),
            mode: FileMode::File,
            id,
        })
    };
    let tree = remote_handoffs.reader.tree_with(
        None,
        &[entry(MANIFEST, text.as_bytes())?, entry(CODE, code)?],
    )?;
    let (id, saved_at) = (&tree[..ID_DIGITS], manifest.snapshot.saved_at);
    if !is_dry {
        let subject = format!("jkz handoff {} from {}", Time::now().0, manifest.machine);
        remote_handoffs.push(
            Some((
                &sent_ref(token, id),
                &remote_handoffs.commit(&tree, &subject, saved_at)?,
            )),
            &[],
        )?;
    }
    Ok(format!("{token}-{id}"))
}

fn unpushed(
    remote_handoffs: &RemoteHandoffs,
    snapshot: &Snapshot,
    work: Option<&OwnWork>,
) -> Option<String> {
    let commit = work.map_or(snapshot.git.as_ref()?.commit.as_deref(), |work| {
        work.head.as_deref()
    })?;
    let beyond = remote_handoffs
        .reader
        .git()
        .call(&[
            "rev-list",
            "--count",
            commit,
            "--not",
            &format!("--remotes={}", remote_handoffs.remote),
            "--",
        ])
        .line()
        .ok()?;
    (beyond != "0").then(|| {
        format!(
            "the commit underneath, {}, is not on {}, and is not sent. Push it, or the other machine lacks that work, and cannot merge changes that build on it",
            short_hash(commit),
            remote_handoffs.remote
        )
    })
}

fn staying_behind(work: Option<&OwnWork>, left_out: &[(String, &str)]) -> Vec<String> {
    let files = left_out.iter().map(|(path, why)| {
        format!(
            "{} stays behind, since {why}",
            jkz_proto::text::line(path, 200)
        )
    });
    work.into_iter()
        .flat_map(|work| lacking(work).chain(maybe_own(work)).chain(in_nested(work)))
        .chain(files)
        .collect()
}

fn describe(
    host: &Profile,
    remote_handoffs: &RemoteHandoffs,
    manifest: &Manifest,
    name: &str,
    is_dry: bool,
) -> Text {
    let (snapshot, remote) = (&manifest.snapshot, &remote_handoffs.remote);
    let counted = |number: usize, noun: &str| (number > 0).then(|| count(number, noun));
    let parts = [
        Some("its reasoning".to_owned()),
        (!snapshot.goal.is_empty()).then(|| "its first prompt".to_owned()),
        counted(snapshot.body.tasks.len(), "task"),
        counted(snapshot.crons.len(), "cron"),
        counted(manifest.lineage.len(), "earlier headline"),
        counted(manifest.turns.len(), "turn"),
    ];
    let paths: Vec<&String> = manifest.files.iter().map(|file| &file.path).collect();
    let code = if paths.is_empty() {
        "no code".into()
    } else {
        format!("its chat's own changes in {}", some_of(&paths, 20))
    };
    lines![
        format!(
            "{} {} to {remote}: {}, and {code}.",
            if is_dry { "Would send" } else { "Sent" },
            crate::words::phrases::quote(&snapshot.headline(), 100),
            parts.into_iter().flatten().collect::<Vec<_>>().join(", ")
        ),
        format!(
            "Whoever can read {remote} can read it, with your git name and this machine's name, {}.",
            manifest.machine
        ),
        if is_dry {
            "Nothing has left.".into()
        } else {
            format!(
                "On the other machine, in a chat: `{} {name}{}`.",
                host.typed("load"),
                if paths.is_empty() { "" } else { " --code" }
            )
        },
    ]
}
