//! Installing the plugin through Claude Code's own commands, and leaving its settings as they were afterwards.

use super::plugin::{STAMP, stamp, write};
use crate::check::Check;
use crate::hosts::host::Scope;
use crate::hosts::setup::{self, Program};
use crate::outcome::Outcome;
use crate::shell::shell_word;
use jkz_proto::names::path_text;
use jkz_proto::text::fingerprint;
use jkz_proto::version::release;
use jkz_proto::{Context as _, Result};
use jkz_system::files::{replace, resolve};
use jkz_system::project::{Project, home, user_dir};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use std::convert::Infallible;
use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::{fs, io};

pub const PROGRAM: Program = Program {
    name: "claude",
    package: "@anthropic-ai/claude-code",
};
const MARKETPLACE: &str = "jkz-local";

const PLUGIN: &str = "jkz@jkz-local";
/// The plugin of the repository's own marketplace. Of two plugins with one name, Claude Code loads the first.
const CLONES_PLUGIN: &str = "jkz@jkz";

#[derive(Serialize, Deserialize)]
struct Installation {
    scope: String,
    dir: PathBuf,
    settings: PathBuf,
    /// The settings file before the first install; None if there was none.
    before: Option<String>,
}

/// Claude Code loads the plugin from here for as long as it is installed.
fn marketplace() -> PathBuf {
    setup::folder("marketplace")
}

fn record() -> PathBuf {
    marketplace().join("installations.json")
}

fn installations() -> Vec<Installation> {
    fs::read(record())
        .ok()
        .and_then(|bytes| serde_json::from_slice(&bytes).ok())
        .unwrap_or_default()
}

fn user_settings() -> PathBuf {
    super::environment::config_dir().join("settings.json")
}

fn parsed(text: Option<&str>) -> Option<Value> {
    jkz_proto::json::parse(text.unwrap_or("{}").trim_start_matches('\u{feff}')).ok()
}

fn read_settings(file: &Path) -> Option<Value> {
    parsed(fs::read_to_string(file).ok().as_deref())
}

fn enables_plugin(settings: &Path) -> bool {
    enables(settings, PLUGIN)
}

fn enables(settings: &Path, plugin: &str) -> bool {
    read_settings(settings).is_some_and(|settings| settings["enabledPlugins"][plugin] == true)
}

pub fn is_installed() -> bool {
    installations()
        .iter()
        .any(|one| enables_plugin(&one.settings))
}

fn claude_plugin(dir: &Path, args: &[&str]) -> Result<()> {
    PROGRAM.run(PROGRAM.command().arg("plugin").args(args).current_dir(dir))
}

pub fn install(cwd: &Path, scope: Scope) -> Result<Outcome> {
    let dir = if scope == Scope::User {
        resolve(cwd)
    } else {
        Project::opened_in(cwd)?.worktree
    };
    let (scope, settings) = match scope {
        Scope::User => ("user", user_settings()),
        Scope::Project => ("project", dir.join(".claude/settings.json")),
        Scope::Local => ("local", dir.join(".claude/settings.local.json")),
    };
    write(&marketplace().join("plugin"))?;
    let replaces = enables(&settings, CLONES_PLUGIN);
    if replaces {
        claude_plugin(&dir, &["uninstall", CLONES_PLUGIN, "--scope", scope])?;
    }
    let mut all = installations();
    if all.iter().all(|known| known.settings != settings) {
        all.push(Installation {
            scope: scope.to_owned(),
            dir: dir.clone(),
            before: fs::read_to_string(&settings).ok(),
            settings: settings.clone(),
        });
    }
    let listing = json!({ "name": MARKETPLACE, "owner": { "name": "jkz" }, "plugins": [{ "name": "jkz", "source": "./plugin" }] });
    let folder = marketplace().join(".claude-plugin");
    fs::create_dir_all(&folder)
        .and_then(|()| {
            replace(
                &folder.join("marketplace.json"),
                listing.to_string().as_bytes(),
            )
        })
        .and_then(|()| replace(&record(), json!(all).to_string().as_bytes()))
        .context(format_args!("cannot write in {}", marketplace().display()))?;
    claude_plugin(
        &dir,
        &[
            "marketplace",
            "add",
            &path_text(&marketplace()),
            "--scope",
            scope,
        ],
    )?;
    claude_plugin(&dir, &["install", PLUGIN, "--scope", scope])?;
    let instead = if replaces {
        format!(", in place of {CLONES_PLUGIN}")
    } else {
        String::new()
    };
    let text = format!(
        "Installed in {}{instead}. Chats that start from now on have jkz.",
        settings.display()
    );
    Ok(Outcome::new(
        text,
        json!({ "scope": scope, "settings": settings, "plugin": marketplace().join("plugin") }),
    ))
}

