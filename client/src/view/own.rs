//! The view as a chat's own checkout: which branch it is on, and bringing it up to date with the chat's edits.

use super::View;
use crate::context::Context;
use crate::history::{merge, tree_of};
use crate::own_tree::own_tree;
use crate::words::own_work::came_along;
use jkz_git::{Difference, Git, Head, Reader};
use jkz_proto::names::path_text;
use jkz_proto::reply::Sent;
use jkz_proto::reply::{Need, OwnFile, OwnWork};
use jkz_proto::text::some_of;
use jkz_proto::{Context as _, Failure, RepoPath, Result, request};
use jkz_system::views::{self, PLACE_FILE, WAITING_FILE};
use serde::{Deserialize, Serialize};
use std::fs;

/// It is there while the view's files and index are as its place says.
pub const SHOWN_FILE: &str = "shown";

/// A chat's work: what lies between a commit and a tree.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Work {
    pub start: String,
    pub files: String,
}

/// Where the last `jkz git` has left the view.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Place {
    pub head: Head,
    pub staged: String,
    pub work: Work,
    /// The branch is the chat's own, and not the checkout's.
    pub is_own_branch: bool,
    /// The chat has chosen it with `jkz git`.
    pub is_switched: bool,
    /// The checkout's commit, and that with the chat's changes there. Any difference from it is a newer edit.
    pub seen: Work,
    /// The work that the shared folder has, if it could not follow.
    pub behind: Option<Work>,
    /// The last that the chat had sent to a branch. A newer one moves the view there.
    pub last_sent: Option<Sent>,
    /// The files that are staged here only for as long as they are in the checkout.
    #[serde(default)]
    pub staged_in_checkout: Vec<RepoPath>,
}

impl Place {
    /// The caller's, without waiting for its view.
    pub fn of(context: &Context) -> Option<Self> {
        serde_json::from_slice(
            &fs::read(
                super::folder(context, super::OWN_SLOT)
                    .join(".git")
                    .join(PLACE_FILE),
            )
            .ok()?,
        )
        .ok()
    }

    /// Whether the files and the index are the same at both.
    pub(super) fn has_files_of(&self, other: &Self) -> bool {
        self.work.files == other.work.files && self.staged == other.staged
    }

    /// Gives `work` what the chat has done to the view's index alone, under the paths `only` if there are any.
    pub fn add_index_work(
        &self,
        reader: &Reader,
        work: &mut OwnWork,
        only: &[RepoPath],
    ) -> Result<()> {
        let git = reader.git();
        let Some(tip) = self
            .head
            .commit
            .as_ref()
            .filter(|tip| tree_of(reader, tip).is_ok_and(|tree| tree != self.staged))
        else {
            return Ok(());
        };
        let now = git.read_ref(&self.head.ref_name());
        for Difference { old_mode, new, .. } in
            git.differences(tip, &self.staged).unwrap_or_default()
        {
            let path = RepoPath::parse(&new.path)?;
            let entry_in =
                |tree: Option<&str>| tree.map_or(Ok(None), |tree| reader.entry(tree, &new.path));
            let is_meant = only.is_empty() || only.iter().any(|folder| path.is_under(folder));
            let Some(on_disk) = entry_in(Some(&self.work.files))?.filter(|_| is_meant) else {
                continue;
            };
            let known = work.files.iter().find(|own| own.path == path).cloned();
            let as_staged = OwnFile {
                path: path.clone(),
                mode: new.mode,
                blob: Some(new.id.clone()),
                is_filtered: true,
                is_staged: true,
            };
            let file = match known {
                _ if entry_in(now.as_deref())? != entry_in(Some(tip))? => continue,
                Some(own) if new.mode.exists() && new.mode != on_disk.mode && own.mode.exists() => {
                    OwnFile {
                        mode: new.mode,
                        is_staged: true,
                        ..own
                    }
                }
                None if new.mode != on_disk.mode
                    || (!old_mode.exists() && reader.is_ignored(&new.path)?) =>
                {
                    as_staged
                }
                _ if !new.mode.exists() => as_staged,
                _ => continue,
            };
            work.files.retain(|own| own.path != path);
            work.files.push(file);
        }
        Ok(())
    }

