//! Tables that fit the terminal, whatever the script of their text.

use crate::text::{Style, Text, lines};
use jkz_proto::text::harmless;
use std::io::{self, IsTerminal};
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

/// A column is not squeezed below this.
const NARROWEST: usize = 6;

/// The columns of the terminal; into a pipe, only what `COLUMNS` asks for.
fn width() -> usize {
    let mut columns = std::env::var("COLUMNS")
        .ok()
        .and_then(|columns| columns.parse().ok());
    if columns.is_none() && io::stdout().is_terminal() {
        columns = rustix::termios::tcgetwinsize(io::stdout())
            .ok()
            .map(|size| usize::from(size.ws_col));
    }
    columns.filter(|&columns| columns > 0).unwrap_or(usize::MAX)
}

/// `text` on one line of at most `columns` columns.
pub fn fit(text: &str, columns: usize) -> String {
    let text = harmless(&text.replace(['\n', '\t'], " "));
    if text.width() <= columns {
        return text;
    }
    let mut used = 1;
    let fits = |c: &char| {
        used += c.width().unwrap_or(0);
        used <= columns
    };
    text.chars().take_while(fits).chain(['…']).collect()
}

struct Column {
    /// Which cell of a row it shows.
    at: usize,
    width: usize,
}

type Cell = (Style, String);

/// The first column names the row, and is never cut. A column with nothing in it is left out.
pub fn table<const N: usize>(
    header: [&str; N],
    rows: impl IntoIterator<Item = [impl Into<Text>; N]>,
) -> Text {
    let rows: Vec<[Cell; N]> = rows
        .into_iter()
        .map(|row| row.map(|text| cell(&text.into())))
        .collect();
    let mut columns = Vec::new();
    for (at, title) in header.iter().enumerate() {
        let widest = rows.iter().map(|row| row[at].1.width()).max().unwrap_or(0);
        if widest > 0 {
            columns.push(Column {
                at,
                width: widest.max(title.len()),
            });
        }
    }
    squeeze(&mut columns);
    let header = row(
        &columns,
        &header.map(|title| (Style::Plain, title.to_owned())),
    );
    let header = Text::styled(Style::Heading, header.to_string());
    lines![
        header,
        Text::lines(rows.iter().map(|cells| row(&columns, cells)))
    ]
}

/// A cell has one style: that of its first words.
fn cell(text: &Text) -> Cell {
    let style = text.spans().next().map_or(Style::Plain, |(style, _)| style);
    (style, text.to_string())
}

/// Narrows the widest columns, and then drops the last, until the table fits.
fn squeeze(columns: &mut Vec<Column>) {
    // Two columns are spared for the indent of a table under a heading.
    let room = width().saturating_sub(2 * columns.len());
    while columns.iter().map(|column| column.width).sum::<usize>() > room {
        match columns.iter_mut().skip(1).max_by_key(|column| column.width) {
            Some(widest) if widest.width > NARROWEST => widest.width -= 1,
            Some(_) => drop(columns.pop()),
            None => break,
        }
    }
}

fn row(columns: &[Column], cells: &[Cell]) -> Text {
    let mut row = Text::default();
    // Spaces are held back until words follow them, so that no row ends in any.
    let mut gap = 0;
    for column in columns {
        let (style, words) = &cells[column.at];
        let fitted = fit(words, column.width);
        let words = fitted.trim_end();
        if !words.is_empty() {
            row = row.and(" ".repeat(gap)).and(Text::styled(*style, words));
            gap = 0;
        }
        gap += column.width.saturating_sub(words.width()) + 2;
    }
    row
}
