//! Pushing. A pre-push hook runs in a view, so that it neither tests nor stashes what others have in the shared folder.

use super::View;
use crate::context::Context;
use crate::remote::networked;
use jkz_git::{Head, Reader};
use jkz_proto::Result;
use std::process::Output;
use std::time::Duration;

pub fn has_hook(reader: &Reader) -> bool {
    reader.has_hook("pre-push").unwrap_or(true)
}

/// Runs `git ARGS`. The hook finds `head` checked out, and with none it may take as long as `patience`.
pub fn push(
    context: &Context,
    reader: &Reader,
    head: &Head,
    args: &[&str],
    patience: Duration,
) -> Result<Output> {
    let Some(commit) = head.commit.as_ref().filter(|_| has_hook(reader)) else {
        return networked(reader.git().as_user(args))
            .deadline(patience)
            .output();
    };
    let mut view = View::free(context)?;
    view.check_out(head, commit)?;
    let output = networked(view.as_user(args)).output()?;
    view.take_over_refs()?;
    Ok(output)
}
