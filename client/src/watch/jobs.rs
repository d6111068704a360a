//! Doing the work that a key asks for, and putting its result on the screen.

use super::actions::{Action, Preview};
use super::hunks;
use super::screen::{Changes, Job, Layer, Page, Screen};
use crate::context::Context;
use crate::desk;
use crate::text::Text;
use jkz_proto::{Result, request};

pub fn run(context: &Context, screen: &mut Screen, job: Job, columns: u16) {
    match layer_after(context, screen, job, columns) {
        Ok(layer) => screen.layers.extend(layer),
        Err(failure) => screen.layers.push(Layer::Page(Page::new(
            "That did not work",
            failure.to_string(),
        ))),
    }
}

fn layer_after(
    context: &Context,
    screen: &mut Screen,
    job: Job,
    columns: u16,
) -> Result<Option<Layer>> {
    Ok(Some(match job {
        Job::Quit => return Ok(None),
        Job::Read { title, call } => Layer::Page(Page::new(title, call.run(columns).0)),
        Job::ShowWaysBack(session) => {
            let detail = context.ask(request::Show {
                chat: session.to_string(),
            })?;
            Layer::Page(Page {
                is_bare: true,
                ..Page::new("", desk::ways_back(&detail))
            })
        }
        Job::ShowChanges(owner) => Layer::Changes(Changes {
            hunks: hunks::of(context, &owner)?,
            owner,
            at: 0,
            scroll: 0,
        }),
        Job::Preview(action) => preview(context, action, columns)?,
        Job::Do(action, agreed) => {
            // The chats work on while a preview is read.
            if let Some(agreed) = agreed {
                let now = preview(context, action.clone(), columns)?;
                if !matches!(&now, Layer::Confirm(page, _) if is_same(&page.text.to_string(), &agreed))
                {
                    screen.remark =
                        Some("That has changed since you looked, so nothing was run.".into());
                    refresh(context, screen)?;
                    return Ok(Some(now));
                }
            }
            let (said, has_worked) = action.call.run(columns);
            refresh(context, screen)?;
            let title = if has_worked { "Done" } else { "Not done" };
            Layer::Page(Page::new(format!("{title}: {}", action.call.line()), said))
        }
    }))
}

/// An age, such as `5s ago`, may have moved on.
fn is_same(now: &str, agreed: &str) -> bool {
    let without_age = |text: &str| match text
        .split_once(" ago)")
        .filter(|_| text.starts_with("Would undo"))
    {
        Some((start, rest)) => format!("{}{rest}", start.rsplit_once(' ').unwrap_or_default().0),
        None => text.to_owned(),
    };
    without_age(now) == without_age(agreed)
}

fn refresh(context: &Context, screen: &mut Screen) -> Result<()> {
    if let Some(Layer::Changes(changes)) = screen.layers.last_mut() {
        changes.hunks = hunks::of(context, &changes.owner)?;
        changes.at = changes.at.min(changes.hunks.len().saturating_sub(1));
    }
    Ok(())
}

/// The question whether to go on, or else why there is nothing to do.
fn preview(context: &Context, action: Action, columns: u16) -> Result<Layer> {
    let (text, is_possible) = match &action.preview {
        Preview::None => (Text::default(), true),
        Preview::Output(calls) => {
            let outputs = Vec::from_iter(calls.iter().map(|call| call.run(columns)));
            let is_possible = outputs[0].1;
            let shown = outputs
                .into_iter()
                .take(if is_possible { usize::MAX } else { 1 });
            (
                shown.fold(Text::default(), |all, (text, _)| all.and(text)),
                is_possible,
            )
        }
        Preview::Hunk(owner, hunk) if hunks::of(context, owner)?.contains(hunk) => {
            (hunk.text(), true)
        }
        Preview::Hunk(..) => (
            "That hunk has changed or moved. Select it again.".into(),
            false,
        ),
    };
    Ok(match is_possible {
        true => Layer::Confirm(Page::new(action.question.as_str(), text), action),
        false => Layer::Page(Page::new("Nothing to run", text)),
    })
}
