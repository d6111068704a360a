//! The checkpoint plugin's folders and exports. They hold a commit and some words, and no file contents.

use super::{Found, Origin, dates, entries, parse_kindly, saves};
use jkz_proto::Result;
use jkz_proto::json::{decode, items, take, words};
use jkz_proto::record::Checkpoint;
use jkz_proto::request::Import;
use serde_json::Value;
use std::collections::BTreeMap;
use std::path::Path;

/// Null for a file that is missing or empty, as a failed create leaves it.
fn json_file(file: &Path) -> Result<Value> {
    if !file.exists() || file.is_symlink() {
        return Ok(Value::Null);
    }
    let bytes = super::read(file)?;
    if bytes.trim_ascii().is_empty() { Ok(Value::Null) } else { parse_kindly(&decode(&bytes)) }
}

fn json_or_warn(file: &Path, found: &mut Found) -> Value {
    json_file(file).inspect_err(|failure| found.warn(file, failure)).unwrap_or_default()
}

/// The union of the folders and the index, since the plugin loses entries from either.
pub fn read_all(dir: &Path, found: &mut Found) {
    let index = dir.join("index.json");
    let listed = items(take(&mut json_or_warn(&index, found), &["checkpoints"]));
    let mut listed: BTreeMap<String, Value> = listed.into_iter().map(|entry| (words(&entry["id"]), entry)).collect();
    for folder in entries(dir).into_iter().filter(|folder| folder.is_dir() && !folder.is_symlink()) {
        let entry = listed.remove(&*folder.file_name().unwrap_or_default().to_string_lossy());
        read_one(&folder, entry.unwrap_or_default(), found);
    }
    for entry in listed.into_values() {
        found.items.extend(read(entry, Value::Null, &Origin::of(&index), &mut found.warnings));
    }
}

/// One folder. `entry` is what the index says of it.
pub fn read_one(folder: &Path, entry: Value, found: &mut Found) {
    let file = folder.join("metadata.json");
    let metadata = Some(json_or_warn(&file, found)).filter(Value::is_object).unwrap_or(entry);
    let context = json_or_warn(&folder.join("context.json"), found);
    found.items.extend(read(metadata, context, &Origin::of(&file), &mut found.warnings));
}

pub fn read(mut metadata: Value, mut context: Value, origin: &Origin, warnings: &mut Vec<String>) -> Option<Import> {
    let mut field = |key: &str| take(&mut metadata, &[key]);
    let (id, name, summary) = (words(&field("id")), words(&field("name")), words(&field("summary")));
    let (when, automatic) = (field("timestamp"), words(&field("auto_generated")).eq_ignore_ascii_case("true"));
    let name = Some(if name.is_empty() { id.clone() } else { name }).filter(|name| !name.is_empty())?;
    let (mut git, directory, notes) = (
        take(&mut context, &["git"]),
        take(&mut context, &["working_directory"]),
        take(&mut context, &["context_notes"]),
    );
    Some(Import::Checkpoint(Box::new(Checkpoint {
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
