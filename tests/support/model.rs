//! A model on loopback that plays a script, in each host's API.

use super::{Value, json};
use std::collections::VecDeque;
use std::sync::{Arc, Mutex};
use tiny_http::{Header, Response, Server};

pub enum Step {
    Say(String),
    Call(String, Value),
    Fail(u16),
}

pub fn say(text: &str) -> Step {
    Step::Say(text.into())
}

pub fn call(tool: &str, input: Value) -> Step {
    Step::Call(tool.into(), input)
}

/// A call to one of jkz's MCP tools.
pub fn jkz_tool(tool: &str, input: Value) -> Step {
    Step::Call(format!("mcp__plugin_jkz_jkz__{tool}"), input)
}

#[derive(Default)]
pub(super) struct Stage {
    pub script: VecDeque<Step>,
    pub requests: Vec<Value>,
    replies: usize,
}

pub struct Model {
    pub url: String,
    server: Arc<Server>,
    stage: Arc<Mutex<Stage>>,
}

impl Model {
    pub fn start() -> Self {
        let server = Arc::new(Server::http("127.0.0.1:0").unwrap());
        let model = Self {
            url: format!("http://{}", server.server_addr()),
            server: server.clone(),
            stage: Arc::default(),
        };
        let stage = model.stage.clone();
        std::thread::spawn(move || {
            for mut request in server.incoming_requests() {
                let body = serde_json::from_reader(request.as_reader()).unwrap_or_default();
                let (status, kind, text) = stage.lock().unwrap().reply(request.url(), body);
                let header = Header::from_bytes("content-type", kind).unwrap();
                let _ = request.respond(
                    Response::from_string(text)
                        .with_status_code(status)
                        .with_header(header),
                );
            }
        });
        model
    }

    /// After these steps the model says "ok" to everything.
    pub fn play(&self, steps: impl IntoIterator<Item = Step>) {
        self.stage.lock().unwrap().script = steps.into_iter().collect();
    }

    /// The requests since this was last called.
    pub fn take_requests(&self) -> Vec<Value> {
        std::mem::take(&mut self.stage.lock().unwrap().requests)
    }
}

impl Drop for Model {
    fn drop(&mut self) {
        self.server.unblock();
    }
}

impl Stage {
    fn reply(&mut self, url: &str, body: Value) -> (u16, &'static str, String) {
        if url.contains("count_tokens") {
            return (
                200,
                "application/json",
                json!({ "input_tokens": 1 }).to_string(),
            );
        }
        if url.ends_with("/responses") {
            return super::codex::reply(self, body);
        }
        if url.starts_with("/v1beta") {
            return super::gemini::reply(self, url, body);
        }
        let model = body["model"].clone();
        // A request with no tools is a chore of the client's, such as a title, and takes no step.
        let step = match body["tools"]
            .as_array()
            .is_some_and(|tools| !tools.is_empty())
        {
            _ if !url.starts_with("/v1/messages") => Step::Fail(404),
            true => {
                self.requests.push(body);
                self.script.pop_front().unwrap_or(say("ok"))
            }
            false => say("ok"),
        };
        self.replies += 1;
        let id = format!("{:08x}{}", fastrand::u32(..), self.replies);
        let (block, delta, stop) = match step {
            Step::Say(text) => (
                json!({ "type": "text", "text": "" }),
                json!({ "type": "text_delta", "text": text }),
                "end_turn",
            ),
            Step::Call(name, input) => (
                json!({ "type": "tool_use", "id": format!("toolu_{id}"), "name": name, "input": {} }),
                json!({ "type": "input_json_delta", "partial_json": input.to_string() }),
                "tool_use",
            ),
            Step::Fail(status) => {
                let kind = if status == 429 {
                    "rate_limit_error"
                } else {
                    "api_error"
                };
                return (
                    status,
                    "application/json",
                    json!({ "type": "error", "error": { "type": kind, "message": "scripted" } })
                        .to_string(),
                );
            }
        };
        let usage = json!({ "input_tokens": 1, "output_tokens": 1 });
        let message = json!({ "id": format!("msg_{id}"), "type": "message", "role": "assistant", "model": model, "content": [], "usage": usage });
        let events = [
            json!({ "type": "message_start", "message": message }),
            json!({ "type": "content_block_start", "index": 0, "content_block": block }),
            json!({ "type": "content_block_delta", "index": 0, "delta": delta }),
            json!({ "type": "content_block_stop", "index": 0 }),
            json!({ "type": "message_delta", "delta": { "stop_reason": stop }, "usage": usage }),
            json!({ "type": "message_stop" }),
        ];
        (
            200,
            "text/event-stream",
            events
                .iter()
                .map(|event| format!("event: {}\ndata: {event}\n\n", super::text(&event["type"])))
                .collect(),
        )
    }
}

/// The text that is new to the model in these requests: prompts, tool results and context from hooks.
pub fn shown(requests: &[Value]) -> String {
    fn texts(content: &Value, into: &mut Vec<String>) {
        match content {
            Value::String(text) => into.push(text.clone()),
            Value::Array(blocks) => blocks
                .iter()
                .for_each(|block| texts(block.get("text").unwrap_or(&block["content"]), into)),
            _ => {}
        }
    }
    let mut all = Vec::new();
    for messages in requests
        .iter()
        .filter_map(|request| request["messages"].as_array())
    {
        let fresh = messages
            .iter()
            .rposition(|message| message["role"] == "assistant")
            .map_or(0, |at| at + 1);
        messages[fresh..]
            .iter()
            .for_each(|message| texts(&message["content"], &mut all));
    }
    all.join("\n")
}
