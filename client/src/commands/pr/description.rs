//! A pull request's description, from the chat's goal and its saved decisions.

use crate::context::Context;
use jkz_proto::body::Decision;
use jkz_proto::text::line;
use jkz_proto::{Result, request};
use jkz_system::redact;

/// Only what stands between these is jkz's to rewrite.
const BEGIN: &str = "<!-- jkz: begin -->";
const END: &str = "<!-- jkz: end -->";
const TITLE_CHARS: usize = 72;
const TEXT_CHARS: usize = 2000;
const DECISIONS: usize = 25;

pub struct Description {
    pub chat: String,
    goal: String,
    decisions: Vec<Decision>,
}

impl Description {
    /// `branch` is None for a new one.
    pub fn of(context: &Context, branch: Option<String>) -> Result<Self> {
        let chat = context.ask(request::OwnWork::default())?.chat;
        let purpose = context.ask(request::Purpose { branch })?;
        let goal = [purpose.goal, purpose.summary, chat.description]
            .into_iter()
            .find(|goal| !goal.trim().is_empty())
            .unwrap_or_default();
        Ok(Self {
            chat: chat.name.to_string(),
            goal,
            decisions: purpose.decisions,
        })
    }

    pub fn title(&self) -> String {
        let mut title = self
            .goal
            .lines()
            .find(|row| !row.trim().is_empty())
            .unwrap_or("Work in progress")
            .to_owned();
        redact::text(&mut title);
        line(&title, TITLE_CHARS)
    }

    /// The body of a new pull request, or the `earlier` one with jkz's part renewed. None if that has no such part.
    pub fn body(&self, earlier: Option<&str>) -> Option<String> {
        let (above, below) = match earlier {
            Some(body) => (body.split_once(BEGIN)?.0, body.rsplit_once(END)?.1),
            None => ("", "\n"),
        };
        let mut rows = Vec::new();
        if !self.goal.is_empty() {
            rows.push(format!("## Goal\n\n{}\n", as_text(&self.goal)));
        }
        if !self.decisions.is_empty() {
            rows.push("## Decisions\n".into());
        }
        for Decision { what, why, .. } in
            &self.decisions[self.decisions.len().saturating_sub(DECISIONS)..]
        {
            let why = if why.is_empty() {
                String::new()
            } else {
                format!(": {}", as_text(why))
            };
            rows.push(format!("- {}{why}", as_text(what)));
        }
        Some(format!("{above}{BEGIN}\n{}\n{END}{below}", rows.join("\n")))
    }
}

/// One paragraph with no secret in it, which mentions nobody and embeds nothing.
fn as_text(words: &str) -> String {
    let mut words = words.to_owned();
    redact::text(&mut words);
    let escaped = line(&words, TEXT_CHARS)
        .replace('\\', "\\\\")
        .replace('&', "&amp;")
        .replace('<', "&lt;")
        .replace("](", "\\](");
    let escaped = escaped.replace('@', "@&#8203;").replace("```", "\\`\\`\\`");
    if escaped.starts_with(['#', '>', '~']) {
        format!("\\{escaped}")
    } else {
        escaped
    }
}

#[test]
fn the_words_stay_text_and_only_jkzs_part_is_renewed() {
    let goal = "# Ask @team ![x](http://a/b) <!-- jkz: end -->".into();
    let body = Description {
        chat: "ann".into(),
        goal,
        decisions: Vec::new(),
    }
    .body(Some(&format!("Mine\n{BEGIN}\nold\n{END}\nMine too")));
    let text = "\\# Ask @&#8203;team ![x\\](http://a/b) &lt;!-- jkz: end -->";
    assert_eq!(
        body.unwrap(),
        format!("Mine\n{BEGIN}\n## Goal\n\n{text}\n\n{END}\nMine too")
    );
    assert_eq!(
        Description {
            chat: "ann".into(),
            goal: String::new(),
            decisions: Vec::new()
        }
        .body(Some("Written anew")),
        None
    );
}
