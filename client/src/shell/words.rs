//! A command's words and options.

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
        Self {
            text,
            known: true,
            glob: false,
        }
    }

    pub fn unknown() -> Self {
        Self {
            text: "…".into(),
            ..Self::default()
        }
    }

    /// The word as git pathspecs. The shell's `*` stops at a slash, which git's does not.
    pub fn pathspecs(&self) -> Vec<String> {
        if self.glob {
            vec![
                format!(":(glob){}", self.text),
                format!(":(glob){}/**", self.text.trim_end_matches('/')),
            ]
        } else {
            vec![self.text.clone()]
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

/// The words as one line.
pub fn joined(words: &[Word]) -> String {
    words
        .iter()
        .map(|word| word.text.as_str())
        .collect::<Vec<_>>()
        .join(" ")
}

impl Arguments {
    /// `valued` are the options that take a value.
    pub fn of(words: &[Word], valued: &[&str]) -> Self {
        let mut sorted = Self::default();
        let mut words = words.iter();
        while let Some(word) = words.next() {
            let text = word.text.as_str();
            if text == "--" {
                sorted.after_dashes.extend(words.by_ref().cloned());
            } else if text.starts_with("--") {
                let (name, value) = match text.split_once('=') {
                    Some((name, value)) => (name, Some(Word::plain(value.into()))),
                    None if valued.contains(&text) => (text, words.next().cloned()),
                    None => (text, None),
                };
                sorted.options.push((name.into(), value));
            } else if let Some(letters) =
                text.strip_prefix('-').filter(|letters| !letters.is_empty())
            {
                for (at, letter) in letters.char_indices() {
                    let name = format!("-{letter}");
                    if !valued.contains(&name.as_str()) {
                        sorted.options.push((name, None));
                        continue;
                    }
                    let rest = &letters[at + letter.len_utf8()..];
                    let value = if rest.is_empty() {
                        words.next().cloned()
                    } else {
                        Some(Word::plain(rest.into()))
                    };
                    sorted.options.push((name, value));
                    break;
                }
            } else {
                sorted.operands.push(word.clone());
            }
        }
        sorted
    }

    /// Likewise for git, which takes the start of a long option for the whole. `long` are those that matter here.
    pub fn of_git(words: &[Word], valued: &[&str], long: &str) -> Self {
        let in_full = |word: &Word| {
            let (name, rest) = word
                .text
                .split_at(word.text.find('=').unwrap_or(word.text.len()));
            let mut meant = long
                .split_whitespace()
                .filter(|full| name.len() > 2 && full.starts_with(name));
            match (meant.next(), meant.next()) {
                (Some(full), None) => Word {
                    text: format!("{full}{rest}"),
                    ..word.clone()
                },
                _ => word.clone(),
            }
        };
        let options = words
            .iter()
            .position(|word| word.text == "--")
            .unwrap_or(words.len());
        Self::of(
            &words[..options]
                .iter()
                .map(in_full)
                .chain(words[options..].iter().cloned())
                .collect::<Vec<_>>(),
            valued,
        )
    }

    pub fn values(&self, names: &[&str]) -> Vec<&Word> {
        self.options
            .iter()
            .filter(|(name, _)| names.contains(&name.as_str()))
            .flat_map(|(_, value)| value)
            .collect()
    }

    /// Whether it has no option but these.
    pub fn has_only(&self, names: &str) -> bool {
        self.options
            .iter()
            .all(|(name, _)| names.split_whitespace().any(|known| known == name))
    }

    pub fn count(&self, names: &[&str]) -> usize {
        self.options
            .iter()
            .filter(|(name, _)| names.contains(&name.as_str()))
            .count()
    }

    pub fn has(&self, names: &[&str]) -> bool {
        self.options
            .iter()
            .any(|(name, _)| names.contains(&name.as_str()))
    }

    pub fn value(&self, names: &[&str]) -> Option<&Word> {
        self.options
            .iter()
            .find(|(name, _)| names.contains(&name.as_str()))?
            .1
            .as_ref()
    }

    /// The operands from the `skip`th on, and all behind `--`.
    pub fn paths(&self, skip: usize) -> Vec<Word> {
        let listed_elsewhere = self.has(&["--pathspec-from-file"]).then(Word::unknown);
        self.operands
            .iter()
            .skip(skip)
            .chain(&self.after_dashes)
            .cloned()
            .chain(listed_elsewhere)
            .collect()
    }
}

/// `word` as one argument of a POSIX shell.
pub fn shell_word(word: &str) -> String {
    let quoted = |word: &str| {
        let quoter = shlex::Quoter::new().allow_nul(true);
        quoter
            .quote(word)
            .expect("only a NUL is refused")
            .into_owned()
    };
    // Shlex quotes every letter beyond ASCII, and a name that needs quotes is not offered for completion.
    let in_ascii = word.replace(char::is_alphanumeric, "a");
    if quoted(&in_ascii) == in_ascii {
        return word.to_owned();
    }
    quoted(word)
}

#[test]
fn a_word_is_quoted_only_if_it_must_be_and_reads_back() {
    for plain in ["src/main.rs", "café", "origin/a-b_c@1:2"] {
        assert_eq!(shell_word(plain), plain);
    }
    for word in [
        "",
        "a b",
        "it's $HOME!",
        "~",
        "a=b",
        "*",
        "a\\b\n",
        "é\u{a0}",
    ] {
        assert_ne!(shell_word(word), word);
        assert_eq!(shlex::split(&shell_word(word)).unwrap(), [word]);
    }
}
