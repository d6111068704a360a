//! Looking whether the changes of a waiting handoff have been committed.

use crate::hub::Hub;
use crate::hub::stored::stored;
use crate::log::log;
use crate::model::finished::{candidates, on_branches, settle};
use crate::record::merged::is_merged;
use crate::record::neighbours::base;
use crate::record::scan;
use jkz_proto::CommitId;
use jkz_proto::WorktreePath;
use jkz_proto::reply::SnapshotRef;
use std::collections::BTreeSet;

/// A step of nothing but these words and numbers is over once the work is merged.
const MERGING: &str = "merge merged merging pr review reviews reviewer ci push pull land rebase commit approval approved request \
    wait await get have ask open address squash green passes pass checks comments feedback branch main master \
    a an the it this that is are for to on into onto and then once when after if of";

/// Like [`settle`], once the record of those changes is up to date. They may have been committed while jkz was away.
pub fn look(hub: &Hub) {
    let worktrees: BTreeSet<WorktreePath> = hub.with(|state| {
        candidates(state)
            .map(|(_, _, worktree)| worktree.clone())
            .collect()
    });
    for worktree in &worktrees {
        scan::catch_up(hub, worktree).unwrap_or_else(log);
    }
    hub.with(settle);
    for brief in hub.with(|state| Vec::from_iter(on_branches(state).cloned())) {
        if is_merged_now(hub, &brief) == Some(true) {
            hub.with(|state| state.handoffs.set_waiting(&brief.token, false));
        }
    }
}

/// Whether the default branch has all that its chat has done, by a merge of any kind.
fn is_merged_now(hub: &Hub, brief: &SnapshotRef) -> Option<bool> {
    let (session, worktree) = (brief.session.as_ref()?, brief.worktree.as_ref()?);
    let reader = hub
        .reader(worktree)
        .or_else(|| hub.reader(&hub.project.top()))?;
    let (git, bases) = (reader.git(), base::known(hub, reader.git()));
    let bases = Vec::from_iter(
        bases
            .iter()
            .filter(|(name, _)| {
                brief
                    .branch
                    .as_ref()
                    .is_none_or(|own| *name != format!("refs/heads/{own}"))
            })
            .filter_map(|(name, _)| git.read_ref(name)),
    );
    let (sent, has_more) = hub.with(|state| {
        let sent = state
            .branches
            .sent_by(state.ownership.authors.all_of(session), worktree)
            .map(|sent| sent.branch.clone());
        (
            Vec::from_iter(sent),
            state.has_parked(session)
                || state
                    .ownership
                    .files_of(session)
                    .any(|file| state.branch_with(session, file).is_none()),
        )
    });
    let snapshot = stored(hub, &brief.token).ok()?;
    // Further work that it names still waits. Steps such as "get the pull request merged" are over.
    let open_tasks = snapshot
        .body
        .tasks
        .iter()
        .filter(|task| task.is_open())
        .map(|task| &task.content);
    let is_about_merging = |step: &String| {
        step.to_lowercase()
            .split(|c: char| !c.is_alphanumeric())
            .filter(|word| word.contains(char::is_alphabetic))
            .all(|word| MERGING.split_whitespace().any(|known| known == word))
    };
    let has_more = has_more
        || !open_tasks
            .chain(&snapshot.body.next_steps)
            .chain(&snapshot.body.blockers)
            .all(is_about_merging);
    let tip = |branch: &String| git.read_ref(&format!("refs/heads/{branch}"));
    let own_branch = brief.branch.as_ref().filter(|branch| {
        sent.is_empty()
            && git
                .default_branch()
                .is_some_and(|default| default.rsplit('/').next() != Some(branch))
    });
    let own_tip = own_branch.and_then(|branch| {
        tip(branch).or_else(|| git.commit_of(snapshot.git.as_ref()?.commit.as_ref()?))
    });
    let has_its_work = |tip: &CommitId| {
        hub.with(|state| {
            state
                .branches
                .commits_of(state.ownership.authors.all_of(session))
                .contains(tip)
        })
    };
    let tips = Vec::from_iter(
        sent.iter()
            .filter_map(tip)
            .chain(own_tip.filter(has_its_work)),
    );
    let has_landed = |tip: &CommitId| bases.iter().any(|base| is_merged(&reader, tip, base));
    Some(!has_more && !tips.is_empty() && tips.iter().all(has_landed))
}
