//! Taking back what an earlier save has said.

use jkz_proto::body::Body;
use std::collections::{HashMap, HashSet};

/// So many of the texts that match no item exactly are tried as the start of one.
const TRIED_AS_STARTS: usize = 50;
/// A shorter text may be another statement that merely begins alike.
const SHORTEST_START: usize = 40;

/// A model quotes loosely, and may copy a load's marks. Signs such as `<` are part of what is said.
fn plain(text: &str) -> String {
    let lower = text
        .trim_start_matches(['>', ' '])
        .trim_start_matches("[ ]")
        .to_lowercase();
    let words = lower.split(|c: char| c.is_whitespace() || ".,:;()[]\"'`…—".contains(c));
    Vec::from_iter(words.filter(|word| !word.is_empty())).join(" ")
}

fn items(body: &Body) -> impl Iterator<Item = &String> {
    let lists = [
        &body.gotchas,
        &body.done,
        &body.worked,
        &body.failed,
        &body.next_steps,
        &body.blockers,
    ]
    .into_iter()
    .flatten();
    lists
        .chain(body.decisions.iter().map(|one| &one.what))
        .chain(body.tasks.iter().map(|task| &task.content))
}

/// The items of `body` that `texts` mean, and the texts that mean none. A decision may be given with its reason.
pub fn meant(body: &Body, texts: &[String]) -> (HashSet<String>, Vec<String>) {
    let mut by_words: HashMap<String, Vec<&String>> = HashMap::new();
    let with_reasons = body.decisions.iter().flat_map(|one| {
        ["", "because", "why"].map(|joint| (format!("{} {joint} {}", one.what, one.why), &one.what))
    });
    if !texts.is_empty() {
        for (text, item) in items(body)
            .map(|item| (item.clone(), item))
            .chain(with_reasons)
        {
            by_words.entry(plain(&text)).or_default().push(item);
        }
    }
    let (mut found, mut unknown, mut tried) = (HashSet::new(), Vec::new(), 0);
    for text in texts {
        let start = plain(text);
        let by_its_start = || {
            tried += 1;
            if tried > TRIED_AS_STARTS || start.len() < SHORTEST_START {
                return None;
            }
            let alike = by_words.iter().filter(|(words, _)| {
                words
                    .strip_prefix(&start)
                    .is_some_and(|rest| rest.starts_with(' '))
            });
            let alike = Vec::from_iter(alike.map(|(_, items)| items));
            alike
                .iter()
                .all(|items| items[0] == alike[0][0])
                .then(|| alike.first().copied())?
        };
        match by_words.get(&start).or_else(by_its_start) {
            Some(items) => found.extend(items.iter().map(|item| item.to_string())),
            None => unknown.push(text.clone()),
        }
    }
    (found, unknown)
}

pub fn remove(body: &mut Body, gone: &HashSet<String>) {
    for list in [
        &mut body.gotchas,
        &mut body.done,
        &mut body.worked,
        &mut body.failed,
        &mut body.next_steps,
        &mut body.blockers,
    ] {
        list.retain(|item| !gone.contains(item));
    }
    body.decisions.retain(|one| !gone.contains(&one.what));
    body.tasks.retain(|task| !gone.contains(&task.content));
}

#[test]
fn an_item_is_meant_by_its_words_or_a_long_start_of_them_and_never_on_a_guess() {
    let long = "The fixtures hold their prices as strings, which the parser rounds";
    let gotchas = [
        "The cache is stale",
        "Do not use SQLite",
        "Listen on port 8080",
        "Reject ages < 0",
        long,
    ];
    let body = Body {
        gotchas: gotchas.map(String::from).into(),
        ..Body::default()
    };
    let found = |text: &str| Vec::from_iter(meant(&body, &[text.into()]).0);
    assert_eq!(found("> the cache is STALE."), ["The cache is stale"]);
    assert_eq!(found("The fixtures hold their prices as strings…"), [long]);
    for other in [
        "Use SQLite",
        "Listen on port 80",
        "Reject ages > 0",
        "The cache is stale on Mondays",
    ] {
        assert!(found(other).is_empty(), "{other}");
    }
}
