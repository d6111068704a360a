//! `jkz pull`.

use crate::cli::command::{Command, Invocation};
use crate::context::Context;
use crate::history::{self, refuse_mid_operation};
use crate::mcp::tool::{Tool, ToolEntry};
use crate::outcome::Outcome;
use crate::remote::{Upstream, networked};
use crate::shell::shell_word;
use crate::text::lines;
use crate::view::joining::{Conflict, Replayed, join};
use crate::view::own::{Own, Place};
use crate::words::clashes::{clashed, clashes_json, conflicts_json};
use crate::words::operations::unstaged_line;
use jkz_coordinator::is_merged;
use jkz_git::Head;
use jkz_git::Reader;
use jkz_proto::reply::{Report, Sent};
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
        if Place::of(context).is_some_and(|place| place.behind.is_some()) {
            let own = Own::open(context)?;
            if own.is_behind() {
                return own.around_pull(|| self.pull(context));
            }
            own.keep(false)?;
        }
        self.pull(context)
    }
}

impl Arguments {
    fn pull(&self, context: &Context) -> Result<Outcome> {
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
            context.fetching("pull", || {
                fetch.run().map_err(|failure| {
                    failure.hint("nothing has changed; pull again once `git fetch` works")
                })
            })?;
        }
        for _ in 0..history::ATTEMPTS {
            refuse_mid_operation(git, "nothing was pulled")?;
            let (Some(from), Some(theirs)) = (
                git.read_ref(&format!("refs/heads/{branch}")),
                git.commit_of(&upstream.tracking),
            ) else {
                return Err(
                    Failure::no(format!("{branch} or {} has no commit", upstream.name()))
                        .hint("`git branch -vv` shows what the branch follows"),
                );
            };
            let pull = Pull {
                context,
                reader: &reader,
                branch: &branch,
                upstream: &upstream,
                from: &from,
                theirs: &theirs,
            };
            if let Some(outcome) = pull.attempt(self.rebase)? {
                return Ok(outcome);
            }
        }
        Err(Failure::new("other commits kept landing first; nothing was pulled").hint("try again"))
    }
}

struct Pull<'a> {
    context: &'a Context,
    reader: &'a Reader,
    branch: &'a str,
    upstream: &'a Upstream,
    from: &'a CommitId,
    theirs: &'a CommitId,
}

/// Where the branch is to go, or else why it cannot and the paths that conflict.
type Target = std::result::Result<Replayed, (Failure, Vec<String>)>;

