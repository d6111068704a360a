use crate::scratch::{Repo, isolated};
use std::time::{Duration, Instant};

/// Long enough for a stand-in to start on a busy machine.
const DEADLINE: Duration = Duration::from_secs(2);

/// Waits until the process whose id is in `file` has ended.
#[track_caller]
fn await_end(repo: &Repo, file: &str) {
    let pid: i32 = repo.sh(&format!("cat {file}")).parse().unwrap();
    if let Ok(mut process) = waitpid_any::WaitHandle::open(pid) {
        assert!(
            process
                .wait_timeout(Duration::from_secs(30))
                .unwrap()
                .is_some(),
            "{file} still runs"
        );
    }
}

#[test]
fn a_hung_git_is_stopped_with_its_filter_and_leaves_no_lock() {
    isolated(|scratch| {
        // As the coordinator, this process then has no terminal.
        rustix::process::setsid().unwrap();
        let repo = scratch.repo("repo", "");
        scratch.program("hang", "echo $$ >filter.pid; read never <never");
        repo.sh("mkfifo never; echo 'f filter=hang' >.gitattributes; git config filter.hang.clean ../hang; echo x >f");

        let failure = repo
            .open()
            .call(&["add", "f"])
            .deadline(DEADLINE)
            .run()
            .unwrap_err();
        assert_eq!(
            failure.message,
            "git add did not finish in 2s, so it was stopped"
        );
        assert!(
            failure
                .hint
                .unwrap()
                .starts_with(&format!("run `git status` in {}", repo.top.display()))
        );
        await_end(&repo, "filter.pid");
        assert!(!repo.top.join(".git/index.lock").exists());
    });
}

#[test]
fn a_git_that_closes_its_pipes_and_ignores_signals_is_killed() {
    isolated(|scratch| {
        let repo = scratch.repo("repo", "");
        repo.sh("mkfifo never");
        scratch.program(
            "bin/git",
            "trap '' TERM; echo $$ >git.pid; exec >&- 2>&-; read never <never",
        );
        let start = Instant::now();
        let failure = repo
            .open()
            .as_user(&["commit"])
            .input(vec![0; 1 << 20])
            .deadline(DEADLINE)
            .run()
            .unwrap_err();
        assert!(start.elapsed() >= DEADLINE);
        assert!(
            failure
                .hint
                .unwrap()
                .contains("a git hook or the signing program")
        );
        await_end(&repo, "git.pid");
    });
}

#[test]
fn large_input_and_output_pass_each_other() {
    isolated(|scratch| {
        let git = scratch.repo("repo", "").open();
        let input: Vec<u8> = (0..5_000_000_u32).map(|at| (at % 251) as u8).collect();
        assert!(git.blob(&git.store(&input).unwrap()).unwrap() == input);
        let failure = git
            .call(&["no-such-command"])
            .input(input.clone())
            .run()
            .unwrap_err();
        assert!(
            failure.message.contains("is not a git command"),
            "{failure}"
        );

        scratch.program("bin/git", "tee /dev/stderr");
        let output = git.call(&["echo"]).input(input.clone()).output().unwrap();
        assert!(output.stdout == input && output.stderr == input);
    });
}
