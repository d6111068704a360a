//! Text that knows which of its parts stand out. Only a terminal shows that; everything else gets the plain words.

use std::fmt::{self, Display};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Style {
    Plain,
    Heading,
    Good,
    Bad,
    Warning,
    /// The line that opens a hunk of a patch.
    Hunk,
}

#[derive(Clone, Debug, Default)]
pub struct Text {
    /// None of them is empty.
    spans: Vec<(Style, String)>,
}

/// Joins strings, texts and options of either, one a line. Those that are absent or empty are left out.
macro_rules! lines {
    ($($part:expr),+ $(,)?) => { $crate::text::Text::lines([$($crate::text::Text::from($part)),+]) };
}
pub(crate) use lines;

impl Text {
    pub fn styled(style: Style, words: impl Into<String>) -> Self {
        let words = words.into();
        if words.is_empty() {
            Self::default()
        } else {
            Self {
                spans: vec![(style, words)],
            }
        }
    }

    /// One part a line, without the empty ones.
    pub fn lines(parts: impl IntoIterator<Item = impl Into<Self>>) -> Self {
        let mut whole = Self::default();
        for part in parts {
            let part = part.into();
            if !whole.is_empty() && !part.is_empty() {
                whole = whole.and("\n");
            }
            whole = whole.and(part);
        }
        whole
    }

    /// A patch in git's format, each line in the style of its kind.
    pub fn patch(patch: &str) -> Self {
        let mut whole = Self::default();
        for row in patch.lines() {
            let style = match row.as_bytes() {
                [b'+', ..] => Style::Good,
                [b'-', ..] => Style::Bad,
                [b'@', b'@', ..] => Style::Hunk,
                _ if row.starts_with("diff ") => Style::Heading,
                _ => Style::Plain,
            };
            whole = whole.and(Self::styled(style, row)).and("\n");
        }
        whole
    }

    pub fn and(mut self, more: impl Into<Self>) -> Self {
        self.spans.extend(more.into().spans);
        self
    }

    /// This text, or `other` if this one is empty.
    pub fn or(self, other: impl Into<Self>) -> Self {
        if self.is_empty() { other.into() } else { self }
    }

    /// With two spaces after each line break.
    pub fn indented(mut self) -> Self {
        for (_, words) in &mut self.spans {
            *words = words.replace('\n', "\n  ");
        }
        self
    }

    pub fn is_empty(&self) -> bool {
        self.spans.is_empty()
    }

    pub fn spans(&self) -> impl Iterator<Item = (Style, &str)> {
        self.spans
            .iter()
            .map(|(style, words)| (*style, words.as_str()))
    }
}

impl Display for Text {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.spans().try_for_each(|(_, words)| out.write_str(words))
    }
}

impl From<String> for Text {
    fn from(words: String) -> Self {
        Self::styled(Style::Plain, words)
    }
}

impl From<&str> for Text {
    fn from(words: &str) -> Self {
        Self::styled(Style::Plain, words)
    }
}

impl<T: Into<Text>> From<Option<T>> for Text {
    fn from(part: Option<T>) -> Self {
        part.map(Into::into).unwrap_or_default()
    }
}
