//! Chats, and the picture of the whole project.

use super::{ago, due, ending, handoff, lines, quote, section, span, table, who};
use crate::gh::Report;
use jkz_proto::Time;
use jkz_proto::text::{count, line, ranges, some_of};
use jkz_proto::view::{
    Chat, Claim, Conflict, Cron, CronState, Detail, Involved, Moment, Overlap, Overview, Segment, State, Worktree,
};

pub fn state(chat: &Chat) -> &'static str {
    match chat.state {
        State::Working => "working",
        State::Waiting => "waiting for permission",
        State::Idle => "idle",
        State::RateLimited => "rate-limited",
        State::Ended => chat.ended.map_or("ended", ending),
    }
}

pub fn issues(chat: &Chat) -> String {
    chat.issues.iter().map(|issue| format!("#{issue}")).collect::<Vec<_>>().join(" ")
}

pub fn progress(chat: &Chat) -> String {
    if chat.tasks_total == 0 { String::new() } else { format!("{}/{}", chat.tasks_done, chat.tasks_total) }
}

pub fn list(chats: &[Chat]) -> String {
    if chats.is_empty() {
        return "No chat is live here.".into();
    }
    let row = |chat: &Chat| {
        let name = if chat.you { format!("{} (you)", chat.name) } else { chat.name.clone() };
        let (branch, age) = (chat.branch.clone().unwrap_or_default(), span(Time::now().since(chat.started_at)));
        [
            name,
            state(chat).into(),
            branch,
            issues(chat),
            age,
            chat.description.clone(),
            progress(chat),
            some_of(&chat.files, 3),
        ]
    };
    table(["NAME", "STATE", "BRANCH", "ISSUE", "AGE", "DOING", "TASKS", "FILES"], chats.iter().map(row))
}

/// With at most `turns` of its last turns.
pub fn detail(detail: &Detail, turns: usize) -> String {
    let chat = &detail.chat;
    let pid = chat.pid.map(|pid| format!(", process {pid}")).unwrap_or_default();
    let branch = chat.branch.as_ref().map(|branch| format!(" on {branch}")).unwrap_or_default();
    let labelled = |label: &str, text: &str| (!text.is_empty()).then(|| format!("{label}: {}", quote(text, 300)));
    lines([
        Some(format!(
            "{} ({}), started {}, last heard {}",
            chat.name,
            state(chat),
            ago(chat.started_at),
            ago(chat.seen_at)
        )),
        Some(format!("Session {}{pid}\nIn {}{branch}", chat.session, chat.worktree)),
        labelled("Goal", &detail.goal),
        labelled("Doing", &chat.description).filter(|_| chat.description != detail.goal),
        detail.token.as_ref().map(|token| format!("Newest snapshot: {token}")),
        section("Holds", detail.claims.iter().map(ToString::to_string)),
        section("Uncommitted files", chat.files.iter().map(|path| line(path, 200))),
        section("Tasks", super::tasks(&detail.tasks).iter().map(|task| line(task, 200))),
        section("Crons", detail.crons.iter().map(|cron| super::job(&cron.job, 200))),
        section("Background work", detail.background.iter().map(|work| line(work, 200))),
        section("Last commands", detail.commands.iter().map(handoff::command)),
        section(
            "Last turns",
            detail.turns.iter().skip(detail.turns.len().saturating_sub(turns)).map(|turn| handoff::turn(turn, 300)),
        ),
    ])
}

pub fn cron_state(cron: &Cron) -> &'static str {
    match cron.state {
        CronState::Live => "live",
        CronState::Orphaned => "orphaned",
        CronState::Duplicate => "duplicate",
    }
}

/// Each with its whole prompt.
pub fn crons(crons: &[Cron]) -> String {
    let entry = |cron: &Cron| {
        let job = &cron.job;
        let at = job.next.map(|next| format!(" ({})", next.local().format("%a %-d %b %H:%M"))).unwrap_or_default();
        let schedule = if job.recurring { format!(" `{}`", line(&job.schedule, 40)) } else { String::new() };
        let prompt: String = job.prompt.lines().map(|row| format!("\n  > {row}")).collect();
        let owner = if cron.chat.is_empty() { String::new() } else { format!(" of {}", cron.chat) };
        let durable = if job.durable { ", durable" } else { "" };
        format!(
            "{}{owner} ({}{durable}): {}{schedule}; next {}{at}{prompt}",
            line(&job.id, 40),
            cron_state(cron),
            cron.in_words,
            due(job.next)
        )
    };
    crons.iter().map(entry).collect::<Vec<_>>().join("\n")
}

