//! Background work: started on request, never twice at once, and spaced so that it cannot hog the machine.

use super::watch::Watches;
use super::watch_files::FileWatcher;
use super::{Server, spool, sweep, system};
use crate::handlers::durable_crons;
use crate::handlers::handoffs::save;
use crate::hub::Hub;
use crate::log::log;
use crate::model::outbox::{Chore, Round};
use crate::model::{lifecycle, news};
use crate::record::interfaces::compare_queued;
use crate::record::neighbours::base;
use crate::record::{
    changes, conflicts, dependence, head, locking, moves, scan, state_file, upkeep, views,
};
use jkz_proto::Result;
use jkz_proto::process::Process;
use jkz_proto::record::Ending;
use jkz_proto::reply::State as Doing;
use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;
use std::sync::Arc;
use std::time::{Duration, Instant};
use tokio::sync::mpsc::UnboundedReceiver;
use tokio_cron_scheduler::{Job, JobScheduler, JobSchedulerError};

impl Round {
    /// How long to wait for more requests before a run.
    fn delay(&self) -> Duration {
        Duration::from_millis(match self {
            Self::FinishSnapshots | Self::Moves => 0,
            Self::Record | Self::Base | Self::Refs(_) | Self::Crons(_) => 20,
            Self::Scan(_) | Self::Interfaces | Self::Needs => 100,
            Self::Flush => 400,
            Self::Predict => 1000,
            Self::Sweep | Self::Views => 3000,
        })
    }

    fn run(&self, hub: &Hub) -> Result<()> {
        match self {
            Self::Flush => {
                hub.commit()?;
                upkeep::keep_size_cap(hub)?;
                system::trim_memory();
            }
            Self::Record => record(hub)?,
            Self::FinishSnapshots => {
                save::finish_automatic(hub);
                hub.with(crate::model::finished::settle);
            }
            Self::Views => {
                views::remove_finished(hub, None);
                locking::follow_filters(hub)?;
            }
            Self::Predict => {
                conflicts::predict_for_chats(hub)?;
                base::tell_all(hub)?;
            }
            Self::Moves => moves::tell(hub),
            Self::Base => base::look(hub)?,
            Self::Interfaces => compare_queued(hub),
            Self::Needs => dependence::tell_all(hub)?,
            Self::Sweep => sweep::sweep(hub)?,
            Self::Scan(worktree) => {
                upkeep::settle_removed_worktrees(hub)?;
                if let Some(reader) = hub.reader(worktree) {
                    spool::drain(hub);
                    scan::scan_as(hub, &reader, worktree, false)?;
                }
                hub.with(crate::model::finished::settle);
            }
            Self::Crons(dir) => durable_crons::read(hub, dir),
            Self::Refs(worktree) => {
                head::check_head(hub, worktree);
                record(hub)?;
                scan::follow_head(hub, worktree);
                locking::follow_filters(hub)?;
                hub.with(crate::model::finished::settle);
            }
        }
        Ok(())
    }
}

fn record(hub: &Hub) -> Result<()> {
    // A call whose hook got no answer may have made some of the changes.
    if spool::has_events(hub) {
        spool::drain(hub);
    }

    for worktree in hub.with(|state| state.chats.live_worktrees()) {
        if hub.with(|state| state.ownership.is_unswept(&worktree, |_| true)) {
            scan::sweep_if_unwatched(hub, &worktree)?;
        }
    }
    changes::record_where(hub, |_| true, false)?;
    upkeep::settle_stashes(hub);

    hub.with(crate::model::finished::settle);
    Ok(())
}

/// The rounds that are under way, each with whether it has been asked for again.
type Rounds = Rc<RefCell<HashMap<Round, bool>>>;

