//! Answering for a chat's branches.

use crate::hub::RequestContext;
use jkz_proto::Result;
use jkz_proto::reply::{OwnBranches, Sent};
use jkz_proto::request::{self, Answer};

impl Answer<request::OwnBranches> for RequestContext<'_> {
    fn answer(&self, _: request::OwnBranches) -> Result<OwnBranches> {
        crate::record::head::check_head(self.hub, &self.caller.worktree);
        Ok(self.hub.with(|state| {
            let authors = state.ownership.authors.all_of(&self.caller.session);
            let sent = state
                .branches
                .sent_by(authors, &self.caller.worktree)
                .cloned()
                .collect();
            let with_commits = |(author, sent): (_, &Sent)| {
                let all = state
                    .ownership
                    .authors
                    .holder(author)
                    .map_or(&[][..], |chat| state.ownership.authors.all_of(chat));
                (sent.clone(), state.branches.commits_of(all))
            };
            let of_all = state
                .branches
                .sent_from(&self.caller.worktree)
                .into_iter()
                .map(with_commits)
                .collect();
            let earlier = authors.get(1..).unwrap_or_default();
            OwnBranches {
                pushed: state.branches.pushed_by(authors),
                chat: state.chats.chat_ref(&self.caller.session),
                inherited: state
                    .branches
                    .sent_by(earlier, &self.caller.worktree)
                    .map(|sent| sent.branch.clone())
                    .collect(),
                published: state
                    .branches
                    .published()
                    .map(|(branch, published)| (branch.clone(), published.clone()))
                    .collect(),
                sent,
                commits: state.branches.commits_of(authors),
                of_all,
            }
        }))
    }
}

impl Answer<request::NotePublished> for RequestContext<'_> {
    fn answer(&self, request: request::NotePublished) -> Result<()> {
        self.hub.with(|state| {
            crate::model::day::note_published(
                state,
                &self.caller.session,
                &request.branch,
                &request.published,
            );
            state.branches.note_published(
                request.branch,
                request.published,
                state.ownership.authors.of(&self.caller.session),
                state.now,
            )
        });
        self.hub.commit()
    }
}
