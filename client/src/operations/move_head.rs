//! Moving a checked-out branch under everyone's uncommitted work, with no stash.

use super::apply::{step_paths, try_apply};
use super::index;
use crate::context::Lease;
use crate::shell::shell_word;
use crate::words::phrases::{line_numbers, section, who};
use jkz_git::{Entry, Git, Reader};
use jkz_proto::reply::{Clash, Plan};
use jkz_proto::request::{self, Cause};
use jkz_proto::text::line;
use jkz_proto::{CommitId, Failure, Result};
use serde_json::{Value, json};

/// How often the move is worked out again because a file was edited meanwhile.
const ATTEMPTS: usize = 8;
/// After writing more files than this, git's cached stats are brought up to date at once.
const FEW_FILES: usize = 50;
const LISTED_CLASHES: usize = 10;

pub struct Move<'a> {
    pub from: &'a CommitId,
    pub to: &'a CommitId,
    /// The command, for the reflog.
    pub command: &'a str,
    pub rewritten: Vec<(CommitId, CommitId)>,
}

/// A commit from here would have one parent, and a move would lose the operation's place.
pub fn refuse_mid_operation(git: &Git, outcome: &str) -> Result<()> {
    let Some(operation) = git.operation() else {
        return Ok(());
    };
    Err(
        Failure::no(format!("a {operation} is under way, so {outcome}")).hint(format!(
            "finish it with `git {operation} --continue`, or abort it"
        )),
    )
}

/// Returns the plan that was carried out, or one with clashes, and then nothing has changed.
pub fn move_under(
    reader: &Reader,
    lease: &mut Lease<'_>,
    Move {
        from,
        to,
        command,
        rewritten,
    }: Move,
) -> Result<Plan> {
    let git = reader.git();
    for _ in 0..ATTEMPTS {
        let plan = lease.ask(request::MoveHead {
            from: from.clone(),
            to: to.clone(),
        })?;
        if !plan.clashes.is_empty() {
            return Ok(plan);
        }
        let Some(written) = try_apply(git, &plan.steps)? else {
            continue;
        };
        if let Err(failure) = move_branch(reader, from, to, command) {
            written.take_back();
            return Err(
                failure.hint("nothing has changed; try again once no other git command is running")
            );
        }
        let is_sparse = reader.flag("core.sparseCheckout")? == Some(true);
        if plan.steps.len() > FEW_FILES || is_sparse {
            let _ = git.call(&["update-index", "-q", "--refresh"]).run();
        }
        if is_sparse {
            let _ = git.call(&["sparse-checkout", "reapply"]).run();
        }
        lease.report(step_paths(&plan.steps), Cause::Moved { rewritten });
        return Ok(plan);
    }
    Err(Failure::no("the files kept being edited, so nothing has changed").hint("try again"))
}

/// Moves the index and then the branch, as far as they are not there yet. The files are the caller's to write.
pub fn move_branch(reader: &Reader, from: &str, to: &str, command: &str) -> Result<()> {
    let git = reader.git();
    let changes = |from: &str, to: &str| -> Result<Vec<Entry>> {
        let changed: Vec<Entry> = git
            .differences(from, to)?
            .into_iter()
            .map(|difference| difference.new)
            .collect();
        index::following(reader, Some(from), &changed)
    };
    git.stage(&changes(from, to)?)?;
    if git.head().commit.as_deref() == Some(to) {
        return Ok(());
    }
    let moved = git
        .as_user(&[
            "update-ref",
            "-m",
            &format!("{command} (jkz)"),
            "HEAD",
            to,
            from,
        ])
        .run();
    if moved.is_err() {
        git.stage(&changes(to, from)?)?;
    }
    moved
}

pub fn clashes_json(clashes: &[Clash]) -> Value {
    clashes
        .iter()
        .map(|clash| json!({ "path": clash.path, "lines": clash.lines, "chat": clash.chat }))
        .collect()
}

pub fn clash_rows(clashes: &[Clash]) -> Vec<String> {
    let row = |Clash {
                   path,
                   lines,
                   chat,
                   you,
                   ..
               }: &Clash| {
        let whose = match chat {
            _ if *you => "yours".into(),
            Some(chat) => who(chat),
            None => "nobody's".into(),
        };
        let lines = if lines.is_empty() {
            String::new()
        } else {
            format!(" {}", line_numbers(lines))
        };
        format!("{}{lines}: {whose}", line(path.as_str(), 200))
    };
    let more = (clashes.len() > LISTED_CLASHES)
        .then(|| format!("and {} more", clashes.len() - LISTED_CLASHES));
    clashes
        .iter()
        .take(LISTED_CLASHES)
        .map(row)
        .chain(more)
        .collect()
}

/// Names the lines and their chats, and gives the way forward for the first. `command` is what to run again.
pub fn clashed(source: &str, clashes: &[Clash], command: &str) -> Failure {
    let heading = format!("nothing has changed, since {source} conflicts with uncommitted work");
    let message = section(&heading, clash_rows(clashes)).to_string();
    let first = clashes
        .iter()
        .find(|clash| !clash.you)
        .unwrap_or(&clashes[0]);
    let path = shell_word(first.path.as_str());
    let set_aside = |jkz: &str| {
        let unless = first
            .sent_to
            .as_ref()
            .map(|branch| format!("; skip that last step if {branch} has been merged"));
        format!(
            "from the top of the checkout, run `{jkz} discard {path}`, then `{command}`, then `{jkz} recover {path}`, which brings the lines back with conflict markers to resolve{}",
            unless.unwrap_or_default()
        )
    };
    Failure::no(message).hint(match &first.chat {
        _ if first.you => set_aside("jkz"),
        Some(chat) if chat.live => format!(
            "only {0} can settle its lines, so ask it with `jkz share --to {0} 'Please run jkz pull: your lines conflict'`, and go on with your work meanwhile",
            shell_word(chat.name.as_str())
        ),
        Some(chat) => set_aside(&format!("jkz --session {}", shell_word(chat.session.as_str()))),
        None => format!("ask the user to move {path} aside or to undo those lines, and run `{command}` again"),
    })
}
