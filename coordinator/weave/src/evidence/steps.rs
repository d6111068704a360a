//! A command line as the programs that it runs, in their order. It is read roughly, since it serves only as evidence.

/// One program with its arguments.
#[derive(Debug, Default, PartialEq)]
pub struct Step {
    /// Without their quotes. A redirection's sign is a word of its own.
    pub words: Vec<String>,
    /// Its heredoc.
    pub input: String,
}

/// Words that come before the program's own.
const LEADING: [&str; 16] = [
    "do", "then", "else", "if", "while", "{", "!", "sudo", "env", "time", "timeout", "nice",
    "command", "xargs", "npx", "exec",
];

impl Step {
    /// The program's name without its folder, and its arguments.
    pub fn program(&self) -> (&str, &[String]) {
        let is_leading = |word: &&String| {
            LEADING.contains(&word.as_str())
                || word.contains('=')
                || word.starts_with(|c: char| c == '-' || c.is_ascii_digit())
        };
        match self.words[self.words.iter().take_while(is_leading).count()..].split_first() {
            Some((program, args)) => (program.rsplit('/').next().unwrap_or_default(), args),
            None => ("", &[]),
        }
    }

    pub fn has(&self, word: &str) -> bool {
        self.words.iter().any(|own| own == word)
    }

    /// Whether it sends output to a file.
    pub fn redirects(&self) -> bool {
        self.words
            .windows(2)
            .any(|pair| pair[0] == ">" && !pair[1].starts_with("/dev/"))
    }
}

pub fn steps(mut rest: &str) -> Vec<Step> {
    let mut steps = vec![Step::default()];
    // The steps whose heredocs begin on the next line, each with the word that ends it.
    let mut waiting: Vec<(usize, String)> = Vec::new();
    while let Some(c) = rest.chars().next() {
        let at = steps.len() - 1;
        if let Some(after) = ["\\\n", ">&1", ">&2", "<<<"]
            .iter()
            .find_map(|sign| rest.strip_prefix(sign))
        {
            rest = after;
        } else if let Some(after) = rest.strip_prefix("<<") {
            let (end, after) = word(after.trim_start_matches(['-', ' ']));
            waiting.push((at, end));
            rest = after;
        } else if c == '#' {
            rest = &rest[rest.find('\n').unwrap_or(rest.len())..];
        } else if ends_word(c) {
            rest = &rest[c.len_utf8()..];
            match c {
                '>' | '<' => steps[at].words.push(c.into()),
                ';' | '&' | '|' | '(' | ')' | '\n' if !steps[at].words.is_empty() => {
                    steps.push(Step::default())
                }
                _ => {}
            }
            for (reader, end) in waiting.extract_if(.., |_| c == '\n') {
                let lines = rest
                    .split_inclusive('\n')
                    .take_while(|line| line.trim() != end);
                steps[reader].input = lines.collect();
                rest = &rest[steps[reader].input.len()..];
                rest = rest.split_once('\n').map_or("", |(_, after)| after);
            }
        } else {
            let (text, after) = word(rest);
            steps[at].words.push(text);
            rest = after;
        }
    }
    steps.retain(|step| !step.words.is_empty());
    steps
}

fn ends_word(c: char) -> bool {
    c.is_whitespace() || ";&|()<>".contains(c)
}

/// The word that `text` begins with, and what follows it.
fn word(text: &str) -> (String, &str) {
    let (mut word, mut quote, mut chars) = (String::new(), None, text.char_indices());
    while let Some((at, c)) = chars.next() {
        match (quote, c) {
            (Some(open), _) if c == open => quote = None,
            (None | Some('"'), '\\') => word.extend(chars.next().map(|(_, escaped)| escaped)),
            (None, '\'' | '"') => quote = Some(c),
            (None, _) if ends_word(c) => return (word, &text[at..]),
            _ => word.push(c),
        }
    }
    (word, "")
}

#[test]
fn quotes_and_heredocs_hold_no_steps() {
    let found =
        steps("cd a && cat <<'E' > \"b c\" # note\nnpm add x\nE\nCI=1 npx jest 'a; b' 2>&1 | tail");
    let programs: Vec<&str> = found.iter().map(|step| step.program().0).collect();
    assert_eq!(programs, ["cd", "cat", "jest", "tail"]);
    assert_eq!(
        (
            found[1].input.as_str(),
            found[1].redirects(),
            found[2].redirects()
        ),
        ("npm add x\n", true, false)
    );
}
