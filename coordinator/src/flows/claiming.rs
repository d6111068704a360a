//! Claims as chats take, lose and inherit them.

use crate::claims::{Held, issues_named};
use crate::state::State;
use jkz_proto::SessionId;
use jkz_proto::record::Resource;
use jkz_proto::view::{Claimed, Happening, Notice};

pub fn claim(state: &mut State, wanted: Held) -> Claimed {
    let resource = wanted.resource.clone();
    let (granted, holder) = match state.claims.claim(wanted.clone()) {
        Ok(()) => (true, wanted),
        Err(rival) => (false, rival),
    };
    if granted {
        state.announce(Happening::Claimed, &holder.session, &resource.to_string());
    }
    Claimed { resource, granted, owner: state.chats.chat_ref(&holder.session), held: holder.resource.value }
}

/// Gives up one claim, or all of the chat's.
pub fn release(state: &mut State, session: &SessionId, which: Option<&Resource>) -> Vec<Resource> {
    let released = state.claims.release(session, which);
    for resource in &released {
        state.announce(Happening::Released, session, &resource.to_string());
    }
    released
}

/// The chat has ended: its claims are free, and remembered for whoever goes on with its work.
pub fn lapse(state: &mut State, session: &SessionId) {
    let released = release(state, session, None);
    state.claims.set_lapsed(session, released);
}

/// Gives `to` what `from` held when it ended, where that is still free. Returns what it got.
pub fn retake(state: &mut State, from: &SessionId, to: &SessionId) -> Vec<Resource> {
    let mut retaken = Vec::new();
    for resource in state.claims.take_lapsed(from) {
        let Claimed { granted, resource, owner, .. } = claim(state, Held::new(to, resource));
        if granted {
            retaken.push(resource);
        } else {
            state.tell(to, Notice::ClaimLost { by: owner, resource });
        }
    }
    retaken
}

pub fn warn_of_held_issues(state: &mut State, session: &SessionId, prompt: &str) {
    for issue in issues_named(prompt) {
        let Some(held) = state.claims.rival(&Held::new(session, Resource::issue(issue))) else { continue };
        let by = state.chats.chat_ref(&held.session);
        state.tell_once(session, &format!("issue {issue} {}", by.session), Notice::IssueHeld { by, issue });
    }
}
