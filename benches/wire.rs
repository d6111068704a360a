//! The coordinator's socket, spoken directly: to fill a project quickly, and to see what hooks have recorded.

use crate::scene;
use crate::support::Project;
use jkz_proto::event::{Event, Verdict, What};
use jkz_proto::request::{Ask, Caller, Op, Reply, Request};
use jkz_proto::{Time, frame};
use serde::de::DeserializeOwned;
use std::io::{BufReader, Write};
use std::os::unix::net::UnixStream;

pub struct Wire {
    stream: BufReader<UnixStream>,
    pub worktree: String,
}

impl Wire {
    pub fn open(project: &Project) -> Self {
        project.coordinator();
        let stream = UnixStream::connect(scene::place(project).address().unwrap()).unwrap();
        Self { stream: BufReader::new(stream), worktree: project.dir.display().to_string() }
    }

    /// Sends all of `asks` before it reads an answer.
    fn ask<T: DeserializeOwned>(&mut self, asks: Vec<Ask>) -> Vec<T> {
        let frames: Vec<Vec<u8>> = asks.iter().map(|ask| frame::encode(&Request::new(ask)).unwrap()).collect();
        self.stream.get_mut().write_all(&frames.concat()).unwrap();
        let answer = |_| match serde_json::from_slice(&frame::read(&mut self.stream).unwrap()).unwrap() {
            Reply::Done(answer) => answer,
            Reply::Failed(failure) => panic!("{failure}"),
            Reply::Leaving => panic!("the coordinator is leaving"),
        };
        asks.iter().map(answer).collect()
    }

    pub fn op<T: DeserializeOwned>(&mut self, session: &str, op: Op) -> T {
        let (worktree, cwd) = (self.worktree.clone(), self.worktree.clone());
        let caller = Caller { session: Some(session.into()), worktree, cwd, ..Caller::default() };
        self.ask(vec![Ask::Op { caller, op }]).remove(0)
    }

    /// Reports what a chat did. None of it may earn a notice, which would have to be confirmed.
    pub fn events(&mut self, session: &str, happened: Vec<What>) {
        let event = |what| Event {
            id: fastrand::u64(..),
            at: Time::now(),
            session: session.into(),
            process: None,
            agent: String::new(),
            worktree: self.worktree.clone(),
            title: None,
            what,
        };
        let asks = happened.into_iter().map(|what| Ask::Event { event: event(what), patience: 30_000 }).collect();
        for verdict in self.ask::<Verdict>(asks) {
            assert!(verdict.notices.is_empty() && verdict.alert.is_none(), "{verdict:?}");
        }
    }
}
