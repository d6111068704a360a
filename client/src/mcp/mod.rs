//! The commands as MCP tools, for chats whose shells cannot reach a socket.

pub mod arguments;
pub mod call;
pub mod server;
pub mod tool;
mod variables;
