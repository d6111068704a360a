//! What a chat hears of other worktrees and of the default branch, and when.

use crate::support::*;

/// Two chats with a worktree each, in a project with a remote.
fn apart(project: &Project) -> (Chat<'_>, Chat<'_>) {
    project.other_clone();
    let chat = |name: &str, branch: &str, task: &str| {
        let chat = project.chat_in(name, &project.worktree(branch));
        chat.prompt(task);
        chat
    };
    (
        chat("ann", "sums", "Make the sum ten"),
        chat("bob", "levy", "Raise the levy"),
    )
}

/// What the chat has to hear once every comparison has been made.
fn all_news(project: &Project, chat: &Chat) -> String {
    project.jkz(&["conflicts"]).ok();
    chat.notices()
}

#[test]
fn a_reader_hears_once_who_is_changing_which_function_and_why() {
    let project = Project::new();
    let (ann, bob) = apart(&project);
    ann.bash("sed -i 's/return 1/return 10/' cart.py && git commit -qam Ten");
    bob.bash("cat README.md").assert_silent();
    let said = bob
        .bash("git status --short; cd . && sed -n 1,20p *.py | head")
        .context;
    assert_has(
        &said,
        &["ann", "Make the sum ten", "cart.py (`total`)", "sums"],
    );
    assert_lacks(&said, &["tax"]);
    bob.read("cart.py").assert_silent();
}

#[test]
fn a_listing_that_feeds_a_reader_counts_as_reading_its_files() {
    for command in [
        "for f in $(git ls-files); do cat $f; done",
        "git ls-files | while read f; do echo \"== $f\"; cat \"$f\"; done",
        "git ls-files | xargs cat",
        "cat $(find . -name '*.py')",
    ] {
        let project = Project::new();
        let (ann, bob) = apart(&project);
        ann.edit("cart.py", "return 2", "return 20");
        assert_has(&bob.bash(command).context, &["ann", "cart.py (`tax`)"]);
    }
}

#[test]
fn conflicts_with_two_neighbours_come_with_the_same_answer() {
    let project = Project::new();
    let (ann, bob) = apart(&project);
    let cat = project.chat_in("cat", &project.worktree("fees"));
    let rewrite = |chat: &Chat| {
        let row = format!("    {} = '{}'\n", chat.name, "long ".repeat(14));
        let body = row.repeat(4) + "    return";
        let text = format!("def total():\n{body} 10\n\n\n\n\ndef tax():\n{body} 20\n");
        chat.write("cart.py", &text).context
    };
    rewrite(&ann);
    rewrite(&bob);
    let said = rewrite(&cat);
    assert_has(&said, &["that of ann", "that of bob", "it has:"]);
    assert_lacks(&said, &["more notices"]);
}

#[test]
fn a_conflict_that_a_merge_has_settled_is_not_withdrawn_at_the_next_move() {
    let project = Project::new();
    let (_ann, bob) = apart(&project);
    bob.bash("echo bob >> README.md && git commit -qam Bob");
    project.upstream("echo theirs >> README.md");
    assert_has(
        &bob.bash("git fetch -q").context,
        &["has moved", "README.md"],
    );
    bob.bash("git merge -X ours origin/main");
    project.upstream("sed -i '1i top' README.md");
    bob.bash("git fetch -q");
    assert_lacks(&all_news(&project, &bob), &["no longer"]);
}

#[test]
fn a_search_that_finds_a_file_counts_as_reading_it() {
    let project = Project::new();
    let (ann, bob) = apart(&project);
    ann.edit("cart.py", "return 2", "return 20");
    assert_has(
        &bob.bash("grep -rn 'def tax' .").context,
        &["ann", "cart.py (`tax`)"],
    );
}

#[test]
fn files_that_merge_cleanly_are_one_line_for_a_neighbour() {
    let project = Project::new();
    project.sh("for n in 1 2 3 4 5 6; do { echo top; seq 9; echo bottom; } > doc$n.md; done");
    project.commit_all("Docs");
    let (ann, bob) = apart(&project);
    ann.bash("sed -i s/top/TOP/ doc*.md");
    let mut said = bob.bash("sed -i s/bottom/BOTTOM/ doc[123].md").context;
    said += &bob.bash("sed -i s/bottom/BOTTOM/ doc[456].md").context;
    said += &all_news(&project, &bob);
    assert_eq!(said.matches("Make the sum ten").count(), 1, "{said}");
}

