use super::*;
use crate::lines::{Owner, Weave};
use jkz_proto::RepoPath;
use std::collections::BTreeSet;

const NEIGHBOUR: AuthorId = AuthorId(1);
const CHAT: AuthorId = AuthorId(2);

/// Gives `rule` the parts in which the changes of `chosen` are chosen. Each file is its path, its committed text, its
/// text after the neighbour's edit and after the chat's.
fn with_parts<'a, T>(
    files: &[[&'a str; 4]],
    chosen: AuthorId,
    rule: impl FnOnce(&mut [Part], &dyn Fn(&str) -> bool) -> T,
) -> T {
    let weave_of = |[_, base, theirs, both]: &[&'a str; 4]| {
        let first = Weave::clean(base.as_bytes()).edited(theirs.as_bytes(), NEIGHBOUR);
        let second = first.apply(both.as_bytes(), Owner::reported(CHAT), &[]);
        assert!(second.damage.is_empty(), "{both}");
        second.weave.refined()
    };
    let weaves = Vec::from_iter(files.iter().map(weave_of));
    let paths = Vec::from_iter(
        files
            .iter()
            .map(|[name, ..]| RepoPath::parse(name).unwrap()),
    );
    let (lenders, mut parts) = (BTreeSet::from([NEIGHBOUR, CHAT]), Vec::new());
    for (([_, base, theirs, _], weave), path) in files.iter().zip(&weaves).zip(&paths) {
        let mut part = Part::new(path, weave.select(|author| author == chosen), &lenders);
        let maker = if theirs.is_empty() { CHAT } else { NEIGHBOUR };
        part.maker = (base.is_empty() && !part.has_chosen()).then_some(maker);
        parts.push(part);
    }
    let has_word = |text: &str, word: &str| {
        text.split(|c: char| !c.is_alphanumeric() && c != '_')
            .any(|one| one == word)
    };
    rule(&mut parts, &|word| {
        files.iter().any(|file| has_word(file[1], word))
    })
}

fn view_of(files: &[[&str; 4]], author: AuthorId) -> (String, Vec<String>) {
    with_parts(files, author, |parts, is_committed| {
        let name = |need: Need| match need.what {
            Needed::Definition { name } | Needed::Removal { name } => name,
            Needed::File => files[need.found_in][0].to_owned(),
            other => format!("{other:?}"),
        };
        let needs = BTreeSet::from_iter(complete(parts, is_committed).0.into_iter().map(name));
        (
            String::from_utf8(parts.last().unwrap().selection.content()).unwrap(),
            Vec::from_iter(needs),
        )
    })
}

/// The chat's view of the last file, and the names of what it needs.
fn view(files: &[[&str; 4]]) -> (String, Vec<String>) {
    view_of(files, CHAT)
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
        let theirs = [theirs[0], "\n", &format!("\n{}", theirs[1])];
        view(&[
            [theirs[0], theirs[1], theirs[2], theirs[2]],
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
fn a_word_or_a_path_that_exists_only_through_a_neighbour_is_a_need_in_any_language() {
    // The neighbour's file before and after, the chat's new file, and what that needs.
    let cases = [
        (
            ["Tax.java", "\n", "\nclass Tax {}\n"],
            ["Cart.java", "class Cart { Tax tax = new Tax(); }\n"],
            "Tax",
        ),
        (
            ["vat.rb", "\n", "\nRATE = 21\n"],
            ["cart.rb", "puts RATE\n"],
            "RATE",
        ),
        (
            [
                "o.py",
                "class O:\n    id: int\n",
                "class O:\n    id: int\n    rebate: int\n",
            ],
            ["a.py", "def f(o):\n    return o.rebate\n"],
            "rebate",
        ),
        (
            [
                "o.rs",
                "struct O {\n    id: u8,\n}\n",
                "struct O {\n    id: u8,\n    rebate: u8,\n}\n",
            ],
            ["a.rs", "fn f() -> O { O { id: 1, rebate: 2 } }\n"],
            "rebate",
        ),
        (
            [
                "p.py",
                "def pay(a):\n    pass\n",
                "def pay(a, b=1):\n    pass\n",
            ],
            ["a.py", "from p import pay\npay(1, 2)\n"],
            "pay",
        ),
        (
            ["ui/Button.jsx", "", "export default 1\n"],
            ["app.js", "import B from './ui/Button';\n"],
            "ui/Button.jsx",
        ),
        (
            ["ui/app.css", "", "a {}\n"],
            ["ui/app.js", "import './app.css';\n"],
            "ui/app.css",
        ),
        (
            ["app.css", "a {}\n", "a {}\n.sale-tag {}\n"],
            ["a.jsx", "const a = <b className=\"sale-tag\" />;\n"],
            "sale-tag",
        ),
        (
            ["shop/rates.py", "", "x = 1\n"],
            ["a.py", "import shop.rates\n"],
            "shop/rates.py",
        ),
        (
            ["docs/tax.md", "", "Tax\n"],
            ["README.md", "See [tax](docs/tax.md).\n"],
            "docs/tax.md",
        ),
        (
            [
                "package.json",
                "{\n\"dependencies\": {\n}\n}\n",
                "{\n\"dependencies\": {\n\"left-pad\": \"1\"\n}\n}\n",
            ],
            ["a.js", "import pad from 'left-pad';\n"],
            "left-pad",
        ),
    ];
    for ([theirs, base, changed], [own, text], needed) in cases {
        assert_eq!(
            view(&[[theirs, base, changed, changed], [own, "", "", text]]).1,
            [needed],
            "{text}"
        );
    }
}

#[test]
fn a_local_is_a_need_only_in_its_own_function() {
    let [base, theirs] = ["", "    rate = 2\n"]
        .map(|line| format!("def f():\n{line}    a()\n\ndef g(rate):\n    z()\n"));
    assert_eq!(
        view(&[[
            "a.py",
            &base,
            &theirs,
            &theirs.replace("a()\n", "a()\n    b(rate)\n")
        ]])
        .1,
        ["rate"]
    );
    assert_eq!(
        view(&[[
            "a.py",
            &base,
            &theirs,
            &theirs.replace("z()\n", "z()\n    b(rate)\n")
        ]])
        .1,
        [""; 0]
    );
}

#[test]
fn a_removal_needs_that_of_the_last_use() {
    let texts = [
        "def old():\n    pass\n\nx = 1\n\nold()\n",
        "def old():\n    pass\n\nx = 1\n",
        "x = 1\n",
    ];
    assert_eq!(view(&[["a.py", texts[0], texts[1], texts[2]]]).1, ["old"]);
}

#[test]
fn lines_that_would_stand_elsewhere_are_a_need_and_the_earlier_ones_have_none() {
    let cases = [
        [
            "a.py",
            "x = 1\n",
            "x = 1\ndef f():\n    a()\n",
            "x = 1\ndef f():\n    a()\n    b()\n",
        ],
        ["a.md", "x\n", "x\nOne.\n", "x\nOne. Two.\n"],
        [
            "a.yml",
            "a:\n  x: 1\n",
            "a:\n  x: 1\nb:\n  y: 1\n",
            "a:\n  x: 1\nb:\n  y: 1\n  z: 1\n",
        ],
        [
            "a.c",
            "int f() {\n  a();\n}\n",
            "int f() {\n  a();\n  if (x) {\n    b();\n  }\n}\n",
            "int f() {\n  a();\n  if (x) {\n    b();\n    c();\n  }\n}\n",
        ],
        [
            "a.py",
            "def f():\n    return a()\n",
            "def f():\n    log(a())\n    return 1\n",
            "def f():\n    log(a())\n    b()\n    return 1\n",
        ],
        [
            "a.json",
            "{\n}\n",
            "{\n\"b\": 1\n}\n",
            "{\n\"a\": 1,\n\"b\": 1\n}\n",
        ],
        ["a.js", "f(a);\n", "f(g(a));\n", "f(g(a, b));\n"],
        [
            "a.py",
            "def f():\n    pass\n",
            "def e():\n    pass\n\ndef f():\n    pass\n",
            "@cached\ndef e():\n    pass\n\ndef f():\n    pass\n",
        ],
    ];
    for case in cases {
        assert_eq!(view(&[case]).1.len(), 1, "{case:?}");
        assert_eq!(view_of(&[case], NEIGHBOUR), (case[2].into(), Vec::new()));
    }
}

#[test]
fn layout_commas_and_headings_come_along_and_nothing_else_does() {
    // The path, the committed text, the text after each of the two, and the second's view.
    let cases = [
        [
            "a.py",
            "def f(a):\n    pass\n",
            "def f(\n    a,\n    b=0,\n):\n    pass\n",
            "def f(\n    a,\n    b=0,\n    c=0,\n):\n    pass\n",
            "def f(\n    a,\n    c=0,\n):\n    pass\n",
        ],
        [
            "a.json",
            "[\n1\n]\n",
            "[\n1,\n2\n]\n",
            "[\n1,\n2,\n3\n]\n",
            "[\n1,\n3\n]\n",
        ],
        [
            "a.md",
            "# Log\n\n## 1.0\n",
            "# Log\n\n## Next\n\n- b\n\n## 1.0\n",
            "# Log\n\n## Next\n\n- b\n- c\n\n## 1.0\n",
            "# Log\n\n## Next\n\n- c\n## 1.0\n",
        ],
        [
            "a.toml",
            "[a]\nx = 1\n",
            "[a]\nx = 1\n\n[b]\ny = 1\n",
            "[a]\nx = 1\n\n[b]\ny = 1\nz = 1\n",
            "[a]\nx = 1\n\n[b]\nz = 1\n",
        ],
        [
            "A.java",
            "class A {\n}\n",
            "import a.Tax;\nclass A {\n}\n",
            "import a.Tax;\nclass A {\n  Tax t;\n}\n",
            "import a.Tax;\nclass A {\n  Tax t;\n}\n",
        ],
        [
            "a.py",
            "def f():\n    a()\n    z()\n",
            "def g():\n    a()\n    z()\n",
            "def g():\n    a()\n    b()\n    z()\n",
            "def f():\n    a()\n    b()\n    z()\n",
        ],
    ];
    for [path, base, theirs, both, own] in cases {
        assert_eq!(
            view(&[[path, base, theirs, both]]),
            (own.into(), Vec::new())
        );
    }
}

#[test]
fn a_discard_keeps_the_definitions_that_are_needed_with_their_callers_and_no_others() {
    let base = "def pay(a):\n    return a\n\ndef buy():\n    return pay(1)\n";
    let kept = "def rate():\n    return 2\n\ndef pay(a, b):\n    return a * b * rate()\n\ndef buy():\n    return pay(1, 1)\n";
    let theirs = format!("{kept}\ndef spare():\n    pass\n");
    let files = [
        ["b.py", "", "", "from a import pay\npay(2, 3)\n"],
        ["a.py", base, &theirs, &theirs],
    ];
    let rest = with_parts(&files, CHAT, |parts, is_committed| {
        keep_needed(parts, is_committed);
        parts[1].selection.content()
    });
    assert_eq!(String::from_utf8(rest).unwrap().trim_end(), kept.trim_end());
}

#[test]
fn any_texts_can_be_asked_about_and_a_refined_weave_keeps_them_whole() {
    let mut random = fastrand::Rng::with_seed(5);
    let parts = "a|bb|if |return |import |def |@|(|)|{|}|[|]|,|, |.|:|=|;|\"|'|`|# |//|-|\n|\n|\n    |\r\n| |é|\u{feff}";
    let parts = Vec::from_iter(parts.split('|'));
    let authors = BTreeSet::from([NEIGHBOUR, CHAT]);
    for round in 0..1500 {
        let mut changed = |text: &[u8], most: usize| {
            let at = random.usize(..=text.len());
            let end = text.len().min(at + random.usize(..3) * random.usize(..4));
            let new = String::from_iter(
                (0..random.usize(..most)).map(|_| parts[random.usize(..parts.len())]),
            );
            [&text[..at], new.as_bytes(), &text[end..]].concat()
        };
        let base = changed(b"", 30);
        let first = changed(&base, 12);
        let both = changed(&first, 12);
        let weave = Weave::clean(&base)
            .edited(&first, NEIGHBOUR)
            .edited(&both, CHAT)
            .refined();
        assert_eq!(
            [false, true].map(|all| weave.select(|_| all).content()),
            [&base[..], &both]
        );
        let path = RepoPath::parse(
            ["a.py", "a.js", "a.md", "a.json", "a.rb", "a.java", "a.toml"][round % 7],
        )
        .unwrap();
        for own in [NEIGHBOUR, CHAT] {
            let part = || Part::new(&path, weave.select(|author| author == own), &authors);
            complete(&mut [part()], &|_| false);
            keep_needed(&mut [part()], &|_| false);
        }
    }
}

#[test]
fn an_old_declaration_that_another_has_opened_up_and_a_body_that_another_wrote_are_needs() {
    let cases = [
        [
            "a.js",
            "function f() {\n  a();\n}\n",
            "async function f() {\n  a();\n}\n",
            "async function f() {\n  a();\n  await b();\n}\n",
        ],
        [
            "a.rs",
            "fn f() {\n    let v = a();\n    z();\n}\n",
            "fn f() {\n    let mut v = a();\n    z();\n}\n",
            "fn f() {\n    let mut v = a();\n    z();\n    v.pop();\n}\n",
        ],
        [
            "a.py",
            "a()\nz()\n",
            "a()\nb()\nz()\n",
            "a()\nif x:\n    b()\nz()\n",
        ],
        [
            "a.py",
            "a()\nz()\n",
            "if x:\n    a()\nz()\n",
            "if x:\n    a()\n    b()\nz()\n",
        ],
        [
            "A.java",
            "class A {\n  int f(int n) {\n  }\n  int g() {\n    a();\n  }\n}\n",
            "class A {\n  int f(int n) {\n  }\n  int g() {\n    int n = 1;\n    a();\n  }\n}\n",
            "class A {\n  int f(int n) {\n  }\n  int g() {\n    int n = 1;\n    a();\n    b(n);\n  }\n}\n",
        ],
    ];
    for case in cases {
        assert_eq!(view(&[case]).1.len(), 1, "{case:?}");
    }
    let opened = "pub fn rate() {}\n";
    assert_eq!(
        view(&[
            ["u.rs", "fn rate() {}\n", opened, opened],
            ["a.rs", "", "", "fn f() { u::rate() }\n"]
        ])
        .1,
        ["rate"]
    );
}

#[test]
fn a_word_that_two_chats_happen_to_share_is_no_need() {
    let cases = [
        [
            ["A.java", "class A {\n  int f(int item) {\n  }\n}\n"],
            [
                "B.java",
                "class B {\n  void g() {\n    all(item -> item.go());\n  }\n}\n",
            ],
        ],
        [
            ["a.py", "def build():\n    return sorted(x)\n"],
            ["Dockerfile", "RUN npm run build\n"],
        ],
        [
            ["a.py", "def build():\n    return sorted(x)\n"],
            ["b.py", "build = sorted(y)\n"],
        ],
        [
            ["ci.yml", "job:\n  timeout: 3\n"],
            ["b.py", "run(timeout=3)\n"],
        ],
    ];
    for [[theirs, text], [own, own_text]] in cases {
        assert_eq!(
            view(&[[theirs, "", text, text], [own, "", "", own_text]]).1,
            [""; 0],
            "{own_text}"
        );
    }
}

#[test]
fn a_name_is_needed_however_its_language_spells_and_declares_it() {
    let property = "class U\n{\n    public string Email { get; set; }\n}\n";
    for [theirs, base, text, own, own_text, needed] in [
        [
            "Cargo.toml",
            "[dependencies]\n",
            "[dependencies]\nasync-trait = \"1\"\n",
            "a.rs",
            "use async_trait::async_trait;\n",
            "async-trait",
        ],
        [
            "U.cs",
            "class U\n{\n}\n",
            property,
            "V.cs",
            "class V\n{\n    string G(U u) => u.Email;\n}\n",
            "Email",
        ],
        [
            "v.tf",
            "\n",
            "\nvariable \"bucket\" {\n}\n",
            "m.tf",
            "locals {\n  a = var.bucket\n}\n",
            "bucket",
        ],
        [
            "s.prisma",
            "model User {\n}\n",
            "model User {\n  avatarUrl String?\n}\n",
            "a.ts",
            "show(user.avatarUrl);\n",
            "avatarUrl",
        ],
        [
            "m/0002_tax.py",
            "",
            "x = 1\n",
            "m/0003_tip.py",
            "after = [('app', '0002_tax')]\n",
            "m/0002_tax.py",
        ],
        [
            "m/3f2a9c1b_tax.py",
            "",
            "revision = '3f2a9c1b'\n",
            "m/tip.py",
            "down_revision = '3f2a9c1b'\n",
            "m/3f2a9c1b_tax.py",
        ],
    ] {
        assert_eq!(
            view(&[[theirs, base, text, text], [own, "", "", own_text]]).1,
            [needed]
        );
    }
    let tops = [
        "<script>\n</script>",
        "<script>\nimport Badge from './Badge.vue'\n</script>",
    ];
    assert_eq!(imports_taken("App.vue", tops, "<Badge />\n"), tops[1]);
}

#[test]
fn only_the_name_that_an_export_gives_is_needed() {
    let base = "export { default as en } from './en.js';\n";
    let theirs = format!("{base}export {{ default as ro }} from './ro.js';\n");
    let needs = |own| view(&[["index.ts", base, &theirs, &theirs], ["el.ts", "", "", own]]).1;
    assert_eq!(
        needs("export default function () { return 1 as Size; }\n"),
        [""; 0]
    );
    assert_eq!(needs("locales.ro();\n"), ["ro"]);
}
