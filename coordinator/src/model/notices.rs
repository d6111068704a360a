//! What waits for each chat, what each has been told, and what waits for the user.

use super::recent::{Recent, push_bounded};
use super::table::{Row, Single, Stored, Table};
use jkz_proto::reply::{Alert, ChatRef, Notice};
use jkz_proto::time::DAY;
use jkz_proto::{CommitId, RepoPath, SessionId, Time};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use std::collections::VecDeque;

const WAITING_NOTICES: usize = 100;
const KEPT_POSTS: usize = 20;
/// A chat that starts is shown so many of the last day's posts.
const POSTS_AT_START: usize = 3;

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Inbox {
    notices: VecDeque<Notice>,
    /// The subjects that it has been told of, or refused, once.
    told: Recent<512>,
}

impl Row for Inbox {
    const KEY: &str = "inbox/";
    const LAZY: bool = true;
}

fn committed_with(notice: &Notice) -> Option<CommitId> {
    if let Notice::CommittedWith { commit, .. } = notice {
        Some(commit.clone())
    } else {
        None
    }
}

/// Notices of every kind name chats, at any depth.
fn clear_description(value: &mut Value, chat: &SessionId) {
    if value["session"] == chat.as_str() && value["description"].is_string() {
        value["description"] = json!("");
    }
    match value {
        Value::Array(items) => items
            .iter_mut()
            .for_each(|item| clear_description(item, chat)),
        Value::Object(fields) => fields
            .values_mut()
            .for_each(|field| clear_description(field, chat)),
        _ => {}
    }
}

/// A text that one chat has shared.
#[derive(Clone, Serialize, Deserialize)]
pub struct Post {
    pub by: ChatRef,
    pub text: String,
    pub at: Time,
}

impl Post {
    pub fn subject(&self) -> String {
        format!("post {} {}", self.at.0, self.text)
    }

    pub fn notice(&self) -> Notice {
        Notice::Shared {
            by: self.by.clone(),
            text: self.text.clone(),
        }
    }
}

impl Row for VecDeque<Post> {
    const KEY: &str = "posts";
}

impl Row for Option<Alert> {
    const KEY: &str = "alert";
}

/// A chat whose inbox is not in memory is told nothing. Those of live chats always are.
#[derive(Default)]
pub struct Notices {
    inboxes: Table<SessionId, Inbox>,
    posts: Single<VecDeque<Post>>,
    /// Something that the user has yet to be told.
    alert: Single<Option<Alert>>,
}

impl Notices {
    pub fn tables(&mut self) -> [&mut dyn Stored; 3] {
        [&mut self.inboxes, &mut self.posts, &mut self.alert]
    }

    pub fn offer(&mut self, session: &SessionId, inbox: Inbox) {
        self.inboxes.offer(session, inbox);
    }

    pub fn unload(&mut self, session: &SessionId) {
        self.inboxes.unload(session);
    }

    pub fn forget(&mut self, session: &SessionId) {
        self.inboxes.remove(session);
        self.posts
            .get_mut()
            .retain(|post| post.by.session != *session);
    }

    /// Takes the description of `chat` out of the notices that wait for `reader`.
    pub fn forget_description(&mut self, reader: &SessionId, chat: &SessionId) {
        let Some(before) = self.inboxes.get(reader).map(|inbox| json!(inbox.notices)) else {
            return;
        };
        let mut after = before.clone();
        clear_description(&mut after, chat);
        if after != before
            && let Some((inbox, notices)) = self
                .inboxes
                .get_mut(reader)
                .zip(serde_json::from_value(after).ok())
        {
            inbox.notices = notices;
        }
    }

    /// Adds a notice, or folds it into one of its kind that still waits.
    pub fn push(&mut self, session: &SessionId, notice: Notice) {
        let Some(inbox) = self.inboxes.get_mut(session) else {
            return;
        };
        let same_kind = |old: &&mut Notice| match (&**old, &notice) {
            (Notice::Destroyed { of, .. }, Notice::Destroyed { of: whose, .. }) => {
                of.as_ref().map(|chat| &chat.session) == whose.as_ref().map(|chat| &chat.session)
            }
            (old, new) => std::mem::discriminant(old) == std::mem::discriminant(new),
        };
        match (&notice, inbox.notices.iter_mut().find(same_kind)) {
            (
                Notice::BranchMoved {
                    rewritten: true, ..
                },
                Some(old),
            )
            | (
                Notice::BranchMoved { .. },
                Some(
                    old @ Notice::BranchMoved {
                        rewritten: false, ..
                    },
                ),
            ) => *old = notice,
            (Notice::Vanished { paths: new, .. }, Some(Notice::Vanished { paths, .. }))
            | (Notice::Destroyed { paths: new, .. }, Some(Notice::Destroyed { paths, .. })) => {
                paths.retain(|path| !new.contains(path));
                paths.extend_from_slice(new);
            }
            _ => push_bounded(&mut inbox.notices, WAITING_NOTICES, notice),
        }
    }

    pub fn has_heard(&self, session: &SessionId, subject: &str) -> bool {
        self.inboxes
            .get(session)
            .is_some_and(|inbox| inbox.told.has(subject))
    }

    /// Takes back the notices that the chat has not had yet and that no longer hold. True if there were any.
    pub fn withdraw(&mut self, session: &SessionId, is_meant: impl Fn(&Notice) -> bool) -> bool {
        let has_any = self
            .inboxes
            .get(session)
            .is_some_and(|inbox| inbox.notices.iter().any(&is_meant));
        if has_any {
            self.inboxes
                .or_default(session)
                .notices
                .retain(|notice| !is_meant(notice));
        }
        has_any
    }

