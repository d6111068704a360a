//! Chats, and the rows of the picture of the whole project.

use super::handoffs::{command_row, turn_rows};
use super::phrases::{ago, due, ending, job, labelled, or_blank, quote, section, span, tasks, who};
use super::phrases::{branch_rows, is_on_a_branch};
use super::table::{fit, table};
use crate::text::{Style, Text, lines};
use crate::words::reader;
use jkz_proto::Time;
use jkz_proto::record::Ending;
use jkz_proto::reply::UsersChange;
use jkz_proto::reply::{Attention, Wanted};
use jkz_proto::reply::{Chat, ChatRef, Claim, Conflict, Cron, CronState, Detail, Overlap, State};
use jkz_proto::text::{line, some_of};

pub fn state(chat: &Chat) -> &'static str {
    match chat.state {
        State::Working => "working",
        State::Waiting if chat.attention.needs == Some(Wanted::Answer) => "waiting for an answer",
        State::Waiting => "waiting for permission",
        State::Idle => "idle",
        State::RateLimited => "rate-limited",
        State::Ended => chat.ended.map_or("ended", ending),
    }
}

pub fn has_crashed(chat: &Chat) -> bool {
    matches!(chat.ended, Some(Ending::Killed | Ending::Lost))
}

/// Such as `needs an answer (5m)`.
pub fn need(attention: &Attention) -> Option<String> {
    let wanted = match attention.needs? {
        Wanted::Answer => "an answer",
        Wanted::Permission => "permission",
        Wanted::Save => "a save",
    };
    Some(format!(
        "needs {wanted} ({})",
        span(Time::now().since(attention.needs_since?))
    ))
}

/// Those that it holds, and those that it works on.
pub fn issues(chat: &Chat) -> String {
    let unclaimed = chat
        .working_on
        .iter()
        .filter(|issue| !chat.issues.contains(issue));
    chat.issues
        .iter()
        .chain(unclaimed)
        .map(|issue| format!("#{issue}"))
        .collect::<Vec<_>>()
        .join(" ")
}

pub fn progress(chat: &Chat) -> String {
    if chat.tasks_total == 0 {
        String::new()
    } else {
        format!("{}/{}", chat.tasks_done, chat.tasks_total)
    }
}

fn styled_state(chat: &Chat) -> Text {
    Text::styled(
        if chat.attention.needs.is_some() {
            Style::Warning
        } else {
            Style::Plain
        },
        state(chat),
    )
}

/// The branch that it has checked out, and the one that it commits to.
pub fn branches(chat: &Chat) -> String {
    let sent_to = chat.sent_to.as_ref().map(|branch| format!(" → {branch}"));
    let request = chat
        .pull_request
        .map(|number| format!(", in pull request {number}"));
    chat.branch
        .iter()
        .cloned()
        .chain(sent_to)
        .chain(request)
        .collect()
}

/// The hosts are shown if any chat runs in another than the `default` one.
pub fn chat_table(chats: &[Chat], default: &str) -> Text {
    if chats.is_empty() {
        return "No chat is live here.".into();
    }
    let has_other_hosts = chats
        .iter()
        .flat_map(|chat| &chat.host)
        .any(|host| host.as_str() != default);
    let row = |chat: &Chat| -> [Text; 9] {
        let host = if has_other_hosts { &chat.host } else { &None };
        [
            format!(
                "{}{}",
                chat.name,
                if reader::either(chat.you, false) {
                    " (you)"
                } else {
                    ""
                }
            )
            .into(),
            or_blank(host).into(),
            styled_state(chat),
            branches(chat).into(),
            issues(chat).into(),
            span(Time::now().since(chat.started_at)).into(),
            fit(&chat.description, 60).into(),
            progress(chat).into(),
            some_of(&chat.files, 3).into(),
        ]
    };
    table(
        [
            "NAME", "HOST", "STATE", "BRANCH", "ISSUE", "AGE", "DOING", "TASKS", "FILES",
        ],
        chats.iter().map(row),
    )
}