#[test]
fn a_conflict_comes_with_the_command_that_causes_it_and_is_withdrawn_when_gone() {
    let project = Project::new();
    let (ann, bob) = apart(&project);
    ann.bash("sed -i 's/return 1/return 10/' cart.py");
    let said = bob.bash("sed -i 's/return 1/return 11/' cart.py").context;
    assert_has(
        &said,
        &["will conflict", "`total` in cart.py", ">     return 10"],
    );

    // Ann has yet to hear of it, and now never does.
    let said = bob.edit("cart.py", "return 11", "return 1").context;
    assert_has(&said, &["no longer conflicts", "cart.py"]);
    assert_lacks(&all_news(&project, &ann), &["conflict"]);
}

#[test]
fn a_push_to_the_default_branch_is_news_only_to_those_whom_it_hinders() {
    let project = Project::new();
    let (ann, bob) = apart(&project);
    let cy = project.chat_in("cy", &project.worktree("docs"));
    cy.edit("README.md", "shop", "The shop");
    bob.bash("sed -i 's/return 1/return 11/' cart.py && git commit -qam Eleven");
    ann.bash("sed -i 's/return 1/return 10/' cart.py && git commit -qam Ten && git push -q origin HEAD:main");
    let said = bob.await_notice("origin/main has moved");
    assert_has(
        &said,
        &["conflicts with it in cart.py", "`git merge origin/main`"],
    );
    assert_eq!(all_news(&project, &cy), "");

    // Neither what the merge brings nor how it is settled is anybody's loss.
    ann.notices();
    let mut said = bob.bash("git merge origin/main").context;
    said += &bob
        .write("cart.py", &CART.replace("return 1", "return 21"))
        .context;
    said += &bob.bash("git commit -qam Merge").context;
    assert_eq!(said + &all_news(&project, &bob) + &ann.notices(), "");
}

#[test]
fn an_edit_that_conflicts_with_an_earlier_move_is_told_at_once() {
    let project = Project::new();
    let (ann, bob) = apart(&project);
    project.upstream("sed -i 's/return 1/return 10/' cart.py");
    ann.bash("git fetch -q").assert_silent();
    bob.edit("cart.py", "return 2", "return 20").assert_silent();
    let said = bob.edit("cart.py", "return 1", "return 11").context;
    assert_has(
        &said,
        &["origin/main has moved", "conflicts with it in cart.py"],
    );
    bob.edit("cart.py", "return 11", "return 12")
        .assert_silent();
}

#[test]
fn a_definition_that_the_base_has_changed_reaches_its_callers_then_and_later() {
    let project = Project::new();
    let (ann, bob) = apart(&project);
    ann.write("bill.py", "from cart import total\n\nprint(total())\n");
    project.upstream("sed -i 's/def total()/def total(items)/' cart.py");
    project.git(&["fetch", "-q"]);
    assert_has(
        &ann.await_notice("has moved"),
        &["changed `total` in cart.py", "bill.py:3"],
    );
    bob.write("sum.py", "import cart\n\nprint(cart.total())\n");
    assert_has(
        &bob.await_notice("has moved"),
        &["def total(items)", "sum.py:3"],
    );
}

#[test]
fn a_chat_whose_base_was_squashed_is_told_how_to_restack() {
    let project = Project::new();
    let (ann, bob) = apart(&project);
    ann.bash("for n in 5 10; do sed -i \"2s/.*/    return $n/\" cart.py; git commit -qam $n; done");
    bob.bash("git merge -q sums && sed -i 's/return 10/return 10 + tax()/' cart.py && git commit -qam Tax");
    project.upstream("sed -i 's/return 1/return 10/' cart.py");
    let said = bob.bash("git fetch -q").context;
    let command = said
        .split('`')
        .find(|part| part.starts_with("git rebase --onto origin/main"));
    bob.bash(command.unwrap_or_else(|| panic!("{said}")));
    assert_eq!(
        project.git(&["log", "--format=%s", "origin/main..levy"]),
        "Tax"
    );
}

#[test]
fn a_merge_on_the_forge_is_news_before_any_fetch() {
    let project = Project::new();
    project.program("gh", "true");
    let (ann, bob) = apart(&project);
    bob.edit("cart.py", "return 1", "return 11");
    ann.bash("sed -i 's/return 1/return 10/' cart.py && git commit -qam Ten");
    ann.bash("gh pr merge --squash");
    let said = bob.notices();
    assert_has(
        &said,
        &[
            "with the work of",
            "ann",
            "`git fetch && git merge origin/main`",
        ],
    );
    assert_lacks(&said, &["will conflict"]);
}

