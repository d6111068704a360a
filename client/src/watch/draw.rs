//! Drawing the dashboard.

use super::{Opened, Screen};
use crate::render::{ago, chats, fit};
use jkz_proto::text::{count, some_of};
use jkz_proto::view::{Chat, Overview, State};
use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::style::{Color, Style, Stylize};
use ratatui::text::{Line, Span};
use ratatui::widgets::{Block, Cell, Paragraph, Row, Table};
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

/// From this width on, files are named and not just counted.
const WIDE: u16 = 120;

fn colour(colour: Color) -> Style {
    if crate::terminal::wants_colour() { Style::new().fg(colour) } else { Style::new() }
}

pub fn screen(frame: &mut Frame<'_>, screen: &mut Screen) {
    let [top, body, bottom] =
        Layout::vertical([Constraint::Length(1), Constraint::Fill(1), Constraint::Length(1)]).areas(frame.area());
    frame.render_widget(title(screen), top);
    let keys = if screen.opened.is_some() {
        " ↑↓ PgUp PgDn scroll   Esc back   q quit"
    } else {
        " ↑↓ select   Enter turns and diff   q quit"
    };
    frame.render_widget(Line::from(keys).dim(), bottom);
    if let Some(opened) = &mut screen.opened {
        return detail(frame, body, opened);
    }
    let panes = panes(&screen.overview);
    let wanted = |pair: &[(&str, Vec<String>)]| {
        pair.iter().map(|(_, rows)| rows.len().clamp(1, 100) as u16 + 2).max().unwrap_or(3)
    };
    // The chats have first call on the room, but never all of it.
    let spare = body.height.saturating_sub(screen.overview.chats.len().max(1) as u16 + 3).max(body.height / 3) / 2;
    let heights = [wanted(&panes[..2]), wanted(&panes[2..])].map(|height| Constraint::Length(height.min(spare.max(3))));
    let [list, upper, lower] = Layout::vertical([Constraint::Fill(1), heights[0], heights[1]]).areas(body);
    chat_table(frame, list, screen);
    let halves = |row: Rect| Layout::horizontal([Constraint::Fill(1); 2]).areas::<2>(row);
    for ((title, rows), area) in panes.iter().zip([halves(upper), halves(lower)].concat()) {
        pane(frame, area, title, rows);
    }
}

fn title(screen: &Screen) -> Line<'static> {
    let chats = &screen.overview.chats;
    let mut spans =
        vec![" jkz ".bold(), Span::from(format!("{}  {}", fit(&screen.title, 30), count(chats.len(), "chat")))];
    let waiting = chats.iter().filter(|chat| chat.state == State::Waiting).count();
    spans.extend(
        (waiting > 0).then(|| Span::styled(format!("  {waiting} waiting for you"), colour(Color::Yellow).bold())),
    );
    spans.extend(
        screen.lost.as_ref().map(|why| Span::styled(format!("  reconnecting: {}", fit(why, 80)), colour(Color::Red))),
    );
    spans.into()
}

fn timeline(chat: &Chat, minutes: usize) -> String {
    let bar = |events: &u16| {
        ['·', '▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'][((u16::BITS - events.leading_zeros()) as usize).min(8)]
    };
    chat.activity.iter().skip(chat.activity.len().saturating_sub(minutes)).map(bar).collect()
}

