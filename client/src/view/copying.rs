//! Copying a file or a folder of tools into a view, so that it leads there wherever it led into the checkout.

use jkz_proto::text::fingerprint;
use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::{MetadataExt, symlink};
use std::path::{Path, PathBuf};
use std::{fs, io};

/// What tools write for themselves among installed packages. It may hold a neighbour's code.
const CACHES: [&str; 5] = [".cache", ".vite", ".vite-temp", ".tmp", "__pycache__"];
/// An installer writes whole paths into launchers, and into files with these endings.
const POINTERS: [&str; 6] = [
    ".pth",
    ".egg-link",
    "_finder.py",
    "direct_url.json",
    "pyvenv.cfg",
    ".modules.yaml",
];
const POINTER_BYTES: u64 = 1 << 20;

pub struct Move<'a> {
    pub shared: &'a Path,
    pub view: &'a Path,
    /// An active virtual environment outside the checkout, and its copy.
    pub outer: Option<[PathBuf; 2]>,
}

impl Move<'_> {
    /// `text` with the view's paths for the checkout's.
    pub fn repointed(&self, text: &[u8]) -> Vec<u8> {
        let text = with_path(text, [self.shared, self.view]);
        match &self.outer {
            Some([real, copy]) => with_path(&text, [real, copy]),
            None => text,
        }
    }

    /// Where the file system can, the copies share their blocks.
    pub fn copy(&self, real: &Path, copy: &Path) -> io::Result<()> {
        let found = real.symlink_metadata()?;
        if found.is_symlink() {
            let target = fs::read_link(real)?;
            let whole = real
                .canonicalize()
                .ok()
                .filter(|whole| target.starts_with("..") && !whole.starts_with(self.shared));
            let target = whole.unwrap_or(target).into_os_string().into_vec();
            return symlink(OsString::from_vec(self.repointed(&target)), copy);
        }
        if found.is_dir() {
            fs::create_dir_all(copy)?;
            for name in names_in(real) {
                self.copy(&real.join(&name), &copy.join(&name))?;
            }
        } else if found.is_file() {
            fs::copy(real, copy)?;
            let in_bin = real
                .parent()
                .is_some_and(|folder| folder.ends_with("bin") || folder.ends_with(".bin"));
            let may_point = in_bin
                || POINTERS.iter().any(|ending| {
                    real.as_os_str()
                        .as_encoded_bytes()
                        .ends_with(ending.as_bytes())
                });
            if may_point && found.len() <= POINTER_BYTES {
                let text = fs::read(real)?;
                let repointed = self.repointed(&text);
                if repointed != text && !text.contains(&0) {
                    fs::write(copy, repointed)?;
                }
            }
        }
        Ok(())
    }
}

/// `text` with the second path for the first, unless that goes on into `.git` or is part of a longer name.
fn with_path(text: &[u8], folders: [&Path; 2]) -> Vec<u8> {
    let [from, to] = folders.map(|top| top.as_os_str().as_encoded_bytes());
    let in_name = |byte: &u8| byte.is_ascii_alphanumeric() || b"._-".contains(byte);
    let (mut result, mut next) = (Vec::new(), 0);
    for at in memchr::memmem::find_iter(text, from) {
        let rest = &text[at + from.len()..];
        let is_part = rest.first().is_some_and(in_name) || text[..at].last().is_some_and(in_name);
        if !is_part && !rest.starts_with(b"/.git/") && !text[at..].starts_with(to) {
            result.extend([&text[next..at], to].concat());
            next = at + from.len();
        }
    }
    [&result, &text[next..]].concat()
}

fn names_in(folder: &Path) -> Vec<OsString> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let mut names = Vec::from_iter(
        entries
            .map(|entry| entry.file_name())
            .filter(|name| CACHES.iter().all(|cache| name != cache)),
    );
    names.sort();
    names
}

/// A number that changes with the files down to `depth` folders, and their size. None once that is over `most` bytes.
pub fn stamp(path: &Path, depth: usize, most: u64) -> Option<(u64, u64)> {
    let found = path.symlink_metadata().ok()?;
    if !found.is_dir() {
        let facts = [
            found.ino(),
            found.len(),
            found.mtime() as u64,
            found.mtime_nsec() as u64,
        ];
        return Some((
            fingerprint(&facts.map(u64::to_le_bytes).concat()),
            found.len(),
        ))
        .filter(|_| found.len() <= most);
    }
    let (mut facts, mut size) = (Vec::new(), 4096);
    for name in if depth > 0 {
        names_in(path)
    } else {
        Vec::new()
    } {
        let (inner, bytes) = stamp(&path.join(&name), depth - 1, most.checked_sub(size)?)?;
        facts.extend([name.as_encoded_bytes(), &inner.to_le_bytes()].concat());
        size += bytes;
    }
    Some((fingerprint(&facts), size))
}

#[test]
fn only_the_checkouts_own_path_is_repointed() {
    let to_view = Move {
        shared: Path::new("/shop"),
        view: Path::new("/view"),
        outer: None,
    };
    let text = to_view.repointed(b"#!/shop/.venv/python /shop:/shop2:/my/shop:/shop/.git/x");
    assert_eq!(
        text,
        b"#!/view/.venv/python /view:/shop2:/my/shop:/shop/.git/x"
    );
}
