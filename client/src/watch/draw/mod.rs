//! Drawing the dashboard.

mod home;
mod layers;

use super::screen::{Layer, Screen, Subject};
use crate::words::table::fit;
use crate::{desk, text};
use jkz_proto::text::count;
use ratatui::Frame;
use ratatui::layout::{Constraint, Layout};
use ratatui::style::{Color, Style, Stylize};
use ratatui::text::{Line, Span};

fn colour(colour: Color) -> Style {
    if crate::terminal::wants_colour() {
        Style::new().fg(colour)
    } else {
        Style::new()
    }
}

fn look(style: text::Style) -> Style {
    match style {
        text::Style::Plain => Style::new(),
        text::Style::Heading => Style::new().bold(),
        text::Style::Good => colour(Color::Green),
        text::Style::Bad => colour(Color::Red),
        text::Style::Warning => colour(Color::Yellow),
        text::Style::Hunk => colour(Color::Cyan),
    }
}

pub fn screen(frame: &mut Frame<'_>, screen: &mut Screen) {
    let rows = [
        Constraint::Length(1),
        Constraint::Fill(1),
        Constraint::Length(1),
        Constraint::Length(1),
    ];
    let [top, body, above, bottom] = Layout::vertical(rows).areas(frame.area());
    frame.render_widget(title(screen), top);
    let remark = fit(
        &remark(screen).unwrap_or_default(),
        above.width.saturating_sub(1).into(),
    );
    frame.render_widget(
        Line::styled(format!(" {remark}"), colour(Color::Yellow)),
        above,
    );
    frame.render_widget(Line::from(format!(" {}", keys(screen))).dim(), bottom);
    match screen.layers.last_mut() {
        Some(layer) => layers::layer(frame, body, layer),
        None => home::lists(frame, body, screen),
    }
}

fn remark(screen: &Screen) -> Option<String> {
    screen
        .remark
        .clone()
        .or_else(|| match (screen.layers.last(), screen.subject()) {
            (Some(Layer::Confirm(_, action)), _) => Some(format!("$ {}", action.call.line())),
            (None, Subject::Chat(chat)) => desk::call_for_user(chat),
            _ => None,
        })
}

fn keys(screen: &Screen) -> &'static str {
    match (screen.layers.last(), screen.subject()) {
        (Some(Layer::Page(_)), _) => "↑↓ PgUp PgDn scroll  Esc back  q quit",
        (Some(Layer::Confirm(..)), _) => "y run it  Esc cancel  ↑↓ PgUp PgDn scroll",
        (Some(Layer::Changes(_)), _) => {
            "↑↓ hunk  a accept  o owner  file: c commit  p park  d discard  Esc back  ? keys"
        }
        (Some(Layer::Typing { .. }), _) => "Enter go on  Esc cancel",
        (Some(Layer::Choice { .. }), _) => "↑↓ select  Enter choose  Esc cancel",
        (None, Subject::Chat(_)) => {
            "Enter changes  t turns  c commit  p park  d discard  n note  r resume  ? keys"
        }
        (None, Subject::User) => "Enter changes  c commit  u undo  n note to all  ? keys  q quit",
        (None, Subject::Handoff(_)) => {
            "Enter read  r load  t turns  c commit  p park  d discard  ? keys  q quit"
        }
        (None, Subject::Entry(_)) => "Enter details  u undo  Tab next list  ? keys  q quit",
    }
}

fn title(screen: &Screen) -> Line<'static> {
    let chats = &screen.overview.chats;
    let place = format!("{}  {}", fit(&screen.title, 30), count(chats.len(), "chat"));
    let mut spans = vec![" jkz ".bold(), Span::from(place)];
    let waiting = chats
        .iter()
        .filter(|chat| chat.attention.needs.is_some())
        .count();
    if waiting > 0 {
        spans.push(Span::styled(
            format!("  {waiting} waiting for you"),
            colour(Color::Yellow).bold(),
        ));
    }
    if let crashed @ 1.. = screen.overview.crashed.len() {
        spans.push(Span::styled(
            format!("  {crashed} crashed"),
            colour(Color::Red),
        ));
    }
    if let Some(why) = &screen.lost {
        spans.push(Span::styled(
            format!("  reconnecting: {}", fit(why, 80)),
            colour(Color::Red),
        ));
    }
    spans.into()
}
