//! One finding of `jkz doctor`.

use jkz_proto::version::{is_newer, release};
use serde::Serialize;
use std::process::{Command, Stdio};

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
        let Some(found) = installed_version(program) else {
            return Self::bad(program, "not found on the PATH", fix);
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

fn installed_version(program: &str) -> Option<String> {
    let output = Command::new(program)
        .arg("--version")
        .stdin(Stdio::null())
        .output()
        .ok()?;
    let said = String::from_utf8_lossy(&output.stdout);
    said.split_whitespace()
        .find(|word| word.starts_with(|c: char| c.is_ascii_digit()))
        .map(str::to_owned)
}
