//! What an MCP tool is.

use super::arguments;
use crate::context::Context;
use crate::outcome::Outcome;
use jkz_proto::Result;
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

/// The hook adds these to each call, because the session and folder that the server was started with go stale.
pub const SESSION_FIELD: &str = "_jkz_session";
pub const WORKTREE_FIELD: &str = "_jkz_worktree";

/// A tool's arguments, with its description and its work. The doc comment of a field is shown to the model.
pub trait Tool: DeserializeOwned + JsonSchema {
    const NAME: &str;
    const DESCRIPTION: &str;
    /// Every word of such a tool costs context in every chat.
    const ALWAYS_LOADED: bool = false;
    const READ_ONLY: bool = false;
    /// It only reads or records within this project, so the hook allows it without a question.
    const GRANTED: bool = false;

    fn call(self, context: &Context) -> Result<Outcome>;

    /// Whether the hook allows this very call.
    fn is_granted(_arguments: &Map<String, Value>) -> bool {
        Self::GRANTED
    }

    fn read(given: Value) -> Result<Self> {
        arguments::read_leniently(given)
    }
}

/// A tool without its type, so that tools can be listed together.
pub struct ToolEntry {
    pub name: &'static str,
    pub description: &'static str,
    pub always_loaded: bool,
    pub read_only: bool,
    pub is_granted: fn(&Map<String, Value>) -> bool,
    pub schema: fn() -> Map<String, Value>,
    pub call: fn(Value, &Context) -> Result<Outcome>,
}

impl ToolEntry {
    /// Whether a plain call of it needs no question.
    pub fn is_harmless(&self) -> bool {
        (self.is_granted)(&Map::new())
    }

    pub const fn of<T: Tool>() -> Self {
        Self {
            name: T::NAME,
            description: T::DESCRIPTION,
            always_loaded: T::ALWAYS_LOADED,
            read_only: T::READ_ONLY,
            is_granted: T::is_granted,
            schema: arguments::schema::<T>,
            call: |given, context| T::read(given)?.call(context),
        }
    }
}