#[test]
fn what_arrived_by_a_merge_is_not_the_chats_change() {
    let project = Project::new();
    let (ann, bob) = apart(&project);
    project.upstream("sed -i 's/return 1/return 10/' cart.py");
    ann.bash("echo more >> README.md && git commit -qam More && git fetch -q && git merge -q --no-edit origin/main");
    bob.read("cart.py").assert_silent();
    let said = bob.edit("cart.py", "return 1", "return 11").context + &all_news(&project, &bob);
    assert_has(&said, &["origin/main has moved"]);
    assert_lacks(&(said + &ann.notices()), &["will conflict"]);
}

#[test]
fn a_warning_of_a_loss_names_the_worktree_and_shows_the_lines() {
    let project = Project::new();
    let (ann, _bob) = apart(&project);
    ann.edit("cart.py", "return 1", "return 10");
    ann.jkz(&["diff"]).ok();
    project.sh("cd ../sums; git checkout -q cart.py");
    assert_has(
        &ann.await_notice("cart.py"),
        &["in the worktree", "/sums", ">     return 10"],
    );
}

#[test]
fn a_renamed_function_reaches_a_caller_that_uses_its_full_path() {
    let project = Project::new();
    project.write("src/lib.rs", "pub fn gross_price() -> u32 {\n    1\n}\n");
    project.write("src/main.rs", "fn main() {\n}\n");
    project.commit_all("Crate");
    let (ann, bob) = (project.chat("ann"), project.chat("bob"));
    bob.bash("cat src/lib.rs");
    bob.edit("src/main.rs", "{\n", "{\n    shop::gross_price();\n");
    ann.edit("src/lib.rs", "gross_price", "total_price");
    assert_has(&bob.await_notice("gross_price"), &["total_price"]);
}

#[test]
fn a_chat_is_described_by_its_task_and_a_terminals_note_is_the_users() {
    let project = Project::new();
    let (ann, bob) = apart(&project);
    for prompt in ["Only ten.", "Commit that and open a PR"] {
        ann.answer("Should it be ten or eleven?");
        ann.prompt(prompt);
    }
    ann.edit("cart.py", "return 1", "return 10");
    assert_has(&bob.read("cart.py").context, &["Make the sum ten"]);
    project.jkz(&["share", "Leave the README alone"]).ok();
    let said = bob.notices();
    assert_has(&said, &["user", "Leave the README alone"]);
    assert_lacks(&said, &["anonymous"]);
}

#[test]
fn a_neighbours_work_that_was_squashed_into_the_base_is_no_longer_news() {
    let project = Project::new();
    let (ann, bob) = apart(&project);
    ann.bash("sed -i 's/return 1/return 10/' cart.py && git commit -qam Ten");
    project.upstream("sed -i 's/return 1/return 10/' cart.py");
    bob.bash("git fetch -q && git merge -q origin/main");
    bob.read("cart.py").assert_silent();
    bob.edit("cart.py", "return 10", "return 12")
        .assert_silent();
    assert_eq!(all_news(&project, &ann), "");
}

#[test]
fn a_merge_that_is_refused_or_of_another_pull_request_moves_nothing() {
    let project = Project::new();
    project.program(
        "gh",
        r#"[ "$3" = 7 ] || { echo "X Pull request is not mergeable"; exit 1; }"#,
    );
    let (ann, bob) = apart(&project);
    bob.edit("cart.py", "return 1", "return 11");
    ann.bash("sed -i 's/return 1/return 10/' cart.py && git commit -qam Ten");
    for command in [
        "gh pr merge 7 --squash",
        "gh pr merge --squash 2>&1 | tail -3",
        "echo 'next: gh pr merge'",
    ] {
        ann.bash(command);
        assert_lacks(&bob.notices(), &["has moved"]);
    }
}

#[test]
fn what_git_merges_by_a_rename_or_a_driver_is_no_conflict() {
    let project = Project::new();
    project.write(".gitattributes", "README.md merge=union\n");
    project.commit_all("Union");
    let (ann, bob) = apart(&project);
    ann.bash("git mv cart.py basket.py && echo ten >> README.md && git commit -qam Move");
    let said = bob
        .bash("sed -i 's/return 1/return 11/' cart.py; echo tax >> README.md")
        .context;
    assert_lacks(
        &(said + &all_news(&project, &bob)),
        &["will conflict at merge"],
    );
}

