//! Codex and Gemini CLI start an MCP server with few of their variables. Without the others, git cannot sign or reach a remote.

use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;

/// The tools that commit, fetch, push or ask gh.
const TOOLS: [&str; 11] = [
    "commit",
    "git",
    "land",
    "pr",
    "pull",
    "send",
    "load_handoff",
    "read_handoff",
    "load_code",
    "look",
    "quit",
];
const NAMES: &str = "SSH_AUTH_SOCK SSH_AGENT_PID SSH_ASKPASS GNUPGHOME GPG_TTY GPG_AGENT_INFO DBUS_SESSION_BUS_ADDRESS DISPLAY KRB5CCNAME \
    HTTP_PROXY HTTPS_PROXY ALL_PROXY NO_PROXY SSL_CERT_FILE SSL_CERT_DIR CURL_CA_BUNDLE \
    GH_TOKEN GITHUB_TOKEN GH_ENTERPRISE_TOKEN GITHUB_ENTERPRISE_TOKEN GH_HOST GH_CONFIG_DIR GITLAB_TOKEN \
    GIT_ASKPASS GIT_SSH GIT_SSH_COMMAND GIT_SSH_VARIANT GIT_PROXY_COMMAND";
const PREFIXES: [&str; 5] = [
    "GIT_CONFIG_",
    "GIT_SSL_",
    "GIT_AUTHOR_",
    "GIT_COMMITTER_",
    "GCM_",
];

fn is_gits(name: &str) -> bool {
    NAMES
        .split_whitespace()
        .any(|known| known.eq_ignore_ascii_case(name))
        || PREFIXES.iter().any(|prefix| name.starts_with(prefix))
}

/// Those of the host's process that git and gh need for this tool, and that this one lacks. They are stored nowhere.
pub fn lacking_for(tool: &str) -> Vec<(String, OsString)> {
    if !TOOLS.contains(&tool) {
        return Vec::new();
    }
    let block = jkz_proto::process::environment(std::os::unix::process::parent_id() as i32);
    let variable = |entry: &[u8]| {
        let at = entry.iter().position(|&byte| byte == b'=')?;
        Some((
            String::from_utf8(entry[..at].to_vec()).ok()?,
            OsString::from_vec(entry[at + 1..].to_vec()),
        ))
    };
    let all = block.split(|&byte| byte == 0).filter_map(variable);
    all.filter(|(name, _)| is_gits(name) && std::env::var_os(name).is_none_or(|own| own.is_empty()))
        .collect()
}
