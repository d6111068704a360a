//! Following lines through a formatter, which respaces, splits, joins and sorts them.

/// A line without what formatters change.
pub fn substance(line: &[u8]) -> Vec<u8> {
    line.iter().copied().filter(|byte| !byte.is_ascii_whitespace() && !b",;'\"(){}\\".contains(byte)).collect()
}

/// How the lines of one hunk relate.
pub struct Reflow {
    /// For each new line that is made wholly of old ones, which those are.
    pub sources: Vec<Option<Vec<usize>>>,
    /// Whether nothing was added or taken away.
    pub pure: bool,
}

/// How far past the last match an old line is looked for.
const REACH: usize = 2048;

pub fn reflow(old: &[Vec<u8>], new: &[Vec<u8>]) -> Reflow {
    let text = new.concat();
    let mut source_of_byte = vec![None; text.len()];
    let (mut at, mut all_found) = (0, true);
    for (index, line) in old.iter().enumerate().filter(|(_, line)| !line.is_empty()) {
        match text[at..].windows(line.len()).take(REACH).position(|window| window == line) {
            Some(offset) => {
                at += offset + line.len();
                source_of_byte[at - line.len()..at].fill(Some(index));
            }
            None => all_found = false,
        }
    }
    let pure = all_found && source_of_byte.iter().all(Option::is_some);
    let mut rest = source_of_byte.as_slice();
    let sources = new.iter().map(|line| {
        let mut sources: Vec<usize> = rest.split_off(..line.len())?.iter().copied().collect::<Option<_>>()?;
        sources.dedup();
        Some(sources)
    });
    Reflow { sources: sources.collect(), pure }
}
