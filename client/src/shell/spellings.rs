//! Other names for the programs that the guard knows: Homebrew's, zsh's, gh's and PowerShell's.

use super::words::Word;

/// A name, whatever its case, and the words that it stands for.
const SAME: [(&str, &str); 32] = [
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
    ("rmdir", "rm"),
    ("move", "mv"),
    ("copy", "cp"),
    ("new-item", "truncate"),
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
        ["rm", "mv", "cp", "truncate"]
            .iter()
            .any(|start| meaning.starts_with(start))
    })
}

pub fn removes(name: &str) -> bool {
    name == "rm" || meaning(name).is_some_and(|meaning| meaning.starts_with("rm"))
}

/// The command under its usual name, and with its usual options. None if it has those.
pub fn usual(program: &str, args: &[Word], is_powershell: bool) -> Option<Vec<Word>> {
    let plain = |word: &str| Word::plain(word.into());
    let is_long_option =
        |arg: &Word| arg.text.len() > 4 && arg.text.starts_with('-') && !arg.text.starts_with("--");
    let is_alias =
        is_powershell && ["rm", "mv", "cp"].contains(&program) && args.iter().any(is_long_option);
    let meaning = meaning(program).or(is_alias.then_some(program))?;
    let mut words: Vec<Word> = meaning.split(' ').map(plain).collect();
    if !is_powershell {
        let is_posix = program.starts_with('g') || meaning == "rm -r" || program == "ditto";
        return is_posix.then(|| [&words, args].concat());
    }
    let has = |option: &str| args.iter().any(|arg| arg.text.eq_ignore_ascii_case(option));
    // With a filter, only PowerShell knows which files are meant.
    if has("-filter") || has("-include") {
        return Some([words, vec![Word::unknown()]].concat());
    }
    if program.eq_ignore_ascii_case("new-item") && (!has("-force") || has("directory")) {
        return Some(Vec::new());
    }
    let (mut paths, mut named, mut args) = (Vec::new(), Vec::new(), args.iter());
    while let Some(arg) = args.next() {
        match arg.text.to_lowercase().as_str() {
            "-whatif" => return Some(Vec::new()),
            "-append" => words = vec![plain("sponge")],
            "-r" | "-recurse" => words.push(plain("-r")),
            "-value" | "-itemtype" | "-encoding" | "-erroraction" | "-ea" | "-inputobject" => {
                args.next();
            }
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
        ["-R" | "--repo", _, "pr", "checkout", ..] | ["co", ..] | ["pr", "checkout" | "co", ..] => {
            true
        }
        ["issue", "develop", ..] => args.contains(&"--checkout") || args.contains(&"-c"),
        _ => false,
    }
}
