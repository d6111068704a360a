//! Telling that a command line only reads. This runs in every shell hook, so it scans the text and builds no tree.

/// A longer command is not worth the scan.
const COMMAND_BYTES: usize = 16 << 10;

/// Programs that change no file, whatever their arguments.
const READERS: [&str; 29] = [
    "ls", "cat", "head", "tail", "wc", "grep", "egrep", "fgrep", "pwd", "echo", "stat", "diff",
    "cmp", "cd", "true", "false", "which", "basename", "dirname", "realpath", "readlink", "du",
    "df", "nl", "cut", "tr", "tac", "jq", "od",
];

const GIT_READERS: [&str; 16] = [
    "log",
    "status",
    "diff",
    "show",
    "blame",
    "grep",
    "ls-files",
    "ls-tree",
    "rev-parse",
    "rev-list",
    "cat-file",
    "describe",
    "shortlog",
    "merge-base",
    "for-each-ref",
    "show-ref",
];

/// These write only what jkz has planned and so knows the owners of. A person's edit while they run stays the person's.
const JKZ_READERS: [&str; 22] = [
    "own",
    "why",
    "commit",
    "pr",
    "check",
    "diff",
    "who",
    "list",
    "status",
    "discard",
    "park",
    "unpark",
    "undo",
    "recover",
    "restore",
    "pull",
    "checkpoint",
    "save",
    "load",
    "quit",
    "share",
    "log",
];

/// True if `command` plainly changes no file. False whenever that is not certain.
pub fn reads_only(command: &str) -> bool {
    command.len() <= COMMAND_BYTES
        && split(command).is_some_and(|commands| commands.iter().all(Simple::reads_only))
}

/// One program with its arguments, their quotes taken off.
#[derive(Default)]
struct Simple {
    words: Vec<String>,
    /// A word holds a variable, which could turn into any option.
    has_variable: bool,
}

/// The commands of a pipeline or a list. None for any other syntax, and for a redirection that may write a file.
fn split(mut rest: &str) -> Option<Vec<Simple>> {
    let mut commands = vec![Simple::default()];
    loop {
        rest = rest.trim_start_matches([' ', '\t']);
        if rest.is_empty() {
            return Some(commands);
        }
        if let Some(after) = strip_any(rest, &["&&", "||", "|", ";", "\n"]) {
            commands.push(Simple::default());
            rest = after;
        } else if let Some(after) = rest
            .strip_prefix("\\\n")
            .or_else(|| harmless_redirection(rest))
        {
            rest = after;
        } else {
            rest = commands.last_mut()?.take_word(rest)?;
        }
    }
}

fn strip_any<'a>(text: &'a str, starts: &[&str]) -> Option<&'a str> {
    starts.iter().find_map(|start| text.strip_prefix(start))
}

fn ends_word(c: char) -> bool {
    matches!(c, ' ' | '\t' | '\n' | ';' | '|' | '&')
}

/// What follows a redirection to `/dev/null` or from one output to the other, if `text` begins with one.
fn harmless_redirection(text: &str) -> Option<&str> {
    let target = strip_any(text, &[">", "1>", "2>", "&>"])?;
    let after = strip_any(target, &["&1", "&2"])
        .or_else(|| target.trim_start_matches(' ').strip_prefix("/dev/null"))?;
    after.chars().next().is_none_or(ends_word).then_some(after)
}

impl Simple {
    /// Adds the word that `text` begins with, and returns what follows. None if it is more than a plain word.
    fn take_word<'a>(&mut self, text: &'a str) -> Option<&'a str> {
        let mut word = String::new();
        let mut quote = None;
        let mut end = text.len();
        let mut chars = text.char_indices().peekable();
        while let Some((at, c)) = chars.next() {
            match (quote, c) {
                (Some(open), _) if c == open => quote = None,
                (Some('\''), _) => word.push(c),
                (_, '`') => return None,
                (_, '$') => {
                    let next = chars.peek().map_or(' ', |&(_, next)| next);
                    let is_variable = next.is_ascii_alphanumeric() || matches!(next, '_' | '?');
                    let is_literal = next == ' ' || quote == Some(next);
                    if !is_variable && !is_literal {
                        return None;
                    }
                    self.has_variable |= is_variable;
                    word.push(c);
                }
                (_, '\\') => match chars.next()? {
                    (_, '\n') => return None,
                    (_, escaped) if quote.is_none() || "$`\"\\".contains(escaped) => {
                        word.push(escaped)
                    }
                    (_, other) => word.extend([c, other]),
                },
                (Some(_), _) => word.push(c),
                (None, '\'' | '"') => quote = Some(c),
                (None, '<' | '>' | '(' | ')' | '{' | '}' | '#' | '!') => return None,
                (None, _) if ends_word(c) => {
                    end = at;
                    break;
                }
                (None, _) => word.push(c),
            }
        }
        // A word of no length is a lone `&`, which leaves a command running.
        if quote.is_some() || end == 0 {
            return None;
        }
        self.words.push(word);
        Some(&text[end..])
    }

    fn reads_only(&self) -> bool {
        let words: Vec<&str> = self.words.iter().map(String::as_str).collect();
        let Some((&program, args)) = words.split_first() else {
            return true;
        };
        match program {
            _ if READERS.contains(&program) => true,
            _ if self.has_variable => false,
            "find" => !any_starts(args, &["-delete", "-exec", "-ok", "-fprint", "-fls"]),
            "rg" => !any_starts(args, &["--pre", "--hostname-bin"]),
            "sort" => !any_starts(args, &["--o", "--co"]) && !has_short_option(args, 'o'),
            // Its second operand is a file to write.
            "uniq" => args
                .iter()
                .all(|arg| matches!(*arg, "-c" | "-d" | "-u" | "-i")),
            "sed" => sed_only_prints(args),
            "git" => git_only_reads(args),
            "jkz" => args
                .iter()
                .find(|arg| **arg != "--json")
                .is_some_and(|name| JKZ_READERS.contains(name)),
            _ => false,
        }
    }
}

