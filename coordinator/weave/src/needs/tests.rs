use super::scope::has_word;
use super::*;

const NEIGHBOUR: AuthorId = AuthorId(1);
const CHAT: AuthorId = AuthorId(2);

/// Each file is its path, its committed text, its text after the neighbour's edit and after the chat's.
/// Returns the chat's view of the last, and the names of what it needs.
fn view<'a>(files: &[[&'a str; 4]]) -> (String, Vec<String>) {
    let weave_of = |[_, base, theirs, both]: &[&'a str; 4]| {
        Weave::clean(base.as_bytes())
            .edited(theirs.as_bytes(), NEIGHBOUR)
            .edited(both.as_bytes(), CHAT)
    };
    let weaves: Vec<Weave> = files.iter().map(weave_of).collect();
    let paths: Vec<RepoPath> = files
        .iter()
        .map(|[name, ..]| RepoPath::parse(name).unwrap())
        .collect();
    let lenders = BTreeSet::from([NEIGHBOUR]);
    let mut parts: Vec<Part> = Vec::new();
    for (([_, base, theirs, both], weave), path) in files.iter().zip(&weaves).zip(&paths) {
        let (is_own, is_shared) = (theirs != both, base != theirs);
        parts.push(Part {
            path,
            weave,
            selection: weave.select(|author| author == CHAT),
            lenders: &lenders,
            is_own,
            is_shared,
        });
    }
    let found = complete(&mut parts, true, &|word| {
        files.iter().any(|file| has_word(file[1], word))
    });
    let name = |(_, what, ..): (RepoPath, Needed, RepoPath, AuthorId)| match what {
        Needed::Definition { name } => name,
        other => format!("{other:?}"),
    };
    let needs: BTreeSet<String> = found.needs.into_iter().map(name).collect();
    (
        String::from_utf8(parts.last().unwrap().selection.content()).unwrap(),
        Vec::from_iter(needs),
    )
}

/// The chat's view of a file whose top the neighbour has changed, and to which the chat has appended.
fn imports_taken(name: &str, [top, their_top]: [&str; 2], own: &str) -> String {
    let [base, theirs] = [top, their_top].map(|top| format!("{top}\n\n"));
    let (text, needs) = view(&[[name, &base, &theirs, &format!("{theirs}{own}")]]);
    assert_eq!(needs, [""; 0], "{name}");
    text.strip_suffix(&format!("\n\n{own}")).unwrap().to_owned()
}

#[test]
fn only_the_imports_that_are_used_come_along() {
    assert_eq!(
        imports_taken(
            "a.py",
            ["import os", "import os\nimport re\nimport sys"],
            "re.escape('')\n"
        ),
        "import os\nimport re"
    );
    assert_eq!(
        imports_taken("a.py", ["from m import a", "from m import a, b"], "b()\n"),
        "from m import a, b"
    );
    assert_eq!(
        imports_taken(
            "a.py",
            ["import os", "import os\nimport re"],
            "def f(re):\n    re.x()\n"
        ),
        "import os"
    );
    assert_eq!(
        imports_taken(
            "a.rs",
            ["use m::a;", "use m::{a, B};\nuse n::C;"],
            "fn f(_: B) {}\n"
        ),
        "use m::{a, B};"
    );
    assert_eq!(
        imports_taken(
            "a.ts",
            ["// a", "// a\nimport { b } from 'b';\nimport c from 'c';"],
            "b();\n"
        ),
        "// a\nimport { b } from 'b';"
    );
    let go = [
        "package p\nimport \"fmt\"",
        "package p\nimport (\n\t\"fmt\"\n\t\"os\"\n\t\"sort\"\n)",
    ];
    assert_eq!(
        imports_taken("a.go", go, "func f() { os.Exit(1) }\n"),
        "package p\nimport (\n\t\"fmt\"\n\t\"os\"\n)"
    );
}

#[test]
fn a_name_added_to_a_neighbours_import_brings_that_line() {
    let file = [
        "a.py",
        "x = 1\n",
        "from m import a\nx = 1\n",
        "from m import a, b\nx = 1\n",
    ];
    assert_eq!(view(&[file]), (file[3].into(), Vec::new()));
}

#[test]
fn what_only_a_neighbour_defines_is_named() {
    let needs = |theirs: [&str; 2], own: [&str; 2]| {
        view(&[
            [theirs[0], "", theirs[1], theirs[1]],
            [own[0], "", "", own[1]],
        ])
        .1
    };
    let rates = [
        "shop/rates.py",
        "VAT = 21\nclass Rate:\n    def gross(self):\n        pass\ndef filter():\n    pass\n",
    ];
    assert_eq!(
        needs(rates, ["a.py", "from shop.rates import VAT\n"]),
        ["VAT"]
    );
    assert_eq!(
        needs(
            rates,
            ["a.py", "from shop import rates\nrates.Rate().gross()\n"]
        ),
        ["Rate", "gross"]
    );
    assert_eq!(
        needs(
            ["rates.rs", "pub fn vat() {}\n"],
            ["a.rs", "fn f() { rates::vat() }\n"]
        ),
        ["vat"]
    );
    assert_eq!(
        needs(
            ["tax-rates.ts", "export type Vat = 1;\n"],
            ["a.ts", "import { Vat } from './tax-rates';\n"]
        ),
        ["Vat"]
    );
    assert_eq!(
        needs(
            ["p/b.go", "package p\nconst Vat = 1\n"],
            ["p/a.go", "package p\nvar x = Vat\n"]
        ),
        ["Vat"]
    );

    for unrelated in [
        "from other import VAT\n",
        "VAT = 1\nprint(VAT)\n",
        "x.gross()\n",
        "import rates\nfilter()\n",
        "# VAT\n",
    ] {
        assert_eq!(needs(rates, ["a.py", unrelated]), [""; 0], "{unrelated}");
    }
    assert_eq!(
        needs(
            ["p/b.go", "package p\nconst Vat = 1\n"],
            ["q/a.go", "package q\nvar x = Vat\n"]
        ),
        [""; 0]
    );
}

#[test]
fn a_part_that_cannot_stand_alone_is_not_whole() {
    let needs = |file: [&str; 4]| view(&[file]).1;
    assert_eq!(
        needs([
            "a.py",
            "",
            "def f():\n    a()\n",
            "def f():\n    a()\n    b()\n"
        ]),
        ["f"]
    );
    assert_eq!(
        needs(["a.md", "x\n", "x\nOne.\n", "x\nOne. Two.\n"]),
        ["Line { line: 2 }"]
    );
    assert_eq!(
        needs([
            "a.json",
            "{\n}\n",
            "{\n\"b\": 1\n}\n",
            "{\n\"a\": 1,\n\"b\": 1\n}\n"
        ]),
        ["Syntax"]
    );
    assert_eq!(
        needs([
            "a.py",
            "def f():\n    a()\n    z()\n",
            "def g():\n    a()\n    z()\n",
            "def g():\n    a()\n    b()\n    z()\n"
        ]),
        [""; 0]
    );
}
