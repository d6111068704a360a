//! The handoffs' refs on one remote, and this clone's copies of them.

use super::format::{CODE, CODE_BYTES, MANIFEST, MANIFEST_BYTES, Manifest, malformed};
use crate::context::Context;
use crate::forge::gate::refuse_bad_settings;
use crate::remote::{networked, usual_remote};
use crate::shell::shell_word;
use crate::view::pushing;
use jkz_git::{Call, Reader, UNPINNED, pin_ref};
use jkz_proto::text::{fingerprint, line};
use jkz_proto::{Failure, Result, Time, Token};
use jkz_system::settings::Settings;
use std::collections::BTreeMap;
use std::time::Duration;

const ON_REMOTE: &str = "refs/handoffs/";
/// So much of a handoff's tree id is in its ref's name.
pub const ID_DIGITS: usize = 8;

const WITH_CODE: &str = ", with its code";

pub struct RemoteHandoffs {
    pub reader: Reader,
    pub remote: String,
    patience: Duration,
    context: Context,
}

/// One handoff on the remote, as last fetched.
pub struct Item {
    pub token: Token,
    pub id: String,
    pub commit: String,
    pub author: String,
    pub machine: String,
    pub saved_at: Time,
    /// A save may be sent again, with other code.
    pub sent_at: i64,
    /// Each fact that it was picked up: the ref's name below [`ON_REMOTE`], and who did.
    pub pickups: Vec<(String, String)>,
}

impl Item {
    /// No other handoff of any machine has this one.
    pub fn full_name(&self) -> String {
        format!("{}-{}", self.token, self.id)
    }

    pub fn was_merged_on(&self, machine: &str) -> bool {
        self.pickups
            .iter()
            .any(|(_, who)| who.ends_with(&format!(" on {machine}{WITH_CODE}")))
    }

    pub fn ref_name(&self) -> String {
        sent_ref(&self.token, &self.id)
    }
}

pub fn sent_ref(token: &Token, id: &str) -> String {
    format!("sent/{token}/{id}")
}

pub fn this_machine() -> String {
    line(&rustix::system::uname().nodename().to_string_lossy(), 40)
}

impl RemoteHandoffs {
    /// That of the remote which is `named`, or else which the user's settings name, or else the usual one.
    pub fn of(context: &Context, named: Option<&str>) -> Result<Self> {
        let (reader, settings) = (context.reader()?, Settings::load(&context.project.worktree));
        let remote = match named.map(str::to_owned).or(settings.remote) {
            Some(name) if reader.setting(&format!("remote.{name}.url"))?.is_some() => name,
            Some(name) => {
                let add = format!(
                    "add it with `git remote add {} URL`",
                    shell_word(&line(&name, 80))
                );
                return Err(Failure::no(format!(
                    "this repository has no remote called {}",
                    line(&name, 80)
                ))
                .hint(add));
            }
            None => usual_remote(&reader)?.ok_or_else(|| {
                Failure::no("this repository has no remote")
                    .hint("add one with `git remote add origin URL`, or use `jkz export`")
            })?,
        };
        Ok(Self {
            context: context.clone(),
            reader,
            remote,
            patience: Duration::from_secs(settings.remote_seconds as u64),
        })
    }

    /// What the names of this clone's copies begin with.
    fn copies(&self) -> String {
        format!("remotes/{}/", self.remote)
    }

    fn reach(&self, args: &[&str]) -> Call {
        networked(self.reader.git().call_with(
            &["core.logAllRefUpdates=false", "maintenance.auto=false"],
            args,
        ))
        .deadline(self.patience)
    }

    fn unreachable(&self, cause: &str) -> Failure {
        let mut cause = line(cause, 400);
        jkz_system::redact::text(&mut cause);
        Failure::new(format!("cannot reach {}: {cause}", self.remote)).hint(format!(
            "nothing is lost; repeat this once `git fetch {}` works in a terminal without asking",
            shell_word(&self.remote)
        ))
    }