#[test]
fn a_conflict_in_a_second_function_is_news_whatever_the_style_of_markers() {
    let project = Project::new();
    project.git(&["config", "merge.conflictStyle", "zdiff3"]);
    let (ann, bob) = apart(&project);
    ann.bash("sed -i 's/return \\(.\\)/return \\10/' cart.py");
    bob.edit("cart.py", "return 1", "return 11");
    let said = bob.edit("cart.py", "return 2", "return 21").context;
    assert!(
        said.ends_with("`tax` in cart.py, it has:\n>     return 20"),
        "{said}"
    );
}

#[test]
fn markers_that_a_command_removes_and_commits_are_no_loss() {
    let project = Project::new();
    let (_ann, bob) = apart(&project);
    bob.bash("echo tax >> README.md && git commit -qam Tax");
    project.upstream("echo ten >> README.md");
    bob.bash("git fetch -q && git merge origin/main");
    bob.jkz(&["who", "README.md"]).ok();
    let said = bob
        .bash("sed -i '/^[<=>]\\{7\\}/d' README.md && git commit -qam Merge")
        .context;
    assert_lacks(&(said + &all_news(&project, &bob)), &["no longer there"]);
}

#[test]
fn files_are_read_through_braces_patterns_and_listings() {
    for command in [
        "cat {cart,none}.py",
        "cat $PWD/cart.py",
        "git ls-files | xargs cat",
        "grep -c total *",
    ] {
        let project = Project::new();
        let (ann, bob) = apart(&project);
        ann.edit("cart.py", "return 2", "return 20");
        ann.jkz(&["diff"]).ok();
        assert_has(&bob.bash(command).context, &["cart.py (`tax`)"]);
    }
}

#[test]
fn a_conflict_is_not_told_again_when_the_base_is_looked_at() {
    let project = Project::new();
    let (ann, bob) = apart(&project);
    ann.edit("cart.py", "return 1", "return 10");
    bob.edit("cart.py", "return 1", "return 11");
    ann.await_notice("will conflict");
    project.upstream("echo more >> README.md");
    for chat in [&ann, &bob] {
        chat.bash("git commit -qam Work && git fetch -q")
            .assert_silent();
        assert_eq!(all_news(&project, chat), "");
    }
}

#[test]
fn a_merged_file_that_one_command_edits_and_commits_is_no_loss() {
    let project = Project::new();
    let (_ann, bob) = apart(&project);
    bob.bash("echo tax >> README.md && git commit -qam Tax");
    project.upstream("echo ten >> README.md; printf 'FEE = 4.99\\nFREE = 50.00\\n' > fees.py");
    bob.bash("git fetch -q && git merge origin/main");
    bob.jkz(&["who", "."]).ok();
    let settle = "sed -i '/^[<=>]\\{7\\}/d' README.md && printf 'CENTS = %d\\n' 499 > fees.py && git commit -qam Merge";
    let said = bob.bash(settle).context + &all_news(&project, &bob);
    assert_lacks(&said, &["no longer there"]);
}

#[test]
fn in_one_checkout_a_move_is_news_to_the_chat_whose_lines_stop_a_pull() {
    let project = Project::new();
    project.other_clone();
    let (ann, bob) = (project.chat("ann"), project.chat("bob"));
    ann.edit("cart.py", "return 1", "return 10");
    bob.edit("cart.py", "def tax():\n", "def tax():\n    check()\n");
    project.upstream("sed -i 's/return 1/return 11/; s/return 2/return 22/' cart.py");
    let said = bob.bash("git fetch -q").context + &all_news(&project, &bob);
    assert_lacks(&said, &["has moved"]);
    assert_has(&ann.await_notice("has moved"), &["cart.py", "`jkz pull`"]);
}

#[test]
fn a_chat_has_not_strayed_into_a_worktree_that_it_added() {
    let project = Project::new();
    let ann = project.chat("ann");
    ann.bash("git worktree add -q ../apart");
    let said = ann.bash("echo more >> ../apart/README.md").context;
    assert_lacks(&(said + &all_news(&project, &ann)), &["another worktree"]);
}
