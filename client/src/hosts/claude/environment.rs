//! What Claude Code tells its hooks, shells and MCP servers through the environment.

use jkz_proto::process::Process;
use std::path::PathBuf;

pub const PROJECT_DIR: &str = "CLAUDE_PROJECT_DIR";

pub fn session() -> Option<String> {
    let names = ["CLAUDE_CODE_SESSION_ID", "CLAUDE_SESSION_ID"];
    names
        .iter()
        .filter_map(|name| std::env::var(name).ok())
        .find(|id| !id.is_empty())
}

pub fn process() -> Option<Process> {
    let pid = std::env::var("CLAUDE_PID").ok()?.parse().ok()?;
    Process::find(pid)
}

pub fn project_dir() -> Option<PathBuf> {
    std::env::var_os(PROJECT_DIR).map(PathBuf::from)
}

pub fn config_dir() -> PathBuf {
    std::env::var_os("CLAUDE_CONFIG_DIR").map_or_else(
        || jkz_system::project::home().join(".claude"),
        PathBuf::from,
    )
}
