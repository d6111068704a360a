//! Whether a chat's work is whole apart from other commits: the rules of `needs`, on three versions of each file.

use crate::lines::{AuthorId, Weave};
use crate::needs::{self, Part};
use jkz_proto::RepoPath;
use jkz_proto::reply::Needed;
use std::collections::BTreeSet;

const OWN: AuthorId = AuthorId(1);
const OTHERS: AuthorId = AuthorId(2);

/// A file without the chat's work, with it, and with everyone's.
pub struct Sides {
    pub path: RepoPath,
    pub base: Vec<u8>,
    pub own: Vec<u8>,
    pub all: Vec<u8>,
}

#[derive(Default)]
pub struct Completed {
    /// The files that got imports, and the names of those.
    pub texts: Vec<(RepoPath, Vec<u8>)>,
    pub imports: Vec<String>,
    /// The definitions that only the others have, each with its file.
    pub lacking: Vec<(String, RepoPath)>,
}

pub fn complete_against(files: &[Sides], is_committed: &dyn Fn(&str) -> bool) -> Completed {
    let weaves: Vec<Weave> = files
        .iter()
        .map(|file| {
            Weave::clean(&file.base)
                .edited(&file.own, OWN)
                .edited(&file.all, OTHERS)
        })
        .collect();
    let lenders = BTreeSet::from([OTHERS]);
    let mut parts = Vec::new();
    for (file, weave) in files.iter().zip(&weaves) {
        let selection = weave.select(|author| author == OWN);
        // Where the others have changed the chat's own lines, the weave no longer has those.
        let is_own = file.own != file.base && selection.content() == file.own;
        parts.push(Part {
            path: &file.path,
            weave,
            selection,
            lenders: &lenders,
            is_own,
            is_shared: file.own != file.all,
        });
    }
    let found = needs::complete(&mut parts, true, is_committed);
    let mut completed = Completed::default();
    for part in parts
        .iter()
        .filter(|part| found.along.iter().any(|(path, ..)| path == part.path))
    {
        completed
            .texts
            .push((part.path.clone(), part.selection.content()));
    }
    completed.imports = found.along.into_iter().map(|(_, name, _)| name).collect();
    for (_, what, found_in, _) in found.needs {
        if let Needed::Definition { name } = what {
            completed.lacking.push((name, found_in));
        }
    }
    completed
}
