//! Taking a handoff from the remote: its reasoning as an import, and its code as the loading chat's changes.

use super::format::{File, Manifest, malformed};
use super::remote::{ID_DIGITS, Item, RemoteHandoffs};
use crate::context::Context;
use crate::handoffs::found;
use crate::words::clashes::clash_rows;
use crate::words::phrases::{ago, section};
use jkz_proto::names::name_to_text;
use jkz_proto::record::{Fetched, Snapshot};
use jkz_proto::reply::Arriving;
use jkz_proto::request::{self, ImportItem};
use jkz_proto::text::{line, short_hash};
use jkz_proto::{Failure, FileMode, RepoPath, Result, Token};
use jkz_system::files::inside;

const EARLIER_HANDOFFS: usize = 4;

/// The handoff that a token or a full name means, as last fetched. Of one that was sent several times, the last.
pub fn find(remote_handoffs: &RemoteHandoffs, name: &str) -> Result<Option<Item>> {
    Ok(sendings(remote_handoffs, name)?.into_iter().next())
}

pub fn sendings(remote_handoffs: &RemoteHandoffs, name: &str) -> Result<Vec<Item>> {
    let stem = name
        .rsplit_once('-')
        .filter(|(_, id)| id.len() == ID_DIGITS)
        .map(|(token, _)| token);
    let mut items = Vec::new();
    for token in stem
        .into_iter()
        .chain([name])
        .filter_map(|token| Token::parse(token).ok())
    {
        items.extend(remote_handoffs.list(Some(&token))?.0);
    }
    items.retain(|item| item.token.as_str() == name || item.full_name() == name);
    if items
        .iter()
        .any(|item| (&item.machine, item.saved_at) != (&items[0].machine, items[0].saved_at))
    {
        let row = |item: &Item| {
            format!(
                "{} (from {}, {})",
                item.full_name(),
                item.machine,
                ago(item.saved_at)
            )
        };
        let heading = format!(
            "{} has several handoffs with that token",
            remote_handoffs.remote
        );
        return Err(
            Failure::no(section(&heading, items.iter().map(row)).to_string())
                .hint("give the full name of one"),
        );
    }
    Ok(items)
}

/// Stores it here, and returns its token here.
pub fn import(context: &Context, remote_handoffs: &RemoteHandoffs, item: &Item) -> Result<String> {
    let manifest = remote_handoffs.manifest(item).map_err(|failure| Failure {
        message: remote_handoffs.skipped(&item.ref_name(), &failure.message),
        ..failure
    })?;
    let fetched = Fetched {
        remote: remote_handoffs.remote.clone(),
        name: item.full_name(),
        lineage: manifest.lineage,
        files: manifest
            .files
            .iter()
            .map(|file| file.path.clone())
            .collect(),
    };
    let snapshot = Snapshot {
        token: Some(item.token.clone()),
        source: Some(format!(
            "{}, sent by {} from {}",
            remote_handoffs.remote, item.author, item.machine
        )),
        fetched: Some(fetched),
        session: None,
        parent: None,
        ..manifest.snapshot
    };
    let imported = found::send(
        context,
        vec![ImportItem::Snapshot {
            snapshot: Box::new(snapshot),
            turns: manifest.turns,
            dated: true,
        }],
        false,
    )?;
    Ok(imported
        .into_iter()
        .next()
        .map(|one| one.id)
        .unwrap_or_default())
}

/// Merges its changes into the checkout, all of them or none. Returns the files that changed.
pub fn merge_code(
    context: &Context,
    remote_handoffs: &RemoteHandoffs,
    item: &Item,
) -> Result<Vec<RepoPath>> {
    let (manifest, code, reader) = (
        remote_handoffs.manifest(item)?,
        remote_handoffs.code(item)?,
        &remote_handoffs.reader,
    );
    let lacking = || {
        manifest.files.iter().find(|file| {
            file.from
                .as_ref()
                .is_some_and(|id| reader.blob(id).is_err())
        })
    };
    if lacking().is_some() {
        remote_handoffs.fetch_branches()?;
    }
    if let Some(file) = lacking() {
        let commit = manifest
            .snapshot
            .git
            .as_ref()
            .and_then(|git| git.commit.as_deref())
            .unwrap_or_default();
        let message = format!(
            "nothing has changed, since this clone lacks the version of {} that the changes build on",
            line(&file.path, 200)
        );
        return Err(Failure::no(message).hint(format!(
            "push the commit {} from {}, pull it here (a shallow clone needs `git fetch --unshallow`), and repeat this",
            line(short_hash(commit), 12),
            item.machine
        )));
    }
    let mut rest = &code[..];
    let mut files: Vec<Arriving> = manifest
        .files
        .iter()
        .map(|file| arriving(context, remote_handoffs, file, &mut rest))
        .collect::<Result<_>>()?;

    add_earlier_versions(remote_handoffs, &manifest, &mut files);

    let report = context.operate(request::Adopt { files })?;
    if !report.clashes.is_empty() {
        let message = section(
            "nothing has changed, since its code conflicts with these lines here",
            clash_rows(&report.clashes),
        );
        return Err(Failure::no(message.to_string()).hint(format!(
            "take it into a worktree of its own: `jkz new-chat handoff --from {}`, and load it with --code in a chat there. `jkz land` later brings its commits here",
            line(
                manifest
                    .snapshot
                    .git
                    .as_ref()
                    .and_then(|git| git.commit.as_deref())
                    .filter(|id| jkz_proto::text::is_hex(id))
                    .map_or("HEAD", short_hash),
                12
            )
        )));
    }
    Ok(report.paths())
}

