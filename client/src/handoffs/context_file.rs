//! `.claude/context.md`: the last save in a few lines, for a reader who has no jkz.

use crate::context::Context;
use crate::hosts::host::Host;
use crate::import::Origin;
use crate::words::phrases::{decision, or_blank};
use jkz_git::Git;
use jkz_proto::body::Body;
use jkz_proto::failure::Kind;
use jkz_proto::limits::IMPORT_BYTES;
use jkz_proto::record::Snapshot;
use jkz_proto::reply::Saved;
use jkz_proto::request::{self, ImportItem};
use jkz_proto::text::{count, fingerprint, line, short_hash, some_of};
use jkz_proto::{Context as _, Failure, Result, Token};
use jkz_system::context_file::{IGNORE_FILE, IGNORE_RULES, ignore};
use jkz_system::files::{append, inside, read_regular, replace};
use std::io::Write;
use std::path::PathBuf;
use std::{fs, io};

pub use jkz_system::context_file::PATH;

/// How the first line of the file begins.
pub const STAMP_START: &str = "<!-- jkz ";

/// The file, cleared for writing.
pub struct Writable {
    file: PathBuf,
    /// The repository that must be told to ignore it.
    git: Option<Git>,
}

/// The first line of the file. Its checksum tells whether someone has edited the rest since.
fn stamp(token: &str, rest: &str) -> String {
    format!(
        "{STAMP_START}{token} {:016x}: rewritten at each save -->",
        fingerprint(rest.as_bytes())
    )
}

/// The token of the save that `text` was written for, if jkz wrote it and nobody has changed it.
fn token_of(text: &str) -> Option<&str> {
    let (first, rest) = text.split_once('\n')?;
    first
        .split(' ')
        .nth(2)
        .filter(|token| first == stamp(token, rest))
}

fn text_of(file: &std::path::Path) -> std::io::Result<String> {
    read_regular(file, IMPORT_BYTES as u64)
        .map(|bytes| jkz_proto::json::decode(&bytes).replace("\r\n", "\n"))
}

/// The file's text, unless it only repeats a snapshot that is stored.
pub fn read(context: &Context) -> Option<String> {
    let text = text_of(&inside(&context.project.worktree, PATH)?).ok()?;
    if text.trim().is_empty() {
        return None;
    }
    let Some(token) = token_of(&text) else {
        return Some(text);
    };
    let Ok(token) = Token::parse(token) else {
        return Some(text);
    };
    match context.ask(request::GetSnapshot { token: Some(token) }) {
        Err(failure) if failure.kind == Kind::No => Some(text),
        _ => None,
    }
}

/// The file, if it repeats a snapshot that has been forgotten.
pub fn of_snapshot_gone(context: &Context) -> Option<PathBuf> {
    token_of(&read(context)?)?;
    (!context.git().is_ok_and(|git| git.is_tracked(PATH)))
        .then(|| context.project.worktree.join(PATH))
}

/// The files in this worktree that jkz wrote, and that nobody has changed or committed.
pub fn written_in(top: &std::path::Path) -> Vec<PathBuf> {
    let git = Git::at(&jkz_proto::names::path_text(top));
    let own = |path: &str, is_as_written: fn(&str) -> bool| {
        let file = inside(top, path)?;
        let is_tracked = git.as_ref().is_some_and(|git| git.is_tracked(path));
        (!is_tracked && is_as_written(&text_of(&file).ok()?)).then_some(file)
    };
    let notes = own(PATH, |text| token_of(text).is_some());
    // Notes that someone has edited stay, and stay out of commits and packages.
    let is_needed = notes.is_none() && top.join(PATH).exists();
    let rules = own(IGNORE_FILE, |text| text == IGNORE_RULES).filter(|_| !is_needed);
    notes.into_iter().chain(rules).collect()
}

/// Takes the file out of git's own list of what to ignore.
pub fn stop_ignoring(git: &Git) -> io::Result<()> {
    let list = git.dirs.common.join("info/exclude");
    let (rules, rule) = (fs::read(&list).unwrap_or_default(), format!("/{PATH}\n"));
    let others = rules
        .split_inclusive(|byte| *byte == b'\n')
        .filter(|row| *row != rule.as_bytes());
    let others = Vec::from_iter(others.flatten().copied());
    if others == rules {
        Ok(())
    } else {
        fs::write(&list, others)
    }
}

/// Decides whether the file may be replaced, and first keeps what someone else wrote in it as a snapshot.
pub fn prepare(context: &Context, export: bool) -> Result<Option<Writable>> {
    let left =
        |why: &dyn std::fmt::Display| Failure::new(format!("{PATH} is left as it is: {why}"));
    let top = &context.project.worktree;
    let file = match inside(top, PATH) {
        Some(file) if !top.join(PATH).is_symlink() => file,
        _ => return Err(left(&"it is behind a link")),
    };
    let git = context.git().ok();
    let name = jkz_proto::names::path_text(file.strip_prefix(top).unwrap_or(&file));
    let tracked = git.as_ref().is_some_and(|git| git.is_tracked(&name));
    if tracked && !export {
        return Ok(None);
    }
    match text_of(&file) {
        Ok(text) if token_of(&text).is_none() && !text.trim().is_empty() => {
            let body = Body {
                summary: text,
                ..Body::default()
            };
            let snapshot = Box::new(Snapshot {
                saved_at: Origin::of(&file).modified,
                source: Some(PATH.into()),
                body,
                ..Snapshot::default()
            });
            let items = vec![ImportItem::Snapshot {
                snapshot,
                turns: Vec::new(),
                dated: false,
            }];
            context
                .ask(request::Import {
                    items,
                    found: false,
                })
                .map_err(|failure| left(&failure.message))?;
        }
        Err(cause) if cause.kind() != std::io::ErrorKind::NotFound => return Err(left(&cause)),
        _ => {}
    }
    Ok(Some(Writable {
        file,
        git: if tracked { None } else { git },
    }))
}

