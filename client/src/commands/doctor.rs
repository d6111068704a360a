//! `jkz doctor`: checking everything that jkz depends on, with the fix for each fault.

use crate::check::Check;
use crate::cli::command::{Command, Invocation};
use crate::context::Context;
use crate::hook::failures;
use crate::hook::place::is_disabled;
use crate::outcome::Outcome;
use crate::shell::shell_word;
use crate::text::{Style, Text, lines};
use crate::{full_disk, hosts};
use jkz_git::Git;
use jkz_proto::reply::Health;
use jkz_proto::text::{count, some_of};
use jkz_proto::{Result, request};
use jkz_system::settings::Settings;
use serde_json::json;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;

const LOW_SPACE: u64 = 100 << 20;
const LOCK_PATIENCE: Duration = Duration::from_secs(1);

#[derive(clap::Args)]
pub struct Arguments {}

impl Command for Arguments {
    const NAME: &str = "doctor";
    const ABOUT: &str = "Check the installation, and give the fix for each fault";
    const EXAMPLES: &[&str] = &["doctor"];

    fn run(self, invocation: &Invocation) -> Result<ExitCode> {
        Ok(invocation.show(&doctor(&invocation.context()?)))
    }
}

fn doctor(context: &Context) -> Outcome {
    let mut hosts: Vec<_> = hosts::ALL
        .iter()
        .copied()
        .filter(|host| host.is_installed())
        .collect();
    if hosts.is_empty() {
        hosts.push(context.host);
    }
    let mut checks: Vec<Check> = hosts
        .iter()
        .flat_map(|host| host.checks(&context.project.worktree))
        .collect();
    checks.push(Check::version("git", "2.38", "install a newer git"));
    if let Some(Err(refusal)) = context
        .git()
        .ok()
        .map(|git| git.call(&["rev-parse", "--git-dir"]).run())
    {
        let fix = format!(
            "if you trust it, run `git config --global --add safe.directory {}`",
            shell_word(context.caller.worktree.as_str())
        );
        checks.push(Check::bad(
            "repository",
            format!(
                "git refuses it: {}",
                jkz_proto::text::line(&refusal.message, 200)
            ),
            fix,
        ));
    }
    let problems = Settings::load(&context.project.worktree).problems;
    if problems.is_empty() {
        checks.push(Check::good("settings", "valid"));
    }
    checks.extend(
        problems
            .into_iter()
            .map(|problem| Check::bad("settings", problem, "correct or remove that line")),
    );
    let health = context.ask(request::Health {});
    checks.push(hooks(
        context,
        health
            .as_ref()
            .is_ok_and(|health| health.store_error.is_none()),
    ));
    match health {
        Ok(health) => {
            let detail = format!(
                "coordinator {} (jkz {}) answers at {}",
                health.pid, health.version, health.socket
            );
            checks.push(Check::good("socket", detail));
            checks.push(store(context, &health));
            checks.push(disk(context, &health));
            checks.extend(unmended(&health));
        }
        Err(failure) => {
            let fix = failure
                .hint
                .unwrap_or_else(|| format!("see {}", context.project.log_file().display()));
            checks.push(Check::bad("socket", failure.message, fix));
            checks.push(disk(context, &Health::default()));
        }
    }
    checks.extend(context.git().iter().flat_map(left_locks));
    let ok = checks.iter().all(|check| check.ok);
    Outcome::new(
        Text::lines(checks.iter().map(row)),
        json!({ "ok": ok, "checks": checks }),
    )
    .no_if(!ok)
}

fn row(check: &Check) -> Text {
    let verdict = if check.ok {
        Text::styled(Style::Good, "ok").and("    ")
    } else {
        Text::styled(Style::Bad, "FAULT").and(" ")
    };
    let fix = check.fix.as_ref().map(|fix| format!("{:16}fix: {fix}", ""));
    lines![
        verdict.and(format!("{:<10}{}", check.name, check.detail)),
        fix
    ]
}

fn hooks(context: &Context, healthy_now: bool) -> Check {
    let recent = failures::recent(&context.project);
    if healthy_now {
        failures::clear(&context.project);
    }
    if is_disabled() {
        return Check::bad(
            "hooks",
            "JKZ_DISABLE is set, which turns them all off",
            "unset JKZ_DISABLE",
        );
    }
    let Some(last) = recent.last() else {
        return Check::good("hooks", "no failures in the last hour");
    };
    let detail = format!(
        "{} failed open in the last hour, the last because {}",
        count(recent.len(), "hook"),
        last.why
    );
    let fix = if healthy_now {
        "nothing: the coordinator answers again, and this record is now cleared"
    } else {
        "mend the faults below"
    };
    Check::bad("hooks", detail, fix)
}