pub fn uninstall() -> Result<Outcome> {
    let is_from_a_clone = enables(&user_settings(), CLONES_PLUGIN);
    if is_from_a_clone {
        claude_plugin(&home(), &["uninstall", CLONES_PLUGIN, "--scope", "user"])?;
    }
    let all = installations();
    for one in &all {
        let dir = if one.dir.is_dir() {
            one.dir.clone()
        } else {
            home()
        };
        if enables_plugin(&one.settings) {
            claude_plugin(&dir, &["uninstall", PLUGIN, "--scope", &one.scope])?;
        }
        // The first removal may take the marketplace from every scope, which makes the later ones fail.
        let _ = claude_plugin(&dir, &["marketplace", "remove", MARKETPLACE]);
    }
    for one in &all {
        tidy(one).context(format_args!("cannot tidy {}", one.settings.display()))?;
    }
    let _ = fs::remove_dir_all(marketplace());
    let mut text = setup::uninstalled(is_from_a_clone || !all.is_empty()).to_owned();
    let settings = read_settings(&user_settings()).unwrap_or_default();
    if settings["statusLine"]["command"]
        .as_str()
        .is_some_and(|command| command.contains("jkz statusline"))
    {
        text += &format!(
            " The `statusLine` in {} still runs jkz.",
            user_settings().display()
        );
    }
    Ok(Outcome::new(
        text,
        json!({ "removed": all.iter().map(|one| &one.settings).collect::<Vec<_>>() }),
    ))
}

/// Claude Code leaves empty keys and its own layout behind. If that is all that differs, the old file comes back.
fn tidy(one: &Installation) -> io::Result<()> {
    let meaning = |text: Option<&str>| {
        let mut settings = parsed(text)?;
        settings
            .as_object_mut()?
            .retain(|_, value| *value != json!({}));
        Some(settings)
    };
    let Ok(text) = fs::read_to_string(&one.settings) else {
        return Ok(());
    };
    let now = meaning(Some(&text));
    if now.is_none() || now != meaning(one.before.as_deref()) {
        return Ok(());
    }
    match &one.before {
        Some(before) => fs::write(&one.settings, before),
        None => fs::remove_file(&one.settings),
    }
}

/// A fault if the settings that count most say that no hook is to run.
pub fn hooks_switched_off(worktree: &Path) -> Option<Check> {
    let files = [
        worktree.join(".claude/settings.local.json"),
        worktree.join(".claude/settings.json"),
        user_settings(),
    ];
    let said = |file: &PathBuf| read_settings(file)?["disableAllHooks"].as_bool();
    let (file, is_off) = files.iter().find_map(|file| Some((file, said(file)?)))?;
    is_off.then(|| {
        Check::bad(
            "host",
            format!(
                "{} switches all hooks off, so jkz sees no chat",
                file.display()
            ),
            "remove `disableAllHooks` there",
        )
    })
}

pub fn check() -> Check {
    let is_from_a_clone = enables(&user_settings(), CLONES_PLUGIN);
    if is_from_a_clone && !setup::is_on_path("jkz") {
        return Check::bad(
            "plugin",
            format!("{CLONES_PLUGIN} finds no jkz on the PATH"),
            "run `jkz install`",
        );
    }
    let Some(installed) = installations()
        .into_iter()
        .find(|one| enables_plugin(&one.settings))
    else {
        if is_from_a_clone {
            return Check::good(
                "plugin",
                format!("{CLONES_PLUGIN}, which runs the jkz on the PATH"),
            );
        }
        return Check::bad(
            "plugin",
            "not installed, so only `jkz chat` opens a chat with jkz",
            "run `jkz install`",
        );
    };
    let found = fs::read_to_string(marketplace().join("plugin").join(STAMP)).unwrap_or_default();
    let binary = setup::binary().unwrap_or_default();
    match found.split_once('\n') {
        _ if found == stamp(&binary) => Check::good(
            "plugin",
            format!(
                "version {}, enabled in {}",
                release(),
                installed.settings.display()
            ),
        ),
        Some((_, other)) if other != binary => Check::bad(
            "plugin",
            format!("it runs {other}, not this binary"),
            "run `jkz install`",
        ),
        _ => Check::bad(
            "plugin",
            "its files are missing, or from another version",
            "run `jkz install`",
        ),
    }
}

/// Runs Claude Code with a copy of the plugin from the cache, so that nothing is installed.
pub fn open_chat(cwd: &Path, args: &[OsString]) -> Result<Infallible> {
    Project::opened_in(cwd)?;
    let binary = fingerprint(setup::binary()?.as_bytes());
    let dir = user_dir("XDG_CACHE_HOME", ".cache").join(format!("plugin-{binary:016x}"));
    write(&dir)?;
    Err(PROGRAM.missing(
        PROGRAM
            .command()
            .arg("--plugin-dir")
            .arg(dir)
            .args(args)
            .current_dir(cwd)
            .exec(),
    ))
}

pub fn chat_command() -> String {
    if enables_plugin(&user_settings()) {
        return "claude".into();
    }
    setup::keep_binary().map_or("claude".into(), |binary| {
        format!("{} chat", shell_word(&binary))
    })
}
