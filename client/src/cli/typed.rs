//! Reading what a person or a model typed.

use crate::context::Context;
use crate::words::refusals;
use jkz_proto::record::ClaimKind;
use jkz_proto::{Failure, Refusal, Result, Token};

/// Words that were given as separate arguments; None if they are blank.
pub fn joined(words: &[String]) -> Option<String> {
    Some(words.join(" ")).filter(|text| !text.trim().is_empty())
}

/// Reads `42`, `#42` or the URL of an issue.
pub fn issue_number(typed: &str) -> std::result::Result<u64, String> {
    let digits = typed
        .trim()
        .trim_end_matches('/')
        .rsplit(['#', '/'])
        .next()
        .unwrap_or_default();
    digits
        .parse()
        .map_err(|_| "an issue is a number, such as 42".to_owned())
}

pub fn claim_kind(word: &str) -> std::result::Result<ClaimKind, String> {
    ClaimKind::ALL
        .into_iter()
        .find(|kind| kind.word() == word)
        .ok_or_else(|| "the kinds are issue, path, name, port and number".to_owned())
}

/// The one spelling of what is claimed.
pub fn claim_value(context: &Context, kind: ClaimKind, typed: Option<&str>) -> Result<String> {
    let missing = || {
        Failure::usage(format!("a claim of kind {} needs a value", kind.word()))
            .hint("as in `jkz claim issue 42` or `jkz claim number migrations`")
    };
    let typed = typed
        .map(str::trim)
        .filter(|typed| !typed.is_empty())
        .ok_or_else(missing)?;
    match kind {
        ClaimKind::Issue => issue_number(typed)
            .map(|number| number.to_string())
            .map_err(Failure::usage),
        ClaimKind::Path => context.relative(typed).map(|path| {
            if path.is_top() {
                "**".into()
            } else {
                path.to_string()
            }
        }),
        ClaimKind::Number => context.relative(typed).map(|path| path.to_string()),
        ClaimKind::Name | ClaimKind::Port => Ok(typed.to_owned()),
    }
}

/// What is no token names no snapshot.
pub fn typed_token(context: &Context, typed: Option<String>) -> Result<Option<Token>> {
    let Some(words) = typed else { return Ok(None) };
    match Token::parse(&words) {
        Ok(token) => Ok(Some(token)),
        Err(_) => Err(refusals::explain(
            Refusal::NoSuchSnapshot { words }.into(),
            &context.project.log_file(),
        )),
    }
}
