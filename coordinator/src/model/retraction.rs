//! Taking back what an earlier save has said.

use jkz_proto::body::Body;
use std::collections::{HashMap, HashSet};

/// So many of the texts that match no item exactly are tried as parts of one.
const TRIED_AS_PARTS: usize = 50;
const SHORTEST_PART: usize = 8;

/// A model quotes loosely, and may copy a load's marks.
fn plain(text: &str) -> String {
    let lower = text
        .trim_start_matches(['>', ' '])
        .trim_start_matches("[ ]")
        .to_lowercase();
    Vec::from_iter(
        lower
            .split(|c: char| !c.is_alphanumeric())
            .filter(|word| !word.is_empty()),
    )
    .join(" ")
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

/// The items of `body` that `texts` mean, and the texts that mean none. A part of one item means that, and so does more than all of it.
pub fn meant(body: &Body, texts: &[String]) -> (HashSet<String>, Vec<String>) {
    let mut by_words: HashMap<String, Vec<&String>> = HashMap::new();
    for item in items(body).filter(|_| !texts.is_empty()) {
        by_words.entry(plain(item)).or_default().push(item);
    }
    let (mut found, mut unknown, mut tried) = (HashSet::new(), Vec::new(), 0);
    for text in texts {
        let words = plain(text);
        let alike = || {
            tried += 1;
            let is_alike = |item: &str| {
                item.len().min(words.len()) >= SHORTEST_PART
                    && (item.contains(&words) || words.starts_with(item))
            };
            let all = Vec::from_iter(
                by_words
                    .iter()
                    .take_while(|_| tried <= TRIED_AS_PARTS)
                    .filter(|(item, _)| is_alike(item))
                    .take(2),
            );
            (all.len() == 1).then(|| all[0].1)
        };
        match by_words.get(&words).or_else(alike) {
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
fn an_item_is_meant_by_its_words_a_part_of_them_or_with_its_reason_and_never_on_a_guess() {
    let body = Body {
        gotchas: ["The cache is stale", "The cache is large", "Ages throw"]
            .map(String::from)
            .into(),
        ..Body::default()
    };
    let found = |text: &str| Vec::from_iter(meant(&body, &[text.into()]).0);
    for text in [
        "> the cache is STALE.",
        "is stale",
        "The cache is stale: since May",
    ] {
        assert_eq!(found(text), ["The cache is stale"]);
    }
    assert!(found("The cache is").is_empty() && found("Ages").is_empty());
}
