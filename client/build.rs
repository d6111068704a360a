//! Links the binary so that it starts fast, however it is installed.
//!
//! A hook's cost is mostly the dynamic loader's. `RUSTFLAGS` would say this more simply, but `cargo install` from a
//! registry or from git reads no configuration of ours. `JKZ_DYNAMIC=1` at build time keeps the usual linking.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

fn main() -> std::io::Result<()> {
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rerun-if-env-changed=JKZ_DYNAMIC");
    let variable = |name: &str| env::var(name).unwrap_or_default();
    let native_gnu = variable("TARGET") == variable("HOST") && variable("TARGET").ends_with("-linux-gnu");
    let special =
        variable("CARGO_CFG_TARGET_FEATURE").contains("crt-static") || !variable("CARGO_CFG_SANITIZE").is_empty();
    if !native_gnu || special || !variable("JKZ_DYNAMIC").is_empty() {
        return Ok(());
    }
    order_functions(&PathBuf::from(variable("OUT_DIR")))?;
    // A fixed address spares the loader tens of thousands of relocations.
    println!("cargo::rustc-link-arg-bins=-no-pie");
    let [Some(c), Some(m), Some(gcc), Some(unwind)] = ["libc.a", "libm.a", "libgcc.a", "libgcc_eh.a"].map(archive)
    else {
        return Ok(());
    };
    // The standard library asks for shared libraries by name. These scripts answer with the static ones.
    let scripts = PathBuf::from(variable("OUT_DIR")).join("static");
    fs::create_dir_all(&scripts)?;
    for name in ["c", "m", "gcc_s", "util", "rt", "pthread", "dl"] {
        let script = if name == "m" { format!("INPUT({m:?})") } else { format!("GROUP({c:?} {gcc:?} {unwind:?})") };
        fs::write(scripts.join(format!("lib{name}.so")), script)?;
    }
    println!("cargo::rustc-link-arg-bins=-L{}", scripts.display());
    println!("cargo::rustc-link-arg-bins=-static");
    // The standard library refers to this weakly. Without it, each git call would fork the whole coordinator.
    println!("cargo::rustc-link-arg-bins=-Wl,-u,posix_spawn_file_actions_addchdir_np");
    Ok(())
}

/// Puts the functions that a hook runs side by side, so that it faults in few pages.
fn order_functions(out: &Path) -> std::io::Result<()> {
    println!("cargo::rerun-if-changed=hot-functions.txt");
    let names = fs::read_to_string("hot-functions.txt")?;
    let section = |name: &str| {
        if name.ends_with(".o") {
            format!("*libc.a:{name}(.text .text.*)\n")
        } else {
            format!("*(.text.{name}* .text.unlikely.{name}*)\n")
        }
    };
    let sections: String = names.lines().map(section).collect();
    let script = out.join("hot.ld");
    fs::write(&script, format!("SECTIONS {{ .text.hot : {{\n{sections}}} }} INSERT BEFORE .text;\n"))?;
    let argument = format!("-T{}", script.display());
    if links_with(&argument, out)? {
        println!("cargo::rustc-link-arg-bins={argument}");
    }
    Ok(())
}

/// Not every linker reads scripts.
fn links_with(argument: &str, out: &Path) -> std::io::Result<bool> {
    fs::write(out.join("probe.rs"), "fn main() {}")?;
    let mut rustc = Command::new(env::var_os("RUSTC").unwrap_or("rustc".into()));
    rustc.args(env::var("CARGO_ENCODED_RUSTFLAGS").unwrap_or_default().split_terminator('\x1f'));
    rustc.args(env::var("RUSTC_LINKER").map(|linker| format!("-Clinker={linker}")));
    rustc.arg(format!("-Clink-arg={argument}")).arg("--out-dir").arg(out).arg(out.join("probe.rs"));
    Ok(rustc.output()?.status.success())
}

/// Where the C compiler finds a static library, if the system has it.
fn archive(name: &str) -> Option<String> {
    let found = Command::new("cc").arg(format!("-print-file-name={name}")).output().ok()?;
    let path = String::from_utf8(found.stdout).ok()?.trim().to_owned();
    Path::new(&path).is_absolute().then_some(path)
}
