//! Following a project live: the coordinator pushes the picture, and this shows it or prints its events.

mod actions;
pub mod dashboard;
mod draw;
mod hunks;
mod jobs;
mod keys;
mod screen;
pub mod updates;
