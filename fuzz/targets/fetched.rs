//! A handoff from a remote, and what its changes make of a file.
#![no_main]

use jkz_fuzz::format::Manifest;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Ok(manifest) = Manifest::read(bytes) else {
        return;
    };
    let mut code = bytes;
    for file in &manifest.files {
        assert!(
            file.path
                .split('/')
                .all(|part| ![".git", "..", ""].contains(&part)),
            "{}",
            file.path
        );
        let _ = file.apply(b"one\ntwo\n", &mut code);
    }
    jkz_fuzz::assert_travels(&manifest.snapshot);
});
