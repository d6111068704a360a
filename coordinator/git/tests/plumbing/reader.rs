use crate::scratch::{Repo, Scratch, isolated, write};
use jkz_git::Found;
use jkz_git::{Entry, Head, Pathspec, Reader};
use jkz_proto::names::{name_to_text, path_text};
use jkz_proto::{CommitId, FileMode};
use std::os::unix::fs::MetadataExt;
use std::time::{Duration, Instant};

const _: fn() = || {
    fn is_shared<T: Send + Sync>() {}
    is_shared::<Reader>();
    is_shared::<Pathspec>();
};

/// A name that is not UTF-8, where the file system takes one.
fn odd_name() -> String {
    name_to_text(if cfg!(target_os = "linux") {
        b"caf\xe9/na\xefve.txt"
    } else {
        b"cafe/naive.txt"
    })
}

fn ctime(repo: &Repo, path: &str) -> i64 {
    let found = repo.top.join(path).metadata().unwrap();
    found.ctime() * 1_000_000_000 + found.ctime_nsec()
}

/// Waits for the file system's clock to move on by more than `by`, and returns its time.
fn later(scratch: &Scratch, by: Duration) -> i64 {
    let clock = scratch.folder("clock");
    let read = || {
        clock.write("now", "x");
        ctime(&clock, "now")
    };
    let (start, deadline) = (read(), Instant::now() + Duration::from_secs(30));
    while read() <= start + by.as_nanos() as i64 {
        assert!(Instant::now() < deadline, "the clock stands still");
        std::thread::yield_now();
    }
    read()
}

/// After this a reader keeps what it reads, so the next change tests that it notices.
fn settle(scratch: &Scratch) {
    later(scratch, Duration::from_millis(30));
}

