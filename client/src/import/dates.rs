//! Dates as people and models spell them. One with no zone is in local time.

use super::Origin;
use chrono::NaiveDateTime;
use jkz_proto::Time;
use parse_datetime::{parse_datetime, parse_datetime_at_date};
use serde_json::Value;

/// `parse_datetime` would pick one of the meanings that each of these has.
const AMBIGUOUS_ZONES: [&str; 5] = ["AST", "CST", "GST", "IST", "SST"];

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
            warnings.push(format!(
                "{label}: `{text}` may be day or month first; it is read as {day}, the nearer to the file's own time. Write it year first to be sure"
            ));
        }
        Some(_) if has_unknown_zone(&text) => {
            warnings.push(format!(
                "{label}: the zone of `{text}` is unknown or has several meanings, so it is read as local time. Write an offset such as +05:30 to be sure"
            ));
        }
        _ => {}
    }
    nearest
}

/// A time in the past as typed on the command line: a date, or a span such as `90m`, `2h` or `3 days`.
pub fn since(typed: &str) -> Result<Time, String> {
    const UNITS: [(char, &str); 5] = [
        ('s', "seconds"),
        ('m', "minutes"),
        ('h', "hours"),
        ('d', "days"),
        ('w', "weeks"),
    ];
    let spelled_out = |(letter, unit): &(char, &str)| {
        let number: u32 = typed.strip_suffix(*letter)?.parse().ok()?;
        Some(format!("{number} {unit}"))
    };
    let text = match typed {
        "today" | "yesterday" => format!("{typed} 00:00"),
        _ => UNITS
            .iter()
            .find_map(spelled_out)
            .unwrap_or_else(|| typed.to_owned()),
    };
    let time = read(&text).into_iter().min().or_else(|| so_long_ago(&text));
    time.ok_or_else(|| "give a date such as `2026-02-10 14:00`, or a span such as `2h`".to_owned())
}

/// The time that lies as far before now as `text` lies from now, either way.
fn so_long_ago(text: &str) -> Option<Time> {
    let now = parse_datetime("now").ok()?.into_zoned()?;
    let then = parse_datetime_at_date(now.clone(), text)
        .ok()?
        .into_zoned()?;
    let distance = now.timestamp().as_millisecond() - then.timestamp().as_millisecond();
    Some(Time(Time::now().0 - distance.abs()))
}

/// Whether the only hint at a zone is an ambiguous name, or is in parentheses, which `parse_datetime` skips.
fn has_unknown_zone(text: &str) -> bool {
    let kept = without_ambiguous_zone(text);
    (kept != text || text.contains('(')) && !has_zone(&kept)
}

/// A second zone is an error.
fn has_zone(text: &str) -> bool {
    instant(&format!("{text} UTC")).is_none()
}

fn without_ambiguous_zone(text: &str) -> String {
    let zone = text
        .split(|c: char| !c.is_alphabetic())
        .find(|word| AMBIGUOUS_ZONES.contains(&word.to_uppercase().as_str()));
    zone.map_or_else(|| text.to_owned(), |zone| text.replace(zone, ""))
}

/// Whether `parse_datetime` would take a part of the clock for a zone: the `-05` of `14-05`, or the `h` of `14:05h`.
fn has_false_zone(text: &str) -> bool {
    let is_suspect = match text.as_bytes() {
        [.., b'0'..=b'9'] => !text.contains(':'),
        [.., b'0'..=b'9' | b' ', last] => last.is_ascii_alphabetic() && !b"Zz".contains(last),
        _ => false,
    };
    is_suspect && has_zone(text)
}

