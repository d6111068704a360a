//! Finding what must not leave in the lines that a change adds.

use super::Gate;
use super::env_files::{is_env_file, is_usual};
use jkz_git::{Git, Reader};
use jkz_proto::json::decode;
use jkz_proto::{FileMode, Result};
use jkz_system::redact;
use jkz_weave::syntax::has_grammar;
use std::collections::HashSet;

/// A file with one of these words in its path is where people make passwords up.
const MADE_UP: &str = "test tests testdata testing spec specs conftest fixture fixtures mock mocks example examples sample samples snapshots";
/// A shorter value after a word such as "password" is most often the next word of a sentence.
const SHORTEST: usize = 7;
/// A larger file is not read.
const LARGEST: u64 = 64 << 20;

#[derive(Clone)]
pub struct Finding {
    pub path: String,
    pub line: usize,
    /// The text itself, or one line of it.
    pub text: String,
    /// It is a folder of this machine, and no secret.
    pub is_path: bool,
}

impl Finding {
    /// Whether its file has it in this commit too.
    pub fn is_still_in(&self, reader: &Reader, commit: &str) -> Result<bool> {
        let blob = reader
            .entry(commit, &self.path)?
            .map(|entry| reader.blob(&entry.id))
            .transpose()?;
        Ok(blob.is_some_and(|blob| decode(&blob).contains(&self.text)))
    }

    /// Whether one of these commits or trees has its text anywhere.
    pub fn is_in(&self, git: &Git, trees: &[&str]) -> bool {
        !trees.is_empty()
            && git
                .call(&["grep", "-qF", "-f", "-"])
                .args(trees)
                .args(&["--"])
                .input(self.text.as_str())
                .succeeds()
    }
}

impl Gate {
    /// What the file `after` has that it lacked `before`, and that cannot leave.
    pub fn in_file(&self, path: &str, before: &[&[u8]], after: &[u8]) -> Vec<Finding> {
        let (before, after) = (
            Vec::from_iter(before.iter().map(|bytes| decode(bytes))),
            decode(after),
        );
        if self.is_overruled {
            return Vec::new();
        }
        let mut found: Vec<(&str, bool)> = Vec::new();
        let known: HashSet<&str> = before.iter().flat_map(|text| text.lines()).collect();
        let added = Vec::from_iter(after.lines().filter(|row| !known.contains(row))).join("\n");
        // A value's name may stand in the line above.
        let rows = Vec::from_iter(after.lines());
        let is_near = |at: &usize| rows[*at..].iter().take(2).any(|row| !known.contains(row));
        let with_names =
            Vec::from_iter((0..rows.len()).filter(is_near).map(|at| rows[at])).join("\n");
        if !added.contains('\0') {
            found.extend(
                secrets_in(path, &with_names)
                    .into_iter()
                    .filter(|secret| added.contains(secret))
                    .map(|secret| (secret, false)),
            );
            found.extend(self.places.named_in(&added).map(|place| (place, true)));
        }
        let from_env = self
            .env_files
            .secrets
            .iter()
            .filter(|secret| added.contains(*secret));
        found.extend(
            from_env
                .chain(self.env_files.copied_in(path, &added))
                .map(|text| (text.as_str(), false)),
        );
        found.sort_by_key(|&(text, is_path)| (is_path, text));
        found.dedup();
        let finding = |(text, is_path): (&str, bool)| {
            let row = after
                .lines()
                .position(|row| row.contains(text) && !known.contains(row));
            Finding {
                path: path.to_owned(),
                line: row.unwrap_or_default() + 1,
                text: text.to_owned(),
                is_path,
            }
        };
        found.into_iter().map(finding).collect()
    }

