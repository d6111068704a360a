//! What a tool's output shows, beyond its exit code.

use jkz_proto::RepoFile;
use jkz_proto::event::Output;
use jkz_system::project::Project;
use std::path::Path;

/// So much of an output is looked at, and so many of its words are tried as paths.
const BYTES: usize = 64 << 10;
const TRIED_PATHS: usize = 24;

pub fn of_command(
    project: &Project,
    cwd: &Path,
    command: &str,
    output: impl Fn() -> String,
) -> Output {
    let has_any = |words: &[&str]| words.iter().any(|word| command.contains(word));
    let tested = has_any(&["test", "jest", "mocha", "spec", "tox"]).then(|| last_rows(&output()));
    let from_gh = has_any(&["gh pr "]).then(&output).unwrap_or_default();
    Output {
        has_failures: tested.iter().flatten().any(|row| shows_failures(row)),
        has_passes: tested.iter().flatten().any(|row| shows_passes(row)),
        opened: rows(&from_gh)
            .find_map(|row| row.split_once("/pull/")?.1.parse().ok())
            .filter(|_| has_any(&["gh pr create"])),
        is_not_merged: [
            "not mergeable",
            "GraphQL:",
            "no pull requests found",
            "HTTP 4",
        ]
        .iter()
        .any(|words| from_gh.contains(words)),
        found: if has_any(&["grep ", "rg ", "ag "]) {
            found_files(project, cwd, &output())
        } else {
            Vec::new()
        },
    }
}

/// The output may still be in JSON's quotes.
fn rows(output: &str) -> impl Iterator<Item = &str> {
    output.split(['\n', '"']).flat_map(|row| row.split("\\n"))
}

/// The files that the rows of a search begin with.
pub fn found_files(project: &Project, cwd: &Path, output: &str) -> Vec<RepoFile> {
    let mut names = Vec::from_iter(
        rows(&output[..output.floor_char_boundary(BYTES)]).filter_map(|row| row.split(':').next()),
    );
    names.retain(|name| name.contains(['.', '/']) && !name.contains(char::is_whitespace));
    names.dedup();
    let paths = names
        .into_iter()
        .take(TRIED_PATHS)
        .map(|name| cwd.join(name));
    paths
        .filter(|path| path.is_file())
        .filter_map(|path| project.locate(&path))
        .collect()
}

/// Without their colours.
fn last_rows(output: &str) -> Vec<String> {
    let end = &output[output.floor_char_boundary(output.len().saturating_sub(BYTES))..];
    let end = end.replace("\\u001b", "\x1b");
    let plain = |row: &str| {
        let mut parts = row.split('\x1b');
        let first = parts.next().into_iter();
        first
            .chain(parts.map(|part| part.split_once('m').map_or(part, |(_, rest)| rest)))
            .collect()
    };
    rows(&end).map(plain).collect()
}

/// Whether the row is a summary in which one of `words` has a number above zero.
fn counts(row: &str, after: &[&str], before: &[&str]) -> bool {
    let words = Vec::from_iter(
        row.split(|c: char| !c.is_ascii_alphanumeric())
            .filter(|word| !word.is_empty()),
    );
    let is_some = |word: &str| word.parse::<u32>().is_ok_and(|number| number > 0);
    let is_counted = |pair: &[&str]| {
        (is_some(pair[0]) && after.contains(&pair[1]))
            || (before.contains(&pair[0]) && is_some(pair[1]))
    };
    words.len() <= 20 && words.windows(2).any(is_counted)
}

fn shows_failures(row: &str) -> bool {
    const STARTS: [&str; 8] = [
        "FAILED ",
        "FAIL ",
        "FAIL:",
        "FAIL\t",
        "FAIL\\t",
        "--- FAIL",
        "not ok ",
        "error: could not compile",
    ];
    STARTS
        .iter()
        .any(|start| row.trim_start().starts_with(start))
        || counts(
            row,
            &[
                "failed", "failing", "failure", "failures", "error", "errors",
            ],
            &["Failures", "Errors"],
        )
        || (row.len() < 16 && counts(row, &[], &["fail"]))
}

fn shows_passes(row: &str) -> bool {
    row == "OK" || counts(row, &["passed", "passing"], &["pass"])
}

#[test]
fn the_summaries_of_common_runners_are_read() {
    let has_failed = |output: &str| last_rows(output).iter().any(|row| shows_failures(row));
    for failing in [
        "ℹ fail 1",
        "=== 1 error in 0.1s ===",
        "Tests run: 4, Failures: 1, Errors: 0",
        "\x1b[31m1 failed\x1b[0m",
        "=== 1 failed, 4 passed in 0.1s ===",
        "FAILED (failures=2)",
        "  2 failing",
        "--- FAIL: TestTotal",
        r#"{"stdout":"ok\n# fail 1\n"}"#,
        "3 examples, 1 failure",
    ] {
        assert!(has_failed(failing), "{failing}");
    }
    for passing in [
        "Tests run: 4, Failures: 0, Errors: 0",
        "test result: ok. 5 passed; 0 failed",
        "# fail 0",
        "test_a_login_that_failed PASSED",
        "3 examples, 0 failures",
        "2 passed, 1 xfailed",
    ] {
        assert!(!has_failed(passing), "{passing}");
    }
}
