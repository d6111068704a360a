//! Judging an edit or a shell command against other chats' uncommitted work.

use super::{checkpoint, edits, files, refs, scan};
use crate::hub::Hub;
use crate::lines::Owner;
use crate::state::{State, file_key};
use jkz_git::{Dirty, Form, Git};
use jkz_proto::Result;
use jkz_proto::event::{Action, Change, Effect, Event, File, Scope};
use jkz_proto::files::{path_text, resolve, text_path};
use jkz_proto::project::Project;
use jkz_proto::record::Checkpoint;
use jkz_proto::settings::{Guard, Settings};
use jkz_proto::text::{fingerprint, slug};
use jkz_proto::view::{Harm, HarmKind, Level, Objection};
use std::collections::{BTreeMap, BTreeSet};
use std::time::Instant;

/// A file up to this size is read while the hook's connection is being served.
pub const QUICK_BYTES: u64 = 256 << 10;

/// Whether an edit could harm another chat. Nearly always it plainly cannot, and no more is done.
pub fn edit_needs_judging(hub: &Hub, session: &str, file: &File, change: &Change) -> bool {
    let (contested, guarded, settled_as) = hub.with(|state| {
        let queued = || state.edits.iter().filter(|edit| edit.file == *file);
        let claimed = state.claims_on(&file.path).iter().any(|(holder, _)| holder != session);
        let stat = state.ledgers.get(&file_key(file)).and_then(|ledger| ledger.stat).filter(|_| queued().count() == 0);
        (claimed || queued().any(|edit| edit.session != session), state.guarded_lines(file, session), stat)
    });
    let lies_clear_of = |lines: Vec<(u32, u32)>| {
        let Change::Replace { old, all: false, .. } = change else { return false };
        let known = files::look(file, QUICK_BYTES).filter(|content| !content.large && content.stat == settled_as);
        known.and_then(|content| lines_of(old, &content.bytes)).is_some_and(|(first, last)| {
            lines.iter().all(|&(from, to)| last.saturating_add(1) < from || to.saturating_add(1) < first)
        })
    };
    contested || guarded.is_some_and(|lines| !lies_clear_of(lines))
}

/// The first and the last line that replacing `text` can change. None for a file that is not counted in lines.
fn lines_of(text: &str, content: &[u8]) -> Option<(u32, u32)> {
    let whole = (!content.contains(&0)).then(|| files::as_text(content))?;
    let first = whole[..whole.find(text)?].matches('\n').count() as u32 + 1;
    Some((first, first + text.matches('\n').count() as u32))
}

pub fn judge_edit(hub: &Hub, event: &Event, file: &File, change: &Change) -> Result<Option<Objection>> {
    let session = &event.session;
    let mut harms: Vec<Harm> = hub.with(|state| {
        let claims = state.claims_on(&file.path).into_iter().filter(|(holder, _)| holder != session);
        claims
            .map(|(holder, pattern)| Harm {
                to: state.chat_ref(&holder),
                kind: HarmKind::Claimed(pattern),
                paths: vec![file.path.clone()],
            })
            .collect()
    });
    if let Some(git) = Git::at(&file.worktree).filter(|_| harms.is_empty()) {
        let mut tracker = edits::tracker(hub);
        if hub.with(|state| state.ledgers.contains_key(&file_key(file))) {
            scan::check_file(hub, &mut tracker, &git, file, session)?;
        }
        let Some(opened) = tracker.open(hub, &git, file) else { return Ok(None) };
        drop(tracker);
        let Some(after) = predict(change, &files::as_text(&opened.present)) else { return Ok(None) };
        let after = files::as_bytes(&after, &opened.present);
        let damage = opened
            .weave()?
            .apply(&after, Owner { hand: hub.with(|state| state.hand_of(session)), inferred: false }, &[])
            .damage;
        hub.with(|state| {
            for hit in damage {
                if let Some(other) =
                    state.holder(hit.owner.hand).filter(|other| other != session && state.is_protected(other))
                {
                    harms.push(Harm {
                        to: state.chat_ref(other),
                        kind: HarmKind::Replace(hit.lines),
                        paths: vec![file.path.clone()],
                    });
                }
            }
        });
    }
    Ok(object(hub, event, &format!("{file:?} {change:?}"), None, harms))
}

