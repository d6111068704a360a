//! Whose command changed a file. What a command says that it writes outweighs its merely having run.

use super::{PATIENCE, Phase, SPANS_WITH_FILES, Span, SpanKind, Spans};
use crate::model::ownership::Suspect;
use crate::model::stamp::Stamp;
use jkz_proto::{RepoFile, WorktreePath};
use jkz_weave::lines::AuthorId;
use std::collections::BTreeSet;
use std::sync::Arc;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Cause {
    Chat(AuthorId),
    Nobody,
    /// Too early to say.
    Unsettled,
}

/// What to do about a call that may or may not be running.
#[derive(Clone, Copy, PartialEq)]
pub enum PendingCallPolicy {
    /// For background work. As `Wait`, and a file that a running command says it writes is left until that ends.
    Postpone,
    /// Leave the change unsettled until that call reports, or its turn ends.
    Wait,
    /// Likewise, unless a command that is known to have run can have made the change.
    Outweigh,
    /// The answer is needed now: take that call not to be running.
    Dismiss,
}

/// A running command that may be writing a file.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Writer {
    Possible,
    /// It says that it writes the file, and its end will be reported.
    Declared,
}

/// What a command says of itself.
#[derive(Clone, Default)]
pub struct Declared {
    pub command: Arc<str>,
    /// The files, folders and patterns that it writes.
    pub writes: Vec<RepoFile>,
    /// It does nothing but run tests, or wait.
    pub only_tests: bool,
}

impl Span {
    fn writes(&self, file: &RepoFile) -> bool {
        let covers = |named: &RepoFile| {
            file.path.is_under(&named.path)
                || jkz_git::wildcard_matches(named.path.as_str(), file.path.as_str())
        };
        self.declared
            .writes
            .iter()
            .any(|named| named.worktree == file.worktree && covers(named))
    }

    /// How strongly it counts as the cause of a change to the file.
    fn weight(&self, file: &RepoFile) -> u8 {
        if self.writes(file) {
            2
        } else {
            u8::from(!self.declared.only_tests)
        }
    }
}

impl Spans {
    /// The spans that hold this time.
    pub(super) fn holding(&self, at: Stamp) -> impl Iterator<Item = &Span> {
        // They end in order, give or take the difference between two clocks and an event that was spooled.
        let recent = self
            .past
            .iter()
            .rev()
            .take_while(move |span| span.end >= Some(at.plus_millis(-PATIENCE)));
        recent.chain(&self.open).filter(move |span| span.holds(at))
    }

    /// Whose command changed `file` at this time. `current` gives the id with which an author's chat writes now.
    pub fn cause(
        &self,
        file: &RepoFile,
        at: Stamp,
        policy: PendingCallPolicy,
        current: impl Fn(AuthorId) -> AuthorId,
    ) -> Cause {
        let mut able: Vec<&Span> = self
            .holding(at)
            .filter(|span| span.reaches(&file.worktree))
            .collect();
        able.retain(|span| {
            span.weight(file) > 0
                && (policy != PendingCallPolicy::Dismiss || span.phase != Phase::InDoubt)
        });
        let (mut running, unsure): (Vec<&Span>, Vec<&Span>) = able
            .into_iter()
            .partition(|span| span.phase == Phase::Running);
        let Some(most) = running.iter().map(|span| span.weight(file)).max() else {
            return if unsure.is_empty() {
                Cause::Nobody
            } else {
                Cause::Unsettled
            };
        };
        running.retain(|span| span.weight(file) == most);
        let authors: BTreeSet<AuthorId> = running.iter().map(|span| current(span.author)).collect();
        let author = current(running[0].author);
        let is_rival = |span: &&Span| current(span.author) != author && span.weight(file) >= most;
        if author == AuthorId::NOBODY || authors.len() > 1 {
            Cause::Nobody
        } else if matches!(
            policy,
            PendingCallPolicy::Postpone | PendingCallPolicy::Wait
        ) && unsure.iter().any(is_rival)
        {
            Cause::Unsettled
        } else {
            Cause::Chat(author)
        }
    }

    /// The commands that ran as `file` last changed, `at`. Then also those that say they write it and that ended since
    /// it was `recorded`, while one of the first ran: no scan can have told their changes apart. Their authors follow.
    pub fn suspects(
        &self,
        file: &RepoFile,
        recorded: Option<Stamp>,
        at: Stamp,
    ) -> (Vec<Suspect>, Vec<AuthorId>) {
        let is_able = |span: &&Span| {
            span.kind == SpanKind::Command
                && span.phase == Phase::Running
                && span.reaches(&file.worktree)
        };
        let mut able: Vec<&Span> = self.holding(at).filter(is_able).collect();
        let since = able
            .iter()
            .map(|span| span.start)
            .min()
            .unwrap_or(at)
            .max(recorded.unwrap_or_default());
        if able.iter().any(|span| span.weight(file) > 0) {
            able.retain(|span| span.weight(file) > 0);
        }
        let is_unrecorded = |span: &&Span| {
            span.end.is_some_and(|end| since < end && end < at) && recorded < Some(span.start)
        };
        let earlier: Vec<&Span> = self
            .past
            .iter()
            .rev()
            .take(SPANS_WITH_FILES)
            .filter(is_unrecorded)
            .filter(|span| span.writes(file))
            .collect();
        let suspect = |span: &&Span| Suspect {
            author: span.author,
            command: span.declared.command.clone(),
        };
        (
            able.iter().chain(&earlier).map(suspect).collect(),
            earlier.iter().map(|span| span.author).collect(),
        )
    }

    /// The likeliest of the commands that can have changed `file` at this time, and have yet to end.
    pub fn running_writer(&self, file: &RepoFile, at: Stamp) -> Option<Writer> {
        let is_able = |span: &&Span| {
            span.kind == SpanKind::Command
                && span.holds(at)
                && span.reaches(&file.worktree)
                && span.weight(file) > 0
        };
        let will_report = |span: &Span| span.phase == Phase::Running && !span.may_end_unseen;
        let writer = |span: &Span| {
            if span.writes(file) && will_report(span) {
                Writer::Declared
            } else {
                Writer::Possible
            }
        };
        self.open.iter().filter(is_able).map(writer).max()
    }

    /// What the last commands in this worktree say that they write.
    pub fn declared_lately(&self, worktree: &WorktreePath) -> Vec<RepoFile> {
        let spans = self
            .past
            .iter()
            .rev()
            .take(SPANS_WITH_FILES)
            .chain(&self.open);
        spans
            .flat_map(|span| &span.declared.writes)
            .filter(|file| file.worktree == *worktree)
            .cloned()
            .collect()
    }
}
