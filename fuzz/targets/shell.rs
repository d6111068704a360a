//! What a shell command would do. The command is parsed, never run.
#![no_main]

libfuzzer_sys::fuzz_target!(|command: &str| {
    let effects = jkz_fuzz::shell::effects(command, &jkz_fuzz::PROJECT.worktree);
    assert!(effects.iter().all(|effect| effect.dir.starts_with('/')), "{effects:?}");
    jkz_fuzz::assert_travels(&effects);
});
