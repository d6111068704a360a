//! Tokens that people can say and type.

use crate::model::words::cycle;
use jkz_proto::Token;
use unicode_normalization::UnicodeNormalization;

const THINGS: &str = "acorn alder amber apple aspen basil beach birch brook cedar cherry cliff clover coral cove \
    creek daisy dune elm ember fern fjord flint frost garnet ginger glade grove hazel heath holly iris ivy jade \
    kelp lagoon larch lemon lilac lotus mango maple meadow mint moss oak olive onyx opal peach pearl pebble pine \
    plum poppy quartz reed ridge river sage slate spruce thyme topaz tulip valley willow";

const FILLERS: &str = "a about add after all an and are as at be been before but by can could did do does done fix for \
    from get has have how if in into is it its just let make me my need no not now of on once or our please redacted \
    should so some summary than that the their them then there these this to up us use was we were what when which \
    will with would you your";

/// Tokens for a handoff of `task`: two of its words and one more.
pub fn tokens(task: &str, seed: u64) -> impl Iterator<Item = Token> {
    // Latin letters lose their accents, so that any keyboard can type them. Other scripts stay as they are.
    let unaccented = |c: char| {
        std::iter::once(c)
            .nfd()
            .next()
            .filter(char::is_ascii)
            .unwrap_or(c)
    };
    let lower: String = task
        .nfc()
        .map(unaccented)
        .collect::<String>()
        .to_lowercase();
    let speakable = |word: &&str| {
        (3..=12).contains(&word.chars().count()) && word.chars().all(char::is_alphabetic)
    };
    let words = lower
        .split(|c: char| !c.is_alphanumeric())
        .filter(speakable);
    let mut words: Vec<String> = words
        .filter(|word| !FILLERS.split_whitespace().any(|filler| filler == *word))
        .take(8)
        .map(str::to_owned)
        .collect();
    words.dedup();
    let stem = words
        .into_iter()
        .chain(cycle(THINGS, seed >> 16))
        .take(2)
        .collect::<Vec<_>>()
        .join("-");
    cycle(THINGS, seed).map(move |last| {
        Token::try_from(format!("{stem}-{last}")).expect("it has only letters, digits and hyphens")
    })
}
