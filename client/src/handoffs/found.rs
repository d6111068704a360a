//! Handing other tools' files to the coordinator.

use crate::context::Context;
use crate::import::{Found, portions};
use jkz_proto::Result;
use jkz_proto::reply::Imported;
use jkz_proto::request::{self, ImportItem};

/// What was `found` lying in the project, and not named, stays away once it is forgotten.
pub fn send(context: &Context, items: Vec<ImportItem>, found: bool) -> Result<Vec<Imported>> {
    let mut imported = Vec::new();
    for items in portions(items) {
        imported.extend(context.ask(request::Import { items, found })?);
    }
    Ok(imported)
}

/// Makes what was found lying in the project known to the coordinator. Returns what went wrong.
pub fn offer(
    context: &Context,
    Found {
        items,
        mut warnings,
    }: Found,
) -> Vec<String> {
    warnings.extend(
        send(context, items, true)
            .err()
            .map(|failure| failure.message),
    );
    warnings
}
