//! Showing a patch as git would: in its colours, and through its pager.

use super::{wants_colour, write_out};
use crate::text::{Style, Text};
use jkz_git::Git;
use jkz_proto::text::harmless;
use std::io::Write;
use std::process::{Command, Stdio};

/// Each style of a patch, with git's setting for its colour and that setting's default.
const COLOURS: [(Style, &str, &str); 4] = [
    (Style::Heading, "color.diff.meta", "bold"),
    (Style::Hunk, "color.diff.frag", "cyan"),
    (Style::Bad, "color.diff.old", "red"),
    (Style::Good, "color.diff.new", "green"),
];

fn ask(git: &Git, args: &[&str]) -> Option<String> {
    git.as_user(args).line().ok()
}

pub fn show_patch(git: &Git, patch: &str) {
    let text = painted(git, patch);
    let own =
        ask(git, &["config", "pager.diff"]).filter(|_| std::env::var_os("GIT_PAGER").is_none());
    let pager = match own.as_deref() {
        Some("false" | "no" | "off" | "0") => None,
        Some("true" | "yes" | "on" | "1" | "") | None => ask(git, &["var", "GIT_PAGER"]),
        Some(_) => own,
    };
    if !pager.is_some_and(|pager| page(&pager, &text)) {
        write_out(&text);
    }
}

fn painted(git: &Git, patch: &str) -> String {
    let is_coloured = wants_colour()
        && ask(git, &["config", "--get-colorbool", "color.diff", "true"])
            .is_some_and(|word| word == "true");
    if !is_coloured {
        return harmless(patch);
    }
    let codes = COLOURS.map(|(style, setting, default)| {
        (
            style,
            ask(git, &["config", "--get-color", setting, default]),
        )
    });
    let paint =
        |(style, words): (Style, &str)| match codes.iter().find(|(known, _)| *known == style) {
            Some((_, Some(code))) => format!("{code}{}\x1b[m", harmless(words)),
            _ => harmless(words),
        };
    Text::patch(patch).spans().map(paint).collect()
}

/// False if there is no such program.
fn page(pager: &str, text: &str) -> bool {
    const NOT_FOUND: i32 = 127;
    let mut command = Command::new("sh");
    command.args(["-c", pager]).stdin(Stdio::piped());
    if std::env::var_os("LESS").is_none() {
        command.env("LESS", "FRX");
    }
    let Ok(mut child) = command.spawn() else {
        return false;
    };
    // Ctrl-C is the pager's, and the shell's prompt must not come back before it ends.
    let _ = signal_hook::flag::register(signal_hook::consts::SIGINT, Default::default());
    if let Some(mut input) = child.stdin.take() {
        let _ = input.write_all(text.as_bytes());
    }
    child
        .wait()
        .is_ok_and(|status| status.code() != Some(NOT_FOUND))
}