fn chat_table(frame: &mut Frame<'_>, area: Rect, screen: &mut Screen) {
    let (all, wide) = (&screen.overview.chats, area.width >= WIDE);
    let position = screen
        .chats
        .selected()
        .filter(|_| all.len() + 3 > area.height.into())
        .map(|at| format!("{} of {} ", at + 1, all.len()));
    let block = Block::bordered().title(format!(" Chats {}", position.unwrap_or_default()));
    if all.is_empty() {
        return frame.render_widget(Paragraph::new("No chat is live. `jkz chat` opens one.").block(block), area);
    }
    let texts = |chat: &Chat| {
        let files = if wide || chat.files.is_empty() { some_of(&chat.files, 3) } else { chat.files.len().to_string() };
        let state = if chat.state == State::Waiting && !wide { "waiting" } else { chats::state(chat) };
        let doing = format!("{} {}", chats::issues(chat), chat.description).trim().to_owned();
        [
            chat.name.clone(),
            state.to_owned(),
            chat.branch.clone().unwrap_or_default(),
            chats::progress(chat),
            files,
            timeline(chat, if wide { 12 } else { 6 }),
            doing,
        ]
    };
    let (header, rows): (_, Vec<[String; 7]>) =
        (["NAME", "STATE", "BRANCH", "TASKS", "FILES", "RECENT", "DOING"], all.iter().map(texts).collect());
    let caps = if wide { [20, 22, 32, 5, usize::from(area.width) / 5, 12, 0] } else { [10, 12, 12, 5, 5, 6, 0] };
    let mut widths: [usize; 7] = std::array::from_fn(|at| {
        rows.iter().map(|row| row[at].width()).fold(header[at].len(), usize::max).min(caps[at])
    });
    widths[6] = usize::from(area.width).saturating_sub(widths.iter().sum::<usize>() + 8);
    let row = |(chat, texts): (&Chat, &[String; 7])| {
        let state = match chat.state {
            State::Waiting => colour(Color::Yellow).bold(),
            State::RateLimited => colour(Color::Red),
            State::Working => colour(Color::Green),
            State::Idle | State::Ended => Style::new(),
        };
        let styles =
            [Style::new().bold(), state, Style::new(), Style::new(), Style::new(), colour(Color::Cyan), Style::new()];
        Row::new((0..7).map(|at| Cell::from(fit(&texts[at], widths[at])).style(styles[at])))
    };
    let widths = widths.map(|width| Constraint::Length(width as u16));
    let table = Table::new(all.iter().zip(&rows).map(row), widths);
    frame.render_stateful_widget(
        table.header(Row::new(header).dim()).row_highlight_style(colour(Color::Reset).reversed()).block(block),
        area,
        &mut screen.chats,
    );
}

fn panes(overview: &Overview) -> [(&'static str, Vec<String>); 4] {
    let clashes =
        overview.conflicts.iter().map(chats::conflict).chain(overview.overlaps.iter().map(chats::overlap_row));
    let waiting =
        overview.snapshots.iter().map(|view| format!("{}  {}  {}", view.token, ago(view.saved_at), view.preview));
    [
        ("Overlaps and conflicts", clashes.collect()),
        ("Claims", overview.claims.iter().map(chats::claim_row).collect()),
        ("Crons", overview.crons.iter().map(chats::cron_row).collect()),
        ("Waiting snapshots", waiting.collect()),
    ]
}

fn pane(frame: &mut Frame<'_>, area: Rect, title: &str, rows: &[String]) {
    let hidden = rows.len().saturating_sub(area.height.saturating_sub(2).into());
    let block =
        Block::bordered().title(if hidden > 0 { format!(" {title} (+{hidden}) ") } else { format!(" {title} ") });
    let mut lines: Vec<Line> = rows.iter().map(|row| fit(row, area.width.saturating_sub(2).into()).into()).collect();
    lines.extend(rows.is_empty().then(|| Line::from("none").dim()));
    frame.render_widget(Paragraph::new(lines).block(block), area);
}

/// `row` in pieces of at most `width` columns.
fn wrapped(row: &str, width: usize) -> Vec<String> {
    let (mut pieces, mut used) = (vec![String::new()], 0);
    for c in row.chars() {
        used += c.width().unwrap_or(0);
        if used > width {
            pieces.push(String::new());
            used = c.width().unwrap_or(0);
        }
        pieces.last_mut().into_iter().for_each(|piece| piece.push(c));
    }
    pieces
}

fn detail(frame: &mut Frame<'_>, area: Rect, opened: &mut Opened) {
    let style = |row: &str| match row.as_bytes() {
        [b'+', ..] => colour(Color::Green),
        [b'-', ..] => colour(Color::Red),
        [b'@', b'@', ..] => colour(Color::Cyan),
        [b'A'..=b'Z', .., b':'] => Style::new().bold(),
        _ => Style::new(),
    };
    let (width, height) = (usize::from(area.width.saturating_sub(2)), usize::from(area.height.saturating_sub(2)));
    let pieces = opened
        .text
        .lines()
        .take(20_000)
        .flat_map(|row| wrapped(row, width).into_iter().map(move |piece| Line::styled(piece, style(row))));
    let mut lines: Vec<Line> = pieces.collect();
    opened.scroll = opened.scroll.min(lines.len().saturating_sub(height));
    let block = Block::bordered().title(format!(" {} ", fit(&opened.name, 40)));
    frame.render_widget(Paragraph::new(lines.split_off(opened.scroll)).block(block), area);
}