    /// A commit from elsewhere would move the branch under git's feet.
    pub fn refuse_mid_operation(context: &Context) -> Result<()> {
        let dir = super::folder(context, super::OWN_SLOT);
        match views::is_waiting(&dir)
            .then(|| Git::at(&path_text(&dir))?.operation())
            .flatten()
        {
            Some(name) => Err(Failure::no(format!(
                "a {name} is under way in your view, so nothing was committed"
            ))
            .hint(format!(
                "finish it with `jkz git {name} --continue`, or abort it"
            ))),
            None => Ok(()),
        }
    }

    /// The branch that the chat has switched to, while that exists.
    pub fn chosen_branch(context: &Context, reader: &Reader) -> Option<String> {
        let place = Self::of(context).filter(|place| place.is_switched && place.is_own_branch)?;
        let sent = context.ask(request::OwnBranches {}).ok()?.sent.pop();
        let tip = reader.git().read_ref(&place.head.ref_name())?;
        let is_open = sent.is_some_and(|sent| Some(sent.branch) == place.head.branch)
            || tip.as_str() == place.work.start;
        place.head.branch.filter(|_| is_open)
    }
}

pub struct Own<'a> {
    pub(super) context: &'a Context,
    pub view: View,
    pub(super) place: Place,
    /// The checkout's.
    pub(super) head: Head,
    pub(super) stashes: Vec<(String, String)>,
    /// Files with changes that may be the chat's, and are not in the view.
    pub maybe_own: Vec<RepoPath>,
    /// What the chat's changes cannot do without, on the checkout's commit.
    pub needs: Vec<Need>,
    /// What there is to tell the chat.
    pub notes: Vec<String>,
}

/// The checkout's commit with the caller's changes.
pub(super) fn in_checkout(context: &Context, reader: &Reader) -> Result<(Work, OwnWork)> {
    let work = context.ask(request::OwnWork {
        whole: true,
        for_user: !context.is_a_tool_call,
        ..Default::default()
    })?;
    let start = work
        .head
        .as_ref()
        .map_or_else(|| reader.tree_with(None, &[]), |head| Ok(head.to_string()))?;
    Ok((
        Work {
            start,
            files: own_tree(reader, &work)?,
        },
        work,
    ))
}

impl<'a> Own<'a> {
    /// The view, up to date unless git has stopped in it.
    pub fn open(context: &'a Context) -> Result<Self> {
        let (view, earlier) = (View::own(context)?, Place::of(context));
        let Some(earlier) = earlier else {
            return Self::up_to_date(context, view, None)?.shown(None);
        };
        if views::is_waiting(&view.git.top) {
            return Ok(Self::at(context, view, earlier));
        }
        let mut own = Self::up_to_date(context, view, Some(earlier.clone()))?;
        if !own.place.has_files_of(&earlier) || own.view.has_run_git() {
            let mut as_left = Self::at(context, own.view, earlier.clone());
            if as_left.follow_if_used()? {
                let Self {
                    view, place, notes, ..
                } = as_left;
                if views::is_waiting(&view.git.top) {
                    return Ok(Self {
                        notes,
                        ..Self::at(context, view, place)
                    });
                }
                return Self::up_to_date(context, view, Some(place.clone()))?.shown(Some(&place));
            }
            own.view = as_left.view;
        }
        own.shown(Some(&earlier))
    }

    /// Takes over what the chat has done in its view with no `jkz git`, before another command overwrites that.
    pub fn take_direct_work(context: &Context) -> Result<()> {
        let dir = super::folder(context, super::OWN_SLOT);
        if !dir.join(".git").join(SHOWN_FILE).exists() || views::is_waiting(&dir) {
            return Ok(());
        }
        if let Some((lock, place)) = super::lock(&dir)?.zip(Place::of(context)) {
            let mut own = Own::at(context, View::at(context, &dir, lock)?, place);
            own.follow_if_used()?;
        }
        Ok(())
    }

    fn at(context: &'a Context, view: View, place: Place) -> Self {
        Self {
            context,
            head: view.shared.head(),
            stashes: view.stashes_as_left(),
            view,
            place,
            maybe_own: Vec::new(),
            needs: Vec::new(),
            notes: Vec::new(),
        }
    }

