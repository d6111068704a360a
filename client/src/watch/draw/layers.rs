//! Drawing what lies over the lists.

use super::look;
use crate::text::Text;
use crate::watch::screen::{Changes, Layer, Page};
use crate::words::table::fit;
use jkz_proto::text::harmless;
use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::style::Stylize;
use ratatui::text::{Line, Span};
use ratatui::widgets::{Block, Paragraph};
use unicode_width::UnicodeWidthChar;

/// A page shows at most so many lines.
const MOST_LINES: usize = 20_000;

pub fn layer(frame: &mut Frame<'_>, area: Rect, layer: &mut Layer) {
    match layer {
        Layer::Page(shown) | Layer::Confirm(shown, _) => page(frame, area, shown),
        Layer::Changes(shown) => changes(frame, area, shown),
        Layer::Typing { question, text, .. } => {
            let mut typed = Page::new(question.as_str(), format!("{text}▏"));
            typed.scroll = usize::MAX;
            page(frame, area, &mut typed);
        }
        Layer::Choice { title, options, at } => {
            let row = |(number, (name, _)): (usize, &(String, _))| {
                let row = Line::from(fit(name, area.width.into()));
                if number == *at { row.reversed() } else { row }
            };
            let hidden = (*at + 3).saturating_sub(area.height.into());
            let rows = Vec::from_iter(options.iter().enumerate().map(row).skip(hidden));
            frame.render_widget(Paragraph::new(rows).block(boxed(title, area)), area);
        }
    }
}

fn boxed(title: &str, area: Rect) -> Block<'static> {
    Block::bordered().title(format!(
        " {} ",
        fit(title, area.width.saturating_sub(4).into())
    ))
}

fn page(frame: &mut Frame<'_>, area: Rect, page: &mut Page) {
    let mut block = if page.is_bare {
        Block::new()
    } else {
        boxed(&page.title, area)
    };
    let inner = block.inner(area);
    let mut lines = wrapped(&page.text, inner.width.into());
    let last = lines.len().saturating_sub(inner.height.into());
    page.scroll = page.scroll.min(last);
    if page.scroll < last {
        block = block.title_bottom(format!(" {} more lines ", last - page.scroll));
    }
    frame.render_widget(
        Paragraph::new(lines.split_off(page.scroll)).block(block),
        area,
    );
}

fn changes(
    frame: &mut Frame<'_>,
    area: Rect,
    Changes {
        owner,
        hunks,
        at,
        scroll,
    }: &mut Changes,
) {
    let height = usize::from(area.height.saturating_sub(2));
    let (mut lines, mut selected) = (Vec::new(), 0..0);
    for (number, hunk) in hunks
        .iter()
        .enumerate()
        .take(*at + height)
        .skip(at.saturating_sub(height))
    {
        let mut rows = wrapped(&hunk.text(), area.width.saturating_sub(3).into());
        for row in &mut rows {
            row.spans
                .insert(0, Span::from(if number == *at { "▌" } else { " " }));
        }
        if number == *at {
            selected = lines.len()..lines.len() + rows.len();
        }
        lines.extend(rows);
    }
    *scroll = (*scroll).min(selected.len().saturating_sub(height));
    let top = selected
        .start
        .min(selected.end.saturating_sub(height * 2 / 3))
        .min(lines.len().saturating_sub(height));
    let whose = if owner.session.is_some() {
        format!("{}'s", owner.name)
    } else {
        "your".into()
    };
    let title = match hunks.len() {
        0 => format!("There are no uncommitted changes in {whose} name"),
        all => format!("Changes in {whose} files, {} of {all}", *at + 1),
    };
    frame.render_widget(
        Paragraph::new(lines.split_off(top + *scroll)).block(boxed(&title, area)),
        area,
    );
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
