//! Who is here: registering, listing and asking after chats, and the coordinator itself.

use super::{Outcome, Scene};
use crate::link;
use crate::render::{chats, who};
use jkz_proto::files::{path_text, resolve};
use jkz_proto::process::Process;
use jkz_proto::record::Resource;
use jkz_proto::request::Op;
use jkz_proto::view::{Chat, ChatRef, Cron, Detail, Health, Moment, Overview, Registered, Worktree};
use jkz_proto::{Failure, Result};
use serde_json::json;
use std::path::Path;
use std::time::{Duration, Instant};

pub fn register(scene: &Scene, pid: Option<i32>, issue: Option<u64>, description: Option<String>) -> Result<Outcome> {
    let unknown = |pid: i32| {
        Failure::usage(format!("no process has the id {pid}"))
            .hint("give the id of the chat's running process, or leave --pid out")
    };
    let process = pid.map(|pid| Process::find(pid).ok_or_else(|| unknown(pid))).transpose()?;
    let Registered { chat, owner } = scene.ask(Op::Register { process, issue, description })?;
    let text = match (&owner, issue) {
        (Some(owner), Some(issue)) => format!("Issue {issue} is held by {}, session {}.", who(owner), owner.session),
        (None, Some(issue)) => format!("{} is live and holds issue {issue}.", chat.name),
        _ => format!("{} is live.", chat.name),
    };
    Ok(Outcome::new(text, json!({ "chat": chat, "owner": owner })).no_if(owner.is_some()))
}

pub fn deregister(scene: &Scene) -> Result<Outcome> {
    let ended: Option<ChatRef> = scene.ask(Op::Deregister)?;
    let text = ended.as_ref().map_or("This chat was not registered.".into(), |chat| format!("{} has left.", chat.name));
    Ok(Outcome::new(text, json!({ "chat": ended })))
}

pub fn list(scene: &Scene, all: bool) -> Result<Outcome> {
    let chats: Vec<Chat> = scene.ask(Op::List { all })?;
    Ok(Outcome::new(chats::list(&chats), json!({ "chats": chats })))
}

pub fn show(scene: &Scene, chat: String) -> Result<Outcome> {
    let detail: Detail = scene.ask(Op::Show { chat })?;
    Ok(Outcome::new(chats::detail(&detail, 3), json!(detail)))
}

pub fn check_issue(scene: &Scene, issue: u64) -> Result<Outcome> {
    let owner: Option<ChatRef> = scene.ask(Op::Holder { resource: Resource::issue(issue) })?;
    let text = owner.as_ref().map_or(format!("No other chat holds issue {issue}."), |owner| {
        format!("Issue {issue} is held by {}, session {}.", who(owner), owner.session)
    });
    Ok(Outcome::new(text, json!({ "issue": issue, "owner": owner })).no_if(owner.is_some()))
}

/// Scripts delete a worktree on this command's no, so whatever goes wrong is a yes.
pub fn is_worktree_active(from: &Path, path: &Path) -> Outcome {
    let path = resolve(&resolve(from).join(path));
    let ask = || {
        let scene = Scene::new(if path.is_dir() { &path } else { from }, None)?;
        if scene.project.git.is_none() && !scene.project.state.is_dir() {
            return Err(Failure::new("it is in no project that jkz knows"));
        }
        scene.ask::<Vec<ChatRef>>(Op::ChatsIn {
            path: path_text(if path.is_dir() { &scene.project.worktree } else { &path }),
        })
    };
    match ask() {
        Ok(chats) if chats.is_empty() => {
            Outcome::new("not active", json!({ "active": false, "owner": null, "chats": [] })).no_if(true)
        }
        Ok(chats) => {
            let names: Vec<&str> = chats.iter().map(|chat| chat.name.as_str()).collect();
            Outcome::new(
                format!("active: {}", names.join(", ")),
                json!({ "active": true, "owner": chats[0], "chats": chats }),
            )
        }
        Err(failure) => Outcome::new(
            format!("active, for all jkz can tell: {}", failure.message),
            json!({ "active": true, "owner": null, "chats": [], "unknown": failure.message }),
        ),
    }
}

pub fn crons(scene: &Scene) -> Result<Outcome> {
    let crons: Vec<Cron> = scene.ask(Op::Crons)?;
    let text = if crons.is_empty() { "No chat here has a cron.".into() } else { chats::crons(&crons) };
    Ok(Outcome::new(text, json!({ "crons": crons })))
}

pub fn status(scene: &Scene, issue: Option<u64>) -> Result<Outcome> {
    if let Some(issue) = issue {
        let history: Vec<Moment> = scene.ask(Op::History { issue })?;
        return Ok(Outcome::new(chats::history(issue, &history), json!({ "issue": issue, "history": history })));
    }
    std::thread::scope(|scope| {
        let asking =
            scene.git().ok().map(|git| scope.spawn(move || crate::gh::report(&git.top, git.head().branch.as_deref())));
        let (overview, worktrees): (Overview, Vec<Worktree>) =
            (scene.ask(Op::Overview)?, scene.ask(Op::Worktrees { only_own: false })?);
        let report = asking.and_then(|asking| asking.join().ok()).unwrap_or_default();
        let mut json = json!(overview);
        (json["worktrees"], json["pull_requests"]) = (json!(worktrees), json!(report.pull_requests));
        Ok(Outcome::new(chats::status(&overview, &worktrees, &report), json))
    })
}

/// Starts no coordinator.
pub fn coordinator_status(scene: &Scene) -> Result<Outcome> {
    if !link::is_running(&scene.project) {
        return Ok(
            Outcome::new("No coordinator is running; the next command starts one.", json!({ "pid": null })).no_if(true)
        );
    }
    let health: Health = scene.ask(Op::Health)?;
    Ok(Outcome::new(
        format!("The coordinator is process {}, jkz {}, at {}.", health.pid, health.version, health.socket),
        json!(health),
    ))
}

pub fn stop_coordinator(scene: &Scene) -> Result<Outcome> {
    if !link::is_running(&scene.project) {
        return Ok(Outcome::new("No coordinator is running.", json!({ "pid": null })));
    }
    let pid = scene.ask::<Health>(Op::Stop)?.pid;
    // Its successor may take the lock at once, so it is this process that is waited for.
    let deadline = Instant::now() + Duration::from_secs(15);
    while Process::find(pid as i32).is_some() && Instant::now() < deadline {
        std::thread::sleep(Duration::from_millis(2));
    }
    Ok(Outcome::new(format!("Stopped the coordinator, process {pid}."), json!({ "pid": pid })))
}
