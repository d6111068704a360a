use super::claims::Held;
use super::events::{Seen, observe};
use super::examples::{event, file, process, session, shop};
use super::state::State;
use super::takeover::{Taking, pick_up};
use super::{claiming, drafting, lifecycle};
use jkz_proto::body::Draft;
use jkz_proto::event::{DoneEdit, Event, EventKind, Source};
use jkz_proto::record::{Ending, Resource, SnapshotKind};
use jkz_proto::reply::Load;

fn send(state: &mut State, mut event: Event) {
    state.recall(&event.session, Default::default(), Default::default());
    observe(state, &mut event, Some(Seen::default()));
}

fn started(source: Source) -> EventKind {
    EventKind::Started {
        source,
        dir: "/shop".into(),
    }
}

fn with_ann_at_work() -> State {
    let mut state = State::default();
    send(&mut state, event("ann", 1, started(Source::Startup)));
    let edit = DoneEdit {
        file: file("a"),
        created: true,
        before: None,
        after: None,
        marks: None,
    };
    send(
        &mut state,
        event("ann", 1, EventKind::Edited { edits: vec![edit] }),
    );
    claiming::claim(&mut state, Held::new(&session("ann"), Resource::issue(42)));
    state
}

#[test]
fn a_killed_chats_work_waits_and_passes_whole_to_the_first_chat_that_loads_it() {
    let (mut state, ann) = (with_ann_at_work(), session("ann"));
    let anns_lines = state.ownership.authors.of(&ann);
    lifecycle::process_died(&mut state, process(1), Ending::Killed);
    assert!(
        !state.chats.is_live(&ann)
            && state.is_protected(&ann)
            && !state.claims.is_claimed(&Resource::issue(42))
    );

    let mut handoff = drafting::draft(
        &state,
        &ann,
        &shop(),
        Draft::default(),
        SnapshotKind::Automatic,
    );
    handoff.token = state.handoffs.waiting_of(&ann).cloned();
    for (chat, pid, claims) in [("bob", 2, vec![Resource::issue(42)]), ("cy", 3, Vec::new())] {
        send(&mut state, event(chat, pid, started(Source::Startup)));
        let mut load = Load::default();
        pick_up(
            &mut state,
            &session(chat),
            &handoff,
            Taking::PickUp,
            &mut load,
        );
        assert_eq!(load.claims, claims);
    }
    assert_eq!(
        state.ownership.authors.holder(anns_lines),
        Some(&session("bob"))
    );
    assert!(!state.is_protected(&ann));
}

#[test]
fn a_process_that_begins_another_chat_takes_claims_and_lines_along() {
    let mut state = with_ann_at_work();
    let anns_lines = state.ownership.authors.of(&session("ann"));
    send(&mut state, event("bob", 1, started(Source::Clear)));
    assert_eq!(
        state.chats.ending_of(&session("ann")),
        Some(Ending::Cleared)
    );
    assert_eq!(state.claims.issues_of(&session("bob")), [42]);
    assert_eq!(
        state.ownership.authors.holder(anns_lines),
        Some(&session("bob"))
    );
}

#[test]
fn chats_that_share_a_process_live_side_by_side_end_with_it_and_never_signal_it() {
    let mut state = State::default();
    for chat in ["ann", "bob", "cy"] {
        let mut start = event(chat, 1, started(Source::Startup));
        start.host.shares_process = true;
        start.host.can.be_signalled = false;
        send(&mut state, start);
    }
    assert!(!lifecycle::quit(&mut state, &session("cy"), true));
    assert_eq!(state.chats.live_count(), 2);
    lifecycle::process_died(&mut state, process(1), Ending::Killed);
    assert_eq!(state.chats.live_count(), 0);
}

#[test]
fn one_event_may_report_many_files() {
    let mut state = with_ann_at_work();
    let edits = ["b", "c"].map(|path| DoneEdit {
        file: file(path),
        created: true,
        before: None,
        after: None,
        marks: None,
    });
    send(
        &mut state,
        event(
            "ann",
            1,
            EventKind::Edited {
                edits: edits.into(),
            },
        ),
    );
    assert!(
        state
            .ownership
            .edits_of(&session("ann"))
            .eq(&["a", "b", "c"].map(file))
    );
    assert_eq!(
        state.journals.get(&session("ann")).edited_in(&shop()).len(),
        3
    );
}
