//! The Markdown table, printed a row at a time.

use crate::timing::Pair;
use std::process::Command;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

static MET: AtomicUsize = AtomicUsize::new(0);
static MISSED: AtomicUsize = AtomicUsize::new(0);

pub fn heading() {
    let cpus = std::fs::read_to_string("/proc/cpuinfo").unwrap_or_default();
    let model = cpus
        .lines()
        .find_map(|row| row.strip_prefix("model name")?.split_once(": "));
    let said = |program: &str, flag: &str| {
        String::from_utf8_lossy(&Command::new(program).arg(flag).output().unwrap().stdout)
            .trim()
            .to_owned()
    };
    println!(
        "jkz {} on {} cores of {}, {}, {}.\n",
        env!("CARGO_PKG_VERSION"),
        std::thread::available_parallelism().unwrap(),
        model.map_or(std::env::consts::ARCH, |(_, name)| name),
        said("uname", "-sr"),
        said("git", "--version"),
    );
    println!("| work | measured | baseline | ratio | target | result |\n|---|--:|--:|--:|--:|---|");
}

pub fn ending(took: Duration) {
    println!(
        "\nTargets met: {}. Missed: {}. The run took {} s.",
        MET.load(Relaxed),
        MISSED.load(Relaxed),
        took.as_secs()
    );
}

pub fn group(title: &str) {
    println!("| **{title}** | | | | | |");
}

fn result(met: bool) -> &'static str {
    let (tally, word) = if met {
        (&MET, "met")
    } else {
        (&MISSED, "**missed**")
    };
    tally.fetch_add(1, Relaxed);
    word
}

#[derive(Clone, Copy)]
pub enum Unit {
    Millis,
    Mebibytes,
    Percent,
    Times,
    Count,
}

impl Unit {
    fn show(self, value: f64) -> String {
        match self {
            Self::Millis => format!("{value:.*} ms", if value < 10.0 { 2 } else { 1 }),
            Self::Mebibytes => format!("{value:.1} MiB"),
            Self::Percent => format!("{value:.3}%"),
            Self::Times => format!("{value:.2} ×"),
            Self::Count => format!("{value:.0}"),
        }
    }
}

/// A row for a value that may be at most `most` times its baseline.
pub fn ratio(work: &str, unit: Unit, value: f64, baseline: f64, most: Option<f64>) {
    let ratio = value / baseline;
    let target = most
        .map(|most| format!("{} ×", (most * 100.0).round() / 100.0))
        .unwrap_or_default();
    let result = most.map(|most| result(ratio <= most)).unwrap_or_default();
    println!(
        "| {work} | {} | {} | {ratio:.2} × | {target} | {result} |",
        unit.show(value),
        unit.show(baseline)
    );
}

pub fn medians(work: &str, pair: &Pair, most: impl Into<Option<f64>>) {
    ratio(
        work,
        Unit::Millis,
        pair.work.median(),
        pair.baseline.median(),
        most.into(),
    );
}

/// A row for a value that may be at most `most`.
pub fn amount(work: &str, unit: Unit, value: f64, most: Option<f64>) {
    let target = most.map(|most| unit.show(most)).unwrap_or_default();
    let result = most.map(|most| result(value <= most)).unwrap_or_default();
    println!(
        "| {work} | {} | | | {target} | {result} |",
        unit.show(value)
    );
}
