//! The command line's grammar and help.

use super::complete;
use crate::ops::claims::{issue_number, kind};
use clap::{Args, Parser, Subcommand, ValueEnum};
use clap_complete::ArgValueCandidates as Candidates;
use jkz_proto::record::ClaimKind;
use jkz_proto::request::RestoreMode;
use std::ffi::OsString;
use std::path::PathBuf;

macro_rules! examples {
    ($($line:literal),+) => { concat!("Examples:", $("\n  jkz ", $line),+) };
}

/// Run several Claude Code chats in one repository: each knows the others, hands its work on, and loses nobody's.
#[derive(Parser)]
#[command(name = "jkz", version = jkz_proto::version::release(), max_term_width = 100)]
#[command(after_help = concat!(examples!("chat", "list", "help restore"), "\n\nExit codes: 0 yes or done; 1 no, or a choice is needed; 2 wrong usage; 3 failure."))]
pub struct Cli {
    /// Act as this chat: its session id, or a live chat's name
    #[arg(long, global = true, value_name = "ID", add = Candidates::new(complete::chats), help_heading = "Global options")]
    pub session: Option<String>,
    /// Print one JSON object
    #[arg(long, global = true, help_heading = "Global options")]
    pub json: bool,
    /// Run as if started in this folder
    #[arg(short = 'C', global = true, value_name = "DIR", help_heading = "Global options")]
    pub dir: Option<PathBuf>,
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Open Claude Code with jkz, installing nothing
    #[command(after_help = examples!("chat", "chat --resume"))]
    Chat {
        #[arg(trailing_var_arg = true, allow_hyphen_values = true, value_name = "CLAUDE ARGS")]
        args: Vec<OsString>,
    },
    /// Add the plugin to Claude Code for good
    #[command(after_help = examples!("install", "install --scope local"))]
    Install {
        /// Whose settings get it
        #[arg(long, value_enum, default_value = "user")]
        scope: Scope,
    },
    /// Take the plugin out of Claude Code; stored work stays
    #[command(after_help = examples!("uninstall"))]
    Uninstall,
    /// Check the installation, and give the fix for each fault
    #[command(after_help = examples!("doctor"))]
    Doctor,

    /// List the live chats
    #[command(after_help = examples!("list", "list --all --json"))]
    List {
        /// Add ended chats, and how each ended
        #[arg(long)]
        all: bool,
    },
    /// Show one chat: its goal, files, tasks, claims and last turns
    #[command(after_help = examples!("show heron"))]
    Show {
        /// A name or a session id
        #[arg(add = Candidates::new(complete::chats))]
        chat: String,
    },
    /// Show the whole project once, or the history of one issue
    #[command(after_help = examples!("status", "status 42"))]
    Status {
        #[arg(value_parser = issue_number)]
        issue: Option<u64>,
    },
    /// Watch every chat, live; with --json, stream events as JSON lines
    #[command(after_help = examples!("watch", "watch --json"))]
    Watch,
    /// Print a short segment for Claude Code's status line
    #[command(after_help = examples!("statusline"))]
    Statusline,
    /// List every cron and wake-up in the project
    #[command(after_help = examples!("crons"))]
    Crons,

    /// Save a handoff for the next chat
    #[command(after_help = examples!("save \"tax rounding is half done\"", "save --input body.json --export"))]
    Save {
        note: Vec<String>,
        /// The body of the save, as JSON; - reads standard input
        #[arg(long, value_name = "FILE")]
        input: Option<PathBuf>,
        /// Also write state/session-snapshots/<session id>.json
        #[arg(long)]
        export: bool,
    },
    /// Load a handoff, checked against the present
    #[command(after_help = examples!("load", "load round-coupon-heron", "load tax rounding", "load ../other-project"))]
    Load {
        /// A token, a chat, another project's folder, or words to search for
        #[arg(value_name = "TOKEN|CHAT|DIR|WORDS", add = Candidates::new(complete::tokens))]
        target: Vec<String>,
        /// Show all of it, and every commit since
        #[arg(long)]
        verbose: bool,
        /// Only look: pick nothing up
        #[arg(long, conflicts_with = "clear")]
        no_restore: bool,
        /// Retire the snapshot after loading it
        #[arg(long)]
        clear: bool,
        /// Load it even if it is over 7 days old
        #[arg(long)]
        force: bool,
    },
    /// Save, then leave the list of chats
    #[command(after_help = examples!("quit", "quit --input body.json --exit"))]
    Quit {
        /// The body of the save, as JSON; - reads standard input
        #[arg(long, value_name = "FILE")]
        input: Option<PathBuf>,
        /// End the chat's process after its last answer
        #[arg(long)]
        exit: bool,
    },
    /// List or search the snapshots
    #[command(after_help = examples!("snapshots", "snapshots coupon vat"))]
    Snapshots { words: Vec<String> },
    /// Page back through a snapshot's turns, or print one in full
    #[command(after_help = examples!("turns round-coupon-heron --before S2:14", "turns round-coupon-heron S1:3"))]
    Turns {
        #[arg(add = Candidates::new(complete::tokens))]
        token: String,
        /// The one turn to print in full, such as S1:3
        #[arg(conflicts_with = "before")]
        turn: Option<String>,
        /// Start ahead of this turn (S2:14), or at the end of this chat (S2)
        #[arg(long, value_name = "ADDRESS")]
        before: Option<String>,
    },
    /// Write a snapshot to state/session-snapshots/, to be committed
    #[command(after_help = examples!("export", "export round-coupon-heron"))]
    Export {
        #[arg(add = Candidates::new(complete::tokens))]
        token: Option<String>,
    },
    /// Read the saves or checkpoints of another tool
    #[command(after_help = examples!("import .claude/session-cache.json", "import ~/.session-watcher/store.sqlite"))]
    Import {
        path: PathBuf,
        /// From a Session Watcher store, take other projects' handoffs too
        #[arg(long)]
        all: bool,
    },
    /// Remove a snapshot, a checkpoint, or an ended chat with its journal and snapshots
    #[command(after_help = examples!("forget round-coupon-heron", "forget before-migration"))]
    Forget {
        #[arg(add = Candidates::new(complete::anything))]
        what: String,
    },

