//! Rules that span subjects. Each is a function of the state that uses the subjects' own methods, and does no I/O.

pub mod backup;
pub mod claiming;
pub mod continuing;
pub mod drafting;
pub mod events;
pub mod lifecycle;
pub mod news;
pub mod retention;
pub mod takeover;
#[cfg(test)]
mod tests;
pub mod views;
