//! Signs of life on standard error, for work that turns out to be long. Nothing shows off a terminal.

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressFinish, ProgressStyle};
use std::io::IsTerminal;
use std::sync::{Mutex, mpsc};
use std::time::Duration;

const QUIET: Duration = Duration::from_millis(500);

/// The one line of progress that the running command has.
static SHOWN: Mutex<Option<ProgressBar>> = Mutex::new(None);

/// Clears the line when dropped.
pub struct Spinner(Option<(mpsc::Sender<()>, std::thread::JoinHandle<()>)>);

/// Shows a spinner unless the result is dropped within half a second.
pub fn spinner() -> Spinner {
    if !std::io::stderr().is_terminal() {
        return Spinner(None);
    }
    let line = ProgressBar::hidden()
        .with_style(style("{spinner} working {elapsed}"))
        .with_finish(ProgressFinish::AndClear);
    if let Ok(mut shown) = SHOWN.lock() {
        *shown = Some(line.clone());
    }
    let (stop, stopped) = mpsc::channel();
    let ticking = std::thread::spawn(move || {
        let mut wait = QUIET;
        while stopped.recv_timeout(wait) == Err(mpsc::RecvTimeoutError::Timeout) {
            if wait == QUIET {
                wait = Duration::from_millis(100);
                line.set_draw_target(ProgressDrawTarget::stderr());
            }
            line.tick();
        }
        line.finish_and_clear();
    });
    Spinner(Some((stop, ticking)))
}

fn shown() -> ProgressBar {
    let line = SHOWN.lock().ok().and_then(|shown| shown.clone());
    line.unwrap_or_else(ProgressBar::hidden)
}

/// Takes the spinner off the line while `write` writes there.
pub fn suspend(write: impl FnOnce()) {
    shown().suspend(write);
}

/// Turns the spinner into a bar.
pub fn show_files(done: usize, total: usize) {
    let bar = shown().with_style(style("{bar:30} {pos}/{len} files"));
    bar.set_length(total as u64);
    bar.set_position(done as u64);
}

fn style(template: &str) -> ProgressStyle {
    ProgressStyle::with_template(template).expect("the templates are valid")
}

impl Drop for Spinner {
    fn drop(&mut self) {
        if let Some((stop, ticking)) = self.0.take() {
            drop(stop);
            let _ = ticking.join();
        }
    }
}
