//! Whose a change to a file is: plain functions of its two contents and of the calls that can have made it.

use super::account::Account;
use super::calls::Suspect;
use super::edit::Edit;
use super::encoding::{as_bytes, as_text};
use super::ledger::Content;
use jkz_proto::text::fingerprint;
use jkz_proto::{FileMode, RepoFile};
use jkz_weave::evidence::{self, Aim, Witness, sole};
use jkz_weave::lines::{AuthorId, Owner, is_binary, split};
use std::collections::HashSet;
use std::sync::Arc;

pub struct Case<'a> {
    /// The file, and then the one that it was moved from, if any.
    pub names: &'a [&'a RepoFile],

    pub old: &'a Content,
    pub new: &'a Content,
    pub suspects: &'a [Suspect],
    /// The calls that can also have made the file's next change.
    pub go_on: &'a [u64],
    /// Whether git's index or HEAD has the file as `new`, or has a conflict there.
    pub is_as_git_has_it: &'a dyn Fn() -> bool,
    /// Whether the file at this whole path is one that this author's command may copy as its own.
    pub is_free: &'a dyn Fn(&str, &Suspect) -> bool,
    /// The lines that others than this suspect have added to the files which its command names.
    pub others_lines: &'a dyn Fn(&Suspect) -> HashSet<Vec<u8>>,
}

/// The file after one owner's part of the change. None is the owner of what no call accounts for.
pub struct Part {
    pub content: Content,
    pub by: Option<Owner>,
    /// The user was asked whether it may replace others' lines.
    pub is_agreed: bool,
}

#[derive(Default)]
pub struct Finding {
    /// The last has the new content.
    pub parts: Vec<Part>,
    /// The calls whose edits of this file have been found.
    pub spent: Vec<u64>,
    /// The authors of whom any may have made the parts that have no owner. With none, those are the user's.
    pub suspects: Vec<AuthorId>,
}

fn inferred(author: AuthorId) -> Owner {
    Owner::seen(author)
}

pub fn attribute(case: &Case) -> Finding {
    let mut judge = Judge {
        case,
        finding: Finding::default(),
    };
    if case.has_lines() {
        judge.take_edits();
    }
    judge.take_the_rest();
    judge.finding.suspects = judge.suspects();
    judge.finding
}

impl Case<'_> {
    fn has_lines(&self) -> bool {
        [self.old, self.new]
            .iter()
            .all(|side| !side.large && !is_binary(&side.bytes))
    }

    fn commands(&self) -> impl Iterator<Item = (&Suspect, &Account)> {
        self.suspects
            .iter()
            .filter_map(|suspect| Some((suspect, suspect.command.as_deref()?)))
    }

    /// Whether this change can be the command's own write to the file. After something slow, that is known only of the
    /// last change before it succeeded.
    fn is_due(&self, suspect: &Suspect, account: &Account) -> bool {
        let (count, is_late) = account.writes_to(self.names[0]);
        let is_last = suspect.has_succeeded && !self.go_on.contains(&suspect.number);
        suspect.has_run && suspect.earlier_changes < count && (is_last || !is_late)
    }

    /// Whether the command plainly makes the change, whatever that holds.
    fn is_made_by(&self, suspect: &Suspect, account: &Account) -> bool {
        let file = self.names[0];
        if account.checks_out(file) && (self.is_as_git_has_it)() {
            return true;
        }
        if !self.new.mode.exists() {
            return account.removes(file);
        }
        // What differs in a file that was moved or copied is no part of that.
        if self.names.len() > 1 {
            return false;
        }
        let is_new = self.old.bytes.is_empty() && suspect.has_run;
        if let Some(source) = account.source_of(file).filter(|_| is_new) {
            return suspect.earlier_changes == 0 && (self.is_free)(&source, suspect);
        }
        if self.new.mode == FileMode::Link {
            return account.links(file);
        }
        let is_sure_of_time = suspect.has_run && suspect.saw_it_begin;
        let is_output = || {
            account.outputs_to(file, self.new.bytes.starts_with(&self.old.bytes)) && is_sure_of_time
        };
        let creates =
            || account.creates(file) || (self.new.bytes.is_empty() && account.opens(file));
        account.writes_exactly(file, || as_text(&self.new.bytes))
            || (is_new && is_sure_of_time && suspect.earlier_changes == 0 && creates())
            || (is_sure_of_time && account.runs_its_tool(file))
            || ((is_output() || (!self.has_lines() && account.aims_at(file)))
                && self.is_due(suspect, account))
    }
}