fn store(context: &Context, health: &Health) -> Check {
    let files = std::fs::read_dir(&context.project.state)
        .into_iter()
        .flatten()
        .flatten();
    let damaged = files
        .map(|file| file.path())
        .find(|file| file.to_string_lossy().contains(".damaged-"));
    match (&health.store_error, damaged) {
        (Some(why), _) => Check::bad("store", why, "free some space, or make the folder writable"),
        (None, _) if !health.unreadable_rows.is_empty() => Check::bad(
            "store",
            format!(
                "{} cannot be read, and will be kept: {}",
                count(health.unreadable_rows.len(), "stored row"),
                some_of(&health.unreadable_rows, 5)
            ),
            "nothing is needed: jkz has begun those rows afresh. Report it as a bug",
        ),
        (None, Some(file)) => Check::bad(
            "store",
            format!(
                "a damaged store was set aside as {}; saves came back from their copies",
                file.display()
            ),
            "delete that file once `jkz snapshots` shows what you expect",
        ),
        (None, None) => Check::good(
            "store",
            format!(
                "{}, {}, {}",
                count(health.chats, "live chat"),
                count(health.snapshots, "handoff"),
                count(health.checkpoints, "checkpoint")
            ),
        ),
    }
}

/// What jkz could not mend after an interruption.
fn unmended(health: &Health) -> Vec<Check> {
    let unsettled = health.unsettled.iter().map(|failure| {
        let detail = format!(
            "an interrupted operation is neither finished nor reversed: {}",
            failure.message
        );
        Check::bad(
            "log",
            detail,
            failure
                .hint
                .as_deref()
                .unwrap_or("mend that, and run `jkz doctor` again"),
        )
    });
    let half_written = health.not_mended.iter().map(|operation| {
        let (id, paths) = (&operation.id, some_of(&operation.not_mended, 10));
        let detail = format!(
            "{} {id} was interrupted, and {paths} changed again before it could be reversed",
            operation.kind
        );
        Check::bad(
            "log",
            detail,
            format!("`jkz restore {id} --diff` compares with the state before it"),
        )
    });
    unsettled.chain(half_written).collect()
}

/// Git's locks that have not changed for a while. Nothing says whose they are, so only a person may remove them.
fn left_locks(git: &Git) -> Vec<Check> {
    let mut locks = git.locks(&git.head().ref_name());
    if !locks.is_empty() {
        std::thread::sleep(LOCK_PATIENCE);
    }
    let age = |lock: &Path| lock.metadata().ok()?.modified().ok()?.elapsed().ok();
    locks.retain(|lock| age(lock).is_some_and(|age| age >= LOCK_PATIENCE));
    let check = |lock: &PathBuf| {
        let fix = format!(
            "if no git command is running, run `rm {}`",
            shell_word(&lock.to_string_lossy())
        );
        Check::bad(
            "locks",
            format!("{} keeps git from working", lock.display()),
            fix,
        )
    };
    locks.iter().map(check).collect()
}

fn size(path: &Path) -> u64 {
    let entry = |entry: std::fs::DirEntry| {
        entry.metadata().map_or(0, |found| {
            if found.is_dir() {
                size(&entry.path())
            } else {
                found.len()
            }
        })
    };
    std::fs::read_dir(path)
        .into_iter()
        .flatten()
        .flatten()
        .map(entry)
        .sum()
}

fn disk(context: &Context, health: &Health) -> Check {
    let mib = |bytes: u64| format!("{:.1} MiB", bytes as f64 / f64::from(1 << 20));
    let free = full_disk::free_bytes(&context.project.state).unwrap_or(0);
    let detail = format!(
        "state {}, recorded versions {}, checkpointed files up to {}, {} free",
        mib(size(&context.project.state)),
        mib(health.version_bytes),
        mib(health.checkpoint_bytes),
        mib(free)
    );
    if free < LOW_SPACE {
        Check::bad(
            "disk",
            detail,
            "free some space; `jkz forget` removes checkpoints",
        )
    } else {
        Check::good("disk", detail)
    }
}
