//! The real binary with real shells, full-screen programs, tmux, sshd, NATS, libfaketime and schemathesis.
//!
//! `tests/run-outside programs` installs them and runs this.
#![allow(clippy::unwrap_used)]

mod attach;
mod clock;
mod fleet;
mod openapi;
mod scarcity;
mod shells;
mod ssh;
#[path = "../blackbox/stand_in.rs"]
mod stand_in;
mod window;
