//! Finding files to import, and telling which tool wrote each.

use super::export::{self, EXPORT_KEY, EXPORTS};
use super::found::{Found, unknown};
use super::origin::{Origin, entries, read};
use super::{checkpoints, progress, saves, watcher};
use jkz_proto::body::Body;
use jkz_proto::json::{decode, parse_kindly, take};
use jkz_proto::record::Snapshot;
use jkz_proto::text::count;
use jkz_proto::{Failure, Result};
use jkz_system::files::inside;
use serde_json::Value;
use std::path::{Path, PathBuf};

const MODS_FILES: [&str; 2] = [".claude/session-cache.json", ".claude/claude-state.json"];

const MODS_TWIN: &str = "claude-progress.md";

impl Found {
    /// The saves that lie in a project, where their tools leave them.
    pub fn saves_in(worktree: &Path) -> Self {
        let mut found = Self::default();
        let within = |path: &Path| path.exists().then(|| inside(worktree, path)).flatten();
        let mut mods: Vec<PathBuf> = MODS_FILES
            .iter()
            .filter_map(|name| within(&worktree.join(name)))
            .collect();
        if mods.is_empty() {
            mods.extend(within(&worktree.join(".claude").join(MODS_TWIN)));
        }
        let exports = json_files(&worktree.join(EXPORTS)).into_iter();
        for file in mods
            .into_iter()
            .chain(exports.filter_map(|file| within(&file)))
        {
            found.add_or_warn(&file);
        }
        found
    }

    /// The checkpoint plugin's checkpoints in a project.
    pub fn checkpoints_in(worktree: &Path) -> Self {
        let mut found = Self::default();
        if let Some(dir) = inside(worktree, ".claude/checkpoints").filter(|dir| dir.is_dir()) {
            checkpoints::read_all(&dir, &mut found);
        }
        found
    }

    /// Whatever `path` holds. Of a store that serves many projects, only the rows that `is_ours` accepts.
    pub fn at(path: &Path, is_ours: &dyn Fn(&str) -> bool) -> Result<Self> {
        let mut found = Self::default();
        let named = |failure: Failure| Failure {
            message: format!("cannot import {}: {}", path.display(), failure.message),
            ..failure
        };
        if watcher::is_store(path) {
            watcher::read_store(path, is_ours, &mut found).map_err(named)?;
        } else if let Some(dir) = checkpoints::folder_of(path) {
            return Self::at(dir, is_ours);
        } else if !path.is_dir() {
            found.add_file(path).map_err(named)?;
        } else if path.join("metadata.json").exists() {
            checkpoints::read_one(path, Value::Null, &mut found);
        } else if path.ends_with("checkpoints") || path.join("index.json").exists() {
            checkpoints::read_all(path, &mut found);
        } else if watcher::is_store(&path.join("store.sqlite")) {
            return Self::at(&path.join("store.sqlite"), is_ours);
        } else {
            let real = jkz_system::files::resolve(path);
            let root = match real.parent() {
                Some(project) if real.ends_with(".claude") || real.ends_with("state") => project,
                _ => &real,
            };
            for part in [Self::saves_in(root), Self::checkpoints_in(root)] {
                found.items.extend(part.items);
                found.warnings.extend(part.warnings);
            }
            if found.items.is_empty() && found.warnings.is_empty() && !path.join(".git").exists() {
                for file in json_files(path) {
                    found.add_or_warn(&file);
                }
            }
        }
        Ok(found)
    }

    fn add_or_warn(&mut self, file: &Path) {
        if let Err(failure) = self.add_file(file) {
            self.warn(file, &failure);
        }
    }

    fn add_file(&mut self, file: &Path) -> Result<()> {
        let Err(failure) = read(file).and_then(|bytes| self.add_bytes(&bytes, &Origin::of(file)))
        else {
            return Ok(());
        };
        // claude-mods leaves a readable twin beside its JSON.
        let twin = file.with_file_name(MODS_TWIN);
        if !MODS_FILES.iter().any(|name| file.ends_with(name))
            || twin.is_symlink()
            || !twin.is_file()
        {
            return Err(failure);
        }
        self.warn(file, &failure);
        self.add_file(&twin)
    }

    pub fn add_bytes(&mut self, bytes: &[u8], origin: &Origin) -> Result<()> {
        let text = decode(bytes);
        let text = text.replace("\r\n", "\n").replace('\r', "\n");
        let start = text.trim_start_matches('\u{feff}').trim_start();
        if start.starts_with('#') || (origin.label.ends_with(".md") && !start.is_empty()) {
            let (snapshot, when, tool) =
                match progress::read(start).and_then(|save| saves::read(save, origin)) {
                    Some(save) => save,
                    None if !origin.label.ends_with(".md") => return Err(unknown()),
                    None => {
                        let body = Body {
                            summary: start.trim_end().to_owned(),
                            ..Body::default()
                        };
                        (
                            Snapshot {
                                body,
                                ..Snapshot::default()
                            },
                            Value::Null,
                            "a Markdown file",
                        )
                    }
                };
            self.add_snapshot(snapshot, &when, tool, origin);
            return Ok(());
        }
        let values = match parse_kindly(&text)? {
            Value::Array(values) => values,
            value => return self.add_value(value, origin),
        };
        let before = self.items.len();
        let mut refused = Vec::new();
        for (number, value) in (1..).zip(values) {
            if let Err(failure) = self.add_value(value, origin) {
                refused.push((number, failure));
            }
        }
        if self.items.len() == before {
            return Err(refused
                .into_iter()
                .next()
                .map_or_else(unknown, |(_, failure)| failure));
        }
        if let Some((first, failure)) = refused.first() {
            let label = &origin.label;
            let all = count(refused.len(), "item");
            self.warnings.push(format!(
                "{label}: passed over {all}, first number {first}: {}",
                failure.message
            ));
        }
        Ok(())
    }

    fn add_value(&mut self, mut value: Value, origin: &Origin) -> Result<()> {
        if !value.is_object() {
            return Err(unknown());
        }
        if watcher::is_answer_without_handoff(&value) {
            return Err(Failure::usage(
                "it is an answer of Session Watcher that holds no whole handoff",
            )
            .hint("import its store, ~/.session-watcher/store.sqlite"));
        }
        if checkpoints::is_export(&value) {
            let metadata = take(&mut value, &["metadata"]);
            let context = take(&mut value, &["context"]);
            let item = checkpoints::read(metadata, context, origin, &mut self.warnings);
            self.items.push(item.ok_or_else(unknown)?);
            return Ok(());
        }
        let (snapshot, when, tool) = if value.get(EXPORT_KEY).is_some() {
            export::read(value)?
        } else if watcher::is_handoff(&value) {
            watcher::read(value, origin, &mut self.warnings)
        } else {
            saves::read(value, origin).ok_or_else(unknown)?
        };
        self.add_snapshot(snapshot, &when, tool, origin);
        Ok(())
    }
}

fn json_files(dir: &Path) -> Vec<PathBuf> {
    let mut files = entries(dir);
    files.retain(|file| file.extension().is_some_and(|ending| ending == "json"));
    files
}
