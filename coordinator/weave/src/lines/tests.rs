//! Owners of lines, through edits, formatters, commits and pulls.

use super::*;

fn tool(author: u32) -> Owner {
    Owner::reported(AuthorId(author))
}

fn shell(author: u32) -> Owner {
    Owner::seen(AuthorId(author))
}

fn text(weave: &Weave, author: u32) -> String {
    String::from_utf8(weave.select(|owner| owner == AuthorId(author)).content()).unwrap()
}

#[test]
fn a_formatter_that_splits_and_sorts_lines_leaves_them_their_owners() {
    let weave = Weave::clean(b"import m\n\n\ndef f():\n    pass\n");
    let weave = weave
        .apply(
            b"import m\nimport a\n\n\ndef f():\n    g('x',y)\n",
            tool(1),
            &[],
        )
        .weave;
    let formatted = "import a\nimport m\n\n\ndef f():\n    g(\n        \"x\",\n        y,\n    )\n";
    let applied = weave.apply(formatted.as_bytes(), shell(2), &[]);
    assert!(applied.damage.is_empty());
    assert_eq!(
        applied.weave.shares().into_keys().collect::<Vec<_>>(),
        [AuthorId(1)]
    );
    assert_eq!(text(&applied.weave, 1), formatted);
}

#[test]
fn a_command_that_renames_or_sorts_within_a_neighbours_line_does_not_take_it() {
    let weave = Weave::clean(b"use io;\n\nx = one()\n");
    let weave = weave
        .apply(
            b"use io;\nuse a::{Set,Map};\n\nx = one()\n\ny = one() * wip()\n",
            tool(1),
            &[],
        )
        .weave;
    let applied = weave.apply(
        b"use a::{Map, Set};\nuse io;\n\nx = uno()\n\ny = uno() * wip()\n",
        shell(2),
        &[],
    );
    assert!(applied.damage.iter().all(|damage| damage.reworded));
    assert_eq!(text(&applied.weave, 2), "use io;\n\nx = uno()\n");
}

#[test]
fn brackets_beside_a_neighbours_line_are_a_change_of_ones_own() {
    let weave = Weave::clean(b"a\nb + c * 2\n")
        .apply(b"aa\nb + c * 2\n", tool(1), &[])
        .weave;
    assert_eq!(
        text(&weave.apply(b"aa\n(b + c) * 2\n", shell(2), &[]).weave, 2),
        "a\n(b + c) * 2\n"
    );
}

#[test]
fn removing_ones_own_function_beside_a_neighbours_costs_the_neighbour_nothing() {
    let weave = Weave::clean(b"x\n")
        .apply(b"x\n\nfn a\n", tool(1), &[])
        .weave;
    let weave = weave.apply(b"x\n\nfn a\n\nfn b\n", tool(2), &[]).weave;
    let applied = weave.apply(b"x\n\nfn b\n", tool(1), &[]);
    assert_eq!(
        applied.weave.shares().into_keys().collect::<Vec<_>>(),
        [AuthorId(2)]
    );
    assert!(
        applied
            .damage
            .iter()
            .all(|damage| damage.owner.author == AuthorId(1))
    );
}

#[test]
fn undoing_a_deletion_is_damage() {
    let weave = Weave::clean(b"a\nb\nc\n")
        .apply(b"a\nc\n", tool(1), &[])
        .weave;
    let applied = weave.apply(b"a\nb\nc\n", tool(2), &[]);
    assert_eq!(
        applied
            .damage
            .iter()
            .map(|d| (d.owner.author.0, &d.without[..]))
            .collect::<Vec<_>>(),
        [(1, &b"a\nb\nc\n"[..])]
    );
}

