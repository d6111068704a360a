//! Reading JSON that someone else wrote.

use crate::limits::JSON_DEPTH;
use crate::{Failure, Result};
use encoding_rs::{UTF_8, UTF_16LE, WINDOWS_1252};
use jsonc_parser::{ParseOptions, parse_to_serde_value};
use serde::de::DeserializeOwned;
use serde_json::Value;
use std::borrow::Cow;

/// Comments and trailing commas, and no more: guessing at missing commas or quotes could misread a damaged file.
const LENIENT: ParseOptions = ParseOptions {
    allow_comments: true,
    allow_trailing_commas: true,
    allow_loose_object_property_names: false,
    allow_missing_commas: false,
    allow_single_quoted_strings: false,
    allow_hexadecimal_numbers: false,
    allow_unary_plus_numbers: false,
    allow_bare_decimal_point_numbers: false,
    allow_non_finite_numbers: false,
    allow_extended_string_escapes: false,
};

/// Decodes a text file as people save it: UTF-8 or UTF-16, with or without a BOM, or else Windows-1252.
pub fn decode(bytes: &[u8]) -> Cow<'_, str> {
    let without_bom = match (bytes, std::str::from_utf8(bytes)) {
        ([1..=0x7f, 0, _, 0, ..], _) => UTF_16LE,
        // Every hook takes this arm, which touches none of the decoder's pages.
        (_, Ok(text)) => return text.strip_prefix('\u{feff}').unwrap_or(text).into(),
        // UTF-8 with a damaged byte.
        _ if bytes.utf8_chunks().any(|chunk| !chunk.valid().is_ascii()) => UTF_8,
        _ => WINDOWS_1252,
    };
    let (text, _encoding, _had_errors) = without_bom.decode(bytes);
    text
}

/// Parses `text`, within the nesting limit. Half of a surrogate pair becomes U+FFFD.
pub fn parse<T: DeserializeOwned>(text: &str) -> Result<T> {
    serde_json::from_str(&repair(text)?)
        .map_err(|cause| Failure::usage(format!("it is not valid JSON: {cause}")))
}

/// Parses JSON that a model or an editor wrote: in a code fence, say, or with comments or a trailing comma.
pub fn parse_kindly(text: &str) -> Result<Value> {
    // U+FFFD is what a stray byte at the end of a UTF-16 file decodes to.
    let bare = text.trim_matches(|c: char| {
        c.is_whitespace() || matches!(c, '\u{feff}' | '\u{fffd}' | '\u{1a}' | '\0')
    });
    if bare.is_empty() {
        return Err(Failure::usage("it is empty"));
    }
    parse(text).or_else(|refusal| parse_lenient(without_fence(bare)).ok_or(refusal))
}

fn without_fence(text: &str) -> &str {
    let fenced = text
        .strip_prefix("```")
        .and_then(|rest| rest.strip_suffix("```")?.split_once('\n'));
    fenced.map_or(text, |(_language, body)| body)
}

fn parse_lenient(text: &str) -> Option<Value> {
    // A line break inside a string is read as LF, however the file was saved.
    let text = without_lone_surrogates(text).replace('\r', "");
    // A text with nothing but comments parses as `None`.
    let value = parse_to_serde_value::<Option<Value>>(&text, &LENIENT).ok()??;
    // Brackets in comments do not nest, so the depth is that of the value.
    check_depth(&value.to_string()).ok()?;
    Some(value)
}

/// Checks the nesting of `text` and replaces its lone surrogate escapes.
pub fn repair(text: &str) -> Result<Cow<'_, str>> {
    check_depth(text)?;
    Ok(without_lone_surrogates(text))
}

fn check_depth(text: &str) -> Result<()> {
    let (mut depth, mut in_string) = (0usize, false);
    let mut bytes = text.bytes();
    while let Some(byte) = bytes.next() {
        match byte {
            b'"' => in_string = !in_string,
            b'\\' => _ = bytes.next(),
            b'[' | b'{' if !in_string => depth += 1,
            b']' | b'}' if !in_string => depth = depth.saturating_sub(1),
            _ => {}
        }
        if depth > JSON_DEPTH {
            return Err(Failure::usage(format!(
                "it is nested deeper than the limit of {JSON_DEPTH} levels"
            )));
        }
    }
    Ok(())
}

/// JavaScript writes half of a surrogate pair when it cuts a string inside an emoji, and both parsers refuse that.
fn without_lone_surrogates(text: &str) -> Cow<'_, str> {
    let unit = |at: usize| u16::from_str_radix(text.get(at..at + 6)?.strip_prefix("\\u")?, 16).ok();
    let mut repaired = Cow::Borrowed(text);
    let mut escape_end = 0;
    for (at, _) in text.match_indices('\\') {
        if at < escape_end {
            continue;
        }
        escape_end = at + 2;
        match unit(at) {
            Some(0xd800..=0xdbff) if matches!(unit(at + 6), Some(0xdc00..=0xdfff)) => {
                escape_end = at + 12
            }
            Some(0xd800..=0xdfff) => repaired.to_mut().replace_range(at + 2..at + 6, "fffd"),
            _ => {}
        }
    }
    repaired
}

