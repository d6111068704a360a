//! Giving a view the submodules that the checkout has.

use jkz_git::Git;
use jkz_proto::Result;
use jkz_proto::names::{path_text, text_path};

/// Each is a clone that borrows the checkout's objects, at the commit that the view's index names.
pub fn provide(shared: &Git, view: &Git) -> Result<()> {
    if !view.top.join(".gitmodules").exists() {
        return Ok(());
    }
    for row in view.call(&["ls-files", "--stage", "-z"]).fields()? {
        let Some((entry, path)) = row
            .strip_prefix("160000 ")
            .and_then(|rest| rest.split_once('\t'))
        else {
            continue;
        };
        let commit = entry.split(' ').next().unwrap_or_default();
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
        let commit = if inner.commit_of(commit).is_some() {
            commit.to_owned()
        } else {
            inner.call(&["rev-parse", "HEAD"]).line()?
        };
        copy.call(&["checkout", "--quiet", "--force", "--detach", &commit])
            .run()?;
        provide(&inner, &copy)?;
    }
    Ok(())
}
