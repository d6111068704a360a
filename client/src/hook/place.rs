//! Which project a hook belongs to, and whether hooks are on at all.

use crate::hosts::host::Host;
use jkz_proto::Result;
use jkz_system::project::Project;
use std::path::{Path, PathBuf};

pub fn is_disabled() -> bool {
    std::env::var_os("JKZ_DISABLE").is_some_and(|value| !value.is_empty() && value != "0")
}

/// What is known of a chat's project before its payload is read.
pub struct HookLocation {
    /// The folder that the host says the chat was opened in.
    opened_in: Option<PathBuf>,
    /// The project of that folder, or else of the hook's own.
    project: Option<Project>,
}

impl HookLocation {
    pub fn of(host: &dyn Host) -> Self {
        let opened_in = host.opened_in();
        let project = Project::opened_in(opened_in.as_deref().unwrap_or(Path::new("."))).ok();
        Self { opened_in, project }
    }

    pub fn likely_project(&self) -> Option<&Project> {
        self.project.as_ref()
    }

    /// The project that the chat was opened in, wherever its shell has gone since. `cwd` picks the worktree.
    pub fn project(&self, cwd: &str) -> Result<Project> {
        let cwd = Path::new(if cwd.is_empty() { "." } else { cwd });
        let (Some(opened_in), Some(opened)) = (&self.opened_in, &self.project) else {
            return Project::opened_in(cwd);
        };
        if opened_in != cwd
            && let Ok(here) = Project::opened_in(cwd)
            && here.state == opened.state
        {
            return Ok(here);
        }
        Ok(opened.clone())
    }
}