    /// With the place that the view should be at now. Its files are still as they were.
    fn up_to_date(context: &'a Context, view: View, earlier: Option<Place>) -> Result<Self> {
        let (now, work) = in_checkout(context, &view.shared)?;
        let head = Head {
            commit: work.head.clone(),
            ..view.shared.head()
        };
        let last_sent = context.ask(request::OwnBranches {})?.sent.pop();
        let earlier_seen = earlier.as_ref().map(|place| place.seen.clone());
        let place = choose(&view.shared, earlier, last_sent, &head, &now)?;
        let along = came_along(&work).filter(|_| earlier_seen.as_ref() != Some(&now));
        let mut own = Self {
            head,
            maybe_own: work.maybe_own.clone(),
            needs: work.needs.clone(),
            notes: Vec::from_iter(along),
            ..Self::at(context, view, place)
        };
        own.take_in(now.clone())?;
        own.show_plain_staging(&work, &now)?;
        if !own.needs.is_empty() && own.place.is_own_branch {
            let on = own.place.head.commit.clone();
            own.needs = context
                .ask(request::OwnWork {
                    whole: true,
                    for_user: true,
                    on,
                    ..Default::default()
                })?
                .needs;
        }
        Ok(own)
    }

    /// Moves the place to where its branch is now, with the edits that the chat has made in the checkout.
    fn take_in(&mut self, now: Work) -> Result<()> {
        let (reader, place) = (&self.view.shared, &mut self.place);
        let tip = if place.is_own_branch {
            reader.git().read_ref(&place.head.ref_name())
        } else {
            self.head.commit.clone()
        };
        if tip != place.head.commit {
            let [new, old] =
                [&tip, &place.head.commit].map(|commit| reader.tree_with(commit.as_deref(), &[]));
            let (new, old) = (new?, old?);
            place.staged = merge(reader, [&new, &old, &place.staged])?.unwrap_or(new.clone());
            if place.is_own_branch {
                place.work.files = merge(reader, [&new, &old, &place.work.files])?.unwrap_or(new);
            }
            place.head.commit = tip;
        }
        if !place.is_own_branch {
            (place.work, place.seen) = (now.clone(), now);
            return Ok(());
        }
        let seen = merge(reader, [&now.start, &place.seen.start, &place.seen.files])?
            .unwrap_or(now.files.clone());
        // What the chat has committed to the checkout's branch instead is no longer a change on its own.
        if let Some(tip) = place
            .head
            .commit
            .as_ref()
            .filter(|_| now.start != place.seen.start)
            && let Ok(rest) = merge(reader, [&place.seen.start, &now.start, &seen])?
            && merge(reader, [tip, &place.seen.files, &rest])? == Ok(tree_of(reader, tip)?)
            && let Ok(files) = merge(reader, [&place.work.files, &place.seen.files, &rest])?
        {
            place.work.files = files;
        }
        match merge(reader, [&place.work.files, &seen, &now.files])? {
            Ok(files) => place.work.files = files,
            Err(paths) => {
                self.notes.push(format!(
                    "your view lacks your latest edits, since they conflict with its branch in {}",
                    some_of(&paths, 6)
                ));
                return Ok(());
            }
        }
        if let Some(behind) = &mut place.behind {
            behind.files =
                merge(reader, [&behind.files, &seen, &now.files])?.unwrap_or(behind.files.clone());
        }
        place.seen = now;
        Ok(())
    }

    fn shown(mut self, earlier: Option<&Place>) -> Result<Self> {
        if self.place.behind.is_some() {
            self.catch_up()?;
        }
        let (view, place) = (&self.view, &self.place);
        let earlier = earlier.filter(|_| view.file(SHOWN_FILE).exists());
        view.clear();
        view.put_on(&place.head)?;
        if earlier.is_none_or(|earlier| !place.has_files_of(earlier)) {
            super::tools::exclude(view.shared.git(), &view.git)
                .context("cannot write in the view")?;
            view.put_files(&place.work.files)?;
            // An index holds more than its tree, such as the marks of `add -N`, so it stays if it can.
            if earlier.is_none_or(|earlier| earlier.staged != place.staged) {
                view.link("files", "index")?;
                if place.staged != place.work.files {
                    view.stage(&place.staged)?;
                }
            }
        }
        Ok(self)
    }

