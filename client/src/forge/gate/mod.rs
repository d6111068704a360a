//! The one check on all that leaves the machine. It stops secrets, and takes local paths out.

mod code;
mod env_files;
pub mod history;
mod paths;

use crate::context::Context;
use crate::shell::shell_word;
pub use code::Finding;
use env_files::EnvFiles;
use jkz_proto::text::some_of;
use jkz_proto::{Context as _, Failure, Result, request};
use jkz_system::redact;
use jkz_system::settings::Settings;
use paths::Places;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

pub struct Gate {
    places: Places,
    env_files: EnvFiles,
    /// The user lets through what looks like a secret.
    is_overruled: bool,
    /// How the user would do that.
    overruling: String,
}

/// A setting that is passed over may be the one that says where things go.
pub fn refuse_bad_settings(context: &Context) -> Result<()> {
    match Settings::load(&context.project.worktree).problems.first() {
        Some(problem) => Err(Failure::no(format!(
            "nothing was sent, since a settings file has a fault: {problem}"
        ))
        .hint("mend that, and repeat this")),
        None => Ok(()),
    }
}

impl Gate {
    /// The gate for `jkz COMMAND`, on what was made in the caller's worktree or in the `other` one.
    pub fn new(context: &Context, command: &str, other: &str) -> Self {
        let chat = context
            .ask(request::OwnBranches {})
            .ok()
            .filter(|own| !own.chat.session.is_anonymous());
        let chat = chat
            .map(|own| format!(" --session {}", shell_word(own.chat.name.as_str())))
            .unwrap_or_default();
        Self {
            places: Places::of(context, other),
            env_files: context
                .reader()
                .map(|reader| EnvFiles::of(&reader))
                .unwrap_or_default(),
            is_overruled: false,
            overruling: format!("jkz {command}{chat} --allow-secrets"),
        }
    }

    pub fn overruled_if(self, is_asked: bool, context: &Context) -> Result<Self> {
        if is_asked && !context.ask(request::IsUser {})? {
            return Err(Failure::no(
                "nothing was sent, since only the user can give --allow-secrets",
            )
            .hint(format!(
                "ask them to run `{}` in a terminal",
                self.overruling
            )));
        }
        Ok(Self {
            is_overruled: is_asked,
            ..self
        })
    }

    /// Text that was written to be published, such as a title. `what` names it in a refusal.
    pub fn given(&self, what: &str, text: &str) -> Result<String> {
        let text = self.places.shorten(text);
        if self.cleaned(&text) == text {
            return Ok(text);
        }
        Err(Failure::no(format!(
            "nothing was sent, since {what} looks like it holds a secret"
        ))
        .hint("word it without that"))
    }

    /// Text that was written for another use.
    pub fn cleaned(&self, text: &str) -> String {
        let mut text = self.places.shorten(text);
        if !self.is_overruled {
            text = self
                .env_files
                .secrets
                .iter()
                .fold(text, |text, secret| text.replace(secret, redact::MARK));
            redact::text(&mut text);
        }
        text
    }

    /// Likewise, for every string of a record.
    pub fn cleaned_record<T: Serialize + DeserializeOwned>(&self, record: &T) -> Result<T> {
        serde_json::from_value(self.cleaned_value(json!(record))).context("cannot pack the handoff")
    }

    fn cleaned_value(&self, value: Value) -> Value {
        match value {
            Value::String(text) => self.cleaned(&text).into(),
            Value::Array(items) => items
                .into_iter()
                .map(|item| self.cleaned_value(item))
                .collect(),
            Value::Object(fields) => fields
                .into_iter()
                .map(|(key, field)| (self.cleaned(&key), self.cleaned_value(field)))
                .collect(),
            other => other,
        }
    }

    /// Code is never changed on its way out, so these stop it.
    pub fn refuse(&self, findings: &[Finding]) -> Result<()> {
        let Some(first) = findings.first() else {
            return Ok(());
        };
        let mut places = Vec::from_iter(
            findings
                .iter()
                .filter(|one| one.is_path == first.is_path)
                .map(|one| format!("{}:{}", one.path, one.line)),
        );
        places.dedup();
        let (fault, way) = match first.is_path {
            true => ("names a folder of this machine", "use a relative path"),
            false => (
                "looks like it holds a secret",
                "take it out, or have git ignore that file. A made-up value passes if it has EXAMPLE in it, or is put together from parts",
            ),
        };
        Err(Failure::no(format!(
            "nothing was sent, since {} {fault}",
            some_of(&places, 6)
        ))
        .hint(format!(
            "{way}. Then repeat this. Only the user can overrule it, with `{}` in a terminal",
            self.overruling
        )))
    }
}
