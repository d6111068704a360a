//! Telling by its name that an ignored file or folder is one which a build or an installer makes again.

const FOLDERS: &str = "node_modules bower_components vendor venv .venv env .tox .nox .eggs site-packages Pods deps \
    target out output bin obj lib esm cjs gen generated public site _site DerivedData coverage htmlcov reports test-results \
    playwright-report tmp temp .tmp log logs .next .nuxt .output .svelte-kit .astro .turbo .vite .angular .expo \
    .gradle .dart_tool .stack-work .terraform .yarn .pnpm-store .nyc_output .hypothesis .ipynb_checkpoints .direnv";
/// A folder whose name holds one of these.
const IN_FOLDERS: [&str; 4] = ["cache", "build", "dist", ".egg-info"];
const ENDINGS: &str = "pyc pyo o a d so dylib dll exe rlib class jar war whl wasm map tsbuildinfo js mjs cjs ts css html \
    log out tmp pid lock lockb orig rej bak swp prof profraw lcov cover tgz DS_Store coverage eslintcache aux toc";
/// A file whose name holds one of these is someone's own, whatever its ending.
const PERSONAL: [&str; 5] = ["env", "local", "config", "secret", "credential"];

fn is_among(word: &str, list: &str) -> bool {
    list.split_whitespace().any(|known| known == word)
}

pub fn is_folder(name: &str) -> bool {
    is_among(name, FOLDERS) || IN_FOLDERS.iter().any(|part| name.contains(part))
}

pub fn is_file(name: &str) -> bool {
    let ending = name.rsplit_once('.').map_or("", |(_, ending)| ending);
    let is_made =
        is_among(ending, ENDINGS) || name.contains("-lock.") || name.starts_with("coverage.");
    is_made && !PERSONAL.iter().any(|part| name.contains(part))
}

#[test]
fn what_people_write_is_not_taken_for_output() {
    assert_eq!(
        ["app.pyc", "debug.log", ".DS_Store", "package-lock.json"].map(is_file),
        [true; 4]
    );
    assert_eq!(
        [
            ".env",
            ".env.bak",
            "config.local.js",
            "dev.sqlite3",
            "notes.md",
            "id.pem"
        ]
        .map(is_file),
        [false; 6]
    );
    assert_eq!(
        [
            "node_modules",
            "__pycache__",
            "cmake-build-debug",
            "data",
            ".idea"
        ]
        .map(is_folder),
        [true, true, true, false, false]
    );
}
