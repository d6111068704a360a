//! What a command has to say, to a reader and to a program.

use crate::text::Text;
use jkz_proto::Failure;
use serde_json::{Value, json};

#[derive(Default)]
pub struct Outcome {
    pub text: Text,
    /// The text is a patch, which `git apply` must be able to read.
    pub is_patch: bool,
    pub json: Value,
    /// The answer is no, or a choice is needed: exit code 1.
    pub no: bool,
    /// For standard error.
    pub warnings: Vec<String>,
}

impl Outcome {
    pub fn new(text: impl Into<Text>, json: Value) -> Self {
        Self {
            text: text.into(),
            json,
            ..Self::default()
        }
    }

    pub fn patch(patch: String, json: Value) -> Self {
        Self {
            is_patch: true,
            ..Self::new(patch, json)
        }
    }

    /// A no whose JSON has these fields beside the usual `error`.
    pub fn refusal(failure: &Failure, mut json: Value) -> Self {
        json["error"] = json!(failure);
        Self::new(failure.to_string(), json).no_if(true)
    }

    pub fn no_if(self, no: bool) -> Self {
        Self { no, ..self }
    }

    pub fn with_warnings(mut self, warnings: impl IntoIterator<Item = String>) -> Self {
        self.warnings.extend(warnings);
        self
    }
}
