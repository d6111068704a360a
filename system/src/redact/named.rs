//! Secrets that follow a name, as in `DB_PASSWORD=…`, `--token …` or `"api_key": "…"`.

use super::looks::{is_chosen, is_identifier, is_path, is_random, is_stand_in};
use std::ops::Range;

const NAME_BYTES: usize = 80;
/// A value is judged by so much of it.
const JUDGED_BYTES: usize = 256;

const PASSWORDS: &str = "password passwd passphrase passcode pass pwd pw psk";
const SECRETS: &str = "secret token apikey credential credentials auth bearer pat";
/// These make a `key` a secret one.
const KINDS_OF_KEY: &str = "api access secret private master encryption signing license app account client auth service \
    subscription shared admin deploy webhook";
/// These are secret only where the value is random.
const DOUBTFUL: &str =
    "key keys secrets tokens session sessionid sid cookie signature sig salt authorization";
/// A name that ends in one of these only tells of a secret.
const ABOUT: &str = "id ids file path dir url uri name type length len size ttl expiry count field header env hash \
    digest sha ref arn version prefix fingerprint policy";
/// Keys that open nothing.
const OPEN_KEYS: &str =
    "public pub cache primary foreign sort partition idempotency object row recv host page next";

#[derive(Clone, Copy, PartialEq)]
enum NameKind {
    Password,
    Secret,
    Doubtful,
}

/// How a value is tied to its name.
#[derive(Clone, Copy, PartialEq)]
enum Tie {
    /// It is a literal, as in a variable of the shell, an option or a quoted string.
    Setting,
    /// It may be code or prose, as after a colon.
    Loose,
    /// It merely comes next.
    Beside,
}

fn is_one_of(list: &str, word: &str) -> bool {
    list.split_whitespace().any(|known| known == word)
}

/// The words of `accessToken` or `ACCESS_TOKEN_2`, in lower case.
fn words(name: &str) -> Vec<String> {
    let same_word = |one: &u8, next: &u8| {
        one.is_ascii_alphabetic() == next.is_ascii_alphabetic()
            && !(one.is_ascii_lowercase() && next.is_ascii_uppercase())
    };
    let words = name
        .as_bytes()
        .chunk_by(same_word)
        .filter(|word| word[0].is_ascii_alphabetic());
    words
        .map(|word| String::from_utf8_lossy(word).to_ascii_lowercase())
        .collect()
}

fn kind_of(name: &str) -> Option<NameKind> {
    const CUES: [&str; 15] = [
        "pass", "pw", "psk", "secret", "token", "key", "cred", "auth", "bearer", "pat", "sess",
        "sid", "cookie", "sig", "salt",
    ];
    let has = |cue: &&str| {
        name.as_bytes()
            .windows(cue.len())
            .any(|part| part.eq_ignore_ascii_case(cue.as_bytes()))
    };
    if name.len() > NAME_BYTES || !CUES.iter().any(has) {
        return None;
    }
    let words = words(name);
    let (last, before) = words.split_last()?;
    let qualifier = before.last().map_or("", String::as_str);
    let ends_in = |endings: &[&str]| endings.iter().any(|ending| last.ends_with(ending));
    if ["PWD", "OLDPWD"].contains(&name)
        || is_one_of(OPEN_KEYS, qualifier)
        || (is_one_of(ABOUT, last) && qualifier != "secret")
    {
        None
    } else if is_one_of(PASSWORDS, last)
        || ends_in(&[
            "password",
            "passwd",
            "sshpass",
            "storepass",
            "keypass",
            "requirepass",
        ])
    {
        Some(NameKind::Password)
    } else if is_one_of(SECRETS, last)
        || ends_in(&["token", "secret"])
        || (last == "key" && is_one_of(KINDS_OF_KEY, qualifier))
    {
        Some(NameKind::Secret)
    } else {
        let hints =
            |word: &String| is_one_of(PASSWORDS, word) || is_one_of(SECRETS, word) || word == "key";
        (is_one_of(DOUBTFUL, last) || ends_in(&["key", "sessid"]) || before.iter().any(hints))
            .then_some(NameKind::Doubtful)
    }
}

fn is_secret(name: &str, kind: NameKind, tie: Tie, value: &str) -> bool {
    let value = &value[..value.floor_char_boundary(JUDGED_BYTES)];
    if is_stand_in(value) || is_path(value) {
        return false;
    }
    // A session's id is no secret, and jkz shows them.
    let is_uuid = value.len() == 36 && value.matches('-').count() == 4;
    if is_random(value) && !value.contains([' ', '(', '[']) {
        return !(is_uuid
            && kind == NameKind::Doubtful
            && !name.to_ascii_lowercase().ends_with("key"));
    }
    let repeats_a_name = kind_of(value).is_some() && !is_chosen(value);
    let is_sentence = (value.matches(' ').count() > 3
        && !name.to_ascii_lowercase().ends_with("phrase"))
        || value.ends_with(['.', ':']);
    let length = value.chars().count();
    match (kind, tie) {
        _ if repeats_a_name || is_sentence || value.starts_with("id=") => false,
        (NameKind::Password, Tie::Setting) => length >= 4,
        (NameKind::Secret, Tie::Setting) => length >= 8 && value.contains(char::is_alphabetic),
        (NameKind::Password, _) | (NameKind::Secret, Tie::Loose) => {
            is_chosen(value) && !(is_identifier(value) && value.contains('.'))
        }
        _ => false,
    }
}

pub fn is_secret_setting(name: &str, value: &str) -> bool {
    kind_of(name).is_some_and(|kind| is_secret(name, kind, Tie::Setting, value))
}

