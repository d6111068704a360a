//! Taking this machine's paths out of what leaves it.

use crate::context::Context;
use crate::words::phrases::or_blank;
use jkz_proto::names::path_text;
use jkz_proto::record::Snapshot;
use jkz_system::project::home;
use serde_json::Value;

/// `value` with the paths in the handoff's worktree and the caller's made relative, and those in the home begun with `~`.
pub fn without_local_paths(context: &Context, of: &Snapshot, mut value: Value) -> Value {
    let mut places = vec![
        (or_blank(&of.worktree).to_owned(), "."),
        (context.caller.worktree.to_string(), "."),
        (path_text(&home()), "~"),
    ];
    // Other worktrees and projects most often lie beside this one.
    places.extend(
        context
            .project
            .worktree
            .parent()
            .filter(|parent| parent.iter().count() > 2 && *parent != home())
            .map(|parent| (path_text(parent), "..")),
    );
    places.retain(|(place, _)| place.len() > 1);
    // The longest goes first, since one folder may lie in another.
    places.sort_by_key(|(place, _)| std::cmp::Reverse(place.len()));
    shorten_all(&mut value, &places);
    value
}

/// Writes `short` wherever a path in `text` begins with the folder `place`. Below `.` a path is left relative.
fn shorten(text: &str, place: &str, short: &str) -> String {
    let in_name = |c: char| c.is_alphanumeric() || "-_".contains(c);
    let mut shortened = String::new();
    let mut from = 0;
    for (at, _) in text.match_indices(place) {
        let before = &text[..at];
        let after = &text[at + place.len()..];
        // A short option may have the path joined on, as in `-I/home/me/include`.
        let word = &before[before.trim_end_matches(|c| in_name(c) || c == '.').len()..];
        let begins = word.is_empty() || (word.len() == 2 && word.starts_with('-'));
        if at < from || !begins || after.trim_start_matches('.').starts_with(in_name) {
            continue;
        }
        let relative = short == "."
            && word.is_empty()
            && after
                .strip_prefix('/')
                .is_some_and(|rest| rest.starts_with(|c| in_name(c) || c == '.'));
        shortened.push_str(&text[from..at]);
        shortened.push_str(if relative { "" } else { short });
        from = at + place.len() + usize::from(relative);
    }
    shortened + &text[from..]
}

fn shorten_all(value: &mut Value, places: &[(String, &str)]) {
    let short = |text: &str| {
        places.iter().fold(text.to_owned(), |text, (place, short)| {
            shorten(&text, place, short)
        })
    };
    match value {
        Value::String(text) => *text = short(text),
        Value::Array(items) => items.iter_mut().for_each(|item| shorten_all(item, places)),
        Value::Object(fields) => {
            fields
                .values_mut()
                .for_each(|field| shorten_all(field, places));
            *fields = std::mem::take(fields)
                .into_iter()
                .map(|(key, field)| (short(&key), field))
                .collect();
        }
        _ => {}
    }
}
