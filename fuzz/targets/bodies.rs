//! The body of a save, as a model writes it.
#![no_main]

use jkz_proto::body::Draft;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Ok(draft) = Draft::parse(bytes) else {
        return;
    };
    jkz_fuzz::assert_travels(&draft);
    for kept in &draft.body.paths_to_keep {
        assert!(
            kept.lines
                .iter()
                .all(|&(first, last)| 1 <= first && first <= last),
            "{kept:?}"
        );
    }
    let earlier = draft.body.clone();
    jkz_system::redact::body(&mut draft.over(earlier));
});
