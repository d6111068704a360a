//! What a checkout makes of a blob.

use super::config::Config;
use super::{Reader, as_path, folders_of, read_patterns};
use crate::Entry;
use bstr::ByteSlice;
use gix_attributes::search::{MetadataCollection, Outcome};
use gix_attributes::{Search, State};
use gix_filter::eol::{self, AttributesDigest, AutoCrlf};
use jkz_proto::names::text_to_name;
use jkz_proto::{Context, FileMode, Result};
use std::path::PathBuf;
use std::sync::Arc;

pub(super) struct AttributeFile {
    path: PathBuf,
    is_in_worktree: bool,
    bytes: Vec<u8>,
}

/// The attribute files in force in one folder.
struct Attributes {
    search: Search,
    names: MetadataCollection,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Conversion {
    LineEndings(AttributesDigest),
    /// A filter driver, `ident` or an encoding.
    ByGit,
}

impl Reader {
    /// The blob as a checkout would write it at the entry's path.
    pub fn checked_out(&self, entry: &Entry) -> Result<Vec<u8>> {
        if entry.mode == FileMode::Link {
            return self.blob(&entry.id);
        }
        let Conversion::LineEndings(digest) = self.conversion(&text_to_name(&entry.path))? else {
            return self.git.blob_as(&entry.path, &entry.id);
        };
        let blob = self.blob(&entry.id)?;
        let mut converted = Vec::new();
        let has_changed =
            eol::convert_to_worktree(&blob, digest, &mut converted, self.config()?.eol)
                .context(&entry.path)?;
        Ok(if has_changed { converted } else { blob })
    }

    /// Whether `git add` would store these bytes at `path` as they are.
    pub fn is_stored_as_is(&self, path: &str, bytes: &[u8]) -> Result<bool> {
        Ok(!bytes.contains(&b'\r') && self.conversion(&text_to_name(path))? != Conversion::ByGit)
    }

    /// Whether anything but a tracked `.gitattributes` could make a checkout differ from its blobs.
    pub(crate) fn may_convert(&self) -> Result<bool> {
        let config = self.config()?;
        let in_repository = [
            self.git.top.join(".gitattributes"),
            self.git.dirs.common.join("info/attributes"),
        ];
        let has_attributes = config
            .attribute_files
            .iter()
            .chain(&in_repository)
            .any(|file| file.exists());
        Ok(has_attributes
            || config.attributes_from_tree
            || config.eol.auto_crlf != AutoCrlf::Disabled)
    }

    fn conversion(&self, path: &[u8]) -> Result<Conversion> {
        let config = self.config()?;
        if config.attributes_from_tree {
            return Ok(Conversion::ByGit);
        }
        let files = self.attribute_files(&config, path)?;
        if files.is_empty() {
            return Ok(Conversion::LineEndings(config.eol.auto_crlf.into()));
        }
        let attributes = self.parse_attributes(&files)?;
        let mut outcome = Outcome::default();
        outcome.initialize(&attributes.names);
        attributes.search.pattern_matching_relative_path(
            path.as_bstr(),
            config.case,
            Some(false),
            &mut outcome,
        );
        let state = |name: &str| {
            let found = outcome
                .iter()
                .find(|found| found.assignment.name.as_str() == name);
            found.map_or(State::Unspecified, |found| {
                found.assignment.state.to_owned()
            })
        };
        let needs_git = |name: &&str| matches!(state(name), State::Set | State::Value(_));
        if ["filter", "ident", "working-tree-encoding"]
            .iter()
            .any(needs_git)
        {
            return Ok(Conversion::ByGit);
        }
        // `crlf` is the older name of `text`.
        let text = text_attribute(&state("text")).or_else(|| text_attribute(&state("crlf")));
        let digest = with_eol_attribute(text, &state("eol"));
        Ok(Conversion::LineEndings(
            digest.unwrap_or(config.eol.auto_crlf.into()),
        ))
    }

    /// Whether git stores the file through a filter, as it does for encryption and for Git LFS.
    pub fn has_filter(&self, path: &str) -> Result<bool> {
        Ok(self.filter_of(path)?.is_some())
    }

