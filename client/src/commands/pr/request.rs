//! Opening the pull request of a branch that has been pushed, or bringing its text and base up to date.

use super::description::{compose, fitted, renewed, template, title, within};
use super::remote::{Pushed, Remote};
use crate::forge::gate::Gate;
use crate::forge::gh::{PullRequest, Said};
use crate::remote::Upstream;
use crate::shell::shell_word;
use jkz_proto::Result;
use jkz_proto::body::Decision;
use jkz_proto::reply::Published;

/// All of it has passed the gate.
pub struct Wanted<'a> {
    pub branch: &'a str,
    /// The caller's own words.
    pub title: Option<&'a str>,
    pub body: Option<&'a str>,
    pub message: Option<&'a str>,
    pub decisions: Vec<Decision>,
    pub base: Option<&'a Upstream>,
    pub draft: bool,
}

pub struct Report {
    pub text: String,
    pub url: Option<String>,
    /// Something that the caller has asked for in so many words was not done.
    pub falls_short: bool,
}

pub struct Publishing<'a> {
    pub remote: &'a Remote<'a>,
    pub gate: &'a Gate,
    pub wanted: Wanted<'a>,
    pub pushed: &'a Pushed,
    /// It gets what is done here.
    pub record: &'a mut Published,
}

impl Publishing<'_> {
    pub fn publish(&mut self, found: Said<Option<PullRequest>>) -> Result<Report> {
        let (branch, remote) = (self.wanted.branch, &self.remote.name);
        let pushed = match self.pushed.is_new {
            true => format!("Pushed {branch} to {remote}"),
            false => format!("{remote} has all of {branch} already"),
        };
        let messages = self.messages()?;
        let opened = match found {
            Ok(Some(open)) if open.state == "OPEN" => {
                return Ok(self.update(&open, &messages, &pushed));
            }
            Ok(_) => self.open(&messages),
            Err(why) => Err(why),
        };
        let text = match (&opened, &self.pushed.link) {
            (Ok(url), _) => format!("{pushed}, and opened {url}"),
            (Err(why), Some(link)) => {
                format!(
                    "{pushed}. The pull request is still to open, or to look at: {link}\njkz could not do that, since {why}"
                )
            }
            (Err(why), None) => format!(
                "{pushed}. If it has no pull request yet, that is still to open, since {why}. Open it on the remote's site, or run `jkz pr --branch {}` again once gh works.",
                shell_word(branch)
            ),
        };
        Ok(Report {
            text,
            url: opened.ok(),
            falls_short: false,
        })
    }

    /// Those of the branch's own commits, oldest first. A merge that brings only the base says nothing.
    fn messages(&self) -> Result<Vec<String>> {
        let git = self.remote.reader.git();
        let call = git.call(&[
            "log",
            "-z",
            "--reverse",
            "--first-parent",
            "--max-count=100",
            "--no-show-signature",
            "--format=%P%n%B",
            &self.pushed.tip,
        ]);
        let base = self
            .wanted
            .base
            .and_then(|base| git.commit_of(&base.tracking));
        let rows = call
            .args(&["--not"])
            .args(base.as_slice())
            .args(&["--"])
            .fields()?;
        let says_nothing = |(parents, message): &(&str, &str)| {
            message.trim().is_empty() || (parents.contains(' ') && message.starts_with("Merge "))
        };
        let mut messages = Vec::from_iter(
            rows.iter()
                .filter_map(|row| row.split_once('\n'))
                .filter(|row| !says_nothing(row))
                .map(|(_, message)| message),
        );
        messages.dedup();
        Ok(messages
            .iter()
            .map(|message| self.gate.cleaned(message))
            .collect())
    }

    fn part(&self, messages: &[String]) -> String {
        self.wanted
            .body
            .map_or_else(|| compose(messages, &self.wanted.decisions), fitted)
    }

    fn note_written(&mut self, part: String) {
        (self.record.text, self.record.is_given) = (part, self.wanted.body.is_some());
    }

    fn open(&mut self, messages: &[String]) -> Said<String> {
        let (wanted, part) = (&self.wanted, self.part(messages));
        let first = wanted
            .title
            .or(wanted.message)
            .or(messages.first().map(String::as_str));
        let template =
            template(self.remote.reader, &self.pushed.tip).filter(|_| wanted.body.is_none());
        let body = template.map_or(part.clone(), |template| within(&template, &part));
        let base = wanted.base.map(|base| base.branch.as_str());
        let url = self.remote.on_github(wanted.branch).open(
            &title(first.unwrap_or(wanted.branch)),
            &body,
            base,
            wanted.draft,
        )?;
        self.record.pull_request = url
            .rsplit('/')
            .next()
            .and_then(|number| number.parse().ok());
        self.record.base = base.map(str::to_owned);
        self.note_written(part);
        Ok(url)
    }

    fn update(&mut self, open: &PullRequest, messages: &[String], pushed: &str) -> Report {
        let (wanted, part) = (&self.wanted, self.part(messages));
        let is_known = self.record.pull_request.replace(open.number) == Some(open.number);
        let earlier =
            Some(self.record.text.as_str()).filter(|text| is_known && !text.trim().is_empty());
        let body = match renewed(&open.body, earlier, &part) {
            _ if wanted.body.is_none() && self.record.is_given => None,
            None if wanted.body.is_some() && !open.body.contains(part.trim()) => {
                Some(format!("{}\n\n{part}", open.body).trim().to_owned())
            }
            body => body,
        };
        let body = body.filter(|body| {
            body.trim() != open.body.replace("\r\n", "\n").trim() && fitted(body) == *body
        });
        let title = wanted.title.map(title).filter(|title| *title != open.title);
        let base = wanted
            .base
            .map(|base| base.branch.clone())
            .filter(|base| *base != open.base && !open.base.is_empty());
        let all = [
            ("title", "--title", &title),
            ("description", "--body", &body),
            ("base", "--base", &base),
        ];
        let (names, changes): (Vec<&str>, Vec<[&str; 2]>) = all
            .into_iter()
            .filter_map(|(name, option, value)| Some((name, [option, value.as_deref()?])))
            .unzip();
        let (url, names) = (&open.url, names.join(" and "));
        let edited = (!changes.is_empty()).then(|| {
            self.remote
                .on_github(wanted.branch)
                .edit(open.number, &changes)
        });
        let falls_short = matches!(edited, Some(Err(_)))
            && (title.is_some() || base.is_some() || wanted.body.is_some());
        self.record.base = Some(
            base.clone()
                .filter(|_| matches!(edited, Some(Ok(()))))
                .unwrap_or(open.base.clone()),
        );
        let text = match edited {
            None if self.pushed.is_new => format!("{pushed}, and updated {url}"),
            None => format!("{pushed}, and {url} is as it was."),
            Some(Err(why)) => {
                format!("{pushed}. The {names} of {url} could not be changed, since {why}")
            }
            Some(Ok(())) => {
                if body.is_some() {
                    self.note_written(part);
                }
                format!("{pushed}, and updated {url} and its {names}.")
            }
        };
        Report {
            text,
            url: Some(url.clone()),
            falls_short,
        }
    }
}