pub fn find(text: &str) -> Vec<Range<usize>> {
    let in_name = |byte: &u8| byte.is_ascii_alphanumeric() || b"_-.".contains(byte);
    let (mut secrets, mut end) = (Vec::<Range<usize>>::new(), 0);
    for part in text
        .as_bytes()
        .chunk_by(|one, next| in_name(one) == in_name(next))
    {
        end += part.len();
        if !in_name(&part[0]) || secrets.last().is_some_and(|secret| end <= secret.end) {
            continue;
        }
        let name = &text[end - part.len()..end];
        if name.ends_with('.') {
            continue;
        }
        let Some(kind) = kind_of(name) else {
            continue;
        };
        let rest = &text[end..text.floor_char_boundary(end + 4 * JUDGED_BYTES)];
        if let Some((_, value)) = value_after(name, rest)
            .filter(|(tie, value)| is_secret(name, kind, *tie, &rest[value.clone()]))
        {
            let beyond = if value.end == rest.len() {
                text[end + value.end..].split(char::is_whitespace).next()
            } else {
                None
            };
            secrets.push(end + value.start..end + value.end + beyond.map_or(0, str::len));
        }
    }
    secrets
}

/// The place in `rest` of the value that belongs to the name before it.
fn value_after(name: &str, rest: &str) -> Option<(Tie, Range<usize>)> {
    let after_name = skip_end_of_name(rest);
    let spaced = after_name.trim_start_matches([' ', '\t']);
    let signs = [
        ":=", "=>", "=", ":", ",", ">", "is ", "to ", "as ", "with ", "was ",
    ];
    let sign = signs
        .into_iter()
        .find(|sign| spaced.starts_with(sign))
        .unwrap_or_default();
    // Tests pass with one command or another.
    if sign == "with " && name.eq_ignore_ascii_case("pass") {
        return None;
    }
    let opened = skip_to_value(&spaced[sign.len()..]);
    let is_tight = opened.len() + sign.len() == after_name.len();
    if is_tight && (sign.is_empty() || opened.starts_with(['=', ':'])) {
        return None;
    }
    let quote = [r#"\\\""#, r#"\""#, "\"", "'", "`"]
        .into_iter()
        .find(|quote| opened.starts_with(quote))
        .unwrap_or_default();
    let value = &opened[quote.len()..];
    let word = value.split(char::is_whitespace).next().unwrap_or_default();
    // A password may have a bracket in it, and no function has such a name.
    if sign == "="
        && is_tight
        && quote.is_empty()
        && word.contains(['(', '['])
        && !name.contains(char::is_lowercase)
        && is_random(word)
    {
        let start = rest.len() - value.len();
        return Some((Tie::Setting, start..start + word.len()));
    }
    let length = match quote {
        "" => value
            .find(|c: char| c.is_whitespace() || "\"'`,;&)}<\\".contains(c))
            .unwrap_or(value.len()),
        quote => value.split('\n').next()?.find(quote)?,
    };
    let is_code = quote.is_empty()
        && (value[length..].starts_with([',', ')', '}'])
            || value[..length].contains(['(', '['])
            || name.contains('.'));
    let is_option = name.starts_with('-');
    let tie = match sign {
        "is " if quote == "\"" && name.ends_with("phrase") => Tie::Setting,
        "=" | ":" | ":=" | "=>" if !quote.is_empty() && quote != "`" => Tie::Setting,
        "=" if is_tight && !is_code => Tie::Setting,
        ">" if is_tight && value[length..].starts_with("</") => Tie::Setting,
        "" if is_option || (quote == "'" && name == "PASSWORD") => Tie::Setting,
        "=" | ":" | ":=" | "=>" => Tie::Loose,
        "," if quote.is_empty() => return None,
        _ => Tie::Beside,
    };
    let start = rest.len() - value.len();
    let length = if tie == Tie::Beside && quote.is_empty() {
        value[..length].trim_end_matches(['.', '?']).len()
    } else {
        length
    };
    (length > 0).then_some((tie, start..start + length))
}

/// Skips what closes a name: its quotes and brackets, and any markup that introduces its value.
fn skip_end_of_name(rest: &str) -> &str {
    let mut rest = rest.trim_start_matches(['\\', '"', '\'', ']', '`', '*']);
    // In YAML, XML and lists of parameters, the name is one field and the value the next.
    let next_field = rest.trim_start_matches([' ', '\n', ',', '"']);
    if let Some(after) = strip_any(next_field, &["value", "Value", "ParameterValue"]) {
        let after = after.trim_start_matches('"');
        if after.starts_with([':', '=']) {
            rest = after;
        }
    }
    if let Some(after) = rest.strip_prefix("</key>")
        && let Some(after) = after.trim_start().strip_prefix("<string")
    {
        rest = after;
    }
    rest
}

/// Skips what may come between the sign and the value: spaces, YAML's block marks, and the `N` of SQL's `N'…'`.
fn skip_to_value(after_sign: &str) -> &str {
    let mut rest = after_sign.trim_start_matches([' ', '\t']);
    if let Some(block) = strip_any(rest, &[">-\n", "|-\n", ">\n", "|\n"]) {
        rest = block.trim_start();
    }
    if rest.starts_with("N'") {
        &rest[1..]
    } else {
        rest
    }
}

fn strip_any<'a>(text: &'a str, prefixes: &[&str]) -> Option<&'a str> {
    prefixes.iter().find_map(|prefix| text.strip_prefix(prefix))
}
