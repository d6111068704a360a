//! Taking in a forked worktree.

use crate::hub::RequestContext;
use crate::model::ownership::{Content, Step};
use crate::record::changes::record_of;
use crate::record::head::check_head;
use crate::record::scan;
use jkz_proto::Result;
use jkz_proto::request::{Answer, Forked};
use jkz_weave::lines::Owner;

impl Answer<Forked> for RequestContext<'_> {
    fn answer(&self, Forked { from }: Forked) -> Result<()> {
        let (hub, session, worktree) = (self.hub, &self.caller.session, &self.caller.worktree);
        let reader = hub.require_reader(worktree)?;
        check_head(hub, worktree);
        let (own, doubts, heir) = hub.with(|state| {
            let authors = &mut state.ownership.authors;
            (
                authors.of(session),
                Vec::from_iter(authors.doubts_of(session)),
                authors.reserve(worktree),
            )
        });
        let perhaps_heirs = hub.with(|state| state.ownership.authors.unconfirmed([heir]));
        for path in scan::dirty_paths(&reader.git().status()?) {
            let source = record_of(hub, &from.file(path.clone())).open()?;
            let steps = source.filter(|_| !session.is_anonymous()).map(|source| {
                let step = |content: Content, author| Step::new(content, Owner::reported(author));
                vec![
                    step(source.selected(|author| author == own), heir),
                    step(
                        source.selected(|author| author == own || doubts.contains(&author)),
                        perhaps_heirs,
                    ),
                ]
            });
            record_of(hub, &worktree.file(path)).start_with(&reader, steps.unwrap_or_default())?;
        }
        Ok(())
    }
}
