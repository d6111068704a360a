//! A running MCP server, spoken to as a client does.

use super::{Value, json, text};
use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Command, Stdio};

pub struct Mcp {
    pub process: Child,
    pub instructions: String,
    output: BufReader<ChildStdout>,
}

impl Mcp {
    /// `command` runs jkz, and has no arguments yet.
    pub fn start(mut command: Command) -> Self {
        let mut process = command
            .arg("mcp")
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let mut server = Self {
            output: BufReader::new(process.stdout.take().unwrap()),
            process,
            instructions: String::new(),
        };
        let client = json!({ "name": "test", "version": "1" });
        let greeting =
            json!({ "protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client });
        server.instructions = text(&server.ask("initialize", greeting)["instructions"]);
        server.send(json!({ "jsonrpc": "2.0", "method": "notifications/initialized" }));
        server
    }

    fn send(&mut self, message: Value) {
        writeln!(self.process.stdin.as_mut().unwrap(), "{message}").unwrap();
    }

    pub fn ask(&mut self, method: &str, params: Value) -> Value {
        self.send(json!({ "jsonrpc": "2.0", "id": method, "method": method, "params": params }));
        let mut line = String::new();
        self.output.read_line(&mut line).unwrap();
        serde_json::from_str::<Value>(&line).unwrap()["result"].take()
    }

    /// The text of a tool's answer, or of its error.
    pub fn call(&mut self, tool: &str, arguments: Value) -> Result<String, String> {
        let result = self.ask(
            "tools/call",
            json!({ "name": tool, "arguments": arguments }),
        );
        let said = text(&result["content"][0]["text"]);
        if result["isError"] == false {
            Ok(said)
        } else {
            Err(said)
        }
    }
}

impl Drop for Mcp {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}
