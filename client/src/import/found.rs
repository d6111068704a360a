//! What has been read so far.

use super::dates;
use super::origin::Origin;
use jkz_proto::Failure;
use jkz_proto::record::{Kept, Snapshot};
use jkz_proto::request::ImportItem;
use serde_json::Value;
use std::path::Path;

#[derive(Default)]
pub struct Found {
    pub items: Vec<ImportItem>,
    /// Each names a file that is damaged or doubtful.
    pub warnings: Vec<String>,
}

impl Found {
    pub(super) fn warn(&mut self, file: &Path, failure: &Failure) {
        self.warnings.push(format!(
            "{} was passed over: {}",
            file.display(),
            failure.message
        ));
    }

    pub(super) fn add_snapshot(
        &mut self,
        mut snapshot: Snapshot,
        when: &Value,
        tool: &str,
        origin: &Origin,
    ) {
        let when = dates::read_or_warn(when, origin, &mut self.warnings);
        if snapshot.kept.is_empty() {
            snapshot.kept = snapshot
                .body
                .paths_to_keep
                .iter()
                .map(Kept::unverified)
                .collect();
        }
        snapshot.saved_at = when.unwrap_or(origin.modified);
        snapshot.is_undated = when.is_none();
        snapshot.source = Some(format!("{tool}, {}", origin.label));
        self.items.push(ImportItem::Snapshot {
            snapshot: Box::new(snapshot),
            turns: Vec::new(),
            dated: when.is_some(),
        });
    }
}

pub fn unknown() -> Failure {
    Failure::usage("it holds no save or checkpoint that jkz knows")
        .hint("jkz reads its own exports and the saves of claude-mods, Session Watcher, the checkpoint plugin and the original jkz")
}
