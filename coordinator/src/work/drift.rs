//! What has changed since a snapshot, and which of its facts still hold.

use super::places::{resolve, sha256_of};
use crate::hub::Hub;
use jkz_git::{Git, Status};
use jkz_proto::Time;
use jkz_proto::event::File;
use jkz_proto::files::file_in;
use jkz_proto::limits::FRESH_DAYS;
use jkz_proto::record::{GitState, Snapshot, Uncommitted};
use jkz_proto::text::{count, line, ranges, short_hash, some_of};
use jkz_proto::time::{DAY, SECOND};
use jkz_proto::view::{ChangedFile, Commit, Drift, Fact, Load, Truth};
use std::collections::BTreeSet;

const COMMITS: usize = 10;
const OFFERED_FILES: usize = 12;
const CHANGED_FILES: usize = 500;

fn fact(what: impl Into<String>, status: Truth, detail: impl Into<String>) -> Fact {
    Fact { what: what.into(), status, detail: detail.into() }
}

/// Fills in the load's drift, warnings and kept paths, as seen from `worktree`.
pub fn check(hub: &Hub, snapshot: &Snapshot, worktree: &str, verbose: bool, load: &mut Load) {
    let age = Time::now().since(snapshot.saved_at);
    let mut drift = Drift { age_seconds: age / SECOND, ..Drift::default() };
    if age > FRESH_DAYS * DAY {
        load.warnings.push(format!("it was saved {} days ago, so much may have changed", age / DAY));
    }
    let mut changed = BTreeSet::new();
    let mut dirty = Vec::new();
    match (&snapshot.git, Git::at(worktree).and_then(|git| Some((git.status().ok()?, git)))) {
        (Some(saved), Some((status, git))) => {
            drift.branch.clone_from(&status.head.branch);
            drift.facts.push(check_branch(saved, &status, &mut load.warnings));
            let commit = check_commit(&git, saved, &status, verbose, &mut drift, &mut changed);
            if commit.status == Truth::Differs && drift.commit_count == 0 {
                load.warnings.push(format!("the saved {} {}", commit.what, commit.detail));
            }
            drift.facts.push(commit);
            dirty = status.dirty.into_iter().map(|dirty| dirty.path).collect();
            // Without the whole list of then, a file's absence from it says nothing.
            changed.extend(dirty.iter().filter(|_| saved.more == 0).cloned());
            for file in &saved.uncommitted {
                let fact = check_file(file, worktree, &snapshot.worktree, dirty.contains(&file.path));
                if fact.status == Truth::Differs {
                    changed.insert(file.path.clone())
                } else {
                    changed.remove(&file.path)
                };
                drift.facts.push(fact);
            }
        }
        _ => drift.facts.push(fact("branch and commit", Truth::Unverified, "there is no git state to compare")),
    }

    let offered = snapshot.kept.is_empty();
    let kept = if offered { &snapshot.edited[..snapshot.edited.len().min(OFFERED_FILES)] } else { &snapshot.kept };
    load.paths_to_keep = kept.iter().map(|kept| resolve(kept, &[worktree, &snapshot.worktree], offered)).collect();
    for place in &load.paths_to_keep {
        let lines = if place.lines.is_empty() { String::new() } else { format!(":{}", ranges(&place.lines)) };
        drift.facts.push(fact(format!("kept {}{lines}", place.path), place.status, place.notes.join("; ")));
    }
    let suspects = dirty.iter().chain(&changed).chain(snapshot.edited.iter().map(|kept| &kept.path));
    drift.facts.push(check_tests(snapshot, worktree, suspects.collect()));

    drift.files = hub.with(|state| {
        let by = |path: &str| {
            state
                .touched_since(&File::new(worktree, path), snapshot.saved_at)
                .iter()
                .map(|session| state.name_of(session))
                .collect()
        };
        changed.into_iter().take(CHANGED_FILES).map(|path| ChangedFile { by: by(&path), path }).collect()
    });
    load.drift = Some(drift);
}

fn check_branch(saved: &GitState, now: &Status, warnings: &mut Vec<String>) -> Fact {
    let name = |branch: &Option<String>| branch.clone().unwrap_or_else(|| "(detached)".into());
    let (then, now) = (name(&saved.branch), name(&now.head.branch));
    if saved.branch.is_none() && saved.commit.is_none() {
        return fact("branch", Truth::Unverified, "none was saved");
    }
    if then == now {
        return fact(format!("branch {then}"), Truth::Matches, "");
    }
    warnings.push(format!("it was saved on branch {then}, and this checkout is on {now}"));
    fact(format!("branch {then}"), Truth::Differs, format!("now {now}"))
}

