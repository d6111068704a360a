//! The dashboard's loop.

use super::jobs;
use super::screen::{Job, Screen};
use super::updates::follow;
use super::{draw, keys};
use crate::context::Context;
use jkz_proto::reply::{Entry, Overview, Update};
use jkz_proto::time::DAY;
use jkz_proto::{Context as _, Result, Time, request};
use ratatui::DefaultTerminal;
use ratatui::crossterm::event::{self, Event, KeyEvent, KeyEventKind};
use ratatui::crossterm::{execute, terminal};
use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM};
use signal_hook::iterator::Signals;
use std::io;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::time::Duration;

const LOG_ROWS: usize = 200;
/// The log is asked for at most this often.
const LOG_PAUSE: Duration = Duration::from_millis(500);

enum News {
    Picture(Result<Box<Update>>),
    Log(Vec<Entry>),
    /// The next is read once the sender is dropped, so that a command can have the keyboard meanwhile.
    Key(KeyEvent, Sender<()>),
    Pasted(String),
    Redraw,
    End,
}

pub fn run(context: &Context, overview: Overview) -> Result<()> {
    let (sender, news) = mpsc::channel();
    listen_for_signals(sender.clone())?;
    listen_for_updates(context, sender.clone());
    let title = context
        .project
        .worktree
        .file_name()
        .unwrap_or_default()
        .to_string_lossy();
    let screen = Screen::new(title.into_owned(), context.project.top(), overview);
    // This also sets a panic hook that gives the terminal back.
    let mut terminal = ratatui::try_init().context("cannot take the terminal")?;
    listen_for_keys(sender);
    let shown = execute!(io::stdout(), event::EnableBracketedPaste)
        .and_then(|()| show(context, &mut terminal, screen, &news));
    let _ = execute!(io::stdout(), event::DisableBracketedPaste);
    drop(terminal);
    let _ = ratatui::try_restore();
    shown.context("cannot draw")
}

fn show(
    context: &Context,
    terminal: &mut DefaultTerminal,
    mut screen: Screen,
    news: &Receiver<News>,
) -> io::Result<()> {
    loop {
        terminal.draw(|frame| draw::screen(frame, &mut screen))?;
        // Ages and countdowns move on each second without a word from the coordinator.
        match news.recv_timeout(Duration::from_secs(1)) {
            Ok(News::Redraw) | Err(RecvTimeoutError::Timeout) => {}
            Ok(News::End) | Err(RecvTimeoutError::Disconnected) => return Ok(()),
            Ok(News::Picture(Ok(update))) => {
                (screen.overview, screen.lost) = (update.overview, None)
            }
            Ok(News::Picture(Err(failure))) => screen.lost = Some(failure.message),
            Ok(News::Log(entries)) => screen.log = entries,
            Ok(News::Pasted(text)) => keys::paste(&mut screen, &text),
            Ok(News::Key(key, _keyboard)) => match keys::press(&mut screen, key) {
                None => {}
                Some(Job::Quit) => return Ok(()),
                Some(job) => work(context, terminal, &mut screen, job)?,
            },
        }
    }
}

fn work(
    context: &Context,
    terminal: &mut DefaultTerminal,
    screen: &mut Screen,
    job: Job,
) -> io::Result<()> {
    screen.remark = Some("Working…".into());
    let columns = terminal
        .draw(|frame| draw::screen(frame, screen))?
        .area
        .width
        .saturating_sub(2);
    screen.remark = None;
    if !matches!(job, Job::Do(..)) {
        jobs::run(context, screen, job, columns);
        return Ok(());
    }
    // A hook or a signing key may ask something on the terminal.
    terminal::disable_raw_mode()?;
    jobs::run(context, screen, job, columns);
    terminal::enable_raw_mode()?;
    let area = terminal.get_frame().area();
    terminal.resize(area)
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

fn listen_for_updates(context: &Context, sender: Sender<News>) {
    let (changed, changes) = mpsc::sync_channel(1);
    let (follower, pictures) = (context.clone(), sender.clone());
    std::thread::spawn(move || {
        follow(&follower, |update| {
            let _ = changed.try_send(());
            pictures.send(News::Picture(update.map(Box::new))).is_ok()
        })
    });
    let context = context.clone();
    std::thread::spawn(move || {
        for () in changes {
            let since = Some(Time::now().plus(-DAY));
            if let Ok(day) = context.ask(request::Log { since, chat: None }) {
                let _ = sender.send(News::Log(
                    day.entries.into_iter().rev().take(LOG_ROWS).collect(),
                ));
            }
            std::thread::sleep(LOG_PAUSE);
        }
    });
}

fn listen_for_keys(sender: Sender<News>) {
    std::thread::spawn(move || {
        loop {
            let (keyboard, returned) = mpsc::channel();
            let news = match event::read() {
                Ok(Event::Key(key)) if key.kind != KeyEventKind::Release => {
                    News::Key(key, keyboard.clone())
                }
                Ok(Event::Paste(text)) => News::Pasted(text),
                Ok(_) => News::Redraw,
                Err(_) => News::End,
            };
            drop(keyboard);
            if sender.send(news).is_err() {
                return;
            }
            let _ = returned.recv();
        }
    });
}
