//! Endless supplies of words, for names and tokens.

/// The items of `words` round and round from a place that `seed` picks, numbered from the second round on.
pub fn cycle(words: &'static str, seed: u64) -> impl Iterator<Item = String> {
    let words: Vec<&str> = words.split_whitespace().collect();
    let start = (seed % words.len() as u64) as usize;
    (0..).map(
        move |n: usize| match (words[(start + n) % words.len()], n / words.len()) {
            (word, 0) => word.to_owned(),
            (word, round) => format!("{word}{}", round + 1),
        },
    )
}
