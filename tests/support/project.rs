//! A scratch repository with its own home and coordinator, all gone when it is dropped.

use super::{Chat, Value, is_alive, signal, wait_until};
use std::collections::BTreeMap;
use std::fs;
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

pub struct Project {
    /// Holds the repository, the home and everything else.
    pub root: PathBuf,
    pub dir: PathBuf,
    pub home: PathBuf,
    pub binary: PathBuf,
    /// The whole environment of every child.
    pub env: BTreeMap<String, String>,
    /// Whether chats repeat a call that they are told was not checked.
    pub retries_unchecked: bool,
    _scratch: tempfile::TempDir,
}

#[derive(Debug)]
pub struct Output {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Output {
    pub fn of(command: &mut Command, stdin: &[u8]) -> Self {
        let mut child = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        // A program that refuses its input may not read all of it.
        let _ = child.stdin.take().unwrap().write_all(stdin);
        let output = child.wait_with_output().unwrap();
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Self {
            code: output.status.code().unwrap_or(-1),
            stdout: text(&output.stdout),
            stderr: text(&output.stderr),
        }
    }

    /// Both streams, once the exit code is as expected.
    #[track_caller]
    pub fn exits(&self, code: i32) -> String {
        assert_eq!(self.code, code, "{}{}", self.stdout, self.stderr);
        format!("{}{}", self.stdout, self.stderr)
    }

    #[track_caller]
    pub fn ok(&self) -> String {
        self.exits(0);
        self.stdout.clone()
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|_| panic!("not JSON: {self:?}"))
    }
}

impl Project {
    /// A repository with `cart.py` and `README.md` committed.
    pub fn new() -> Self {
        let project = Self::empty();
        project.write("cart.py", super::CART);
        project.write("README.md", "shop\n");
        project.commit_all("Start");
        project
    }

    /// A repository before its first commit.
    pub fn empty() -> Self {
        let project = Self::plain("shop");
        project.git(&["init", "-q", "-b", "main"]);
        project
    }

    /// A folder outside git. `JKZ_TEST_BINARY` names a binary to test in place of the one just built.
    /// `JKZ_TEST_DEFAULT_DEADLINE` applies [`Self::use_default_deadline`] to every project.
    pub fn plain(name: &str) -> Self {
        // Socket paths under it must stay short.
        let scratch = tempfile::Builder::new()
            .prefix("jkz")
            .tempdir_in("/tmp")
            .unwrap();
        let root = scratch.path().canonicalize().unwrap();
        let [dir, home, tmp, bin] = [name, "home", "tmp", "bin"].map(|name| root.join(name));
        [&dir, &home, &tmp, &bin]
            .into_iter()
            .for_each(|folder| fs::create_dir_all(folder).unwrap());
        fs::write(
            home.join(".gitconfig"),
            "[user]\nname = Dev\nemail = dev@example.com\n",
        )
        .unwrap();
        std::os::unix::fs::symlink(which("git"), bin.join("git")).unwrap();
        std::os::unix::fs::symlink(which("node"), bin.join("node")).unwrap();
        // The tests use GNU sed's `-i`.
        if cfg!(target_os = "macos") {
            std::os::unix::fs::symlink(which("gsed"), bin.join("sed")).unwrap();
        }
        let env = [
            ("HOME", home.display().to_string()),
            ("PATH", format!("{}:/usr/bin:/bin", bin.display())),
            ("TMPDIR", tmp.display().to_string()),
            ("LANG", "C.UTF-8".into()),
            ("TZ", "UTC".into()),
            ("GIT_CONFIG_NOSYSTEM", "1".into()),
            ("JKZ_TEST_CLOCK", root.join("clock").display().to_string()),
            // A loaded test machine must not make hooks fail open; the tests of the deadline remove this.
            ("JKZ_HOOK_DEADLINE_MS", "30000".into()),
        ];
        let binary = std::env::var_os("JKZ_TEST_BINARY")
            .map_or(env!("CARGO_BIN_EXE_jkz").into(), PathBuf::from);
        let env = env
            .into_iter()
            .map(|(name, value)| (name.to_owned(), value))
            .collect();
        let mut project = Self {
            root,
            dir,
            home,
            binary,
            env,
            retries_unchecked: false,
            _scratch: scratch,
        };
        if std::env::var_os("JKZ_TEST_DEFAULT_DEADLINE").is_some() {
            project.use_default_deadline();
        }
        project.program(
            "gh",
            "echo 'To get started with GitHub CLI, please run:  gh auth login' >&2; exit 4",
        );
        project
    }

