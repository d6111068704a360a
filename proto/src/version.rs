//! The versions that the two sides compare.

/// Raised only when an older client could no longer be served.
pub const PROTOCOL: u32 = 1;

/// The marker lets upgrade tests find the number in a copy of the binary and make it another release.
static STAMP: &str = concat!("jkz-release:", env!("CARGO_PKG_VERSION"));

/// The release of this binary.
pub fn release() -> &'static str {
    &std::hint::black_box(STAMP)["jkz-release:".len()..]
}

/// Whether dotted version `a` is above `b`.
pub fn is_newer(a: &str, b: &str) -> bool {
    let numbers = |version: &str| -> Vec<u64> { version.split('.').map_while(|part| part.parse().ok()).collect() };
    numbers(a) > numbers(b)
}
