//! When a job runs.

use jkz_proto::Time;
use jkz_proto::record::Job;

fn schedule(job: &Job) -> Option<croner::Cron> {
    job.schedule.parse().ok()
}

/// The host's own time while that lies ahead, since it has the jitter; else by the schedule, in local time.
pub fn next_run(job: &Job, now: Time) -> Option<Time> {
    match job.next {
        Some(next) if next > now || !job.recurring => Some(next),
        _ => Some(Time(
            schedule(job)?
                .find_next_occurrence(&now.local(), false)
                .ok()?
                .timestamp_millis(),
        )),
    }
}

pub fn describe(job: &Job) -> String {
    match schedule(job) {
        Some(schedule) => schedule
            .describe()
            .trim_end_matches('.')
            .replace("At every", "Every"),
        None => job.schedule.clone(),
    }
}

pub fn same_work(one: &Job, other: &Job) -> bool {
    one.schedule
        .split_whitespace()
        .eq(other.schedule.split_whitespace())
        && one.prompt.trim() == other.prompt.trim()
}
