//! Pushing a pull request's branch.

use crate::context::Context;
use crate::forge::remote::{Upstream, networked, usual_remote};
use crate::shell::shell_word;
use crate::view::hooks::Hooks;
use jkz_git::{Git, Reader};
use jkz_proto::names::{path_text, text_path};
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
    let hooks = Hooks::on(context, Some(branch), Some(&tip), &git.tree_of(&tip)?)?;
    // A remote may be given as a path from the checkout, and the view lies elsewhere.
    let url = git
        .call(&["remote", "get-url", "--push", "--", remote])
        .line()?;
    let place = git.top.join(text_path(&url));
    let mut call = hooks.git(&args);
    if !url.starts_with('/') && place.exists() {
        let setting = format!("url.{}.insteadOf={url}", path_text(&place));
        // Git reads only its own form of quoting here, not all that a shell does.
        let quoted = gix_quote::single(setting.as_str().into());
        call = call.env("GIT_CONFIG_PARAMETERS", quoted.to_string());
    }
    networked(call).run()
}
