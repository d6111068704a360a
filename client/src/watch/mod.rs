//! `jkz watch`: the coordinator pushes the picture, and this shows it, or prints its events as JSON lines.

mod draw;

use crate::ops::{Scene, commit};
use crate::terminal::{json_line, write_out};
use jkz_proto::request::Op;
use jkz_proto::view::{Detail, Overview, Update};
use jkz_proto::{Context, Failure, Result, Time};
use ratatui::crossterm::event::{self, Event, KeyCode, KeyEvent, KeyEventKind, KeyModifiers};
use ratatui::widgets::TableState;
use serde_json::json;
use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM};
use std::io::IsTerminal;
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::time::Duration;

enum News {
    Update(Update),
    Lost(String),
    Key(KeyEvent),
    /// The text for the chat with this session.
    Opened(String, String),
    Redraw,
    End,
}

#[derive(Default)]
struct Screen {
    title: String,
    overview: Overview,
    /// Why the picture may be old.
    lost: Option<String>,
    chats: TableState,
    opened: Option<Opened>,
}

/// One chat's turns and diff.
struct Opened {
    session: String,
    name: String,
    text: String,
    scroll: usize,
}

/// Hands each update to `take`, across restarts of the coordinator, until that returns false.
fn follow(scene: &Scene, mut take: impl FnMut(Result<Update>) -> bool) {
    loop {
        let lost = scene.open(Op::Subscribe).and_then(|(mut update, mut link)| {
            while take(Ok(update)) {
                update = link.next()?;
            }
            Ok(())
        });
        if lost.is_ok() || !take(lost.map(|()| Update::default())) {
            return;
        }
        std::thread::sleep(Duration::from_millis(300));
    }
}

pub fn run(scene: &Scene, json: bool) -> Result<()> {
    // The first question shows a real fault plainly, and has the durable crons read.
    let overview: Overview = scene.ask(Op::Overview)?;
    if json {
        stream(scene);
        return Ok(());
    }
    if !std::io::stdout().is_terminal() {
        return Err(Failure::usage("the dashboard needs a terminal")
            .hint("`jkz watch --json` streams events, and `jkz status` prints the picture once"));
    }
    let (sender, news) = mpsc::channel();
    listen(scene, &sender)?;
    let title = scene.project.worktree.file_name().unwrap_or_default().to_string_lossy().into_owned();
    let mut screen = Screen { title, overview, chats: TableState::new().with_selected(0), ..Screen::default() };
    // This also sets a panic hook that gives the terminal back.
    let mut terminal = ratatui::try_init().context("cannot take the terminal")?;
    let shown = loop {
        if let Err(cause) = terminal.draw(|frame| draw::screen(frame, &mut screen)) {
            break Err(cause);
        }
        // Ages and countdowns move on each second without a word from the coordinator.
        match news.recv_timeout(Duration::from_secs(1)) {
            Err(RecvTimeoutError::Timeout) => {}
            Ok(news) if !matches!(&news, News::End) && !news.is_quit(&screen) => screen.take(news, scene, &sender),
            _ => break Ok(()),
        }
    };
    drop(terminal);
    let _ = ratatui::try_restore();
    shown.context("cannot draw")
}

/// After each connection, a line with the whole picture; then a line for each event.
fn stream(scene: &Scene) {
    let mut connected = false;
    follow(scene, |update| {
        let was_connected = std::mem::replace(&mut connected, update.is_ok());
        let Ok(Update { events, overview }) = update else { return true };
        let first = (!was_connected).then(|| json!({ "at": Time::now(), "event": "overview", "overview": overview }));
        first.into_iter().chain(events.iter().map(|event| json!(event))).all(|line| write_out(&json_line(&line)))
    });
}

