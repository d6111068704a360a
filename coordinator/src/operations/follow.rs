//! Taking over what git has done in a chat's view: branches move, and the chat's lines in the shared folder change.

use super::adopt::{in_the_way, merged};
use super::commit::log_owners;
use super::plan::Plan;
use super::planner::Planner;
use super::{ChangeContext, discard, index};
use crate::model::operations::RefStep;
use crate::model::ownership::Content;
use crate::model::ownership::{Committed, Opened};
use jkz_git::{Entry, Git};
use jkz_proto::reply::Sent;
use jkz_proto::reply::{Arriving, Report};
use jkz_proto::request::{Answer, Follow, RefChange};
use jkz_proto::text::short_hash;
use jkz_proto::{CommitId, Failure, FileMode, RepoPath, Result};
use jkz_weave::lines::Owner;
use std::collections::BTreeMap;

impl Answer<Follow> for ChangeContext<'_> {
    fn answer(&self, request: Follow) -> Result<Option<Report>> {
        let mut is_overtaken = false;
        let report = self.carry_out("git", |plan| {
            let reader = self.hub.require_reader(&self.caller.worktree)?;
            let is_stale =
                |change: &RefChange| reader.git().read_ref(&change.ref_name()) != change.from;
            is_overtaken = request.branches.iter().any(is_stale);
            if is_overtaken {
                return Ok(());
            }
            self.refuse_others_work(reader.git(), &request)?;
            self.plan_following(plan, &request)
        })?;
        if report.id.is_some() && !request.made.is_empty() {
            self.announce_commit(&self.committed_paths(&request));
        }
        for made in request
            .branches
            .iter()
            .filter(|change| change.from.is_none() && !is_overtaken)
        {
            self.hub.with(|state| state.branches.note_new(&made.branch));
        }
        Ok((!is_overtaken).then_some(report))
    }
}

impl ChangeContext<'_> {
    fn committed_paths(self, request: &Follow) -> Vec<RepoPath> {
        let (Some(reader), Some(last)) =
            (self.hub.reader(&self.caller.worktree), request.made.first())
        else {
            return Vec::new();
        };
        let differences = reader
            .git()
            .differences(&format!("{last}^"), last)
            .unwrap_or_default();
        differences
            .into_iter()
            .filter_map(|one| RepoPath::try_from(one.new.path).ok())
            .collect()
    }

    fn refuse_others_work(self, git: &Git, request: &Follow) -> Result<()> {
        let Self { hub, caller, .. } = self;
        let moves = |branch: &str| {
            request
                .branches
                .iter()
                .any(|change| change.branch == branch)
        };
        for worktree in git
            .worktrees()?
            .iter()
            .filter(|worktree| worktree.path != caller.worktree.as_str())
        {
            if let Some(branch) = worktree.head.branch.as_ref().filter(|branch| moves(branch)) {
                let message = format!(
                    "{branch} was not changed, since it is checked out in {}",
                    worktree.path
                );
                return Err(Failure::no(message).hint("`jkz land` moves such a branch"));
            }
        }
        hub.with(|state| {
            let neighbour = |author| {
                state
                    .guarded_chat(author)
                    .filter(|chat| chat.session != caller.session && !caller.session.is_anonymous())
            };
            for commit in &request.dropped {
                if let Some(chat) = state
                    .branches
                    .author_of(commit)
                    .and_then(neighbour)
                    .filter(|chat| chat.live)
                {
                    let message = format!(
                        "nothing has changed, since that would drop or rewrite {}, a commit of {}'s",
                        short_hash(commit),
                        chat.name
                    );
                    return Err(Failure::no(message)
                        .hint("put your change on top, or on a branch with `jkz git switch -c NAME`; `jkz pull --rebase` takes everyone's commits along"));
                }
            }
            let own = state.ownership.authors.all_of(&caller.session);
            let is_shared = |branch: &str| {
                state
                    .branches
                    .sent_by(own, &caller.worktree)
                    .any(|sent| sent.branch == branch && !sent.paths.is_empty())
            };
            for (author, sent) in state.branches.sent_from(&caller.worktree) {
                if let Some(chat) = neighbour(author)
                    .filter(|chat| chat.live && moves(&sent.branch) && !is_shared(&sent.branch))
                {
                    let message = format!(
                        "nothing has changed, since {} is {}'s branch",
                        sent.branch, chat.name
                    );
                    return Err(Failure::no(message)
                        .hint("start one of your own from it with `jkz git switch -c NAME`"));
                }
            }
            Ok(())
        })
    }

    fn plan_following(self, plan: &mut Plan, request: &Follow) -> Result<()> {
        let Self { hub, caller, .. } = self;
        let mut planner = Planner::new(hub, caller, &caller.worktree)?;
        let (author, checked_out) = (planner.owner().author, planner.part.head.ref_name());
        let step = |change: &RefChange| RefStep {
            name: change.ref_name(),
            from: change.from.clone(),
            to: change.to.clone(),
            is_own: true,
        };
        let head = request
            .branches
            .iter()
            .find(|change| change.ref_name() == checked_out);
        match head.map(|change| (change.from.as_ref(), change.to.as_ref())) {
            Some((_, None)) => {
                return Err(Failure::no("the checkout's branch cannot be removed")
                    .hint("leave it as it is"));
            }
            Some((Some(from), Some(to))) if request.only_carries => {
                planner.move_head(from, to, !request.made.is_empty())?
            }
            moved => {
                follow_files(&mut planner, &request.files, moved.and_then(|(_, to)| to))?;
                planner.part.branch = head.map(step);
            }
        }
        unstage(
            &mut planner,
            &request.unstaged,
            head.and_then(|head| head.to.as_ref()),
        )?;
        let mut others = request
            .branches
            .iter()
            .filter(|change| change.ref_name() != checked_out);
        if head.is_none() {
            planner.part.branch = others.next().map(step);
        }
        plan.add(planner);
        for change in others {
            let mut planner = Planner::new(hub, caller, &caller.worktree)?;
            planner.part.branch = Some(step(change));
            plan.add(planner);
        }
        plan.detail.clone_from(&request.detail);
        plan.steps.commits = request
            .made
            .iter()
            .map(|commit| (commit.clone(), author))
            .collect();
        plan.steps.sent = hub.with(|state| {
            let authors = state.ownership.authors.all_of(&caller.session);
            // Their times keep their order.
            let sending = |(later, sent): (i64, &Sent)| {
                state.branches.sending(
                    authors,
                    &caller.worktree,
                    sent.clone(),
                    state.now.plus(later),
                )
            };
            (0..).zip(&request.sent).flat_map(sending).collect()
        });
        Ok(())
    }
}