/// With at most `turns` of its last turns.
pub fn detail(detail: &Detail, turns: usize) -> Text {
    let chat = &detail.chat;
    let pid = chat
        .pid
        .map(|pid| format!(", process {pid}"))
        .unwrap_or_default();
    let branch = chat
        .branch
        .as_ref()
        .map(|_| format!(" on {}", branches(chat)))
        .unwrap_or_default();
    let times = format!(
        "), started {}, last heard {}",
        ago(chat.started_at),
        ago(chat.seen_at)
    );
    let doing = if chat.description == detail.goal {
        ""
    } else {
        &chat.description
    };
    let last_turns = &detail.turns[detail.turns.len().saturating_sub(turns)..];
    lines![
        Text::from(format!("{} (", chat.name))
            .and(styled_state(chat))
            .and(times),
        format!(
            "Session {}{pid}\nIn {}{branch}",
            chat.session, chat.worktree
        ),
        chat.host_name
            .as_ref()
            .map(|name| format!("Its host calls it {name}")),
        labelled("Goal", &detail.goal, 300),
        labelled("Doing", doing, 300),
        detail
            .token
            .as_ref()
            .map(|token| format!("Newest handoff: {token}")),
        section("Holds", detail.claims.iter().map(ToString::to_string)),
        section(
            "Uncommitted files",
            chat.files
                .iter()
                .filter(|path| !is_on_a_branch(&chat.on_branches, path.as_str()))
                .map(|path| line(path.as_str(), 200))
        ),
        section(
            "On a branch, and still on disk",
            branch_rows(&chat.on_branches, chat.name.as_str())
        ),
        section(
            "Tasks",
            tasks(&detail.tasks).iter().map(|task| line(task, 200))
        ),
        section("Crons", detail.crons.iter().map(|cron| job(&cron.job, 200))),
        section(
            "Background work",
            detail.background.iter().map(|work| line(work, 200))
        ),
        section("Last commands", detail.commands.iter().map(command_row)),
        section(
            "Last turns",
            last_turns.iter().map(|turn| turn_rows(turn, 300))
        ),
    ]
}

pub fn held_by(issue: u64, owner: &ChatRef) -> String {
    format!(
        "Issue {issue} is held by {}, session {}.",
        who(owner),
        owner.session
    )
}

pub fn cron_state(cron: &Cron) -> &'static str {
    match cron.state {
        CronState::Live => "live",
        CronState::Orphaned => "orphaned",
        CronState::Duplicate => "duplicate",
    }
}

pub fn cron_row(cron: &Cron) -> String {
    let state = if cron.state == CronState::Live {
        String::new()
    } else {
        format!(" ({})", cron_state(cron))
    };
    format!(
        "{}  {}{state}  {}",
        due(cron.job.next),
        or_blank(&cron.chat),
        quote(&cron.job.prompt, 80)
    )
}

pub fn claim_row(claim: &Claim) -> String {
    format!("{}: {}", claim.resource, claim.owner.name)
}

pub fn overlap_row(overlap: &Overlap) -> String {
    format!(
        "{}: {}",
        line(overlap.path.as_str(), 120),
        some_of(&overlap.chats, usize::MAX)
    )
}

pub fn conflict(conflict: &Conflict) -> String {
    let side = |at: usize| {
        let names: Vec<_> = conflict.chats[at].iter().map(|chat| &chat.name).collect();
        let place = conflict.branches[at]
            .as_deref()
            .unwrap_or(conflict.worktrees[at].as_str());
        if names.is_empty() {
            place.to_owned()
        } else {
            format!("{place} ({})", some_of(&names, 3))
        }
    };
    format!(
        "{} will conflict: {} and {}",
        some_of(&conflict.files, 10),
        side(0),
        side(1)
    )
}

/// The files that the user has changed, on one line.
pub fn users_files(changes: &[UsersChange]) -> Option<String> {
    let paths: Vec<_> = changes.iter().map(|change| &change.path).collect();
    (!paths.is_empty()).then(|| some_of(&paths, 10))
}
