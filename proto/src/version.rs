//! The versions that the two sides compare.

use semver::{BuildMetadata, Version};

/// Raised whenever a request changes its meaning. A client of another protocol is refused.
pub const PROTOCOL: u32 = 2;

/// The marker lets upgrade tests find the number in a copy of the binary and make it another release.
static STAMP: &str = concat!("jkz-release:", env!("CARGO_PKG_VERSION"));

/// The release of this binary.
pub fn release() -> &'static str {
    &std::hint::black_box(STAMP)["jkz-release:".len()..]
}

/// Raised whenever a stored row gains a field or a variant, since an older release would drop it. It has a marker for
/// the same reason.
static FORMAT: &str = "jkz-format:3";

/// The format of the stores that this binary writes.
pub fn store_format() -> u32 {
    std::hint::black_box(FORMAT)["jkz-format:".len()..]
        .parse()
        .expect("it is a number")
}

/// Whether version `a` is above `b`. A text that is no version is below all that are.
pub fn is_newer(a: &str, b: &str) -> bool {
    parse(a) > parse(b)
}

/// What is not semver, such as `2.38` or `2.47.3.windows.1`, counts by its first three numbers.
fn parse(text: &str) -> Option<Version> {
    if let Ok(mut version) = Version::parse(text) {
        version.build = BuildMetadata::EMPTY;
        return Some(version);
    }
    let mut numbers = text
        .split(|c: char| !c.is_ascii_digit())
        .map_while(|part| part.parse().ok());
    let major = numbers.next()?;
    Some(Version::new(
        major,
        numbers.next().unwrap_or(0),
        numbers.next().unwrap_or(0),
    ))
}

#[test]
fn versions_are_ordered_whether_or_not_they_are_semver() {
    let ascending = [
        "unknown",
        "0.9.0",
        "0.10.0-rc.1",
        "0.10.0",
        "2.38",
        "2.39.5 (Apple Git-154)",
        "2.47.3.windows.1",
        "2.47.10",
    ];
    for pair in ascending.windows(2) {
        assert!(
            is_newer(pair[1], pair[0]) && !is_newer(pair[0], pair[1]),
            "{pair:?}"
        );
    }
    for (a, b) in [("2.38", "2.38.0"), ("1.0.0+build", "1.0.0")] {
        assert!(!is_newer(a, b) && !is_newer(b, a), "{a} {b}");
    }
}
