//! What the dashboard shows.

use super::actions::{Action, Call};
use super::hunks::Hunk;
use crate::text::Text;
use jkz_proto::reply::{Chat, Entry, Overview, SnapshotRef};
use jkz_proto::{SessionId, WorktreePath};

pub struct Screen {
    pub title: String,
    /// The worktree that the dashboard was opened in.
    pub home: WorktreePath,
    pub overview: Overview,
    /// Newest first.
    pub log: Vec<Entry>,
    /// Why the picture may be old.
    pub lost: Option<String>,
    /// None until a key is pressed, so that the first row stays selected as rows change places.
    selected: Option<(usize, String)>,
    /// What lies over the lists, the topmost last.
    pub layers: Vec<Layer>,
    /// A word on the last key.
    pub remark: Option<String>,
}

/// A row that can be selected.
#[derive(Clone, Copy)]
pub enum Subject<'a> {
    Chat(&'a Chat),
    User,
    Handoff(&'a SnapshotRef),
    Entry(&'a Entry),
}

/// Someone whose changes are looked at or acted on.
#[derive(Clone, PartialEq)]
pub struct Owner {
    /// None for the user.
    pub session: Option<SessionId>,
    pub name: String,
    /// What a command calls it.
    pub handle: String,
    pub worktree: WorktreePath,
}

pub enum Layer {
    Page(Page),
    /// The page is the action's preview.
    Confirm(Page, Action),
    Changes(Changes),
    /// The call lacks its last argument, which is being typed.
    Typing {
        question: String,
        text: String,
        action: Action,
    },
    Choice {
        title: String,
        options: Vec<(String, Action)>,
        at: usize,
    },
}

pub struct Page {
    pub title: String,
    pub text: Text,
    pub scroll: usize,
    /// It has no border, so that its lines can be copied.
    pub is_bare: bool,
}

pub struct Changes {
    pub owner: Owner,
    pub hunks: Vec<Hunk>,
    pub at: usize,
    /// Rows past the start of the selected hunk.
    pub scroll: usize,
}

/// Work that a key asks for.
pub enum Job {
    Read {
        title: String,
        call: Call,
    },
    ShowWaysBack(SessionId),
    ShowChanges(Owner),
    Preview(Action),
    /// With the preview that was agreed to.
    Do(Action, Option<String>),
    Quit,
}

impl Page {
    pub fn new(title: impl Into<String>, text: impl Into<Text>) -> Self {
        Self {
            title: title.into(),
            text: text.into(),
            scroll: 0,
            is_bare: false,
        }
    }
}

impl Owner {
    pub fn of(chat: &Chat) -> Self {
        let handle = if chat.ended.is_none() {
            chat.name.to_string()
        } else {
            chat.session.to_string()
        };
        Self {
            session: Some(chat.session.clone()),
            name: chat.name.to_string(),
            handle,
            worktree: chat.worktree.clone(),
        }
    }

    pub fn user(worktree: &WorktreePath) -> Self {
        Self {
            session: None,
            name: "you".into(),
            handle: "nobody".into(),
            worktree: worktree.clone(),
        }
    }
}

impl Subject<'_> {
    fn key(&self) -> String {
        match self {
            Self::Chat(chat) => format!("chat {}", chat.session),
            Self::User => "user".into(),
            Self::Handoff(brief) => format!("handoff {}", brief.token),
            Self::Entry(entry) => format!(
                "entry {} {} {} {:?}",
                entry.at.0, entry.kind, entry.detail, entry.commit
            ),
        }
    }
}

impl Screen {
    pub fn new(title: String, home: WorktreePath, overview: Overview) -> Self {
        Self {
            title,
            home,
            overview,
            log: Vec::new(),
            lost: None,
            selected: None,
            layers: Vec::new(),
            remark: None,
        }
    }

    /// The rows of the three lists: the chats and the user, the waiting handoffs, and the log.
    pub fn lists(&self) -> [Vec<Subject<'_>>; 3] {
        let Overview {
            chats,
            crashed,
            snapshots,
            ..
        } = &self.overview;
        let (needy, others) =
            chats.split_at(chats.partition_point(|chat| chat.attention.needs.is_some()));
        let all = needy.iter().chain(crashed).chain(others);
        [
            all.map(Subject::Chat).chain([Subject::User]).collect(),
            snapshots.iter().map(Subject::Handoff).collect(),
            self.log.iter().map(Subject::Entry).collect(),
        ]
    }

    /// The selected row, counted through all lists. It stays with its subject as rows change places.
    pub fn position(&self) -> usize {
        let all = self.lists().concat();
        let Some((earlier, key)) = &self.selected else {
            return 0;
        };
        all.iter()
            .position(|subject| subject.key() == *key)
            .unwrap_or(*earlier)
            .min(all.len() - 1)
    }

    pub fn subject(&self) -> Subject<'_> {
        self.lists().concat()[self.position()]
    }

    pub fn select(&mut self, position: usize) {
        let all = self.lists().concat();
        let position = position.min(all.len() - 1);
        self.selected = Some((position, all[position].key()));
    }

    /// Whose changes the selected row stands for.
    pub fn owner(&self) -> Option<Owner> {
        match self.subject() {
            Subject::Chat(chat) => Some(Owner::of(chat)),
            Subject::User => Some(Owner::user(&self.home)),
            Subject::Handoff(brief) => Some(Owner {
                session: Some(brief.session.clone()?),
                name: brief.chat.as_ref()?.to_string(),
                handle: brief.session.as_ref()?.to_string(),
                worktree: brief.worktree.clone()?,
            }),
            Subject::Entry(_) => None,
        }
    }
}
