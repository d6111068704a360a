//! A handoff's lineage, and paging back through its turns.

use crate::hub::stored::stored;
use crate::hub::{Hub, RequestContext};
use crate::model::chats::is_telling;
use crate::model::handoffs::TurnOwner;
use crate::store::Store;
use jkz_proto::record::{Forebear, Snapshot, Turn};
use jkz_proto::reply::{Ancestor, TurnPage};
use jkz_proto::request::{Answer, Turns};
use jkz_proto::{Refusal, Result};
use std::collections::HashSet;

pub const LOAD_TURNS: usize = 4;
const INSTRUCTIONS: usize = 10;
const PAGE_TURNS: usize = 10;
const ANCESTORS: usize = 100;
/// A page looks for its turns among so many numbers, since those of a forgotten chat are missing.
const SEARCHED_TURNS: usize = 1000;

impl Answer<Turns> for RequestContext<'_> {
    fn answer(
        &self,
        Turns {
            token,
            before,
            only,
        }: Turns,
    ) -> Result<TurnPage> {
        let hub = self.hub;
        let loaded =
            || hub.with(|state| state.handoffs.lineage(&self.caller.session).parent.clone());
        let token = token.or_else(loaded).ok_or(Refusal::NothingLoaded)?;
        let chain = Chain::of(hub, &stored(hub, &token)?);
        let Some(address) = only else {
            let (turns, next_before) = chain.page(&hub.store, before.as_deref(), PAGE_TURNS)?;
            return Ok(TurnPage {
                token,
                turns,
                next_before,
            });
        };
        match chain.turn(&hub.store, chain.place(&address)?) {
            Some(turn) => Ok(TurnPage {
                token,
                turns: vec![turn],
                next_before: None,
            }),
            None => Err(Refusal::NoSuchTurn { address, token }.into()),
        }
    }
}

/// A handoff and those that it descends from, oldest first.
pub struct Chain(Vec<Link>);

struct Link {
    ancestor: Ancestor,
    owner: Option<TurnOwner>,
    turns: u32,
}

/// A link's index in the chain, and the number of one of its turns.
type TurnPosition = (usize, u32);

impl Link {
    fn of(snapshot: &Snapshot) -> Self {
        let ancestor = Ancestor {
            label: String::new(),
            token: snapshot.token.clone(),
            headline: snapshot.headline(),
        };
        Self {
            ancestor,
            owner: TurnOwner::of(snapshot),
            turns: snapshot.turns,
        }
    }
}

impl Chain {
    pub fn of(hub: &Hub, snapshot: &Snapshot) -> Self {
        let (mut links, mut parent) = (vec![Link::of(snapshot)], snapshot.parent.clone());
        let mut fetched = snapshot.fetched.clone();
        while links.len() < ANCESTORS
            && let Some(older) = parent.and_then(|token| stored(hub, &token).ok())
            && links
                .iter()
                .all(|known| known.ancestor.token != older.token)
        {
            links.push(Link::of(&older));
            (parent, fetched) = (older.parent, older.fetched);
        }
        for Forebear { token, headline } in fetched
            .into_iter()
            .flat_map(|fetched| fetched.lineage)
            .rev()
            .take(ANCESTORS)
        {
            links.push(Link {
                ancestor: Ancestor {
                    label: String::new(),
                    token,
                    headline,
                },
                owner: None,
                turns: 0,
            });
        }
        links.reverse();
        for (at, link) in links.iter_mut().enumerate() {
            link.ancestor.label = format!("S{}", at + 1);
        }
        Self(links)
    }

    pub fn ancestors(&self) -> Vec<Ancestor> {
        self.0.iter().map(|link| link.ancestor.clone()).collect()
    }

    /// Reads `S2:14`, or `S2` for just past that chat's last turn.
    fn place(&self, address: &str) -> std::result::Result<TurnPosition, Refusal> {
        let read = || {
            let numbers = address.trim().strip_prefix(['S', 's'])?;
            let (chat, turn) = match numbers.split_once(':') {
                Some((chat, turn)) => (chat, turn.parse().ok()?),
                None => (numbers, u32::MAX),
            };
            let index = chat.parse::<usize>().ok()?.checked_sub(1)?;
            Some((index, turn.min(self.0.get(index)?.turns + 1)))
        };
        read().ok_or_else(|| Refusal::BadTurnAddress {
            address: address.to_owned(),
            chats: self.0.len(),
        })
    }

    fn turn(&self, store: &Store, (index, number): TurnPosition) -> Option<Turn> {
        let link = self.0.get(index).filter(|link| number <= link.turns)?;
        let turn = store.get(&link.owner.as_ref()?.key(number))?;
        Some(Turn {
            address: format!("S{}:{number}", index + 1),
            ..turn
        })
    }

    /// The prompts ahead of `before` that say something, oldest first. If there are too many, rules come before the newest.
    pub fn instructions(
        &self,
        store: &Store,
        before: Option<&str>,
        goal: &str,
    ) -> Result<Vec<String>> {
        const RULES: [&str; 10] = [
            "never",
            "always",
            "don't",
            "do not",
            "from now on",
            "only",
            "must",
            "instead",
            "avoid",
            "prefer",
        ];
        let turns = before
            .map(|before| self.page(store, Some(before), SEARCHED_TURNS / 5))
            .transpose()?
            .unwrap_or_default()
            .0;
        let mut seen = HashSet::from([goal.trim().to_owned()]);
        let prompts = turns
            .into_iter()
            .rev()
            .map(|turn| turn.prompt.trim().to_owned());
        let mut said = Vec::from_iter(
            prompts
                .filter(|prompt| is_telling(prompt) && seen.insert(prompt.clone()))
                .enumerate(),
        );
        said.sort_by_cached_key(|(age, prompt)| {
            (
                !RULES
                    .iter()
                    .any(|word| prompt.to_lowercase().contains(word)),
                *age,
            )
        });
        said.truncate(INSTRUCTIONS);
        said.sort_by_key(|(age, _)| std::cmp::Reverse(*age));
        Ok(said.into_iter().map(|(_, prompt)| prompt).collect())
    }

    /// At most `most` turns ahead of `before`, oldest first, and the address from which to page on.
    pub fn page(
        &self,
        store: &Store,
        before: Option<&str>,
        most: usize,
    ) -> Result<(Vec<Turn>, Option<String>)> {
        let end = match before {
            Some(address) => self.place(address)?,
            None => (self.0.len(), 0),
        };
        let links = self.0.iter().enumerate().rev();
        let places = links
            .flat_map(|(index, link)| (1..=link.turns).rev().map(move |number| (index, number)));
        let earlier = places.filter(|place| *place < end).take(SEARCHED_TURNS);
        let mut turns: Vec<Turn> = earlier
            .filter_map(|place| self.turn(store, place))
            .take(most + 1)
            .collect();
        let has_more = turns.len() > most;
        turns.truncate(most);
        turns.reverse();
        let next_before = if has_more {
            turns.first().map(|turn| turn.address.clone())
        } else {
            None
        };
        Ok((turns, next_before))
    }
}