pub fn cron_row(cron: &Cron) -> String {
    let state = if cron.state == CronState::Live { String::new() } else { format!(" ({})", cron_state(cron)) };
    format!("{}  {}{state}  {}", due(cron.job.next), cron.chat, quote(&cron.job.prompt, 80))
}

pub fn claim_row(claim: &Claim) -> String {
    format!("{}: {}", claim.resource, claim.owner.name)
}

pub fn overlap_row(overlap: &Overlap) -> String {
    format!("{}: {}", line(&overlap.path, 120), overlap.chats.join(", "))
}

pub fn conflict(conflict: &Conflict) -> String {
    let side = |at: usize| {
        let names: Vec<&String> = conflict.chats[at].iter().map(|chat| &chat.name).collect();
        let place = conflict.branches[at].as_ref().unwrap_or(&conflict.worktrees[at]);
        if names.is_empty() { place.clone() } else { format!("{place} ({})", some_of(&names, 3)) }
    };
    format!("{} will conflict: {} and {}", some_of(&conflict.files, 10), side(0), side(1))
}

pub fn involved(involved: &[Involved], typed: &str, here: &str) -> String {
    if involved.is_empty() {
        return format!("No chat has changed or claimed `{typed}`.");
    }
    let row = |one: &Involved| {
        let changed = (one.claim.is_none() || !one.lines.is_empty()).then(|| match one.lines.is_empty() {
            true => format!("changed {}", one.path),
            false => format!(
                "changed {} lines {}{}",
                one.path,
                ranges(&one.lines),
                if one.inferred { " (inferred)" } else { "" }
            ),
        });
        let facts: Vec<String> =
            changed.into_iter().chain(one.claim.as_ref().map(|pattern| format!("claims {pattern}"))).collect();
        format!(
            "{} {}{}",
            who(&one.chat),
            facts.join(" and "),
            if one.worktree == here { String::new() } else { format!(" in {}", one.worktree) }
        )
    };
    involved.iter().map(row).collect::<Vec<_>>().join("\n")
}

pub fn status(overview: &Overview, worktrees: &[Worktree], report: &Report) -> String {
    let worktree = |one: &Worktree| {
        [
            one.path.clone(),
            one.branch.clone().unwrap_or_else(|| "(detached)".into()),
            one.reason.clone().unwrap_or_else(|| "safe to remove".into()),
        ]
    };
    lines([
        Some(list(&overview.chats)),
        section("Overlaps", overview.overlaps.iter().map(overlap_row)),
        section("Predicted conflicts", overview.conflicts.iter().map(conflict)),
        section("Claims", overview.claims.iter().map(claim_row)),
        section("Crons", overview.crons.iter().map(cron_row)),
        section("Waiting snapshots", overview.snapshots.iter().map(handoff::candidate)),
        section(
            "Worktrees",
            (worktrees.len() > 1).then(|| table(["PATH", "BRANCH", "STATE"], worktrees.iter().map(worktree))),
        ),
        handoff::pull_requests(report),
    ])
}

pub fn history(issue: u64, moments: &[Moment]) -> String {
    if moments.is_empty() {
        return format!("No chat has held issue {issue}.");
    }
    let row = |moment: &Moment| {
        [
            moment.at.local().format("%Y-%m-%d %H:%M").to_string(),
            moment.event.clone(),
            moment.chat.clone(),
            moment.detail.clone(),
        ]
    };
    format!("Issue {issue}:\n{}", table(["WHEN", "WHAT", "CHAT", "DETAIL"], moments.iter().map(row)))
}

pub fn segment(segment: &Segment) -> Option<String> {
    let counted = |n: usize, noun: &str| (n > 0).then(|| count(n, noun));
    let others = counted(segment.others, if segment.name.is_some() { "other chat" } else { "chat" });
    let waiting = (segment.waiting > 0).then(|| format!("{} waiting", segment.waiting));
    let parts = [
        segment.name.clone(),
        others,
        waiting,
        counted(segment.overlaps, "overlap"),
        counted(segment.conflicts, "conflict"),
    ];
    Some(parts.into_iter().flatten().collect::<Vec<_>>().join(" · "))
        .filter(|text| !text.is_empty())
        .map(|text| format!("jkz {text}"))
}
