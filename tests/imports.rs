//! Other tools' saves on their way in, and jkz's own on their way out.

mod checkpoint_plugin;
mod claude_mods;
mod exports;
mod files;
mod session_watcher;
mod trust;

use crate::support::*;

/// A time within the tests' past, as files give it and as jkz prints it.
const WRITTEN: &str = "2025-05-14T09:30:00Z";
const PRINTED: &str = "2025-05-14T09:30:00.000Z";

/// The snapshot that `token` names, without picking it up.
#[track_caller]
fn snapshot(project: &Project, token: &str) -> Value {
    let loaded = project.jkz(&["--json", "load", token, "--no-restore"]);
    loaded.ok();
    loaded.json()["snapshot"].take()
}

/// Writes a file and imports it. Returns its one snapshot, and the warnings.
#[track_caller]
fn import_warned(project: &Project, path: &str, content: impl AsRef<[u8]>) -> (Value, String) {
    project.write(path, &content);
    let output = project.jkz(&["--json", "import", path]);
    output.ok();
    assert_eq!(
        std::fs::read(project.dir.join(path)).unwrap(),
        content.as_ref(),
        "the source is unchanged"
    );
    let tokens = column(&output.json()["imported"], "id");
    assert_eq!(tokens.len(), 1, "{output:?}");
    (
        snapshot(project, &tokens[0]),
        jkz_proto::json::words(&output.json()["warnings"]),
    )
}

/// Like [`import_warned`], for a file that gives no cause for a warning.
#[track_caller]
fn import(project: &Project, path: &str, content: impl AsRef<[u8]>) -> Value {
    let (snapshot, warnings) = import_warned(project, path, content);
    assert_eq!(warnings, "");
    snapshot
}

fn tokens(project: &Project) -> Vec<String> {
    column(&project.json(&["snapshots"])["snapshots"], "token")
}

/// Each task as `status: content`.
fn tasks(snapshot: &Value) -> Vec<String> {
    let (statuses, contents) = (
        column(&snapshot["tasks"], "status"),
        column(&snapshot["tasks"], "content"),
    );
    statuses
        .iter()
        .zip(contents)
        .map(|(status, content)| format!("{status}: {content}"))
        .collect()
}

fn now() -> String {
    jkz_proto::Time::now().to_string()
}
