//! `jkz demo`: scripted chats in a scratch repository, with the real coordinator and real git.

use crate::cli::command::{Command, Invocation};
use crate::hosts::StandIn;
use crate::link::own_binary;
use crate::outcome::Outcome;
use crate::text::{Style, Text};
use jkz_proto::{Context as _, Failure, Result};
use serde_json::json;
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use std::path::Path;
use std::process::{self, ExitCode, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

const CART: &str = "def total():\n    return 1\n\n\ndef tax():\n    return 2\n";
const GIT_CONFIG: &str =
    "[user]\nname = Demo\nemail = demo@example.com\n[init]\ndefaultBranch = main\n";
const HANDOFF: &str = r#"{"summary": "The tax is raised. Refunds are not tested yet.",
    "decisions": [{"what": "Keep money in cents", "why": "floats drifted"}], "next_steps": ["Test a refund"]}"#;

#[derive(clap::Args)]
pub struct Arguments {}

impl Command for Arguments {
    const NAME: &str = "demo";
    const ABOUT: &str = "Watch scripted chats use jkz; needs no host, account or network";
    const EXAMPLES: &[&str] = &["demo"];

    fn run(self, invocation: &Invocation) -> Result<ExitCode> {
        // The demo is short. It goes on after a signal, so that it can clean up.
        let interrupted = Arc::new(AtomicBool::new(false));
        for signal in [SIGINT, SIGTERM, SIGHUP] {
            signal_hook::flag::register(signal, Arc::clone(&interrupted))
                .context("cannot listen for signals")?;
        }
        let scratch = tempfile::Builder::new()
            .prefix("jkz")
            .tempdir()
            .context("cannot make a scratch folder")?;
        let (root, binary) = (scratch.path(), own_binary()?);
        make_repository(root)?;
        let jkz = || isolated(&binary, root);
        let mut story = Story::default();
        let played = play(&mut story, &jkz);
        let _ = jkz().args(["coordinator", "stop"]).output();
        if interrupted.load(Ordering::Relaxed) {
            return Err(Failure::new(
                "the demo was interrupted, and has left nothing behind",
            ));
        }
        played?;
        story.tell(
            "That was all in a scratch folder, which is gone now. `jkz chat` opens a real chat with jkz.",
            "",
        );
        Ok(invocation.show(&Outcome::new(
            Text::lines(story.rows),
            json!({ "steps": story.steps }),
        )))
    }
}

/// It runs in the scratch repository, and sees nothing of the user's home or settings.
fn isolated(program: &Path, root: &Path) -> process::Command {
    let mut command = process::Command::new(program);
    command
        .current_dir(root.join("shop"))
        .env_clear()
        .envs(std::env::var_os("PATH").map(|path| ("PATH", path)));
    command
        .env("HOME", root)
        .env("TMPDIR", root)
        .env("GIT_CONFIG_NOSYSTEM", "1")
        .env("JKZ_HOOK_DEADLINE_MS", "5000");
    command
}

fn make_repository(root: &Path) -> Result<()> {
    std::fs::create_dir(root.join("shop"))
        .and_then(|()| std::fs::write(root.join(".gitconfig"), GIT_CONFIG))
        .and_then(|()| std::fs::write(root.join("shop/cart.py"), CART))
        .context("cannot write in the scratch folder")?;
    for args in [&["init"][..], &["add", "."], &["commit", "-m", "Start"]] {
        if !isolated(Path::new("git"), root)
            .args(args)
            .stdout(Stdio::null())
            .status()
            .is_ok_and(|status| status.success())
        {
            return Err(Failure::new("cannot make a scratch repository")
                .hint("jkz needs git 2.38 or later on the PATH"));
        }
    }
    Ok(())
}

#[derive(Default)]
struct Story {
    rows: Vec<Text>,
    steps: Vec<serde_json::Value>,
}

impl Story {
    /// What happens, and jkz's own words for it.
    fn tell(&mut self, what: &str, said: &str) {
        self.rows.push(Text::styled(Style::Good, what));
        self.rows
            .extend(said.lines().map(|row| Text::from(format!("  | {row}"))));
        self.rows.push(" ".into());
        self.steps.push(json!({ "what": what, "said": said }));
    }
}

fn play(story: &mut Story, jkz: &dyn Fn() -> process::Command) -> Result<()> {
    story.tell(
        "These chats are scripted, and no model runs. The coordinator and git are real, and so is all after a `|`.",
        "",
    );
    let (totals, _) = StandIn::open("totals", jkz)?;
    totals.prompt("Make the total ten")?;
    totals.edit("cart.py", "return 1", "return 10")?;
    let (taxes, banner) = StandIn::open("taxes", jkz)?;
    story.tell(
        "1. The chat totals has edited cart.py. A second chat opens, and its model reads:",
        &banner,
    );

    taxes.prompt("Raise the tax")?;
    story.tell(
        "2. The chat taxes edits another line of that file:",
        &taxes.edit("cart.py", "return 2", "return 20")?,
    );
    story.tell("3. It tries `git stash`:", &taxes.propose("git stash")?);
    let commit =
        taxes.run(&["commit", "-m", "Raise the tax"], "")? + &taxes.run(&["who", "cart.py"], "")?;
    story.tell(
        "4. It runs `jkz commit`, which takes its own line alone, and then `jkz who cart.py`:",
        &commit,
    );

    taxes.create_cron("0 9 * * *", "Check the CI run")?;
    story.tell(
        "5. It sets up a cron, and you type /jkz:quit:",
        &taxes.run(&["quit", "--input", "-"], HANDOFF)?,
    );
    drop((taxes, totals));
    let (next, _) = StandIn::open("next", jkz)?;
    let deadline = Instant::now() + Duration::from_secs(5);
    while next.run(&["list"], "")?.contains("totals") && Instant::now() < deadline {}
    story.tell(
        "6. The chat totals crashes, with nothing saved. Both have left a handoff:",
        &next.run(&["snapshots"], "")?,
    );
    story.tell(
        "7. A new chat types /jkz:load totals:",
        &next.run(&["load", "totals"], "")?,
    );
    story.tell(
        "8. The crashed chat's line is its own now, and it commits that:",
        &next.run(&["commit", "-m", "Make the total ten"], "")?,
    );

    let (last, _) = StandIn::open("last", jkz)?;
    story.tell(
        "9. Another types /jkz:load taxes, and gets the decision and the cron:",
        &last.run(&["load", "taxes"], "")?,
    );
    Ok(())
}