#[test]
fn any_series_of_changes_keeps_both_texts_whole() {
    let mut random = fastrand::Rng::with_seed(7);
    for _ in 0..500 {
        let mut lines: Vec<&str> = Vec::new();
        let versions: Vec<String> = (0..6)
            .map(|_| {
                for _ in 0..random.usize(1..5) {
                    let at = random.usize(..=lines.len());
                    let end = lines.len().min(at + random.usize(..2));
                    let new = ["a\n", "b\n", "}\n", "\n", " a\n", "c(d)\n"];
                    lines.splice(
                        at..end,
                        (0..random.usize(..3)).map(|_| new[random.usize(..new.len())]),
                    );
                }
                lines.concat()
            })
            .collect();
        let (mut base, mut weave) = (&versions[0], Weave::clean(versions[0].as_bytes()));
        for version in &versions[1..] {
            weave = weave
                .apply(
                    version.as_bytes(),
                    Owner {
                        inferred: random.bool(),
                        ..Owner::seen(AuthorId(random.u32(..3)))
                    },
                    &[],
                )
                .weave;
            if random.u8(..4) == 0 {
                base = &versions[random.usize(..6)];
                weave = weave.rebase(base.as_bytes());
            }
            assert_eq!(weave.select(|_| true).content(), version.as_bytes());
            assert_eq!(weave.select(|_| false).content(), base.as_bytes());
            assert!(Weave::of(base.as_bytes(), version.as_bytes(), &weave.runs()).is_some());
        }
    }
}

/// Each text is the work of the next author, from 1 on. None of them may cost another anything.
fn woven<'a>(base: &'a str, texts: &[&'a str], owner: fn(u32) -> Owner) -> Weave<'a> {
    texts
        .iter()
        .zip(1..)
        .fold(Weave::clean(base.as_bytes()), |weave, (text, author)| {
            let applied = weave.apply(text.as_bytes(), owner(author), &[]);
            assert!(applied.damage.is_empty(), "{text:?}");
            applied.weave
        })
}

/// The committed text, the file after each of two authors, and the second's part alone.
const TOUCHING: [[&str; 4]; 13] = [
    ["- a\n", "- a\n- b\n", "- a\n- b\n- c\n", "- a\n- c\n"],
    [
        "w\nx\ny\nz\n",
        "w\nX\ny\nz\n",
        "w\nX\nY\nz\n",
        "w\nx\nY\nz\n",
    ],
    [
        "w\nx\ny\nz\n",
        "w\nx\nY\nz\n",
        "w\nX\nY\nz\n",
        "w\nX\ny\nz\n",
    ],
    ["w\nx\n", "w\nX\n", "w\nnew\nX\n", "w\nnew\nx\n"],
    ["x\nm\ny\n", "x\ny\n", "X\nY\n", "X\nm\nY\n"],
    ["a", "a\nb", "a\nb\nc", "a\nc"],
    [
        "a {\n1\n}\n",
        "a {\n1\n}\n\nb {\n2\n}\n",
        "a {\n1\n}\n\nb {\n2\n}\n\nc {\n3\n}\n",
        "a {\n1\n}\n\nc {\n3\n}\n",
    ],
    [
        "use m::{x};\n",
        "use m::{x, y};\n",
        "use m::{x, y, z};\n",
        "use m::{x, z};\n",
    ],
    [
        "use m::{x};\n",
        "use m::{x, z};\n",
        "use m::{x, y, z};\n",
        "use m::{x, y};\n",
    ],
    [
        "def f(a):\r\n",
        "def f(a, b):\r\n",
        "def f(a, b, c=1):\r\n",
        "def f(a, c=1):\r\n",
    ],
    [
        "{\n \"a\": 1\n}\n",
        "{\n \"a\": 1,\n \"b\": 2\n}\n",
        "{\n \"a\": 1,\n \"b\": 2,\n \"c\": 3\n}\n",
        "{\n \"a\": 1,\n \"c\": 3\n}\n",
    ],
    [
        "支持中文\n",
        "支持中文、日文\n",
        "支持中文、日文、韩文\n",
        "支持中文、韩文\n",
    ],
    [
        "top\n\nold()\n\nend\n",
        "top\n\nend\n",
        "top\n\nnew()\n\nend\n",
        "top\n\nold()\n\nnew()\n\nend\n",
    ],
];

#[test]
fn changes_that_touch_come_apart_and_can_be_committed_in_either_order() {
    for ([base, first, both, second], owner) in TOUCHING
        .into_iter()
        .flat_map(|case| [(case, tool as fn(_) -> _), (case, shell)])
    {
        let weave = woven(base, &[first, both], owner);
        assert_eq!(
            [text(&weave, 1), text(&weave, 2)],
            [first, second],
            "{both:?}"
        );
        for (committed, left) in [(first, 2), (second, 1)] {
            assert!(
                weave
                    .select(|author| author != AuthorId(left))
                    .dependent_fragments()
                    .is_empty(),
                "{both:?}"
            );
            let rest = weave.rebase(committed.as_bytes());
            assert_eq!(
                rest.shares().into_keys().collect::<Vec<_>>(),
                [AuthorId(left)],
                "{both:?}"
            );
            assert_eq!(text(&rest, left), both);
        }
    }
}

#[test]
fn a_line_appended_after_a_neighbours_new_last_newline_stays_a_line() {
    assert_eq!(text(&woven("a", &["a\n", "a\nb\n"], tool), 2), "a\nb\n");
}

#[test]
fn in_a_shared_line_each_may_change_its_own_words_and_not_the_others() {
    let weave = woven("f(a)\n", &["f(a, b)\n", "f(a, b, c)\n"], tool);
    let victims = |new: &'static str, author| {
        let damage = weave.apply(new.as_bytes(), tool(author), &[]).damage;
        damage
            .iter()
            .map(|hit| hit.owner.author.0)
            .filter(|&victim| victim != author)
            .collect::<Vec<_>>()
    };
    assert!(victims("f(a, bb, c)\n", 1).is_empty() && victims("f(a, c)\n", 1).is_empty());
    assert_eq!(
        [victims("f(a, bb, c)\n", 2), victims("f(a, b)\n", 1)],
        [[1], [2]]
    );
    let listed = woven("a: 1\n", &["a: 1,\nb: 2\n"], tool);
    assert_eq!(
        text(&listed.apply(b"a: 5,\nb: 2\n", tool(2), &[]).weave, 2),
        "a: 5\n",
        "a comma holds no line"
    );
    for owner in [tool, shell] {
        let renamed = woven("f(a)\n", &["f(a, b)\n", "g(a, b)\n"], owner);
        assert_eq!(
            [text(&renamed, 1), text(&renamed, 2)],
            ["f(a, b)\n", "g(a)\n"]
        );
    }
    let shortened = woven("f(a, b)\n", &["f(a)\n"], tool);
    assert_eq!(
        shortened.apply(b"f(a, b, c)\n", tool(2), &[]).damage.len(),
        1,
        "it puts a removed word back"
    );
    let respaced = weave.apply(b"f(a,  b,  c)\n", shell(3), &[]).weave;
    assert_eq!(
        [text(&respaced, 1), text(&respaced, 2)],
        ["f(a,  b)\n", "f(a,  c)\n"]
    );
}

