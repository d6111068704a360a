//! A repository, a home and an environment of a test's own.

use jkz_git::Git;
use jkz_proto::names::{name_to_text, path_text, text_path};
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;

/// Runs the calling test again in a process with a cleared environment, since the crate reads its own.
///
/// The `git` on that process's PATH counts its runs.
pub fn isolated(test: impl FnOnce(&Scratch)) {
    if let Some(root) = std::env::var_os("SCRATCH_ROOT") {
        return test(&Scratch { root: root.into() });
    }
    let folder = tempfile::tempdir().unwrap();
    let root = folder.path().canonicalize().unwrap();
    let path = std::env::var_os("PATH").unwrap();
    let git = std::env::split_paths(&path)
        .map(|folder| folder.join("git"))
        .find(|git| git.is_file())
        .unwrap();
    let scratch = Scratch { root: root.clone() };
    scratch.program("real/git", &format!("exec '{}' \"$@\"", git.display()));
    scratch.program(
        "bin/git",
        &format!(
            "echo \"$*\" >>\"$SCRATCH_ROOT/runs\"; exec '{}' \"$@\"",
            git.display()
        ),
    );
    let identity = "[user]\nname = Dev\nemail = dev@example.com\n[init]\ndefaultBranch = main\n";
    write(&root.join("home/.gitconfig"), identity.as_bytes());

    let mut again = Command::new(std::env::current_exe().unwrap());
    again
        .args(["--exact", std::thread::current().name().unwrap()])
        .env_clear();
    again
        .env("SCRATCH_ROOT", &root)
        .env("HOME", root.join("home"));
    again
        .env("GIT_CONFIG_SYSTEM", root.join("system"))
        .env("GIT_ATTR_NOSYSTEM", "1");
    again.env("PATH", format!("{}/bin:/usr/bin:/bin", root.display()));
    let output = again.output().unwrap();
    let said = String::from_utf8_lossy(&output.stdout);
    assert!(
        output.status.success() && said.contains("1 passed"),
        "{said}{}",
        String::from_utf8_lossy(&output.stderr)
    );
}

pub fn write(file: &Path, bytes: &[u8]) {
    fs::create_dir_all(file.parent().unwrap()).unwrap();
    fs::write(file, bytes).unwrap();
}

pub struct Scratch {
    pub root: PathBuf,
}

impl Scratch {
    pub fn program(&self, path: &str, body: &str) {
        write(
            &self.root.join(path),
            format!("#!/bin/sh\n{body}\n").as_bytes(),
        );
        fs::set_permissions(self.root.join(path), fs::Permissions::from_mode(0o755)).unwrap();
    }

    pub fn folder(&self, name: &str) -> Repo {
        let top = self.root.join(name);
        fs::create_dir_all(&top).unwrap();
        Repo {
            top,
            root: self.root.clone(),
        }
    }

    pub fn repo(&self, name: &str, options: &str) -> Repo {
        let repo = self.folder(name);
        repo.sh(&format!("git init -q {options}"));
        repo
    }

    /// The arguments of each git that the crate has run since this was last called.
    pub fn take_runs(&self) -> Vec<String> {
        let runs = fs::read(self.root.join("runs")).unwrap_or_default();
        fs::write(self.root.join("runs"), "").unwrap();
        name_to_text(&runs).lines().map(str::to_owned).collect()
    }

    #[track_caller]
    pub fn assert_no_git_ran(&self) {
        assert_eq!(self.take_runs(), Vec::<String>::new());
    }
}

pub struct Repo {
    pub top: PathBuf,
    root: PathBuf,
}

impl Repo {
    pub fn open(&self) -> Git {
        Git::at(&path_text(&self.top)).unwrap()
    }

    pub fn write(&self, path: &str, bytes: impl AsRef<[u8]>) {
        write(&self.top.join(text_path(path)), bytes.as_ref());
    }

    /// Runs a script whose git is not counted.
    #[track_caller]
    pub fn bytes(&self, script: &str, args: &[&str]) -> Vec<u8> {
        let mut shell = Command::new("sh");
        shell
            .args(["-ec", script, "sh"])
            .args(args.iter().map(|arg| text_path(arg)))
            .current_dir(&self.top);
        let output = shell
            .env(
                "PATH",
                format!("{}/real:/usr/bin:/bin", self.root.display()),
            )
            .output()
            .unwrap();
        assert!(
            output.status.success(),
            "{script} {args:?}: {}",
            String::from_utf8_lossy(&output.stderr)
        );
        output.stdout
    }

    #[track_caller]
    pub fn sh(&self, script: &str) -> String {
        name_to_text(&self.bytes(script, &[])).trim_end().to_owned()
    }

    /// The fields of a script's `-z` output.
    #[track_caller]
    pub fn fields(&self, script: &str, args: &[&str]) -> Vec<String> {
        name_to_text(&self.bytes(script, args))
            .split_terminator('\0')
            .map(str::to_owned)
            .collect()
    }

    pub fn commit(&self) -> String {
        self.sh("git add -A; git commit -qm change --allow-empty; git rev-parse HEAD")
    }
}