/// Takes the caller's changes to these files out of the index, unless HEAD's move `to` another commit sees to that.
fn unstage(planner: &mut Planner, paths: &[RepoPath], to: Option<&CommitId>) -> Result<()> {
    let owner = planner.owner();
    for path in paths {
        let committed = planner.committed(path)?;
        if let Some(to) = to
            && planner.reader.entry(to, path.as_str())? != committed
        {
            continue;
        }
        let now = planner.open(path)?;
        // Others may have staged lines there too.
        let has_staged_lines = index::staged(&planner.reader, path)?
            .zip(committed.as_ref())
            .is_some_and(|(staged, committed)| {
                staged.id != committed.id && committed.mode != FileMode::Submodule
            });
        if has_staged_lines && !now.is_large() && now.mode().exists() {
            discard::unstage(planner, &now, owner)?;
        } else {
            planner.stage(&committed.unwrap_or_else(|| Committed::entry(None, path)))?;
        }
    }
    Ok(())
}

/// Makes these changes as the caller's, while HEAD goes `to` another commit with no change to the files of its own.
fn follow_files(planner: &mut Planner, files: &[Arriving], to: Option<&CommitId>) -> Result<()> {
    let mut work: BTreeMap<RepoPath, (Option<&Arriving>, Option<Entry>)> = files
        .iter()
        .map(|file| (file.path.clone(), (Some(file), None)))
        .collect();
    if let Some(to) = to {
        planner.refuse_mid_operation()?;
        let from = planner
            .reader
            .tree_with(planner.part.head.commit.as_deref(), &[])?;
        for one in planner.reader.git().differences(&from, to)? {
            planner.stage_change(
                &Entry {
                    mode: one.old_mode,
                    id: one.old_id,
                    ..one.new.clone()
                },
                &one.new,
            )?;
            if ![one.old_mode, one.new.mode].contains(&FileMode::Submodule) {
                work.entry(RepoPath::parse(&one.new.path)?).or_default().1 = Some(one.new.clone());
            }
        }
    }

    let moves = planner
        .hub
        .with(|state| state.ownership.ledgers.moves_in(&planner.part.worktree));
    let mut work = Vec::from_iter(work);
    work.sort_by_key(|(_, (file, _))| file.is_none_or(|file| file.after.is_some()));
    for (path, (file, committed)) in work {
        let now = planner.open(&path)?;
        let mut after: Opened = (*now.known).clone();
        if let Some(file) = file {
            let old_mode = if after.ledger.present.mode == FileMode::Link {
                FileMode::Link
            } else {
                FileMode::File
            };
            let entry = |id: &Option<String>, mode| {
                Some(Entry {
                    path: path.to_string(),
                    mode,
                    id: id.clone()?,
                })
            };
            let before = planner.checked_out(entry(&file.before, old_mode).as_ref(), &now)?;
            let wanted = planner.checked_out(entry(&file.after, file.mode).as_ref(), &now)?;
            match with_change(&path, &now.known, [&before, &wanted], planner.owner())
                .filter(|_| !file.mode.exists() || !planner.is_blocked(&path))
            {
                Some(changed) => after = changed,
                None => {
                    planner.clash(&now, in_the_way(&now, &before, &wanted));
                    continue;
                }
            }
        } else if now.is_large() || moves.contains_key(&path) || now.known.ledger.moved.is_some() {
            log_owners(planner, moves.get(&path).unwrap_or(&path))?;
            continue;
        }
        if let Some(entry) = committed {
            let base =
                planner.checked_out(Some(&entry).filter(|entry| entry.mode.exists()), &now)?;
            after = after.rebased_by(Committed::of(&entry), &base, planner.owner());
        }
        planner.put(&now, after, None)?;
    }
    Ok(())
}

/// The file with the change from `before` to `after`. A view may have had another's lines too, and those stay here.
fn with_change(
    path: &RepoPath,
    known: &Opened,
    [before, after]: [&Content; 2],
    owner: Owner,
) -> Option<Opened> {
    let spares_others = |text: &Vec<u8>| {
        known
            .weave()
            .apply(text, owner, &[])
            .damage
            .iter()
            .all(|damage| damage.owner.author == owner.author)
    };
    if let Some(text) = merged(path, known, before, after).filter(spares_others) {
        return Some(known.changed_to(text.into(), after.mode, owner));
    }
    let own = known.selected(|author| author == owner.author);
    let wanted = Content::new(
        after.mode,
        merged(path, &Opened::unchanged(&own), before, after)?,
    );
    if wanted.is_same(&own) {
        return Some(known.clone());
    }
    let text = merged(path, known, &own, &wanted).filter(spares_others)?;
    Some(known.changed_to(text.into(), after.mode, owner))
}
