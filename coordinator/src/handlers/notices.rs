//! Sharing a text with other chats.

use crate::hub::RequestContext;
use crate::model::lifecycle;
use crate::model::notices::Post;
use jkz_proto::limits::SHARE_CHARS;
use jkz_proto::reply::{Happening, Shared};
use jkz_proto::request::{Answer, Share};
use jkz_proto::{Refusal, Result, SessionId};

impl Answer<Share> for RequestContext<'_> {
    fn answer(&self, Share { text, to }: Share) -> Result<Shared> {
        let mut text = text.trim().to_owned();
        if text.is_empty() || text.chars().count() > SHARE_CHARS {
            return Err(Refusal::ShareLength.into());
        }
        jkz_system::redact::text(&mut text);
        let session = &self.caller.session;
        self.hub.with(|state| {
            lifecycle::enrol(state, self.caller)?;
            let post = Post {
                by: state.chats.chat_ref(session),
                text,
                at: state.now,
            };
            let readers: Vec<SessionId> = match &to {
                Some(word) => vec![state.chats.require(word)?],
                None => state
                    .chats
                    .live()
                    .map(|(other, _)| other.clone())
                    .filter(|other| other != session)
                    .collect(),
            };
            for reader in &readers {
                state.tell_once(reader, &post.subject(), post.notice());
            }
            state.announce(Happening::Shared, session, &post.text);
            if to.is_none() {
                state.notices.keep_post(post);
            }
            let readers = readers.iter().map(|reader| state.chats.chat_ref(reader));
            let (reached, not_reached) = readers.partition(|chat| chat.live);
            Ok(Shared {
                reached,
                not_reached,
            })
        })
    }
}
