//! A tool's arguments: the schema that a model is shown, and the lenient reading of what it sends.

use jkz_proto::json::{strings, words};
use jkz_proto::{Failure, Result};
use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};

/// The schema of `T`, with nothing but each field's type or choices, its description, and whether it is required.
pub fn schema<T: JsonSchema>() -> Map<String, Value> {
    let settings = SchemaSettings::default().with(|settings| settings.inline_subschemas = true);
    trim(
        settings
            .into_generator()
            .into_root_schema_for::<T>()
            .as_value(),
    )
}

fn trim(derived: &Value) -> Map<String, Value> {
    let mut properties = Map::new();
    for (name, field) in derived["properties"].as_object().into_iter().flatten() {
        properties.insert(name.clone(), trim_field(field));
    }
    // An absent flag is false and an absent list is empty, so neither is ever required.
    let mut required = strings(derived["required"].clone());
    required.retain(|name| !matches!(properties[name]["type"].as_str(), Some("boolean" | "array")));

    let mut schema = Map::from_iter([
        ("type".into(), "object".into()),
        ("properties".into(), properties.into()),
    ]);
    if !required.is_empty() {
        schema.insert("required".into(), required.into());
    }
    schema
}

fn trim_field(derived: &Value) -> Value {
    let mut field = match derived.get("enum") {
        Some(choices) => json!({ "enum": strings(choices.clone()) }),
        None => {
            json!({ "type": strings(derived["type"].clone()).into_iter().find(|name| name != "null") })
        }
    };
    if let Some(description) = derived.get("description") {
        field["description"] = description.clone();
    }
    field
}

/// Reads `given` as a model meant it: `"true"` is true, `"3"` is 3, JSON text is a list, and a blank is absent.
pub fn read_leniently<T: DeserializeOwned + JsonSchema>(given: Value) -> Result<T> {
    read_as_given(convert(given, &schema::<T>().into())?)
}

/// For a tool whose fields take any JSON.
pub fn read_as_given<T: DeserializeOwned>(given: Value) -> Result<T> {
    serde_json::from_value(given)
        .map_err(|cause| Failure::usage(format!("cannot read the arguments: {cause}")))
}

/// `given`, with each field that `schema` names in the type that it has there.
fn convert(mut given: Value, schema: &Value) -> Result<Value> {
    for (name, field) in schema["properties"].as_object().into_iter().flatten() {
        let value = given[name].take();
        let value = match field["type"].as_str() {
            Some("boolean") => json!(is_true(&value)),
            Some("array") => json!(strings(value)),
            Some("integer") => json!(words(&value).parse::<usize>().ok()),
            _ => json!(Some(words(&value)).filter(|text| !text.is_empty())),
        };
        given[name] = value;
    }
    match strings(schema["required"].clone())
        .iter()
        .find(|name| given[name].is_null())
    {
        Some(name) => Err(missing(name)),
        None => Ok(given),
    }
}

pub fn is_true(value: &Value) -> bool {
    *value == true || *value == "true"
}

pub fn missing(name: &str) -> Failure {
    Failure::usage(format!("`{name}` is missing")).hint("call the tool again with it")
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde::Deserialize;

    #[derive(Debug, PartialEq, Deserialize, JsonSchema)]
    struct Sample {
        text: String,
        /// A chat
        to: Option<String>,
        nth: Option<usize>,
        force: bool,
        paths: Vec<String>,
    }

    #[test]
    fn a_schema_holds_only_what_a_model_needs() {
        let properties = json!({
            "text": { "type": "string" },
            "to": { "type": "string", "description": "A chat" },
            "nth": { "type": "integer" },
            "force": { "type": "boolean" },
            "paths": { "type": "array" },
        });
        assert_eq!(
            json!(schema::<Sample>()),
            json!({ "type": "object", "properties": properties, "required": ["text"] })
        );
    }

    #[test]
    fn arguments_of_the_wrong_type_are_read_as_they_were_meant() {
        let given = json!({ "text": 42, "to": " ", "nth": "2", "force": "true", "paths": "[\"a\"]", "extra": 1 });
        let meant = Sample {
            text: "42".into(),
            to: None,
            nth: Some(2),
            force: true,
            paths: vec!["a".into()],
        };
        assert_eq!(read_leniently::<Sample>(given).unwrap(), meant);
    }

    #[test]
    fn a_blank_required_argument_is_missing() {
        assert_eq!(
            read_leniently::<Sample>(json!({ "text": "" }))
                .unwrap_err()
                .message,
            "`text` is missing"
        );
    }
}
