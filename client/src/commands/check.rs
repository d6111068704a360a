//! `jkz check`: a command on HEAD plus one chat's changes, in a scratch worktree that is kept for the next check.

use crate::cli::command::{Command, Invocation};
use crate::commands::shared::own_work::{own_index, refuse_tangles};
use crate::context::Context;
use crate::outcome::Outcome;
use jkz_git::{Git, Worktree, disk};
use jkz_proto::files::{append, path_text, private_dir, resolve};
use jkz_proto::project::user_dir;
use jkz_proto::settings::Settings;
use jkz_proto::text::fingerprint;
use jkz_proto::{Context as _, Failure, Result, request};
use serde_json::json;
use std::ffi::OsString;
use std::fs::{self, File};
use std::io;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{self, ExitCode};

#[derive(clap::Args)]
pub struct Arguments {
    #[arg(required = true, trailing_var_arg = true, allow_hyphen_values = true)]
    command: Vec<OsString>,
}

impl Command for Arguments {
    const NAME: &str = "check";
    const ABOUT: &str = "Run a command on HEAD plus this chat's changes alone";
    const EXAMPLES: &[&str] = &["check -- cargo test"];

    fn run(self, invocation: &Invocation) -> Result<ExitCode> {
        let code = check(&invocation.context()?, &self.command, invocation.options.json)?;
        invocation.show(&Outcome::new("", json!({ "exit_code": code })));
        Ok(code.into())
    }
}

/// Returns the command's exit code. With `quiet_stdout`, its output goes to standard error.
fn check(context: &Context, words: &[OsString], quiet_stdout: bool) -> Result<u8> {
    let git = context.git()?;
    let work = context.ask(request::OwnWork { chat: None, include: Vec::new() })?;
    refuse_tangles(&work)?;
    let tree = own_index(&git, &work)?.write_tree()?;
    let Some(head) = &work.head else {
        return Err(Failure::no("there is no commit to check these changes on").hint("make the first commit"));
    };
    let (dir, _lock) = free_slot(context)?;
    let scratch = prepare(&git, &dir, head, &tree)?;
    link_ignored(&git, &scratch)?;

    let here = scratch.top.join(context.cwd.strip_prefix(&git.top).unwrap_or(&PathBuf::new()));
    let mut command = match words {
        // One word with spaces in it is a line for the shell.
        [line] if line.as_encoded_bytes().contains(&b' ') && !here.join(line).exists() => {
            let mut shell = process::Command::new("sh");
            shell.arg("-c").arg(line);
            shell
        }
        _ => {
            let mut program = process::Command::new(&words[0]);
            program.args(&words[1..]);
            program
        }
    };
    Git::undirect(&mut command);
    let here = if here.is_dir() { here } else { scratch.top };
    command.current_dir(&here).env("PWD", &here);
    if quiet_stdout {
        command.stdout(io::stderr());
    }
    let status = command.status().context(format_args!("cannot run {}", words[0].display()))?;
    Ok(status.code().or(status.signal().map(|signal| 128 + signal)).unwrap_or(1) as u8)
}

/// The first scratch folder that no other check is using. It lies outside the project, so that a tool
/// which searches parent folders does not find the shared files.
fn free_slot(context: &Context) -> Result<(PathBuf, File)> {
    let root = user_dir("XDG_CACHE_HOME", ".cache")
        .join(format!("check/{:016x}", fingerprint(context.caller.worktree.as_str().as_bytes())));
    let unwritable = format!("cannot write in {}", root.display());
    private_dir(&root).context(&unwritable)?;
    for slot in 1..=64 {
        let lock = append(&root.join(format!("{slot}.lock"))).context(&unwritable)?;
        if lock.try_lock().is_ok() {
            return Ok((resolve(&root).join(slot.to_string()), lock));
        }
    }
    Err(Failure::no("64 checks are running already, which is the limit").hint("wait for one to finish"))
}

/// Makes the scratch worktree hold exactly `tree`. Unchanged and ignored files are not touched.
fn prepare(git: &Git, dir: &std::path::Path, head: &str, tree: &str) -> Result<Git> {
    let path = path_text(dir);
    let ours = || Git::at(&path).filter(|scratch| scratch.dirs.common == git.dirs.common);
    if ours().is_none() {
        let _ = fs::remove_dir_all(dir);
        git.call(&[
            "worktree",
            "add",
            "-f",
            "-f",
            "--quiet",
            "--detach",
            "--no-checkout",
            "--lock",
            "--reason",
            Worktree::SCRATCH,
            &path,
            head,
        ])
        .run()?;
    }
    let scratch = ours().ok_or_else(|| Failure::new(format!("git made no worktree at {path}")))?;
    scratch.call(&["update-ref", "--no-deref", "HEAD", head]).run()?;
    // Without a refresh, a file whose stats are stale would be written again and then built again.
    let _ = scratch.call(&["update-index", "-q", "--refresh"]).run();
    scratch.call(&["read-tree", "--reset", "-u", tree]).run()?;
    scratch.call(&["clean", "-fdq"]).run()?;
    Ok(scratch)
}

/// Links the ignored folders that the settings name, such as `node_modules`, into the scratch worktree.
fn link_ignored(git: &Git, scratch: &Git) -> Result<()> {
    for name in Settings::load(&git.top).check_links.iter().map(|name| name.trim_end_matches('/')) {
        let real = git.top.join(name);
        let link = scratch.top.join(name);
        let is_free = link.symlink_metadata().is_err() && disk::obstacle(&scratch.top, name).is_none();
        if real.exists() && is_free && git.is_ignored(name) {
            make_link(&real, &link).context(format_args!("cannot link {name} into the scratch worktree"))?;
        }
    }
    Ok(())
}

fn make_link(real: &Path, link: &Path) -> io::Result<()> {
    if let Some(folder) = link.parent() {
        fs::create_dir_all(folder)?;
    }
    std::os::unix::fs::symlink(real, link)
}
