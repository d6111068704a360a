//! `jkz load`.

use crate::cli::command::{Command, Invocation};
use crate::cli::complete;
use crate::cli::typed::joined;
use crate::context::Context;
use crate::handoffs::context_file;
use crate::handoffs::found::offer;
use crate::import::Found;
use crate::mcp::tool::{Tool, ToolEntry};
use crate::outcome::Outcome;
use crate::shell::shell_word;
use crate::text::lines;
use crate::words::handoffs::cut_turn;
use clap_complete::ArgValueCandidates;
use from_remote::RemoteOptions;
use jkz_proto::{Result, request};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value, json};
use std::path::Path;
use std::process::ExitCode;

mod findings;
mod from_remote;
mod wording;

/// Each side of a turn is cut to this length.
const TURN_CHARS: usize = 240;

#[derive(clap::Args)]
pub struct Arguments {
    /// A token, a chat, another project's folder, or words to search for
    #[arg(value_name = "TOKEN|CHAT|DIR|WORDS", add = ArgValueCandidates::new(complete::tokens))]
    target: Vec<String>,
    /// Show all of it, and every commit since
    #[arg(long)]
    verbose: bool,
    /// Only look: pick nothing up
    #[arg(long, conflicts_with = "clear")]
    no_restore: bool,
    /// Retire the handoff after loading it
    #[arg(long)]
    clear: bool,
    /// Load it even if it is over 7 days old
    #[arg(long)]
    force: bool,
    /// Merge the changes that were sent with it from another machine
    #[arg(long, conflicts_with = "no_restore")]
    code: bool,
    /// Look for it on this remote
    #[arg(long, value_name = "NAME")]
    remote: Option<String>,
}

impl Command for Arguments {
    const NAME: &str = "load";
    const ABOUT: &str = "Load a handoff, checked against the present";
    const EXAMPLES: &[&str] = &[
        "load",
        "load round-coupon-heron",
        "load tax rounding",
        "load ../other-project",
    ];
    const TOOLS: &[ToolEntry] = &[
        ToolEntry::of::<LoadTool>(),
        ToolEntry::of::<ReadTool>(),
        ToolEntry::of::<CodeTool>(),
        ToolEntry::of::<LoadProjectTool>(),
    ];

    fn run(self, invocation: &Invocation) -> Result<ExitCode> {
        let options = request::Load {
            target: joined(&self.target),
            verbose: self.verbose,
            look_only: self.no_restore,
            clear: self.clear,
            force: self.force,
            ..request::Load::default()
        };
        let remote_options = RemoteOptions {
            code: self.code,
            remote: self.remote,
        };
        let is_plain = !remote_options.code && remote_options.remote.is_none();
        invocation.in_project(|context| {
            if is_plain {
                load_anywhere(context, options)
            } else {
                load_with(context, options, &remote_options)
            }
        })
    }
}

#[derive(Deserialize, JsonSchema)]
struct LoadTool {
    load_token: Option<String>,
    query: Option<String>,
    verbose: bool,
    no_restore: bool,
    clear: bool,
    force: bool,
}

impl LoadTool {
    fn options(self) -> request::Load {
        request::Load {
            search: self.load_token.is_none() && self.query.is_some(),
            target: self.load_token.or(self.query),
            saved_in: None,
            verbose: self.verbose,
            look_only: self.no_restore,
            clear: self.clear,
            force: self.force,
        }
    }
}

impl Tool for LoadTool {
    const NAME: &str = "load_handoff";
    const DESCRIPTION: &str = "Take over a handoff: by load_token, by query words, or the newest. If it lists candidates, the user chooses.";
    const ALWAYS_LOADED: bool = true;
    const GRANTED: bool = true;

    fn call(self, context: &Context) -> Result<Outcome> {
        load(context, self.options())
    }
}

/// A host in plan mode asks before any tool that is not read-only.
#[derive(Deserialize, JsonSchema)]
struct ReadTool {
    load_token: Option<String>,
    query: Option<String>,
    verbose: bool,
    force: bool,
}

impl Tool for ReadTool {
    const NAME: &str = "read_handoff";
    const DESCRIPTION: &str =
        "Read a handoff as load_handoff shows it, and take nothing over. For plan mode.";
    const READ_ONLY: bool = true;
    const GRANTED: bool = true;

    fn call(self, context: &Context) -> Result<Outcome> {
        let Self {
            load_token,
            query,
            verbose,
            force,
        } = self;
        LoadTool {
            load_token,
            query,
            verbose,
            force,
            no_restore: true,
            clear: false,
        }
        .call(context)
    }
}