    /// Gives hooks the deadline that users have. A debug build on a busy machine can miss it, so chats retry.
    pub fn use_default_deadline(&mut self) {
        self.env.remove("JKZ_HOOK_DEADLINE_MS");
        self.retries_unchecked = true;
    }

    pub fn command(&self, program: impl AsRef<Path>) -> Command {
        let mut command = Command::new(program.as_ref());
        command
            .env_clear()
            .envs(&self.env)
            .current_dir(if self.dir.exists() {
                &self.dir
            } else {
                &self.root
            });
        command
    }

    pub fn jkz(&self, args: &[&str]) -> Output {
        self.jkz_with(args, b"")
    }

    pub fn jkz_with(&self, args: &[&str], stdin: &[u8]) -> Output {
        Output::of(self.command(&self.binary).args(args), stdin)
    }

    /// The `--json` output of a command, whatever its exit code.
    #[track_caller]
    pub fn json(&self, args: &[&str]) -> Value {
        self.jkz(&[&["--json"], args].concat()).json()
    }

    #[track_caller]
    /// The entries of the log that are operations.
    pub fn operations(&self, flags: &[&str]) -> Value {
        let entries = self.json(&[&["log"], flags].concat())["entries"].clone();
        let all = entries.as_array().unwrap().iter();
        all.filter(|entry| !entry["id"].is_null())
            .cloned()
            .collect()
    }

    #[track_caller]
    pub fn git(&self, args: &[&str]) -> String {
        Output::of(self.command("git").args(args), b"")
            .ok()
            .trim_end()
            .to_owned()
    }

    /// Runs a line as a person at a terminal would.
    #[track_caller]
    pub fn sh(&self, line: &str) -> String {
        Output::of(self.command("sh").args(["-ec", line]), b"").ok()
    }

    pub fn commit_all(&self, message: &str) {
        self.git(&["add", "-A"]);
        self.git(&["commit", "-qm", message]);
    }

    pub fn write(&self, path: impl AsRef<Path>, content: impl AsRef<[u8]>) {
        let file = self.dir.join(path);
        fs::create_dir_all(file.parent().unwrap()).unwrap();
        fs::write(file, content).unwrap();
    }

    #[track_caller]
    pub fn read(&self, path: impl AsRef<Path>) -> String {
        fs::read_to_string(self.dir.join(path)).unwrap()
    }

    /// Writes an executable shell script. Another process does the writing, or a parallel test's fork could hold it open.
    pub fn script(&self, path: impl AsRef<Path>, body: &str) {
        let file = self.dir.join(path);
        fs::create_dir_all(file.parent().unwrap()).unwrap();
        Output::of(
            self.command("sh").args(["-c", "cat > \"$0\""]).arg(&file),
            format!("#!/bin/sh\n{body}\n").as_bytes(),
        )
        .ok();
        fs::set_permissions(file, fs::Permissions::from_mode(0o755)).unwrap();
    }

    /// Puts a stand-in program on the PATH.
    pub fn program(&self, name: &str, body: &str) {
        self.script(self.root.join("bin").join(name), body);
    }

    /// Writes a git at `path` that first runs `action` if its arguments match the shell's `pattern`.
    pub fn git_that(&self, path: &str, pattern: &str, action: &str) {
        self.script(
            path,
            &format!(
                "case \"$*\" in {pattern}) {action};; esac; exec {} \"$@\"",
                which("git").display()
            ),
        );
    }

    /// Commits all, with a filter on `path`. To write that file jkz must then run git, which a test can hold up.
    pub fn filter_through_git(&self, path: &str) {
        self.write(".gitattributes", format!("{path} filter=plain\n"));
        self.git(&["config", "--global", "filter.plain.clean", "sed 's/$/./'"]);
        self.git(&["config", "--global", "filter.plain.smudge", "sed 's/.$//'"]);
        self.git(&["add", "--renormalize", "."]);
        self.commit_all("Filter");
    }

