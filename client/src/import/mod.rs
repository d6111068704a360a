//! Reading other tools' saves and jkz's own exports. Files are told apart by what is in them, and never changed.

mod checkpoints;
pub mod dates;
mod detect;
mod export;
mod found;
mod origin;
mod portions;
mod progress;
mod saves;
mod watcher;

pub use export::{EXPORT_FORMAT, EXPORT_KEY, EXPORTS};
pub use found::Found;
pub use origin::Origin;
pub use portions::portions;
