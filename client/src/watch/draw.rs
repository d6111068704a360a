//! Drawing the dashboard.

use super::screen::{Opened, Screen};
use crate::text::{self, Text};
use crate::words::chats::{
    claim_row, conflict, cron_row, issues, overlap_row, progress, state, users_files,
};
use crate::words::handoffs::age;
use crate::words::table::fit;
use jkz_proto::reply::{Chat, Overview, State};
use jkz_proto::text::{count, harmless, some_of};
use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::style::{Color, Style, Stylize};
use ratatui::text::{Line, Span};
use ratatui::widgets::{Block, Cell, Paragraph, Row, Table};
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

/// From this width on, files are named and not just counted.
const WIDE: u16 = 120;

/// An opened chat shows at most so many lines.
const MOST_LINES: usize = 20_000;

const CHAT_COLUMNS: [&str; 7] = [
    "NAME", "STATE", "BRANCH", "TASKS", "FILES", "RECENT", "DOING",
];

fn colour(colour: Color) -> Style {
    if crate::terminal::wants_colour() {
        Style::new().fg(colour)
    } else {
        Style::new()
    }
}

pub fn screen(frame: &mut Frame<'_>, screen: &mut Screen) {
    let [top, body, bottom] = Layout::vertical([
        Constraint::Length(1),
        Constraint::Fill(1),
        Constraint::Length(1),
    ])
    .areas(frame.area());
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
        pair.iter()
            .map(|(_, rows)| rows.len().clamp(1, 100) as u16 + 2)
            .max()
            .unwrap_or(3)
    };
    // The panes share what the chats leave, and get a third of the height at least.
    let spare = body
        .height
        .saturating_sub(screen.overview.chats.len().max(1) as u16 + 3)
        .max(body.height / 3)
        / 2;
    let heights = [wanted(&panes[..2]), wanted(&panes[2..])]
        .map(|height| Constraint::Length(height.min(spare.max(3))));
    let [list, upper, lower] =
        Layout::vertical([Constraint::Fill(1), heights[0], heights[1]]).areas(body);
    let yours = users_files(&screen.overview.yours);
    let [list, own] = Layout::vertical([
        Constraint::Fill(1),
        Constraint::Length(yours.is_some().into()),
    ])
    .areas(list);
    chat_table(frame, list, screen);
    let yours = fit(
        &harmless(&format!(" Yours: {}", yours.unwrap_or_default())),
        own.width.into(),
    );
    frame.render_widget(Line::from(yours), own);
    let halves = |row: Rect| Layout::horizontal([Constraint::Fill(1); 2]).areas::<2>(row);
    for ((title, rows), area) in panes.iter().zip([halves(upper), halves(lower)].concat()) {
        pane(frame, area, title, rows);
    }
}

