//! What a chat has been asked to do, and which of that led to its changes.

use jkz_proto::Time;
use jkz_proto::text::line;
use serde::{Deserialize, Serialize};

const KEPT_REQUESTS: usize = 16;
/// A prompt of nothing but these says nothing of the work.
const FILLERS: &str = "yes yeah yep y no ok okay sure fine good great right thanks thank you please go on ahead continue \
    proceed carry keep going do it that this then now and with try again looks sounds lgtm perfect nice awesome excellent cool works worked done commit push pull s merged";

#[derive(Clone, Serialize, Deserialize)]
pub struct Request {
    /// Its start. The whole of it is the prompt of this turn.
    pub text: String,
    /// The task that it belongs to, in a few words.
    #[serde(default)]
    label: String,
    pub turn: u32,
    at: Time,
    /// The issues that it asks to have worked on.
    issues: Vec<u64>,
    led_to_changes: bool,
}

impl Request {
    pub fn label(&self) -> &str {
        if self.label.is_empty() {
            &self.text
        } else {
            &self.label
        }
    }
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Work {
    /// Oldest first.
    requests: Vec<Request>,
    /// The issues that it was last asked to work on, once it has changed a file since.
    pub issues: Vec<u64>,
}

/// "yes" and "go on" say nothing of the work.
pub fn is_telling(prompt: &str) -> bool {
    let words: Vec<&str> = prompt
        .split(|c: char| !c.is_alphanumeric())
        .filter(|word| !word.is_empty())
        .collect();
    let is_filler = |word: &&str| {
        FILLERS
            .split_whitespace()
            .any(|filler| filler.eq_ignore_ascii_case(word))
    };
    (words.len() > 1 || prompt.len() >= 16) && !words.iter().all(is_filler)
}

/// A prompt of nothing but these and fillers asks to finish the work in hand.
const CHORES: &str = "a an the to of for on my your all them these those also only just first open create make pr request merge rebase \
    squash amend branch main master changes run test tests it's up ship land update sync fix conflicts conflict resolve origin upstream remote draft ready new \
    github gh ci until pass passes again everything work stage add in into onto from latest when once are is green";
/// One that begins so answers a question, adds to that work, or corrects it.
const ADDITIONS: [&str; 24] = [
    "yes",
    "yeah",
    "sure",
    "nope",
    "that is",
    "that's",
    "looks good",
    "option",
    "also",
    "and",
    "but",
    "only",
    "no",
    "actually",
    "wait",
    "instead",
    "don't",
    "do not",
    "never",
    "always",
    "from now on",
    "remember",
    "oh",
    "please also",
];

/// Whether the prompt names a piece of work, and so can describe a chat.
pub fn is_a_task(prompt: &str) -> bool {
    let lower = prompt.trim().to_lowercase();
    let mut words = lower
        .split(|c: char| !c.is_alphanumeric() && c != '\'')
        .filter(|word| !word.is_empty());
    let is_own_word = |word: &str| {
        FILLERS
            .split_whitespace()
            .chain(CHORES.split_whitespace())
            .all(|known| known != word)
    };
    let begins_with = |start: &&str| {
        lower
            .strip_prefix(start)
            .is_some_and(|rest| !rest.starts_with(char::is_alphanumeric))
    };
    is_telling(prompt)
        && words.any(is_own_word)
        && !ADDITIONS.iter().any(begins_with)
        && !is_side_question(&lower)
}

/// A sentence that begins with one of these says what to do, where an earlier one may only say why.
const ORDERS: &str = "add change convert create delete document extract fix implement make migrate move please port refactor \
    remove rename replace rewrite speed split store support switch update upgrade use write";

/// The sentence that asks for the work, in a few words.
pub fn label(prompt: &str) -> String {
    const CHARS: usize = 64;
    let text = line(prompt, 10 * CHARS);
    let (mut sentences, mut rest) = (Vec::new(), text.as_str());
    while sentences.len() < 2 && !rest.is_empty() {
        let ends = [". ", "! ", "? ", "; ", "。"]
            .into_iter()
            .flat_map(|end| rest.match_indices(end));
        let (at, end) = ends
            .filter(|(at, _)| *at >= 12)
            .min()
            .unwrap_or((rest.len(), ""));
        sentences.push(&rest[..at]);
        rest = &rest[at + end.len()..];
    }
    let is_an_order = |sentence: &&&str| {
        let first = sentence.split(' ').next().unwrap_or_default();
        ORDERS
            .split(' ')
            .any(|verb| verb.eq_ignore_ascii_case(first))
    };
    let order = sentences
        .iter()
        .find(is_an_order)
        .filter(|order| !order.contains("test"));
    let sentence = *order.or(sentences.first()).unwrap_or(&"");
    let short = line(sentence, CHARS);
    match short.rsplit_once(' ').filter(|_| short != sentence) {
        Some((whole_words, _)) => format!("{}…", whole_words.trim_end_matches([',', ':'])),
        None => short,
    }
}

fn is_side_question(prompt: &str) -> bool {
    let lower = prompt.to_lowercase();
    lower.ends_with('?')
        && !["can you", "could you", "would you", "will you"]
            .iter()
            .any(|asks| lower.contains(asks))
}

impl Work {
    /// `label` describes the work that the prompt is about.
    pub fn note_prompt(
        &mut self,
        prompt: &str,
        label: String,
        turn: u32,
        at: Time,
        issues: Vec<u64>,
    ) {
        let follows_a_question = self
            .requests
            .last()
            .is_some_and(|last| is_side_question(&last.text))
            && ["go on", "continue", "carry on", "keep going"]
                .iter()
                .any(|words| prompt.to_lowercase().contains(words));
        let request = match self.latest() {
            _ if is_telling(prompt) || self.requests.is_empty() => Request {
                text: line(prompt, 100),
                label,
                turn,
                at,
                issues,
                led_to_changes: false,
            },
            // "Go on" after a side question means the work before it.
            Some(earlier) if follows_a_question => Request {
                at,
                ..earlier.clone()
            },
            _ => return,
        };
        if self.requests.len() >= KEPT_REQUESTS {
            let idle = self
                .requests
                .iter()
                .position(|old| !old.led_to_changes && old.issues.is_empty());
            self.requests.remove(idle.unwrap_or(0));
        }
        self.requests.push(request);
    }

