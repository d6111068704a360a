//! Whether the commits of a pull have a chat's branch merged, whatever a reviewer has done to it.

use crate::record::merged::is_merged;
use jkz_git::Reader;
use jkz_proto::Result;
use jkz_proto::reply::Sent;
use std::collections::BTreeSet;
use std::sync::Arc;

/// Many changes bring such a line, so it tells nothing of one branch.
const IMPORTING: [&str; 5] = ["import ", "from ", "use ", "using ", "#include"];

/// So many compound names of a branch are looked up in the commit.
const NAMES: usize = 16;

/// The commits from one to another.
pub struct Pulled<'a> {
    pub reader: Arc<Reader>,
    pub from: &'a str,
    pub to: &'a str,
}

impl Pulled<'_> {
    /// The remote's branch may have commits of a reviewer on top.
    pub fn has_merged(&self, sent: &Sent) -> bool {
        let git = self.reader.git();
        let Some(tip) = git.commit_of(&format!("refs/heads/{}", sent.branch)) else {
            return false;
        };
        let pushed = || {
            git.commit_of(&format!("{}@{{upstream}}", sent.branch))
                .filter(|pushed| *pushed != tip)
        };
        let follows_itself = || {
            git.config(&[&format!("branch.{}.merge", sent.branch)])
                == Some(format!("refs/heads/{}", sent.branch))
        };
        is_merged(&self.reader, &tip, self.to)
            || pushed().is_some_and(|pushed| {
                follows_itself()
                    && git.is_ancestor(&tip, &pushed)
                    && is_merged(&self.reader, &pushed, self.to)
            })
            || self.brings_the_lines_of(sent).unwrap_or(false)
    }

    /// Where a reviewer has moved them, and their branch is gone from the remote, only the lines themselves can tell.
    fn brings_the_lines_of(&self, sent: &Sent) -> Result<bool> {
        let added = |from: &str, to: &str| -> Result<BTreeSet<String>> {
            let rows = self
                .reader
                .git()
                .call(&["diff-tree", "-r", "-p", "-U0", from, to])
                .lines()?;
            let lines = rows
                .iter()
                .filter(|row| !row.starts_with("+++"))
                .filter_map(|row| row.strip_prefix('+'));
            let is_telling = |line: &&str| {
                line.contains(char::is_alphanumeric)
                    && !IMPORTING.iter().any(|word| line.starts_with(word))
            };
            Ok(lines
                .map(str::trim)
                .filter(is_telling)
                .map(str::to_owned)
                .collect())
        };
        let own = added(&sent.start, sent.own_tree.as_ref().unwrap_or(&sent.tree))?;
        let theirs = added(self.from, self.to)?;
        let arrived = own.intersection(&theirs).count();
        let subjects = |range: String| {
            self.reader
                .git()
                .call(&["log", "--no-show-signature", "--format=%s", &range, "--"])
                .lines()
                .unwrap_or_default()
        };
        let is_named = || {
            let upstream = subjects(format!("{}..{}", self.from, self.to));
            subjects(format!("{}..refs/heads/{}", sent.start, sent.branch))
                .iter()
                .any(|own| {
                    upstream
                        .iter()
                        .any(|theirs| theirs == own || theirs.starts_with(&format!("{own} (#")))
                })
        };
        Ok((arrived > 1 && 4 * arrived >= 3 * own.len())
            || (arrived > 0 && 2 * arrived >= own.len() && is_named())
            || self.brings_the_words_of(&own, &theirs))
    }

    /// Whether nearly all words of `own` are among `theirs`, with a name that the project did not have before.
    fn brings_the_words_of(&self, own: &BTreeSet<String>, theirs: &BTreeSet<String>) -> bool {
        let [own, theirs] = [own, theirs].map(|lines| {
            let words = lines
                .iter()
                .flat_map(|line| line.split(|c: char| !c.is_alphanumeric() && c != '_'));
            BTreeSet::from_iter(words.filter(|word| !word.is_empty()))
        });
        let is_new = |word: &&str| {
            !self
                .reader
                .git()
                .call(&["grep", "-qwFI", "-e", word, self.from, "--"])
                .succeeds()
        };
        let names = || {
            own.iter()
                .copied()
                .filter(|word| word.contains('_') || word.chars().skip(1).any(char::is_uppercase))
        };
        let new_names = || Vec::from_iter(names().take(NAMES).filter(is_new));
        own.len() > 3
            && 4 * own.intersection(&theirs).count() >= 3 * own.len()
            && Some(new_names()).is_some_and(|names| {
                !names.is_empty() && names.iter().all(|name| theirs.contains(name))
            })
    }
}
