//! Which branch a chat's pull request is for.

use crate::commands::commit::sent_lines::{laid_on, place_of};
use crate::context::Context;
use crate::history::commits_beyond;
use crate::own_tree::own_tree;
use crate::remote::Upstream;
use crate::shell::shell_word;
use crate::view::own::Place;
use crate::words::phrases::on_branch;
use jkz_coordinator::is_merged;
use jkz_git::Reader;
use jkz_proto::reply::{OwnBranches, Sent};
use jkz_proto::text::{slug, some_of};
use jkz_proto::{Failure, Result, request};

/// The branch that the chat has switched or last committed to, or the one that is checked out if all of its commits are the chat's.
pub fn in_hand(context: &Context, reader: &Reader, own: &OwnBranches) -> Result<Option<String>> {
    if let Some(chosen) = Place::chosen_branch(context, reader) {
        return Ok(Some(chosen));
    }
    let (git, default) = (reader.git(), Upstream::of_default_branch(reader.git()));
    let tip_of = |sent: &Sent| git.commit_of(&format!("refs/heads/{}", sent.branch));
    if let Some((sent, tip)) = own
        .sent
        .iter()
        .rev()
        .find_map(|sent| Some((sent, tip_of(sent)?)))
    {
        let is_over = !own.published.contains_key(&sent.branch)
            && default
                .as_ref()
                .is_some_and(|default| is_merged(reader, &tip, &default.tracking));
        return Ok((!is_over).then(|| sent.branch.clone()));
    }
    let (Some(branch), Some(default)) = (git.head().branch, default) else {
        return Ok(None);
    };
    let pushed =
        Upstream::of(git, &branch).filter(|upstream| git.commit_of(&upstream.tracking).is_some());
    let unpushed = commits_beyond(
        reader,
        &pushed.as_ref().unwrap_or(&default).tracking,
        "HEAD",
    )?;
    let is_own = git.dirs.own != git.dirs.common
        && unpushed.iter().all(|commit| own.commits.contains(commit));
    Ok((branch != default.branch && is_own).then_some(branch))
}

/// A chat that has loaded a handoff may have been given other work since. New changes in the branch's files go on with it.
pub fn refuse_unrelated(
    context: &Context,
    reader: &Reader,
    own: &OwnBranches,
    branch: &str,
) -> Result<()> {
    let Some(sent) = own
        .sent
        .iter()
        .find(|sent| sent.branch == branch && own.inherited.contains(&sent.branch))
    else {
        return Ok(());
    };
    let work = context.ask(request::OwnWork::default())?;
    let head = reader.tree_with(work.head.as_deref(), &[])?;
    let with_sent = own
        .sent
        .iter()
        .try_fold(head, |tree, sent| laid_on(reader, &tree, sent))?;
    let mut new = Vec::from_iter(
        reader
            .git()
            .differences(&with_sent, &own_tree(reader, &work)?)?
            .into_iter()
            .map(|one| one.new.path),
    );
    new.retain(|path| {
        work.files.iter().any(|file| file.path.as_str() == path)
            && sent.paths.iter().all(|known| known.as_str() != path)
    });
    if new.is_empty() {
        return Ok(());
    }
    let message = format!(
        "nothing was committed, since the work that you took over is {}, and has nothing in {}",
        on_branch(&place_of(own, branch)),
        some_of(&new, 6)
    );
    Err(Failure::no(message).hint(format!(
        "if your changes belong to it, give `--branch {}`. For a pull request of their own, give --branch a new name",
        shell_word(branch)
    )))
}

/// A free name, from the `message` or else from the chat's first local commit. None if there is neither.
pub fn new_name(
    reader: &Reader,
    own: &OwnBranches,
    message: &str,
    cleaned: impl Fn(&str) -> String,
) -> Option<String> {
    let git = reader.git();
    let local = || {
        let commits = git
            .call(&["rev-list", "--reverse", "HEAD", "--not", "--remotes", "--"])
            .commits()
            .ok()?;
        let first = commits.iter().find(|commit| own.commits.contains(commit))?;
        git.call(&[
            "log",
            "-1",
            "--no-show-signature",
            "--format=%s",
            first,
            "--",
        ])
        .line()
        .ok()
    };
    let subject = message
        .trim_start()
        .lines()
        .next()
        .map(str::to_owned)
        .or_else(|| local().map(|subject| cleaned(&subject)))?;
    let name = Some(slug(&subject, 6)).filter(|name| !name.is_empty());
    Some(
        git.free_branch(
            &name.unwrap_or_else(|| format!("chat-{}", slug(own.chat.name.as_str(), 4))),
        ),
    )
}