fn title(screen: &Screen) -> Line<'static> {
    let chats = &screen.overview.chats;
    let mut spans = vec![
        " jkz ".bold(),
        Span::from(format!(
            "{}  {}",
            fit(&screen.title, 30),
            count(chats.len(), "chat")
        )),
    ];
    let waiting = chats
        .iter()
        .filter(|chat| chat.state == State::Waiting)
        .count();
    if waiting > 0 {
        spans.push(Span::styled(
            format!("  {waiting} waiting for you"),
            colour(Color::Yellow).bold(),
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

fn timeline(chat: &Chat, minutes: usize) -> String {
    let bar = |events: &u16| {
        let bits = (u16::BITS - events.leading_zeros()) as usize;
        ['·', '▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'][bits.min(8)]
    };
    chat.activity
        .iter()
        .skip(chat.activity.len().saturating_sub(minutes))
        .map(bar)
        .collect()
}

fn chat_table(frame: &mut Frame<'_>, area: Rect, screen: &mut Screen) {
    let all = &screen.overview.chats;
    let wide = area.width >= WIDE;
    let scrolls = all.len() + 3 > area.height.into();
    let position = match screen.chats.selected() {
        Some(at) if scrolls => format!("{} of {} ", at + 1, all.len()),
        _ => String::new(),
    };
    let block = Block::bordered().title(format!(" Chats {position}"));
    if all.is_empty() {
        return frame.render_widget(
            Paragraph::new("No chat is live. `jkz chat` opens one.").block(block),
            area,
        );
    }

    let texts: Vec<[String; 7]> = all.iter().map(|chat| chat_cells(chat, wide)).collect();
    let widths = column_widths(&texts, area.width);
    let rows = all
        .iter()
        .zip(&texts)
        .map(|(chat, texts)| chat_row(chat, texts, widths));
    let table = Table::new(rows, widths.map(|width| Constraint::Length(width as u16)))
        .header(Row::new(CHAT_COLUMNS).dim())
        .row_highlight_style(colour(Color::Reset).reversed())
        .block(block);
    frame.render_stateful_widget(table, area, &mut screen.chats);
}

/// A chat's text for each of `CHAT_COLUMNS`.
fn chat_cells(chat: &Chat, wide: bool) -> [String; 7] {
    let files = if wide || chat.files.is_empty() {
        some_of(&chat.files, 3)
    } else {
        chat.files.len().to_string()
    };
    let state = if chat.state == State::Waiting && !wide {
        "waiting"
    } else {
        state(chat)
    };
    let doing = format!("{} {}", issues(chat), chat.description)
        .trim()
        .to_owned();
    [
        chat.name.to_string(),
        state.to_owned(),
        crate::words::chats::branches(chat),
        progress(chat),
        files,
        timeline(chat, if wide { 12 } else { 6 }),
        doing,
    ]
}

/// Each column fits its longest text, up to a limit. The last one takes what is left.
fn column_widths(rows: &[[String; 7]], table_width: u16) -> [usize; 7] {
    let limits = if table_width >= WIDE {
        [20, 22, 32, 5, usize::from(table_width) / 5, 12, 0]
    } else {
        [10, 12, 12, 5, 5, 6, 0]
    };
    let mut widths = CHAT_COLUMNS.map(str::len);
    for (at, width) in widths.iter_mut().enumerate() {
        let longest = rows
            .iter()
            .map(|row| row[at].width())
            .fold(*width, usize::max);
        *width = longest.min(limits[at]);
    }
    widths[6] = usize::from(table_width).saturating_sub(widths.iter().sum::<usize>() + 8);
    widths
}

fn chat_row(chat: &Chat, texts: &[String; 7], widths: [usize; 7]) -> Row<'static> {
    let state = match chat.state {
        State::Waiting => colour(Color::Yellow).bold(),
        State::RateLimited => colour(Color::Red),
        State::Working => colour(Color::Green),
        State::Idle | State::Ended => Style::new(),
    };
    let styles = [
        Style::new().bold(),
        state,
        Style::new(),
        Style::new(),
        Style::new(),
        colour(Color::Cyan),
        Style::new(),
    ];
    Row::new((0..7).map(|at| Cell::from(fit(&texts[at], widths[at])).style(styles[at])))
}

fn panes(overview: &Overview) -> [(&'static str, Vec<String>); 4] {
    let clashes = overview
        .conflicts
        .iter()
        .map(conflict)
        .chain(overview.overlaps.iter().map(overlap_row));
    let waiting = overview
        .snapshots
        .iter()
        .map(|brief| format!("{}  {}  {}", brief.token, age(brief), brief.preview));
    [
        ("Overlaps and conflicts", clashes.collect()),
        ("Claims", overview.claims.iter().map(claim_row).collect()),
        ("Crons", overview.crons.iter().map(cron_row).collect()),
        ("Waiting handoffs", waiting.collect()),
    ]
}

fn pane(frame: &mut Frame<'_>, area: Rect, title: &str, rows: &[String]) {
    let hidden = rows
        .len()
        .saturating_sub(area.height.saturating_sub(2).into());
    let block = Block::bordered().title(if hidden > 0 {
        format!(" {title} (+{hidden}) ")
    } else {
        format!(" {title} ")
    });
    let mut lines: Vec<Line> = rows
        .iter()
        .map(|row| fit(row, area.width.saturating_sub(2).into()).into())
        .collect();
    if rows.is_empty() {
        lines.push(Line::from("none").dim());
    }
    frame.render_widget(Paragraph::new(lines).block(block), area);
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

/// `text` in lines of at most `width` columns.
fn wrapped(text: &Text, width: usize) -> Vec<Line<'static>> {
    let mut lines = Vec::new();
    let mut current = Line::default();
    let mut used = 0;
    for (style, words) in text.spans() {
        let mut piece = String::new();
        for c in harmless(words).replace('\t', "    ").chars() {
            let columns = c.width().unwrap_or(0);
            if c == '\n' || used + columns > width {
                current.push_span(Span::styled(std::mem::take(&mut piece), look(style)));
                lines.push(std::mem::take(&mut current));
                used = 0;
            }
            if lines.len() == MOST_LINES {
                return lines;
            }
            if c != '\n' {
                piece.push(c);
                used += columns;
            }
        }
        current.push_span(Span::styled(piece, look(style)));
    }
    if used > 0 {
        lines.push(current);
    }
    lines
}

fn detail(frame: &mut Frame<'_>, area: Rect, opened: &mut Opened) {
    let mut lines = wrapped(&opened.text, area.width.saturating_sub(2).into());
    let height = usize::from(area.height.saturating_sub(2));
    opened.scroll = opened.scroll.min(lines.len().saturating_sub(height));
    let block = Block::bordered().title(format!(" {} ", fit(&opened.name, 40)));
    frame.render_widget(
        Paragraph::new(lines.split_off(opened.scroll)).block(block),
        area,
    );
}
