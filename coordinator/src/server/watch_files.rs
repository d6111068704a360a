//! Watching the files of each worktree that a chat works in, apart from what git ignores.

use crate::hub::Hub;
use crate::log::log;
use crate::model::events::want_watched;
use crate::model::outbox::Round;
use crate::model::ownership::{Epoch, Heard, Window};
use jkz_git::{Found, Reader};
use jkz_proto::names::{path_text, text_path};
use jkz_proto::{Context, Failure, RepoFile, RepoPath, Result, WorktreePath};
use jkz_system::files::{DRAFT_PREFIX, private_dir};
use notify::event::{EventKind, ModifyKind, RenameMode};
use notify::{Config, EventKindMask, RecommendedWatcher, RecursiveMode, Watcher};
use std::collections::BTreeMap;
use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::mpsc::{Sender, channel};

/// Linux needs a watch for each folder, and tells when a writer closes a file. Elsewhere one watch covers a tree.
const IS_BY_FOLDER: bool = cfg!(target_os = "linux");
/// The user's watches are few, and editors need them too. Past this many folders, a worktree is swept instead.
const FOLDERS: usize = 20_000;

enum Message {
    Watch(WorktreePath),
    Event(notify::Result<notify::Event>),
}

pub struct FileWatcher(Sender<Message>);

impl FileWatcher {
    pub fn start(hub: &Arc<Hub>) -> Result<Self> {
        let (sender, messages) = channel();
        let events = sender.clone();
        let config = Config::default()
            .with_event_kinds(EventKindMask::CORE | EventKindMask::ACCESS_CLOSE)
            .with_follow_symlinks(false);
        let watcher = RecommendedWatcher::new(
            move |event| drop(events.send(Message::Event(event))),
            config,
        );
        let mut watcher = watcher.context("cannot watch files")?;
        let cookies = hub.project.state.join("cookies");
        let _ = std::fs::remove_dir_all(&cookies);
        private_dir(&cookies).context("cannot watch files")?;
        watcher
            .watch(&cookies, RecursiveMode::NonRecursive)
            .context("cannot watch files")?;
        hub.cookies.send_to(&cookies);
        let mut listener = Listener {
            hub: hub.clone(),
            watcher,
            cookies,
            epoch: hub.cookies.last(),
            first: 0,
            renamed_at: None,
            folders: BTreeMap::new(),
        };
        let listen = move || {
            messages
                .into_iter()
                .for_each(|message| listener.hear(message))
        };
        std::thread::Builder::new()
            .spawn(listen)
            .context("cannot watch files")?;
        Ok(Self(sender))
    }

    pub fn watch(&self, worktree: WorktreePath) {
        // The listener is gone only after a panic. The worktree is then swept.
        let _ = self.0.send(Message::Watch(worktree));
    }
}

/// Whether a new file is still empty. One that has a second name was linked, and has no writer to close it.
fn is_just_opened(file: Metadata) -> bool {
    file.is_file() && file.len() == 0 && file.nlink() == 1
}

struct Listener {
    hub: Arc<Hub>,
    watcher: RecommendedWatcher,
    cookies: PathBuf,
    epoch: Epoch,
    /// The epoch in which the event in hand began.
    first: Epoch,
    /// The last rename that has begun, by its number.
    renamed_at: Option<(usize, Epoch)>,
    /// Each watched folder, with its worktree.
    folders: BTreeMap<PathBuf, Arc<WorktreePath>>,
}

impl Listener {
    fn hear(&mut self, message: Message) {
        match message {
            Message::Watch(worktree) => self.watch_anew(&worktree),
            Message::Event(Ok(event)) if !event.need_rescan() => {
                if event.kind == EventKind::Modify(ModifyKind::Name(RenameMode::From))
                    && event
                        .paths
                        .iter()
                        .all(|path| !path.starts_with(&self.cookies))
                {
                    self.renamed_at = event.tracker().map(|tracker| (tracker, self.epoch));
                }
                // Both halves of a rename are of one epoch, even if a cookie has come between them.
                self.first = self
                    .renamed_at
                    .filter(|(tracker, _)| event.tracker() == Some(*tracker))
                    .map_or(self.epoch, |(_, epoch)| epoch);
                if event.kind != EventKind::Modify(ModifyKind::Name(RenameMode::Both)) {
                    event
                        .paths
                        .iter()
                        .for_each(|path| self.hear_of(path, event.kind));
                }
            }
            Message::Event(_) => self.start_over(),
        }
    }

