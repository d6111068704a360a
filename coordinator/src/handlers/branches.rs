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
            OwnBranches {
                sent,
                commits: state.branches.commits_of(authors),
                of_all,
            }
        }))
    }
}
