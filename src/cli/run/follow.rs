//! `troupe run --wait`: a command's output from its first byte, across restarts of the server.

use std::io::{self, IsTerminal};

use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use signal_hook::iterator::Signals;
use signal_hook::low_level::signal_name;
use troupe_protocol::command::{CloseBlock, GetBlock, InterruptBlock, SendInput};
use troupe_protocol::{AttachNotice, BlockId};
use tungstenite::Message;

use crate::cli::support::{Client, output};
use crate::failure::{Doing, Failure};

pub(super) fn follow(client: &Client, block: BlockId, closes: bool) -> Result<(), Failure> {
    let mut signals = Signals::new([SIGINT, SIGTERM, SIGHUP]).doing("watch for signals")?;
    let stop_watching = signals.handle();
    let pass_on = |signal| {
        let signame = signal_name(signal).map(str::to_owned);
        drop(client.insist(&SendInput { blockid: block.to_string(), signame, ..SendInput::default() }))
    };
    let outcome = std::thread::scope(|scope| {
        scope.spawn(move || {
            signals.forever().for_each(|signal| match signal {
                SIGINT => drop(client.run(&InterruptBlock { blockid: block.to_string() })),
                signal => pass_on(signal),
            })
        });
        let outcome = copy_output(client, block);
        stop_watching.close();
        outcome
    });
    let outcome = match outcome {
        Err(Failure::OutputClosed) => {
            pass_on(SIGHUP);
            outcome
        }
        // A command that the watchdog stops may still exit with 0.
        Ok(()) => match client
            .insist(&GetBlock { blockid: block.to_string() })
            .ok()
            .and_then(|block| block.status.reason)
        {
            Some(reason) => Err(Failure::Said(reason)),
            None => Ok(()),
        },
        failed => failed,
    };
    if closes {
        drop(client.insist(&CloseBlock { blockid: block.to_string(), forget: Some(true) }));
    }
    outcome
}

fn copy_output(client: &Client, block: BlockId) -> Result<(), Failure> {
    let (mut offset, mut skipped) = (0, 0);
    let mut printer = Printer { is_terminal: io::stdout().is_terminal(), holds_return: false };
    loop {
        let mut socket =
            client.websocket(&format!("/api/v1/blocks/{block}/attach?readonly=true&from={offset}"))?;
        while let Ok(message) = socket.read() {
            let notice = match message {
                Message::Binary(bytes) => {
                    offset += bytes.len() as u64;
                    printer.print(&bytes)?;
                    continue;
                }
                Message::Text(text) => serde_json::from_str(&text),
                _ => continue,
            };
            match notice {
                Ok(AttachNotice::Skipped { to }) => {
                    (skipped, offset) = (skipped + to.saturating_sub(offset), to)
                }
                Ok(AttachNotice::Exit { code }) => {
                    return printer.end().and_then(|()| finish(code, skipped));
                }
                Ok(AttachNotice::Closed {}) => return Err(Failure::Said("the block was closed".to_owned())),
                Ok(AttachNotice::Error(error)) => return Err(error.into()),
                _ => {}
            }
        }
    }
}

fn finish(code: Option<i32>, skipped: u64) -> Result<(), Failure> {
    if skipped > 0 {
        output::remark(format_args!(
            "troupe: {skipped} bytes of output were skipped, as they came faster than they were read"
        ));
    }
    match code.map(u8::try_from) {
        Some(Ok(0)) if skipped == 0 => Ok(()),
        Some(Ok(code)) => Err(Failure::Status(code.max(1))),
        _ => Err(Failure::Said("troupe was stopped while the command ran".to_owned())),
    }
}

/// A PTY turns each newline into CR LF. For a pipe or a file, this turns it back.
struct Printer {
    is_terminal: bool,
    /// The last byte was a CR, and its LF may come next.
    holds_return: bool,
}

impl Printer {
    fn print(&mut self, bytes: &[u8]) -> Result<(), Failure> {
        if self.is_terminal {
            return output::raw(bytes);
        }
        let mut plain = Vec::with_capacity(bytes.len() + 1);
        if self.holds_return && bytes.first() != Some(&b'\n') {
            plain.push(b'\r');
        }
        self.holds_return = bytes.last() == Some(&b'\r');
        for line in
            bytes[..bytes.len() - usize::from(self.holds_return)].split_inclusive(|byte| *byte == b'\n')
        {
            match line.strip_suffix(b"\r\n") {
                Some(text) => plain.extend(text.iter().chain(b"\n")),
                None => plain.extend_from_slice(line),
            }
        }
        output::raw(plain)
    }

    fn end(self) -> Result<(), Failure> {
        if self.holds_return { output::raw("\r") } else { Ok(()) }
    }
}
