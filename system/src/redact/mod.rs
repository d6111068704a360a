//! The one place that takes secrets out of text before it is stored.
//!
//! A secret is known by its provider's format, by its place in a command, or by its look together with its name or the words before it.

mod looks;
mod named;
mod patterns;
mod unnamed;

pub use looks::{is_chosen, is_random};
pub use named::is_secret_setting;

use jkz_proto::body::Body;
use jkz_proto::event::Event;
use jkz_proto::limits::TURN_BYTES;
use serde::{Serialize, de::DeserializeOwned};
use serde_json::Value;
use std::ops::Range;

pub const MARK: &str = "[REDACTED]";

/// Where `text` has secrets. They may overlap.
pub fn find(text: &str) -> Vec<Range<usize>> {
    [patterns::find(text), named::find(text), unnamed::find(text)].concat()
}

/// Only those that a provider has issued, by their looks. A password that someone made up is none.
pub fn find_issued(text: &str) -> Vec<Range<usize>> {
    let mut found = patterns::find(text);
    found.retain(|secret| secret.len() >= 20 && looks::is_random(&text[secret.clone()]));
    found
}

/// Takes the secrets out of `text`.
pub fn text(text: &mut String) {
    let mut secrets = find(text);
    if secrets.is_empty() {
        return;
    }
    secrets.sort_by_key(|secret| secret.start);
    let (mut cleaned, mut done) = (String::with_capacity(text.len()), 0);
    for secret in secrets {
        if secret.start >= done {
            cleaned.extend([&text[done..secret.start], MARK]);
        }
        done = done.max(secret.end);
    }
    *text = cleaned + &text[done..];
}

/// Takes the secrets out of every string in `value`, and out of fields whose name says that they are one.
pub fn value(value: &mut Value) {
    match value {
        Value::String(string) => text(string),
        Value::Array(items) => items.iter_mut().for_each(self::value),
        Value::Object(fields) => fields
            .iter_mut()
            .for_each(|(name, inner)| field(name, inner)),
        _ => {}
    }
}

fn field(name: &str, field: &mut Value) {
    if field
        .as_str()
        .is_some_and(|text| named::is_secret_setting(name, text))
    {
        *field = MARK.into()
    } else {
        value(field)
    }
}

/// Takes the secrets out of what a person or a model wrote in `event`, and cuts that to its limit.
pub fn event(event: &mut Event) {
    for written in event.texts() {
        jkz_proto::text::cut(written, TURN_BYTES);
        text(written);
    }
}

pub fn body(body: &mut Body) {
    body.texts().for_each(text);
    for (name, inner) in &mut body.other {
        field(name, inner);
    }
}

/// Takes the secrets out of every string of a record.
pub fn record<T: Serialize + DeserializeOwned>(record: &mut T) {
    let Ok(mut fields) = serde_json::to_value(&*record) else {
        return;
    };
    jkz_proto::json::each_string(&mut fields, &mut text);
    if let Ok(cleaned) = serde_json::from_value(fields) {
        *record = cleaned;
    }
}

#[cfg(test)]
mod tests {
    fn cleaned(input: &str) -> String {
        let mut text = input.to_owned();
        super::text(&mut text);
        text
    }

    #[test]
    fn secrets_go() {
        let tail = "A1b2C3d4E5f6G7h8I9j0K1l2M3n4O5p6Q7r8";
        for prefix in [
            "sk-ant-api03-",
            "ghp_",
            "github_pat_",
            "xoxb-",
            "AIza",
            "sk_live_",
            "npm_",
        ] {
            assert_eq!(
                cleaned(&format!("use {prefix}{tail} now")),
                "use [REDACTED] now"
            );
        }
        for (input, expected) in [
            (
                "postgres://app:p@ss@db/shop",
                "postgres://app:[REDACTED]@db/shop",
            ),
            ("DB_PASSWORD=swordfish make", "DB_PASSWORD=[REDACTED] make"),
            (
                "DB_PASSWORD=Kf4h(Tq9ZbN)2xVw7 make",
                "DB_PASSWORD=[REDACTED] make",
            ),
            ("password: hunter2", "password: [REDACTED]"),
            (
                r#"{"api_key": "plain words"}"#,
                r#"{"api_key": "[REDACTED]"}"#,
            ),
            ("mysql --password swordfish", "mysql --password [REDACTED]"),
            (
                "curl -u app:swordfish localhost",
                "curl -u app:[REDACTED] localhost",
            ),
            (
                "Authorization: Bearer abc123def456ghi",
                "Authorization: Bearer [REDACTED]",
            ),
            (
                "é -----BEGIN RSA PRIVATE KEY-----\nMIIE\n-----END RSA PRIVATE KEY----- ü",
                "é [REDACTED] ü",
            ),
        ] {
            assert_eq!(cleaned(input), expected);
            assert_eq!(cleaned(expected), expected);
        }
    }

    #[test]
    fn hashes_ids_prose_and_code_stay() {
        for text in [
            "commit fae3eb4fb4d1b4bf74887d274dc4b2b836be9d95",
            "session 6f1c2a9e-3b7d-4e58-9a10-c4d2e8f7b301",
            "the token: expired tokens are refused",
            "let token = next_token();",
            "load token: round-coupon-heron",
            "PASSWORD=$DB_PASSWORD",
            "http://localhost:8080/a@b",
            "It fails on -----BEGIN PRIVATE KEY----- headers. Next: fix parser.py",
            "connect(password=password, host=h)",
            "accessToken: AccessTokenResponse",
            "git checkout sk-learn-upgrade-to-version-two",
            "task-runner-for-the-checkout-page",
        ] {
            assert_eq!(cleaned(text), text);
        }
    }
}
