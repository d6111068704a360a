//! Reading Claude Code's `scheduled_tasks.json`. jkz never writes it.

use crate::hub::Hub;
use jkz_proto::event::Job;
use jkz_proto::files::{file_in, read_regular};
use jkz_proto::json::{decode, parse, words};
use jkz_proto::limits::IMPORT_BYTES;
use serde_json::Value;

pub const FILE: &str = ".claude/scheduled_tasks.json";

/// Tells the state what the file under `dir` holds now.
pub fn read(hub: &Hub, dir: &str) {
    let jobs = match read_regular(&file_in(dir, FILE), IMPORT_BYTES as u64).map(|bytes| parse::<Value>(&decode(&bytes)))
    {
        Ok(Ok(file)) => Some(file["tasks"].as_array().into_iter().flatten().take(1000).map(job).collect()),
        // It may be half written; its next change brings another reading.
        Ok(Err(_)) => return,
        Err(_) => None,
    };
    hub.with(|state| state.durable_crons_are(dir, jobs));
}

fn job(task: &Value) -> (Job, String) {
    let mut prompt = words(&task["prompt"]);
    jkz_proto::redact::text(&mut prompt);
    let job = Job {
        id: words(&task["id"]),
        schedule: words(&task["cron"]),
        prompt,
        recurring: task["recurring"] == true,
        durable: true,
        ..Job::default()
    };
    (job, words(&task["createdBySessionId"]))
}
