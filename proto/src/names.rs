//! File names as text, and back.

use std::path::{Path, PathBuf};

/// Bytes of a name that are not UTF-8 travel as the last 128 private-use characters.
const ESCAPED_BYTES: u32 = 0x10_ff00;

/// A file name as text, without loss.
pub fn name_to_text(name: &[u8]) -> String {
    let mut text = String::with_capacity(name.len());
    for chunk in name.utf8_chunks() {
        text.push_str(chunk.valid());
        text.extend(
            chunk
                .invalid()
                .iter()
                .filter_map(|&byte| char::from_u32(ESCAPED_BYTES + u32::from(byte))),
        );
    }
    text
}

/// The reverse of [`name_to_text`].
pub fn text_to_name(text: &str) -> Vec<u8> {
    let mut name = Vec::with_capacity(text.len());
    for c in text.chars() {
        match u32::from(c).checked_sub(ESCAPED_BYTES) {
            Some(byte @ 0x80..) => name.push(byte as u8),
            _ => name.extend(c.encode_utf8(&mut [0; 4]).bytes()),
        }
    }
    name
}

/// `name`, then `name-2`, `name-3` and so on.
pub fn numbered(name: &str) -> impl Iterator<Item = String> {
    (1..).map(move |n: u32| {
        if n == 1 {
            name.to_owned()
        } else {
            format!("{name}-{n}")
        }
    })
}

pub fn path_text(path: &Path) -> String {
    name_to_text(path.as_os_str().as_encoded_bytes())
}

pub fn text_path(text: &str) -> PathBuf {
    <std::ffi::OsString as std::os::unix::ffi::OsStringExt>::from_vec(text_to_name(text)).into()
}
