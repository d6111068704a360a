//! What the dashboard shows, and how keys change it.

use crate::text::Text;
use jkz_proto::SessionId;
use jkz_proto::reply::Overview;
use ratatui::crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use ratatui::widgets::TableState;

#[derive(Default)]
pub struct Screen {
    pub title: String,
    pub overview: Overview,
    /// Why the picture may be old.
    pub lost: Option<String>,
    pub chats: TableState,
    pub opened: Option<Opened>,
}

/// One chat's turns and diff.
pub struct Opened {
    pub session: SessionId,
    pub name: String,
    pub text: Text,
    pub scroll: usize,
}

impl Screen {
    pub fn update(&mut self, overview: Overview) {
        // The selection stays with its chat as the rows change places.
        let selected = self
            .chats
            .selected()
            .and_then(|at| self.overview.chats.get(at));
        let now_at = selected.and_then(|selected| {
            overview
                .chats
                .iter()
                .position(|chat| chat.session == selected.session)
        });
        self.chats
            .select(now_at.or(self.chats.selected()).or(Some(0)));
        self.overview = overview;
        self.lost = None;
    }

    /// Shows `text` if that chat is still the open one.
    pub fn fill(&mut self, session: &SessionId, text: Text) {
        if let Some(opened) = &mut self.opened
            && opened.session == *session
        {
            opened.text = text;
        }
    }

    pub fn quits_on(&self, key: KeyEvent) -> bool {
        match key.code {
            KeyCode::Char('c') => key.modifiers.contains(KeyModifiers::CONTROL),
            KeyCode::Char('q') => true,
            KeyCode::Esc => self.opened.is_none(),
            _ => false,
        }
    }

    /// Returns the session of the chat that the key opened, whose text must now be fetched.
    pub fn press(&mut self, key: KeyCode) -> Option<SessionId> {
        let by: isize = match key {
            KeyCode::Up | KeyCode::Char('k') => -1,
            KeyCode::Down | KeyCode::Char('j') => 1,
            KeyCode::PageUp => -15,
            KeyCode::PageDown | KeyCode::Char(' ') => 15,
            KeyCode::Home | KeyCode::Char('g') => isize::MIN,
            KeyCode::End | KeyCode::Char('G') => isize::MAX,
            _ => 0,
        };
        if let Some(opened) = &mut self.opened {
            opened.scroll = opened.scroll.saturating_add_signed(by);
            if matches!(key, KeyCode::Esc | KeyCode::Enter | KeyCode::Backspace) {
                self.opened = None;
            }
            return None;
        }
        let last = self.overview.chats.len().saturating_sub(1);
        let at = self
            .chats
            .selected()
            .unwrap_or(0)
            .saturating_add_signed(by)
            .min(last);
        self.chats.select(Some(at));
        if key != KeyCode::Enter {
            return None;
        }
        let chat = self.overview.chats.get(at)?;
        self.opened = Some(Opened {
            session: chat.session.clone(),
            name: chat.name.to_string(),
            text: "Loading…".into(),
            scroll: 0,
        });
        Some(chat.session.clone())
    }
}
