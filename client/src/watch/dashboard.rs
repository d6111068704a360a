//! The dashboard's loop.

use super::draw;
use super::screen::Screen;
use super::updates::follow;
use crate::context::Context;
use crate::text::Text;
use jkz_proto::reply::{Overview, Update};
use jkz_proto::{Context as _, Result, SessionId};
use ratatui::crossterm::event::{self, Event, KeyEvent, KeyEventKind};
use ratatui::widgets::TableState;
use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM};
use signal_hook::iterator::Signals;
use std::sync::mpsc;
use std::sync::mpsc::{RecvTimeoutError, Sender};
use std::time::Duration;

enum News {
    Picture(Result<Update>),
    Key(KeyEvent),
    Opened { session: SessionId, text: Text },
    Redraw,
    End,
}

/// `describe` gives the text for a chat that the user opens, by its session.
pub fn run(
    context: &Context,
    overview: Overview,
    describe: fn(&Context, &SessionId) -> Text,
) -> Result<()> {
    let (sender, news) = mpsc::channel();
    listen_for_signals(sender.clone())?;
    listen_for_updates(context.clone(), sender.clone());
    listen_for_keys(sender.clone());
    let title = context
        .project
        .worktree
        .file_name()
        .unwrap_or_default()
        .to_string_lossy()
        .into_owned();
    let mut screen = Screen {
        title,
        overview,
        chats: TableState::new().with_selected(0),
        ..Screen::default()
    };
    // This also sets a panic hook that gives the terminal back.
    let mut terminal = ratatui::try_init().context("cannot take the terminal")?;
    let shown = loop {
        if let Err(cause) = terminal.draw(|frame| draw::screen(frame, &mut screen)) {
            break Err(cause);
        }
        // Ages and countdowns move on each second without a word from the coordinator.
        match news.recv_timeout(Duration::from_secs(1)) {
            Ok(News::Redraw) | Err(RecvTimeoutError::Timeout) => {}
            Ok(News::End) | Err(RecvTimeoutError::Disconnected) => break Ok(()),
            Ok(News::Picture(Ok(update))) => screen.update(update.overview),
            Ok(News::Picture(Err(failure))) => screen.lost = Some(failure.message),
            Ok(News::Opened { session, text }) => screen.fill(&session, text),
            Ok(News::Key(key)) if screen.quits_on(key) => break Ok(()),
            Ok(News::Key(key)) => {
                let Some(session) = screen.press(key.code) else {
                    continue;
                };
                let context = context.clone();
                let sender = sender.clone();
                std::thread::spawn(move || {
                    let text = describe(&context, &session);
                    let _ = sender.send(News::Opened { session, text });
                });
            }
        }
    };
    drop(terminal);
    let _ = ratatui::try_restore();
    shown.context("cannot draw")
}

fn listen_for_signals(sender: Sender<News>) -> Result<()> {
    let mut signals =
        Signals::new([SIGTERM, SIGINT, SIGHUP, SIGQUIT]).context("cannot listen for signals")?;
    std::thread::spawn(move || {
        if signals.forever().next().is_some() {
            let _ = sender.send(News::End);
        }
    });
    Ok(())
}

fn listen_for_updates(context: Context, sender: Sender<News>) {
    std::thread::spawn(move || {
        follow(&context, |update| {
            sender.send(News::Picture(update)).is_ok()
        })
    });
}

fn listen_for_keys(sender: Sender<News>) {
    let read = || match event::read() {
        Ok(Event::Key(key)) if key.kind != KeyEventKind::Release => News::Key(key),
        Ok(_) => News::Redraw,
        Err(_) => News::End,
    };
    std::thread::spawn(move || while sender.send(read()).is_ok() {});
}
