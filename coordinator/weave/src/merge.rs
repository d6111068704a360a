//! Merging a file, with an eye on its syntax.

use crate::lines::merge_texts;
use crate::syntax::parses;

/// Whether `merged` does not parse, though both of its `sides` do.
pub fn breaks_syntax(path: &str, merged: &[u8], sides: [&[u8]; 2]) -> bool {
    parses(path, merged) == Some(false) && sides.iter().all(|side| parses(path, side) == Some(true))
}

/// The change from `base` to `theirs`, made to `ours`, by the rules of a pull. None if they conflict.
pub fn merge_file(path: &str, [ours, base, theirs]: [&[u8]; 3]) -> Option<Vec<u8>> {
    merge_texts(ours, base, theirs).filter(|merged| !breaks_syntax(path, merged, [ours, theirs]))
}
