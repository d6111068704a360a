//! What a chat has saved, as far as it is for one branch. A summary or a decision goes with the first pull request after it.

use jkz_proto::body::Decision;
use jkz_proto::reply::{OwnBranches, Purpose};
use jkz_proto::text::{fingerprint, line};

const SUBJECT_CHARS: usize = 72;

pub struct Saved {
    summary: String,
    pub decisions: Vec<Decision>,
}

impl Saved {
    /// `branch` is None for a new one.
    pub fn of(
        Purpose {
            mut summary,
            mut decisions,
        }: Purpose,
        own: &OwnBranches,
        branch: Option<&str>,
    ) -> Self {
        let is_anothers = |text: &str| {
            let has_it = own
                .published
                .iter()
                .filter(|(_, published)| published.saved.contains(&fingerprint(text.as_bytes())));
            let branches = Vec::from_iter(has_it.map(|(name, _)| Some(name.as_str())));
            !branches.is_empty() && !branches.contains(&branch)
        };
        decisions.retain(|decision| !is_anothers(&decision.what));
        if is_anothers(&summary) {
            summary.clear();
        }
        Self { summary, decisions }
    }

    /// Empty if there is no summary.
    pub fn subject(&self) -> String {
        let first = self
            .summary
            .lines()
            .find(|row| !row.trim().is_empty() && !row.starts_with('#'));
        line(first.unwrap_or_default(), SUBJECT_CHARS)
    }

    pub fn fingerprints(&self) -> impl Iterator<Item = u64> {
        let texts = self
            .decisions
            .iter()
            .map(|decision| &decision.what)
            .chain([&self.summary]);
        texts.map(|text| fingerprint(text.as_bytes()))
    }
}
