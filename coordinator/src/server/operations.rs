//! Each operation that a client can ask for, and where it is carried out.

use super::Server;
use crate::hub::Hub;
use crate::state::{ANONYMOUS, State};
use crate::work::{
    self, checkpoint, conflicts, durable_crons, edits, forget, import, load, own, refs, resources, restore, save, scan,
    search, turns,
};
use jkz_git::Git;
use jkz_proto::files::path_text;
use jkz_proto::process::Process;
use jkz_proto::record::{ClaimKind, Ending};
use jkz_proto::request::{Caller, Op};
use jkz_proto::view::{Health, Moment, Registered};
use jkz_proto::{Context, Failure, Result};
use serde::Serialize;
use serde_json::value::RawValue;

type Answer = Result<Box<RawValue>>;

fn done(answer: impl Serialize) -> Answer {
    serde_json::value::to_raw_value(&answer).context("cannot answer")
}

pub async fn answer(server: &Server, mut caller: Caller, op: Op) -> Answer {
    let hub = &server.hub;
    if hub.has_spool() {
        server.off_loop(Hub::drain_spool).await;
    }
    hub.with(|state| {
        caller.session = caller.session.take().map(|given| state.live_session_named(&given).unwrap_or(given))
    });
    let settled = hub.with(|state| state.edits.is_empty());
    match op {
        Op::Stop => {
            server.begin_leaving();
            done(Health { pid: std::process::id(), ..Health::default() })
        }
        Op::List { all } if settled => hub.with(|state| done(state.list(&state.identify(&caller), all))),
        Op::Segment => hub.with(|state| done(state.segment(&state.identify(&caller)))),
        Op::ChatsIn { path } => hub.with(|state| done(state.chats_under(&path))),
        Op::Holder { resource } => hub.with(|state| {
            done(state.rival(&state.identify(&caller), &resource).map(|held| state.chat_ref(&held.session)))
        }),
        op => {
            let socket = path_text(&server.footing.socket);
            let crashed = || {
                Err(Failure::new("the coordinator hit a bug")
                    .hint(format!("its log is {}", hub.project.log_file().display())))
            };
            server.off_loop(move |hub| answer_slowly(hub, &caller, op, socket)).await.unwrap_or_else(crashed)
        }
    }
}

fn answer_slowly(hub: &Hub, caller: &Caller, op: Op, socket: String) -> Answer {
    let session = hub.with(|state| state.identify(caller));
    let with_edits = |view: &dyn Fn(&mut State) -> Answer| {
        drop(edits::tracker(hub));
        hub.with(view)
    };
    match op {
        Op::Health => done(health(hub, socket)?),
        Op::Register { process, issue, description } => done(register(hub, caller, process, issue, description)?),
        Op::Deregister => {
            let ended = hub.with(|state| {
                let was_live = state.is_live(&session);
                state.end(&session, Ending::Deregistered);
                was_live.then(|| state.chat_ref(&session))
            });
            done(hub.commit().map(|()| ended)?)
        }
        Op::List { all } => with_edits(&|state| done(state.list(&session, all))),
        Op::Show { chat } => {
            with_edits(&|state| done(state.require_chat(&chat).map(|chat| state.detail(&chat, &session))?))
        }
        Op::Overview => {
            read_durable_crons(hub, caller)?;
            with_edits(&|state| done(state.overview(&session)))
        }
        Op::Worktrees { only_own } => done(work::worktrees::worktrees(hub, caller, only_own)?),
        Op::History { issue } => done(history(hub, issue)?),

        Op::Save { draft, then } => done(save::save(hub, caller, *draft, then)?),
        Op::Load(options) => done(load::load(hub, caller, &options)?),
        Op::Snapshots { words } => done(search::search(hub, words.as_deref())?),
        Op::Snapshot { token } => {
            save::finish_snapshots(hub);
            let newest = |state: &mut State| {
                state.latest_of(&session).or_else(|| Some(state.listings_where(|_| true).first()?.view.token.clone()))
            };
            let token = token
                .or_else(|| hub.with(newest))
                .ok_or_else(|| Failure::no("nothing is saved in this project yet").hint("run `jkz save` first"))?;
            done(load::stored(hub, &token)?)
        }
        Op::Turns { token, before, only } => {
            done(turns::turns(hub, caller, token, before.as_deref(), only.as_deref())?)
        }
        Op::Import { items, found } => done(import::import(hub, caller, items, found)?),
        Op::Forget { what } => done(forget::forget(hub, caller, &what)?),
        Op::Crons => {
            read_durable_crons(hub, caller)?;
            hub.with(|state| done(state.all_crons()))
        }

        Op::Checkpoint { name, summary, notes } => done(checkpoint::take(hub, caller, [name, summary, notes], false)?),
        Op::Checkpoints => done(checkpoint::list(hub)?),
        Op::Restore { target, mode, force } => done(restore::plan(hub, caller, &target, mode, force)?),
        Op::Fork { worktree } => {
            let point = checkpoint::take(hub, caller, [Some(checkpoint::stamped("fork-point")), None, None], true)?;
            hub.with(|state| state.meta.forks.extend(point.token.clone().map(|token| (worktree, token))));
            done(hub.commit().map(|()| point)?)
        }

        Op::Claim { kind, value } => done(resources::claim(hub, caller, kind, value)?),
        Op::Release { resource } => {
            let released = hub.with(|state| state.release(&session, resource.as_ref()));
            done(hub.commit().map(|()| released)?)
        }
        Op::Share { text, to } => {
            hub.with(|state| done(state.enrol(caller).and_then(|session| state.share(&session, &text, to.as_deref()))?))
        }
        Op::Who { file } => {
            let mut worktrees = hub.with(|state| state.live_worktrees());
            worktrees.extend(
                hub.with(|state| state.who(&file.path))
                    .into_iter()
                    .map(|involved| involved.worktree)
                    .chain([file.worktree]),
            );
            for (git, worktree) in worktrees.iter().filter_map(|worktree| Some((Git::at(worktree)?, worktree))) {
                scan::scan(hub, &git, worktree)?;
            }
            hub.with(|state| done(state.who(&file.path)))
        }
        Op::Conflicts => done(conflicts::predict(hub, &work::require_git(&caller.worktree)?, false)?),
        Op::OwnWork { chat, include } => done(own::own_work(hub, caller, chat.as_deref(), &include)?),
        Op::Recover { path } => done(own::plan_recovery(hub, caller, path.as_deref())?),
        Op::Changed { paths, why } => done(own::changed(hub, caller, &paths, &why)?),
        Op::Stop | Op::Segment | Op::ChatsIn { .. } | Op::Holder { .. } | Op::Lease | Op::Subscribe => {
            unreachable!("answered on the loop")
        }
    }
}

