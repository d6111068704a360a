//! Drawing the lists of chats, handoffs and the log, and what else there is to know.

use super::{colour, look};
use crate::text::{Style as Kind, Text};
use crate::watch::screen::{Screen, Subject};
use crate::words::chats::{
    branches, claim_row, conflict, cron_row, has_crashed, issues, overlap_row, progress, state,
    users_files,
};
use crate::words::day;
use crate::words::handoffs::age;
use crate::words::operations::parked_row;
use crate::words::phrases::{or_blank, span};
use crate::words::table::fit;
use jkz_proto::Time;
use jkz_proto::reply::{Chat, Overview, State, Wanted};
use jkz_proto::text::some_of;
use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::style::{Color, Stylize};
use ratatui::text::Line;
use ratatui::widgets::{Block, Cell, Paragraph, Row, Table, TableState};
use unicode_width::UnicodeWidthStr;

/// From this width on, files are named and not just counted.
const WIDE: u16 = 120;

/// One list. Its last column takes the width that the others leave.
struct List {
    title: &'static str,
    header: &'static [&'static str],
    rows: Vec<Vec<Text>>,
    widest: usize,
}

pub fn lists(frame: &mut Frame<'_>, area: Rect, screen: &Screen) {
    let wide = area.width >= WIDE;
    let [chats, handoffs, log] = screen
        .lists()
        .map(|list| Vec::from_iter(list.iter().map(|subject| cells(screen, subject, wide))));
    let notes = notes(&screen.overview);
    let framed = |rows: usize, most: u16| {
        if rows == 0 {
            0
        } else {
            (rows.min(100) as u16).min(most.max(1)) + 2
        }
    };
    let (for_handoffs, for_notes) = (
        framed(handoffs.len(), area.height / 8),
        framed(notes.len(), area.height / 8),
    );
    let left = area.height.saturating_sub(for_handoffs + for_notes);
    let for_chats =
        (chats.len().min(1000) as u16 + 3).min(left.saturating_sub(area.height / 5).max(4));
    let heights = [
        Constraint::Length(for_chats),
        Constraint::Length(for_handoffs),
        Constraint::Fill(1),
        Constraint::Length(for_notes),
    ];
    let areas: [Rect; 4] = Layout::vertical(heights).areas(area);

    let header = &[
        "NAME", "STATE", "BRANCH", "TASKS", "FILES", "RECENT", "DOING",
    ];
    let all = [
        List {
            title: "Chats",
            header,
            rows: chats,
            widest: if wide { 32 } else { 14 },
        },
        List {
            title: "Waiting handoffs",
            header: &[],
            rows: handoffs,
            widest: 30,
        },
        List {
            title: "Log",
            header: &[],
            rows: log,
            widest: 20,
        },
    ];
    let mut position = Some(screen.position());
    for (list, area) in all.iter().zip(areas) {
        table(
            frame,
            area,
            list,
            position.filter(|at| *at < list.rows.len()),
        );
        position = position.and_then(|at| at.checked_sub(list.rows.len()));
    }
    let hidden = notes
        .len()
        .saturating_sub(for_notes.saturating_sub(2).into());
    let title = if hidden > 0 {
        format!(" Also ({hidden} more in `jkz status`) ")
    } else {
        " Also ".into()
    };
    let rows = notes
        .iter()
        .map(|row| Line::from(fit(row, area.width.saturating_sub(2).into())));
    frame.render_widget(
        Paragraph::new(Vec::from_iter(rows)).block(Block::bordered().title(title)),
        areas[3],
    );
}