    /// Record the worktree's files and this chat's context
    #[command(after_help = examples!("checkpoint before-migration --notes \"drops orders.discount\""))]
    Checkpoint {
        name: Vec<String>,
        /// Where the work stands
        #[arg(long, value_name = "TEXT")]
        summary: Option<String>,
        /// Anything else to remember
        #[arg(long, value_name = "TEXT")]
        notes: Option<String>,
    },
    /// List the checkpoints, newest first
    #[command(after_help = examples!("checkpoints"))]
    Checkpoints,
    /// Show a checkpoint beside the present, or go back to it
    #[command(after_help = examples!("restore before-migration", "restore before-migration --code"))]
    Restore {
        /// A name, an id or the start of an id
        #[arg(required = true, add = Candidates::new(complete::checkpoints))]
        name: Vec<String>,
        #[command(flatten)]
        how: How,
    },
    /// Restore the Nth newest named checkpoint of this worktree
    #[command(after_help = examples!("rewind 1", "rewind 2 --code"))]
    Rewind {
        #[arg(value_parser = clap::value_parser!(u32).range(1..))]
        n: u32,
        #[command(flatten)]
        how: How,
    },
    /// Return to the moment before the last restore or recovery
    #[command(after_help = examples!("undo"))]
    Undo {
        /// Also put back files that another chat has edited since
        #[arg(long)]
        force: bool,
    },
    /// Make a fresh worktree and branch for another chat
    #[command(after_help = examples!("new-chat receipts", "new-chat hotfix --from release"))]
    NewChat {
        slug: String,
        /// Start here instead of at the default branch
        #[arg(long, value_name = "BRANCH")]
        from: Option<String>,
    },
    /// Make a worktree of the present state, and hand its first chat this one's snapshot
    #[command(after_help = examples!("fork integer-cents"))]
    Fork { slug: Option<String> },

    /// Hold an issue, a path or a name; or get a free port, or a folder's next number
    #[command(after_help = examples!("claim issue 42", "claim path 'src/auth/**'", "claim name staging-db", "claim port", "claim number migrations"))]
    Claim {
        #[arg(value_name = "issue|path|name|port|number", value_parser = kind, add = Candidates::new(complete::kinds))]
        kind: ClaimKind,
        value: Option<String>,
    },
    /// Give up one claim, or all of this chat's
    #[command(after_help = examples!("release issue 42", "release"))]
    Release {
        #[arg(value_parser = kind, requires = "value", add = Candidates::new(complete::kinds))]
        kind: Option<ClaimKind>,
        value: Option<String>,
    },
    /// Name the chats that have changed or claimed a path
    #[command(after_help = examples!("who src/cart.py"))]
    Who {
        #[arg(value_hint = clap::ValueHint::AnyPath)]
        path: String,
    },
    /// Predict which worktrees will conflict at merge
    #[command(after_help = examples!("conflicts"))]
    Conflicts,
    /// Tell every other chat, or one, of a finding or a decision
    #[command(after_help = examples!("share \"money is in integer cents now\"", "share \"the build is mended\" --to heron"))]
    Share {
        #[arg(required = true)]
        text: Vec<String>,
        /// Tell this chat alone
        #[arg(long, value_name = "CHAT", add = Candidates::new(complete::chats))]
        to: Option<String>,
    },
    /// Show this chat's uncommitted changes, and nobody else's
    #[command(after_help = examples!("diff", "--session heron diff"))]
    Diff,
    /// Commit this chat's changes, down to its own lines
    #[command(after_help = examples!("commit -m \"Round tax once\"", "commit -m \"Add left-pad\" --include package-lock.json"))]
    Commit {
        /// Several make several paragraphs
        #[arg(short, long, required = true, allow_hyphen_values = true)]
        message: Vec<String>,
        /// Also take the changes under this path that are nobody's
        #[arg(long, value_name = "PATH", value_hint = clap::ValueHint::AnyPath)]
        include: Vec<String>,
    },
    /// Run a command on HEAD plus this chat's changes alone
    #[command(after_help = examples!("check -- cargo test"))]
    Check {
        #[arg(required = true, trailing_var_arg = true, allow_hyphen_values = true)]
        command: Vec<OsString>,
    },
    /// Put back this chat's changes that have vanished
    #[command(after_help = examples!("recover", "recover src/cart.py"))]
    Recover {
        #[arg(value_hint = clap::ValueHint::AnyPath)]
        path: Option<String>,
    },

