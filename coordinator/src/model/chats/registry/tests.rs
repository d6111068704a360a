use super::*;
use crate::model::examples::{session, shop};

fn live(ids: &[&str]) -> Chats {
    let mut chats = Chats::default();
    for id in ids {
        chats.create(&session(id), &shop(), &[]);
        chats.revive(&session(id), &[], Time(1));
    }
    chats
}

fn title(chats: &mut Chats, id: &str, title: &str) -> String {
    chats.set_title(&session(id), &ChatName::parse(title).unwrap());
    chats.name_of(&session(id)).to_string()
}

#[test]
fn two_live_chats_with_one_title_get_names_that_differ_and_last() {
    let mut chats = live(&["a", "b"]);
    for _ in 0..2 {
        assert_eq!(
            [title(&mut chats, "a", "fix"), title(&mut chats, "b", "fix")],
            ["fix", "fix-2"]
        );
    }
    assert_eq!(chats.find("fix-2"), Ok(Some(session("b"))));
}

#[test]
fn a_word_that_fits_two_live_chats_is_not_guessed_at() {
    let mut chats = live(&["12345678-a", "12345678-b"]);
    assert!(
        matches!(chats.find("12345678"), Err(Refusal::AmbiguousChat { chats, .. }) if chats.len() == 2)
    );
    chats.end(&session("12345678-a"), Ending::Closed);
    assert_eq!(chats.find("12345678"), Ok(Some(session("12345678-b"))));
}

#[test]
fn a_chat_that_comes_back_gives_up_a_name_that_is_taken() {
    let mut chats = live(&["a", "b"]);
    title(&mut chats, "a", "fix");
    chats.end(&session("a"), Ending::Closed);
    assert_eq!(title(&mut chats, "b", "fix"), "fix");
    chats.revive(&session("a"), &[], Time(2));
    assert_ne!(chats.name_of(&session("a")).as_str(), "fix");
}

#[test]
fn silence_is_measured_by_uptime_whatever_the_clock_says() {
    let (mut chats, seconds) = (live(&["a", "b"]), Duration::from_secs);
    chats.heard_from(&session("a"), Time(i64::MAX), seconds(1));
    chats.heard_from(&session("b"), Time(0), seconds(9));
    assert_eq!(chats.silent_for(seconds(5), seconds(10)), [session("a")]);
}
