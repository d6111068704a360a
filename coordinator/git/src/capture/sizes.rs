//! The sizes of the index's blobs, remembered from one capture to the next.
//!
//! A blob's size never changes, so the file cannot go stale. It may be deleted at any time.

use crate::Git;
use gix_hash::ObjectId;
use jkz_proto::Result;

/// The start of a blob's id, then its size. The file holds these in order, and nothing else.
type Record = [u8; KEY_BYTES + 4];
const KEY_BYTES: usize = 8;

const MOST_FILE_BYTES: u64 = 64 << 20;

fn key_of(bytes: &[u8]) -> u64 {
    bytes
        .first_chunk()
        .map_or(0, |start| u64::from_be_bytes(*start))
}

fn record(id: &ObjectId, size: u32) -> Record {
    let mut record = Record::default();
    record[..KEY_BYTES].copy_from_slice(&id.as_bytes()[..KEY_BYTES]);
    record[KEY_BYTES..].copy_from_slice(&size.to_be_bytes());
    record
}

fn look_up(records: &[Record], id: &ObjectId) -> Option<u32> {
    let at = records
        .binary_search_by_key(&key_of(id.as_bytes()), |record| key_of(record))
        .ok()?;
    records[at]
        .last_chunk()
        .map(|size| u32::from_be_bytes(*size))
}

/// The low 32 bits of each blob's size, which is all that the index has of a file's. None for a missing blob.
pub(super) fn of_blobs(git: &Git, ids: &[&ObjectId]) -> Result<Vec<Option<u32>>> {
    let file = git.scratch.with_file_name("blob-sizes");
    let stored = jkz_system::files::read_regular(&file, MOST_FILE_BYTES).unwrap_or_default();
    let (records, _) = stored.as_chunks();
    let mut sizes: Vec<Option<u32>> = ids.iter().map(|id| look_up(records, id)).collect();
    let unknown: Vec<usize> = (0..ids.len()).filter(|&at| sizes[at].is_none()).collect();
    if unknown.is_empty() {
        return Ok(sizes);
    }

    // Git is asked, because reading every blob's header here would map whole packs into this process.
    let asked: String = unknown.iter().map(|&at| format!("{}\n", ids[at])).collect();
    let answers = git
        .call(&["cat-file", "--buffer", "--batch-check=%(objectsize)"])
        .input(asked)
        .line()?;
    for (&at, answer) in unknown.iter().zip(answers.lines()) {
        sizes[at] = answer.parse::<u64>().ok().map(|size| size as u32);
    }

    let mut records: Vec<Record> = ids
        .iter()
        .zip(&sizes)
        .filter_map(|(id, size)| Some(record(id, (*size)?)))
        .collect();
    records.sort_unstable_by_key(|record| key_of(record));
    records.dedup();
    // Without the file, the next capture only asks again.
    let _ = jkz_system::files::replace(&file, records.as_flattened());
    Ok(sizes)
}
