//! Where the chats' views lie, and what can be told of one from outside.

use crate::project::{Project, user_dir};
use std::path::{Path, PathBuf};

/// In a view's `.git`: the id of its chat, and the mark that git has stopped there.
pub const CHAT_FILE: &str = "jkz-chat";
pub const WAITING_FILE: &str = "jkz-waiting";
/// There too: which branch `jkz git` has left it on, and what is staged.
pub const PLACE_FILE: &str = "jkz-place";

/// It lies outside the project, so that a tool which searches parent folders does not find the shared files.
pub fn folder(project: &Project) -> PathBuf {
    user_dir("XDG_CACHE_HOME", ".cache")
        .join("views")
        .join(project.key())
}

/// Whoever uses the view has this file locked.
pub fn lock_file(view: &Path) -> PathBuf {
    view.with_extension("lock")
}

/// Whether git has stopped in it, so that it may hold work which is nowhere else.
pub fn is_waiting(view: &Path) -> bool {
    view.join(".git").join(WAITING_FILE).exists()
}

pub fn has_place(view: &Path) -> bool {
    view.join(".git").join(PLACE_FILE).exists()
}