#[test]
fn words_in_a_line_that_a_neighbour_wrote_cannot_stand_alone() {
    for both in [
        "x\nnew(a, b)\ny\n",
        "x\nawait new(a)\ny\n",
        "x\nnew(a,\n    b)\ny\n",
    ] {
        let weave = woven("x\ny\n", &["x\nnew(a)\ny\n", both], tool);
        let dependent_fragments = |author| {
            weave
                .select(|own| own == AuthorId(author))
                .dependent_fragments()
                .len()
        };
        assert_eq!(
            [dependent_fragments(1), dependent_fragments(2)],
            [0, 1],
            "{both:?}"
        );
    }
}

#[test]
fn a_neighbours_commit_leaves_moved_lines_their_owner() {
    let weave = Weave::clean(b"top\n1\n2\nA\nB\n")
        .apply(b"top\n1\n2\nA\n", tool(1), &[])
        .weave;
    let weave = weave
        .apply(b"top\n1\n2\nB\nA\n", tool(1), &[])
        .weave
        .apply(b"TOP\n1\n2\nB\nA\n", tool(2), &[])
        .weave;
    assert_eq!(
        text(&weave.rebase(b"TOP\n1\n2\nA\nB\n"), 1),
        "TOP\n1\n2\nB\nA\n"
    );
}

/// The present text after a merge, and the authors who still have changes.
fn merged(weave: &Weave, base: &str) -> (String, Vec<u32>) {
    let (present, runs) = weave.merge(base.as_bytes()).unwrap();
    let authors = Weave::of(base.as_bytes(), &present, &runs)
        .unwrap()
        .shares()
        .into_keys()
        .map(|author| author.0)
        .collect();
    (String::from_utf8(present).unwrap(), authors)
}

