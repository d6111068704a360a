//! The checkpoint plugin's folders and exports. They hold a commit and some words, and no file contents.

use super::export::EXPORT_KEY;
use super::found::{Found, unknown};
use super::origin::{self, Origin, entries};
use super::{dates, saves};
use jkz_proto::json::{decode, items, parse_kindly, take, words};
use jkz_proto::record::Checkpoint;
use jkz_proto::request::ImportItem;
use jkz_proto::text::count;
use jkz_proto::{Failure, Result};
use serde_json::{Value, json};
use std::collections::BTreeMap;
use std::path::Path;

/// Null for a file that is missing.
fn json_file(file: &Path) -> Result<Value> {
    if !file.exists() || file.is_symlink() {
        return Ok(Value::Null);
    }
    let bytes = origin::read(file)?;
    let text = decode(&bytes);
    if text.trim().is_empty() {
        Err(Failure::usage("it is empty"))
    } else {
        parse_kindly(&text)
    }
}

fn json_or_warn(file: &Path, found: &mut Found) -> Value {
    json_file(file)
        .inspect_err(|failure| found.warn(file, failure))
        .unwrap_or_default()
}

/// The folder to read in place of `file`, if that is only a part of the plugin's records.
pub fn folder_of(file: &Path) -> Option<&Path> {
    if !file.is_file() {
        return None;
    }
    let dir = file.parent()?;
    let of_one = ["metadata.json", "context.json", "state.json"]
        .iter()
        .any(|name| file.ends_with(name))
        && ["metadata.json", "context.json"]
            .iter()
            .all(|name| dir.join(name).is_file());
    (of_one || file.ends_with("checkpoints/index.json")).then_some(dir)
}

/// Another tool's save may have a `metadata` field too, but then it has more beside it.
pub fn is_export(value: &Value) -> bool {
    let has = |key: &str| value["metadata"].get(key).is_some();
    let is_save = ["tasks", "todos", "pending", "summary", EXPORT_KEY]
        .iter()
        .any(|key| value.get(key).is_some());
    (has("id") || has("name")) && !is_save
}

/// The union of the folders and the index, since the plugin loses entries from either.
pub fn read_all(dir: &Path, found: &mut Found) {
    let file = dir.join("index.json");
    let first = found.items.len();
    let mut index = json_or_warn(&file, found);
    let has_index = index["checkpoints"].is_array();
    if !has_index && !index.is_null() {
        found.warn(&file, &Failure::usage("it has no list of checkpoints"));
    }
    let mut unlisted = 0;
    let listed = items(take(&mut index, &["checkpoints"]));
    let mut listed: BTreeMap<String, Value> = listed
        .into_iter()
        .map(|entry| (words(&entry["id"]), entry))
        .collect();
    for folder in entries(dir)
        .into_iter()
        .filter(|folder| folder.is_dir() && !folder.is_symlink())
    {
        let entry = listed.remove(&*folder.file_name().unwrap_or_default().to_string_lossy());
        unlisted += usize::from(entry.is_none());
        read_one(&folder, entry.unwrap_or_default(), found);
    }
    if has_index && unlisted + listed.len() > 0 {
        let (lacks, names) = (count(unlisted, "checkpoint"), listed.len());
        let file = file.display();
        found.warnings.push(format!(
            "{file} is stale: it lacks {lacks} and names {names} with no folder; all are read"
        ));
    }
    for entry in listed.into_values() {
        found.items.extend(read(
            entry,
            Value::Null,
            &Origin::of(&file),
            &mut found.warnings,
        ));
    }
    let mut forks: BTreeMap<String, Vec<String>> = BTreeMap::new();
    for fork in items(take(&mut index, &["forks"])) {
        // A banner line may stand in front of the id.
        let id = words(&fork["fork_checkpoint"])
            .lines()
            .last()
            .unwrap_or_default()
            .trim()
            .to_owned();
        forks
            .entry(id)
            .or_default()
            .push(format!("forked as {}", words(&fork["forked_session"])));
    }
    for item in &mut found.items[first..] {
        if let ImportItem::Checkpoint(checkpoint) = item
            && let Some(forks) = forks.remove(&checkpoint.id)
        {
            checkpoint.notes = words(&json!([checkpoint.notes, forks]));
        }
    }
}

/// One folder. `entry` is what the index says of it.
pub fn read_one(folder: &Path, entry: Value, found: &mut Found) {
    let file = folder.join("metadata.json");
    let mut metadata = entry.as_object().cloned().unwrap_or_default();
    match json_or_warn(&file, found) {
        Value::Object(own) => {
            metadata.extend(own.into_iter().filter(|(_, field)| !field.is_null()))
        }
        Value::Null => {}
        _ => found.warn(&file, &unknown()),
    }
    if metadata.is_empty() && !file.exists() {
        found.warn(folder, &Failure::usage("it has no metadata.json"));
    }
    if !metadata.is_empty() {
        metadata.entry("id").or_insert_with(|| {
            folder
                .file_name()
                .unwrap_or_default()
                .to_string_lossy()
                .into()
        });
    }
    let context = json_or_warn(&folder.join("context.json"), found);
    found.items.extend(read(
        metadata.into(),
        context,
        &Origin::of(&file),
        &mut found.warnings,
    ));
}

pub fn read(
    mut metadata: Value,
    mut context: Value,
    origin: &Origin,
    warnings: &mut Vec<String>,
) -> Option<ImportItem> {
    let mut field = |key: &str| take(&mut metadata, &[key]);
    let id = words(&field("id"));
    let name = words(&field("name"));
    let summary = words(&field("summary"));
    let when = field("timestamp");
    let automatic = words(&field("auto_generated")).eq_ignore_ascii_case("true");
    // An id holds the local time, which serves when nothing better is given.
    let when = if when.is_null() {
        id.strip_prefix("ckpt-")
            .and_then(|rest| rest.get(..15))
            .into()
    } else {
        when
    };
    let name = if name.is_empty() { id.clone() } else { name };
    if name.is_empty() {
        return None;
    }
    let mut git = take(&mut context, &["git"]);
    let directory = take(&mut context, &["working_directory"]);
    let notes = take(&mut context, &["context_notes"]);
    Some(ImportItem::Checkpoint(Box::new(Checkpoint {
        created_at: dates::read_or_warn(&when, origin, warnings).unwrap_or(origin.modified),
        git: saves::git_state(&mut git, &["sha"]),
        // Fields that are not known here stay as words.
        notes: words(&Value::Array(vec![notes, metadata, context, git])),
        directory: words(&directory),
        source: Some("the checkpoint plugin".into()),
        id,
        name,
        summary,
        automatic,
        ..Checkpoint::default()
    })))
}
