//! Cutting an import into requests that the coordinator can take in with little memory.

use jkz_proto::body::Body;
use jkz_proto::json::words;
use jkz_proto::limits::SAVE_BYTES;
use jkz_proto::request::ImportItem;
use serde::Serialize;
use serde_json::{Value, json};

/// A longer list keeps its last so many items as such. The earlier ones become one text.
const LIST_ITEMS: usize = 5000;

fn size(record: &impl Serialize) -> usize {
    serde_json::to_vec(record).map_or(0, |bytes| bytes.len())
}

pub fn portions(items: Vec<ImportItem>) -> Vec<Vec<ImportItem>> {
    let (mut portions, mut room) = (Vec::<Vec<ImportItem>>::new(), 0);
    for mut item in items {
        let size = size(&item);
        if let ImportItem::Snapshot { snapshot, .. } = &mut item
            && size > SAVE_BYTES
        {
            compact(&mut snapshot.body);
            // The coordinator takes fewer than this in any case.
            snapshot.kept.truncate(LIST_ITEMS);
            snapshot.edited.truncate(LIST_ITEMS);
        }
        match portions.last_mut() {
            Some(portion) if size <= room => portion.push(item),
            _ => {
                portions.push(vec![item]);
                room = SAVE_BYTES;
            }
        }
        room = room.saturating_sub(size);
    }
    portions
}

/// Many small values take many times the memory of their text.
fn compact(body: &mut Body) {
    fn earlier<T: Serialize>(list: &mut Vec<T>) -> Value {
        let rows: Vec<String> = list
            .drain(..list.len().saturating_sub(LIST_ITEMS))
            .map(|item| words(&json!(item)))
            .collect();
        rows.join("\n").into()
    }
    if body.other.len() > LIST_ITEMS {
        body.other = [("other fields".into(), json!(body.other))].into();
    }
    body.other
        .values_mut()
        .for_each(|value| *value = words(value).into());
    let lists = [
        ("done", earlier(&mut body.done)),
        ("decisions", earlier(&mut body.decisions)),
        ("worked", earlier(&mut body.worked)),
        ("failed", earlier(&mut body.failed)),
        ("next steps", earlier(&mut body.next_steps)),
        ("gotchas", earlier(&mut body.gotchas)),
        ("blockers", earlier(&mut body.blockers)),
        ("background", earlier(&mut body.background)),
        ("tasks", earlier(&mut body.tasks)),
        ("paths", earlier(&mut body.paths_to_keep)),
        ("skills", earlier(&mut body.skills_to_keep)),
    ];
    for (name, text) in lists {
        body.keep_unknown(&format!("earlier {name}"), text);
    }
}
