//! What each key does.

use super::actions::{self, Action, Call, Preview};
use super::screen::{Changes, Job, Layer, Owner, Page, Screen, Subject};
use crate::words::day;
use jkz_proto::RepoPath;
use jkz_proto::reply::Entry;
use ratatui::crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

const HELP: &str = "\
↑ ↓ j k    Select. Tab goes to the next list, or the next file
Enter      The changes of a chat or your own; a handoff; an entry of the log
t          A chat's tasks, commands and last turns
c          Commit that owner's changes
p, d       Park or discard a chat's changes
u          Undo the selected operation, or that owner's last
n          Send the chat a note. On your own row, send one to every chat
r          The line that resumes the chat, or loads its handoff

Among the changes, c, p and d act on the selected file, and:

a          Accept an unconfirmed hunk as this owner's
o          Give the hunk to another owner

Whatever changes a file or an owner is first shown, with its command.
y runs it. Esc goes back, and q leaves.";

/// How many rows the key moves.
fn movement(key: KeyCode) -> isize {
    match key {
        KeyCode::Up | KeyCode::Char('k') => -1,
        KeyCode::Down | KeyCode::Char('j') => 1,
        KeyCode::PageUp => -15,
        KeyCode::PageDown | KeyCode::Char(' ') => 15,
        KeyCode::Home | KeyCode::Char('g') => isize::MIN,
        KeyCode::End | KeyCode::Char('G') => isize::MAX,
        _ => 0,
    }
}

pub fn press(screen: &mut Screen, event: KeyEvent) -> Option<Job> {
    let key = event.code;
    screen.remark = None;
    if event.modifiers.contains(KeyModifiers::CONTROL) {
        return (key == KeyCode::Char('c')).then_some(Job::Quit);
    }
    match (screen.layers.last_mut(), key) {
        (_, KeyCode::Esc) => drop(screen.layers.pop()),
        (Some(Layer::Typing { text, .. }), KeyCode::Char(typed)) => text.push(typed),
        (Some(Layer::Typing { text, .. }), KeyCode::Backspace) => drop(text.pop()),
        (Some(Layer::Typing { text, action, .. }), KeyCode::Enter) if !text.trim().is_empty() => {
            let action = Action {
                call: action.call.clone().and(&[text]),
                ..action.clone()
            };
            screen.layers.pop();
            return Some(match action.preview {
                Preview::None => Job::Do(action, None),
                _ => Job::Preview(action),
            });
        }
        (Some(Layer::Typing { .. }), _) => {}
        (_, KeyCode::Char('q')) => return Some(Job::Quit),
        (_, KeyCode::Char('?')) => screen.layers.push(Layer::Page(Page::new("Keys", HELP))),
        (Some(Layer::Confirm(page, action)), KeyCode::Char('y')) => {
            let job = Job::Do(action.clone(), Some(page.text.to_string()));
            screen.layers.pop();
            return Some(job);
        }
        (Some(Layer::Page(_)), KeyCode::Enter) | (Some(Layer::Confirm(..)), KeyCode::Char('n')) => {
            drop(screen.layers.pop())
        }
        (Some(Layer::Page(page) | Layer::Confirm(page, _)), _) => {
            page.scroll = page.scroll.saturating_add_signed(movement(key))
        }
        (Some(Layer::Choice { options, at, .. }), KeyCode::Enter) => {
            let action = options[*at].1.clone();
            screen.layers.pop();
            return Some(Job::Preview(action));
        }
        (Some(Layer::Choice { options, at, .. }), _) => {
            *at = at
                .saturating_add_signed(movement(key))
                .min(options.len() - 1)
        }
        (Some(Layer::Changes(changes)), KeyCode::Char(letter @ ('a' | 'o' | 'c' | 'p' | 'd'))) => {
            let (owner, hunk) = (
                changes.owner.clone(),
                changes.hunks.get(changes.at)?.clone(),
            );
            match letter {
                'a' if hunk.is_unconfirmed => {
                    return Some(Job::Preview(actions::give(&owner, &hunk, &owner)));
                }
                'a' => {
                    screen.remark =
                        Some("This hunk is not unconfirmed. o gives it to another owner.".into())
                }
                'o' => {
                    let chats = screen.overview.chats.iter().chain(&screen.overview.crashed);
                    let chats = chats
                        .filter(|chat| chat.worktree == owner.worktree)
                        .map(Owner::of);
                    let all = chats.chain([Owner::user(&owner.worktree)]);
                    let options = all
                        .map(|to| (to.name.clone(), actions::give(&owner, &hunk, &to)))
                        .collect();
                    screen.layers.push(Layer::Choice {
                        title: "Whose is it?".into(),
                        options,
                        at: 0,
                    });
                }
                _ => return on_changes(screen, letter, &owner, Some(&hunk.path)),
            }
        }
        (Some(Layer::Changes(changes)), _) => move_among(changes, key),
        (None, _) => return in_lists(screen, key),
    }
    None
}

