//! Whether a chat's work is whole apart from other commits: the rules of `needs`, on three versions of each file.

use crate::lines::{AuthorId, Weave};
use crate::needs::{self, Need, Part};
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
    /// What only the others have, in words.
    pub lacking: Vec<String>,
}

pub fn complete_against(files: &[Sides], is_committed: &dyn Fn(&str) -> bool) -> Completed {
    let weaves: Vec<Weave> = files
        .iter()
        .map(|file| {
            Weave::clean(&file.base)
                .edited(&file.own, OWN)
                .edited(&file.all, OTHERS)
                .refined()
        })
        .collect();
    let lenders = BTreeSet::from([OTHERS]);
    let mut parts = Vec::new();
    for (file, weave) in files.iter().zip(&weaves) {
        let selection = weave.select(|author| author == OWN);
        // Where the others have changed the chat's own lines, the weave no longer has those.
        if selection.content() == file.own {
            let mut part = Part::new(&file.path, selection, &lenders);
            part.maker = (file.base.is_empty() && file.own.is_empty()).then_some(OTHERS);
            parts.push(part);
        }
    }
    let (needs, along) = needs::complete(&mut parts, is_committed);
    let mut completed = Completed::default();
    for part in BTreeSet::from_iter(along.iter().map(|one| one.part)) {
        completed
            .texts
            .push((parts[part].path.clone(), parts[part].selection.content()));
    }
    completed.imports = along.into_iter().filter_map(|one| one.name).collect();
    for Need { what, found_in, .. } in needs {
        let path = parts[found_in].path;
        completed.lacking.push(match what {
            Needed::Definition { name } => format!("`{name}` in {path}"),
            Needed::Resolution { .. } => continue,
            Needed::File => path.to_string(),
            _ => format!("other changes to {path}"),
        });
    }
    completed.lacking.dedup();
    completed
}
