//! The one place that takes secrets out of text before it is stored.

use regex::bytes::{Captures, Regex, RegexBuilder};
use serde::{Serialize, de::DeserializeOwned};
use serde_json::Value;
use std::sync::OnceLock;

const MARK: &str = "[REDACTED]";

/// A pattern whose group `s` is the secret. It is compiled only once a text holds one of its `cues`.
struct Rule {
    cues: &'static [&'static str],
    pattern: &'static str,
    /// Whether a match is a secret only if its value looks like one.
    judged: bool,
    compiled: OnceLock<Regex>,
}

const fn rule(cues: &'static [&'static str], pattern: &'static str, judged: bool) -> Rule {
    Rule { cues, pattern, judged, compiled: OnceLock::new() }
}

const SECRET_WORDS: &[&str] = &["pass", "pwd", "secret", "token", "key", "credential"];

static RULES: [Rule; 8] = [
    rule(
        &["private key"],
        r"(?s)(?P<s>-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----(?:.*?-----END [A-Z ]*-----|.*))",
        false,
    ),
    rule(
        &[
            "sk-",
            "k_live_",
            "k_test_",
            "whsec_",
            "ghp_",
            "gho_",
            "ghu_",
            "ghs_",
            "ghr_",
            "github_pat_",
            "glpat-",
            "xox",
            "npm_",
            "pypi-",
            "hf_",
        ],
        r"\b(?P<s>(?:sk-|[sr]k_(?:live|test)_|whsec_|gh[pousr]_|github_pat_|glpat-|xox[a-z]-|pypi-)[\w-]{16,}|(?:npm|hf)_[A-Za-z0-9]{30,})",
        false,
    ),
    rule(
        &["akia", "asia", "aiza", "eyj", "sg.", "hooks.slack"],
        r"\b(?P<s>A[KS]IA[0-9A-Z]{16}\b|AIza[\w-]{30,}|eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]+|SG\.[\w-]{16,}\.[\w-]{16,}|hooks\.slack\.com/services/[\w/]+)",
        false,
    ),
    rule(&["://"], r"://[^\s/:@]*:(?P<s>[^\s/]+)@", false),
    rule(
        &["bearer ", "authorization"],
        r"(?i)(?:\bbearer|authorization: *(?:basic|token)) +(?P<s>[\w.~+/=-]{12,})",
        true,
    ),
    rule(&["curl"], r#"\bcurl\b[^\n|;]* (?:-u|--user)[ =]?['"]?[^\s:]+:(?P<s>[^\s'"]+)"#, false),
    rule(&["--"], r#"--(?:password|passwd|secret|api-key|token) +(?P<s>"[^"\n]+"|'[^'\n]+'|[^\s-]\S*)"#, true),
    rule(
        SECRET_WORDS,
        r#"(?i)(?:password|passwd|passphrase|[_-]pass|[_-]pwd|secret|token|credentials?|(?:api|access|secret|private|auth|signing|encryption)[_-]?key)(?:_base)?["']? *(?::=|=>|[=:]) *(?P<s>"[^"\n]+"|'[^'\n]+'|[^\s"',;&=:][^\s"',;&]*)"#,
        true,
    ),
];

/// Takes the secrets out of `text`.
pub fn text(text: &mut String) {
    let lower = text.to_ascii_lowercase();
    for rule in RULES.iter().filter(|rule| rule.cues.iter().any(|cue| lower.contains(cue))) {
        let build = || RegexBuilder::new(rule.pattern).unicode(false).build().expect("the patterns are valid");
        let cleaned = rule.compiled.get_or_init(build).replace_all(text.as_bytes(), |found: &Captures| {
            let (whole, secret) = (found.get_match(), found.name("s").expect("every pattern has the group"));
            let (lead, rest) = whole.as_bytes().split_at(secret.start() - whole.start());
            if rule.judged && !looks_secret(&String::from_utf8_lossy(lead), &String::from_utf8_lossy(secret.as_bytes()))
            {
                return whole.as_bytes().to_vec();
            }
            [lead, MARK.as_bytes(), &rest[secret.len()..]].concat()
        });
        *text = String::from_utf8_lossy(&cleaned).into_owned();
    }
}

/// Tells `PASSWORD=hunter2` from prose and code such as `the token: expired` or `token = next_token()`.
fn looks_secret(lead: &str, value: &str) -> bool {
    let bare = value.trim_matches(['"', '\'']);
    if bare.starts_with(['$', '<', '{']) || bare.starts_with(MARK) || (bare == value && bare.contains(['(', '['])) {
        return false;
    }
    let lower = lead.to_ascii_lowercase();
    let spelled_as_setting =
        bare != value || (lead.ends_with('=') && !lead.contains(' ')) || lead.starts_with("--pass");
    let has_digit = bare.bytes().any(|byte| byte.is_ascii_digit());
    let is_word = bare.bytes().all(|byte| byte.is_ascii_lowercase() || b"._-".contains(&byte));
    let enough = if lower.contains("pass") { 3 } else { 6 };
    bare.len() >= enough
        && (spelled_as_setting
            || has_digit
            || (!is_word && bare.len() >= 12)
            || (lower.contains("pass") && bare.len() >= 9))
}

/// Takes the secrets out of every string in `value`, and out of fields whose name says that they are one.
pub fn value(value: &mut Value) {
    match value {
        Value::String(string) => text(string),
        Value::Array(items) => items.iter_mut().for_each(self::value),
        Value::Object(fields) => {
            for (key, field) in fields {
                let mut pair = format!("{key}=\"{}\"", if field.is_string() { "any-value" } else { "" });
                text(&mut pair);
                if pair.ends_with(MARK) { *field = MARK.into() } else { self::value(field) }
            }
        }
        _ => {}
    }
}

/// Takes the secrets out of every string of a record.
pub fn record<T: Serialize + DeserializeOwned>(record: &mut T) {
    let Ok(mut fields) = serde_json::to_value(&*record) else { return };
    crate::json::each_string(&mut fields, &mut text);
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
        for prefix in ["sk-ant-api03-", "ghp_", "github_pat_", "xoxb-", "AIza", "sk_live_", "npm_"] {
            assert_eq!(cleaned(&format!("use {prefix}{tail} now")), "use [REDACTED] now");
        }
        for (input, expected) in [
            ("postgres://app:p@ss@db/shop", "postgres://app:[REDACTED]@db/shop"),
            ("DB_PASSWORD=swordfish make", "DB_PASSWORD=[REDACTED] make"),
            ("password: hunter2", "password: [REDACTED]"),
            (r#"{"api_key": "plain words"}"#, r#"{"api_key": [REDACTED]}"#),
            ("mysql --password swordfish", "mysql --password [REDACTED]"),
            ("curl -u app:swordfish localhost", "curl -u app:[REDACTED] localhost"),
            ("Authorization: Bearer abc123def456ghi", "Authorization: Bearer [REDACTED]"),
            ("é -----BEGIN RSA PRIVATE KEY-----\nMIIE\n-----END RSA PRIVATE KEY----- ü", "é [REDACTED] ü"),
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
            "task-runner-for-the-checkout-page",
        ] {
            assert_eq!(cleaned(text), text);
        }
    }
}
