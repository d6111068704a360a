//! Which chats need their user, and why.

use super::chats::Chat;
use super::state::State;
use jkz_proto::record::Ending;
use jkz_proto::reply::{Attention, Notice, Wanted};
use jkz_proto::text::line;
use jkz_proto::{SessionId, Time};

const FULL_CONTEXT_PERCENT: u8 = 80;
const TEXT_CHARS: usize = 300;

pub fn wanting(wanted: Wanted, text: &str, since: Time) -> Attention {
    Attention {
        needs: Some(wanted),
        needs_since: Some(since),
        needs_text: line(text.trim(), TEXT_CHARS),
    }
}

pub fn of(chat: &Chat) -> Attention {
    match chat.full_since {
        Some(since) if chat.asking.needs.is_none() => wanting(Wanted::Save, "", since),
        _ => chat.asking.clone(),
    }
}

/// Sorts the chats that need the user first, and of those the one that has waited longest.
pub fn urgency(attention: &Attention) -> (bool, Option<Time>) {
    (attention.needs.is_none(), attention.needs_since)
}

/// The status line has said how full the chat's context is.
pub fn note_context(state: &mut State, session: &SessionId, percent: u8) {
    if !state.chats.is_live(session) {
        return;
    }
    let journal = state.journals.get(session);
    let is_unsaved =
        journal.has_unsaved_work || state.handoffs.lineage(session).last_save.is_none();
    let is_due = percent >= FULL_CONTEXT_PERCENT && is_unsaved;
    if is_due {
        let subject = format!("save due {}", journal.compaction);
        state.tell_once(session, &subject, Notice::SaveDue { percent });
    }
    if state.chats.set_full(session, is_due, state.now) {
        state.outbox.redraw();
    }
}

/// The chats that ended without a word, and whose handoffs still wait. The latest is first.
pub fn crashed(state: &State) -> impl Iterator<Item = &SessionId> {
    let sessions = state
        .handoffs
        .waiting()
        .filter_map(|brief| brief.session.as_ref());
    sessions.filter(|session| {
        matches!(
            state.chats.ending_of(session),
            Some(Ending::Killed | Ending::Lost)
        )
    })
}

/// The question that an answer ends on. Only the options to choose from, or one more line, may follow it.
pub fn question(answer: &str) -> Option<&str> {
    let mut is_code = false;
    let is_prose = |row: &&str| {
        let is_fence = row.trim_start().starts_with("```");
        is_code ^= is_fence;
        !is_code && !is_fence && !row.trim().is_empty() && !row.starts_with(['>', '|', '#'])
    };
    let rows = Vec::from_iter(answer.lines().filter(is_prose));
    let mut others = 0;
    for (at, row) in rows.iter().enumerate().rev() {
        if let Some(found) = question_in(row.trim()) {
            let goes_on =
                others > 0 || !row.trim_end_matches(['*', '_', ')', ' ']).ends_with(found);
            let answers_itself = goes_on && found.starts_with("Why ");
            return (!answers_itself).then_some(found);
        }
        let explains_an_option = row.starts_with(' ')
            || (at > 0 && rows[at - 1].starts_with("**") && !rows[at - 1].contains('?'));
        others += usize::from(!is_an_option(row) && !explains_an_option);
        if others > 1 {
            break;
        }
    }
    None
}

fn is_an_option(row: &str) -> bool {
    let mark = row.split(' ').next().unwrap_or_default();
    ["-", "*"].contains(&mark)
        || row.starts_with("**")
        || (mark.len() <= 3 && mark.ends_with(['.', ')']))
}

/// The last sentence of the row that asks. A question mark in code, in a link or in quotes does not count.
fn question_in(row: &str) -> Option<&str> {
    let asks = |&(at, mark): &(usize, &str)| {
        let (before, after) = (
            &row[..at],
            row[at + mark.len()..].trim_start_matches(['*', '_', ')']),
        );
        let is_quoted = ['`', '"']
            .iter()
            .any(|quote| before.matches(*quote).count() % 2 == 1);
        !is_quoted
            && !before.ends_with(' ')
            && (mark != "?" || after.is_empty() || after.starts_with(' '))
            || (before.ends_with(' ') && after.is_empty())
    };
    let (at, mark) = row.rmatch_indices(['?', '？', '؟']).find(asks)?;
    let ends = [". ", "! ", "。"]
        .into_iter()
        .flat_map(|end| row[..at].match_indices(end));
    let start = ends.map(|(at, end)| at + end.len()).max().unwrap_or(0);
    Some(row[start..at + mark.len()].trim_start_matches(['*', '#', '-', ' ']))
}

#[test]
fn an_answer_asks_if_it_ends_on_a_question() {
    for (answer, asked) in [
        (
            "I can round up or down. Which do you want?",
            "Which do you want?",
        ),
        (
            "Done.\n\n**Which one?**\n\n1. Up\n2. Down\n\nI would go up.",
            "Which one?",
        ),
        (
            "`up` or `down`: which is it?",
            "`up` or `down`: which is it?",
        ),
        (
            "Which?\n\n**Option A**\nSimple.\n\n**Option B**\nCheap.",
            "Which?",
        ),
        ("Push?\nA) yes\n   Now.\nB) no\n   Later.", "Push?"),
        ("Shall I push? It takes a minute.", "Shall I push?"),
        ("C'est fait. Je pousse ?", "Je pousse ?"),
        ("直しました。プッシュしますか？", "プッシュしますか？"),
    ] {
        assert_eq!(question(answer), Some(asked));
    }
    for answer in [
        "The tax is raised.",
        "Done.\n\n## What changed?\n- a\n- b",
        "Why did it fail? The cache was stale.",
        "It now uses `user?.name` and `a ? b : c`.",
        "See https://example.com/a?b=1",
        "The dialog says \"Are you sure?\" now.",
        "Why did it fail?\nThe cache was stale.\nI have cleared it.",
        "Like so:\n```rust\nread()?\n```",
    ] {
        assert_eq!(question(answer), None, "{answer}");
    }
}
