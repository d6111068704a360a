//! A stand-in for git that logs every call, and can be made to hang or to fail.

use super::Project;
use std::fs;
use std::path::PathBuf;

pub struct StandInGit(PathBuf);

impl StandInGit {
    /// Puts it first on the PATH. Call this before a coordinator starts.
    pub fn install(project: &mut Project) -> Self {
        let dir = project.root.join("stand-in");
        let at = dir.display();
        // A held call ends when the project's folder is removed.
        let action = format!(
            "echo \"$*\" >> {at}/calls; while [ -e {at}/held ]; do sleep 0.05; done; \
             if [ -e {at}/failing ] || [ ! -d {at} ]; then echo 'fatal: out of order' >&2; exit 128; fi"
        );
        project.git_that("../stand-in/git", "*", &action);
        project
            .env
            .insert("PATH".into(), format!("{at}:{}", project.env["PATH"]));
        Self(dir)
    }

    /// Every call from now on hangs until the project is dropped.
    pub fn hold(&self) {
        fs::write(self.0.join("held"), "").unwrap();
    }

    pub fn fail(&self) {
        fs::write(self.0.join("failing"), "").unwrap();
    }

    /// The arguments of each call so far.
    pub fn calls(&self) -> Vec<String> {
        fs::read_to_string(self.0.join("calls"))
            .unwrap_or_default()
            .lines()
            .map(str::to_owned)
            .collect()
    }

    pub fn forget_calls(&self) {
        fs::write(self.0.join("calls"), "").unwrap();
    }
}
