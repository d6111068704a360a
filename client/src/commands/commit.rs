//! `jkz commit`: one chat's changes alone, through an index of their own.

use crate::cli::command::{Command, Invocation};
use crate::commands::shared::own_work::{own_index, refuse_tangles, unowned};
use crate::context::{Context, Lease};
use crate::mcp::tool::{Tool, ToolEntry};
use crate::outcome::Outcome;
use jkz_git::{Entry, Git, IndexLock, ScratchIndex, mode};
use jkz_proto::files::path_text;
use jkz_proto::request::{self, Cause};
use jkz_proto::text::{clip, count, short_hash, some_of};
use jkz_proto::view::OwnWork;
use jkz_proto::{Context as _, Failure, RepoPath, Result};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;
use std::collections::BTreeMap;
use std::process::ExitCode;

/// How often a commit starts over because another landed while it was being made.
const ATTEMPTS: usize = 8;

#[derive(clap::Args)]
pub struct Arguments {
    /// Several make several paragraphs
    #[arg(short, long, required = true, allow_hyphen_values = true)]
    message: Vec<String>,
    /// Also take the changes under this path that are nobody's
    #[arg(long, value_name = "PATH", value_hint = clap::ValueHint::AnyPath)]
    include: Vec<String>,
}

impl Command for Arguments {
    const NAME: &str = "commit";
    const ABOUT: &str = "Commit this chat's changes, down to its own lines";
    const EXAMPLES: &[&str] =
        &["commit -m \"Round tax once\"", "commit -m \"Add left-pad\" --include package-lock.json"];
    const TOOLS: &[ToolEntry] = &[ToolEntry::of::<CommitTool>()];

    fn run(self, invocation: &Invocation) -> Result<ExitCode> {
        invocation.in_project(|context| commit(context, &self.message.join("\n\n"), &self.include))
    }
}

#[derive(Deserialize, JsonSchema)]
struct CommitTool {
    message: String,
    /// Paths whose ownerless changes go in too
    include: Vec<String>,
}

impl Tool for CommitTool {
    const NAME: &str = "commit";
    const DESCRIPTION: &str =
        "Commit your own changes only, down to your lines in files that other chats also changed.";

    fn call(self, context: &Context) -> Result<Outcome> {
        commit(context, &self.message, &self.include)
    }
}

fn commit(context: &Context, message: &str, include: &[String]) -> Result<Outcome> {
    let git = context.git()?;
    if message.trim().is_empty() {
        return Err(Failure::usage("the commit message is empty").hint("give one with -m"));
    }
    let include: Vec<RepoPath> = include.iter().map(|path| context.relative(path)).collect::<Result<_>>()?;
    let mut lease = context.lease()?;
    for _ in 0..ATTEMPTS {
        refuse_mid_operation(&git)?;
        let branch = git.head().branch;
        let work = lease.ask(request::OwnWork { chat: None, include: include.clone() })?;
        refuse_tangles(&work)?;
        let Some(made) = attempt(&git, &mut lease, &work, branch.as_deref(), message)? else { continue };
        let _ = git.as_user(&["hook", "run", "--ignore-missing", "post-commit"]).run();
        lease.report(made.paths.iter().filter_map(|path| RepoPath::parse(path).ok()).collect(), Cause::Committed);

        let mut text = format!(
            "Committed {} as {}: {}.",
            count(made.paths.len(), "file"),
            short_hash(&made.commit),
            some_of(&made.paths, 20)
        );
        if !made.swept.is_empty() {
            text += &format!("\nA git hook staged others' changes, which were kept out: {}.", some_of(&made.swept, 10));
        }
        if let Some(left) = unowned(&work) {
            text += &format!("\n{left}");
        }
        return Ok(Outcome::new(text, json!({ "commit": made.commit, "files": made.paths, "unowned": work.unowned })));
    }
    Err(Failure::new("other commits kept landing first; nothing was committed").hint("try again"))
}

/// A commit from here would have one parent, and record a merge without its other side.
fn refuse_mid_operation(git: &Git) -> Result<()> {
    let Some(operation) = git.operation() else { return Ok(()) };
    Err(Failure::no(format!("a {operation} is under way, so nothing was committed"))
        .hint(format!("finish it with `git {operation} --continue`, or abort it")))
}

/// Whether `path` has changes that are not this chat's.
fn is_foreign(work: &OwnWork, path: &str) -> bool {
    work.foreign.iter().any(|other| other.as_str() == path)
}

struct Made {
    commit: String,
    paths: Vec<String>,
    /// Paths in which a hook staged changes that are not this chat's.
    swept: Vec<String>,
}

