//! `jkz pr`: commit to a branch, push it, and open or update its pull request.

mod base;
mod branch;
mod description;
mod following;
mod remote;
mod request;
mod review;
mod saved;

use super::commit::{Choice, CommitOptions, commit, no_message};
use crate::cli::command::{Command, Invocation};
use crate::context::Context;
use crate::forge::gate::{Gate, refuse_bad_settings};
use crate::mcp::tool::{Tool, ToolEntry};
use crate::outcome::Outcome;
use crate::remote::branch_there;
use crate::text::{Text, lines};
use base::{base_name, has_landed, refuse_unpushed_base, starting_point};
use following::{Following, Next, record_of};
use jkz_proto::request::{self as ask, NotePublished};
use jkz_proto::{Failure, Result};
use remote::Remote;
use request::{Publishing, Wanted};
use saved::Saved;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;
use std::process::ExitCode;

#[derive(clap::Args, Deserialize, JsonSchema)]
pub struct Arguments {
    /// The commit's message. Without it, the title or the saved summary
    #[arg(short, long, allow_hyphen_values = true)]
    message: Option<String>,
    /// The pull request's title. A new one otherwise has the message's first line
    #[arg(long, allow_hyphen_values = true)]
    title: Option<String>,
    /// Its description, in place of the commits' messages and the saved decisions
    #[arg(long, allow_hyphen_values = true)]
    body: Option<String>,
    /// Without it, the chat's last branch, or a new one
    #[arg(long, value_name = "NAME")]
    branch: Option<String>,
    /// The branch to merge into, in place of the upstream
    #[arg(long, value_name = "REF")]
    base: Option<String>,
    /// Open it as a draft
    #[arg(long)]
    draft: bool,
    #[command(flatten)]
    #[serde(flatten)]
    choice: Choice,
    /// From a terminal: push code that looks like it holds a secret
    #[arg(long)]
    #[serde(skip)]
    allow_secrets: bool,
}

impl Command for Arguments {
    const NAME: &str = "pr";
    const ABOUT: &str = "Put a chat's changes on a branch, and open its pull request with gh";
    const EXAMPLES: &[&str] = &[
        "pr -m \"Round tax once\"",
        "pr --title \"Round tax once\" --body \"Closes #42\" --draft",
    ];
    const TOOLS: &[ToolEntry] = &[ToolEntry::of::<Self>()];

    fn run(self, invocation: &Invocation) -> Result<ExitCode> {
        invocation.in_project(|context| self.call(context))
    }
}

impl Tool for Arguments {
    const NAME: &str = "pr";
    const DESCRIPTION: &str = "Commit your own changes to a branch with no switch, push it, and open or update its pull request. Without a body, the description has the commits' messages and your saved decisions.";

    fn call(mut self, context: &Context) -> Result<Outcome> {
        refuse_bad_settings(context)?;
        let (reader, own) = (context.reader()?, context.ask(ask::OwnBranches {})?);
        let gate = Gate::new(context, "pr", "").overruled_if(self.allow_secrets, context)?;
        self.pass(&gate)?;
        let known = self.branch.clone().map_or_else(
            || branch::in_hand(context, &reader, &own),
            |named| Ok(Some(named)),
        )?;
        let remote = Remote::ask(context, &reader, known.as_deref())?;
        let mut following = Following {
            remote: &remote,
            notes: Vec::new(),
        };
        let outcome = following
            .all(known, self.branch.is_some())
            .and_then(|next| self.commit_and_publish(&remote, &gate, next));
        // The branches and the checkout have followed the forge, whatever has come of the rest.
        match outcome {
            Ok(outcome) => Ok(Outcome {
                text: lines![Text::lines(following.notes), outcome.text],
                ..outcome
            }),
            Err(failure) => Err(Failure {
                message: [vec![failure.message.clone()], following.notes]
                    .concat()
                    .join("\n"),
                ..failure
            }),
        }
    }
}

