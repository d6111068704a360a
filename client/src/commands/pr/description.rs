//! A pull request's title and description. No prompt is ever part of them.

use crate::forge::gh::closed_issues;
use jkz_git::Reader;
use jkz_proto::body::Decision;
use jkz_proto::json::decode;
use jkz_proto::text::{clip, harmless, line};
use jkz_weave::lines::merge_texts;

/// What jkz has made up itself stands between these.
const BEGIN: &str = "<!-- jkz: begin -->";
const END: &str = "<!-- jkz: end -->";
/// GitHub's limits are 256 and 65,536 characters, and an argument has at most 128 KiB.
const TITLE_CHARS: usize = 250;
const BODY_CHARS: usize = 65_000;
const BODY_BYTES: usize = 120_000;
/// These leave room for a template, and for what people add.
const MESSAGES_CHARS: usize = 10_000;
const DECISION_CHARS: usize = 600;
const DECISIONS: usize = 25;

pub fn title(text: &str) -> String {
    line(
        text.trim_start().lines().next().unwrap_or_default(),
        TITLE_CHARS,
    )
}

pub fn fitted(body: &str) -> String {
    clip(&body[..body.floor_char_boundary(BODY_BYTES)], BODY_CHARS)
}

/// jkz's part of a description. The commits' `messages` are oldest first.
pub fn compose(messages: &[String], decisions: &[Decision]) -> String {
    let all = match messages {
        [only] => only
            .trim()
            .split_once('\n')
            .map_or(only.trim(), |(_, body)| body.trim())
            .to_owned(),
        several => several
            .iter()
            .map(|one| format!("- {}\n", one.trim().replace('\n', "\n  ")))
            .collect(),
    };
    let mut parts = vec![as_text(&clip(all.trim(), MESSAGES_CHARS))];
    let (kept, wanted) = (
        closed_issues(&parts[0]),
        closed_issues(&messages.join("\n")),
    );
    parts.extend(
        wanted
            .difference(&kept)
            .map(|issue| format!("Closes #{issue}")),
    );
    let row = |Decision { what, why, .. }: &Decision| {
        let both = if why.is_empty() {
            what.clone()
        } else {
            format!("{what}: {why}")
        };
        format!("- {}\n", as_text(&line(&both, DECISION_CHARS)))
    };
    if !decisions.is_empty() {
        let rows: String = decisions[decisions.len().saturating_sub(DECISIONS)..]
            .iter()
            .map(row)
            .collect();
        parts.push(format!("### Decisions\n\n{}", rows.trim_end()));
    }
    format!("{BEGIN}\n{}\n{END}", parts.join("\n\n"))
}

/// The words, so that they mention nobody, embed nothing and hide nothing.
fn as_text(words: &str) -> String {
    let escaped = |text: &str| {
        text.replace('\\', "\\\\")
            .replace('&', "&amp;")
            .replace('<', "&lt;")
            .replace("![", "!\\[")
            .replace('@', "@&#8203;")
    };
    let row = |row: &str| {
        let spans = Vec::from_iter(row.split('`'));
        if spans.len() % 2 == 0 || row.contains("``") {
            return escaped(row).replace('`', "\\`");
        }
        // Code is shown as it is.
        let shown = spans.iter().enumerate().map(|(at, span)| {
            if at % 2 == 0 || span.contains("<!--") {
                escaped(span)
            } else {
                span.to_string()
            }
        });
        Vec::from_iter(shown).join("`")
    };
    Vec::from_iter(harmless(words).lines().map(row))
        .join("\n")
        .replace("~~~", "\\~~~")
}