/// Starts the threads that bring news: from the coordinator, from the keyboard and from signals.
fn listen(scene: &Scene, sender: &Sender<News>) -> Result<()> {
    let (scene, updates, keys, signalled) = (scene.clone(), sender.clone(), sender.clone(), sender.clone());
    let mut signals =
        signal_hook::iterator::Signals::new([SIGTERM, SIGINT, SIGHUP, SIGQUIT]).context("cannot listen for signals")?;
    std::thread::spawn(move || signals.forever().next().map(|_| signalled.send(News::End).is_ok()));
    std::thread::spawn(move || {
        follow(&scene, |update| {
            updates.send(update.map_or_else(|failure| News::Lost(failure.message), News::Update)).is_ok()
        })
    });
    std::thread::spawn(move || {
        let read = || match event::read() {
            Ok(Event::Key(key)) if key.kind != KeyEventKind::Release => News::Key(key),
            Ok(_) => News::Redraw,
            Err(_) => News::End,
        };
        while keys.send(read()).is_ok() {}
    });
    Ok(())
}

impl News {
    fn is_quit(&self, screen: &Screen) -> bool {
        let Self::Key(key) = self else { return false };
        let interrupts = key.code == KeyCode::Char('c') && key.modifiers.contains(KeyModifiers::CONTROL);
        interrupts || key.code == KeyCode::Char('q') || (key.code == KeyCode::Esc && screen.opened.is_none())
    }
}

impl Screen {
    fn take(&mut self, news: News, scene: &Scene, sender: &Sender<News>) {
        match news {
            News::Update(Update { overview, .. }) => {
                // The selection stays with its chat as the rows change places.
                let selected = self.chats.selected().and_then(|at| self.overview.chats.get(at));
                let now_at = selected
                    .and_then(|selected| overview.chats.iter().position(|chat| chat.session == selected.session));
                self.chats.select(now_at.or(self.chats.selected()).or(Some(0)));
                (self.overview, self.lost) = (overview, None);
            }
            News::Lost(why) => self.lost = Some(why),
            News::Opened(session, text) => self
                .opened
                .iter_mut()
                .filter(|opened| opened.session == session)
                .for_each(|opened| opened.text.clone_from(&text)),
            News::Key(key) => self.press(key.code, scene, sender),
            News::Redraw | News::End => {}
        }
    }

    fn press(&mut self, key: KeyCode, scene: &Scene, sender: &Sender<News>) {
        let by: isize = match key {
            KeyCode::Up | KeyCode::Char('k') => -1,
            KeyCode::Down | KeyCode::Char('j') => 1,
            KeyCode::PageUp => -15,
            KeyCode::PageDown | KeyCode::Char(' ') => 15,
            KeyCode::Home | KeyCode::Char('g') => isize::MIN,
            KeyCode::End | KeyCode::Char('G') => isize::MAX,
            _ => 0,
        };
        let at = self
            .chats
            .selected()
            .unwrap_or(0)
            .saturating_add_signed(by)
            .min(self.overview.chats.len().saturating_sub(1));
        match (&mut self.opened, key, self.overview.chats.get(at)) {
            (Some(_), KeyCode::Esc | KeyCode::Enter | KeyCode::Backspace, _) => self.opened = None,
            (Some(opened), ..) => opened.scroll = opened.scroll.saturating_add_signed(by),
            (None, KeyCode::Enter, Some(chat)) => {
                self.opened = Some(Opened {
                    session: chat.session.clone(),
                    name: chat.name.clone(),
                    text: "Loading…".into(),
                    scroll: 0,
                });
                let (scene, session, sender) = (scene.clone(), chat.session.clone(), sender.clone());
                std::thread::spawn(move || {
                    sender.send(News::Opened(session.clone(), turns_and_diff(&scene, &session))).is_ok()
                });
            }
            (None, ..) => self.chats.select(Some(at)),
        }
    }
}

fn turns_and_diff(scene: &Scene, session: &str) -> String {
    let detail = scene
        .ask::<Detail>(Op::Show { chat: session.to_owned() })
        .map(|detail| crate::render::chats::detail(&detail, usize::MAX));
    let diff = commit::diff(scene, Some(session.to_owned()))
        .map(|outcome| if outcome.text.is_empty() { "none".into() } else { outcome.text });
    let [detail, diff] = [detail, diff].map(|text| text.unwrap_or_else(|failure| failure.message));
    jkz_proto::text::harmless(&format!("{detail}\n\nIts uncommitted changes:\n{diff}")).replace('\t', "    ")
}
