//! Where the last save stands in short, and what keeps that file out of packages.

use std::io::{ErrorKind, Result, Write};
use std::path::Path;

pub const PATH: &str = ".claude/context.md";
/// Packers such as npm read this, and not git's own list of what to ignore.
pub const IGNORE_FILE: &str = ".claude/.gitignore";

pub const IGNORE_RULES: &str =
    "# jkz wrote this, so that no package includes a chat's notes.\n/context.md\n/.gitignore\n";

/// Whether `path` is one of those two, or a folder above them.
pub fn leads_to(path: &str) -> bool {
    [PATH, IGNORE_FILE]
        .iter()
        .any(|file| Path::new(file).starts_with(path))
}

/// Writes the ignore file, unless the project has one of its own there.
pub fn ignore(top: &Path) -> Result<()> {
    match std::fs::File::create_new(top.join(IGNORE_FILE)) {
        Ok(mut file) => file.write_all(IGNORE_RULES.as_bytes()),
        Err(cause) if cause.kind() == ErrorKind::AlreadyExists => Ok(()),
        Err(cause) => Err(cause),
    }
}
