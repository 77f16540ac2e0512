//! What the verbs share.

mod arguments;
mod client;
mod connection;
pub mod output;
mod start;

pub use arguments::{Message, Opening, Targets, Timeout, text_or_stdin};
pub use client::{Client, is_absent};
pub use connection::Stream;
