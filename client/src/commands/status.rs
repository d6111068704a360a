//! `jkz status`.

use crate::cli::command::{Command, Invocation};
use crate::commands::shared::gh;
use crate::commands::shared::typed::issue_number;
use crate::context::Context;
use crate::outcome::Outcome;
use crate::text::{Style, Text, lines};
use crate::words::chats::{chat_table, claim_row, conflict, cron_row, overlap_row};
use crate::words::handoffs::candidate;
use crate::words::phrases::section;
use crate::words::table::table;
use jkz_proto::Result;
use jkz_proto::request::Op;
use jkz_proto::view::{Moment, Overview, Worktree};
use serde_json::json;
use std::process::ExitCode;

#[derive(clap::Args)]
pub struct Arguments {
    #[arg(value_parser = issue_number)]
    issue: Option<u64>,
}

impl Command for Arguments {
    const NAME: &str = "status";
    const ABOUT: &str = "Show the whole project once, or the history of one issue";
    const EXAMPLES: &[&str] = &["status", "status 42"];

    fn run(self, invocation: &Invocation) -> Result<ExitCode> {
        invocation.in_project(|context| status(context, self.issue))
    }
}

pub fn status(context: &Context, issue: Option<u64>) -> Result<Outcome> {
    if let Some(issue) = issue {
        let moments: Vec<Moment> = context.ask(Op::History { issue })?;
        return Ok(Outcome::new(history(issue, &moments), json!({ "issue": issue, "history": moments })));
    }
    std::thread::scope(|scope| {
        let asking_github = scope.spawn(|| context.git().map(|git| gh::report(&git)).unwrap_or_default());
        let overview: Overview = context.ask(Op::Overview)?;
        let worktrees: Vec<Worktree> = context.ask(Op::Worktrees { only_own: false })?;
        let report = asking_github.join().unwrap_or_default();
        let mut json = json!(overview);
        json["worktrees"] = json!(worktrees);
        json["pull_requests"] = json!(report.pull_requests);
        Ok(Outcome::new(picture(&overview, &worktrees, &report), json))
    })
}

fn picture(overview: &Overview, worktrees: &[Worktree], report: &gh::Report) -> Text {
    let worktree = |one: &Worktree| {
        [
            one.path.clone(),
            one.branch.clone().unwrap_or_else(|| "(detached)".into()),
            one.reason.clone().unwrap_or_else(|| "safe to remove".into()),
        ]
    };
    lines![
        chat_table(&overview.chats),
        section("Overlaps", overview.overlaps.iter().map(overlap_row)),
        section("Predicted conflicts", overview.conflicts.iter().map(conflict)),
        section("Claims", overview.claims.iter().map(claim_row)),
        section("Crons", overview.crons.iter().map(cron_row)),
        section("Waiting snapshots", overview.snapshots.iter().map(candidate)),
        section(
            "Worktrees",
            (worktrees.len() > 1).then(|| table(["PATH", "BRANCH", "STATE"], worktrees.iter().map(worktree))),
        ),
        gh::pull_requests(report),
    ]
}

fn history(issue: u64, moments: &[Moment]) -> Text {
    if moments.is_empty() {
        return format!("No chat has held issue {issue}.").into();
    }
    let row = |moment: &Moment| {
        [
            moment.at.local().format("%Y-%m-%d %H:%M").to_string(),
            moment.event.clone(),
            moment.chat.clone(),
            moment.detail.clone(),
        ]
    };
    let heading = Text::styled(Style::Heading, format!("Issue {issue}:"));
    lines![heading, table(["WHEN", "WHAT", "CHAT", "DETAIL"], moments.iter().map(row))]
}
