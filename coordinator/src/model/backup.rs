//! What chats hold, as the rows with which a new store begins when the last one is lost.

use super::state::State;
use super::table::Rows;

/// Claims that await an heir are kept for so many of the newest handoffs.
const WAITING: usize = 200;

/// The live chats, and claims and crons with their chats. Each chat has its processes.
pub fn rows(state: &State) -> Rows {
    let mut rows = Rows::new();
    let waiting = state
        .handoffs
        .waiting()
        .take(WAITING)
        .filter_map(|brief| brief.session.as_ref());
    let mut sessions = state.claims.back_up(waiting, &mut rows);
    state.crons.back_up(&mut rows);
    sessions.extend(state.crons.all().map(|cron| &cron.session));
    sessions.extend(state.chats.live().map(|(session, _)| session));
    state.bindings.back_up(&sessions, &mut rows);
    for session in sessions {
        state.chats.back_up(session, &mut rows);
        state.handoffs.back_up(session, &mut rows);
    }
    rows
}
