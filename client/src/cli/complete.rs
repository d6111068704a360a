//! Shell completion, with the project's own tokens, chats and checkpoints, and the manual page.

use super::args::Cli;
use crate::ops::Scene;
use clap::CommandFactory;
use clap_complete::CompletionCandidate;
use jkz_proto::record::{Checkpoint, ClaimKind};
use jkz_proto::request::Op;
use jkz_proto::text::{harmless, line};
use jkz_proto::view::{Chat, SnapshotRef};
use jkz_proto::{Context, Result};
use serde::de::DeserializeOwned;

pub const VARIABLE: &str = "JKZ_COMPLETE";

/// Pressing Tab in a project that has never used jkz must not set it up there.
fn ask<T: DeserializeOwned>(op: Op) -> Vec<T> {
    let scene = Scene::new(".".as_ref(), None).ok().filter(|scene| scene.project.state.is_dir());
    scene.and_then(|scene| scene.ask(op).ok()).unwrap_or_default()
}

fn candidate(value: &str, help: &str) -> CompletionCandidate {
    CompletionCandidate::new(harmless(value)).help(Some(harmless(&line(help, 60)).into()))
}

/// Some shells put a candidate on the command line unquoted.
fn is_plain(name: &str) -> bool {
    crate::shell::shell_word(name) == name
}

pub fn chats() -> Vec<CompletionCandidate> {
    ask::<Chat>(Op::List { all: false })
        .iter()
        .map(|chat| candidate(if is_plain(&chat.name) { &chat.name } else { &chat.session }, &chat.description))
        .collect()
}

pub fn tokens() -> Vec<CompletionCandidate> {
    ask::<SnapshotRef>(Op::Snapshots { words: None })
        .iter()
        .take(200)
        .map(|view| candidate(&view.token, &view.preview))
        .collect()
}

pub fn checkpoints() -> Vec<CompletionCandidate> {
    ask::<Checkpoint>(Op::Checkpoints)
        .iter()
        .map(|one| candidate(if is_plain(&one.name) { &one.name } else { &one.id }, &one.summary))
        .collect()
}

pub fn anything() -> Vec<CompletionCandidate> {
    tokens().into_iter().chain(checkpoints()).collect()
}

pub fn kinds() -> Vec<CompletionCandidate> {
    ClaimKind::ALL.iter().map(|kind| CompletionCandidate::new(kind.word())).collect()
}

pub fn script(shell: &str) -> Result<()> {
    let mut script = Vec::new();
    if let Some(completer) = clap_complete::env::Shells::builtins().completer(shell) {
        completer.write_registration(VARIABLE, "jkz", "jkz", "jkz", &mut script).context("cannot write the script")?;
    }
    super::write_out(&String::from_utf8_lossy(&script));
    Ok(())
}

/// One page, with a section for each command.
pub fn manual() -> Result<()> {
    let (mut page, mut jkz) = (Vec::new(), Cli::command().disable_help_subcommand(true));
    jkz.build();
    let mut write = || {
        let whole = clap_mangen::Man::new(jkz.clone());
        whole.render_title(&mut page)?;
        whole.render_name_section(&mut page)?;
        whole.render_synopsis_section(&mut page)?;
        whole.render_options_section(&mut page)?;
        whole.render_extra_section(&mut page)
    };
    write().context("cannot write the manual")?;
    let mut page = String::from_utf8_lossy(&page).into_owned() + ".SH COMMANDS\n";
    for command in jkz.get_subcommands() {
        let help = command
            .clone()
            .mut_args(|arg| if arg.is_global_set() { arg.hide(true) } else { arg })
            .term_width(72)
            .render_help()
            .to_string();
        let rows: String =
            help.replace('\\', "\\e").replace('-', "\\-").lines().map(|row| format!("\\&{row}\n")).collect();
        page += &format!(".SS \"jkz {}\"\n.nf\n{rows}.fi\n", command.get_name());
    }
    super::write_out(&page);
    Ok(())
}
