//! `jkz pr`: commit to a branch, push it, and open or update its pull request.

mod base;
mod branch;
mod description;
mod remote;
mod request;
mod review;
mod saved;

use super::commit::sent_lines::place_of;
use super::commit::{Choice, CommitOptions, commit, no_message};
use crate::cli::command::{Command, Invocation};
use crate::context::Context;
use crate::forge::gate::{Gate, refuse_bad_settings};
use crate::forge::gh::{PullRequest, Said};
use crate::mcp::tool::{Tool, ToolEntry};
use crate::outcome::Outcome;
use crate::remote::{Upstream, branch_there};
use crate::shell::shell_word;
use crate::text::{Text, lines};
use crate::words::phrases::on_branch;
use base::{base_name, has_landed, refuse_unpushed_base, starting_point};
use jkz_proto::reply::{OwnBranches, Published};
use jkz_proto::request::{self as ask, NotePublished};
use jkz_proto::{CommitId, Failure, Result};
use remote::Remote;
use request::{Publishing, Wanted};
use review::Review;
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
    const ABOUT: &str = "Put this chat's changes on a branch, push it, and open its pull request";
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
        let mut notes = Vec::new();
        let existing = self.follow_forge(&remote, &own, known, &mut notes)?;
        let outcome = self.commit_and_publish(&remote, &gate, existing);
        // The branch and the checkout have followed the forge, whatever has come of the rest.
        match outcome {
            Ok(outcome) => Ok(Outcome {
                text: lines![Text::lines(notes), outcome.text],
                ..outcome
            }),
            Err(failure) => Err(Failure {
                message: [vec![failure.message.clone()], notes].concat().join("\n"),
                ..failure
            }),
        }
    }
}

/// A branch that the work goes on with.
struct Existing {
    branch: String,
    pull_request: Said<Option<PullRequest>>,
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

    /// None if the work needs a new branch.
    fn follow_forge(
        &mut self,
        remote: &Remote,
        own: &OwnBranches,
        known: Option<String>,
        notes: &mut Vec<String>,
    ) -> Result<Option<Existing>> {
        let Some(branch) = known else { return Ok(None) };
        let Some(review) = Review::ask(remote, &branch, own.published.get(&branch))? else {
            return Ok(None);
        };
        let there = on_branch(&place_of(own, &branch));
        if let Some(merged) = review.merged() {
            let published = Published {
                is_merged: true,
                ..record_of(own, &branch, &merged)
            };
            remote.context.ask(NotePublished {
                branch: branch.clone(),
                published,
            })?;
            notes.push(format!("Your work {there} has been merged, so new work gets a new branch. `jkz pull` brings the merge here."));
            self.branch = self
                .branch
                .take()
                .map(|named| remote.reader.git().free_branch(&named));
            return Ok(None);
        }
        if self.branch.is_none() {
            if review.is("CLOSED") {
                return Err(Failure::no(format!("nothing was committed, since your work {there} was closed without a merge"))
                    .hint(format!("ask the user. `--branch {}` offers it again, and a new name gives later work a pull request of its own", shell_word(&branch))));
            }
            branch::refuse_unrelated(remote.context, remote.reader, own, &branch)?;
        }
        notes.extend(review.follow(own)?);
        let pull_request = review.pull_request;
        Ok(Some(Existing {
            branch,
            pull_request,
        }))
    }

    fn commit_and_publish(
        self,
        remote: &Remote,
        gate: &Gate,
        existing: Option<Existing>,
    ) -> Result<Outcome> {
        let (context, git) = (remote.context, remote.reader.git());
        let own = context.ask(ask::OwnBranches {})?;
        let saved = Saved::of(
            context.ask(ask::Purpose {})?,
            &own,
            existing.as_ref().map(|known| known.branch.as_str()),
        );
        let message = self
            .message
            .clone()
            .or(self.title.clone())
            .unwrap_or_else(|| gate.cleaned(&saved.subject()));
        let may_be_done = existing.is_some();
        let (branch, found) = match existing {
            Some(Existing {
                branch,
                pull_request,
            }) => (branch, Some(pull_request)),
            None => (
                self.branch
                    .or_else(|| {
                        branch::new_name(remote.reader, &own, &message, |text| gate.cleaned(text))
                    })
                    .ok_or_else(no_message)?,
                None,
            ),
        };
        let earlier_base = base_name(git, &own, &branch);
        let options = CommitOptions {
            message,
            choice: self.choice,
            branch: Some(branch.clone()),
            base: self
                .base
                .as_deref()
                .map(|base| starting_point(remote, base))
                .transpose()?,
            base_has_landed: earlier_base
                .as_ref()
                .filter(|_| self.base.is_none())
                .map_or(Ok(false), |lower| has_landed(remote, lower))?,
            may_be_done,
            is_for_a_pull_request: true,
        };
        let mut outcome = commit(context, &options)?;
        outcome.json["url"] = json!(null);
        if outcome.no {
            return Ok(outcome);
        }

        let own = context.ask(ask::OwnBranches {})?;
        let own_base = options
            .base
            .as_deref()
            .and_then(|given| branch_there(git, given))
            .or_else(|| base_name(git, &own, &branch));
        refuse_unpushed_base(git, &own, own_base.as_deref())?;
        let pushed = remote.push(gate, &branch)?;
        let mut record = record_of(&own, &branch, &pushed.tip);
        record.saved.extend(saved.fingerprints());
        record.saved.sort_unstable();
        record.saved.dedup();

        let found = found.unwrap_or_else(|| remote.on_github(&branch).pull_request());
        let base_there = found
            .iter()
            .flatten()
            .find(|open| open.state == "OPEN" && !open.base.is_empty())
            .map(|open| remote.base_called(&open.base));
        // A base that a person has chosen on the forge stays.
        let base = match base_there.clone() {
            Some(base) if self.base.is_none() && own_base == earlier_base => Some(base),
            _ => own_base
                .map(|name| remote.base_called(&name))
                .or(remote.target.clone()),
        };
        if let Some(base) = base
            .as_ref()
            .filter(|base| remote.target.as_ref() != Some(base))
        {
            remote.fetch(base)?;
        }
        let wanted = Wanted {
            branch: &branch,
            title: self.title.as_deref(),
            body: self.body.as_deref(),
            message: self.message.as_deref(),
            decisions: gate.cleaned_record(&saved.decisions)?,
            base: base.as_ref(),
            draft: self.draft,
        };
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
        let moved_from = |base: &Upstream| {
            base::left_of_earlier_base(
                git,
                base,
                base_there.as_ref().filter(|_| self.base.is_some())?,
                &pushed.tip,
            )
        };
        let text = lines![
            outcome.text,
            pushed.is_mended.then_some(
                "Unpushed commits had a secret or a local path, so they were made anew without it."
            ),
            report.text,
(!may_be_done).then_some("Your lines stay in the checkout, which has not switched. `jkz git` now works on the new branch."), base.as_ref().and_then(moved_from),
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

/// The branch's record, once the remote has had the commit `pushed`.
fn record_of(own: &OwnBranches, branch: &str, pushed: &CommitId) -> Published {
    let (pushed, is_merged) = (pushed.clone(), false);
    match own.published.get(branch).cloned() {
        Some(known) => Published {
            pushed,
            is_merged,
            ..known
        },
        None => Published {
            pushed,
            is_merged,
            pull_request: None,
            text: String::new(),
            is_given: false,
            saved: Vec::new(),
        },
    }
}
