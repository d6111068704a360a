//! The few settings of git's that reading a worktree depends on.

use super::memo::Sources;
use crate::Git;
use bstr::ByteSlice;
use gix_config::file::{Metadata, includes, init};
use gix_config::path::interpolate;
use gix_config::{Boolean, File, Source};
use gix_filter::eol::{self, AutoCrlf};
use gix_glob::pattern::Case;
use jkz_proto::names::{name_to_text, text_path};
use jkz_proto::{Context, Result};
use jkz_system::project::home;
use std::env::var_os;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

const FAILED: &str = "cannot read git's configuration";

pub(super) struct Config {
    pub hash: gix_hash::Kind,
    pub case: Case,
    pub eol: eol::Configuration,
    pub sparse: bool,
    /// New objects need permissions that only git works out.
    pub is_shared: bool,
    pub hooks: PathBuf,
    pub excludes_file: PathBuf,
    /// The system's and the user's, in that order.
    pub attribute_files: Vec<PathBuf>,
    /// Attributes come from a tree, not from the worktree.
    pub attributes_from_tree: bool,
}

#[derive(Clone, Copy)]
enum Type {
    Text,
    Path,
}

impl Config {
    pub fn load(git: &Git, sources: &mut Sources) -> Result<Self> {
        let from_files = read_files(git, sources)
            .and_then(|all| Self::of(git, |key, kind| look_up(&all, key, kind)));
        from_files.or_else(|_| {
            sources.add_unknown();
            Self::of(git, |key, kind| ask_git(git, key, kind))
        })
    }

    fn of(git: &Git, get: impl Fn(&str, Type) -> Result<Option<String>>) -> Result<Self> {
        let text = |key: &str| {
            get(key, Type::Text).map(|value| value.unwrap_or_default().to_ascii_lowercase())
        };
        let user_file = |key: &str, default: &str| -> Result<PathBuf> {
            let named = get(key, Type::Path)?;
            Ok(named.map_or_else(
                || in_user_config(default),
                |path| git.top.join(text_path(&path)),
            ))
        };
        let mut attribute_files = Vec::new();
        if !is_switched_on("GIT_ATTR_NOSYSTEM") {
            attribute_files.push(system_file("gitattributes"));
        }
        attribute_files.push(user_file("core.attributesFile", "attributes")?);
        let is_sha256 = text("extensions.objectFormat")? == "sha256";
        Ok(Self {
            hash: if is_sha256 {
                gix_hash::Kind::Sha256
            } else {
                gix_hash::Kind::Sha1
            },
            case: if is_true(&text("core.ignoreCase")?) {
                Case::Fold
            } else {
                Case::Sensitive
            },
            eol: line_endings(&text("core.autocrlf")?, &text("core.eol")?),
            sparse: is_true(&text("core.sparseCheckout")?),
            is_shared: !text("core.sharedRepository")?.is_empty(),
            hooks: get("core.hooksPath", Type::Path)?
                .map_or(git.dirs.common.join("hooks"), |path| text_path(&path)),
            excludes_file: user_file("core.excludesFile", "ignore")?,
            attribute_files,
            attributes_from_tree: !text("attr.tree")?.is_empty()
                || var_os("GIT_ATTR_SOURCE").is_some(),
        })
    }
}

fn line_endings(auto_crlf: &str, eol: &str) -> eol::Configuration {
    eol::Configuration {
        auto_crlf: match auto_crlf {
            "input" => AutoCrlf::Input,
            value if is_true(value) => AutoCrlf::Enabled,
            _ => AutoCrlf::Disabled,
        },
        eol: (eol == "crlf").then_some(eol::Mode::CrLf),
    }
}

impl Git {
    /// What `git config` answers. One key is looked up without running git, and is `true` if it has no value.
    pub fn config(&self, args: &[&str]) -> Option<String> {
        // Gix does not read the variable in which `git -c` hands its settings down.
        if let [key] = args
            && !key.starts_with('-')
            && var_os("GIT_CONFIG_PARAMETERS").is_none()
            && let Ok(all) = read_files(self, &mut Sources::default())
        {
            return look_up(&all, key, Type::Text).ok()?;
        }
        self.plain_call().args(&["config"]).args(args).line().ok()
    }

    /// The names of the filters that are set up. None if the settings cannot be read here.
    pub fn filters(&self) -> Option<Vec<String>> {
        let all = read_files(self, &mut Sources::default()).ok()?;
        let sections = all.sections_by_name("filter").into_iter().flatten();
        let set_up = sections.filter(|section| {
            section.contains_value_name("clean") || section.contains_value_name("process")
        });
        Some(
            set_up
                .filter_map(|section| Some(section.header().subsection_name()?.to_string()))
                .collect(),
        )
    }
}

/// One setting, read afresh.
pub(super) fn text(git: &Git, key: &str) -> Result<Option<String>> {
    match read_files(git, &mut Sources::default()) {
        Ok(all) => look_up(&all, key, Type::Text),
        Err(_) => ask_git(git, key, Type::Text),
    }
}

pub(super) fn is_true(value: &str) -> bool {
    Boolean::try_from(value.as_bytes().as_bstr()).is_ok_and(|value| value.0)
}

