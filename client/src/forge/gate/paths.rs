//! Taking this machine's paths out of what leaves it.

use crate::context::Context;
use jkz_proto::names::path_text;
use jkz_system::project::home;

/// This machine's folders, each with what stands for it elsewhere.
pub struct Places(Vec<(String, &'static str)>);

impl Places {
    /// The caller's worktree, the `other` one, the folder above, and the home.
    pub fn of(context: &Context, other: &str) -> Self {
        let mut places = vec![
            (other.to_owned(), "."),
            (context.caller.worktree.to_string(), "."),
            (path_text(&home()), "~"),
        ];
        // Other worktrees and projects most often lie beside this one.
        let above = context
            .project
            .worktree
            .parent()
            .filter(|parent| parent.iter().count() > 2 && *parent != home());
        places.extend(above.map(|parent| (path_text(parent), "..")));
        places.retain(|(place, _)| place.len() > 1);
        // The longest goes first, since one folder may lie in another.
        places.sort_by_key(|(place, _)| std::cmp::Reverse(place.len()));
        Self(places)
    }

    pub fn shorten(&self, text: &str) -> String {
        self.0.iter().fold(text.to_owned(), |text, (place, short)| {
            shorten(&text, place, short)
        })
    }

    /// Those that `code` names. One such as `/app` or `/root` is on many machines.
    pub fn named_in<'a>(&'a self, code: &'a str) -> impl Iterator<Item = &'a str> {
        let places = self.0.iter().map(|(place, _)| place.as_str());
        places.filter(move |place| {
            place.matches('/').count() > 1
                && code.contains(place)
                && shorten(code, place, "~") != code
        })
    }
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
