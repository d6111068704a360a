//! A snapshot's lineage, and paging back through its turns.

use crate::hub::Hub;
use crate::state::{State, turn_key};
use crate::store::Store;
use jkz_proto::record::{Snapshot, SnapshotKind, Turn};
use jkz_proto::request::Caller;
use jkz_proto::view::{Ancestor, TurnPage};
use jkz_proto::{Failure, Result};

/// So many turns at most, each side cut to so many characters.
pub type PageSize = (usize, usize);
pub const LOAD_TURNS: PageSize = (4, 240);
const PAGE_TURNS: PageSize = (10, 360);
const ANCESTORS: usize = 100;

/// Under whose name a snapshot's turns are stored. An import's session id is not to be trusted with that.
pub fn owner(snapshot: &Snapshot) -> String {
    if snapshot.kind == SnapshotKind::Imported { format!("\n{}", snapshot.token) } else { snapshot.session.clone() }
}

/// A snapshot and those that it descends from, oldest first, each with the owner and the number of its turns.
pub struct Chain(Vec<(Ancestor, String, u32)>);

impl Chain {
    pub fn of(state: &State, snapshot: &Snapshot) -> Self {
        let link = |snapshot: &Snapshot| {
            let ancestor =
                Ancestor { label: String::new(), token: snapshot.token.clone(), headline: snapshot.headline() };
            (ancestor, owner(snapshot), snapshot.turns)
        };
        let (mut links, mut parent) = (vec![link(snapshot)], snapshot.parent.clone());
        while let Some(older) = parent.and_then(|token| state.snapshot(&token)).filter(|_| links.len() < ANCESTORS) {
            if links.iter().any(|(known, ..)| known.token == older.token) {
                break;
            }
            links.push(link(&older));
            parent = older.parent;
        }
        links.reverse();
        links.iter_mut().enumerate().for_each(|(at, (ancestor, ..))| ancestor.label = format!("S{}", at + 1));
        Self(links)
    }

    pub fn ancestors(&self) -> Vec<Ancestor> {
        self.0.iter().map(|(ancestor, ..)| ancestor.clone()).collect()
    }

    /// Reads `S2:14`, or `S2` for just past that chat's last turn.
    fn place(&self, address: &str) -> Result<(usize, u32)> {
        let read = || {
            let numbers = address.trim().strip_prefix(['S', 's'])?;
            let (chat, turn) = numbers.split_once(':').map_or((numbers, None), |(chat, turn)| (chat, Some(turn)));
            let chat = chat.parse::<usize>().ok()?.checked_sub(1)?;
            let past_end = self.0.get(chat)?.2 + 1;
            Some((chat, turn.map_or(Some(past_end), |turn| turn.parse().ok())?.min(past_end)))
        };
        read().ok_or_else(|| {
            Failure::usage(format!("`{}` is not the address of a turn here", jkz_proto::text::line(address, 20)))
                .hint(format!("addresses look like S1 or S1:4, and this lineage ends at S{}", self.0.len()))
        })
    }

    fn turn(&self, store: &Store, (chat, number): (usize, u32)) -> Option<Turn> {
        let (_, owner, _) = self.0.get(chat).filter(|(_, _, turns)| number <= *turns)?;
        Some(Turn { address: format!("S{}:{number}", chat + 1), ..store.get(&turn_key(owner, number))? })
    }

    /// The turns ahead of `before`, oldest first, and the address from which to page on.
    pub fn page(
        &self,
        store: &Store,
        before: Option<&str>,
        (most, width): PageSize,
    ) -> Result<(Vec<Turn>, Option<String>)> {
        let end = before.map_or(Ok((self.0.len(), 0)), |address| self.place(address))?;
        let places = self
            .0
            .iter()
            .enumerate()
            .rev()
            .flat_map(|(chat, (_, _, turns))| (1..=*turns).rev().map(move |turn| (chat, turn)));
        let mut turns: Vec<Turn> = places
            .filter(|place| *place < end)
            .take(1000)
            .filter_map(|place| self.turn(store, place))
            .take(most + 1)
            .collect();
        let more = turns.len() > most;
        turns.truncate(most);
        turns.reverse();
        for text in turns.iter_mut().flat_map(|turn| [&mut turn.prompt, &mut turn.answer]) {
            let length = text.chars().count();
            if length > width {
                *text = format!("{} [cut; {length} characters]", jkz_proto::text::clip(text, width));
            }
        }
        let next_before = turns.first().filter(|_| more).map(|turn| turn.address.clone());
        Ok((turns, next_before))
    }
}

pub fn turns(
    hub: &Hub,
    caller: &Caller,
    token: Option<String>,
    before: Option<&str>,
    only: Option<&str>,
) -> Result<TurnPage> {
    let token = token.or_else(|| hub.with(|state| state.parent_of(&state.identify(caller))));
    let token = token
        .ok_or_else(|| Failure::no("this chat has loaded no snapshot").hint("load one first, or name its token"))?;
    let snapshot = super::load::stored(hub, &token)?;
    let chain = hub.with(|state| Chain::of(state, &snapshot));
    let (turns, next_before) = match only {
        Some(address) => {
            let missing =
                || Failure::no(format!("there is no turn {address}")).hint(format!("`jkz turns {token}` lists them"));
            (vec![chain.turn(&hub.store, chain.place(address)?).ok_or_else(missing)?], None)
        }
        None => chain.page(&hub.store, before, PAGE_TURNS)?,
    };
    Ok(TurnPage { token, turns, next_before })
}