    pub fn fetch(&self) -> Result<()> {
        let options = [
            "fetch",
            "--quiet",
            "--prune",
            "--no-tags",
            "--no-write-fetch-head",
            "--no-recurse-submodules",
            "--refmap=",
        ];
        let refspec = format!("+{ON_REMOTE}*:{UNPINNED}{}*", self.copies());
        let call = self
            .reach(&options)
            .args(&["--end-of-options", &self.remote, &refspec]);
        self.context.fetching("fetch", || {
            call.run()
                .map_err(|failure| self.unreachable(&failure.message))?;
            let git = self.reader.git();
            let fetched = Vec::from_iter(
                git.pin_refs_in(&self.copies())?
                    .iter()
                    .map(|name| pin_ref(name)),
            );
            let prefix = pin_ref(&self.copies());
            let known = git
                .call(&["for-each-ref", "--format=%(refname)", &format!("{prefix}*")])
                .lines()?;
            let gone = known.iter().filter(|name| !fetched.contains(name));
            git.pin(&Vec::from_iter(
                gone.map(|name| (name.replacen(&prefix, &self.copies(), 1), None)),
            ))
        })
    }

    /// Fetches the branches, as `git fetch` does.
    pub fn fetch_branches(&self) -> Result<()> {
        let call = self.reach(&[
            "fetch",
            "--quiet",
            "--no-recurse-submodules",
            "--end-of-options",
            &self.remote,
        ]);

        self.context.fetching("fetch", || {
            call.run()
                .map_err(|failure| self.unreachable(&failure.message))
        })
    }

