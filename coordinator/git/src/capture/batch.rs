//! Storing many small objects with one git process and one flush of the disk.

use crate::Git;
use crate::objects::DURABLE;
use gix_hash::ObjectId;
use gix_object::Kind;
use gix_odb::pack::data::{Version, entry, header};
use gix_zlib::Compression;
use gix_zlib::stream::deflate;
use jkz_proto::{Context, Result};
use std::io::{self, Write};

/// A batch that grows past this is stored at once, to bound the memory.
const MOST_BYTES: usize = 2 << 20;

const FAILED: &str = "cannot pack objects for git";

/// Objects that git has once [`Self::store`] returns. They travel as a pack, and are stored loose.
pub(super) struct Batch<'a> {
    git: &'a Git,
    hash: gix_hash::Kind,
    entries: Vec<u8>,
    count: u32,
}

impl<'a> Batch<'a> {
    pub fn new(git: &'a Git, hash: gix_hash::Kind) -> Self {
        Self {
            git,
            hash,
            entries: Vec::new(),
            count: 0,
        }
    }

    pub fn add_blob(&mut self, bytes: &[u8]) -> Result<ObjectId> {
        self.add(Kind::Blob, entry::Header::Blob, bytes)
    }

    pub fn add_tree(&mut self, bytes: &[u8]) -> Result<ObjectId> {
        self.add(Kind::Tree, entry::Header::Tree, bytes)
    }

    fn add(&mut self, kind: Kind, header: entry::Header, bytes: &[u8]) -> Result<ObjectId> {
        if self.entries.len() > MOST_BYTES {
            self.store()?;
        }
        append(&mut self.entries, header, bytes).context(FAILED)?;
        self.count += 1;
        gix_object::compute_hash(self.hash, kind, bytes).context(FAILED)
    }

    pub fn store(&mut self) -> Result<()> {
        if self.count == 0 {
            return Ok(());
        }
        let mut pack = header::encode(Version::V2, std::mem::take(&mut self.count)).to_vec();
        pack.append(&mut self.entries);
        let mut checksum = gix_hash::hasher(self.hash);
        checksum.update(&pack);
        pack.extend_from_slice(checksum.try_finalize().context(FAILED)?.as_bytes());
        self.git
            .call_with(&DURABLE, &["unpack-objects", "-q"])
            .input(pack)
            .run()
    }
}

fn append(pack: &mut Vec<u8>, header: entry::Header, bytes: &[u8]) -> io::Result<()> {
    header.write_to(bytes.len() as u64, pack)?;
    // Git compresses each object again as it stores it.
    let mut stream = deflate::Write::new(pack, Compression::NONE);
    stream.write_all(bytes)?;
    stream.flush()
}