/// Unlike a plain load it changes files, so the host asks first.
#[derive(Deserialize, JsonSchema)]
struct CodeTool {
    load_token: String,
    remote: Option<String>,
}

impl Tool for CodeTool {
    const NAME: &str = "load_code";
    const DESCRIPTION: &str =
        "Load a handoff that another machine sent, and merge its code into this checkout as yours.";

    fn call(self, context: &Context) -> Result<Outcome> {
        let options = request::Load {
            target: Some(self.load_token),
            ..request::Load::default()
        };
        load_with(
            context,
            options,
            &RemoteOptions {
                code: true,
                remote: self.remote,
            },
        )
    }
}

#[derive(Deserialize, JsonSchema)]
struct LoadProjectTool {
    dir: String,
    load_token: Option<String>,
    /// The other fields of `load_handoff` work too, and are left out of the schema.
    #[serde(flatten)]
    #[schemars(skip)]
    other: Map<String, Value>,
}

impl Tool for LoadProjectTool {
    const NAME: &str = "load_project";
    const DESCRIPTION: &str =
        "Read the newest handoff of another project, or the one with load_token.";
    const READ_ONLY: bool = true;

    fn call(self, context: &Context) -> Result<Outcome> {
        let choice = LoadTool {
            load_token: self.load_token,
            ..LoadTool::read(self.other.into())?
        };
        load_project(context, self.dir.as_ref(), choice.options())
    }
}

/// Like [`load`], where the target may also be the folder of another project or worktree.
fn load_anywhere(context: &Context, options: request::Load) -> Result<Outcome> {
    let Some(typed) = &options.target else {
        return load(context, options);
    };
    let dir = context.cwd.join(typed);
    let Ok(other) = Context::new(&dir, context.caller.session.clone()) else {
        return load(context, options);
    };
    if other.project.state != context.project.state {
        return load_project(
            context,
            &dir,
            request::Load {
                target: None,
                ..options
            },
        );
    }
    // A plain word that happens to name a folder of this worktree is a word to search for.
    let means_folder = typed.contains('/')
        || typed.starts_with('.')
        || other.project.worktree != context.project.worktree;
    if means_folder && other.project.worktree == other.cwd {
        return load(
            context,
            request::Load {
                target: None,
                saved_in: Some(other.caller.worktree),
                ..options
            },
        );
    }
    load(context, options)
}

/// Reads another project's snapshot, and takes nothing over.
fn load_project(context: &Context, dir: &Path, options: request::Load) -> Result<Outcome> {
    let other = Context::anonymous(&context.cwd.join(dir))?;
    let mut outcome = load(
        &other,
        request::Load {
            look_only: true,
            clear: false,
            ..options
        },
    )?;
    let dir = shell_word(other.caller.worktree.as_str());
    let origin = format!(
        "From another project, {dir}. Its paths are relative to that, and `jkz -C {dir} load TOKEN` reads its other handoffs."
    );
    outcome.text = lines![origin, outcome.text];
    Ok(outcome)
}

fn load(context: &Context, options: request::Load) -> Result<Outcome> {
    load_with(context, options, &RemoteOptions::default())
}

fn load_with(
    context: &Context,
    options: request::Load,
    remote_options: &RemoteOptions,
) -> Result<Outcome> {
    let of_imports = offer(context, Found::saves_in(&context.project.worktree));
    let verbose = options.verbose;
    let (mut load, arrival) = from_remote::load(context, options, remote_options)?;
    for turn in &mut load.turns {
        cut_turn(turn, TURN_CHARS);
    }
    let warnings: Vec<String> = load
        .cautions
        .iter()
        .map(findings::caution)
        .chain(of_imports)
        .chain(arrival.warnings.clone())
        .collect();
    let mut json = findings::to_json(&load, &warnings);
    if load.snapshot.is_some() || !load.candidates.is_empty() {
        if let Some(merged) = &arrival.merged {
            json["merged"] = json!(merged);
        }
        let code = load
            .snapshot
            .as_ref()
            .and_then(|snapshot| from_remote::about_code(snapshot, &arrival));
        return Ok(Outcome::new(
            lines![wording::load(context.host, &load, &warnings, verbose), code],
            json,
        )
        .no_if(!load.candidates.is_empty()));
    }
    let left_behind = context_file::read(context);
    json["context"] = json!(left_behind);
    let text = match &left_behind {
        Some(text) => wording::context_file(text),
        None => format!(
            "There is no handoff to load here. `{}` in a chat, or `jkz save \"a note\"` here, makes a handoff. `jkz fetch` lists those from other machines.",
            context.host.profile().typed("save")
        ),
    };
    Ok(Outcome::new(text, json)
        .no_if(left_behind.is_none())
        .with_warnings(warnings))
}
