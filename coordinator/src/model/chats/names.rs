//! Names for chats that people can say and type.

use crate::model::words::cycle;
use jkz_proto::text::fingerprint;
use jkz_proto::{ChatName, SessionId};

const BIRDS: &str = "avocet bittern bunting condor curlew dipper dunlin egret eider falcon finch fulmar gannet godwit \
    goose grebe grouse harrier heron hoopoe ibis jay kestrel lapwing lark linnet loon magpie mallard myna oriole \
    osprey owl parrot pelican petrel pipit plover puffin quail raven robin rook serin shrike siskin skua snipe \
    sparrow starling stork swan tanager teal tern thrush toucan vireo wagtail warbler wigeon wren";

/// Names for a chat, the first choice first.
pub fn names(session: &SessionId) -> impl Iterator<Item = ChatName> {
    cycle(BIRDS, fingerprint(session.as_str().as_bytes()))
        .filter_map(|name| ChatName::try_from(name).ok())
}
