//! What the verbs share.

mod arguments;
mod client;
mod connection;
pub mod output;
mod selection;
mod start;

pub use arguments::{Message, Opening, Timeout, terminal_size, text_or_stdin, word};
pub use client::{Client, is_absent};
pub use connection::Stream;
pub use selection::{Selection, has_controller, label};
