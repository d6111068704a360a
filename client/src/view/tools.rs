//! Giving a view what git does not carry: local settings, installed packages and hooks. They are copies, so that nothing
//! which runs there changes the checkout's.

use super::copying::{Move, stamp};
use jkz_git::{Git, Reader, disk};
use jkz_proto::names::{name_to_text, path_text, text_path, text_to_name};
use jkz_proto::{Context as _, Result};
use jkz_system::context_file;
use jkz_system::files::{is_plain_relative, private_dir, replace, resolve};
use jkz_system::rebuilt::{self, Folder};
use jkz_system::settings::Settings;
use std::collections::BTreeMap;
use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::{fs, io};

const SITE_CUSTOMIZE: &str = include_str!("sitecustomize.py");
/// Ignored folders that hold installed tools, apart from virtual environments.
const TOOL_FOLDERS: [&str; 4] = ["node_modules", "vendor", ".yarn", ".bundle"];
/// Another ignored file or folder is copied if it is no larger, and is no build output.
const LOCAL_BYTES: u64 = 10 << 20;
/// What the view has been given, each with the stamp that it had in the checkout.
const PROVIDED_FILE: &str = "provided";

/// In the view's `.git`: its copy of an active virtual environment that lies outside the checkout.
const OUTER_FOLDER: &str = "venv";

type Stamps = BTreeMap<String, u64>;

/// Returns the variables that a command in the view needs.
pub fn provide(shared: &Reader, view: &Git) -> Result<Vec<(OsString, OsString)>> {
    let git = shared.git();
    let to_view = Move {
        shared: &git.top,
        view: &view.top,
        outer: outer_environment(git).map(|real| [real, view.dirs.own.join(OUTER_FOLDER)]),
    };
    copy_outer_environment(&to_view)
        .context("cannot give the view the active Python environment")?;
    let record = view.dirs.own.join(PROVIDED_FILE);
    let earlier: Stamps =
        serde_json::from_slice(&fs::read(&record).unwrap_or_default()).unwrap_or_default();
    let (links, mut provided) = (Settings::load(&git.top).check_links, Stamps::new());
    let links: Vec<&str> = links
        .iter()
        .map(|name| name.trim_end_matches('/'))
        .filter(|name| git.is_ignored(name))
        .collect();
    let mut wanted = wanted(shared)?;
    wanted.retain(|name, _| links.iter().all(|link| !Path::new(name).starts_with(link)));
    wanted.extend(
        links
            .iter()
            .filter(|name| git.top.join(name).exists())
            .map(|name| (name.to_string(), 0)),
    );
    let names = Vec::from_iter(wanted.keys().chain(earlier.keys()));
    let tracked = if names.is_empty() {
        Vec::new()
    } else {
        view.call(&["ls-files", "-z"]).paths(&names).fields()?
    };
    let is_free = |name: &str| {
        disk::obstacle(&view.top, name).is_none()
            && !tracked.iter().any(|path| Path::new(path).starts_with(name))
    };

    for name in earlier
        .keys()
        .filter(|name| !wanted.contains_key(*name) && is_free(name))
    {
        remove(&view.top.join(text_path(name)));
    }
    for (name, stamp) in wanted.into_iter().filter(|(name, _)| is_free(name)) {
        let [real, copy] = [&git.top, &view.top].map(|top| top.join(text_path(&name)));
        if earlier.get(&name) != Some(&stamp) || copy.symlink_metadata().is_err() {
            remove(&copy);
            let give = |()| {
                if links.contains(&name.as_str()) {
                    symlink(&real, &copy)
                } else {
                    to_view.copy(&real, &copy)
                }
            };
            copy.parent()
                .map_or(Ok(()), fs::create_dir_all)
                .and_then(give)
                .context(format_args!("cannot give the view {name}"))?;
        }
        provided.insert(name, stamp);
    }
    fs::write(record, serde_json::to_vec(&provided).unwrap_or_default())
        .and_then(|()| exclude(git, view))
        .context("cannot write in the view")?;
    variables(&to_view, view)
}

fn outer_environment(shared: &Git) -> Option<PathBuf> {
    let active = PathBuf::from(std::env::var_os("VIRTUAL_ENV")?);
    let is_outside = !resolve(&active).starts_with(&shared.top);
    (is_outside && active.join("pyvenv.cfg").is_file()).then_some(active)
}

fn copy_outer_environment(to_view: &Move) -> io::Result<()> {
    let Some([real, copy]) = to_view.outer.as_ref().filter(|[real, copy]| real != copy) else {
        return Ok(());
    };
    let (record, now) = (
        copy.with_extension("stamp"),
        format!("{:?}", stamp(real, 4, u64::MAX)),
    );
    if fs::read_to_string(&record).is_ok_and(|earlier| earlier == now) {
        return Ok(());
    }
    remove(&record);
    remove(copy);
    to_view.copy(&resolve(real), copy)?;
    fs::write(record, now)
}

fn remove(path: &Path) {
    let _ = fs::remove_file(path).or_else(|_| fs::remove_dir_all(path));
}

