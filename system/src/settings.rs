//! Settings: the user's file, then the project's, which may only make jkz more careful.

use crate::files::{is_plain_relative, read_regular};
use serde::Deserialize;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use toml::{Spanned, Value};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Guard {
    Off,
    Warn,
    Block,
}

#[derive(Clone, Debug)]
pub struct Settings {
    pub guard: Guard,
    pub retention_days: i64,
    pub checkpoint_days: i64,
    pub checkpoint_max_mib: i64,
    pub idle_seconds: i64,
    pub stale_seconds: i64,
    pub check_links: Vec<String>,
    /// Where handoffs are sent, and how long that may take.
    pub remote: Option<String>,
    pub remote_seconds: i64,
    /// Each names its file, line and key. A bad setting is passed over and the others apply.
    pub problems: Vec<String>,
}

const KEYS: &str = "guard, retention_days, checkpoint_days, checkpoint_max_mib, check_links, remote, remote_seconds, idle_seconds and stale_seconds";

fn user_file() -> PathBuf {
    crate::project::user_dir("XDG_CONFIG_HOME", ".config").join("config.toml")
}

impl Settings {
    pub fn load(worktree: &Path) -> Self {
        let mut settings = Self {
            guard: Guard::Block,
            retention_days: 30,
            checkpoint_days: 14,
            checkpoint_max_mib: 1024,
            idle_seconds: 600,
            stale_seconds: 300,
            check_links: Vec::new(),
            remote: None,
            remote_seconds: 30,
            problems: Vec::new(),
        };
        settings.read(&user_file(), true);
        settings.read(&worktree.join(".claude/jkz.toml"), false);
        settings
    }

    fn read(&mut self, file: &Path, trusted: bool) {
        let bytes = match read_regular(file, 1 << 20) {
            Ok(bytes) => bytes,
            Err(cause)
                if matches!(
                    cause.kind(),
                    std::io::ErrorKind::NotFound | std::io::ErrorKind::NotADirectory
                ) =>
            {
                return;
            }
            Err(cause) => return self.problems.push(format!("{}: {cause}", file.display())),
        };
        let text = jkz_proto::json::decode(&bytes);
        let line_at = |offset: usize| {
            text.bytes()
                .take(offset)
                .filter(|&byte| byte == b'\n')
                .count()
        };
        match toml::from_str::<BTreeMap<Spanned<String>, Value>>(&text) {
            Ok(entries) => {
                for (key, value) in entries {
                    if let Err(why) = self.set(key.get_ref(), value, trusted) {
                        let line = line_at(key.span().start) + 1;
                        self.problems
                            .push(format!("{}:{line}: `{key}` {why}", file.display()));
                    }
                }
            }
            Err(cause) => {
                let line = line_at(cause.span().map_or(0, |span| span.start));
                let key = text
                    .lines()
                    .nth(line)
                    .and_then(|line| line.split('=').next())
                    .unwrap_or_default();
                let (key, why) = (jkz_proto::text::line(key, 40), cause.message());
                self.problems.push(format!(
                    "{}:{}: `{key}` is not valid TOML: {why}",
                    file.display(),
                    line + 1
                ));
            }
        }
    }

    fn set(&mut self, key: &str, value: Value, trusted: bool) -> Result<(), String> {
        let only_user = || format!("can be loosened only in {}", user_file().display());
        let number = match key {
            "guard" => {
                let guard: Guard = value
                    .try_into()
                    .map_err(|_| r#"must be "block", "warn" or "off""#)?;
                self.guard = Some(guard)
                    .filter(|guard| trusted || *guard >= self.guard)
                    .ok_or_else(only_user)?;
                return Ok(());
            }
            "check_links" => {
                let links = value
                    .try_into::<Vec<String>>()
                    .ok()
                    .filter(|all| all.iter().all(|p| is_plain_relative(p)));
                self.check_links
                    .extend(links.ok_or("must be a list of paths inside the worktree")?);
                return Ok(());
            }
            "retention_days" => &mut self.retention_days,
            "checkpoint_days" => &mut self.checkpoint_days,
            "checkpoint_max_mib" => &mut self.checkpoint_max_mib,
            "idle_seconds" | "stale_seconds" | "remote" | "remote_seconds" if !trusted => {
                return Err(format!("belongs in {}", user_file().display()));
            }
            "remote" => {
                self.remote = Some(
                    value
                        .try_into()
                        .map_err(|_| "must be the name of a git remote")?,
                );
                return Ok(());
            }
            "remote_seconds" => &mut self.remote_seconds,
            "idle_seconds" => &mut self.idle_seconds,
            "stale_seconds" => &mut self.stale_seconds,
            _ => return Err(format!("is not a setting; there are {KEYS}")),
        };
        let wanted = value.as_integer().filter(|n| (1..=1_000_000).contains(n));
        let wanted = wanted.ok_or("must be a whole number from 1 to 1000000")?;
        *number = Some(wanted)
            .filter(|wanted| trusted || wanted >= number)
            .ok_or_else(only_user)?;
        Ok(())
    }
}
