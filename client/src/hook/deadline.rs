//! The hook's deadline. An alarm ends the process with code 0 if anything at all outlasts it.

use std::time::{Duration, Instant};

const SHORT: Duration = Duration::from_millis(250);
const LONG: Duration = Duration::from_secs(2);

#[derive(Clone, Copy)]
pub struct Deadline {
    began: Instant,
    length: Duration,
}

extern "C" fn give_up(_signal: libc::c_int) {
    // SAFETY: `_exit` may be called from a signal handler.
    unsafe { libc::_exit(0) }
}

impl Deadline {
    pub fn start() -> Self {
        let set = std::env::var("JKZ_HOOK_DEADLINE_MS").ok().and_then(|millis| millis.parse().ok());
        let deadline = Self {
            began: Instant::now(),
            length: set.map_or(SHORT, |millis: u64| Duration::from_millis(millis.clamp(100, 60_000))),
        };
        // SAFETY: the handler does nothing but exit, and the set is emptied before it is read.
        unsafe {
            // Running out of memory or of stack ends in an abort.
            for signal in [libc::SIGALRM, libc::SIGABRT] {
                libc::signal(signal, give_up as *const () as libc::sighandler_t);
            }
            libc::signal(libc::SIGXFSZ, libc::SIG_IGN);
            // A blocked signal is inherited, and the alarm would never ring.
            let mut none = std::mem::MaybeUninit::uninit();
            libc::sigemptyset(none.as_mut_ptr());
            libc::sigprocmask(libc::SIG_SETMASK, none.as_ptr(), std::ptr::null_mut());
        }
        deadline.arm();
        deadline
    }

    pub fn lengthen(&mut self) {
        self.length = self.length.max(LONG);
        self.arm();
    }

    fn left_with(self, margin: u64) -> Duration {
        self.length.saturating_sub(self.began.elapsed() + Duration::from_millis(margin)).max(Duration::from_millis(1))
    }

    /// When to stop waiting for the coordinator, with time left to spool the event.
    pub fn for_answer(self) -> Instant {
        Instant::now() + self.left_with(60)
    }

    /// The milliseconds that the coordinator may spend on its answer.
    pub fn patience(self) -> u64 {
        self.left_with(90).as_millis() as u64
    }

    fn arm(self) {
        let left = self.left_with(10);
        let time = |seconds: u64, micros: u32| libc::timeval { tv_sec: seconds as _, tv_usec: micros as _ };
        let timer = libc::itimerval { it_interval: time(0, 0), it_value: time(left.as_secs(), left.subsec_micros()) };
        // SAFETY: the pointer is to a value that outlives the call.
        unsafe { libc::setitimer(libc::ITIMER_REAL, &timer, std::ptr::null_mut()) };
    }
}