struct Judge<'a> {
    case: &'a Case<'a>,
    finding: Finding,
}

impl<'a> Judge<'a> {
    /// The file's bytes after the parts so far.
    fn reached(&self) -> Arc<[u8]> {
        let last = self.finding.parts.last();
        last.map_or(self.case.old, |part| &part.content)
            .bytes
            .clone()
    }

    fn push(&mut self, bytes: Arc<[u8]>, by: Option<Owner>, is_agreed: bool) {
        let modes = [self.case.old.mode, self.case.new.mode];
        let mode = modes.into_iter().find(|mode| mode.exists());
        let content = Content::new(mode.unwrap_or(FileMode::File), bytes);
        self.finding.parts.push(Part {
            content,
            by,
            is_agreed,
        });
    }

    fn open_edits(&self) -> impl Iterator<Item = (&'a Suspect, &'a Edit)> + use<'a, '_> {
        let unspent = self
            .case
            .suspects
            .iter()
            .filter(|one| !self.finding.spent.contains(&one.number));
        unspent.filter_map(|suspect| Some((suspect, suspect.edit.as_deref()?)))
    }

    /// Takes each edit that the change shows, in the order in which their texts fit.
    fn take_edits(&mut self) {
        if self.open_edits().next().is_none() {
            return;
        }
        let new = as_text(&self.case.new.bytes);
        while let Some((suspect, before, after)) = self.next_edit(&new) {
            if let Some(before) = before {
                self.explain(as_bytes(before, &self.reached()).into(), None);
            }
            let sample = if after == new {
                self.case.new.bytes.clone()
            } else {
                self.reached()
            };
            let owner = Owner::reported(suspect.author);
            self.push(
                as_bytes(&after, &sample).into(),
                Some(owner),
                suspect.is_agreed,
            );
            self.finding.spent.push(suspect.number);
        }
    }

    /// An edit, the text that it began with if something else led to that, and the text after it.
    fn next_edit(&self, new: &str) -> Option<(&'a Suspect, Option<&'a str>, String)> {
        let old = as_text(&self.reached());
        let follows = |(suspect, edit): (_, &'a Edit)| {
            let [_, after] = edit.reported().filter(|[before, _]| *before == old)?;
            Some((suspect, None, after.to_owned()))
        };
        let fits = |(suspect, edit): (&'a Suspect, &'a Edit)| {
            let was_old = suspect.saw_it_begin && self.finding.parts.is_empty();
            Some((suspect, None, edit.predicted(&old, new, was_old)?))
        };
        let comes_later = |(suspect, edit): (_, &'a Edit)| {
            let [before, after] = edit.reported_between(&old, new)?;
            Some((suspect, Some(before), after.to_owned()))
        };
        self.open_edits()
            .find_map(follows)
            .or_else(|| self.open_edits().find_map(fits))
            .or_else(|| self.open_edits().find_map(comes_later))
    }

    /// Goes on to `target` by what the commands hold. The rest is `otherwise`'s.
    fn explain(&mut self, target: Arc<[u8]>, otherwise: Option<Owner>) {
        let case = self.case;
        let others = case
            .commands()
            .filter(|(one, _)| otherwise.is_none_or(|owner| owner.author != one.author));
        let mut witnesses: Vec<Witness> = others
            .map(|(one, account)| {
                account.as_witness(one.author, case.names, case.is_due(one, account))
            })
            .collect();
        // Where one command plainly makes the change, only one that writes this very file has a share in it.
        witnesses.retain(|witness| otherwise.is_none() || witness.aim == Aim::Here);
        for (text, author) in evidence::explain(&self.reached(), &target, &witnesses) {
            self.push(text.into(), author.map(inferred).or(otherwise), false);
        }
    }

    fn take_the_rest(&mut self) {
        let Case {
            old, new, names, ..
        } = *self.case;
        let is_reached = !self.finding.parts.is_empty() && self.reached() == new.bytes;
        let maker = if is_reached { None } else { self.maker() };
        // `git apply` removes a file before it writes that anew.
        let is_patched = maker.is_none()
            && self
                .case
                .commands()
                .any(|(_, account)| account.applies_a_patch());
        if self.case.has_lines() && (new.mode.exists() || is_patched) {
            if let Some(own) = maker.and_then(|maker| self.without_others_lines(maker)) {
                self.explain(own.into(), maker);
                self.push(new.bytes.clone(), None, false);
            }
            self.explain(new.bytes.clone(), maker);
        }
        let changes_mode = old.mode != new.mode && old.mode.exists() && new.mode.exists();
        let mut last = self
            .finding
            .parts
            .pop_if(|last| last.content.bytes == new.bytes && !changes_mode);
        let mode_setters = self
            .case
            .commands()
            .filter(|(_, account)| changes_mode && account.changes_mode(names[0]));
        let by = sole(mode_setters.map(|(suspect, _)| suspect.author))
            .map(inferred)
            .or(maker);
        self.finding.parts.push(Part {
            content: new.clone(),
            ..last.take().unwrap_or(Part {
                content: Content::default(),
                by,
                is_agreed: false,
            })
        });
    }

