//! A lost line that is there again: moved, laid out anew, or with a few words changed.

use super::weave::{AuthorId, Mark, Weave};
use super::words::sorted_words;
use super::{diff, split, substance};
use std::collections::BTreeMap;

/// Fewer words come together by chance, as in `return None`.
const TELLING_WORDS: usize = 3;
/// Of the lines that were lost, so many are looked for.
const LOST_LINES: usize = 200;

/// Whether `present` has each line that a lost change had added, in any layout, as often as the file had it then.
pub fn has_come_back(present: &[u8], without: &[u8], with: &[u8]) -> bool {
    let [present, without, with] = [present, without, with].map(|text| {
        let mut counts = BTreeMap::<Vec<u8>, usize>::new();
        for line in split(text) {
            *counts.entry(substance(line).collect()).or_default() += 1;
        }
        counts
    });
    let is_added =
        |&(line, count): &(&Vec<u8>, &usize)| !line.is_empty() && without.get(line) < Some(count);
    let mut added = with.iter().filter(is_added).peekable();
    added.peek().is_some() && added.all(|(line, count)| present.get(line) >= Some(count))
}

impl Weave<'_> {
    /// The lines in which the `chosen` authors have added most of the words that one lost line had brought. The two
    /// texts are the file just before the loss, without the lost change and with it.
    pub fn retyped(
        &self,
        chosen: impl Fn(AuthorId) -> bool,
        [without, with]: [&[u8]; 2],
    ) -> Vec<u32> {
        let (refined, mut typed) = (self.refined(), BTreeMap::<u32, Vec<&[u8]>>::new());
        let mut still_there = Vec::new();
        for (piece, number) in refined.pieces.iter().zip(refined.numbers()) {
            match piece.mark {
                Mark::Added(owner) if chosen(owner.author) => typed
                    .entry(number)
                    .or_default()
                    .extend(sorted_words(piece.text)),
                Mark::Added(_) => still_there.push(number as usize - 1),
                _ => {}
            }
        }
        let (present, [without, with]) = (split(self.present), [without, with].map(split));
        let mut lost = Vec::new();
        for hunk in diff(&without, &with) {
            let old_words =
                Vec::from_iter(without[hunk.old].iter().flat_map(|line| sorted_words(line)));
            for line in with[hunk.new].iter().take(LOST_LINES) {
                if still_there.iter().all(|&at| present.get(at) != Some(line)) {
                    let mut words = sorted_words(line);
                    words.retain(|word| !old_words.contains(word));
                    lost.push(words);
                }
            }
        }
        let holds_most = |typed: &[&[u8]], lost: &Vec<&[u8]>| {
            let held = lost.iter().filter(|word| typed.contains(word)).count();
            held >= TELLING_WORDS && 2 * held > lost.len()
        };
        typed.retain(|_, words| {
            lost.iter()
                .take(LOST_LINES)
                .any(|lost| holds_most(words, lost))
        });
        typed.into_keys().collect()
    }
}