fn check_commit(
    git: &Git,
    saved: &GitState,
    now: &Status,
    verbose: bool,
    drift: &mut Drift,
    changed: &mut BTreeSet<String>,
) -> Fact {
    let what = format!("commit {}", saved.commit.as_deref().map_or("(none)", short_hash));
    let (then, head) = match (&saved.commit, &now.head.commit) {
        (None, None) => return fact(what, Truth::Matches, "there is no commit yet"),
        (None, Some(_)) => return fact(what, Truth::Unverified, "none was saved"),
        (Some(then), Some(head)) if head.starts_with(then.as_str()) => return fact(what, Truth::Matches, ""),
        (Some(then), head) => (then, head.as_deref().unwrap_or("HEAD")),
    };
    let Ok(differences) = git.differences(then, head) else {
        return fact(what, Truth::Differs, "is not in this checkout's history: it is gone, or was never fetched");
    };
    changed.extend(differences.into_iter().map(|difference| difference.new.path));
    let log = git
        .call(&["log", "--left-right", "--no-show-signature", "--format=%m%h %s", &format!("{then}...{head}"), "--"])
        .lines()
        .unwrap_or_default();
    if log.iter().any(|row| row.starts_with('<')) {
        let holders = git
            .call(&["for-each-ref", "--format=%(refname:short)", "--contains", then, "refs/heads", "refs/remotes"])
            .lines()
            .unwrap_or_default();
        let why = if holders.is_empty() {
            "it was rebased, amended or dropped".into()
        } else {
            format!("it is unmerged, on {}", some_of(&holders, 3))
        };
        return fact(what, Truth::Differs, format!("is not in this checkout's history: {why}"));
    }
    let commits = log
        .iter()
        .filter_map(|row| row.get(1..)?.split_once(' '))
        .map(|(hash, subject)| Commit { hash: hash.into(), subject: line(subject, 100) });
    drift.commits = commits.take(if verbose { usize::MAX } else { COMMITS }).collect();
    drift.commit_count = log.len();
    fact(what, Truth::Differs, format!("HEAD is {} ahead", count(log.len(), "commit")))
}

fn check_file(file: &Uncommitted, worktree: &str, saved_in: &str, still_dirty: bool) -> Fact {
    let what = format!("uncommitted {}", file.path);
    let (Some(then), Some(now)) = (&file.sha256, sha256_of(worktree, &file.path)) else {
        return fact(what, Truth::Unverified, "its content was not recorded");
    };
    match *then == now {
        true => fact(what, Truth::Matches, if still_dirty { "" } else { "committed since" }),
        _ if saved_in != worktree && !saved_in.is_empty() && sha256_of(saved_in, &file.path).as_ref() == Some(then) => {
            fact(what, Truth::Differs, format!("that change is in {saved_in}, not here"))
        }
        _ if now.is_empty() => fact(what, Truth::Differs, "the file is gone"),
        _ if still_dirty => fact(what, Truth::Differs, "changed again"),
        _ => fact(what, Truth::Differs, "reverted, or changed and committed"),
    }
}

fn check_tests(snapshot: &Snapshot, worktree: &str, suspects: BTreeSet<&String>) -> Fact {
    let Some(test) = &snapshot.last_test else { return fact("last test run", Truth::Unverified, "none was seen") };
    // A pipe or a later command hides the tests' own exit code.
    let hidden = test.command.contains(['|', ';', '\n']) && !test.command.contains("pipefail");
    let outcome = if !test.ok {
        "failed"
    } else if hidden {
        "ran, outcome unknown"
    } else {
        "passed"
    };
    let what = format!("last test run (`{}` {outcome})", line(&test.command, 60));
    if snapshot.worktree != worktree {
        return fact(what, Truth::Unverified, "it ran in another checkout");
    }
    let changed_at = |path: &str| super::files::changed_at(&File::new(worktree, path)).time();
    let later: Vec<&String> =
        suspects.into_iter().filter(|path| changed_at(path) > test.at && !file_in(worktree, path).is_dir()).collect();
    match later.is_empty() {
        true => fact(what, Truth::Matches, "no file has changed since"),
        false => fact(what, Truth::Differs, format!("changed since: {}", some_of(&later, 5))),
    }
}
