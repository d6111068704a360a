//! The real tools that projects use with git, pinned, and installed under `target/` on first use.

use std::path::{Path, PathBuf};
use std::process::Command;

/// The folder `name`, in which the shell's `line` has been run once.
pub fn installed(name: &str, line: &str) -> PathBuf {
    let dir = Path::new(env!("CARGO_TARGET_TMPDIR")).with_file_name(name);
    std::fs::create_dir_all(&dir).unwrap();
    let lock = std::fs::File::create(dir.join("lock")).unwrap();
    lock.lock().unwrap();
    if !dir.join("done").exists() {
        let output = Command::new("sh")
            .args(["-ec", line])
            .current_dir(&dir)
            .output()
            .unwrap();
        assert!(
            output.status.success(),
            "`{line}` failed: {}",
            String::from_utf8_lossy(&output.stderr)
        );
        std::fs::write(dir.join("done"), "").unwrap();
    }
    dir
}

/// The `bin` folder of a virtual environment with pre-commit, pip, setuptools, uv and fusepy.
pub fn python_tools() -> PathBuf {
    let line = "python3 -m venv venv; venv/bin/pip install --quiet pre-commit==4.3.0 setuptools==80.9.0 uv==0.14.0 fusepy==3.0.1";
    installed("python-tools-2", line).join("venv/bin")
}

/// A `node_modules` with husky, lint-staged, lefthook and pnpm.
pub fn node_tools() -> PathBuf {
    installed(
        "node-tools-2",
        "npm install --no-audit --no-fund --ignore-scripts --prefix . husky@9.1.7 lint-staged@15.5.2 lefthook@2.3.3 pnpm@10.34.10",
    )
    .join("node_modules")
}

/// That release of git, from conda-forge.
pub fn git_release(version: &str) -> PathBuf {
    let line = format!("micromamba create -q -y -p \"$PWD/env\" -c conda-forge git={version}");
    installed(&format!("git-{version}"), &line).join("env/bin/git")
}

/// GitHub's command line, from conda-forge.
pub fn gh_release() -> PathBuf {
    installed(
        "gh-2.102.0",
        "micromamba create -q -y -p \"$PWD/env\" -c conda-forge gh=2.102.0",
    )
    .join("env/bin/gh")
}

/// A program from the PATH, or else from its Debian package, which is unpacked with no need for root.
pub fn debian_tool(name: &str) -> PathBuf {
    let path = std::env::var_os("PATH").unwrap_or_default();
    let on_path = std::env::split_paths(&path)
        .map(|dir| dir.join(name))
        .find(|file| file.is_file());
    let line = format!("mkdir -p lists/partial; apt=\"apt-get -qq -o Dir::State::Lists=$PWD/lists -o Dir::Cache=$PWD\"
        $apt update; $apt download {name}; dpkg -x {name}_*.deb .; rm -r lists");
    on_path.unwrap_or_else(|| installed(name, &line).join("usr/bin").join(name))
}

impl super::Project {
    /// Puts the machine's npm on the project's PATH.
    pub fn with_node(self) -> Self {
        for program in ["npm", "npx"] {
            std::os::unix::fs::symlink(
                super::project::which(program),
                self.root.join("bin").join(program),
            )
            .unwrap();
        }
        self
    }
}
