//! The replacements that a command may spell out: a patch's hunks, sed's `s`, and a script's strings, two by two.
//!
//! A wrong reading costs nothing, since a replacement counts only if the file shows it.

use memchr::memmem;

#[derive(Debug, PartialEq)]
pub struct Replacement {
    pub old: String,
    pub new: String,
}

impl Replacement {
    /// What it makes of `text` at every place, and at the first alone. It takes on the text's line endings.
    pub fn results(&self, text: &[u8]) -> Vec<Vec<u8>> {
        let has_crlf = memmem::find(text, b"\r\n").is_some();
        let [old, new] = [&self.old, &self.new].map(|side| {
            if has_crlf {
                side.replace("\r\n", "\n").replace('\n', "\r\n")
            } else {
                side.clone()
            }
        });
        let places: Vec<usize> = match old.as_str() {
            "" => Vec::from_iter(text.is_empty().then_some(0)),
            _ => memmem::find_iter(text, &old).collect(),
        };
        let made_at = |places: &[usize]| {
            let (mut result, mut next) = (Vec::new(), 0);
            for &at in places {
                result.extend_from_slice(&text[next..at]);
                result.extend_from_slice(new.as_bytes());
                next = at + old.len();
            }
            result.extend_from_slice(&text[next..]);
            result
        };
        match places.len() {
            0 => Vec::new(),
            1 => vec![made_at(&places)],
            _ => vec![made_at(&places), made_at(&places[..1])],
        }
    }
}

/// Each string with the one that follows it.
pub fn in_strings(strings: &[String]) -> impl Iterator<Item = Replacement> {
    strings.windows(2).map(|pair| Replacement {
        old: pair[0].clone(),
        new: pair[1].clone(),
    })
}

/// The quoted strings of a script, as Python, JavaScript, Ruby and JSON spell them.
pub fn strings(mut script: &str) -> Vec<String> {
    let mut found = Vec::new();
    while let Some(at) = script.find(['\'', '"', '`', '#']) {
        let (before, rest) = script.split_at(at);
        if rest.starts_with('#') {
            script = rest.split_once('\n').map_or("", |(_, after)| after);
            continue;
        }
        let triple = ["'''", "\"\"\""].into_iter().find(|q| rest.starts_with(q));
        let quote = triple.unwrap_or(&rest[..1]);
        let Some((body, after)) = up_to(&rest[quote.len()..], quote) else {
            break;
        };
        if before.trim_end().ends_with(" -c") || before.trim_end().ends_with(" -e") {
            found.extend(strings(&body.replace("\\\"", "\"")));
        } else if before.ends_with('r') {
            found.push(body.to_owned());
        } else {
            found.push(unescaped(body));
        }
        script = after;
    }
    found
}

/// What stands before the first `end` that no backslash escapes, and what follows that.
fn up_to<'a>(text: &'a str, end: &str) -> Option<(&'a str, &'a str)> {
    let mut chars = text.char_indices();
    while let Some((at, c)) = chars.next() {
        if let Some(after) = text[at..].strip_prefix(end) {
            return Some((&text[..at], after));
        }
        if c == '\\' {
            chars.next();
        }
    }
    None
}

fn unescaped(text: &str) -> String {
    let (mut plain, mut chars) = (String::new(), text.chars());
    while let Some(c) = chars.next() {
        if c != '\\' {
            plain.push(c);
            continue;
        }
        match chars.next() {
            Some('n') => plain.push('\n'),
            Some('t') => plain.push('\t'),
            Some('r') => plain.push('\r'),
            Some('\n') => {}
            Some(kind @ ('x' | 'u')) => {
                let length = if kind == 'x' { 2 } else { 4 };
                let digits: String = chars.by_ref().take(length).collect();
                plain.extend(
                    u32::from_str_radix(&digits, 16)
                        .ok()
                        .and_then(char::from_u32),
                );
            }
            Some(letter) if letter.is_alphanumeric() => plain.extend([c, letter]),
            sign => plain.extend(sign),
        }
    }
    plain
}

/// Each `s/old/new/`, with its pattern taken for plain text.
pub fn substitutions(script: &str) -> Vec<Replacement> {
    let read = |(at, _): (usize, &str)| {
        let (before, rest) = (&script[..at], &script[at + 1..]);
        let sign = rest.get(..1).filter(|sign| "/|#@,:!~".contains(sign))?;
        if before.ends_with(char::is_alphabetic) {
            return None;
        }
        let (old, rest) = up_to(rest[1..].lines().next()?, sign)?;
        let (new, _) = up_to(rest, sign)?;
        let old = unescaped(old.trim_start_matches('^').trim_end_matches('$'));
        let new = unescaped(new);
        Some(Replacement { old, new })
    };
    script.match_indices('s').filter_map(read).collect()
}

/// Each hunk of a patch, with the lines around it.
pub fn hunks(patch: &str) -> Vec<Replacement> {
    let read = |hunk: &str| {
        let mut sides = [String::new(), String::new()];
        let mut last = ' ';
        for row in hunk.split_inclusive('\n').skip(1) {
            let sign = row.chars().next().unwrap_or(' ');
            if !" +-\\\n".contains(sign) || row.starts_with("--- a/") {
                break;
            }
            for (side, other) in sides.iter_mut().zip(['+', '-']) {
                match sign {
                    // The row above had no line ending.
                    '\\' if last != other => drop(side.pop()),
                    '\n' => side.push('\n'),
                    _ if sign != '\\' && sign != other => side.push_str(&row[1..]),
                    _ => {}
                }
            }
            last = sign;
        }
        let [old, new] = sides;
        Replacement { old, new }
    };
    patch.split("\n@@").skip(1).map(read).collect()
}
