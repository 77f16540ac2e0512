//! The real binary with real shells, full-screen programs, tmux, sshd and NATS.
//!
//! `tests/run-outside programs` installs them and runs this.
#![allow(clippy::unwrap_used)]

mod attach;
mod fleet;
mod full_disk;
mod shells;
mod ssh;
mod window;
