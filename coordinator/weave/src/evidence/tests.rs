use super::{Aim, Said, Witness, explain, steps};
use crate::lines::AuthorId;

const CART: &str = "import os\n\ndef total():\n    return 1\n\ndef tax():\n    return 2\n\ndef ship():\n    return 3\n";

/// Each part's author, counted from 1 and 0 for none, with the text after it. A command that begins with `?` does not
/// say what it writes, one with `>` writes another file, and one with `!` formats.
fn parts(old: &str, new: &str, commands: &[&str]) -> Vec<(u32, String)> {
    let said: Vec<Said> = commands
        .iter()
        .map(|command| Said::of(command, &steps(command.trim_start_matches(['?', '!', '>']))))
        .collect();
    let witness = |at: usize| Witness {
        author: AuthorId(at as u32 + 1),
        said: &said[at],
        aim: match commands[at].chars().next() {
            Some('?' | '!') => Aim::Unknown,
            Some('>') => Aim::Elsewhere,
            _ => Aim::Here,
        },

        is_due: !commands[at].contains("make &&"),
        installs: commands[at].starts_with("npm"),
        overwrites: false,
        formats: commands[at].starts_with('!'),
    };
    let witnesses: Vec<Witness> = (0..commands.len()).map(witness).collect();
    let parts = explain(old.as_bytes(), new.as_bytes(), &witnesses).into_iter();
    parts
        .map(|(text, by)| (by.unwrap_or_default().0, String::from_utf8(text).unwrap()))
        .collect()
}

fn authors(new: &str, commands: &[&str]) -> Vec<u32> {
    let parts = parts(CART, new, commands);
    assert_eq!(parts.last().unwrap().1, new);
    parts.into_iter().map(|(author, _)| author).collect()
}

#[test]
fn a_command_gets_what_it_spells_out_and_not_what_was_typed_meanwhile() {
    let tax = "def tax():\n    return 2\n\n";
    for (command, old, new) in [
        ("sed -i 's/return 1/return 10/' f", "return 1", "return 10"),
        ("sed -i '4s/1/-1/' f", "return 1", "return -1"),
        (r"sed -i -E 's/\btotal\b/sum_up/' f", "total", "sum_up"),
        ("sed -i '/^import/a import re' f", "os\n", "os\nimport re\n"),
        ("sed -i 1d f", "import os\n", ""),
        ("sed -i '6,8d' f", tax, ""),
        ("sed -i '/def tax/,+2d' f", tax, ""),
        ("python3 -c \"s.replace('1\\n', 'é\\n')\"", "1\n", "é\n"),
        (
            "python3 - <<'E'\n# It's short\ns.replace('''total():''', \"total(*):\")\nE",
            "total()",
            "total(*)",
        ),
        (
            "python3 - <<'E'\ns[:s.index('def tax')] + s[s.index('def ship'):]\nE",
            tax,
            "",
        ),
        (
            "node -e 's.replace(/return \\d/, `return price * count`)'",
            "return 1",
            "return price * count",
        ),
        (
            "git apply <<E\n+++ b/f\n@@ -1 +1,2 @@\n import os\n+x\nE",
            "os\n",
            "os\nx\n",
        ),
        (
            "?./add-import 'from math import floor'",
            "os\n",
            "os\nfrom math import floor\n",
        ),
        ("sed -i '2aimport re' f", "os\n\n", "os\n\nimport re\n"),
        ("awk 'NR != 1' f > t && mv t f", "import os\n", ""),
        ("npm add pad", "os\n", "os\n\"pad\": \"^1\",\n"),
        ("!ruff format", "total():", "total( ):"),
        ("!ruff check --fix", "import os\n", ""),
    ] {
        let made = CART.replacen(old, new, 1);
        assert_eq!(authors(&made, &[command]), [1], "{command}");
        let typed = made.replace("return 3", "return 'by hand'");
        assert_eq!(
            parts(CART, &typed, &[command]),
            [(1, made), (0, typed)],
            "{command}"
        );
    }
}

#[test]
fn having_run_is_no_evidence() {
    for command in [
        "?npm run build",
        "!black .",
        "sed -i 's/total/sum/' f",
        "echo x >> f",
        ">sed -i 's/return 2/return 20/' other",
        "make && python3 -c 'f.write(20)'",
        "npm add pad",
    ] {
        for (old, new) in [
            ("return 2", "return 20"),
            ("    return 2\n", ""),
            ("2\n", "2\n    # why\n"),
        ] {
            assert_eq!(
                authors(&CART.replace(old, new), &[command]),
                [0],
                "{command}: {new}"
            );
        }
    }
    assert_eq!(authors(&CART.replace("    ", "\t"), &["?make"]), [0]);
}

#[test]
fn changes_that_touch_go_each_to_its_own_command() {
    let commands = [
        r"python3 -c s.replace('os\n\nimport re\n', 'os\n\nimport re\n\n')",
        "git apply <<E\n+++ b/f\n@@ -1,2 +1,3 @@\n import os\n \n+import re\nE",
    ];
    let first = CART.replace("os\n\n", "os\n\nimport re\n");
    let both = first.replace("re\n", "re\n\n");
    assert_eq!(parts(CART, &both, &commands), [(2, first), (1, both)]);

    let lines = format!("{CART}one = 1\ntyped = 2\nthree = 3\n");
    let appended = parts(CART, &lines, &["echo one = 1 >> f", "echo three = 3 >> f"]);
    assert_eq!(appended[0], (2, format!("{CART}three = 3\n")));
    assert_eq!(appended[1], (1, format!("{CART}one = 1\nthree = 3\n")));
}

#[test]
fn a_line_among_reformatted_ones_is_not_the_formatters() {
    let found = parts(
        "a = 'x'\nb = 'y'\n",
        "a = \"x\"\nc = 1\nb = \"y\"\n",
        &["!black ."],
    );
    assert_eq!(found[0], (1, "a = \"x\"\nb = \"y\"\n".into()));
    assert_eq!(found[1].0, 0);
}

#[test]
fn what_two_commands_both_spell_out_is_neithers() {
    let command = "sed -i 's/return 1/return 10/' f";
    assert_eq!(
        authors(&CART.replace("return 1", "return 10"), &[command, command]),
        [0]
    );
}

#[test]
fn the_parts_of_any_change_end_in_its_text() {
    let mut random = fastrand::Rng::with_seed(1);
    let lines = [
        "a = 1\n",
        "b = 'x'\n",
        "b = \"x\"\n",
        "\n",
        "}\n",
        "import c\n",
        "d\r\n",
        "e",
    ];
    let commands = [
        "sed -i '2d;s/a/b/' f",
        "!fmt",
        "python3 -c \"'d', 'a = 1'\"",
        "echo 'import c' >> f",
    ];
    for _ in 0..3000 {
        let mut text = || -> String {
            (0..random.usize(..8))
                .map(|_| lines[random.usize(..8)])
                .collect()
        };
        let (old, new) = (text(), text());
        let found = parts(&old, &new, &commands[random.usize(..4)..]);
        assert_eq!(found.last().map_or(&old, |(_, text)| text), &new, "{old:?}");
    }
}