#[test]
fn a_change_that_comes_back_among_others_stops_being_one() {
    for [base, first, both, second] in TOUCHING {
        let [base, first, both, second] =
            [base, first, both, second].map(|text| format!("one\ntwo\n{text}"));
        let weave = woven(&base, &[&first, &both], tool);
        for (upstream, left) in [(&first, 2), (&second, 1)] {
            assert_eq!(
                merged(&weave, &upstream.replace("one", "ONE")),
                (both.replace("one", "ONE"), vec![left])
            );
        }
    }
}

#[test]
fn a_merge_takes_what_touches_and_names_what_overlaps() {
    let weave = woven("w\nx\n- a\n", &["w\nX\n- a\n", "w\nX\n- a\n- b\n"], tool);
    assert_eq!(
        merged(&weave, "W\nx\nnew\n- a\n- z\n"),
        ("W\nX\nnew\n- a\n- z\n- b\n".into(), vec![1, 2])
    );
    assert_eq!(
        weave.merge(b"w\nother\n- a\n").unwrap_err(),
        [Clash {
            author: AuthorId(1),
            lines: vec![(2, 2)]
        }]
    );

    let merge = |ours: &str, base: &str, theirs: &str| {
        merge_texts(ours.as_bytes(), base.as_bytes(), theirs.as_bytes())
    };
    assert_eq!(
        merge("f(a, b)\n", "f(a)\n", "f(a, c)\n").unwrap(),
        b"f(a, b, c)\n"
    );
    assert_eq!(merge("a\nb", "a", "a\nc").unwrap(), b"a\nb\nc");
    assert_eq!(
        merge("a\nB\nc\n", "a\nb\nc\n", "a\nc\n"),
        None,
        "changed there, deleted here"
    );
    assert_eq!(
        merge("x\n", "x\nf(a)\n", "x\nf(a, c)\n"),
        None,
        "deleted there, changed here"
    );
    assert_eq!(
        merge("my shop\n", "shop\n", "our shop\n"),
        None,
        "two words for one place"
    );
    assert_eq!(
        merge("f(a, b, d)\n", "f(a)\n", "f(a, b)\n"),
        None,
        "an item twice"
    );
    assert_eq!(
        merge("use b;\nx\n", "x\n", "use a;\nuse b;\nx\n").unwrap(),
        b"use a;\nuse b;\nx\n"
    );
    assert_eq!(
        merge("def f():\n    1\n", "", "def f():\n    2\n"),
        None,
        "two versions of one addition"
    );
}

#[test]
fn any_series_of_edits_commits_and_pulls_keeps_both_texts_whole() {
    let mut random = fastrand::Rng::with_seed(11);
    let parts = [
        "a", "b", "cc", ", ", "(", ")", "\n", "\n", " ", "\r\n", "}\n", "é", "\0",
    ];
    for _ in 0..1000 {
        let kinds = parts.len() - usize::from(random.u8(..20) > 0);
        let mut changed = |text: &[u8], most: usize| {
            let at = random.usize(..=text.len());
            let end = text.len().min(at + random.usize(..3) * random.usize(..3));
            let new: String = (0..random.usize(..most))
                .map(|_| parts[random.usize(..kinds)])
                .collect();
            (
                [&text[..at], new.as_bytes(), &text[end..]].concat(),
                random.u32(..3),
                random.bool(),
                random.u8(..8),
            )
        };
        let mut base = changed(b"", 24).0;
        let (mut present, mut runs) = (base.clone(), Weave::clean(&base).runs());
        for _ in 0..10 {
            let weave = Weave::of(&base, &present, &runs).unwrap();
            assert_eq!(
                (
                    weave.select(|_| false).content(),
                    weave.select(|_| true).content()
                ),
                (base.clone(), present.clone())
            );
            let (edited, author, inferred, action) = changed(&present, 5);
            let selection = weave.select(|own| own == AuthorId(author));
            selection.dependent_fragments();
            let (own, other) = (selection.content(), changed(&selection.content(), 5).0);
            (runs, base, present) = match (action, weave.merge(&other)) {
                (0, _) => (weave.rebase(&own).runs(), own.clone(), present.clone()),
                (1, _) => (weave.rebase(&other).runs(), other.clone(), present.clone()),
                (2, Ok((merged, runs))) => (runs, other.clone(), merged),
                _ => {
                    let runs = weave
                        .apply(
                            &edited,
                            Owner {
                                inferred,
                                ..Owner::seen(AuthorId(author))
                            },
                            &[],
                        )
                        .weave
                        .runs();
                    (runs, base.clone(), edited)
                }
            };
        }
    }
}

