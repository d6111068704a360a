//! What a shell command would do. The command is parsed, never run.
#![no_main]

use jkz_fuzz::shell::{self, Setting};

libfuzzer_sys::fuzz_target!(|command: &str| {
    let setting = Setting {
        cwd: &jkz_fuzz::PROJECT.worktree,
        is_powershell: command.starts_with(' '),
        inherited: &[],
        before_slow_work: &|| {},
    };
    let effects = shell::effects(command, &setting);
    assert!(
        effects.iter().all(|effect| effect.dir.starts_with('/')),
        "{effects:?}"
    );
    if shell::reads_only(command) {
        assert!(
            !shell::reads_only(&format!("{command}\nrm x")),
            "a second command is overlooked"
        );
        assert!(
            !shell::reads_only(&format!("{command} >x")),
            "a redirection is overlooked"
        );
    }
    jkz_fuzz::assert_travels(&effects);
});
