//! Checking everything that jkz depends on, with the fix for each fault.

use super::{Outcome, Scene};
use crate::hook::failures;
use jkz_proto::request::Op;
use jkz_proto::settings::Settings;
use jkz_proto::text::count;
use jkz_proto::version::{is_newer, release};
use jkz_proto::view::Health;
use serde::Serialize;
use serde_json::json;
use std::path::Path;
use std::process::{Command, Stdio};

const LOW_SPACE: u64 = 100 << 20;

#[derive(Serialize)]
pub struct Check {
    name: &'static str,
    ok: bool,
    detail: String,
    fix: Option<String>,
}

impl Check {
    pub fn good(name: &'static str, detail: impl Into<String>) -> Self {
        Self { name, ok: true, detail: detail.into(), fix: None }
    }

    pub fn bad(name: &'static str, detail: impl Into<String>, fix: impl Into<String>) -> Self {
        Self { name, ok: false, detail: detail.into(), fix: Some(fix.into()) }
    }
}

pub fn doctor(scene: &Scene) -> Outcome {
    let mut checks = vec![
        crate::plugin::check(),
        version("claude", "2.1.358", "npm install -g @anthropic-ai/claude-code"),
        version("git", "2.38", "install a newer git"),
    ];
    let problems = Settings::load(&scene.project.worktree).problems;
    checks.extend(problems.is_empty().then(|| Check::good("settings", "valid")));
    checks.extend(problems.into_iter().map(|problem| Check::bad("settings", problem, "correct or remove that line")));
    let health = scene.ask::<Health>(Op::Health);
    checks.push(hooks(scene, health.as_ref().is_ok_and(|health| health.store_error.is_none())));
    match health {
        Ok(health) => {
            checks.push(Check::good(
                "socket",
                format!("coordinator {} (jkz {}) answers at {}", health.pid, health.version, health.socket),
            ));
            checks.push(store(scene, &health));
            checks.push(disk(scene, health.checkpoint_bytes));
        }
        Err(failure) => {
            checks.push(Check::bad(
                "socket",
                failure.message,
                failure.hint.unwrap_or_else(|| format!("see {}", scene.project.log_file().display())),
            ));
            checks.push(disk(scene, 0));
        }
    }
    let row = |check: &Check| {
        let fix = check.fix.as_ref().map(|fix| format!("\n{:16}fix: {fix}", "")).unwrap_or_default();
        format!("{:<6}{:<10}{}{fix}", if check.ok { "ok" } else { "FAULT" }, check.name, check.detail)
    };
    let ok = checks.iter().all(|check| check.ok);
    Outcome::new(checks.iter().map(row).collect::<Vec<_>>().join("\n"), json!({ "ok": ok, "checks": checks }))
        .no_if(!ok)
}

fn version(program: &'static str, least: &str, fix: &str) -> Check {
    let said = Command::new(program)
        .arg("--version")
        .stdin(Stdio::null())
        .output()
        .map(|output| String::from_utf8_lossy(&output.stdout).into_owned());
    match said
        .as_ref()
        .ok()
        .and_then(|said| said.split_whitespace().find(|word| word.starts_with(|c: char| c.is_ascii_digit())))
    {
        Some(found) if is_newer(least, found) => Check::bad(
            program,
            format!("version {found} is older than {least}, which jkz {} is made for", release()),
            fix,
        ),
        Some(found) => Check::good(program, format!("version {found}")),
        None => Check::bad(program, "not found on the PATH", fix),
    }
}

fn hooks(scene: &Scene, healthy_now: bool) -> Check {
    let recent = failures::recent(&scene.project);
    if healthy_now {
        failures::clear(&scene.project);
    }
    match recent.last() {
        _ if crate::hook::is_disabled() => {
            Check::bad("hooks", "JKZ_DISABLE is set, which turns them all off", "unset JKZ_DISABLE")
        }
        None => Check::good("hooks", "no failures in the last hour"),
        Some(last) => {
            let fix = if healthy_now {
                "nothing: the coordinator answers again, and this record is now cleared"
            } else {
                "mend the faults below"
            };
            Check::bad(
                "hooks",
                format!("{} failed open in the last hour, the last because {last}", count(recent.len(), "hook")),
                fix,
            )
        }
    }
}

fn store(scene: &Scene, health: &Health) -> Check {
    let files = std::fs::read_dir(&scene.project.state).into_iter().flatten().flatten();
    let damaged = files.map(|file| file.path()).find(|file| file.to_string_lossy().contains(".damaged-"));
    match (&health.store_error, damaged) {
        (Some(why), _) => Check::bad("store", why, "free some space, or make the folder writable"),
        (None, Some(file)) => Check::bad(
            "store",
            format!("a damaged store was set aside as {}; saves came back from their copies", file.display()),
            "delete that file once `jkz snapshots` shows what you expect",
        ),
        (None, None) => Check::good(
            "store",
            format!(
                "{}, {}, {}",
                count(health.chats, "live chat"),
                count(health.snapshots, "snapshot"),
                count(health.checkpoints, "checkpoint")
            ),
        ),
    }
}

fn size(path: &Path) -> u64 {
    let entry = |entry: std::fs::DirEntry| {
        entry.metadata().map_or(0, |found| if found.is_dir() { size(&entry.path()) } else { found.len() })
    };
    std::fs::read_dir(path).into_iter().flatten().flatten().map(entry).sum()
}

fn disk(scene: &Scene, checkpoint_bytes: u64) -> Check {
    let mib = |bytes: u64| format!("{:.1} MiB", bytes as f64 / f64::from(1 << 20));
    let free = scene
        .project
        .state
        .ancestors()
        .find_map(|dir| rustix::fs::statvfs(dir).ok())
        .map_or(0, |disk| disk.f_bavail * disk.f_frsize);
    let detail = format!(
        "state {}, checkpointed files up to {}, {} free",
        mib(size(&scene.project.state)),
        mib(checkpoint_bytes),
        mib(free)
    );
    if free < LOW_SPACE {
        Check::bad("disk", detail, "free some space; `jkz forget` removes checkpoints")
    } else {
        Check::good("disk", detail)
    }
}
