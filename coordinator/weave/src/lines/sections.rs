//! Cutting two long texts into sections that are compared apart. A diff of the whole takes a pass for each hunk.

use super::Hunk;
use imara_diff::{InternedInput, Token};

/// A section has at least so many lines of the old text, unless it is the last.
const SECTION_LINES: usize = 1000;

/// Sections that together cover both texts. Each but the first begins with a line that both texts have just once.
pub fn sections<T>(input: &InternedInput<T>) -> Vec<Hunk> {
    let (mut sections, mut from) = (Vec::new(), (0, 0));
    for (old, new) in longest_in_order(&unique_pairs(input)) {
        if old - from.0 >= SECTION_LINES {
            sections.push(Hunk {
                old: from.0..old,
                new: from.1..new,
            });
            from = (old, new);
        }
    }
    sections.push(Hunk {
        old: from.0..input.before.len(),
        new: from.1..input.after.len(),
    });
    sections
}

/// The old and the new place of each line that both texts have just once, in the old order.
fn unique_pairs<T>(input: &InternedInput<T>) -> Vec<(usize, usize)> {
    let count = |lines: &[Token]| {
        let mut seen = vec![(0, 0); input.interner.num_tokens() as usize];
        for (at, line) in lines.iter().enumerate() {
            let (times, place) = &mut seen[line.0 as usize];
            (*times, *place) = (*times + 1, at);
        }
        seen
    };
    // Tokens are numbered as they first appear, so these are in the old order.
    std::iter::zip(count(&input.before), count(&input.after))
        .filter(|(old, new)| old.0 == 1 && new.0 == 1)
        .map(|(old, new)| (old.1, new.1))
        .collect()
}

/// As many of the pairs as have the same order in the new text.
fn longest_in_order(pairs: &[(usize, usize)]) -> Vec<(usize, usize)> {
    // For each length, the pair that ends a run of that length soonest; for each pair, the one before it in its run.
    let (mut ends, mut before) = (Vec::<usize>::new(), Vec::new());
    for (index, (_, new)) in pairs.iter().enumerate() {
        let length = ends.partition_point(|&end| pairs[end].1 < *new);
        before.push(ends[..length].last().copied());
        match ends.get_mut(length) {
            Some(end) => *end = index,
            None => ends.push(index),
        }
    }
    let backwards = std::iter::successors(ends.last().copied(), |&index| before[index]);
    let mut run: Vec<_> = backwards.map(|index| pairs[index]).collect();
    run.reverse();
    run
}

#[cfg(test)]
mod tests {
    use crate::lines::{LONG_TEXT, diff, split};

    fn long_text() -> Vec<String> {
        let line = |at| match at % 3 {
            0 => "}\n".to_owned(),
            _ => format!("line {at}\n"),
        };
        (0..2 * LONG_TEXT).map(line).collect()
    }

    /// How many lines go and come, once the hunks are known to make `new` of `old`.
    fn size_of_change(old: &[String], new: &[String]) -> (usize, usize) {
        let (old, new) = (old.concat(), new.concat());
        let (old, new) = (split(old.as_bytes()), split(new.as_bytes()));
        let (hunks, mut rebuilt) = (diff(&old, &new), old.clone());
        for hunk in hunks.iter().rev() {
            rebuilt.splice(hunk.old.clone(), new[hunk.new.clone()].iter().copied());
        }
        assert!(rebuilt == new);
        hunks.iter().fold((0, 0), |(gone, come), hunk| {
            (gone + hunk.old.len(), come + hunk.new.len())
        })
    }

    #[test]
    fn scattered_changes_of_a_long_text_are_found_line_for_line() {
        let (old, mut random) = (long_text(), fastrand::Rng::with_seed(1));
        let mut new = old.clone();
        let changed = random.choose_multiple(0..old.len(), 500);
        for &at in &changed {
            new[at] = format!("changed {at}\n");
        }
        assert_eq!(size_of_change(&old, &new), (500, 500));
    }

    #[test]
    fn a_block_that_moves_across_sections_is_all_that_changes() {
        let old = long_text();
        let mut new = old.clone();
        new.rotate_left(30);
        assert_eq!(size_of_change(&old, &new), (30, 30));
        assert_eq!(size_of_change(&old, &[]), (old.len(), 0));
    }
}
