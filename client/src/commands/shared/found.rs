//! Other tools' files that lie in the project.

use crate::context::Context;
use crate::import::Found;
use jkz_proto::request;

/// Makes what was found lying in the project known to the coordinator. Returns what went wrong.
pub fn offer(context: &Context, Found { items, mut warnings }: Found) -> Vec<String> {
    if !items.is_empty()
        && let Err(failure) = context.ask(request::Import { items, found: true })
    {
        warnings.push(failure.message);
    }
    warnings
}
