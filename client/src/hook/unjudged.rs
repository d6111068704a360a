//! What is said of a call that the guard could not judge. One that destroys work waits for the user; any other goes on.

use super::notices::UNCHECKED;
use crate::hosts::host::{Answer, Permission};
use jkz_proto::event::{Action, Effect, Event, EventKind, Scope};
use jkz_proto::names::text_path;
use jkz_system::project::Project;
use jkz_system::rebuilt::{self, Folder};
use jkz_system::settings::{Guard, Settings};

const ASK: &str = "jkz could not check this command, which may destroy uncommitted work; `jkz doctor` shows what is wrong. Allow it anyway?";
const DENY: &str = "jkz stopped this command: it may destroy uncommitted work, and could not be checked. Try it again. If this stays so, tell the user, who can run it in a terminal; `jkz doctor` shows what is wrong.";

/// Whether an effect of the call, as far as those are known, destroys anything.
pub fn destroys(event: &Event) -> bool {
    let EventKind::WillRun { effects, .. } = &event.what else {
        return false;
    };
    effects
        .iter()
        .any(|effect| effect.action.destroys() && has_anything_at_stake(effect))
}

fn has_anything_at_stake(effect: &Effect) -> bool {
    let dir = text_path(&effect.dir);
    let is_at_stake = |spec: &String| {
        let name = spec
            .trim_start_matches(":(literal)")
            .trim_start_matches(":(glob)");
        let path = dir.join(text_path(name));
        let is_output = rebuilt::is_file(name)
            || (path.is_dir() && rebuilt::folder(&path) == Folder::Installed);
        !is_output && (!spec.starts_with(":(literal)") || path.symlink_metadata().is_ok())
    };
    let names_files = matches!(
        effect.action,
        Action::Overwrite(_) | Action::Discard(Scope::All)
    );
    match effect.action {
        Action::RemoveWorktree => dir.join(".git").exists(),
        _ => {
            Project::repository(&dir).is_some()
                && (!names_files || effect.paths.is_empty() || effect.paths.iter().any(is_at_stake))
        }
    }
}

pub fn answer(event: &Event, destroys: bool) -> Answer {
    let mut answer = Answer::default();
    if !destroys || Settings::load(&event.worktree.on_disk()).guard != Guard::Block {
        answer.to_model.push(UNCHECKED.into());
    } else if event.host.can.ask {
        answer.permission = Some((Permission::Ask, ASK.into()));
    } else {
        answer.permission = Some((Permission::Deny, DENY.into()));
    }
    answer
}