/// Its sender went on from the code of earlier handoffs, which may still be here as it was sent.
fn add_earlier_versions(
    remote_handoffs: &RemoteHandoffs,
    manifest: &Manifest,
    files: &mut Vec<Arriving>,
) {
    let tokens = manifest
        .lineage
        .iter()
        .rev()
        .take(EARLIER_HANDOFFS)
        .flat_map(|forebear| &forebear.token);
    let items = tokens.flat_map(|token| remote_handoffs.list(Some(token)).unwrap_or_default().0);
    for item in items.filter(|item| item.was_merged_on(&manifest.machine)) {
        let (Ok(earlier), Ok(code)) =
            (remote_handoffs.manifest(&item), remote_handoffs.code(&item))
        else {
            continue;
        };
        let mut rest = &code[..];
        for old in &earlier.files {
            let Ok(text) = changed(remote_handoffs, old, &mut rest) else {
                break;
            };
            // A file that no longer comes has been put back as it was, unless it has been committed.
            let is_missing = !manifest.files.is_empty()
                && files.iter().all(|file| file.path.as_str() != old.path);
            let is_dropped = is_missing
                && underneath(remote_handoffs, manifest, &old.path).as_ref() == Some(&old.from);
            if is_dropped
                && old.mode.exists()
                && let Ok(path) = RepoPath::parse(&old.path)
            {
                files.push(Arriving {
                    path,
                    before: old.from.clone(),
                    after: old.from.clone(),
                    mode: old.from_mode,
                    earlier: Vec::new(),
                });
            }
            let same = files.iter_mut().find(|file| {
                file.path.as_str() == old.path
                    && file.before == old.from
                    && old.mode != FileMode::Absent
            });
            same.into_iter()
                .for_each(|file| file.earlier.extend(remote_handoffs.reader.store(&text)));
        }
    }
}

/// The blob that the sender's commit has at `path`. None if that commit is not to be had.
fn underneath(
    remote_handoffs: &RemoteHandoffs,
    manifest: &Manifest,
    path: &str,
) -> Option<Option<String>> {
    let commit = manifest
        .snapshot
        .git
        .as_ref()?
        .commit
        .as_ref()
        .filter(|commit| jkz_proto::text::is_hex(commit))?;
    let look = || remote_handoffs.reader.entry(commit, path);
    Some(
        look()
            .or_else(|_| remote_handoffs.fetch_branches().and_then(|()| look()))
            .ok()?
            .map(|entry| entry.id),
    )
}

fn changed(remote_handoffs: &RemoteHandoffs, file: &File, code: &mut &[u8]) -> Result<Vec<u8>> {
    file.apply(
        &file
            .from
            .as_ref()
            .map_or(Ok(Vec::new()), |id| remote_handoffs.reader.blob(id))?,
        code,
    )
}

fn arriving(
    context: &Context,
    remote_handoffs: &RemoteHandoffs,
    file: &File,
    code: &mut &[u8],
) -> Result<Arriving> {
    let (reader, path) = (&remote_handoffs.reader, RepoPath::parse(&file.path)?);
    let new = changed(remote_handoffs, file, code)?;
    let (top, place) = (
        &reader.git().top,
        context.caller.worktree.file(path.clone()).on_disk(),
    );
    let folder = place.parent().unwrap_or(top);
    let is_here = context
        .project
        .locate(folder)
        .is_some_and(|found| found.worktree == context.caller.worktree);
    let leads_in = |target: std::path::PathBuf| {
        inside(top, target)
            .is_some_and(|real| real.components().all(|part| part.as_os_str() != ".git"))
    };
    if !is_here || (file.mode == FileMode::Link && !leads_in(folder.join(name_to_text(&new)))) {
        return Err(malformed(format_args!(
            "{} leads out of this worktree",
            line(&file.path, 200)
        )));
    }
    if reader.staged(&file.path)?.is_none() && reader.is_ignored(&file.path)? {
        return Err(Failure::no(format!(
            "nothing has changed, since its code has {}, which git ignores here",
            line(&file.path, 200)
        ))
        .hint("load it without --code, or stop ignoring that file"));
    }
    // Whether it is executable here stays, unless the sender changed that.
    let here = jkz_git::disk::mode_of(jkz_git::disk::inspect(top, &file.path).as_ref());
    let keeps_mode = file.mode == file.from_mode
        && [file.mode, here]
            .iter()
            .all(|mode| [FileMode::File, FileMode::Executable].contains(mode));
    let mode = if keeps_mode { here } else { file.mode };
    let after = (file.mode != FileMode::Absent)
        .then(|| reader.store(&new))
        .transpose()?;
    Ok(Arriving {
        path,
        before: file.from.clone(),
        after,
        mode,
        earlier: Vec::new(),
    })
}
