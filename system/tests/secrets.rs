//! Redaction in both directions, on model-labelled cases. `--nocapture` prints the rates and every miss.
//!
//! A case is one line, with `⏎` for a line break and its secret between `⟦` and `⟧`. `{A20}` stands for 20 random
//! letters and digits, so that the files hold nothing that looks like a credential. The rules were not fitted to the
//! held-out files.

const LETTERS: &str = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

fn cases(file: &str) -> Vec<String> {
    let (mut random, template) = (
        fastrand::Rng::with_seed(1),
        regex::bytes::Regex::new(r"(?-u)\{([AHUBD])(\d+)\}").unwrap(),
    );
    let mut expand = |found: &regex::bytes::Captures| {
        let choices = match found[1][0] {
            b'A' => &LETTERS[..62],
            b'H' => "0123456789abcdef",
            b'U' => "ABCDEFGHIJKLMNOPQRSTUVWXYZ234567",
            b'D' => &LETTERS[52..62],
            _ => LETTERS,
        };
        let length: usize = std::str::from_utf8(&found[2]).unwrap().parse().unwrap();
        (0..length)
            .map(|_| random.choice(choices.bytes()).unwrap())
            .collect::<Vec<u8>>()
    };
    let expanded = String::from_utf8(
        template
            .replace_all(file.as_bytes(), &mut expand)
            .into_owned(),
    )
    .unwrap();
    expanded
        .lines()
        .map(|case| case.replace('⏎', "\n"))
        .collect()
}

fn redacted(text: &str) -> String {
    let mut text = text.to_owned();
    jkz_system::redact::text(&mut text);
    text
}

#[test]
fn secrets_are_taken_out() {
    assert!(share_that_leaks(include_str!("secrets/secret.txt")) <= 0.05);
    assert!(share_that_leaks(include_str!("secrets/held-out-secret.txt")) <= 0.2);
}

#[test]
fn ordinary_text_stays() {
    assert!(share_that_is_spoiled(include_str!("secrets/ordinary.txt")) <= 0.01);
    assert!(share_that_is_spoiled(include_str!("secrets/held-out-ordinary.txt")) <= 0.08);
}

fn share_that_leaks(file: &str) -> f64 {
    let cases = cases(file);
    let leaks = |case: &&String| {
        let secret: Vec<char> = case.split(['⟦', '⟧']).nth(1).unwrap().chars().collect();
        let [around, cleaned] = [
            case.replace(&String::from_iter(&secret), ""),
            redacted(&case.replace(['⟦', '⟧'], "")),
        ];
        // Any eight characters of it count as a leak.
        secret
            .windows(secret.len().min(8))
            .map(String::from_iter)
            .any(|part| cleaned.contains(&part) && !around.contains(&part))
    };
    let leaked: Vec<&String> = cases.iter().filter(leaks).collect();
    println!("{} of {} leak: {leaked:#?}", leaked.len(), cases.len());
    leaked.len() as f64 / cases.len() as f64
}

fn share_that_is_spoiled(file: &str) -> f64 {
    let cases = cases(file);
    let spoiled: Vec<String> = cases
        .iter()
        .filter(|case| redacted(case) != **case)
        .map(|case| redacted(case))
        .collect();
    println!(
        "{} of {} are spoiled: {spoiled:#?}",
        spoiled.len(),
        cases.len()
    );
    spoiled.len() as f64 / cases.len() as f64
}
