//! Format 1 kept several subjects' fields in one row. Format 2 gives each subject its own.

use super::read_all;
use crate::store::Store;
use jkz_git::Git;
use jkz_proto::Result;
use serde_json::{Map, Value, json};

type Fields = Map<String, Value>;

/// Takes these fields out of `row`.
fn take(row: &mut Fields, names: &[&str]) -> Fields {
    names
        .iter()
        .filter_map(|name| row.remove_entry(*name))
        .collect()
}

pub fn split_meta(store: &Store) -> Result<()> {
    let Some((_, meta)) = read_all::<Fields>(store, "meta")?.pop() else {
        return Ok(());
    };
    let moves = [
        ("sequence", "author-counter"),
        ("sequence", "checkpoint-counter"),
        ("spooled", "spooled"),
        ("numbers", "numbers"),
        ("shared", "posts"),
        ("conflicts", "conflicts"),
        ("forks", "forks"),
    ];
    for (field, key) in moves {
        if let Some(value) = meta.get(field) {
            store.put(key.into(), value);
        }
    }
    if let Some(Value::String(words)) = meta.get("alert") {
        store.put("alert".into(), &json!({ "worded": words }));
    }
    store.delete("meta".into());
    Ok(())
}

/// Format 1 knew the chat that picked up a handoff only by its name.
pub fn name_readers(store: &Store) -> Result<()> {
    let chats = read_all::<Value>(store, "chat/")?;
    for (token, mut listing) in read_all::<Fields>(store, "listing/")? {
        let name = listing.get("picked_up_by");
        if let Some((session, _)) = chats
            .iter()
            .find(|(_, chat)| chat["parent"] == token && chat.get("name") == name)
        {
            listing.insert("reader".into(), json!(session));
            store.put(format!("listing/{token}"), &listing);
        }
    }
    Ok(())
}

pub fn split_chats(store: &Store) -> Result<()> {
    for (session, mut chat) in read_all::<Fields>(store, "chat/")? {
        for (field, table) in [("hands", "authors"), ("lapsed", "lapsed")] {
            if let Some(list) = chat.remove(field).filter(|list| *list != json!([])) {
                store.put(format!("{table}/{session}"), &list);
            }
        }
        let lineage = take(
            &mut chat,
            &["latest", "last_save", "parent", "parent_unsaved", "heir"],
        );
        store.put(format!("lineage/{session}"), &lineage);
        store.put(format!("chat/{session}"), &chat);
    }
    Ok(())
}

pub fn split_journals(store: &Store) -> Result<()> {
    for (session, mut journal) in read_all::<Fields>(store, "journal/")? {
        store.put(
            format!("inbox/{session}"),
            &take(&mut journal, &["notices", "told"]),
        );
        if let Some(stirred) = journal.remove("stirred") {
            journal.insert("has_unsaved_work".into(), stirred);
        }
        store.put(format!("journal/{session}"), &journal);
    }
    Ok(())
}

/// Format 1 asked git for a stash's paths when the guard needed them.
pub fn list_stashed_paths(store: &Store, git: &Git) -> Result<()> {
    for (commit, authors) in read_all::<Vec<u32>>(store, "stash/")? {
        // The stash may have been dropped and collected since.
        let differences = git
            .differences(&format!("{commit}^1"), &commit)
            .unwrap_or_default();
        let paths: Vec<String> = differences
            .into_iter()
            .map(|difference| difference.new.path)
            .collect();
        store.put(
            format!("stash/{commit}"),
            &json!({ "authors": authors, "paths": paths }),
        );
    }
    Ok(())
}
