//! `.claude/context.md`: the last save in a few lines, for a reader who has no jkz.

use super::Scene;
use crate::import::Origin;
use jkz_git::Git;
use jkz_proto::body::Body;
use jkz_proto::failure::Kind;
use jkz_proto::files::{append, inside, read_regular, replace};
use jkz_proto::limits::IMPORT_BYTES;
use jkz_proto::record::Snapshot;
use jkz_proto::request::{Import, Op};
use jkz_proto::text::fingerprint;
use jkz_proto::view::{Imported, Saved};
use jkz_proto::{Context, Failure, Result};
use std::io::Write;
use std::path::PathBuf;

const PATH: &str = ".claude/context.md";

/// The file, cleared for writing.
pub struct Writable {
    file: PathBuf,
    git: Option<Git>,
}

/// The first line of the file. Its checksum tells whether someone has edited the rest since.
fn stamp(token: &str, rest: &str) -> String {
    format!("<!-- jkz {token} {:016x}: rewritten at each save -->", fingerprint(rest.as_bytes()))
}

/// The token of the save that `text` was written for, if jkz wrote it and nobody has changed it.
fn token_of(text: &str) -> Option<&str> {
    let (first, rest) = text.split_once('\n')?;
    first.split(' ').nth(2).filter(|token| first == stamp(token, rest))
}

fn text_of(file: &std::path::Path) -> std::io::Result<String> {
    read_regular(file, IMPORT_BYTES as u64).map(|bytes| jkz_proto::json::decode(&bytes).replace("\r\n", "\n"))
}

/// The file's text, unless it only repeats a snapshot that is stored.
pub fn read(scene: &Scene) -> Option<String> {
    let text = text_of(&inside(&scene.project.worktree, PATH)?).ok().filter(|text| !text.trim().is_empty())?;
    let lacks = |token: &str| {
        scene
            .ask::<Snapshot>(Op::Snapshot { token: Some(token.to_owned()) })
            .is_err_and(|failure| failure.kind == Kind::No)
    };
    token_of(&text).is_none_or(lacks).then_some(text)
}

/// The file, if it repeats a snapshot that has been forgotten.
pub fn of_snapshot_gone(scene: &Scene) -> Option<PathBuf> {
    token_of(&read(scene)?)?;
    (!scene.git().is_ok_and(|git| git.is_tracked(PATH))).then(|| scene.project.worktree.join(PATH))
}

/// Decides whether the file may be replaced, and first keeps what someone else wrote in it as a snapshot.
pub fn prepare(scene: &Scene, export: bool) -> Result<Option<Writable>> {
    let left = |why: &dyn std::fmt::Display| Failure::new(format!("{PATH} is left as it is: {why}"));
    let top = &scene.project.worktree;
    let file =
        inside(top, PATH).filter(|_| !top.join(PATH).is_symlink()).ok_or_else(|| left(&"it is behind a link"))?;
    let git = scene.git().ok();
    let name = jkz_proto::files::path_text(file.strip_prefix(top).unwrap_or(&file));
    let tracked = git.as_ref().is_some_and(|git| git.is_tracked(&name));
    if tracked && !export {
        return Ok(None);
    }
    match text_of(&file) {
        Ok(text) if token_of(&text).is_none() && !text.trim().is_empty() => {
            let body = Body { summary: text, ..Body::default() };
            let snapshot = Box::new(Snapshot {
                saved_at: Origin::of(&file).modified,
                source: Some(PATH.into()),
                body,
                ..Snapshot::default()
            });
            let items = vec![Import::Snapshot { snapshot, turns: Vec::new(), dated: false }];
            scene.ask::<Vec<Imported>>(Op::Import { items, found: false }).map_err(|failure| left(&failure.message))?;
        }
        Err(cause) if cause.kind() != std::io::ErrorKind::NotFound => return Err(left(&cause)),
        _ => {}
    }
    Ok(Some(Writable { file, git: git.filter(|_| !tracked) }))
}

impl Writable {
    pub fn write(&self, saved: &Saved) -> Result<()> {
        let rest = crate::render::handoff::context_file(saved);
        let write = || {
            self.git.as_ref().map_or(Ok(()), |git| self.exclude(git))?;
            self.file.parent().map_or(Ok(()), std::fs::create_dir_all)?;
            replace(&self.file, format!("{}\n{rest}", stamp(&saved.snapshot.token, &rest)).as_bytes())
        };
        write().context(format_args!("cannot write {PATH}"))
    }

    fn exclude(&self, git: &Git) -> std::io::Result<()> {
        let (list, rule) = (
            git.dirs.common.join("info/exclude"),
            format!("/{}", self.file.strip_prefix(&git.top).unwrap_or(&self.file).display()),
        );
        let rules = String::from_utf8_lossy(&std::fs::read(&list).unwrap_or_default()).into_owned();
        if rules.lines().any(|line| line == rule) {
            return Ok(());
        }
        std::fs::create_dir_all(git.dirs.common.join("info"))?;
        let gap = if rules.is_empty() || rules.ends_with('\n') { "" } else { "\n" };
        append(&list)?.write_all(format!("{gap}{rule}\n").as_bytes())
    }
}
