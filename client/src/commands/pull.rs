//! `jkz pull`.

use crate::cli::command::{Command, Invocation};
use crate::context::{Context, Lease};
use crate::forge::remote::{Upstream, networked};
use crate::history::{self, Replayed};
use crate::mcp::tool::{Tool, ToolEntry};
use crate::operations::apply::step_paths;
use crate::operations::move_head::{Move, clashed, clashes_json, move_under, refuse_mid_operation};
use crate::outcome::Outcome;
use crate::shell::shell_word;
use jkz_coordinator::is_merged;
use jkz_git::Reader;
use jkz_proto::reply::Sent;
use jkz_proto::text::{count, short_hash, some_of};
use jkz_proto::{CommitId, Failure, Result, request};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};
use std::process::ExitCode;

#[derive(clap::Args, Deserialize, JsonSchema)]
pub struct Arguments {
    /// Put local commits on top, in place of a merge
    #[arg(long, short)]
    rebase: bool,
}

impl Command for Arguments {
    const NAME: &str = "pull";
    const ABOUT: &str = "Bring the upstream's commits in, under everyone's uncommitted work";
    const EXAMPLES: &[&str] = &["pull", "pull --rebase"];
    const TOOLS: &[ToolEntry] = &[ToolEntry::of::<Self>()];

    fn run(self, invocation: &Invocation) -> Result<ExitCode> {
        invocation.in_project(|context| self.call(context))
    }
}

impl Tool for Arguments {
    const NAME: &str = "pull";
    const DESCRIPTION: &str = "Pull the upstream's commits under every chat's uncommitted work, with no stash. On a conflict it changes nothing.";

    fn call(self, context: &Context) -> Result<Outcome> {
        let reader = context.reader()?;
        let git = reader.git();
        let Some(branch) = git.head().branch else {
            return Err(
                Failure::no("HEAD is on no branch, so there is nothing to pull into")
                    .hint("check a branch out first"),
            );
        };
        let upstream = Upstream::of(git, &branch)
            .or_else(|| Upstream::of_default_branch(git))
            .ok_or_else(|| {
                Failure::no(format!("{branch} has no upstream"))
                    .hint("name one with `git branch --set-upstream-to REMOTE/BRANCH`")
            })?;
        if upstream.remote != "." {
            let fetch =
                networked(git.as_user(&["fetch", "--quiet", "--end-of-options", &upstream.remote]));
            fetch.run().map_err(|failure| {
                failure.hint("nothing has changed; pull again once `git fetch` works")
            })?;
        }
        let mut lease = context.lease_for_plans()?;
        refuse_mid_operation(git, "nothing was pulled")?;
        let (Some(from), Some(theirs)) = (git.head().commit, git.commit_of(&upstream.tracking))
        else {
            return Err(
                Failure::no(format!("{branch} or {} has no commit", upstream.name()))
                    .hint("`git branch -vv` shows what the branch follows"),
            );
        };
        if git
            .config(&[&format!("remote.{}.promisor", upstream.remote)])
            .is_some()
        {
            // In a partial clone, this makes git fetch in one go the files that the new commits change.
            networked(git.as_user(&[
                "diff",
                "--shortstat",
                "--no-ext-diff",
                &format!("{from}...{theirs}"),
                "--",
            ]))
            .run()?;
        }
        let pull = Pull {
            reader: &reader,
            branch: &branch,
            upstream: &upstream,
            from: &from,
            theirs: &theirs,
        };
        let Replayed { tip, rewritten } = match pull.target(&mut lease, self.rebase)? {
            Ok(target) => target,
            Err((failure, paths)) => {
                let conflicts: Value = paths
                    .iter()
                    .map(|path| json!({ "path": path, "lines": [], "chat": null }))
                    .collect();
                return Ok(Outcome::refusal(
                    &failure,
                    json!({ "head": from, "conflicts": conflicts }),
                ));
            }
        };
        if tip == from {
            return Ok(Outcome::new(
                format!("{branch} has all of {} already.", upstream.name()),
                json!({ "head": from, "conflicts": [], "files": [] }),
            ));
        }
        let replayed = rewritten.len();
        let plan = move_under(
            &reader,
            &mut lease,
            Move {
                from: &from,
                to: &tip,
                command: "pull",
                rewritten,
            },
        )?;
        if !plan.clashes.is_empty() {
            let failure = clashed(
                upstream.name(),
                &plan.clashes,
                if self.rebase {
                    "jkz pull --rebase"
                } else {
                    "jkz pull"
                },
            );
            return Ok(Outcome::refusal(
                &failure,
                json!({ "head": from, "conflicts": clashes_json(&plan.clashes) }),
            ));
        }
        drop(lease);
        if reader.has_hook("post-merge")? {
            let _ = git.as_user(&["hook", "run", "post-merge", "--", "0"]).run();
        }
        let files = step_paths(&plan.steps);
        let on_top = match replayed {
            0 if tip == theirs => String::new(),
            0 => ", with a merge commit that keeps the local commits".into(),
            _ => format!(", with {} on top", count(replayed, "local commit")),
        };
        let changed = if files.is_empty() {
            "No file needed changing".into()
        } else {
            format!("Changed {}", some_of(&files, 12))
        };
        let text = format!(
            "{branch} is now at {}, from {}{on_top}. {changed}. Uncommitted work is in place, and `jkz undo` goes back.",
            short_hash(&tip),
            upstream.name()
        );
        Ok(Outcome::new(
            text,
            json!({ "head": tip, "conflicts": [], "files": files }),
        ))
    }
}

