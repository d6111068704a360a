//! The shape of the code: imports run one way, and the weave does no I/O.

use regex::Regex;
use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

const CRATES: [&str; 6] = [
    "proto",
    "system",
    "coordinator/weave",
    "coordinator/git",
    "coordinator",
    "client",
];

/// For each top-level module of a crate, the others that it names.
type Imports = BTreeMap<String, BTreeSet<String>>;

fn source_of(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("..")
        .join(name)
        .join("src")
}

fn rust_files(path: &Path) -> Vec<PathBuf> {
    if path.is_dir() {
        return fs::read_dir(path)
            .unwrap()
            .flat_map(|entry| rust_files(&entry.unwrap().path()))
            .collect();
    }
    Vec::from_iter(
        path.extension()
            .is_some_and(|ending| ending == "rs")
            .then(|| path.to_owned()),
    )
}

/// The first name of each path in `list`, which is one path or several in braces.
fn first_names(list: &str) -> Vec<String> {
    let inner_lists = Regex::new(r"::\{[^{}]*\}").unwrap();
    let list = inner_lists.replace_all(list, "");
    let paths = list.trim_matches(['{', '}']).split(',');
    paths
        .map(|path| path.trim().split("::").next().unwrap().to_owned())
        .collect()
}

/// What the crate's root exports, each with the module that it comes from.
fn exports(source: &Path) -> BTreeMap<String, String> {
    let root = fs::read_to_string(source.join("lib.rs")).unwrap_or_default();
    let mut exports = BTreeMap::new();
    for found in Regex::new(r"pub use ([a-z_]+)::([^;]+);")
        .unwrap()
        .captures_iter(&root)
    {
        let names = found[2].rsplit("::").next().unwrap();
        exports.extend(
            first_names(names)
                .into_iter()
                .map(|name| (name, found[1].to_owned())),
        );
    }
    exports
}

fn imports(source: &Path) -> Imports {
    let exports = exports(source);
    let mut imports = Imports::new();
    for file in rust_files(source) {
        let below = file.strip_prefix(source).unwrap();
        let module = below
            .iter()
            .next()
            .unwrap()
            .to_str()
            .unwrap()
            .trim_end_matches(".rs");
        if ["lib", "main"].contains(&module) {
            continue;
        }
        // From deep enough, `super` leads to the root too.
        let depth = below.iter().count() - usize::from(below.ends_with("mod.rs"));
        let root = format!(r"(?:crate::|use (?:super::){{{depth}}})");
        let named = Regex::new(&format!(r"{root}(\{{[^;]+\}}|[A-Za-z_]+)")).unwrap();
        let text = fs::read_to_string(&file).unwrap();
        let names = named
            .captures_iter(&text)
            .flat_map(|found| first_names(&found[1]));
        let modules = names.map(|name| exports.get(&name).cloned().unwrap_or(name));
        imports
            .entry(module.to_owned())
            .or_default()
            .extend(modules.filter(|other| other != module));
    }
    imports
}

/// The modules that are in a cycle, or that import one.
fn tangled(mut imports: Imports) -> Imports {
    loop {
        let left: BTreeSet<String> = imports.keys().cloned().collect();
        imports
            .values_mut()
            .for_each(|named| named.retain(|other| left.contains(other)));
        imports.retain(|_, named| !named.is_empty());
        if imports.len() == left.len() {
            return imports;
        }
    }
}

#[test]
fn no_crate_has_a_cycle_between_its_top_level_modules() {
    for name in CRATES {
        let imports = imports(&source_of(name));
        assert!(imports.values().any(|named| !named.is_empty()), "{name}");
        assert_eq!(tangled(imports), Imports::new(), "in {name}");
    }
}

#[test]
fn a_cycle_through_an_export_or_a_list_is_found() {
    let source = tempfile::tempdir().unwrap();
    for (name, text) in [
        ("lib.rs", "pub use low::{Thing, Other};"),
        ("high.rs", "use crate::Thing;"),
        ("low.rs", "use crate::{leaf::{a, b}, high};"),
        ("leaf.rs", ""),
    ] {
        fs::write(source.path().join(name), text).unwrap();
    }
    assert!(tangled(imports(source.path())).keys().eq(["high", "low"]));
}

#[test]
fn the_weave_and_the_model_do_no_io() {
    let io = Regex::new(
        r"std::(process|net|env|thread)|\bfs::[a-z]|File::|Instant::now|Time::now|Git::|Reader::",
    )
    .unwrap();
    for folder in [
        source_of("coordinator/weave"),
        source_of("coordinator").join("model"),
    ] {
        for file in rust_files(&folder)
            .iter()
            .filter(|file| !file.ends_with("tests.rs"))
        {
            let text = fs::read_to_string(file).unwrap();
            let code = text.split("#[cfg(test)]\nmod tests {").next().unwrap();
            assert_eq!(
                io.find(code).map(|found| found.as_str()),
                None,
                "in {}",
                file.display()
            );
        }
    }
}
