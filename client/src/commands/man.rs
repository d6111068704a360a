//! `jkz man`: one page, with a section for each command.

use crate::cli::command::{Command, Invocation, whole_grammar};
use crate::terminal::write_out;
use jkz_proto::{Context as _, Result};
use std::io;
use std::process::ExitCode;

#[derive(clap::Args)]
pub struct Arguments {}

impl Command for Arguments {
    const NAME: &str = "man";
    const ABOUT: &str = "Print the manual page";
    const EXAMPLES: &[&str] = &["man | man -l -"];

    fn run(self, invocation: &Invocation) -> Result<ExitCode> {
        let mut jkz = whole_grammar(invocation.commands).disable_help_subcommand(true);
        jkz.build();
        let head = head(&jkz).context("cannot write the manual")?;
        let commands: String = jkz.get_subcommands().map(section).collect();
        write_out(&format!("{head}.SH COMMANDS\n{commands}"));
        Ok(ExitCode::SUCCESS)
    }
}

fn head(jkz: &clap::Command) -> io::Result<String> {
    let mut page = Vec::new();
    let whole = clap_mangen::Man::new(jkz.clone());
    whole.render_title(&mut page)?;
    whole.render_name_section(&mut page)?;
    whole.render_synopsis_section(&mut page)?;
    whole.render_options_section(&mut page)?;
    whole.render_extra_section(&mut page)?;
    Ok(String::from_utf8_lossy(&page).into_owned())
}

/// The command's help, without the global options, as preformatted roff.
fn section(command: &clap::Command) -> String {
    let own_options = command.clone().mut_args(|arg| {
        if arg.is_global_set() {
            arg.hide(true)
        } else {
            arg
        }
    });
    let help = own_options.term_width(72).render_help().to_string();
    let escaped = help.replace('\\', "\\e").replace('-', "\\-");
    let rows: String = escaped.lines().map(|row| format!("\\&{row}\n")).collect();
    format!(".SS \"jkz {}\"\n.nf\n{rows}.fi\n", command.get_name())
}
