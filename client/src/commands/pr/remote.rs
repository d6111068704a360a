//! The remote that a pull request's branch goes to: asking it, and pushing.

use crate::context::Context;
use crate::forge::gate::Gate;
use crate::forge::gh;
use crate::remote::{PATIENCE, Upstream, networked, parent_remote, usual_remote, withdrawn};
use crate::shell::shell_word;
use crate::view::commit::said;
use crate::view::pushing;
use jkz_git::{Head, Reader};
use jkz_proto::text::{line, short_hash};
use jkz_proto::{CommitId, Failure, Result, request};

pub struct Remote<'a> {
    pub context: &'a Context,
    pub reader: &'a Reader,
    pub name: String,
    /// Where pull requests are merged by default, as it is now.
    pub target: Option<Upstream>,
    pub is_in_reach: bool,
}

pub struct Pushed {
    pub tip: CommitId,
    /// The remote lacked it.
    pub is_new: bool,
    /// The gate has made unpushed commits anew.
    pub is_mended: bool,
    /// The address that the server has printed.
    pub link: Option<String>,
}

impl<'a> Remote<'a> {
    /// The target is the upstream of the checked-out branch, unless that is `branch` itself, or else the default branch.
    pub fn ask(context: &'a Context, reader: &'a Reader, branch: Option<&str>) -> Result<Self> {
        let git = reader.git();
        let name = usual_remote(reader)?.ok_or_else(|| {
            Failure::no("this repository has no remote to push to").hint(
                "add one with `git remote add origin URL`; `jkz commit --branch NAME` needs none",
            )
        })?;
        let default = Upstream::of_default_branch(git);
        if let Some(default) = default
            .as_ref()
            .filter(|default| Some(default.branch.as_str()) == branch)
        {
            let message = format!(
                "{} is the default branch, and cannot be a pull request's",
                default.branch
            );
            return Err(Failure::usage(message).hint("leave --branch out, or give it a new name"));
        }
        let followed = git
            .head()
            .branch
            .and_then(|checked_out| Upstream::of(git, &checked_out));
        let target = followed
            .filter(|upstream| Some(upstream.branch.as_str()) != branch)
            .or(default);
        let mut remote = Self {
            context,
            reader,
            name,
            target,
            is_in_reach: false,
        };
        if let Some(followed) = remote.target.clone() {
            let same = parent_remote(git).map(|parent| Upstream::on(&parent, &followed.branch));
            let in_parent = same
                .as_ref()
                .map(|same| remote.fetch(same))
                .transpose()?
                .flatten();
            let target = followed.in_parent(git);
            remote.is_in_reach = if same.as_ref() == Some(&target) {
                in_parent
            } else {
                remote.fetch(&target)?
            }
            .is_some();
            remote.target = Some(target);
        }
        Ok(remote)
    }

    pub fn copy_of(&self, branch: &str) -> Upstream {
        Upstream::on(&self.name, branch)
    }

    pub fn base_remote(&self) -> &str {
        self.target
            .as_ref()
            .map(|target| target.remote.as_str())
            .filter(|name| *name != ".")
            .unwrap_or(&self.name)
    }

    pub fn base_called(&self, branch: &str) -> Upstream {
        Upstream::on(self.base_remote(), branch)
    }

    pub fn on_github(&self, branch: &str) -> gh::Branch {
        gh::Branch::new(self.reader.git(), &self.name, self.base_remote(), branch)
    }

    pub fn was_pushed(&self, branch: &str) -> bool {
        Upstream::of(self.reader.git(), branch).is_some_and(|upstream| upstream.branch == branch)
    }

    /// The branch's tip there. None if the remote lacks it, or cannot be reached.
    pub fn fetch(&self, branch: &Upstream) -> Result<Option<CommitId>> {
        self.fetch_as(&format!("refs/heads/{}", branch.branch), branch)
    }

    /// Makes the copy of `branch` what the remote has as `source`.
    pub fn fetch_as(&self, source: &str, branch: &Upstream) -> Result<Option<CommitId>> {
        let (git, refspec) = (self.reader.git(), format!("+{source}:{}", branch.tracking));
        let call = networked(git.as_user(&[
            "fetch",
            "--quiet",
            "--no-tags",
            "--end-of-options",
            &branch.remote,
            &refspec,
        ]));
        let is_there =
            branch.remote == "." || self.context.fetching("pr", || Ok(call.succeeds()))?;
        Ok(git.commit_of(&branch.tracking).filter(|_| is_there))
    }

