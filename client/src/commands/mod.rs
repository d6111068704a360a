//! Every command, each with its arguments, its MCP tools, its work and its wording in one file.

mod chat;
mod check;
mod check_issue;
mod checkpoint;
mod checkpoints;
mod claim;
mod commit;
mod completions;
mod conflicts;
mod coordinator;
mod crons;
mod demo;
mod deregister;
mod diff;
mod discard;
mod doctor;
mod export;
mod fetch;
mod forget;
mod fork;
mod git;
mod heartbeat;
pub mod hook;
mod import;
mod install;
mod is_worktree_active;
mod land;
mod list;
mod load;
mod log;
mod look;
mod man;
mod mcp;
mod new_chat;
mod own;
mod park;
mod pr;
mod pull;
mod quit;
mod recover;
mod register;
mod release;
mod restore;
mod rewind;
mod save;
mod send;
mod share;
mod show;
mod snapshots;
mod status;
pub mod statusline;
mod turns;
mod undo;
mod uninstall;
mod unpark;
mod watch;
mod who;
mod why;

use crate::cli::command::Registration;

/// In the order of the help.
pub static ALL: &[Registration] = &[
    Registration::heading("Every day"),
    Registration::of::<demo::Arguments>(),
    Registration::of::<chat::Arguments>(),
    Registration::of::<install::Arguments>(),
    Registration::of::<watch::Arguments>(),
    Registration::of::<list::Arguments>(),
    Registration::of::<status::Arguments>(),
    Registration::of::<log::Arguments>(),
    Registration::of::<who::Arguments>(),
    Registration::of::<diff::Arguments>(),
    Registration::of::<commit::Arguments>(),
    Registration::of::<pr::Arguments>(),
    Registration::of::<pull::Arguments>(),
    Registration::of::<undo::Arguments>(),
    Registration::of::<save::Arguments>(),
    Registration::of::<load::Arguments>(),
    Registration::of::<doctor::Arguments>(),
    Registration::heading("Setting up"),
    Registration::of::<uninstall::Arguments>(),
    Registration::of::<completions::Arguments>(),
    Registration::of::<man::Arguments>(),
    Registration::heading("Seeing who is here"),
    Registration::of::<show::Arguments>(),
    Registration::of::<why::Arguments>(),
    Registration::of::<conflicts::Arguments>(),
    Registration::of::<crons::Arguments>(),
    Registration::of::<statusline::Arguments>(),
    Registration::heading("Finishing work"),
    Registration::of::<git::Arguments>(),
    Registration::of::<check::Arguments>(),
    Registration::of::<land::Arguments>(),
    Registration::of::<discard::Arguments>(),
    Registration::of::<park::Arguments>(),
    Registration::of::<unpark::Arguments>(),
    Registration::heading("Sharing a checkout"),
    Registration::of::<claim::Arguments>(),
    Registration::of::<release::Arguments>(),
    Registration::of::<share::Arguments>(),
    Registration::of::<own::Arguments>(),
    Registration::of::<recover::Arguments>(),
    Registration::heading("Handoffs"),
    Registration::of::<quit::Arguments>(),
    Registration::of::<snapshots::Arguments>(),
    Registration::of::<turns::Arguments>(),
    Registration::of::<send::Arguments>(),
    Registration::of::<fetch::Arguments>(),
    Registration::of::<export::Arguments>(),
    Registration::of::<import::Arguments>(),
    Registration::of::<forget::Arguments>(),
    Registration::heading("Checkpoints and worktrees"),
    Registration::of::<checkpoint::Arguments>(),
    Registration::of::<checkpoints::Arguments>(),
    Registration::of::<restore::Arguments>(),
    Registration::of::<rewind::Arguments>(),
    Registration::of::<new_chat::Arguments>(),
    Registration::of::<fork::Arguments>(),
    Registration::heading("For scripts and hosts"),
    Registration::of::<register::Arguments>(),
    Registration::of::<heartbeat::Arguments>(),
    Registration::of::<deregister::Arguments>(),
    Registration::of::<check_issue::Arguments>(),
    Registration::of::<is_worktree_active::Arguments>(),
    Registration::of::<coordinator::Arguments>(),
    Registration::of::<hook::Arguments>(),
    Registration::of::<mcp::Arguments>(),
    Registration::of_tools(look::TOOLS),
];

#[cfg(test)]
mod tests {
    use crate::cli::command::{grammar, tools};

    #[test]
    fn the_grammar_is_consistent() {
        grammar(super::ALL).debug_assert();
    }

    /// A host drops a tool whose schema is invalid, without a word.
    #[test]
    fn every_argument_of_a_tool_has_a_type_or_choices() {
        for tool in tools(super::ALL) {
            for (name, field) in (tool.schema)()["properties"].as_object().unwrap() {
                assert!(
                    field["type"].is_string() || field["enum"][0].is_string(),
                    "{} {name}: {field}",
                    tool.name
                );
            }
        }
    }
}