/// Pasted text is never taken for keys.
pub fn paste(screen: &mut Screen, pasted: &str) {
    if let Some(Layer::Typing { text, .. }) = screen.layers.last_mut() {
        text.push_str(&pasted.replace("\r\n", "\n").replace('\r', "\n"));
    }
}

fn move_among(changes: &mut Changes, key: KeyCode) {
    let Changes {
        hunks, at, scroll, ..
    } = changes;
    if matches!(
        key,
        KeyCode::PageUp | KeyCode::PageDown | KeyCode::Char(' ')
    ) {
        *scroll = scroll.saturating_add_signed(movement(key));
        return;
    }
    let next_file = (*at..hunks.len()).find(|next| hunks[*next].path != hunks[*at].path);
    *scroll = 0;
    *at = match key {
        KeyCode::Tab => next_file.unwrap_or(0),
        _ => at
            .saturating_add_signed(movement(key))
            .min(hunks.len().saturating_sub(1)),
    };
}

/// The key is `c`, `p` or `d`.
fn on_changes(
    screen: &mut Screen,
    letter: char,
    owner: &Owner,
    only: Option<&RepoPath>,
) -> Option<Job> {
    match letter {
        'c' => ask_for(screen, "Commit message", actions::commit(owner, only)),
        _ if owner.session.is_none() => {
            screen.remark = Some("jkz parks and discards only a chat's changes.".into())
        }
        'p' => return Some(Job::Preview(actions::park(owner, only))),
        _ => return Some(Job::Preview(actions::discard(owner, only))),
    }
    None
}

fn ask_for(screen: &mut Screen, question: &str, action: Action) {
    screen.layers.push(Layer::Typing {
        question: question.to_owned(),
        text: String::new(),
        action,
    });
}

fn in_lists(screen: &mut Screen, key: KeyCode) -> Option<Job> {
    let (position, home) = (screen.position(), screen.home.clone());
    let read = |title: &str, args: &[&str]| {
        Some(Job::Read {
            title: title.to_owned(),
            call: Call::new(&home, args),
        })
    };
    match (key, screen.subject(), screen.owner()) {
        (KeyCode::Tab, ..) => {
            let [chats, handoffs, log] = screen.lists().map(|list| list.len());
            let starts = [chats, chats + handoffs].into_iter();
            let mut later =
                starts.filter(|start| (position + 1..chats + handoffs + log).contains(start));
            screen.select(later.next().unwrap_or(0));
        }
        _ if movement(key) != 0 => screen.select(position.saturating_add_signed(movement(key))),
        (KeyCode::Enter, Subject::Handoff(brief), _) => {
            return read(
                brief.token.as_str(),
                &["load", "--no-restore", brief.token.as_str()],
            );
        }
        (
            KeyCode::Enter,
            Subject::Entry(Entry {
                token: Some(token), ..
            }),
            _,
        ) => return read(token.as_str(), &["load", "--no-restore", token.as_str()]),
        (KeyCode::Enter, Subject::Entry(entry), _) => screen
            .layers
            .push(Layer::Page(Page::new("Log", day::in_full(entry)))),
        (KeyCode::Enter, _, Some(owner)) => return Some(Job::ShowChanges(owner)),
        (KeyCode::Char('u'), Subject::Entry(Entry { id: Some(id), .. }), _) => {
            return Some(Job::Preview(actions::undo(Call::new(&home, &["undo", id]))));
        }
        (KeyCode::Char('u'), _, Some(owner)) => {
            return Some(Job::Preview(actions::undo(Call::by(
                &owner,
                &["undo"],
                None,
            ))));
        }
        (KeyCode::Char(letter @ ('c' | 'p' | 'd')), _, Some(owner)) => {
            return on_changes(screen, letter, &owner, None);
        }
        (KeyCode::Char('n'), _, Some(owner)) => {
            let to = if owner.session.is_some() {
                &owner.name
            } else {
                "every chat"
            };
            ask_for(screen, &format!("Note to {to}"), actions::note(&owner));
        }
        (
            KeyCode::Char('t'),
            _,
            Some(Owner {
                session: Some(session),
                name,
                ..
            }),
        ) => return read(&name, &["show", "--turns", "10", session.as_str()]),
        (
            KeyCode::Char('r'),
            _,
            Some(Owner {
                session: Some(session),
                ..
            }),
        ) => return Some(Job::ShowWaysBack(session)),
        (KeyCode::Char('r'), Subject::Entry(entry), _) if !entry.session.is_anonymous() => {
            return Some(Job::ShowWaysBack(entry.session.clone()));
        }
        _ => screen.remark = Some("That key does nothing on this row. ? shows the keys.".into()),
    }
    None
}