#[test]
fn all_who_share_a_line_lose_their_words_when_it_is_put_back() {
    let mut weave = Weave::clean(b"[first]\n");
    let texts = [
        "[first, a1]\n",
        "[first, a1, b1]\n",
        "[first, a1, b1, c1]\n",
    ];
    for (author, text) in (1..).zip(texts) {
        weave = weave.apply(text.as_bytes(), tool(author), &[]).weave;
    }
    let weave = weave.rebase(texts[0].as_bytes());
    let weave = weave
        .apply(b"[first, a1, b1, c1, a2]\n", shell(1), &[])
        .weave;
    let missing = |committed: &str| {
        Vec::from_iter(
            weave
                .authors_missing_from(committed.as_bytes())
                .into_iter()
                .map(|author| author.0)
                .filter(|&id| id > 0),
        )
    };
    assert_eq!(missing("[first]\n"), [1, 2, 3]);
    assert_eq!(missing("[first, a1, b1]\n"), [1, 3]);
    for after in ["[first, a1]\n", "[first, a1]\nmore\n"] {
        let applied = weave.apply(after.as_bytes(), shell(0), &[]);
        let lost = applied.damage.iter().filter(|damage| !damage.reworded);
        assert_eq!(
            Vec::from_iter(lost.map(|damage| damage.owner.author.0)),
            [1, 2, 3]
        );
    }
}

#[test]
fn a_line_that_is_given_away_does_not_take_the_old_text_of_the_next() {
    let weave = Weave::clean(b"b = 'two'\n");
    let mut weave = weave.apply(b"a = 1\nb = \"two\"\n", shell(1), &[]).weave;
    assert!(weave.give((1, 1), |_| true, tool(2)));
    assert_eq!(text(&weave, 1), "b = \"two\"\n");
    assert!(text(&weave, 2).contains("b = 'two'\n"));
}

#[test]
fn an_edit_that_changes_the_layout_of_anothers_words_leaves_that_author_its_text() {
    let cases = [
        [
            "def f(a):\n",
            "def f(a, b=0):\n",
            "def f(\n    a,\n    b=0,\n    c=0,\n):\n",
        ],
        [
            "from m import a\n",
            "from m import a, b\n",
            "from m import (\n    a,\n    b,\n    c,\n)\n",
        ],
        [
            "def f():\n    a()\n\n    z()\n",
            "def f():\n    a()\n    b()\n\n    z()\n",
            "def f():\n    if c:\n        a()\n        b()\n\n        z()\n",
        ],
        [
            "\tid int\n",
            "\tid  int\n\ttax int\n",
            "\tid       int\n\ttax      int\n\tdiscount int\n",
        ],
    ];
    for [base, first, both] in cases {
        for owner in [tool, shell] {
            assert_eq!(text(&woven(base, &[first, both], owner), 1), first);
        }
    }
}

#[test]
fn a_word_before_anothers_line_passes_beside_ones_own_change() {
    let texts = [
        "0\n\n\ndef f():\n    1\n",
        "0\n\n\ndef f():\n    2\n",
        "x = 0\n\n\ndef f(a):\n    2\n",
    ];
    let weave = woven(texts[0], &texts[1..], tool);
    let applied = weave.apply(b"x = 0\n\n\nasync def f(a):\n    2\n", tool(1), &[]);
    assert!(applied.damage.is_empty());
    assert_eq!(text(&applied.weave, 1), "0\n\n\nasync def f():\n    2\n");
}

#[test]
fn a_line_that_a_formatter_rewrites_is_no_earlier_removal_come_back() {
    let text = b"a = 1\nb = 'x'\n";
    let removal = Returning {
        owner: tool(1),
        without: text,
        with: b"a = 1\n",
    };
    let applied = Weave::clean(text).apply(b"a = 1\nb = \"x\"\n", shell(2), &[removal]);
    assert_eq!(applied.returned, [false]);
    assert_eq!(
        Vec::from_iter(applied.weave.shares().into_keys()),
        [AuthorId(2)]
    );
}
