//! Asking the coordinator, across its starts, replacements and deaths.

use super::connection::{Link, encode, gone, settle, stuck};
use super::start::{Unanswered, is_replaced, start};
use jkz_proto::Failure;
use jkz_proto::event::Verdict;
use jkz_proto::message::{Ask, Reply};
use jkz_proto::request::Op;
use jkz_system::project::Project;
use serde::de::DeserializeOwned;
use std::io;
use std::io::ErrorKind;
use std::time::{Duration, Instant};

/// How often a request is sent again to the successor of a coordinator that died over it.
const RETRIES: u32 = 7;

/// Asks what needs no errands.
pub fn ask<T: DeserializeOwned>(
    project: &Project,
    ask: &Ask,
    deadline: Instant,
) -> Result<(T, Link), Unanswered> {
    let (reply, link) = first_reply(project, ask, deadline)?;
    Ok((settle(Ok(reply))?, link))
}

/// Asks for the verdict on a hook's event. `more_time` gives a later deadline to a coordinator that is at work on it.
pub fn verdict(
    project: &Project,
    ask: &Ask,
    deadline: Instant,
    more_time: impl FnOnce() -> Instant,
) -> Result<(Verdict, Link), Unanswered> {
    let (mut reply, mut link) = first_reply(project, ask, deadline)?;
    if matches!(reply, Reply::Judging) {
        reply = link
            .exchange(&[], more_time())
            .map_err(|_| stuck(project))?;
    }
    Ok((settle(Ok(reply))?, link))
}

/// Asks the project's coordinator, starting one if there is none or if it leaves or dies meanwhile.
///
/// A change sends an errand before it changes anything, so it can be asked for again until then.
pub(super) fn first_reply<T: DeserializeOwned>(
    project: &Project,
    ask: &Ask,
    deadline: Instant,
) -> Result<(Reply<T>, Link), Unanswered> {
    let request = encode(ask)?;
    let mut deaths = 0;
    while Instant::now() < deadline {
        let (mut link, started_here) = match Link::connect(project, deadline)? {
            Some(link) => (link, false),
            None => start(project, deadline, matches!(ask, Ask::Event { .. }))?,
        };
        match link.exchange(&request, deadline) {
            Ok(reply @ (Reply::Done(_) | Reply::Errand(_) | Reply::Judging)) => {
                return Ok((reply, link));
            }
            Ok(Reply::Failed(failure)) => return Err(failure.into()),
            // Each coordinator that it starts from the disk would take it for an upgrade, and leave.
            Ok(Reply::Leaving) if started_here && is_replaced() => {
                let failure =
                    Failure::new("jkz was replaced with another release while this command ran");
                return Err(failure.hint("run it again").into());
            }
            Ok(Reply::Leaving) => std::thread::sleep(Duration::from_millis(2)),
            Err(cause) if is_timeout(&cause) => break,
            Err(cause) if cause.kind() == ErrorKind::InvalidData => {
                return Err(unreadable(cause).into());
            }
            // The checkpoint may be gone already, and then its name would mean an older one.
            Err(cause)
                if matches!(
                    ask,
                    Ask::Op {
                        op: Op::Forget(_),
                        ..
                    }
                ) =>
            {
                return Err(gone(&cause)
                    .hint("look whether it is forgotten before you run the command again")
                    .into());
            }
            Err(_) if deaths == RETRIES => {
                let failure =
                    Failure::new("the coordinator died again and again before it answered");
                return Err(failure
                    .hint(format!("see {}", project.log_file().display()))
                    .into());
            }
            Err(_) => deaths += 1,
        }
    }
    let mut failure = stuck(project);
    if matches!(ask, Ask::Op { .. }) {
        failure.message += ", and may yet carry out the request";
    }
    Err(failure.into())
}

/// A full backlog shows as a connection that was never made.
fn is_timeout(cause: &io::Error) -> bool {
    matches!(
        cause.kind(),
        ErrorKind::WouldBlock | ErrorKind::TimedOut | ErrorKind::NotConnected
    )
}

fn unreadable(cause: io::Error) -> Failure {
    Failure::new(format!("cannot read the coordinator's answer: {cause}"))
        .hint("it may be a newer jkz; use that one")
}
