//! What an edit tool does to one file, as it was announced and as it was reported.

use super::encoding::as_text;
use jkz_proto::RepoFile;
use jkz_proto::event::{Change, DoneEdit};
use jkz_weave::lines::{lies_between, merge_texts};

#[derive(Clone)]
pub struct Edit {
    pub file: RepoFile,
    pub change: Change,
    pub report: Option<DoneEdit>,
}

/// Whether the change from `before` to `after` is among those from `before` to `text`.
fn shows_in(text: &str, [before, after]: [&str; 2]) -> bool {
    before != after
        && (after == text || lies_between(before.as_bytes(), after.as_bytes(), text.as_bytes()))
}

fn without_bom(text: &str) -> &str {
    text.trim_start_matches('\u{feff}')
}

impl Edit {
    /// The text that the report says it began with.
    pub fn before(&self) -> Option<&str> {
        let report = self.report.as_ref()?;
        if report.created {
            Some("")
        } else {
            report.before.as_deref().map(without_bom)
        }
    }

    /// The texts before and after it, if the report has both.
    pub fn reported(&self) -> Option<[&str; 2]> {
        // Such a host reads the result from the disk, where others may have written too.
        if matches!(self.change, Change::Rewrite { .. }) {
            return None;
        }
        Some([
            self.before()?,
            without_bom(self.report.as_ref()?.after.as_deref()?),
        ])
    }

    /// Whether the announcement says what it makes of the file.
    pub fn is_spelt_out(&self) -> bool {
        !matches!(self.change, Change::Cell { .. } | Change::Unknown)
    }

    /// What the announced change makes of `old`, if `new` shows that. The whole text of a Write may hold others'
    /// changes, so it counts only where the file `was_old` as the call began.
    pub fn predicted(&self, old: &str, new: &str, was_old: bool) -> Option<String> {
        let made = match &self.change {
            Change::Rewrite { before, after } => {
                let [before, after] =
                    [before.as_deref().unwrap_or_default(), after].map(without_bom);
                as_text(&merge_texts(
                    old.as_bytes(),
                    before.as_bytes(),
                    after.as_bytes(),
                )?)
            }
            Change::Write { .. } if !was_old || self.before().is_some() => return None,
            change => without_bom(&change.apply(old)?).to_owned(),
        };
        shows_in(new, [old, &made]).then_some(made)
    }

    /// The reported texts, if `new` shows the edit and `old` does not.
    pub fn reported_between(&self, old: &str, new: &str) -> Option<[&str; 2]> {
        self.reported()
            .filter(|&texts| shows_in(new, texts) && !shows_in(old, texts))
    }
}
