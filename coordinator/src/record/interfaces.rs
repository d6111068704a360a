//! Parsing the queued changes, and the files of the chats that they may concern.

use super::changes::{record_all, record_of};
use crate::hub::Hub;
use crate::model::interfaces::{
    self, Queued, Unseen, UserFile, changes, is_crate_root, module_name, share_a_scope,
};
use crate::model::ownership::Opened;
use jkz_proto::{RepoFile, SessionId};
use jkz_weave::lines::AuthorId;
use jkz_weave::syntax::{Names, Signatures, has_grammar};
use memchr::memmem::find;
use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet};

/// So many of a chat's files are searched for uses.
const SEARCHED_FILES: usize = 200;

/// A file in which a chat has changes. It is parsed only once it is found to hold a name that has changed.
struct Work {
    file: RepoFile,
    author: AuthorId,
    known: Opened,
    parsed: OnceCell<Option<UserFile>>,
}

struct Comparison<'a> {
    hub: &'a Hub,
    work: BTreeMap<SessionId, Vec<Work>>,
}

pub fn compare_queued(hub: &Hub) {
    record_all(hub);
    let mut comparison = Comparison {
        hub,
        work: BTreeMap::new(),
    };
    for edit in hub.with(|state| state.interfaces.take_queue()) {
        // The chat may have just written a use of something as it read it earlier.
        for unseen in hub.with(|state| {
            state
                .interfaces
                .unseen_by(&edit.by)
                .cloned()
                .collect::<Vec<_>>()
        }) {
            comparison.tell_if_used(&unseen, &edit.by);
        }
        comparison.compare(edit);
    }
}

fn differs_beyond_spacing(Queued { before, after, .. }: &Queued) -> bool {
    let is_solid = |byte: &&u8| !byte.is_ascii_whitespace();
    !before
        .iter()
        .filter(is_solid)
        .eq(after.iter().filter(is_solid))
}

impl Comparison<'_> {
    fn compare(&mut self, edit: Queued) {
        let (hub, file) = (self.hub, &edit.file);
        if edit.before.is_empty() || !differs_beyond_spacing(&edit) {
            return;
        }
        let (others, readers, by) = hub.with(|state| {
            let mut others = state.chats.live_in(&file.worktree);
            others.retain(|other| *other != edit.by);
            let readers: BTreeSet<SessionId> = others
                .iter()
                .filter(|other| state.journals.get(other).has_read(file))
                .cloned()
                .collect();
            (others, readers, state.owner_ref(&edit.by, file))
        });
        let may_use = |work: &Work| {
            share_a_scope(&work.file.path, &file.path)
                || is_crate_root(&file.path)
                || find(&work.known.present, module_name(&file.path).as_bytes()).is_some()
        };
        if readers.is_empty()
            && !others
                .iter()
                .any(|other| self.work_of(other).iter().any(may_use))
        {
            return;
        }
        let parse = |text: &[u8]| Signatures::of(file.path.as_str(), text);
        let Some((before, after)) = parse(&edit.before).zip(parse(&edit.after)) else {
            return;
        };
        if after.has_errors && !before.has_errors {
            return hub.with(|state| state.interfaces.hold(edit));
        }
        for changed in changes(&file.path, &before, &after) {
            if changed.is_compatible
                || hub.with(|state| interfaces::supersede(state, file, &changed))
            {
                continue;
            }
            let unseen = Unseen {
                file: file.clone(),
                by: by.clone(),
                changed,
                readers: readers.clone(),
            };
            others
                .iter()
                .for_each(|other| self.tell_if_used(&unseen, other));
            hub.with(|state| state.interfaces.remember(unseen));
        }
    }

    fn work_of(&mut self, session: &SessionId) -> &[Work] {
        let hub = self.hub;
        self.work.entry(session.clone()).or_insert_with(|| {
            let (author, files): (AuthorId, Vec<RepoFile>) = hub.with(|state| {
                let files = state
                    .ownership
                    .files_of(session)
                    .filter(|file| has_grammar(file.path.as_str()));
                (
                    state.ownership.authors.of(session),
                    files.take(SEARCHED_FILES).cloned().collect(),
                )
            });
            let open = |file: RepoFile| {
                let known = record_of(hub, &file).open().ok()??;
                Some(Work {
                    file,
                    author,
                    known,
                    parsed: OnceCell::new(),
                })
            };
            files.into_iter().filter_map(open).collect()
        })
    }

    fn tell_if_used(&mut self, unseen: &Unseen, user: &SessionId) {
        let has_read = unseen.readers.contains(user);
        let mut here = self
            .work_of(user)
            .iter()
            .filter(|work| work.file.worktree == unseen.file.worktree);
        let used_at = here.find_map(|work| {
            let text = &work.known.present;
            find(text, unseen.changed.change.name.as_bytes())?;
            let at = work
                .parsed
                .get_or_init(|| work.parse())
                .as_ref()?
                .use_of(&unseen.changed, has_read)?;
            Some((
                work.file.path.clone(),
                memchr::memchr_iter(b'\n', &text[..at]).count() as u32 + 1,
            ))
        });
        if let Some(used_at) = used_at {
            self.hub
                .with(|state| interfaces::tell(state, unseen, user, used_at));
        }
    }
}

impl Work {
    fn parse(&self) -> Option<UserFile> {
        let names = Names::of(self.file.path.as_str(), &self.known.present)?;
        Some(UserFile {
            path: self.file.path.clone(),
            names,
            added: self.known.weave().added_by(self.author),
        })
    }
}
