//! Committing to the branch that is checked out.

use super::CommitOptions;
use super::committing::{Attempt, CommitContext};
use super::placing::{Placed, make_whole};
use super::sent_lines::{laid_on, place_of, taken_off, with_lines};
use crate::history::tree_of;
use crate::own_tree::own_tree;
use crate::shell::shell_word;
use crate::words::phrases::on_branch;
use jkz_git::Entry;
use jkz_proto::reply::CommittedFile;
use jkz_proto::text::some_of;
use jkz_proto::{CommitId, Failure, RepoPath, Result, request};

pub fn commit(
    committing: &mut CommitContext,
    branch: Option<&str>,
    options: &CommitOptions,
) -> Result<Attempt> {
    let (reader, work) = (committing.reader, committing.work);
    let parents = Vec::from_iter(work.head.as_deref());
    let all = own_tree(reader, work)?;
    let tree = match &work.head {
        Some(head) => without_sent_lines(committing, options, branch, head, &all)?,
        None => all.clone(),
    };
    let Some(draft) = committing.draft(branch, &parents, &tree, committing.message)? else {
        return Ok(Attempt::Nothing);
    };

    let committed = |entry: &Entry| {
        let path = RepoPath::parse(&entry.path)?;
        Ok(CommittedFile {
            is_shared: work.foreign.contains(&path)
                || reader.entry(&tree, &entry.path)? != reader.entry(&all, &entry.path)?,
            path,
            mode: entry.mode,
            blob: entry.id.clone(),
        })
    };
    let landed = committing.context.operate(request::Commit {
        command: committing.command.to_owned(),
        branch: branch.map(str::to_owned),
        parent: work.head.clone(),
        commit: draft.commit.clone(),
        subject: committing.subject(),
        files: draft.changes.iter().map(committed).collect::<Result<_>>()?,
        with: work.with.iter().map(|chat| chat.session.clone()).collect(),
    })?;
    match landed {
        Some(_) => Ok(Attempt::Made(draft.finish()?)),
        None => Ok(Attempt::Overtaken),
    }
}

/// The chat's work, `all`, without what it has on other branches.
fn without_sent_lines(
    committing: &mut CommitContext,
    options: &CommitOptions,
    checked_out: Option<&str>,
    head: &CommitId,
    all: &str,
) -> Result<String> {
    let (reader, own) = (
        committing.reader,
        committing.context.ask(request::OwnBranches {})?,
    );
    let unchanged = tree_of(reader, head)?;
    let (mut with_sent, mut branches) = (unchanged.clone(), Vec::new());
    for sent in with_lines(reader, &own)
        .into_iter()
        .filter(|sent| Some(sent.branch.as_str()) != checked_out)
    {
        let laid = laid_on(reader, &with_sent, sent)?;
        if laid != with_sent
            && committing
                .work
                .files
                .iter()
                .any(|file| sent.paths.contains(&file.path))
        {
            branches.push(sent);
            with_sent = laid;
        }
    }
    let places = Vec::from_iter(branches.iter().map(|sent| place_of(&own, &sent.branch)));
    let Some(last) = places.last() else {
        return Ok(all.to_owned());
    };
    let there = some_of(&Vec::from_iter(places.iter().map(on_branch)), 3);
    let fault = match taken_off(reader, [head, &with_sent, all], &branches)? {
        None => "build on your lines",
        Some(tree) if tree == unchanged => "are all",
        Some(tree) => {
            let mut placed = Placed::of(head, tree);
            if options.choice.alone || make_whole(reader, &mut placed, all).is_ok() {
                committing
                    .notes
                    .push(format!("Your lines {there} are left out."));
                return Ok(placed.tree);
            }
            "need your lines"
        }
    };
    // Only then does naming the checkout's branch ask for those lines too.
    if options.branch.is_some() {
        committing
            .notes
            .push(format!("Your lines {there} are in it too."));
        return Ok(all.to_owned());
    }
    let way = match own.published.get(&last.branch) {
        Some(published) if published.is_merged => {
            "that has been merged, so run `jkz pull` first".into()
        }
        Some(_) => format!(
            "`jkz pr --branch {}` goes on there",
            shell_word(&last.branch)
        ),
        None => format!("`--branch {}` commits there", shell_word(&last.branch)),
    };
    let here = checked_out.map(|name| {
        format!(
            ". `--branch {}` commits all your lines here, those too",
            shell_word(name)
        )
    });
    Err(Failure::no(format!(
        "nothing was committed, since your changes {fault} {there}"
    ))
    .hint(way + &here.unwrap_or_default()))
}