    /// The name that its attributes give, whether or not this clone has set that filter up.
    pub fn filter_of(&self, path: &str) -> Result<Option<String>> {
        if self.conversion(&text_to_name(path))? != Conversion::ByGit {
            return Ok(None);
        }
        let answer = self
            .git
            .call(&["check-attr", "-z", "filter", "--", path])
            .fields()?;
        Ok(answer
            .into_iter()
            .nth(2)
            .filter(|filter| !["unspecified", "unset"].contains(&filter.as_str())))
    }

    /// Stores a file's content for a ref to keep. True if it has gone through the file's filter, which it does unless
    /// that would lose a part of it.
    pub fn store_for(&self, path: &str, bytes: &[u8]) -> Result<(String, bool)> {
        if !bytes.is_empty() && self.has_filter(path)? {
            let id = self.git.store_as(path, bytes)?;
            if self.git.blob_as(path, &id)? == bytes {
                return Ok((id, true));
            }
        }
        Ok((self.store(bytes)?, false))
    }

    /// The attribute files that apply to `path`, the weakest first.
    fn attribute_files(&self, config: &Config, path: &[u8]) -> Result<Arc<Vec<AttributeFile>>> {
        let folder = folders_of(path).last().unwrap_or_default();
        self.attribute_files.get(
            (config.attribute_files.clone(), folder.to_vec()),
            |sources| {
                let outer = config
                    .attribute_files
                    .iter()
                    .map(|file| (file.clone(), false));
                let inner = folders_of(path).map(|folder| {
                    (
                        self.git.top.join(as_path(folder)).join(".gitattributes"),
                        true,
                    )
                });
                let last = (self.git.dirs.common.join("info/attributes"), false);
                let mut files = Vec::new();
                for (path, is_in_worktree) in outer.chain(inner).chain([last]) {
                    sources.add(&path);
                    files.extend(
                        read_patterns(&path, is_in_worktree).map(|bytes| AttributeFile {
                            path,
                            is_in_worktree,
                            bytes,
                        }),
                    );
                }
                Ok(files)
            },
        )
    }

    /// Parsed each time: the files are short, and the library's types cannot be shared between threads.
    fn parse_attributes(&self, files: &[AttributeFile]) -> Result<Attributes> {
        let mut names = MetadataCollection::default();
        let built_in = Search::new_globals(None::<&str>, &mut Vec::new(), &mut names);
        let mut search = built_in.context("cannot read git's attributes")?;
        for AttributeFile {
            path,
            is_in_worktree,
            bytes,
        } in files
        {
            let top = is_in_worktree.then_some(self.git.top.as_path());
            let allow_macros = top.is_none() || path.parent() == top;
            search
                .add_patterns_buffer(bytes, path.clone(), top, &mut names, allow_macros)
                .context(path.display())?;
        }
        Ok(Attributes { search, names })
    }
}

/// Gix works the digest out only inside its `Pipeline`, which would also run the filters.
fn text_attribute(state: &State) -> Option<AttributesDigest> {
    match (state, value_of(state)) {
        (State::Set, _) => Some(AttributesDigest::Text),
        (State::Unset, _) => Some(AttributesDigest::Binary),
        (_, b"auto") => Some(AttributesDigest::TextAuto),
        (_, b"input") => Some(AttributesDigest::TextInput),
        _ => None,
    }
}

fn with_eol_attribute(text: Option<AttributesDigest>, eol: &State) -> Option<AttributesDigest> {
    match (text, value_of(eol)) {
        (Some(AttributesDigest::Binary), _) => text,
        (Some(AttributesDigest::TextAuto), b"lf") => Some(AttributesDigest::TextAutoInput),
        (Some(AttributesDigest::TextAuto), b"crlf") => Some(AttributesDigest::TextAutoCrlf),
        (_, b"lf") => Some(AttributesDigest::TextInput),
        (_, b"crlf") => Some(AttributesDigest::TextCrlf),
        _ => text,
    }
}

fn value_of(state: &State) -> &[u8] {
    match state {
        State::Value(value) => value.as_ref().as_bstr(),
        _ => b"",
    }
}
