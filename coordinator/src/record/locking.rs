//! Dropping the plain text of encrypted files once their clone is locked, which removes their git filter.

use super::changes::record_of;
use super::views;
use crate::hub::Hub;
use crate::model::ownership::Ledger;
use jkz_git::Git;
use jkz_proto::{RepoFile, Result};

/// The row with the filters that were set up when this last looked.
const FILTERS: &str = "filters";

pub fn follow_filters(hub: &Hub) -> Result<()> {
    let Some(now) = Git::of(&hub.project).and_then(|git| git.filters()) else {
        return Ok(());
    };
    let before: Vec<String> = hub.store.get(FILTERS).unwrap_or_default();
    if now == before {
        return Ok(());
    }
    for gone in before.iter().filter(|name| !now.contains(name)) {
        forget_versions(hub, gone)?;
        views::check_out_unfiltered(hub, gone)?;
    }
    hub.store.put(FILTERS.into(), &now);
    hub.commit()
}

fn forget_versions(hub: &Hub, filter: &str) -> Result<()> {
    let files: Vec<RepoFile> = hub.with(|state| {
        state
            .ownership
            .ledgers
            .all()
            .map(|(file, _)| file.clone())
            .collect()
    });
    for file in &files {
        let Some(reader) = hub.reader(&file.worktree) else {
            continue;
        };
        if reader.filter_of(file.path.as_str())?.as_deref() == Some(filter) {
            record_of(hub, file).change(|ledger| *ledger = Ledger::default());
        }
    }
    Ok(())
}
