//! `jkz mcp`: the operations as MCP tools, for chats whose shells cannot reach a socket.

mod calls;
mod tools;

pub use tools::is_granted;

use crate::ops::Scene;
use crate::render::for_model;
use jkz_proto::{Context, Failure, Result};
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation, ListToolsResult,
    PaginatedRequestParams, ServerCapabilities, ServerConfig,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};
use serde_json::Value;
use std::path::{Path, PathBuf};

/// The hook stamps these on each call, since what the server was started with goes stale.
pub const SESSION_FIELD: &str = "_jkz_session";
pub const WORKTREE_FIELD: &str = "_jkz_worktree";

/// Claude Code cuts a longer result down to a preview.
const RESULT_CHARS: usize = 45_000;

const INSTRUCTIONS: &str = "jkz coordinates the chats in this repository. More of its tools, by ToolSearch: look (chats, who changed a file), claim, share, checkpoint, restore, recover, commit (your own lines only).";

struct Server {
    dir: PathBuf,
}

pub fn serve(dir: &Path) -> Result<()> {
    let server = Server { dir: std::env::var_os("CLAUDE_PROJECT_DIR").map_or_else(|| dir.to_owned(), PathBuf::from) };
    let runtime =
        tokio::runtime::Builder::new_current_thread().enable_time().build().context("cannot start the MCP server")?;
    runtime.block_on(async {
        let running =
            server.serve(rmcp::transport::stdio()).await.context("the MCP client did not finish its greeting")?;
        running.waiting().await.map(drop).context("the MCP server failed")
    })
}

/// The scene of a call: its stamped session and worktree, or else those of the chat that the parent process holds.
fn scene(dir: &Path, arguments: &mut Value) -> Result<Scene> {
    let mut stamped = |field: &str| jkz_proto::json::take(arguments, &[field]).as_str().map(str::to_owned);
    let (session, worktree) = (stamped(SESSION_FIELD), stamped(WORKTREE_FIELD));
    let own = Scene::new(dir, session.clone());
    // The stamp may move a call to another worktree, never to another project.
    let moved = worktree.and_then(|worktree| Scene::new(&jkz_proto::files::text_path(&worktree), session).ok());
    let mut scene =
        moved.filter(|moved| own.as_ref().is_ok_and(|own| own.project.state == moved.project.state)).map_or(own, Ok)?;
    scene.caller.process = None;
    scene.caller.fallback = crate::ops::session_from_environment();
    Ok(scene)
}

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        let config = ServerConfig::new(ServerCapabilities::builder().enable_tools().build());
        config
            .with_server_info(Implementation::new("jkz", jkz_proto::version::release()))
            .with_instructions(INSTRUCTIONS)
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> std::result::Result<ListToolsResult, ErrorData> {
        Ok(ListToolsResult::with_all_items(tools::all()))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        _: RequestContext<RoleServer>,
    ) -> std::result::Result<CallToolResponse, ErrorData> {
        let (dir, mut arguments) = (self.dir.clone(), Value::Object(request.arguments.unwrap_or_default()));
        let working =
            tokio::task::spawn_blocking(move || calls::call(&scene(&dir, &mut arguments)?, &request.name, arguments));
        let text = |text: String| {
            let whole = for_model(text.trim());
            let cut = if whole.chars().count() > RESULT_CHARS {
                "\nThe rest is cut; jkz's command line prints all of it."
            } else {
                ""
            };
            vec![ContentBlock::text(jkz_proto::text::clip(&whole, RESULT_CHARS) + cut)]
        };
        let result = match working.await.unwrap_or_else(|_| Err(Failure::new("jkz hit a bug"))) {
            Ok(outcome) => CallToolResult::success(text(
                outcome.text + &outcome.warnings.iter().map(|warning| format!("\nNote: {warning}")).collect::<String>(),
            )),
            Err(failure) => CallToolResult::error(text(failure.to_string())),
        };
        Ok(result.into())
    }
}
