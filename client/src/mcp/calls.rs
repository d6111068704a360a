//! From a tool's name and arguments to an operation. Models write the arguments, so they are read kindly.

use crate::ops::{Outcome, Scene, checkpoints, claims, commit, handoff, portable, registry, worktrees};
use jkz_proto::body::Draft;
use jkz_proto::json::{strings, take, words};
use jkz_proto::request::{LoadOptions, RestoreMode, Target};
use jkz_proto::{Failure, Result};
use serde_json::Value;

struct Arguments(Value);

pub fn is_true(value: &Value) -> bool {
    *value == true || *value == "true"
}

impl Arguments {
    fn text(&self, name: &str) -> Option<String> {
        Some(words(&self.0[name])).filter(|text| !text.is_empty())
    }

    fn need(&self, name: &str) -> Result<String> {
        self.text(name)
            .ok_or_else(|| Failure::usage(format!("`{name}` is missing")).hint("call the tool again with it"))
    }

    fn flag(&self, name: &str) -> bool {
        is_true(&self.0[name])
    }

    /// A checkpoint, by `nth` or by the field `name`.
    fn checkpoint(&self, name: &str) -> Result<Target> {
        self.text("nth")
            .and_then(|nth| nth.parse().ok())
            .map_or_else(|| self.need(name).map(Target::Named), |nth| Ok(Target::Nth(nth)))
    }

    fn load_options(&self) -> LoadOptions {
        let (token, query) = (self.text("load_token"), self.text("query"));
        let [verbose, look_only, clear, force] =
            ["verbose", "no_restore", "clear", "force"].map(|name| self.flag(name));
        LoadOptions {
            search: token.is_none() && query.is_some(),
            target: token.or(query),
            saved_in: None,
            verbose,
            look_only,
            clear,
            force,
        }
    }
}

pub fn call(scene: &Scene, tool: &str, arguments: Value) -> Result<Outcome> {
    let mut given = Arguments(arguments);
    match tool {
        "save" => handoff::save(scene, Draft::read(given.0)?, false),
        "quit" => {
            let exit = is_true(&take(&mut given.0, &["exit"]));
            handoff::quit(scene, Draft::read(given.0)?, exit)
        }
        "load_handoff" => handoff::load(scene, given.load_options()),
        "load_project" => handoff::load_project(scene, given.need("dir")?.as_ref(), given.load_options()),
        "turn_page" => handoff::turns(scene, None, given.text("before"), given.text("turn")),
        "export" => portable::export(scene, given.text("token")),
        "look" => look(scene, &given),
        "checkpoint" => checkpoints::checkpoint(scene, given.text("name"), given.text("summary"), given.text("notes")),
        "claim" if given.flag("release") => {
            let kind = given.text("kind").map(|kind| claims::kind(&kind)).transpose().map_err(Failure::usage)?;
            claims::release(scene, kind, given.text("value").as_deref())
        }
        "claim" => claims::claim(
            scene,
            claims::kind(&given.need("kind")?).map_err(Failure::usage)?,
            given.text("value").as_deref(),
        ),
        "share" => claims::share(scene, given.need("text")?, given.text("to")),
        "restore" => match given.need("mode")?.as_str() {
            "code" => checkpoints::restore(scene, given.checkpoint("name")?, RestoreMode::Code, given.flag("force")),
            "branch" => {
                checkpoints::restore(scene, given.checkpoint("name")?, RestoreMode::Branch, given.flag("force"))
            }
            "undo" => checkpoints::restore(scene, Target::Undo, RestoreMode::Code, given.flag("force")),
            other => {
                Err(Failure::usage(format!("`{other}` is not a mode")).hint("the modes are code, branch and undo"))
            }
        },
        "recover" => checkpoints::recover(scene, given.text("path").as_deref()),
        "commit" => commit::commit(scene, &given.need("message")?, &strings(given.0["include"].take())),
        "new_chat" if given.flag("fork") => worktrees::fork(scene, given.text("slug").as_deref()),
        "new_chat" => worktrees::new_chat(scene, &given.need("slug")?, given.text("from")),
        _ => Err(Failure::usage(format!("jkz has no tool called `{tool}`"))),
    }
}

fn look(scene: &Scene, given: &Arguments) -> Result<Outcome> {
    let target = given.text("target");
    match given.need("at")?.as_str() {
        "chats" => registry::list(scene, target.is_some_and(|target| target.contains("all"))),
        "chat" => registry::show(scene, given.need("target")?),
        "status" => registry::status(
            scene,
            target.map(|issue| claims::issue_number(&issue)).transpose().map_err(Failure::usage)?,
        ),
        "crons" => registry::crons(scene),
        "who" => claims::who_changed(scene, &given.need("target")?),
        "diff" => commit::diff(scene, target),
        "conflicts" => claims::conflicts(scene),
        "snapshots" => handoff::snapshots(scene, target),
        "checkpoints" => checkpoints::list(scene),
        "checkpoint" => checkpoints::restore(scene, given.checkpoint("target")?, RestoreMode::Context, false),
        "checkpoint_diff" => checkpoints::restore(scene, given.checkpoint("target")?, RestoreMode::Diff, false),
        other => {
            Err(Failure::usage(format!("there is no view called `{other}`")).hint("the tool's description lists them"))
        }
    }
}
