//! What `save` and `quit` have in common.

use super::context_file;
use crate::context::Context;
use crate::words::phrases::quote;
use jkz_proto::body::Draft;
use jkz_proto::limits::SAVE_BYTES;
use jkz_proto::record::Snapshot;
use jkz_proto::reply::Saved;
use jkz_proto::request::{self, AfterSave};
use jkz_proto::text::some_of;
use jkz_proto::{Failure, Result};
use jkz_system::files::read_stream;
use std::path::Path;
use std::{fs, io};

/// The body of a save, from `--input`.
pub fn read_draft(context: &Context, input: Option<&Path>) -> Result<Draft> {
    let Some(file) = input else {
        return Ok(Draft::default());
    };
    let read = if file == Path::new("-") {
        read_stream(io::stdin().lock(), SAVE_BYTES as u64)
    } else {
        fs::File::open(context.cwd.join(file)).and_then(|file| read_stream(file, SAVE_BYTES as u64))
    };
    let bytes = read.map_err(|cause| {
        Failure::usage(format!(
            "cannot read the body from {}: {cause}; nothing was saved",
            file.display()
        ))
        .hint("give a JSON file of at most 1 MiB, or - for standard input")
    })?;
    Draft::parse(&bytes)
}

/// Stores the save and rewrites the context file. Returns the save and what to warn of.
pub fn store(
    context: &Context,
    draft: Draft,
    then: AfterSave,
    export: bool,
) -> Result<(Saved, Vec<String>)> {
    let (saved, prepared) = std::thread::scope(|scope| {
        let preparing = scope.spawn(|| context_file::prepare(context, export));
        let saved = context.ask(request::Save {
            draft: Box::new(draft),
            then,
        });
        (saved, preparing.join().unwrap_or(Ok(None)))
    });
    let saved = saved?;
    let mut warnings = Vec::new();
    if let Err(failure) = &prepared {
        warnings.push(failure.message.clone());
    }
    if !saved.not_retracted.is_empty() {
        let texts = Vec::from_iter(saved.not_retracted.iter().map(|text| quote(text, 80)));
        warnings.push(format!(
            "nothing was retracted for {}; save again with an earlier item's own words",
            some_of(&texts, 5)
        ));
    }
    if saved.anonymous {
        warnings.push(
            "no chat is known here, so this is saved as `anonymous`; --session names one".into(),
        );
    }
    if let Ok(Some(file)) = prepared
        && let Err(failure) = file.write(context.host, &saved)
    {
        warnings.push(format!("the save is stored, but {}", failure.message));
    }
    Ok((saved, warnings))
}

pub fn uncommitted(snapshot: &Snapshot) -> Vec<&String> {
    snapshot
        .git
        .iter()
        .flat_map(|git| &git.uncommitted)
        .map(|file| &file.path)
        .collect()
}

/// The uncommitted files that the chat has changed, and the rest.
pub fn own_and_other_files(snapshot: &Snapshot) -> (Vec<&String>, Vec<&String>) {
    uncommitted(snapshot)
        .into_iter()
        .partition(|path| snapshot.edited.iter().any(|kept| kept.path == **path))
}

/// What to add to word of an export.
pub fn code_stays_behind(snapshot: &Snapshot) -> &'static str {
    if uncommitted(snapshot).is_empty() {
        ""
    } else {
        " Its uncommitted code stays behind; `jkz send` carries that too."
    }
}
