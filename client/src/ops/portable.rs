//! Snapshots on their way out of a project and into one.

use super::{Outcome, Scene};
use crate::import::{EXPORT_FORMAT, EXPORT_KEY, EXPORTS, Found};
use jkz_proto::files::{inside, path_text, read_regular, replace};
use jkz_proto::limits::IMPORT_BYTES;
use jkz_proto::project::{Project, home};
use jkz_proto::record::Snapshot;
use jkz_proto::request::Op;
use jkz_proto::text::{count, fingerprint, slug};
use jkz_proto::view::Imported;
use jkz_proto::{Context, Failure, Result};
use serde_json::{Value, json};
use std::path::Path;

pub fn export(scene: &Scene, token: Option<String>) -> Result<Outcome> {
    let snapshot: Snapshot = scene.ask(Op::Snapshot { token })?;
    let path = write_export(scene, &snapshot)?;
    let text =
        format!("Exported {} to {path}. Commit that file, and `jkz load` finds it in any clone.", snapshot.token);
    Ok(Outcome::new(text, json!({ "token": snapshot.token, "path": path })))
}

/// A session id as a file's name. One that is not a plain word keeps its letters and gains a checksum.
fn file_stem(session: &str) -> String {
    let plain = (1..=100).contains(&session.len())
        && session.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte));
    if plain {
        session.to_owned()
    } else {
        format!("{}_{:08x}", slug(session, 4), fingerprint(session.as_bytes()) as u32)
    }
}

/// Writes `short` wherever a path in `text` begins with the folder `place`. Below `.` a path is left relative.
fn shorten(text: &str, place: &str, short: &str) -> String {
    let in_name = |c: char| c.is_alphanumeric() || "-_".contains(c);
    let (mut shortened, mut from) = (String::new(), 0);
    for (at, _) in text.match_indices(place) {
        let (before, after) = (&text[..at], &text[at + place.len()..]);
        // A short option may have the path joined on, as in `-I/home/me/include`.
        let word = &before[before.trim_end_matches(|c| in_name(c) || c == '.').len()..];
        let begins = word.is_empty() || (word.len() == 2 && word.starts_with('-'));
        if at < from || !begins || after.trim_start_matches('.').starts_with(in_name) {
            continue;
        }
        let relative = short == "."
            && word.is_empty()
            && after.strip_prefix('/').is_some_and(|rest| rest.starts_with(|c| in_name(c) || c == '.'));
        shortened.push_str(&text[from..at]);
        shortened.push_str(if relative { "" } else { short });
        from = at + place.len() + usize::from(relative);
    }
    shortened + &text[from..]
}

fn shorten_all(value: &mut Value, places: &[(String, &str)]) {
    let short = |text: &str| places.iter().fold(text.to_owned(), |text, (place, short)| shorten(&text, place, short));
    match value {
        Value::String(text) => *text = short(text),
        Value::Array(items) => items.iter_mut().for_each(|item| shorten_all(item, places)),
        Value::Object(fields) => {
            fields.values_mut().for_each(|field| shorten_all(field, places));
            *fields = std::mem::take(fields).into_iter().map(|(key, field)| (short(&key), field)).collect();
        }
        _ => {}
    }
}

/// The original jkz names its saves as exports are named, and they are not to be written over.
fn export_name(dir: &Path, snapshot: &Snapshot) -> String {
    let stem = file_stem(if snapshot.session.is_empty() { &snapshot.token } else { &snapshot.session });
    let file = dir.join(format!("{stem}.json"));
    let is_export = |bytes: Vec<u8>| jkz_proto::json::decode(&bytes).contains(&format!("\"{EXPORT_KEY}\""));
    let taken = file.is_file() && !file.is_symlink() && !read_regular(&file, IMPORT_BYTES as u64).is_ok_and(is_export);
    format!("{stem}{}.json", if taken { ".jkz" } else { "" })
}

/// Writes the snapshot with sorted keys and nothing of this machine's paths. Returns the file's path.
pub fn write_export(scene: &Scene, snapshot: &Snapshot) -> Result<String> {
    // How its chat ends is filled in later, and would change the file of a save that has not changed.
    let mut value = json!(Snapshot { worktree: String::new(), ended: None, ..snapshot.clone() });
    let mut places =
        vec![(snapshot.worktree.clone(), "."), (scene.caller.worktree.clone(), "."), (path_text(&home()), "~")];
    places.retain(|(place, _)| place.len() > 1);
    // One of them may lie in another.
    places.sort_by_key(|(place, _)| std::cmp::Reverse(place.len()));
    shorten_all(&mut value, &places);
    value[EXPORT_KEY] = EXPORT_FORMAT.into();
    let dir = inside(&scene.project.worktree, EXPORTS).ok_or_else(|| {
        Failure::new(format!("{EXPORTS} is a link that leaves the worktree")).hint("make it a plain folder")
    })?;
    let name = export_name(&dir, snapshot);
    let written =
        std::fs::create_dir_all(&dir).and_then(|()| replace(&dir.join(&name), format!("{value:#}\n").as_bytes()));
    written.context(format_args!("cannot write {EXPORTS}/{name}"))?;
    // Once the coordinator knows the file for this snapshot's, it does not bring the snapshot back after `forget`.
    offer(scene, Found::at(&dir.join(&name), &|_| true).unwrap_or_default());
    Ok(format!("{EXPORTS}/{name}"))
}

pub fn import(scene: &Scene, path: &Path, all: bool) -> Result<Outcome> {
    let is_ours = |dir: &str| {
        all || dir.is_empty() || Project::find(Path::new(dir)).is_ok_and(|project| project.state == scene.project.state)
    };
    let Found { items, warnings } = Found::at(&scene.cwd.join(path), &is_ours)?;
    if items.is_empty() {
        let why = if warnings.is_empty() {
            "give the file, or the folder of the project that it lies in".into()
        } else {
            warnings.join("; ")
        };
        return Err(Failure::no(format!("nothing to import was found in {}", path.display())).hint(why));
    }
    let imported: Vec<Imported> = scene.ask(Op::Import { items, found: false })?;
    let new = imported.iter().filter(|item| item.new).count();
    let rows = imported.iter().map(|item| {
        format!("\n  {} {}{}: {}", item.kind, item.id, if item.new { "" } else { " (already here)" }, item.preview)
    });
    let text = format!("Imported {}.{}", count(new, "new item"), rows.collect::<String>());
    Ok(Outcome { json: json!({ "imported": imported, "warnings": warnings }), text, warnings, no: false })
}

/// Makes what was found lying in the project known to the coordinator. Returns what went wrong.
pub fn offer(scene: &Scene, Found { items, mut warnings }: Found) -> Vec<String> {
    if !items.is_empty() {
        warnings
            .extend(scene.ask::<Vec<Imported>>(Op::Import { items, found: true }).err().map(|failure| failure.message));
    }
    warnings
}
