//! The part of a load that concerns the remote: finding a handoff there, its code, and the fact of the pickup.

use crate::context::Context;
use crate::forge::handoffs::remote::{Item, RemoteHandoffs};
use crate::forge::handoffs::unpacking;
use jkz_proto::record::{Fetched, Snapshot};
use jkz_proto::reply::{Fact, Load};
use jkz_proto::text::{line, some_of};
use jkz_proto::{Failure, RepoPath, Result, Token, request};

#[derive(Default)]
pub struct RemoteOptions {
    pub code: bool,
    pub remote: Option<String>,
}

#[derive(Default)]
pub struct Arrival {
    /// The files that its code has changed, if that was asked for.
    pub merged: Option<Vec<RepoPath>>,
    pub warnings: Vec<String>,
}

/// Loads from this machine, or else from the remote.
pub fn load(
    context: &Context,
    mut options: request::Load,
    remote_options: &RemoteOptions,
) -> Result<(Load, Arrival)> {
    let mut arrival = Arrival::default();
    let is_token = |word: &&String| {
        !options.search && word.matches('-').count() >= 2 && !word.contains(char::is_whitespace)
    };
    let token = options
        .target
        .as_ref()
        .filter(is_token)
        .and_then(|word| Token::parse(word).ok());
    if let Some(token) = token.filter(|token| {
        remote_options.code
            || remote_options.remote.is_some()
            || context
                .ask(request::Knows {
                    word: token.to_string(),
                })
                .is_ok_and(|known| !known)
    }) {
        match look_for(context, &token, remote_options) {
            Ok(found) => options.target = found.or(options.target),
            // What this machine has may still be meant, as when the token is mistyped.
            Err(failure) => match context.ask(options.clone()) {
                Ok(load) if remote_options.remote.is_none() => {
                    return Ok((
                        load,
                        Arrival {
                            merged: None,
                            warnings: vec![failure.message],
                        },
                    ));
                }
                _ => return Err(failure),
            },
        }
    }
    if remote_options.code {
        let look = context.ask(request::Load {
            look_only: true,
            ..options.clone()
        })?;
        let (Some(snapshot), []) = (&look.snapshot, &look.candidates[..]) else {
            return Ok((look, arrival));
        };
        let fetched = snapshot.fetched.as_ref().ok_or_else(|| {
            Failure::no("that handoff did not come through a remote, so it carries no code")
                .hint("load it without --code")
        })?;
        let (remote_handoffs, item) = find_on_remote(context, fetched)?;
        arrival.merged = Some(unpacking::merge_code(context, &remote_handoffs, &item)?);
        options.target = snapshot.token.as_ref().map(ToString::to_string);
    }
    let mut load = context.ask(options)?;
    if let (Some(snapshot), Some(drift), false) =
        (&load.snapshot, &mut load.drift, remote_options.code)
    {
        // A place in code that is still waiting has not gone.
        let waits = |path: &String| {
            snapshot
                .fetched
                .as_ref()
                .is_some_and(|fetched| fetched.files.contains(path))
        };
        drift
            .checked
            .retain(|fact| !matches!(fact, Fact::Kept(place) if waits(&place.path)));
    }
    if !load.look_only
        && load.candidates.is_empty()
        && let Some(fetched) = load
            .snapshot
            .as_ref()
            .and_then(|snapshot| snapshot.fetched.as_ref())
    {
        let recorded = record_pickup(context, fetched, remote_options.code).err();
        arrival.warnings.extend(recorded.map(|failure| {
            format!(
                "the other machine will not see this pickup until you load again: {}",
                failure.message
            )
        }));
    }
    Ok((load, arrival))
}

/// Its token here, if the remote has it. A repository with no remote has nothing.
fn look_for(
    context: &Context,
    token: &Token,
    remote_options: &RemoteOptions,
) -> Result<Option<String>> {
    let remote_handoffs = match RemoteHandoffs::of(context, remote_options.remote.as_deref()) {
        Err(_) if remote_options.remote.is_none() => return Ok(None),
        remote_handoffs => remote_handoffs?,
    };
    let mut item = unpacking::find(&remote_handoffs, token.as_str())?;
    // A full name means one thing for ever, while a token may have been sent anew.
    if item
        .as_ref()
        .is_none_or(|item| item.full_name() != token.as_str())
    {
        match remote_handoffs.fetch() {
            Ok(()) => item = unpacking::find(&remote_handoffs, token.as_str())?,
            Err(failure) if item.is_none() => return Err(failure),
            Err(_) => {}
        }
    }
    item.map(|item| unpacking::import(context, &remote_handoffs, &item))
        .transpose()
}

fn find_on_remote(context: &Context, fetched: &Fetched) -> Result<(RemoteHandoffs, Item)> {
    let remote_handoffs = RemoteHandoffs::of(context, Some(&fetched.remote))?;
    let item = unpacking::find(&remote_handoffs, &fetched.name)?;
    let gone = || {
        Failure::no(format!(
            "{} is no longer on {}",
            fetched.name, remote_handoffs.remote
        ))
        .hint("`jkz fetch` lists what is there")
    };
    let item = item.ok_or_else(gone)?;
    Ok((remote_handoffs, item))
}

fn record_pickup(context: &Context, fetched: &Fetched, with_code: bool) -> Result<()> {
    let (remote_handoffs, item) = find_on_remote(context, fetched)?;
    let caller = context
        .ask(request::List { all: false })?
        .into_iter()
        .find(|chat| chat.you);
    remote_handoffs.record_pickup(
        &item,
        caller
            .as_ref()
            .map_or("a terminal", |chat| chat.name.as_str()),
        with_code,
    )
}

/// What became of the handoff's code.
pub fn about_code(snapshot: &Snapshot, arrival: &Arrival) -> Option<String> {
    let fetched = snapshot.fetched.as_ref()?;
    match &arrival.merged {
        Some(_) if fetched.files.is_empty() => Some("It was sent with no code.".into()),
        Some(paths) if paths.is_empty() => Some(
            "Its code is in this checkout already. What no chat had of it is yours now.".into(),
        ),
        Some(paths) => Some(format!(
            "Its code is merged, as your own changes: {}. `jkz undo` takes it out again.",
            some_of(paths, 20)
        )),
        None if fetched.files.is_empty() => None,
        None => Some(format!(
            "Its code is waiting: changes in {}. With the user's yes, `jkz load {} --code` (or jkz's load_code tool) makes them yours.",
            some_of(&fetched.files, 12),
            line(crate::words::phrases::or_blank(&snapshot.token), 140)
        )),
    }
}
