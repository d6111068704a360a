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
    Output {
        has_failures: has_any(&["test", "jest", "mocha", "spec", "tox"])
            && shows_failures(&output()),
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

fn shows_failures(output: &str) -> bool {
    let counts_failures = |row: &str| {
        let words = Vec::from_iter(
            row.split(|c: char| !c.is_alphanumeric())
                .filter(|word| !word.is_empty()),
        );
        let is_some = |word: &str| word.parse::<u32>().is_ok_and(|number| number > 0);
        let is_summary = words.len() <= 20;
        is_summary
            && (words.windows(2).any(|pair| {
                is_some(pair[0]) && ["failed", "failing", "failure", "failures"].contains(&pair[1])
            }) || matches!(words[..], ["fail", number] if is_some(number)))
    };
    let says_so = |row: &str| {
        [
            "FAILED ", "FAIL ", "FAIL:", "FAIL\t", "FAIL\\t", "--- FAIL", "not ok ",
        ]
        .iter()
        .any(|start| row.trim_start().starts_with(start))
    };
    rows(&output[output.floor_char_boundary(output.len().saturating_sub(BYTES))..])
        .any(|row| says_so(row) || counts_failures(row))
}

#[test]
fn the_summaries_of_common_runners_are_read() {
    for failing in [
        "=== 1 failed, 4 passed in 0.1s ===",
        "FAILED (failures=2)",
        "  2 failing",
        "--- FAIL: TestTotal",
        r#"{"stdout":"ok\n# fail 1\n"}"#,
        "3 examples, 1 failure",
    ] {
        assert!(shows_failures(failing), "{failing}");
    }
    for passing in [
        "test result: ok. 5 passed; 0 failed",
        "# fail 0",
        "test_a_login_that_failed PASSED",
        "3 examples, 0 failures",
        "2 passed, 1 xfailed",
    ] {
        assert!(!shows_failures(passing), "{passing}");
    }
}