    /// What `commit` has and none of its `parents`.
    pub fn in_commit(
        &self,
        reader: &Reader,
        commit: &str,
        parents: &[&str],
    ) -> Result<Vec<Finding>> {
        let first = reader.tree_with(parents.first().copied(), &[])?;
        let mut findings = Vec::new();
        for change in reader.git().differences(&first, commit)? {
            let new = change.new;
            if matches!(new.mode, FileMode::Absent | FileMode::Submodule)
                || reader.is_larger(&new.id, LARGEST)?
            {
                continue;
            }
            let mut before = Vec::new();
            for parent in parents {
                before.extend(
                    reader
                        .entry(parent, &new.path)?
                        .map(|old| reader.blob(&old.id))
                        .transpose()?,
                );
            }
            findings.extend(self.in_file(
                &new.path,
                &Vec::from_iter(before.iter().map(Vec::as_slice)),
                &reader.blob(&new.id)?,
            ));
        }
        Ok(findings)
    }
}

/// Of a secret with several lines, the longest stands for it.
fn secrets_in<'a>(path: &str, text: &'a str) -> Vec<&'a str> {
    let lower = path.to_lowercase();
    let is_made_up = lower
        .split(|c: char| !c.is_alphanumeric())
        .any(|word| MADE_UP.split(' ').any(|known| known == word));
    let mut found = redact::find_issued(text);
    if !is_made_up || is_env_file(path) {
        let lead = |at: usize| text[..at].rsplit('\n').next().unwrap_or_default();
        found.extend(
            redact::find(text)
                .into_iter()
                .filter(|secret| is_meant(path, lead(secret.start), &text[secret.clone()])),
        );
    }
    found.sort_by_key(|secret| secret.start);
    found.dedup();
    found
        .into_iter()
        .filter_map(|secret| text[secret].lines().max_by_key(|row| row.len()))
        .collect()
}

/// Code is full of words that follow "password" or "token", and nobody but the user can let one through. `lead` is the
/// line before the `value`.
fn is_meant(path: &str, lead: &str, value: &str) -> bool {
    // In source code, a value outside quotes and comments is a name.
    let is_name = has_grammar(path) && !lead.contains(['"', '\'', '`', '#', '/']);
    let is_version = value
        .trim_start_matches(['^', '~', 'v'])
        .split('.')
        .take(2)
        .all(|part| part.parse::<u32>().is_ok());
    let set = lead.trim_end_matches([' ', '"', '\'']).strip_suffix('=');
    let is_set_as_one = set.is_some_and(|name| {
        is_env_file(path)
            || ["password", "passwd", "secret", "phrase"]
                .iter()
                .any(|word| name.trim().to_lowercase().ends_with(word))
    });
    let is_label = !is_env_file(path) && value.starts_with(char::is_uppercase);
    let has_the_looks = redact::is_random(value)
        || redact::is_chosen(value)
        || (is_set_as_one && !is_label)
        || lead.contains("://");
    value.len() >= SHORTEST && has_the_looks && !is_name && !is_version && !is_usual(value)
}

#[test]
fn a_test_may_make_a_password_up_and_an_issued_key_is_found_anywhere() {
    let key = format!("ghp_{}", "a1B2c3D4e5F6".repeat(3));
    let code = format!(
        "password = \"hunter22\"\nconnect(password=secret9)\ntoken = \"{key}\"\nfake = \"ghp_\" + \"a1\" * 18\n"
    );
    assert_eq!(secrets_in("tests/test_login.py", &code), [key.as_str()]);
    assert_eq!(secrets_in("login.py", &code), ["hunter22", key.as_str()]);
}

#[test]
fn words_versions_and_usual_passwords_pass() {
    for (path, code) in [
        (
            "de.json",
            r#"{"password": "Passwort", "next-auth": "5.0.0-beta.25"}"#,
        ),
        (
            "ci.yml",
            "POSTGRES_PASSWORD: postgres\nURL: postgres://postgres:postgres@localhost/db",
        ),
        ("passes.py", r#"FIRST_PASS = "tokenize""#),
        (
            "guide.md",
            "Give the `--password` flag, and hash the password with argon2id",
        ),
    ] {
        assert_eq!(secrets_in(path, code), [""; 0], "{code}");
    }
    for (path, code) in [
        ("db.py", "password = 'swordfish'"),
        (".env.test", "DB_PASS=swordfish"),
    ] {
        assert_eq!(secrets_in(path, code), ["swordfish"], "{code}");
    }
}
