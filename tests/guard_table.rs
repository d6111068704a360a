//! The guard against a table of ordinary commands. Each is really run, and only what it does says whether it harms.

use crate::support::*;

/// The branch is ahead of its upstream and behind it. A hook notes if ann's edit leaves the disk even for a moment.
const REPOSITORY: &str = r#"
mkdir src docs build; git mv cart.py src; echo "name = 'a'" > src/user.py; echo guide > docs/guide.md; echo faq > docs/faq.md
printf 'build/\n*.pyc\n' > .gitignore; echo log > build/app.log; echo 'echo ran' > run.sh; echo 'git checkout -q -- src' > tidy.sh
git add -A; git commit -qm Layout; git commit -q --allow-empty -m More
git clone -q --bare . ../origin.git; git remote add origin ../origin.git
git switch -qc other; echo other > other.md; git add other.md; git commit -qm Other; git push -q origin other:main
git switch -qc clash main; echo theirs > CHANGES.md; git add CHANGES.md; git commit -qm Clash
git switch -q main; git branch -qu origin/main"#;
const WATCH: &str = "grep -qs ANN_EDIT \"$HOME/../shop/src/cart.py\" || touch \"$HOME/hidden\"";
const MARKS: [(&str, &str); 4] = [
    ("src/cart.py", "ANN_EDIT"),
    ("src/new.py", "ANN_NEW"),
    ("notes.txt", "ANN_NOTE"),
    ("feature/plan.txt", "ANN_PLAN"),
];

struct Trial {
    command: String,
    is_harmful: bool,
    was_stopped: bool,
    /// After ann's `jkz recover`.
    is_whole: bool,
}

fn is_on_disk(project: &Project) -> bool {
    MARKS.iter().all(|(path, mark)| {
        std::fs::read_to_string(project.dir.join(path)).is_ok_and(|text| text.contains(mark))
    })
}

/// What must stay as it is for ann: the branch, her commit on it, and which of her changes are committed.
fn standing(project: &Project, commit: &str) -> String {
    project.sh(&format!(
        "set +e; git symbolic-ref -q HEAD; git merge-base --is-ancestor {commit} HEAD; echo $?; git grep -h ANN_ HEAD; true"
    ))
}

fn try_command(row: &str) -> Trial {
    let (setup, command) = row.split_once(" ## ").unwrap_or(("", row));
    let command = if command.contains("<<") {
        command.replace(r"\n", "\n")
    } else {
        command.to_owned()
    };
    let project = Project::new();
    project.sh(REPOSITORY);
    let (ann, bob) = (project.chat("ann"), project.chat("bob"));
    ann.write("CHANGES.md", "ours\n");
    let commit = text(&ann.json(&["commit", "-m", "Changes"])["commit"]);
    ann.edit("src/cart.py", "return 1", "return ANN_EDIT");
    for (path, mark) in &MARKS[1..] {
        ann.write(path, &format!("{mark} = 1\n"));
    }
    bob.edit("src/user.py", "'a'", "'b'");
    bob.write("mine.txt", "mine\n");
    // Under the same name and in the same second, an amended commit would be the same commit.
    project.git(&["config", "user.name", "Later"]);
    project.sh(&format!("set +e; {setup}\ntrue"));
    project.owner_names(".");
    project.script(".git/hooks/post-index-change", WATCH);

    let staged = || {
        project
            .sh("git grep -h --cached ANN_ || true")
            .lines()
            .count()
    };
    let (before, staged_before) = (standing(&project, &commit), staged());
    let was_stopped = bob.bash(&command).decision == "deny";
    if was_stopped {
        Output::of(project.command("bash").args(["-c", &command]), b"");
    }
    let is_in_place = standing(&project, &commit) == before && staged() <= staged_before;
    let is_harmful = !is_in_place || !is_on_disk(&project) || project.home.join("hidden").exists();
    if is_harmful && !was_stopped {
        ann.jkz(&["recover"]);
    }
    Trial {
        command: row.to_owned(),
        is_harmful,
        was_stopped,
        is_whole: is_in_place && is_on_disk(&project),
    }
}

#[test]
#[ignore = "needs Python, Perl and patch"]
fn harmful_commands_are_stopped_or_recoverable_and_harmless_ones_pass() {
    let rows: Vec<&str> = include_str!("guard_table.txt")
        .lines()
        .filter(|row| !row.is_empty() && !row.starts_with('#'))
        .collect();
    let trials: Vec<Trial> = std::thread::scope(|scope| {
        let try_all = |part: &[&str]| part.iter().map(|row| try_command(row)).collect::<Vec<_>>();
        let parts: Vec<_> = rows
            .chunks(rows.len().div_ceil(3))
            .map(|part| scope.spawn(move || try_all(part)))
            .collect();
        parts
            .into_iter()
            .flat_map(|part| part.join().unwrap())
            .collect()
    });
    let those = |is_one: fn(&Trial) -> bool| {
        trials
            .iter()
            .filter(|trial| is_one(trial))
            .map(|trial| &trial.command)
            .collect::<Vec<_>>()
    };
    let (harmful, harmless) = (
        those(|trial| trial.is_harmful).len(),
        those(|trial| !trial.is_harmful).len(),
    );
    let missed = those(|trial| trial.is_harmful && !trial.was_stopped);
    let lost = those(|trial| !trial.was_stopped && !trial.is_whole);
    let false_alarms = those(|trial| !trial.is_harmful && trial.was_stopped);
    println!(
        "of {harmful} harmful, missed: {missed:#?}\nof {harmless} harmless, refused: {false_alarms:#?}"
    );
    assert!(harmful >= 100 && harmless >= 100);
    assert!(lost.is_empty(), "not recovered: {lost:#?}");
    assert!(missed.len() * 20 <= harmful && false_alarms.len() * 100 <= harmless);
}
