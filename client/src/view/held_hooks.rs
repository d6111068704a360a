//! Holding back the hook that follows a command, until the project's branch has what that command made.

use super::View;
use crate::shell::shell_word;
use jkz_git::Call;
use jkz_proto::names::path_text;
use jkz_proto::{Context as _, Result};
use std::fs;
use std::os::unix::fs::PermissionsExt;

/// It is asked when the project's own ref moves.
const ON_REFS: &str = "reference-transaction";

impl View {
    pub fn has_hook(&self, name: &str) -> Result<bool> {
        Ok(self.shared.has_hook(name)? || self.config.has_hook(name))
    }

    /// A git command that runs every hook but `held`. Git has no option for that, so it gets a folder that lacks it.
    pub fn without_hook(&self, held: &str, args: &[&str]) -> Result<Call> {
        if !self.shared.has_hook(held)? && !self.shared.has_hook(ON_REFS)? {
            return Ok(self.as_user(args));
        }
        let real = self
            .git
            .top
            .join(self.as_user(&["rev-parse", "--git-path", "hooks"]).line()?);
        let folder = self.file("other-hooks");
        let _ = fs::remove_dir_all(&folder);
        for hook in fs::read_dir(real).into_iter().flatten().flatten() {
            let name = path_text(hook.file_name().as_ref());
            let is_run = fs::metadata(hook.path())
                .is_ok_and(|found| found.is_file() && found.permissions().mode() & 0o100 != 0);
            if is_run && name != held && name != ON_REFS {
                let script = format!(
                    "#!/bin/sh\nunset GIT_CONFIG_PARAMETERS\nexec {} \"$@\"\n",
                    shell_word(&path_text(&hook.path()))
                );
                self.write(&format!("other-hooks/{name}"), &script)?;
                fs::set_permissions(folder.join(name), fs::Permissions::from_mode(0o700))
                    .context("cannot prepare git's hooks")?;
            }
        }
        Ok(self
            .as_user(&["-c", &format!("core.hooksPath={}", path_text(&folder))])
            .args(args))
    }
}
