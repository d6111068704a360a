//! Asking the forge about all of a chat's branches first, since new work may build on any of them.

use super::branch::refuse_unrelated;
use super::remote::Remote;
use super::review::Review;
use crate::commands::commit::sent_lines::{place_of, with_lines};
use crate::forge::gh::{PullRequest, Said};
use crate::shell::shell_word;
use crate::words::phrases::on_branch;
use jkz_proto::reply::{OwnBranches, Published};
use jkz_proto::request::{self, NotePublished};
use jkz_proto::{CommitId, Failure, Result};

pub struct Following<'a> {
    pub remote: &'a Remote<'a>,
    /// What has changed here on the way.
    pub notes: Vec<String>,
}

/// Where the work goes.
pub struct Next {
    /// None for a new branch that has no name yet.
    pub branch: Option<String>,
    /// What gh has said of that branch, if it exists.
    pub pull_request: Option<Said<Option<PullRequest>>>,
}

impl Following<'_> {
    /// `wanted` is the branch that the work is for, if one is known, and `is_named` says that the caller has named it.
    pub fn all(&mut self, wanted: Option<String>, is_named: bool) -> Result<Next> {
        let (remote, own) = (
            self.remote,
            self.remote.context.ask(request::OwnBranches {})?,
        );
        let wanted = wanted.map(|name| successor(&own, name));
        let is_other = |name: &String| {
            Some(name) != wanted.as_ref()
                && own
                    .published
                    .get(name)
                    .is_some_and(|published| !published.is_merged)
        };
        for sent in with_lines(remote.reader, &own)
            .into_iter()
            .filter(|sent| is_other(&sent.branch))
        {
            if let Some(review) =
                Review::ask(remote, &sent.branch, own.published.get(&sent.branch))?
                && !self.note_if_merged(&own, &sent.branch, &review)?
            {
                // What cannot follow is for that branch's own next run to settle. No push takes its old commits along.
                self.notes.extend(review.follow(&own).unwrap_or_default());
            }
        }
        for (sent, _) in own.of_all.iter().filter(|(sent, _)| {
            is_other(&sent.branch) && !own.sent.contains(sent) && !sent.paths.is_empty()
        }) {
            remote.fetch(&remote.copy_of(&sent.branch))?;
        }
        match wanted {
            Some(branch) => self.wanted(&own, branch, is_named),
            None => Ok(Next {
                branch: None,
                pull_request: None,
            }),
        }
    }

    fn wanted(&mut self, own: &OwnBranches, branch: String, is_named: bool) -> Result<Next> {
        let remote = self.remote;
        let Some(review) = Review::ask(remote, &branch, own.published.get(&branch))? else {
            return Ok(Next {
                branch: Some(branch),
                pull_request: None,
            });
        };
        let there = on_branch(&place_of(own, &branch));
        if self.note_if_merged(own, &branch, &review)? {
            self.notes.push(format!(
                "Your work {there} has been merged, so new work gets a new branch. `jkz pull` brings the merge here."
            ));
            return Ok(Next {
                branch: is_named.then(|| remote.reader.git().free_branch(&branch)),
                pull_request: None,
            });
        }
        if !is_named && review.is("CLOSED") {
            return Err(Failure::no(format!(
                "nothing was committed, since your work {there} was closed without a merge"
            ))
            .hint(format!(
                "ask the user. `--branch {}` offers it again, and a new name gives later work a pull request of its own",
                shell_word(&branch)
            )));
        }
        if !is_named {
            refuse_unrelated(remote.context, remote.reader, own, &branch)?;
        }
        self.notes.extend(review.follow(own)?);
        Ok(Next {
            pull_request: Some(review.pull_request),
            branch: Some(branch),
        })
    }

    fn note_if_merged(&self, own: &OwnBranches, branch: &str, review: &Review) -> Result<bool> {
        let Some(merged) = review.merged() else {
            return Ok(false);
        };
        let published = Published {
            is_merged: true,
            ..record_of(own, branch, &merged)
        };
        self.remote
            .context
            .ask(NotePublished {
                branch: branch.to_owned(),
                published,
            })
            .map(|()| true)
    }
}

/// Once `tax` has been merged, that name goes on to mean `tax-2`.
fn successor(own: &OwnBranches, name: String) -> String {
    let is_merged = |branch: &String| {
        own.published
            .get(branch)
            .is_some_and(|published| published.is_merged)
    };
    let is_numbered = |branch: &&String| {
        branch
            .rsplit_once('-')
            .is_some_and(|(stem, number)| stem == name && number.parse::<u32>().is_ok())
    };
    let next = own
        .sent
        .iter()
        .map(|sent| &sent.branch)
        .filter(is_numbered)
        .rfind(|branch| !is_merged(branch));
    next.filter(|_| is_merged(&name)).cloned().unwrap_or(name)
}

/// The branch's record, once the remote has had the commit `pushed`.
pub fn record_of(own: &OwnBranches, branch: &str, pushed: &CommitId) -> Published {
    let (pushed, is_merged) = (pushed.clone(), false);
    match own.published.get(branch).cloned() {
        Some(known) => Published {
            pushed,
            is_merged,
            ..known
        },
        None => Published {
            pushed,
            is_merged,
            pull_request: None,
            base: None,
            text: String::new(),
            is_given: false,
            saved: Default::default(),
        },
    }
}
