//! Refs and their logs, read from git's files. Git runs only for a repository that keeps them in a reftable.

use crate::Git;
use gix_hash::Kind;
use gix_ref::file::{Store, log};
use gix_ref::{FullName, Target};
use jkz_proto::names::text_to_name;
use jkz_proto::{CommitId, Context, Result};
use std::fs::{self, File};
use std::io::{self, ErrorKind, Read, Seek, SeekFrom};
use std::path::Path;

/// Git follows no longer a chain of symbolic refs.
const MOST_SYMBOLIC_REFS: usize = 5;

/// A row of a reflog.
pub struct Move {
    pub commit: CommitId,
    pub seconds: i64,
    /// The ref went there because that commit was made.
    pub is_commit: bool,
    /// The subject of the commit that it made, also by a merge, a pick or a revert.
    pub made: Option<String>,
}

impl Git {
    /// The id in `HEAD` or in a ref whose name starts with `refs/`. Any other word names nothing.
    ///
    /// Symbolic refs are followed. No object is read, so an annotated tag gives its own id.
    pub fn read_ref(&self, full_name: &str) -> Option<CommitId> {
        let name = parse_name(full_name)?;
        if self.has_reftable() {
            return self
                .call(&["show-ref", "--verify", "--hash", full_name])
                .commit()
                .ok();
        }
        self.follow(&self.dirs.own, name).1
    }

    pub(crate) fn has_reftable(&self) -> bool {
        self.dirs.common.join("reftable").is_dir()
    }

    /// The last ref in the chain that starts at `name`, and its id, in the worktree whose git directory is `own`.
    pub(crate) fn follow(&self, own: &Path, mut name: FullName) -> (FullName, Option<CommitId>) {
        for _ in 0..MOST_SYMBOLIC_REFS {
            match self.target_of(own, &name) {
                Some(Target::Symbolic(next)) => name = next,
                Some(Target::Object(id)) => return (name, CommitId::try_from(id.to_string()).ok()),
                None => break,
            }
        }
        (name, None)
    }

    fn target_of(&self, own: &Path, name: &FullName) -> Option<Target> {
        // Under `core.preferSymlinkRefs` HEAD is a link, which gix would follow and take for a detached HEAD.
        if name.as_bstr() == "HEAD"
            && let Ok(link) = fs::read_link(own.join("HEAD"))
            && let Some(branch) = parse_name(&jkz_proto::names::path_text(&link))
        {
            return Some(Target::Symbolic(branch));
        }
        // The settings name the hash, but they depend on HEAD and cost more than a second try. The wrong one fails.
        [Kind::Sha1, Kind::Sha256].into_iter().find_map(|hash| {
            let store = Store::for_linked_worktree(own.into(), self.dirs.common.clone(), hash);
            find_exactly(&store, name).ok()
        })?
    }

    /// Whether `git replace` has put another commit in this one's place.
    pub(crate) fn is_replaced(&self, commit: &str) -> bool {
        self.read_ref(&format!("refs/replace/{commit}")).is_some()
    }

    /// The commits that HEAD has been at since its reflog was `length` bytes long.
    pub fn visited_since(&self, length: u64) -> Vec<CommitId> {
        let moves = read_log(&self.dirs.own.join("logs/HEAD"), length).unwrap_or_default();
        moves.into_iter().map(|row| row.commit).collect()
    }

    /// The last moves of HEAD, newest first. There are none where git keeps no reflog in a file.
    pub fn last_moves(&self) -> Vec<Move> {
        const READ_BYTES: u64 = 8 << 10;
        let file = self.dirs.own.join("logs/HEAD");
        let length = fs::metadata(&file).map_or(0, |log| log.len());
        let mut moves = read_log(&file, length.saturating_sub(READ_BYTES)).unwrap_or_default();
        moves.reverse();
        moves
    }

    /// The commits of the stash, newest first.
    pub fn stashes(&self) -> Vec<CommitId> {
        self.read_stashes().unwrap_or_default()
    }

    pub(crate) fn read_stashes(&self) -> Result<Vec<CommitId>> {
        if self.has_reftable() {
            return self
                .call(&["rev-list", "-g", "--ignore-missing", "refs/stash", "--"])
                .commits();
        }
        match read_log(&self.dirs.common.join("logs/refs/stash"), 0) {
            Ok(moves) => Ok(moves.into_iter().rev().map(|row| row.commit).collect()),
            Err(cause) if cause.kind() == ErrorKind::NotFound => Ok(Vec::new()),
            Err(cause) => Err(cause).context("cannot read git's stash"),
        }
    }
}

/// A valid name has no `..` and no empty part, so its file is inside the git directory.
pub(crate) fn parse_name(name: &str) -> Option<FullName> {
    if name != "HEAD" && !name.starts_with("refs/") {
        return None;
    }
    FullName::try_from(bstr::BString::from(text_to_name(name))).ok()
}

/// `Store::try_find` would also take the name for a short one. And it opens the packed refs before it reads the loose
/// one, so it would miss a ref that `git pack-refs` moves in between.
fn find_exactly(store: &Store, name: &FullName) -> Result<Option<Target>> {
    const FAILED: &str = "cannot read git's refs";
    if let Some(loose) = store.try_find_loose(name).context(FAILED)?
        && loose.name == *name
    {
        return Ok(Some(loose.target));
    }
    let Some(packed) = store.open_packed_buffer().context(FAILED)? else {
        return Ok(None);
    };
    match packed.try_find(name).context(FAILED)? {
        Some(found) if found.name == name.as_ref() => Ok(Some(Target::Object(found.target()))),
        _ => Ok(None),
    }
}

fn made_by(message: &str) -> Option<String> {
    let (verb, subject) = message.split_once(": ")?;
    match verb.split(' ').next()? {
        "commit" | "cherry-pick" | "revert" => Some(subject.to_owned()),
        "merge" | "pull" if subject.starts_with("Merge made") => Some(verb.to_owned()),
        _ => None,
    }
}

/// The whole rows of a reflog from the byte `offset` on, oldest first.
fn read_log(file: &Path, offset: u64) -> io::Result<Vec<Move>> {
    let mut file = File::open(file)?;
    file.seek(SeekFrom::Start(offset))?;
    let mut bytes = Vec::new();
    file.read_to_end(&mut bytes)?;
    let moves = log::iter::forward(&bytes).flatten().filter_map(|row| {
        Some(Move {
            commit: CommitId::try_from(row.new_oid().to_string()).ok()?,
            seconds: row.signature.seconds(),
            is_commit: row.message.starts_with(b"commit"),
            made: made_by(&String::from_utf8_lossy(row.message)),
        })
    });
    Ok(moves.collect())
}
