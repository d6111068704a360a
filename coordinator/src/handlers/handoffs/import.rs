//! Taking in what the client has read from other tools' files. None of it is trusted.

use crate::checkpoints;
use crate::hub::{Hub, RequestContext};
use crate::model::client::Label;
use crate::model::drafting;
use crate::model::handoffs::TurnOwner;
use crate::record::places::sha256;
use crate::store::copies::Copies;
use crate::sync::lock;
use jkz_proto::names::{path_text, text_path};
use jkz_proto::record::{Checkpoint, GitState, Kept, Snapshot, SnapshotKind, Turn};
use jkz_proto::reply::{Imported, ImportedKind};
use jkz_proto::request::{Answer, Import, ImportItem};
use jkz_proto::text::{is_hex, line};
use jkz_proto::{ChatName, Result, SessionId, Time, Token, WorktreePath};
use jkz_system::files::{inside, is_plain_relative};
use jkz_system::redact;

/// How many paths of one list are taken, and how many places in one file.
const PATHS: usize = 200;

impl Answer<Import> for RequestContext<'_> {
    fn answer(&self, Import { items, found }: Import) -> Result<Vec<Imported>> {
        let importer = Importer {
            hub: self.hub,
            worktree: &self.caller.worktree,
            found,
        };
        let _saving = lock(&self.hub.saving);
        let mut imported = Vec::new();
        for item in items {
            imported.push(match item {
                ImportItem::Snapshot {
                    snapshot,
                    turns,
                    dated,
                } => importer.snapshot(*snapshot, turns, dated)?,
                ImportItem::Checkpoint(checkpoint) => importer.checkpoint(*checkpoint)?,
            });
        }
        if imported.iter().any(|item| item.new) {
            self.hub.commit()?;
        }
        Ok(imported)
    }
}

struct Importer<'a> {
    hub: &'a Hub,
    worktree: &'a WorktreePath,
    /// The items lay in the project and were not named, so one that has been forgotten stays away.
    found: bool,
}

/// The key of the row that remembers an import, even once it is forgotten.
fn mark_key(content: &impl serde::Serialize) -> String {
    format!(
        "imported/{}",
        sha256(&serde_json::to_vec(content).unwrap_or_default())
    )
}

fn is_name(text: &str) -> bool {
    let plain = |c: char| (c.is_alphanumeric() && !c.is_uppercase()) || "-_".contains(c);
    (3..=128).contains(&text.len()) && !text.starts_with('-') && text.chars().all(plain)
}

/// Whether `path` stays in the worktree once links are resolved. An absolute one that does is made relative.
fn confine(path: &mut String, worktree: &WorktreePath) -> bool {
    if let Ok(within) = text_path(path).strip_prefix(worktree.on_disk()) {
        *path = path_text(within);
    }
    is_plain_relative(path) && inside(&worktree.on_disk(), text_path(path)).is_some()
}

fn distrust(git: &mut Option<GitState>, worktree: &WorktreePath) {
    let Some(git) = git else { return };
    git.commit
        .take_if(|commit| !is_hex(commit) || !(4..=64).contains(&commit.len()));
    git.branch = git.branch.as_deref().map(|branch| line(branch, 200));
    let listed = git.uncommitted.len();
    git.uncommitted.truncate(PATHS);
    git.uncommitted
        .retain_mut(|file| confine(&mut file.path, worktree));
    git.more = git.more.saturating_add(listed - git.uncommitted.len());
    for file in &mut git.uncommitted {
        file.sha256
            .take_if(|hash| !hash.is_empty() && !is_hex(hash));
    }
}

/// Returns how many of `places` were left out.
fn distrust_places(places: &mut Vec<Kept>, worktree: &WorktreePath) -> usize {
    let listed = places.len();
    places.truncate(PATHS);
    places.retain_mut(|kept| confine(&mut kept.path, worktree));
    for kept in places.iter_mut() {
        kept.sha256.take_if(|hash| !is_hex(hash));
        kept.anchors.truncate(PATHS);
        for anchor in &mut kept.anchors {
            anchor.lines = anchor
                .lines
                .map(|(one, other)| (one.min(other).max(1), one.max(other).max(1)));
            if !is_hex(&anchor.marks) {
                anchor.marks.clear();
            }
        }
    }
    listed - places.len()
}

