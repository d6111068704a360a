//! A hook's answer in Claude Code's terms.

use super::payload::Payload;
use crate::hosts::host::{Answer, HookCall, Permission};
use jkz_proto::Result;
use jkz_proto::event::Event;
use jkz_system::project::Project;
use serde::Serialize;
use serde_json::{Map, Value};

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Output<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    hook_specific_output: Option<Specific<'a>>,
    #[serde(skip_serializing_if = "String::is_empty")]
    system_message: String,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Specific<'a> {
    hook_event_name: &'a str,
    #[serde(skip_serializing_if = "String::is_empty")]
    additional_context: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    permission_decision: Option<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    permission_decision_reason: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    updated_input: Option<Map<String, Value>>,
}

impl HookCall for Payload<'_> {
    fn cwd(&self) -> &str {
        Payload::cwd(self)
    }

    fn event(&self, project: &Project) -> Result<Option<Event>> {
        Payload::event(self, project)
    }

    fn own_tool(&self) -> Option<(&str, Map<String, Value>)> {
        Payload::own_tool(self)
    }

    fn runs_powershell(&self) -> bool {
        Payload::runs_powershell(self)
    }

    fn runs_a_shell(&self) -> bool {
        self.runs_a_shell()
    }

    fn output(&self) -> String {
        Payload::output(self)
    }

    fn render(&self, answer: Answer) -> Option<String> {
        let is_specific = answer.permission.is_some()
            || answer.arguments.is_some()
            || !answer.to_model.is_empty();
        if !is_specific && answer.to_user.is_empty() {
            return None;
        }
        let (permission, reason) = answer.permission.unzip();
        let specific = Specific {
            hook_event_name: self.name(),
            additional_context: answer.to_model.join("\n"),
            permission_decision: permission.map(decision),
            permission_decision_reason: reason,
            updated_input: answer.arguments,
        };
        let output = Output {
            hook_specific_output: is_specific.then_some(specific),
            system_message: answer.to_user.join("\n"),
        };
        serde_json::to_string(&output).ok()
    }
}

fn decision(permission: Permission) -> &'static str {
    match permission {
        Permission::Allow => "allow",
        Permission::Ask => "ask",
        Permission::Deny => "deny",
    }
}
