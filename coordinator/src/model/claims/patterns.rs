//! Path patterns: `*` and `?` within a name, `**` across folders, `{a,b}` for choices. A folder covers all under it.

use jkz_proto::RepoPath;

/// A claimed pattern. A plain path is a pattern too.
#[derive(Clone, Copy)]
pub struct Pattern<'a> {
    pub text: &'a str,
    /// Whether a folder of this very name exists, whatever the name looks like.
    pub is_folder: bool,
}

impl Pattern<'_> {
    /// Whether some path lies in both.
    pub fn overlaps(self, other: Self) -> bool {
        let meet = |one: &str, two: &str| {
            let (one_names, two_names) = (names(one), names(two));
            names_meet(
                &reach(&one_names, self.is_folder),
                &reach(&two_names, other.is_folder),
            ) || begins(&one_names, &two_names)
                || begins(&two_names, &one_names)
        };
        choices(self.text)
            .iter()
            .any(|one| choices(other.text).iter().any(|two| meet(one, two)))
    }

    pub fn covers(self, path: &RepoPath) -> bool {
        let path = names(path.as_str());
        // A path under a name shows that name to be a folder.
        choices(self.text)
            .iter()
            .any(|pattern| names_meet(&reach(&names(pattern), true), &path))
    }
}

fn names(pattern: &str) -> Vec<&str> {
    pattern.split('/').filter(|name| !name.is_empty()).collect()
}

fn is_wild(name: &str) -> bool {
    name.contains(['*', '?'])
}

/// `names`, and all under them if the last is a folder or has no file's extension.
fn reach<'a>(names: &[&'a str], is_folder: bool) -> Vec<&'a str> {
    let has_extension = |name: &str| name.trim_start_matches('.').contains('.');
    let goes_on = names
        .last()
        .is_none_or(|last| !is_wild(last) && (is_folder || !has_extension(last)));
    names
        .iter()
        .copied()
        .chain(goes_on.then_some("**"))
        .collect()
}

/// Whether `longer` spells out `folder` and goes on under it.
fn begins(folder: &[&str], longer: &[&str]) -> bool {
    longer.starts_with(folder) && !folder.last().is_some_and(|last| is_wild(last))
}

fn names_meet(one: &[&str], other: &[&str]) -> bool {
    let letters = |name: &str| name.chars().collect::<Vec<char>>();
    let same = |a: &&str, b: &&str| {
        meet(
            &letters(a),
            &letters(b),
            |&c| c == '*',
            |a, b| a == b || *a == '?' || *b == '?',
        )
    };
    meet(one, other, |name| *name == "**", same)
}

/// Whether two sequences can spell the same thing, where a wild item stands for any run of items.
fn meet<T>(
    one: &[T],
    other: &[T],
    wild: impl Fn(&T) -> bool,
    same: impl Fn(&T, &T) -> bool,
) -> bool {
    let mut reached = vec![vec![false; other.len() + 2]; one.len() + 2];
    reached[0][0] = true;
    for (i, j) in (0..=one.len()).flat_map(|i| (0..=other.len()).map(move |j| (i, j))) {
        match (one.get(i), other.get(j)) {
            _ if !reached[i][j] => {}
            (a, b) if a.is_some_and(&wild) || b.is_some_and(&wild) => {
                reached[i + 1][j] = true;
                reached[i][j + 1] = true;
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
    while done.len() < 32
        && let Some(pattern) = open.pop()
    {
        let parts = pattern
            .split_once('}')
            .and_then(|(front, tail)| Some((front.rsplit_once('{')?, tail)));
        match parts.filter(|((_, options), _)| options.contains(',')) {
            Some(((head, options), tail)) => open.extend(
                options
                    .split(',')
                    .map(|option| format!("{head}{option}{tail}")),
            ),
            None => done.push(pattern),
        }
    }
    done
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::examples::path;

    fn pattern(text: &str) -> Pattern<'_> {
        Pattern {
            text,
            is_folder: false,
        }
    }

    #[test]
    fn patterns_overlap_only_where_a_path_could_lie_in_both() {
        let overlap = |one, other| pattern(one).overlaps(pattern(other));
        for (one, other) in [
            ("src/auth/**", "src/auth/login.rs"),
            ("src", "src/a/*.rs"),
            ("**/*.sql", "db/**"),
            ("a/{b,c}.rs", "a/c.*"),
            ("v1.2", "v1.2/notes.md"),
        ] {
            assert!(overlap(one, other) && overlap(other, one), "{one} {other}");
        }
        for (one, other) in [
            ("src/auth/**", "src/authors.rs"),
            ("**/*.rs", "**/*.md"),
            ("src/*.rs", "src/a/b.rs"),
            ("[id].ts", "i.ts"),
            ("src/a.rs", "**/*.md"),
        ] {
            assert!(
                !overlap(one, other) && !overlap(other, one),
                "{one} {other}"
            );
        }
        assert!(
            Pattern {
                text: "Shop.Web",
                is_folder: true
            }
            .overlaps(pattern("**/*.cs"))
        );
    }

    #[test]
    fn a_folder_covers_all_under_it_whatever_its_name() {
        assert!(pattern("src/auth").covers(&path("src/auth/deep/x.rs")));
        assert!(pattern("Shop.Web").covers(&path("Shop.Web/a.cs")));
        assert!(!pattern("Shop.Web").covers(&path("Shop.Web.Tests/a.cs")));
        assert!(!pattern("**/*.rs").covers(&path("Makefile")));
    }
}
