//! Claude Code's file of durable crons. jkz never writes it.

use jkz_coordinator::CronFile;
use jkz_proto::SessionId;
use jkz_proto::json::{decode, parse, words};
use jkz_proto::record::Job;
use serde_json::Value;

pub const FILE: CronFile = CronFile {
    path: ".claude/scheduled_tasks.json",
    parse: jobs,
};

fn jobs(bytes: &[u8]) -> Option<Vec<(Job, Option<SessionId>)>> {
    let file: Value = parse(&decode(bytes)).ok()?;
    Some(
        file["tasks"]
            .as_array()
            .into_iter()
            .flatten()
            .map(job_and_creator)
            .collect(),
    )
}

fn job_and_creator(task: &Value) -> (Job, Option<SessionId>) {
    let job = Job {
        id: words(&task["id"]),
        schedule: words(&task["cron"]),
        prompt: words(&task["prompt"]),
        recurring: task["recurring"] == true,
        durable: true,
        ..Job::default()
    };
    (
        job,
        SessionId::try_from(words(&task["createdBySessionId"])).ok(),
    )
}
