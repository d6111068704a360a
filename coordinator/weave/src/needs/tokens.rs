//! Reading any text as words and signs, with its strings and comments. It needs no grammar, only the file's name.

use std::ops::Range;

const PROSE: &str = "md markdown mdx txt rst adoc tex org html htm xml svg csv";
const WITH_SLASHES: &str = "rs js jsx mjs cjs ts tsx mts cts go java kt kts scala groovy gradle swift c h cc cpp hpp \
    m cs dart php css scss less json jsonc proto zig sol vue svelte";
const WITH_SECTIONS: &str = "toml ini cfg conf editorconfig lock";
/// In these, a hyphen is a letter.
const DATA: &str =
    "json jsonc yaml yml toml ini cfg conf lock css scss less env properties mod sum";

#[derive(Clone, Copy)]
pub struct Language<'a> {
    pub extension: &'a str,
    pub is_prose: bool,
    pub is_data: bool,
    pub has_braces: bool,
}

fn is_listed(extensions: &str, extension: &str) -> bool {
    extensions
        .split_ascii_whitespace()
        .any(|known| known == extension)
}

impl<'a> Language<'a> {
    pub fn of(path: &'a str) -> Self {
        let name = path.rsplit('/').next().unwrap_or(path);
        let is_notes = name.bytes().all(|byte| byte.is_ascii_uppercase());
        let extension = match name.rsplit_once('.') {
            _ if name.starts_with("requirements") => "cfg",
            _ if name.starts_with(".env") => "env",
            Some((_, extension)) => extension,
            None if is_notes => "txt",
            None => "",
        };
        Self {
            extension,
            is_prose: is_listed(PROSE, extension),
            is_data: is_listed(DATA, extension),
            has_braces: is_listed(WITH_SLASHES, extension),
        }
    }

    pub fn is_among(self, extensions: &str) -> bool {
        is_listed(extensions, self.extension)
    }

    /// Languages of one family can use each other's names.
    pub fn family(self) -> &'a str {
        let families = [
            "js jsx mjs cjs ts tsx mts cts vue svelte",
            "c h cc cpp hpp m",
            "java kt kts scala groovy",
            "py pyi",
            "sh bash zsh",
        ];
        families
            .into_iter()
            .find(|family| self.is_among(family))
            .unwrap_or(self.extension)
    }

    /// The depth of the section that a line heads, from 1 on.
    pub fn section(self, line: &[u8]) -> Option<usize> {
        let marks = line.iter().take_while(|&&byte| byte == b'#').count();
        if marks > 0 && line.get(marks) == Some(&b' ') {
            return Some(marks).filter(|_| self.is_among("md markdown mdx"));
        }
        Some(1).filter(|_| line.starts_with(b"[") && self.is_among(WITH_SECTIONS))
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Within {
    Code,
    /// A string. Its opening quote is code, and its closing one is not.
    Quotes,
    /// A comment, with its first sign.
    Comment,
}

pub struct Token {
    pub bytes: Range<usize>,
    pub is_word: bool,
    pub within: Within,
    /// For the first token of a line, the width of its indentation.
    pub indent: Option<usize>,
    /// It is the opening quote of a string.
    pub opens_string: bool,
}

pub fn is_letter(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || !byte.is_ascii()
}

pub fn tokens(language: Language, text: &[u8]) -> Vec<Token> {
    let (is_prose, is_data, has_braces) =
        (language.is_prose, language.is_data, language.has_braces);
    let (mut tokens, mut line, mut is_first) = (Vec::new(), 0, true);
    let mut at = if text.starts_with(b"\xef\xbb\xbf") {
        3
    } else {
        0
    };
    // What the text is up to there.
    let mut span = (0, Within::Code);
    while let Some(&byte) = text.get(at) {
        if byte.is_ascii_whitespace() {
            at += 1;
            if byte == b'\n' {
                (line, is_first) = (at, true);
            }
            continue;
        }
        let mut within = if at < span.0 { span.1 } else { Within::Code };
        let mut opens_string = false;
        if within == Within::Code && !is_prose && !is_letter(byte) {
            if let Some(length) = comment(&text[at..], has_braces) {
                (span, within) = ((at + length, Within::Comment), Within::Comment);
            } else if let Some(length) = string(&text[at..], language) {
                (span, opens_string) = ((at + length, Within::Quotes), true);
            }
        }
        let has_hyphens = is_data || within == Within::Quotes;
        let goes_on = |end: usize| {
            let is_letter_at = |at: usize| text.get(at).copied().is_some_and(is_letter);
            is_letter_at(end)
                || (has_hyphens && text.get(end) == Some(&b'-') && is_letter_at(end + 1))
        };
        let mut end = at + 1;
        while is_letter(byte) && goes_on(end) {
            end += 1;
        }
        let indent = is_first.then(|| {
            if line == 0 && !text[0].is_ascii() {
                0
            } else {
                at - line
            }
        });
        tokens.push(Token {
            bytes: at..end,
            is_word: is_letter(byte),
            within,
            indent,
            opens_string,
        });
        (at, is_first) = (end, false);
    }
    tokens
}

fn line_length(text: &[u8]) -> usize {
    memchr::memchr(b'\n', text).unwrap_or(text.len())
}

/// The length of the comment that `text` begins with.
fn comment(text: &[u8], has_slashes: bool) -> Option<usize> {
    match text {
        [b'/', b'*', rest @ ..] if has_slashes => {
            memchr::memmem::find(rest, b"*/").map(|end| end + 4)
        }
        [b'/', b'/', ..] if has_slashes => Some(line_length(text)),
        [b'#', ..] if !has_slashes => Some(line_length(text)),
        _ => None,
    }
}

/// The length of the string that `text` begins with. A quote that is never closed begins none.
fn string(text: &[u8], language: Language) -> Option<usize> {
    let (quote, room) = match text {
        [b'"', b'"', b'"', ..] | [b'\'', b'\'', b'\'', ..] => (&text[..3], text.len()),
        [b'`', ..] => (&text[..1], text.len()),
        // It may be one of Rust's lifetimes.
        [b'\'', ..] if language.extension == "rs" => (&text[..1], text.len().min(4)),
        [b'"', ..] if language.extension == "rs" => (&text[..1], text.len()),
        [b'"' | b'\'', ..] => (&text[..1], usize::MAX),
        _ => return None,
    };
    let mut at = quote.len();
    while at < room.min(text.len()) && (room != usize::MAX || text[at] != b'\n') {
        if text[at..].starts_with(quote) {
            return Some(at + quote.len());
        }
        at += if text[at] == b'\\' { 2 } else { 1 };
    }
    None
}
