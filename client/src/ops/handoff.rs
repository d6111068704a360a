//! Save, quit and load.

use super::{Outcome, Scene, context_file, portable};
use crate::import::Found;
use crate::render::{handoff, load as shown};
use jkz_proto::body::Draft;
use jkz_proto::limits::LOAD_CHARS;
use jkz_proto::request::{AfterSave, LoadOptions, Op};
use jkz_proto::view::{Load, Saved, SnapshotRef, TurnPage, Worktree};
use jkz_proto::{Failure, Result};
use serde_json::json;
use std::path::Path;

fn store(scene: &Scene, draft: Draft, then: AfterSave, export: bool) -> Result<(Saved, Vec<String>)> {
    let mut warnings = Vec::new();
    let (saved, prepared) = std::thread::scope(|scope| {
        let preparing = scope.spawn(|| context_file::prepare(scene, export));
        (scene.ask::<Saved>(Op::Save { draft: Box::new(draft), then }), preparing.join().unwrap_or(Ok(None)))
    });
    let saved = saved?;
    let writable = prepared.inspect_err(|failure| warnings.push(failure.message.clone())).unwrap_or_default();
    if saved.anonymous {
        warnings.push("no chat is known here, so this is saved as `anonymous`; --session names one".into());
    }
    if let Some(Err(failure)) = writable.map(|file| file.write(&saved)) {
        warnings.push(format!("the save is stored, but {}", failure.message));
    }
    Ok((saved, warnings))
}

pub fn save(scene: &Scene, draft: Draft, export: bool) -> Result<Outcome> {
    let (Saved { snapshot, .. }, warnings) = store(scene, draft, AfterSave::Stay, export)?;
    let stored = |failure: Failure| Failure {
        message: format!("saved as {}, but {}", snapshot.token, failure.message),
        ..failure
    };
    let exported = export.then(|| portable::write_export(scene, &snapshot)).transpose().map_err(stored)?;
    let json = json!({ "token": snapshot.token, "session": snapshot.session, "saved_at": snapshot.saved_at, "exported": exported });
    Ok(Outcome { warnings, ..Outcome::new(handoff::saved(&snapshot, exported.as_deref()), json) })
}

pub fn quit(scene: &Scene, mut draft: Draft, exit: bool) -> Result<Outcome> {
    let report = scene.git().map(|git| crate::gh::report(&git.top, git.head().branch.as_deref())).unwrap_or_default();
    let own = report.pull_requests.iter().find(|request| request.own);
    // Only a save that says something new takes it along; else the last could never be reused.
    if let Some(own) = own.filter(|_| draft.body != Default::default()) {
        draft.body.keep_unknown("pull request", handoff::pull_request(own).into());
    }
    let (saved, mut warnings) = store(scene, draft, if exit { AfterSave::Exit } else { AfterSave::Quit }, false)?;
    if exit && !saved.exiting {
        warnings.push("this chat's process is not known, so --exit cannot end it".into());
    }
    let worktree = scene.ask::<Vec<Worktree>>(Op::Worktrees { only_own: true }).unwrap_or_default().pop();
    let snapshot = &saved.snapshot;
    let json = json!({
        "token": snapshot.token,
        "reused": saved.reused,
        "crons": snapshot.crons,
        "background": snapshot.body.background,
        "uncommitted": snapshot.git.iter().flat_map(|git| &git.uncommitted).map(|file| &file.path).collect::<Vec<_>>(),
        "pull_requests": report.pull_requests,
        "warnings": report.warnings,
        "worktree": worktree,
    });
    Ok(Outcome { warnings, ..Outcome::new(handoff::quit(&saved, &report, worktree.as_ref()), json) })
}

/// Like [`load`], where the target may also be the folder of another project or worktree.
pub fn load_anywhere(scene: &Scene, options: LoadOptions) -> Result<Outcome> {
    let typed = options.target.as_deref().unwrap_or_default();
    let dir = scene.cwd.join(typed);
    let other = Scene::new(&dir, scene.caller.session.clone()).ok().filter(|_| !typed.is_empty());
    match other.filter(|other| {
        typed.contains('/') || typed.starts_with('.') || other.project.worktree != scene.project.worktree
    }) {
        Some(other) if other.project.state != scene.project.state => {
            load_project(scene, &dir, LoadOptions { target: None, ..options })
        }
        Some(other) if other.project.worktree == other.cwd => {
            load(scene, LoadOptions { target: None, saved_in: Some(other.caller.worktree), ..options })
        }
        _ => load(scene, options),
    }
}

/// Reads another project's snapshot, and takes nothing over.
pub fn load_project(scene: &Scene, dir: &Path, options: LoadOptions) -> Result<Outcome> {
    let other = Scene::new(&scene.cwd.join(dir), Some(String::new()))?;
    let mut outcome = load(&other, LoadOptions { look_only: true, clear: false, ..options })?;
    let dir = crate::shell::shell_word(&other.caller.worktree);
    outcome.text = format!(
        "From another project, {dir}. Its paths are relative to that, and `jkz -C {dir} load TOKEN` reads its other snapshots.\n{}",
        outcome.text
    );
    Ok(outcome)
}

pub fn load(scene: &Scene, options: LoadOptions) -> Result<Outcome> {
    let mut warnings = portable::offer(scene, Found::saves_in(&scene.project.worktree));
    let verbose = options.verbose;
    let mut load: Load = scene.ask(Op::Load(options))?;
    load.warnings.append(&mut warnings);
    let mut json = json!(load);
    if load.snapshot.is_some() || !load.candidates.is_empty() {
        let text = shown::load(&load, if verbose { usize::MAX } else { LOAD_CHARS });
        return Ok(Outcome::new(text, json).no_if(!load.candidates.is_empty()));
    }
    let context = context_file::read(scene);
    json["context"] = json!(context);
    let nothing =
        "There is no snapshot to load here. `/jkz:save` in a chat, or `jkz save \"a note\"` here, makes a snapshot.";
    let text = context.as_deref().map_or(nothing.into(), shown::context_file);
    Ok(Outcome { warnings: load.warnings, ..Outcome::new(text, json).no_if(context.is_none()) })
}

pub fn snapshots(scene: &Scene, words: Option<String>) -> Result<Outcome> {
    let warnings = portable::offer(scene, Found::saves_in(&scene.project.worktree));
    let searched = words.is_some();
    let snapshots: Vec<SnapshotRef> = scene.ask(Op::Snapshots { words })?;
    let text = match snapshots.is_empty() {
        true if searched => "No snapshot has all of those words.".into(),
        true => "There are no snapshots yet; `jkz save` makes one.".into(),
        false => handoff::snapshots(&snapshots),
    };
    Ok(Outcome {
        warnings,
        ..Outcome::new(text, json!({ "snapshots": snapshots })).no_if(searched && snapshots.is_empty())
    })
}

pub fn turns(scene: &Scene, token: Option<String>, before: Option<String>, only: Option<String>) -> Result<Outcome> {
    let page: TurnPage = scene.ask(Op::Turns { token, before, only })?;
    Ok(Outcome::new(handoff::turn_page(&page), json!(page)))
}

pub fn forget(scene: &Scene, what: String) -> Result<Outcome> {
    let gone: Vec<String> = scene.ask(Op::Forget { what })?;
    if let Some(file) = context_file::of_snapshot_gone(scene) {
        let _ = std::fs::remove_file(file);
    }
    Ok(Outcome::new(format!("Forgot {}.", gone.join(" and ")), json!({ "forgotten": gone })))
}