fn table(frame: &mut Frame<'_>, area: Rect, list: &List, selected: Option<usize>) {
    let columns = list.rows.first().map_or(1, Vec::len);
    let width_of = |at: usize| {
        let longest = list
            .rows
            .iter()
            .map(|row| row[at].to_string().width())
            .max()
            .unwrap_or(0);
        // A column with nothing in it is left out.
        if longest == 0 {
            0
        } else {
            longest
                .max(list.header.get(at).map_or(0, |title| title.len()))
                .min(list.widest)
                + 1
        }
    };
    let mut widths = Vec::from_iter((0..columns - 1).map(width_of));
    widths.push(usize::from(area.width).saturating_sub(widths.iter().sum::<usize>() + 2));
    let cell = |(text, width): (&Text, &usize)| {
        let style = text.spans().next().map_or(Kind::Plain, |(style, _)| style);
        Cell::from(fit(&text.to_string(), width.saturating_sub(1))).style(look(style))
    };
    let rows = list
        .rows
        .iter()
        .map(|row| Row::new(row.iter().zip(&widths).map(cell)));
    let shown = usize::from(area.height).saturating_sub(2 + usize::from(!list.header.is_empty()));
    let title = match selected {
        _ if list.rows.len() <= shown => format!(" {} ", list.title),
        Some(at) => format!(" {} {} of {} ", list.title, at + 1, list.rows.len()),
        None => format!(" {} ({}) ", list.title, list.rows.len()),
    };
    let mut table = Table::new(
        rows,
        widths.iter().map(|width| Constraint::Length(*width as u16)),
    )
    .column_spacing(0)
    .row_highlight_style(colour(Color::Reset).reversed())
    .block(Block::bordered().title(title));
    if !list.header.is_empty() {
        table = table.header(Row::new(list.header.iter().copied()).dim());
    }
    frame.render_stateful_widget(table, area, &mut TableState::new().with_selected(selected));
}

fn cells(screen: &Screen, subject: &Subject, wide: bool) -> Vec<Text> {
    match subject {
        Subject::Chat(chat) => chat_cells(chat, wide),
        Subject::User => {
            let mut yours = screen.overview.yours.clone();
            yours.retain(|change| change.worktree == screen.home);
            let mut cells = vec![Text::default(); 7];
            cells[0] = Text::styled(Kind::Heading, "you");
            cells[6] = users_files(&yours)
                .map(|files| format!("Yours: {files}"))
                .into();
            cells
        }
        Subject::Handoff(brief) => [
            brief.token.as_str(),
            &age(brief),
            or_blank(&brief.chat),
            &brief.preview,
        ]
        .map(Text::from)
        .into(),
        Subject::Entry(entry) => vec![
            day::when(entry).into(),
            day::name(entry).into(),
            day::kind(entry),
            day::detail(&[entry]).into(),
        ],
    }
}

fn chat_cells(chat: &Chat, wide: bool) -> Vec<Text> {
    let files = if wide || chat.files.is_empty() {
        some_of(&chat.files, 3)
    } else {
        chat.files.len().to_string()
    };
    let doing = match chat.attention.needs_text.as_str() {
        "" => format!("{} {}", issues(chat), chat.description)
            .trim()
            .into(),
        asked => Text::styled(Kind::Warning, asked),
    };
    vec![
        Text::styled(Kind::Heading, chat.name.as_str()),
        short_state(chat),
        branches(chat).into(),
        progress(chat).into(),
        files.into(),
        Text::styled(Kind::Hunk, timeline(chat, if wide { 12 } else { 6 })),
        doing,
    ]
}

fn short_state(chat: &Chat) -> Text {
    let since = |time: Time| span(Time::now().since(time));
    let waited = chat.attention.needs_since.map(since).unwrap_or_default();
    match (chat.attention.needs, chat.state) {
        (Some(Wanted::Answer), _) => Text::styled(Kind::Warning, format!("question {waited}")),
        (Some(Wanted::Permission), _) => {
            Text::styled(Kind::Warning, format!("permission {waited}"))
        }
        (Some(Wanted::Save), _) => Text::styled(Kind::Warning, format!("save due {waited}")),
        _ if has_crashed(chat) => {
            Text::styled(Kind::Bad, format!("crashed {}", since(chat.seen_at)))
        }
        (_, State::Working) => Text::styled(Kind::Good, state(chat)),
        (_, State::RateLimited) => Text::styled(Kind::Bad, state(chat)),
        _ => state(chat).into(),
    }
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

fn notes(overview: &Overview) -> Vec<String> {
    let mut rows = Vec::from_iter(overview.conflicts.iter().map(conflict));
    rows.extend(
        overview
            .parked
            .iter()
            .map(|one| format!("Parked: {}", parked_row(one))),
    );
    rows.extend(
        overview
            .overlaps
            .iter()
            .map(|one| format!("Shared file {}", overlap_row(one))),
    );
    rows.extend(
        overview
            .claims
            .iter()
            .map(|one| format!("Claimed {}", claim_row(one))),
    );
    rows.extend(
        overview
            .crons
            .iter()
            .map(|one| format!("Cron {}", cron_row(one))),
    );
    rows
}
