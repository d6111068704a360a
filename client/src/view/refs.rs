//! A view's copy of the project's refs, and what git has done to that copy.

use super::View;
use super::own::SHOWN_FILE;
use jkz_git::{Git, Head};
use jkz_proto::names::{name_to_text, text_path};
use jkz_proto::request::RefChange;
use jkz_proto::{CommitId, Result};
use std::collections::{BTreeMap, BTreeSet};
use std::fs;

/// These are copied. The stash is the view's own, and jkz's refs are left out.
const KINDS: [&str; 5] = [
    "refs/heads",
    "refs/remotes",
    "refs/tags",
    "refs/notes",
    "refs/replace",
];
/// The refs as they were when they were last copied or taken over.
const KNOWN_FILE: &str = "known-refs";

type Refs = BTreeMap<String, String>;

/// The refs that name objects, and those that name other refs.
fn list(git: &Git) -> Result<[Refs; 2]> {
    let rows = git
        .call(&[
            "for-each-ref",
            "--format=%(objectname) %(refname) %(symref)",
        ])
        .args(&KINDS)
        .lines()?;
    let [mut plain, mut symbolic] = [Refs::new(), Refs::new()];
    for row in &rows {
        match row.split(' ').collect::<Vec<_>>()[..] {
            [id, name, ""] => plain.insert(name.into(), id.into()),
            [_, name, target] => symbolic.insert(name.into(), target.into()),
            _ => None,
        };
    }
    Ok([plain, symbolic])
}

fn packed(refs: &Refs) -> String {
    refs.iter()
        .map(|(name, id)| format!("{id} {name}\n"))
        .collect()
}

/// The branch of `head` is at its commit there, wherever it is in the project.
pub(super) fn copy(view: &View, head: &Head) -> Result<()> {
    let shared = view.shared.git();
    let [mut refs, symbolic] = list(shared)?;
    if head.branch.is_some() {
        refs.remove(&head.ref_name());
        refs.extend(
            head.commit
                .iter()
                .map(|commit| (head.ref_name(), commit.to_string())),
        );
    }
    for kind in KINDS {
        let _ = fs::remove_dir_all(view.file(kind));
        let _ = fs::remove_dir_all(view.file(&format!("logs/{kind}")));
    }
    view.write("packed-refs", &packed(&refs))?;
    view.write(KNOWN_FILE, &packed(&refs))?;
    for (name, target) in &symbolic {
        view.write(name, &format!("ref: {target}\n"))?;
    }
    // By its upstream's log, git tells which commits of a branch were rewritten there.
    let setting = |name: &str| {
        view.config
            .get(&format!("branch.{}.{name}", head.branch.as_ref()?))
    };
    let upstream = setting("remote")
        .zip(setting("merge"))
        .map(|(remote, merge)| merge.replacen("heads", &format!("remotes/{remote}"), 1));
    for log in upstream
        .into_iter()
        .chain([head.ref_name()])
        .filter(|name| refs.contains_key(name))
        .map(|name| format!("logs/{name}"))
    {
        if let Ok(text) = fs::read(shared.dirs.common.join(text_path(&log))) {
            view.write(&log, &name_to_text(&text))?;
        }
    }
    Ok(())
}

impl View {
    /// Takes over what git has done to the settings, and to refs other than branches. Returns what it has done to those.
    pub fn take_over_refs(&self) -> Result<Vec<RefChange>> {
        let shared = self.shared.git();
        self.config.bring_back(shared, &self.git)?;
        let known = name_to_text(&fs::read(self.file(KNOWN_FILE)).unwrap_or_default());
        let rows = known.lines().filter_map(|row| row.split_once(' '));
        let before: Refs = rows.map(|(id, name)| (name.into(), id.into())).collect();
        let [after, _] = list(&self.git)?;
        let mut branches = Vec::new();
        for name in before.keys().chain(after.keys()).collect::<BTreeSet<_>>() {
            let [from, to] = [&before, &after]
                .map(|refs| refs.get(name).and_then(|id| CommitId::parse(id).ok()));
            match name.strip_prefix("refs/heads/") {
                _ if from == to => {}
                Some(branch) => branches.push(RefChange {
                    branch: branch.into(),
                    from,
                    to,
                }),
                // Another's fetch may have brought the same, or something newer.
                None if name.starts_with("refs/remotes/") => {
                    drop(shared.move_ref(name, from.as_ref(), to.as_ref(), "view (jkz)"))
                }
                None => shared.move_ref(name, from.as_ref(), to.as_ref(), "view (jkz)")?,
            }
        }
        self.write(KNOWN_FILE, &packed(&after))?;
        Ok(branches)
    }

    /// Its stashes, newest first, each with its message.
    pub(super) fn stashes(&self) -> Vec<(String, String)> {
        let log = name_to_text(&fs::read(self.file("logs/refs/stash")).unwrap_or_default());
        let entry = |row: &str| {
            Some((
                row.split(' ').nth(1)?.to_owned(),
                row.split_once('\t')?.1.to_owned(),
            ))
        };
        log.lines().rev().filter_map(entry).collect()
    }

    /// What tells later whether git has been run here: the length of HEAD's log, and the stashes.
    pub(super) fn traces(&self) -> String {
        let logged = fs::metadata(self.file("logs/HEAD")).map_or(0, |log| log.len());
        serde_json::to_string(&(logged, self.git.operation(), self.stashes())).unwrap_or_default()
    }

    /// Whether it has, since jkz last left the view as its place says.
    pub(super) fn has_run_git(&self) -> bool {
        fs::read(self.file(SHOWN_FILE)).is_ok_and(|then| name_to_text(&then) != self.traces())
    }

    pub(super) fn stashes_as_left(&self) -> Vec<(String, String)> {
        let then = serde_json::from_slice::<(u64, Option<String>, _)>(
            &fs::read(self.file(SHOWN_FILE)).unwrap_or_default(),
        );
        then.map_or_else(|_| self.stashes(), |(.., stashes)| stashes)
    }

    pub(super) fn put_stashes_back(&self, before: &[(String, String)]) -> Result<()> {
        if self.stashes() != before {
            self.git.call(&["stash", "clear"]).run()?;
            for (id, message) in before.iter().rev() {
                self.git
                    .call(&["stash", "store", "-q", "-m", message, id])
                    .run()?;
            }
        }
        Ok(())
    }

    /// Each of the view's stashes is one of the project's too, where it is safe from `git gc` and outlives the view.
    pub(super) fn take_over_stashes(&self, before: &[(String, String)]) -> Result<()> {
        let (shared, after) = (self.shared.git(), self.stashes());
        for (id, message) in after.iter().rev().filter(|stash| !before.contains(stash)) {
            shared
                .call(&["stash", "store", "-q", "-m", message, id])
                .run()?;
        }
        for (id, _) in before.iter().filter(|stash| !after.contains(stash)) {
            if let Some(at) = shared
                .stashes()
                .iter()
                .position(|stash| stash.as_str() == id)
            {
                shared
                    .call(&["stash", "drop", "-q", &format!("stash@{{{at}}}")])
                    .run()?;
            }
        }
        Ok(())
    }
}
