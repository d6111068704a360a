//! A chat's own lines that are in a pull request. A plain commit would put them on the checkout's branch unreviewed.

use super::reach::Reach;
use super::rules::harm;
use jkz_proto::Result;
use jkz_proto::reply::{ChatRef, Harm, HarmKind, Sent};

pub fn harms(reach: &Reach) -> Result<Vec<Harm>> {
    let Reach {
        hub,
        session,
        target,
        ..
    } = *reach;
    let published: Vec<Sent> = hub.with(|state| {
        let sent = state
            .branches
            .sent_by(state.ownership.authors.all_of(session), &target.worktree);
        sent.filter(|sent| state.branches.place_of(sent).pull_request.is_some())
            .cloned()
            .collect()
    });
    let mut harms = Vec::new();
    for sent in published {
        let (git, mut paths) = (target.reader.git(), Vec::new());
        let head = git.head();
        if head.branch.as_ref() == Some(&sent.branch)
            || git
                .read_ref(&format!("refs/heads/{}", sent.branch))
                .is_none()
        {
            continue;
        }
        for path in sent
            .paths
            .iter()
            .filter(|path| reach.paths.matches(path.as_str()))
        {
            let file = target.worktree.file(path.clone());
            let entry_in = |tree: &str| target.reader.entry(tree, path.as_str());
            let is_its_own =
                hub.with(|state| state.ownership.files_of(session).any(|own| *own == file));
            if is_its_own
                && entry_in(&sent.head)? != entry_in(&sent.view)?
                && reach.reaches(&file, head.commit.as_deref(), false)?
            {
                paths.push(path.clone());
            }
        }
        if !paths.is_empty() {
            harms.push(hub.with(|state| {
                let harm = harm(state, session, HarmKind::Commit, paths);
                Harm {
                    to: ChatRef {
                        on_branch: Some(state.branches.place_of(&sent)),
                        ..harm.to
                    },
                    ..harm
                }
            }));
        }
    }
    Ok(harms)
}