fn register(
    hub: &Hub,
    caller: &Caller,
    process: Option<Process>,
    issue: Option<u64>,
    description: Option<String>,
) -> Result<Registered> {
    let session = hub.with(|state| {
        let session = state.identify(caller);
        // Every anonymous caller is the same chat, unless it names a process of its own.
        let session =
            process.filter(|_| session == ANONYMOUS).map_or(session, |process| format!("pid-{}", process.pid));
        state.register_under(&session, &caller.worktree, process.or(caller.process))?;
        description.iter().for_each(|description| state.describe(&session, description));
        Ok(session)
    })?;
    refs::check_head(hub, &caller.worktree);
    let registered = Caller { session: Some(session.clone()), ..caller.clone() };
    let claim = |issue: u64| resources::claim(hub, &registered, ClaimKind::Issue, issue.to_string());
    let owner = issue.map(claim).transpose()?.filter(|claimed| !claimed.granted).map(|claimed| claimed.owner);
    Ok(Registered { chat: hub.with(|state| state.chat_view(&session, &session)), owner })
}

fn read_durable_crons(hub: &Hub, caller: &Caller) -> Result<()> {
    let worktrees = Git::at(&caller.worktree).map(|git| git.worktrees()).transpose()?.unwrap_or_default();
    let dirs: std::collections::BTreeSet<&String> =
        worktrees.iter().map(|found| &found.path).chain([&caller.worktree]).collect();
    dirs.into_iter().for_each(|dir| durable_crons::read(hub, dir));
    Ok(())
}

fn history(hub: &Hub, issue: u64) -> Result<Vec<Moment>> {
    let mut moments = hub.with(|state| state.history(issue));
    for one in checkpoint::list(hub)?.into_iter().filter(|one| one.issues.contains(&issue)) {
        moments.push(Moment {
            at: one.created_at,
            event: "checkpoint".into(),
            detail: format!("{} ({})", one.name, one.id),
            session: one.session,
            chat: one.chat,
        });
    }
    moments.sort_by_key(|moment| moment.at);
    Ok(moments)
}

fn health(hub: &Hub, socket: String) -> Result<Health> {
    let checkpoints = checkpoint::list(hub)?;
    let (chats, snapshots, alert) =
        hub.with(|state| (state.live_count(), state.snapshot_count(), state.meta.alert.clone()));
    Ok(Health {
        pid: std::process::id(),
        version: jkz_proto::version::release().to_owned(),
        checkpoint_bytes: checkpoints.iter().filter_map(|one| Some(one.files.as_ref()?.bytes)).sum(),
        checkpoints: checkpoints.len(),
        store_error: hub.commit().err().map(|failure| failure.message),
        socket,
        chats,
        snapshots,
        alert,
    })
}
