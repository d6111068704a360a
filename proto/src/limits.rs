//! Sizes past which jkz refuses, and budgets for what it shows a model.

const MIB: usize = 1 << 20;

pub const SAVE_BYTES: usize = MIB;
pub const IMPORT_BYTES: usize = 16 * MIB;
pub const PAYLOAD_BYTES: usize = 64 * MIB;
pub const FRAME_BYTES: usize = 64 * MIB;
pub const SPOOL_BYTES: u64 = 16 * MIB as u64;
pub const JSON_DEPTH: usize = 64;
pub const LIVE_CHATS: usize = 1024;
/// A prompt or an answer is journaled up to this size.
pub const TURN_BYTES: usize = 64 << 10;
/// Session ids, names and claims.
pub const NAME_BYTES: usize = 256;
pub const SEARCH_WORDS: usize = 32;
/// Short enough for one shared text to fit a hook's budget whole.
pub const SHARE_CHARS: usize = 700;
/// The ports that a claim hands out: below the range from which systems pick those of outgoing connections.
pub const PORTS: std::ops::Range<u16> = 20_000..32_000;
/// Larger files have no line owners, and stay out of checkpoints unless git tracks them.
pub const FILE_BYTES: u64 = 10 * MIB as u64;

pub const BANNER_CHARS: usize = 890;
pub const NOTICE_CHARS: usize = 1000;
pub const LOAD_CHARS: usize = 8000;
/// A snapshot older than this is not announced, and loads only by its token or by force.
pub const FRESH_DAYS: i64 = 7;
