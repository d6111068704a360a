//! Git's own values.

use crate::ids::text_type;
use crate::{Failure, Result};
use serde::{Deserialize, Serialize};

text_type!(
    /// The full id of a commit.
    CommitId,
    |text: &str| matches!(text.len(), 40 | 64) && crate::text::is_hex(text),
    "a commit's id has 40 or 64 hexadecimal digits"
);

/// An id is one of the many ways to name a revision to git.
impl std::ops::Deref for CommitId {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

/// What git has at a path. It is stored as git's number.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "u32", into = "u32")]
pub enum FileMode {
    #[default]
    Absent,
    File,
    Executable,
    Link,
    Submodule,
    Tree,
}

impl FileMode {
    pub fn exists(self) -> bool {
        self != Self::Absent
    }

    /// As git prints it, such as `100644`.
    pub fn from_octal(text: &str) -> Self {
        Self::from_bits(u32::from_str_radix(text, 8).unwrap_or_default())
    }

    /// Old trees have other permission bits, which git reads in this way too.
    pub fn from_bits(bits: u32) -> Self {
        match bits & 0o170_000 {
            0o100_000 if bits & 0o100 != 0 => Self::Executable,
            0o100_000 => Self::File,
            0o120_000 => Self::Link,
            0o160_000 => Self::Submodule,
            0o040_000 => Self::Tree,
            _ => Self::Absent,
        }
    }
}

impl TryFrom<u32> for FileMode {
    type Error = &'static str;

    fn try_from(bits: u32) -> std::result::Result<Self, Self::Error> {
        let mode = Self::from_bits(bits);
        if u32::from(mode) == bits {
            Ok(mode)
        } else {
            Err("git has no such mode")
        }
    }
}

impl From<FileMode> for u32 {
    fn from(mode: FileMode) -> Self {
        match mode {
            FileMode::Absent => 0,
            FileMode::File => 0o100_644,
            FileMode::Executable => 0o100_755,
            FileMode::Link => 0o120_000,
            FileMode::Submodule => 0o160_000,
            FileMode::Tree => 0o040_000,
        }
    }
}

impl std::fmt::Octal for FileMode {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        u32::from(*self).fmt(out)
    }
}

#[test]
fn a_mode_is_stored_as_gits_number_and_an_abbreviated_commit_is_refused() {
    assert_eq!(
        serde_json::to_string(&FileMode::Executable).unwrap(),
        "33261"
    );
    assert!(serde_json::from_str::<FileMode>("7").is_err());
    assert_eq!(FileMode::from_octal("100664"), FileMode::File);
    assert!(CommitId::parse(&"a".repeat(40)).is_ok());
    assert!(CommitId::parse("4be91d0").is_err());
}
