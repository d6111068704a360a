//! Why the coordinator said no. The client puts it into words.

use crate::CommitId;
use crate::failure::{Failure, Kind};
use crate::reply::{ChatRef, Elsewhere};
use crate::request::Target;
use crate::{ChatName, RepoPath, Token, WorktreePath};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Refusal {
    TooManyChats,
    NoSuchChat {
        word: String,
        live: Vec<ChatName>,
    },
    /// Several live chats answer to this word.
    AmbiguousChat {
        word: String,
        chats: Vec<ChatRef>,
    },
    /// A live chat cannot be forgotten.
    ChatIsLive {
        chat: ChatName,
    },
    /// The request is about one chat's changes, and the caller is no chat.
    NotFromAChat,

    /// A shared text is empty, or too long.
    ShareLength,
    /// A claim is too long, or has control characters.
    BadClaim,
    NoFreePort,

    NothingSaved,
    NoSuchSnapshot {
        words: String,
    },
    /// The handoff is listed, but its row cannot be decoded.
    UnreadableSnapshot {
        token: Token,
    },
    /// The caller named no handoff, and has loaded none.
    NothingLoaded,
    /// `chats` is the length of the lineage.
    BadTurnAddress {
        address: String,
        chats: usize,
    },
    NoSuchTurn {
        address: String,
        token: Token,
    },
    TooManyWords,
    /// No handoff, checkpoint or chat is called this.
    NothingCalled {
        word: String,
    },

    CheckpointNameTooLong,
    /// The word begins the ids of these checkpoints, each with its name.
    AmbiguousCheckpoint {
        word: String,
        found: Vec<(String, String)>,
    },
    /// `named_here` counts this worktree's named checkpoints, and `known` has the names of all.
    NoSuchCheckpoint {
        target: Target,
        named_here: usize,
        known: Vec<String>,
    },
    NoFilesToRestore {
        checkpoint: String,
        has_commit: bool,
    },
    NoCommitToBranch {
        checkpoint: String,
        has_files: bool,
    },
    NothingToCompare {
        checkpoint: String,
    },
    UndoWouldSwitch {
        why: Elsewhere,
    },
    /// `others` have operations here.
    NothingToUndo {
        others: bool,
    },
    NoSuchOperation {
        word: String,
    },
    /// A chat has named the operation of another. None is the user.
    AnothersOperation {
        id: String,
        of: Option<ChatName>,
    },
    /// The operation `by` has reversed it.
    AlreadyUndone {
        id: String,
        by: String,
    },
    /// The checkpoint that held its files has been removed.
    UndoExpired {
        id: String,
        kind: String,
    },
    /// The branch has moved again since, or another is checked out.
    UndoOutdated {
        id: String,
        kind: String,
        branch: String,
        /// Where the operation left it.
        commit: Option<CommitId>,
        /// The id and subject of its tip, if that is another commit.
        later: Option<String>,
    },
    UndoPublished {
        id: String,
        kind: String,
        commit: CommitId,
    },
    /// This file was edited between a restore's plan and its writing.
    EditedMeanwhile {
        path: RepoPath,
    },
    /// Git is in the middle of this, such as a merge.
    GitIsBusy {
        with: String,
    },

    BadParkingName,
    ParkingNameTaken {
        name: String,
    },
    /// `known` has the names of all parked work.
    NothingParked {
        name: Option<String>,
        known: Vec<String>,
    },
    ParkedByLiveChat {
        name: String,
        chat: ChatName,
    },

    NotGit {
        worktree: WorktreePath,
    },
    /// HEAD or the chat's files kept changing while its work was being told apart.
    StillChanging,
    /// `owners` have the changes there.
    NothingToOwn {
        path: RepoPath,
        gives: bool,
        owners: Vec<ChatName>,
    },
    NoSuchFile {
        path: RepoPath,
    },
    NoSuchLine {
        path: RepoPath,
        lines: u32,
    },
    /// The coordinator panicked over the request.
    Bug,
}

impl Refusal {
    pub fn kind(&self) -> Kind {
        match self {
            Self::TooManyChats | Self::UnreadableSnapshot { .. } | Self::Bug => Kind::Failure,
            Self::NotFromAChat
            | Self::ShareLength
            | Self::BadClaim
            | Self::BadParkingName
            | Self::BadTurnAddress { .. }
            | Self::TooManyWords
            | Self::NoSuchLine { .. }
            | Self::CheckpointNameTooLong => Kind::Usage,
            _ => Kind::No,
        }
    }
}

impl From<Refusal> for Failure {
    fn from(reason: Refusal) -> Self {
        Self {
            kind: reason.kind(),
            is_refusal: true,
            ..Self::new(serde_json::json!(reason).to_string())
        }
    }
}
