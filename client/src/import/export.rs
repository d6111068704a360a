//! jkz's own exports, which an editor or another program may have rewritten since.

use jkz_proto::body::Body;
use jkz_proto::json::{take, whole_number};
use jkz_proto::record::Snapshot;
use jkz_proto::{Failure, Result};
use serde_json::{Map, Value, json};

/// The folder that exports are written to.
pub const EXPORTS: &str = "state/session-snapshots";
/// The field that marks an export. It holds the format's number.
pub const EXPORT_KEY: &str = "jkz_export";
pub const EXPORT_FORMAT: u32 = 1;

/// The fields that hold numbers, at any depth.
const NUMBERS: [&str; 3] = ["lines", "more", "turns"];

/// The snapshot, its time as written, and the tool's name.
pub fn read(mut value: Value) -> Result<(Snapshot, Value, &'static str)> {
    let damaged =
        |cause: &dyn std::fmt::Display| Failure::usage(format!("it is a damaged export: {cause}"));
    match whole_number(&take(&mut value, &[EXPORT_KEY])) {
        None => return Err(damaged(&format_args!("`{EXPORT_KEY}` is not a number"))),
        Some(format) if format > EXPORT_FORMAT => {
            return Err(Failure::usage("a newer jkz exported it").hint("upgrade jkz"));
        }
        Some(_) => {}
    }
    let when = take(&mut value, &["saved_at"]);
    let other = take(&mut value, &["other"]);
    // What jkz recorded is read strictly. The rest is what a chat said, and is read as kindly as a save.
    let of_snapshot = json!(Snapshot::default());
    let of_body = json!(Body::default());
    let fields = value
        .as_object_mut()
        .map(std::mem::take)
        .unwrap_or_default();
    let (recorded, said): (Map<_, _>, Map<_, _>) = fields
        .into_iter()
        .partition(|(key, _)| of_snapshot.get(key).is_some() && of_body.get(key).is_none());
    let mut recorded = Value::Object(recorded);
    tidy(&mut recorded, false);
    let snapshot: Snapshot = serde_json::from_value(recorded).map_err(|cause| damaged(&cause))?;
    let mut body = Body::read(said.into());
    match other {
        Value::Object(fields) => fields
            .into_iter()
            .for_each(|(key, field)| body.keep_unknown(&key, field)),
        other => body.keep_unknown("other", other),
    }
    Ok((Snapshot { body, ..snapshot }, when, "a jkz export"))
}

/// Makes a null field an absent one, and `3.0` or `"3"` the number that is `expected`.
fn tidy(value: &mut Value, expected: bool) {
    match value {
        Value::Object(fields) => {
            fields.retain(|_, field| !field.is_null());
            fields
                .iter_mut()
                .for_each(|(key, field)| tidy(field, NUMBERS.contains(&key.as_str())));
        }
        Value::Array(items) => items.iter_mut().for_each(|item| tidy(item, expected)),
        _ => {
            if expected && let Some(number) = whole_number(value) {
                *value = number.into();
            }
        }
    }
}
