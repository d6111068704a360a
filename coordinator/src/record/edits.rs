//! Working edit tools' reports into the ledgers, with what commands did before each.

use super::disk::{as_bytes, as_text, look};
use super::file::{Record, checked_out};
use super::observation::steps_before_commands;
use super::places;
use crate::hub::Hub;
use crate::log::log;
use crate::model::outbox::Chore;
use crate::model::ownership::{Content, Edit, Opened, PendingCallPolicy, Step};
use jkz_git::Reader;
use jkz_proto::limits::FILE_BYTES;
use jkz_proto::{FileMode, RepoFile, Result};
use jkz_weave::lines::{Owner, merge_texts};
use std::panic::{AssertUnwindSafe, catch_unwind};

/// Locks the file's record, and works in every edit of it that has been reported.
pub fn record_of<'a>(hub: &'a Hub, file: &'a RepoFile) -> Record<'a> {
    let record = Record::lock(hub, file);
    while let Some(edit) = hub.with(|state| state.ownership.edits.begin(file)) {
        // An edit that cannot be recorded must still leave the queue.
        let recorded = catch_unwind(AssertUnwindSafe(|| record_edit(&record, &edit)));
        hub.with(|state| state.ownership.edits.finish(file));
        if let Ok(Err(cause)) = recorded {
            log(format_args!(
                "cannot record the edit of {}: {cause}",
                file.path
            ));
        }
    }
    record
}

/// Works in every edit that has been reported so far.
pub fn record_all(hub: &Hub) {
    for file in hub.with(|state| state.ownership.edits.files().cloned().collect::<Vec<_>>()) {
        drop(record_of(hub, &file));
    }
}

fn record_edit(record: &Record, edit: &Edit) -> Result<()> {
    let (hub, file) = (record.hub, record.file);
    let Some(disk) = look(file, FILE_BYTES) else {
        return Ok(());
    };
    if edit.is_unreported && edit.after != Some(as_text(&disk.bytes)) {
        return Ok(());
    }
    let Some(reader) = hub.reader(&file.worktree) else {
        let kept = places::record(file.path.as_str(), &disk.bytes, &[], &[]);
        hub.recall(&edit.session);
        hub.with(|state| *state.journals.get_mut(&edit.session).edit_of(file) = kept);
        return Ok(());
    };
    let known = record.open()?;
    if known.is_none() && reader.is_ignored(file.path.as_str())? {
        return Ok(());
    }
    let (before, after) = contents(
        edit,
        &disk,
        known.as_ref().map_or(&disk.bytes, |known| &known.present),
    );
    // Two chats' reports may cross: then the other's edit is what came before this one.
    let unexplained = match &before {
        Some(before) if may_have_crossed(record, &reader, known.as_ref(), before)? => {
            Some(as_text(&before.bytes))
        }
        _ => None,
    };
    let is_on_disk = after.stat.is_some();

    let steps = hub.with(|state| {
        let ownership = &mut state.ownership;
        // A command may have seen the file after this edit and before its turn here. That state has to wait.
        let known_stat = known.as_ref().and_then(|known| known.ledger.stat);
        let mut steps = steps_before_commands(
            ownership,
            file,
            known_stat,
            edit.earlier.unwrap_or_default(),
        );
        ownership.passed_over.remove(file);
        if ownership.edits.take_overtaken(file, &edit.session) {
            return steps;
        }
        let crossed = unexplained.and_then(|text| ownership.overtake(file, &edit.session, &text));
        let earlier = match (crossed, edit.earlier) {
            (Some(author), _) => Some(Owner {
                author,
                inferred: false,
            }),
            (None, Some(at)) => ownership.infer_owner(file, at, PendingCallPolicy::Dismiss),
            (None, None) => None,
        };
        steps.extend(before.map(|content| Step::new(content, earlier.unwrap_or(Owner::NOBODY))));
        let inferred = edit.after.is_none() && edit.earlier.is_none();
        steps.push(Step::new(
            after,
            Owner {
                author: ownership.authors.current(edit.author),
                inferred,
            },
        ));
        steps
    });
    record.update(&reader, reader.git().head().commit, &steps)?;
    if !is_on_disk {
        hub.with(|state| state.outbox.ask(Chore::Recheck(vec![file.clone()])));
    }
    Ok(())
}

/// Whether another edit of the file is under way, and `before` holds a change that is neither recorded nor committed.
fn may_have_crossed(
    record: &Record,
    reader: &Reader,
    known: Option<&Opened>,
    before: &Content,
) -> Result<bool> {
    let file = record.file;
    if !record.hub.with(|state| {
        state.ownership.spans.has_edit_of(file) || state.ownership.edits.of(file).count() > 1
    }) {
        return Ok(false);
    }
    if let Some(known) = known {
        return Ok(known.present != before.bytes);
    }
    let committed = record.entry_in(reader, reader.head().commit.as_deref())?;
    Ok(checked_out(reader, committed.as_ref(), &before.bytes)?.bytes != before.bytes)
}

/// The file before the edit, if that is known, and after it. `earlier_bytes` show how it was encoded before.
fn contents(edit: &Edit, disk: &Content, earlier_bytes: &[u8]) -> (Option<Content>, Content) {
    let mode = if disk.mode == FileMode::Absent {
        FileMode::File
    } else {
        disk.mode
    };
    let reported = |text: &Option<String>, sample: &[u8]| match text {
        Some(text) if !disk.large => Some(Content {
            mode,
            bytes: as_bytes(text, sample).into(),
            ..Content::default()
        }),
        _ => None,
    };
    // Others may have changed the file since the edit was announced. Without the edit's own change, it is as they left it.
    let as_others_left_it = || {
        let [after, meant, was] =
            [&edit.after, &edit.meant, &edit.before].map(|text| text.as_deref().map(str::as_bytes));
        String::from_utf8(merge_texts(
            after.filter(|_| after != meant)?,
            meant?,
            was?,
        )?)
        .ok()
    };
    let earlier_text = as_others_left_it();
    let before = if edit.created {
        Some(Content::default())
    } else {
        reported(
            if earlier_text.is_some() {
                &earlier_text
            } else {
                &edit.before
            },
            earlier_bytes,
        )
    };
    let after = reported(&edit.after, &disk.bytes).filter(|after| after.bytes != disk.bytes);
    (before, after.unwrap_or_else(|| disk.clone()))
}
