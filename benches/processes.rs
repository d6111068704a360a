//! What a running process has cost so far.

use crate::support::wait_until;
use std::fs;
use std::time::{Duration, Instant};

/// The fields of `/proc/PID/stat` from the third on.
fn stat_fields(pid: u32) -> Vec<String> {
    let stat = fs::read_to_string(format!("/proc/{pid}/stat")).expect("this section needs Linux");
    stat.rsplit_once(')')
        .unwrap()
        .1
        .split_whitespace()
        .map(str::to_owned)
        .collect()
}

/// Changes whenever the process has had a child: the page faults of those it has reaped, and the ids of the rest.
pub fn trace_of_children(pid: u32) -> (String, String) {
    let threads = fs::read_dir(format!("/proc/{pid}/task")).unwrap().flatten();
    let living =
        threads.filter_map(|thread| fs::read_to_string(thread.path().join("children")).ok());
    (stat_fields(pid).swap_remove(8), living.collect())
}

/// With that of the children that it has reaped, which Linux counts in hundredths of a second.
pub fn whole_processor_time(pid: u32) -> Duration {
    let hundredths: u64 = stat_fields(pid)[13..15]
        .iter()
        .map(|field| field.parse::<u64>().unwrap())
        .sum();
    processor_time(pid) + Duration::from_millis(10 * hundredths)
}

/// Waits until the process has had no child, and next to no processor time, for `quiet`.
pub fn await_rest(pid: u32, quiet: Duration) {
    let look = || (trace_of_children(pid), processor_time(pid), Instant::now());
    let mut last = look();
    wait_until("the coordinator has finished its background work", || {
        let now = look();
        if now.0 != last.0 || now.1 - last.1 > quiet / 100 {
            last = now;
        }
        last.2.elapsed() > quiet
    });
}

#[cfg(target_os = "linux")]
pub fn processor_time(pid: u32) -> Duration {
    let (mut clock, mut time) = (
        0,
        libc::timespec {
            tv_sec: 0,
            tv_nsec: 0,
        },
    );
    // SAFETY: both pointers are to values that outlive the calls.
    let read = unsafe {
        libc::clock_getcpuclockid(pid as i32, &mut clock) == 0
            && libc::clock_gettime(clock, &mut time) == 0
    };
    assert!(read, "cannot read the clock of process {pid}");
    Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
}

#[cfg(not(target_os = "linux"))]
pub fn processor_time(_pid: u32) -> Duration {
    panic!("this section needs Linux")
}
