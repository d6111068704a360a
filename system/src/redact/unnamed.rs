//! Secrets that are tied to no name: by their look, and by the words that come before them.

use super::looks::{is_random, is_stand_in};
use std::ops::Range;

/// So much of the text before a word can say what it is.
const LEAD_BYTES: usize = 64;
const LONGEST_BYTES: usize = 400;
const OF_PASSWORDS: [&str; 9] = [
    "passw",
    "contraseña",
    "mot de passe",
    "login",
    "log in",
    "pw ",
    "auth",
    "crypt(",
    "securestring",
];
const OF_SECRETS: [&str; 6] = [
    "secret",
    "token",
    "key",
    "credential",
    "connect",
    "community",
];
/// What comes right after one of these is random and no secret.
const OF_OTHERS: [&str; 14] = [
    "sha",
    "hash",
    "digest",
    "integrity",
    "h1",
    "base64",
    "id",
    "commit",
    "etag",
    "nonce",
    "fingerprint",
    "ssh-",
    "public",
    "checksum",
];

pub fn find(text: &str) -> Vec<Range<usize>> {
    let in_word = |byte: &u8| byte.is_ascii_alphanumeric() || b"+/_-!#$%^*".contains(byte);
    let (mut secrets, mut end) = (Vec::new(), 0);
    for part in text
        .as_bytes()
        .chunk_by(|one, next| in_word(one) == in_word(next))
    {
        end += part.len();
        let start = end - part.len();
        let is_mixed = [u8::is_ascii_uppercase, u8::is_ascii_lowercase]
            .iter()
            .all(|is_kind| part.iter().any(is_kind));
        if !in_word(&part[0]) || !is_mixed || !(8..=LONGEST_BYTES).contains(&part.len()) {
            continue;
        }
        let word = &text[start..end];
        if word.contains(|c: char| c.is_ascii_digit()) || is_random(word) {
            let lead = text[text.ceil_char_boundary(start.saturating_sub(LEAD_BYTES))..start]
                .to_lowercase();
            secrets.extend(is_secret(&lead, word, &text[end..]).then_some(start..end));
        }
    }
    secrets
}

/// `lead` is the text before `word`, in lower case, and `rest` the text after it.
fn is_secret(lead: &str, word: &str, rest: &str) -> bool {
    if is_something_else(lead, word, rest) {
        return false;
    }
    let has_digit = word.contains(|c: char| c.is_ascii_digit());
    if is_random(word) && !is_path(word, rest) {
        let has_cue = has_any(lead, &OF_PASSWORDS) || has_any(lead, &OF_SECRETS);
        return (word.len() >= 24 && has_digit) || (word.len() >= 12 && has_cue);
    }
    has_digit && !word.contains(['/', '-']) && is_called_a_password(lead, word, rest)
}

fn has_any(text: &str, cues: &[&str]) -> bool {
    cues.iter().any(|cue| text.contains(cue))
}

/// Whether the word is plainly an id, a part of a URL, a placeholder or a function's name.
fn is_something_else(lead: &str, word: &str, rest: &str) -> bool {
    let mut last_words = lead
        .rsplit(|c: char| !c.is_alphanumeric() && c != '-')
        .filter(|word| !word.is_empty())
        .take(2);
    let is_other = |before: &str| {
        OF_OTHERS
            .iter()
            .any(|other| before.starts_with(other) || before.ends_with(other))
    };
    let is_in_url = lead
        .rsplit(char::is_whitespace)
        .next()
        .is_some_and(|start| start.contains("://"))
        || word.starts_with('/');
    // Such as `req_…` or `sha512-…`. Those of providers' secrets are known by their formats.
    let has_prefix = word.split_once(['_', '-']).is_some_and(|(start, _)| {
        start.len() <= 10 && !start.contains(|c: char| c.is_ascii_uppercase())
    });
    last_words.any(is_other)
        || is_in_url
        || has_prefix
        || is_stand_in(word)
        || rest.starts_with('(')
}

fn is_path(word: &str, rest: &str) -> bool {
    let has_extension = rest
        .strip_prefix('.')
        .is_some_and(|ending| ending.starts_with(char::is_alphabetic));
    let is_folder =
        |part: &str| part.len() >= 3 && part.bytes().all(|byte| byte.is_ascii_lowercase());
    (word.contains('/') && has_extension) || word.split('/').any(is_folder)
}

fn is_called_a_password(lead: &str, word: &str, rest: &str) -> bool {
    let is_quoted = lead.ends_with(['"', '\'']) && rest.starts_with(['"', '\'']);
    let is_given = [" is ", " ist ", " es ", " est ", " / "]
        .iter()
        .any(|verb| lead.ends_with(verb));
    let is_named_after = [" as the password", " as password", " is the password"]
        .iter()
        .any(|words| rest.starts_with(words));
    let has_sign = word
        .trim_matches(['*', '#', '!'])
        .contains(['!', '#', '$', '%', '^', '*']);
    (has_any(lead, &OF_PASSWORDS) && (is_quoted || has_sign || is_given)) || is_named_after
}
