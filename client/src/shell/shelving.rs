//! Whether a repository's pre-commit hook takes unstaged changes off the disk while it runs.

use jkz_git::{Git, Reader};
use jkz_system::files::read_regular;
use std::path::Path;

/// What the hooks of pre-commit, prek, lint-staged and lefthook have in them, and one that stashes by itself.
const SIGNS: [&str; 7] = [
    "pre_commit",
    "pre-commit run",
    "hook-impl",
    "lint-staged",
    "nano-staged",
    "lefthook",
    "git stash",
];
const RUNNERS: [&str; 4] = ["npm ", "yarn ", "pnpm ", "bun "];
const READ_BYTES: u64 = 1 << 20;

pub fn hook_shelves(git: Git) -> bool {
    let reader = Reader::new(git);
    let (Ok(true), Ok(folder)) = (reader.has_hook_file("pre-commit"), reader.hooks_folder()) else {
        return false;
    };
    let top = &reader.git().top;
    let read = |file: &Path| {
        String::from_utf8_lossy(&read_regular(&top.join(file), READ_BYTES).unwrap_or_default())
            .into_owned()
    };
    let mut script = read(&folder.join("pre-commit"));
    // Husky's hooks are in `.husky/_`, and run the user's scripts one folder up.
    if folder.ends_with("_") {
        script += &format!("\n{}", read(&folder.with_file_name("pre-commit")));
    }
    let commands: Vec<&str> = script
        .lines()
        .map(str::trim)
        .filter(|row| !row.starts_with('#'))
        .collect();
    let has_sign = |command: &str| SIGNS.iter().any(|sign| command.contains(sign));
    let runs_a_shelving_script = |command: &str| {
        let package: serde_json::Value =
            serde_json::from_str(&read(Path::new("package.json"))).unwrap_or_default();
        command
            .split_whitespace()
            .any(|word| package["scripts"][word].as_str().is_some_and(has_sign))
    };
    commands.iter().any(|command| {
        has_sign(command)
            || (RUNNERS.iter().any(|runner| command.contains(runner))
                && runs_a_shelving_script(command))
    })
}
