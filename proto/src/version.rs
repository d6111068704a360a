//! The versions that the two sides compare.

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

/// Whether dotted version `a` is above `b`.
pub fn is_newer(a: &str, b: &str) -> bool {
    let numbers = |version: &str| -> Vec<u64> {
        version
            .split('.')
            .map_while(|part| part.parse().ok())
            .collect()
    };
    numbers(a) > numbers(b)
}
