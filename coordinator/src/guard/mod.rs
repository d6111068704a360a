//! The guard: judging an edit or a shell command against other chats' uncommitted work.
//!
//! A verdict takes memory, the files in question and git's index. While the files are watched, it starts no git.

mod agents;
mod checkpoint;
mod command;
mod edit;
mod irreplaceable;
mod reach;
mod rules;
mod staged;
mod targets;
mod under_review;
mod users_changes;

pub use checkpoint::checkpoint_first;
pub use irreplaceable::is_made_by;
pub use targets::reached_by;

use crate::hub::Hub;
use edit::Against;
use jkz_proto::event::{Action, Effect, Event, EventKind};
use jkz_proto::reply::{Harm, Objection, Unjudged};
use jkz_proto::{RepoPath, Result};
use jkz_system::settings::{Guard, Settings};

/// What a call would do to other chats.
#[derive(Default)]
pub struct Finding {
    /// The words of the first harmful part of a shell command.
    command: Option<String>,
    harms: Vec<Harm>,
    irreplaceable: Vec<RepoPath>,
    is_unread: bool,
}

impl Finding {
    fn is_empty(&self) -> bool {
        self.harms.is_empty() && self.irreplaceable.is_empty() && !self.is_unread
    }
}

/// The fast path, which runs on the loop and reads at most a small file. None in the rare case that more is needed.
pub fn judge_at_once(hub: &Hub, event: &Event) -> Option<Finding> {
    let mut finding = Finding::default();
    match &event.what {
        EventKind::WillEdit { edits } => {
            for edit in edits {
                if agents::share(hub, event, &edit.file)
                    || irreplaceable::is_overwritten_by(hub, &event.session, edit)
                {
                    return None;
                }
                finding
                    .harms
                    .extend(edit::harms_at_once(hub, &event.session, edit)?);
            }
        }
        EventKind::WillRun { effects, .. } if effects.iter().any(Effect::needs_a_verdict) => {
            return None;
        }
        _ => {}
    }
    Some(finding)
}

/// A part of the call that cannot be judged is an error only if no other part is found harmful.
pub fn judge(hub: &Hub, event: &Event) -> Result<Finding> {
    let (mut finding, mut failure) = (Finding::default(), None);
    let mut add = |words: Option<&String>, harms: Result<Vec<Harm>>| match harms {
        Ok(harms) => {
            if finding.harms.is_empty() {
                finding.command = words.cloned();
            }
            finding.harms.extend(harms);
        }
        Err(cause) => failure = Some(cause),
    };
    match &event.what {
        EventKind::WillEdit { edits } => {
            for edit in edits {
                add(None, edit::harms(hub, &event.session, edit, Against::Live));
                add(None, Ok(agents::edit_harms(hub, event, edit)));
            }
        }
        EventKind::WillRun { effects, .. } => {
            for effect in effects.iter().filter(|effect| effect.needs_a_verdict()) {
                add(Some(&effect.words), command::harms(hub, event, effect));
            }
        }
        _ => {}
    }
    if let (true, EventKind::WillEdit { edits }) = (finding.harms.is_empty(), &event.what) {
        let overwriting = edits
            .iter()
            .filter(|edit| irreplaceable::is_overwritten_by(hub, &event.session, edit));
        finding.irreplaceable = overwriting.map(|edit| edit.file.path.clone()).collect();
    }
    if let (true, EventKind::WillRun { effects, .. }) = (finding.harms.is_empty(), &event.what) {
        finding.is_unread = effects.iter().any(|effect| effect.action == Action::Unread);
        finding.command = effects.last().map(|effect| effect.words.clone());
        for effect in effects {
            finding.irreplaceable = irreplaceable::destroyed_by(hub, event, effects, effect)?;
            if !finding.irreplaceable.is_empty() {
                finding.command = Some(effect.words.clone());
                break;
            }
        }
    }
    match failure {
        Some(failure) if finding.is_empty() => Err(failure),
        _ => Ok(finding),
    }
}

/// What to do about a finding. Only an objection that the hook will get may be decided, since it counts as a first refusal.
pub fn decide(hub: &Hub, event: &Event, finding: Finding) -> Option<Objection> {
    if finding.is_empty() {
        return None;
    }
    let setting = setting(event);
    hub.with(|state| rules::object(state, event, setting, finding))
}

/// The chat hears that its call went unjudged, unless the user has turned the guard off.
pub fn report_unjudged(event: &Event, why: Unjudged) -> Option<Unjudged> {
    (setting(event) != Guard::Off).then_some(why)
}

fn setting(event: &Event) -> Guard {
    Settings::load(&event.worktree.on_disk()).guard
}
