//! No line goes to a chat on a guess, and nothing of the user's is lost.

#[path = "authors/evidence.rs"]
mod evidence;
#[path = "authors/moves.rs"]
mod moves;
#[path = "authors/unconfirmed.rs"]
mod unconfirmed;
#[path = "authors/user.rs"]
mod user;
#[path = "authors/users_lines.rs"]
mod users_lines;
#[path = "authors/watching.rs"]
mod watching;
