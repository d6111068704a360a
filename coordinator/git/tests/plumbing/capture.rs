use crate::scratch::{Repo, isolated};
use jkz_git::{Capture, Form};

/// Captures, and compares with what git makes of the same files when nothing converts them.
#[track_caller]
fn assert_captures_exactly(repo: &Repo, also: &[&str]) -> Capture {
    let also: Vec<String> = also.iter().map(|path| path.to_string()).collect();
    let capture = repo.open().capture(Form::Raw, &also).unwrap();
    repo.sh(&format!(
        "git update-ref refs/captured {}; git fsck --strict --no-dangling",
        capture.work
    ));
    let expected = repo.sh(
        "hash=$(git rev-parse --show-object-format); export GIT_DIR=../plain GIT_WORK_TREE=.
        git init -q --object-format=$hash; echo '* -text -filter !eol' >../plain/info/attributes
        git add -A; git write-tree; rm -rf ../plain",
    );
    assert_eq!(
        capture.work,
        expected,
        "{}",
        repo.sh(&format!("git ls-tree -r {}", capture.work))
    );
    capture
}

fn count_runs(runs: &[String], command: &str) -> usize {
    runs.iter()
        .filter(|run| run.split(' ').any(|word| word == command))
        .count()
}

#[test]
fn the_tree_is_the_one_that_git_makes_and_needs_no_second_index() {
    isolated(|scratch| {
        for hash in ["sha1", "sha256"] {
            let repo = scratch.repo(hash, &format!("--object-format={hash}"));
            let steps = [
                "true",
                "mkdir -p a/b/c a.b; for f in a/b/c/d a/b/e a.b/f a-b a0 file 'new\nline'; do echo \"$f\" >\"$f\"; done",
                "git add -A; git commit -qm files; git gc -q; chmod +x a-b; ln -s a link; : >empty",
                "rm -r a/b/c file; mkdir file; echo inside >file/inside",
                "rm -r a.b; echo file >a.b; mv a moved; ln -s moved a",
                "git add -N empty; git add a.b; git rm -q --cached a0; echo more >>a.b",
                "head -c 1500000 /dev/urandom >large; for n in 1 2 3 4; do head -c 900000 /dev/urandom >part$n; done",
                "rm -r ./*",
            ];
            for step in steps {
                repo.sh(step);
                let capture = assert_captures_exactly(&repo, &["a", "file", "never/was"]);
                assert_eq!(capture.staged, repo.sh("git write-tree"));
            }
        }
        assert_eq!(count_runs(&scratch.take_runs(), "update-index"), 0);
    });
}

#[test]
fn a_name_that_git_refuses_stays_out_of_the_tree() {
    isolated(|scratch| {
        let repo = scratch.repo("repo", "");
        repo.write("file", "text\n");
        assert_captures_exactly(&repo, &[".git/config", "../home/.gitconfig", "./file"]);
    });
}

#[test]
fn converted_files_are_held_as_on_disk_and_sizes_are_asked_for_once() {
    isolated(|scratch| {
        let repo = scratch.repo("repo", "");
        repo.sh("echo '* text=auto' >.gitattributes; printf 'a\\r\\nb\\r\\n' >dos; echo unix >unix; : >empty
            touch -t 200001010000 dos unix; git add -A; git commit -qm files");
        let sizes_asked = || count_runs(&scratch.take_runs(), "cat-file");
        let capture = assert_captures_exactly(&repo, &[]);
        assert!(capture.status.dirty.is_empty() && capture.work != capture.staged);
        assert_eq!(sizes_asked(), 1);
        assert_captures_exactly(&repo, &[]);
        assert_eq!(sizes_asked(), 0);

        let steps = [
            // The blob stays the same, and git calls the file unchanged again.
            "printf 'unix\\r\\n' >unix; git add unix",
            // The index then records no sizes.
            "rm .git/index; git read-tree HEAD",
            "git reset -q; head -c 1001 /dev/urandom >.git/jkz/blob-sizes",
            "git update-index --split-index; echo new >new",
            "git update-index --assume-unchanged unix; git update-index --skip-worktree dos; echo x | tee unix >dos",
        ];
        for step in steps {
            repo.sh(step);
            assert_captures_exactly(&repo, &[]);
        }
    });
}

#[test]
fn an_unchanged_filtered_file_stays_as_git_stores_it() {
    isolated(|scratch| {
        let repo = scratch.repo("repo", "");
        repo.sh("git config filter.short.clean 'cut -c1-2'; echo '*.big filter=short' >.gitattributes
            echo unchanged >same.big; echo before >other.big; git add -A; git commit -qm files; echo after >other.big");
        let held = |form| {
            let capture = repo.open().capture(form, &[]).unwrap();
            (
                repo.sh(&format!(
                    "git show {0}:same.big {0}:other.big",
                    capture.work
                )),
                capture.filtered,
            )
        };
        assert_eq!(
            held(Form::Raw),
            ("un\nafter".to_owned(), vec!["same.big".to_owned()])
        );
        assert_eq!(held(Form::Committed), ("un\naf".to_owned(), vec![]));
    });
}

#[test]
fn a_sparse_checkout_keeps_what_it_leaves_out() {
    isolated(|scratch| {
        let repo = scratch.repo("repo", "");
        repo.sh(
            "mkdir in out; echo in >in/f; echo out >out/f; git add -A; git commit -qm files
            git sparse-checkout set --sparse-index in; echo changed >in/f",
        );
        let work = repo.open().capture(Form::Raw, &[]).unwrap().work;
        assert_eq!(
            repo.sh(&format!("git show {work}:in/f {work}:out/f")),
            "changed\nout"
        );
    });
}