    /// Register a chat by hand; with the plugin, hooks do this
    #[command(after_help = examples!("--session nightly register --pid $$ --issue 42 --description \"update dependencies\""))]
    Register {
        /// The chat lives as long as this process; without one, it needs heartbeats
        #[arg(long)]
        pid: Option<i32>,
        /// Take this issue; exits 1 if another chat holds it
        #[arg(long, value_name = "N", value_parser = issue_number)]
        issue: Option<u64>,
        /// What the chat is doing
        #[arg(long, value_name = "TEXT")]
        description: Option<String>,
    },
    /// Keep a chat with no known process live for five more minutes
    #[command(after_help = examples!("--session nightly heartbeat"))]
    Heartbeat {
        /// Take this issue; exits 1 if another chat holds it
        #[arg(long, value_name = "N", value_parser = issue_number)]
        issue: Option<u64>,
    },
    /// Take a chat off the list, and free its claims
    #[command(after_help = examples!("--session nightly deregister"))]
    Deregister,
    /// Exit 1 if another chat holds the issue
    #[command(after_help = examples!("check-issue --issue 42"))]
    CheckIssue {
        #[arg(long, value_name = "N", value_parser = issue_number)]
        issue: u64,
    },
    /// Exit 1 only if it is certain that no chat is in the worktree
    #[command(after_help = examples!("is-worktree-active --path ../shop-receipts || git worktree remove ../shop-receipts"))]
    IsWorktreeActive {
        #[arg(long)]
        path: PathBuf,
    },

    /// Print the script that sets up completion in a shell
    #[command(after_help = examples!("completions bash >> ~/.bashrc"))]
    Completions {
        #[arg(value_parser = ["bash", "zsh", "fish", "elvish", "powershell"])]
        shell: String,
    },
    /// Print the manual page
    #[command(after_help = examples!("man | man -l -"))]
    Man,
    /// Take one Claude Code hook payload on standard input; always exits 0
    #[command(after_help = examples!("hook < payload.json"))]
    Hook,
    /// Serve the MCP tools on standard input and output
    #[command(after_help = examples!("mcp"))]
    Mcp,
    /// Run, stop or ask after the project's coordinator
    #[command(subcommand, after_help = examples!("coordinator status", "coordinator stop"))]
    Coordinator(Coordinator),
}

#[derive(Subcommand)]
pub enum Coordinator {
    /// Run it in the foreground; any command starts one by itself
    Run {
        #[arg(long, hide = true)]
        detached: bool,
    },
    /// Stop it; nothing is lost
    Stop,
    /// Exit 1 if none is running
    Status,
}

#[derive(Args)]
pub struct How {
    /// Show what has changed since
    #[arg(long, group = "mode")]
    diff: bool,
    /// Put the files back as they were; HEAD and the index stay
    #[arg(long, group = "mode")]
    code: bool,
    /// Open restore/<name> at its commit, with its uncommitted work
    #[arg(long, group = "mode")]
    branch: bool,
    /// Also restore files that another chat has edited since
    #[arg(long)]
    pub force: bool,
}

impl How {
    pub fn mode(&self) -> RestoreMode {
        let chosen =
            [(self.diff, RestoreMode::Diff), (self.code, RestoreMode::Code), (self.branch, RestoreMode::Branch)];
        chosen.into_iter().find(|(given, _)| *given).map_or(RestoreMode::Context, |(_, mode)| mode)
    }
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Scope {
    User,
    Project,
    Local,
}

impl Scope {
    pub fn word(self) -> &'static str {
        ["user", "project", "local"][self as usize]
    }
}
