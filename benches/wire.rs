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

    fn ask<T: DeserializeOwned>(&mut self, ask: Ask) -> T {
        self.stream.get_mut().write_all(&frame::encode(&Request::new(ask)).unwrap()).unwrap();
        match serde_json::from_slice(&frame::read(&mut self.stream).unwrap()).unwrap() {
            Reply::Done(answer) => answer,
            Reply::Failed(failure) => panic!("{failure}"),
            Reply::Leaving => panic!("the coordinator is leaving"),
        }
    }

    pub fn op<T: DeserializeOwned>(&mut self, session: &str, op: Op) -> T {
        let (worktree, cwd) = (self.worktree.clone(), self.worktree.clone());
        self.ask(Ask::Op { caller: Caller { session: Some(session.into()), worktree, cwd, ..Caller::default() }, op })
    }

    pub fn event(&mut self, session: &str, what: What) {
        let event = Event {
            id: fastrand::u64(..),
            at: Time::now(),
            session: session.into(),
            process: None,
            agent: String::new(),
            worktree: self.worktree.clone(),
            title: None,
            what,
        };
        let verdict: Verdict = self.ask(Ask::Event { event, patience: 30_000 });
        if !verdict.notices.is_empty() || verdict.alert.is_some() {
            self.stream.get_mut().write_all(&[verdict.notices.len() as u8]).unwrap();
        }
    }
}