struct Pull<'a> {
    reader: &'a Reader,
    branch: &'a str,
    upstream: &'a Upstream,
    from: &'a CommitId,
    theirs: &'a CommitId,
}

/// Where the branch is to go, or else why it cannot and the paths that conflict.
type Target = std::result::Result<Replayed, (Failure, Vec<String>)>;

impl Pull<'_> {
    fn target(&self, lease: &mut Lease<'_>, rebase: bool) -> Result<Target> {
        let Self {
            reader,
            branch,
            from,
            theirs,
            ..
        } = *self;
        let git = reader.git();
        let plain = |tip: &CommitId| {
            Ok(Ok(Replayed {
                tip: tip.to_owned(),
                rewritten: Vec::new(),
            }))
        };
        match git.merge_base(from, theirs) {
            Some(shared) if shared == *theirs => return plain(from),
            Some(shared) if shared == *from => return plain(theirs),
            _ => {}
        }
        let setting = git
            .config(&[&format!("branch.{branch}.rebase")])
            .or_else(|| git.config(&["pull.rebase"]));
        if rebase
            || setting.is_some_and(|value| {
                !["false", "no", "off", "0", ""].contains(&value.to_lowercase().as_str())
            })
        {
            return self.rebased(lease);
        }
        let name = self.upstream.name();
        let use_rebase = |message: String| Failure::no(message).hint("run `jkz pull --rebase`");
        if git.config(&["pull.ff"]).as_deref() == Some("only") {
            return Ok(Err((
                use_rebase(format!(
                    "{branch} has local commits, and `pull.ff` forbids a merge"
                )),
                Vec::new(),
            )));
        }
        match history::settle(reader, git.merge_commits(from, theirs)?)? {
            Ok(tree) => {
                // Local commits that came back squashed or rebased leave nothing to merge.
                if tree == git.tree_of(theirs)?
                    && self
                        .rebased(lease)?
                        .is_ok_and(|replayed| replayed.tip == *theirs)
                {
                    return plain(theirs);
                }
                plain(&history::commit(
                    reader,
                    &tree,
                    &[from, theirs],
                    &format!("Merge {name} into {branch}\n"),
                )?)
            }
            Err(paths) if self.rebased(lease)?.is_ok() => Ok(Err((
                use_rebase(format!(
                    "nothing has changed, since a merge of {name} would conflict in {}",
                    some_of(&paths, 6)
                )),
                paths,
            ))),
            Err(paths) => Ok(Err((self.stuck("local commits conflict", &paths), paths))),
        }
    }

    fn rebased(&self, lease: &mut Lease<'_>) -> Result<Target> {
        let Self {
            reader,
            from,
            theirs,
            ..
        } = *self;
        let git = reader.git();
        let mut commits = history::commits_beyond(reader, theirs, from)?;
        // What the upstream once had, and has since rewritten, is no local commit.
        if let Ok(fork) = git
            .call(&["merge-base", "--fork-point", &self.upstream.tracking, from])
            .line()
        {
            let local = git
                .call(&["rev-list", &format!("{fork}..{from}"), "--"])
                .commits()?;
            commits.retain(|commit| local.contains(commit));
        }
        let branches = lease.ask(request::OwnBranches {})?.of_all;
        // A squash has the work of several commits, and conflicts with all but the last of them.
        let has_arrived = |index: usize| {
            let went_along = |sent: &Sent| {
                let tip = git.commit_of(&format!("refs/heads/{}", sent.branch));
                git.is_ancestor(&commits[index], &sent.head)
                    && tip.is_some_and(|tip| is_merged(reader, &tip, theirs))
            };
            commits[index..]
                .iter()
                .any(|later| is_merged(reader, later, theirs))
                || branches
                    .iter()
                    .any(|(sent, own)| own.contains(&commits[index]) && went_along(sent))
        };
        let replayed = if history::has_edited_merge(reader, theirs, from)? {
            history::merged_onto(
                reader,
                from,
                theirs,
                &format!("Merge {} into {}\n", self.upstream.name(), self.branch),
            )?
        } else {
            history::replay(reader, &commits, theirs, &has_arrived)?
        };
        Ok(replayed.map_err(|stuck| {
            (
                self.stuck(
                    &format!("the local commit {} conflicts", short_hash(&stuck.commit)),
                    &stuck.paths,
                ),
                stuck.paths,
            )
        }))
    }

    fn stuck(&self, what: &str, paths: &[String]) -> Failure {
        let (name, branch) = (shell_word(self.upstream.name()), shell_word(self.branch));
        Failure::no(format!("nothing has changed, since {what} with {name} in {}", some_of(paths, 6))).hint(format!(
            "settle it in a worktree: run `jkz new-chat merge --from {branch}`, and in that folder run `git merge {name}`, resolve and commit, then `jkz land --onto {branch}`"
        ))
    }
}
