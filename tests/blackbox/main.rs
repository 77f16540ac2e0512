//! The real binary, on real PTYs. These need only Rust, Node and a Linux with bash.
//!
//! What needs a real agent CLI is in `tests/agents`.
#![allow(clippy::unwrap_used)]

mod access;
mod acp;
mod agent_faults;
mod attach;
mod attention;
mod bad_input;
mod close;
mod crashes;
mod drawer;
mod endings;
mod events;
mod floods;
mod guards;
mod identity;
mod inbox;
mod messages;
mod meta;
mod operations;
mod per_turn;
mod reading;
mod resync;
mod rights;
mod run;
mod server;
mod stand_in;
mod stored;
mod tabs;
mod tui;
mod usage;
mod worktrees;
