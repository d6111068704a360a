//! Reading JSON that someone else wrote.

use crate::limits::JSON_DEPTH;
use crate::{Failure, Result};
use serde::de::DeserializeOwned;
use serde_json::Value;
use std::borrow::Cow;

/// Decodes a text file as people save it: UTF-8 or UTF-16, with or without a BOM, or else Latin-1.
pub fn decode(bytes: &[u8]) -> Cow<'_, str> {
    let utf16 = |body: &[u8], unit: fn([u8; 2]) -> u16| -> Cow<'static, str> {
        String::from_utf16_lossy(&body.chunks_exact(2).map(|pair| unit([pair[0], pair[1]])).collect::<Vec<_>>()).into()
    };
    match bytes {
        [0xff, 0xfe, body @ ..] => utf16(body, u16::from_le_bytes),
        [0xfe, 0xff, body @ ..] => utf16(body, u16::from_be_bytes),
        [1..=0x7f, 0, _, 0, ..] => utf16(bytes, u16::from_le_bytes),
        [0xef, 0xbb, 0xbf, body @ ..] => String::from_utf8_lossy(body),
        _ => match std::str::from_utf8(bytes) {
            Ok(text) => text.into(),
            Err(_) if bytes.utf8_chunks().any(|chunk| !chunk.valid().is_ascii()) => String::from_utf8_lossy(bytes),
            Err(_) => bytes.iter().map(|&byte| windows_1252(byte)).collect(),
        },
    }
}

fn windows_1252(byte: u8) -> char {
    const FROM_0X80: &str = "€\u{fffd}‚ƒ„…†‡ˆ‰Š‹Œ\u{fffd}Ž\u{fffd}\u{fffd}‘’“”•–—˜™š›œ\u{fffd}žŸ";
    byte.checked_sub(0x80).and_then(|index| FROM_0X80.chars().nth(index.into())).unwrap_or(byte.into())
}

/// Parses `text`, within the nesting limit. Half of a surrogate pair becomes U+FFFD.
pub fn parse<T: DeserializeOwned>(text: &str) -> Result<T> {
    serde_json::from_str(&repair(text)?).map_err(|cause| Failure::usage(format!("it is not valid JSON: {cause}")))
}

/// Parses JSON that a model or an editor wrote: in a code fence, say, or with comments or a trailing comma.
pub fn parse_kindly(text: &str) -> Result<Value> {
    let bare = text.trim_matches(|c: char| c.is_whitespace() || matches!(c, '\u{feff}' | '\u{1a}' | '\0'));
    if bare.is_empty() {
        return Err(Failure::usage("it is empty"));
    }
    parse(text).or_else(|refusal| {
        let fenced = bare.strip_prefix("```").and_then(|rest| rest.strip_suffix("```")?.split_once('\n'));
        parse(&mended(fenced.map_or(bare, |(_language, body)| body))).map_err(|_| refusal)
    })
}

/// `text` without comments and trailing commas, and with the line breaks and tabs in its strings escaped.
fn mended(text: &str) -> String {
    let (mut mended, mut rest) = (String::new(), text);
    let (mut in_string, mut escaped) = (false, false);
    while let Some(c) = rest.chars().next() {
        rest = &rest[c.len_utf8()..];
        match c {
            '\n' if in_string => mended.push_str("\\n"),
            '\t' if in_string => mended.push_str("\\t"),
            '\r' if in_string => {}
            _ if in_string => mended.push(c),
            '/' if rest.starts_with('/') => rest = rest.split_once('\n').map_or("", |(_, after)| after),
            '/' if rest.starts_with('*') => rest = rest.split_once("*/").map_or("", |(_, after)| after),
            '}' | ']' if mended.ends_with(',') => mended.replace_range(mended.len() - 1.., &c.to_string()),
            _ if c.is_whitespace() && mended.ends_with(',') => {}
            '\u{a0}' => mended.push(' '),
            _ => mended.push(c),
        }
        in_string ^= c == '"' && !escaped;
        escaped = c == '\\' && !escaped;
    }
    mended
}

/// Checks the nesting of `text` and replaces its lone surrogate escapes.
pub fn repair(text: &str) -> Result<Cow<'_, str>> {
    let bytes = text.as_bytes();
    let unit = |at: usize| u16::from_str_radix(text.get(at..at + 6)?.strip_prefix("\\u")?, 16).ok();
    let mut repaired = Cow::Borrowed(text);
    let (mut at, mut depth, mut in_string) = (0, 0usize, false);
    while at < bytes.len() {
        match bytes[at] {
            b'"' => in_string = !in_string,
            b'\\' => match unit(at) {
                Some(0xd800..=0xdbff) if matches!(unit(at + 6), Some(0xdc00..=0xdfff)) => at += 11,
                Some(0xd800..=0xdfff) => repaired.to_mut().replace_range(at + 2..at + 6, "fffd"),
                _ => at += 1,
            },
            b'[' | b'{' if !in_string => depth += 1,
            b']' | b'}' if !in_string => depth = depth.saturating_sub(1),
            _ => {}
        }
        if depth > JSON_DEPTH {
            return Err(Failure::usage(format!("it is nested deeper than the limit of {JSON_DEPTH} levels")));
        }
        at += 1;
    }
    Ok(repaired)
}

/// Calls `change` on every string in `value`, keys apart.
pub fn each_string(value: &mut Value, change: &mut impl FnMut(&mut String)) {
    match value {
        Value::String(text) => change(text),
        Value::Array(items) => items.iter_mut().for_each(|item| each_string(item, change)),
        Value::Object(fields) => fields.values_mut().for_each(|field| each_string(field, change)),
        _ => {}
    }
}

/// Any value as words for a reader: nothing of it is dropped.
pub fn words(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.trim().to_owned(),
        Value::Array(items) => items.iter().map(words).filter(|item| !item.is_empty()).collect::<Vec<_>>().join("; "),
        Value::Object(fields) => {
            fields.iter().map(|(key, field)| format!("{key}: {}", words(field))).collect::<Vec<_>>().join(", ")
        }
        other => other.to_string(),
    }
}

/// A count or a position, written as `3`, `3.0` or `"3"`.
pub fn whole_number(value: &Value) -> Option<u32> {
    let number = value.as_f64().or_else(|| value.as_str()?.trim().parse().ok())?;
    (number.fract() == 0.0 && (0.0..=f64::from(u32::MAX)).contains(&number)).then_some(number as u32)
}

/// A list's items; anything else is a list of that one thing.
pub fn items(value: Value) -> Vec<Value> {
    match value {
        Value::Null => Vec::new(),
        Value::Array(items) => items,
        // Models sometimes send a list as its JSON text.
        Value::String(text) if text.trim_start().starts_with('[') => {
            parse(&text).unwrap_or_else(|_| vec![Value::String(text)])
        }
        other => vec![other],
    }
}

/// Each of `items` as words, without the empty ones.
pub fn strings(value: Value) -> Vec<String> {
    items(value).iter().map(words).filter(|item| !item.is_empty()).collect()
}

/// Removes and returns the first of `keys` that `object` has, or null.
pub fn take(object: &mut Value, keys: &[&str]) -> Value {
    let Some(fields) = object.as_object_mut() else { return Value::Null };
    keys.iter().find_map(|key| fields.remove(*key).filter(|field| !field.is_null())).unwrap_or_default()
}
