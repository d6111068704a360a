//! Telling by its name that an ignored file or folder is one which a build or an installer makes again.

use std::path::Path;

const INSTALLED: &str = "node_modules bower_components vendor .tox .nox .eggs site-packages Pods deps target DerivedData \
    CMakeFiles .next .nuxt .svelte-kit .astro .turbo .vite .angular .expo .docusaurus .nx .gradle .dart_tool .stack-work \
    .terraform .yarn .pnpm-store .direnv .hypothesis __pycache__ .venv venv";
/// A folder's name holds one of these, between dots, dashes or underscores.
const OUTPUT: &str = "build dist cache caches out output bin obj lib esm cjs gen generated public site static coverage htmlcov \
    report reports results TestResults tmp temp log logs egg checkpoints serverless";
const ENDINGS: &str = "pyc pyo o obj a d so dylib dll exe rlib class jar war whl wasm map tsbuildinfo log out tmp pid lock \
    lockb orig rej swp prof profraw gcda gcno lcov cover cache tgz DS_Store coverage eslintcache aux toc";
/// Compilers write these, and so do people.
const COMPILED: &str = "js mjs cjs css html";
const IN_NAMES: [&str; 10] = [
    "-lock.",
    "coverage.",
    "junit.xml",
    "lcov.info",
    "CMakeCache",
    "Thumbs.db",
    ".d.ts",
    "_pb2",
    ".g.dart",
    ".pb.go",
];
const PERSONAL_ENDINGS: &str = "env pem key p12 db sqlite sqlite3";
const PERSONAL_WORDS: &str = "env local config secret secrets key keys credentials settings";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Folder {
    /// A tool's own, with nothing of anyone's in it.
    Installed,
    /// It holds build output, most likely.
    Output,
    Other,
}

fn is_among(word: &str, list: &str) -> bool {
    list.split_whitespace().any(|known| known == word)
}

fn has_part_among(name: &str, list: &str) -> bool {
    name.split(['.', '-', '_']).any(|part| is_among(part, list))
}

fn ending(name: &str) -> &str {
    name.rsplit_once('.').map_or("", |(_, ending)| ending)
}

pub fn folder(dir: &Path) -> Folder {
    let name = dir.file_name().unwrap_or_default().to_string_lossy();
    if is_among(&name, INSTALLED)
        || ["pyvenv.cfg", "CACHEDIR.TAG"]
            .iter()
            .any(|sign| dir.join(sign).exists())
    {
        Folder::Installed
    } else if has_part_among(&name, OUTPUT) {
        Folder::Output
    } else {
        Folder::Other
    }
}

pub fn is_file(name: &str) -> bool {
    is_among(ending(name), ENDINGS)
        || IN_NAMES.iter().any(|part| name.contains(part))
        || (is_among(ending(name), COMPILED) && !has_part_among(name, PERSONAL_WORDS))
}

/// Whether it is the name of settings, a key or a database, which is someone's own even among build output.
pub fn is_personal(name: &str) -> bool {
    is_among(ending(name), PERSONAL_ENDINGS) || name.starts_with(".env.")
}

#[test]
fn what_people_write_is_not_taken_for_output() {
    let made = [
        "config.o",
        "tsconfig.tsbuildinfo",
        "locale.js",
        ".DS_Store",
        "package-lock.json",
        "next-env.d.ts",
    ];
    assert_eq!(made.map(is_file), [true; 6]);
    assert_eq!(
        [
            ".env",
            "dev.db.bak",
            "config.local.js",
            "dev.sqlite3",
            "notes.md",
            "id.pem"
        ]
        .map(is_file),
        [false; 6]
    );
    let kinds =
        ["node_modules", "cmake-build-debug", "distributors"].map(|name| folder(Path::new(name)));
    assert_eq!(kinds, [Folder::Installed, Folder::Output, Folder::Other]);
}
