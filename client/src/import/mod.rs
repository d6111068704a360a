//! Reading other tools' saves and jkz's own exports. Files are told apart by what is in them, and never changed.

mod checkpoints;
mod dates;
mod export;
mod progress;
mod saves;
mod watcher;

use jkz_proto::body::Body;
use jkz_proto::files::{inside, read_regular};
use jkz_proto::json::{decode, parse_kindly, take};
use jkz_proto::limits::IMPORT_BYTES;
use jkz_proto::record::{Kept, Snapshot};
use jkz_proto::request::Import;
use jkz_proto::{Failure, Result, Time};
use serde_json::Value;
use std::path::{Path, PathBuf};

pub const EXPORTS: &str = "state/session-snapshots";
/// The field that marks an export. It holds the format's number.
pub const EXPORT_KEY: &str = "jkz_export";
pub const EXPORT_FORMAT: u32 = 1;
const MODS_FILES: [&str; 2] = [".claude/session-cache.json", ".claude/claude-state.json"];
const MODS_TWIN: &str = "claude-progress.md";

#[derive(Default)]
pub struct Found {
    pub items: Vec<Import>,
    /// Each names a file that is damaged or doubtful.
    pub warnings: Vec<String>,
}

/// A file that is being read.
pub struct Origin {
    /// Its last two names, which say enough and give nothing of this machine away.
    pub label: String,
    pub stem: String,
    pub modified: Time,
}

impl Origin {
    pub fn of(file: &Path) -> Self {
        let name =
            |path: Option<&Path>| path.and_then(Path::file_name).unwrap_or_default().to_string_lossy().into_owned();
        let modified =
            std::fs::metadata(file).and_then(|found| found.modified()).map_or_else(|_| Time::now(), Time::from);
        let stem = file.file_stem().unwrap_or_default().to_string_lossy().into_owned();
        Self { label: format!("{}/{}", name(file.parent()), name(Some(file))), stem, modified }
    }
}

fn read(file: &Path) -> Result<Vec<u8>> {
    read_regular(file, IMPORT_BYTES as u64).map_err(|cause| Failure::usage(cause.to_string()))
}

/// The entries of `dir`, in order.
fn entries(dir: &Path) -> Vec<PathBuf> {
    let mut entries: Vec<PathBuf> =
        std::fs::read_dir(dir).into_iter().flatten().flatten().map(|entry| entry.path()).collect();
    entries.sort();
    entries
}

impl Found {
    /// The saves that lie in a project, where their tools leave them.
    pub fn saves_in(worktree: &Path) -> Self {
        let mut found = Self::default();
        let within = |path: &Path| path.exists().then(|| inside(worktree, path)).flatten();
        let mut mods: Vec<PathBuf> = MODS_FILES.iter().filter_map(|name| within(&worktree.join(name))).collect();
        if mods.is_empty() {
            mods.extend(within(&worktree.join(".claude").join(MODS_TWIN)));
        }
        let exports = entries(&worktree.join(EXPORTS))
            .into_iter()
            .filter(|file| file.extension().is_some_and(|ending| ending == "json"));
        for file in mods.into_iter().chain(exports.filter_map(|file| within(&file))) {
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
            let real = jkz_proto::files::resolve(path);
            let root = real.parent().filter(|_| real.ends_with(".claude") || real.ends_with("state")).unwrap_or(&real);
            for part in [Self::saves_in(root), Self::checkpoints_in(root)] {
                found.items.extend(part.items);
                found.warnings.extend(part.warnings);
            }
            if found.items.is_empty() && found.warnings.is_empty() && !path.join(".git").exists() {
                entries(path)
                    .iter()
                    .filter(|file| file.extension().is_some_and(|ending| ending == "json"))
                    .for_each(|file| found.add_or_warn(file));
            }
        }
        Ok(found)
    }

    fn add_or_warn(&mut self, file: &Path) {
        if let Err(failure) = self.add_file(file) {
            self.warn(file, &failure);
        }
    }

    fn warn(&mut self, file: &Path, failure: &Failure) {
        self.warnings.push(format!("{} was passed over: {}", file.display(), failure.message));
    }

    fn add_file(&mut self, file: &Path) -> Result<()> {
        let Err(failure) = read(file).and_then(|bytes| self.add_bytes(&bytes, &Origin::of(file))) else {
            return Ok(());
        };
        // claude-mods leaves a readable twin beside its JSON.
        let twin = file.with_file_name(MODS_TWIN);
        if !MODS_FILES.iter().any(|name| file.ends_with(name)) || twin.is_symlink() || !twin.is_file() {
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
            let (snapshot, when, tool) = match progress::read(start).and_then(|save| saves::read(save, origin)) {
                Some(save) => save,
                None if !origin.label.ends_with(".md") => return Err(unknown()),
                None => {
                    let body = Body { summary: start.trim_end().to_owned(), ..Body::default() };
                    (Snapshot { body, ..Snapshot::default() }, Value::Null, "a Markdown file")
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
        let refused = (1..).zip(values).filter_map(|(at, value)| Some((at, self.add_value(value, origin).err()?)));
        let refused: Vec<(usize, Failure)> = refused.collect();
        if self.items.len() == before {
            return Err(refused.into_iter().next().map_or_else(unknown, |(_, failure)| failure));
        }
        if let Some((first, failure)) = refused.first() {
            let (label, all) = (&origin.label, jkz_proto::text::count(refused.len(), "item"));
            self.warnings.push(format!("{label}: passed over {all}, first number {first}: {}", failure.message));
        }
        Ok(())
    }

    fn add_value(&mut self, mut value: Value, origin: &Origin) -> Result<()> {
        if !value.is_object() {
            return Err(unknown());
        }
        if watcher::is_answer_without_handoff(&value) {
            return Err(Failure::usage("it is an answer of Session Watcher that holds no whole handoff")
                .hint("import its store, ~/.session-watcher/store.sqlite"));
        }
        if checkpoints::is_export(&value) {
            let (metadata, context) = (take(&mut value, &["metadata"]), take(&mut value, &["context"]));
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

    fn add_snapshot(&mut self, mut snapshot: Snapshot, when: &Value, tool: &str, origin: &Origin) {
        let when = dates::read_or_warn(when, origin, &mut self.warnings);
        if snapshot.kept.is_empty() {
            snapshot.kept = snapshot.body.paths_to_keep.iter().map(Kept::unverified).collect();
        }
        snapshot.saved_at = when.unwrap_or(origin.modified);
        snapshot.source = Some(format!("{tool}, {}", origin.label));
        self.items.push(Import::Snapshot { snapshot: Box::new(snapshot), turns: Vec::new(), dated: when.is_some() });
    }
}

fn unknown() -> Failure {
    Failure::usage("it holds no save or checkpoint that jkz knows").hint(
        "jkz reads its own exports and the saves of claude-mods, Session Watcher, the checkpoint plugin and the original jkz",
    )
}