fn fill(repo: &Repo) -> String {
    let long: String = (0..400).map(|line| format!("line {line}\n")).collect();
    for round in 0..3 {
        for path in [
            "a.txt",
            "a/b.txt",
            "a/b/c.rs",
            "a-b",
            "out/far/d.txt",
            "with space",
            &odd_name(),
        ] {
            repo.write(path, format!("{path}\n{}", &long[round * 900..]));
        }
        repo.commit();
    }
    repo.sh("ln -s a.txt link; : >empty; echo run >run; chmod +x run; mkdir module; git add -A
        git update-index --add --cacheinfo 160000,$(git rev-parse HEAD),module; git commit -qm kinds; git rev-parse HEAD")
}

#[track_caller]
fn assert_reads_commit(repo: &Repo, reader: &Reader, commit: &str) {
    let rows = repo.fields("git ls-tree -r -t -l -z $1", &[commit]);
    assert!(rows.len() > 5);
    for row in rows {
        let (facts, path) = row.split_once('\t').unwrap();
        let facts: Vec<&str> = facts.split_whitespace().collect();
        let found = reader.entry(commit, path).unwrap();
        if facts[1] != "blob" {
            assert_eq!(found, None, "{path}");
            continue;
        }
        let entry = Entry {
            path: path.into(),
            mode: FileMode::from_octal(facts[0]),
            id: facts[2].into(),
        };
        assert_eq!(found, Some(entry));
        let size: u64 = facts[3].parse().unwrap();
        let is_larger = [size.saturating_sub(1), size, u64::MAX]
            .map(|limit| reader.is_larger(facts[2], limit).unwrap());
        assert_eq!(is_larger, [size > 0, false, false], "{path}");
        assert_eq!(
            reader.blob(facts[2]).unwrap(),
            repo.bytes("git cat-file blob $1", &[facts[2]]),
            "{path}"
        );
    }
    for absent in ["nothing", "a/nothing", "a.txt/below", "module/inside"] {
        assert_eq!(reader.entry(commit, absent).unwrap(), None);
    }
}

#[track_caller]
fn assert_reads_index(repo: &Repo, reader: &Reader) {
    let rows = repo.fields("git ls-files -s -z", &[]);
    assert!(rows.len() > 5);
    for row in rows {
        let (facts, path) = row.split_once('\t').unwrap();
        let Entry { mode, id, .. } = reader.staged(path).unwrap().expect(path).entry;
        assert_eq!(format!("{mode:o} {id} 0"), facts);
    }
    for absent in ["nothing", "a", "out/", "a/b"] {
        assert_eq!(reader.staged(absent).unwrap(), None);
    }
}

#[test]
fn objects_are_read_loose_packed_borrowed_and_with_either_hash() {
    isolated(|scratch| {
        for hash in ["sha1", "sha256"] {
            let repo = scratch.repo(hash, &format!("--object-format={hash}"));
            let commit = fill(&repo);
            let reader = Reader::new(repo.open());
            settle(scratch);
            assert_reads_commit(&repo, &reader, &commit);
            assert_reads_index(&repo, &reader);
            repo.sh("git gc -q --aggressive --prune=now");
            assert_reads_commit(&repo, &reader, &repo.sh("git rev-parse HEAD~2"));
            assert_reads_commit(&repo, &reader, &commit);

            repo.sh(&format!(
                "git worktree add -q ../linked-{hash} HEAD~; git clone -qs . ../borrowing-{hash}"
            ));
            for other in
                ["linked", "borrowing"].map(|name| scratch.folder(&format!("{name}-{hash}")))
            {
                let reader = Reader::new(other.open());
                assert_reads_commit(&other, &reader, &commit);
                assert_reads_index(&other, &reader);
            }
        }
        scratch.assert_no_git_ran();
    });
}

#[test]
fn git_answers_for_names_replacements_and_missing_objects() {
    isolated(|scratch| {
        let repo = scratch.repo("repo", "");
        let commit = fill(&repo);
        let reader = Reader::new(repo.open());
        assert_reads_commit(&repo, &reader, "HEAD");
        assert!(reader.blob(&"1".repeat(40)).is_err() && reader.blob(&"1".repeat(64)).is_err());
        assert!(reader.entry(&"1".repeat(40), "a.txt").is_err());

        repo.sh("git config uploadpack.allowFilter true; git clone -qn --filter=blob:none file://$PWD ../partial");
        let partial = Reader::new(scratch.folder("partial").open());
        assert!(
            partial.blob(&repo.sh("git rev-parse HEAD:run")).is_err(),
            "nothing is fetched"
        );
        assert_eq!(
            partial.entry(&commit, "a.txt").unwrap(),
            reader.entry(&commit, "a.txt").unwrap()
        );

        repo.sh("git replace HEAD HEAD~3");
        assert_reads_commit(&repo, &Reader::new(repo.open()), &commit);
    });
}

#[test]
fn every_form_of_index_is_read_and_never_stale() {
    isolated(|scratch| {
        let repo = scratch.repo("repo", "");
        let reader = Reader::new(repo.open());
        assert_eq!(reader.staged("a.txt").unwrap(), None);
        fill(&repo);
        let steps = [
            "git update-index --index-version 4",
            "echo more >>a.txt; git add a.txt",
            "git update-index --index-version 2; git config splitIndex.maxPercentChange 100; git update-index --split-index",
            "echo more >>a.txt; echo new >a/new; git add -A; git rm -qf a-b",
            "git update-index --no-split-index; git commit -qm more",
        ];
        for step in steps {
            repo.sh(step);
            assert_reads_index(&repo, &reader);
            settle(scratch);
            assert_reads_index(&repo, &reader);
        }
        assert_eq!(reader.staged("a-b").unwrap(), None);
        scratch.assert_no_git_ran();

        repo.sh("git sparse-checkout set --sparse-index a");
        assert!(
            repo.sh("git ls-files --sparse")
                .lines()
                .any(|path| path == "out/")
        );
        assert_reads_index(&repo, &reader);
    });
}

#[test]
fn conflicts_and_intents_to_add_are_marked() {
    isolated(|scratch| {
        let repo = scratch.repo("repo", "");
        repo.sh("echo base >f; echo same >g; git add -A; git commit -qm base; git checkout -qb other; echo theirs >f
            git commit -qam theirs; git checkout -q main; echo ours >f; git commit -qam ours; git merge other || true
            echo new >new; git add -N new");
        let reader = Reader::new(repo.open());
        let marks = |path| {
            reader
                .staged(path)
                .unwrap()
                .map(|found| (found.unmerged, found.intent_to_add))
        };
        assert_eq!(
            ["f", "g", "new"].map(marks),
            [
                Some((true, false)),
                Some((false, false)),
                Some((false, true))
            ]
        );
        assert_eq!(
            reader.staged("f").unwrap().unwrap().entry.id,
            repo.sh("git rev-parse :2:f")
        );
        scratch.assert_no_git_ran();
    });
}

#[track_caller]
fn assert_ignores_as_git(repo: &Repo, reader: &Reader, paths: &[&str]) {
    let expected = repo.fields(
        r#"printf '%s\0' "$@" | git check-ignore -z --stdin || [ $? = 1 ]"#,
        paths,
    );
    let ignored: Vec<&str> = paths
        .iter()
        .copied()
        .filter(|path| reader.is_ignored(path).unwrap())
        .collect();
    assert_eq!(ignored, expected);
}

#[test]
fn ignoring_follows_every_source_of_patterns() {
    isolated(|scratch| {
        let repo = scratch.repo("repo", "");
        fill(&repo);
        repo.write(
            ".gitignore",
            "*.log\n!keep.log\nbuild/\n!build/back\n/top\na.txt\nout\ndocs/**/gen\n$cash\ncaf*/x\n",
        );
        repo.write("a/.gitignore", "!*.log\r\n/here\r\nb/deep \r\n\\#hash");
        repo.sh(
            "mkdir -p build a/build linked; echo x >patterns; ln -s ../patterns linked/.gitignore",
        );
        let odd = odd_name().replace(".txt", ".log");
        let paths = "x.log X.LOG keep.log a/x.log a/b/x.log build a/build a/b/build build/back build/x/y top a/top a.txt \
            a/a.txt out out/new out/far/d.txt docs/gen docs/x/y/gen/z $cash cash a/here here a/b/here a/b/deep a/#hash \
            linked/x info user named system included branch own";
        let paths: Vec<&str> = paths.split_whitespace().chain([odd.as_str()]).collect();
        let reader = Reader::new(repo.open());
        let steps = [
            "for name in named system included branch own; do echo $name >~/$name; done",
            "echo info >>.git/info/exclude",
            "mkdir -p ~/.config/git; printf 'user\n!info\n' >~/.config/git/ignore",
            "git config --system core.excludesFile ~/system",
            "git config --global core.excludesFile '~/named'",
            "git config --global includeIf.gitdir:repo/.path more",
            "git config -f ~/more core.excludesFile ~/included",
            "git config -f ~/side core.excludesFile ~/branch; git config includeIf.onbranch:side.path ~/side",
            "git checkout -qb side",
            "git config extensions.worktreeConfig true; git config --worktree core.excludesFile ~/own",
            "git config --worktree core.excludesFile ''",
            "echo '*.log' >a/b/.gitignore",
            "echo '*.gol' >a/b/.gitignore",
            "git rm -q --cached a.txt",
            "git config core.ignoreCase true",
        ];
        for step in steps {
            repo.sh(step);
            assert_ignores_as_git(&repo, &reader, &paths);
            settle(scratch);
            assert_ignores_as_git(&repo, &reader, &paths);
        }
        scratch.assert_no_git_ran();

        repo.sh("git config --worktree core.excludesFile '%(prefix)/nowhere'");
        assert_ignores_as_git(&repo, &reader, &["x.log", "own", "info"]);
    });
}

#[test]
fn an_ignore_file_outside_a_sparse_checkout_still_counts() {
    isolated(|scratch| {
        let repo = scratch.repo("repo", "");
        repo.write("out/.gitignore", "*.tmp\n");
        fill(&repo);
        repo.sh("git sparse-checkout set a");
        let reader = Reader::new(repo.open());
        assert!(reader.is_ignored("out/x.tmp").unwrap());
        assert_ignores_as_git(&repo, &reader, &["out/x.tmp", "out/x", "a/x.tmp"]);
    });
}

#[track_caller]
fn assert_checks_out_as_git(repo: &Repo, reader: &Reader, paths: &[&str], ids: &[String]) {
    for path in paths {
        let args: Vec<&str> = [*path]
            .into_iter()
            .chain(ids.iter().map(String::as_str))
            .collect();
        let expected = repo.bytes(
            r#"p=$1; shift; for id; do git cat-file --filters --path="$p" $id; done"#,
            &args,
        );
        let entry = |id: &String| Entry {
            path: (*path).into(),
            mode: FileMode::File,
            id: id.clone(),
        };
        let found: Vec<u8> = ids
            .iter()
            .flat_map(|id| reader.checked_out(&entry(id)).unwrap())
            .collect();
        assert_eq!(name_to_text(&found), name_to_text(&expected), "{path}");
    }
}

#[test]
fn line_endings_are_converted_as_git_does() {
    isolated(|scratch| {
        let repo = scratch.repo("repo", "");
        let contents = [
            "a\nb",
            "a\r\nb\n",
            "a\rb\n",
            "a\0\n",
            "a\x01\n",
            "a\n\x1a",
            &format!("{:128}\x01\n", ""),
        ];
        let store = |content: &str| {
            repo.write("content", content);
            repo.sh("git hash-object -w --no-filters content")
        };
        let ids = contents.map(store);
        let rules = "[attr]dos text eol=crlf\ntext text\nauto text=auto\nbinary binary\nlf eol=lf\ncrlf eol=crlf\n\
            autocrlf text=auto eol=crlf\nnever -text eol=crlf\nold crlf\ninput crlf=input\nmacro dos\ninfo text\n";
        repo.write(".gitattributes", rules);
        repo.write("sub/.gitattributes", "crlf !eol\ninfo eol=lf\n");
        repo.write(".git/info/attributes", "info eol=crlf\n");
        write(
            &scratch.root.join("home/.config/git/attributes"),
            b"user eol=crlf\nlf eol=crlf\n",
        );
        let paths = "plain text auto binary lf crlf autocrlf never old input macro sub/macro sub/crlf sub/info user";
        let paths: Vec<&str> = paths.split(' ').collect();
        let reader = Reader::new(repo.open());
        let steps = [
            "true",
            "git config core.eol crlf",
            "git config core.autocrlf input",
            "git config core.autocrlf yes",
        ];
        for step in steps {
            repo.sh(step);
            assert_checks_out_as_git(&repo, &reader, &paths, &ids);
        }
        for step in [
            "echo 'crlf -text' >sub/.gitattributes",
            "git add -A; rm sub/.gitattributes",
        ] {
            repo.sh(step);
            assert_checks_out_as_git(&repo, &reader, &["sub/crlf"], &ids);
        }
        let link = Entry {
            path: "crlf".into(),
            mode: FileMode::Link,
            id: ids[0].clone(),
        };
        assert_eq!(reader.checked_out(&link).unwrap(), b"a\nb");
        scratch.assert_no_git_ran();
    });
}

#[test]
fn only_filters_idents_and_encodings_need_git() {
    isolated(|scratch| {
        let repo = scratch.repo("repo", "");
        repo.write(
            ".gitattributes",
            "*.up filter=up\noff.up -filter\nid ident\nwide working-tree-encoding=UTF-16LE\n",
        );
        let ids = [repo.sh(
            "git config filter.up.smudge 'tr a-z A-Z'; echo 'a $Id$' | git hash-object -w --stdin",
        )];
        let reader = Reader::new(repo.open());
        assert_checks_out_as_git(&repo, &reader, &["plain", "off.up"], &ids);
        scratch.assert_no_git_ran();
        assert_checks_out_as_git(&repo, &reader, &["a.up", "id", "wide"], &ids);
        assert_eq!(scratch.take_runs().len(), 3);
    });
}

#[test]
fn pathspecs_select_what_git_selects() {
    isolated(|scratch| {
        let repo = scratch.repo("repo", "");
        let mut paths = [
            "a.txt",
            "a/b.txt",
            "a/b/c.rs",
            "a/B.TXT2",
            "a-b",
            "ab/c",
            "[id]/p.rs",
            "i/p.rs",
            "s*r",
            "star",
            "app/[id]/[x]/q.rs",
            "app/[id]/x",
            "app/i/x",
        ];
        paths.sort();
        for path in paths {
            repo.write(path, "x");
        }
        repo.sh("ln -s repo ../alias");
        let (git, top) = (repo.open(), path_text(&repo.top));
        let absolute = format!("{top}|{top}/a/|{top}/a/../ab|{top}/../alias/a/*.txt");
        let from_top = "|.|a|a/|a.txt/|./a//b|a/.|a*|*.rs|a/*|*/|a/?.txt|s*r|s\\*r|[id]|[id]/p.rs|:(literal)s*r|:(glob)*.txt|\
            :(glob)**/*.rs|:(glob)a/*|:(glob)a/**|:(icase)A/b.txt*|:!a|:^*.rs|a :!a/b|a.txt ab|:(exclude,glob)*.txt|:|:/|nothing";
        let from_below = "|.|..|../|../a.txt|b|*.rs|../*.rs|:/|:/ab|:(top)a.txt|:!b|. :!b|:/ :!../ab|b/..|../i|:(icase)B.txt";
        for (dir, cases) in [
            ("", from_top),
            ("a", from_below),
            ("[id]", ".|*.rs|p.rs|../[id]/*"),
            ("app/[id]", ".|./|[x]|[x]/|*|*.rs|. :![x]|:(glob)*|../i"),
            (
                "",
                "app/[id]/|app/[id]/[x]/|app/*/x|./ ab|. :!a/|:!a/ :!app/[id]|:!.|:!a*t|:(glob,exclude)a*|a/b/ a/b.txt|:(icase)A/B/",
            ),
            ("a", &absolute),
        ] {
            for case in cases.split('|') {
                let specs: Vec<&str> = case.split_whitespace().collect();
                let script = r#"cd "./$1"; shift; git status --porcelain -z -uall -- "$@""#;
                let listed = repo.fields(script, &[&[dir], &specs[..]].concat());
                let expected: Vec<&str> = listed.iter().map(|row| &row[3..]).collect();
                let specs: Vec<String> = specs.into_iter().map(String::from).collect();
                let spec = Pathspec::parse(&git, &repo.top.join(dir), &specs).unwrap();
                let matched: Vec<&str> = paths
                    .into_iter()
                    .filter(|path| spec.matches(path))
                    .collect();
                assert_eq!(matched, expected, "`{case}` in `{dir}`");
            }
        }
        for wrong in ["..", "/elsewhere", "", ":(unknown)a"] {
            assert!(
                Pathspec::parse(&git, &repo.top, &[wrong.into()]).is_err(),
                "{wrong}"
            );
        }
        scratch.assert_no_git_ran();
    });
}

#[test]
fn a_walk_finds_what_git_lists_and_stops_at_another_repository() {
    isolated(|scratch| {
        let repo = scratch.repo("repo", "");
        repo.write(".gitignore", "build/\n*.log\n");
        repo.sh("mkdir -p build/kept build/out a/b; touch build/kept/x build/kept/y build/out/z a/x.log a/b/c
            git add -f build/kept/x a/b/c; git commit -qm One; git init -q nested; touch nested/x a/new; ln -s a link");
        let reader = Reader::new(repo.open());
        let found = |folder: &str, wanted: Found| {
            let mut paths = Vec::new();
            let mut visit =
                |path: &str, kind| paths.extend((kind == wanted).then(|| path.to_owned()));
            reader.walk(folder, &mut visit).unwrap();
            paths.sort();
            paths
        };
        let mut listed = repo.fields("git ls-files -z -co --exclude-standard", &[]);
        listed.retain(|path| path != "nested/");
        listed.sort();
        assert_eq!(found("", Found::File), listed);
        assert_eq!(
            found("", Found::Folder),
            ["", "a", "a/b", "build", "build/kept"]
        );
        assert_eq!(found("", Found::Repository), ["nested"]);
        assert_eq!(found("a", Found::File), ["a/b/c", "a/new"]);
        assert_eq!(found("build/out", Found::Folder), [""; 0]);
        assert_eq!(reader.committed_under("a").unwrap(), ["a/b/c"]);
        scratch.assert_no_git_ran();
    });
}

/// Checks stashes, heads and worktrees against git's own listings.
fn assert_reads_refs(scratch: &Scratch, options: &str) {
    let repo = scratch.repo("repo", options);
    let reader = Reader::new(repo.open());
    assert_eq!(
        reader.git().head(),
        Head {
            branch: Some("main".into()),
            commit: None
        }
    );
    assert_eq!(reader.stashes().unwrap(), []);
    let commit = fill(&repo);
    assert_reads_commit(&repo, &reader, &commit);
    repo.sh("for n in 1 2 3; do echo $n >a.txt; git stash -q; done; git stash drop -q stash@{1}
        git worktree add -q ../z -b topic/z; git worktree add -q ../detached HEAD~; git pack-refs --all
        git worktree add -q --lock --reason 'on a stick' ../locked; git worktree add -q ../mute; git worktree lock ../mute
        git worktree add -q ../gone; rm -r ../gone
        git worktree add -q --lock --reason 'scratch worktree of jkz check' ../check
        git symbolic-ref refs/heads/alias refs/heads/topic/z; git -C ../z symbolic-ref HEAD refs/heads/alias");

    let head = |branch: &str| Head {
        branch: Some(branch.into()),
        commit: CommitId::parse(&commit).ok(),
    };
    let expected = [
        ("repo", head("main"), None),
        (
            "detached",
            Head {
                branch: None,
                commit: CommitId::parse(&repo.sh("git rev-parse HEAD~")).ok(),
            },
            None,
        ),
        ("locked", head("locked"), Some("on a stick".to_owned())),
        ("mute", head("mute"), Some(String::new())),
        ("z", head("topic/z"), None),
    ];
    let expected =
        expected.map(|(name, head, lock)| (path_text(&scratch.root.join(name)), head, lock));
    let stashes = repo.sh("git stash list --format=%H");
    assert_eq!(stashes.lines().count(), 2);
    for (path, head, _) in &expected {
        let git = jkz_git::Git::at(path).unwrap();
        assert_eq!(git.head(), *head);
        let listed: Vec<_> = git
            .worktrees()
            .unwrap()
            .into_iter()
            .map(|one| (one.path, one.head, one.lock))
            .collect();
        assert_eq!(listed, expected);
        let read = Reader::new(git).stashes().unwrap();
        assert!(read.iter().map(CommitId::as_str).eq(stashes.lines()));
    }
    repo.sh("git stash clear");
    assert_eq!(reader.stashes().unwrap(), []);
}

#[test]
fn refs_are_read_from_their_files() {
    isolated(|scratch| {
        assert_reads_refs(scratch, "");
        let paths = |name| -> Vec<String> {
            scratch
                .folder(name)
                .open()
                .worktrees()
                .unwrap()
                .into_iter()
                .map(|found| found.path)
                .collect()
        };
        scratch
            .folder("")
            .sh("git clone -q --separate-git-dir=apart.git repo apart
            git clone -q --bare repo bare.git; git -C bare.git worktree add -q ../of-bare main");
        for name in ["apart", "of-bare"] {
            assert_eq!(paths(name), [path_text(&scratch.root.join(name))]);
        }
        scratch.assert_no_git_ran();
    });
}

/// Needs git 2.45 or later.
#[test]
fn refs_in_a_reftable_are_read_by_git() {
    isolated(|scratch| assert_reads_refs(scratch, "--ref-format=reftable"));
}

/// Compares single refs with git's own reading of them, loose and packed, from both kinds of worktree.
fn assert_reads_single_refs(scratch: &Scratch, name: &str, options: &str) {
    let repo = scratch.repo(name, options);
    assert_eq!(repo.open().read_ref("HEAD"), None);
    repo.commit();
    repo.sh(&format!(
        "git tag light; git tag -am note noted; git tag refs/heads/shadow; git branch a/b; git branch café
        git symbolic-ref refs/heads/alias refs/heads/a/b; git worktree add -q ../{name}-linked
        git commit -q --allow-empty -m more; git update-ref refs/bisect/bad HEAD
        git rev-parse HEAD | tee ../outside >.git/ORIG_HEAD"
    ));
    let names = "HEAD refs/heads/main refs/heads/a refs/heads/a/b refs/heads/a/b/c refs/heads/café refs/heads/alias \
        refs/heads/shadow refs/tags/light refs/tags/noted refs/bisect/bad refs/none";
    let outside = path_text(&scratch.root.join("outside"));
    for step in [
        "true",
        "git pack-refs --all",
        "git commit -q --allow-empty -m loose",
    ] {
        repo.sh(step);
        for place in [&repo, &scratch.folder(&format!("{name}-linked"))] {
            let git = place.open();
            for name in names.split_whitespace() {
                let expected = place.sh(&format!("git show-ref --verify --hash {name} || true"));
                assert_eq!(
                    git.read_ref(name),
                    CommitId::parse(&expected).ok(),
                    "{name} after {step}"
                );
            }
            for word in [
                "",
                "main",
                "ORIG_HEAD",
                "refs/",
                "refs/../../../outside",
                "../../outside",
                "refs//heads/main",
                "refs/heads/main~",
                &outside,
            ] {
                assert_eq!(git.read_ref(word), None, "{word}");
            }
        }
    }
}

#[test]
fn a_ref_is_read_by_its_full_name_alone() {
    isolated(|scratch| {
        for hash in ["sha1", "sha256"] {
            assert_reads_single_refs(scratch, hash, &format!("--object-format={hash}"));
        }
        scratch.assert_no_git_ran();
        assert_reads_single_refs(scratch, "table", "--ref-format=reftable");
    });
}

#[test]
fn a_head_that_is_a_link_names_its_branch_and_its_moves_are_logged() {
    isolated(|scratch| {
        let repo = scratch.repo("repo", "");
        let first = repo.commit();
        let git = repo.open();
        let length = Reader::new(git.clone()).reflog_length();
        repo.sh("git -c core.preferSymlinkRefs=true checkout -qb side");
        let second = repo.commit();
        assert_eq!(git.head().branch.as_deref(), Some("side"));
        assert!(
            git.visited_since(length)
                .iter()
                .map(CommitId::as_str)
                .eq([&first, &second])
        );
        let moves = git.last_moves();
        assert!(
            moves
                .iter()
                .map(|row| row.is_commit)
                .eq([true, false, true])
        );
        assert_eq!(
            moves[0].seconds.to_string(),
            repo.sh("git log -g -1 --date=unix --format=%gd | tr -dc 0-9")
        );
    });
}

#[test]
fn a_setting_is_read_without_git() {
    isolated(|scratch| {
        let repo = scratch.repo("repo", "");
        repo.sh(
            "git config --system pull.ff only; git config --global branch.a.B.merge one
            git config branch.a.B.merge 'two #'; git config branch.a.b.merge other",
        );
        for key in [
            "pull.ff",
            "branch.a.B.merge",
            "branch.a.b.MERGE",
            "user.name",
        ] {
            assert_eq!(
                repo.open().config(&[key]),
                Some(repo.sh(&format!("git config {key}")))
            );
        }
        assert_eq!(repo.open().config(&["core.hooksPath"]), None);
        scratch.assert_no_git_ran();
    });
}

#[test]
fn trees_are_edited_as_git_does_and_nothing_is_stored_twice() {
    isolated(|scratch| {
        let repo = scratch.repo("repo", "");
        let reader = Reader::new(repo.open());
        let empty = reader.tree_with(None, &[]).unwrap();
        assert!(
            repo.top
                .join(".git/objects")
                .join(&empty[..2])
                .join(&empty[2..])
                .exists()
        );

        let commit = fill(&repo);
        repo.sh("git gc -q --prune=now");
        let loose = || repo.sh("find .git/objects/?? -type f -mmin -60 2>/dev/null | wc -l");
        assert_eq!(
            reader.store(b"run\n").unwrap(),
            repo.sh("git rev-parse HEAD:run")
        );
        assert_eq!(
            reader.tree_with(Some(&commit), &[]).unwrap(),
            repo.sh("git write-tree")
        );
        assert_eq!(loose().trim(), "0");

        let id = reader.store(b"new\n").unwrap();
        repo.sh("touch -t 200001010000 .git/objects/??/*");
        reader.store(b"new\n").unwrap();
        assert_eq!(loose().trim(), "1", "its time is renewed");

        let edits = [
            ("a.txt/inside", FileMode::File),
            ("a.txt", FileMode::Absent),
            ("a/b", FileMode::Executable),
            ("a/b/c.rs", FileMode::Absent),
            ("a", FileMode::Absent),
            ("out/far/d.txt", FileMode::Absent),
        ];
        let entries = edits.map(|(path, mode)| Entry {
            path: path.into(),
            mode,
            id: id.clone(),
        });
        let expected = repo.sh(
            "rm -r a.txt a/b out; mkdir a.txt; echo new | tee a.txt/inside >a/b; chmod +x a/b
            git add -A; git write-tree",
        );
        assert_eq!(reader.tree_with(Some(&commit), &entries).unwrap(), expected);
        scratch.assert_no_git_ran();
    });
}
