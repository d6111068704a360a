//! A real terminal: a tmux server of the test's own.

use super::{Output, Project, wait_for};

pub struct Terminal<'a> {
    project: &'a Project,
    name: String,
}

impl<'a> Terminal<'a> {
    /// Runs a shell line in a new terminal of this size.
    pub fn open(project: &'a Project, (columns, rows): (u16, u16), line: &str) -> Self {
        let terminal = Self { project, name: format!("t{}", fastrand::u32(..)) };
        terminal.tmux(&["-u", "new-session", "-d", "-x", &columns.to_string(), "-y", &rows.to_string(), line]).ok();
        terminal
    }

    pub fn tmux(&self, args: &[&str]) -> Output {
        let mut command = self.project.command(super::project::which("tmux"));
        Output::of(command.arg("-S").arg(self.project.root.join(&self.name)).args(["-f", "/dev/null"]).args(args), b"")
    }

    pub fn press(&self, key: &str) {
        self.tmux(&["send-keys", key]).ok();
    }

    /// The screen, once it shows all of `parts`.
    #[track_caller]
    pub fn showing(&self, parts: &[&str]) -> String {
        struct Last(String);
        impl Drop for Last {
            fn drop(&mut self) {
                if std::thread::panicking() {
                    eprintln!("the screen:\n{}", self.0);
                }
            }
        }
        let mut last = Last(String::new());
        wait_for(&format!("the screen shows {parts:?}"), || {
            last.0 = self.tmux(&["capture-pane", "-p"]).ok();
            parts.iter().all(|part| last.0.contains(part)).then(|| last.0.clone())
        })
    }
}

impl Drop for Terminal<'_> {
    fn drop(&mut self) {
        self.tmux(&["kill-server"]);
    }
}
