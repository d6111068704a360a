//! Who reads what this process prints: a chat's model, unless it was started from the user's own terminal.

use std::sync::OnceLock;

/// Set for the user, with the chat that they act for, if any.
static USER: OnceLock<Option<String>> = OnceLock::new();

pub fn set_user(acting_for: Option<String>) {
    let _ = USER.set(acting_for);
}

pub fn either<T>(to_a_chat: T, to_the_user: T) -> T {
    if USER.get().is_some() {
        to_the_user
    } else {
        to_a_chat
    }
}

/// Whose the changes are that the command acts on.
pub fn whose() -> String {
    match USER.get() {
        // A session id is no way to speak of a chat.
        Some(Some(chat)) if chat.len() > 24 => "that chat's".to_owned(),
        Some(Some(chat)) => format!("{chat}'s"),
        _ => "your".to_owned(),
    }
}

pub fn user() -> &'static str {
    either("the user", "you")
}

pub fn users() -> &'static str {
    either("the user's", "yours")
}