    /// Events have been lost.
    fn start_over(&mut self) {
        let is_top =
            |(folder, worktree): &(&PathBuf, &Arc<WorktreePath>)| **folder == worktree.on_disk();
        let worktrees: Vec<_> = self
            .folders
            .iter()
            .filter(is_top)
            .map(|(_, worktree)| worktree.clone())
            .collect();
        self.hub.with(|state| {
            worktrees
                .iter()
                .for_each(|worktree| state.ownership.unrecorded.note_missed(worktree, self.epoch));
        });
        self.hub.cookies.hear(self.hub.cookies.last());
        worktrees
            .iter()
            .for_each(|worktree| self.watch_anew(worktree));
    }

    /// Watches the worktree's folders, and has a sweep find what changed before that.
    fn watch_anew(&mut self, worktree: &WorktreePath) {
        let Some(reader) = self.hub.reader(worktree) else {
            return self
                .hub
                .with(|state| state.ownership.unrecorded.forget_worktree(worktree));
        };
        self.hub
            .with(|state| state.ownership.unrecorded.note_missed(worktree, self.epoch));
        self.unwatch(&worktree.on_disk(), |of| of == worktree);
        let whole = match IS_BY_FOLDER {
            true => Ok(()),
            false => self
                .watcher
                .watch(&worktree.on_disk(), RecursiveMode::Recursive)
                .context("cannot watch files"),
        };
        match whole.and_then(|()| self.watch_under(&reader, &worktree.file(RepoPath::top()))) {
            Ok(_) => self.hub.with(|state| {
                state
                    .ownership
                    .unrecorded
                    .note_watched(worktree, state.epoch)
            }),
            Err(cause) => self.give_up(worktree, cause),
        }
        self.hub
            .with(|state| state.outbox.ask(Round::Scan(worktree.clone())));
    }

    fn give_up(&mut self, worktree: &WorktreePath, cause: Failure) {
        log(format_args!(
            "{cause}, so git is asked what has changed in {worktree}"
        ));
        self.hub
            .with(|state| state.ownership.unrecorded.note_missed(worktree, self.epoch));
        self.unwatch(&worktree.on_disk(), |of| of == worktree);
    }

    /// Watches this folder and those under it. Returns the files in them, unless it is the top.
    fn watch_under(&mut self, reader: &Reader, folder: &RepoFile) -> Result<Vec<RepoPath>> {
        let (worktree, top) = (Arc::new(folder.worktree.clone()), folder.worktree.on_disk());
        let (mut files, mut outcome) = (Vec::new(), Ok(()));
        reader.walk(folder.path.as_str(), &mut |path, found| match found {
            Found::File if folder.path.is_top() => {}
            Found::File => files.extend(RepoPath::parse(path)),
            Found::Folder if outcome.is_ok() => {
                let dir = if path.is_empty() {
                    top.clone()
                } else {
                    top.join(text_path(path))
                };
                outcome = self.watch_folder(dir, &worktree);
            }
            Found::Folder => {}
            Found::Repository => {
                let inner = WorktreePath::of(&top.join(text_path(path)));
                self.hub.note_if_nested(&inner);
                self.hub.with(|state| want_watched(state, &inner));
            }
        })?;
        outcome.map(|()| files)
    }

    fn watch_folder(&mut self, dir: PathBuf, worktree: &Arc<WorktreePath>) -> Result<()> {
        if self.folders.contains_key(&dir) {
            return Ok(());
        }
        if IS_BY_FOLDER && self.folders.len() >= FOLDERS {
            return Err(Failure::new(format!(
                "there are over {FOLDERS} folders to watch"
            )));
        }
        if IS_BY_FOLDER
            && let Err(cause) = self.watcher.watch(&dir, RecursiveMode::NonRecursive)
            && std::fs::read_dir(&dir).is_ok()
        {
            return Err(cause).context("cannot watch files");
        }
        self.folders.insert(dir, worktree.clone());
        Ok(())
    }

    /// Stops watching the folders at and under `dir` whose worktree `is_meant`.
    fn unwatch(&mut self, dir: &Path, is_meant: impl Fn(&WorktreePath) -> bool) {
        let under = self
            .folders
            .range(dir.to_owned()..)
            .take_while(|(folder, _)| folder.starts_with(dir));
        let meant: Vec<PathBuf> = under
            .filter(|(_, of)| is_meant(of))
            .map(|(folder, _)| folder.clone())
            .collect();
        for folder in meant {
            if let Some(worktree) = self
                .folders
                .remove(&folder)
                .filter(|of| folder == of.on_disk() && !folder.exists())
            {
                self.hub
                    .with(|state| state.ownership.unrecorded.forget_worktree(&worktree));
            }
            // The watch of a folder that is gone has gone with it.
            let _ = IS_BY_FOLDER.then(|| self.watcher.unwatch(&folder));
        }
    }

