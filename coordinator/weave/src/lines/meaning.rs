//! Changes of brackets and indentation that no formatter makes, since they change what the code does.

use super::carry::substance;
use super::{diff, split};

/// A person changes one place at a time. A change of more is taken for a formatter's.
const MOST_HUNKS: usize = 2;

/// What a formatter leaves alone of a text's brackets, wherever it puts spaces and line breaks.
#[derive(Default)]
struct Brackets {
    /// For each brace, how many bytes of substance come before it.
    braces: Vec<usize>,
    /// How many members are called with no argument, and how many sums in brackets are multiplied or divided.
    bare_calls: usize,
    scaled_sums: usize,
}

impl Brackets {
    fn of(text: &[u8]) -> Self {
        let solid = Vec::from_iter(
            text.iter()
                .copied()
                .filter(|byte| !byte.is_ascii_whitespace()),
        );
        let (mut brackets, mut place, mut is_a_member) = (Self::default(), 0, false);
        // For each bracket that is open, whether it holds a sum.
        let mut open = Vec::new();
        for (at, &byte) in solid.iter().enumerate() {
            let rest = &solid[at + 1..];
            match byte {
                b'{' | b'}' => brackets.braces.push(place),
                b'+' | b'-' => open
                    .last_mut()
                    .into_iter()
                    .for_each(|is_sum| *is_sum = true),
                b'(' => {
                    brackets.bare_calls += usize::from(is_a_member && rest.starts_with(b")"));
                    open.push(false);
                }
                b')' => {
                    let is_scaled =
                        matches!(rest, [b'*' | b'/', next, ..] if !b"*/>".contains(next));
                    brackets.scaled_sums += usize::from(open.pop() == Some(true) && is_scaled);
                }
                _ => {}
            }
            is_a_member =
                byte == b'.' || (is_a_member && (byte.is_ascii_alphanumeric() || byte == b'_'));
            place += substance(&[byte]).count();
        }
        brackets
    }

    /// A formatter adds and removes braces in pairs, and moves none.
    fn differs_from(&self, other: &Self) -> bool {
        let moved = self
            .braces
            .iter()
            .zip(&other.braces)
            .filter(|(one, other)| one != other);
        (self.braces.len() == other.braces.len() && moved.count() == 1)
            || (self.bare_calls, self.scaled_sums) != (other.bare_calls, other.scaled_sums)
    }
}

/// For each line that begins outside brackets: the substance before it, and how many lines with a colon it lies under.
fn depths(text: &[u8]) -> Vec<(usize, usize)> {
    let (mut depths, mut heads, mut place, mut open) = (Vec::new(), Vec::new(), 0, 0_usize);
    for line in split(text) {
        let (solid, length) = (line.trim_ascii(), substance(line).count());
        if open == 0 && length > 0 && !solid.starts_with(b"#") {
            let indent = line.len() - line.trim_ascii_start().len();
            // YAML lets a list stand level with its key.
            heads.retain(|head| *head < indent + usize::from(solid.starts_with(b"- ")));
            depths.push((place, heads.len()));
            heads.extend(solid.ends_with(b":").then_some(indent));
        }
        let count = |signs: &[u8]| solid.iter().filter(|byte| signs.contains(byte)).count();
        open = (open + count(b"([{")).saturating_sub(count(b")]}"));
        place += length;
    }
    depths
}

/// For two texts of the same substance: whether a line has gone to another block, or brackets say something else.
pub fn changes_meaning(old: &[u8], new: &[u8]) -> bool {
    if diff(&split(old), &split(new)).len() > MOST_HUNKS {
        return false;
    }
    let (before, after) = (depths(old), depths(new));
    let has_same_lines = before
        .iter()
        .map(|line| line.0)
        .eq(after.iter().map(|line| line.0));
    (has_same_lines && before != after) || Brackets::of(old).differs_from(&Brackets::of(new))
}

#[test]
fn a_formatters_changes_keep_the_meaning_and_a_persons_may_not() {
    for (old, new, is_changed) in [
        ("x = (lo+hi)/2\n", "x = (lo + hi) / 2\n", false),
        ("x = (a + b) * c\n", "x = (\n  (a + b)\n  * c\n)\n", false),
        ("x = a + b\n// c\n", "x = (a + b)\n// c\n", false),
        (
            "for x in y:\n  f(x)\ng(x)\n",
            "for x in y:\n    f(x)\ng(x)\n",
            false,
        ),
        (
            "for x in y:\n  f(x)\ng(x)\n",
            "for x in y:\n  f(x)\n  g(x)\n",
            true,
        ),
        ("a:\n- b\nc: 2\n", "a:\n  - b\nc: 2\n", false),
        ("a:\n  b: 1\nc: 2\n", "a:\n  b: 1\n  c: 2\n", true),
        (
            "if a:\n  f(b, c)\n",
            "if a:\n  f(\n    b,\n    c,\n  )\n",
            false,
        ),
        ("x = a + b * 2\n", "x = (a + b * 2)\n", false),
        ("x = a + b * 2\n", "x = (a + b) * 2\n", true),
        ("all(x => x.a)\n", "all((x) => x.a);\n", false),
        ("x = a.total\n", "x = a.total()\n", true),
        (
            "if (a) { b(); }\nc();\n",
            "if (a) {\n  b();\n}\nc();\n",
            false,
        ),
        (
            "if (a) {\n  b();\n}\nc();\n",
            "if (a) {\n  b();\n  c();\n}\n",
            true,
        ),
    ] {
        assert_eq!(
            changes_meaning(old.as_bytes(), new.as_bytes()),
            is_changed,
            "{new}"
        );
    }
}
