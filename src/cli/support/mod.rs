//! What the verbs share.

mod arguments;
mod asking;
mod client;
mod connection;
mod message;
mod opening;
pub mod output;
mod relay;
mod selection;
mod start;

pub use arguments::{Timeout, seconds, text_or_stdin, word};
pub use asking::put_to_person;
pub use client::{Client, is_absent};
pub use connection::Stream;
pub use message::{Content, Message};
pub use opening::{Opening, open_block};
pub use output::terminal_size;
pub use relay::{control, on_signals, would_block};
pub use selection::{Selection, has_controller, label};
