//! Where Gemini's `replace` strikes when its old text is not in the file as given.

use std::ops::Range;

/// It takes lines that differ from the old text by at most this share of its length.
const FUZZINESS: f64 = 0.1;
const FUZZY_LEAST_BYTES: usize = 10;
/// It gives up the fuzzy search when the file's lines times the square of the old text's length are more.
const FUZZY_WORK: usize = 400_000_000;

/// The text that it would leave. None if it finds nothing, and so fails or asks a model for another old text.
pub fn loosely(text: &str, old: &str, new: &str, all: bool) -> Option<String> {
    let searches = [whole_lines, but_for_spaces, nearly];
    let places = searches
        .iter()
        .map(|search| search(text, old))
        .find(|places| !places.is_empty())?;
    if places.len() > 1 && !all {
        return None;
    }
    let mut result = text.to_owned();
    for place in places.into_iter().rev() {
        result.replace_range(place, new.trim());
    }
    Some(result)
}

fn without_spaces(text: &str) -> String {
    text.split_whitespace().collect()
}

/// Each line's start without its indentation, and its end without its line break.
fn spans(text: &str) -> Vec<Range<usize>> {
    let mut next = 0;
    let span = |line: &str| {
        next += line.len();
        let start = next - line.trim_start().len();
        start..start + line.trim().len()
    };
    text.split_inclusive('\n').map(span).collect()
}

fn whole_lines(text: &str, old: &str) -> Vec<Range<usize>> {
    let (lines, wanted): (_, Vec<&str>) = (spans(text), old.split('\n').map(str::trim).collect());
    let found = lines.windows(wanted.len()).filter(|window| {
        window
            .iter()
            .map(|line| &text[line.clone()])
            .eq(wanted.iter().copied())
    });
    apart(found.map(|window| window[0].start..window[window.len() - 1].end))
}

/// The places that begin a line and have the old text's characters, however they are spaced.
fn but_for_spaces(text: &str, old: &str) -> Vec<Range<usize>> {
    let wanted = without_spaces(old);
    let end_from = |start: usize| {
        let mut there = text[start..]
            .char_indices()
            .filter(|(_, c)| !c.is_whitespace());
        wanted.chars().try_fold(start, |_, c| {
            there
                .next()
                .filter(|(_, found)| *found == c)
                .map(|(at, _)| start + at + c.len_utf8())
        })
    };
    let starts = spans(text)
        .into_iter()
        .filter(|line| !line.is_empty() && !wanted.is_empty());
    apart(starts.filter_map(|line| Some(line.start..end_from(line.start)?)))
}

fn nearly(text: &str, old: &str) -> Vec<Range<usize>> {
    let (lines, wanted) = (spans(text), without_spaces(old));
    if old.len() < FUZZY_LEAST_BYTES || lines.len().saturating_mul(old.len().pow(2)) > FUZZY_WORK {
        return Vec::new();
    }
    let most = (old.len() as f64 * FUZZINESS) as usize;
    let rated = lines.windows(old.lines().count()).filter_map(|window| {
        let place = window[0].start..window[window.len() - 1].end.max(window[0].start);
        let there = without_spaces(&text[place.clone()]);
        let distance = (there.len().abs_diff(wanted.len()) <= most)
            .then(|| strsim::levenshtein(&there, &wanted))?;
        (distance <= most).then_some((distance, place))
    });
    let mut rated: Vec<_> = rated.collect();
    rated.sort_by_key(|(distance, _)| *distance);
    apart(rated.into_iter().map(|(_, place)| place))
}

/// Those that overlap no earlier one, in the file's order.
fn apart(places: impl Iterator<Item = Range<usize>>) -> Vec<Range<usize>> {
    let mut kept: Vec<Range<usize>> = Vec::new();
    for place in places {
        if kept
            .iter()
            .all(|other| other.end <= place.start || place.end <= other.start)
        {
            kept.push(place);
        }
    }
    kept.sort_by_key(|place| place.start);
    kept
}

#[test]
fn it_finds_text_that_is_spaced_otherwise_or_nearly_the_same() {
    let text = "def f():\n    total = add(1, 2)\n    return total + 10\n";
    let after = |old| loosely(text, old, "pass", false);
    assert_eq!(
        after("total = add( 1,2 )\nreturn total + 10").unwrap(),
        "def f():\n    pass\n"
    );
    assert_eq!(
        after("    return total + 1O").unwrap(),
        "def f():\n    total = add(1, 2)\n    pass\n"
    );
    assert_eq!(
        loosely("a b\na b c\n", "\ta b ", "x", false).unwrap(),
        "x\na b c\n"
    );
    assert_eq!(after("return nothing at all"), None);
    assert_eq!(loosely("a b\na  b\n", "a\tb", "c", false), None);
    assert_eq!(loosely("a b\na  b\n", "a\tb", "c", true).unwrap(), "c\nc\n");
}