fn any_starts(args: &[&str], starts: &[&str]) -> bool {
    args.iter().any(|arg| strip_any(arg, starts).is_some())
}

fn has_short_option(args: &[&str], letter: char) -> bool {
    args.iter()
        .any(|arg| arg.starts_with('-') && !arg.starts_with("--") && arg.contains(letter))
}

/// `sed -n SCRIPT FILES`, where the script has nothing but addresses and `p`.
fn sed_only_prints(args: &[&str]) -> bool {
    let ["-n", script, files @ ..] = args else {
        return false;
    };
    let mut in_pattern = false;
    let mut chars = script.chars();
    while let Some(c) = chars.next() {
        match c {
            '/' => in_pattern = !in_pattern,
            '\\' if in_pattern => drop(chars.next()),
            _ if in_pattern || c.is_ascii_digit() || ",$+~;p ".contains(c) => {}
            _ => return false,
        }
    }
    !in_pattern && !any_starts(files, &["-"])
}

fn git_only_reads(args: &[&str]) -> bool {
    match args {
        ["-C", _, rest @ ..] | ["--no-pager" | "-P", rest @ ..] => git_only_reads(rest),
        ["branch", options @ ..] => options
            .iter()
            .all(|option| matches!(*option, "--show-current" | "-a" | "-r" | "-v" | "-vv")),
        ["stash" | "worktree", "list"] | ["remote"] | ["remote", "-v"] => true,
        // `--output` writes a file; `--ext-diff`, `--open-files-in-pager` and `-O` run a program. Git takes abbreviations.
        [name, rest @ ..] => {
            GIT_READERS.contains(name)
                && !any_starts(rest, &["--ou", "--op", "--ext-"])
                && !has_short_option(rest, 'O')
        }
        [] => false,
    }
}

#[cfg(test)]
mod tests {
    use super::reads_only;

    #[test]
    fn commands_that_plainly_read() {
        for command in [
            "ls",
            "ls -la src/*.rs ~/notes",
            "cd src && cat a.py | head -20; wc -l b.py\npwd",
            "grep -rn 'rm -rf > x; $(y)' . || echo \"none; > here\"",
            "grep \"end$\" \"a\\\"b\" c\\ d",
            "rg -n foo --type rust 2>/dev/null | sort -rn | uniq -c",
            "ls missing > /dev/null 2>&1 && echo $HOME $?",
            "ls &>/dev/null; echo oops >&2",
            "find . -name '*.py' -not -path './.git/*' \\( -newer a \\)",
            "sed -n '10,20p;$p' a.py",
            "sed -n '/^fn write/,/^}/p' a.rs",
            "git status --short && git -C sub --no-pager log --oneline -5 \\\n  -- src",
            "git diff HEAD~1 --stat; git branch --show-current; git stash list",
            "stat é.txt",
        ] {
            assert!(reads_only(command), "{command}");
        }
    }

    #[test]
    fn commands_that_write_or_might() {
        for command in [
            "cargo test",
            "./ls",
            "ls; rm a",
            "ls\nrm a",
            "ls | xargs rm",
            "cat a | tee b",
            "echo x > a",
            "echo x>a",
            "echo x >> a",
            "ls 2>errors",
            "ls >&2a",
            "ls >/dev/null.txt",
            "ls >/dev/null>a",
            "ls &> a",
            "cat <<EOF\nx\nEOF",
            "diff <(make) a",
            "echo $(rm a)",
            "echo \"$(rm a)\"",
            "echo \"`rm a`\"",
            "echo ${x@P}",
            "echo $'\\'' ; rm a ; echo '",
            "echo \\' ; rm a ; echo \\'",
            "ls # it's\nrm a # it's",
            "echo 'open",
            "tail -f log &",
            "ls |& cat",
            "(ls)",
            "PAGER=tee git log",
            "$cat a",
            "find . -delete",
            "find . '-del'ete",
            "find . -{delete,print}",
            "find . $ACTION",
            "find . -exec rm '{}' +",
            "find . -fprint list",
            "rg --pre ./unpack x",
            "sort -ro a a",
            "sort --output=a a",
            "uniq a b",
            "sed -i s/a/b/ f",
            "sed -n -i 1p f",
            "sed -n 1p f -i",
            "sed -n '1w out' f",
            "sed -n '/a/e make' f",
            "sed -n 's/a/b/w out' f",
            "git",
            "git stash",
            "git checkout .",
            "git branch -D old",
            "git branch new",
            "git st",
            "git -c core.pager=tee log",
            "git diff --output=a",
            "git grep -nOvim x",
        ] {
            assert!(!reads_only(command), "{command}");
        }
    }
}
