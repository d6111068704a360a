//! The programs that chats run in. Each has a folder here, and nothing outside knows one from another.

mod claude;
mod codex;
mod fields;
mod gemini;
pub mod host;
mod other_tools;
pub mod output;
mod prompts;
pub mod setup;

use clap::builder::{PossibleValuesParser, TypedValueParser};
pub use claude::stand_in::StandIn;
use host::Host;

/// The first is the default.
pub const ALL: &[&dyn Host] = &[&claude::Claude, &codex::Codex, &gemini::Gemini];

pub fn default() -> &'static dyn Host {
    ALL[0]
}

pub fn named(name: &str) -> Option<&'static dyn Host> {
    ALL.iter().copied().find(|host| host.profile().name == name)
}

pub fn of(chat: &jkz_proto::reply::Chat) -> &'static dyn Host {
    let known = chat.host.as_ref().and_then(|name| named(name.as_str()));
    known.unwrap_or_else(default)
}

/// The host of the chat that this process runs in, or else the default. One that was started from the default host's
/// shell has that one's variables too.
pub fn current() -> &'static dyn Host {
    ALL.iter()
        .copied()
        .rfind(|host| host.is_around())
        .unwrap_or_else(default)
}

pub fn others(host: &dyn Host) -> impl Iterator<Item = &'static dyn Host> {
    let name = host.profile().name;
    ALL.iter()
        .copied()
        .filter(move |other| other.profile().name != name)
}

pub fn is_on_path(host: &dyn Host) -> bool {
    setup::is_on_path(host.profile().name)
}

#[derive(clap::Args)]
pub struct Choice {
    /// The program that the chats run in
    #[arg(long, value_name = "HOST", default_value = default().profile().name, value_parser = names())]
    host: &'static dyn Host,
}

fn names() -> impl TypedValueParser<Value = &'static dyn Host> {
    PossibleValuesParser::new(ALL.iter().map(|host| host.profile().name))
        .map(|name| named(&name).unwrap_or_else(default))
}

impl Choice {
    pub fn host(&self) -> &'static dyn Host {
        self.host
    }
}
