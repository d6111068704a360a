//! A hook's answer in Codex's terms. One field that Codex does not know would void all of it, a refusal included.

use super::PROFILE;
use super::payload::Payload;
use crate::hosts::fields::text;
use crate::hosts::host::{Answer, HookCall, Permission};
use crate::hosts::prompts;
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
        self.tool_name == "Bash"
    }

    fn output(&self) -> String {
        text(&self.tool_response).to_owned()
    }

    fn render(&self, answer: Answer) -> Option<String> {
        let refusal = answer
            .permission
            .filter(|(ruling, _)| matches!(ruling, Permission::Deny))
            .map(|(_, reason)| reason);
        // The model's script may catch the refusal and hide it, so it comes as context too.
        let mut context: Vec<String> = refusal.iter().cloned().chain(answer.to_model).collect();
        context.extend(PROFILE.shell_note(&context.concat()));
        let typed = prompts::ALL
            .iter()
            .find(|prompt| Some(prompt.name) == self.typed_command());
        context.extend(typed.map(|prompt| {
            format!(
                "Instructions for $jkz:{}:\n{}",
                prompt.name,
                prompt.body(&PROFILE)
            )
        }));

        let mut output = json!({});
        if !context.is_empty() && self.takes_context() {
            output["hookSpecificOutput"] = json!({ "hookEventName": self.hook_event_name, "additionalContext": context.join("\n") });
        }
        if let Some(reason) = refusal {
            output["hookSpecificOutput"]["permissionDecision"] = json!("deny");
            output["hookSpecificOutput"]["permissionDecisionReason"] = json!(reason);
        }
        if !answer.to_user.is_empty() {
            output["systemMessage"] = json!(answer.to_user.join("\n"));
        }
        (output != json!({})).then(|| output.to_string())
    }
}