impl Arguments {
    fn pass(&mut self, gate: &Gate) -> Result<()> {
        for (what, text) in [
            ("the message", &mut self.message),
            ("the title", &mut self.title),
            ("the body", &mut self.body),
            ("the branch's name", &mut self.branch),
        ] {
            *text = text
                .take()
                .filter(|text| !text.trim().is_empty())
                .map(|text| gate.given(what, &text))
                .transpose()?;
        }
        Ok(())
    }

    fn commit_and_publish(&self, remote: &Remote, gate: &Gate, next: Next) -> Result<Outcome> {
        let (context, git) = (remote.context, remote.reader.git());
        let own = context.ask(ask::OwnBranches {})?;
        let saved = Saved::of(context.ask(ask::Purpose {})?, &own, next.branch.as_deref());
        let message = self
            .message
            .clone()
            .or(self.title.clone())
            .unwrap_or_else(|| gate.cleaned(&saved.subject()));
        let branch = next
            .branch
            .or_else(|| branch::new_name(remote.reader, &own, &message, |text| gate.cleaned(text)))
            .ok_or_else(no_message)?;

        let lower = base_name(git, &own, &branch).filter(|_| self.base.is_none());
        let base_has_landed = lower.map_or(Ok(false), |lower| has_landed(remote, &lower))?;
        let by_a_person = base::chosen_on_forge(remote, &own, &branch, next.pull_request.as_ref())
            .filter(|_| !base_has_landed);
        let base = self.base.clone().or(by_a_person);
        refuse_unpushed_base(git, &own, base.as_deref())?;
        let options = CommitOptions {
            message,
            choice: self.choice.clone(),
            branch: Some(branch.clone()),
            base: base.map(|base| starting_point(remote, &base)).transpose()?,
            base_has_landed,
            may_be_done: next.pull_request.is_some(),
            is_for_a_pull_request: true,
        };
        let mut outcome = commit(context, &options)?;
        outcome.json["url"] = json!(null);
        if outcome.no {
            return Ok(outcome);
        }
        let own = context.ask(ask::OwnBranches {})?;
        let named_base = options
            .base
            .as_deref()
            .and_then(|given| branch_there(git, given))
            .or_else(|| base_name(git, &own, &branch));
        refuse_unpushed_base(git, &own, named_base.as_deref())?;
        let pushed = remote.push(gate, &branch)?;
        let base = base::on_forge(remote, named_base)?;
        let wanted = Wanted {
            branch: &branch,
            title: self.title.as_deref(),
            body: self.body.as_deref(),
            message: self.message.as_deref(),
            decisions: gate.cleaned_record(&saved.decisions)?,
            base: base.as_ref(),
            draft: self.draft,
        };
        let mut record = record_of(&own, &branch, &pushed.tip);
        record.saved.extend(saved.fingerprints());
        let earlier_base = record
            .base
            .as_ref()
            .filter(|_| self.base.is_some())
            .map(|name| remote.base_called(name));
        let found = next
            .pull_request
            .unwrap_or_else(|| remote.on_github(&branch).pull_request());
        let report = Publishing {
            remote,
            gate,
            wanted,
            pushed: &pushed,
            record: &mut record,
        }
        .publish(found)?;
        context.ask(NotePublished {
            branch,
            published: record,
        })?;

        let conflicts = base
            .as_ref()
            .map(|base| base::conflicts(git, base, &pushed.tip))
            .unwrap_or_default();
        let text =
            lines![
                outcome.text,
                pushed
                    .is_mended
                    .then_some("Unpushed commits had a secret or a local path, so they were made anew without it."),
                report.text,
                (!options.may_be_done)
                    .then_some("Your lines stay in the checkout, which has not switched. `jkz git` now works on the new branch."),
                base.as_ref().zip(earlier_base).and_then(|(base, earlier)| {
                    base::left_of_earlier_base(git, base, &earlier, &pushed.tip)
                }),
                base.as_ref()
                    .and_then(|base| base::how_to_settle(base, &conflicts)),
            ];
        if pushed.is_mended {
            outcome.json["commit"] = json!(pushed.tip);
        }
        outcome.json["url"] = json!(report.url);
        outcome.json["link"] = json!(pushed.link);
        outcome.json["conflicts"] = json!(conflicts);
        Ok(Outcome { text, ..outcome }.no_if(report.falls_short))
    }
}
