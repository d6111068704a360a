//! One finding of `jkz doctor`.

use jkz_proto::version::{is_newer, release};
use jkz_system::child::{self, Group};
use serde::Serialize;
use std::process::Command;
use std::time::{Duration, Instant};

/// A host that runs on Node can be slow to start.
const PATIENCE: Duration = Duration::from_secs(60);

#[derive(Serialize)]
pub struct Check {
    pub name: &'static str,
    pub ok: bool,
    pub detail: String,
    pub fix: Option<String>,
}

impl Check {
    pub fn good(name: &'static str, detail: impl Into<String>) -> Self {
        Self {
            name,
            ok: true,
            detail: detail.into(),
            fix: None,
        }
    }

    pub fn bad(name: &'static str, detail: impl Into<String>, fix: impl Into<String>) -> Self {
        Self {
            name,
            ok: false,
            detail: detail.into(),
            fix: Some(fix.into()),
        }
    }

    /// Whether `program` is on the PATH, in version `least` or later.
    pub fn version(program: &'static str, least: &str, fix: &str) -> Self {
        let found = match installed_version(program) {
            Ok(found) => found,
            Err(why) => return Self::bad(program, why, fix),
        };
        if is_newer(least, &found) {
            let detail = format!(
                "version {found} is older than {least}, which jkz {} is made for",
                release()
            );
            return Self::bad(program, detail, fix);
        }
        Self::good(program, format!("version {found}"))
    }
}

fn installed_version(program: &str) -> Result<String, &'static str> {
    let mut command = Command::new(program);
    command.arg("--version");
    let output = child::run_to_exit(&mut command, Group::Shared, Instant::now() + PATIENCE)
        .map_err(|_| "not found on the PATH")?
        .ok_or("did not tell its version in time")?;
    let said = String::from_utf8_lossy(&output.stdout);
    said.split_whitespace()
        .find(|word| word.starts_with(|c: char| c.is_ascii_digit()))
        .map(str::to_owned)
        .ok_or("did not tell its version")
}
