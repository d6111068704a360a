//! The needs of two authors' changes to a file of any kind. Whatever the texts, what is left out can be taken again.
#![no_main]

use jkz_proto::RepoPath;
use jkz_weave::lines::{AuthorId, Weave};
use jkz_weave::needs::{Part, complete, keep_needed};
use std::collections::BTreeSet;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let mut texts = input.splitn(4, |&byte| byte == b'~');
    let [name, base, first, both] = [(); 4].map(|()| texts.next().unwrap_or_default());
    let Ok(path) = RepoPath::parse(&String::from_utf8_lossy(name)) else {
        return;
    };
    let authors = BTreeSet::from([AuthorId(1), AuthorId(2)]);
    let weave = Weave::clean(base).edited(first, AuthorId(1));
    let weave = weave.edited(both, AuthorId(2)).refined();
    assert_eq!(weave.select(|_| false).content(), base);
    assert_eq!(weave.select(|_| true).content(), both);
    for &own in &authors {
        let part = || Part::new(&path, weave.select(|author| author == own), &authors);
        complete(&mut [part()], &|_| false);
        keep_needed(&mut [part()], &|_| false);
    }
});