fn is_switched_on(variable: &str) -> bool {
    std::env::var(variable).is_ok_and(|value| is_true(&value))
}

/// The environment in which gix is to locate git's files.
fn variable(name: &str) -> Option<OsString> {
    match name {
        "HOME" => Some(home().into()),
        // To git, an empty one is not set.
        "XDG_CONFIG_HOME" => var_os(name).filter(|folder| !folder.is_empty()),
        // `Source::GitInstallation` would find this file too, but on many systems by running git.
        "GIT_CONFIG_SYSTEM" => var_os(name).or_else(|| Some(system_file("gitconfig").into())),
        _ => var_os(name),
    }
}

fn in_user_config(name: &str) -> PathBuf {
    gix_path::env::xdg_config(name, &mut variable).unwrap_or_default()
}

/// A git that is installed under a prefix of its own, as Homebrew's is, keeps its system files there.
fn system_file(name: &str) -> PathBuf {
    let beside_git = || {
        let folder =
            std::env::split_paths(&var_os("PATH")?).find(|folder| folder.join("git").is_file())?;
        Some(folder.parent()?.join("etc").join(name))
    };
    beside_git()
        .filter(|file| file.exists())
        .unwrap_or_else(|| Path::new("/etc").join(name))
}

/// `~user` is left to git: looking up a user loads shared libraries, which a static binary must not do.
fn expansion(home: &Path) -> interpolate::Context<'_> {
    interpolate::Context {
        git_install_dir: None,
        home_dir: Some(home),
        home_for_user: Some(|_| None),
    }
}

/// `File::from_git_dir` knows neither linked worktrees nor the branch, and does not say which files it looked for.
fn read_files(git: &Git, sources: &mut Sources) -> Result<File> {
    let home = home();
    // What is included can depend on the branch.
    sources.add(&git.dirs.own.join("HEAD"));
    let branch = git
        .head()
        .branch
        .and_then(|name| gix_ref::FullName::try_from(format!("refs/heads/{name}")).ok());
    let conditions = includes::conditional::Context {
        git_dir: Some(&git.dirs.own),
        branch_name: branch.as_ref().map(AsRef::as_ref),
    };
    let includes = includes::Options::follow(expansion(&home), conditions).strict();
    let options = init::Options {
        includes,
        lossy: true,
        ignore_io_errors: false,
    };

    let shared = [Source::System, Source::Git, Source::User, Source::Local];
    let mut all = read_without_includes(git, &shared, sources)?;
    if all.boolean("extensions.worktreeConfig").context(FAILED)? == Some(true) {
        let own = read_without_includes(git, &[Source::Worktree], sources)?;
        all.append(own).context(FAILED)?;
    }
    all.resolve_includes(options).context(FAILED)?;
    if let Some(from_environment) = File::from_env(options).context(FAILED)? {
        all.append(from_environment).context(FAILED)?;
    }
    add_included(&all, &home, sources);
    Ok(all)
}

fn read_without_includes(git: &Git, scopes: &[Source], sources: &mut Sources) -> Result<File> {
    let mut files = Vec::new();
    for &scope in scopes {
        let Some(location) = scope.storage_location(&mut variable) else {
            continue;
        };
        let file = match scope {
            Source::Local => git.dirs.common.join(location),
            Source::Worktree => git.dirs.own.join(location),
            _ => location,
        };
        sources.add(&file);
        files.push(Metadata::from(scope).at(file));
    }
    let must_exist = false;
    let read = File::from_paths_metadata_buf(
        &mut files.into_iter(),
        &mut Vec::new(),
        must_exist,
        init::Options::default(),
    );
    Ok(read.context(FAILED)?.unwrap_or_default())
}

/// Watches every file that an include names, even one that does not exist yet.
fn add_included(all: &File, home: &Path, sources: &mut Sources) {
    let sections = ["include", "includeIf"]
        .into_iter()
        .filter_map(|name| all.sections_by_name(name))
        .flatten();
    for section in sections {
        let folder = section
            .meta()
            .path
            .as_deref()
            .and_then(Path::parent)
            .unwrap_or(Path::new(""));
        for path in section.values("path") {
            if let Ok(path) = gix_config::Path::from(path).interpolate(expansion(home)) {
                sources.add(&folder.join(path));
            }
        }
    }
}

fn look_up(all: &File, key: &str, kind: Type) -> Result<Option<String>> {
    let Some(value) = all.string_implicit(key) else {
        return Ok(None);
    };
    let value = value.unwrap_or_else(|| "true".into());
    if matches!(kind, Type::Text) || value.is_empty() {
        return Ok(Some(name_to_text(&value)));
    }
    let path = gix_config::Path::from(value)
        .interpolate(expansion(&home()))
        .context(key)?;
    Ok(Some(jkz_proto::names::path_text(&path)))
}

fn ask_git(git: &Git, key: &str, kind: Type) -> Result<Option<String>> {
    let kind = match kind {
        Type::Text => "--type=bool-or-str",
        Type::Path => "--type=path",
    };
    // The default tells a missing key from a failure.
    let value = git
        .call(&["config", kind, "--default=jkz-unset", "--get", key])
        .line()?;
    Ok((value != "jkz-unset").then_some(value))
}
