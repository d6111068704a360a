//! The beginning of a lease, and the report of what was done under it.

use super::recover;
use crate::hub::RequestContext;
use crate::model::news;
use crate::model::ownership::PendingCallPolicy;
use crate::record::edits::record_of;
use crate::record::file::Refresh;
use crate::record::merged::forget_merged;
use crate::record::{head, scan};
use jkz_git::Reader;
use jkz_proto::Result;
use jkz_proto::reply::{Happening, Notice};
use jkz_proto::request::{Answer, Cause, Changed, Lease};
use jkz_weave::lines::{AuthorId, Owner};

impl Answer<Lease> for RequestContext<'_> {
    /// The connection holds the lease by now. From here on, changes to files are its holder's, unless it goes by a plan.
    fn answer(&self, Lease { by_plan }: Lease) -> Result<()> {
        let Self { hub, caller } = self;
        // A commit that was made before is not to be taken for this chat's.
        head::check_head(hub, &caller.worktree);
        let at = hub.file_clock.now();
        hub.with(|state| {
            let ownership = &mut state.ownership;
            let author = if caller.session.is_anonymous() {
                AuthorId::NOBODY
            } else {
                ownership.authors.of(&caller.session)
            };
            ownership.plans.forget(&caller.worktree);
            ownership.spans.note_running(&caller.session);
            ownership.spans.end_lease(&caller.worktree, at);
            ownership
                .spans
                .begin_lease(&caller.session, author, &caller.worktree, at, by_plan);
        });
        Ok(())
    }
}

impl Answer<Changed> for RequestContext<'_> {
    fn answer(&self, Changed { paths, why }: Changed) -> Result<()> {
        let Self { hub, caller } = *self;
        let (session, worktree) = (&caller.session, &caller.worktree);
        let reader = hub.require_reader(worktree)?;
        head::check_head(hub, worktree);
        self.update_record(&reader, &why)?;
        let announce_commit = || {
            let listed = paths
                .iter()
                .map(|path| path.as_str())
                .collect::<Vec<_>>()
                .join(", ");
            hub.with(|state| state.announce(Happening::Committed, session, &listed));
        };
        let authors = hub.with(|state| state.ownership.authors.all_of(session).to_vec());
        match why {
            Cause::Restored { checkpoint } => {
                hub.with(|state| news::tell_of_restore(state, caller, &checkpoint, &paths))
            }
            Cause::CommittedAs { commit, with } => {
                announce_commit();
                hub.with(|state| {
                    state.branches.note_commit(
                        &commit,
                        state.ownership.authors.of(session),
                        state.now,
                    );
                    for other in &with {
                        state.tell(
                            other,
                            Notice::CommittedWith {
                                by: state.chats.chat_ref(session),
                                commit: commit.clone(),
                            },
                        );
                    }
                });
            }
            Cause::Sent(sent) => {
                announce_commit();
                hub.with(|state| {
                    state
                        .chats
                        .change_work(session, |work| work.note_sent(&sent.branch));
                    state
                        .branches
                        .note_sent(&authors, worktree, sent, state.now);
                    state.outbox.redraw();
                });
            }
            Cause::Recovered => recover::note_recovered(
                hub,
                session,
                paths.iter().map(|path| worktree.file(path.clone())),
            ),
            Cause::Discarded { everything } => hub.with(|state| {
                state
                    .branches
                    .note_discarded(&authors, worktree, &paths, everything)
            }),
            Cause::Moved { rewritten } => {
                for (old, new) in &rewritten {
                    hub.with(|state| state.branches.note_rewritten(old, new));
                }
                forget_merged(hub, worktree, &reader);
            }
            Cause::Reworked | Cause::Forked => {}
        }
        Ok(())
    }
}

impl RequestContext<'_> {
    fn update_record(&self, reader: &Reader, why: &Cause) -> Result<()> {
        let Self { hub, caller } = *self;
        let worktree = &caller.worktree;
        match why {
            Cause::Restored { .. } => drop(scan::scan(
                hub,
                reader,
                worktree,
                PendingCallPolicy::Dismiss,
            )?),
            Cause::Forked => {
                let owner = Owner {
                    author: hub.with(|state| state.ownership.authors.reserve(worktree)),
                    inferred: false,
                };
                for path in scan::dirty_paths(&reader.git().status()?) {
                    record_of(hub, &worktree.file(path)).give_all_to(reader, owner)?;
                }
            }
            _ => {
                let planned = hub.with(|state| state.ownership.plans.files_in(worktree));
                scan::refresh_all(
                    hub,
                    planned.into_iter(),
                    Refresh {
                        policy: PendingCallPolicy::Dismiss,
                        ..Refresh::with(reader)
                    },
                )?;
                scan::recheck_worktree(hub, worktree, PendingCallPolicy::Wait);
            }
        }
        hub.with(|state| state.ownership.plans.forget(worktree));
        Ok(())
    }
}
