//! What Tab offers in a shell: the project's own tokens, chats and checkpoints.

use crate::context::Context;
use crate::shell::shell_word;
use clap_complete::CompletionCandidate;
use jkz_proto::record::ClaimKind;
use jkz_proto::request::{self, Request};
use jkz_proto::text::{harmless, line};

pub const VARIABLE: &str = "JKZ_COMPLETE";

/// Pressing Tab in a project that has never used jkz must not set it up there.
fn ask<T>(request: impl Request<Reply = Vec<T>> + Into<request::Op>) -> Vec<T> {
    match Context::new(".".as_ref(), None) {
        Ok(context) if context.project.state.is_dir() => context.ask(request).unwrap_or_default(),
        _ => Vec::new(),
    }
}

fn candidate(value: &str, help: &str) -> CompletionCandidate {
    CompletionCandidate::new(harmless(value)).help(Some(harmless(&line(help, 60)).into()))
}

/// Some shells put a candidate on the command line unquoted.
fn is_plain(name: &str) -> bool {
    shell_word(name) == name
}

pub fn chats() -> Vec<CompletionCandidate> {
    ask(request::List { all: false })
        .iter()
        .map(|chat| {
            candidate(
                if is_plain(chat.name.as_str()) {
                    chat.name.as_str()
                } else {
                    chat.session.as_str()
                },
                &chat.description,
            )
        })
        .collect()
}

pub fn tokens() -> Vec<CompletionCandidate> {
    ask(request::Snapshots { words: None })
        .iter()
        .take(200)
        .map(|brief| candidate(brief.token.as_str(), &brief.preview))
        .collect()
}

pub fn checkpoints() -> Vec<CompletionCandidate> {
    ask(request::Checkpoints {})
        .iter()
        .map(|one| {
            candidate(
                if is_plain(&one.name) {
                    &one.name
                } else {
                    &one.id
                },
                &one.summary,
            )
        })
        .collect()
}

pub fn anything() -> Vec<CompletionCandidate> {
    tokens().into_iter().chain(checkpoints()).collect()
}

pub fn kinds() -> Vec<CompletionCandidate> {
    ClaimKind::ALL
        .iter()
        .map(|kind| CompletionCandidate::new(kind.word()))
        .collect()
}
