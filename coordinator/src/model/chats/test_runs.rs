//! Which steps of a shell command run tests.

use jkz_weave::evidence::steps;

const RUNNERS: &str =
    "pytest py.test jest vitest mocha rspec phpunit ctest tox nox nextest unittest ava";
/// These run tests when they are told `test`.
const TOOLS: &str = "cargo go npm pnpm yarn bun deno make just task mvn mvnw gradle gradlew dotnet mix swift zig rake rails composer \
    flutter dart bazel sbt playwright hatch manage.py artisan";
/// These words stand before the program that is meant.
const LAUNCHERS: &str = "python python3 php uv uvx poetry pipenv pdm bundle coverage run exec bash sh jkz check insta build";
const NO_RUN: [&str; 6] = [
    "--version",
    "--help",
    "--no-run",
    "--collect-only",
    "--list",
    "install",
];

fn is_in(list: &str, word: &str) -> bool {
    list.split_whitespace().any(|known| known == word)
}

fn is_a_test_run(words: &[&str]) -> bool {
    if words.iter().any(|word| NO_RUN.contains(word)) {
        return false;
    }
    let names = words
        .iter()
        .filter(|word| !word.starts_with(['-', '+']) && !word.contains('='));
    let mut is_told = false;
    for name in names.map(|word| word.rsplit('/').next().unwrap_or(word)) {
        let is_test = is_told && (name == "test" || name.starts_with("test:"));
        if is_test
            || is_in(RUNNERS, name)
            || name.ends_with("test.sh")
            || name.ends_with("tests.sh")
        {
            return true;
        }
        is_told |= is_in(TOOLS, name);
        // A tool's options take words of their own, as in `make -C web test`.
        if !is_in(LAUNCHERS, name)
            && !name.starts_with("python3.")
            && (!is_told || ["add", "remove", "get"].contains(&name))
        {
            break;
        }
    }
    words.first() == Some(&"node") && words.contains(&"--test")
}

/// Those steps, and whether one of them is the command's last.
pub fn test_runs(command: &str) -> (Vec<String>, bool) {
    let (mut runs, mut is_last) = (Vec::new(), false);
    let may_have_one = ["test", "jest", "mocha", "spec", "phpunit", "ox", "ava"]
        .iter()
        .any(|part| command.contains(part));
    if may_have_one && !command.trim_end().ends_with(" &") {
        for step in steps(command) {
            let (program, args) = step.program();
            let mut words = vec![program];
            match args {
                [option, line] if option.ends_with('c') && program.ends_with("sh") => {
                    words = line.split_whitespace().collect()
                }
                _ => words.extend(
                    args.iter()
                        .map(String::as_str)
                        .take_while(|word| !word.contains('>')),
                ),
            }
            if words.last() == Some(&"2") && command.contains(" 2>") {
                words.pop();
            }
            is_last = is_a_test_run(&words);
            runs.extend(is_last.then(|| words.join(" ")));
        }
    }
    (runs, is_last)
}

pub fn runs_tests(command: &str) -> bool {
    !test_runs(command).0.is_empty()
}

/// Whether a command line does nothing but run tests, look at their output or wait.
pub fn only_tests(command: &str) -> bool {
    const IDLE: [&str; 10] = [
        "cd", "tail", "head", "grep", "echo", "true", "sleep", "cat", "wc", "1",
    ];
    let rewrites = [" -u", "update", "--fix", "--write", "bless", "accept"]
        .iter()
        .any(|option| command.contains(option));
    let is_idle = |part: &str| {
        let program = part.split_whitespace().next().unwrap_or("true");
        IDLE.contains(&program)
            || runs_tests(part)
            || program.ends_with("-tests")
            || program.ends_with("_tests")
    };
    !rewrites
        && (command.contains("test") || command.contains("sleep") || runs_tests(command))
        && command.split(['&', ';', '|', '\n']).all(is_idle)
}

#[test]
fn test_runs_are_told_from_other_commands() {
    for command in [
        "cargo test --workspace",
        "cd web && CI=1 npm run test:unit",
        "python -m pytest -x",
        "./run-tests.sh",
        "uv run --frozen pytest",
        "bash -c 'npm run test:unit'",
        "jkz check -- go test ./...",
        "node --test",
    ] {
        assert!(runs_tests(command), "{command}");
    }
    for command in [
        "test -f x",
        "mkdir test",
        "git commit -m test",
        "pip install pytest",
        "cargo build",
        "ruff check src test",
        "uv add pytest",
        "docker build -t test .",
        "pytest --version",
        "cargo test --no-run",
        "cargo test &",
        "gh pr create --body 'Run\npytest'",
    ] {
        assert!(!runs_tests(command), "{command}");
    }
}
