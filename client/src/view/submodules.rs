//! Giving a view the submodules that the checkout has.

use jkz_git::Git;
use jkz_proto::Result;
use jkz_proto::names::{path_text, text_path};

/// The commit that a submodule was last put on.
const PROVIDED: &str = "refs/jkz/provided";

/// The path and the commit of each submodule in the view's index.
fn listed(view: &Git) -> Result<Vec<(String, String)>> {
    if !view.top.join(".gitmodules").exists() {
        return Ok(Vec::new());
    }
    let submodule = |row: &String| {
        let (entry, path) = row.strip_prefix("160000 ")?.split_once('\t')?;
        Some((path.to_owned(), entry.split(' ').next()?.to_owned()))
    };
    Ok(view
        .call(&["ls-files", "--stage", "-z"])
        .fields()?
        .iter()
        .filter_map(submodule)
        .collect())
}

/// Gives the checkout's submodules the commits that only the view's have, since a view does not last.
pub fn keep_commits(shared: &Git, view: &Git) -> Result<()> {
    for (path, commit) in listed(view)? {
        let [source, place] = [shared, view].map(|git| path_text(&git.top.join(text_path(&path))));
        if let Some(inner) = Git::at(&source).filter(|inner| inner.commit_of(&commit).is_none())
            && Git::at(&place).is_some_and(|copy| copy.commit_of(&commit).is_some())
        {
            let settings = [
                "protocol.file.allow=always",
                "uploadpack.allowAnySHA1InWant=true",
            ];
            inner
                .call_with(
                    &settings,
                    &[
                        "fetch",
                        "--quiet",
                        "--no-tags",
                        "--",
                        &place,
                        &format!("{commit}:refs/heads/view-{commit:.8}"),
                    ],
                )
                .run()?;
        }
    }
    Ok(())
}

/// Each is a clone that borrows the checkout's objects. It moves when the view's index names another commit.
pub fn provide(shared: &Git, view: &Git) -> Result<()> {
    for (path, commit) in &listed(view)? {
        let [source, place] = [shared, view].map(|git| path_text(&git.top.join(text_path(path))));
        let Some(inner) = Git::at(&source) else {
            continue;
        };
        let is_new = Git::at(&place).is_none();
        if is_new {
            let clone = [
                "clone",
                "--quiet",
                "--shared",
                "--no-checkout",
                "--",
                &source,
                &place,
            ];
            view.call_with(&["protocol.file.allow=always"], &clone)
                .run()?;
        }
        let Some(copy) = Git::at(&place) else {
            continue;
        };
        // The checkout's submodule may never have fetched that commit.
        let commit = if copy.commit_of(commit).is_some() {
            commit.to_owned()
        } else {
            inner.call(&["rev-parse", "HEAD"]).line()?
        };
        if let Some(url) = inner.config(&["remote.origin.url"]).filter(|_| is_new) {
            copy.call(&["config", "remote.origin.url", &url]).run()?;
        }
        if copy.read_ref(PROVIDED).as_deref() != Some(&commit) {
            copy.call(&["checkout", "--quiet", "--force", "--detach", &commit])
                .run()?;
            copy.call(&["update-ref", PROVIDED, &commit]).run()?;
        }
        provide(&inner, &copy)?;
    }
    Ok(())
}
