//! `jkz log`.

use crate::cli::command::{Command, Invocation};
use crate::cli::complete;
use crate::context::Context;
use crate::import::dates;
use crate::outcome::Outcome;
use crate::text::{Text, lines};
use crate::words::day;
use crate::words::phrases::{quote, section};
use crate::words::table::table;
use clap_complete::ArgValueCandidates;
use jkz_proto::reply::{Entry, LineOfWork};
use jkz_proto::time::DAY;
use jkz_proto::{Result, Time, request};
use serde_json::json;
use std::process::ExitCode;

#[derive(clap::Args)]
pub struct Arguments {
    /// From this time on, in place of the last day of work, such as `2h`, `yesterday` or `2026-02-10 14:00`
    #[arg(long, value_name = "TIME", value_parser = dates::since)]
    since: Option<Time>,
    /// Only this chat's, or those of `user`
    #[arg(long, add = ArgValueCandidates::new(complete::chats))]
    chat: Option<String>,
}

impl Command for Arguments {
    const NAME: &str = "log";
    const ABOUT: &str = "Tell what the chats have done, with the ids to undo it";
    const EXAMPLES: &[&str] = &["log", "log --since 2h --chat user"];

    fn run(self, invocation: &Invocation) -> Result<ExitCode> {
        invocation.in_project(|context| log(context, self.since, self.chat))
    }
}

pub fn log(context: &Context, since: Option<Time>, chat: Option<String>) -> Result<Outcome> {
    let mut day = context.ask(request::Log { since, chat })?;
    let json = json!(day);
    let Some(last) = day.entries.last().map(|entry| entry.at) else {
        return Ok(Outcome::new("Nothing is logged.", json));
    };
    let all = day.entries.len();
    day.entries
        .retain(|entry| since.is_some() || last.since(entry.at) < DAY);
    let earlier =
        (day.entries.len() < all).then_some("There is more from earlier days: try `--since 7d`.");
    let lines_of_work = Text::lines(
        day.lines
            .iter()
            .map(|line| line_of_work(line, &day.entries)),
    );
    Ok(Outcome::new(lines![lines_of_work, earlier], json))
}

fn line_of_work(work: &LineOfWork, entries: &[Entry]) -> Text {
    let entries = Vec::from_iter(
        entries
            .iter()
            .filter(|entry| work.sessions.contains(&entry.session)),
    );
    let mut names = Vec::from_iter(entries.iter().map(|entry| day::name(entry)));
    names.dedup();
    if names.is_empty() {
        return Text::default();
    }
    let row = |run: &[&Entry]| {
        let entry = run[run.len() - 1];
        let chat = if names.len() > 1 {
            day::name(entry)
        } else {
            String::new()
        };
        [
            day::when(entry).into(),
            chat.into(),
            day::kind(entry),
            entry.id.clone().into(),
            day::detail(run).into(),
        ]
    };
    let rows = entries
        .chunk_by(|one, next| day::repeats(one, next))
        .map(row);
    let task = (!work.task.is_empty()).then(|| format!(" ({})", quote(&work.task, 80)));
    let heading = format!("{}{}", names.join(", then "), task.unwrap_or_default());
    section(
        &heading,
        [table(["WHEN", "WHO", "WHAT", "ID", "DETAIL"], rows)],
    )
}
