//! Hooks: one payload in, at most one answer out, and exit code 0 whatever happens.

mod banner;
pub mod deadline;
pub mod failures;
mod neighbours;
pub mod notices;
mod objection;
pub mod place;
pub mod run;
mod unjudged;
