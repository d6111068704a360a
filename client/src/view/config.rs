//! Giving a view the settings that git has in the checkout, and the checkout those that git sets in the view.

use crate::shell::shell_word;
use jkz_git::Git;
use jkz_proto::names::{path_text, text_path, text_to_name};
use jkz_proto::request::RefChange;
use jkz_proto::{Context as _, Result};
use jkz_system::files::is_plain_relative;
use std::fs;

/// In the view, git does no housekeeping and starts nothing that outlives it.
const OWN: [(&str, &str); 5] = [
    ("core.bare", "false"),
    ("core.fsmonitor", "false"),
    ("core.splitindex", "false"),
    ("gc.auto", "0"),
    ("maintenance.auto", "false"),
];

type Setting = (String, String);

/// What `git config --list` gives in the checkout.
pub struct Config {
    settings: Vec<Setting>,
    written: String,
}

impl Config {
    pub fn pass_on(shared: &Git, view: &Git) -> Result<Self> {
        let mut config = Self {
            settings: list(shared, &[])?,
            written: String::new(),
        };
        // The view does not know all that keeps an object alive, so it must never remove one.
        let mut head = vec![
            pair("core.repositoryformatversion", "1"),
            pair("extensions.preciousobjects", "true"),
        ];
        let describes_objects = |(key, _): &&Setting| {
            ["extensions.objectformat", "extensions.partialclone"].contains(&key.as_str())
        };
        head.extend(config.settings.iter().filter(describes_objects).cloned());
        head.push(pair("include.path", "inherited"));
        config.written = text_of(&head);

        let mut inherited = vec![pair(
            "include.path",
            &path_text(&shared.dirs.common.join("config")),
        )];
        if config.get("extensions.worktreeconfig").is_some() {
            inherited.push(pair(
                "include.path",
                &path_text(&shared.dirs.own.join("config.worktree")),
            ));
        }
        let write = |name: &str, text: &str| {
            fs::write(view.dirs.own.join(name), text_to_name(text))
                .context("cannot write the view's settings")
        };
        write("config", &config.written)?;
        // Settings that are included for the checkout's folder do not reach the view's.
        if config
            .settings
            .iter()
            .any(|(key, _)| key.starts_with("includeif.gitdir"))
        {
            write("inherited", &text_of(&inherited))?;
            let there = list(view, &[])?;
            let differs = |(key, value): &&Setting| {
                let is_last = config.get(key) == Some(value);
                !key.starts_with("include")
                    && (!there.contains(&pair(key, value))
                        || (is_last && last(&there, key) != Some(value)))
            };
            inherited.extend(config.settings.iter().filter(differs).cloned());
        }
        inherited.extend(config.with_whole_paths(shared));
        inherited.extend(OWN.map(|(key, value)| pair(key, value)));
        write("inherited", &text_of(&inherited))?;
        Ok(config)
    }

    /// `key` is as git lists it: in lower case, but for a subsection.
    pub fn get(&self, key: &str) -> Option<&str> {
        last(&self.settings, key)
    }

    pub fn names_a_program(&self) -> bool {
        self.settings.iter().any(|(key, _)| {
            [".driver", ".command", ".program"]
                .iter()
                .any(|end| key.ends_with(end))
        })
    }

    /// Each setting that gives a hook an event, with that event.
    pub fn hooks(&self) -> impl Iterator<Item = (&str, &str)> {
        let all = self
            .settings
            .iter()
            .map(|(key, value)| (key.as_str(), value.as_str()));
        all.filter(|(key, _)| key.starts_with("hook.") && key.ends_with(".event"))
    }