    fn hear_of(&mut self, path: &Path, kind: EventKind) {
        if path.parent() == Some(&self.cookies) {
            let number = path
                .file_name()
                .and_then(|name| name.to_str()?.parse::<Epoch>().ok());
            self.epoch = self.epoch.max(number.unwrap_or(0));

            return self.hub.cookies.hear(self.epoch);
        }
        let is_about_its_name = matches!(
            kind,
            EventKind::Create(_) | EventKind::Remove(_) | EventKind::Modify(ModifyKind::Name(_))
        );
        let was_folder = self.folders.contains_key(path);
        let Some(file) = self.file_at(path) else {
            if was_folder && !path.exists() {
                self.unwatch(path, |_| true);
            }
            return;
        };
        let found = is_about_its_name.then(|| std::fs::symlink_metadata(path).ok());
        let is_folder = matches!(&found, Some(Some(found)) if found.is_dir());
        if was_folder || is_folder {
            let Some(reader) = is_about_its_name
                .then(|| self.hub.reader(&file.worktree))
                .flatten()
            else {
                return;
            };
            if was_folder {
                self.hear_of_removed_folder(&reader, &file);
            }
            if is_folder {
                return self.hear_of_new_folder(&reader, &file);
            }
        }
        let heard = match kind {
            _ if matches!(found, Some(None)) => Heard::Removed,
            EventKind::Modify(ModifyKind::Data(_)) if IS_BY_FOLDER => Heard::Writing,
            // A redirection makes the file before its program has written a byte.
            EventKind::Create(_) if IS_BY_FOLDER && found.flatten().is_some_and(is_just_opened) => {
                Heard::Writing
            }
            EventKind::Modify(ModifyKind::Metadata(_)) | EventKind::Create(_) => Heard::Touched,
            _ => Heard::Written,
        };
        let worktree = file.worktree.clone();
        self.note(
            [file],
            Window {
                first: self.first,
                last: self.epoch,
                has_earlier_part: false,
            },
            heard,
        );
        if heard != Heard::Writing && path.ends_with(".gitignore") {
            self.watch_unignored(&worktree);
        }
    }

    /// None for a path outside the watched folders, for git's own, and for jkz's drafts.
    fn file_at(&self, path: &Path) -> Option<RepoFile> {
        let (worktree, name) = (self.folders.get(path.parent()?)?, path.file_name()?);
        let relative =
            RepoPath::try_from(path_text(path.strip_prefix(worktree.on_disk()).ok()?)).ok()?;
        let is_a_file =
            name != ".git" && !name.as_encoded_bytes().starts_with(DRAFT_PREFIX.as_bytes());
        is_a_file.then(|| worktree.file(relative))
    }

    fn hear_of_removed_folder(&mut self, reader: &Reader, folder: &RepoFile) {
        self.unwatch(&folder.on_disk(), |_| true);
        let committed = reader
            .committed_under(folder.path.as_str())
            .unwrap_or_default();
        let mut files: Vec<RepoFile> = committed
            .iter()
            .flat_map(|path| RepoPath::parse(path))
            .map(|path| folder.worktree.file(path))
            .collect();
        self.hub
            .with(|state| files.extend(state.ownership.known_under(folder).cloned()));
        self.note(files, Window::at(self.epoch), Heard::Removed);
    }

    fn hear_of_new_folder(&mut self, reader: &Reader, folder: &RepoFile) {
        match self.watch_under(reader, folder) {
            Ok(paths) => {
                // They may have been written at any time until their folders were watched.
                let window = Window {
                    first: self.first,
                    last: self.hub.cookies.last(),
                    has_earlier_part: false,
                };
                // A file may have been in the folder's place, and have moved into it.
                self.note([folder.clone()], window, Heard::Removed);
                let files = paths.into_iter().map(|path| folder.worktree.file(path));
                self.note(files, window, Heard::Written);
            }
            Err(cause) => self.give_up(&folder.worktree, cause),
        }
    }

    /// The rules have changed, so git may see folders that it did not. What lies there already is no call's.
    fn watch_unignored(&mut self, worktree: &WorktreePath) {
        let top = worktree.file(RepoPath::top());
        if let Some(Err(cause)) = self
            .hub
            .reader(worktree)
            .map(|reader| self.watch_under(&reader, &top))
        {
            self.give_up(worktree, cause);
        }
    }

    fn note(&self, files: impl IntoIterator<Item = RepoFile>, window: Window, heard: Heard) {
        self.hub.with(|state| {
            for file in files {
                state.ownership.unrecorded.note(&file, Some(window), heard);
            }
            if heard != Heard::Writing {
                state.outbox.ask(Round::Record);
            }
        });
    }
}