/// None if HEAD has moved meanwhile.
fn attempt(
    git: &Git,
    lease: &mut Lease<'_>,
    work: &OwnWork,
    branch: Option<&str>,
    message: &str,
) -> Result<Option<Made>> {
    let index = own_index(git, work)?;
    let base = git.tree_or_empty(work.head.as_deref())?;
    let planned = index.write_tree()?;
    let nothing = || {
        Failure::no(format!("{} has no uncommitted changes here", work.chat.name))
            .hint(unowned(work).unwrap_or_else(|| "`jkz who PATH` tells whose a change is".into()))
    };
    if git.differences(&base, &planned)?.is_empty() {
        return Err(nothing());
    }
    let message = run_hooks(git, &index, message)?;

    // A hook may format this chat's files or make new ones. What it stages of anyone else's is put back.
    let mut swept: Vec<Entry> =
        git.differences(&index.write_tree()?, &planned)?.into_iter().map(|change| change.new).collect();
    if !swept.is_empty() {
        // A neighbour may have begun on a file while the hooks ran.
        let now = lease.ask(request::OwnWork { chat: None, include: vec![RepoPath::top()] })?;
        swept.retain(|entry| is_foreign(work, &entry.path) || is_foreign(&now, &entry.path));
    }
    index.update(&swept)?;
    let tree = index.write_tree()?;
    let changes: Vec<Entry> = git.differences(&base, &tree)?.into_iter().map(|change| change.new).collect();
    if changes.is_empty() {
        return Err(nothing());
    }
    let sign = git.config(&["--type=bool", "commit.gpgSign"]).is_some_and(|sign| sign == "true");
    let mut options = Vec::new();
    if let Some(head) = &work.head {
        options.extend(["-p", head]);
    }
    if sign {
        options.push("-S");
    }
    let commit = git.as_user(&["commit-tree", &tree]).args(&options).input(message.as_bytes()).line()?;

    let lock = IndexLock::take(git)?;
    refuse_mid_operation(git)?;
    let head = git.head();
    if head.commit != work.head || head.branch.as_deref() != branch {
        return Ok(None);
    }
    lock.fill(&merged_index(git, work, &base, &changes)?)?;
    let reason = format!("commit (jkz): {}", message.lines().next().unwrap_or_default());
    let expected = work.head.as_deref().unwrap_or_default();
    if let Err(failure) = git.as_user(&["update-ref", "-m", &reason, "HEAD", &commit, expected]).run() {
        return if git.head().commit == work.head { Err(failure) } else { Ok(None) };
    }
    lock.commit()?;
    let paths = |entries: Vec<Entry>| entries.into_iter().map(|entry| entry.path).collect();
    Ok(Some(Made { commit, paths: paths(changes), swept: paths(swept) }))
}

/// Runs the user's hooks as `git commit` would, and returns the message that they leave.
fn run_hooks(git: &Git, index: &ScratchIndex<'_>, message: &str) -> Result<String> {
    let file = index.file().with_file_name("COMMIT_EDITMSG");
    std::fs::write(&file, format!("{}\n", message.trim_end())).context("cannot write the commit message")?;
    let name = path_text(&file);
    for hook in [&["pre-commit"][..], &["prepare-commit-msg", "--", &name, "message"], &["commit-msg", "--", &name]] {
        let call = git
            .as_user(&["hook", "run", "--ignore-missing"])
            .args(hook)
            .env("GIT_INDEX_FILE", index.file())
            .env("GIT_EDITOR", ":");
        let output = call.output()?;
        if !output.status.success() {
            let said = [output.stdout, output.stderr].concat();
            let said = clip(String::from_utf8_lossy(&said).trim(), 6000);
            return Err(Failure::no(format!("the {} hook refused, so nothing was committed\n{said}", hook[0])));
        }
    }
    let edited = std::fs::read(&file).context("cannot read the commit message")?;
    Ok(git.call(&["stripspace"]).input(edited).line()? + "\n")
}

/// The real index with the commit's changes merged in, so that whatever else is staged stays staged.
fn merged_index<'a>(git: &'a Git, work: &OwnWork, base: &str, changes: &[Entry]) -> Result<ScratchIndex<'a>> {
    let index = git.copy_index()?;
    let shared: Vec<&str> =
        changes.iter().map(|entry| entry.path.as_str()).filter(|path| is_foreign(work, path)).collect();
    let committed: BTreeMap<String, Entry> =
        git.entries(base, &shared)?.into_iter().map(|(entry, _)| (entry.path.clone(), entry)).collect();
    let merge = |new: &Entry| {
        let Some(old) = committed.get(&new.path) else { return Ok(new.clone()) };
        if new.mode == mode::ABSENT {
            return Ok(new.clone());
        }
        let Some(staged) = index.entries(&[&new.path])?.pop().filter(|staged| staged != old) else {
            return Ok(new.clone());
        };
        let merged = git.merge_text([&git.blob(&staged.id)?, &git.blob(&old.id)?, &git.blob(&new.id)?], &["--theirs"]);
        let id = match merged {
            Ok((bytes, _)) => git.store(&bytes)?,
            Err(_) => new.id.clone(),
        };
        Ok(Entry { id, mode: if new.mode == old.mode { staged.mode } else { new.mode }, path: staged.path })
    };
    index.update(&changes.iter().map(merge).collect::<Result<Vec<_>>>()?)?;
    Ok(index)
}
