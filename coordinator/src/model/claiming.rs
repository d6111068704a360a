//! Claims as chats take, lose and inherit them.

use super::claims::{Held, issues_named};
use super::state::State;
use jkz_proto::SessionId;
use jkz_proto::record::Resource;
use jkz_proto::reply::{Claimed, Happening, Notice};

pub fn claim(state: &mut State, wanted: Held) -> Claimed {
    let resource = wanted.resource.clone();
    let (granted, holder) = match state.claims.claim(wanted.clone()) {
        Ok(()) => (true, wanted),
        Err(rival) => (false, rival),
    };
    if granted {
        state.announce(Happening::Claimed, &holder.session, &resource.to_string());
    }
    Claimed {
        resource,
        granted,
        owner: state.chats.chat_ref(&holder.session),
        held: holder.resource.value,
    }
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
        let Claimed {
            granted,
            resource,
            owner,
            ..
        } = claim(state, Held::new(to, resource));
        if granted {
            retaken.push(resource);
        } else {
            state.tell(
                to,
                Notice::ClaimLost {
                    by: owner,
                    resource,
                },
            );
        }
    }
    retaken
}

/// Warns of each issue in the prompt that another chat holds, or is working on.
pub fn warn_of_held_issues(state: &mut State, session: &SessionId, prompt: &str) {
    for issue in issues_named(prompt) {
        let holder = state
            .claims
            .rival(&Held::new(session, Resource::issue(issue)));
        let mut workers = state
            .chats
            .live()
            .filter(|(other, chat)| *other != session && chat.work.issues.contains(&issue));
        let (other, is_held) = match (holder, workers.next()) {
            (Some(held), _) => (&held.session, true),
            (None, Some((worker, _))) => (worker, false),
            (None, None) => continue,
        };
        let (subject, by) = (
            format!("issue {issue} {other}"),
            state.chats.chat_ref(other),
        );
        drop(workers);
        let notice = if is_held {
            Notice::IssueHeld { by, issue }
        } else {
            Notice::IssueWorkedOn { by, issue }
        };
        state.tell_once(session, &subject, notice);
    }
}

/// The issues that a prompt asks to have worked on, and does not only ask about.
pub fn issues_to_work_on(prompt: &str) -> Vec<u64> {
    const ASKING: &str = "what why who when where which is are was does did has have explain summarize summarise show read list";
    let first = prompt
        .split(|c: char| !c.is_alphanumeric())
        .next()
        .unwrap_or_default();
    let only_asks = ASKING
        .split(' ')
        .any(|word| word.eq_ignore_ascii_case(first));
    let asks_for_work = ["and fix", "then fix", "and implement"]
        .iter()
        .any(|words| prompt.contains(words));
    if only_asks && !asks_for_work {
        Vec::new()
    } else {
        issues_named(prompt)
    }
}