fn request(server: &Rc<Server>, rounds: &Rounds, round: Round) {
    if rounds.borrow_mut().insert(round.clone(), true).is_some() {
        return;
    }
    let (server, rounds) = (server.clone(), rounds.clone());
    tokio::task::spawn_local(async move {
        let mut last_failure = None;
        while rounds.borrow()[&round] {
            if !round.delay().is_zero() {
                tokio::time::sleep(round.delay()).await;
            }
            rounds.borrow_mut().insert(round.clone(), false);
            let (began, running) = (Instant::now(), round.clone());
            let failure = server
                .off_loop(move |hub| running.run(hub).err())
                .await
                .flatten()
                .map(|failure| failure.message);
            if failure != last_failure
                && let Some(message) = &failure
            {
                log(message);
            }
            // What could not be written stays buffered, and is tried until there is room.
            if failure.is_some() && round == Round::Flush {
                rounds.borrow_mut().insert(Round::Flush, true);
            }
            last_failure = failure;
            if matches!(
                round,
                Round::Scan(_) | Round::Refs(_) | Round::Predict | Round::Interfaces | Round::Needs
            ) {
                tokio::time::sleep((began.elapsed() * 4).min(Duration::from_secs(10))).await;
            }
        }
        rounds.borrow_mut().remove(&round);
    });
}

pub async fn run(server: Rc<Server>, mut chores: UnboundedReceiver<Chore>) {
    let (rounds, mut watches) = (Rounds::default(), Watches::new(server.hub.clone()));
    let files = FileWatcher::start(&server.hub).inspect_err(|cause| log(cause));
    // Dropping the scheduler would stop it.
    let _scheduler = schedule(&server.hub)
        .await
        .inspect_err(|cause| log(format_args!("cannot start the schedule: {cause}")));
    request(&server, &rounds, Round::Sweep);
    while let Some(chore) = chores.recv().await {
        let ask = |round: Round| request(&server, &rounds, round);
        match chore {
            Chore::Run(round) => ask(round),
            Chore::WatchFiles(worktree) => match &files {
                Ok(files) => files.watch(worktree),
                Err(_) => ask(Round::Scan(worktree)),
            },
            Chore::Publish(moment) => drop(server.moments.send(moment)),
            Chore::WatchProcess(process) => watch_process(server.hub.clone(), process),
            Chore::WatchCrons(dir) => {
                watches.crons(&dir);
                ask(Round::Crons(dir));
            }
            Chore::WatchWorktree(worktree) => {
                if watches.worktree(&worktree) {
                    head::check_head_quickly(&server.hub, &worktree);
                    ask(Round::Crons(worktree.on_disk()));
                    ask(Round::Base);
                    ask(Round::Predict);
                }
            }
        }
    }
}

fn watch_process(hub: Arc<Hub>, process: Process) {
    let watching = std::thread::Builder::new()
        .stack_size(512 << 10)
        .spawn(move || {
            system::await_death(process);
            // Its last words may wait in the spool.
            spool::drain(&hub);
            hub.with(|state| lifecycle::process_died(state, process, Ending::Killed));
        });
    watching.map(drop).unwrap_or_else(|cause| {
        log(format_args!(
            "cannot watch process {}: {cause}",
            process.pid
        ))
    });
}

fn tick(hub: &Hub) {
    hub.with(|state| {
        news::tell_of_due_orphans(state);
        state.ownership.departed.forget_old(state.now);
    });
    state_file::correct(hub, &[Doing::Waiting, Doing::Working]);
    state_file::end_released(hub);
}

/// The scheduler is given intervals only: it misreads five-field schedules in local time.
async fn schedule(hub: &Arc<Hub>) -> std::result::Result<JobScheduler, JobSchedulerError> {
    type Work = fn(&Hub);
    let scheduler = JobScheduler::new().await?;
    let jobs: [(u64, Work); 2] = [
        (2, tick),
        (3600, |hub| hub.with(|state| state.outbox.ask(Round::Sweep))),
    ];
    for (seconds, work) in jobs {
        let hub = hub.clone();
        scheduler
            .add(Job::new_repeated(
                Duration::from_secs(seconds),
                move |_, _| work(&hub),
            )?)
            .await?;
    }
    scheduler.start().await?;
    Ok(scheduler)
}
