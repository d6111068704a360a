//! Claims, shared notes, and who has changed what.

use super::{Outcome, Scene};
use crate::render::{chats, who};
use jkz_proto::event::File;
use jkz_proto::record::{ClaimKind, Resource};
use jkz_proto::request::Op;
use jkz_proto::text::{count, some_of};
use jkz_proto::view::{ChatRef, Claimed, Conflict, Involved, Shared};
use jkz_proto::{Failure, Result};
use serde_json::json;

/// Reads `42`, `#42` or the URL of an issue.
pub fn issue_number(typed: &str) -> std::result::Result<u64, String> {
    let digits = typed.trim().trim_end_matches('/').rsplit(['#', '/']).next().unwrap_or_default();
    digits.parse().map_err(|_| "an issue is a number, such as 42".to_owned())
}

pub fn kind(word: &str) -> std::result::Result<ClaimKind, String> {
    ClaimKind::ALL
        .into_iter()
        .find(|kind| kind.word() == word)
        .ok_or_else(|| "the kinds are issue, path, name, port and number".to_owned())
}

/// The one spelling of what is claimed.
fn value(scene: &Scene, kind: ClaimKind, typed: Option<&str>) -> Result<String> {
    let missing = || {
        Failure::usage(format!("a claim of kind {} needs a value", kind.word()))
            .hint("as in `jkz claim issue 42` or `jkz claim number migrations`")
    };
    let typed = typed.map(str::trim).filter(|typed| !typed.is_empty()).ok_or_else(missing)?;
    match kind {
        ClaimKind::Issue => issue_number(typed).map(|number| number.to_string()).map_err(Failure::usage),
        ClaimKind::Path => scene.relative(typed).map(|path| if path.is_empty() { "**".into() } else { path }),
        ClaimKind::Number => scene.relative(typed),
        ClaimKind::Name | ClaimKind::Port => Ok(typed.to_owned()),
    }
}

pub fn claim(scene: &Scene, kind: ClaimKind, typed: Option<&str>) -> Result<Outcome> {
    if kind == ClaimKind::Port && typed.is_some() {
        return Err(
            Failure::usage("jkz picks the port").hint("for a port of your choice, use `jkz claim name port-8080`")
        );
    }
    let value = if kind == ClaimKind::Port { String::new() } else { value(scene, kind, typed)? };
    let claimed: Claimed = scene.ask(Op::Claim { kind, value })?;
    let text = match kind {
        _ if !claimed.granted => {
            format!("Not granted: {} holds {} {}.", who(&claimed.owner), kind.word(), claimed.held)
        }
        // These two print the value alone, for `PORT=$(jkz claim port)`.
        ClaimKind::Port | ClaimKind::Number => claimed.resource.value.clone(),
        _ => format!("{} holds {}.", claimed.owner.name, claimed.resource),
    };
    Ok(Outcome::new(text, json!(claimed)).no_if(!claimed.granted))
}

pub fn release(scene: &Scene, kind: Option<ClaimKind>, typed: Option<&str>) -> Result<Outcome> {
    let resource = kind.map(|kind| value(scene, kind, typed).map(|value| Resource { kind, value })).transpose()?;
    let released: Vec<Resource> = scene.ask(Op::Release { resource: resource.clone() })?;
    let text = match (&resource, released.is_empty()) {
        (Some(resource), true) => format!("This chat does not hold {resource}."),
        (None, true) => "This chat holds no claims.".into(),
        _ => format!("Released {}.", some_of(&released.iter().map(Resource::to_string).collect::<Vec<_>>(), 20)),
    };
    Ok(Outcome::new(text, json!({ "released": released })).no_if(resource.is_some() && released.is_empty()))
}

pub fn share(scene: &Scene, text: String, to: Option<String>) -> Result<Outcome> {
    let shared: Shared = scene.ask(Op::Share { text, to })?;
    let names = |chats: &[ChatRef]| some_of(&chats.iter().map(|chat| &chat.name).collect::<Vec<_>>(), 12);
    let text = match (shared.reached.len(), shared.not_reached.is_empty()) {
        (_, false) => format!("Not reached: {} has ended.", names(&shared.not_reached)),
        (0, _) => "No other chat is live. Those that start within a day will see it.".into(),
        (reached, _) => {
            format!("{} will see it at their next step: {}.", count(reached, "chat"), names(&shared.reached))
        }
    };
    Ok(Outcome::new(text, json!(shared)).no_if(!shared.not_reached.is_empty()))
}

pub fn who_changed(scene: &Scene, typed: &str) -> Result<Outcome> {
    let path = scene.relative(typed)?;
    let involved: Vec<Involved> = scene.ask(Op::Who { file: File::new(&scene.caller.worktree, &path) })?;
    Ok(Outcome::new(
        chats::involved(&involved, typed, &scene.caller.worktree),
        json!({ "path": path, "chats": involved }),
    ))
}

pub fn conflicts(scene: &Scene) -> Result<Outcome> {
    let conflicts: Vec<Conflict> = scene.ask(Op::Conflicts)?;
    let text = if conflicts.is_empty() {
        "No two worktrees will conflict.".into()
    } else {
        conflicts.iter().map(chats::conflict).collect::<Vec<_>>().join("\n")
    };
    Ok(Outcome::new(text, json!({ "conflicts": conflicts })))
}