    /// True the first time that the chat hears of `subject`.
    pub fn first_time(&mut self, session: &SessionId, subject: &str) -> bool {
        !self.has_heard(session, subject)
            && self
                .inboxes
                .get_mut(session)
                .is_some_and(|inbox| inbox.told.add(subject))
    }

    pub fn has_word_of_a_loss(&self, session: &SessionId) -> bool {
        let is_loss =
            |notice: &Notice| matches!(notice, Notice::Vanished { .. } | Notice::Destroyed { .. });
        self.inboxes
            .get(session)
            .is_some_and(|inbox| inbox.notices.iter().any(is_loss))
    }

    /// Takes back word that `path` lost its changes, if the chat has not had it yet.
    pub fn withdraw_vanished(&mut self, session: &SessionId, path: &RepoPath) {
        let Some(inbox) = self.inboxes.get_mut(session) else {
            return;
        };
        inbox.notices.retain_mut(|notice| {
            let Notice::Vanished { paths, .. } = notice else {
                return true;
            };
            paths.retain(|lost| lost != path);
            !paths.is_empty()
        });
    }

    /// Likewise word that the chat's own command removed changes there.
    pub fn withdraw_destroyed(&mut self, session: &SessionId, path: &RepoPath) {
        let Some(inbox) = self.inboxes.get_mut(session) else {
            return;
        };
        inbox.notices.retain_mut(|notice| {
            let Notice::Destroyed { paths, .. } = notice else {
                return true;
            };
            paths.retain(|lost| lost != path);
            !paths.is_empty()
        });
    }

    /// Takes the chat's notices for a hook to show, the most urgent first.
    pub fn take(&mut self, session: &SessionId) -> Vec<Notice> {
        if self
            .inboxes
            .get(session)
            .is_none_or(|inbox| inbox.notices.is_empty())
        {
            return Vec::new();
        }
        let mut notices: Vec<Notice> = self.inboxes.or_default(session).notices.drain(..).collect();
        // Word that its own lines were committed says all that there is to say of that move.
        let told: Vec<CommitId> = notices.iter().filter_map(committed_with).collect();
        notices.retain(
            |notice| !matches!(notice, Notice::BranchMoved { commit, .. } if told.contains(commit)),
        );
        notices.sort_by_key(|notice| match notice {
            Notice::Vanished { .. }
            | Notice::Destroyed { .. }
            | Notice::Restored { .. }
            | Notice::BranchSwitched { .. } => 0,
            Notice::Joined { .. } | Notice::BranchMoved { .. } => 2,
            _ => 1,
        });
        notices
    }

    /// Puts back the notices that a hook did not show.
    pub fn put_back(&mut self, session: &SessionId, notices: Vec<Notice>) {
        let Some(inbox) = self.inboxes.get_mut(session) else {
            return;
        };
        for notice in notices.into_iter().rev() {
            inbox.notices.push_front(notice);
        }
    }

    /// Keeps a post for the chats that have yet to start.
    pub fn keep_post(&mut self, post: Post) {
        push_bounded(self.posts.get_mut(), KEPT_POSTS, post);
    }

    /// Of the newest posts, those that the chat has not had, oldest first.
    pub fn missed_posts(&mut self, session: &SessionId, now: Time) -> Vec<Notice> {
        let recent = self
            .posts
            .iter()
            .rev()
            .filter(|post| now.since(post.at) < DAY && post.by.session != *session);
        let mut posts: Vec<Post> = recent.take(POSTS_AT_START).cloned().collect();
        posts.retain(|post| self.first_time(session, &post.subject()));
        posts.iter().rev().map(Post::notice).collect()
    }

    pub fn alert(&self) -> Option<&Alert> {
        self.alert.as_ref()
    }

    pub fn take_alert(&mut self) -> Option<Alert> {
        self.alert()?;
        self.alert.get_mut().take()
    }

    /// An alert that already waits stays, unless this one is that the store was lost.
    pub fn raise(&mut self, alert: Alert) {
        if self.alert.is_none() || matches!(alert, Alert::StoreLost { .. }) {
            *self.alert.get_mut() = Some(alert);
        }
    }

    /// The store can be written again.
    pub fn withdraw_not_recording(&mut self) {
        if matches!(self.alert(), Some(Alert::NotRecording { .. })) {
            self.take_alert();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::examples::{path, session};
    use serde_json::json;

    fn with_inbox(stored: serde_json::Value) -> Notices {
        let mut notices = Notices::default();
        notices.offer(&session("ann"), serde_json::from_value(stored).unwrap());
        notices
    }

    fn vanished(paths: &[&str]) -> Notice {
        Notice::Vanished {
            lost: None,
            paths: paths.iter().copied().map(path).collect(),
        }
    }

    #[test]
    fn news_of_one_kind_is_folded_and_the_most_urgent_comes_first() {
        let (mut notices, ann) = (with_inbox(json!({})), session("ann"));
        let moved = |commit: &str| Notice::BranchMoved {
            branch: None,
            commit: crate::model::examples::commit(commit),
            by: None,
            subject: String::new(),
            paths: Vec::new(),
            rewritten: false,
        };
        for notice in [
            moved("1"),
            vanished(&["a"]),
            moved("2"),
            vanished(&["b", "c"]),
        ] {
            notices.push(&ann, notice);
        }
        notices.withdraw_vanished(&ann, &path("b"));
        assert_eq!(notices.take(&ann), [vanished(&["a", "c"]), moved("2")]);
        assert_eq!(notices.take(&ann), []);
    }
}
