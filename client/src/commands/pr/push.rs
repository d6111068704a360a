//! Pushing a pull request's branch.

use crate::context::Context;
use crate::forge::remote::{Upstream, networked, usual_remote};
use crate::shell::shell_word;
use crate::view::View;
use jkz_git::Head;
use jkz_git::{Git, Reader};
use jkz_proto::{Failure, Result};

/// The remote that `git push` would choose.
pub fn remote(git: &Git) -> Result<String> {
    usual_remote(&Reader::new(git.clone()))?.ok_or_else(|| {
        Failure::no("this repository has no remote to push to")
            .hint("add one with `git remote add origin URL`; `jkz commit --branch NAME` needs none")
    })
}

/// Never forces.
pub fn push(context: &Context, reader: &Reader, remote: &str, branch: &str) -> Result<()> {
    push_once(context, reader, remote, branch).map_err(|failure| {
        let git = reader.git();
        let is_there = || {
            networked(git.as_user(&[
                "ls-remote",
                "--exit-code",
                "--end-of-options",
                remote,
                &format!("refs/heads/{branch}"),
            ]))
            .succeeds()
        };
        if !was_pushed(git, branch) && is_there() {
            let message =
                format!("{remote} has a branch {branch} of someone else's, so nothing was pushed");
            return Failure::no(message).hint("run `jkz pr --branch NAME` with a new name");
        }
        failure.hint(format!(
            "the commit is safe on {branch}; run `jkz pr --branch {}` again once that is mended",
            shell_word(branch)
        ))
    })
}

pub fn was_pushed(git: &Git, branch: &str) -> bool {
    Upstream::of(git, branch).is_some_and(|upstream| upstream.branch == branch)
}

fn push_once(context: &Context, reader: &Reader, remote: &str, branch: &str) -> Result<()> {
    let (git, reference) = (reader.git(), format!("refs/heads/{branch}"));
    let args = [
        "push",
        "--quiet",
        "--set-upstream",
        "--no-follow-tags",
        "--end-of-options",
        remote,
        &format!("{reference}:{reference}"),
    ];
    if !reader.has_hook("pre-push").unwrap_or(true) {
        return networked(git.as_user(&args)).run();
    }
    let Some(tip) = git.commit_of(&reference) else {
        return networked(git.as_user(&args)).run();
    };
    // The hook tests what is pushed, and not the shared folder.
    let mut view = View::free(context)?;
    view.check_out(
        &Head {
            branch: Some(branch.into()),
            commit: Some(tip.clone()),
        },
        &tip,
    )?;
    networked(view.as_user(&args)).run()?;
    view.take_over_refs().map(drop)
}