impl Pull<'_> {
    /// None if the branch has moved meanwhile.
    fn attempt(&self, rebase: bool) -> Result<Option<Outcome>> {
        let Self { branch, from, .. } = *self;
        let name = self.upstream.name();
        let refusal = |failure: Failure, conflicts: Value| {
            Ok(Some(Outcome::refusal(
                &failure,
                json!({ "head": from, "conflicts": conflicts }),
            )))
        };
        self.fetch_missing_files()?;
        let Replayed { tip, rewritten } = match self.target(rebase)? {
            Ok(target) => target,
            Err((failure, paths)) => return refusal(failure, conflicts_json(&paths)),
        };
        if tip == *from {
            let json = json!({ "head": from, "conflicts": [], "files": [] });
            return Ok(Some(Outcome::new(
                format!("{branch} has all of {name} already."),
                json,
            )));
        }
        let replayed = rewritten.len();
        let request =
            request::MoveBranch::plain("pull", name, branch, Some(from.clone()), tip.clone());
        let Some(report) = self.context.operate(request::MoveBranch {
            rewritten,
            ..request
        })?
        else {
            return Ok(None);
        };
        if !report.clashes.is_empty() {
            let again = if rebase {
                "jkz pull --rebase"
            } else {
                "jkz pull"
            };
            return refusal(
                clashed(name, &report.clashes, again),
                clashes_json(&report.clashes),
            );
        }
        let warning = self.after_pull()?;
        Ok(Some(
            self.pulled(&tip, replayed, &report).with_warnings(warning),
        ))
    }

    /// In a partial clone, this makes git fetch in one go the files that the new commits change.
    fn fetch_missing_files(&self) -> Result<()> {
        let git = self.reader.git();
        if git
            .config(&[&format!("remote.{}.promisor", self.upstream.remote)])
            .is_none()
        {
            return Ok(());
        }
        let range = format!("{}...{}", self.from, self.theirs);
        networked(git.as_user(&["diff", "--shortstat", "--no-ext-diff", &range, "--"])).run()
    }

    fn pulled(&self, tip: &CommitId, replayed: usize, report: &Report) -> Outcome {
        let files = &report.paths();
        let on_top = match replayed {
            0 if tip == self.theirs => String::new(),
            0 => ", with a merge commit that keeps the local commits".into(),
            _ => format!(", with {} on top", count(replayed, "local commit")),
        };
        let changed = if files.is_empty() {
            "No file needed changing".into()
        } else {
            format!("Changed {}", some_of(files, 12))
        };
        let text = format!(
            "{} is now at {}, from {}{on_top}. {changed}. Uncommitted work is in place, and `jkz undo` goes back.",
            self.branch,
            short_hash(tip),
            self.upstream.name()
        );
        Outcome::new(
            lines![text, unstaged_line(report)],
            json!({ "head": tip, "conflicts": [], "files": files }),
        )
    }

    /// Git makes the commits that are needed. A plain fast-forward needs none.
    fn target(&self, rebase: bool) -> Result<Target> {
        let Self {
            reader,
            branch,
            from,
            theirs,
            upstream,
            ..
        } = *self;
        let git = reader.git();
        let plain = |tip: &CommitId| {
            Ok(Ok(Replayed {
                tip: tip.to_owned(),
                rewritten: Vec::new(),
            }))
        };
        let ff = reader.setting("pull.ff")?.or(reader.setting("merge.ff")?);
        let has_a_say = reader.flag("merge.verifySignatures")? == Some(true)
            || ff.as_deref().is_some_and(is_off)
            || reader
                .setting(&format!("branch.{branch}.mergeoptions"))?
                .is_some();
        match git.merge_base(from, theirs) {
            Some(shared) if shared == *theirs => return plain(from),
            // Local commits that came back squashed or rebased leave nothing to merge.
            Some(shared) if !has_a_say && (shared == *from || is_merged(reader, from, theirs)) => {
                return plain(theirs);
            }
            _ => {}
        }
        let setting = reader
            .setting(&format!("branch.{branch}.rebase"))?
            .or(reader.setting("pull.rebase")?);
        let mut args = vec!["pull", "--quiet", "--no-recurse-submodules", "--no-edit"];
        let rebases = rebase || setting.as_deref().is_some_and(|value| !is_off(value));
        // A rebase would drop the edits of a merge commit. With no word on how to pull, git would only ask for one.
        if (rebases && history::has_edited_merge(reader, theirs, from)?)
            || (!rebases && ff.as_deref() != Some("only"))
        {
            args.push("--no-rebase");
        } else if rebase {
            args.push("--rebase");
        }
        args.extend(["--", &upstream.remote, &upstream.branch]);
        let branches = self.context.ask(request::OwnBranches {})?.of_all;
        let commits = history::commits_beyond(reader, theirs, from)?;
        // A squash has the work of several commits, and conflicts with all but the last of them.
        let has_arrived = |commit: &CommitId| {
            let went_along = |sent: &Sent| {
                let tip = git.commit_of(&format!("refs/heads/{}", sent.branch));
                git.is_ancestor(commit, &sent.head)
                    && tip.is_some_and(|tip| is_merged(reader, &tip, theirs))
            };
            commits
                .iter()
                .skip_while(|one| *one != commit)
                .any(|later| is_merged(reader, later, theirs))
                || branches
                    .iter()
                    .any(|(sent, own)| own.contains(commit) && went_along(sent))
        };
        let head = Head {
            branch: Some(branch.to_owned()),
            commit: Some(from.clone()),
        };
        Ok(join(self.context, &head, &args, &has_arrived)?
            .map_err(|conflict| (self.stuck(&conflict), conflict.paths)))
    }

    fn stuck(&self, Conflict { commit, paths }: &Conflict) -> Failure {
        let name = self.upstream.name();
        let (what, other_way) = match commit {
            Some(commit) => (
                format!("the local commit {} conflicts", short_hash(commit)),
                "",
            ),
            None => (
                "local commits conflict".into(),
                "if the upstream has some of them already, run `jkz pull --rebase`. Otherwise ",
            ),
        };
        Failure::no(format!(
            "nothing has changed, since {what} with {name} in {}",
            some_of(paths, 6)
        ))
        .hint(format!(
            "{other_way}run `jkz git switch {} && jkz git merge {}`, and settle it in your view",
            shell_word(self.branch),
            shell_word(name)
        ))
    }

    /// What git does in the checkout once it has pulled.
    fn after_pull(&self) -> Result<Option<String>> {
        let (reader, git) = (self.reader, self.reader.git());
        git.call(&["update-ref", "--no-deref", "ORIG_HEAD", self.from])
            .run()?;
        let recurses =
            git.top.join(".gitmodules").exists() && reader.flag("submodule.recurse")? == Some(true);
        let failure = recurses
            .then(|| {
                networked(git.as_user(&["submodule", "update", "--quiet", "--recursive"]))
                    .run()
                    .err()
            })
            .flatten();
        if reader.has_hook("post-merge")? && git.is_ancestor(self.from, "HEAD") {
            let _ = git.as_user(&["hook", "run", "post-merge", "--", "0"]).run();
        }
        Ok(failure.map(|failure| format!("a submodule has stayed behind: {}", failure.message)))
    }
}

fn is_off(value: &str) -> bool {
    ["false", "no", "off", "0", ""].contains(&value.to_lowercase().as_str())
}
