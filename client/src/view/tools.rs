//! Giving a view the tools that git does not carry: packages, virtual environments and hooks.

use jkz_git::{Git, Reader, disk};
use jkz_proto::names::text_path;
use jkz_proto::{Context as _, Result};
use jkz_system::files::{private_dir, replace};
use jkz_system::settings::Settings;
use std::ffi::OsString;
use std::os::unix::fs::symlink;
use std::path::Path;
use std::{fs, io};

const SITE_CUSTOMIZE: &str = include_str!("sitecustomize.py");

/// Ignored folders that hold installed tools, apart from virtual environments.
const TOOL_FOLDERS: [&str; 4] = ["node_modules", "vendor", ".yarn", ".bundle"];
/// What tools write for themselves there. Each view has its own.
const CACHES: [&str; 4] = [".cache", ".vite", ".vite-temp", ".tmp"];

/// Returns the variables that a command in the view needs. `root` is a folder of jkz's own.
pub fn provide(shared: &Reader, view: &Git, root: &Path) -> Result<Vec<(&'static str, OsString)>> {
    let git = shared.git();
    let is_free = |name: &str| disk::obstacle(&view.top, name).is_none();
    let ignored = git.ignored()?;
    for name in ignored
        .iter()
        .map(|name| name.trim_end_matches('/'))
        .filter(|name| is_free(name))
    {
        let real = git.top.join(text_path(name));
        if real.is_dir()
            && (TOOL_FOLDERS.iter().any(|folder| real.ends_with(folder))
                || real.join("pyvenv.cfg").is_file())
        {
            mirror(
                &real,
                &view.top.join(text_path(name)),
                [&git.top, &view.top],
            )
            .context(format_args!("cannot give the view {name}"))?;
        }
    }
    for name in Settings::load(&git.top)
        .check_links
        .iter()
        .map(|name| name.trim_end_matches('/'))
    {
        let (real, link) = (git.top.join(name), view.top.join(name));
        if real.exists()
            && link.symlink_metadata().is_err()
            && is_free(name)
            && git.is_ignored(name)
        {
            let folder = link.parent().map_or(Ok(()), fs::create_dir_all);
            folder
                .and_then(|()| symlink(&real, &link))
                .context(format_args!("cannot link {name} into the view"))?;
        }
    }
    copy_hooks(shared, view).context("cannot give the view git's hooks")?;
    let mut variables = python_variables(git, view, root)?;
    // Python knows a cached module by its size and its second, which two chats' versions of a file can share.
    variables.push(("PYTHONDONTWRITEBYTECODE", "1".into()));
    Ok(variables)
}

/// Makes `copy` a folder of links to what `real` holds. A link there is copied as a link, so that one which leads to a
/// package of the workspace leads to the view's.
fn mirror(real: &Path, copy: &Path, tops @ [shared, view]: [&Path; 2]) -> io::Result<()> {
    if copy.is_symlink() {
        fs::remove_file(copy)?;
    }
    fs::create_dir_all(copy)?;
    for entry in fs::read_dir(copy)? {
        let entry = entry?;
        if entry.file_type()?.is_symlink() {
            fs::remove_file(entry.path())?;
        }
    }
    for entry in fs::read_dir(real)? {
        let entry = entry?;
        let (name, kind) = (entry.file_name(), entry.file_type()?);
        let link = copy.join(&name);
        if kind.is_dir() && (name == ".bin" || name.as_encoded_bytes().starts_with(b"@")) {
            mirror(&entry.path(), &link, tops)?;
        } else if link.exists() || CACHES.iter().any(|cache| name == *cache) {
            continue;
        } else if kind.is_symlink() {
            let target = fs::read_link(entry.path())?;
            let leaves_the_checkout = !entry
                .path()
                .canonicalize()
                .is_ok_and(|found| found.starts_with(shared));
            symlink(
                if leaves_the_checkout {
                    entry.path()
                } else {
                    target
                        .strip_prefix(shared)
                        .map_or(target.clone(), |rest| view.join(rest))
                },
                link,
            )?;
        } else if name == ".gitignore" {
            // Git does not follow a link to this file, and it may be all that ignores the folder.
            fs::copy(entry.path(), link)?;
        } else {
            symlink(entry.path(), link)?;
        }
    }
    Ok(())
}

/// Copies what the view lacks of a hooks folder inside the worktree. They are copies, so that a hook which finds the
/// project from its own path finds the view.
fn copy_hooks(shared: &Reader, view: &Git) -> io::Result<()> {
    let folder = shared
        .hooks_folder()
        .map_err(|failure| io::Error::other(failure.message))?;
    if !folder.to_str().is_some_and(|name| {
        jkz_system::files::is_plain_relative(name.trim_start_matches("./").trim_end_matches('/'))
            && disk::obstacle(&view.top, &format!("{name}/hook")).is_none()
    }) {
        return Ok(());
    }
    let is_generated = folder.ends_with("_");
    // Husky's hooks are in `.husky/_`, and run the user's scripts one folder up.
    for folder in folder
        .ancestors()
        .take(if is_generated { 2 } else { 1 })
        .filter(|folder| !folder.as_os_str().is_empty())
    {
        fs::create_dir_all(view.top.join(folder))?;
        for entry in fs::read_dir(shared.git().top.join(folder))
            .into_iter()
            .flatten()
        {
            let entry = entry?;
            let copy = view.top.join(folder).join(entry.file_name());
            if entry.path().is_file()
                && (copy.symlink_metadata().is_err()
                    || (folder.ends_with("_") && !copy.is_symlink()))
            {
                fs::copy(entry.path(), copy)?;
            }
        }
    }
    Ok(())
}

/// An editable install points at the shared folder. A module that Python loads as it starts points it at the view.
fn python_variables(
    shared: &Git,
    view: &Git,
    root: &Path,
) -> Result<Vec<(&'static str, OsString)>> {
    let markers = [
        ":(glob)**/pyproject.toml",
        ":(glob)**/setup.py",
        ":(glob)**/setup.cfg",
    ];
    if std::env::var_os("PYTHONPATH").is_none()
        && view
            .call(&["ls-files", "--"])
            .args(&markers)
            .bytes()?
            .is_empty()
    {
        return Ok(Vec::new());
    }
    let folder = root.join("python");
    let written = private_dir(&folder)
        .and_then(|()| replace(&folder.join("sitecustomize.py"), SITE_CUSTOMIZE.as_bytes()));
    written.context(format_args!("cannot write in {}", folder.display()))?;
    let mut path = folder.into_os_string();
    if let Some(earlier) = std::env::var_os("PYTHONPATH") {
        path.extend([":".into(), earlier]);
    }
    Ok(vec![
        ("PYTHONPATH", path),
        ("JKZ_SHARED_FOLDER", shared.top.clone().into()),
        ("JKZ_VIEW_FOLDER", view.top.clone().into()),
        // `uv run` would install the view into the environment that everyone shares.
        ("UV_NO_SYNC", "1".into()),
    ])
}
