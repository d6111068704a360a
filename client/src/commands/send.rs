//! `jkz send`: one handoff, with its chat's changes, to the remote.

use crate::cli::command::{Command, Invocation};
use crate::cli::complete;
use crate::commands::shared::machines::format::{CODE, MANIFEST, MANIFEST_BYTES, Manifest, VERSION};
use crate::commands::shared::machines::packing::{self, Code};
use crate::commands::shared::machines::shelf::{ID_DIGITS, Shelf, sent_ref, this_machine};
use crate::commands::shared::own_work::{in_nested, lacking, maybe_own};
use crate::commands::shared::typed::typed_token;
use crate::context::Context;
use crate::mcp::tool::{Tool, ToolEntry};
use crate::outcome::Outcome;
use crate::text::{Text, lines};
use clap_complete::ArgValueCandidates;
use jkz_git::{Entry, mode};
use jkz_proto::record::Snapshot;
use jkz_proto::text::{count, short_hash, some_of};
use jkz_proto::view::{OwnWork, Parcel};
use jkz_proto::{Failure, Result, Token, request};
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
    /// Add the conversation's turns
    #[arg(long)]
    turns: bool,
    /// Only show what would go
    #[arg(long)]
    dry_run: bool,
    /// Send code that looks like it holds a secret
    #[arg(long)]
    #[serde(skip)]
    allow_secrets: bool,
}

impl Command for Arguments {
    const NAME: &str = "send";
    const ABOUT: &str = "Push a handoff, with its chat's uncommitted changes, for another machine";
    const EXAMPLES: &[&str] = &["send --dry-run", "send", "send round-coupon-heron --remote private"];
    const TOOLS: &[ToolEntry] = &[ToolEntry::of::<Self>()];

    fn run(self, invocation: &Invocation) -> Result<ExitCode> {
        invocation.in_project(|context| self.call(context))
    }
}

impl Tool for Arguments {
    const NAME: &str = "send";
    const DESCRIPTION: &str =
        "Push your newest handoff and your uncommitted changes to the git remote, when the user asks for that.";

    fn call(self, context: &Context) -> Result<Outcome> {
        let shelf = Shelf::of(context, self.remote.as_deref())?;
        let Parcel { token, snapshot, lineage, turns, work } =
            context.ask(request::Pack { token: typed_token(context, self.token.clone())?, with_turns: self.turns })?;
        let reader = &work.as_ref().and_then(|work| jkz_git::Git::at(work.worktree.as_str())).map(jkz_git::Reader::new);
        let reader = reader.as_ref().unwrap_or(&shelf.reader);
        let sent_work = work.as_ref().filter(|_| !self.no_code);
        let code = sent_work.map(|work| packing::code(reader, work)).transpose()?.unwrap_or_default();
        if !code.suspicious.is_empty() && !self.allow_secrets {
            return Err(Failure::no(format!("nothing was sent, since {} looks like it holds a secret", some_of(&code.suspicious, 6)))
                .hint("take it out of the code, or give --no-code. If it is none, the user can run `jkz send --allow-secrets`"));
        }

        let own_paths: Vec<&str> = work.iter().flat_map(|work| &work.files).map(|file| file.path.as_str()).collect();
        let mut reasoning = packing::reasoning(reader, &snapshot, &own_paths, self.turns);
        if let Some((git, work)) = reasoning.git.as_mut().zip(sent_work.filter(|_| !code.files.is_empty())) {
            git.commit.clone_from(&work.head);
        }
        let manifest = Manifest {
            jkz_handoff: VERSION,
            machine: this_machine(),
            snapshot: reasoning,
            lineage,
            turns,
            files: Vec::new(),
        };
        let Code { files, bytes, left_out, .. } = code;
        let manifest = Manifest { files, ..packing::portable(context, &snapshot, &manifest)? };

        let (name, unpushed) = std::thread::scope(|scope| {
            let checking = scope.spawn(|| unpushed(&shelf, &manifest.snapshot));
            (put(&shelf, &token, &manifest, &bytes, self.dry_run), checking.join().ok().flatten())
        });
        let (name, paths) = (name?, manifest.files.iter().map(|file| &file.path).collect::<Vec<_>>());
        let json = json!({ "token": token, "name": name, "remote": shelf.remote, "files": paths, "turns": manifest.turns.len(), "sent": !self.dry_run });
        let outcome = Outcome::new(describe(&shelf, &manifest, &name, self.dry_run), json);
        Ok(outcome.with_warnings(unpushed).with_warnings(staying_behind(sent_work, &left_out)))
    }
}

/// Returns its full name. What this machine has sent under that token before goes, unless it was picked up.
fn put(shelf: &Shelf, token: &Token, manifest: &Manifest, code: &[u8], is_dry: bool) -> Result<String> {
    let text = format!("{:#}\n", json!(manifest));
    if text.len() as u64 > MANIFEST_BYTES {
        return Err(Failure::no(format!(
            "nothing was sent, since the handoff is over the limit of {} MiB",
            MANIFEST_BYTES >> 20
        ))
        .hint("leave --turns out"));
    }
    let entry =
        |path: &str, bytes| shelf.reader.store(bytes).map(|id| Entry { path: path.into(), mode: mode::FILE, id });
    let tree = shelf.reader.tree_with(None, &[entry(MANIFEST, text.as_bytes())?, entry(CODE, code)?])?;
    let (id, saved_at) = (&tree[..ID_DIGITS], manifest.snapshot.saved_at);
    if !is_dry {
        let (commit, earlier) = std::thread::scope(|scope| {
            let listing = scope.spawn(|| shelf.list(Some(token)).unwrap_or_default().0);
            (
                shelf.commit(&tree, &format!("jkz handoff from {}", manifest.machine), saved_at),
                listing.join().unwrap_or_default(),
            )
        });
        let same = earlier
            .iter()
            .filter(|item| item.machine == manifest.machine && item.saved_at.0 / 1000 == saved_at.0 / 1000);
        let outdated: Vec<String> =
            same.filter(|item| item.id != id && item.pickups.is_empty()).map(|item| item.ref_name()).collect();
        shelf.push(Some((&sent_ref(token, id), &commit?)), &outdated)?;
    }
    Ok(format!("{token}-{id}"))
}

fn unpushed(shelf: &Shelf, snapshot: &Snapshot) -> Option<String> {
    let commit = snapshot.git.as_ref()?.commit.as_ref()?;
    let beyond = shelf
        .reader
        .git()
        .call(&["rev-list", "--count", commit, "--not", &format!("--remotes={}", shelf.remote), "--"])
        .line()
        .ok()?;
    (beyond != "0").then(|| {
        format!(
            "the commit underneath, {}, is not on {}, and is not sent. Push it, or the other machine lacks that work",
            short_hash(commit),
            shelf.remote
        )
    })
}

fn staying_behind(work: Option<&OwnWork>, left_out: &[String]) -> Vec<String> {
    let large = (!left_out.is_empty())
        .then(|| format!("{} stays behind: Git LFS carries it only in a commit", some_of(left_out, 6)));
    work.into_iter().flat_map(|work| lacking(work).chain(maybe_own(work)).chain(in_nested(work))).chain(large).collect()
}

fn describe(shelf: &Shelf, manifest: &Manifest, name: &str, is_dry: bool) -> Text {
    let (snapshot, remote) = (&manifest.snapshot, &shelf.remote);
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
    let code =
        if paths.is_empty() { "no code".into() } else { format!("its chat's own changes in {}", some_of(&paths, 20)) };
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
            format!("On the other machine: `jkz load {name}{}`.", if paths.is_empty() { "" } else { " --code" })
        },
    ]
}
