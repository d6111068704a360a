//! A real terminal: a pseudo-terminal, and an emulator that keeps its screen.

use super::{Project, signal, wait_for};
use std::fs::File;
use std::io::{Read, Write};
use std::os::fd::FromRawFd;
use std::os::unix::process::CommandExt;
use std::process::Child;
use std::ptr::null_mut;
use std::sync::{Arc, Mutex};

pub struct Terminal {
    keyboard: File,
    emulator: Arc<Mutex<vt100::Parser>>,
    shell: Child,
}

/// Its two ends: the emulator's, and the program's.
fn pseudo_terminal(columns: u16, rows: u16) -> [File; 2] {
    let mut size = libc::winsize {
        ws_row: rows,
        ws_col: columns,
        ws_xpixel: 0,
        ws_ypixel: 0,
    };
    let (mut ours, mut theirs) = (0, 0);
    // SAFETY: the pointers are to live values, and each new descriptor gets one owner.
    unsafe {
        assert_eq!(
            libc::openpty(
                &mut ours,
                &mut theirs,
                null_mut(),
                null_mut(),
                &raw mut size
            ),
            0
        );
        // A copy is closed in the children of other tests, which the original is not.
        [ours, theirs].map(|end| File::from_raw_fd(end).try_clone().unwrap())
    }
}

impl Terminal {
    /// Runs a shell line in a new terminal of this size.
    pub fn open(project: &Project, (columns, rows): (u16, u16), line: &str) -> Self {
        let [keyboard, theirs] = pseudo_terminal(columns, rows);
        let mut command = project.command("sh");
        command.args(["-c", line]).env("TERM", "xterm-256color");
        command
            .stdin(theirs.try_clone().unwrap())
            .stdout(theirs.try_clone().unwrap())
            .stderr(theirs);
        // SAFETY: both calls are safe between fork and exec.
        unsafe {
            command.pre_exec(|| {
                libc::setsid();
                libc::ioctl(0, libc::TIOCSCTTY as _, 0);
                Ok(())
            });
        }
        let emulator = Arc::new(Mutex::new(vt100::Parser::new(rows, columns, 0)));
        let (mut output, screen) = (keyboard.try_clone().unwrap(), emulator.clone());
        std::thread::spawn(move || {
            let mut bytes = [0; 4096];
            while let Ok(count @ 1..) = output.read(&mut bytes) {
                screen.lock().unwrap().process(&bytes[..count]);
            }
        });
        Self {
            keyboard,
            emulator,
            shell: command.spawn().unwrap(),
        }
    }

    pub fn press(&self, key: &str) {
        let named = [("Enter", "\r"), ("Home", "\x1b[H"), ("End", "\x1b[F")];
        self.type_text(
            named
                .iter()
                .find(|(name, _)| *name == key)
                .map_or(key, |(_, bytes)| bytes),
        );
    }

    pub fn type_text(&self, text: &str) {
        (&self.keyboard).write_all(text.as_bytes()).unwrap();
    }

    pub fn screen(&self) -> String {
        let emulator = self.emulator.lock().unwrap();
        emulator
            .screen()
            .rows(0, u16::MAX)
            .map(|row| row.trim_end().to_owned() + "\n")
            .collect()
    }

    pub fn begins_in_bold(&self) -> bool {
        self.emulator
            .lock()
            .unwrap()
            .screen()
            .cell(0, 0)
            .is_some_and(vt100::Cell::bold)
    }

    /// The screen, once it shows all of `parts`.
    #[track_caller]
    pub fn showing(&self, parts: &[&str]) -> String {
        wait_for(&format!("the screen shows {parts:?}"), || {
            Some(self.screen()).filter(|screen| parts.iter().all(|part| screen.contains(part)))
        })
    }

    /// Kills the line and all that it has started in its process group.
    pub fn kill(&self) {
        signal(self.shell.id().wrapping_neg(), libc::SIGKILL);
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("the screen:\n{}", self.screen().trim_end());
        }
        self.kill();
        let _ = self.shell.wait();
    }
}
