//! Session Watcher's handoffs: a row of its store, what its tools take and give, and the store itself.

use super::dates;
use super::found::Found;
use super::origin::Origin;
use super::saves::session_id;
use jkz_proto::body::{Body, KeptPath, read_ranges};
use jkz_proto::json::{items, parse, strings, take, words};
use jkz_proto::record::{Anchor, Kept, Snapshot, Turn};
use jkz_proto::request::ImportItem;
use jkz_proto::text::{count, line, some_of};
use jkz_proto::{Context, Failure, Result, Time, Token};
use rusqlite::Connection;
use rusqlite::types::ValueRef;
use serde_json::{Map, Value};
use std::collections::BTreeSet;
use std::io::Read;
use std::path::Path;
use tempfile::TempDir;

/// The store serves every project, so it may be larger than any one import.
const STORE_BYTES: u64 = 1 << 30;
const BOOKKEEPING: [&str; 8] = [
    "found",
    "handoff_id",
    "segment",
    "observed_segment",
    "project_id",
    "project_dir",
    "delivered_at",
    "next_before",
];

pub fn is_handoff(value: &Value) -> bool {
    let has = |keys: &[&str]| keys.iter().any(|key| value.get(key).is_some());
    has(&["load_token", "handoff_id", "observed_segment"])
        || (has(&["next_task", "paths_to_keep"])
            && !has(&["git", "context", "tasks", "todos", "timestamp"]))
}

/// A miss, a search's results, a list to choose from, or the receipt for a prepared handoff.
pub fn is_answer_without_handoff(value: &Value) -> bool {
    value["found"] == false
        || (value["summary"].is_null()
            && (value["results"].is_array() || value.get("kept_paths").is_some()))
}

/// The snapshot, its time as written, and the tool's name.
pub fn read(
    mut value: Value,
    origin: &Origin,
    warnings: &mut Vec<String>,
) -> (Snapshot, Value, &'static str) {
    let mut kept = take(&mut value, &["paths_to_keep"]);
    if let Some(stored) = kept
        .as_str()
        .filter(|text| text.trim_start().starts_with(['[', '{']))
    {
        kept = parse(stored).unwrap_or_else(|failure: Failure| {
            let token = line(&words(&value["load_token"]), 64);
            warnings.push(format!(
                "{}: the paths of handoff {token} are left out: {}",
                origin.label, failure.message
            ));
            Value::Null
        });
    }
    let project = words(&take(&mut value, &["project_id", "project_dir"]));
    let skills = [
        strings(take(&mut kept, &["skills"])),
        strings(take(&mut value, &["skills_to_keep"])),
    ]
    .concat();
    let listed = Some(take(&mut kept, &["paths"]))
        .filter(|paths| !paths.is_null())
        .unwrap_or(kept);
    let (paths_to_keep, kept): (Vec<KeptPath>, Vec<Kept>) = items(listed)
        .into_iter()
        .map(|entry| place(entry, &project, &mut value))
        .filter(|(wanted, _)| !wanted.path.is_empty())
        .unzip();
    let mut field = |key: &str| take(&mut value, &[key]);
    let token = Token::try_from(words(&field("load_token"))).ok();
    let session = session_id(&words(&field("session_id")));
    let when = field("created_at");
    let next = strings(field("next_task"));
    if let Some(fields) = value.as_object_mut() {
        fields.retain(|key, _| !BOOKKEEPING.contains(&key.as_str()) && !key.ends_with("_tokens"));
    }
    let read = Body::read(value);
    let body = Body {
        paths_to_keep,
        skills_to_keep: skills,
        next_steps: [next, read.next_steps.clone()].concat(),
        ..read
    };
    (
        Snapshot {
            token,
            session,
            body,
            kept,
            ..Snapshot::default()
        },
        when,
        "Session Watcher",
    )
}

/// Reads one kept path, and adds what it does not understand to `handoff`.
fn place(mut entry: Value, project: &str, handoff: &mut Value) -> (KeptPath, Kept) {
    let ranged = take(&mut entry, &["symbolRanges"])
        .as_object()
        .cloned()
        .unwrap_or_default();
    let ranged = ranged
        .into_iter()
        .map(|(name, lines)| (name, read_ranges(&lines)));
    // Each is `name (lines a-b)` or `name — why; originally at lines a-b`.
    let resolved = strings(take(&mut entry, &["resolvedSymbols"]))
        .into_iter()
        .map(|text| {
            let text = text.replace('\u{a0}', " ");
            let lines = text
                .rsplit_once("lines ")
                .and_then(|(_, lines)| read_ranges(&lines.trim_end_matches(')').into()));
            let name = text
                .split_once(" — ")
                .or(text.rsplit_once(" (lines "))
                .map_or(text.as_str(), |(name, _)| name);
            (name.to_owned(), lines)
        });
    let anchors: Vec<Anchor> = ranged
        .chain(resolved)
        .map(|(name, lines)| Anchor {
            symbol: Some(name),
            lines: lines.and_then(|all| all.first().copied()),
            marks: String::new(),
        })
        .collect();
    let sha256 = take(&mut entry, &["hp"]).as_str().map(str::to_lowercase);
    let mut wanted = KeptPath::read(&mut entry);
    if !project.is_empty()
        && let Some(within) = wanted.path.strip_prefix(&format!("{project}/"))
    {
        wanted.path = within.to_owned();
    }
    if let Some(rest) = entry.as_object_mut() {
        rest.retain(|key, field| key != "hl" && !key.ends_with("_count") && !field.is_null());
        handoff[format!("paths_to_keep {}", wanted.path)] = entry;
    }
    wanted.symbols.retain(|name| {
        anchors
            .iter()
            .all(|anchor| anchor.symbol.as_ref() != Some(name))
    });
    let mut kept = Kept {
        sha256,
        ..Kept::unverified(&wanted)
    };
    wanted
        .symbols
        .extend(anchors.iter().filter_map(|anchor| anchor.symbol.clone()));
    kept.anchors.extend(anchors);
    (wanted, kept)
}

