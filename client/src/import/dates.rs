//! Dates as people and models spell them. One with no zone is in local time.

use super::Origin;
use chrono::DateTime;
use jkz_proto::Time;
use parse_datetime::parse_datetime;
use regex::Regex;
use serde_json::Value;
use std::sync::LazyLock;

/// The zones that `parse_datetime` is trusted with. It also knows `IST` and `CST`, but picks one of their meanings.
const ZONES: [&str; 20] = [
    "z", "utc", "gmt", "bst", "cet", "cest", "eet", "eest", "msk", "sgt", "jst", "kst", "nzst",
    "est", "edt", "cdt", "mst", "mdt", "pst", "pdt",
];
/// The zones that it lacks.
const MORE_ZONES: [(&str, &str); 3] = [("hkt", "utc+8"), ("aest", "utc+10"), ("aedt", "utc+11")];

/// `20260210t140500`
static COMPACT: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^([0-9]{8})[^0-9]?([0-9]{2})([0-9]{2})([0-9]{2})"));
/// `2 pm` or `2:05 p.m.`, or else `14:05` or `14:05:00,250`
static CLOCK: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?x) (?<hour>[0-9]{1,2}) (?<minutes> :[0-9]+ (:[0-9]+ ([.,][0-9]+)?)? )? (\.[0-9]+)?
               [^0-9a-z]* (?<half>[ap]\.?m) (?-u:\b|z)
             | (?<clock> [0-9]+:[0-9]+ (:[0-9]+ ([.,][0-9]+)?)? ) [0-9:.]*",
    )
});
/// `+01`, `-0500` or `+5:30`, in what follows the clock. The hyphen after a digit belongs to a date.
static OFFSET: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^(?<before>[^+-]*[^0-9+-])?(?<offset>[+-][0-9:]+)"));
static MONTH: LazyLock<Regex> = LazyLock::new(|| {
    pattern("(?:^|[^a-z])(?<month>jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)")
});

fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("the pattern is valid")
}

/// The time that `value` gives. What cannot be read, or can be read two ways, gets a warning.
pub fn read_or_warn(value: &Value, origin: &Origin, warnings: &mut Vec<String>) -> Option<Time> {
    let text = jkz_proto::json::words(value);
    let readings = read(&text);
    let nearest = readings
        .iter()
        .copied()
        .min_by_key(|time| time.0.abs_diff(origin.modified.0));
    let (label, text) = (&origin.label, jkz_proto::text::line(&text, 40));
    match nearest {
        None if !text.is_empty() => warnings.push(format!(
            "{label}: `{text}` is not a date that jkz can read, so the file's own time is used"
        )),
        Some(time) if readings.len() > 1 => {
            let day = time.local().format("%-d %B %Y");
            warnings.push(format!("{label}: `{text}` may be day or month first; it is read as {day}, the nearer to the file's own time. Write it year first to be sure"));
        }
        Some(_) if has_unknown_zone(&text) => {
            warnings.push(format!("{label}: the zone of `{text}` is unknown or has several meanings, so it is read as local time. Write an offset such as +05:30 to be sure"));
        }
        _ => {}
    }
    nearest
}

/// Whether a name such as `IST` follows the clock, with no offset to explain it.
fn has_unknown_zone(text: &str) -> bool {
    let Some((_, after)) = text
        .split_once(':')
        .filter(|(_, after)| !after.contains(['+', '-']))
    else {
        return false;
    };
    after
        .split(|c: char| !c.is_ascii_uppercase())
        .map(str::to_lowercase)
        .any(|word| {
            (3..=5).contains(&word.len()) && word.ends_with('t') && known_zone(&word).is_none()
        })
}

/// The zone called `word`, as `parse_datetime` spells it.
fn known_zone(word: &str) -> Option<&str> {
    if ZONES.contains(&word) {
        return Some(word);
    }
    MORE_ZONES
        .iter()
        .find(|(name, _)| *name == word)
        .map(|(_, zone)| *zone)
}

/// Every time that `text` can mean.
fn read(text: &str) -> Vec<Time> {
    if let Ok(exact) = DateTime::parse_from_rfc3339(text) {
        return vec![Time(exact.timestamp_millis())];
    }
    match text.parse::<f64>() {
        Ok(millis) if (1e11..1e13).contains(&millis) => vec![Time(millis as i64)],
        Ok(seconds) if (1e8..1e11).contains(&seconds) => vec![Time((seconds * 1000.0) as i64)],
        _ => read_words(&text.to_lowercase()),
    }
}

/// Gives `parse_datetime` only the day, the clock and the zone. It refuses other words, such as `at` and `10th`, or
/// takes them as counted from now, such as `yesterday`.
fn read_words(text: &str) -> Vec<Time> {
    let text = COMPACT.replace(text, "$1 $2:$3:$4");
    let (before, clock, after) = split_at_clock(&text).unwrap_or((&text, String::new(), ""));
    let zone = match OFFSET.captures(after) {
        Some(found) => format!("utc{}", &found["offset"]),
        None => after
            .replace('.', "")
            .split(|c: char| !c.is_alphabetic())
            .find_map(known_zone)
            .unwrap_or("")
            .into(),
    };
    let date = format!("{before} {}", OFFSET.replace(after, "$before "));
    days(&date)
        .iter()
        .filter_map(|day| instant(&format!("{day} {clock} {zone}")))
        .collect()
}

