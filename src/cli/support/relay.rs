//! What the relays between a terminal and a socket share.

use std::io::{self, ErrorKind, Read, Write};
use std::os::unix::net::UnixStream;

use troupe_protocol::AttachControl;
use tungstenite::{Message, WebSocket};

/// A socket that has something to read once one of the signals has come.
pub fn on_signals(signals: &[i32]) -> io::Result<UnixStream> {
    let (heard, told) = UnixStream::pair()?;
    signals.iter().try_for_each(|signal| {
        signal_hook::low_level::pipe::register(*signal, told.try_clone()?).map(drop)
    })?;
    Ok(heard)
}

/// Queues a control frame, which goes with the next flush.
pub fn control(socket: &mut WebSocket<impl Read + Write>, control: &AttachControl) {
    serde_json::to_string(control).into_iter().for_each(|json| drop(socket.write(Message::text(json))));
}

pub fn would_block(error: &tungstenite::Error) -> bool {
    matches!(error, tungstenite::Error::Io(error) if error.kind() == ErrorKind::WouldBlock)
}