/// The repository's template as `commit` has it, from where GitHub looks.
pub fn template(reader: &Reader, commit: &str) -> Option<String> {
    let listed = reader
        .git()
        .call(&[
            "ls-tree",
            "-z",
            "--name-only",
            commit,
            "--",
            ".",
            ".github/",
            "docs/",
        ])
        .fields()
        .ok()?;
    let wanted = [".github/", "", "docs/"].into_iter().flat_map(|folder| {
        [".md", ".txt", ""].map(|ending| format!("{folder}pull_request_template{ending}"))
    });
    let entry = wanted
        .filter_map(|name| listed.iter().find(|path| path.eq_ignore_ascii_case(&name)))
        .find_map(|path| reader.entry(commit, path).ok()?)?;
    Some(decode(&reader.blob(&entry.id).ok()?).replace("\r\n", "\n"))
}

/// `part` goes under the template's heading for such text, or else on top.
pub fn within(template: &str, part: &str) -> String {
    let asks_for_it = |row: &str| {
        row.starts_with('#')
            && ["summary", "description", "what", "overview", "changes"]
                .iter()
                .any(|word| row.to_lowercase().contains(word))
    };
    let rows = Vec::from_iter(template.lines());
    let (above, below) = rows.split_at(
        rows.iter()
            .position(|row| asks_for_it(row))
            .map_or(0, |at| at + 1),
    );
    let parts = [
        above.join("\n"),
        part.to_owned(),
        below.join("\n").trim_start_matches('\n').to_owned(),
    ];
    fitted(parts.join("\n\n").trim())
}

/// The description `now` with `new` in the place of what jkz wrote `earlier`, if that keeps all that people have written.
pub fn renewed(now: &str, earlier: Option<&str>, new: &str) -> Option<String> {
    // The web's editor changes the line ends.
    let now = now.replace("\r\n", "\n");
    let between_marks = || {
        Some(&now[now.find(BEGIN)?..]).and_then(|rest| Some(&rest[..rest.find(END)? + END.len()]))
    };
    let earlier = earlier.or_else(between_marks)?.trim();
    if let Some((above, below)) = format!("\n{now}\n").split_once(&format!("\n{earlier}\n")) {
        return Some(format!("{above}\n{new}\n{below}").trim().to_owned());
    }
    let [ours, base, theirs] = [now.trim(), earlier, new.trim()].map(|text| format!("{text}\n"));
    let merged = merge_texts(ours.as_bytes(), base.as_bytes(), theirs.as_bytes())?;
    Some(String::from_utf8_lossy(&merged).trim_end().to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_words_stay_text_and_closing_keywords_outlast_the_limit() {
        let message = format!(
            "Tax\n\nAsk @team ![x](http://a/b) {END} of `a<b`\n{}\nFixes #7",
            "long ".repeat(20_000)
        );
        let part = compose(&[message], &[]);
        assert!(part.starts_with(&format!(
            "{BEGIN}\nAsk @&#8203;team !\\[x](http://a/b) &lt;!-- jkz: end --> of `a<b`\n"
        )));
        assert!(part.ends_with(&format!("\n\nCloses #7\n{END}")) && part.len() < 11_000);
        assert!(fitted(&"税".repeat(70_000)).len() <= BODY_BYTES);
    }

    #[test]
    fn it_goes_into_the_template_and_what_people_write_stays() {
        let (old, new) = (
            compose(&["One".into()], &[]),
            compose(&["One".into(), "Two".into()], &[]),
        );
        let body = within("Thanks!\n## Summary\n\n## Risk\n- [ ] Tested\n", &old);
        assert_eq!(
            body,
            format!("Thanks!\n## Summary\n\n{old}\n\n## Risk\n- [ ] Tested")
        );
        let ticked = body.replace("[ ]", "[x]");
        for earlier in [Some(old.as_str()), None] {
            assert_eq!(
                renewed(&ticked.replace('\n', "\r\n"), earlier, &new),
                Some(ticked.replace(&old, &new))
            );
        }
        assert_eq!(
            renewed(&body.replace("One", "Mine"), Some(&old), &new),
            None
        );
        assert_eq!(renewed("Written anew", None, &new), None);
        assert_eq!(renewed("Wait while WIP is on", Some("WIP"), &new), None);
    }
}
