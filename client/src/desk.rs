//! What the person who runs the chats is asked to do, in the words of each chat's host.

use crate::hosts;
use crate::shell::shell_word;
use crate::text::{Style, Text, lines};
use crate::words::chats::{chat_table, has_crashed, need};
use crate::words::phrases::{ago, section};
use crate::words::reader;
use jkz_proto::reply::{Chat, Detail, Wanted};
use jkz_proto::text::line;

/// Why the user should turn to this chat, on one line.
pub fn call_for_user(chat: &Chat) -> Option<String> {
    let name = &chat.name;
    if has_crashed(chat) {
        let load = hosts::of(chat).profile().typed("load");
        return Some(format!(
            "{name} crashed {}: `{load} {name}` in a chat picks its work up",
            ago(chat.seen_at)
        ));
    }
    let (need, text) = (need(&chat.attention)?, &chat.attention.needs_text);
    Some(match chat.attention.needs {
        Some(Wanted::Save) => format!("{name} {need}: its context is nearly full"),
        _ if text.is_empty() => format!("{name} {need}"),
        _ => format!("{name} {need}: {}", line(text, 300)),
    })
}

/// The table of the live and the crashed chats, under what they need of the user.
pub fn chats(chats: &[Chat], crashed: &[Chat]) -> Text {
    let (needy, others): (Vec<&Chat>, Vec<&Chat>) = chats
        .iter()
        .partition(|chat| chat.attention.needs.is_some());
    let is_other = |chat: &&Chat| crashed.iter().all(|one| one.session != chat.session);
    let calling = needy.into_iter().chain(crashed);
    let calls = calling
        .clone()
        .filter_map(call_for_user)
        .map(|call| Text::styled(Style::Warning, call));
    let all = Vec::from_iter(calling.chain(others.into_iter().filter(is_other)).cloned());
    lines![
        chat_table(&all, hosts::default().profile().name),
        section(
            reader::either("Waiting for the user", "Waiting for you"),
            calls
        )
    ]
}

/// What to run to get back into the chat, or to go on from its handoff.
pub fn ways_back(detail: &Detail) -> Text {
    let (chat, host) = (&detail.chat, hosts::of(&detail.chat));
    let there = format!("cd {} &&", shell_word(chat.worktree.as_str()));
    let resume = format!(
        "{there} {} {} {}",
        host.chat_command(),
        host.profile().resume,
        shell_word(chat.session.as_str())
    );
    let load = format!(
        "{} {}",
        host.profile().typed("load"),
        detail
            .token
            .as_ref()
            .filter(|_| chat.ended.is_some())
            .map_or(chat.name.as_str(), |token| token.as_str())
    );
    lines![
        chat.host
            .as_ref()
            .map(|_| format!("To resume it once its window is closed:\n  {resume}")),
        (chat.ended.is_none() || detail.token.is_some())
            .then(|| format!("To go on from it in another chat:\n  {load}"))
    ]
}
