//! Tables that fit the terminal, whatever the script of their text.

use std::io::IsTerminal;
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

/// A column is not squeezed below this.
const NARROWEST: usize = 6;

/// The columns of the terminal; into a pipe, only what `COLUMNS` asks for.
fn width() -> usize {
    let asked = std::env::var("COLUMNS").ok().and_then(|columns| columns.parse().ok());
    let measured = || {
        rustix::termios::tcgetwinsize(std::io::stdout())
            .ok()
            .filter(|_| std::io::stdout().is_terminal())
            .map(|size| usize::from(size.ws_col))
    };
    asked.or_else(measured).filter(|&columns| columns > 0).unwrap_or(usize::MAX)
}

/// `text` on one line of at most `columns` columns.
pub fn fit(text: &str, columns: usize) -> String {
    let text = jkz_proto::text::harmless(&text.replace(['\n', '\t'], " "));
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

/// The first column names the row, and is never cut. A column with nothing in it is left out.
pub fn table<const N: usize>(header: [&str; N], rows: impl IntoIterator<Item = [String; N]>) -> String {
    let rows: Vec<[String; N]> = rows.into_iter().collect();
    let widest = |at: usize| {
        rows.iter()
            .map(|row| row[at].width())
            .max()
            .filter(|&width| width > 0)
            .map(|width| (at, width.max(header[at].len())))
    };
    let mut columns: Vec<(usize, usize)> = (0..N).filter_map(widest).collect();
    // Two columns are spared for the indent of a table under a heading.
    let room = width().saturating_sub(2 * columns.len());
    while columns.iter().map(|(_, width)| width).sum::<usize>() > room {
        match columns.iter_mut().skip(1).max_by_key(|(_, width)| *width) {
            Some((_, width)) if *width > NARROWEST => *width -= 1,
            Some(_) => drop(columns.pop()),
            None => break,
        }
    }
    let row = |cells: &[String; N]| {
        let padded = columns.iter().map(|&(at, width)| {
            let cell = fit(&cells[at], width);
            format!("{cell}{}", " ".repeat(width.saturating_sub(cell.width()) + 2))
        });
        padded.collect::<String>().trim_end().to_owned()
    };
    std::iter::once(&header.map(str::to_owned)).chain(&rows).map(row).collect::<Vec<_>>().join("\n")
}