/// Has git ignore in the view what it ignores in the checkout, and all that the view has been given.
pub fn exclude(shared: &Git, view: &Git) -> io::Result<()> {
    let provided: Stamps =
        serde_json::from_slice(&fs::read(view.dirs.own.join(PROVIDED_FILE)).unwrap_or_default())
            .unwrap_or_default();
    let mut rules =
        name_to_text(&fs::read(shared.dirs.common.join("info/exclude")).unwrap_or_default());
    for name in provided.keys() {
        rules += "\n/";
        rules.extend(
            name.chars()
                .flat_map(|c| "\\*?[ ".contains(c).then_some('\\').into_iter().chain([c])),
        );
    }
    fs::write(
        view.dirs.own.join("info/exclude"),
        text_to_name(&(rules + "\n")),
    )
}

fn wanted(shared: &Reader) -> Result<Stamps> {
    let git = shared.git();
    let mut names = git.ignored()?;
    // A hook need not be ignored to run. Husky's are in `.husky/_`, and run the user's scripts one folder up.
    let hooks = shared.hooks_folder()?;
    let hooks = path_text(if hooks.ends_with("_") {
        hooks.parent().unwrap_or(&hooks)
    } else {
        &hooks
    });
    let hooks = hooks.trim_start_matches("./").trim_end_matches('/');
    if is_plain_relative(hooks) && !hooks.starts_with(".git/") {
        names.extend(
            git.call(&["ls-files", "-z", "--others", "--exclude-standard"])
                .paths(&[hooks])
                .fields()?,
        );
    }
    let mut wanted = Stamps::new();
    // Git lists a folder that holds only ignored files, and those files too.
    let is_listed_within = |folder: &String| {
        folder.ends_with('/')
            && names
                .iter()
                .any(|name| name != folder && name.starts_with(folder))
    };
    for name in &names {
        let real = git.top.join(text_path(name));
        let found = if real.join("pyvenv.cfg").is_file() {
            stamp(&real, 4, u64::MAX)
        } else if TOOL_FOLDERS.iter().any(|folder| real.ends_with(folder)) {
            stamp(&real, 2, u64::MAX)
        } else if is_output(&real, name) || is_listed_within(name) {
            None
        } else {
            stamp(&real, 16, LOCAL_BYTES)
        };
        let is_within_another = Path::new(name)
            .ancestors()
            .any(|folder| wanted.contains_key(&path_text(folder)));
        wanted.extend(
            found
                .filter(|_| !is_within_another)
                .map(|(stamp, _)| (name.trim_end_matches('/').to_owned(), stamp)),
        );
    }
    Ok(wanted)
}

/// A build of the checkout has the neighbours' code in it.
fn is_output(real: &Path, name: &str) -> bool {
    if real.is_dir() {
        return rebuilt::folder(real) != Folder::Other
            || real.join(".git").exists()
            || name.starts_with(".claude/");
    }
    context_file::leads_to(name) || rebuilt::is_file(name.rsplit('/').next().unwrap_or(name))
}

/// Each variable that leads into the checkout leads into the view.
fn variables(to_view: &Move, view: &Git) -> Result<Vec<(OsString, OsString)>> {
    let mut changed: BTreeMap<OsString, OsString> = BTreeMap::new();
    for (name, value) in std::env::vars_os()
        .filter(|(name, _)| name != "PWD" && !name.as_encoded_bytes().starts_with(b"GIT_"))
    {
        let new = OsString::from_vec(to_view.repointed(value.as_encoded_bytes()));
        if name == "CARGO_TARGET_DIR" && new == value && Path::new(&value).is_absolute() {
            changed.insert(name, view.dirs.own.join("cargo-target").into());
        } else if new != value && !name.as_encoded_bytes().starts_with(b"CLAUDE") {
            changed.insert(name, new);
        }
    }
    // Python knows a cached module by its size and its second, which two versions of a file can share.
    changed.insert("PYTHONDONTWRITEBYTECODE".into(), "1".into());
    let markers = [
        ":(glob)**/pyproject.toml",
        ":(glob)**/setup.py",
        ":(glob)**/setup.cfg",
    ];
    if !view
        .call(&["ls-files", "--"])
        .args(&markers)
        .bytes()?
        .is_empty()
    {
        // The system's Python and conda's cannot be copied. So pip leaves them alone, and a module that Python loads as it
        // starts points their editable installs here.
        changed.insert("PIP_REQUIRE_VIRTUALENV".into(), "1".into());
        let folder = view.dirs.own.join("python");
        let written = private_dir(&folder)
            .and_then(|()| replace(&folder.join("sitecustomize.py"), SITE_CUSTOMIZE.as_bytes()));
        written.context(format_args!("cannot write in {}", folder.display()))?;
        let mut path = folder.into_os_string();
        if let Some(earlier) = changed
            .remove(&OsString::from("PYTHONPATH"))
            .or_else(|| std::env::var_os("PYTHONPATH"))
        {
            path.extend([":".into(), earlier]);
        }
        changed.insert("PYTHONPATH".into(), path);
        changed.insert("JKZ_SHARED_FOLDER".into(), to_view.shared.into());
        changed.insert("JKZ_VIEW_FOLDER".into(), to_view.view.into());
    }
    Ok(changed.into_iter().collect())
}
