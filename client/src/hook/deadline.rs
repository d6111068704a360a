//! The hook's deadline. An alarm ends the process with code 0 if anything at all outlasts it.
//!
//! The signal handler may not allocate or lock, so whatever it is to write is prepared ahead and left in a `Slot`.

use super::failures::Record;
use std::sync::atomic::{AtomicPtr, Ordering::SeqCst};
use std::time::{Duration, Instant};

const SHORT: Duration = Duration::from_millis(250);

const LONG: Duration = Duration::from_secs(2);

/// Where the handler notes that it ended the hook.
static RECORD: Slot<Record> = Slot::empty();
/// What the handler prints. Only the code that takes it out first may answer.
static FALLBACK: Slot<String> = Slot::empty();

/// Holds a value that a signal handler may take. Values are never freed.
struct Slot<T>(AtomicPtr<T>);

impl<T: Sync> Slot<T> {
    const fn empty() -> Self {
        Self(AtomicPtr::new(std::ptr::null_mut()))
    }

    fn put(&self, value: T) {
        self.0.store(Box::into_raw(Box::new(value)), SeqCst);
    }

    fn take(&self) -> Option<&'static T> {
        // SAFETY: the pointer is null, or comes from a box that is never freed or changed.
        unsafe { self.0.swap(std::ptr::null_mut(), SeqCst).as_ref() }
    }
}

/// Sets where to record the failure if this hook is cut short.
pub fn record_in(record: Record) {
    RECORD.put(record);
}

/// Keeps a hook that has been counted as failed from being counted again.
pub fn stop_recording() {
    RECORD.take();
}

/// Sets the answer of a hook that is cut short.
pub fn set_fallback(answer: String) {
    FALLBACK.put(answer + "\n");
}

/// Call this before printing any other answer.
pub fn cancel_fallback() {
    FALLBACK.take();
}

/// Prints the fallback, if one is set. Safe in a signal handler.
pub fn print_fallback() {
    if let Some(answer) = FALLBACK.take() {
        let _ = rustix::io::write(rustix::stdio::stdout(), answer.as_bytes());
    }
}

extern "C" fn give_up(signal: libc::c_int) {
    // If a write below blocks, the next alarm finds its slot empty and goes on to the exit.
    // SAFETY: `alarm` may be called from a signal handler.
    unsafe { libc::alarm(1) };
    print_fallback();
    if let Some(record) = RECORD.take() {
        record.note_in_handler(if signal == libc::SIGALRM {
            "the hook ran out of time"
        } else {
            "the hook ran out of memory"
        });
    }
    // SAFETY: `_exit` may be called from a signal handler.
    unsafe { libc::_exit(0) }
}

fn set_alarm(after: Duration) {
    let time = |seconds: u64, micros: u32| libc::timeval {
        tv_sec: seconds as _,
        tv_usec: micros as _,
    };
    let timer = libc::itimerval {
        it_interval: time(0, 0),
        it_value: time(after.as_secs(), after.subsec_micros()),
    };
    // SAFETY: the pointer is to a value that outlives the call.
    unsafe { libc::setitimer(libc::ITIMER_REAL, &timer, std::ptr::null_mut()) };
}

pub struct Deadline {
    began: Instant,
    length: std::cell::Cell<Duration>,
}

impl Deadline {
    pub fn start() -> Self {
        let millis = std::env::var("JKZ_HOOK_DEADLINE_MS")
            .ok()
            .and_then(|millis| millis.parse::<u64>().ok());
        let length = millis.map_or(SHORT, |millis| {
            Duration::from_millis(millis.clamp(100, 60_000))
        });
        let deadline = Self {
            began: Instant::now(),
            length: length.into(),
        };
        // SAFETY: the handler makes only async-signal-safe calls, and all zeroes is a valid value of both structs.
        unsafe {
            let mut action: libc::sigaction = std::mem::zeroed();
            action.sa_sigaction = give_up as *const () as libc::sighandler_t;
            action.sa_flags = libc::SA_NODEFER;
            // Running out of memory or of stack ends in an abort.
            for signal in [libc::SIGALRM, libc::SIGABRT] {
                libc::sigaction(signal, &action, std::ptr::null_mut());
            }
            libc::signal(libc::SIGXFSZ, libc::SIG_IGN);
            // A blocked signal is inherited, and the alarm would never ring.
            let mut none: libc::sigset_t = std::mem::zeroed();
            libc::sigemptyset(&mut none);
            libc::sigprocmask(libc::SIG_SETMASK, &none, std::ptr::null_mut());
        }
        set_alarm(deadline.left_with(10));
        deadline
    }

    pub fn lengthen(&self) {
        if self.length.get() < LONG {
            self.length.set(LONG);
            set_alarm(self.left_with(10));
        }
    }

    /// The time left, less `margin` milliseconds. Never zero, which would turn the alarm off.
    fn left_with(&self, margin: u64) -> Duration {
        let used = self.began.elapsed() + Duration::from_millis(margin);
        self.length
            .get()
            .saturating_sub(used)
            .max(Duration::from_millis(1))
    }

    /// When to stop waiting for the coordinator, with time left to spool the event.
    pub fn for_answer(&self) -> Instant {
        Instant::now() + self.left_with(60)
    }

    /// The milliseconds that the coordinator may spend on its answer.
    pub fn patience(&self) -> u64 {
        self.left_with(90).as_millis() as u64
    }
}