/// Calls `change` on every string in `value`, keys apart.
pub fn each_string(value: &mut Value, change: &mut impl FnMut(&mut String)) {
    match value {
        Value::String(text) => change(text),
        Value::Array(items) => items.iter_mut().for_each(|item| each_string(item, change)),
        Value::Object(fields) => fields
            .values_mut()
            .for_each(|field| each_string(field, change)),
        _ => {}
    }
}

/// Any value as words for a reader: nothing of it is dropped.
pub fn words(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.trim().to_owned(),
        Value::Array(items) => items
            .iter()
            .map(words)
            .filter(|item| !item.is_empty())
            .collect::<Vec<_>>()
            .join("; "),
        Value::Object(fields) => fields
            .iter()
            .map(|(key, field)| format!("{key}: {}", words(field)))
            .collect::<Vec<_>>()
            .join(", "),
        other => other.to_string(),
    }
}

/// A count or a position, written as `3`, `3.0` or `"3"`.
pub fn whole_number(value: &Value) -> Option<u32> {
    let number = value
        .as_f64()
        .or_else(|| value.as_str()?.trim().parse().ok())?;
    (number.fract() == 0.0 && (0.0..=f64::from(u32::MAX)).contains(&number))
        .then_some(number as u32)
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
    items(value)
        .iter()
        .map(words)
        .filter(|item| !item.is_empty())
        .collect()
}

/// Removes and returns the first of `keys` that `object` has, or null.
pub fn take(object: &mut Value, keys: &[&str]) -> Value {
    let Some(fields) = object.as_object_mut() else {
        return Value::Null;
    };
    keys.iter()
        .find_map(|key| fields.remove(*key).filter(|field| !field.is_null()))
        .unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    #[test]
    fn each_encoding_gives_its_text() {
        let files: [(&[u8], &str); 8] = [
            (b"\xef\xbb\xbfn\xc3\xa9", "né"),
            (b"\xff\xfen\0\xe9\0", "né"),
            (b"\xfe\xff\0n\0\xe9", "né"),
            (b"n\0\xe9\0", "né"),
            (b"n\0o\0", "no"),
            (b"na\xefve \xa35 \x80", "naïve £5 €"),
            (b"n\xc3\xa9 \xff", "né \u{fffd}"),
            (b"\xef\xbb\xbfn\xff", "n\u{fffd}"),
        ];
        for (bytes, text) in files {
            assert_eq!(decode(bytes), text);
        }
    }

    #[test]
    fn sound_input_is_borrowed() {
        let text = r#"{"note": "é \ud83d\ude00 \\ud83d"}"#;
        assert!(matches!(decode(text.as_bytes()), Cow::Borrowed(same) if same == text));
        assert!(matches!(repair(text), Ok(Cow::Borrowed(same)) if same == text));
    }

    #[test]
    fn what_editors_and_models_add_is_passed_over() {
        let texts = [
            "```json\r\n{\"a\": [\"x//y\\n\\tz\", 2]}\r\n```",
            "// 5\" [\n{\"a\": /* } */ [\"x//y\\n\\tz\", 2,],}",
            "{\"a\":\u{a0}[\"x//y\r\n\tz\", 2]}\u{1a}",
        ];
        for text in texts {
            assert_eq!(
                parse_kindly(text).unwrap(),
                json!({ "a": ["x//y\n\tz", 2] }),
                "{text}"
            );
        }
        assert_eq!(
            parse_kindly(&decode(b"\xff\xfe[\0]\0\n")).unwrap(),
            json!([])
        );
    }

    #[test]
    fn damage_is_refused() {
        for text in ["// nothing", r#"["a" "b"]"#, r#"{"a": "cut"#, "{} {}"] {
            assert!(
                parse_kindly(text)
                    .unwrap_err()
                    .message
                    .starts_with("it is not valid JSON"),
                "{text}"
            );
        }
    }

    #[test]
    fn half_a_surrogate_pair_is_replaced() {
        for text in [
            r#"["\ud83d \ude00\ud83d\ude00"]"#,
            r#"["\ud83d \ude00\ud83d\ude00",]"#,
        ] {
            assert_eq!(
                parse_kindly(text).unwrap(),
                json!(["\u{fffd} \u{fffd}😀"]),
                "{text}"
            );
        }
    }

    #[test]
    fn nesting_is_limited_with_or_without_comments() {
        let nested = |depth: usize| format!(r#"{}"\"["{}"#, "[".repeat(depth), "]".repeat(depth));
        assert_eq!(
            parse_kindly(&format!("// [[\n{}", nested(64)))
                .unwrap()
                .to_string(),
            nested(64)
        );
        assert_eq!(
            parse_kindly(&nested(65)).unwrap_err().message,
            "it is nested deeper than the limit of 64 levels"
        );
        for depth in [65, 100_000] {
            assert!(parse_kindly(&format!("// \"\n{}", nested(depth))).is_err());
        }
    }
}
