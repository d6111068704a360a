//! Dates as people and models spell them. One with no zone is in local time.

use super::Origin;
use chrono::{DateTime, FixedOffset, Local, NaiveDate, NaiveTime, TimeZone};
use jkz_proto::Time;
use serde_json::Value;

const MONTHS: [&str; 12] = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"];
const ZONES: [(&str, i32); 23] = [
    ("z", 0),
    ("utc", 0),
    ("gmt", 0),
    ("bst", 1),
    ("cet", 1),
    ("cest", 2),
    ("eet", 2),
    ("eest", 3),
    ("msk", 3),
    ("sgt", 8),
    ("hkt", 8),
    ("jst", 9),
    ("kst", 9),
    ("aest", 10),
    ("aedt", 11),
    ("nzst", 12),
    ("est", -5),
    ("edt", -4),
    ("cdt", -5),
    ("mst", -7),
    ("mdt", -6),
    ("pst", -8),
    ("pdt", -7),
];

/// The time that `value` gives. What cannot be read, or can be read two ways, gets a warning.
pub fn read_or_warn(value: &Value, origin: &Origin, warnings: &mut Vec<String>) -> Option<Time> {
    let text = jkz_proto::json::words(value);
    let readings = read(&text);
    let nearest = readings.iter().copied().min_by_key(|time| time.0.abs_diff(origin.modified.0));
    let (label, text) = (&origin.label, jkz_proto::text::line(&text, 40));
    match nearest {
        None if !text.is_empty() => {
            warnings.push(format!("{label}: `{text}` is not a date that jkz can read, so the file's own time is used"))
        }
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
    let Some((_, after)) = text.split_once(':').filter(|(_, after)| !after.contains(['+', '-'])) else { return false };
    after
        .split(|c: char| !c.is_ascii_uppercase())
        .map(str::to_lowercase)
        .any(|word| (3..=5).contains(&word.len()) && word.ends_with('t') && ZONES.iter().all(|(name, _)| *name != word))
}

/// Every time that `text` can mean.
fn read(text: &str) -> Vec<Time> {
    if let Ok(exact) = DateTime::parse_from_rfc3339(text) {
        return vec![Time(exact.timestamp_millis())];
    }
    match text.parse::<f64>() {
        Ok(millis) if (1e11..1e13).contains(&millis) => vec![Time(millis as i64)],
        Ok(seconds) if (1e8..1e11).contains(&seconds) => vec![Time((seconds * 1000.0) as i64)],
        _ => read_words(&text.to_lowercase()).unwrap_or_default(),
    }
}

fn read_words(text: &str) -> Option<Vec<Time>> {
    let text = with_plain_clock(&spaced_out(text));
    let (date, clock, rest) = match text.find(':') {
        Some(colon) => {
            let start = text[..colon].trim_end_matches(|c: char| c.is_ascii_digit()).len();
            let end = text[colon..]
                .find(|c: char| !c.is_ascii_digit() && !":.".contains(c))
                .map_or(text.len(), |at| colon + at);
            (&text[..start], &text[start..end], &text[end..])
        }
        None => (text.as_str(), "0:00", ""),
    };
    let letters = |text: &str| -> Vec<String> {
        text.replace('.', "").split(|c: char| !c.is_alphabetic()).map(str::to_owned).collect()
    };
    let after = letters(rest);
    let has = |word: &str| after.iter().any(|found| found == word);
    let mut parts = clock.split(':').map(|part| part.parse::<f64>().ok());
    let (hour, minute, second) = (parts.next()?? as u32, parts.next()?? as u32, parts.next().flatten().unwrap_or(0.0));
    let hour = if has("pm") {
        hour % 12 + 12
    } else if has("am") {
        hour % 12
    } else {
        hour
    };
    let time = NaiveTime::from_hms_milli_opt(
        hour,
        minute,
        second as u32,
        ((second.fract() * 1000.0).round() as u32).min(999),
    )?;

    let (rest, offset) = without_offset(rest);
    let offset = offset.or(ZONES.iter().find(|(name, _)| has(name)).map(|(_, hours)| hours * 60));
    let instant = |day: NaiveDate| match offset {
        Some(minutes) => Some(
            FixedOffset::east_opt(minutes * 60)?.from_local_datetime(&day.and_time(time)).single()?.timestamp_millis(),
        ),
        None => Some(Local.from_local_datetime(&day.and_time(time)).earliest()?.timestamp_millis()),
    };
    Some(days(&format!("{date} {rest}"))?.into_iter().filter_map(instant).map(Time).collect())
}

/// Takes `+01`, `-0500` or `+5:30` out of what follows the clock, and gives it in minutes.
fn without_offset(rest: &str) -> (String, Option<i32>) {
    let split = || {
        let (before, after) = rest.split_once(['+', '-'])?;
        let later = after.trim_start_matches(|c: char| c.is_ascii_digit() || c == ':');
        let digits = after[..after.len() - later.len()].replace(':', "");
        // The hyphens of a date that follows the clock are no signs.
        let n = digits.parse::<i32>().ok().filter(|_| digits.len() <= 4 && !before.ends_with(char::is_numeric))?;
        let minutes = if digits.len() <= 2 { n * 60 } else { n / 100 * 60 + n % 100 };
        Some((
            format!("{before} {later}"),
            Some(if rest[before.len()..].starts_with('-') { -minutes } else { minutes }),
        ))
    };
    split().unwrap_or((rest.to_owned(), None))
}

/// Gives `2 pm` its minutes, and `14:05:00,250` a point.
fn with_plain_clock(text: &str) -> String {
    let mut text = text.to_owned();
    let digit_at = |text: &str, at: usize| text.as_bytes().get(at).is_some_and(u8::is_ascii_digit);
    if let Some(colon) = text.find(':') {
        if text.get(colon + 6..colon + 7) == Some(",")
            && text.as_bytes()[colon + 3] == b':'
            && digit_at(&text, colon + 7)
        {
            text.replace_range(colon + 6..colon + 7, ".");
        }
    } else if let Some(at) = ["am", "pm", "a.m", "p.m"].iter().find_map(|half| text.find(half)) {
        text.insert_str(text[..at].trim_end().len(), ":00");
    }
    text
}

/// Puts the separators into `20260210T140500`.
fn spaced_out(text: &str) -> String {
    let digits =
        |range: std::ops::Range<usize>| text.get(range).filter(|part| part.bytes().all(|byte| byte.is_ascii_digit()));
    let clock = if digits(0..14).is_some() { 8..14 } else { 9..15 };
    match (digits(0..8), digits(clock.clone())) {
        (Some(day), Some(time)) => format!(
            "{}-{}-{} {}:{}:{}{}",
            &day[..4],
            &day[4..6],
            &day[6..],
            &time[..2],
            &time[2..4],
            &time[4..],
            &text[clock.end..]
        ),
        (Some(day), None) => format!("{}-{}-{}{}", &day[..4], &day[4..6], &day[6..], &text[8..]),
        _ => text.to_owned(),
    }
}

fn days(text: &str) -> Option<Vec<NaiveDate>> {
    let named = text
        .split(|c: char| !c.is_alphabetic())
        .find_map(|word| MONTHS.iter().position(|month| word.starts_with(month)));
    let numbers: Vec<u32> =
        text.split(|c: char| !c.is_ascii_digit()).filter_map(|digits| digits.parse().ok()).collect();
    let mut readings = match (named.map(|month| month as u32 + 1), numbers.as_slice()) {
        (Some(month), &[year, day]) if year > 31 => vec![(year, month, day)],
        (Some(month), &[day, year]) => vec![(year, month, day)],
        (None, &[year, month, day]) if year > 31 => vec![(year, month, day)],
        (None, &[day, month, year]) if text.trim_start().contains('.') => vec![(year, month, day)],
        (None, &[one, other, year]) => vec![(year, one, other), (year, other, one)],
        _ => return None,
    };
    readings.dedup();
    let day = |(year, month, day): (u32, u32, u32)| {
        NaiveDate::from_ymd_opt(i32::try_from(if year < 100 { year + 2000 } else { year }).ok()?, month, day)
    };
    Some(readings.into_iter().filter_map(day).collect())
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
        "1770732300",
        "1770732300000",
    ];
    for text in spellings {
        assert_eq!(read(text), [Time(1_770_732_300_000)], "{text}");
    }
    assert_eq!(read("10 Feb 2026, 2 pm UTC"), [Time(1_770_732_000_000)]);
    assert_eq!((read("02/10/2026").len(), read("02/13/2026").len(), read("soon").len()), (2, 1, 0));
}
