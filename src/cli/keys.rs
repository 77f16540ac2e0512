use troupe_protocol::Key;
use troupe_protocol::command::SendInput;

use super::support::Client;
use crate::failure::Failure;

/// Press keys in a terminal
#[derive(clap::Args)]
pub struct Args {
    target: String,
    /// One character, or Enter, Tab, Esc, Space, Backspace, Up, Down, Left, Right, Home, End, Insert,
    /// Delete, PageUp, PageDown or F1 to F12; after any of C- (Ctrl), M- (Alt) and S- (Shift)
    #[arg(required = true, value_name = "KEY")]
    keys: Vec<Key>,
}

impl Args {
    pub fn run(self) -> Result<(), Failure> {
        Client::connect()?
            .run(&SendInput { blockid: self.target, keys: Some(self.keys), ..Default::default() })
            .map(drop)
    }
}
