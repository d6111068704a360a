//! Many chats at work at once, and an account of all that jkz has acknowledged to them.

use crate::support::*;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::SeqCst};

#[derive(Default)]
pub struct Load {
    over: AtomicBool,
    attempts: AtomicU64,
    answers: AtomicU64,
    /// Each token with its note.
    saves: Mutex<Vec<(String, String)>>,
    checkpoints: Mutex<Vec<String>>,
    /// Each name with the session that was granted it. Nothing is ever released.
    claims: Mutex<Vec<(String, String)>>,
    /// What commands that failed have said.
    pub failures: Mutex<Vec<String>>,
}

/// Ends the load even if the test fails.
struct Ending<'a>(&'a Load);

impl Drop for Ending<'_> {
    fn drop(&mut self) {
        self.0.over.store(true, SeqCst);
    }
}

impl Load {
    /// Keeps `chats` chats busy while `disturb` runs, and then checks that nothing acknowledged is missing.
    pub fn run(project: &Project, chats: u64, disturb: impl FnOnce(&Self)) -> Self {
        let load = Self::default();
        let chats: Vec<Chat> = (0..chats)
            .map(|n| project.chat(&format!("chat{n}")))
            .collect();
        std::thread::scope(|scope| {
            let load = &load;
            let _ending = Ending(load);
            for (seed, chat) in (0..).zip(&chats) {
                scope.spawn(move || {
                    let (_ending, mut random) = (Ending(load), fastrand::Rng::with_seed(seed));
                    while !load.over.load(SeqCst) {
                        load.step(chat, &mut random);
                    }
                });
            }
            disturb(load);
            wait_until("each kind of work has been acknowledged", || {
                !load.counts().contains(&0)
            });
        });
        load.verify(project);
        load
    }

    /// Waits until this many more commands have been answered.
    pub fn await_answers(&self, more: u64) {
        let wanted = self.answers.load(SeqCst) + more;
        wait_until("jkz answers again", || self.answers.load(SeqCst) >= wanted);
    }

    /// Acknowledged saves, claims and checkpoints.
    pub fn counts(&self) -> [usize; 3] {
        [
            self.saves.lock().unwrap().len(),
            self.claims.lock().unwrap().len(),
            self.checkpoints.lock().unwrap().len(),
        ]
    }

    fn step(&self, chat: &Chat, random: &mut fastrand::Rng) {
        let attempt = self.attempts.fetch_add(1, SeqCst);
        let ask = |args: &[&str]| {
            let output = chat.jkz(&[&["--json"], args].concat());
            match output.code {
                0 | 1 => drop(self.answers.fetch_add(1, SeqCst)),
                _ => self.failures.lock().unwrap().push(output.exits(3)),
            }
            (output.code == 0).then(|| output.json())
        };
        match random.u8(..12) {
            0..2 => drop(chat.prompt(&format!("step {attempt}")).passed()),
            2..4 => drop(chat.write(&format!("{}.txt", chat.name), &format!("{attempt}\n"))),
            4..7 => {
                let note = format!("note {attempt}");
                let token = ask(&["save", &note]).map(|saved| (text(&saved["token"]), note));
                self.saves.lock().unwrap().extend(token);
            }
            7..11 => {
                // Attempts that lie close together want the same name.
                let name = format!("slot-{}", attempt / 12);
                let granted = ask(&["claim", "name", &name]).map(|_| (name, chat.session.clone()));
                self.claims.lock().unwrap().extend(granted);
            }
            _ => {
                let id = ask(&["checkpoint", &format!("point-{attempt}")])
                    .map(|point| text(&point["id"]));
                self.checkpoints.lock().unwrap().extend(id);
            }
        }
    }

    fn verify(&self, project: &Project) {
        wait_until("a coordinator answers", || project.jkz(&["list"]).code == 0);
        let mut stream = super::connect(project);
        let mut ask =
            |op: super::Op| super::exchange(&mut stream, &super::request(project, "auditor", op));
        for (token, note) in self.saves.lock().unwrap().iter() {
            assert_eq!(
                ask(super::request::GetSnapshot {
                    token: Some(super::Token::parse(token).unwrap())
                }
                .into())["note"],
                *note,
                "{token}"
            );
        }

        let listed: BTreeSet<String> = column(&ask(super::request::Checkpoints {}.into()), "id")
            .into_iter()
            .collect();
        let refs = project.git(&["for-each-ref", "--format=%(refname)"]);
        for id in self.checkpoints.lock().unwrap().iter() {
            assert!(
                listed.contains(id) && refs.contains(&format!("checkpoints+{id}")),
                "checkpoint {id} is lost"
            );
        }
        project.git(&["fsck", "--connectivity-only"]);

        let overview = ask(super::request::Overview {}.into());
        let held = overview["claims"].as_array().unwrap().iter();
        let owners: BTreeMap<String, String> = held
            .map(|claim| (text(&claim["value"]), text(&claim["owner"]["session"])))
            .collect();
        // A name that was granted to two chats cannot match both.
        for (name, session) in self.claims.lock().unwrap().iter() {
            assert_eq!(owners.get(name), Some(session), "the owner of {name}");
        }
        assert!(super::diagnosis(project, "store").0);
    }
}
