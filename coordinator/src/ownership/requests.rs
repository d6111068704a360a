//! Who has changed a path, and what happens under a lease.

use super::lines::AuthorId;
use super::spans::Doubt;
use super::{recover, scan, upkeep};
use crate::flows::{news, views};
use crate::hub::Asked;
use crate::worktrees::refs;
use jkz_proto::Result;
use jkz_proto::request::{Answer, Cause, Changed, Lease, Who};
use jkz_proto::view::{Happening, Involved};

impl Answer<Who> for Asked<'_> {
    fn answer(&self, Who { file }: Who) -> Result<Vec<Involved>> {
        let hub = self.hub;
        upkeep::settle_removed_worktrees(hub)?;
        let mut worktrees = hub.with(|state| {
            let mut worktrees = state.chats.live_worktrees();
            worktrees.extend(state.ownership.ledgers.worktrees().cloned());
            worktrees
        });
        worktrees.insert(file.worktree);
        for worktree in &worktrees {
            if let Some(reader) = hub.reader(worktree) {
                scan::scan(hub, &reader, worktree, Doubt::Wait)?;
            }
        }
        Ok(hub.with(|state| views::who(state, &file.path)))
    }
}

impl Answer<Lease> for Asked<'_> {
    /// The connection holds the lease by now. From here on, changes to files are its holder's.
    fn answer(&self, _: Lease) -> Result<()> {
        let Self { hub, caller } = self;
        let at = hub.file_clock.now();
        hub.with(|state| {
            let ownership = &mut state.ownership;
            let author =
                if caller.session.is_anonymous() { AuthorId::NOBODY } else { ownership.authors.of(&caller.session) };
            ownership.spans.note_running(&caller.session);
            ownership.spans.end_lease(&caller.worktree, at);
            ownership.spans.begin_lease(&caller.session, author, &caller.worktree, at);
        });
        Ok(())
    }
}

impl Answer<Changed> for Asked<'_> {
    fn answer(&self, Changed { paths, why }: Changed) -> Result<()> {
        let Self { hub, caller } = self;
        let reader = hub.require_reader(&caller.worktree)?;
        refs::check_head(hub, &caller.worktree);
        scan::scan(hub, &reader, &caller.worktree, Doubt::Dismiss)?;
        match why {
            Cause::Restored { checkpoint } => {
                hub.with(|state| news::tell_of_restore(state, caller, &checkpoint, &paths))
            }
            Cause::Committed => {
                let listed = paths.iter().map(|path| path.as_str()).collect::<Vec<_>>().join(", ");
                hub.with(|state| state.announce(Happening::Committed, &caller.session, &listed));
            }
            Cause::Recovered => {
                recover::note_recovered(hub, &caller.session, paths.into_iter().map(|path| caller.worktree.file(path)));
            }
        }
        Ok(())
    }
}
