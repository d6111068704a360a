//! A command's words as the shell would hand them over, as far as that can be known without running it.

use super::Shell;
use tree_sitter::Node;

#[derive(Clone, Default)]
pub struct Word {
    pub text: String,
    /// False if a part of it is worked out only as the command runs.
    pub known: bool,
    /// Whether the shell will expand a wildcard in it.
    pub glob: bool,
}

impl Word {
    pub fn plain(text: String) -> Self {
        Self { text, known: true, glob: false }
    }

    pub fn unknown() -> Self {
        Self { text: "…".into(), ..Self::default() }
    }

    /// The word as git pathspecs. The shell's `*` stops at a slash, which git's does not.
    pub fn pathspecs(&self) -> Vec<String> {
        match self.glob {
            true => vec![format!(":(glob){}", self.text), format!(":(glob){}/**", self.text.trim_end_matches('/'))],
            false => vec![self.text.clone()],
        }
    }
}

/// Takes the backslash from in front of each character that `escapable` accepts.
fn unescape(text: &str, escapable: impl Fn(char) -> bool) -> String {
    let (mut plain, mut chars) = (String::new(), text.chars().peekable());
    while let Some(c) = chars.next() {
        match chars.next_if(|&next| c == '\\' && escapable(next)) {
            Some('\n') => {}
            escaped => plain.push(escaped.unwrap_or(c)),
        }
    }
    plain
}

impl Shell {
    pub(super) fn word(&self, node: Node, script: &str) -> Word {
        let source = script.get(node.byte_range()).unwrap_or_default();
        let parts = || node.named_children(&mut node.walk()).collect::<Vec<_>>();
        match node.kind() {
            "word" | "number" => {
                let home = source
                    .strip_prefix('~')
                    .filter(|rest| rest.is_empty() || rest.starts_with('/'))
                    .zip(self.variable("HOME"));
                let text = unescape(&home.map_or(source.to_owned(), |(rest, home)| home + rest), |_| true);
                Word { glob: source.contains(['*', '?']) && !source.contains('\\'), known: !source.contains('{'), text }
            }
            "raw_string" => Word::plain(source.trim_matches('\'').to_owned()),
            "string" => {
                let (mut word, mut at) = (Word::plain(String::new()), node.start_byte() + 1);
                let literal = |from: usize, to: usize| {
                    unescape(script.get(from..to).unwrap_or_default(), |c| "$`\"\\\n".contains(c))
                };
                for part in parts().into_iter().filter(|part| part.kind() != "string_content") {
                    let value = self.word(part, script);
                    // The grammar counts the space in front of an expansion as a part of it.
                    let start = part.start_byte()
                        + script.get(part.byte_range()).map_or(0, |text| text.len() - text.trim_start().len());
                    word.text += &(literal(at, start) + &value.text);
                    (word.known, at) = (word.known && value.known, part.end_byte());
                }
                word.text += &literal(at, node.end_byte().saturating_sub(1));
                word
            }
            "command_name" | "concatenation" => parts().into_iter().map(|part| self.word(part, script)).fold(
                Word::plain(String::new()),
                |whole, part| Word {
                    text: whole.text + &part.text,
                    known: whole.known && part.known,
                    glob: whole.glob || part.glob,
                },
            ),
            "command_substitution" if source.contains("git rev-parse --show-toplevel") => super::git::repository(self)
                .map_or_else(Word::unknown, |git| Word::plain(jkz_proto::files::path_text(&git.top))),
            kind => {
                let value =
                    kind.ends_with("expansion").then(|| self.variable(source.trim().trim_matches(['$', '{', '}'])));
                value.flatten().map_or_else(|| Word { text: source.trim().to_owned(), ..Word::default() }, Word::plain)
            }
        }
    }

    fn variable(&self, name: &str) -> Option<String> {
        match name {
            "PWD" => self.dir.as_deref().map(jkz_proto::files::path_text),
            "HOME" | "CLAUDE_PROJECT_DIR" => std::env::var(name).ok(),
            _ => self.variables.get(name).cloned(),
        }
    }
}

/// A command's arguments, sorted the way that getopt would.
#[derive(Default)]
pub struct Arguments {
    options: Vec<(String, Option<Word>)>,
    pub operands: Vec<Word>,
    pub after_dashes: Vec<Word>,
}

impl Arguments {
    /// `valued` are the options that take a value.
    pub fn of(words: &[Word], valued: &[&str]) -> Self {
        let (mut sorted, mut words) = (Self::default(), words.iter());
        while let Some(word) = words.next() {
            let text = word.text.as_str();
            if text == "--" {
                sorted.after_dashes.extend(words.by_ref().cloned());
            } else if text.starts_with("--") {
                let (name, given) =
                    text.split_once('=').map_or((text, None), |(name, value)| (name, Some(Word::plain(value.into()))));
                sorted.options.push((
                    name.into(),
                    given.or_else(|| valued.contains(&name).then(|| words.next().cloned()).flatten()),
                ));
            } else if let Some(letters) = text.strip_prefix('-').filter(|letters| !letters.is_empty()) {
                for (at, letter) in letters.char_indices() {
                    let (name, rest) = (format!("-{letter}"), &letters[at + letter.len_utf8()..]);
                    let takes_value = valued.contains(&name.as_str());
                    let value = takes_value
                        .then(|| if rest.is_empty() { words.next().cloned() } else { Some(Word::plain(rest.into())) });
                    sorted.options.push((name, value.flatten()));
                    if takes_value {
                        break;
                    }
                }
            } else {
                sorted.operands.push(word.clone());
            }
        }
        sorted
    }

    pub fn has(&self, names: &[&str]) -> bool {
        self.options.iter().any(|(name, _)| names.contains(&name.as_str()))
    }

    pub fn value(&self, names: &[&str]) -> Option<&Word> {
        self.options.iter().find(|(name, _)| names.contains(&name.as_str()))?.1.as_ref()
    }

    /// The operands from the `skip`th on, and all behind `--`.
    pub fn paths(&self, skip: usize) -> Vec<Word> {
        let listed_elsewhere = self.has(&["--pathspec-from-file"]).then(Word::unknown);
        self.operands.iter().skip(skip).chain(&self.after_dashes).cloned().chain(listed_elsewhere).collect()
    }
}

/// `word` as one argument of a POSIX shell.
pub fn shell_word(word: &str) -> String {
    if !word.is_empty() && word.chars().all(|c| c.is_alphanumeric() || "/._-+:@,".contains(c)) {
        return word.to_owned();
    }
    format!("'{}'", word.replace('\'', r"'\''"))
}