impl Importer<'_> {
    fn snapshot(&self, mut snapshot: Snapshot, turns: Vec<Turn>, dated: bool) -> Result<Imported> {
        // The body may be large, and is redacted where it lies.
        let mut body = std::mem::take(&mut snapshot.body);
        let name = snapshot
            .fetched
            .as_ref()
            .map(|fetched| fetched.name.clone());
        redact::record(&mut snapshot);
        snapshot
            .fetched
            .iter_mut()
            .zip(name)
            .for_each(|(fetched, name)| fetched.name = name);
        jkz_system::redact::body(&mut body);
        snapshot.body = body;
        // A file's own time changes with every checkout, and its name with every copy, so neither tells two apart.
        // Nor does what is left of it in one worktree or another.
        let Snapshot {
            saved_at,
            session,
            goal,
            body,
            git,
            crons,
            ..
        } = &snapshot;
        let session = session.as_ref().map_or("", SessionId::as_str);
        let mark = match &snapshot.fetched {
            Some(fetched) => mark_key(&(&fetched.remote, &fetched.name)),
            None => mark_key(&(dated.then_some(saved_at), session, goal, body, git, crons)),
        };
        let mut snapshot = Snapshot {
            turns: turns.len() as u32,
            ..self.distrusted(snapshot)
        };

        let known = self.known_as(&snapshot, &mark);
        let new = known.is_none();
        let token = match known {
            Some(token) => token,
            None => self.store(&mut snapshot, turns)?,
        };
        if new || !self.hub.store.has(&mark) {
            self.hub.store.put(mark, &token);
        }
        Ok(Imported {
            preview: snapshot.headline(),
            id: token.to_string(),
            kind: ImportedKind::Snapshot,
            new,
        })
    }

    fn distrusted(&self, mut snapshot: Snapshot) -> Snapshot {
        let worktree = self.worktree;
        distrust(&mut snapshot.git, worktree);
        snapshot.body.paths_to_keep.truncate(PATHS);
        snapshot
            .body
            .paths_to_keep
            .retain_mut(|kept| confine(&mut kept.path, worktree));
        let count = distrust_places(&mut snapshot.kept, worktree)
            + distrust_places(&mut snapshot.edited, worktree);
        if count > 0 {
            let why = (self.hub.client.label)(&Label::PathsLeftOut { count, most: PATHS });
            snapshot.body.keep_unknown("left out on import", why.into());
        }
        let chat = snapshot
            .chat
            .as_ref()
            .and_then(|name| ChatName::from_title(name.as_str()));
        Snapshot {
            kind: SnapshotKind::Imported,
            worktree: None,
            claims: Vec::new(),
            chat,
            ..snapshot
        }
    }

    /// The token of this handoff, if it was exported from here or has been imported before.
    fn known_as(&self, snapshot: &Snapshot, mark: &str) -> Option<Token> {
        let marked: Option<Token> = self.hub.store.get(mark);
        self.hub.with(|state| {
            let listing = snapshot
                .token
                .as_ref()
                .and_then(|token| state.handoffs.listing(token));
            match listing {
                Some(own)
                    if own.brief.saved_at == snapshot.saved_at && snapshot.fetched.is_none() =>
                {
                    Some(own.brief.token.clone())
                }
                _ => marked.filter(|token| self.found || state.handoffs.listing(token).is_some()),
            }
        })
    }

    fn store(&self, snapshot: &mut Snapshot, turns: Vec<Turn>) -> Result<Token> {
        let hub = self.hub;
        // A time in the future would keep it the newest.
        snapshot.saved_at = snapshot.saved_at.min(Time::now());
        let token = hub.with(|state| {
            let handoffs = &state.handoffs;
            let is_import = |token: &Token| {
                handoffs
                    .listing(token)
                    .is_some_and(|listing| listing.brief.kind == SnapshotKind::Imported)
            };
            snapshot.parent.take_if(|parent| !is_import(parent));
            let full_name = snapshot
                .fetched
                .as_ref()
                .and_then(|fetched| Token::parse(&fetched.name).ok());
            let is_free =
                |token: &Token| is_name(token.as_str()) && handoffs.listing(token).is_none();
            snapshot.token = snapshot
                .token
                .take()
                .into_iter()
                .chain(full_name)
                .find(is_free);
            snapshot
                .token
                .clone()
                .unwrap_or_else(|| handoffs.give_token(snapshot))
        });
        Copies::of_saves(&hub.project).write(token.as_str(), snapshot)?;
        for (number, mut turn) in (1..).zip(turns) {
            redact::record(&mut turn);
            hub.store
                .put(TurnOwner::Import(token.clone()).key(number), &turn);
        }
        hub.with(|state| drafting::store(state, &token, snapshot, false));
        Ok(token)
    }

    fn checkpoint(&self, mut checkpoint: Checkpoint) -> Result<Imported> {
        let hub = self.hub;
        redact::record(&mut checkpoint);
        // Names may repeat, so with no id it takes more to tell two apart.
        let rest = checkpoint.id.is_empty().then_some((
            &checkpoint.summary,
            &checkpoint.notes,
            &checkpoint.git,
        ));
        let mark = mark_key(&(&checkpoint.id, &checkpoint.name, rest));
        let preview = line(&checkpoint.name, 100);
        if let Some(id) = hub
            .store
            .get::<String>(&mark)
            .filter(|id| self.found || checkpoints::exists(hub, id))
        {
            return Ok(Imported {
                id,
                kind: ImportedKind::Checkpoint,
                preview,
                new: false,
            });
        }
        distrust(&mut checkpoint.git, self.worktree);
        if !is_name(&checkpoint.id) || checkpoints::exists(hub, &checkpoint.id) {
            checkpoint.id = checkpoints::new_id();
        }
        let (created_at, worktree) = (
            checkpoint.created_at.min(Time::now()),
            Some(self.worktree.clone()),
        );
        let checkpoint = Checkpoint {
            created_at,
            worktree,
            files: None,
            token: None,
            undo: None,
            ..checkpoint
        };
        checkpoints::record(hub, &checkpoint, None)?;
        hub.store.put(mark, &checkpoint.id);
        Ok(Imported {
            id: checkpoint.id,
            kind: ImportedKind::Checkpoint,
            preview,
            new: true,
        })
    }
}