/// What comes before the clock, the clock as `parse_datetime` spells it, and what comes after.
fn split_at_clock(text: &str) -> Option<(&str, String, &str)> {
    let found = CLOCK.captures(text)?;
    let whole = found.get_match();
    let before = &text[..whole.start()];
    let Some(half) = found.name("half") else {
        return Some((before, found["clock"].to_owned(), &text[whole.end()..]));
    };
    // `14:05 pm` is `2:05 pm`, and `0:30 am` is `12:30 am`.
    let hour = (found["hour"].parse::<u8>().ok()? + 11) % 12 + 1;
    let minutes = found.name("minutes").map_or("", |minutes| minutes.as_str());
    let clock = format!("{hour}{minutes} {}", half.as_str().replace('.', ""));
    Some((before, clock, text[half.end()..].trim_start_matches('.')))
}

/// Each day that `date` can mean. One without its year means none.
fn days(date: &str) -> Vec<String> {
    let month = MONTH.captures(date).map(|found| found["month"].to_owned());
    let numbers: Vec<u32> = date
        .split(|c: char| !c.is_ascii_digit())
        .filter_map(|word| word.parse().ok())
        .collect();
    match (month, numbers.as_slice()) {
        (Some(month), &[year, day]) if year > 31 => vec![format!("{day} {month} {year}")],
        (Some(month), &[day, year]) => vec![format!("{day} {month} {year:02}")],
        (None, &[compact @ 10_000_000..=99_999_999]) => vec![compact.to_string()],
        (None, &[year, month, day]) if year > 31 => vec![format!("{year}-{month}-{day}")],
        (None, &[day, month, year]) if date.contains('.') || day == month => {
            vec![format!("{year:02}-{month}-{day}")]
        }
        (None, &[one, other, year]) => vec![
            format!("{year:02}-{one}-{other}"),
            format!("{year:02}-{other}-{one}"),
        ],
        _ => Vec::new(),
    }
}

fn instant(text: &str) -> Option<Time> {
    let parsed = parse_datetime(text).ok()?.into_zoned()?.timestamp();
    let millis = ((parsed.subsec_nanosecond() + 500_000) / 1_000_000).min(999);
    Some(Time(parsed.as_second() * 1000 + i64::from(millis)))
}

#[test]
fn usual_spellings_give_one_instant() {
    let spellings = [
        "2026-02-10T14:05:00Z",
        "2026-02-10 14:05:00 UTC",
        "2026-02-10T15:05:00+0100",
        "2026/02/10 2:05 PM GMT",
        "20260210T140500Z",
        "Tue, 10 Feb 2026 09:05:00 -0500",
        "Tue Feb 10 14:05:00 UTC 2026",
        "February 10th, 2026 at 6:05 a.m. PST",
        "10.02.2026 15:05 CET",
        "2026年2月10日 23:05 JST",
        "Tue Feb 10 15:05:00 +0100 2026",
        "Tue Feb 10 2026 19:35:00 GMT+0530 (India Standard Time)",
        "2026-02-10 14:05:00,000 UTC",
        "14:05 UTC, 2026-02-10",
        "20260210140500Z",
        "10-Feb-26 14:05 PM UTC",
        "2026 Feb 10, 2:05\u{202f}PM UTC",
        "Dienstag, 10. Februar 2026 um 15:05 Uhr CET",
        "2026-02-10 9:05 AM -0500 (EST)",
        "2026-02-11 01:05 AEDT",
        "2026-02-11 0:05 AM AEST",
        "1770732300",
        "1770732300000",
    ];
    for text in spellings {
        assert_eq!(read(text), [Time(1_770_732_300_000)], "{text}");
    }
    assert_eq!(read("10 Feb 2026, 2 pm UTC"), [Time(1_770_732_000_000)]);
    assert_eq!(
        (
            read("02/10/2026").len(),
            read("02/13/2026").len(),
            read("soon").len()
        ),
        (2, 1, 0)
    );
}

#[test]
fn a_fraction_of_a_second_is_rounded() {
    assert_eq!(
        read("2026-02-10 14:05:00.123756 UTC"),
        [Time(1_770_732_300_124)]
    );
}

#[test]
fn slashes_leave_the_order_open_and_dots_do_not() {
    let (february_10, october_2) = (Time(1_770_732_300_000), Time(1_790_949_900_000));
    assert_eq!(read("02/10/2026 2:05 p.m. UTC"), [february_10, october_2]);
    assert_eq!(read("02.10.2026 2:05 p.m. UTC"), [october_2]);
    assert_eq!(read("02/02/2026 14:05 UTC"), [Time(1_770_041_100_000)]);
}

#[test]
fn a_missing_or_impossible_day_is_not_guessed() {
    for text in [
        "",
        "yesterday",
        "3",
        "14:05",
        "Feb 10",
        "Tuesday 2 pm",
        "2026-02-30",
        "2026-02-10 25:00",
    ] {
        assert_eq!(read(text), [], "{text}");
    }
}

#[test]
fn a_zone_with_several_meanings_is_local_time() {
    for text in ["2026-02-10 14:05 IST", "2026-02-10 14:05 CST"] {
        assert_eq!(read(text), read("2026-02-10 14:05"), "{text}");
        assert!(has_unknown_zone(text), "{text}");
    }
}
