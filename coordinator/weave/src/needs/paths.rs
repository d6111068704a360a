//! The files that the chosen changes name, and that only another has made, and those that they remove too soon.

use super::Lack;
use super::file::Part;
use super::reading::Reading;
use super::tokens::Within;
use super::words::import_around;
use jkz_proto::RepoPath;
use jkz_proto::reply::Needed;

/// The word by which other files name this one.
pub fn module_of(path: &RepoPath) -> &str {
    let mut names = path.as_str().rsplit('/');
    let name = names.next().unwrap_or_default();
    match name.split('.').next().unwrap_or_default() {
        "lib" | "main" if name.ends_with(".rs") => "crate",
        stem if !name.ends_with(".go") && !matches!(stem, "__init__" | "index" | "mod") => stem,
        _ => names.next().unwrap_or_default(),
    }
}

/// The id that a migration's name begins with.
fn id_in(module: &str) -> Option<&str> {
    let id = module.split('_').next()?;
    Some(id).filter(|id| id.len() >= 8 && jkz_proto::text::is_hex(id))
}

pub fn lacking(parts: &[Part], is_committed: &dyn Fn(&str) -> bool) -> Vec<Lack> {
    let mut lacks = still_imported(parts);
    if parts.iter().all(|part| part.maker.is_none()) {
        return lacks;
    }
    for (at, part) in parts.iter().enumerate() {
        let own = part.changed_words(true, true);
        for (found_in, new) in parts
            .iter()
            .enumerate()
            .filter(|(_, new)| new.maker.is_some() && new.path != part.path)
        {
            let module = module_of(new.path);
            // A text that is not quoted has a word end at a hyphen.
            let words = [
                module,
                module.rsplit('-').next().unwrap_or(module),
                id_in(module).unwrap_or(module),
            ]
            .map(str::as_bytes);
            let tokens = words
                .into_iter()
                .filter(|word| own.contains(word) && part.weave.is_text())
                .flat_map(|word| part.present().reading.tokens_of(word));
            let mut tokens = tokens.filter(|&token| {
                part.selection
                    .is_taken(part.present().reading.places[token].piece)
            });
            let has_one_like_it = || {
                parts
                    .iter()
                    .any(|other| other.has_chosen() && module_of(other.path) == module)
            };
            let means_it = |token: usize| match means(part, token, new.path) {
                Meaning::Surely => true,
                Meaning::Perhaps => !has_one_like_it() && !is_committed(module),
                Meaning::No => false,
            };
            if tokens.any(means_it) {
                lacks.push(Lack {
                    part: at,
                    what: Needed::File,
                    found_in,
                    piece: None,
                });
            }
        }
    }
    lacks
}

/// The files that the chosen changes remove, and that only a removal which is left has stopped importing.
fn still_imported(parts: &[Part]) -> Vec<Lack> {
    let mut lacks = Vec::new();
    let is_removed =
        |part: &Part| part.weave.present.is_empty() && part.has_chosen() && !part.has_left();
    for (at, gone) in parts
        .iter()
        .enumerate()
        .filter(|(_, part)| is_removed(part))
    {
        let module = module_of(gone.path).as_bytes();
        for (found_in, user) in parts
            .iter()
            .enumerate()
            .filter(|(_, user)| user.changed_words(false, false).contains(module))
        {
            let reading = &user.base().reading;
            let imports = reading
                .tokens_of(module)
                .filter(|&token| import_around(reading, token).is_some());
            let piece = imports
                .map(|token| reading.places[token].piece)
                .find(|&piece| user.selection.left_by(piece).is_some());
            let what = Needed::Removal {
                name: gone.path.to_string(),
            };
            lacks.extend(piece.map(|piece| Lack {
                part: at,
                what,
                found_in,
                piece: Some(piece),
            }));
        }
    }
    lacks
}

enum Meaning {
    Surely,
    /// Another file of that name would do as well.
    Perhaps,
    No,
}

/// The path or the dotted name that this token is a part of.
fn spelt<'r>(reading: &'r Reading, token: usize) -> &'r str {
    let (text, bytes) = (&reading.text, &reading.tokens[token].bytes);
    let is_in_path =
        |byte: &&u8| byte.is_ascii_alphanumeric() || !byte.is_ascii() || b"_-./".contains(byte);
    let start = bytes.start
        - text[..bytes.start]
            .iter()
            .rev()
            .take_while(is_in_path)
            .count();
    let end = bytes.end + text[bytes.end..].iter().take_while(is_in_path).count();
    str::from_utf8(&text[start..end])
        .unwrap_or_default()
        .trim_end_matches(['.', '/'])
}

/// Whether this token of the part's present text names the file at `path`.
fn means(part: &Part, token: usize, path: &RepoPath) -> Meaning {
    let reading = &part.present().reading;
    let (spelt, module, path) = (spelt(reading, token), module_of(path), path.as_str());
    let is_import =
        import_around(reading, token).is_some() || reading.word(token.wrapping_sub(1)) == b"mod";
    let without_ending = &path[..path.rfind(module).unwrap_or(0) + module.len()];
    if reading.tokens[token].within == Within::Comment {
        return Meaning::No;
    }
    let is_numbered = module.starts_with(|first: char| first.is_ascii_digit());
    if reading.tokens[token].within == Within::Quotes
        && ((is_numbered && spelt == module) || id_in(module) == Some(spelt))
    {
        return Meaning::Perhaps;
    }
    if spelt.starts_with("./") || spelt.starts_with("../") {
        let mut whole = Vec::from_iter(part.path.as_str().split('/'));
        whole.pop();
        for name in spelt.split('/').filter(|name| *name != ".") {
            match name {
                ".." => whole.truncate(whole.len().saturating_sub(1)),
                name => whole.push(name),
            }
        }
        // TypeScript names its own files by the ending that they have once they are built.
        let whole = whole.join("/");
        let is_it = [path, without_ending].contains(&whole.as_str())
            || whole.strip_suffix(".js") == Some(without_ending)
            || path == spelt.trim_start_matches("./");
        return if is_it { Meaning::Surely } else { Meaning::No };
    }
    let spelt = spelt.trim_start_matches('/');
    let ends_with = |whole: &str, end: &str| {
        whole
            .strip_suffix(end)
            .is_some_and(|rest| rest.is_empty() || rest.ends_with('/'))
    };
    let as_module = spelt.trim_start_matches('.').replace('.', "/");
    let as_module = &as_module[..as_module.rfind(module).map_or(0, |at| at + module.len())];
    let is_named = reading.tokens[token].within == Within::Quotes
        || reading.language.is_data
        || reading.language.is_prose
        || !crate::syntax::has_grammar(part.path.as_str());
    if is_named && spelt != module && ends_with(path, spelt) {
        return if spelt.contains('/') || spelt == path {
            Meaning::Surely
        } else {
            Meaning::Perhaps
        };
    }
    let is_beside = || {
        without_ending.strip_suffix(module)
            == Some(&part.path.as_str()[..part.path.as_str().rfind('/').map_or(0, |at| at + 1)])
    };
    let is_module = is_import && !super::tokens::Language::of(path).is_prose;
    match is_module
        && (ends_with(without_ending, as_module) || ends_with(as_module, without_ending))
    {
        true if (as_module.contains('/') || is_beside()) && !path.ends_with(".go") => {
            Meaning::Surely
        }
        true => Meaning::Perhaps,
        false => Meaning::No,
    }
}
