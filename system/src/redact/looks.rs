//! What a value looks like.

/// Words that stand where a secret would, in examples and templates.
const STAND_INS: [&str; 12] = [
    "redacted",
    "xxxx",
    "****",
    "...",
    "…",
    "your_",
    "your-",
    "placeholder",
    "example",
    "changeme",
    "dummy",
    "_here",
];
const LITERALS: &str = "true false yes no on off none null nil undefined required optional string str bool auto default \
    enabled disabled test todo include omit same-origin always never prompt";

/// How the names of methods begin, which follow a word such as "password" in a sentence.
const METHODS: &str = "oauth argon2 bcrypt scrypt pbkdf2 sha- sha1 sha2 sha3 sha5 md5 aes- aes1 aes2 base64 rs256 hs256 es256 ed25519 utf-8";

/// Whether it names a value, or leaves room for one, and is none itself.
pub fn is_stand_in(value: &str) -> bool {
    let lower = value.to_lowercase();
    let is_variable = value.strip_prefix('$').is_some_and(|rest| {
        rest.starts_with(['{', '('])
            || rest.starts_with("env:")
            || (is_identifier(rest) && !is_random(rest))
    });
    is_variable
        || value.starts_with(['<', '{', '%', '[', '`', '-'])
        || ["${", "{{", "$(", "#{"]
            .iter()
            .any(|sign| value.contains(sign))
        || STAND_INS.iter().any(|word| lower.contains(word))
        || LITERALS.split_whitespace().any(|word| word == lower)
        || (value.len() <= 12
            && METHODS
                .split_whitespace()
                .any(|name| lower.starts_with(name)))
        || !value.contains(char::is_alphanumeric)
}

pub fn is_path(value: &str) -> bool {
    let ending = value
        .rsplit_once('.')
        .map(|(_, ending)| ending)
        .unwrap_or_default();
    let starts_as_one =
        value.starts_with(['/', '~']) || value.starts_with("./") || value.starts_with("../");
    value.contains("://")
        || [
            "pem", "key", "json", "txt", "yml", "yaml", "env", "p12", "crt", "pub",
        ]
        .contains(&ending)
        || (starts_as_one && !is_random(value))
}

/// Such as `user_input` or `config.db.password`.
pub fn is_identifier(value: &str) -> bool {
    !value.starts_with(|c: char| c.is_ascii_digit())
        && value
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || "_.".contains(c))
}

/// Whether a machine made it. In words and names, letters of one kind come in long runs.
pub fn is_random(value: &str) -> bool {
    let kind = |byte: u8| {
        [
            byte.is_ascii_digit(),
            byte.is_ascii_lowercase(),
            byte.is_ascii_uppercase(),
        ]
    };
    let is_break = |pair: &&[u8]| {
        kind(pair[0]) != kind(pair[1])
            && !(pair[0].is_ascii_uppercase() && pair[1].is_ascii_lowercase())
    };
    let parts = value
        .split(|c: char| !c.is_ascii_alphanumeric())
        .filter(|part| part.len() >= 4);
    let (mut length, mut breaks, mut digits) = (0, 0, 0);
    for part in parts.map(str::as_bytes) {
        length += part.len();
        breaks += part.windows(2).filter(is_break).count();
        digits += part.iter().filter(|byte| byte.is_ascii_digit()).count();
    }
    let is_long_hex = value.len() >= 16
        && digits > 0
        && digits < length
        && value.bytes().all(|byte| byte.is_ascii_hexdigit());
    is_long_hex
        || (length >= 10 && breaks >= 3 && breaks * if digits > 0 { 5 } else { 3 } >= length)
}

/// Whether a person might have chosen it as a password, and hardly as a word or a name.
pub fn is_chosen(value: &str) -> bool {
    let has_sign = value.contains(|c: char| c.is_ascii_digit() || "!@#$%^*+~".contains(c));
    value.chars().count() >= 6
        && has_sign
        && value.contains(char::is_alphabetic)
        && !value.contains(['(', '[', '<'])
}
