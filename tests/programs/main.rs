//! The real binary with real shells and full-screen programs, seen through a real terminal (tmux).
//!
//! `tests/run-outside programs` installs them and runs this.
#![allow(clippy::unwrap_used)]

mod attach;
mod full_disk;
mod shells;
mod window;
