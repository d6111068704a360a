//! Other names for the programs that the guard knows: Homebrew's, zsh's, gh's and PowerShell's.

use super::words::Word;

/// A name, whatever its case, and the words that it stands for.
const SAME: [(&str, &str); 28] = [
    ("grm", "rm"),
    ("gmv", "mv"),
    ("gcp", "cp"),
    ("gln", "ln"),
    ("gtee", "tee"),
    ("gfind", "find"),
    ("gxargs", "xargs"),
    ("gtruncate", "truncate"),
    ("gtimeout", "timeout"),
    ("ditto", "cp"),
    ("trash", "rm -r"),
    ("trash-put", "rm -r"),
    ("rmtrash", "rm -r"),
    ("rimraf", "rm -r"),
    ("remove-item", "rm"),
    ("ri", "rm"),
    ("del", "rm"),
    ("erase", "rm"),
    ("rd", "rm"),
    ("move-item", "mv"),
    ("rename-item", "mv"),
    ("copy-item", "cp"),
    ("set-location", "cd"),
    ("push-location", "cd"),
    ("set-content", "truncate"),
    ("clear-content", "truncate"),
    ("out-file", "truncate"),
    ("add-content", "sponge"),
];

fn meaning(name: &str) -> Option<&'static str> {
    let same = SAME
        .iter()
        .find(|(other, _)| other.eq_ignore_ascii_case(name));
    same.map(|(_, meaning)| *meaning)
}

pub fn is_one(name: &str) -> bool {
    meaning(name).is_some()
}

pub fn may_destroy(name: &str) -> bool {
    meaning(name).is_some_and(|meaning| {
        ["rm", "mv", "truncate"]
            .iter()
            .any(|start| meaning.starts_with(start))
    })
}

/// The command under its usual name. None if it has that.
pub fn usual(program: &str, args: &[Word]) -> Option<Vec<Word>> {
    let plain = |word: &str| Word::plain(word.into());
    let mut words: Vec<Word> = meaning(program)?.split(' ').map(plain).collect();
    let is_cmdlet = program.contains('-') && program != "trash-put"
        || ["ri", "del", "erase", "rd"].contains(&program);
    if !is_cmdlet {
        return Some([&words, args].concat());
    }
    let (mut paths, mut named, mut args) = (Vec::new(), Vec::new(), args.iter());
    while let Some(arg) = args.next() {
        match arg.text.to_lowercase().as_str() {
            "-whatif" => return Some(Vec::new()),
            "-append" => words = vec![plain("sponge")],
            "-r" | "-recurse" => words.push(plain("-r")),
            "-value" | "-encoding" | "-erroraction" | "-ea" | "-inputobject" => drop(args.next()),
            "-destination" | "-newname" => named.extend(args.next().cloned()),
            option if option.starts_with('-') => {}
            _ => {
                let listed = arg.text.split(',').filter(|path| !path.is_empty());
                paths.extend(listed.map(|path| Word {
                    text: path.into(),
                    ..arg.clone()
                }));
            }
        }
    }
    // What follows the file is its new content.
    if ["truncate", "sponge"].contains(&words[0].text.as_str()) {
        paths.truncate(1);
    }
    Some([words, paths, named].concat())
}

/// Whether `gh` with these arguments checks out another branch.
pub fn gh_switches(args: &[Word]) -> bool {
    let args: Vec<&str> = args.iter().map(|arg| arg.text.as_str()).collect();
    match args[..] {
        _ if args.contains(&"--help") => false,
        ["co", ..] | ["pr", "checkout" | "co", ..] => true,
        ["issue", "develop", ..] => args.contains(&"--checkout") || args.contains(&"-c"),
        _ => false,
    }
}