    /// Passes the branch through the gate, and pushes it. Never forces.
    pub fn push(&self, gate: &Gate, branch: &str) -> Result<Pushed> {
        let (git, copy, reference) = (
            self.reader.git(),
            self.copy_of(branch),
            format!("refs/heads/{branch}"),
        );
        let mut tip = git.commit_of(&reference).ok_or_else(|| {
            Failure::no(format!("there is no branch {branch} to push"))
                .hint("commit something first")
        })?;
        self.refuse_withdrawn(branch, &tip)?;
        let published =
            [self.name.as_str(), self.base_remote()].map(|remote| format!("--remotes={remote}"));
        let mended = gate.pass_branch(self.reader, &tip, &published)?;
        let is_mended = mended.is_some();
        if let Some(mended) = mended {
            let moving = request::MoveBranch::plain(
                "pr",
                "Take out what cannot be published",
                branch,
                Some(tip),
                mended.tip.clone(),
            );
            self.move_branch(request::MoveBranch {
                rewritten: mended.rewritten,
                ..moving
            })?;
            tip = mended.tip;
        }

        // The commit that the gate has seen goes, wherever the branch is by now.
        let args = [
            "push",
            "--porcelain",
            "--no-follow-tags",
            "--end-of-options",
            &self.name,
            &format!("{tip}:{reference}"),
        ];
        let head = Head {
            branch: Some(branch.into()),
            commit: Some(tip.clone()),
        };
        let output = pushing::push(self.context, self.reader, &head, &args, PATIENCE)?;
        if !output.status.success() {
            return Err(self.refusal(branch, said(&output)));
        }
        git.call(&["update-ref", "-m", "update by push", &copy.tracking, &tip])
            .run()?;
        if !self.was_pushed(branch) {
            for (key, value) in [("remote", &self.name), ("merge", &reference)] {
                git.call(&["config", &format!("branch.{branch}.{key}"), value])
                    .run()?;
            }
        }
        let is_new = !String::from_utf8_lossy(&output.stdout)
            .lines()
            .any(|row| row.starts_with("=\t"));
        Ok(Pushed {
            tip,
            is_new,
            is_mended,
            link: link_in(&String::from_utf8_lossy(&output.stderr)),
        })
    }

    fn refuse_withdrawn(&self, branch: &str, tip: &CommitId) -> Result<()> {
        match withdrawn(self.reader.git(), tip)?.first() {
            Some(commit) => Err(Failure::no(format!(
                "nothing was pushed, since {branch} has the commit {}, which someone has taken off the remote",
                short_hash(commit)
            ))
            .hint("give --branch a new name, for your own work alone. If that commit is to be published again, the user can push it")),
            None => Ok(()),
        }
    }

    fn refusal(&self, branch: &str, mut said: String) -> Failure {
        let git = self.reader.git();
        let is_there = || {
            networked(git.as_user(&[
                "ls-remote",
                "--exit-code",
                "--end-of-options",
                &self.name,
                &format!("refs/heads/{branch}"),
            ]))
            .succeeds()
        };
        if !self.was_pushed(branch) && is_there() {
            let message = format!(
                "{} has a branch {branch} of someone else's, so nothing was pushed",
                self.name
            );
            return Failure::no(message).hint("run `jkz pr --branch NAME` with a new name");
        }
        let tips = git
            .call(&[
                "rev-list",
                "--walk-reflogs",
                &format!("refs/heads/{branch}"),
                "--",
            ])
            .commits()
            .unwrap_or_default();
        if git
            .commit_of(&self.copy_of(branch).tracking)
            .is_some_and(|there| tips.contains(&there) && !git.is_ancestor(&there, &tips[0]))
        {
            return Failure::no(format!(
                "nothing was pushed, since you have rewritten commits of {branch} that {} has",
                self.name
            ))
            .hint("`jkz git push --force-with-lease` replaces them there; then repeat this");
        }
        jkz_system::redact::text(&mut said);
        Failure::new(format!("git push failed: {said}")).hint(format!(
            "the commit is safe on {branch}; run `jkz pr --branch {}` again once that is mended",
            shell_word(branch)
        ))
    }

    pub fn move_branch(&self, request: request::MoveBranch) -> Result<()> {
        let changed = Failure::no(format!(
            "{} changed just now, so nothing was pushed",
            request.branch
        ))
        .hint("try again");
        self.context
            .operate(request)?
            .and_then(|report| report.id)
            .map(drop)
            .ok_or(changed)
    }
}

/// Forges answer a push with the address at which to open, or to see, its pull request.
fn link_in(said: &str) -> Option<String> {
    let words = said
        .lines()
        .filter(|row| row.starts_with("remote:"))
        .flat_map(str::split_whitespace);
    let links = words.filter(|word| word.starts_with("https://") || word.starts_with("http://"));
    links
        .min_by_key(|link| {
            !["pull", "merge", "compare"]
                .iter()
                .any(|word| link.contains(word))
        })
        .map(|link| line(link, 500))
}
