//! What a commit or a check of one chat's work cannot take.

use super::{section, who};
use jkz_proto::text::{ranges, some_of};
use jkz_proto::view::OwnWork;
use jkz_proto::{Failure, Result};

pub fn unowned(work: &OwnWork) -> Option<String> {
    (!work.unowned.is_empty()).then(|| {
        format!(
            "Changes that are nobody's stay uncommitted (--include PATH takes them): {}.",
            some_of(&work.unowned, 15)
        )
    })
}

/// Lines that touch cannot be told apart safely, so neither side's are taken alone.
pub fn refuse_tangles(work: &OwnWork) -> Result<()> {
    let rows = work.tangled.iter().take(10).map(|one| {
        format!(
            "{} lines {}: {} and {}",
            one.path,
            ranges(&[one.lines]),
            work.chat.name,
            one.with.as_ref().map_or("changes that are nobody's".into(), who)
        )
    });
    let Some(message) = section("these changes overlap or touch others, so they cannot be taken alone", rows) else {
        return Ok(());
    };
    let hint = match work.tangled.iter().any(|one| one.with.is_some()) {
        true => "move one side's lines apart, or agree to commit both: `git commit PATH`, tried twice, asks the user",
        false => "`jkz commit --include PATH` takes nobody's changes along",
    };
    Err(Failure::no(message).hint(hint))
}
