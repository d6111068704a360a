//! Snapshots on their way out of a project and into one.

use super::{Outcome, Scene};
use crate::import::{EXPORT_FORMAT, EXPORTS, Found};
use jkz_proto::files::{inside, path_text, replace};
use jkz_proto::project::{Project, home};
use jkz_proto::record::Snapshot;
use jkz_proto::request::Op;
use jkz_proto::text::{count, fingerprint, slug};
use jkz_proto::view::Imported;
use jkz_proto::{Context, Failure, Result};
use serde_json::json;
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

/// Writes the snapshot with sorted keys and nothing of this machine's paths. Returns the file's path.
pub fn write_export(scene: &Scene, snapshot: &Snapshot) -> Result<String> {
    let mut value = json!(Snapshot { worktree: String::new(), ..snapshot.clone() });
    let places = [(snapshot.worktree.clone(), "."), (scene.caller.worktree.clone(), "."), (path_text(&home()), "~")];
    jkz_proto::json::each_string(&mut value, &mut |text| {
        for (place, short) in places.iter().filter(|(place, _)| place.len() > 1) {
            *text = text.replace(&format!("{place}/"), if *short == "." { "" } else { "~/" }).replace(place, short);
        }
    });
    value["jkz_export"] = EXPORT_FORMAT.into();
    let name = format!("{}.json", file_stem(&snapshot.session));
    let dir = inside(&scene.project.worktree, EXPORTS).ok_or_else(|| {
        Failure::new(format!("{EXPORTS} is a link that leaves the worktree")).hint("make it a plain folder")
    })?;
    let written =
        std::fs::create_dir_all(&dir).and_then(|()| replace(&dir.join(&name), format!("{value:#}\n").as_bytes()));
    written.context(format_args!("cannot write {EXPORTS}/{name}")).map(|()| format!("{EXPORTS}/{name}"))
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
