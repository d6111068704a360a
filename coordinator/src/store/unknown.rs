//! Keeping what a later release put in a row, while this one rewrites the parts that it understands.

use serde_json::Value;

/// A row that holds fields or variants which this release does not know.
pub struct PartlyKnown {
    /// The row as this release would write it, with nothing changed.
    known: Value,
    stored: Value,
}

impl PartlyKnown {
    /// None if writing `known` in the place of `stored` would lose nothing.
    pub fn of(stored: &[u8], known: &[u8]) -> Option<Self> {
        if stored == known {
            return None;
        }
        let row = Self { known: serde_json::from_slice(known).ok()?, stored: serde_json::from_slice(stored).ok()? };
        (!holds_all_of(&row.known, &row.stored)).then_some(row)
    }

    /// The row to store for `new`: what has not changed stays as it was stored.
    pub fn rewrite(&mut self, new: Value) -> &Value {
        self.stored = merge(&self.known, &self.stored, &new);
        self.known = new;
        &self.stored
    }
}

fn holds_all_of(known: &Value, stored: &Value) -> bool {
    match (known, stored) {
        (Value::Object(known), Value::Object(stored)) => {
            stored.iter().all(|(key, field)| known.get(key).is_some_and(|known| holds_all_of(known, field)))
        }
        (Value::Array(known), Value::Array(stored)) => {
            known.len() == stored.len() && known.iter().zip(stored).all(|(known, item)| holds_all_of(known, item))
        }
        _ => known == stored,
    }
}

fn merge(known: &Value, stored: &Value, new: &Value) -> Value {
    match (known, stored, new) {
        _ if new == known => stored.clone(),
        (Value::Object(known), Value::Object(stored), Value::Object(new)) => {
            let mut merged = stored.clone();
            merged.retain(|key, _| !known.contains_key(key));
            for (key, field) in new {
                let field = match (known.get(key), stored.get(key)) {
                    (Some(known), Some(stored)) => merge(known, stored, field),
                    _ => field.clone(),
                };
                merged.insert(key.clone(), field);
            }
            Value::Object(merged)
        }
        (Value::Array(known), Value::Array(stored), Value::Array(new)) => {
            let mut unused: Vec<(&Value, &Value)> = known.iter().zip(stored).collect();
            let as_stored = |item: &Value| {
                let is_same = |known: &Value| known == item || (!item["id"].is_null() && known["id"] == item["id"]);
                let Some(at) = unused.iter().position(|(known, _)| is_same(known)) else { return item.clone() };
                let (known, stored) = unused.remove(at);
                merge(known, stored, item)
            };
            new.iter().map(as_stored).collect()
        }
        _ => new.clone(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    fn partly_known(stored: Value, known: Value) -> Option<PartlyKnown> {
        PartlyKnown::of(stored.to_string().as_bytes(), known.to_string().as_bytes())
    }

    #[test]
    fn a_row_that_only_lacks_new_fields_is_wholly_known() {
        assert!(partly_known(json!({ "a": 1 }), json!({ "a": 1, "b": null })).is_none());
    }

    #[test]
    fn unknown_fields_and_variants_stay_until_this_release_changes_them() {
        let stored = json!({ "name": "a", "ended": "evicted", "colour": 3, "tasks": [{ "status": "blocked" }] });
        let known = json!({ "name": "a", "ended": "closed", "tasks": [{ "status": "pending" }] });
        let mut row = partly_known(stored, known).unwrap();

        let renamed =
            json!({ "name": "b", "ended": "closed", "tasks": [{ "status": "completed" }, { "status": "pending" }] });
        assert_eq!(
            *row.rewrite(renamed),
            json!({ "name": "b", "ended": "evicted", "colour": 3, "tasks": [{ "status": "completed" }, { "status": "blocked" }] })
        );
        row.rewrite(json!({ "name": "b", "ended": null }));
        assert_eq!(
            *row.rewrite(json!({ "name": "b", "ended": "closed" })),
            json!({ "name": "b", "ended": "closed", "colour": 3 })
        );
    }
}
