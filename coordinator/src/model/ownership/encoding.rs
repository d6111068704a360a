//! A file's bytes as the record keeps them, and its text as edit tools see it.
//!
//! The record keeps UTF-16 text as UTF-8, so that it has lines like any other. In place of its BOM it then begins with
//! one of two characters that no text has, which tells how to spell it on disk.

use std::borrow::Cow;
use std::sync::Arc;

const LITTLE_ENDIAN: &str = "\u{fffe}";
const BIG_ENDIAN: &str = "\u{ffff}";
const BOM: &str = "\u{feff}";

/// The bytes of a file as the record keeps them.
pub fn to_record(bytes: Vec<u8>) -> Vec<u8> {
    let (mark, unit): (&str, fn([u8; 2]) -> u16) = match bytes[..] {
        [0xff, 0xfe, ..] => (LITTLE_ENDIAN, u16::from_le_bytes),
        [0xfe, 0xff, ..] => (BIG_ENDIAN, u16::from_be_bytes),
        _ => return bytes,
    };
    let (pairs, odd) = bytes[2..].as_chunks();
    match String::from_utf16(&Vec::from_iter(pairs.iter().copied().map(unit))) {
        Ok(text) if odd.is_empty() && !text.contains('\0') => format!("{mark}{text}").into_bytes(),
        _ => bytes,
    }
}

/// The bytes that the disk and git have for what the record keeps.
pub fn to_disk(bytes: &[u8]) -> Cow<'_, [u8]> {
    let spelling: fn(u16) -> [u8; 2] = match mark_of(bytes) {
        LITTLE_ENDIAN => u16::to_le_bytes,
        BIG_ENDIAN => u16::to_be_bytes,
        _ => return bytes.into(),
    };
    match std::str::from_utf8(&bytes[BOM.len()..]) {
        Ok(text) => BOM
            .encode_utf16()
            .chain(text.encode_utf16())
            .flat_map(spelling)
            .collect(),
        Err(_) => bytes.into(),
    }
}

fn mark_of(bytes: &[u8]) -> &'static str {
    let mut marks = [LITTLE_ENDIAN, BIG_ENDIAN, BOM].into_iter();
    marks
        .find(|mark| bytes.starts_with(mark.as_bytes()))
        .unwrap_or_default()
}

/// A file as edit tools see it: decoded, with LF endings.
pub fn as_text(bytes: &[u8]) -> String {
    jkz_proto::json::decode(&bytes[mark_of(bytes).len()..]).replace("\r\n", "\n")
}

/// An edit tool's `text` as it lies on disk, going by `sample`, another version of that file.
pub fn as_bytes(text: &str, sample: &[u8]) -> Vec<u8> {
    let plain = text.trim_start_matches('\u{feff}').replace("\r\n", "\n");
    if plain == as_text(sample) {
        return sample.to_vec();
    }
    let bom = mark_of(sample);
    let crlf = sample
        .split_inclusive(|&byte| byte == b'\n')
        .next()
        .is_some_and(|line| line.ends_with(b"\r\n"));
    format!(
        "{bom}{}",
        if crlf {
            plain.replace('\n', "\r\n")
        } else {
            plain
        }
    )
    .into_bytes()
}

/// `text` with the line endings that `model` has, so that those alone are no conflict.
pub fn with_endings_of(model: &[u8], text: Arc<[u8]>) -> Arc<[u8]> {
    let has_crlf = |text: &[u8]| memchr::memmem::find(text, b"\r\n").is_some();
    if !model.contains(&b'\n') || text.contains(&0) || has_crlf(model) == has_crlf(&text) {
        return text;
    }
    let ending: &[u8] = if has_crlf(model) { b"\r\n" } else { b"\n" };
    let lines: Vec<&[u8]> = text
        .split(|byte| *byte == b'\n')
        .map(|line| line.strip_suffix(b"\r").unwrap_or(line))
        .collect();
    lines.join(ending).into()
}

#[test]
fn utf16_text_has_lines_in_the_record_and_its_own_bytes_on_disk() {
    for spelling in [u16::to_le_bytes, u16::to_be_bytes] {
        let bytes: Vec<u8> = "\u{feff}één\r\n𝄞\r\n"
            .encode_utf16()
            .flat_map(spelling)
            .collect();
        let kept = to_record(bytes.clone());
        assert_eq!(
            (as_text(&kept), to_disk(&kept)),
            ("één\n𝄞\n".into(), bytes.into())
        );
        assert_eq!(as_bytes("één\n𝄞\n", &kept), kept);
    }
    for binary in [&b"\xff\xfe\x00\xd8"[..], b"\xff\xfea", b"\xff\xfe\0\0"] {
        assert_eq!(to_record(binary.to_vec()), binary);
    }
}
