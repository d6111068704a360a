//! What installing in any host takes: writing its files, and running its own commands.

use super::host::Scope;
use jkz_proto::names::path_text;
use jkz_proto::{Context as _, Failure, Result};
use jkz_system::child::{self, Group};
use jkz_system::files::{private_dir, replace_with};
use jkz_system::project::user_dir;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};
use std::{fs, io};

/// How long one of a host's commands may take.
const PATIENCE: Duration = Duration::from_secs(10 * 60);

/// Each with its path from the plugin's folder.
pub type Files = Vec<(String, String)>;

/// The folder from which a host loads what jkz has installed.
pub fn folder(name: &str) -> PathBuf {
    user_dir("XDG_DATA_HOME", ".local/share").join(name)
}

/// Where a jkz that a package runner has fetched is kept, since the runner's cache does not last.
pub fn lasting_copy() -> PathBuf {
    folder("bin").join("jkz")
}

pub fn runs_from_a_cache() -> bool {
    const CACHES: [&str; 4] = ["/_npx/", "/archive-v", "/dlx/", "/bunx-"];
    crate::link::own_binary()
        .is_ok_and(|own| CACHES.iter().any(|cache| path_text(&own).contains(cache)))
}

/// The binary that hooks are to name.
pub fn binary() -> Result<String> {
    Ok(path_text(&if runs_from_a_cache() {
        lasting_copy()
    } else {
        crate::link::own_binary()?
    }))
}

/// The same, for a caller that is about to write hooks: it makes the lasting copy if one is needed.
pub fn keep_binary() -> Result<String> {
    if !runs_from_a_cache() {
        return binary();
    }
    let (own, copy) = (crate::link::own_binary()?, lasting_copy());
    let keep = || -> io::Result<()> {
        let bytes = fs::read(&own)?;
        if fs::read(&copy).is_ok_and(|known| known == bytes) {
            return Ok(());
        }
        private_dir(&folder("bin"))?;
        replace_with(&copy, &bytes, |new| {
            new.set_permissions(fs::Permissions::from_mode(0o755))
        })
    };
    keep().context(format_args!("cannot copy jkz to {}", copy.display()))?;
    Ok(path_text(&copy))
}

pub fn write(dir: &Path, files: &Files) -> Result<()> {
    let write_one = |(name, text): &(String, String)| -> io::Result<()> {
        let file = dir.join(name);
        private_dir(file.parent().unwrap_or(dir))?;
        let mode = if name.starts_with("bin/") {
            0o755
        } else {
            0o644
        };
        replace_with(&file, text.as_bytes(), |new| {
            new.set_permissions(fs::Permissions::from_mode(mode))
        })
    };
    files
        .iter()
        .try_for_each(write_one)
        .context(format_args!("cannot write the plugin to {}", dir.display()))
}

pub fn is_written(dir: &Path, files: &Files) -> bool {
    files
        .iter()
        .all(|(name, text)| fs::read_to_string(dir.join(name)).is_ok_and(|found| found == *text))
}

pub fn is_on_path(program: &str) -> bool {
    std::env::split_paths(&std::env::var_os("PATH").unwrap_or_default())
        .any(|dir| dir.join(program).is_file())
}

/// A host's program, and the npm package that it comes in.
pub struct Program {
    pub name: &'static str,
    pub package: &'static str,
}

impl Program {
    pub fn command(&self) -> Command {
        Command::new(self.name)
    }

    pub fn missing(&self, cause: io::Error) -> Failure {
        let hint = format!(
            "install it (`{}`) and put it on the PATH; `jkz demo` shows jkz without it",
            self.how_to_get()
        );
        Failure::new(format!("cannot run `{}`: {cause}", self.name)).hint(hint)
    }

    pub fn how_to_get(&self) -> String {
        format!("npm install -g {}", self.package)
    }

    /// Runs one of its commands to the end.
    pub fn run(&self, command: &mut Command) -> Result<()> {
        let finished = child::run(command, &[], Group::Shared, Instant::now() + PATIENCE)
            .map_err(|cause| self.missing(cause))?;
        let words: Vec<_> = command
            .get_args()
            .map(|word| word.to_string_lossy())
            .collect();
        let typed = format!("{} {}", self.name, words.join(" "));
        let Some(output) = finished else {
            let message = format!("`{typed}` did not finish in {PATIENCE:?}, so it was stopped");
            return Err(Failure::new(message).hint("run it yourself to see what it waits for"));
        };
        if output.status.success() {
            return Ok(());
        }
        let said = [output.stdout, output.stderr].concat();
        let said = String::from_utf8_lossy(&said);
        Err(Failure::new(format!("`{typed}` failed: {}", said.trim())))
    }

    pub fn only_for_the_user(&self, scope: Scope) -> Result<()> {
        match scope {
            Scope::User => Ok(()),
            _ => Err(
                Failure::usage(format!("{} installs plugins only for the user", self.name))
                    .hint("leave `--scope` out"),
            ),
        }
    }
}

pub fn uninstalled(was_installed: bool) -> &'static str {
    if was_installed {
        "Uninstalled. Open chats keep jkz until they restart. Handoffs and checkpoints stay in their projects."
    } else {
        "jkz is not installed."
    }
}
