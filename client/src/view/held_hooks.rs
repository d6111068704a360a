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
        Ok(self.shared.has_hook_file(name)? || self.config.hooks().any(|(_, event)| event == name))
    }

    /// A git command that runs every hook but `held`.
    pub fn without_hook(&self, held: &str, args: &[&str]) -> Result<Call> {
        let mut settings = Vec::from_iter(self.folder_without(held)?);
        // An empty event takes back those that a hook has so far.
        for (key, event) in self.config.hooks() {
            if event == held || event == ON_REFS {
                let others = self
                    .config
                    .hooks()
                    .filter(|(other, event)| *other == key && ![held, ON_REFS].contains(event));
                settings.push(format!("{key}="));
                settings.extend(others.map(|(_, event)| format!("{key}={event}")));
            }
        }
        let options = Vec::from_iter(settings.iter().flat_map(|setting| ["-c", setting]));
        Ok(self.as_user(&options).args(args))
    }

    /// Git has no option that leaves one file out. This setting gives it a folder that lacks it.
    fn folder_without(&self, held: &str) -> Result<Option<String>> {
        if !self.shared.has_hook_file(held)? && !self.shared.has_hook_file(ON_REFS)? {
            return Ok(None);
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
        Ok(Some(format!("core.hooksPath={}", path_text(&folder))))
    }
}
