//! The user's uncommitted text that a chat has written again, so that it would leave as the chat's.

use super::sides::Wanted;
use crate::hub::Hub;
use crate::record::file::{Record, checked_out};
use crate::record::needs::{Changed, need};
use jkz_git::Reader;
use jkz_proto::Result;
use jkz_proto::reply::{Need, Needed};
use jkz_weave::lines::{AuthorId, split};

/// None if the user's changes there were asked for too, or the line has gone to a branch already.
pub fn need_in(
    hub: &Hub,
    reader: &Reader,
    changed: &Changed,
    wanted: &Wanted,
) -> Result<Option<Need>> {
    let Changed {
        path,
        known,
        chosen,
        ..
    } = changed;
    let is_chosen =
        |author| chosen.contains(&hub.with(|state| state.ownership.authors.current(author)));
    let mut losses = known.ledger.losses.clone();
    losses
        .retain(|loss| loss.owner.author == AuthorId::NOBODY && !loss.quiet && is_chosen(loss.by));
    if losses.is_empty()
        || wanted.for_user
        || wanted.with_users
        || wanted.include.iter().any(|folder| path.is_under(folder))
    {
        return Ok(None);
    }
    let views = hub.with(|state| {
        let sent = state.branches.sent_by(
            state.ownership.authors.all_of(&wanted.session),
            &wanted.worktree,
        );
        Vec::from_iter(sent.map(|sent| sent.view.clone()))
    });
    let mut sent_texts = Vec::new();
    for view in views {
        let entry = reader.entry(&view, path.as_str()).unwrap_or_default();
        sent_texts.push(checked_out(reader, entry.as_ref(), &known.present)?.bytes);
    }
    let (file, present) = (wanted.worktree.file(path.clone()), split(&known.present));
    let is_sent = |line: u32| {
        sent_texts
            .iter()
            .any(|text| split(text).contains(&present[line as usize - 1]))
    };
    let record = Record::lock(hub, &file);
    for loss in losses {
        let texts = record
            .text(loss.without.text.as_ref())?
            .zip(record.text(loss.with.text.as_ref())?);
        let lines = texts.map(|(without, with)| {
            known
                .weave()
                .retyped(|author| chosen.contains(&author), [&without, &with])
        });
        if let Some(line) = lines.into_iter().flatten().find(|line| !is_sent(*line)) {
            return Ok(Some(need(
                hub,
                path,
                Needed::Retyped { line },
                file.clone(),
                AuthorId::NOBODY,
            )));
        }
    }
    Ok(None)
}
