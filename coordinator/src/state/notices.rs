//! Lines that wait for a chat and reach it once.

use super::journal::push_bounded;
use super::{Stamp, State};
use jkz_git::Head;
use jkz_proto::event::File;
use jkz_proto::time::DAY;
use jkz_proto::view::{ChatRef, Conflict, Notice, Shared};
use jkz_proto::{Failure, Result, Time};
use serde::{Deserialize, Serialize};

const WAITING_NOTICES: usize = 100;
/// Short enough for one post to fit a hook's budget whole.
const SHARE_CHARS: usize = 700;

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Post {
    pub by: ChatRef,
    text: String,
    at: Time,
}

impl Post {
    fn subject(&self) -> String {
        format!("post {} {}", self.at.0, self.text)
    }
}

impl State {
    pub fn tell(&mut self, session: &str, notice: Notice) {
        if !self.is_live(session) {
            return;
        }
        let waiting = &mut self.journal(session).notices;
        match (&notice, waiting.iter_mut().find(|old| std::mem::discriminant(*old) == std::mem::discriminant(&notice)))
        {
            (Notice::BranchMoved { .. }, Some(old)) => *old = notice,
            (Notice::Vanished { paths: new }, Some(Notice::Vanished { paths })) => {
                paths.retain(|path| !new.contains(path));
                paths.extend_from_slice(new);
            }
            _ => push_bounded(waiting, WAITING_NOTICES, notice),
        }
    }

    pub(super) fn tell_once(&mut self, session: &str, subject: &str, notice: Notice) {
        if self.is_live(session) && self.journal(session).first_time(subject) {
            self.tell(session, notice);
        }
    }

    /// Takes back word that `path` lost its changes, if the chat has not had it yet.
    pub fn untell_vanished(&mut self, session: &str, path: &str) {
        self.journal(session).notices.retain_mut(|notice| match notice {
            Notice::Vanished { paths } => {
                paths.retain(|lost| lost != path);
                !paths.is_empty()
            }
            _ => true,
        });
    }

    /// Takes the chat's notices for a hook to show, the most urgent first.
    pub fn take_notices(&mut self, session: &str) -> Vec<Notice> {
        if !self.is_live(session) || self.journal(session).notices.is_empty() {
            return Vec::new();
        }
        let mut notices = Vec::from(std::mem::take(&mut self.journal(session).notices));
        notices.sort_by_key(|notice| match notice {
            Notice::Vanished { .. } | Notice::Restored { .. } | Notice::BranchSwitched { .. } => 0,
            Notice::Joined { .. } | Notice::BranchMoved { .. } => 2,
            _ => 1,
        });
        notices
    }

    /// Puts back the notices that a hook did not show.
    pub fn return_notices(&mut self, session: &str, notices: Vec<Notice>) {
        let waiting = &mut self.journal(session).notices;
        notices.into_iter().rev().for_each(|notice| waiting.push_front(notice));
    }

    pub fn share(&mut self, session: &str, text: &str, to: Option<&str>) -> Result<Shared> {
        let mut text = text.trim().to_owned();
        if text.is_empty() || text.chars().count() > SHARE_CHARS {
            return Err(Failure::usage(format!("a shared text has 1 to {SHARE_CHARS} characters"))
                .hint("put a longer one in a file and share its path"));
        }
        jkz_proto::redact::text(&mut text);
        let post = Post { by: self.chat_ref(session), text: text.clone(), at: self.now };
        let targets = match to {
            Some(name) => vec![self.require_chat(name)?],
            None => {
                push_bounded(&mut self.meta.shared, 20, post.clone());
                self.live.keys().filter(|other| *other != session).cloned().collect()
            }
        };
        for target in &targets {
            self.tell_once(target, &post.subject(), Notice::Shared { by: post.by.clone(), text: text.clone() });
        }
        self.announce("shared", session, &text);
        let (reached, not_reached) = targets.iter().map(|target| self.chat_ref(target)).partition(|chat| chat.live);
        Ok(Shared { reached, not_reached })
    }

    /// Of the last day's three newest posts, those that the chat has not had.
    pub(super) fn missed_posts(&mut self, session: &str) -> Vec<Notice> {
        let recent =
            self.meta.shared.iter().rev().filter(|post| self.now.since(post.at) < DAY && post.by.session != session);
        let mut posts: Vec<Post> = recent.take(3).cloned().collect();
        posts.retain(|post| self.journal(session).first_time(&post.subject()));
        posts.into_iter().rev().map(|post| Notice::Shared { by: post.by, text: post.text }).collect()
    }

    /// HEAD of `worktree` is `head`, since `at`. Chats there that did not move it themselves are told.
    pub fn head_is(&mut self, worktree: &str, head: Head, at: Stamp) -> bool {
        let Some(old) = self.heads.insert(worktree.to_owned(), head.clone()).filter(|old| *old != head) else {
            return false;
        };
        let notice = match head.commit {
            Some(commit) if old.branch == head.branch => Notice::BranchMoved { branch: head.branch, commit },
            _ => Notice::BranchSwitched { from: old.branch, to: head.branch },
        };
        for session in self.live_in(worktree) {
            if !self.was_running_git(&session, at) {
                self.tell(&session, notice.clone());
            }
        }
        self.redraw();
        true
    }

    /// Keeps the prediction, and tells the chats on both sides of each conflict that is new.
    pub fn conflicts_are(&mut self, conflicts: Vec<Conflict>) {
        for conflict in &conflicts {
            let known = self
                .meta
                .conflicts
                .iter()
                .find(|known| known.worktrees == conflict.worktrees)
                .cloned()
                .unwrap_or_default();
            for (side, other) in [(0, 1), (1, 0)] {
                for chat in &conflict.chats[side] {
                    let knew = known.chats[side].iter().any(|told| told.session == chat.session);
                    let paths: Vec<String> =
                        conflict.files.iter().filter(|path| !knew || !known.files.contains(path)).cloned().collect();
                    if !paths.is_empty() {
                        let (with, branch) = (conflict.chats[other].clone(), conflict.branches[other].clone());
                        self.tell(&chat.session, Notice::Conflict { with, branch, paths });
                    }
                }
            }
        }
        self.meta.conflicts = conflicts;
        self.redraw();
    }

    /// `session` restored these files: the other chats that had read one are told.
    pub fn tell_of_restore(&mut self, session: &str, worktree: &str, checkpoint: &str, paths: &[String]) {
        for other in self.live.keys().filter(|other| *other != session).cloned().collect::<Vec<_>>() {
            let journal = self.journal(&other);
            let paths: Vec<String> =
                paths.iter().filter(|path| journal.has_read(&File::new(worktree, path))).cloned().collect();
            if !paths.is_empty() {
                self.tell(
                    &other,
                    Notice::Restored { by: self.chat_ref(session), checkpoint: checkpoint.to_owned(), paths },
                );
            }
        }
    }
}
