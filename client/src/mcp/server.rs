//! The MCP server, on standard input and output. It lists the tools, and has another process carry out each call.

use super::call::{self, Answer, Call};
use super::tool::ToolEntry;
use crate::hosts::host::Host;
use jkz_proto::names::path_text;
use jkz_proto::version::release;
use jkz_proto::{Context as _, Result};
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation,
    ListToolsResult, MetaObject, PaginatedRequestParams, ServerCapabilities, ServerConfig, Tool,
    ToolAnnotations,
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
    let server = Server {
        host,
        dir: host.opened_in().unwrap_or_else(|| dir.to_owned()),
        tools,
    };
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_time()
        .build()
        .context("cannot start the MCP server")?;
    runtime.block_on(async {
        let running = server
            .serve(rmcp::transport::stdio())
            .await
            .context("the MCP client did not finish its greeting")?;
        running
            .waiting()
            .await
            .map(drop)
            .context("the MCP server failed")
    })
}

impl Server {
    fn describe(&self, entry: &ToolEntry) -> Tool {
        let mut tool = Tool::new(entry.name, entry.description, (entry.schema)());
        if self.host.profile().trusts_annotations {
            let harmless = ToolAnnotations::new()
                .read_only(entry.read_only)
                .destructive(false)
                .open_world(false);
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
}

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        let search = self
            .host
            .profile()
            .tool_search
            .map(|tool| format!(", by {tool}"))
            .unwrap_or_default();
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("jkz", release()))
            .with_instructions(format!(
                "jkz coordinates the chats in this repository. More tools{search}: look, why, claim, share, checkpoint; git, commit, pr, pull, discard, undo (your own lines only)."
            ))
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> std::result::Result<ListToolsResult, ErrorData> {
        // The tools that are always loaded come first.
        let mut tools = self.tools.clone();
        tools.sort_by_key(|tool| !tool.always_loaded);
        Ok(ListToolsResult::with_all_items(
            tools.into_iter().map(|tool| self.describe(tool)).collect(),
        ))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> std::result::Result<CallToolResponse, ErrorData> {
        let call = Call {
            tool: request.name.into_owned(),
            arguments: Value::Object(request.arguments.unwrap_or_default()),
            session: self.host.session_of_call(&context.meta),
            dir: path_text(&self.dir),
        };
        let host = self.host;
        let working = tokio::task::spawn_blocking(move || call::run_on_disk(host, &call));
        let Answer { text, is_error } = working
            .await
            .unwrap_or_else(|_| Answer::error("jkz hit a bug".into()));
        let content = vec![ContentBlock::text(text)];
        let result = if is_error {
            CallToolResult::error(content)
        } else {
            CallToolResult::success(content)
        };
        Ok(result.into())
    }
}
