//! A hook's answer in Gemini CLI's terms.

use super::payload::Payload;
use crate::hosts::fields::text;
use crate::hosts::host::{Answer, HookCall, Permission};
use jkz_proto::Result;
use jkz_proto::event::Event;
use jkz_system::project::Project;
use serde_json::json;

impl HookCall for Payload {
    fn cwd(&self) -> &str {
        text(&self.cwd)
    }

    fn event(&self, project: &Project) -> Result<Option<Event>> {
        Payload::event(self, project)
    }

    fn runs_a_shell(&self) -> bool {
        self.tool_name == "run_shell_command"
    }

    fn output(&self) -> String {
        text(&self.tool_response["llmContent"]).to_owned()
    }

    fn render(
        &self,
        Answer {
            permission,
            to_model,
            mut to_user,
            ..
        }: Answer,
    ) -> Option<String> {
        let mut output = json!({});
        if let Some((Permission::Deny, reason)) = permission {
            output = json!({ "decision": "deny", "reason": reason });
        }
        if !self.takes_context() {
            // A warning ahead of a tool would be lost on the model.
            to_user.extend(to_model);
        } else if !to_model.is_empty() {
            output["hookSpecificOutput"] = json!({ "additionalContext": to_model.join("\n") });
        }
        if !to_user.is_empty() {
            output["systemMessage"] = json!(to_user.join("\n"));
        }
        (output != json!({})).then(|| output.to_string())
    }
}
