//! Path patterns: `*` and `?` within a name, `**` across folders, `{a,b}` for choices. A folder covers all under it.

/// Whether some path lies in both patterns. A plain path is a pattern too.
pub fn overlap(one: &str, other: &str) -> bool {
    choices(one).iter().any(|one| choices(other).iter().any(|other| names_meet(&names(one), &names(other))))
}

/// Whether `pattern` covers the file at `path`.
pub fn covers(pattern: &str, path: &str) -> bool {
    let path: Vec<&str> = path.split('/').collect();
    choices(pattern).iter().any(|pattern| names_meet(&names(pattern), &path))
}

/// The pattern's names. One that does not end in a file's extension may be a folder.
fn names(pattern: &str) -> Vec<&str> {
    let mut names: Vec<&str> = pattern.split('/').filter(|name| !name.is_empty()).collect();
    if names.last().is_none_or(|last| {
        !last.contains(['*', '?']) && !last.trim_start_matches('.').contains('.') || pattern.ends_with('/')
    }) {
        names.push("**");
    }
    names
}

fn names_meet(one: &[&str], other: &[&str]) -> bool {
    let letters = |name: &str| name.chars().collect::<Vec<char>>();
    let same =
        |a: &&str, b: &&str| meet(&letters(a), &letters(b), |&c| c == '*', |a, b| a == b || *a == '?' || *b == '?');
    meet(one, other, |name| *name == "**", same)
}

/// Whether two sequences can spell the same thing, where a wild item stands for any run of items.
fn meet<T>(one: &[T], other: &[T], wild: impl Fn(&T) -> bool, same: impl Fn(&T, &T) -> bool) -> bool {
    let mut reached = vec![vec![false; other.len() + 2]; one.len() + 2];
    reached[0][0] = true;
    for (i, j) in (0..=one.len()).flat_map(|i| (0..=other.len()).map(move |j| (i, j))) {
        match (one.get(i), other.get(j)) {
            _ if !reached[i][j] => {}
            (a, b) if a.is_some_and(&wild) || b.is_some_and(&wild) => {
                (reached[i + 1][j], reached[i][j + 1]) = (true, true)
            }
            (Some(a), Some(b)) if same(a, b) => reached[i + 1][j + 1] = true,
            _ => {}
        }
    }
    reached[one.len()][other.len()]
}

/// The pattern with its braces spelled out, up to 32 ways.
fn choices(pattern: &str) -> Vec<String> {
    let (mut done, mut open) = (Vec::new(), vec![pattern.to_owned()]);
    while let Some(pattern) = open.pop().filter(|_| done.len() < 32) {
        let parts = pattern.split_once('}').and_then(|(front, tail)| Some((front.rsplit_once('{')?, tail)));
        match parts.filter(|((_, options), _)| options.contains(',')) {
            Some(((head, options), tail)) => {
                open.extend(options.split(',').map(|option| format!("{head}{option}{tail}")))
            }
            None => done.push(pattern),
        }
    }
    done
}

#[test]
fn patterns_overlap_only_where_a_path_could_lie_in_both() {
    for (one, other) in
        [("src/auth/**", "src/auth/login.rs"), ("src", "src/a/*.rs"), ("**/*.sql", "db/**"), ("a/{b,c}.rs", "a/c.*")]
    {
        assert!(overlap(one, other) && overlap(other, one), "{one} {other}");
    }
    for (one, other) in
        [("src/auth/**", "src/authors.rs"), ("**/*.rs", "**/*.md"), ("src/*.rs", "src/a/b.rs"), ("[id].ts", "i.ts")]
    {
        assert!(!overlap(one, other) && !overlap(other, one), "{one} {other}");
    }
    assert!(covers("src/auth", "src/auth/deep/x.rs") && !covers("**/*.rs", "Makefile"));
}
