//! Timing whole processes.

use crate::support::{Output, Project};
use std::io::Write;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

/// Every pipe holds this much, so that an input can wait in it before the clock starts.
const PIPE_BYTES: usize = 16 << 10;

/// Twenty steps a second, which is several times what eight real chats make.
pub const PAUSE: Duration = Duration::from_millis(50);

/// Times in milliseconds.
#[derive(Default)]
pub struct Samples(Vec<f64>);

impl Samples {
    pub fn add(&mut self, took: Duration) {
        self.0.push(took.as_secs_f64() * 1e3);
    }

    /// Times `command` from before its spawn until it is reaped and its output is read. It must exit with 0.
    pub fn run(&mut self, mut command: Command, input: &[u8]) -> Output {
        assert!(
            input.len() <= PIPE_BYTES,
            "an input of {} bytes may not fit a pipe",
            input.len()
        );
        let (stdin, mut filler) = std::io::pipe().unwrap();
        filler.write_all(input).unwrap();
        drop(filler);
        command
            .stdin(stdin)
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        let began = Instant::now();
        let output = command.output().unwrap();
        self.add(began.elapsed());
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        let (stdout, stderr) = (text(&output.stdout), text(&output.stderr));
        assert!(
            output.status.success(),
            "{command:?} failed: {stdout}{stderr}"
        );
        Output {
            code: 0,
            stdout,
            stderr,
        }
    }

    pub fn pooled<'a>(parts: impl Iterator<Item = &'a Self>) -> Self {
        Self(parts.flat_map(|part| &part.0).copied().collect())
    }

    /// By nearest rank.
    pub fn percentile(&self, percent: usize) -> f64 {
        let mut sorted = self.0.clone();
        sorted.sort_by(f64::total_cmp);
        sorted[(sorted.len() * percent).div_ceil(100) - 1]
    }

    pub fn median(&self) -> f64 {
        self.percentile(50)
    }

    pub fn count_over(&self, millis: f64) -> usize {
        self.0.iter().filter(|&&took| took > millis).count()
    }
}

/// The times of some work, and of the baseline that ran beside it.
#[derive(Default)]
pub struct Pair {
    pub work: Samples,
    pub baseline: Samples,
}

impl Pair {
    /// The baseline goes first, or the background work that jkz sets off would slow it and flatter the ratio.
    pub fn run(&mut self, work: Command, baseline: Command, input: &[u8]) -> Output {
        self.baseline.run(baseline, input);
        self.work.run(work, input)
    }

    pub fn ratio(&self) -> f64 {
        self.work.median() / self.baseline.median()
    }
}

/// The process that does nothing.
pub fn nothing(project: &Project) -> Command {
    project.command(if cfg!(target_os = "macos") {
        "/usr/bin/true"
    } else {
        "/bin/true"
    })
}

pub fn git_status(project: &Project) -> Command {
    // By its whole path: a search of the child's PATH would make the spawn slower than jkz's.
    let mut command = project.command(project.root.join("bin/git"));
    command.arg("status");
    command
}

/// Stands for the model's turn between two steps, and so sets the pace of the load. It ends with an untimed process,
/// so that the next timed one does not pay for waking the processor.
pub fn think(project: &Project, pause: Duration) {
    std::thread::sleep(pause);
    nothing(project).status().unwrap();
}
