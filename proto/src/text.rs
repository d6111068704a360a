//! Cutting and cleaning text.

/// The first `most` characters, with an ellipsis where more followed.
pub fn clip(text: &str, most: usize) -> String {
    if text.chars().nth(most).is_none() {
        return text.to_owned();
    }
    let head: String = text.chars().take(most.saturating_sub(1)).collect();
    format!("{}…", head.trim_end())
}

/// `text` as one line of at most `most` characters.
pub fn line(text: &str, most: usize) -> String {
    let words: Vec<&str> = text.split_whitespace().take(most).collect();
    clip(&words.join(" "), most)
}

/// Cuts `text` to `most` bytes and marks the place.
pub fn cut(text: &mut String, most: usize) {
    if text.len() > most {
        let whole = text.len();
        text.truncate(text.floor_char_boundary(most));
        text.push_str(&format!(" [cut; {whole} bytes in all]"));
    }
}

/// Replaces whatever could steer a terminal or reorder its text. Newlines and tabs stay.
pub fn harmless(text: &str) -> String {
    let replace = |c: char| if steers_terminal(c) { '\u{fffd}' } else { c };
    text.replace("\r\n", "\n").chars().map(replace).collect()
}

pub fn steers_terminal(c: char) -> bool {
    (c.is_control() && c != '\n' && c != '\t')
        || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Lowercase words joined by hyphens: safe in a ref name, a file name and a shell.
pub fn slug(text: &str, most_words: usize) -> String {
    let lower = text.to_lowercase();
    let words = lower
        .split(|c: char| !c.is_alphanumeric())
        .filter(|word| !word.is_empty())
        .take(most_words);
    let joined: String = words
        .collect::<Vec<_>>()
        .join("-")
        .chars()
        .take(48)
        .collect();
    joined.trim_end_matches('-').to_owned()
}

/// "1 file", "2 files".
pub fn count(n: usize, noun: &str) -> String {
    format!("{n} {noun}{}", if n == 1 { "" } else { "s" })
}

/// The first `most` items, and how many more there are.
pub fn some_of(items: &[impl AsRef<str>], most: usize) -> String {
    let shown: Vec<String> = items
        .iter()
        .take(most)
        .map(|item| line(item.as_ref(), 120))
        .collect();
    match items.len() - shown.len() {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}

/// Inclusive line ranges as "3-5, 9".
pub fn ranges(ranges: &[(u32, u32)]) -> String {
    let one = |&(first, last): &(u32, u32)| {
        if first == last {
            first.to_string()
        } else {
            format!("{first}-{last}")
        }
    };
    some_of(&ranges.iter().map(one).collect::<Vec<_>>(), 8)
}

pub fn is_hex(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

pub fn short_hash(hash: &str) -> &str {
    hash.get(..7).unwrap_or(hash)
}

/// FNV-1a. Its values name folders and sit in stored records, so it can never change.
pub fn fingerprint(bytes: &[u8]) -> u64 {
    bytes.iter().fold(0xcbf2_9ce4_8422_2325, |hash, &byte| {
        (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3)
    })
}