    /// Makes the ref `name`, which is never forced, and deletes those in `gone`.
    pub fn push(&self, new: Option<(&str, &str)>, gone: &[String]) -> Result<()> {
        refuse_bad_settings(&self.context)?;
        let made = new.map(|(name, commit)| format!("{commit}:{ON_REMOTE}{name}"));
        let specs: Vec<String> = made
            .iter()
            .cloned()
            .chain(gone.iter().map(|name| format!(":{ON_REMOTE}{name}")))
            .collect();
        let mut args = vec![
            "push",
            "--porcelain",
            "--no-follow-tags",
            "--no-signed",
            "--recurse-submodules=no",
            "--end-of-options",
            &self.remote,
        ];
        args.extend(specs.iter().map(String::as_str));
        let output = pushing::push(
            &self.context,
            &self.reader,
            &self.reader.head(),
            &args,
            self.patience,
        )
        .map_err(|failure| self.unreachable(&failure.message))?;
        let [report, said] =
            [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes));
        let mut rows = report
            .lines()
            .filter(|row| row.contains(made.as_deref().unwrap_or(ON_REMOTE)))
            .peekable();
        if rows.peek().is_none() {
            if pushing::has_hook(&self.reader) && output.status.code() == Some(1) {
                let message = format!(
                    "nothing was sent, since the pre-push hook refused\n{}",
                    crate::view::commit::said(&output)
                );
                return Err(Failure::no(message)
                    .hint("mend what it names, or name another remote with --remote"));
            }
            return Err(self.unreachable(&said));
        }
        // Git itself rejects a ref that is there already, and that holds the same fact.
        match rows.find(|row| row.starts_with('!') && !row.contains("\t[rejected]")) {
            Some(row) => {
                let why = line(
                    &format!(
                        "{} {}",
                        row.rsplit('\t').next().unwrap_or_default(),
                        said.lines().next().unwrap_or_default()
                    ),
                    300,
                );
                Err(Failure::no(format!(
                    "{} refuses refs under {ON_REMOTE}: {why}",
                    self.remote
                ))
                .hint("name another remote with --remote, or write a file to commit with `jkz export`"))
            }
            None => {
                let changed = gone
                    .iter()
                    .map(|name| (name.as_str(), None))
                    .chain(new.map(|(name, commit)| (name, Some(commit))));
                self.reader.git().pin(&Vec::from_iter(
                    changed.map(|(name, commit)| (self.copies() + name, commit)),
                ))
            }
        }
    }

    /// A commit with no parent, dated `at`.
    pub fn commit(&self, tree: &str, subject: &str, at: Time) -> Result<String> {
        let mut call =
            self.reader
                .git()
                .call(&["commit-tree", "--no-gpg-sign", "-m", subject, tree]);
        let name = self
            .reader
            .setting("user.name")?
            .filter(|name| !name.trim().is_empty())
            .unwrap_or("unknown".into());
        let email = self.reader.setting("user.email")?.unwrap_or_default();
        for role in ["AUTHOR", "COMMITTER"] {
            for (field, value) in [
                ("NAME", &name),
                ("EMAIL", &email),
                ("DATE", &format!("@{} +0000", at.0 / 1000)),
            ] {
                call = call.env(&format!("GIT_{role}_{field}"), value);
            }
        }
        call.line()
    }

    pub fn record_pickup(&self, item: &Item, chat: &str, with_code: bool) -> Result<()> {
        let who = format!(
            "{chat} on {}{}",
            this_machine(),
            if with_code { WITH_CODE } else { "" }
        );
        let name = format!(
            "taken/{}/{}/{:08x}",
            item.token,
            item.id,
            fingerprint(who.as_bytes()) as u32
        );
        if item.pickups.iter().any(|(known, _)| *known == name) {
            return Ok(());
        }
        let commit = self.commit(&self.reader.tree_with(None, &[])?, &who, Time::now())?;
        self.push(Some((&name, &commit)), &[])
    }

    /// The handoffs, of one token or of all, the newest first. Then a warning for each ref that is none.
    pub fn list(&self, token: Option<&Token>) -> Result<(Vec<Item>, Vec<String>)> {
        let format = "--format=%(refname)%00%(objectname)%00%(tree)%00%(parent)%00%(authorname)%00%(authordate:unix)%00%(subject)";
        let prefix = pin_ref(&self.copies());
        let under = match token {
            Some(token) => ["sent", "taken"]
                .map(|kind| pin_ref(&format!("{}{kind}/{token}/*", self.copies())))
                .to_vec(),
            None => vec![format!("{prefix}*")],
        };
        let (mut items, mut warnings) = (BTreeMap::new(), Vec::new());
        // Git sorts by name, so a handoff comes before its pickups.
        for row in self
            .reader
            .git()
            .call(&["for-each-ref", format])
            .args(&under)
            .lines()?
        {
            let [name, commit, tree, parents, author, seconds, subject] =
                row.split('\0').collect::<Vec<_>>()[..]
            else {
                continue;
            };
            let name = &name.trim_start_matches(&prefix).replace('+', "/");
            let parts: Vec<&str> = name.split('/').collect();
            match (
                &parts[..],
                parts.get(1).and_then(|token| Token::parse(token).ok()),
            ) {
                (["sent", _, id], Some(token))
                    if id.len() == ID_DIGITS && tree.starts_with(id) && parents.is_empty() =>
                {
                    let saved_at = Time(
                        seconds
                            .parse::<i64>()
                            .unwrap_or_default()
                            .saturating_mul(1000),
                    )
                    .min(Time::now());
                    let (author, machine) = (
                        line(author, 60),
                        line(subject.rsplit(" from ").next().unwrap_or_default(), 40),
                    );
                    let item = Item {
                        token,
                        id: id.to_string(),
                        commit: commit.into(),
                        author,
                        machine,
                        saved_at,
                        sent_at: subject
                            .split(' ')
                            .nth(2)
                            .and_then(|millis| millis.parse().ok())
                            .unwrap_or_default(),
                        pickups: Vec::new(),
                    };
                    items.insert(item.ref_name(), item);
                }
                (["taken", _, id, _], Some(token)) => {
                    if let Some(item) = items.get_mut(&sent_ref(&token, id)) {
                        item.pickups.push((name.to_owned(), line(subject, 140)));
                    }
                }
                _ => warnings.push(self.skipped(name, "it is not a handoff's commit")),
            }
        }
        let mut items: Vec<Item> = items.into_values().collect();
        items.iter_mut().for_each(|item| {
            item.pickups
                .sort_by_key(|(_, who)| !who.ends_with(WITH_CODE))
        });
        items.sort_by_key(|item| std::cmp::Reverse((item.saved_at, item.sent_at)));
        Ok((items, warnings))
    }

    pub fn skipped(&self, name: &str, why: &str) -> String {
        format!(
            "skipped {ON_REMOTE}{} of {}: {why}",
            line(name, 120),
            self.remote
        )
    }

    /// The id of one of its two files, if that is within its limit.
    fn part(&self, item: &Item, name: &str, limit: u64) -> Result<String> {
        let entry = self
            .reader
            .entry(&item.commit, name)?
            .ok_or_else(|| malformed(format_args!("it has no {name}")))?;
        if self.reader.is_larger(&entry.id, limit)? {
            return Err(Failure::no(format!(
                "its {name} is over the limit of {} MiB",
                limit >> 20
            )));
        }
        Ok(entry.id)
    }

    pub fn manifest(&self, item: &Item) -> Result<Manifest> {
        self.part(item, CODE, CODE_BYTES)?;
        Manifest::read(
            &self
                .reader
                .blob(&self.part(item, MANIFEST, MANIFEST_BYTES)?)?,
        )
    }

    pub fn code(&self, item: &Item) -> Result<Vec<u8>> {
        self.reader.blob(&self.part(item, CODE, CODE_BYTES)?)
    }
}
