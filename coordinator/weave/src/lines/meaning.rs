//! Changes of brackets and indentation that no formatter makes, since they change what the code does.

use super::carry::substance;
use super::split;

/// What a formatter leaves alone. Each place counts the bytes of substance before it.
#[derive(Default)]
struct Shape {
    braces: Vec<usize>,
    /// How many members are called with no argument, and how many sums in brackets are multiplied or divided.
    bare_calls: usize,
    scaled_sums: usize,
    /// Where a line outside brackets begins, with how many lines that end in a colon it lies under.
    depths: Vec<(usize, usize)>,
}

impl Shape {
    fn of(text: &[u8]) -> Self {
        let (mut shape, mut place) = (Self::default(), 0);
        // The indentation of each line that heads a block, and for each open bracket whether it holds a sum.
        let (mut heads, mut open) = (Vec::<usize>::new(), Vec::<bool>::new());
        for line in split(text) {
            let solid = line.trim_ascii();
            if open.is_empty() && substance(solid).next().is_some() && !solid.starts_with(b"#") {
                let indent = line.len() - line.trim_ascii_start().len();
                // YAML lets a list stand level with its key.
                heads.retain(|head| *head < indent + usize::from(solid.starts_with(b"- ")));
                shape.depths.push((place, heads.len()));
                heads.extend(solid.ends_with(b":").then_some(indent));
            }
            for (at, &byte) in solid.iter().enumerate() {
                let (before, after) = (&solid[..at], || solid[at + 1..].trim_ascii_start());
                shape.braces.extend(b"{}".contains(&byte).then_some(place));
                match byte {
                    b'(' | b'[' | b'{' => open.push(false),
                    b'+' | b'-' => open
                        .last_mut()
                        .into_iter()
                        .for_each(|is_sum| *is_sum = true),
                    b')' | b']' | b'}' => {
                        let is_scaled = after().starts_with(b"*") || after().starts_with(b"/ ");
                        shape.scaled_sums += usize::from(open.pop() == Some(true) && is_scaled);
                    }
                    _ => {}
                }
                let is_a_member = || {
                    before
                        .rsplit(|byte| !byte.is_ascii_alphanumeric() && *byte != b'_')
                        .next()
                        .is_some_and(|word| before[..before.len() - word.len()].ends_with(b"."))
                };
                shape.bare_calls +=
                    usize::from(byte == b'(' && after().starts_with(b")") && is_a_member());
                place += substance(&[byte]).count();
            }
        }
        shape
    }
}

/// For two texts of the same substance: whether a line has gone to another block, or brackets say something else.
pub fn changes_meaning(old: &[u8], new: &[u8]) -> bool {
    let (old, new) = (Shape::of(old), Shape::of(new));
    let is_in_another_block = |&(place, depth): &(usize, usize)| {
        let found = old.depths.binary_search_by_key(&place, |(place, _)| *place);
        found.is_ok_and(|at| old.depths[at].1 != depth)
    };
    (old.braces.len() == new.braces.len() && old.braces != new.braces)
        || (old.bare_calls, old.scaled_sums) != (new.bare_calls, new.scaled_sums)
        || (old.depths.len() == new.depths.len() && new.depths.iter().any(is_in_another_block))
}

#[test]
fn a_formatters_changes_keep_the_meaning_and_a_persons_may_not() {
    for (old, new, is_changed) in [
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
