//! A file's bytes, and its text as edit tools see it.

use std::sync::Arc;

/// A file as edit tools see it: decoded, with LF endings.
pub fn as_text(bytes: &[u8]) -> String {
    jkz_proto::json::decode(bytes).replace("\r\n", "\n")
}

/// An edit tool's `text` as it lies on disk, going by `sample`, another version of that file.
pub fn as_bytes(text: &str, sample: &[u8]) -> Vec<u8> {
    let plain = text.trim_start_matches('\u{feff}').replace("\r\n", "\n");
    if plain == as_text(sample) {
        return sample.to_vec();
    }
    let bom = if sample.starts_with("\u{feff}".as_bytes()) {
        "\u{feff}"
    } else {
        ""
    };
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
