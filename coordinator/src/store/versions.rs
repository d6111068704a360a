//! The folder of recorded texts: one compressed file each, named by its content.

use super::unwritable;
use crate::model::ownership::{TextChanges, TextId};
use jkz_proto::{Context, Failure, Result};
use jkz_system::files::replace;
use jkz_system::project::Project;
use std::fs::{DirBuilder, DirEntry, File};
use std::io::{ErrorKind, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::{fs, io};

/// No version is larger, so a damaged length reserves no more memory than this.
const LARGEST: usize = 4 * jkz_proto::limits::FILE_BYTES as usize;

pub struct VersionFiles {
    folder: PathBuf,
    /// What they took when last counted, with all that has been written since.
    at_most: AtomicU64,
}

impl VersionFiles {
    pub fn of(project: &Project) -> Self {
        Self::in_folder(project.state.join("versions"))
    }

    fn in_folder(folder: PathBuf) -> Self {
        Self {
            folder,
            at_most: AtomicU64::new(0),
        }
    }

    fn file(&self, id: &TextId) -> PathBuf {
        self.folder.join(id.as_str())
    }

    /// None if the file is missing or damaged. A damaged one is removed, so that the text can be stored again.
    pub fn read(&self, id: &TextId) -> Result<Option<Arc<[u8]>>> {
        let file = self.file(id);
        let packed = match fs::read(&file) {
            Err(cause) if cause.kind() == ErrorKind::NotFound => return Ok(None),
            read => read.context(format_args!("cannot read {}", file.display()))?,
        };
        let text = unpack(&packed).filter(|text| TextId::of(text).as_ref() == Some(id));
        if text.is_none() {
            let _ = fs::remove_file(file);
        }
        Ok(text.map(Arc::from))
    }

    /// Writes and syncs what `changes` asks for. This comes before the rows that name those texts.
    pub fn add(&self, changes: &TextChanges) -> Result<()> {
        let failed = |cause: io::Error| -> Failure { unwritable(&self.folder, cause) };
        if !changes.write.is_empty() && !self.folder.is_dir() {
            // No folder above it is made: in a project that has moved away, nobody would look there.
            DirBuilder::new()
                .mode(0o700)
                .create(&self.folder)
                .map_err(failed)?;
        }
        for (id, text) in &changes.write {
            self.write(id, text).map_err(failed)?;
        }
        if changes.sync.is_empty() {
            return Ok(());
        }
        for path in changes
            .sync
            .iter()
            .map(|id| self.file(id))
            .chain([self.folder.clone()])
        {
            match File::open(path).and_then(|file| file.sync_all()) {
                Err(cause) if cause.kind() != ErrorKind::NotFound => return Err(failed(cause)),
                _ => {}
            }
        }
        Ok(())
    }

    /// No row names a text before it is whole, so it needs no draft. What a kill left half written is replaced.
    fn write(&self, id: &TextId, text: &[u8]) -> io::Result<()> {
        let (file, packed) = (self.file(id), lz4_flex::block::compress_prepend_size(text));
        self.at_most.fetch_add(packed.len() as u64, Relaxed);
        match File::create_new(&file) {
            Ok(mut new) => new.write_all(&packed),
            Err(cause) if cause.kind() != ErrorKind::AlreadyExists => Err(cause),
            Err(_) if fs::read(&file)? == packed => Ok(()),
            Err(_) => replace(&file, &packed),
        }
    }

    /// Removes what `changes` asks for. This comes after the rows that named those texts have gone.
    pub fn remove(&self, changes: &TextChanges) {
        for id in &changes.remove {
            let _ = fs::remove_file(self.file(id));
        }
    }

    fn entries(&self) -> impl Iterator<Item = DirEntry> {
        fs::read_dir(&self.folder).into_iter().flatten().flatten()
    }

    /// Removes what a coordinator that was killed left behind.
    pub fn keep_only(&self, is_used: impl Fn(&TextId) -> bool) {
        for entry in self.entries() {
            let id = TextId::try_from(entry.file_name().to_string_lossy().into_owned());
            if !id.is_ok_and(|id| is_used(&id)) {
                let _ = fs::remove_file(entry.path());
            }
        }
    }

    pub fn bytes(&self) -> u64 {
        let sizes = self.entries().filter_map(|entry| entry.metadata().ok());
        let bytes = sizes.map(|found| found.len()).sum();
        self.at_most.store(bytes, Relaxed);
        bytes
    }

    /// Whether they take more than this. They are counted only if enough has been written for that.
    pub fn exceed(&self, cap: u64) -> bool {
        self.at_most.load(Relaxed) > cap && self.bytes() > cap
    }
}

fn unpack(packed: &[u8]) -> Option<Vec<u8>> {
    let (length, body) = lz4_flex::block::uncompressed_size(packed).ok()?;
    lz4_flex::block::decompress(body, length.min(LARGEST)).ok()
}

#[test]
fn a_text_is_stored_small_and_damage_is_never_read_as_text() {
    let dir = tempfile::tempdir().unwrap();
    let versions = VersionFiles::in_folder(dir.path().join("versions"));
    let text: Arc<[u8]> = "total = 1\n".repeat(1000).as_bytes().into();
    let id = TextId::of(&text).unwrap();
    versions
        .add(&TextChanges {
            write: [(id.clone(), text.clone())].into(),
            ..TextChanges::default()
        })
        .unwrap();
    assert!(versions.bytes() < 500);
    assert_eq!(versions.read(&id).unwrap(), Some(text));

    let mut packed = fs::read(versions.file(&id)).unwrap();
    packed[8] ^= 1;
    fs::write(versions.file(&id), packed).unwrap();
    assert_eq!((versions.read(&id).unwrap(), versions.bytes()), (None, 0));
}