    /// The new text without the lines that `maker`'s command has taken from others' changes elsewhere. None if it has none.
    fn without_others_lines(&self, maker: Owner) -> Option<Vec<u8>> {
        let own = self
            .case
            .commands()
            .filter(|(suspect, _)| maker.inferred && suspect.author == maker.author);
        let mut theirs: HashSet<Vec<u8>> = own
            .flat_map(|(suspect, _)| (self.case.others_lines)(suspect))
            .collect();
        if theirs.is_empty() {
            return None;
        }
        for line in split(&self.case.old.bytes) {
            theirs.remove(line.trim_ascii());
        }
        let mut lines = split(&self.case.new.bytes);
        lines.retain(|line| !theirs.contains(line.trim_ascii()));
        Some(lines.concat()).filter(|own| own.len() < self.case.new.bytes.len())
    }

    /// The one chat that plainly makes the change, though no text shows it.
    fn maker(&mut self) -> Option<Owner> {
        let case = self.case;
        if let Some(owner) = self.editor() {
            return Some(owner);
        }
        let makers = case
            .commands()
            .filter(|(suspect, account)| case.is_made_by(suspect, account));
        sole(makers.map(|(suspect, _)| suspect.author)).map(inferred)
    }

    /// The chat whose edit tool has reported this change without its text.
    fn editor(&mut self) -> Option<Owner> {
        let case = self.case;
        if let Some(author) = self.spooled_editor() {
            return Some(Owner::reported(author));
        }
        let (suspect, edit) = self.open_edits().find(|(suspect, edit)| {
            edit.report.is_some()
                && (edit.reported().is_none() || !case.has_lines())
                && (suspect.saw_it_begin || edit.before().is_some())
                && !case.go_on.contains(&suspect.number)
        })?;
        if let Some(before) = edit.before().filter(|_| case.has_lines()) {
            self.explain(as_bytes(before, &self.reached()).into(), None);
        }
        self.finding.spent.push(suspect.number);
        Some(Owner::reported(suspect.author))
    }

    /// The one chat whose spooled edits lead, by their fingerprints, from the old text to the new.
    fn spooled_editor(&mut self) -> Option<AuthorId> {
        let marks = |(suspect, edit): (&'a Suspect, &'a Edit)| {
            Some((suspect, edit.report.as_ref()?.marks?))
        };
        let spooled: Vec<(&Suspect, [u64; 2])> = self.open_edits().filter_map(marks).collect();
        let author = sole(spooled.iter().map(|(suspect, _)| suspect.author))?;
        let mark = |bytes: &[u8]| fingerprint(as_text(bytes).as_bytes());
        let follow =
            |now: u64, (_, [before, after]): &(_, [u64; 2])| (*before == now).then_some(*after);
        let last = spooled.iter().try_fold(mark(&self.reached()), follow)?;
        (last == mark(&self.case.new.bytes)).then(|| {
            self.finding
                .spent
                .extend(spooled.iter().map(|(suspect, _)| suspect.number));
            author
        })
    }

    /// An edit is suspected if its text is not known. An unlikely command is suspected only where nothing else is.
    fn suspects(&self) -> Vec<AuthorId> {
        let is_opaque = |(suspect, edit): &(&Suspect, &Edit)| {
            edit.reported().is_none()
                && (!edit.is_spelt_out() || !suspect.saw_it_begin || !self.case.has_lines())
        };
        let mut suspects: Vec<AuthorId> = self
            .open_edits()
            .filter(is_opaque)
            .map(|(one, _)| one.author)
            .collect();
        for is_unlikely in [false, true] {
            if suspects.is_empty() || !is_unlikely {
                let running = self
                    .case
                    .commands()
                    .filter(|(one, _)| !one.is_in_background);
                let meant =
                    running.filter(|(_, account)| account.is_unlikely_to_write() == is_unlikely);
                suspects.extend(meant.map(|(suspect, _)| suspect.author));
            }
        }
        suspects.retain(|author| *author != AuthorId::NOBODY);
        suspects
    }
}