    /// The request that was in hand at this time.
    pub fn request_at(&self, at: Time) -> Option<&Request> {
        self.requests.iter().rfind(|request| request.at <= at)
    }

    /// The last request that led to changes.
    pub fn latest(&self) -> Option<&Request> {
        self.requests.iter().rfind(|request| request.led_to_changes)
    }

    pub fn note_change(&mut self, at: Time) {
        let Some(place) = self.requests.iter().rposition(|request| request.at <= at) else {
            return;
        };
        self.requests[place].led_to_changes = true;

        if let Some(request) = self.requests[..=place]
            .iter()
            .rfind(|request| !request.issues.is_empty())
        {
            self.issues.clone_from(&request.issues);
        }
    }

    /// None of its changes is uncommitted any more, and it is asked something new.
    pub fn note_finished(&mut self) {
        if !std::mem::take(&mut self.issues).is_empty() {
            self.requests
                .iter_mut()
                .for_each(|request| request.issues.clear());
        }
        for request in &mut self.requests {
            request.led_to_changes = false;
        }
    }
}

#[test]
fn a_change_goes_to_the_request_in_hand_and_never_to_a_side_question() {
    let mut work = Work::default();
    work.note_prompt("Fix #77", String::new(), 1, Time(10), vec![77]);
    assert!(work.issues.is_empty());
    work.note_prompt(
        "What is in the README?",
        String::new(),
        2,
        Time(20),
        Vec::new(),
    );
    // A command's change is found after the next prompt.
    work.note_change(Time(15));
    work.note_prompt("ok, go on", String::new(), 3, Time(30), Vec::new());
    assert_eq!(
        [15, 35].map(|at| work.request_at(Time(at)).unwrap().turn),
        [1, 1]
    );
    assert_eq!(
        (work.latest().unwrap().text.as_str(), &work.issues[..]),
        ("Fix #77", &[77][..])
    );
    work.note_prompt("Raise the tax", String::new(), 4, Time(40), Vec::new());
    work.note_change(Time(45));
    assert_eq!(work.latest().unwrap().turn, 4);
}

#[test]
fn a_task_is_told_from_an_addition_a_chore_and_a_question_and_has_a_short_label() {
    for prompt in [
        "Yes please go ahead with the second",
        "That is wrong, use cents instead",
        "Only cors.",
        "Commit that and open a PR",
        "Run the tests and push",
        "Also handle None",
        "Why is that?",
        "ok",
    ] {
        assert!(!is_a_task(prompt), "{prompt}");
    }
    for prompt in [
        "Raise the tax",
        "Now rename the user",
        "Can you fix #77?",
        "Android needs a port",
    ] {
        assert!(is_a_task(prompt), "{prompt}");
    }
    assert_eq!(
        label("Round cart.total once. Add a test."),
        "Round cart.total once"
    );

    assert_eq!(
        label("Floats give us errors. Store money as cents. Add tests."),
        "Store money as cents"
    );
    assert_eq!(label("Round totals once. Add a test."), "Round totals once");
    assert!(label(&"word ".repeat(40)).ends_with("word…"));
}
