//! Following a project live: the coordinator pushes the picture, and this shows it or prints its events.

pub mod dashboard;
mod draw;
mod screen;
pub mod updates;