/// Every time that `text` can mean.
fn read(text: &str) -> Vec<Time> {
    // The form in the ids of the checkpoint plugin, which `parse_datetime` lacks.
    if let Ok(local) = NaiveDateTime::parse_from_str(text, "%Y%m%d-%H%M%S") {
        return read(&local.format("%F %T").to_string());
    }
    // Nor has it the form that `git log` prints.
    if let Ok(time) = chrono::DateTime::parse_from_str(text, "%a %b %e %T %Y %z") {
        return vec![Time(time.timestamp_millis())];
    }
    match text.parse::<f64>() {
        Ok(millis) if (1e11..1e13).contains(&millis) => vec![Time(millis as i64)],
        Ok(seconds) if (1e8..1e11).contains(&seconds) => vec![Time((seconds * 1000.0) as i64)],
        _ => {
            let mut spellings = in_either_order(&without_ambiguous_zone(text));
            spellings.retain(|text| !has_false_zone(text));
            let mut readings: Vec<Time> =
                spellings.iter().filter_map(|text| instant(text)).collect();
            readings.dedup();
            readings
        }
    }
}

/// `text`, or both orders of a day such as `03/04/2025` or `03-04-25` in it. `parse_datetime` knows only one.
fn in_either_order(text: &str) -> Vec<String> {
    let is_short = |part: &str| part.len() <= 2 && part.parse::<u8>().is_ok();
    for word in text.split(' ') {
        if let [one, other, year] = word.splitn(3, ['/', '-']).collect::<Vec<_>>()[..]
            && is_short(one)
            && is_short(other)
        {
            return vec![
                text.replacen(word, &format!("{one}/{other}/{year}"), 1),
                text.replacen(word, &format!("{other}/{one}/{year}"), 1),
            ];
        }
    }
    vec![text.to_owned()]
}

/// None also for a text whose meaning depends on when it is read, such as `yesterday` or a day without its year.
fn instant(text: &str) -> Option<Time> {
    let long_ago = parse_datetime("1980-06-15 12:00").ok()?.into_zoned()?;
    let parsed = parse_datetime(text).ok()?;
    if parse_datetime_at_date(long_ago, text).ok()? != parsed {
        return None;
    }
    let parsed = parsed.into_zoned()?.timestamp();
    // It takes `10101` and `1.2.3` for days of antiquity.
    if parsed.as_second() < 0 {
        return None;
    }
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
        "Tue, 10 Feb 2026 09:05:00 -0500",
        "Tue Feb 10 14:05:00 UTC 2026",
        "Tue Feb 10 09:05:00 2026 -0500",
        "10.02.2026 15:05 CET",
        "Tue Feb 10 15:05:00 +0100 2026",
        "Tue Feb 10 2026 19:35:00 GMT+0530 (India Standard Time)",
        "2026-02-10 14:05:00,000 UTC",
        "1770732300",
        "1770732300000",
    ];
    for text in spellings {
        assert_eq!(read(text), [Time(1_770_732_300_000)], "{text}");
    }
    assert_eq!(read("10 Feb 2026 2 pm UTC"), [Time(1_770_732_000_000)]);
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
    for text in [
        "2026-02-10 14:05 IST",
        "2026-02-10 14:05CST",
        "2026-02-10 14:05 (PST)",
    ] {
        assert_eq!(read(text), read("2026-02-10 14:05"), "{text}");
        assert!(has_unknown_zone(text), "{text}");
    }
}

#[test]
fn a_spelling_that_the_parser_lacks_is_refused_rather_than_misread() {
    for text in [
        "20260210T140500Z",
        "February 10th, 2026 at 6:05 a.m. PST",
        "2026年2月10日 23:05 JST",
        "14:05 UTC, 2026-02-10",
        "20260210140500Z",
        "10-Feb-26 14:05 PM UTC",
        "2026 Feb 10, 2:05\u{202f}PM UTC",
        "Dienstag, 10. Februar 2026 um 15:05 Uhr CET",
        "2026-02-10 9:05 AM -0500 (EST)",
        "2026-02-11 01:05 AEDT",
        "2026-02-11 0:05 AM AEST",
        "2026-02-10 14-05",
        "20260210T1405",
        "2026-02-10 14:05h",
        "2026-02-10 2:05 p",
        "10101",
    ] {
        assert_eq!(read(text), [], "{text}");
    }
}
