//! What a sent handoff holds. Reading trusts none of it.

use jkz_proto::record::{Forebear, Snapshot, Turn};
use jkz_proto::text::is_hex;
use jkz_proto::{Failure, FileMode, RepoPath, Result};
use serde::{Deserialize, Serialize};

pub const VERSION: u32 = 1;
/// The two files of its tree.
pub const MANIFEST: &str = "handoff.json";
pub const CODE: &str = "code";
pub const MANIFEST_BYTES: u64 = 4 << 20;
pub const CODE_BYTES: u64 = 16 << 20;
const MODES: [FileMode; 4] = [
    FileMode::Absent,
    FileMode::File,
    FileMode::Executable,
    FileMode::Link,
];

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Manifest {
    pub jkz_handoff: u32,
    pub machine: String,
    pub snapshot: Snapshot,
    /// The handoffs that it descends from, oldest first.
    pub lineage: Vec<Forebear>,
    pub turns: Vec<Turn>,
    pub files: Vec<File>,
}

/// One file's change. It holds no line but the new ones, since the others may be of a commit that is not pushed.
#[derive(Serialize, Deserialize)]
pub struct File {
    pub path: String,
    /// The id of the blob that was changed. None for a new file.
    pub from: Option<String>,
    #[serde(default)]
    pub from_mode: FileMode,
    /// 0 for a deletion.
    pub mode: FileMode,
    pub splices: Vec<Splice>,
}

/// So many bytes at this place of the old blob give way to the next `added` bytes of the code.
#[derive(Serialize, Deserialize)]
pub struct Splice {
    pub at: usize,
    pub removed: usize,
    pub added: usize,
}

pub fn malformed(why: impl std::fmt::Display) -> Failure {
    Failure::no(format!("it is malformed: {why}"))
}

/// Whether the path stays in the worktree and out of `.git`, however a file system spells that.
fn is_safe(path: &str) -> bool {
    let is_gits = |part: &str| {
        let plain: String = part
            .chars()
            .filter(char::is_ascii)
            .collect::<String>()
            .to_lowercase();
        [".git", "git~1"].contains(&plain.trim_end_matches(['.', ' ']))
    };
    RepoPath::parse(path).is_ok_and(|parsed| !parsed.is_top() && parsed.as_str() == path)
        && !path.contains('\0')
        && !path.split('/').any(is_gits)
}

impl Manifest {
    pub fn read(bytes: &[u8]) -> Result<Self> {
        let value: serde_json::Value = serde_json::from_slice(bytes).map_err(malformed)?;
        match value["jkz_handoff"].as_u64() {
            Some(version) if version > VERSION.into() => {
                return Err(Failure::no("a newer jkz sent it").hint("upgrade jkz"));
            }
            Some(_) => {}
            None => return Err(malformed("it names no format")),
        }
        let manifest = Self::deserialize(value).map_err(malformed)?;
        let mut seen = std::collections::BTreeSet::new();
        for file in &manifest.files {
            let is_id = |id: &String| is_hex(id) && [40, 64].contains(&id.len());
            if !is_safe(&file.path)
                || !seen.insert(&file.path)
                || ![file.mode, file.from_mode]
                    .iter()
                    .all(|mode| MODES.contains(mode))
                || !file.from.iter().all(is_id)
            {
                return Err(malformed(format_args!(
                    "{:?} is no file of a worktree",
                    jkz_proto::text::line(&file.path, 80)
                )));
            }
        }
        Ok(manifest)
    }
}

impl File {
    /// The new blob. Its part is taken off the start of `code`.
    pub fn apply(&self, old: &[u8], code: &mut &[u8]) -> Result<Vec<u8>> {
        let (mut new, mut next) = (Vec::new(), 0);
        let mut splice_all = || {
            for Splice { at, removed, added } in &self.splices {
                new.extend(old.get(next..*at)?);
                new.extend(code.split_off(..*added)?);
                next = at.checked_add(*removed)?;
            }
            old.get(next..).map(|rest| new.extend(rest))
        };
        splice_all().ok_or_else(|| malformed("a change does not fit its file"))?;
        Ok(new)
    }
}

#[test]
fn no_path_leads_out_of_the_worktree_or_into_git() {
    for path in [
        "../a",
        "/etc/passwd",
        ".git/hooks/x",
        "a/.GIT/config",
        ".g\u{200c}it/x",
        "GIT~1/x",
        ".git. /x",
        "",
        ".",
        "a/../b",
    ] {
        assert!(!is_safe(path), "{path}");
    }
    assert!(
        [".gitignore", "src/é.py", ".github/ci.yml"]
            .into_iter()
            .all(is_safe)
    );
}