/// The text that `change` would leave. For a notebook cell, that is the text without the cell.
fn predict(change: &Change, text: &str) -> Option<String> {
    let Change::Cell { id } = change else { return change.apply(text) };
    let lines: Vec<&str> = text.split_inclusive('\n').collect();
    let indent = |line: &str| line.len() - line.trim_start().len();
    let at = lines.iter().position(|line| line.trim().trim_end_matches(',') == format!(r#""id": "{id}""#))?;
    let outside = |line: &&str| indent(line) < indent(lines[at]);
    let (start, end) = (lines[..at].iter().rposition(outside)?, at + lines[at..].iter().position(outside)?);
    Some([&lines[..=start], &lines[end..]].concat().concat())
}

/// What is to be done about these harms, by the setting and by whether this very call was refused before.
fn object(hub: &Hub, event: &Event, call: &str, command: Option<String>, harms: Vec<Harm>) -> Option<Objection> {
    if harms.is_empty() {
        return None;
    }
    let guard = Settings::load(&text_path(&event.worktree)).guard;
    hub.with(|state| {
        let first = state.journal(&event.session).first_time(&format!("refused {}", fingerprint(call.as_bytes())));
        let level = match guard {
            Guard::Block if first => Level::Refuse,
            Guard::Block => Level::Ask,
            Guard::Warn if first => Level::Warn,
            Guard::Warn | Guard::Off => return None,
        };
        if level == Level::Refuse {
            state.close_windows(&event.session, Some(&event.agent));
            state.announce("refused", &event.session, command.as_deref().unwrap_or(&harms[0].paths.join(", ")));
        }
        Some(Objection { level, command, harms })
    })
}

/// What a shell command would do.
#[derive(Default)]
pub struct Judgement {
    pub objection: Option<Objection>,
    /// Worktrees in which it would discard or hide uncommitted work, each with the words that do it.
    pub endangered: BTreeMap<String, String>,
}

pub fn judge_command(hub: &Hub, event: &Event, command: &str, effects: &[Effect]) -> Judgement {
    let (mut judgement, mut harms, mut words) = (Judgement::default(), Vec::new(), None);
    for effect in effects {
        let found = weigh(hub, event, effect, &mut judgement.endangered)
            .inspect_err(|cause| crate::log(cause))
            .unwrap_or_default();
        if effect.certain && !found.is_empty() {
            words.get_or_insert_with(|| effect.words.clone());
            harms.extend(found);
        }
    }
    judgement.objection = object(hub, event, command, words, harms);
    if judgement.objection.as_ref().is_some_and(|objection| objection.level == Level::Refuse) {
        judgement.endangered.clear();
    }
    judgement
}

fn weigh(hub: &Hub, event: &Event, effect: &Effect, endangered: &mut BTreeMap<String, String>) -> Result<Vec<Harm>> {
    let (session, dir) = (&event.session, resolve(&text_path(&effect.dir)));
    let harm = |state: &State, to: &str, kind: &HarmKind, paths: Vec<String>| Harm {
        to: state.chat_ref(to),
        kind: kind.clone(),
        paths,
    };
    if effect.action == Action::RemoveWorktree {
        let Some(git) = Git::at(&event.worktree) else { return Ok(Vec::new()) };
        let mut harms = Vec::new();
        for worktree in git.worktrees()?.into_iter().filter(|found| text_path(&found.path).starts_with(&dir)) {
            let whole = Effect {
                dir: worktree.path.clone(),
                action: Action::Discard(Scope::All),
                paths: Vec::new(),
                ..effect.clone()
            };
            let mut found = weigh(hub, event, &whole, endangered)?;
            hub.with(|state| {
                let working = state
                    .live_in(&worktree.path)
                    .into_iter()
                    .filter(|other| other != session && found.iter().all(|harm| harm.to.session != *other));
                let working: Vec<Harm> = working
                    .map(|other| harm(state, &other, &HarmKind::RemoveWorktree, vec![worktree.path.clone()]))
                    .collect();
                found.extend(working);
            });
            harms.extend(found);
        }
        return Ok(harms);
    }
    let project = Project::repository(&dir).filter(|project| project.state == hub.project.state && dir.is_dir());
    let Some(git) = project.as_ref().and_then(Git::of) else { return Ok(Vec::new()) };
    let worktree = path_text(&git.top);
    let (scope, kind) = match &effect.action {
        Action::Discard(scope) => (*scope, HarmKind::Discard),
        Action::Stash(scope) => (*scope, HarmKind::Hide),
        Action::Stage(scope) | Action::Commit(scope) => (*scope, HarmKind::Commit),
        Action::Switch(target) if git.head().branch.as_ref() != Some(target) => {
            return Ok(hub.with(|state| {
                let others = state.live_in(&worktree).into_iter().filter(|other| other != session);
                others.map(|other| harm(state, &other, &HarmKind::Switch, state.files_of(&other))).collect()
            }));
        }
        Action::TakeStash(which) => return Ok(stash_harms(hub, &git, session, which.as_deref())),
        Action::Switch(_) | Action::RemoveWorktree => return Ok(Vec::new()),
    };
    let alone = hub.with(|state| state.live_count() <= 1 && state.files_by_chat().keys().all(|owner| owner == session));
    if alone && kind == HarmKind::Commit {
        return Ok(Vec::new());
    }

    let status = git.status_by(|call| call.dir(&dir).args(&["--"]).args(&effect.paths))?;
    let reached: BTreeSet<String> =
        status.dirty.into_iter().filter(|dirty| reaches(scope, dirty)).map(|dirty| dirty.path).collect();
    if !reached.is_empty() && kind != HarmKind::Commit {
        endangered.entry(worktree.clone()).or_insert_with(|| effect.words.clone());
    }
    if !alone {
        scan::check_paths(hub, &git, &worktree, reached.iter().map(String::as_str))?;
    }
    let stash = (kind == HarmKind::Hide).then(|| git.stashes());
    Ok(hub.with(|state| {
        let mut victims: BTreeMap<String, Vec<String>> = BTreeMap::new();
        for path in &reached {
            state
                .neighbours_in(&File::new(&worktree, path), session)
                .into_iter()
                .for_each(|other| victims.entry(other).or_default().push(path.clone()));
        }
        if let Some(before) = stash {
            let hands = std::iter::once(session).chain(victims.keys()).map(|owner| state.hand_of(owner)).collect();
            state.note_stash(session, &event.agent, before, hands);
        }
        victims.into_iter().map(|(other, paths)| harm(state, &other, &kind, paths)).collect()
    }))
}

fn reaches(scope: Scope, dirty: &Dirty) -> bool {
    match scope {
        Scope::Staged => dirty.is_staged(),
        Scope::Unstaged => dirty.differs_on_disk() && !dirty.is_untracked(),
        Scope::Tracked => !dirty.is_untracked(),
        Scope::Untracked => dirty.is_untracked(),
        Scope::All => true,
    }
}

/// The harm of popping or dropping a stash, or all of them. Whoever made a stash may take it again.
fn stash_harms(hub: &Hub, git: &Git, session: &str, which: Option<&str>) -> Vec<Harm> {
    refs::note_stashes(hub);
    let commits = which.map_or_else(|| git.stashes(), |name| git.commit_of(name).into_iter().collect());
    let mut harms = Vec::new();
    for commit in commits {
        let owners = hub.with(|state| {
            let owners: Vec<&str> =
                state.stashes.get(&commit).into_iter().flatten().filter_map(|hand| state.holder(*hand)).collect();
            let others = owners.iter().filter(|owner| !owners.contains(&session) && state.is_protected(owner));
            others.map(|owner| state.chat_ref(owner)).collect::<Vec<_>>()
        });
        for to in owners {
            let files = git.differences(&format!("{commit}^1"), &commit).unwrap_or_default();
            harms.push(Harm {
                to,
                kind: HarmKind::TakeStash,
                paths: files.into_iter().map(|difference| difference.new.path).collect(),
            });
        }
    }
    harms
}

/// Takes a checkpoint of each endangered worktree. The command starts at `deadline` whether this is done or not.
pub fn checkpoint_first(
    hub: &Hub,
    session: &str,
    endangered: BTreeMap<String, String>,
    deadline: Instant,
) -> Result<()> {
    for (worktree, words) in endangered {
        let git = super::require_git(&worktree)?;
        let name = checkpoint::stamped(&format!("pre-{}", slug(&words, if words.starts_with("git") { 2 } else { 1 })));
        let blank = checkpoint::blank(hub, session, &worktree, name);
        let capture = git.capture(Form::Raw, &[])?;
        checkpoint::automatic(
            hub,
            &git,
            &capture,
            Checkpoint { summary: format!("Before `{words}`"), incomplete: Instant::now() > deadline, ..blank },
        )?;
    }
    Ok(())
}
