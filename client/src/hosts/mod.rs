//! The programs that chats run in. Each has a folder here, and nothing outside knows one from another.

mod claude;
pub mod host;

use host::Host;

/// The first is the default.
pub const ALL: &[&dyn Host] = &[&claude::Claude];

pub fn default() -> &'static dyn Host {
    ALL[0]
}

/// The host of the chat that this process runs in, or else the default.
pub fn current() -> &'static dyn Host {
    ALL.iter().copied().find(|host| host.session().is_some()).unwrap_or_else(default)
}
