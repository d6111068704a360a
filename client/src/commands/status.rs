//! `jkz status`.

use crate::cli::command::{Command, Invocation};
use crate::cli::typed::issue_number;
use crate::context::Context;
use crate::desk;
use crate::forge::gh;
use crate::outcome::Outcome;
use crate::text::{Style, Text, lines};
use crate::words::chats::{claim_row, conflict, cron_row, overlap_row, users_files};
use crate::words::handoffs::candidate;
use crate::words::operations::parked_row;
use crate::words::phrases::branch_rows;
use crate::words::phrases::{or_blank, section};
use crate::words::reader;
use crate::words::reasons;
use crate::words::table::table;
use jkz_proto::reply::{Moment, Overview, Worktree};
use jkz_proto::{Result, request};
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
        let moments = context.ask(request::History { issue })?;
        return Ok(Outcome::new(
            history(issue, &moments),
            json!({ "issue": issue, "history": moments }),
        ));
    }
    std::thread::scope(|scope| {
        let asking_github = scope.spawn(|| {
            context
                .git()
                .map(|git| gh::report(&git))
                .unwrap_or_default()
        });
        let overview = context.ask(request::Overview {})?;
        let worktrees = context.ask(request::Worktrees { only_own: false })?;
        let report = asking_github.join().unwrap_or_default();
        let mut json = json!(overview);
        json["worktrees"] = worktrees.iter().map(reasons::worktree_json).collect();
        json["pull_requests"] = json!(report.pull_requests);
        Ok(Outcome::new(picture(&overview, &worktrees, &report), json))
    })
}

fn picture(overview: &Overview, worktrees: &[Worktree], report: &gh::Report) -> Text {
    let worktree = |one: &Worktree| {
        [
            one.path.to_string(),
            one.branch.clone().unwrap_or_else(|| "(detached)".into()),
            reasons::still_needed(one).unwrap_or_else(|| reasons::safe_to_remove(one)),
        ]
    };
    lines![
        desk::chats(&overview.chats, &overview.crashed),
        section(
            "On a branch, and still on disk",
            overview
                .chats
                .iter()
                .flat_map(|chat| branch_rows(&chat.on_branches, chat.name.as_str()))
        ),
        section(
            reader::either("The user's", "Yours"),
            users_files(&overview.yours)
        ),
        section("Overlaps", overview.overlaps.iter().map(overlap_row)),
        section(
            "Predicted conflicts",
            overview.conflicts.iter().map(conflict)
        ),
        section("Claims", overview.claims.iter().map(claim_row)),
        section("Crons", overview.crons.iter().map(cron_row)),
        section("Parked", overview.parked.iter().map(parked_row)),
        section("Waiting handoffs", overview.snapshots.iter().map(candidate)),
        section(
            "Worktrees",
            (worktrees.len() > 1)
                .then(|| table(["PATH", "BRANCH", "STATE"], worktrees.iter().map(worktree))),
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
            jkz_proto::json::words(&json!(moment.event)),
            or_blank(&moment.chat).to_owned(),
            moment.detail.clone(),
        ]
    };
    let heading = Text::styled(Style::Heading, format!("Issue {issue}:"));
    lines![
        heading,
        table(["WHEN", "WHAT", "CHAT", "DETAIL"], moments.iter().map(row))
    ]
}
