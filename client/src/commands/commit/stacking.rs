//! Which commit a chat's branch starts from, when its work needs what is on another branch.

use super::CommitOptions;
use crate::remote::{Upstream, branch_there};
use jkz_coordinator::is_merged;
use jkz_git::{Git, Reader};
use jkz_proto::reply::{OwnBranches, OwnWork};
use jkz_proto::{CommitId, Result};
use std::collections::BTreeSet;

/// What a branch starts from in place of the upstream, as the user would name it.
#[derive(Clone)]
pub struct Base {
    pub name: String,
    /// The branch did not start from that before.
    pub is_new: bool,
    /// The tip of a lower branch that has been merged into it. A reviewer may have changed those lines on the way.
    pub in_place_of: Option<CommitId>,
    /// Why jkz has chosen it, if it has.
    pub note: Option<String>,
}

impl Base {
    pub fn needed(name: &str) -> Self {
        let note = format!("This builds on {name}, so the branch starts there.");
        Self {
            name: name.to_owned(),
            is_new: true,
            in_place_of: None,
            note: Some(note),
        }
    }

    fn tip(&self, git: &Git) -> Option<CommitId> {
        git.commit_anywhere(&self.name)
    }
}

/// The upstream of the checkout's branch, or else the remote's default branch.
pub fn upstream(git: &Git) -> Option<Upstream> {
    let own = git
        .head()
        .branch
        .and_then(|branch| Upstream::of(git, &branch));
    own.or_else(|| Upstream::of_default_branch(git))
        .map(|upstream| upstream.in_parent(git))
}

/// Whether a pull request can have this local branch for its base, and so publishes nothing of it.
pub fn is_all_pushed(git: &Git, branch: &str) -> bool {
    Upstream::of(git, branch).is_some_and(|pushed| {
        pushed.branch == branch
            && git.is_ancestor(&format!("refs/heads/{branch}"), &pushed.tracking)
    })
}

/// The base that was given, or else the branch's last. One that has been merged since gives way to the upstream.
pub fn known_base(
    reader: &Reader,
    own: &OwnBranches,
    branch: &str,
    options: &CommitOptions,
) -> Option<Base> {
    let git = reader.git();
    let sent = own.sent.iter().find(|sent| sent.branch == branch);
    let earlier = sent.and_then(|sent| sent.base.clone());
    let plain = |name: String, is_new: bool| Base {
        name,
        is_new,
        in_place_of: None,
        note: None,
    };
    if let Some(name) = options.base.clone() {
        // A base that lacks the earlier one's commits would have them reverted, and not left out.
        let has_start = || {
            sent.zip(git.commit_anywhere(&name))
                .is_some_and(|(sent, tip)| is_merged(reader, &sent.start, &tip))
        };
        let is_new = earlier.is_some_and(|earlier| earlier != name) && has_start();
        return Some(plain(name, is_new));
    }
    let base = plain(earlier?, false);
    let lower = &branch_there(git, &base.name).unwrap_or(base.name.clone());
    let tip = base.tip(git).or_else(|| Some(sent?.start.clone()))?;
    // A release branch that the upstream takes in now and then is still the base that was meant.
    let is_finished = |upstream: &Upstream| {
        own.of_all.iter().any(|(sent, _)| sent.branch == *lower)
            || !git.is_ancestor(&tip, &upstream.tracking)
            || git.remote_branch(lower).is_none()
    };
    let has_landed = |upstream: &Upstream| {
        upstream.branch != *lower
            && CommitId::parse(lower).is_err()
            && (options.base_has_landed
                || (is_merged(reader, &tip, &upstream.tracking) && is_finished(upstream)))
    };
    Some(match upstream(git).filter(has_landed) {
        Some(upstream) => Base {
            note: Some(format!(
                "{lower} has been merged, so the branch now builds on {}.",
                upstream.name()
            )),
            in_place_of: Some(tip.clone()),
            ..plain(upstream.name().to_owned(), true)
        },
        None => base,
    })
}

/// The chat's work on `base`, or else on the first branch that has all that it needs. `ask` gives it on a commit.
pub fn work_on(
    git: &Git,
    base: &mut Option<Base>,
    options: &CommitOptions,
    ask: impl Fn(Option<CommitId>) -> Result<OwnWork>,
) -> Result<OwnWork> {
    let work = ask(base.as_ref().and_then(|base| base.tip(git)))?;
    if let Some(lower) = base
        .as_ref()
        .and_then(|base| base.in_place_of.clone())
        .filter(|_| !work.needs.is_empty())
    {
        return ask(Some(lower));
    }
    if options.base.is_some() || options.choice.alone || work.needs.is_empty() {
        return Ok(work);
    }
    let mut lower =
        BTreeSet::from_iter(work.needs.iter().filter_map(|need| need.branch.as_deref()));
    lower.retain(|branch| !options.is_for_a_pull_request || is_all_pushed(git, branch));
    let upstream = upstream(git).filter(|_| base.is_none());
    for name in upstream.iter().map(Upstream::name).chain(lower) {
        let candidate = Base::needed(name);
        let Some(tip) = candidate
            .tip(git)
            .filter(|tip| Some(tip) != work.head.as_ref())
        else {
            continue;
        };
        let stacked = ask(Some(tip))?;
        if stacked.needs.is_empty() {
            *base = Some(candidate);
            return Ok(stacked);
        }
    }
    Ok(work)
}
