//! What a command is, and the grammar that a list of commands makes.

use super::{complete, output};
use crate::context::Context;
use crate::full_disk;
use crate::hosts;
use crate::mcp::tool::ToolEntry;
use crate::outcome::Outcome;
use crate::terminal::progress;
use crate::words::reader;
use clap::{ArgMatches, Args};
use clap_complete::ArgValueCandidates;
use jkz_proto::version::release;
use jkz_proto::{Failure, Result, SessionId};
use jkz_system::settings::Settings;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

/// A command's arguments, with its help and its work. The type has no doc comment: clap would show it as help.
pub trait Command: Args {
    const NAME: &str;
    /// Its line in the help. `{host}` stands for the default host's name.
    const ABOUT: &str;
    /// Command lines, without the leading `jkz`.
    const EXAMPLES: &[&str];
    const TOOLS: &[ToolEntry] = &[];

    fn run(self, invocation: &Invocation) -> Result<ExitCode>;
}

/// One item in the list of commands.
pub struct Registration {
    /// In the help, the commands that follow stand under this.
    heading: Option<&'static str>,
    subcommand: Option<Subcommand>,
    tools: &'static [ToolEntry],
}

struct Subcommand {
    name: &'static str,
    about: &'static str,
    /// Adds the arguments and examples. clap calls it only for the command that was typed.
    define: fn(clap::Command) -> clap::Command,
    run: fn(&ArgMatches, &Invocation) -> Result<ExitCode>,
}

impl Registration {
    pub const fn of<C: Command>() -> Self {
        let subcommand = Subcommand {
            name: C::NAME,
            about: C::ABOUT,
            define: |command| C::augment_args(command).after_help(examples(C::EXAMPLES)),
            run: |matches, invocation| {
                C::from_arg_matches(matches)
                    .map_err(misread)?
                    .run(invocation)
            },
        };
        Self {
            heading: None,
            subcommand: Some(subcommand),
            tools: C::TOOLS,
        }
    }

    /// MCP tools that have no command of their own.
    pub const fn of_tools(tools: &'static [ToolEntry]) -> Self {
        Self {
            heading: None,
            subcommand: None,
            tools,
        }
    }

    pub const fn heading(heading: &'static str) -> Self {
        Self {
            heading: Some(heading),
            subcommand: None,
            tools: &[],
        }
    }
}

pub fn tools(commands: &'static [Registration]) -> impl Iterator<Item = &'static ToolEntry> {
    commands.iter().flat_map(|command| command.tools)
}

fn subcommands(commands: &[Registration]) -> impl Iterator<Item = &Subcommand> {
    commands
        .iter()
        .filter_map(|command| command.subcommand.as_ref())
}

fn examples(lines: &[&str]) -> String {
    format!("Examples:\n  jkz {}", lines.join("\n  jkz "))
}

fn misread(cause: clap::Error) -> Failure {
    Failure::usage(cause.to_string())
}

#[derive(Args)]
pub struct Options {
    /// Act as this chat: its session id, or a live chat's name
    #[arg(long, global = true, value_name = "ID", add = ArgValueCandidates::new(complete::chats), help_heading = "Global options")]
    session: Option<String>,
    /// Print one JSON object
    #[arg(long, global = true, help_heading = "Global options")]
    pub json: bool,
    /// Run as if started in this folder
    #[arg(
        short = 'C',
        global = true,
        value_name = "DIR",
        help_heading = "Global options"
    )]
    dir: Option<PathBuf>,
}

/// The commands under their headings, which clap has no place for.
fn by_job<'a>(commands: impl Iterator<Item = &'a Registration>, width: usize) -> String {
    let host = hosts::default().profile().title;
    let row = |item: &Registration| match (item.heading, &item.subcommand) {
        (Some(heading), _) => format!("\n{heading}:\n"),
        (_, Some(command)) => format!(
            "  {:<width$} {}\n",
            command.name,
            command.about.replace("{host}", host)
        ),
        _ => String::new(),
    };
    commands.map(row).collect()
}

/// With every command and option in its help.
pub fn whole_grammar(commands: &[Registration]) -> clap::Command {
    let exit_codes =
        "Exit codes: 0 yes or done; 1 no, or a choice is needed; 2 wrong usage; 3 failure.";
    let listed = by_job(commands.iter(), 19);
    grammar(commands)
        .help_template(format!(
            "{{about}}\n\n{{usage-heading}} {{usage}}\n{listed}\nOptions:\n{{options}}{{after-help}}"
        ))
        .after_help(format!(
            "{}\n\n{exit_codes}",
            examples(&["demo", "chat", "list", "help restore"])
        ))
}

/// Its help fits one screen, with the commands under the first heading.
pub fn grammar(commands: &[Registration]) -> clap::Command {
    let host = hosts::default().profile().title;
    let everyday = commands
        .iter()
        .skip(1)
        .take_while(|item| item.heading.is_none());
    let more = "`jkz help COMMAND` explains one. `jkz help --all` lists every command.";
    let mut jkz = Options::augment_args(clap::Command::new("jkz"))
        .about(format!("Run several {host} chats in one repository"))
        .version(release())
        .max_term_width(100)
        .help_template(format!(
            "{{about}}\n\n{{usage-heading}} {{usage}}\n\n{}\n{more}\n",
            by_job(everyday, 8)
        ))
        .subcommand_required(true)
        .arg_required_else_help(true);
    for command in subcommands(commands) {
        let about = command.about.replace("{host}", host);
        jkz = jkz.subcommand(
            clap::Command::new(command.name)
                .about(about)
                .defer(command.define),
        );
    }
    jkz
}

/// One run of the command line.
pub struct Invocation {
    pub options: Options,
    pub commands: &'static [Registration],
}

impl Invocation {
    /// Runs the command that `matches` name.
    pub fn dispatch(&self, matches: &ArgMatches) -> Result<ExitCode> {
        let (name, arguments) = matches
            .subcommand()
            .expect("the grammar requires a command");
        let command = subcommands(self.commands).find(|command| command.name == name);
        (command.expect("the grammar is made of these commands").run)(arguments, self)
    }

    pub fn dir(&self) -> &Path {
        self.options.dir.as_deref().unwrap_or(Path::new("."))
    }

    pub fn context(&self) -> Result<Context> {
        if !hosts::ALL
            .iter()
            .any(|host| host.is_around() || host.session().is_some())
        {
            reader::set_user(self.options.session.clone().filter(|id| !id.is_empty()));
        }

        if let Some(named) = self.options.session.clone().filter(|id| !id.is_empty()) {
            return Context::naming(self.dir(), SessionId::try_from(named)?);
        }
        let session = hosts::current().session();
        Context::new(self.dir(), session.map(SessionId::try_from).transpose()?)
    }

    /// Does `work` in the project, with a spinner if it takes long, and shows its outcome and any bad settings.
    pub fn in_project(&self, work: impl FnOnce(&Context) -> Result<Outcome>) -> Result<ExitCode> {
        let context = self.context()?;
        let spinner = progress::spinner();
        let outcome =
            work(&context).map_err(|failure| full_disk::explain(failure, &context.project))?;
        let outcome = outcome.with_warnings(Settings::load(&context.project.worktree).problems);
        drop(spinner);
        Ok(self.show(&outcome))
    }

    pub fn show(&self, outcome: &Outcome) -> ExitCode {
        output::show(outcome, self.options.json)
    }
}
