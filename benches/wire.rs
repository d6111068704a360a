//! The coordinator's socket, spoken directly: to fill a project quickly, and to see what hooks have recorded.

use crate::scene;
use crate::support::Project;
use jkz_proto::event::{Abilities, Event, EventKind, Host, Verdict};
use jkz_proto::message::{Ask, Identity, Message, Reply};
use jkz_proto::request::Request;
use jkz_proto::{HostName, SessionId, Time, WorktreePath, frame};
use serde::de::DeserializeOwned;
use std::io::{BufReader, Write};
use std::os::unix::net::UnixStream;

pub struct Wire {
    stream: BufReader<UnixStream>,
    pub worktree: WorktreePath,
}

impl Wire {
    pub fn open(project: &Project) -> Self {
        project.coordinator();
        let stream = UnixStream::connect(scene::place(project).address().unwrap()).unwrap();
        Self {
            stream: BufReader::new(stream),
            worktree: scene::place(project).top(),
        }
    }

    /// Sends all of `asks` before it reads an answer.
    fn ask<T: DeserializeOwned>(&mut self, asks: Vec<Ask>) -> Vec<T> {
        let frames: Vec<Vec<u8>> = asks
            .iter()
            .map(|ask| frame::encode(&Message::new(ask)).unwrap())
            .collect();
        self.stream.get_mut().write_all(&frames.concat()).unwrap();
        let answer = |_| loop {
            match serde_json::from_slice(&frame::read(&mut self.stream).unwrap()).unwrap() {
                Reply::Done(answer) => break answer,
                Reply::Judging => {}
                Reply::Failed(failure) => panic!("{failure}"),
                Reply::Leaving | Reply::Errand(_) => panic!("the coordinator is leaving"),
            }
        };
        asks.iter().map(answer).collect()
    }

    /// With an empty `session`, it asks as no chat.
    pub fn op<R: Request + Into<jkz_proto::request::Op>>(
        &mut self,
        session: &str,
        request: R,
    ) -> R::Reply {
        let caller = Identity {
            session: SessionId::parse(session).ok(),
            ..Identity::anonymous(self.worktree.clone())
        };
        self.ask(vec![Ask::Op {
            caller,
            op: request.into(),
        }])
        .remove(0)
    }

    /// Reports what a chat did. None of it may earn a notice, which would have to be confirmed.
    pub fn events(&mut self, session: &str, happened: Vec<EventKind>) {
        let event = |what| Event {
            id: fastrand::u64(..),
            at: Time::now(),
            host: Host {
                name: HostName::parse("claude").unwrap(),
                can: Abilities {
                    ask: true,
                    add_context: true,
                    be_signalled: true,
                },
                shares_process: false,
                omits_reports: false,
            },
            session: SessionId::parse(session).unwrap(),
            process: None,
            agent: None,
            state_file: None,
            call: None,
            worktree: self.worktree.clone(),
            title: None,
            what,
        };
        let asks = happened
            .into_iter()
            .map(|what| Ask::Event {
                event: event(what),
                patience: 30_000,
            })
            .collect();
        for verdict in self.ask::<Verdict>(asks) {
            assert!(
                verdict.notices.is_empty() && verdict.alert.is_none(),
                "{verdict:?}"
            );
        }
    }
}
