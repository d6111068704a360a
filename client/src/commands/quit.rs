//! `jkz quit`.

use super::save::SaveTool;
use crate::cli::command::{Command, Invocation};
use crate::context::Context;
use crate::forge::gh;
use crate::handoffs::saving;
use crate::hosts::host::Host;
use crate::mcp::arguments::{is_true, read_as_given};
use crate::mcp::tool::{Tool, ToolEntry};
use crate::outcome::Outcome;
use crate::shell::shell_word;
use crate::text::{Text, lines};
use crate::words::operations::parked_row;
use crate::words::phrases::{branch_rows, is_on_a_branch, or_blank};
use crate::words::phrases::{job, section};
use crate::words::reasons;
use jkz_proto::Result;
use jkz_proto::body::{Body, Draft};
use jkz_proto::reply::{Saved, Worktree};
use jkz_proto::request::{self, AfterSave};
use jkz_proto::text::{line, some_of};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use std::path::PathBuf;
use std::process::ExitCode;

#[derive(clap::Args)]
pub struct Arguments {
    /// The body of the save, as JSON; - reads standard input
    #[arg(long, value_name = "FILE")]
    input: Option<PathBuf>,
    /// End the chat's process after its last answer
    #[arg(long)]
    exit: bool,
}

impl Command for Arguments {
    const NAME: &str = "quit";
    const ABOUT: &str = "Save, then leave the list of chats";
    const EXAMPLES: &[&str] = &["quit", "quit --input body.json --exit"];
    const TOOLS: &[ToolEntry] = &[ToolEntry::of::<QuitTool>()];

    fn run(self, invocation: &Invocation) -> Result<ExitCode> {
        invocation.in_project(|context| {
            quit(
                context,
                saving::read_draft(context, self.input.as_deref())?,
                self.exit,
            )
        })
    }
}

#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
struct QuitTool {
    #[schemars(with = "bool")]
    #[serde(skip_serializing)]
    exit: Value,
    #[serde(flatten)]
    save: SaveTool,
}

impl Tool for QuitTool {
    const NAME: &str = "quit";
    const DESCRIPTION: &str = "Save and leave, at the user's word.";
    const ALWAYS_LOADED: bool = true;

    fn call(self, context: &Context) -> Result<Outcome> {
        quit(context, Draft::read(json!(self))?, is_true(&self.exit))
    }

    /// Ending the process is more than recording, so the user is asked about that.
    fn is_granted(arguments: &Map<String, Value>) -> bool {
        !arguments.get("exit").is_some_and(is_true)
    }

    fn read(given: Value) -> Result<Self> {
        read_as_given(given)
    }
}

fn quit(context: &Context, mut draft: Draft, exit: bool) -> Result<Outcome> {
    let branches = context
        .ask(request::OwnBranches {})
        .map(|own| {
            Vec::from_iter(
                own.sent
                    .into_iter()
                    .map(|sent| sent.branch)
                    .chain(own.pushed),
            )
        })
        .unwrap_or_default();
    let report = context
        .git()
        .map(|git| gh::own_report(&git, branches))
        .unwrap_or_default();
    let own = report.pull_requests.iter().find(|request| request.own);
    // An empty save stays empty, so that the coordinator can reuse the last one.
    if let Some(own) = own
        && draft.body != Body::default()
    {
        draft
            .body
            .keep_unknown("pull request", gh::pull_request(own).into());
    }
    let then = if exit {
        AfterSave::Exit
    } else {
        AfterSave::Quit
    };
    let (saved, mut warnings) = saving::store(context, draft, then, false)?;
    if exit && !saved.exiting {
        warnings.push(
            "this chat's process is not known, or not its own, so --exit cannot end it".into(),
        );
    }
    let worktree = context
        .ask(request::Worktrees { only_own: true })
        .unwrap_or_default()
        .pop();
    let snapshot = &saved.snapshot;
    let json = json!({
        "token": saved.token,
        "reused": saved.reused,
        "crons": snapshot.crons,
        "background": snapshot.body.background,
        "uncommitted": saving::uncommitted(snapshot),
                "on_branches": saved.on_branches,
        "pull_requests": report.pull_requests,
        "warnings": report.warnings,
        "worktree": worktree.as_ref().map(reasons::worktree_json),
    });
    Ok(Outcome::new(
        describe(context.host, &saved, &report, worktree.as_ref()),
        json,
    )
    .with_warnings(warnings))
}

fn describe(
    host: &dyn Host,
    saved: &Saved,
    report: &gh::Report,
    worktree: Option<&Worktree>,
) -> Text {
    let snapshot = &saved.snapshot;
    let (mut files, _) = saving::own_and_other_files(snapshot);
    files.retain(|path| !is_on_a_branch(&saved.on_branches, path));
    let how = if saved.reused {
        "Nothing has happened since the last save, which stands"
    } else {
        "Saved"
    };
    let finished = worktree.filter(|worktree| worktree.safe_to_remove);
    lines![
        format!(
            "{how} as {0}, and this chat has left the list. The next picks it up with `{1} {0}`.",
            saved.token,
            host.profile().typed("load")
        ),
        section(
            if host.profile().cron_tool.is_some() {
                "Crons that end with this window (a load recreates them)"
            } else {
                "Crons that this host could not run, which the handoff carries on"
            },
            snapshot
                .crons
                .iter()
                .filter(|one| !one.durable)
                .map(|one| job(one, 200)),
        ),
        section(
            "Background work that ends with this window",
            snapshot.body.background.iter().map(|work| line(work, 200)),
        ),
        section(
            "On a branch, and still on disk",
            branch_rows(&saved.on_branches, or_blank(&snapshot.chat))
        ),
        (!files.is_empty()).then(|| format!(
            "Uncommitted files, which stay on disk: {}.",
            some_of(&files, 15)
        )),
        section(
            "Parked work, which the handoff passes on",
            saved.parked.iter().map(parked_row)
        ),
        gh::pull_requests(report),
        finished.map(|worktree| {
            format!(
                "This worktree is finished and {}: git worktree remove {}",
                reasons::safe_to_remove(worktree),
                shell_word(worktree.path.as_str())
            )
        }),
        if saved.exiting {
            "It is safe to close; the window will do so after this answer."
        } else {
            "It is safe to close this window."
        },
    ]
}