pub fn is_store(file: &Path) -> bool {
    let mut magic = [0; 16];
    file.is_file()
        && std::fs::File::open(file)
            .and_then(|mut file| file.read_exact(&mut magic))
            .is_ok()
        && magic == *b"SQLite format 3\0"
}

pub fn read_store(file: &Path, is_ours: &dyn Fn(&str) -> bool, found: &mut Found) -> Result<()> {
    if file.metadata().is_ok_and(|found| found.len() > STORE_BYTES) {
        return Err(Failure::usage(
            "it is over the limit of 1 GiB for a Session Watcher store",
        ));
    }
    let dir = copy_store(file)?;
    let damaged = |cause: rusqlite::Error| {
        Failure::usage(format!(
            "it is not a Session Watcher store, or it is damaged: {cause}"
        ))
    };
    let store = Connection::open(dir.path().join("store")).map_err(damaged)?;
    let handoffs =
        rows(&store, "SELECT * FROM handoff ORDER BY created_at", []).map_err(damaged)?;
    let loads = rows(
        &store,
        "SELECT load_token, l.session_id, loaded_at FROM handoff_load l JOIN handoff USING (handoff_id) ORDER BY loaded_at",
        [],
    )
    .unwrap_or_default();
    let (ours, others): (Vec<Value>, Vec<Value>) = handoffs
        .into_iter()
        .partition(|row| is_ours(&words(&row["project_id"])));
    if !others.is_empty() {
        found.warnings.push(other_projects_warning(&others));
    }
    let origin = Origin::of(file);
    for row in ours {
        let parent = parent_of(&row, &loads);
        let query = "SELECT * FROM turn_note WHERE source_session_id = ? ORDER BY source_timestamp";
        let notes = rows(&store, query, [words(&row["session_id"])]).unwrap_or_default();
        let (snapshot, when, tool) = read(row, &origin, &mut found.warnings);
        found.add_snapshot(snapshot, &when, tool, &origin);
        if let Some(ImportItem::Snapshot {
            snapshot, turns, ..
        }) = found.items.last_mut()
        {
            snapshot.parent = parent;
            *turns = turns_until(snapshot.saved_at, &notes, &origin);
        }
    }
    Ok(())
}

/// Even a read-only connection writes beside a store that has a write-ahead log, so a copy is read.
fn copy_store(file: &Path) -> Result<TempDir> {
    let dir = tempfile::tempdir().context("cannot make a scratch folder")?;
    for ending in ["", "-wal", "-journal"] {
        let mut source = jkz_system::files::resolve(file).into_os_string();
        source.push(ending);
        if Path::new(&source).is_file() {
            std::fs::copy(&source, dir.path().join(format!("store{ending}")))
                .context("cannot copy it")?;
        }
    }
    Ok(dir)
}

fn other_projects_warning(handoffs: &[Value]) -> String {
    let projects: BTreeSet<String> = handoffs
        .iter()
        .map(|row| words(&row["project_id"]))
        .collect();
    let projects = some_of(&Vec::from_iter(projects), 3);
    let handoffs = count(handoffs.len(), "handoff");
    format!("{handoffs} of other projects ({projects}) stayed out; --all takes them too")
}

/// The last other handoff that the session had loaded when it made this one.
fn parent_of(handoff: &Value, loads: &[Value]) -> Option<Token> {
    let session = words(&handoff["session_id"]);
    let made = handoff["created_at"].as_i64().unwrap_or(i64::MAX);
    let load = loads.iter().rfind(|load| {
        load["session_id"] == session
            && load["loaded_at"].as_i64() <= Some(made)
            && load["load_token"] != handoff["load_token"]
    })?;
    Token::try_from(words(&load["load_token"])).ok()
}

/// The turns up to the time of the save. A note with no readable time counts as made then.
fn turns_until(saved_at: Time, notes: &[Value], origin: &Origin) -> Vec<Turn> {
    let mut turns = Vec::new();
    for note in notes {
        let at = dates::read_or_warn(&note["source_timestamp"], origin, &mut Vec::new())
            .unwrap_or(saved_at);
        if at <= saved_at {
            turns.push(Turn {
                at,
                prompt: words(&note["u_text"]),
                answer: words(&note["note"]),
                ..Turn::default()
            });
        }
    }
    turns
}

fn rows(
    store: &Connection,
    query: &str,
    values: impl rusqlite::Params,
) -> rusqlite::Result<Vec<Value>> {
    let mut statement = store.prepare(query)?;
    let names: Vec<String> = statement.column_names().map(str::to_owned).collect();
    let cell = |cell: ValueRef| match cell {
        ValueRef::Null => Value::Null,
        ValueRef::Integer(number) => number.into(),
        ValueRef::Real(number) => number.into(),
        ValueRef::Text(bytes) | ValueRef::Blob(bytes) => String::from_utf8_lossy(bytes).into(),
    };
    let row = |row: &rusqlite::Row| {
        names
            .iter()
            .enumerate()
            .map(|(at, name)| Ok((name.clone(), cell(row.get_ref(at)?))))
            .collect::<rusqlite::Result<Map<_, _>>>()
    };
    statement
        .query_map(values, row)?
        .map(|row| row.map(Value::Object))
        .collect()
}
