//! What other subjects learn once a change is in its file's ledger.

use super::file::Record;
use super::neighbours::shown;
use super::{origins, places};
use crate::model::ownership::encoding::to_disk;
use crate::model::ownership::{Ledger, Step, TextsById, Version};
use crate::model::{continuing, interfaces, news};
use jkz_proto::SessionId;
use jkz_weave::lines::{AuthorId, diff, split};
use std::sync::Arc;

/// A journal keeps so many ranges of a chat's lines in one file.
const JOURNALED_RANGES: usize = 6;

impl Record<'_> {
    /// `steps` have been taken, from the text `before`.
    pub(super) fn follow_up<'s>(&self, mut before: &'s Arc<[u8]>, steps: &'s [Step]) {
        let Some(last) = steps.last() else { return };
        for (index, step) in steps.iter().enumerate() {
            let texts = [before, &step.content.bytes];
            before = &step.content.bytes;
            let share = self.hub.with(|state| {
                let session = state.ownership.authors.holder(step.by.author)?.clone();
                let lines = state
                    .ownership
                    .owners_of(self.file)
                    .remove(&session)
                    .map(|(lines, _)| lines);
                // A command that pulls or switches changes files too, and leaves its chat no lines there.
                if lines.is_some() || !step.by.inferred {
                    interfaces::note_change(state, self.file, step.by.author, texts);
                }
                Some((session, lines))
            });
            let Some((session, lines)) = share else {
                self.hub.with(|state| {
                    let suspects = state.ownership.authors.suspects(step.by.author).cloned();
                    for session in suspects.collect::<Vec<_>>() {
                        news::tell_of_trespass(state, &session, &self.file.path, false);
                    }
                });
                continue;
            };
            if !step.by.inferred {
                origins::note(self.hub, self.file, &session, texts, None);
            }
            let is_authors_last_step = steps[index + 1..]
                .iter()
                .all(|later| later.by.author != step.by.author);
            if is_authors_last_step && let Some(lines) = lines {
                if step.by.inferred {
                    origins::note(
                        self.hub,
                        self.file,
                        &session,
                        [texts[0], &last.content.bytes],
                        Some(&lines),
                    );
                }
                self.journal_change(last, &session, &lines);
            }
        }
    }

    /// Puts the chat's lines in the file in its journal, and tells its neighbours there.
    fn journal_change(&self, step: &Step, session: &SessionId, lines: &[(u32, u32)]) {
        let lines = &lines[..lines.len().min(JOURNALED_RANGES)];
        let mut kept = places::record(
            self.file.path.as_str(),
            &to_disk(&step.content.bytes),
            lines,
            &[],
        );
        if step.content.large {
            kept.sha256 = None;
        }
        self.hub.recall(session);
        self.hub.with(|state| {
            *state.journals.get_mut(session).edit_of(self.file) = kept;
            if let Some(at) = state.changed_at(session, self.file) {
                state
                    .chats
                    .change_work(session, |work| work.note_change(at));
            }
            news::tell_of_overlaps(state, self.file, session);
            super::dependence::note_change(state, session, self.file);
            if step.by.inferred {
                news::tell_of_trespass(state, session, &self.file.path, true);
            }
            let author = state.ownership.authors.of(session);
            if let Some(own) = state.ownership.calls.home_of(author, self.file).cloned() {
                news::tell_of_straying(state, session, &own, self.file);
            }
        });
    }

    /// The first lines of the last loss of `owner`. The ledger's newest texts are in `fresh`.
    pub(super) fn lost_lines(
        &self,
        ledger: &Ledger,
        fresh: &TextsById,
        owner: AuthorId,
    ) -> Vec<String> {
        let text = |version: &Version| {
            let known = version.text.as_ref().and_then(|id| fresh.get(id).cloned());
            known.or_else(|| self.text(version.text.as_ref()).ok()?)
        };
        let loss = ledger
            .losses
            .iter()
            .rfind(|loss| loss.owner.author == owner);
        let Some((without, with)) = loss.and_then(|loss| text(&loss.without).zip(text(&loss.with)))
        else {
            return Vec::new();
        };
        let (without, with) = (split(&without), split(&with));
        let added = diff(&without, &with)
            .into_iter()
            .flat_map(|hunk| with[hunk.new].to_vec());
        self.hub
            .reader(&self.file.worktree)
            .map_or(Vec::new(), |reader| shown(&reader, &self.file.path, added))
    }

    pub(super) fn note_continued(&self, by: AuthorId, ended: AuthorId) {
        self.hub.with(|state| {
            let [by, ended] =
                [by, ended].map(|author| state.ownership.authors.holder(author).cloned());
            if let Some((by, ended)) = by.zip(ended) {
                continuing::note(state, &by, &ended, &self.file.path);
            }
        });
    }
}