    /// Gives the project a remote, and returns a second clone of that.
    pub fn other_clone(&self) -> PathBuf {
        self.sh("git clone -q --bare . ../origin.git; git remote add origin ../origin.git; git fetch -q; git branch -qu origin/main
            git clone -q ../origin.git ../clone");
        self.root.join("clone")
    }

    /// Runs `line` in the other clone, and pushes what that changed.
    pub fn upstream(&self, line: &str) {
        self.sh(&format!(
            "cd ../clone; git pull -q; {line}; git add -A; git commit -qm Upstream; git push -q"
        ));
    }

    /// A file as a commit has it.
    #[track_caller]
    pub fn at(&self, revision: &str, path: &str) -> String {
        Output::of(
            self.command("git")
                .args(["show", &format!("{revision}:{path}")]),
            b"",
        )
        .ok()
    }

    pub fn changes(&self) -> String {
        self.git(&["status", "--porcelain"])
    }

    /// The names of the chats that have changes under `path`.
    pub fn owner_names(&self, path: &str) -> Vec<String> {
        let mut names = super::column(&self.json(&["who", path])["chats"], "name");
        names.sort();
        names.dedup();
        names
    }

    pub fn settings(&self, toml: &str) {
        self.write(self.home.join(".config/jkz/config.toml"), toml);
    }

    /// Sets jkz's clock this many seconds from the real one.
    pub fn shift_clock(&self, seconds: i64) {
        jkz_system::files::replace(&self.root.join("clock"), seconds.to_string().as_bytes())
            .unwrap();
    }

    pub fn worktree(&self, branch: &str) -> PathBuf {
        let dir = self.root.join(branch);
        self.git(&["worktree", "add", "-q", "-b", branch, dir.to_str().unwrap()]);
        dir
    }

    /// A started chat whose session id is `<name>-id`.
    pub fn chat(&self, name: &str) -> Chat<'_> {
        self.chat_in(name, &self.dir)
    }

    /// A started chat that has been given this request.
    pub fn chat_for(&self, name: &str, request: &str) -> Chat<'_> {
        let chat = self.chat(name);
        chat.prompt(request);
        chat
    }

    pub fn chat_in(&self, name: &str, dir: &Path) -> Chat<'_> {
        let mut chat = Chat::unstarted(self, name, dir);
        chat.banner = chat.start("startup");
        chat
    }

    pub fn live_names(&self) -> Vec<String> {
        super::column(&self.json(&["list"])["chats"], "name")
    }

    pub fn state(&self) -> PathBuf {
        self.dir.join(".git/jkz")
    }

    /// The coordinator's pid, once one is running.
    pub fn coordinator(&self) -> u32 {
        self.jkz(&["list"]).ok();
        self.json(&["coordinator", "status"])["pid"]
            .as_u64()
            .unwrap() as u32
    }

    /// Whether the check of `jkz doctor` with this name passes, and what it says.
    #[track_caller]
    pub fn diagnosis(&self, name: &str) -> (bool, String) {
        let report = self.json(&["doctor"]);
        let check = report["checks"]
            .as_array()
            .unwrap()
            .iter()
            .find(|check| check["name"] == name);
        let check = check.unwrap_or_else(|| panic!("no check of {name} in {report}"));
        (check["ok"] == true, super::text(&check["detail"]))
    }

    /// Stops the coordinator cleanly, so that all it knows is in the store.
    pub fn stop_coordinator(&self) {
        let pid = self.coordinator();
        self.jkz(&["coordinator", "stop"]).ok();
        wait_until("the coordinator has gone", || !is_alive(pid));
    }

    /// Suspends the coordinator, and returns its pid once it stands still.
    pub fn freeze_coordinator(&self) -> u32 {
        let pid = self.coordinator();
        signal(pid, libc::SIGSTOP);
        wait_until("it stands still", || {
            self.sh(&format!("ps -o stat= -p {pid}"))
                .trim()
                .starts_with('T')
        });
        pid
    }

    pub fn kill_coordinator(&self) {
        let pid = self.coordinator();
        signal(pid, libc::SIGKILL);
        wait_until("the coordinator is dead", || !is_alive(pid));
    }

    /// The coordinators that this test's commands have started, for any project under the root.
    pub fn coordinators(&self) -> Vec<u32> {
        let listing = Command::new("ps")
            .args(["-A", "-ww", "-o", "pid=,args="])
            .output()
            .unwrap()
            .stdout;
        let ours = |row: &&str| {
            row.contains(&format!("{}/", self.root.display()))
                && row.ends_with("coordinator run --detached")
        };
        String::from_utf8_lossy(&listing)
            .lines()
            .filter(ours)
            .filter_map(|row| row.split_whitespace().next()?.parse().ok())
            .collect()
    }
}

impl Drop for Project {
    fn drop(&mut self) {
        for pid in self.coordinators() {
            signal(pid, libc::SIGKILL);
        }
        if std::thread::panicking() {
            eprintln!(
                "coordinator's log:\n{}",
                fs::read_to_string(self.state().join("log")).unwrap_or_default()
            );
        }
    }
}

pub fn which(program: &str) -> PathBuf {
    let path = std::env::var_os("PATH").unwrap_or_default();
    std::env::split_paths(&path)
        .map(|dir| dir.join(program))
        .find(|file| file.is_file())
        .unwrap_or_else(|| panic!("the tests need {program} on the PATH"))
}
