//! Changes that were made to a chat's work outside the checkout, by a git hook or on its branch.

use super::apply::{apply_undoably, step_paths};
use crate::context::Lease;
use jkz_git::Reader;
use jkz_proto::Result;
use jkz_proto::reply::Reworked;
use jkz_proto::request::{self, Cause};
use jkz_proto::text::some_of;

#[derive(Default)]
pub struct BroughtBack {
    pub note: Option<String>,
    pub lacks_some: bool,
}

/// Makes them in the shared files too, as this chat's. `source` is what made them.
pub fn bring_back(
    reader: &Reader,
    lease: &mut Lease<'_>,
    files: Vec<Reworked>,
    source: &str,
) -> Result<BroughtBack> {
    if files.is_empty() {
        return Ok(BroughtBack::default());
    }
    let plan = lease.ask(request::Rework { files })?;
    apply_undoably(reader.git(), &plan.steps)?;
    let written = step_paths(&plan.steps);
    lease.report(written.clone(), Cause::Reworked);
    let skipped: Vec<_> = plan.skipped.iter().map(|one| &one.path).collect();
    let notes = [
        (!written.is_empty())
            .then(|| format!("{source} changed {}, and the checkout has those changes now.", some_of(&written, 10))),
        (!skipped.is_empty()).then(|| {
            format!(
                "{source} changed lines of {} that have other changes here, so the checkout lacks that.",
                some_of(&skipped, 10)
            )
        }),
    ];
    let note = notes
        .into_iter()
        .flatten()
        .reduce(|one, other| format!("{one} {other}"));
    Ok(BroughtBack {
        note,
        lacks_some: !skipped.is_empty(),
    })
}
