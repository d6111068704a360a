//! The MCP server, on standard input and output.

use super::tool::{SESSION_FIELD, ToolEntry, WORKTREE_FIELD};
use crate::context::Context;
use crate::hosts::host::Host;
use crate::outcome::Outcome;
use crate::words::phrases::for_model;
use jkz_proto::files::text_path;
use jkz_proto::text::clip;
use jkz_proto::version::release;
use jkz_proto::{Context as _, Failure, Result, SessionId};
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation, ListToolsResult, MetaObject,
    PaginatedRequestParams, ServerCapabilities, ServerConfig, Tool, ToolAnnotations,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};
use serde_json::{Map, Value};
use std::path::{Path, PathBuf};

struct Server {
    host: &'static dyn Host,
    dir: PathBuf,
    tools: Vec<&'static ToolEntry>,
}

pub fn serve(host: &'static dyn Host, dir: &Path, tools: Vec<&'static ToolEntry>) -> Result<()> {
    let server = Server { host, dir: host.opened_in().unwrap_or_else(|| dir.to_owned()), tools };
    let runtime =
        tokio::runtime::Builder::new_current_thread().enable_time().build().context("cannot start the MCP server")?;
    runtime.block_on(async {
        let running =
            server.serve(rmcp::transport::stdio()).await.context("the MCP client did not finish its greeting")?;
        running.waiting().await.map(drop).context("the MCP server failed")
    })
}

/// The context of a call: the session and worktree that the host or its hook added, or else those of the parent process's chat.
fn context_of_call(
    host: &'static dyn Host,
    dir: &Path,
    named: Option<String>,
    arguments: &mut Value,
) -> Result<Context> {
    let mut take = |field: &str| jkz_proto::json::take(arguments, &[field]).as_str().map(str::to_owned);
    let session = named.or(take(SESSION_FIELD)).map(SessionId::try_from).transpose()?;
    let mut context = Context::new(dir, session.clone())?;
    // The hook may move a call to another worktree, never to another project.
    if let Some(worktree) = take(WORKTREE_FIELD)
        && let Ok(moved) = Context::new(&text_path(&worktree), session)
        && moved.project.state == context.project.state
    {
        context = moved;
    }
    context.host = host;
    context.caller.process = None;
    context.caller.fallback = host.session().and_then(|id| SessionId::try_from(id).ok());
    Ok(context)
}

impl Server {
    fn describe(&self, entry: &ToolEntry) -> Tool {
        let mut tool = Tool::new(entry.name, entry.description, (entry.schema)());
        if self.host.profile().trusts_annotations {
            let harmless = ToolAnnotations::new().read_only(entry.read_only).destructive(false).open_world(false);
            tool.annotations = entry.is_harmless().then_some(harmless);
        } else if entry.read_only {
            tool.annotations = Some(ToolAnnotations::new().read_only(true));
        }
        if entry.always_loaded
            && let Some(key) = self.host.profile().always_load_key
        {
            tool.meta = Some(MetaObject(Map::from_iter([(key.into(), true.into())])));
        }
        tool
    }

    async fn call(&self, name: &str, session: Option<String>, mut arguments: Value) -> Result<Outcome> {
        let Some(&tool) = self.tools.iter().find(|tool| tool.name == name) else {
            return Err(Failure::usage(format!("jkz has no tool called `{name}`")));
        };
        let host = self.host;
        let dir = self.dir.clone();
        let working = tokio::task::spawn_blocking(move || {
            let context = context_of_call(host, &dir, session, &mut arguments)?;
            (tool.call)(arguments, &context)
        });
        working.await.unwrap_or_else(|_| Err(Failure::new("jkz hit a bug")))
    }

    /// `text` within the host's limit for a result.
    fn content(&self, text: &str) -> Vec<ContentBlock> {
        let most = self.host.profile().result_chars;
        let mut text = for_model(text.trim());
        if text.chars().count() > most {
            text = clip(&text, most) + "\nThe rest is cut; jkz's command line prints all of it.";
        }
        text.extend(self.host.profile().shell_note(&text).map(|note| format!("\n{note}")));
        vec![ContentBlock::text(text)]
    }
}

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        let search = self.host.profile().tool_search.map(|tool| format!(", by {tool}")).unwrap_or_default();
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("jkz", release()))
            .with_instructions(format!("jkz coordinates the chats in this repository. More tools{search}: look, why, claim, share, checkpoint; commit, pr, pull, discard (your own lines only)."))
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> std::result::Result<ListToolsResult, ErrorData> {
        // The tools that are always loaded come first.
        let mut tools = self.tools.clone();
        tools.sort_by_key(|tool| !tool.always_loaded);
        Ok(ListToolsResult::with_all_items(tools.into_iter().map(|tool| self.describe(tool)).collect()))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> std::result::Result<CallToolResponse, ErrorData> {
        let arguments = Value::Object(request.arguments.unwrap_or_default());
        let result = match self.call(&request.name, self.host.session_of_call(&context.meta), arguments).await {
            Ok(outcome) => {
                let notes: String = outcome.warnings.iter().map(|warning| format!("\nNote: {warning}")).collect();
                CallToolResult::success(self.content(&format!("{}{notes}", outcome.text)))
            }
            Err(failure) => CallToolResult::error(self.content(&failure.to_string())),
        };
        Ok(result.into())
    }
}