impl Writable {
    pub fn write(&self, host: &dyn Host, saved: &Saved) -> Result<()> {
        let failed = || format!("cannot write {PATH}");
        fs::create_dir_all(self.file.parent().unwrap_or(&self.file)).context(failed())?;
        if let Some(git) = &self.git {
            self.exclude(git)
                .and_then(|()| ignore(&git.top))
                .context(failed())?;
        }
        if let Some(rules) = self.git.as_ref().and_then(missing_rule) {
            let _ = fs::remove_file(&self.file);
            return Err(Failure::new(format!(
                "{PATH} is not written until {rules} lists it, since a package would include it"
            )));
        }
        // A tracked file is there to be committed.
        let snapshot = if self.git.is_some() {
            saved.snapshot.clone()
        } else {
            saved.snapshot.without_prompts()
        };
        let rest = describe(host, saved, &snapshot);
        let text = format!("{}\n{rest}", stamp(or_blank(&snapshot.token), &rest));
        replace(&self.file, text.as_bytes()).context(failed())
    }

    fn exclude(&self, git: &Git) -> io::Result<()> {
        let list = git.dirs.common.join("info/exclude");
        let rule = format!(
            "/{}",
            self.file
                .strip_prefix(&git.top)
                .unwrap_or(&self.file)
                .display()
        );
        let rules = String::from_utf8_lossy(&fs::read(&list).unwrap_or_default()).into_owned();
        if rules.lines().any(|line| line == rule) {
            return Ok(());
        }
        fs::create_dir_all(git.dirs.common.join("info"))?;
        let gap = if rules.is_empty() || rules.ends_with('\n') {
            ""
        } else {
            "\n"
        };
        append(&list)?.write_all(format!("{gap}{rule}\n").as_bytes())
    }
}

/// The ignore file that must list the file before packers leave it out, if one still must.
fn missing_rule(git: &Git) -> Option<&'static str> {
    let text = |path: &str| text_of(&git.top.join(path)).unwrap_or_default();
    let lists = |file: &str, names: &[&str]| {
        text(file)
            .lines()
            .any(|rule| names.contains(&rule.trim().trim_matches('/')))
    };
    let copies_all = |row: &str| {
        matches!(
            Vec::from_iter(
                row.split_whitespace()
                    .filter(|word| !word.starts_with("--"))
            )[..],
            ["COPY" | "ADD", "." | "./", _]
        )
    };
    if text("Dockerfile").lines().any(copies_all)
        && !lists(
            ".dockerignore",
            &[".claude", ".claude/*", "**/.claude", PATH, "*", "**", ".*"],
        )
    {
        Some(".dockerignore")
    } else if lists(".gitignore", &[".claude", ".claude/*", PATH, "context.md"]) {
        None
    } else if text("pyproject.toml").contains("hatchling") {
        // Hatch reads no other.
        Some(".gitignore")
    } else {
        (!lists(IGNORE_FILE, &["context.md", "*"])).then_some(IGNORE_FILE)
    }
}

/// The text of `.claude/context.md`, which with its first line comes to 10 to 20 lines.
fn describe(host: &dyn Host, Saved { branches, .. }: &Saved, snapshot: &Snapshot) -> String {
    let bullets = |items: Vec<String>, most: usize| -> String {
        let items = if items.is_empty() {
            vec!["none recorded".into()]
        } else {
            items
        };
        items
            .iter()
            .take(most)
            .map(|item| format!("- {}\n", line(item, 200)))
            .collect()
    };
    let body = &snapshot.body;
    let git = snapshot.git.as_ref();
    let branch = git.and_then(|git| git.branch.clone());
    let place = git.map_or("not in git".into(), |git| {
        format!(
            "{} at {}",
            branch.as_deref().unwrap_or("detached"),
            git.commit.as_deref().map_or("no commit yet", short_hash)
        )
    });
    let note = Some(&body.note)
        .filter(|note| !note.is_empty() && **note != snapshot.headline())
        .map(|note| format!("Note: {}\n", line(note, 200)));
    let mut active: Vec<String> = branches
        .iter()
        .map(|(branch, chats)| format!("{branch} ({})", some_of(chats, 4)))
        .collect();
    active.extend(branch.filter(|own| branches.iter().all(|(other, _)| other != own)));
    format!(
        "# Context\nWork: {}\n{}State: {place}, {}; saved {}. `{} {}` has the whole handoff.\n## Next steps\n{}## Key decisions\n{}## Active branches\n{}",
        snapshot.headline(),
        note.unwrap_or_default(),
        count(
            git.map_or(0, |git| git.uncommitted.len()),
            "uncommitted file"
        ),
        snapshot.saved_at.utc().format("%Y-%m-%d %H:%M UTC"),
        host.profile().typed("load"),
        or_blank(&snapshot.token),
        bullets(body.next_steps.clone(), 4),
        bullets(body.decisions.iter().rev().map(decision).collect(), 5),
        bullets(active, 3),
    )
}
