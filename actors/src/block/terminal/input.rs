//! What goes into a terminal: bytes, its size and signals. Accepted bytes are never dropped.

use std::task::{self, Poll, ready};

use actix::prelude::*;
use bytes::Bytes;
use rustix::io::Errno;
use rustix::process::Signal;
use rustix::termios::Winsize;
use troupe_protocol::{BlockState, Error, ErrorCode, TermSize, limits};

use super::{Terminal, disk_error};
use crate::block::Interrupt;
use crate::kernel::drive;

const CTRL_C: u8 = 0x03;
const CTRL_U: u8 = 0x15;

/// Applied in this order.
#[derive(Default, Message)]
#[rtype(result = "Result<(), Error>")]
pub(crate) struct Input {
    pub size: Option<TermSize>,
    pub bytes: Bytes,
    /// For the foreground process group.
    pub signal: Option<Signal>,
}

pub(crate) fn parse_signal(name: &str) -> Result<Signal, Error> {
    const SIGNALS: [(&str, Signal); 10] = [
        ("HUP", Signal::HUP),
        ("INT", Signal::INT),
        ("QUIT", Signal::QUIT),
        ("KILL", Signal::KILL),
        ("TERM", Signal::TERM),
        ("USR1", Signal::USR1),
        ("USR2", Signal::USR2),
        ("TSTP", Signal::TSTP),
        ("CONT", Signal::CONT),
        ("WINCH", Signal::WINCH),
    ];
    let upper = name.to_ascii_uppercase();
    let known = SIGNALS.iter().find(|(known, _)| *known == upper.trim_start_matches("SIG"));
    known.map(|(_, signal)| *signal).ok_or_else(|| {
        Error::invalid(format!(
            "{name:?} is not one of the signals {}",
            SIGNALS.map(|(name, _)| name).join(", ")
        ))
    })
}

impl Handler<Input> for Terminal {
    type Result = Result<(), Error>;

    fn handle(&mut self, Input { size, bytes, signal }: Input, ctx: &mut Context<Self>) -> Self::Result {
        if let Some(size) = size {
            self.resize(size.clamped(), ctx)?;
        }
        if bytes.is_empty() && signal.is_none() {
            return Ok(());
        }
        if self.pty.is_none() || self.state.ending.is_some() {
            return Err(self.state.block.already_exited());
        }
        self.type_bytes(&bytes, ctx)?;
        // An escape sequence is a key or a report of the mouse or focus, and starts no draft.
        if let (Some(first), Some(last)) = (bytes.first(), bytes.last())
            && (*first != 0x1b || bytes.starts_with(b"\x1b[200~"))
        {
            self.state.has_draft = !matches!(*last, b'\r' | b'\n' | CTRL_C | CTRL_U);
        }
        if memchr::memchr2(b'\r', b'\n', &bytes).is_some()
            && self.state.block.status().state == BlockState::Idle
        {
            // Whoever types a command and then waits for `idle` must not find the old prompt.
            self.show_status(BlockState::Working);
            self.is_awaiting_echo = true;
        }
        if let (Some(signal), Some(pty)) = (signal, &self.pty) {
            let sent = rustix::termios::tcgetpgrp(pty)
                .and_then(|group| rustix::process::kill_process_group(group, signal));
            sent.map_err(|error| {
                Error::new(ErrorCode::Conflict, format!("cannot send the signal: {error}"))
            })?;
        }
        Ok(())
    }
}

impl Handler<Interrupt> for Terminal {
    type Result = Result<(), Error>;

    fn handle(&mut self, _: Interrupt, ctx: &mut Context<Self>) -> Self::Result {
        self.handle(Input { bytes: Bytes::from_static(&[CTRL_C]), ..Input::default() }, ctx)
    }
}

impl Terminal {
    fn resize(&mut self, size: TermSize, ctx: &mut Context<Self>) -> Result<(), Error> {
        if size != self.pane.size() {
            self.pane.resize(size).map_err(disk_error)?;
            self.viewers.resized_at = self.pane.end();
            self.apply_size();
            self.serve_viewers();
            self.touch(ctx);
        }
        Ok(())
    }

    /// Gives the PTY the pane's size. The program is signalled only if that changes it.
    pub(super) fn apply_size(&self) {
        let TermSize { rows, cols } = self.pane.size();
        let size = Winsize { ws_row: rows, ws_col: cols, ws_xpixel: 0, ws_ypixel: 0 };
        if let Some(Err(error)) = self.pty.as_ref().map(|pty| rustix::termios::tcsetwinsize(pty, size)) {
            tracing::warn!(actor = %self.state.block.id, "cannot resize the PTY: {error}");
        }
    }

    pub(super) fn type_bytes(&mut self, bytes: &[u8], ctx: &mut Context<Self>) -> Result<(), Error> {
        if self.state.input.len() + bytes.len() > limits::TERMINAL_INPUT_BYTES {
            let message = format!(
                "the program is not reading its input, and at most {} MiB may wait; nothing was typed",
                limits::TERMINAL_INPUT_BYTES >> 20
            );
            return Err(Error::new(ErrorCode::Busy, message));
        }
        self.state.input.extend(bytes);
        self.write_input(ctx);
        Ok(())
    }

    /// Writes what fits now, and the rest as the program reads.
    pub(super) fn write_input(&mut self, ctx: &mut Context<Self>) {
        if !self.is_writing && !self.write_what_fits() {
            self.is_writing = true;
            drive(ctx, |this: &mut Self, _, task| this.poll_input(task).map(|()| this.is_writing = false));
        }
    }

    fn poll_input(&mut self, task: &mut task::Context<'_>) -> Poll<()> {
        loop {
            let Some(pty) = &self.pty else { return Poll::Ready(()) };
            let Ok(mut writable) = ready!(pty.poll_write_ready(task)) else { return Poll::Ready(()) };
            if writable.ready().is_write_closed() {
                return Poll::Ready(());
            }
            writable.clear_ready();
            if self.write_what_fits() {
                return Poll::Ready(());
            }
        }
    }

    /// Returns false if some must wait.
    fn write_what_fits(&mut self) -> bool {
        let input = &mut self.state.input;
        while let (Some(pty), false) = (&self.pty, input.is_empty()) {
            match rustix::io::write(pty, input.as_slices().0) {
                Ok(written) => drop(input.drain(..written)),
                Err(Errno::AGAIN) => return false,
                Err(Errno::INTR) => {}
                // Nobody has the terminal open any more.
                Err(_) => input.clear(),
            }
        }
        input.shrink_to(64);
        true
    }
}