    /// Whether git may run a hook or a driver there, or look at a submodule.
    pub fn may_run_others(&self) -> Result<bool> {
        let view = &self.view;
        let hooks = fs::read_dir(view.shared.git().top.join(view.shared.hooks_folder()?))
            .into_iter()
            .flatten()
            .flatten();
        Ok(view.config.names_a_program()
            || view.git.top.join(".gitmodules").exists()
            || hooks
                .into_iter()
                .any(|hook| hook.path().extension().is_none()))
    }

    pub fn provide(&mut self) -> Result<()> {
        self.view.provide()
    }

    /// Lets go of the view.
    pub fn into_place(self) -> Place {
        self.place
    }

    pub fn is_behind(&self) -> bool {
        self.place.behind.is_some()
    }

    /// Keeps the place for the next command. With `is_waiting`, the view is left alone until then.
    pub fn keep(&self, is_waiting: bool) -> Result<()> {
        self.view.write(
            PLACE_FILE,
            &serde_json::to_string(&self.place).unwrap_or_default(),
        )?;
        let _ = fs::remove_file(self.view.file(WAITING_FILE));
        self.view.write(
            if is_waiting { WAITING_FILE } else { SHOWN_FILE },
            &self.view.traces(),
        )
    }
}

/// The branch that the chat has last sent to, or else the one that the view was on, or else the checkout's.
fn choose(
    reader: &Reader,
    earlier: Option<Place>,
    last_sent: Option<Sent>,
    head: &Head,
    now: &Work,
) -> Result<Place> {
    let tip_of = |branch: &str| {
        reader
            .git()
            .read_ref(&format!("refs/heads/{branch}"))
            .filter(|_| head.branch.as_deref() != Some(branch))
    };
    let is_news = last_sent.is_some()
        && earlier
            .as_ref()
            .is_none_or(|earlier| earlier.last_sent != last_sent);
    let sent = last_sent.clone().filter(|sent| {
        is_news
            && (!sent.paths.is_empty()
                || earlier
                    .as_ref()
                    .is_some_and(|earlier| earlier.head.branch.as_ref() == Some(&sent.branch)))
            && reader.git().tree_of(&sent.view).is_ok()
    });
    if let Some((tip, sent)) = sent.and_then(|sent| Some((tip_of(&sent.branch)?, sent))) {
        let files = tree_of(reader, &tip)?;
        return Ok(Place {
            is_switched: earlier.is_some_and(|earlier| {
                earlier.is_switched && earlier.head.branch.as_ref() == Some(&sent.branch)
            }),
            head: Head {
                branch: Some(sent.branch),
                commit: Some(tip),
            },
            staged: files.clone(),
            work: Work {
                start: sent.start.to_string(),
                files,
            },
            is_own_branch: true,
            seen: Work {
                start: sent.head.to_string(),
                files: sent.view,
            },
            behind: None,
            last_sent,
            staged_in_checkout: Vec::new(),
        });
    }
    let still_holds =
        |place: &Place| match place.head.branch.as_deref().filter(|_| place.is_own_branch) {
            // A branch's record goes once it is merged, as one with no commit of its own always is.
            Some(branch) => tip_of(branch).is_some_and(|tip| {
                last_sent.as_ref().is_some_and(|sent| sent.branch == branch)
                    || tip.as_str() == place.work.start
                    || (last_sent.is_none() && place.last_sent.is_none())
            }),
            None => place.head.branch == head.branch,
        };
    if let Some(place) = earlier
        .filter(still_holds)
        .filter(|place| tree_of(reader, &place.staged).is_ok())
    {
        return Ok(Place { last_sent, ..place });
    }
    Ok(Place {
        head: head.clone(),
        staged: tree_of(reader, &now.start)?,
        work: now.clone(),
        is_own_branch: false,
        is_switched: false,
        seen: now.clone(),
        behind: None,
        last_sent,
        staged_in_checkout: Vec::new(),
    })
}
