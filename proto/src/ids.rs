//! Identities. Each is parsed once, where text comes in, and inner code does not check it again.

use crate::limits::NAME_BYTES;
use crate::{Failure, Result};
use serde::{Deserialize, Serialize};

/// Defines a type around text that `$is_valid` accepts. `$rule` says what that is.
macro_rules! text_type {
    ($(#[$doc:meta])* $name:ident, $is_valid:expr, $rule:literal) => {
        $(#[$doc])*
        #[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        #[serde(try_from = "String")]
        pub struct $name(String);

        impl $name {
            pub fn parse(text: &str) -> Result<Self> {
                Self::try_from(text.to_owned())
            }

            pub fn as_str(&self) -> &str {
                &self.0
            }
        }

        impl TryFrom<String> for $name {
            type Error = Failure;

            fn try_from(text: String) -> Result<Self> {
                if $is_valid(text.as_str()) { Ok(Self(text)) } else { Err(Failure::usage($rule)) }
            }
        }

        impl AsRef<str> for $name {
            fn as_ref(&self) -> &str {
                &self.0
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                out.pad(&self.0)
            }
        }
    };
}
pub(crate) use text_type;

fn is_id(text: &str) -> bool {
    (1..=NAME_BYTES).contains(&text.len()) && !text.chars().any(char::is_control)
}

fn is_token(text: &str) -> bool {
    is_id(text)
        && text
            .chars()
            .all(|c| c.is_alphanumeric() || c == '-' || c == '_')
}

text_type!(
    /// The key of a chat.
    SessionId,
    is_id,
    "a session id has at most 256 bytes, and no control characters"
);
text_type!(
    /// What people call a chat. It is a label: it can change, and a later chat can have it too.
    ChatName,
    |text: &str| !text.is_empty(),
    "a chat's name is not empty"
);
text_type!(
    /// The key of a handoff. It is safe as a file's name.
    Token,
    is_token,
    "a token has only letters, digits, hyphens and underscores"
);
text_type!(
    /// A subagent of a chat.
    AgentId,
    is_id,
    "an agent's id has at most 256 bytes, and no control characters"
);
text_type!(
    /// One call of a tool. The hooks before and after it have the same.
    CallId,
    is_id,
    "a call's id has at most 256 bytes, and no control characters"
);
text_type!(
    /// The program that a chat runs in. Only the client knows what each name means.
    HostName,
    is_token,
    "a host's name is one word"
);

impl SessionId {
    /// How stored records and JSON output spell the caller that is no chat.
    const ANONYMOUS: &str = "anonymous";

    /// Whoever uses jkz from outside any chat, such as a person at a terminal.
    pub fn anonymous() -> Self {
        Self(Self::ANONYMOUS.to_owned())
    }

    pub fn is_anonymous(&self) -> bool {
        self.0 == Self::ANONYMOUS
    }

    /// The id of a script that registers with a process and no session.
    pub fn of_process(pid: i32) -> Self {
        Self(format!("pid-{pid}"))
    }
}

impl ChatName {
    /// A name from a title that a person typed. None if that is blank.
    pub fn from_title(title: &str) -> Option<Self> {
        Self::try_from(crate::text::line(title, 40)).ok()
    }

    /// What to call a chat of which only the id is known.
    pub fn from_session(session: &SessionId) -> Self {
        Self(crate::text::clip(
            session.as_str(),
            if session.is_anonymous() {
                NAME_BYTES
            } else {
                8
            },
        ))
    }

    /// `fix-2`, for the second chat that wants to be called `fix`.
    pub fn numbered(&self, number: usize) -> Self {
        Self(format!("{self}-{number}"))
    }
}

/// For `#[serde(with)]` on an optional identity that released JSON spells `""` when there is none.
pub mod blank {
    pub use super::if_valid as deserialize;
    use serde::Serializer;

    pub fn serialize<T: AsRef<str>, S: Serializer>(
        id: &Option<T>,
        serializer: S,
    ) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(id.as_ref().map_or("", T::as_ref))
    }
}

/// For `#[serde(deserialize_with)]`: text that is no valid identity, as an imported file may hold, reads as none.
pub fn if_valid<'de, T, D>(deserializer: D) -> std::result::Result<Option<T>, D::Error>
where
    T: TryFrom<String>,
    D: serde::Deserializer<'de>,
{
    let text = Option::<String>::deserialize(deserializer)?;
    Ok(text.and_then(|text| T::try_from(text).ok()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_invalid_identity_is_refused_from_text_and_from_json() {
        assert!(SessionId::parse("6f1c2a9e").is_ok());
        for text in ["", "a\nb", &"x".repeat(257)] {
            assert!(SessionId::parse(text).is_err(), "{text:?}");
            assert!(
                serde_json::from_value::<SessionId>(text.into()).is_err(),
                "{text:?}"
            );
        }
        assert!(Token::parse("округ-tax-fjord").is_ok());
        assert!(Token::parse("../saves").is_err());
    }

    #[test]
    fn a_missing_identity_keeps_its_released_spelling() {
        #[derive(Serialize, Deserialize)]
        struct Row(#[serde(with = "blank")] Option<Token>);

        let row: Row = serde_json::from_str(r#""""#).unwrap();
        assert_eq!(row.0, None);
        assert_eq!(serde_json::to_string(&row).unwrap(), r#""""#);
    }
}
