use super::*;
use crate::model::examples::{event, file, session, shop};
use jkz_proto::event::EventKind;

const ANN: AuthorId = AuthorId(1);
const BOB: AuthorId = AuthorId(2);

fn begin(spans: &mut Spans, author: AuthorId, id: Option<&str>, at: i64) -> ToolCall {
    let chat = if author == ANN { "ann" } else { "bob" };
    let event = Event {
        call: id.map(|id| CallId::parse(id).unwrap()),
        ..event(chat, 1, EventKind::Worked)
    };
    spans.begin_command(&event, author, Stamp(at), Declared::default(), Vec::new());
    ToolCall::of(&event)
}

fn cause(spans: &Spans, at: i64, policy: PendingCallPolicy) -> Cause {
    spans.cause(&file("a"), Stamp(at), policy, |author| author)
}

#[test]
fn a_change_is_the_one_running_chats_and_else_nobodys() {
    let mut spans = Spans::default();
    let anns = begin(&mut spans, ANN, None, 10);
    begin(&mut spans, BOB, None, 20);
    spans.end_command(&anns, Stamp(30), None);
    let causes = [5, 15, 25, 35].map(|at| cause(&spans, at, PendingCallPolicy::Wait));
    assert_eq!(
        causes,
        [
            Cause::Nobody,
            Cause::Chat(ANN),
            Cause::Nobody,
            Cause::Chat(BOB)
        ]
    );
}

#[test]
fn two_calls_of_one_chat_are_paired_by_id_whichever_ends_first() {
    for first_ends_first in [true, false] {
        let mut spans = Spans::default();
        let mut calls = [
            begin(&mut spans, ANN, Some("1"), 10),
            begin(&mut spans, ANN, Some("2"), 20),
        ];
        if !first_ends_first {
            calls.reverse();
        }
        spans.end_command(&calls[0], Stamp(30), None);
        spans.end_command(&calls[1], Stamp(40), None);
        let causes = [15, 35, 45].map(|at| cause(&spans, at, PendingCallPolicy::Wait));
        assert_eq!(causes, [Cause::Chat(ANN), Cause::Chat(ANN), Cause::Nobody]);
    }
}

#[test]
fn a_call_that_never_reports_gets_nobodys_changes() {
    let mut spans = Spans::default();
    begin(&mut spans, ANN, Some("refused"), 10);
    let next = begin(&mut spans, ANN, Some("next"), 20);
    spans.end_command(&next, Stamp(30), None);
    begin(&mut spans, BOB, Some("bobs"), 50);
    assert_eq!(
        [40, 60].map(|at| cause(&spans, at, PendingCallPolicy::Wait)),
        [Cause::Unsettled; 2]
    );
    let settled = [Cause::Nobody, Cause::Chat(BOB)];
    assert_eq!(
        [40, 60].map(|at| cause(&spans, at, PendingCallPolicy::Dismiss)),
        settled
    );
    spans.cancel_all(&session("ann"), &None, Stamp::default());
    assert_eq!(
        [40, 60].map(|at| cause(&spans, at, PendingCallPolicy::Wait)),
        settled
    );
}

#[test]
fn a_command_counts_as_unscanned_until_a_scan_that_began_after_its_end() {
    let mut spans = Spans::default();
    let call = begin(&mut spans, ANN, None, 10);
    let too_early = spans.scan_mark(&shop()).unwrap();
    spans.end_command(&call, Stamp(20), None);
    spans.note_scanned(&shop(), too_early);
    assert_eq!(
        spans.unscanned_since(&shop(), |author| author == ANN),
        Some(Stamp(10))
    );
    assert_eq!(spans.unscanned_since(&shop(), |author| author == BOB), None);
    spans.note_scanned(&shop(), spans.scan_mark(&shop()).unwrap());
    assert_eq!(spans.unscanned_since(&shop(), |_| true), None);
}
