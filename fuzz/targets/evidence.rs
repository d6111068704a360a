//! What a command's text accounts for in a change. Whatever it says, the parts lead to the new text.
#![no_main]

use jkz_weave::evidence::{Aim, Said, Witness, explain, steps};
use jkz_weave::lines::AuthorId;

libfuzzer_sys::fuzz_target!(|input: &str| {
    let mut texts = input.splitn(3, '\0');
    let [command, old, new] = [(); 3].map(|()| texts.next().unwrap_or_default());
    let said = Said::of(command, &steps(command));
    for aim in [Aim::Here, Aim::Unknown] {
        let witness = Witness {
            author: AuthorId(1),
            said: &said,
            aim,
            is_due: true,
            installs: command.contains("npm"),
            overwrites: command.contains('>'),
            formats: command.contains("fmt"),
        };
        let parts = explain(old.as_bytes(), new.as_bytes(), &[witness]);
        let last = parts.last().map_or(old.as_bytes(), |(text, _)| text);
        assert_eq!(last, new.as_bytes());
    }
});