    /// A path that leads out of the checkout would lead elsewhere from the view.
    fn with_whole_paths(&self, shared: &Git) -> Vec<Setting> {
        let mut found = Vec::new();
        for (key, value) in &self.settings {
            let whole = shared.top.join(text_path(value));
            let remote = key
                .strip_suffix(".url")
                .filter(|_| key.starts_with("remote."));
            let inner = value.trim_start_matches("./").trim_end_matches('/');
            let leads_out = value.starts_with(".git/") || !is_plain_relative(inner);
            if value.starts_with(['/', '~']) || value.is_empty() || value == "." {
                continue;
            }
            if let Some(remote) = remote.filter(|_| whole.exists()) {
                // The address stays as it is, since git writes it into the message of a merge.
                let top = shell_word(&path_text(&shared.top));
                for (name, program) in [
                    ("uploadpack", "upload-pack"),
                    ("receivepack", "receive-pack"),
                ] {
                    let key = format!("{remote}.{name}");
                    found.extend(
                        self.get(&key)
                            .is_none()
                            .then(|| (key, format!("git -C {top} {program}"))),
                    );
                }
            } else if leads_out
                && self.get(key) == Some(value)
                && (key == "core.hookspath" || (value.contains('/') && whole.is_file()))
            {
                found.push((key.clone(), path_text(&whole)));
            }
        }
        found
    }

    /// Sets in the project what git has set in the view, such as a branch's upstream.
    pub fn bring_back(&self, shared: &Git, view: &Git) -> Result<()> {
        let file = view.dirs.own.join("config");
        if fs::read(&file).is_ok_and(|now| now == text_to_name(&self.written)) {
            return Ok(());
        }
        for (key, value) in list(view, &["--no-includes", "--file", &path_text(&file)])? {
            if !self.written.contains(&text_of(&[pair(&key, &value)])) {
                shared
                    .call(&["config", "--replace-all", &key, &value])
                    .run()?;
            }
        }
        Ok(())
    }

    /// A branch's settings are the project's, which git cannot change from a view. They follow its new name, or go with it.
    pub fn follow_branches(shared: &Git, changes: &[RefChange]) -> Result<()> {
        for gone in changes.iter().filter(|change| change.to.is_none()) {
            let section = format!("branch.{}", gone.branch);
            let own = list(shared, &["--local", "--no-includes"])?;
            if !own
                .iter()
                .any(|(key, _)| key.rsplit_once('.').is_some_and(|(of, _)| of == section))
            {
                continue;
            }
            match changes.iter().find(|new| new.to == gone.from) {
                Some(new) => shared.call(&[
                    "config",
                    "--rename-section",
                    &section,
                    &format!("branch.{}", new.branch),
                ]),
                None => shared.call(&["config", "--remove-section", &section]),
            }
            .run()?;
        }
        Ok(())
    }
}

fn pair(key: &str, value: &str) -> Setting {
    (key.to_owned(), value.to_owned())
}

fn last<'a>(settings: &'a [Setting], key: &str) -> Option<&'a str> {
    settings
        .iter()
        .rfind(|(other, _)| other == key)
        .map(|(_, value)| value.as_str())
}

fn list(git: &Git, options: &[&str]) -> Result<Vec<Setting>> {
    let rows = git
        .as_user(&["config", "--list", "-z"])
        .args(options)
        .fields()?;
    let split = |row: &String| {
        row.split_once('\n')
            .map_or(pair(row, "true"), |(key, value)| pair(key, value))
    };
    Ok(rows.iter().map(split).collect())
}

fn text_of(settings: &[Setting]) -> String {
    let quoted = |text: &str| {
        format!(
            "\"{}\"",
            text.replace('\\', "\\\\")
                .replace('"', "\\\"")
                .replace('\n', "\\n")
        )
    };
    let entry = |(key, value): &Setting| {
        let (section, name) = key.rsplit_once('.').unwrap_or_default();
        let section = section
            .split_once('.')
            .map_or(section.to_owned(), |(outer, inner)| {
                format!("{outer} {}", quoted(inner))
            });
        format!("[{section}]\n\t{name} = {}\n", quoted(value))
    };
    settings.iter().map(entry).collect()
}
